"""The network of the agent or the model that a DQN run starts from."""

import reprlib
from typing import Any

from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from solitaire_agents.networks.shape import SHARED_MLP
from solitaire_agents.sb3.policy_files import POLICY_CLASSES
from solitaire_agents.sb3.q_policy import MaskedQPolicy


def network_of(source: Any) -> MaskableActorCriticPolicy:
    """The actor-critic network of a `MaskedDQN`, a `MaskablePPO`, a trained agent, or the policy of one."""
    policy = getattr(source, "policy", source)
    network = policy.q_net.network if isinstance(policy, MaskedQPolicy) else policy
    if not isinstance(network, MaskableActorCriticPolicy):
        raise TypeError(f"start_from is a run of a network, a trained agent or a MaskedDQN, not {reprlib.repr(source)}")
    return network


def network_settings(network: Any) -> dict[str, Any]:
    """The `policy`, `width` and `layers` of a network that a run can train. It is empty for any other."""
    name = next((name for name, kind in POLICY_CLASSES.items() if type(network) is kind), "mlp")
    if name == SHARED_MLP:
        return {"policy": name, "width": max(network.net_arch, default=1), "layers": len(network.net_arch)}
    return {} if name == "mlp" else {"policy": name, "width": network.width, "layers": network.layers}
