"""Many games in arrays, stepped by one compiled call. The Gymnasium and SB3 vector envs are built on it."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from solitaire_env._shared.checks import whole_number
from solitaire_env.engine.dealer import Dealer
from solitaire_env.engine.episode import Episode
from solitaire_env.env.buffers import Recycler
from solitaire_env.env.common import NOT_STARTED, count_illegal
from solitaire_env.env.options import EnvOptions
from solitaire_env.env.threads import MAX_THREADS, run_all
from solitaire_env.games.shuffles import generator_state
from solitaire_env.jit import Array, direct
from solitaire_env.play.game import Game
from solitaire_env.play.notation import refusal

MAX_GAMES = 1 << 20
#: The most games that a thread takes at once.
_LARGEST_PORTION = 512


class View(NamedTuple):
    """What is seen of some games, one row a game."""

    observations: Array
    masks: Array
    cards: Array
    illegal: Array
    success: Array


class Batch:
    def __init__(self, options: EnvOptions, size: int, threads: int, step_limit: int | None) -> None:
        self.options = options
        self.size = size = whole_number("num_envs", size, 1, MAX_GAMES)
        self._threads = min(whole_number("num_threads", threads, 1, MAX_THREADS), size)
        unlimited = step_limit is None or (isinstance(step_limit, int) and step_limit == -1)
        self._limit = -1 if unlimited else whole_number("max_episode_steps", step_limit, 1, 2**62)
        self._engine = engine = options.variant.engine
        self._dealer = Dealer(options.variant, options.deals)
        self._episodes = np.zeros(size, engine.episode)
        self._generators = np.random.default_rng().integers(2**64, size=(size, 1), dtype=np.uint64)
        self._seen = np.zeros((size, 64 * options.no_repeat), np.uint64)
        width, dtype = engine.observation_layout(options.observation)
        self._observations = Recycler((size, width), dtype)
        self._masks = Recycler((size, engine.definition.ACTIONS), np.int8)
        self._started, self._illegal = False, 0
        #: Whether a step goes on through the moves that leave no choice. Only the trainer sets this.
        self.skip_forced = False
        self._bind()

    def _bind(self) -> None:
        """Make what is not part of the games: scratch memory, which costs nothing until it is used."""
        engine, size = self._engine, self.size
        width, dtype = engine.observation_layout(self.options.observation)
        last = np.empty((size, width), dtype), np.empty((size, engine.definition.ACTIONS), np.int8)
        self._scratch: dict[str, Any] = {
            "kernels": engine.compiled("batch"),
            "last": (*last, np.empty((2, size), np.int64)),
            "proofs": [engine.new_proof() for _ in range(self._threads)],
        }

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scratch"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    @property
    def over(self) -> Array:
        """Which games have ended and wait for a new deal."""
        return self._episodes["over"]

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
                self._dealer.cursor = 0
        waiting = self.over.copy()
        waiting[indices] = False
        self.over[:] = False
        self.over[indices] = True
        if games is not None:
            memory = self._episodes.view(np.uint8).reshape(self.size, -1)
            for i in indices.tolist():
                if game := games[i]:
                    memory[i, : len(game.episode.start)] = np.frombuffer(game.episode.start, np.uint8)
            indices = indices[[games[i] is None for i in indices.tolist()]]
        self._dealer.deal(self._episodes, indices, self._generators)
        self._started = True
        view = self._look(self._scratch["kernels"].RESET)
        self.over[:] = waiting
        return view

    def step(self, actions: Any, same_step: bool) -> tuple[View, Array, Array, Array]:
        """Return what is seen, the rewards, and which games are terminated and truncated.

        A game that ends is dealt again at once if `same_step`, and otherwise in place of its next step.
        """
        actions = self._checked(actions)
        kernels, outputs = self._scratch["kernels"], self._new_outputs()
        deal_here = self.options.deals == "random"
        if not deal_here and not same_step:
            self._dealer.deal(self._episodes, np.flatnonzero(self.over), self._generators)
        faults = self._advance(actions, outputs, kernels.SAME_STEP if same_step else kernels.NEXT_STEP, deal_here)
        if not deal_here and same_step:
            self._dealer.deal(self._episodes, np.flatnonzero(self.over), self._generators)
            self._advance(actions, outputs, kernels.RESTART, False)
        if faults:
            self._illegal = count_illegal(self._illegal, faults)
        observations, masks, rewards, cards, (terminated, truncated, illegal, success) = outputs
        return View(observations, masks, cards, illegal, success), rewards, terminated, truncated

    def last_view(self, indices: Array) -> View:
        """The final positions of games that a `same_step` step has just ended."""
        observations, masks, info = self._scratch["last"]
        cards, illegal = info[:, indices]
        return View(observations[indices], masks[indices], cards, illegal > 0, cards == self._engine.definition.CARDS)

    def action_masks(self) -> Array:
        self._require_start()
        if self.options.no_repeat:
            return self._repeat_masks.astype(np.bool_)
        masks: Array = self._episodes["legal"][:, : self._engine.definition.ACTIONS].astype(np.bool_)
        masks[:, -1] |= self._episodes["choices"] == 0
        return masks

    def game(self, index: int) -> Game:
        """A new `Game` that starts from where one of the batch stands."""
        self._require_start()
        return Game.from_episode(Episode(self.options.variant, self._episodes["state"][index].tobytes()))

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded(NOT_STARTED)

    def _checked(self, given: Any) -> Array:
        self._require_start()
        try:
            actions = np.asarray(given)
        except ValueError:
            raise ValueError(f"actions must have shape ({self.size},), not {reprlib.repr(given)}") from None
        if actions.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {actions.dtype}: {reprlib.repr(given)}")
        if actions.shape != (self.size,):
            raise ValueError(f"actions must have shape ({self.size},), not {actions.shape}")
        # A copy, so that no other thread can change it once it is checked. As unsigned, negative is huge.
        checked, count = actions.astype(np.int64), self._engine.definition.ACTIONS
        if checked.view(np.uint64).max() >= count:
            index = int(np.argmax(checked.view(np.uint64) >= count))
            raise ValueError(f"the action of game {index} must be from 0 to {count - 1}, not {actions[index]}")
        if self.options.illegal == "raise":
            episodes = self._episodes
            allowed = episodes["legal"][np.arange(self.size), checked].astype(np.bool_) | self.over
            allowed |= (episodes["choices"] == 0) & (checked == count - 1)
            if not allowed.all():
                index = int(np.argmin(allowed))
                raise ValueError(f"game {index}: {refusal(self.game(index).episode, int(checked[index]))}")
        return checked

    def _new_outputs(self) -> tuple[Array, ...]:
        size = self.size
        numbers = np.empty(size), np.empty(size, np.int64), np.empty((4, size), np.bool_)
        return self._observations.empty(), self._masks.empty(), *numbers

    def _look(self, mode: int) -> View:
        outputs = self._new_outputs()
        self._advance(np.empty(0, np.int64), outputs, mode, False)
        observations, masks, _, cards, (_, _, illegal, success) = outputs
        return View(observations, masks, cards, illegal, success)

    def _advance(self, actions: Array, outputs: tuple[Array, ...], mode: int, deal_here: bool) -> int:
        scratch, options = self._scratch, self.options
        games = self._episodes, self._generators, self._seen, options.variant.blank
        settings = mode, deal_here, self._limit, options.reward == "win", self.skip_forced
        sharing = np.zeros(1, np.int64), min(1 + self.size // (16 * self._threads), _LARGEST_PORTION)
        calls = [
            (*games, actions, *outputs, *scratch["last"], *settings, *sharing, proof) for proof in scratch["proofs"]
        ]
        if "advance" not in scratch:
            scratch["advance"] = direct(scratch["kernels"].advance, *calls[0])
        faults, longest = zip(*run_all(scratch["advance"], calls), strict=True)
        if options.no_repeat:
            self._repeat_masks: Array = outputs[1].copy()
            if max(longest) == self._seen.shape[1]:
                self._seen = np.concatenate([self._seen, np.zeros_like(self._seen)], axis=1)
        return sum(faults)
