"""The copy of a game that a user's agent is handed."""

import zlib
from typing import Any, Self

from solitaire_env import Game
from solitaire_env.jit import Array


class GameView(Game):
    """A `Game` that follows two options of the env. Its copies follow them too.

    Attributes:
        no_repeat: Whether `legal_moves`, `legal_actions` and `action_mask` offer only the moves of the loop rule.
            `play` takes any legal move all the same.
        observation: What `observe` gives by default.
    """

    no_repeat = True
    observation = "features"

    @classmethod
    def around(cls, game: Game, no_repeat: bool, observation: str) -> Self:
        """Make a view of `game`, which is not copied, with the options `no_repeat` and `observation`."""
        view = cls.from_episode(game.episode, game.deal)
        view.no_repeat = no_repeat
        view.observation = observation
        return view

    def __reduce__(self) -> tuple[Any, ...]:
        return GameView.around, (Game.from_episode(self.episode, self.deal).copy(), self.no_repeat, self.observation)

    def legal_actions(self) -> list[int]:
        """Return the legal actions that the mask offers."""
        mask = self.action_mask()
        return [action for action in super().legal_actions() if mask[action]]

    def action_mask(self, no_repeat: bool | None = None) -> Array:
        """Return the env's mask. By default `no_repeat` is the view's."""
        return super().action_mask(self.no_repeat if no_repeat is None else no_repeat)

    def observe(self, observation: str | None = None) -> Array:
        """Return what the env would show. By default `observation` is the view's."""
        return super().observe(self.observation if observation is None else observation)

    def copy(self) -> Self:
        """Return an independent copy."""
        return self.around(super().copy(), self.no_repeat, self.observation)

    def rewound(self, moves: int = 0) -> Self:
        """Return a copy as the game stood after its first `moves` moves."""
        return self.around(super().rewound(moves), self.no_repeat, self.observation)

    def shuffle_hidden(self, seed: int | None = None) -> Self:
        """Return a copy whose stock is reshuffled by `seed`."""
        return self.around(super().shuffle_hidden(seed), self.no_repeat, self.observation)


def fair_view(game: Game, no_repeat: bool = True, observation: str = "features") -> GameView:
    """Copy a game so that it shows neither the order of the stock nor the deal number.

    The shuffle is seeded by the cards that the stock holds. So it stays the same until a card is revealed, and an agent
    that is asked again about a position sees the same copy.
    """
    if game.stock_size:
        stock = game.episode.state()["stock"][0, 0, : game.stock_size]
        copy = game.shuffle_hidden(zlib.crc32(bytes(sorted(stock.tobytes()))))
    else:
        copy = game.copy()
    copy.deal = None
    return GameView.around(copy, no_repeat, observation)
