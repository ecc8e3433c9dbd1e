"""`Agent`, the base class of everything that chooses moves."""

import copy
import hashlib
import reprlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np

from solitaire_agents.players.views import fair_view
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import Array
from solitaire_env.play.notation import as_action
from solitaire_env.utils.checks import flag, whole_number

#: How many games are played side by side, unless the agent asks for another number.
BATCH_SIZE = 250
#: The methods that only some agents have, by what they take first.
GAME_METHODS = ("probabilities", "values")
STATES_METHODS = ("action_values", "predict")


class Agent(ABC):
    """The base class of everything that chooses moves. A subclass needs only `act`.

    An agent's choice should depend on its seed and on what it sees of the game, and on nothing else. Then neither
    batches nor worker processes change a result.

    Args:
        seed: A whole number from 0 (the default) that seeds `chance`.

    Attributes:
        name: What reports call the agent. By default they use the name of its class.
        seed: The seed.
        trained_with: The contents of the `run.json` of the run that trained the agent, or None if there is none.
    """

    name = ""
    seed = 0
    trained_with: Mapping[str, Any] | None = None

    #: The attributes, besides the seed, that `with_options` may set.
    OPTIONS: tuple[str, ...] = ()
    #: Whether the agent is offered only the moves of the loop rule.
    no_repeat = True
    #: Above 0, the agent samples its moves.
    temperature = 0.0
    #: The simulations of a tree search for each move, or 0.
    simulations = 0

    #: Whether `version_for` pins down how the agent plays, so that its stored results can be reused.
    identified = False
    #: Whether the agent is shown the true order of the stock, which only a user's is, under `fair=False`.
    sees_stock = False
    #: Whether the agent looks ahead before it moves.
    searches = False
    #: Whether `with_options(seed=...)` changes how the agent plays.
    uses_seed = False
    #: Whether `predict` can estimate the cards that a game will end with.
    has_values = False

    def __init__(self, seed: int = 0) -> None:
        self.seed = whole_number("seed", seed, 0)

    @property
    def version(self) -> str:
        """Text that tells the agent from others of its name. By default it has the seed, or a hash of the weights.

        Set your own, in the class or on the instance, to let `evaluate` resume a file of this agent's results. Then
        change it whenever you change how the agent plays.
        """
        return str(vars(self).get("version") or self._default_version())

    @version.setter
    def version(self, text: str) -> None:
        vars(self)["version"] = text

    @abstractmethod
    def act(self, game: Game) -> str:
        """Choose a move, and leave the game as it is.

        Args:
            game: A game that has a legal move.

        Returns:
            A legal move, such as `"t1-f"`.
        """

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """Choose a move in each of several games. Override it where that is faster than one game at a time.

        Args:
            games: Games under the same rules, each with a legal move.

        Returns:
            A move for each game, in their order.
        """
        return [self.act(game) for game in games]

    def actions(self, states: States) -> Array:
        """Choose an action in each of many games.

        By default `act_batch` is asked about copies of the games, with reshuffled stocks and the loop rule's moves.

        Args:
            states: The games.

        Returns:
            An int64 action for each game, which `states.step` takes. A game with no legal move gets the one action
            that its mask has.
        """
        definition = checked_states(states).definition
        actions = np.full(len(states), definition.ACTIONS - 1)
        size = self.batch_size(definition)
        for first in range(0, len(states), size):
            games = {row: states.game(row) for row in range(first, min(first + size, len(states)))}
            rows = [row for row, game in games.items() if game.legal_actions()]
            shown = [games[row] if self.sees_stock else fair_view(games[row]) for row in rows]
            if shown:
                actions[rows] = [checked_action(definition, move) for move in checked_moves(self, shown)]
        return actions

    def offered_actions(self, game: Game) -> list[int]:
        """List the actions of the loop rule: the legal ones that lead to the positions visited least.

        Args:
            game: A game that has a legal move.

        Returns:
            One action or more, in rising order. If `no_repeat` is False they are all the legal ones.

        Raises:
            ValueError: If there is no legal move.
        """
        actions: list[int] = playable(game).action_mask(no_repeat=self.no_repeat).nonzero()[0].tolist()
        return actions

    def chance(self, game: Game) -> int:
        """Draw random bits that depend only on the seed, the number of moves played and the visible cards.

        Args:
            game: The game in which the agent is to move.

        Returns:
            A number from 0 to 2**64 - 1.
        """
        return random_bits(f"{self.seed} {game.move_count} ".encode() + game.observe("cards").tobytes())

    def with_options(self, **options: Any) -> Self:
        """Make a copy of the agent that plays with other options.

        Args:
            **options: `seed`, for an agent that makes random choices; `temperature`, for a network; `patience`, for a
                value player; or `no_repeat`, for a network, `random` and `greedy`.

        Returns:
            The copy.

        Raises:
            ValueError: If an option would have no effect on this agent.
        """
        agent = copy.copy(self)
        for option, value in options.items():
            if option != "seed" and option not in self.OPTIONS:
                raise ValueError(f"{self.name} has no option {option}, so {option}={value!r} would have no effect")
            setattr(agent, option, value)
        agent.seed = whole_number("seed", agent.seed, 0)
        agent.no_repeat = flag("no_repeat", agent.no_repeat)
        agent._configure()  # noqa: SLF001
        if agent.seed != self.seed and not agent.uses_seed:
            cure = "leave it out, and seed any code of your own where you make it"
            if "temperature" in self.OPTIONS:
                cure = "give a temperature to sample its moves"
            raise ValueError(f"{self.name} takes no seed, so seed={agent.seed} would have no effect: {cure}")
        return agent

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Tell the agent which game it is to play. `evaluate`, `show` and the commands do so before its first move.

        A shipped agent takes the weights for that game. A trained run warns if those are not the rules that it learned.

        Args:
            variant: The game and its rule options, as in `Game.variant`.
            deals: `"winnable"` for deals that were built to be won, and otherwise `"random"` (the default).

        Returns:
            The agent that plays the game: this one, or a copy with other weights.
        """
        if self.trained_with is not None and (differing := _untrained_options(self.trained_with, variant)):
            trained = ", ".join(f"{name}={pair[0]!r}" for name, pair in differing.items())
            played = ", ".join(f"{name}={pair[1]!r}" for name, pair in differing.items())
            warnings.warn(f"{self.name} was trained with {trained}, and is playing with {played}", stacklevel=4)
        return self

    def batch_size(self, game: Definition) -> int:
        """Say how many deals should be played side by side, and sent to a worker at once.

        Args:
            game: The definition of the game to be played, as in `Game.definition`.

        Returns:
            250. A slow agent returns fewer, so that its work is shared out evenly and saved often.
        """
        return BATCH_SIZE

    def version_for(self, variant: Variant) -> str:
        """Give the version that a report records. Override it if the agent plays each game by other means.

        Args:
            variant: The game and its rule options, as in `Game.variant`.

        Returns:
            `version`, and then the options that change how the agent plays.
        """
        parts = [str(self.version), *self._details(variant)]
        if not self.no_repeat:
            parts.append("no_repeat=False")
        return ", ".join(filter(None, parts))

    def _default_version(self) -> str:
        return f"seed {self.seed}"

    def _details(self, variant: Variant) -> list[str]:
        """Describe what decides the agent's play, besides its `version`."""
        return []

    def _configure(self) -> None:  # noqa: B027
        """Check the options, and set up whatever depends on them. `with_options` calls it on its copy."""


def _untrained_options(run: Mapping[str, Any], variant: Variant) -> dict[str, tuple[Any, Any]]:
    """Return each rule option that differs from the run's, with its value in training and its value now."""
    if run.get("game") != variant.game_id:
        return {}
    trained = dict(run.get("options", {}))
    # A run on start positions does not record their head starts.
    if "deals" not in run.get("own", {}):
        trained.setdefault("head_start", 0)
    span = trained.get("head_start")
    if isinstance(span, list) and span[0] <= variant.head_start <= span[1]:
        del trained["head_start"]
    played = variant.options | {"head_start": variant.head_start}
    return {name: (trained[name], value) for name, value in played.items() if trained.get(name, value) != value}


def own_version(agent: Agent) -> str:
    """Return the version that the user gave `agent`, or "" if it has the default."""
    version = str(agent.version)
    return "" if version == agent._default_version() else version  # noqa: SLF001


def teacher_values(agent: Agent) -> Callable[[States], Array] | None:
    """Return the agent's `action_values` as it plays by them, or None if it has no such method."""
    if not hasattr(agent, "action_values"):
        return None
    is_value_player = "patience" in agent.OPTIONS
    return partial(agent.action_values, count_wins=True) if is_value_player else partial(agent.action_values)


def random_bits(source: bytes) -> int:
    """Hash `source` to a number from 0 to 2**64 - 1."""
    return int.from_bytes(hashlib.blake2b(source, digest_size=8).digest(), "little")


@contextmanager
def user_code() -> Iterator[None]:
    """Mark an exception as raised by a user's code, so that a command prints its whole traceback."""
    try:
        yield
    except Exception as error:
        vars(error)["from_user_code"] = True
        raise


def checked_game(game: Game) -> Game:
    """Return `game`, if it is a `Game`."""
    if not isinstance(game, Game):
        raise TypeError(f"an agent acts on a Game, such as env.unwrapped.game, not {type(game).__name__}")
    return game


def playable(game: Game) -> Game:
    """Return `game`, if it is a `Game` that has a legal move."""
    if not checked_game(game).legal_actions():
        raise ValueError("the game is over: there is no legal move")
    return game


def checked_states(states: States) -> States:
    """Return `states`, if it is a `States`."""
    if not isinstance(states, States):
        raise TypeError(f"expected States, such as States.of(games) or envs.get_states(), not {type(states).__name__}")
    return states


def checked_moves(agent: Agent, games: Sequence[Game]) -> list[str]:
    """Return the agent's moves in `games`, if it gives one for each."""
    moves = agent.act_batch(games)
    if len(moves) != len(games):
        raise ValueError(f"act_batch returned {len(moves)} moves for {len(games)} games")
    return moves


def checked_action(definition: Definition, move: object) -> int:
    """Return the action for an agent's answer, legal or not. Text that is no move of the game is a ValueError."""
    try:
        return as_action(definition, move)
    except TypeError:
        raise TypeError(f"an agent must return a move such as 't1-f', or an action, not {reprlib.repr(move)}") from None
