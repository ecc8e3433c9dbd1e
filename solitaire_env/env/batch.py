"""Many games in arrays, stepped by one compiled call. The Gymnasium and SB3 vector envs are built on it."""

import hashlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from solitaire_env.engine.dealer import as_bytes
from solitaire_env.engine.kernels import visits
from solitaire_env.engine.kernels.arguments import (
    IS_ILLEGAL,
    IS_SUCCESS,
    IS_TERMINATED,
    IS_TRUNCATED,
    NEXT_STEP,
    RESET,
    RESTART,
    SAME_STEP,
    Endings,
    Games,
    Results,
    StepSettings,
)
from solitaire_env.engine.variant import DEFAULT
from solitaire_env.env.buffers import Recycler
from solitaire_env.env.common import LOOP_AT_LIMIT, NOT_STARTED, count_illegal, warn_if_looping
from solitaire_env.env.old_pickles import upgrade_batch
from solitaire_env.env.options import EnvOptions
from solitaire_env.env.threads import MAX_THREADS, run_all
from solitaire_env.games.shuffles import generator_state
from solitaire_env.jit import Array, direct
from solitaire_env.play.actions import checked_actions, refuse_illegal
from solitaire_env.play.game import Game
from solitaire_env.play.states import MAX_GAMES, States
from solitaire_env.utils.checks import whole_number

#: A thread takes a sixteenth of its share of the games at once, and at most this many.
_PORTIONS, _LARGEST_PORTION = 16, 512
#: Only the first games of a batch are checked for loops, which keeps the check cheap.
_WATCHED_GAMES = 64


class View(NamedTuple):
    """The observations and info of some games, one row a game."""

    observations: Array
    masks: Array
    cards: Array
    illegal: Array
    success: Array


class Batch:
    """`size` games on `threads` threads. A `step_limit` of None or -1 is no limit."""

    _warned_of_loop = False

    def __init__(self, options: EnvOptions, size: int, threads: int, step_limit: int | None) -> None:
        self.options = options
        self.size = size = whole_number("num_envs", size, 1, MAX_GAMES)
        self._threads = min(whole_number("num_threads", threads, 1, MAX_THREADS), size)
        unlimited = step_limit is None or (isinstance(step_limit, Real) and step_limit == -1)
        self._limit = -1 if unlimited else whole_number("max_episode_steps", step_limit, 1, 2**62)
        self._engine = engine = options.variant.engine
        self._dealer = options.new_dealer()
        self._episodes = np.zeros(size, engine.episode)
        self._generators = np.random.default_rng().integers(2**64, size=(size, 1), dtype=np.uint64)
        self._tables = np.zeros((size, visits.room_for(1) * options.no_repeat), np.uint64)
        shape, dtype = engine.observation_layout(options.observation)
        self._observations = Recycler((size, *shape), dtype)
        self._masks = Recycler((size, engine.definition.ACTIONS), np.int8)
        self._started, self._illegal = False, 0
        #: Whether a step goes on through the moves that leave no choice. Only the trainer sets this.
        self.skip_forced = False
        self._allocate_scratch()

    def _allocate_scratch(self) -> None:
        """Allocate the scratch memory, which is not pickled. It costs nothing until it is used."""
        engine, size = self._engine, self.size
        shape, dtype = engine.observation_layout(self.options.observation)
        views = np.empty((size, *shape), dtype), np.empty((size, engine.definition.ACTIONS), np.int8)
        self._endings = Endings(*views, np.empty(size, np.int64), np.empty(size, np.bool_))
        self._blank = self.options.variant.blank
        self._proofs = [engine.new_proof() for _ in range(self._threads)]
        self._kernel: Callable[..., tuple[int, int, int]] | None = None
        self._recent_actions: deque[bytes] = deque(maxlen=LOOP_AT_LIMIT)

    def __getstate__(self) -> dict[str, Any]:
        scratch = "_endings", "_blank", "_proofs", "_kernel", "_recent_actions"
        return {name: value for name, value in vars(self).items() if name not in scratch}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_batch(state))
        self._allocate_scratch()

    @property
    def over(self) -> Array:
        """Which games have ended and wait for a new deal."""
        return self._episodes["over"]

    def set_starts(self, *, deals: Any = DEFAULT, head_start: Any = DEFAULT, deal_order: Any = DEFAULT) -> None:
        """Change the source of the deals to come: see `SolitaireVectorEnv.set_starts`."""
        self.options = self.options.with_starts(deals, head_start, deal_order)
        self._dealer = self.options.new_dealer(self._dealer if deals is DEFAULT else None)

    def reset(
        self, seeds: Sequence[int | None] | None, games: Sequence[Game | None] | None, chosen: Array | None = None
    ) -> View:
        """Start the chosen games, or all: each from its item of `games`, or else from a new deal."""
        if chosen is not None:
            self._require_start()
        indices = np.arange(self.size) if chosen is None else np.flatnonzero(chosen)
        if seeds is not None:
            seeded = [i for i in indices.tolist() if seeds[i] is not None]
            self._generators[seeded, 0] = np.array([generator_state(seeds[i]) for i in seeded], np.uint64)
            if seeded:
                self._dealer.rewind(seeds[seeded[0]])
        waiting = self.over.copy()
        waiting[indices] = False
        self.over[:] = False
        self.over[indices] = True
        if games is not None:
            for i in indices.tolist():
                if game := games[i]:
                    self._place(i, game)
            indices = indices[[games[i] is None for i in indices.tolist()]]
        self._dealer.deal(self._episodes, indices, self._generators)
        self._started = True
        results = self._new_results()
        self._advance(np.empty(0, np.int64), results, RESET, False)
        self.over[:] = waiting
        return _view(results)

    def _place(self, index: int, game: Game) -> None:
        if game.deal:  # It is dealt again, since it may have a head start to draw.
            self._dealer.numbered(game.deal).deal(self._episodes, np.array([index], np.int64), self._generators)
        else:
            start = game.episode.start
            as_bytes(self._episodes)[index, : len(start)] = np.frombuffer(start, np.uint8)
            self._episodes["head_start"][index] = game.head_start

    def step(self, actions: Any, same_step: bool) -> tuple[View, Array, Array, Array]:
        """Return the observations and info, the rewards, and which games are terminated and truncated.

        A game that ends is dealt again at once if `same_step`, and otherwise in place of its next step.
        """
        self._require_start()
        actions = checked_actions(actions, self.size, self._engine.definition.ACTIONS)
        if self.options.illegal == "raise":
            refuse_illegal(self.options.variant, self._episodes, actions, excused=self.over)
        results, kernel_deals = self._new_results(), self.options.deals == "random"
        if not kernel_deals and not same_step:
            self._dealer.deal(self._episodes, np.flatnonzero(self.over), self._generators)
        faults, longest = self._advance(actions, results, SAME_STEP if same_step else NEXT_STEP, kernel_deals)
        if not kernel_deals and same_step and len(ended := np.flatnonzero(self.over)):
            self._dealer.deal(self._episodes, ended, self._generators)
            self._advance(actions, results, RESTART, False)
        if faults:
            self._illegal = count_illegal(self._illegal, faults)
        truncated = results.flags[IS_TRUNCATED]
        if LOOP_AT_LIMIT <= self._limit < longest + LOOP_AT_LIMIT and not self._warned_of_loop:
            self._check_for_loops(actions[:_WATCHED_GAMES], truncated[:_WATCHED_GAMES])
        return _view(results), results.rewards, results.flags[IS_TERMINATED], truncated

    def _check_for_loops(self, actions: Array, truncated: Array) -> None:
        """Note the actions of a step at which some game is near the step limit. Check the games that it truncates."""
        self._recent_actions.append(actions.tobytes())
        if not self.options.no_repeat and truncated.any():
            recent = np.frombuffer(b"".join(self._recent_actions), actions.dtype).reshape(-1, len(actions))
            self._warned_of_loop = any(
                warn_if_looping(self._engine.definition, moves.tobytes(), LOOP_AT_LIMIT)
                for moves in recent.T[truncated].astype(np.uint8)
            )

    def last_view(self, indices: Array) -> View:
        """The final positions of games that a `same_step` step has just ended."""
        observations, masks, cards, illegal = (rows[indices] for rows in self._endings)
        return View(observations, masks, cards, illegal, cards == self._engine.definition.CARDS)

    def action_masks(self) -> Array:
        """The masks as bool, a row a game."""
        self._require_start()
        if self.options.no_repeat:
            return self._repeat_masks.astype(np.bool_)
        masks: Array = self._episodes["legal"][:, : self._engine.definition.ACTIONS].astype(np.bool_)
        masks[:, -1] |= self._episodes["choices"] == 0
        return masks

    def get_states(self) -> States:
        """A copy of the games as they stand."""
        return self._live_states()[np.arange(self.size)]

    def game(self, index: int) -> Game:
        """A new `Game` that starts from where one of the batch stands."""
        return self._live_states().game(index)

    def state(self) -> dict[str, Array]:
        """Copies of the games in play and of what decides the deals to come, for a checkpoint."""
        arrays = {"episodes": as_bytes(self._episodes), "generators": self._generators, "tables": self._tables}
        arrays |= {"masks": self.action_masks().astype(np.int8), "cursor": np.array(self._dealer.cursor, np.uint64)}
        return {name: array.copy() for name, array in arrays.items()} | {"digest": self._digest(arrays)}

    def restore(self, state: Mapping[str, Array]) -> bool:
        """Go on from a `state`, and return True. If it is damaged, or has records of another layout, do nothing."""
        # Kernels do not check bounds, so they must never be given records that they did not write.
        if not np.array_equal(state["digest"], self._digest(state)):
            return False
        as_bytes(self._episodes)[:], self._generators[:] = state["episodes"], state["generators"]
        self._tables, self._repeat_masks = state["tables"].copy(), state["masks"].copy()
        self._dealer.cursor, self._started = int(state["cursor"]), True
        return True

    def _digest(self, arrays: Mapping[str, Array]) -> Array:
        digest = hashlib.sha256(f"{self._episodes.dtype} {self.size}".encode())
        for name in ("episodes", "tables"):
            digest.update(arrays[name].tobytes())
        return np.array(list(digest.digest()), np.uint8)

    def _live_states(self) -> States:
        self._require_start()
        return States.from_records(self.options.variant, self._episodes)

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded(NOT_STARTED)

    def _new_results(self) -> Results:
        size = self.size
        numbers = np.empty(size), np.empty(size, np.int64), np.empty((IS_SUCCESS + 1, size), np.bool_)
        return Results(self._observations.empty(), self._masks.empty(), *numbers)

    def _advance(self, actions: Array, results: Results, mode: int, kernel_deals: bool) -> tuple[int, int]:
        """Run the kernel on every thread. Return the number of illegal actions, and the most steps of any game."""
        options = self.options
        games = Games(self._episodes, self._generators, self._tables, self._blank)
        portion = min(1 + self.size // (_PORTIONS * self._threads), _LARGEST_PORTION)
        settings = StepSettings(
            mode, kernel_deals, *options.head_starts, self._limit, options.reward == "win", self.skip_forced, portion
        )
        taken = np.zeros(1, np.int64)
        calls = [(games, actions, results, self._endings, settings, taken, proof) for proof in self._proofs]
        if self._kernel is None:
            self._kernel = direct(self._engine.batch.advance, *calls[0])
        faults, longest, remembered = zip(*run_all(self._kernel, calls), strict=True)
        if options.no_repeat:
            self._repeat_masks = results.masks.copy()
            # A step adds at most one position to a game's table.
            room, before = visits.room_for(max(remembered) + 1), self._tables
            if room > before.shape[1]:
                self._tables = np.zeros((self.size, room), np.uint64)
                self._tables[:, : before.shape[1]] = before
        return sum(faults), max(longest)


def _view(results: Results) -> View:
    return View(
        results.observations, results.masks, results.cards, results.flags[IS_ILLEGAL], results.flags[IS_SUCCESS]
    )
