"""PPO's policies as safetensors files. A file describes itself, and loading one runs no code."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from solitaire_agents import legacy
from solitaire_agents.networks.files import read_arrays, write_arrays
from solitaire_agents.networks.own_policy import recall_policy, record_policy
from solitaire_agents.networks.shape import MAX_LAYERS, MAX_WIDTH, SHARED_MLP
from solitaire_agents.sb3.policies import CardPolicy, TokenPolicy
from solitaire_agents.sb3.shared_mlp import SharedMlpPolicy
from solitaire_env.env.common import make_spaces
from solitaire_env.env.options import EnvOptions
from solitaire_env.jit import Array
from solitaire_env.utils.checks import choice, whole_number

#: The built-in policies, by the names that files hold.
POLICY_CLASSES: dict[str, type[MaskableActorCriticPolicy]] = {
    "cards": CardPolicy,
    "mlp": MaskableActorCriticPolicy,
    "tokens": TokenPolicy,
    SHARED_MLP: SharedMlpPolicy,
}
#: A run under `VecNormalize` keeps these with its weights. The policy sees `(observation - mean) / deviation`, clipped.
NORMALIZER = ("normalizer/mean", "normalizer/deviation", "normalizer/clip")
_WRAPPED = (
    "was trained through a wrapper that changes observations, so it cannot play a bare Game: play the `policy` of the "
    "agent that train or resume returns on an environment with the same wrapper"
)


@dataclass(frozen=True)
class Shape:
    """The game, the observation and the built-in network that weights are for."""

    game: str
    observation: str
    policy: str
    width: int
    layers: int

    @property
    def policy_class(self) -> type[MaskableActorCriticPolicy]:
        """The SB3 class of the network."""
        return POLICY_CLASSES[self.policy]

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        """The keyword arguments that give that class its size."""
        if issubclass(self.policy_class, CardPolicy):
            return {"width": self.width, "layers": self.layers}
        return {"net_arch": [self.width] * self.layers}


def settings_of(policy: Any) -> dict[str, Any]:
    """The `policy`, `width` and `layers` of a built-in policy. It is empty for SB3's MLP, and for any other class."""
    name = next((name for name, kind in POLICY_CLASSES.items() if type(policy) is kind), "mlp")
    if name == SHARED_MLP:
        return {"policy": name, "width": max(policy.net_arch, default=1), "layers": len(policy.net_arch)}
    return {} if name == "mlp" else {"policy": name, "width": policy.width, "layers": policy.layers}


@dataclass(frozen=True)
class Network:
    """A policy's weights, and all that it takes to build the policy."""

    shape: Shape
    weights: dict[str, torch.Tensor]
    #: The user's own class in place of the shape's, and keyword arguments on top of the shape's.
    own_class: type[MaskableActorCriticPolicy] | None = None
    own_kwargs: Mapping[str, Any] | None = None
    #: What the policy saw, if a wrapper other than `VecNormalize` changed the observations.
    wrapped_space: spaces.Space[Any] | None = None

    @property
    def policy_class(self) -> type[MaskableActorCriticPolicy]:
        """The class of the policy."""
        return self.own_class or self.shape.policy_class

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        """The keyword arguments of the policy."""
        sized = self.own_class is None or issubclass(self.own_class, CardPolicy)
        return {**(self.shape.policy_kwargs if sized else {}), **(self.own_kwargs or {})}

    @property
    def policy_weights(self) -> dict[str, torch.Tensor]:
        """The weights without the statistics of `VecNormalize`."""
        return {name: tensor for name, tensor in self.weights.items() if name not in NORMALIZER}

    def build(self, to_train: bool = True) -> MaskableActorCriticPolicy:
        """A new SB3 policy with these weights. Unless it is `to_train`, a built-in one gets no optimiser."""
        # Torch takes over a second to import what its first optimiser needs.
        kwargs = self.policy_kwargs
        if not (to_train or self.own_class):
            kwargs["optimizer_class"] = lambda *_, **__: None
        observations, actions = make_spaces(EnvOptions.of(self.shape.game, {"observation": self.shape.observation}))
        seen = observations if self.wrapped_space is None else self.wrapped_space
        # New layers draw random numbers, which must not come out of a running training's stream.
        with torch.random.fork_rng(devices=[]):
            policy = self.policy_class(seen, actions, lambda _: 0.0, **kwargs)
        policy.load_state_dict(self.policy_weights)
        return policy

    def normalized(self, observations: Array) -> Array:
        """The observations as float64, scaled as the run's `VecNormalize` did if it had one."""
        if NORMALIZER[0] not in self.weights:
            return observations.astype(np.float64)
        mean, deviation, clip = (self.weights[name].numpy() for name in NORMALIZER)
        return np.asarray(np.clip((observations - mean) / deviation, -clip, clip), np.float64)

    def __reduce__(self) -> tuple[Any, ...]:
        # As NumPy arrays, since multiprocessing would send tensors through shared memory.
        others = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "weights"}
        return _from_arrays, (as_arrays(self.weights), others)


def _from_arrays(arrays: dict[str, Array], others: dict[str, Any]) -> Network:
    return Network(weights=as_tensors(arrays), **others)


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    """The tensors as NumPy arrays, which may share their memory."""
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def as_tensors(arrays: Mapping[str, Array]) -> dict[str, torch.Tensor]:
    """Copies of the arrays as tensors."""
    return {name: torch.tensor(array) for name, array in arrays.items()}


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], notes: dict[str, Any]) -> None:
    """Write tensors and JSON notes to a safetensors file, atomically."""
    write_arrays(path, as_arrays(tensors), notes)


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The tensors and the notes of a file from `write_tensors`."""
    arrays, notes = read_arrays(path)
    return as_tensors(arrays), notes


def save_weights(path: Path, network: Network, steps: int) -> None:
    """Write a network that has been trained for `steps`."""
    own = record_policy(network.own_class, network.own_kwargs)
    if network.wrapped_space is not None:
        own["wrapped"] = True
    notes = {"shape": asdict(network.shape), "steps": steps}
    if own:
        notes["own"] = own
    write_tensors(path, network.weights, notes)


def load_weights(
    path: Path,
    game_id: str,
    observation: str | None,
    policy: type[MaskableActorCriticPolicy] | None = None,
    policy_kwargs: Mapping[str, Any] | None = None,
) -> Network:
    """Read weights for this game, and for this observation if one is asked for.

    `policy` and `policy_kwargs` are those that `train` was given, as far as the file could not hold them.
    """
    tensors, notes = read_tensors(path)
    try:
        shape = Shape(**notes["shape"])
        own = dict(notes.get("own", {}))
        own["policy_kwargs"] = dict(own.get("policy_kwargs", {}))
        choice("policy", shape.policy, POLICY_CLASSES)
        whole_number("width", shape.width, 1, MAX_WIDTH)
        whole_number("layers", shape.layers, 1, MAX_LAYERS)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} does not describe a policy: load a run's folder or its policy.safetensors") from None
    if shape.game != game_id:
        raise ValueError(f"{path} holds weights for {shape.game}, not for {game_id}")
    if observation not in (None, shape.observation):
        raise ValueError(f"{path} holds weights for observation={shape.observation!r}, not {observation!r}")
    if own.get("wrapped"):
        raise ValueError(f"{path} {_WRAPPED}")
    own_kwargs = recall_policy(own, policy, policy_kwargs, path)
    if policy is None and issubclass(shape.policy_class, CardPolicy):
        own_kwargs = legacy.without_ignored_keywords(own_kwargs)
    network = Network(shape, tensors, policy, own_kwargs or None)
    try:
        network.build(to_train=False)
    except (RuntimeError, TypeError, ValueError):
        cause = "is damaged" if policy is None else f"is damaged, or {policy.__name__} has changed"
        raise ValueError(f"{path} {cause}: its weights do not fit the policy that it describes") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"{path} is damaged: some of its weights are not numbers")
    return network
