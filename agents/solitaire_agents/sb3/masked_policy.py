"""A policy for stock Stable-Baselines3 that finds the action mask in the observation."""

from typing import Any, Unpack

import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from solitaire_agents.networks.shape import LAYERS, PILES, POLICIES, WIDTH, stored_name
from solitaire_agents.sb3.card_policy import (
    MLP_KEYWORDS,
    PolicyKeywords,
    build_card_network,
    game_with_piles,
    warn_of_mlp_keywords,
)
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_env.utils.checks import choice


class MaskedPolicy(ActorCriticPolicy):
    """A policy for stock `PPO` and `A2C` that never chooses an illegal move.

    It reads the mask from the observation, so `predict`, `evaluate_policy` and `EvalCallback` need no mask argument::

        model = PPO(MaskedPolicy, DictObservation(gym.make("Indefatigable-v0", no_repeat=True)))

    SB3 passes the first three arguments, and `policy_kwargs` the rest.

    Args:
        observation_space: The space of a `DictObservation`, with any keys and any type of mask.
        action_space: The environment's action space.
        lr_schedule: The learning rate, as a function of the share of training that is left.
        network: "piles" (or "cards") for the network of `CardPolicy`, "tokens" for that of `TokenPolicy`, or "mlp"
            for SB3's. By default the observation decides, unless `kwargs` describe an MLP or a features extractor.
        width: The units in a layer. Default 64.
        layers: The hidden layers. Default 2.
        use_sde: Must be False, the default: actions are discrete.
        **kwargs: SB3's own, which `CardPolicy` lists. `net_arch` takes the place of `width` and `layers` for the
            MLP. A `features_extractor_class` is given the observation without the mask.

    Raises:
        ValueError: If the observation has no mask, or the card network cannot read it.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        network: str | None = None,
        width: int = WIDTH,
        layers: int = LAYERS,
        use_sde: bool = False,
        **kwargs: Unpack[PolicyKeywords],
    ) -> None:
        if use_sde:
            raise ValueError("use_sde is for continuous actions, and a game's are discrete")
        self.observation_key, self.mask_key = dict_keys(observation_space, action_space, "MaskedPolicy")
        self._seen_space = observation_space[self.observation_key]  # type: ignore[index]
        if network is None:
            wants_mlp = any(name in kwargs for name in (*MLP_KEYWORDS, "features_extractor_class"))
            fitting = (
                each for each in (PILES, "tokens") if game_with_piles(self._seen_space, action_space, each == "tokens")
            )
            network = "mlp" if wants_mlp else next(fitting, "mlp")
        self.network = stored_name(choice("network", network, (PILES, *POLICIES)))
        self.width, self.layers = width, layers
        if self.network != "mlp":
            warn_of_mlp_keywords(kwargs)
        elif kwargs.get("net_arch") is None:
            kwargs["net_arch"] = [width] * layers
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """A features extractor that sees the observation without its mask."""
        inner = self.features_extractor_class(self._seen_space, **self.features_extractor_kwargs)
        return _OneKey(self.observation_space, self.observation_key, inner)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """Choose a legal action for each row.

        Args:
            obs: A batch of observations, as a dict of tensors.
            deterministic: Take the likeliest action. By default one is drawn.

        Returns:
            The actions, the values of the positions, and the logs of the actions' probabilities.
        """
        distribution, values = self._distribution_and_values(obs)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Judge actions that were taken.

        Args:
            obs: A batch of observations, as a dict of tensors.
            actions: An action for each row.

        Returns:
            The values of the positions, the logs of the actions' probabilities, and the entropies.
        """
        distribution, values = self._distribution_and_values(obs)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any) -> MaskedDistribution:
        """The distribution over the legal actions. Its `distribution.probs` has a row for each observation.

        Args:
            obs: A batch of observations, as a dict of tensors.
        """
        return self._distribution_and_values(obs)[0]

    def _distribution_and_values(self, obs: Any) -> tuple[MaskedDistribution, Tensor]:
        features = self.extract_features(obs)
        if isinstance(features, tuple):
            actor = self.mlp_extractor.forward_actor(features[0])
            critic = self.mlp_extractor.forward_critic(features[1])
        else:
            actor, critic = self.mlp_extractor(features)
        allowed = allowed_actions(obs[self.mask_key], self.observation_key)
        distribution = MaskedDistribution(allowed.shape[-1]).proba_distribution(self.action_net(actor))
        distribution.apply_masking(allowed)
        return distribution, self.value_net(critic)

    def _build(self, lr_schedule: Schedule) -> None:
        if self.network != "mlp":
            build_card_network(self, self._seen_space, lr_schedule, self.network == "tokens")
        else:
            super()._build(lr_schedule)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        saved = super()._get_constructor_parameters()
        kept = {"observation_space", "action_space", "lr_schedule", *PolicyKeywords.__annotations__}
        kept -= set(MLP_KEYWORDS) if self.network != "mlp" else set()
        own = {name: getattr(self, name) for name in ("network", "width", "layers", "share_features_extractor")}
        return {name: value for name, value in saved.items() if name in kept} | own


class _OneKey(BaseFeaturesExtractor):
    """Applies a features extractor to one item of a dict observation."""

    def __init__(self, observation_space: spaces.Space[Any], key: str, inner: BaseFeaturesExtractor) -> None:
        super().__init__(observation_space, inner.features_dim)
        self.key, self.inner = key, inner

    def forward(self, observations: dict[str, Tensor]) -> Any:
        return self.inner(observations[self.key])


def allowed_actions(masks: Tensor, observation_key: str) -> Tensor:
    """The masks of a dict observation as bool. Masks that a wrapper has normalised raise ValueError."""
    allowed = masks.bool()
    if not torch.compiler.is_compiling() and not torch.equal(allowed.to(masks.dtype), masks):
        raise ValueError(
            "a wrapper has changed the mask, which must hold 0 and 1: "
            f"give VecNormalize norm_obs_keys=[{observation_key!r}]"
        )
    return allowed


def dict_keys(observations: spaces.Space[Any], actions: spaces.Space[Any], reader: str) -> tuple[str, str]:
    """The keys of the observation and of the mask, which is the item that has a number for each action."""
    if isinstance(observations, spaces.Dict) and len(observations) == 2 and isinstance(actions, spaces.Discrete):
        masks = [key for key, space in observations.items() if space.shape == (actions.n,)]
        if len(masks) == 2:
            masks = [key for key in masks if "mask" in key.lower()]
        if len(masks) == 1:
            return next(key for key in observations if key not in masks), masks[0]
    raise ValueError(
        f"{reader} reads the mask from the observation: add it with env = solitaire_env.DictObservation(env), "
        "outside any wrapper that stacks observations"
    )
