"""The batched engine as a Stable-Baselines3 VecEnv."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitaire_env._shared.checks import whole_number
from solitaire_env.env.batch import Batch, View
from solitaire_env.env.common import METADATA, make_spaces, requested_game
from solitaire_env.env.options import EnvOptions
from solitaire_env.games import STEP_LIMIT
from solitaire_env.jit import Array
from solitaire_env.render import Renderer


class SolitaireVecEnv(VecEnv):
    """Behaves like a DummyVecEnv of monitored single envs."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.render_mode = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)
        self._returns, self._lengths = np.zeros(batch.size), np.zeros(batch.size, np.int64)
        self._began = time.time()
        super().__init__(batch.size, *make_spaces(batch.options))
        self.metadata = dict(METADATA)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return super().seed(None if seed is None else whole_number("seed", seed, 0))

    def reset(self) -> Array:
        try:
            games = [requested_game(self.batch.options.variant, options) for options in self._options]
        finally:
            self._reset_options()
        view = self.batch.reset(self._seeds, games)
        self._reset_seeds()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = _infos(view)
        return view.observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        view, rewards, terminated, truncated = self.batch.step(self._actions, same_step=True)
        self._returns += rewards
        self._lengths += 1
        infos, dones = _infos(view), terminated | truncated
        ended = np.flatnonzero(dones)
        if len(ended):
            last = self.batch.last_view(ended)
            seconds = round(time.time() - self._began, 6)
            for index, info, observation in zip(ended, _infos(last), last.observations, strict=True):
                info["terminal_observation"] = observation
                info["episode"] = {"r": float(self._returns[index]), "l": int(self._lengths[index]), "t": seconds}
                self.reset_infos[index], infos[index] = infos[index], info
            self._returns[ended], self._lengths[ended] = 0, 0
        for info, cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        if self.render_mode == "human":
            self.render()
        return view.observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        return self.batch.action_masks()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        chosen = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[chosen])
        if method_name == "render":
            return [self._renderer.render(self.batch.game(index)) for index in chosen]
        raise AttributeError(f"the games of a batch have the methods action_masks and render, not {method_name}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name == "game":
            return [self.batch.game(index) for index in self._get_indices(indices)]
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"cannot set {attr_name}: the games of a batch take their options when it is made")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode in ("ansi", "human") and mode in (None, self.render_mode):
            return self._renderer.render(self.batch.game(0))
        return super().render(mode)

    def close(self) -> None:
        self._renderer.close()


def _infos(view: View) -> list[dict[str, Any]]:
    columns = view.masks, view.cards.tolist(), view.illegal.tolist(), view.success.tolist()
    return [
        {"action_mask": mask, "cards": cards, "illegal": illegal, "is_success": success}
        for mask, cards, illegal, success in zip(*columns, strict=True)
    ]


def make_vec_env(
    game_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    num_threads: int = 1,
    max_episode_steps: int | None = STEP_LIMIT,
    **options: Any,
) -> SolitaireVecEnv:
    """`n_envs` games for SB3. The first reset seeds game `i` with `seed + i`."""
    env = SolitaireVecEnv(Batch(EnvOptions.of(game_id, options), n_envs, num_threads, max_episode_steps))
    if seed is not None:
        env.seed(seed)
    return env
