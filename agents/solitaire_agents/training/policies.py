"""What the learners of SB3 policies share: a policy's part of a checkpoint, and its evaluation."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv

from solitaire_agents.sb3.policy_files import as_arrays
from solitaire_agents.sb3.vec_env import make_vec_env
from solitaire_agents.training.held_out import FIRST_SEED
from solitaire_agents.training.plans import Plan
from solitaire_env.jit import Array


def policy_state(policy: Any) -> dict[str, Array]:
    """A policy's weights and its optimiser's state, under names that begin with "policy/" and "optimizer/"."""
    tensors = {f"policy/{name}": tensor for name, tensor in policy.state_dict().items()}
    for index, moments in policy.optimizer.state_dict()["state"].items():
        kept = {name: value for name, value in moments.items() if value is not None}
        tensors |= {f"optimizer/{index}/{name}": torch.as_tensor(value) for name, value in kept.items()}
    return as_arrays(tensors)


def restore_policy(policy: Any, checkpoint: Mapping[str, Array]) -> None:
    """Load the `policy_state` that a checkpoint holds."""
    weights, optimizer = {}, policy.optimizer.state_dict()
    for key, array in checkpoint.items():
        match key.split("/"):
            case ["policy", name]:
                weights[name] = torch.tensor(array)
            case ["optimizer", index, name]:
                optimizer["state"].setdefault(int(index), {})[name] = torch.tensor(array)
    policy.load_state_dict(weights)
    policy.optimizer.load_state_dict(optimizer)


def evaluate_policy(policy: Any, plan: Plan, wrap: Callable[[VecEnv], VecEnv] | None = None) -> tuple[float, float]:
    """The win rate and the mean cards of a maskable policy's likeliest moves, on a batch of held-out deals."""
    count = plan.settings.eval_games
    deals = "winnable" if plan.options["deals"] == "winnable" else "random"
    seen = {"observation": plan.options["observation"], "reward": plan.options["reward"], "no_repeat": True}
    games = make_vec_env(plan.game_id, count, FIRST_SEED, deals=deals, **seen, **plan.rule_options)
    games.batch.skip_forced = plan.settings.skip_forced
    env = games if wrap is None else wrap(games)
    observations, playing = env.reset(), np.arange(count)
    won, cards = np.zeros(count), np.zeros(count)
    while len(playing):
        masks = games.action_masks()
        # A game that has ended is dealt again, and plays any legal move until all have ended.
        actions = masks.argmax(1)
        actions[playing], _ = policy.predict(
            rows_of(observations, playing), deterministic=True, action_masks=masks[playing]
        )
        observations, _, dones, infos = env.step(actions)
        for index in playing[dones[playing]].tolist():
            won[index], cards[index] = infos[index]["is_success"], infos[index]["cards"]
        playing = playing[~dones[playing]]
    return float(won.mean()), float(cards.mean())


def rows_of(observations: Any, chosen: Any) -> Any:
    """The chosen rows of a batch of observations, which may be a dict of batches."""
    if isinstance(observations, dict):
        return {key: value[chosen] for key, value in observations.items()}
    return observations[chosen]
