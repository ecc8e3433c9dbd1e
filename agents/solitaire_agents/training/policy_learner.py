"""The base class of the algorithms that train an SB3 policy."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from solitaire_agents.networks.files import read_notes
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.players.loading import NAMES, find_weights, load_agent
from solitaire_agents.sb3.policy_files import Network, Shape, as_arrays, as_tensors, save_weights
from solitaire_agents.sb3.q_policy import policy_of
from solitaire_agents.sb3.vec_env import make_vec_env
from solitaire_agents.training import hardware
from solitaire_agents.training.held_out import FIRST_SEED
from solitaire_agents.training.learner import Learner
from solitaire_agents.training.own_parts import OwnParts
from solitaire_agents.training.plans import Plan
from solitaire_agents.training.shaping import TrainingEnv
from solitaire_agents.training.wrapping import WrappedEnv
from solitaire_env.jit import Array


class PolicyLearner(Learner):
    """Has the games, the evaluation, the weights and the checkpoint. A subclass makes `model`, and updates it."""

    model: BaseAlgorithm

    def __init__(self, plan: Plan, device: str, own: OwnParts) -> None:
        super().__init__(plan, device, own)
        settings, self._own, self._device = plan.settings, own, hardware.torch_device(device)
        self._update_steps = settings.n_envs * getattr(settings, "n_steps", 1)
        self.total_steps = math.ceil(settings.steps / self._update_steps) * self._update_steps
        self._games = TrainingEnv(plan)
        if own.starts is not None:
            self._games.set_starts(deals=own.starts, deal_order=own.deal_order)
        self._wrapped = WrappedEnv(self._games, own.wrapper)
        built_in = "mlp" if settings.policy == "own" else settings.policy
        shape = Shape(plan.game_id, plan.options["observation"], built_in, settings.width, settings.layers)
        #: The network to train, with no weights.
        self._blank = Network(shape, {}, own.policy, own.policy_kwargs, self._wrapped.changed_space)

    def accept(self, device: str, own: OwnParts) -> None:
        """Take any torch device, and all of a user's parts."""

    def start_from(self, source: Any) -> None:
        """Take the weights of a shipped policy, a run's folder, a trained agent or an SB3 model."""
        misfit = ValueError(f"{self.plan.start_from} is not a trained policy of this kind, width and layers")
        if isinstance(source, str | os.PathLike):
            options = self.plan.env_options
            if source not in NAMES and os.path.exists(source) and "own" in read_notes(find_weights(source)):
                options |= {"policy": self._own.policy, "policy_kwargs": self._own.policy_kwargs}
            source = load_agent(source, self.plan.game_id, **options)
            if not isinstance(source, PolicyAgent):
                raise misfit
        try:
            policy_of(self.model).load_state_dict(policy_of(source).state_dict())
        except RuntimeError:
            raise misfit from None
        self._wrapped.take_statistics(source)

    def agent(self, name: str) -> PolicyAgent:
        """An agent that plays the move with the highest logit."""
        return PolicyAgent(self._network(), name, self.plan.settings.seed)

    def evaluate(self) -> tuple[float, float]:
        """Play the best move among those that lead somewhere new, on a batch of held-out deals.

        This is quicker than `agent`, and differs from it in two cases. Rounding may break a tie the other way. Where
        every move repeats a position, this considers them all, and the agent only the least visited.
        """
        plan, count = self.plan, self.plan.settings.eval_games
        deals = "winnable" if plan.options["deals"] == "winnable" else "random"
        seen = {"observation": plan.options["observation"], "reward": plan.options["reward"], "no_repeat": True}
        games = make_vec_env(plan.game_id, count, FIRST_SEED, deals=deals, **seen, **plan.rule_options)
        games.batch.skip_forced = plan.settings.skip_forced
        policy: Any = policy_of(self.model)
        env, won, cards = self._wrapped.like_this(games), np.zeros(count), np.zeros(count)
        observations, playing = env.reset(), np.arange(count)
        while len(playing):
            masks = games.action_masks()
            # A game that has ended is dealt again, and plays any legal move until all have ended.
            actions, asked = masks.argmax(1), rows_of(observations, playing)
            actions[playing], _ = policy.predict(asked, deterministic=True, action_masks=masks[playing])
            observations, _, dones, infos = env.step(actions)
            for index in playing[dones[playing]].tolist():
                won[index], cards[index] = infos[index]["is_success"], infos[index]["cards"]
            playing = playing[~dones[playing]]
        return float(won.mean()), float(cards.mean())

    def state(self) -> dict[str, Array]:
        """The weights, the optimiser, the random generators, the games in play and a `VecNormalize`'s statistics."""
        policy, (_, keys, position, *_) = self.model.policy, np.random.get_state()
        tensors = {f"policy/{name}": tensor for name, tensor in policy.state_dict().items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            kept = {name: value for name, value in moments.items() if value is not None}
            tensors |= {f"optimizer/{index}/{name}": torch.as_tensor(value) for name, value in kept.items()}
        tensors["random"] = torch.get_rng_state()
        if self._device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state(self._device)
        arrays = as_arrays(tensors) | {"random/numpy": np.append(keys, position)}
        return arrays | self._wrapped.state() | self._games.state()

    def restore(self, arrays: dict[str, Array]) -> None:
        """Go on from a `state`. One from an earlier release, or from another kind of device, lacks some generators."""
        weights, optimizer = {}, self.model.policy.optimizer.state_dict()
        for key, array in arrays.items():
            match key.split("/"):
                case ["policy", name]:
                    weights[name] = torch.tensor(array)
                case ["optimizer", index, name]:
                    optimizer["state"].setdefault(int(index), {})[name] = torch.tensor(array)
                case ["random", "numpy"]:
                    np.random.set_state(("MT19937", array[:-1].astype(np.uint32), int(array[-1]), 0, 0.0))
                case ["random", "cuda"] if self._device.type == "cuda":
                    torch.cuda.set_rng_state(torch.tensor(array), self._device)
        torch.set_rng_state(torch.tensor(arrays["random"]))
        self.model.policy.load_state_dict(weights)
        self.model.policy.optimizer.load_state_dict(optimizer)
        self._games.restore(arrays)
        self._wrapped.restore(arrays)

    def save_weights(self, path: Path) -> None:
        """Write the policy, with the statistics that normalise its observations if it has any."""
        save_weights(path, self._network(), self.steps)

    def _network(self) -> Network:
        weights = as_arrays(policy_of(self.model).state_dict()) | self._wrapped.normalizer_weights()
        return replace(self._blank, weights=as_tensors(weights))


def rows_of(observations: Any, chosen: Any) -> Any:
    """The chosen rows of a batch of observations, which may be a dict of batches."""
    if isinstance(observations, Mapping):
        return {key: value[chosen] for key, value in observations.items()}
    return observations[chosen]
