"""A MaskablePPO policy made for cards."""

from typing import Any

from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from solitaire_agents.policy.pile_network import PileNetwork
from solitaire_env import games
from solitaire_env.games.protocol import Definition


class CardPolicy(MaskableActorCriticPolicy):
    """Use it as `MaskablePPO(CardPolicy, env)`. It reads `observation="features"`."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        layers: int = 2,
        **kwargs: Any,
    ) -> None:
        self.width, self.layers = width, layers
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        network = PileNetwork(_game_with(self.observation_space, self.action_space), self.width, self.layers)
        self.mlp_extractor = network  # type: ignore[assignment]
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(network.latent_dim_vf, 1)
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"width": self.width, "layers": self.layers}


def _game_with(observations: spaces.Space[Any], actions: spaces.Space[Any]) -> Definition:
    for definition in map(games.find, games.REGISTRY):
        if definition.FEATURE_SHAPE[0] and (observations.shape, actions) == (
            (definition.FEATURES,),
            spaces.Discrete(definition.ACTIONS),
        ):
            return definition
    raise ValueError(
        f"CardPolicy reads the features of each pile, and an observation of shape {observations.shape} has none: "
        "use observation='features', or MlpPolicy"
    )
