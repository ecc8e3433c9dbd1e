"""The agents that play a Stable-Baselines3 policy: stored weights, or a user's model."""

import hashlib
import inspect
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from solitaire_agents.players.base import checked_game, checked_states
from solitaire_agents.players.model_input import ModelInput, model_of
from solitaire_agents.players.network import NetworkAgent
from solitaire_agents.sb3.policy_files import NORMALIZER, Network, as_tensors, load_weights
from solitaire_agents.shipped import Selection
from solitaire_env import Game, States
from solitaire_env.engine.variant import Variant
from solitaire_env.games import full_id
from solitaire_env.jit import Array
from solitaire_env.utils.checks import flag


def _digest(tensors: Iterable[torch.Tensor]) -> str:
    data = b"".join(tensor.detach().cpu().float().numpy().tobytes() for tensor in tensors)
    return f"weights {hashlib.sha256(data).hexdigest()[:12]}"


def _takes_masks(method: Any) -> bool:
    return "action_masks" in inspect.signature(method).parameters


class PolicyAgent(NetworkAgent):
    """Plays stored weights: shipped ones such as `ppo`, or a run's. `load_agent` and `train` return one.

    A shipped agent plays each game with the weights for that game, whichever options it was loaded with.

    Args:
        network: The weights, with the shape of their policy.
        name: What reports call the agent. The default is `"ppo"`.
        seed: Kept as `seed`. The agent's moves do not depend on it.

    Attributes:
        network: The weights and their shape.
    """

    #: For a shipped agent, the game that `network` was selected for.
    shipped: Selection | None = None

    def __init__(self, network: Network, name: str = "ppo", seed: int = 0) -> None:
        self.network, self._logits_of = network, network.logits_function()
        version = _digest(network.weights[key] for key in sorted(network.weights))
        shape = network.shape
        super().__init__(self._forward, observation=shape.observation, name=name, version=version, game_id=shape.game)
        self.seed = seed

    def __reduce__(self) -> tuple[Any, ...]:
        origin = {"shipped": self.shipped, "trained_with": self.trained_with}
        return PolicyAgent, (self.network, self.name, self.seed), origin

    @property
    def policy(self) -> MaskableActorCriticPolicy:
        """A new SB3 policy with these weights."""
        policy, network = self.network.build(), self.network
        # `ModelAgent` reads this, since a policy does not otherwise record how its input was normalised.
        vars(policy)["solitaire_normalizer"] = network.normalized if NORMALIZER[0] in network.weights else None
        return policy

    def for_game(self, variant: Variant, deals: str = "random") -> Self:
        """Return the agent that plays this `variant` on such `deals`: see `Agent.for_game`."""
        if self.shipped is None or (selection := Selection(self.shipped.name, variant, deals)) == self.shipped:
            return super().for_game(variant, deals)
        agent = type(self)(load_weights(selection.file, variant.game_id, None), self.name, self.seed)
        agent.shipped = selection
        return agent

    def actions(self, states: States) -> Array:
        """Return the likeliest legal action in each of `states`."""
        if self.shipped is None:
            return super().actions(states)
        actions = np.empty(len(checked_states(states)), np.int64)
        for selection, rows in self.shipped.for_states(states):
            actions[rows] = NetworkAgent.actions(self._with(selection), states[rows])
        return actions

    def _logits(self, games: Sequence[Game]) -> Array:
        if self.shipped is None or all(checked_game(game).variant == self.shipped.variant for game in games):
            return super()._logits(games)
        selections = [self.shipped.for_game(game) for game in games]
        logits = np.empty((len(games), games[0].definition.ACTIONS))
        for selection in set(selections):
            rows = [index for index, each in enumerate(selections) if each == selection]
            logits[rows] = NetworkAgent._logits(self._with(selection), [games[index] for index in rows])  # noqa: SLF001
        return logits

    def _with(self, selection: Selection) -> NetworkAgent:
        return self if selection == self.shipped else _agent_of(selection.file, selection.variant.game_id)

    def _forward(self, observations: Array, masks: Array) -> Any:
        return self._logits_of(observations)


@cache
def _agent_of(path: Path, game_id: str) -> PolicyAgent:
    return PolicyAgent(load_weights(path, game_id, None))


def _unpack(shape: Any, arrays: dict[str, Array], name: str, seed: int) -> PolicyAgent:
    """Pickles of the first release name this function."""
    return PolicyAgent(Network(shape, as_tensors(arrays)), name, seed)


class ModelAgent(NetworkAgent):
    """Plays your Stable-Baselines3 model. `evaluate` makes one of these when it is given a model.

    The model may read the plain observation or that of `DictObservation`, with any keys. A recurrent model's
    memory is carried from move to move.

    Args:
        model: A model, such as a `MaskablePPO`, a `PPO` or a `RecurrentPPO`. Its policy will do while the model exists.
        game_id: The game that it was trained on, such as `"Indefatigable-v0"`.
        observation: `"features"`, `"cards"` or `"tokens"`. By default the model's observation space decides.
        normalizer: What changed the observations in training: the `VecNormalize`, or a function from a batch of the
            environment's observations to the model's. By default it is the model's own `VecNormalize`, which a
            model that was loaded without its env has lost.
        masked: Whether to keep the model to legal moves that avoid a loop. By default that is done if it was trained
            with masks, as an argument or in its observation. Any other model plays as it would in the environment,
            illegal moves included.

    Raises:
        ValueError: If the model was trained on another game, or on observations that a wrapper had changed and no
            `normalizer` is given.
    """

    def __init__(
        self,
        model: Any,
        game_id: str,
        observation: str | None = None,
        *,
        normalizer: Any = None,
        masked: bool | None = None,
    ) -> None:
        self._policy = policy = getattr(model, "policy", model)
        trained = model_of(policy) if model is policy and normalizer is None else model
        self._input = ModelInput.of(trained, full_id(game_id), observation, normalizer)
        trained_with_masks = _takes_masks(policy.predict) or self._input.mask_key is not None
        self.masked = trained_with_masks if masked is None else flag("masked", masked)
        if self.masked and not any(hasattr(policy, name) for name in ("get_distribution", "q_net", "quantile_net")):
            raise ValueError(f"{type(model).__name__} has no logits to mask: give its action values to NetworkAgent")
        memory = None
        if hasattr(policy, "lstm_actor"):
            memory = (np.zeros((policy.lstm_actor.num_layers, policy.lstm_actor.hidden_size), np.float32),) * 2
        changed = "" if self.masked == trained_with_masks else f", masked={self.masked}"
        super().__init__(
            self._forward if memory is None else self._forward_with_memory,
            memory,
            observation=self._input.observation,
            name=type(model).__name__,
            version=_digest(policy.parameters()) + changed,
            game_id=game_id,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "function" in state:
            vars(self).update(state)
        else:  # A pickle of the first release.
            normalizer = getattr(state["_normalize"], "__self__", None)
            normalizer = normalizer if hasattr(normalizer, "normalize_obs") else None
            vars(state["_policy"])["solitaire_normalizer"] = normalizer
            ModelAgent.__init__(self, state["_policy"], state["_game_id"], state["_observation"], normalizer=normalizer)
            self.name = state["name"]

    def _forward(self, observations: Array, masks: Array) -> Any:
        policy, seen = self._policy, self._input.prepare(observations, masks)
        policy.set_training_mode(False)
        if hasattr(policy, "get_distribution"):
            allowed = masks if self.masked else np.ones_like(masks)
            given = {"action_masks": allowed} if _takes_masks(policy.get_distribution) else {}
            return policy.get_distribution(policy.obs_to_tensor(seen)[0], **given).distribution.logits
        if self.masked:
            tensors = policy.obs_to_tensor(seen)[0]
            return policy.quantile_net(tensors).mean(1) if hasattr(policy, "quantile_net") else policy.q_net(tensors)
        # Any other policy has an action, and no distribution.
        actions, _ = policy.predict(seen, deterministic=True)
        return np.where(np.arange(masks.shape[1]) == actions[:, None], 0.0, -np.inf)

    def _forward_with_memory(self, observations: Array, masks: Array, memory: tuple[Array, ...]) -> Any:
        policy = self._policy
        policy.set_training_mode(False)
        # SB3 wants the layers first, and then the games.
        states = tuple(torch.as_tensor(part, device=policy.device).transpose(0, 1).contiguous() for part in memory)
        seen = policy.obs_to_tensor(self._input.prepare(observations, masks))[0]
        distribution, states = policy.get_distribution(seen, states, torch.zeros(len(masks), device=policy.device))
        return distribution.distribution.logits, tuple(part.transpose(0, 1) for part in states)
