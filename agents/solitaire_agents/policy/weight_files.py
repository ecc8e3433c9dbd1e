"""Policies as safetensors files. A file describes itself, and loading one runs no pickle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from solitaire_agents.policy.card_policy import CardPolicy
from solitaire_agents.policy.shape import MOST_LAYERS, MOST_WIDTH, POLICIES
from solitaire_env._shared.checks import choice, whole_number
from solitaire_env._shared.files import check_format, replacing
from solitaire_env.env.common import make_spaces
from solitaire_env.env.options import EnvOptions

FORMAT = 1
MAX_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Shape:
    """What it takes to build a policy that weights fit."""

    game: str
    observation: str
    policy: str
    width: int
    layers: int

    @property
    def policy_class(self) -> type[MaskableActorCriticPolicy]:
        return CardPolicy if self.policy == "cards" else MaskableActorCriticPolicy

    @property
    def policy_kwargs(self) -> dict[str, Any]:
        if self.policy == "cards":
            return {"width": self.width, "layers": self.layers}
        return {"net_arch": [self.width] * self.layers}


@dataclass(frozen=True)
class Network:
    shape: Shape
    weights: dict[str, torch.Tensor]

    def build(self) -> MaskableActorCriticPolicy:
        spaces = make_spaces(EnvOptions.of(self.shape.game, {"observation": self.shape.observation}))
        # New layers draw random numbers, which must not come out of a running training's stream.
        with torch.random.fork_rng(devices=[]):
            policy = self.shape.policy_class(*spaces, lambda _: 0.0, **self.shape.policy_kwargs)
        policy.load_state_dict(self.weights)
        return policy


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], notes: dict[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as temporary:
        temporary.write_bytes(save(plain, {"solitaire": json.dumps({"format": FORMAT} | notes)}))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is over the limit of 2 GB")
        with safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {}).get("solitaire", "null"))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} is cut off, damaged or not a safetensors file ({error})") from None
    if not isinstance(notes, dict):
        raise ValueError(f"{path} was not written by solitaire train")
    check_format(str(path), notes.get("format"), FORMAT)
    return tensors, notes


def save_weights(path: Path, network: Network, steps: int) -> None:
    write_tensors(path, network.weights, {"shape": asdict(network.shape), "steps": steps})


def load_weights(path: Path, game_id: str, observation: str | None) -> Network:
    """Read weights for this game, and for this observation if one is asked for."""
    tensors, notes = read_tensors(path)
    try:
        shape = Shape(**notes["shape"])
        choice("policy", shape.policy, POLICIES)
        whole_number("width", shape.width, 1, MOST_WIDTH)
        whole_number("layers", shape.layers, 1, MOST_LAYERS)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{path} does not describe a policy: load a run's folder or its policy.safetensors") from None
    if shape.game != game_id:
        raise ValueError(f"{path} holds weights for {shape.game}, not for {game_id}")
    if observation not in (None, shape.observation):
        raise ValueError(f"{path} holds weights for observation={shape.observation!r}, not {observation!r}")
    network = Network(shape, tensors)
    try:
        network.build()
    except (RuntimeError, TypeError, ValueError):
        raise ValueError(f"{path} is damaged: its weights do not fit the policy that it describes") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"{path} is damaged: some of its weights are not numbers")
    return network
