"""Many games in arrays, stepped by one compiled call. The Gymnasium and SB3 vector envs are built on it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from solitaire_env import legacy
from solitaire_env.engine.dealer import as_bytes, independent_generators
from solitaire_env.engine.kernels.arguments import (
    FINISHED,
    ILLEGAL_COUNT,
    IS_ILLEGAL,
    IS_SUCCESS,
    IS_TERMINATED,
    IS_TRUNCATED,
    MAX_HISTORY,
    MOVE_COUNT,
    NEEDS_ROOM,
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
from solitaire_env.env.common import NOT_STARTED, warn_of_illegal_actions
from solitaire_env.env.options import EnvOptions
from solitaire_env.env.threads import MAX_THREADS, run_all
from solitaire_env.games.shuffles import generator_state
from solitaire_env.jit import Array, direct
from solitaire_env.play.actions import checked_actions, refuse_illegal
from solitaire_env.play.game import Game
from solitaire_env.play.states import MAX_GAMES, States
from solitaire_env.utils.checks import whole_number

#: A thread claims a sixteenth of its share of the games at once, and at most `_MAX_PORTION`.
_PORTIONS = 16
_MAX_PORTION = 512
#: The hashes in a cache line. A history's row has an odd number of lines, or the rows would evict each other.
_LINE = 8
_FIRST_ROOM = 5 * _LINE
_NO_ACTIONS = np.empty(0, np.int64)


class View(NamedTuple):
    """The observations and info of some games, one row a game."""

    observations: Array
    masks: Array
    cards: Array
    illegal: Array
    success: Array


class Batch:
    """Many games, which a kernel steps all at once.

    A step happens whole or not at all, even if Ctrl-C or a MemoryError interrupts it. Memory is allocated before the
    kernel runs. Only a deal that needs Python comes after it, and the next call makes up for one that was interrupted.

    Args:
        options: The env's options.
        size: The number of games.
        threads: The number of threads.
        step_limit: The steps after which a game is truncated. None or -1 is no limit.
        own_shares: Whether each game goes through its own share of a list of deals, from the start at every reset of
            all games. By default each takes the next deal of the list.
    """

    def __init__(
        self, options: EnvOptions, size: int, threads: int, step_limit: int | None, own_shares: bool = False
    ) -> None:
        self.options = options
        self.size = size = whole_number("num_envs", size, 1, MAX_GAMES)
        #: Whether a step goes on through the moves that leave no choice. Only the trainer sets this.
        self.skip_forced = False
        self._threads = min(whole_number("num_threads", threads, 1, MAX_THREADS), size)
        unlimited = step_limit is None or (isinstance(step_limit, Real) and step_limit == -1)
        self._limit = -1 if unlimited else whole_number("max_episode_steps", step_limit, 1, 2**62)
        self._engine = options.variant.engine
        self._episodes = np.zeros(size, self._engine.episode)
        self._generators = independent_generators(None, size)
        self._histories = np.zeros((size, _FIRST_ROOM if options.no_repeat else 0), np.uint64)
        self._tallies = np.zeros(NEEDS_ROOM + 1, np.int64)
        self._own_shares = own_shares
        self._dealer = options.new_dealer(size if own_shares else 1)
        self._dealer.rewind(int(self._generators[0, 0]))
        self._started = False
        #: Whether some game may need a deal.
        self._dealing = False
        self._allocate_scratch()

    def _allocate_scratch(self) -> None:
        """Allocate the scratch memory, which is not pickled. It costs nothing until it is used."""
        engine = self._engine
        shape, dtype = engine.observation_layout(self.options.observation)
        self._observations = Recycler((self.size, *shape), dtype)
        self._masks = Recycler((self.size, engine.definition.ACTIONS), np.int8)
        self._endings = Endings(
            observations=np.empty((self.size, *shape), dtype),
            masks=np.empty((self.size, engine.definition.ACTIONS), np.int8),
            cards=np.empty(self.size, np.int64),
            illegal=np.empty(self.size, np.bool_),
        )
        self._blank = self.options.variant.blank
        self._proofs = [engine.new_proof() for _ in range(self._threads)]
        self._kernel: Callable[..., None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        scratch = ("_observations", "_masks", "_endings", "_blank", "_proofs", "_kernel")
        return {name: value for name, value in vars(self).items() if name not in scratch}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in legacy.upgrade_batch(state).items():
            # An array may be a view of a buffer that is shared or read-only.
            vars(self)[name] = np.array(value) if isinstance(value, np.ndarray) else value
        self._allocate_scratch()

    @property
    def over(self) -> Array:
        """Which games have ended and wait for a new deal."""
        return self._episodes["over"]

    @property
    def move_count(self) -> int:
        """The steps of all games so far, with each forced move that `skip_forced` has played as one."""
        return int(self._tallies[MOVE_COUNT])

    def set_starts(self, *, deals: Any = DEFAULT, head_start: Any = DEFAULT, deal_order: Any = DEFAULT) -> None:
        """Change the source of the deals to come: see `SolitaireVectorEnv.set_starts`."""
        self.options = self.options.with_starts(deals, head_start, deal_order)
        self._dealer = self.options.dealer_after(self._dealer, new_deals=deals is not DEFAULT)

    def reset(
        self, seeds: Sequence[int | None] | None, games: Sequence[Game | None] | None, chosen: Array | None = None
    ) -> View:
        """Start the chosen games, or all: each from its item of `games`, or else from a new deal."""
        if chosen is not None:
            self._require_games()
        indices = np.arange(self.size) if chosen is None else np.flatnonzero(chosen)
        seeded = {i: seeds[i] for i in indices.tolist() if seeds[i] is not None} if seeds else {}
        if seeded:
            bits = [generator_state(seed) for seed in seeded.values()]
            self._generators[list(seeded), 0] = np.array(bits, np.uint64)
            self._dealer.rewind(bits[0])
        elif self._own_shares and chosen is None:
            self._dealer.rewind(self._dealer.key)
        self._dealing = True
        self._episodes["needs_deal"][indices] = True
        self._started = True
        results = self._new_results()
        self._deal(results, RESET, games)
        return _view(results)

    def step(self, actions: Any, same_step: bool) -> tuple[View, Array, Array, Array]:
        """Return the observations and info, the rewards, and which games are terminated and truncated.

        A game that ends is dealt again at once if `same_step`, and otherwise in place of its next step.
        """
        self._require_games()
        actions = checked_actions(actions, self.size, self._engine.definition.ACTIONS)
        if self.options.illegal == "raise":
            refuse_illegal(self.options.variant, self._episodes, actions, excused=self.over)
        if self._tallies[NEEDS_ROOM]:
            self._grow_histories()
        illegal_before = self._tallies[ILLEGAL_COUNT]
        results = self._new_results()
        self._dealing = self.options.deals != "random"
        self._advance(actions, results, SAME_STEP if same_step else NEXT_STEP, kernel_deals=not self._dealing)
        if self._dealing:
            self._deal(results, RESTART)
        warn_of_illegal_actions(illegal_before, self._tallies[ILLEGAL_COUNT])
        return _view(results), results.rewards, results.flags[IS_TERMINATED], results.flags[IS_TRUNCATED]

    def _grow_histories(self) -> None:
        room = self._histories.shape[1]
        larger = np.zeros((self.size, min(2 * room, MAX_HISTORY) + _LINE), np.uint64)
        larger[:, :room] = self._histories
        self._histories = larger
        self._tallies[NEEDS_ROOM] = 0

    def _deal(self, results: Results, mode: int, games: Sequence[Game | None] | None = None) -> None:
        """Start the games that need a deal: all of them, or if this is interrupted none, and with no deal used up."""
        indices = np.flatnonzero(self._episodes["needs_deal"])
        if len(indices) == 0 and mode == RESTART:
            self._dealing = False
            return
        requested = {i: game for i in indices.tolist() if (game := games[i])} if games else {}
        kernel_deals = self.options.deals == "random" and not requested
        generators = self._generators[indices]
        dealt = self._dealer.dealt.copy()
        try:
            for index, game in requested.items():
                self._place(index, game)
            if not kernel_deals:
                others = indices[~np.isin(indices, list(requested))] if requested else indices
                self._dealer.deal(self._episodes, others, self._generators)
            self._advance(_NO_ACTIONS, results, mode, kernel_deals)
        except BaseException:
            if self._episodes["needs_deal"].any():
                self._generators[indices] = generators
                self._dealer.dealt = dealt
            raise
        self._dealing = False

    def _place(self, index: int, game: Game) -> None:
        if game.deal:  # It is dealt again, since it may have a head start to draw.
            self._dealer.numbered(game.deal).deal(self._episodes, np.array([index], np.int64), self._generators)
        else:
            start = game.episode.start
            as_bytes(self._episodes)[index, : len(start)] = np.frombuffer(start, np.uint8)
            self._episodes["head_start"][index] = game.head_start

    def last_view(self, indices: Array) -> View:
        """The final positions of games that a `same_step` step has just ended."""
        observations, masks, cards, illegal = (rows[indices] for rows in self._endings)
        return View(observations, masks, cards, illegal, cards == self._engine.definition.CARDS)

    def action_masks(self) -> Array:
        """The masks as bool, a row a game."""
        return self._live_states().action_masks(self.options.no_repeat)

    def get_states(self) -> States:
        """A copy of the games as they stand."""
        return States.concatenate([self._live_states()])

    def game(self, index: int) -> Game:
        """A new `Game` that starts from where one of the batch stands."""
        return self._live_states().game(index)

    def state(self) -> dict[str, Array]:
        """Copies of the games in play and of what decides the deals to come, for a checkpoint."""
        self._require_games()
        arrays = {
            "episodes": as_bytes(self._episodes).copy(),
            "generators": self._generators.copy(),
            "histories": self._histories.copy(),
            "tallies": self._tallies.copy(),
            "dealer": np.array([self._dealer.key, *self._dealer.dealt], np.uint64),
        }
        return arrays | {"digest": self._digest(arrays)}

    def restore(self, state: Mapping[str, Array]) -> bool:
        """Go on from a `state`, and return True. If it is damaged, or has records of another layout, do nothing."""
        state = legacy.upgrade_batch_state(state, self.options, self._digest)
        # Kernels do not check bounds, so they must never be given records that they did not write.
        if "histories" not in state or not np.array_equal(state["digest"], self._digest(state)):
            return False
        as_bytes(self._episodes)[:] = state["episodes"]
        self._generators[:] = state["generators"]
        self._histories = state["histories"].copy()
        self._tallies[:] = state["tallies"]
        self._dealer.key, *self._dealer.dealt = state["dealer"].tolist()
        self._started = True
        return True

    def _digest(self, arrays: Mapping[str, Array]) -> Array:
        digest = hashlib.sha256(f"{self._episodes.dtype} {self.size} {arrays['histories'].shape}".encode())
        for name in ("episodes", "histories", "tallies"):
            digest.update(arrays[name].tobytes())
        return np.array(list(digest.digest()), np.uint8)

    def _live_states(self) -> States:
        self._require_games()
        starts = np.arange(self.size) * self._histories.shape[1]
        return States.from_records(self.options.variant, self._episodes, (self._histories.reshape(-1), starts))

    def _require_games(self) -> None:
        if not self._started:
            raise ResetNeeded(NOT_STARTED)
        if self._dealing:
            self._deal(self._new_results(), RESTART)

    def _new_results(self) -> Results:
        return Results(
            self._observations.empty(),
            self._masks.empty(),
            rewards=np.empty(self.size),
            cards=np.empty(self.size, np.int64),
            flags=np.empty((IS_SUCCESS + 1, self.size), np.bool_),
        )

    def _advance(self, actions: Array, results: Results, mode: int, kernel_deals: bool) -> None:
        """Run the kernel on every thread."""
        options = self.options
        games = Games(self._episodes, self._generators, self._histories, self._blank, self._tallies)
        portion = self.size if self._threads == 1 else min(1 + self.size // (_PORTIONS * self._threads), _MAX_PORTION)
        settings = StepSettings(
            mode, kernel_deals, *options.head_starts, self._limit, options.reward == "win", self.skip_forced, portion
        )
        progress = np.zeros(FINISHED + 1, np.int64)
        calls = [(games, actions, results, self._endings, settings, progress, proof) for proof in self._proofs]
        if self._kernel is None:
            self._kernel = direct(self._engine.batch.advance, *calls[0])
        if self._threads == 1:
            self._kernel(*calls[0])
        else:
            run_all(self._kernel, calls, lambda: progress[FINISHED] >= self.size)


def _view(results: Results) -> View:
    return View(
        results.observations, results.masks, results.cards, results.flags[IS_ILLEGAL], results.flags[IS_SUCCESS]
    )
