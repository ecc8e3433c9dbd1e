"""Where new games come from: random deals, winnable ones, or a sequence of deal numbers."""

from collections.abc import Sequence

import numpy as np

from solitaire_env.engine.episode import Episode
from solitaire_env.engine.searches import best_first
from solitaire_env.engine.variant import Variant
from solitaire_env.games.shuffles import generator_state, numbered_deck
from solitaire_env.jit import Array

#: The only index of a batch of one.
FIRST = np.zeros(1, np.int64)
_LONGEST_LINE = 4096
_MOST_TRIES = 10_000


def new_generator(seed: int | None) -> Array:
    """The generator of one game, as a batch of one."""
    bits = np.random.default_rng().integers(2**64, dtype=np.uint64) if seed is None else generator_state(seed)
    return np.full((1, 1), bits, np.uint64)


class Dealer:
    def __init__(self, variant: Variant, deals: str | Sequence[int]) -> None:
        self.variant, self.deals = variant, deals
        #: The place in the sequence of the next deal number.
        self.cursor = 0
        #: The number of the last deal, and its winning actions, where they are known.
        self.number: int | None = None
        self.line: Array | None = None

    def deal(self, episodes: Array, indices: Array, generators: Array) -> None:
        """Give each of `episodes[indices]` a new state, in the order of the indices."""
        engine, blank = self.variant.engine, self.variant.blank
        kernels = engine.compiled("new_deals")
        if not isinstance(self.deals, str):
            shuffles = [
                numbered_deck(self._next_number(self.deals), engine.definition.DECKS, engine.definition.FREECELL_ORDER)
                for _ in indices
            ]
            decks = np.frombuffer(bytearray().join(shuffles), np.uint8).reshape(-1, engine.definition.CARDS)
            kernels.deal_decks(episodes, indices, blank, decks)
        elif self.deals == "random":
            kernels.deal_random(episodes, indices, blank, generators)
        elif engine.definition.BUILDS_WINNABLE:
            line = np.empty(_LONGEST_LINE, np.uint8)
            self.line = line[: kernels.build_winnable(episodes, indices, blank, generators, line)]
        else:
            for index in indices:
                self._sift(episodes[index : index + 1], generators[index : index + 1])

    def next_episode(self, generator: Array) -> Episode:
        """Deal one game."""
        engine = self.variant.engine
        record = np.empty(1, engine.episode)
        self.deal(record, FIRST, generator)
        return Episode(self.variant, record.tobytes()[: engine.definition.STATE.itemsize])

    def _next_number(self, numbers: Sequence[int]) -> int:
        self.number = numbers[self.cursor]
        # len() overflows on the longest ranges.
        self.cursor = self.cursor + 1 if numbers[self.cursor + 1 : self.cursor + 2] else 0
        return self.number

    def _sift(self, episode: Array, generator: Array) -> None:
        """Deal at random until the solver wins."""
        engine = self.variant.engine
        for _ in range(_MOST_TRIES):
            engine.compiled("new_deals").deal_random(episode, FIRST, self.variant.blank, generator)
            found = best_first(engine, episode["state"], engine.definition.MAX_NODES)
            if found.status == "winnable":
                self.line = found.line
                return
        raise ValueError(f"the solver won none of {_MOST_TRIES:,} random deals of {self.variant}")
