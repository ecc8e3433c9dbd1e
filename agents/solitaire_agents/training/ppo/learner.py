"""PPO as a `Learner`: sb3-contrib's MaskablePPO on the batched engine."""

import math
import numbers
import os
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.networks.pile_network import PileNetwork
from solitaire_agents.networks.soap import Soap
from solitaire_agents.networks.tensor_files import read_notes
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.players.loading import NAMES, find_weights, load_agent
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_agents.sb3.policy_files import Network, Shape, as_arrays, as_tensors, save_weights
from solitaire_agents.training import hardware
from solitaire_agents.training.generators import generator_state, restore_generators
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.policies import evaluate_policy, policy_state, restore_policy
from solitaire_agents.training.ppo.model import SteppedPPO
from solitaire_agents.training.ppo.networks import policy_of
from solitaire_agents.training.ppo.settings import Settings
from solitaire_agents.training.ppo.wrapping import WrappedEnv
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_env._shared.files import PathLike
from solitaire_env.jit import Array

#: Those of SB3's own figures that the log leaves out.
_UNLOGGED = {f"train/{name}" for name in ("policy_gradient_loss", "loss", "n_updates", "clip_range")}
#: SB3's usual epsilon, with the form of Adam that takes one pass over the weights.
_ADAM = {"eps": 1e-5, "fused": True}


class PPOLearner(Learner):
    """Trains a policy with MaskablePPO. A subclass can learn from the same rollouts by another loss."""

    #: Those of the model's own figures that the log keeps.
    LOSSES: tuple[str, ...] = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance")

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        settings: Settings = plan.settings
        self._settings, self._own = settings, own
        stride = settings.n_envs * settings.n_steps
        self.total_steps = math.ceil(settings.steps / stride) * stride
        self._device = hardware.torch_device(device)
        hardware.require_memory(plan, self._device)
        self._games = TrainingEnv(plan)
        if own.starts is not None:
            self._games.set_starts(deals=own.starts, deal_order=own.deal_order)
        self._wrapped = WrappedEnv(self._games, own.wrapper)
        built_in = "mlp" if settings.policy == "own" else settings.policy
        shape = Shape(plan.game_id, plan.options["observation"], built_in, settings.width, settings.layers)
        self._blank = Network(shape, {}, own.policy, own.policy_kwargs, self._wrapped.changed_space)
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
                batch_size=min(settings.batch_size, stride),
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
        return SteppedPPO(clip_range=self._settings.clip_range, ent_coef=self._settings.entropy, **keywords)

    def accept(self, device: str, own: OwnParts) -> None:
        """PPO takes any torch device, and all of a user's parts."""

    def start_from(self, source: Any) -> None:
        """Take the weights of "ppo", a run's folder, a trained agent or an SB3 model."""
        if isinstance(source, str | os.PathLike):
            options = self.plan.env_options
            if "own" in _notes_of(source):
                options |= {"policy": self._own.policy, "policy_kwargs": self._own.policy_kwargs}
            source = load_agent(source, self.plan.game_id, **options)
            if not isinstance(source, PolicyAgent):
                raise ValueError(f"{self.plan.start_from} is not a trained policy of this kind, width and layers")
        try:
            self.model.policy.load_state_dict(policy_of(source).state_dict())
        except RuntimeError:
            raise ValueError(f"{self.plan.start_from} is not a trained policy of this kind, width and layers") from None
        self._wrapped.take_statistics(source)

    def updates(self) -> Generator[None, None, None]:
        """Collect a rollout and learn from it, again and again. An SB3 callback may end it early."""
        if self.steps >= self.total_steps:
            return
        self._wrapped.env.seed(self.plan.first_seed(self.steps))
        self.model.num_timesteps = self.steps
        callbacks = [
            each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in self._own.step_callbacks
        ]
        with hardware.training_with(self._settings):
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

    def agent(self, name: str) -> PolicyAgent:
        """An agent that plays the likeliest move."""
        return PolicyAgent(self._network(), name, self._settings.seed)

    def evaluate(self) -> tuple[float, float]:
        """Play the likeliest move among those that lead somewhere new, on a batch of held-out deals."""
        return evaluate_policy(self.model.policy, self.plan, self._wrapped.like_this)

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser, the random generators, the games in play and a `VecNormalize`'s statistics."""
        learned = policy_state(self.model.policy) | self._wrapped.state()
        return learned | generator_state(self._device) | self._games.state()

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from a `state`."""
        restore_policy(self.model.policy, arrays)
        restore_generators(arrays, self._device)
        self._games.restore(arrays)
        self._wrapped.restore(arrays)

    def save_weights(self, path: Path) -> None:
        """Write the policy, with the statistics that normalise its observations if it has any."""
        save_weights(path, self._network(), self.steps)

    def _network(self) -> Network:
        weights = as_tensors(as_arrays(self.model.policy.state_dict()) | self._wrapped.normalizer_weights())
        return replace(self._blank, weights=weights)


class _Recorder(KVWriter):
    """Keeps the latest value of each number that SB3's logger is given."""

    def __init__(self) -> None:
        self.values: dict[str, float] = {}

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0) -> None:
        self.values |= {name: float(value) for name, value in key_values.items() if isinstance(value, numbers.Real)}

    def close(self) -> None:
        pass


def _notes_of(source: PathLike) -> dict[str, Any]:
    """The notes with the weights at this path. They are empty for a shipped agent's name."""
    is_path = os.path.exists(source) and source not in NAMES
    return read_notes(find_weights(source)) if is_path else {}
