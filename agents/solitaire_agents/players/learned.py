"""The agents that play a Stable-Baselines3 policy: stored weights, or a user's model."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv

from solitaire_agents.players.calling import NetworkCall, to_numpy, weights_digest
from solitaire_agents.players.compiled_piles import compiled_forward
from solitaire_agents.players.model_input import ModelInput
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.players.value_units import ValueUnits
from solitaire_agents.sb3.policy_files import NORMALIZER, Network
from solitaire_agents.sb3.traces import was_normalized
from solitaire_agents.sb3.vec_env import SolitaireVecEnv
from solitaire_env import SolitaireEnv, States
from solitaire_env.games import full_id
from solitaire_env.jit import Array
from solitaire_env.utils.checks import flag, whole_number

#: The last bits of an output depend on the size of the batch. In double precision, rounding to this removes them.
_DECIMALS = 6


class PolicyAgent(NetworkAgent):
    """Plays the fixed weights of a run. `train` returns one, as does `load_agent` for a run's folder.

    Args:
        network: The weights, with the shape of their policy.
        name: What reports call the agent. The default is `"ppo"`.
        seed: Seeds its moves once it is given a temperature, by `with_options(temperature=...)`. Default 0.

    Attributes:
        network: The weights and their shape.
    """

    def __init__(self, network: Network, name: str = "ppo", seed: int = 0) -> None:
        self.network = network
        self._weights = _StoredPolicy(network)
        super().__init__(self._weights, observation=network.shape.observation, name=name, game_id=network.shape.game)
        self.seed = whole_number("seed", seed, 0)

    @property
    def policy(self) -> MaskableActorCriticPolicy:
        """A new SB3 policy with these weights."""
        return self.network.build()

    def _default_version(self) -> str:
        return f"weights {self._weights.digest}"

    def _why_no_values(self) -> str | None:
        if self.trained_with is None:
            return "the units of its critic are in its run.json, so load it from the run's folder"
        return None

    def _logits_and_values(self, states: States, masks: Array) -> tuple[Array, Array]:
        assert self.trained_with is not None
        logits, returns = self._call(states.observe(self.observation), masks, True)
        if self.trained_with.get("algorithm") == "dqn":
            # The network is a dueling one: its logits are advantages, which count from their mean.
            mean = (logits * masks).sum(1) / masks.sum(1)
            returns = returns + np.where(masks, logits, -np.inf).max(1) - mean
        return logits, ValueUnits.of_run(self.trained_with).expected_cards(returns, states)


class _StoredPolicy:
    """The forward pass of stored weights. A built-in policy gives the same result in a batch of any size."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._network,)

    @cached_property
    def digest(self) -> str:
        weights = self._network.weights
        return weights_digest(weights[name] for name in sorted(weights))

    @property
    def _is_built_in(self) -> bool:
        return self._network.own_class is None and "features_extractor_class" not in self._network.policy_kwargs

    @cached_property
    def _policy(self) -> Any:
        policy = self._network.build(to_train=False)
        policy.set_training_mode(False)
        # A user's code may insist on single precision.
        return policy.double() if self._is_built_in else policy

    @cached_property
    def _compiled(self) -> Callable[[Array], tuple[Array, Array]] | None:
        """A faster pass for the logits and the values, which a search asks for. Only the card network has one."""
        return compiled_forward(self._network.build(to_train=False)) if self._is_built_in else None

    def __call__(self, observations: Array, masks: Array, with_values: bool = False) -> Array | tuple[Array, Array]:
        """Return the logits of all actions, legal or not, and if `with_values` the critic's outputs too."""
        if self._network.wrapped_space is not None:
            raise ValueError(
                "this agent was trained through a wrapper that changes observations, so it cannot play a bare Game: "
                "play its `policy` on an environment with the same wrapper"
            )
        if with_values and self._compiled is not None:
            is_normalized = NORMALIZER[0] in self._network.weights
            return self._compiled(self._network.normalized(observations) if is_normalized else observations)
        policy = self._policy
        seen = torch.from_numpy(self._network.normalized(observations))
        if not self._is_built_in:
            logits = _rounded(policy.get_distribution(seen.float()).distribution.logits)
            return (logits, _rounded(policy.predict_values(seen.float()))[:, 0]) if with_values else logits
        if not with_values:
            return _rounded(policy.action_net(policy.mlp_extractor.forward_actor(seen.flatten(1))))
        actor, critic = policy.mlp_extractor(seen.flatten(1))
        return _rounded(policy.action_net(actor)), _rounded(policy.value_net(critic))[:, 0]


def _rounded(outputs: torch.Tensor) -> Array:
    return np.asarray(outputs.double().numpy()).round(_DECIMALS)


class ModelAgent(NetworkAgent):
    """Plays your Stable-Baselines3 model. `evaluate` makes one of these when it is given a model.

    The model may read the plain observation or that of `DictObservation`, with any keys. A recurrent model's
    memory is carried from move to move. `predict` takes the model's values to be returns of the env's own rewards.

    Args:
        model: A model, such as a `MaskablePPO`, a `PPO` or a `RecurrentPPO`. Its bare policy needs a `normalizer`.
        game_id: The game that it was trained on, such as `"Indefatigable-v0"`.
        observation: `"features"`, `"cards"` or `"tokens"`. By default the model's observation space decides.
        normalizer: What changed the observations in training: the `VecNormalize`, or a function from a batch of the
            environment's observations to the model's. By default it is the model's own `VecNormalize`, which a
            model that was loaded without its env has lost.
        masked: Whether to keep the model to the legal moves of the loop rule. By default that is done for any model
            with logits or action values. With False it plays as it would in the environment, illegal moves included.
        temperature: Above 0, each move is drawn from the softmax of `logits / temperature`. The default, 0, takes the
            highest logit.
        seed: Seeds those draws, from 0 (the default).

    Raises:
        ValueError: If the model was trained on another game, or on observations that a wrapper had changed and no
            `normalizer` is given.
        TypeError: For a bare policy with no `normalizer`.
    """

    def __init__(
        self,
        model: Any,
        game_id: str,
        observation: str | None = None,
        *,
        normalizer: Any = None,
        masked: bool | None = None,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> None:
        self._policy: Any = model.policy if isinstance(model, BaseAlgorithm) else model
        self._input = ModelInput.of(model, full_id(game_id), observation, normalizer)
        self._masked_option = None if masked is None else flag("masked", masked)
        self._units = _value_units(model, self._input)
        memory = None
        if hasattr(self._policy, "lstm_actor"):
            lstm: Any = self._policy.lstm_actor
            zeros = np.zeros((lstm.num_layers, lstm.hidden_size), np.float32)
            memory = (zeros, zeros)
        super().__init__(
            self._forward,
            memory,
            observation=self._input.observation,
            name=type(model).__name__,
            game_id=game_id,
            temperature=temperature,
            seed=seed,
        )

    def _configure(self) -> None:
        has_logits = any(hasattr(self._policy, name) for name in ("get_distribution", "q_net", "quantile_net"))
        self.masked = self._masked_option or False
        if self._masked_option is None:
            self.masked = has_logits and (self.no_repeat or self._trained_with_masks)
        if self.masked and not has_logits:
            raise ValueError(f"{self.name} has no logits to mask: give its action values to NetworkAgent")
        self.function = self._forward if self._memories is None else self._forward_with_memory
        super()._configure()

    @property
    def _trained_with_masks(self) -> bool:
        return _takes_masks(self._policy.predict) or self._input.mask_key is not None

    @property
    def identified(self) -> bool:  # type: ignore[override]
        """Whether the version pins the agent down. It has no hash of a user's `normalizer` function."""
        return self._input.normalize is None or self._input.vec_normalize is not None or "version" in vars(self)

    def _default_version(self) -> str:
        version = f"weights {weights_digest([*self._policy.parameters(), *self._input.statistics()])}"
        return version if self.masked == self._trained_with_masks else f"{version}, masked={self.masked}"

    def _why_no_values(self) -> str | None:
        if self._units is None:
            return (
                "the units of its values are not known, so pass the model itself, with its VecNormalize if it had one"
            )
        if not any(hasattr(self._policy, name) for name in ("predict_values", "q_net", "quantile_net")):
            return "it has no value head"
        return super()._why_no_values()

    def _logits_and_values(self, states: States, masks: Array) -> tuple[Array, Array]:
        assert self._units is not None
        logits, returns = NetworkCall(self._forward_with_values)(states.observe(self.observation), masks)
        return logits, self._units.expected_cards(returns, states)

    def _tensors(self, observations: Array, masks: Array) -> Any:
        self._policy.set_training_mode(False)
        return self._policy.obs_to_tensor(self._input.prepare(observations, masks))[0]

    def _scores(self, seen: Any, masks: Array) -> Any:
        """Return the logits of an actor-critic policy, or the action values of a DQN."""
        policy = self._policy
        if hasattr(policy, "get_distribution"):
            allowed = masks if self.masked else np.ones_like(masks)
            keywords = {"action_masks": allowed} if _takes_masks(policy.get_distribution) else {}
            return policy.get_distribution(seen, **keywords).distribution.logits
        return policy.quantile_net(seen).mean(1) if hasattr(policy, "quantile_net") else policy.q_net(seen)

    def _forward(self, observations: Array, masks: Array) -> Any:
        if self.masked or hasattr(self._policy, "get_distribution"):
            return self._scores(self._tensors(observations, masks), masks)
        # Any other policy has an action, and no distribution.
        actions, _ = self._policy.predict(self._input.prepare(observations, masks), deterministic=True)
        return np.where(np.arange(masks.shape[1]) == actions[:, None], 0.0, -np.inf)

    def _forward_with_values(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        seen = self._tensors(observations, masks)
        scores = to_numpy(self._scores(seen, masks))
        if hasattr(self._policy, "predict_values"):
            return scores, to_numpy(self._policy.predict_values(seen))[:, 0]
        return scores, np.where(masks, scores, -np.inf).max(1)

    def _forward_with_memory(self, observations: Array, masks: Array, memory: tuple[Array, ...]) -> Any:
        device = self._policy.device
        # SB3 wants the layers first, and then the games.
        states = tuple(torch.as_tensor(part, device=device).transpose(0, 1).contiguous() for part in memory)
        episode_starts = torch.zeros(len(masks), device=device)
        distribution, states = self._policy.get_distribution(self._tensors(observations, masks), states, episode_starts)
        return distribution.distribution.logits, tuple(part.transpose(0, 1) for part in states)


def _takes_masks(method: Any) -> bool:
    return "action_masks" in inspect.signature(method).parameters


def _value_units(model: Any, model_input: ModelInput) -> ValueUnits | None:
    """Work out the units of a model's values, or return None if what decides them is lost."""
    if not isinstance(model, BaseAlgorithm) or not hasattr(model, "gamma"):
        return None
    normalizer = model_input.vec_normalize or model.get_vec_normalize_env()
    if normalizer is None and was_normalized(model):
        return None
    scale = 1.0
    if normalizer is not None and normalizer.norm_reward:
        scale = float(1 / np.sqrt(normalizer.ret_rms.var + normalizer.epsilon))
    return ValueUnits(_reward_of(model), scale, gamma=model.gamma)


def _reward_of(model: BaseAlgorithm) -> str:
    """Return the `reward` option of the model's env, or the default if that is not at hand."""
    envs = None if model.env is None else model.env.unwrapped
    if isinstance(envs, SolitaireVecEnv):
        return envs.batch.options.reward
    if isinstance(envs, DummyVecEnv) and isinstance(env := envs.envs[0].unwrapped, SolitaireEnv):
        return env.options.reward
    return "cards"
