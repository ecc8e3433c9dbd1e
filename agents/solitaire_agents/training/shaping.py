"""The games that a network trains on: a batch with shaped rewards, which a checkpoint can hold."""

from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.sb3.vec_env import SolitaireVecEnv
from solitaire_agents.training.plans import Plan
from solitaire_env.env.batch import Batch
from solitaire_env.jit import Array

#: With `sure_cards`, one game in this many is still played out, so that the endgame is not forgotten.
_PLAYED_OUT = 8
_PREFIX = "games/"


class TrainingEnv(SolitaireVecEnv):
    """Shapes the rewards, cuts sure wins short, and keeps the results of the games that are played out.

    The plan's settings give `n_envs`, `max_episode_steps` and `skip_forced`. They may also give `reward_scale`,
    `win_bonus`, `step_cost` and `sure_cards`. As under any wrapper of rewards, `info["episode"]` has the environment's
    own return, before the shaping.
    """

    def __init__(self, plan: Plan) -> None:
        settings = plan.settings
        self._scale, self._bonus = getattr(settings, "reward_scale", 1.0), getattr(settings, "win_bonus", 0.0)
        self._step_cost, sure_cards = getattr(settings, "step_cost", 0.0), getattr(settings, "sure_cards", 0)
        super().__init__(Batch(plan.env, settings.n_envs, 1, settings.max_episode_steps))
        self.batch.skip_forced = settings.skip_forced
        self._may_cut = (np.arange(settings.n_envs) % _PLAYED_OUT > 0) & (sure_cards > 0)
        if sure_cards:
            self.sure_cards = np.where(self._may_cut, sure_cards, np.iinfo(np.int64).max)
        self._finished: list[tuple[bool, int, int]] = []
        self._observations: Any = None
        self._restored = False
        #: Called before each step, while the games are still in the positions that the actions were chosen for.
        self.before_step: Callable[[], None] = lambda: None

    def reset(self) -> Any:
        """Deal all the games. Straight after `restore`, return the observations of the restored games instead."""
        if not self._restored:
            self._observations = super().reset()
        self._restored = False
        return self._observations

    def step_wait(self) -> VecEnvStepReturn:
        """Step all the games, and shape their rewards."""
        self.before_step()
        self._observations, rewards, dones, infos = super().step_wait()
        rewards = rewards * self._scale - self._step_cost
        for index in np.flatnonzero(dones).tolist():
            info = infos[index]
            rewards[index] += self._bonus * info["is_success"]
            if not self._may_cut[index]:
                self._finished.append((info["is_success"], info["cards"], info["episode"]["l"]))
        return self._observations, rewards, dones, infos

    def take_results(self) -> dict[str, float]:
        """The means over the games that were played out since the last call. It is empty if there were none."""
        finished, self._finished = self._finished, []
        means = map(fmean, zip(*finished, strict=True))
        return dict(zip(("win_rate", "mean_cards", "episode_steps"), means, strict=False))

    def state(self) -> dict[str, Array]:
        """The games in play and the results not yet taken, under names that begin with "games/"."""
        if self._observations is None:
            return {}
        arrays = self.batch.state() | {"observations": self._observations, "finished": np.array(self._finished, int)}
        arrays |= {"returns": self._returns.copy(), "lengths": self._lengths.copy()}
        return {_PREFIX + name: array for name, array in arrays.items()}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        """Have the next `reset` take up the games of a checkpoint. If it has none that fit, that deals new ones."""
        arrays = {name.removeprefix(_PREFIX): array for name, array in checkpoint.items() if name.startswith(_PREFIX)}
        if arrays and self.batch.restore(arrays):
            self._returns[:], self._lengths[:] = arrays["returns"], arrays["lengths"]
            self._finished = [tuple(row) for row in arrays["finished"].tolist()]
            self._observations, self._restored = arrays["observations"], True
