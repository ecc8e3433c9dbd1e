"""The base class of the algorithms that train an SB3 policy."""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from solitaire_agents.players.base import Agent
from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.sb3.policy_files import Network, Shape, as_arrays, as_tensors, save_weights
from solitaire_agents.sb3.q_policy import policy_of
from solitaire_agents.sb3.stepped_imitation import rows_of
from solitaire_agents.sb3.vec_env import make_vec_env
from solitaire_agents.training import hardware
from solitaire_agents.training.base_settings import PolicySettings
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.envs import Shaping, TrainingEnv, WrappedEnv
from solitaire_agents.training.held_out import FIRST_SEED
from solitaire_agents.training.learner import Evaluation, Learner
from solitaire_env.env.batch import Batch
from solitaire_env.jit import Array

PolicySettingsT = TypeVar("PolicySettingsT", bound=PolicySettings, covariant=True)


class PolicyLearner(Learner[PolicySettingsT]):
    """Has the games, the weights and the checkpoint. A subclass makes the `model`, and steps through its updates."""

    model: BaseAlgorithm

    def __init__(self, config: RunConfig[PolicySettingsT], device: str) -> None:
        super().__init__(config, device)
        settings = config.settings
        objects = config.objects
        self.moves = 0
        self.total_steps = math.ceil(settings.steps / self._update_steps()) * self._update_steps()
        self._device = hardware.torch_device(device)

        batch = Batch(config.env, settings.n_envs, 1, settings.max_episode_steps)
        batch.skip_forced = settings.skip_forced
        self._games = TrainingEnv(batch, self._shaping())
        if objects.start_positions is not None:
            self._games.set_starts(deals=objects.start_positions, deal_order=config.own["deals"]["deal_order"])
        self._wrapped = WrappedEnv(self._games, objects.wrapper)

        built_in = "mlp" if settings.policy == "own" else settings.policy
        shape = Shape(config.game_id, config.options["observation"], built_in, settings.width, settings.layers)
        #: The network to train, with no weights.
        self._blank = Network(shape, {}, objects.policy, objects.policy_kwargs or None, self._wrapped.changed_space)
        # The last bits of the first weights depend on the number of threads.
        with hardware.torch_threads(settings.threads):
            self.model = self._new_model()

    @abstractmethod
    def _new_model(self) -> BaseAlgorithm:
        """Return the SB3 model, with new weights."""

    @abstractmethod
    def _model_updates(self) -> Iterator[None]:
        """Step the model from `steps` up to `total_steps`, and yield after each update."""

    def _update_steps(self) -> int:
        return self.settings.n_envs

    def _shaping(self) -> Shaping:
        return Shaping(self.settings.reward_scale, self.settings.win_bonus)

    def refuse_unused(self, device: str) -> None:
        """Refuse nothing: any torch device and all of a user's objects are used."""

    def start_from(self, source: object) -> None:
        """Take the weights of a trained agent or an SB3 model."""
        misfit = ValueError(f"{self.config.start_from} is not a trained policy of this kind, width and layers")
        if isinstance(source, Agent) and not isinstance(source, PolicyAgent):
            raise misfit
        try:
            policy_of(self.model).load_state_dict(policy_of(source).state_dict())
        except RuntimeError:
            raise misfit from None
        self._wrapped.take_statistics(source)

    def updates(self) -> Generator[None, None, None]:
        """Learn from `steps` up to `total_steps`. An SB3 callback may end it early."""
        if self.steps >= self.total_steps:
            return
        # Each run, and each restart without its games, gets its own 2**20 seeds, far above those of any evaluation.
        self._wrapped.env.seed(((self.settings.seed + 1) << 64) + (self.steps << 20))
        with hardware.torch_threads(self.settings.threads):
            for _ in self._model_updates():
                self.steps = self.model.num_timesteps
                self._count_moves(self._games.take_moves())
                yield

    def agent(self, name: str) -> PolicyAgent:
        """Return an agent that plays the move with the highest logit."""
        return PolicyAgent(self._network(), name, self.settings.seed)

    def evaluation(self) -> Evaluation:
        """Return the evaluation of the present weights."""
        return super().evaluation() if self._wrapped.changed_space is None else self._evaluate_through_wrapper

    def _evaluate_through_wrapper(self) -> tuple[float, float]:
        """Evaluate a policy that cannot read a bare `Game`, in an env whose masks follow the same loop rule."""
        config = self.config
        count = self.settings.eval_games
        seen = {name: config.options[name] for name in ("observation", "reward")}
        games = make_vec_env(config.game_id, count, FIRST_SEED, **seen, **config.play_options)
        games.batch.skip_forced = self.settings.skip_forced
        env = self._wrapped.wrap_eval_env(games)
        policy: Any = policy_of(self.model)
        results = []
        playing = np.arange(count)
        observations = env.reset()
        while len(playing):
            masks = games.action_masks()
            # A game that has ended is dealt again, and plays any legal move until all have ended.
            actions = masks.argmax(1)
            asked = rows_of(observations, playing)
            actions[playing], _ = policy.predict(asked, deterministic=True, action_masks=masks[playing])
            observations, _, dones, infos = env.step(actions)
            results += [(infos[index]["is_success"], infos[index]["cards"]) for index in playing[dones[playing]]]
            playing = playing[~dones[playing]]
        win_rate, mean_cards = np.mean(results, axis=0).tolist()
        return win_rate, mean_cards

    def state(self) -> dict[str, Array]:
        """Return the weights, the optimiser, the generators, the games in play and a `VecNormalize`'s statistics."""
        policy = self.model.policy
        tensors = {f"policy/{name}": tensor for name, tensor in policy.state_dict().items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            kept = {name: value for name, value in moments.items() if value is not None}
            tensors |= {f"optimizer/{index}/{name}": torch.as_tensor(value) for name, value in kept.items()}
        tensors["random"] = torch.get_rng_state()
        if self._device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state(self._device)
        _, keys, position, *_ = np.random.get_state()
        arrays = as_arrays(tensors) | {"random/numpy": np.append(keys, position)}
        return arrays | self._wrapped.state() | self._games.state()

    def restore(self, arrays: dict[str, Array]) -> None:
        """Load a `state`. One from another kind of device lacks that device's generator."""
        policy = self.model.policy
        weights = {}
        optimizer = policy.optimizer.state_dict()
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
        policy.load_state_dict(weights)
        policy.optimizer.load_state_dict(optimizer)
        self._games.restore(arrays)
        self._wrapped.restore(arrays)

    def save_weights(self, path: Path) -> None:
        """Write the policy, with the statistics that normalise its observations if it has any."""
        save_weights(path, self._network(), self.steps)

    def _network(self) -> Network:
        weights = as_arrays(policy_of(self.model).state_dict()) | self._wrapped.normalizer_weights()
        return replace(self._blank, weights=as_tensors(weights))


def shape_settings(agent: PolicyAgent) -> dict[str, Any]:
    """Return the settings and the observation of a stored agent's built-in network."""
    shape = agent.network.shape
    return {"observation": shape.observation, "policy": shape.policy, "width": shape.width, "layers": shape.layers}
