"""A game that can be played, undone, copied and saved, without Gymnasium."""

import io
from typing import Any, Self

import numpy as np

from solitaire_env._shared.checks import choice, whole_number
from solitaire_env._shared.files import PathLike
from solitaire_env.engine.dealer import Dealer, new_generator
from solitaire_env.engine.episode import Episode
from solitaire_env.engine.variant import Variant
from solitaire_env.games.protocol import Definition, Fields, Piles, Position
from solitaire_env.games.shuffles import deal_number
from solitaire_env.jit import Array
from solitaire_env.play.notation import parse_move, refusal
from solitaire_env.play.positions import read_position, write_position
from solitaire_env.play.saves import read_saved_game, write_saved_game


class Game:
    """One game of solitaire.

    Give one of `deal` (a PySolFC deal number), `position` (a dict of piles) or `seed` (the deal of
    `env.reset(seed=seed)`), or none for a random deal. The options are `rules`, `redeals` and `when_stuck`.
    """

    #: The deal number, if the game came from one.
    deal: int | None

    def __init__(
        self,
        game_id: str,
        deal: int | None = None,
        position: Position | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        variant = Variant.of(game_id, options)
        if (deal is not None) + (position is not None) + (seed is not None) > 1:
            raise ValueError("give only one of deal, position and seed")
        if position is not None:
            self.episode, self.deal = Episode(variant, read_position(variant, position)), None
        else:
            dealer = Dealer(variant, "random" if deal is None else [deal_number(deal)])
            self.episode = dealer.next_episode(new_generator(seed if deal is None else 0))
            self.deal = dealer.number

    @classmethod
    def from_episode(cls, episode: Episode, deal: int | None = None) -> Self:
        game = cls.__new__(cls)
        game.episode, game.deal = episode, deal
        return game

    def __getstate__(self) -> tuple[Any, ...]:
        episode = self.episode
        return episode.variant, episode.start, self.deal, bytes(episode.actions), bytes(episode.memory)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        variant, start, self.deal, actions, memory = state
        self.episode = Episode(variant, start, actions, memory)

    @property
    def variant(self) -> Variant:
        return self.episode.variant

    @property
    def id(self) -> str:
        return self.variant.game_id

    @property
    def options(self) -> dict[str, Any]:
        """The rule options, as keyword arguments."""
        return self.variant.options

    @property
    def definition(self) -> Definition:
        """The game's module: its `NAME`, `CARDS`, `MOVES` by action, `ACTION_OF` by move, and so on."""
        return self.episode.engine.definition

    @property
    def moves(self) -> list[str]:
        """The moves played so far."""
        names = self.definition.MOVES
        return [names[action] for action in self.episode.actions]

    @property
    def move_count(self) -> int:
        return len(self.episode.actions)

    @property
    def last_move(self) -> str | None:
        return self.definition.MOVES[self.episode.actions[-1]] if self.episode.actions else None

    @property
    def cards(self) -> int:
        """The cards on the foundations, aces included."""
        return self.episode.memory[self.episode.engine.offset["cards"]]

    @property
    def won(self) -> bool:
        return self.cards == self.definition.CARDS

    @property
    def lost(self) -> bool:
        """Whether it is proved that no other card can go home. A proof may take 32 moves to be tried."""
        return bool(self.episode.memory[self.episode.engine.offset["lost"]])

    def legal_moves(self) -> list[str]:
        """The legal moves, sorted as strings."""
        names = self.definition.MOVES
        return sorted(names[action] for action in self.legal_actions())

    def legal_actions(self) -> list[int]:
        """The legal moves, as the environment's actions."""
        actions: list[int] = self.episode.legal().nonzero()[0].tolist()
        return actions

    def play(self, move: str) -> None:
        """Make a move such as `t1-t5`. An illegal one raises a ValueError that says why."""
        action = parse_move(self.definition, move)
        if not self.episode.memory[self.episode.engine.offset["legal"] + action]:
            raise refusal(self.episode, action)
        self.episode.move(action)

    def undo(self) -> None:
        if not self.episode.actions:
            raise ValueError("there is no move to undo")
        self.episode.actions.pop()
        self.episode.replay()

    def copy(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def rewound(self, moves: int = 0) -> Self:
        """A copy of the game as it stood after its first `moves` moves."""
        kept = whole_number("moves", moves, 0, len(self.episode.actions))
        return self.from_episode(
            Episode(self.variant, self.episode.start, bytes(self.episode.actions[:kept])), self.deal
        )

    def position(self) -> Position:
        return write_position(self.definition, Fields(self.episode.state()))

    def piles(self) -> Piles:
        """The position in card codes, with a list of piles for every zone."""
        return self.definition.read_piles(Fields(self.episode.state()))

    def shuffle_hidden(self, seed: int | None = None) -> Self:
        """A copy with the stock reshuffled. The result does not depend on the order that it had."""
        generator = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
        if not self.definition.HAS_STOCK:
            return self.copy()
        # The stock only shrinks, so the cards still in it were at the bottom from the start.
        start, first = bytearray(self.episode.start), self.episode.engine.offset["stock"]
        hidden = slice(first, first + self.episode.memory[self.episode.engine.offset["stock_size"]])
        start[hidden] = generator.permutation(sorted(start[hidden])).astype(np.uint8).tobytes()
        return self.from_episode(Episode(self.variant, bytes(start), bytes(self.episode.actions)))

    def observe(self, observation: str = "features") -> Array:
        """What an environment with this `observation` option would show."""
        return self.episode.look(choice("observation", observation, ("features", "cards")))[0]

    def action_mask(self, no_repeat: bool = False) -> Array:
        """The environment's mask, as bool. With no legal move it holds the last action alone."""
        if no_repeat:
            return self.episode.recall()[1].view(np.bool_)
        mask = self.episode.legal().copy()
        mask[-1] |= not self.episode.memory[self.episode.engine.offset["choices"]]
        return mask

    def visits(self) -> Array:
        """For each legal action, how often the game has been in the position that it leads to."""
        return self.episode.recall()[0]

    def save(self, path: PathLike) -> None:
        """Write the start, the options and the moves as JSON."""
        write_saved_game(path, self.episode, self.deal)

    @staticmethod
    def load(path: PathLike, game_id: str | None = None, **options: Any) -> "Game":
        """Read a saved game, or a bare position. The options are a position's rules; a saved game has its own."""
        return Game.from_episode(*read_saved_game(path, game_id, options))

    def __repr__(self) -> str:
        deal = f", deal {self.deal}" if self.deal else ""
        return f"<Game: {self.variant}{deal}, {self.move_count} moves, {self.cards} cards home>"

    def __str__(self) -> str:
        from solitaire_env.render.text import draw_text

        return draw_text(self)

    def _repr_png_(self) -> bytes:
        from solitaire_env.render.table import draw_table

        picture = io.BytesIO()
        draw_table(self).save(picture, "PNG")
        return picture.getvalue()
