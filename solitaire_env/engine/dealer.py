"""Where new games come from: random deals, winnable ones, deal numbers, or a pool of start positions."""

import reprlib
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from solitaire_env.engine.episode import Episode
from solitaire_env.engine.searches import best_first
from solitaire_env.engine.variant import Variant
from solitaire_env.games.shuffles import STRIDE, generator_state, mix, numbered_deck
from solitaire_env.jit import Array
from solitaire_env.utils.checks import is_several

#: The only index of a batch of one.
FIRST = np.zeros(1, np.int64)
DEAL_ORDERS = ("listed", "random")
_LONGEST_LINE = 4096
_MOST_TRIES = 10_000


class Pool:
    """Start positions, as a contiguous array of episode records."""

    def __init__(self, records: Array) -> None:
        self.records = records

    def __len__(self) -> int:
        return len(self.records)

    def __repr__(self) -> str:
        return f"<{len(self):,} start positions>"


Deals: TypeAlias = str | Sequence[int] | Pool


def new_generator(seed: int | None) -> Array:
    """The generator of one game, as a batch of one."""
    bits = np.random.default_rng().integers(2**64, dtype=np.uint64) if seed is None else generator_state(seed)
    return np.full((1, 1), bits, np.uint64)


def as_bytes(records: Array) -> Array:
    """Contiguous records as rows of bytes, which NumPy copies far faster than fields."""
    return records.view(np.uint8).reshape(len(records), records.itemsize)


def with_head_starts(game_id: str, options: dict[str, Any]) -> tuple[Variant, tuple[int, int]]:
    """Check rule options whose `head_start` may be a pair. Return the variant at the lower end, and both ends."""
    given: Any = options.get("head_start")
    if not is_several(given):
        variant = Variant.of(game_id, options)
        return variant, (variant.head_start, variant.head_start)
    if isinstance(given, range) or len(given) != 2:
        raise ValueError(f"head_start must be a whole number or a pair such as (5, 9), not {reprlib.repr(given)}")
    low, high = (Variant.of(game_id, options | {"head_start": end}) for end in given)
    if low.head_start > high.head_start:
        raise ValueError(f"head_start must have its lower end first, not {reprlib.repr(given)}")
    return low, (low.head_start, high.head_start)


class Dealer:
    """Deals games of one variant from one source."""

    # A dealer in a pickle of the first release lacks these.
    head_starts, order = (0, 0), "listed"
    _last_seed: int | None = None
    _warned = False

    def __init__(
        self, variant: Variant, deals: Deals, head_starts: tuple[int, int] | None = None, order: str = "listed"
    ) -> None:
        """Each deal draws from the `head_starts`, lowest to highest. By default it has the variant's own."""
        self.variant, self.deals, self.order = variant, deals, order
        self.head_starts = head_starts or (variant.head_start, variant.head_start)
        #: The place in the sequence or the pool of the next deal.
        self.cursor = 0
        #: The number of the last deal, and its winning actions, where they are known.
        self.number: int | None = None
        self.line: Array | None = None
        if order != "listed" and isinstance(deals, str):
            raise ValueError(f"deal_order is for deal numbers or start positions, and deals={deals!r} has neither")
        if self.head_starts[1] and deals == "winnable" and variant.engine.definition.BUILDS_WINNABLE:
            raise ValueError(
                f"deals='winnable' takes no head start in {variant.engine.definition.NAME}, whose winnable deals are "
                "built backwards from the whole deck: use a head start alone, which keeps the deals uniform"
            )

    def rewind(self, seed: int | None) -> None:
        """Go back to the first listed deal, as a seeded reset does. Warn once if a new seed has no effect."""
        self.cursor = 0
        listed = self.order == "listed" and not isinstance(self.deals, str) and self._count() > 1
        if listed and None not in (seed, self._last_seed) and seed != self._last_seed and not self._warned:
            self._warned = True
            warnings.warn(
                "every seeded reset goes back to the first of the listed deals, whatever the seed. "
                "Seed only the first reset, or pass deal_order='random' to let the seed choose the deal.",
                stacklevel=3,
            )
        self._last_seed = seed

    def numbered(self, number: int) -> "Dealer":
        """A dealer of one deal number, with this one's head starts."""
        return Dealer(self.variant, [number], self.head_starts)

    def deal(self, episodes: Array, indices: Array, generators: Array) -> None:
        """Give each of `episodes[indices]` a new state, in the order of the indices."""
        if not len(indices):
            return
        engine, deals = self.variant.engine, self.deals
        definition, games = engine.definition, (episodes, indices, self.variant.blank, generators)
        if isinstance(deals, Pool):
            as_bytes(episodes)[indices] = as_bytes(deals.records)[self._pool_places(indices, generators)]
        elif not isinstance(deals, str):
            numbers = [deals[place] for place in self._places(indices, generators)]
            shuffles = [numbered_deck(number, definition.DECKS, definition.FREECELL_ORDER) for number in numbers]
            decks = np.frombuffer(bytearray().join(shuffles), np.uint8).reshape(-1, definition.CARDS)
            engine.new_deals.deal_decks(*games, *self.head_starts, decks)
            self.number = numbers[-1]
        elif deals == "random":
            engine.deal_random(*games, *self.head_starts)
        elif definition.BUILDS_WINNABLE:
            line = np.empty(_LONGEST_LINE, np.uint8)
            self.line = line[: engine.new_deals.build_winnable(*games, line)]
        else:
            for index in indices:
                self._deal_until_won(episodes[index : index + 1], generators[index : index + 1])

    def next_episode(self, generator: Array) -> Episode:
        """Deal one game."""
        engine = self.variant.engine
        record = np.empty(1, engine.episode)
        self.deal(record, FIRST, generator)
        dealt = record.tobytes()
        return Episode(self.variant.at(dealt[engine.offset["head_start"]]), dealt[: engine.definition.STATE.itemsize])

    def _count(self) -> int:
        deals = self.deals
        # len() overflows on the longest ranges.
        return deals.index(deals[-1]) + 1 if isinstance(deals, range) else len(deals)

    def _places(self, indices: Array, generators: Array) -> list[int]:
        """The places of the next deal numbers, as Python's integers, since a range may be longer than 2**64."""
        count = self._count()
        if self.order == "random":
            return [bits * count >> 64 for bits in _random_bits(indices, generators).tolist()]
        first, self.cursor = self.cursor, (self.cursor + len(indices)) % count
        return [(first + step) % count for step in range(len(indices))]

    def _pool_places(self, indices: Array, generators: Array) -> Array:
        count = self._count()
        if self.order == "random":
            return _random_bits(indices, generators) % np.uint64(count)
        first, self.cursor = self.cursor, (self.cursor + len(indices)) % count
        return np.arange(first, first + len(indices)) % count

    def _deal_until_won(self, episode: Array, generator: Array) -> None:
        engine, head_starts = self.variant.engine, self.head_starts
        for _ in range(_MOST_TRIES):
            engine.deal_random(episode, FIRST, self.variant.blank, generator, *head_starts)
            found = best_first(engine, episode["state"], engine.definition.MAX_NODES)
            if found.status == "winnable":
                self.line = found.line
                return
            # The first head start stays, or the easy ones would come up more often.
            drawn = int(episode["head_start"][0])
            head_starts = drawn, drawn
        raise ValueError(f"the solver won none of {_MOST_TRIES:,} random deals of {self.variant}")


def _random_bits(indices: Array, generators: Array) -> Array:
    """The next uint64 of each chosen game's own generator."""
    generators[indices, 0] += STRIDE
    bits: Array = mix(generators[indices, 0])
    return bits
