"""A game that can be played, undone, copied and saved, without Gymnasium."""

import io
from typing import Any, Self

import numpy as np

from solitaire_env.checks import choice, whole_number
from solitaire_env.dealer import FIRST, Dealer, new_generator
from solitaire_env.deals import deal_number
from solitaire_env.files import PathLike
from solitaire_env.games.protocol import Fields, Piles, Position, Rules
from solitaire_env.jit import Array
from solitaire_env.moves import explain_illegal, parse_move
from solitaire_env.options import Variant
from solitaire_env.positions import read_position, write_position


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
            self._open(variant, read_position(variant, position), None)
        else:
            dealer = Dealer(variant, "random" if deal is None else [deal_number(deal)])
            start = _next_start(dealer, new_generator(seed if deal is None else 0))
            self._open(variant, start, dealer.number)

    @classmethod
    def _dealt(cls, dealer: Dealer, generator: Array) -> Self:
        return cls._at(dealer.variant, _next_start(dealer, generator), dealer.number)

    @classmethod
    def _at(cls, variant: Variant, start: bytes, deal: int | None = None, actions: bytes = b"") -> Self:
        """A game from the bytes of a state and legal actions, neither of which is checked."""
        game = cls.__new__(cls)
        game._open(variant, start, deal, actions)
        return game

    def _open(
        self, variant: Variant, start: bytes, deal: int | None, actions: bytes = b"", memory: bytes | None = None
    ) -> None:
        self.variant, self.deal = variant, deal
        self._engine, self._start, self._actions = variant.engine, start, bytearray(actions)
        # The same memory twice: bytes are quicker for Python to read, and kernels want the record.
        self._memory = bytearray(memory or self._engine.episode.itemsize)
        self._episode = np.frombuffer(self._memory, self._engine.episode)
        if memory is None:
            self._replay()

    def _replay(self) -> None:
        self._engine.replay(self._episode, self._start, self._actions, self._engine.proof)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.variant, self._start, self.deal, bytes(self._actions), bytes(self._memory)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._open(*state)

    @property
    def id(self) -> str:
        return self.variant.game_id

    @property
    def options(self) -> dict[str, Any]:
        """The rule options, as keyword arguments."""
        return self.variant.options

    @property
    def definition(self) -> Rules:
        """The game's module: its `NAME`, `CARDS`, `MOVES` by action, `ACTION_OF` by move, and so on."""
        return self._engine.rules

    @property
    def moves(self) -> list[str]:
        """The moves played so far."""
        names = self.definition.MOVES
        return [names[action] for action in self._actions]

    @property
    def move_count(self) -> int:
        return len(self._actions)

    @property
    def last_move(self) -> str | None:
        return self.definition.MOVES[self._actions[-1]] if self._actions else None

    @property
    def cards(self) -> int:
        """The cards on the foundations, aces included."""
        return self._memory[self._engine.offset["cards"]]

    @property
    def won(self) -> bool:
        return self.cards == self.definition.CARDS

    @property
    def lost(self) -> bool:
        """Whether it is proved that no other card can go home. A proof may take 32 moves to be tried."""
        return bool(self._memory[self._engine.offset["lost"]])

    def _legal(self) -> Array:
        return np.frombuffer(self._memory, np.bool_, self.definition.ACTIONS, self._engine.offset["legal"])

    def _state(self) -> Array:
        """A copy of the state, as an array of one."""
        return np.frombuffer(self._memory[: len(self._start)], self.definition.STATE)

    def legal_moves(self) -> list[str]:
        """The legal moves, sorted as strings."""
        names = self.definition.MOVES
        return sorted(names[action] for action in self.legal_actions())

    def legal_actions(self) -> list[int]:
        """The legal moves, as the environment's actions."""
        actions: list[int] = self._legal().nonzero()[0].tolist()
        return actions

    def play(self, move: str) -> None:
        """Make a move such as `t1-t5`. An illegal one raises a ValueError that says why."""
        action = parse_move(self.definition, move)
        if not self._memory[self._engine.offset["legal"] + action]:
            raise self._refusal(action)
        self._engine.move(self._episode, action, self._engine.proof)
        self._actions.append(action)

    def _refusal(self, action: int) -> ValueError:
        return ValueError(explain_illegal(self.definition, Fields(self._state()), action))

    def undo(self) -> None:
        if not self._actions:
            raise ValueError("there is no move to undo")
        self._actions.pop()
        self._replay()

    def copy(self) -> Self:
        twin = type(self).__new__(type(self))
        twin._open(*self.__getstate__())
        return twin

    def rewound(self, moves: int = 0) -> Self:
        """A copy of the game as it stood after its first `moves` moves."""
        kept = whole_number("moves", moves, 0, len(self._actions))
        return self._at(self.variant, self._start, self.deal, bytes(self._actions[:kept]))

    def position(self) -> Position:
        return write_position(self.definition, Fields(self._state()))

    def piles(self) -> Piles:
        """The position in card codes, with a list of piles for every zone."""
        return self.definition.read_piles(Fields(self._state()))

    def shuffle_hidden(self, seed: int | None = None) -> Self:
        """A copy with the stock reshuffled. The result does not depend on the order that it had."""
        generator = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
        if not self.definition.HAS_STOCK:
            return self.copy()
        # The stock only shrinks, so the cards still in it were at the bottom from the start.
        start, first = bytearray(self._start), self._engine.offset["stock"]
        hidden = slice(first, first + self._memory[self._engine.offset["stock_size"]])
        start[hidden] = generator.permutation(sorted(start[hidden])).astype(np.uint8).tobytes()
        return self._at(self.variant, bytes(start), None, bytes(self._actions))

    def observe(self, observation: str = "features") -> Array:
        """What an environment with this `observation` option would show."""
        return self._look(choice("observation", observation, ("features", "cards")))[0]

    def _look(self, observation: str) -> tuple[Array, Array]:
        engine = self._engine
        out, mask = np.empty(*engine.observation_layout(observation)), np.empty(engine.rules.ACTIONS, np.int8)
        engine.step(observation)(self._episode, engine.single.LOOK, False, out, mask, engine.proof)
        return out, mask

    def action_mask(self, no_repeat: bool = False) -> Array:
        """The environment's mask, as bool. With no legal move it holds the last action alone."""
        if no_repeat:
            return self._recall()[1].view(np.bool_)
        mask = self._legal().copy()
        mask[-1] |= not self._memory[self._engine.offset["choices"]]
        return mask

    def visits(self) -> Array:
        """For each legal action, how often the game has been in the position that it leads to."""
        return self._recall()[0]

    def _recall(self) -> tuple[Array, Array]:
        visits, mask = np.empty(self.definition.ACTIONS, np.int64), np.empty(self.definition.ACTIONS, np.int8)
        seen = np.empty(len(self._actions) + 1, np.uint64)
        self._engine.recall(self._episode, self._start, self._actions, seen, visits, mask)
        return visits, mask

    def save(self, path: PathLike) -> None:
        """Write the start, the options and the moves as JSON."""
        from solitaire_env.saves import save_game

        save_game(self, path)

    @staticmethod
    def load(path: PathLike, game_id: str | None = None, **options: Any) -> "Game":
        """Read a saved game, or a bare position. The options are a position's rules; a saved game has its own."""
        from solitaire_env.saves import load_game

        return load_game(path, game_id, options)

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


def _next_start(dealer: Dealer, generator: Array) -> bytes:
    engine = dealer.variant.engine
    episode = np.empty(1, engine.episode)
    dealer.deal(episode, FIRST, generator)
    return episode.tobytes()[: engine.rules.STATE.itemsize]
