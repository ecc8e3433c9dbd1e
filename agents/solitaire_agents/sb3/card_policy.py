"""Two MaskablePPO policies made for cards: one reads `features`, and one `tokens`."""

import warnings
from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from solitaire_agents.networks.piles import PileNetwork
from solitaire_agents.networks.shape import LAYERS, TOKEN_LAYERS, TOKEN_WIDTH, WIDTH
from solitaire_agents.networks.tokens import TokenNetwork
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_env import games
from solitaire_env.games.protocol import Definition

#: SB3's keyword arguments that describe its own network.
MLP_KEYWORDS = ("net_arch", "activation_fn", "ortho_init")


class PolicyKeywords(TypedDict, total=False):
    """The keyword arguments of SB3's actor-critic policies, which its manual explains."""

    net_arch: list[int] | dict[str, list[int]] | None
    activation_fn: type[nn.Module]
    ortho_init: bool
    features_extractor_class: type[BaseFeaturesExtractor]
    features_extractor_kwargs: dict[str, Any] | None
    share_features_extractor: bool
    normalize_images: bool
    optimizer_class: type[torch.optim.Optimizer]
    optimizer_kwargs: dict[str, Any] | None


class CardPolicy(MaskableActorCriticPolicy):
    """A policy for sb3-contrib's `MaskablePPO` that treats all piles alike: `MaskablePPO(CardPolicy, env)`.

    It encodes every pile with the same small network, and scores a move by matching its source with its target.
    It reads `observation="features"`. SB3 passes the first three arguments, and `policy_kwargs` the rest.

    Args:
        observation_space: The environment's observation space.
        action_space: The environment's action space.
        lr_schedule: The learning rate, as a function of the share of training that is left.
        width: The units that describe a pile. Default 64.
        layers: How many times the piles read a summary of the table. Default 2.
        **kwargs: SB3's own, with its defaults: `optimizer_class`, `optimizer_kwargs`, `features_extractor_class`,
            `features_extractor_kwargs`, `share_features_extractor` and `normalize_images`. `net_arch`,
            `activation_fn` and `ortho_init` describe SB3's network and not this one, so they get a warning.

    Raises:
        ValueError: If the spaces are not those of a game's `features`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = WIDTH,
        layers: int = LAYERS,
        **kwargs: Unpack[PolicyKeywords],
    ) -> None:
        warn_of_mlp_keywords(kwargs)
        self.width, self.layers = width, layers
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        definition = build_card_network(self, self.observation_space, lr_schedule, isinstance(self, TokenPolicy))
        self.action_dist = MaskedDistribution(definition.ACTIONS)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        parameters = super()._get_constructor_parameters() | {"width": self.width, "layers": self.layers}
        return {name: value for name, value in parameters.items() if name not in MLP_KEYWORDS}


class TokenPolicy(CardPolicy):
    """A policy for sb3-contrib's `MaskablePPO` that reads `observation="tokens"`: `MaskablePPO(TokenPolicy, env)`.

    It describes each card at or near the top of a pile by its rank, its distance from home, the rest of its pile, and
    the places of the cards next to it in rank. Cards that could be built on each other exchange messages, and a move
    is scored by matching its source with its target. It needs nothing of a game but its zones.

    Args:
        observation_space: The environment's observation space.
        action_space: The environment's action space.
        lr_schedule: The learning rate, as a function of the share of training that is left.
        width: The units that describe a card. Default 32.
        layers: The rounds of messages. Each also brings in three more cards of the waste. Default 1.
        **kwargs: SB3's own, which `CardPolicy` lists.

    Raises:
        ValueError: If the spaces are not those of a game's `tokens`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = TOKEN_WIDTH,
        layers: int = TOKEN_LAYERS,
        **kwargs: Unpack[PolicyKeywords],
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule, width, layers, **kwargs)


def warn_of_mlp_keywords(kwargs: Mapping[str, Any]) -> None:
    """Warn of the keyword arguments that the card network cannot use."""
    if unused := [name for name in MLP_KEYWORDS if name in kwargs]:
        warnings.warn(
            f"the card network does not use {', '.join(unused)}: it has ReLUs and orthogonal first weights, "
            "and its size is set by width and layers",
            stacklevel=3,
        )


def build_card_network(
    policy: Any, observations: spaces.Space[Any], lr_schedule: Schedule, tokens: bool = False
) -> Definition:
    """Give an SB3 policy with a `width` and `layers` an optimiser, and the network for features or for `tokens`.

    Returns:
        The game that has the policy's spaces.
    """
    definition = game_with_piles(observations, policy.action_space, tokens)
    if definition is None:
        raise ValueError(
            f"this policy cannot read an observation of shape {observations.shape}: CardPolicy reads "
            "observation='features' and TokenPolicy observation='tokens', with no wrapper that reshapes them. "
            "An MLP policy reads any"
        )
    policy.mlp_extractor = (TokenNetwork if tokens else PileNetwork)(definition, policy.width, policy.layers)
    policy.action_net = nn.Identity()
    policy.value_net = nn.Linear(policy.mlp_extractor.latent_dim_vf, 1)
    policy.optimizer = policy.optimizer_class(policy.parameters(), **{"lr": lr_schedule(1), **policy.optimizer_kwargs})
    return definition


def game_with_piles(
    observations: spaces.Space[Any], actions: spaces.Space[Any], tokens: bool = False
) -> Definition | None:
    """The registered game whose features for each pile, or whose `tokens`, have these spaces, if there is one."""
    for definition in map(games.find, games.REGISTRY):
        if tokens:
            high = [[size - 1 for size in definition.TOKEN_COLUMNS.values()]] * definition.TOKEN_ROWS
            fits = isinstance(observations, spaces.Box) and observations.high.tolist() == high
        else:
            fits = observations.shape == (definition.FEATURES,) and definition.FEATURE_SHAPE[0] > 0
        if fits and actions == spaces.Discrete(definition.ACTIONS):
            return definition
    return None
