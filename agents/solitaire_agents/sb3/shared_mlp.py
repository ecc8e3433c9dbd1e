"""An actor-critic policy whose two heads share one MLP. It is the default network of `MaskedDQN`."""

from collections.abc import Sequence
from typing import Any, cast

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import create_mlp
from torch import Tensor, nn

from solitaire_agents.sb3.distribution import MaskedDistribution


class SharedMlpPolicy(MaskableActorCriticPolicy):
    """SB3's `MlpPolicy` with shared hidden layers, and with the ReLUs and the first weights of its Q-networks."""

    def __init__(self, *args: Any, net_arch: Sequence[int] = (128, 128), **kwargs: Any) -> None:
        defaults: dict[str, Any] = {"net_arch": list(net_arch), "activation_fn": nn.ReLU, "ortho_init": False}
        super().__init__(*args, **defaults | kwargs)
        self.action_dist = MaskedDistribution(cast("int", self.action_net.out_features))

    def _build_mlp_extractor(self) -> None:
        sizes: Any = self.net_arch
        self.mlp_extractor = _SharedLayers(self.features_dim, sizes, self.activation_fn)  # type: ignore[assignment]


class _SharedLayers(nn.Module):
    """Stands in for SB3's `MlpExtractor`, and gives the actor and the critic the same output."""

    def __init__(self, inputs: int, sizes: list[int], activation: type[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.Sequential(*create_mlp(inputs, 0, sizes, activation))
        self.latent_dim_pi = self.latent_dim_vf = [inputs, *sizes][-1]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        latent = self.layers(features)
        return latent, latent

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.forward(features)[0]

    forward_critic = forward_actor
