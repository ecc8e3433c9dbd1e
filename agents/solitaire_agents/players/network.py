"""`NetworkAgent`, which makes an agent of any function from observations to logits. It does not import torch."""

import reprlib
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from solitaire_agents.players.base import Agent, checked_states, fresh_actions, user_code
from solitaire_agents.players.torch_modules import call_module, is_module, to_numpy, torch_for_playing
from solitaire_env import Game, States
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.games import full_id
from solitaire_env.jit import Array
from solitaire_env.utils.checks import choice

#: One game's memory: an array for each of its parts, such as an LSTM's two states.
Memory: TypeAlias = tuple[Array, ...]

#: The least number of positions whose memory is kept. For older ones it is recomputed by replaying the game.
_POSITIONS_KEPT = 4096


class NetworkAgent(Agent):
    """Plays the move to which your network gives the highest logit, among the moves that avoid a loop.

    The shipped `ppo` agent is one of these, so yours is batched, kept from loops and scored just as it is.

    Args:
        function: `function(observations, masks) -> logits`. It gets NumPy arrays with a row for each game: the
            observations as the environment shows them, and bool masks as it gives them under `no_repeat=True`. It
            returns a NumPy array or a torch tensor of the masks' shape, and need not apply the masks. Torch runs
            without gradients and on one thread; to use more cores, give `evaluate` more `workers`. A
            `torch.nn.Module` can be given as it is. It is run in eval mode on tensors of its own device and dtype
            (int64 for byte observations if it has an embedding), and gets the masks only if its `forward` takes them.
        memory: For a recurrent network, one game's memory at its start: an array, a tensor or a tuple of them. The
            function is then `function(observations, masks, memory) -> (logits, memory)`, where each array of
            `memory` has a row for each game. It sees every position of a game in turn, those with one move too. By
            default there is no memory, and the function is not asked about a forced move.
        observation: `"features"` (the default), `"cards"` or `"tokens"`, as for the environment.
        name: What reports call the agent. The default is the function's name.
        version: Text that tells these weights from others, such as a checkpoint's name. Tables show it where
            two agents have one name. The default is none.
        game_id: The game that the network is for. If it is given, other games are refused.

    Raises:
        TypeError: If `function` cannot be called.

    Example:
        >>> agent = NetworkAgent(network)
        >>> evaluate(agent, "Indefatigable-v0")
    """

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
    ) -> None:
        super().__init__()
        if not callable(function):
            raise TypeError(f"NetworkAgent needs a function of observations and masks, not {reprlib.repr(function)}")
        self.function = function
        self.observation = choice("observation", observation, OBSERVATIONS)
        self.game_id = None if game_id is None else full_id(game_id)
        own_name = getattr(function, "__name__", type(function).__name__)
        self.name = name or self.name or ("network" if own_name == "<lambda>" else own_name)
        if version is not None:
            self.version = str(version)
        self._memory_is_tuple = isinstance(memory, tuple)
        self._memories = None if memory is None else _Memories(self._parts(memory))

    def act(self, game: Game) -> str:
        """Return the network's likeliest move in `game`.

        Raises:
            ValueError: If the game has no legal move, or the function's answer has the wrong shape or holds NaN.
        """
        return self.act_batch([game])[0]

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """Return the likeliest move in each of `games`, from one call of the function."""
        if not games:
            return []
        actions = self._logits(games).argmax(1).tolist()
        if self._memories is not None and not self.masked:
            for game, action in zip(games, actions, strict=True):
                if action not in game.legal_actions():
                    self._memories.note_illegal_move(game)
        return [games[0].definition.MOVES[action] for action in actions]

    def actions(self, states: States) -> Array:
        """Return the likeliest legal action in each of `states`, from one call of the function."""
        if self._memories is not None or not len(checked_states(states)):
            return super().actions(states)
        self._check_game(states.variant.game_id)
        masks = states.action_masks()
        logits = _checked_logits(self._call(states.observe(self.observation), masks), masks.shape)
        actions: Array = self._legal_only(logits, masks).argmax(1)
        return actions

    def probabilities(self, game: Game) -> dict[str, float]:
        """Give the softmax of the logits over the moves that the agent considers.

        Args:
            game: A game that has a legal move.

        Returns:
            The probability of each move, the highest first. Moves that would repeat a position are left out.
        """
        logits = self._logits([game])[0]
        odds = np.exp(logits - logits.max())
        order = np.argsort(-logits, kind="stable")[: np.isfinite(logits).sum()]
        return {game.definition.MOVES[action]: float(odds[action] / odds.sum()) for action in order}

    def _logits(self, games: Sequence[Game]) -> Array:
        """A row for each game, with minus infinity for the moves that the agent does not consider."""
        masks = self._masks(games)
        logits = np.zeros(masks.shape)
        if self._memories is not None:
            logits = self._remember(games, masks, [self._memory_before(game) for game in games])
        elif len(asked := np.flatnonzero((masks.sum(1) > 1) | (not self.masked))):
            answer = self._call(self._observe([games[index] for index in asked.tolist()]), masks[asked])
            logits[asked] = _checked_logits(answer, masks[asked].shape)
        return self._legal_only(logits, masks)

    def _legal_only(self, logits: Array, masks: Array) -> Array:
        if self.masked:
            logits = np.where(masks, logits, -np.inf)
        if not np.isfinite(logits.max(1)).all():
            raise ValueError(f"{self.name} gave logits that are NaN or infinite for the legal moves")
        return logits

    def _masks(self, games: Sequence[Game]) -> Array:
        choices = [fresh_actions(game) for game in games]
        masks = np.zeros((len(games), games[0].definition.ACTIONS), np.bool_)
        for mask, game, actions in zip(masks, games, choices, strict=True):
            self._check_game(game.id)
            mask[actions] = True
        return masks

    def _check_game(self, game_id: str) -> None:
        if self.game_id not in (None, game_id):
            raise ValueError(f"this agent's weights are for {self.game_id}, not for {game_id}")

    def _observe(self, games: Sequence[Game]) -> Array:
        return np.array([game.observe(self.observation) for game in games])

    def _call(self, observations: Array, masks: Array, *memory: Any) -> Any:
        with torch_for_playing(), user_code():
            if is_module(self.function):
                return call_module(self.function, observations, masks.copy(), *memory)
            return self.function(observations, masks.copy(), *memory)

    def _parts(self, memory: Any) -> Memory:
        return tuple(to_numpy(part).copy() for part in (memory if self._memory_is_tuple else [memory]))

    def _remember(self, games: Sequence[Game], masks: Array, before: list[Memory]) -> Array:
        """Call a recurrent function, keep each game's new memory, and return the logits."""
        assert self._memories is not None
        stacked = tuple(np.stack(part) for part in zip(*before, strict=True))
        answer = self._call(self._observe(games), masks, stacked if self._memory_is_tuple else stacked[0])
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError("with memory, a network's function must return a pair: (logits, memory)")
        after = self._parts(answer[1])
        wanted, found = [part.shape for part in stacked], [part.shape for part in after]
        if found != wanted:
            raise ValueError(f"the memory must come back in the shapes {wanted}, a row for each game, not {found}")
        self._memories.keep(games, list(zip(*after, strict=True)))
        return _checked_logits(answer[0], masks.shape)

    def _memory_before(self, game: Game) -> Memory:
        """The network's memory before this position. If that is not stored, the game is replayed to it."""
        assert self._memories is not None
        if (known := self._memories.before(game)) is not None:
            return known
        earlier = game.rewound()
        memory = self._memories.first
        for move in game.moves:
            self._remember([earlier], self._masks([earlier]), [memory])
            memory = self._memories.after(earlier)
            earlier.play(move)
        return memory


class _Memories:
    """A recurrent network's memory after each recent position.

    A position is known by its start and its moves, so copies of a game, and games that were undone, find theirs.
    """

    def __init__(self, first: Memory) -> None:
        self.first, self._room = first, _POSITIONS_KEPT
        self._after: OrderedDict[tuple[Any, ...], Memory] = OrderedDict()
        #: For a game in which the network has just tried an illegal move: the position, and the memory since then.
        self._retries: WeakKeyDictionary[Game, tuple[tuple[Any, ...], Memory]] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.first,)

    @staticmethod
    def _key(game: Game, moves: int | None = None) -> tuple[Any, ...]:
        return game.variant, game.episode.start, bytes(game.episode.actions[:moves])

    def before(self, game: Game) -> Memory | None:
        if game in self._retries and self._retries[game][0] == self._key(game):
            return self._retries[game][1]
        return self._after.get(self._key(game, -1)) if game.move_count else self.first

    def after(self, game: Game) -> Memory:
        return self._after[self._key(game)]

    def keep(self, games: Sequence[Game], memories: list[Memory]) -> None:
        for key, memory in zip(map(self._key, games), memories, strict=True):
            self._after[key] = memory
            self._after.move_to_end(key)
        # Each game needs this position's memory for its next move, and the last one's in case it is asked again.
        self._room = max(self._room, 2 * len(games))
        while len(self._after) > self._room:
            self._after.popitem(last=False)

    def note_illegal_move(self, game: Game) -> None:
        """An illegal move leaves the game as it is, but the memory moves on, as it does in the environment."""
        self._retries[game] = self._key(game), self.after(game)


def _checked_logits(answer: Any, shape: tuple[int, ...]) -> Array:
    if isinstance(answer, tuple) or answer is None:
        raise ValueError(f"a network's function must return the logits alone, not {type(answer).__name__}")
    logits = to_numpy(answer)
    if logits.shape != shape:
        raise ValueError(f"a network's function must return logits of shape {shape}, a row a game, not {logits.shape}")
    return logits.astype(np.float64)
