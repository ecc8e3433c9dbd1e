"""Where new games come from: random deals, winnable ones, deal numbers, or a pool of start positions."""

import reprlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from solitaire_env import legacy
from solitaire_env.engine.deal_order import place_in_share, shuffled_place
from solitaire_env.engine.episode import Episode
from solitaire_env.engine.searches import best_first
from solitaire_env.engine.variant import Variant
from solitaire_env.games.shuffles import STRIDE, generator_state, mix, numbered_deck
from solitaire_env.jit import Array
from solitaire_env.utils.checks import is_several

#: The only index of a batch of one.
_FIRST = np.zeros(1, np.int64)
_MAX_LINE = 4096
_MAX_TRIES = 10_000


class Pool:
    """Start positions, as a contiguous array of episode records. Only their states and head starts are used."""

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


def independent_generators(seed: int | None, count: int) -> Array:
    """The generators of `count` games. No other seed gives any of them."""
    generators: Array = mix(new_generator(seed) + np.arange(1, count + 1, dtype=np.uint64)[:, None] * STRIDE)
    return generators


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
    """Deals games of one variant from one source.

    Args:
        variant: The rules.
        deals: The source.
        head_starts: The lowest and the highest that a deal may draw. By default the variant's own.
        order: One of `DEAL_ORDERS`, for a source that is a list.
        shares: 1 if all games take the next deal of the list. Else the number of games, each with its own share of it.
    """

    def __init__(
        self,
        variant: Variant,
        deals: Deals,
        head_starts: tuple[int, int] | None = None,
        order: str = "listed",
        shares: int = 1,
    ) -> None:
        self.variant = variant
        self.deals = deals
        self.head_starts = head_starts or (variant.head_start, variant.head_start)
        self.order = order
        #: The 64 bits that fix the order "shuffled".
        self.key = 0
        #: How many deals each share of the list has had.
        self.dealt = [0] * shares
        #: The number of the last deal, and its winning actions, where they are known.
        self.number: int | None = None
        self.line: Array | None = None
        if order == "random" and isinstance(deals, str):
            raise ValueError(f"deal_order is for deal numbers or start positions, and deals={deals!r} has neither")
        if self.head_starts[1] and deals == "winnable" and variant.engine.definition.BUILDS_WINNABLE:
            raise ValueError(
                f"deals='winnable' takes no head start in {variant.engine.definition.NAME}, whose winnable deals are "
                "built backwards from the whole deck: use a head start alone, which keeps the deals uniform"
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(legacy.upgrade_dealer(state))

    def rewind(self, key: int) -> None:
        """Go back to the start of the list, in the order that `key` shuffles."""
        self.key = key
        self.dealt = [0] * len(self.dealt)

    def numbered(self, number: int) -> "Dealer":
        """A dealer of one deal number, with this one's head starts."""
        return Dealer(self.variant, [number], self.head_starts)

    def deal(self, episodes: Array, indices: Array, generators: Array) -> None:
        """Give each of `episodes[indices]` a new state and head start, in the order of the indices."""
        if not len(indices):
            return
        engine = self.variant.engine
        definition = engine.definition
        deals = self.deals
        games = (episodes, indices, self.variant.blank, generators)
        if isinstance(deals, Pool):
            places = np.array(self._next_places(indices, generators))
            size = definition.STATE.itemsize
            as_bytes(episodes)[indices, :size] = as_bytes(deals.records)[places, :size]
            episodes["head_start"][indices] = deals.records["head_start"][places]
        elif not isinstance(deals, str):
            numbers = [deals[place] for place in self._next_places(indices, generators)]
            shuffles = [numbered_deck(number, definition.DECKS, definition.FREECELL_ORDER) for number in numbers]
            decks = np.frombuffer(bytearray().join(shuffles), np.uint8).reshape(-1, definition.CARDS)
            engine.new_deals.deal_decks(*games, *self.head_starts, decks)
            self.number = numbers[-1]
        elif deals == "random":
            engine.deal_random(*games, *self.head_starts)
        elif definition.BUILDS_WINNABLE:
            line = np.empty(_MAX_LINE, np.uint8)
            self.line = line[: engine.new_deals.build_winnable(*games, line)]
        else:
            for index in indices:
                self._deal_until_won(episodes[index : index + 1], generators[index : index + 1])

    def next_start(self, generator: Array) -> tuple[Variant, bytes]:
        """Deal one game. Return its variant, which has its head start, and the bytes of its state."""
        engine = self.variant.engine
        record = np.empty(1, engine.episode)
        self.deal(record, _FIRST, generator)
        dealt = record.tobytes()
        return self.variant.at(dealt[engine.offset["head_start"]]), dealt[: engine.definition.STATE.itemsize]

    def next_episode(self, generator: Array) -> Episode:
        """Deal one game, and start it."""
        return Episode(*self.next_start(generator))

    def _next_places(self, indices: Array, generators: Array) -> list[int]:
        """The places in the list of the games' next deals. They are Python's integers, as a range may pass 2**64."""
        deals = self.deals
        count = deals.index(deals[-1]) + 1 if isinstance(deals, range) else len(deals)  # len() can overflow.
        if self.order == "random":
            generators[indices, 0] += STRIDE
            draws = mix(generators[indices, 0]).tolist()
            if isinstance(deals, Pool):
                return [bits % count for bits in draws]
            return [bits * count >> 64 for bits in draws]
        places = []
        shares = len(self.dealt)
        for index in indices.tolist():
            share = index % shares
            lap, place = place_in_share(count, share, shares, self.dealt[share])
            self.dealt[share] += 1
            places.append(shuffled_place(count, self.key, lap, place) if self.order == "shuffled" else place)
        return places

    def _deal_until_won(self, episode: Array, generator: Array) -> None:
        engine = self.variant.engine
        head_starts = self.head_starts
        for _ in range(_MAX_TRIES):
            engine.deal_random(episode, _FIRST, self.variant.blank, generator, *head_starts)
            found = best_first(engine, episode["state"], engine.definition.MAX_NODES)
            if found.status == "winnable":
                self.line = found.line
                return
            # The first head start stays, or the easy ones would come up more often.
            drawn = int(episode["head_start"][0])
            head_starts = drawn, drawn
        raise ValueError(f"the solver won none of {_MAX_TRIES:,} random deals of {self.variant}")
