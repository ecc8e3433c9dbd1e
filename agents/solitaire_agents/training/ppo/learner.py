"""PPO as a `Learner`: sb3-contrib's MaskablePPO on the batched engine."""

import numbers
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.networks.piles import PileNetwork
from solitaire_agents.networks.soap import Soap
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_agents.sb3.stepped_ppo import SteppedPPO
from solitaire_agents.training import hardware
from solitaire_agents.training.algorithms import RolloutSettings, Settings
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.envs import Shaping
from solitaire_agents.training.policy_learner import PolicyLearner
from solitaire_agents.training.ppo import network

#: Those of SB3's own figures that the log leaves out.
_UNLOGGED = {f"train/{name}" for name in ("policy_gradient_loss", "loss", "n_updates", "clip_range")}
#: SB3's usual epsilon, with the form of Adam that takes one pass over the weights.
_ADAM = {"eps": 1e-5, "fused": True}

RolloutSettingsT = TypeVar("RolloutSettingsT", bound=RolloutSettings, covariant=True)


class RolloutLearner(PolicyLearner[RolloutSettingsT]):
    """Collects a rollout and learns from it, again and again. A subclass chooses the loss."""

    #: Those of the model's own figures that the log keeps.
    LOSSES: ClassVar[tuple[str, ...]]
    model: SteppedPPO

    resolve_network = staticmethod(network.resolve_network)
    network_of = staticmethod(network.network_of)

    def __init__(self, config: RunConfig[RolloutSettingsT], device: str) -> None:
        hardware.require_memory(config.env, config.settings, hardware.torch_device(device))
        self._recorder = _Recorder()
        super().__init__(config, device)

    @abstractmethod
    def _model_with_loss(self, **keywords: Any) -> SteppedPPO:
        """Return the model for these keyword arguments of `MaskablePPO`."""

    def _update_steps(self) -> int:
        return self.settings.n_envs * self.settings.n_steps

    def _new_model(self) -> SteppedPPO:
        settings = self.settings
        policy_kwargs = self._blank.policy_kwargs
        if settings.optimizer == "soap":
            policy_kwargs["optimizer_class"] = Soap
        elif self.config.objects.policy is None and "optimizer_class" not in policy_kwargs:
            policy_kwargs.setdefault("optimizer_kwargs", dict(_ADAM))
        model = self._model_with_loss(
            policy=self._blank.policy_class,
            env=self._wrapped.env,
            learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
            n_steps=settings.n_steps,
            batch_size=min(settings.batch_size, self._update_steps()),
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            policy_kwargs=policy_kwargs,
            seed=settings.seed,
            device=self._device,
        )
        model.rollout_buffer.observation_space = self._wrapped.stored_space
        model.set_logger(Logger(None, [self._recorder]))
        policy = model.policy
        if type(policy.action_dist) is MaskableCategoricalDistribution:
            policy.action_dist = MaskedDistribution(policy.action_dist.action_dim)
        for module in policy.children():
            if isinstance(module, PileNetwork):
                module.in_16_bits = settings.bfloat16 and hardware.has_bfloat16(self._device)
        return model

    def _model_updates(self) -> Iterator[None]:
        callbacks = [
            callback if isinstance(callback, BaseCallback) else ConvertCallback(callback)
            for callback in self.config.objects.step_callbacks
        ]
        return self.model.updates(self._wrapped.reset(), self.steps, self.total_steps, CallbackList(callbacks))

    def take_log(self) -> dict[str, float]:
        """Return the results of the games that ended, the latest losses, and what callbacks gave SB3's logger."""
        self.model.logger.dump(self.steps)
        values = self._recorder.take()
        losses = {name: values.pop(f"train/{name}") for name in (*self.LOSSES, "learning_rate")}
        others = {name: value for name, value in values.items() if name not in _UNLOGGED}
        return others | self._games.take_results() | losses


class PPOLearner(RolloutLearner[Settings]):
    """Trains a policy with PPO's clipped loss."""

    LOSSES = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")

    def _model_with_loss(self, **keywords: Any) -> SteppedPPO:
        return SteppedPPO(clip_range=self.settings.clip_range, ent_coef=self.settings.entropy, **keywords)

    def _shaping(self) -> Shaping:
        settings = self.settings
        return Shaping(settings.reward_scale, settings.win_bonus, settings.step_cost, settings.sure_cards)


class _Recorder(KVWriter):
    """Keeps the latest value of each number that SB3's logger is given."""

    def __init__(self) -> None:
        self._values: dict[str, float] = {}

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self._values |= {name: float(value) for name, value in key_values.items() if isinstance(value, numbers.Real)}

    def take(self) -> dict[str, float]:
        values = self._values
        self._values = {}
        return values

    def close(self) -> None:
        pass
