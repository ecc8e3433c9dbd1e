"""The native Gymnasium vector environment."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from solitaire_env.env.base import BaseEnv
from solitaire_env.env.batch import Batch, View
from solitaire_env.env.common import METADATA, make_spaces, requested_game
from solitaire_env.env.options import EnvKeywords
from solitaire_env.games import STEP_LIMIT
from solitaire_env.jit import Array
from solitaire_env.play.states import States
from solitaire_env.render import Renderer
from solitaire_env.utils.checks import is_several, whole_number


class SolitaireVectorEnv(BaseEnv, VectorEnv[Array, Any, Array]):
    """Many games, stepped by one compiled call. Make it with `gym.make_vec("ShadyLanes-v0", num_envs=1024)`.

    It gives the results of a `SyncVectorEnv` of single envs, with a row a game, except that its games share one list of
    `deals`, in the order of their index. Later steps never change the arrays that a step has returned. `SolitaireEnv`
    describes the actions, the observations, the rewards and the end of a game.

    Args:
        game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"`, another registered game, or a task such as
            `"ShadyLanesEasy-v0"`, which fixes the rule options. `gym.make_vec` fills it in.
        num_envs: How many games, from 1 to 1,048,576.
        num_threads: From 1 to 256. More than one is faster only with thousands of games and idle cores.
        autoreset_mode: A `gymnasium.vector.AutoresetMode`. By default an ended game starts anew at its next step.
        max_episode_steps: The step limit (default 1,000), or None for none.
        **options: Those of `SolitaireEnv`: `rules`, `redeals`, `when_stuck`, `head_start`, `deals`, `deal_order`,
            `observation`, `reward`, `illegal`, `no_repeat` and `render_mode`.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    # Gymnasium 1.2 closes an env when it is collected, even one whose options were refused.
    _renderer = Renderer(None)

    def __init__(
        self,
        game_id: str,
        num_envs: int = 1,
        num_threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = STEP_LIMIT,
        **options: Unpack[EnvKeywords],
    ) -> None:
        super().__init__(game_id, options)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self._batch = Batch(self.options, num_envs, num_threads, max_episode_steps)
        self.num_envs = self._batch.size
        self.single_observation_space, self.single_action_space = make_spaces(self.options)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._observation_space: Any = None

    @cached_property
    def _everyone(self) -> Array:
        return np.ones(self.num_envs, np.bool_)

    @property
    def observation_space(self) -> Any:
        """The space of a whole batch of observations."""
        # Its bounds take more memory than the games themselves, so it is made only when asked for.
        if self._observation_space is None:
            self._observation_space = batch_space(self.single_observation_space, self.num_envs)
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: Any) -> None:
        self._observation_space = space

    def _set_starts(self, deals: Any, head_start: Any, deal_order: Any) -> None:
        self._batch.set_starts(deals=deals, head_start=head_start, deal_order=deal_order)
        self.options = self._batch.options

    def get_states(self) -> States:
        """A copy of the games as they stand, with their true stocks, and under `no_repeat` their histories."""
        return self._batch.get_states()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new games.

        Args:
            seed: Game `i` gets `seed + i`, so seeds closer than `num_envs` share deals: space them out for independent
                runs. Or a list with a seed, or None, for each game.
            options: `deal` or `position`, as for a single env, and `reset_mask`, a bool array of the games to start.

        Returns:
            The observations and `info`.
        """
        chosen = None
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = np.asarray(options.pop("reset_mask"))
            if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
                raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
        game = requested_game(self.options.variant, options)
        seeds: Sequence[int | None] | None = None
        if isinstance(seed, Iterable) and is_several(seed):
            seeds = [None if own is None else whole_number("seed", own, 0) for own in seed]
            if len(seeds) != self.num_envs:
                raise ValueError(f"a list of seeds needs one for each of {self.num_envs} games, not {len(seeds)}")
        elif seed is not None or self._unseeded:
            if seed is not None:
                super().reset(seed=whole_number("seed", seed, 0))
            first = self._first_seed()
            seeds = range(first, first + self.num_envs)
        view = self._batch.reset(seeds, [game] * self.num_envs if game else None, chosen)
        self._unseeded = False
        self._show()
        return view.observations, _info(view, self._everyone if chosen is None else chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action in every game. If any is refused, no game moves.

        Args:
            actions: An integer for each game.

        Returns:
            The observations, the rewards, `terminated`, `truncated` and `info`.
        """
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        if self.autoreset_mode is AutoresetMode.DISABLED and self._batch.over.any():
            raise ResetNeeded(f"game {self._batch.over.argmax()} is over: reset it with the option reset_mask")
        view, rewards, terminated, truncated = self._batch.step(actions, same_step)
        info = _info(view, self._everyone)
        if same_step and (ended := terminated | truncated).any():
            info |= self._final_info(ended)
        self._show()
        return view.observations, rewards, terminated, truncated, info

    def _final_info(self, ended: Array) -> dict[str, Any]:
        indices = np.flatnonzero(ended)
        last = self._batch.last_view(indices)
        observations = np.full(self.num_envs, None, object)
        observations[indices] = np.fromiter(last.observations, object, len(indices))
        spread = [np.zeros((self.num_envs, *rows.shape[1:]), rows.dtype) for rows in last[1:]]
        for whole, rows in zip(spread, last[1:], strict=True):
            whole[indices] = rows
        info = _info(View(observations, *spread), ended)
        return {"final_obs": observations, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}

    def action_masks(self) -> Array:
        """The masks as bool, one row a game."""
        return self._batch.action_masks()

    def _show(self) -> None:
        if self.render_mode == "human":
            self._renderer.render(self._batch.game(0))

    def render(self) -> Any:
        """A picture of every game. The `human` window shows the first."""
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._batch.game(0))
        return tuple(self._renderer.render(self._batch.game(index)) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one. Gymnasium's `close` calls this with its own `kwargs`."""
        self._renderer.close()


def _info(view: View, present: Array) -> dict[str, Any]:
    return {
        "action_mask": view.masks,
        "_action_mask": present.copy(),
        "cards": view.cards,
        "_cards": present.copy(),
        "illegal": view.illegal,
        "_illegal": present.copy(),
        "is_success": view.success,
        "_is_success": present.copy(),
    }


def _autoreset_mode(mode: Any) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or (
            isinstance(mode, str) and mode.lower().replace("_", "").replace("-", "") == known.value.lower()
        ):
            return known
    raise ValueError(f"autoreset_mode must be one of {', '.join(repr(m.value) for m in AutoresetMode)}, not {mode!r}")
