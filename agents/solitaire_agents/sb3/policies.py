"""The actor-critic policies: `CardPolicy` and `TokenPolicy` for MaskablePPO, and `MaskedPolicy` for stock SB3."""

from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from solitaire_agents.networks.piles import PileNetwork
from solitaire_agents.networks.shape import LAYERS, PILES, POLICIES, TOKEN_LAYERS, TOKEN_WIDTH, WIDTH, stored_name
from solitaire_agents.networks.tokens import TokenNetwork
from solitaire_agents.sb3.dict_observations import allowed_actions, dict_keys
from solitaire_agents.sb3.distribution import MaskedDistribution
from solitaire_env import games
from solitaire_env.games.protocol import Definition
from solitaire_env.utils.checks import choice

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
            `activation_fn` and `ortho_init` describe SB3's network and not this one, so they are refused.

    Raises:
        ValueError: If the spaces are not those of a game's `features`, or `kwargs` describe an MLP.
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
        _refuse_mlp_keywords(kwargs)
        self.width = width
        self.layers = layers
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        network = "tokens" if isinstance(self, TokenPolicy) else "cards"
        definition = _build_card_network(self, network, self.observation_space, lr_schedule)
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
        ValueError: If the spaces are not those of a game's `tokens`, or `kwargs` describe an MLP.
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


class MaskedPolicy(ActorCriticPolicy):
    """A policy for stock `PPO` and `A2C` that never chooses an illegal move.

    It reads the mask from the observation, so `predict`, `evaluate_policy` and `EvalCallback` need no mask argument::

        model = PPO(MaskedPolicy, DictObservation(gym.make("Indefatigable-v0")))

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
            network = _default_network(self._seen_space, action_space, kwargs)
        self.network = stored_name(choice("network", network, (PILES, *POLICIES)))
        self.width = width
        self.layers = layers
        if self.network != "mlp":
            _refuse_mlp_keywords(kwargs)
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
            _build_card_network(self, self.network, self._seen_space, lr_schedule)
        else:
            super()._build(lr_schedule)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        saved = super()._get_constructor_parameters()
        kept = {"observation_space", "action_space", "lr_schedule", *PolicyKeywords.__annotations__}
        if self.network != "mlp":
            kept -= set(MLP_KEYWORDS)
        own = {name: getattr(self, name) for name in ("network", "width", "layers", "share_features_extractor")}
        return {name: value for name, value in saved.items() if name in kept} | own


class _OneKey(BaseFeaturesExtractor):
    """Applies a features extractor to one item of a dict observation."""

    def __init__(self, observation_space: spaces.Space[Any], key: str, inner: BaseFeaturesExtractor) -> None:
        super().__init__(observation_space, inner.features_dim)
        self.key = key
        self.inner = inner

    def forward(self, observations: dict[str, Tensor]) -> Any:
        return self.inner(observations[self.key])


def _refuse_mlp_keywords(kwargs: Mapping[str, Any]) -> None:
    if unused := [name for name in MLP_KEYWORDS if name in kwargs]:
        raise ValueError(
            f"the card network takes no {' or '.join(unused)} in policy_kwargs: set its size with width and layers, "
            "or use an MLP policy"
        )


def _build_card_network(
    policy: CardPolicy | MaskedPolicy, network: str, observations: spaces.Space[Any], lr_schedule: Schedule
) -> Definition:
    """Give `policy` the "cards" or "tokens" `network` and an optimiser. Return the game that has its spaces."""
    definition = _game_read_by(network, observations, policy.action_space)
    if definition is None:
        raise ValueError(
            f"this policy cannot read an observation of shape {observations.shape}: CardPolicy reads "
            "observation='features' and TokenPolicy observation='tokens', with no wrapper that reshapes them. "
            "An MLP policy reads any"
        )
    network_class = TokenNetwork if network == "tokens" else PileNetwork
    layers = network_class(definition, policy.width, policy.layers)
    policy.mlp_extractor = layers  # type: ignore[assignment]
    policy.action_net = nn.Identity()
    policy.value_net = nn.Linear(layers.latent_dim_vf, 1)
    optimizer_kwargs = {"lr": lr_schedule(1), **policy.optimizer_kwargs}
    policy.optimizer = policy.optimizer_class(policy.parameters(), **optimizer_kwargs)
    return definition


def _default_network(observations: spaces.Space[Any], actions: spaces.Space[Any], kwargs: Mapping[str, Any]) -> str:
    """The card network that can read these spaces, or "mlp" if there is none or `kwargs` describe an MLP."""
    if not kwargs.keys() & {*MLP_KEYWORDS, "features_extractor_class"}:
        for network in ("cards", "tokens"):
            if _game_read_by(network, observations, actions):
                return network
    return "mlp"


def _game_read_by(network: str, observations: spaces.Space[Any], actions: spaces.Space[Any]) -> Definition | None:
    """The registered game that has these spaces when it is observed as `network` needs, if there is one."""
    for definition in map(games.find, games.REGISTRY):
        if network == "tokens":
            high = [[size - 1 for size in definition.TOKEN_COLUMNS.values()]] * definition.TOKEN_ROWS
            fits = isinstance(observations, spaces.Box) and observations.high.tolist() == high
        else:
            fits = observations.shape == (definition.FEATURES,) and definition.FEATURE_SHAPE[0] > 0
        if fits and actions == spaces.Discrete(definition.ACTIONS):
            return definition
    return None
