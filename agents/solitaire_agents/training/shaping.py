"""The environment as the trainer sees it."""

from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.training.runs import Plan
from solitaire_agents.training.vec_env import make_vec_env


class TrainingEnv(VecEnvWrapper):
    """Shapes the rewards, cuts sure wins short, and keeps the results of the games that are played out."""

    def __init__(self, plan: Plan) -> None:
        self._settings = settings = plan.settings
        limit = settings.max_episode_steps
        env = make_vec_env(plan.game_id, settings.n_envs, max_episode_steps=limit, **plan.env_options)
        self._batch = env.batch
        self._batch.skip_forced = settings.skip_forced
        # Some games are always played out, so that the endgame is not forgotten.
        self._may_cut = (np.arange(settings.n_envs) % 8 > 0) & (settings.sure_cards > 0)
        self._finished: list[tuple[bool, int, int]] = []
        super().__init__(env)

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        settings, options = self._settings, self._batch.options
        observations, rewards, dones, infos = self.venv.step_wait()
        rewards = rewards * settings.reward_scale - settings.step_cost
        for index in np.flatnonzero(dones):
            info = infos[index]
            rewards[index] += settings.win_bonus * info["is_success"]
            if not self._may_cut[index]:
                self._finished.append((info["is_success"], info["cards"], info["episode"]["l"]))
        if settings.sure_cards:
            cards = np.array([info["cards"] for info in infos])
            cut = self._may_cut & ~dones & (cards >= settings.sure_cards)
            if cut.any():
                owed = options.variant.engine.definition.CARDS - cards if options.reward == "cards" else 1
                rewards += cut * (owed * settings.reward_scale + settings.win_bonus)
                observations, dones = self._batch.reset(None, None, cut).observations, dones | cut
        return observations, rewards, dones, infos

    def take_results(self) -> dict[str, float]:
        """The means over the games that ended since the last call."""
        finished, self._finished = self._finished, []
        means = map(fmean, zip(*finished, strict=True))
        return dict(zip(("win_rate", "mean_cards", "episode_steps"), means, strict=False))
