"""What all agents share."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from solitaire_env import Game
from solitaire_env._shared.checks import whole_number
from solitaire_env.games.protocol import Definition
from solitaire_env.jit import Array


class Agent(ABC):
    """Chooses moves. Its choice depends on its seed and on what it sees of the game, and on nothing else."""

    name = ""
    seed = 0

    def __init__(self, seed: int = 0) -> None:
        self.seed = whole_number("seed", seed, 0)
        #: What tells it from others of its name. An evaluation is resumed only with the same version.
        self.version = f"seed {self.seed}"

    @abstractmethod
    def act(self, game: Game) -> str:
        """A legal move."""

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        """A move for each game."""
        return [self.act(game) for game in games]

    def batch_size(self, game: Definition) -> int:
        """How many deals an evaluation plays side by side, and sends to a worker at once."""
        return 250

    def chance(self, game: Game) -> int:
        """64 random bits. They come from the position, so neither batches nor workers change a result."""
        seen = f"{self.seed} {game.move_count} ".encode() + game.observe("cards").tobytes()
        return int.from_bytes(hashlib.blake2b(seen, digest_size=8).digest(), "little")


def fresh_actions(game: Game) -> Array:
    """The legal actions that lead where the game has been least often. Keeping to them ends every loop."""
    if not isinstance(game, Game):
        raise TypeError(f"an agent acts on a Game, such as env.unwrapped.game, not {type(game).__name__}")
    actions = np.array(game.legal_actions())
    if len(actions) == 0:
        raise ValueError("the game is over: there is no legal move")
    if len(actions) == 1:
        return actions
    visits = game.visits()[actions]
    fresh: Array = actions[visits == visits.min()]
    return fresh
