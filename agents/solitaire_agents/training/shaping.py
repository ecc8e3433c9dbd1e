"""The environment as PPO sees it."""

from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.sb3.vec_env import make_vec_env
from solitaire_agents.training.plans import Plan

#: With `sure_cards`, one game in this many is still played out, so that the endgame is not forgotten.
_PLAYED_OUT = 8


class TrainingEnv(VecEnvWrapper):
    """Shapes the rewards, cuts sure wins short, and keeps the results of the games that are played out.

    As under any wrapper of rewards, `info["episode"]` has the environment's own return, before the shaping.
    """

    def __init__(self, plan: Plan) -> None:
        self._settings = settings = plan.settings
        limit = settings.max_episode_steps
        self._games = make_vec_env(plan.game_id, settings.n_envs, max_episode_steps=limit, **plan.env_options)
        self._games.batch.skip_forced = settings.skip_forced
        self._may_cut = (np.arange(settings.n_envs) % _PLAYED_OUT > 0) & (settings.sure_cards > 0)
        if settings.sure_cards:
            self._games.sure_cards = np.where(self._may_cut, settings.sure_cards, np.iinfo(np.int64).max)
        self._finished: list[tuple[bool, int, int]] = []
        super().__init__(self._games)

    def reset(self) -> Any:
        """Deal all the games."""
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        """Step all the games, and shape their rewards."""
        settings = self._settings
        observations, rewards, dones, infos = self.venv.step_wait()
        rewards = rewards * settings.reward_scale - settings.step_cost
        for index in np.flatnonzero(dones).tolist():
            info = infos[index]
            rewards[index] += settings.win_bonus * info["is_success"]
            if not self._may_cut[index]:
                self._finished.append((info["is_success"], info["cards"], info["episode"]["l"]))
        return observations, rewards, dones, infos

    def take_results(self) -> dict[str, float]:
        """The means over the games that were played out since the last call. It is empty if there were none."""
        finished, self._finished = self._finished, []
        means = map(fmean, zip(*finished, strict=True))
        return dict(zip(("win_rate", "mean_cards", "episode_steps"), means, strict=False))
