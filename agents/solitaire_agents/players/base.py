"""What all agents share."""

import hashlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import Array
from solitaire_env.play.notation import as_action
from solitaire_env.utils.checks import whole_number

#: How many games an evaluation plays side by side, unless the agent asks for another number.
BATCH_SIZE = 250


class Agent(ABC):
    """The base class of everything that chooses moves. A subclass needs only `act`.

    An agent's choice should depend on its seed and on what it sees of the game, and on nothing else. Then neither
    batches nor worker processes change a result.

    Args:
        seed: A whole number from 0 (the default) that seeds `chance`.

    Attributes:
        name: What reports call the agent. By default they use the name of its class.
        seed: The seed.
        version: Text that tells the agent from others of its name. `evaluate` resumes a file only for the same
            version, so change it, in the class or on the instance, whenever you change how the agent plays.
        trained_with: The contents of the `run.json` of the run that trained the agent, or None if there is none.
    """

    name = ""
    seed = 0
    version = ""
    trained_with: Mapping[str, Any] | None = None

    def __init__(self, seed: int = 0) -> None:
        self.seed = whole_number("seed", seed, 0)
        declared = type(self).version
        has_own = isinstance(declared, str | int | float) and declared != ""
        self.version = f"{declared}, seed {self.seed}" if has_own else f"seed {self.seed}"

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
        """Choose an action in each of many games, from their positions alone.

        `States` has no history. `value` and `search` need none, but other agents rely on it to avoid loops.

        Args:
            states: The games.

        Returns:
            An int64 action for each game, which `states.step` takes. A game with no legal move gets the one action
            that its mask has.
        """
        actions = np.full(len(checked_states(states)), states.definition.ACTIONS - 1)
        size = self.batch_size(states.definition)
        for first in range(0, len(states), size):
            games = {index: states.game(index) for index in range(first, min(first + size, len(states)))}
            if playing := [index for index, game in games.items() if game.legal_actions()]:
                moves = self.act_batch([games[index] for index in playing])
                actions[playing] = [as_action(states.definition, move) for move in moves]
        return actions

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Tell the agent which game it is to play. `evaluate`, `show` and the commands do so before its first move.

        A shipped agent takes the weights for that game. A trained run warns if those are not the rules that it learned.

        Args:
            variant: The game and its rule options, as in `Game.variant`.
            deals: `"winnable"` for deals that were built to be won, and otherwise `"random"` (the default).

        Returns:
            The agent that plays the game: this one, or a copy with other weights.
        """
        if self.trained_with is None or self.trained_with.get("game") != variant.game_id:
            return self
        # A run on start positions does not record their head starts.
        on_positions = "deals" in self.trained_with.get("own", {})
        own = ({} if on_positions else {"head_start": 0}) | self.trained_with.get("options", {})
        played = variant.options | {"head_start": variant.head_start}
        differ = [name for name in played if own.get(name, played[name]) != played[name]]
        if isinstance(ends := own.get("head_start"), list) and ends[0] <= variant.head_start <= ends[1]:
            differ.remove("head_start")
        if differ:
            trained, asked = (", ".join(f"{name}={each[name]!r}" for name in differ) for each in (own, played))
            warnings.warn(f"{self.name} was trained with {trained}, and is playing with {asked}", stacklevel=5)
        return self

    def batch_size(self, game: Definition) -> int:
        """Say how many deals an evaluation should play side by side, and send to a worker at once.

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
            `version`.
        """
        return self.version

    def chance(self, game: Game) -> int:
        """Draw random bits that depend only on the seed, the number of moves played and the visible cards.

        Args:
            game: The game in which the agent is to move.

        Returns:
            A number from 0 to 2**64 - 1.
        """
        seen = f"{self.seed} {game.move_count} ".encode() + game.observe("cards").tobytes()
        return int.from_bytes(hashlib.blake2b(seen, digest_size=8).digest(), "little")


@contextmanager
def user_code() -> Iterator[None]:
    """Mark an exception as raised by a user's code, so that a command prints its whole traceback."""
    try:
        yield
    except Exception as error:
        vars(error)["from_user_code"] = True
        raise


def checked_game(game: Game) -> Game:
    """`game`, if it is a `Game`."""
    if not isinstance(game, Game):
        raise TypeError(f"an agent acts on a Game, such as env.unwrapped.game, not {type(game).__name__}")
    return game


def checked_states(states: States) -> States:
    """`states`, if it is a `States`."""
    if not isinstance(states, States):
        raise TypeError(f"expected States, such as States.of(games) or envs.get_states(), not {type(states).__name__}")
    return states


def fresh_actions(game: Game) -> Array:
    """Find the legal actions that lead to the positions which the game has visited least often.

    An agent that keeps to these cannot stay in a loop while there is a way out of it.

    Args:
        game: A game that has a legal move.

    Returns:
        One action or more, in rising order.

    Raises:
        TypeError: If `game` is not a `Game`.
        ValueError: If there is no legal move.
    """
    actions = np.array(checked_game(game).legal_actions())
    if len(actions) == 0:
        raise ValueError("the game is over: there is no legal move")
    if len(actions) == 1:
        return actions
    visits = game.visits()[actions]
    # `argmin` takes a third of the time of `min`.
    fresh: Array = actions[visits == visits[visits.argmin()]]
    return fresh
