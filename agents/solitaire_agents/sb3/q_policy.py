"""The policy of `MaskedDQN`: a dueling Q-network (Wang and others, 2016) that reads the mask from its input."""

import reprlib
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from solitaire_agents.networks.soap import Soap
from solitaire_agents.sb3.dict_observations import allowed_actions, dict_keys
from solitaire_agents.sb3.shared_mlp import SharedMlpPolicy


class MaskedQNetwork(BasePolicy):
    """Makes Q-values of an actor-critic `network`: its logits are the advantages, and its critic is the value.

    An illegal action gets the lowest float, so every maximum over actions is over the legal ones. With minus infinity,
    a target that multiplies that maximum by zero could be NaN.
    """

    def __init__(self, observation_space: spaces.Space[Any], network: MaskableActorCriticPolicy) -> None:
        super().__init__(observation_space, network.action_space)
        self.observation_key, self.mask_key = dict_keys(observation_space, network.action_space, "MaskedDQN")
        self.network = network

    def forward(self, obs: Any) -> Tensor:
        """The Q-values of all actions, a row for each observation."""
        network = self.network
        allowed = allowed_actions(obs[self.mask_key], self.observation_key)
        actor, critic = network.mlp_extractor(network.extract_features(obs[self.observation_key]))
        advantages = network.action_net(actor)
        mean = (advantages * allowed).sum(1, keepdim=True) / allowed.sum(1, keepdim=True).clamp_(min=1)
        return torch.where(allowed, advantages + (network.value_net(critic) - mean), torch.finfo(mean.dtype).min)

    @torch.no_grad()
    def advantages(self, observations: Tensor) -> Any:
        """Scores that rank the actions as the Q-values do, at less cost. Illegal actions are not masked."""
        network = self.network
        features: Any = network.extract_features(observations)
        return network.action_net(network.mlp_extractor.forward_actor(features))

    def _predict(self, observation: Any, deterministic: bool = True) -> Tensor:
        return self.forward(observation).argmax(1)


class MaskedQPolicy(DQNPolicy):
    """SB3's `DQNPolicy` with `MaskedQNetwork`s. `network` is their actor-critic class, which is given `kwargs`."""

    q_net: MaskedQNetwork  # type: ignore[assignment]
    q_net_target: MaskedQNetwork  # type: ignore[assignment]

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Discrete[Any],
        lr_schedule: Schedule,
        network: type[MaskableActorCriticPolicy] = SharedMlpPolicy,
        optimizer_class: type[torch.optim.Optimizer] = Soap,
        optimizer_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if not (isinstance(network, type) and issubclass(network, MaskableActorCriticPolicy)):
            raise TypeError(f"network must be a policy class of MaskablePPO, such as CardPolicy, not {network!r}")
        self._network = network
        self._network_kwargs = kwargs
        optimizer: dict[str, Any] = {"optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs}
        super().__init__(observation_space, action_space, lr_schedule, **optimizer)

    def make_q_net(self) -> MaskedQNetwork:  # type: ignore[override]
        """A new Q-network. Its actor-critic network sees the observation without the mask."""
        space: Any = self.observation_space
        seen = space[dict_keys(space, self.action_space, "MaskedDQN")[0]]
        network = self._network(seen, self.action_space, self._dummy_schedule, **self._network_kwargs)
        return MaskedQNetwork(space, network)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        kept = ("observation_space", "action_space", "lr_schedule", "optimizer_class", "optimizer_kwargs")
        saved = super()._get_constructor_parameters()
        return {name: saved[name] for name in kept} | {"network": self._network} | self._network_kwargs


def policy_of(source: Any) -> BasePolicy:
    """The SB3 policy of a model or a trained agent, or the policy itself. Of a `MaskedDQN`, the online network."""
    policy = getattr(source, "policy", source)
    if not isinstance(policy, BasePolicy):
        raise TypeError(
            f"start_from is 'ppo', a run's folder, a trained agent or an SB3 model, not {reprlib.repr(source)}"
        )
    return policy.q_net.network if isinstance(policy, MaskedQPolicy) else policy
