"""PPO as a `Learner`: sb3-contrib's MaskablePPO on the batched engine."""

import math
import numbers
import os
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, ConvertCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.utils import LinearSchedule

from solitaire_agents.networks.pile_network import PileNetwork
from solitaire_agents.networks.tensor_files import read_notes
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.players.loading import NAMES, find_weights, load_agent
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_agents.sb3.policy_files import Network, Shape, as_arrays, as_tensors, save_weights
from solitaire_agents.sb3.vec_env import make_vec_env
from solitaire_agents.training import hardware
from solitaire_agents.training.held_out import FIRST_SEED
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.ppo.networks import policy_of
from solitaire_agents.training.ppo.settings import Settings
from solitaire_agents.training.ppo.wrapping import WrappedEnv
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_env._shared.files import PathLike
from solitaire_env.jit import Array

#: Those of SB3's own figures that the log keeps.
_LOSSES = ("entropy_loss", "value_loss", "approx_kl", "clip_fraction", "explained_variance", "learning_rate")
_SB3_NAMES = {f"train/{name}" for name in (*_LOSSES, "policy_gradient_loss", "loss", "n_updates", "clip_range")}
#: SB3's usual epsilon, with the form of Adam that takes one pass over the weights.
_ADAM = {"eps": 1e-5, "fused": True}


class PPOLearner(Learner):
    """Trains a policy with MaskablePPO."""

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        settings: Settings = plan.settings
        self._settings, self._own = settings, own
        self._stride = settings.n_envs * settings.n_steps
        self.total_steps = math.ceil(settings.steps / self._stride) * self._stride
        where = hardware.torch_device(device)
        hardware.require_memory(plan, where)
        self._games = TrainingEnv(plan)
        if own.starts is not None:
            self._games.set_starts(deals=own.starts, deal_order=own.deal_order)
        self._wrapped = WrappedEnv(self._games, own.wrapper)
        built_in = "mlp" if settings.policy == "own" else settings.policy
        shape = Shape(plan.game_id, plan.options["observation"], built_in, settings.width, settings.layers)
        self._blank = Network(shape, {}, own.policy, own.policy_kwargs, self._wrapped.changed_space)
        kwargs = self._blank.policy_kwargs
        if own.policy is None and "optimizer_class" not in kwargs:
            kwargs.setdefault("optimizer_kwargs", dict(_ADAM))
        # The last bits of the first weights depend on the number of threads.
        with hardware.training_with(settings):
            self.model = _SteppedPPO(
                self._blank.policy_class,
                self._wrapped.env,
                learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
                n_steps=settings.n_steps,
                batch_size=min(settings.batch_size, self._stride),
                n_epochs=settings.epochs,
                gamma=settings.gamma,
                gae_lambda=settings.gae_lambda,
                clip_range=settings.clip_range,
                ent_coef=settings.entropy,
                policy_kwargs=kwargs,
                seed=settings.seed,
                device=where,
            )
        self._recorded = _Recorder()
        self.model.set_logger(Logger(None, [self._recorded]))
        policy: Any = self.model.policy
        if type(policy.action_dist) is MaskableCategoricalDistribution:
            policy.action_dist = MaskedDistribution(policy.action_dist.action_dim)
        if isinstance(getattr(policy, "mlp_extractor", None), PileNetwork):
            policy.mlp_extractor.in_16_bits = settings.bfloat16 and hardware.has_bfloat16(where)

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
        self._wrapped.env.seed(self.plan.first_seed(self.steps))
        self.model.num_timesteps = self.steps
        callbacks = [
            each if isinstance(each, BaseCallback) else ConvertCallback(each) for each in self._own.step_callbacks
        ]
        with hardware.training_with(self._settings):
            for _ in self.model.updates(self.total_steps, CallbackList(callbacks)):
                self.steps = self.model.num_timesteps
                yield

    def take_log(self) -> dict[str, float]:
        """The results of the games that ended, the latest losses, and what callbacks gave SB3's logger."""
        self.model.logger.dump(self.steps)
        values, self._recorded.values = self._recorded.values, {}
        losses = {name: values[f"train/{name}"] for name in _LOSSES}
        others = {name: value for name, value in values.items() if name not in _SB3_NAMES}
        return others | self._games.take_results() | losses

    def agent(self, name: str) -> PolicyAgent:
        """An agent that plays the likeliest move."""
        return PolicyAgent(self._network(), name, self._settings.seed)

    @torch.no_grad()
    def evaluate(self) -> tuple[float, float]:
        """Play the likeliest move among those that lead somewhere new, on a batch of held-out deals."""
        plan, count = self.plan, self._settings.eval_games
        deals = "winnable" if plan.options["deals"] == "winnable" else "random"
        seen = {"observation": plan.options["observation"], "reward": plan.options["reward"], "no_repeat": True}
        games = make_vec_env(plan.game_id, count, FIRST_SEED, deals=deals, **seen, **plan.rule_options)
        games.batch.skip_forced = self._settings.skip_forced
        env = self._wrapped.like_this(games)
        observations, playing = env.reset(), np.arange(count)
        won, cards = np.zeros(count), np.zeros(count)
        while len(playing):
            masks = games.action_masks()
            # A game that has ended is dealt again, and plays any legal move until all have ended.
            actions = masks.argmax(1)
            actions[playing], _ = self.model.policy.predict(
                _rows(observations, playing), deterministic=True, action_masks=masks[playing]
            )
            observations, _, dones, infos = env.step(actions)
            for index in playing[dones[playing]].tolist():
                won[index], cards[index] = infos[index]["is_success"], infos[index]["cards"]
            playing = playing[~dones[playing]]
        return float(won.mean()), float(cards.mean())

    def state(self) -> dict[str, Array]:
        """The weights, Adam's moments, torch's random numbers and the statistics of a `VecNormalize`."""
        tensors = {f"policy/{name}": tensor for name, tensor in self.model.policy.state_dict().items()}
        for index, moments in self.model.policy.optimizer.state_dict()["state"].items():
            kept = {name: value for name, value in moments.items() if value is not None}
            tensors |= {f"optimizer/{index}/{name}": torch.as_tensor(value) for name, value in kept.items()}
        return as_arrays(tensors | {"random": torch.get_rng_state()}) | self._wrapped.state()

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from a `state`."""
        policy, tensors, weights = self.model.policy, as_tensors(arrays), {}
        optimizer = policy.optimizer.state_dict()
        torch.set_rng_state(tensors["random"])
        for key, tensor in tensors.items():
            match key.split("/"):
                case ["policy", name]:
                    weights[name] = tensor
                case ["optimizer", index, name]:
                    optimizer["state"].setdefault(int(index), {})[name] = tensor
        policy.load_state_dict(weights)
        policy.optimizer.load_state_dict(optimizer)
        self._wrapped.restore(arrays)

    def save_weights(self, path: Path) -> None:
        """Write the policy, with the statistics that normalise its observations if it has any."""
        save_weights(path, self._network(), self.steps)

    def _network(self) -> Network:
        weights = as_tensors(as_arrays(self.model.policy.state_dict()) | self._wrapped.normalizer_weights())
        return replace(self._blank, weights=weights)


class _SteppedPPO(MaskablePPO):
    """MaskablePPO that hands control back after each update."""

    def updates(self, total_steps: int, callback: BaseCallback) -> Generator[None, None, None]:
        """What `learn` does, up to `total_steps` in all."""
        if self.num_timesteps >= total_steps:
            return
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


def _rows(observations: Any, chosen: Array) -> Any:
    if isinstance(observations, dict):
        return {key: value[chosen] for key, value in observations.items()}
    return observations[chosen]
