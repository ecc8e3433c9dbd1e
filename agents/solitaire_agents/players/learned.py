"""Agents that play a neural policy: its likeliest move among those that lead somewhere new."""

import hashlib
import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from solitaire_agents.players.base import Agent, fresh_actions
from solitaire_agents.policy.weight_files import Network
from solitaire_env import Game
from solitaire_env.env.common import make_spaces
from solitaire_env.env.options import EnvOptions
from solitaire_env.jit import Array


def _digest(tensors: Iterable[torch.Tensor]) -> str:
    data = b"".join(tensor.detach().cpu().float().numpy().tobytes() for tensor in tensors)
    return f"weights {hashlib.sha256(data).hexdigest()[:12]}"


def _masks(games: Sequence[Game], game_id: str) -> Array:
    choices = [fresh_actions(game) for game in games]
    masks = np.zeros((len(games), games[0].definition.ACTIONS), np.bool_)
    for mask, game, actions in zip(masks, games, choices, strict=True):
        if game.id != game_id:
            raise ValueError(f"this agent's weights are for {game_id}, not for {game.id}")
        mask[actions] = True
    return masks


class PolicyAgent(Agent):
    """Trained weights, shipped or from a run."""

    def __init__(self, network: Network, name: str = "ppo", seed: int = 0) -> None:
        super().__init__(seed)
        self.network, self.name = network, name
        self.version = _digest(network.weights[key] for key in sorted(network.weights))
        self._exact = network.build().double()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (
            self.network.shape,
            {k: v.numpy() for k, v in self.network.weights.items()},
            self.name,
            self.seed,
        )

    @property
    def policy(self) -> MaskableActorCriticPolicy:
        """A new SB3 policy with these weights."""
        return self.network.build()

    def act(self, game: Game) -> str:
        return self.act_batch([game])[0]

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        actions = self._logits(games).argmax(1).tolist() if games else []
        return [games[0].definition.MOVES[action] for action in actions]

    def probabilities(self, game: Game) -> dict[str, float]:
        """The policy's probability of each move that it considers, the highest first."""
        logits = self._logits([game])[0]
        odds = np.exp(logits - logits.max())
        order = np.argsort(-logits, kind="stable")[: np.isfinite(logits).sum()]
        return {game.definition.MOVES[action]: float(odds[action] / odds.sum()) for action in order}

    def _logits(self, games: Sequence[Game]) -> Array:
        masks = _masks(games, self.network.shape.game)
        logits, undecided = np.zeros(masks.shape), np.flatnonzero(masks.sum(1) > 1)
        if len(undecided):
            seen = np.stack([games[index].observe(self.network.shape.observation) for index in undecided.tolist()])
            with torch.no_grad():
                latent = self._exact.mlp_extractor.forward_actor(torch.from_numpy(seen).double())
                # The last bits depend on the size of the batch. In double precision, rounding removes them.
                logits[undecided] = self._exact.action_net(latent).numpy().round(6)
        return np.where(masks, logits, -np.inf)


def _unpack(shape: Any, arrays: dict[str, Array], name: str, seed: int) -> PolicyAgent:
    return PolicyAgent(Network(shape, {key: torch.tensor(array) for key, array in arrays.items()}), name, seed)


class ModelAgent(Agent):
    """A user's SB3 model or policy. One that takes no masks is given none, and may play illegal moves."""

    def __init__(self, model: Any, game_id: str, observation: str | None) -> None:
        super().__init__()
        self._policy, self._game_id, self.name = getattr(model, "policy", model), game_id, type(model).__name__
        self.version = _digest(self._policy.parameters())
        self._masked = "action_masks" in inspect.signature(self._policy.predict).parameters
        normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
        self._normalize = normalizer.normalize_obs if normalizer else np.asarray
        for each in [observation] if observation else ["features", "cards"]:
            observations, actions = make_spaces(EnvOptions.of(game_id, {"observation": each}))
            if (model.observation_space.shape, model.action_space) == (observations.shape, actions):
                self._observation = each
                return
        raise ValueError(
            f"this model was made for another game or observation: it has observations of shape "
            f"{model.observation_space.shape} and {model.action_space}, which do not fit {game_id}"
        )

    def act(self, game: Game) -> str:
        return self.act_batch([game])[0]

    def act_batch(self, games: Sequence[Game]) -> list[str]:
        masks = {"action_masks": _masks(games, self._game_id)} if self._masked else {}
        seen = self._normalize(np.stack([game.observe(self._observation) for game in games]))
        actions, _ = self._policy.predict(seen, deterministic=True, **masks)
        return [games[0].definition.MOVES[action] for action in actions.tolist()]
