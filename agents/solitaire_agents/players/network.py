"""`NetworkAgent`, which makes an agent of any function from observations to logits. It does not import torch."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from solitaire_agents.legacy import restore_agent
from solitaire_agents.players.base import Agent, checked_states, playable, random_bits
from solitaire_agents.players.calling import NetworkCall, to_numpy
from solitaire_env import Game, States
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.engine.variant import Variant
from solitaire_env.games import full_id
from solitaire_env.jit import Array
from solitaire_env.utils.checks import choice, real_number

#: One game's memory: an array for each of its parts, such as an LSTM's two states.
Memory: TypeAlias = tuple[Array, ...]
#: A position of a game, by its rules, its start and its moves.
_Key: TypeAlias = tuple[Variant, bytes, bytes]

MAX_TEMPERATURE = 1000
#: The least number of positions whose memory is kept. For older ones it is recomputed by replaying the game.
_POSITIONS_KEPT = 4096


class NetworkAgent(Agent):
    """Plays the move to which your network gives the highest logit, among those of the loop rule, or samples one.

    The shipped `ppo` agent plays through this class, so yours is batched, kept from loops and scored just as it is.

    Args:
        function: `function(observations, masks) -> logits`. It gets NumPy arrays with a row for each game: the
            observations and the bool masks, as the environment gives them. It returns a NumPy array or a torch tensor
            of the masks' shape, and need not apply the masks. For `predict` and tree search it returns
            `(logits, values)`, where a game's value is the cards expected at its end. Torch runs without gradients
            and on one thread; to use more cores, give `evaluate` more `workers`. A `torch.nn.Module` can be given as
            it is. It is run in eval mode on tensors of its own device and dtype (int64 for byte observations if it
            has an embedding), and gets the masks only if its `forward` takes them.
        memory: For a recurrent network, one game's memory at its start: an array, a tensor or a tuple of them. The
            function is then `function(observations, masks, memory) -> (logits, memory)`, where each array of
            `memory` has a row for each game. It sees every position of a game in turn, those with one move too. By
            default there is no memory, and the function is not asked about a forced move.
        observation: `"features"` (the default), `"cards"` or `"tokens"`, as for the environment.
        name: What reports call the agent. The default is the function's name.
        version: Text that tells these weights from others, such as a checkpoint's name. For a module the default is
            a hash of its weights. A function has none, so `evaluate` never reuses its stored results.
        game_id: The game that the network is for. If it is given, other games are refused.
        temperature: Above 0, each move is drawn from the softmax of `logits / temperature`. The default, 0, takes the
            highest logit.
        seed: Seeds those draws, from 0 (the default). A draw depends on the seed and the game, and not on the batch.

    Raises:
        TypeError: If `function` cannot be called.
        ValueError: If a seed is given without a temperature.

    Example:
        >>> evaluate(NetworkAgent(network), "Indefatigable-v0")
        >>> evaluate(NetworkAgent(network, temperature=1.0), "Indefatigable-v0")
    """

    OPTIONS: tuple[str, ...] = ("temperature", "no_repeat")
    #: Whether the masks are applied. Only a `ModelAgent` may be without them, and can then choose an illegal move.
    masked = True

    def __init__(
        self,
        function: Callable[..., Any],
        memory: Any = None,
        *,
        observation: str = "features",
        name: str | None = None,
        version: str | None = None,
        game_id: str | None = None,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> None:
        super().__init__(seed)
        self.function = function
        self.observation = choice("observation", observation, OBSERVATIONS)
        self.game_id = None if game_id is None else full_id(game_id)
        function_name = getattr(function, "__name__", type(function).__name__)
        self.name = name or self.name or function_name.replace("<lambda>", "network")
        if version is not None:
            self.version = str(version)
        self.temperature = temperature
        self._memory_is_tuple = isinstance(memory, tuple)
        self._memories = None if memory is None else _Memories(self._parts(memory))
        self._configure()
        if self.seed and not self.temperature:
            raise ValueError(f"seed={self.seed} would have no effect: give a temperature to sample the moves")

    def __setstate__(self, state: dict[str, Any]) -> None:
        restore_agent(self, state)

    def _configure(self) -> None:
        self._call = NetworkCall(self.function, has_memory=self._memories is not None)
        self.temperature = real_number("temperature", self.temperature, 0, MAX_TEMPERATURE)
        if self.temperature and not self.masked:
            raise ValueError(f"{self.name} is played without masks, so its moves cannot be sampled: leave it masked")
        if self._memories is not None:
            self._memories = _Memories(self._memories.first)
        self.uses_seed = self.temperature > 0

    @property
    def identified(self) -> bool:  # type: ignore[override]
        """Whether the agent has a version: the user's own, or a hash of its weights."""
        return bool(self.version)

    @property
    def has_values(self) -> bool:  # type: ignore[override]
        """Whether `predict` can work. Only a call shows whether a user's function returns values."""
        return self._why_no_values() is None

    def _default_version(self) -> str:
        digest = self._call.digest()
        return "" if digest is None else f"weights {digest}"

    def _details(self, variant: Variant) -> list[str]:
        return [f"temperature {self.temperature}", f"seed {self.seed}"] if self.temperature else []

    def act(self, game: Game) -> str:
        """Return the network's move in `game`.

        Raises:
            ValueError: If the game has no legal move, or the function's answer has the wrong shape or holds NaN.
        """
        return self.act_batch([game])[0]

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """Return the network's move in each of `games`, from one call of the function."""
        if not games:
            return []
        actions = self._choose(self._game_logits(games), map(self.chance, games)).tolist()
        if self._memories is not None and not self.masked:
            for game, action in zip(games, actions, strict=True):
                if not game.action_mask(no_repeat=False)[action]:
                    self._memories.note_illegal_move(game)
        return [games[0].definition.MOVES[action] for action in actions]

    def actions(self, states: States) -> Array:
        """Return the network's action in each of `states`, from one call of the function."""
        if self._memories is not None:
            return super().actions(states)
        logits = self._state_logits(checked_states(states))
        return self._choose(logits, (random_bits(f"{self.seed} {key}".encode()) for key in states.keys()))  # noqa: SIM118

    def predict(self, states: States) -> tuple[Array, Array]:
        """Run the network once on many games, for its policy and its value.

        Args:
            states: The games.

        Returns:
            The float32 logits, of shape (games, actions), with -inf for the actions that the mask does not offer; and
            the float32 values, of shape (games,): the cards expected at home when each game ends.

        Raises:
            ValueError: If the network has no value head, or its answer has the wrong shape or holds NaN.
        """
        if not self.has_values:
            raise ValueError(f"{self.name} cannot predict: {self._why_no_values()}")
        masks = self._masks(checked_states(states))
        if not len(states):
            return np.empty(masks.shape, np.float32), np.empty(0, np.float32)
        logits, values = self._logits_and_values(states, masks)
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} gave values that are NaN or infinite")
        logits = self._considered(np.where(masks, logits, -np.inf), masks)
        return logits.astype(np.float32), values.astype(np.float32)

    def probabilities(self, game: Game) -> dict[str, float]:
        """Give the softmax of the logits over the moves that the agent considers, at its temperature if it has one.

        Args:
            game: A game that has a legal move.

        Returns:
            The probability of each move, the highest first. Moves outside the loop rule are left out.
        """
        logits = self._game_logits([game])
        probs = self._softmax(logits)[0]
        order = np.argsort(-logits[0], kind="stable")[: np.isfinite(logits).sum()]
        return {game.definition.MOVES[action]: float(probs[action]) for action in order}

    def _softmax(self, logits: Array) -> Array:
        odds = np.exp((logits - logits.max(1, keepdims=True)) / (self.temperature or 1))
        probs: Array = odds / odds.sum(1, keepdims=True)
        return probs

    def _choose(self, logits: Array, bits: Iterable[int]) -> Array:
        """Take each row's highest logit, or at a temperature draw an action with the row's 64 random bits."""
        if not self.temperature:
            return np.asarray(logits.argmax(1))
        uniform = (np.fromiter(bits, np.uint64) >> np.uint64(11)) / 2**53
        cumulative = self._softmax(logits).cumsum(1)
        return np.asarray((cumulative > (uniform * cumulative[:, -1])[:, None]).argmax(1))

    def _logits_and_values(self, states: States, masks: Array) -> tuple[Array, Array]:
        """Return the logits of all actions, and the values in cards."""
        answer = self._call(states.observe(self.observation), masks)
        if not _is_pair(answer):
            raise ValueError(f"{self.name} cannot predict: its function must return a pair, (logits, values)")
        values = to_numpy(answer[1])
        if values.shape not in ((len(states),), (len(states), 1)):
            raise ValueError(f"a network must return values of shape ({len(states)},), one a game, not {values.shape}")
        return _checked_logits(answer[0], masks.shape), values.reshape(len(states))

    def _why_no_values(self) -> str | None:
        return None if self._memories is None else "it has a memory, which States do not hold"

    def _game_logits(self, games: Sequence[Game]) -> Array:
        games = [playable(game) for game in games]
        if self._memories is None:
            return self._state_logits(States.of(games))
        before = [self._memory_before(game, self._memories) for game in games]
        return self._step_memory(games, before, self._memories)

    def _state_logits(self, states: States) -> Array:
        """Return a row for each game, with -inf for the moves that the agent does not consider."""
        masks = self._masks(states)
        logits = np.zeros(masks.shape)
        # A forced move needs no call, unless the model may miss it.
        asked = (masks.sum(1) > 1) | (not self.masked)
        if asked.any():
            answer = self._call(states[asked].observe(self.observation), masks[asked])
            logits[asked] = _checked_logits(answer[0] if _is_pair(answer) else answer, masks[asked].shape)
        return self._considered(logits, masks)

    def _considered(self, logits: Array, masks: Array) -> Array:
        if self.masked:
            logits = np.where(masks, logits, -np.inf)
        if not np.isfinite(logits.max(1)).all():
            raise ValueError(f"{self.name} gave logits that are NaN or infinite for the legal moves")
        return logits

    def _masks(self, states: States) -> Array:
        if self.game_id not in (None, states.variant.game_id):
            raise ValueError(f"this agent's weights are for {self.game_id}, not for {states.variant.game_id}")
        return states.action_masks(no_repeat=self.no_repeat)

    def _parts(self, memory: Any) -> Memory:
        parts = memory if self._memory_is_tuple else [memory]
        return tuple(to_numpy(part).copy() for part in parts)

    def _step_memory(self, games: Sequence[Game], before: list[Memory], memories: "_Memories") -> Array:
        """Call a recurrent function, keep each game's new memory, and return the logits."""
        stacked = tuple(np.stack(part) for part in zip(*before, strict=True))
        states = States.of(games)
        masks = self._masks(states)
        answer = self._call(states.observe(self.observation), masks, stacked if self._memory_is_tuple else stacked[0])
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError("with memory, a network's function must return a pair: (logits, memory)")
        after = self._parts(answer[1])
        wanted = [part.shape for part in stacked]
        found = [part.shape for part in after]
        if found != wanted:
            raise ValueError(f"the memory must come back in the shapes {wanted}, a row for each game, not {found}")
        memories.keep(games, list(zip(*after, strict=True)))
        return self._considered(_checked_logits(answer[0], masks.shape), masks)

    def _memory_before(self, game: Game, memories: "_Memories") -> Memory:
        """Return the network's memory before this position. If that is not stored, the game is replayed to it."""
        if (known := memories.before(game)) is not None:
            return known
        earlier = game.rewound()
        memory = memories.first
        for move in game.moves:
            self._step_memory([earlier], [memory], memories)
            memory = memories.after(earlier)
            earlier.play(move)
        return memory


class _Memories:
    """A recurrent network's memory after each recent position.

    A position is known by its start and its moves, so copies of a game, and games that were undone, find theirs.
    """

    def __init__(self, first: Memory) -> None:
        self.first = first
        self._capacity = _POSITIONS_KEPT
        self._after: OrderedDict[_Key, Memory] = OrderedDict()
        #: For a game in which the network has just tried an illegal move: the position, and the memory since then.
        self._retries: WeakKeyDictionary[Game, tuple[_Key, Memory]] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.first,)

    @staticmethod
    def _key(game: Game, moves: int | None = None) -> _Key:
        return game.variant, game.episode.start, bytes(game.episode.actions[:moves])

    def before(self, game: Game) -> Memory | None:
        if game in self._retries and self._retries[game][0] == self._key(game):
            return self._retries[game][1]
        return self._after.get(self._key(game, -1)) if game.move_count else self.first

    def after(self, game: Game) -> Memory:
        return self._after[self._key(game)]

    def keep(self, games: Sequence[Game], memories: list[Memory]) -> None:
        for game, memory in zip(games, memories, strict=True):
            key = self._key(game)
            self._after[key] = memory
            self._after.move_to_end(key)
        # Each game needs this position's memory for its next move, and the last one's in case it is asked again.
        self._capacity = max(self._capacity, 2 * len(games))
        while len(self._after) > self._capacity:
            self._after.popitem(last=False)

    def note_illegal_move(self, game: Game) -> None:
        """An illegal move leaves the game as it is, but the memory moves on, as it does in the environment."""
        self._retries[game] = self._key(game), self.after(game)


def _is_pair(answer: object) -> bool:
    return isinstance(answer, tuple) and len(answer) == 2


def _checked_logits(answer: Any, shape: tuple[int, ...]) -> Array:
    if isinstance(answer, tuple) or answer is None:
        raise ValueError(f"a network must return logits, or the pair (logits, values), not {type(answer).__name__}")
    logits = to_numpy(answer)
    if logits.shape != shape:
        raise ValueError(f"a network must return logits of shape {shape}, a row a game, not {logits.shape}")
    return logits.astype(np.float64)
