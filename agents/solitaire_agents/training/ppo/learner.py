"""PPO as a `Learner`: sb3-contrib's MaskablePPO on the batched engine."""

import numbers
from collections.abc import Generator
from contextlib import suppress
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.networks.piles import PileNetwork
from solitaire_agents.networks.soap import Soap
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_agents.training import hardware
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.policy_learner import PolicyLearner
from solitaire_agents.training.ppo.settings import Settings

#: Those of SB3's own figures that the log leaves out.
_UNLOGGED = {f"train/{name}" for name in ("policy_gradient_loss", "loss", "n_updates", "clip_range")}
#: SB3's usual epsilon, with the form of Adam that takes one pass over the weights.
_ADAM = {"eps": 1e-5, "fused": True}


class SteppedPPO(MaskablePPO):
    """MaskablePPO that hands control back after each update."""

    def updates(self, observations: Any, total_steps: int, callback: BaseCallback) -> Generator[None, None, None]:
        """Do what `learn` does, up to `total_steps` in all, from the `observations` of an env that has been reset."""
        self._last_obs, self._last_episode_starts = observations, np.ones(self.n_envs, np.bool_)
        total_timesteps, callback = self._setup_learn(total_steps - self.num_timesteps, callback, False)
        callback.on_training_start(locals(), globals())
        assert self.env is not None
        with suppress(GeneratorExit):
            while self.num_timesteps < total_timesteps:
                # The rate is set by the steps before the rollout, so that the last update still learns.
                self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
                if not self.collect_rollouts(self.env, callback, self.rollout_buffer, self.n_steps):
                    break
                self.train()
                yield
        callback.on_training_end()


class PPOLearner(PolicyLearner):
    """Trains a policy with MaskablePPO. A subclass can learn from the same rollouts by another loss."""

    #: Those of the model's own figures that the log keeps.
    LOSSES: tuple[str, ...] = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")
    model: SteppedPPO

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        settings: Settings = plan.settings
        hardware.require_memory(plan, self._device)
        kwargs = self._blank.policy_kwargs
        if settings.optimizer == "soap":
            kwargs["optimizer_class"] = Soap
        elif own.policy is None and "optimizer_class" not in kwargs:
            kwargs.setdefault("optimizer_kwargs", dict(_ADAM))
        # The last bits of the first weights depend on the number of threads.
        with hardware.training_with(settings):
            self.model = self._new_model(
                policy=self._blank.policy_class,
                env=self._wrapped.env,
                learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
                n_steps=settings.n_steps,
                batch_size=min(settings.batch_size, self._update_steps),
                n_epochs=settings.epochs,
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
                policy_kwargs=kwargs,
                seed=settings.seed,
                device=self._device,
            )
        self.model.rollout_buffer.observation_space = self._wrapped.stored_space
        self._recorded = _Recorder()
        self.model.set_logger(Logger(None, [self._recorded]))
        policy: Any = self.model.policy
        if type(policy.action_dist) is MaskableCategoricalDistribution:
            policy.action_dist = MaskedDistribution(policy.action_dist.action_dim)
        if isinstance(getattr(policy, "mlp_extractor", None), PileNetwork):
            policy.mlp_extractor.in_16_bits = settings.bfloat16 and hardware.has_bfloat16(self._device)

    def _new_model(self, **keywords: Any) -> SteppedPPO:
        return SteppedPPO(clip_range=self.plan.settings.clip_range, ent_coef=self.plan.settings.entropy, **keywords)

    def updates(self) -> Generator[None, None, None]:
        """Collect a rollout and learn from it, again and again. An SB3 callback may end it early."""
        if self.steps >= self.total_steps:
            return
        self._wrapped.env.seed(self.plan.first_seed(self.steps))
        self.model.num_timesteps = self.steps
        callbacks = [
            each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in self._own.step_callbacks
        ]
        with hardware.training_with(self.plan.settings):
            for _ in self.model.updates(self._wrapped.reset(), self.total_steps, CallbackList(callbacks)):
                self.steps = self.model.num_timesteps
                yield

    def take_log(self) -> dict[str, float]:
        """The results of the games that ended, the latest losses, and what callbacks gave SB3's logger."""
        self.model.logger.dump(self.steps)
        values, self._recorded.values = self._recorded.values, {}
        losses = {name: values.pop(f"train/{name}") for name in (*self.LOSSES, "learning_rate")}
        others = {name: value for name, value in values.items() if name not in _UNLOGGED}
        return others | self._games.take_results() | losses


class _Recorder(KVWriter):
    """Keeps the latest value of each number that SB3's logger is given."""

    def __init__(self) -> None:
        self.values: dict[str, float] = {}

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self.values |= {name: float(value) for name, value in key_values.items() if isinstance(value, numbers.Real)}

    def close(self) -> None:
        pass
