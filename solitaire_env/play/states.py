"""Many games as one value, for planners, tabular methods and critics."""

import reprlib
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from solitaire_env import legacy
from solitaire_env.engine.compiler import OBSERVATIONS
from solitaire_env.engine.dealer import Dealer, as_bytes, independent_generators, new_generator, with_head_starts
from solitaire_env.engine.episode import Episode
from solitaire_env.engine.kernels.arguments import MAX_HISTORY
from solitaire_env.engine.variant import DEFAULT, Default, Variant, given
from solitaire_env.games.protocol import Definition
from solitaire_env.games.shuffles import deal_numbers
from solitaire_env.jit import Array
from solitaire_env.play.actions import checked_actions, refuse_illegal
from solitaire_env.play.game import Game
from solitaire_env.utils.checks import choice, flag, whole_number

#: The most games in a `States` or a vector env.
MAX_GAMES = 1 << 20


class States:
    """Up to 1,048,576 games under the same rules. Every method is one compiled call, and none changes the games.

    Make one with `States.deal`, `States.of` or a vector env's `get_states()`. `len` counts the games, and
    `states[indices]` picks some, by a number, a slice, a list of numbers or a bool mask. Head starts may differ from
    game to game. Each game remembers where it has been, so `action_masks` is the env's mask. There is no step limit.

    `step`, `successors` and `hidden` use the true stock. A fair planner calls `shuffle_hidden` first, or `outcomes`.

    Example:
        >>> states = States.deal("ShadyLanes-v0", 256, seed=0, head_start=6)
        >>> children, parents, actions = states.shuffle_hidden(0).successors()
        >>> features = children.observe()
    """

    _variant: Variant
    _records: Array
    #: The histories of the loop rule, one after another, and where each game's begins. Games may share one.
    _hashes: Array
    _starts: Array

    def __init__(self, *_: Any, **__: Any) -> None:
        raise TypeError("make a States with States.deal(game_id, count) or States.of(games)")

    def __getstate__(self) -> dict[str, Any]:
        hashes, starts = _compacted(self._records, *self.histories())
        return vars(self) | {"_hashes": hashes, "_starts": starts}

    def __setstate__(self, state: Any) -> None:
        state = legacy.upgrade_states(state)
        self._variant = state["_variant"]
        # The arrays may be views of read-only buffers, which kernels do not take.
        self._records = np.array(state["_records"])
        self._hashes = np.array(state["_hashes"])
        self._starts = np.array(state["_starts"])

    @classmethod
    def from_records(cls, variant: Variant, records: Array, histories: tuple[Array, Array] | None = None) -> Self:
        """For this package's own use: games of `variant` around `records` and their `histories`, which are not copied.

        Without histories, the records are marked as having none.
        """
        if histories is None:
            records["seen"] = 0
            histories = np.empty(0, np.uint64), np.zeros(len(records), np.int64)
        states = cls.__new__(cls)
        vars(states).update(_variant=variant.at(0), _records=records, _hashes=histories[0], _starts=histories[1])
        return states

    def to_records(self) -> Array:
        """For this package's own use: a copy of the games as the compiled code holds them."""
        return _as_records(as_bytes(self._records).copy(), self._records.dtype)

    def histories(self) -> tuple[Array, Array]:
        """For this package's own use: the hashes of the loop rule, and where each game's begin. They are not copies."""
        return self._hashes, self._starts

    @classmethod
    def deal(
        cls,
        game_id: str,
        count: int,
        seed: int | None = None,
        *,
        deals: str | Sequence[int] = "random",
        rules: str | Default = DEFAULT,
        redeals: int | Default | None = DEFAULT,
        when_stuck: bool = False,
        head_start: int | tuple[int, int] | Default = DEFAULT,
    ) -> Self:
        """New games.

        Args:
            game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"`, another registered game, or a task.
            count: How many games, from 1 to 1,048,576.
            seed: Fixes the deals. Those of different seeds are independent. By default each call gives others.
            deals: `"random"` (the default), `"winnable"`, or deal numbers, taken in order, cyclically.
            rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
            redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
            when_stuck: Allow the draw or redeal only when every other move could be taken back.
            head_start: How many of the lowest ranks start at home, from 0 (the default) to 11; or a pair, between
                which each game draws its own.
        """
        options = given(rules=rules, redeals=redeals, when_stuck=when_stuck, head_start=head_start)
        variant, head_starts = with_head_starts(game_id, options)
        source = choice("deals", deals, ("random", "winnable")) if isinstance(deals, str) else deal_numbers(deals)
        count = whole_number("count", count, 1, MAX_GAMES)
        engine = variant.engine
        records = np.zeros(count, engine.episode)
        Dealer(variant, source, head_starts).deal(records, np.arange(count), independent_generators(seed, count))
        engine.states.begin(records, engine.proof)
        return cls.from_records(variant, records)

    @classmethod
    def of(cls, games: Iterable[Game]) -> Self:
        """The positions and histories of `games`: one or more `Game`s under the same rules.

        Raises:
            ValueError: If there are none, too many, or their rules differ.
        """
        games = _listed(games, Game, "States.of")
        variant = _shared_rules(game.variant for game in games)
        _check_size(len(games))
        memory = bytearray().join(game.episode.memory for game in games)
        histories = [game.episode.remembered() for game in games]
        starts = _starts_of([len(history) for history in histories])
        records = np.frombuffer(memory, variant.engine.episode)
        return cls.from_records(variant, records, (np.concatenate(histories), starts))

    @classmethod
    def concatenate(cls, parts: Iterable["States"]) -> Self:
        """The games of `parts`, which are one or more `States` under the same rules, one after another."""
        parts = _listed(parts, States, "States.concatenate")
        variant = _shared_rules(part.variant for part in parts)
        _check_size(sum(map(len, parts)))
        rows = np.concatenate([as_bytes(part._records) for part in parts])  # noqa: SLF001
        hashes, starts = zip(*(_compacted(part._records, *part.histories()) for part in parts), strict=True)  # noqa: SLF001
        offsets = _starts_of([len(own) for own in hashes])
        histories = np.concatenate(hashes), np.concatenate(starts) + offsets.repeat([len(part) for part in parts])
        return cls.from_records(variant, _as_records(rows, variant.engine.episode), histories)

    def __len__(self) -> int:
        return len(self._records)

    def __getitem__(self, indices: Any) -> Self:
        if not isinstance(indices, slice):
            indices = self._checked_indices(indices)
        records = _as_records(np.ascontiguousarray(as_bytes(self._records)[indices]), self._records.dtype)
        return self.from_records(self._variant, records, (self._hashes, np.ascontiguousarray(self._starts[indices])))

    def _checked_indices(self, given: Any) -> Array:
        indices = np.atleast_1d(np.asarray(given))
        if isinstance(given, tuple) or indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iub"):
            raise TypeError(
                f"index States by a number, a slice, a list of numbers or a mask, not {reprlib.repr(given)}"
            )
        if indices.dtype.kind == "b":
            if len(indices) != len(self):
                raise IndexError(f"a mask needs an item for each of the {len(self):,} games, not {len(indices):,}")
            return indices
        _check_size(len(indices))
        for index in (int(indices.min()), int(indices.max())) if indices.size else ():
            if not -len(self) <= index < len(self):
                raise IndexError(f"the index {index} is out of range for {len(self):,} games")
        return indices.astype(np.int64, copy=False)

    def __repr__(self) -> str:
        return f"<States: {len(self):,} games of {self._variant}>"

    @property
    def variant(self) -> Variant:
        """The game and the rule options that all share. Its head start is 0: see `head_starts`."""
        return self._variant

    @property
    def definition(self) -> Definition:
        """The game's module: its `NAME`, `CARDS`, `MOVES` by action, `ACTION_OF` by move, and so on."""
        return self._variant.engine.definition

    @property
    def cards(self) -> Array:
        """The cards on the foundations of each game, as int64."""
        cards: Array = self._records["state"]["cards"].astype(np.int64)
        return cards

    @property
    def won(self) -> Array:
        """Whether each game has every card on the foundations."""
        won: Array = self._records["state"]["cards"] == self.definition.CARDS
        return won

    @property
    def lost(self) -> Array:
        """Whether each game is proved lost. The env is terminated exactly when a game is won or lost."""
        return self._records["lost"].copy()

    @property
    def head_starts(self) -> Array:
        """The head start that each game was dealt with, as int64."""
        return self._records["head_start"].astype(np.int64)

    def game(self, index: int) -> Game:
        """A new `Game` that starts from the position at `index`, and remembers the same earlier positions.

        A negative index counts from the end.
        """
        index = whole_number("the index", index, -(2**63), 2**63 - 1)
        record = self[index].to_records()
        record["over"] = False
        first = self._starts[index]
        snapshot = record.tobytes() + self._hashes[first : first + min(int(record["seen"][0]), MAX_HISTORY)].tobytes()
        size = self.definition.STATE.itemsize
        variant = self._variant.at(int(record["head_start"][0]))
        return Game.from_episode(Episode(variant, snapshot[:size], snapshot=snapshot, past=snapshot[size:]))

    def action_masks(self, no_repeat: bool = True) -> Array:
        """The env's masks as bool, a row a game. A game with no legal move has the last action alone.

        Args:
            no_repeat: True (the default) offers the legal moves that lead to the positions which each game has visited
                least. False offers all legal moves.
        """
        masks = np.empty((len(self), self.definition.ACTIONS), np.int8)
        self._variant.engine.states.write_masks(self._records, *self.histories(), flag("no_repeat", no_repeat), masks)
        return masks.view(np.bool_)

    def observe(self, observation: str = "features") -> Array:
        """What the env would show, a row a game.

        Args:
            observation: `"features"` (float32, the default), `"cards"` or `"tokens"` (both uint8). `SolitaireEnv`
                describes them.
        """
        engine = self._variant.engine
        shape, dtype = engine.observation_layout(choice("observation", observation, OBSERVATIONS))
        observations = np.empty((len(self), *shape), dtype)
        engine.states.write_observations(self._records, observations)
        return observations

    def keys(self) -> Array:
        """A uint64 hash of each visible position. Equal positions have equal keys, in any process."""
        keys = np.empty(len(self), np.uint64)
        self._variant.engine.states.write_keys(self._records, keys)
        return keys

    def hidden(self) -> Array:
        """Each stock as a row of uint8 card codes: the next card first, and zeros after the last.

        A code is `13 * suit + rank`, with suits C, S, H, D from 0. A game without a stock gives rows of no length.
        """
        room = sum(zone.room for zone in self.definition.ZONES if zone.key == "stock")
        stocks = np.zeros((len(self), room), np.uint8)
        self._variant.engine.states.write_stocks(self._records, stocks)
        return stocks

    def step(self, actions: Any) -> Self:
        """The games after one move each. One with no legal move takes its masked action, and stays as it is.

        Args:
            actions: An integer for each game.

        Raises:
            ValueError: If an action is out of range or illegal, with the game and the reason.
        """
        return self._children(np.arange(len(self)), self._legal(actions))

    def successors(self) -> tuple[Self, Array, Array]:
        """Every legal move of every game, played, whatever the mask. A game with no legal move has no successor.

        Returns:
            The children; the index of each one's parent, in rising order; and the action that led to it.

        Raises:
            ValueError: If there would be more than 1,048,576 children.
        """
        _check_size(int(self._records["choices"].sum()))
        legal = self._records["legal"].astype(np.bool_)
        parents, actions = np.divmod(np.flatnonzero(legal), legal.shape[1])
        return self._children(parents, actions), parents, actions

    def outcomes(self, actions: Any) -> tuple[Self, Array, Array]:
        """What each game's move could lead to: a child for each distinct card that it could turn up.

        A move that turns no card up has one outcome, of chance 1. The result does not depend on the order of the
        stocks: each child's is shuffled, by a seed from its visible position.

        Args:
            actions: A legal action for each game.

        Returns:
            The children; the index of each one's parent, in rising order; and its chance, given that parent.

        Raises:
            ValueError: If an action is illegal, or there would be more than 1,048,576 children.
        """
        actions = self._legal(actions)
        engine = self._variant.engine

        def branch(room: int) -> tuple[int, Array, Array, Array]:
            arrays = np.empty(room, engine.episode), np.empty(room, np.int64), np.empty(room)
            return engine.states.branch(self._records, actions, *arrays), *arrays

        count, records, parents, probs = branch(_check_size(branch(0)[0]))
        worlds = self.from_records(self._variant, records, (self._hashes, self._starts[parents]))
        children = worlds._children(np.arange(count), actions[parents])  # noqa: SLF001
        engine.states.shuffle_stocks(children._records, np.empty(0, np.uint64))  # noqa: SLF001
        return children, parents, probs

    def shuffle_hidden(self, seed: int | None = None) -> Self:
        """The same visible positions, each with a shuffle of its own. The stocks' order has no effect on the result.

        Args:
            seed: Fixes the shuffles. By default each call gives others.
        """
        records = self.to_records()
        self._variant.engine.states.shuffle_stocks(records, new_generator(seed)[0])
        return self.from_records(self._variant, records, self.histories())

    def _children(self, parents: Array, actions: Array) -> Self:
        """Each of the `parents`, which are in rising order, after its action."""
        engine = self._variant.engine
        records = np.empty(len(parents), engine.episode)
        hashes = np.empty(int(self._records["seen"].sum()) + len(self), np.uint64)
        starts = np.empty(len(parents), np.int64)
        before = (self._records, self._hashes, self._starts)
        used = engine.states.step(before, parents, actions, (records, hashes, starts), engine.proof)
        return self.from_records(self._variant, records, (hashes[:used], starts))

    def _legal(self, given: Any) -> Array:
        actions = checked_actions(given, len(self), self.definition.ACTIONS)
        refuse_illegal(self._variant, self._records, actions)
        return actions


def _as_records(rows: Array, dtype: np.dtype[Any]) -> Array:
    return rows.view(dtype).reshape(len(rows))


def _starts_of(lengths: Sequence[int] | Array) -> Array:
    """Where pieces of these lengths begin, if they follow each other."""
    starts: Array = np.cumsum(lengths, dtype=np.int64) - lengths
    return starts


def _compacted(records: Array, hashes: Array, starts: Array) -> tuple[Array, Array]:
    """The same histories in new arrays, without the hashes that none of these games uses."""
    lengths = np.minimum(records["seen"], MAX_HISTORY)
    new_starts = _starts_of(lengths)
    return hashes[np.arange(lengths.sum()) + (starts - new_starts).repeat(lengths)], new_starts


def _check_size(count: int) -> int:
    if count > MAX_GAMES:
        raise ValueError(f"that would be {count:,} games, and States holds at most {MAX_GAMES:,}: work in parts")
    return count


def _listed(given: Any, kind: type, caller: str) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) else None
    if items is None or not all(isinstance(item, kind) for item in items):
        raise TypeError(f"{caller} takes a list with a {kind.__name__} in every place, not {reprlib.repr(given)}")
    if not items:
        raise ValueError(f"{caller} needs at least one {kind.__name__}, and the list is empty")
    return items


def _shared_rules(variants: Iterable[Variant]) -> Variant:
    first, *others = dict.fromkeys(variant.at(0) for variant in dict.fromkeys(variants))
    if others:
        raise ValueError(f"the games must be under the same rules, but these mix {first} with {others[0]}")
    return first
