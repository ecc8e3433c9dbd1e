"""Masked PPO in plain PyTorch, in one file, to copy and change. It needs no Stable-Baselines3.

    python -m solitaire_agents.examples.ppo
    python -m solitaire_agents.examples.ppo ShadyLanesEasy-v0

It trains on `gym.make_vec`, and ends by scoring its network beside `greedy`, through `NetworkAgent`.
"""

import argparse
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from solitaire_agents import NetworkAgent, compare, evaluate, table
from solitaire_env import Game
from solitaire_env.games import TASKS

GAMES, ROLLOUT_STEPS = 128, 32  # Each update learns from this many steps of this many games.
EPOCHS, MINIBATCHES = 2, 8
LEARNING_RATE, DISCOUNT, GAE_LAMBDA = 2e-3, 0.995, 0.9
CLIP, VALUE_WEIGHT, ENTROPY_WEIGHT, MOST_GRADIENT = 0.2, 0.5, 0.01, 0.5
REWARD_SCALE = 0.05  # The env gives 1 for each card that goes home.
STEP_COST = 0.1  # In cards. Without it, a policy that is sure to win may put the win off for ever.
WIDTH, MATCH_WIDTH = 48, 16
#: The env's seeds start here, clear of those on which `evaluate` deals.
FIRST_SEED = 2**64


class Network(nn.Module):
    """Reads every pile with the same weights, which learns far faster than a plain MLP.

    The features are a row for each pile, and then some for the whole table. The actions are, for each source, a move
    to each tableau pile and one to the foundations; the last action is the draw or the redeal.
    """

    def __init__(self, game_id: str) -> None:
        super().__init__()
        definition = Game(game_id).definition
        self.rows, self.columns, table_features = definition.FEATURE_SHAPE
        self.targets, self.sources = definition.PILES, definition.ACTIONS // (definition.PILES + 1)
        self.pile = nn.Linear(self.columns, WIDTH)
        self.place = nn.Parameter(torch.zeros(self.rows, WIDTH))
        self.table = nn.Sequential(nn.Linear(WIDTH + table_features, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.move = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2 * MATCH_WIDTH + 1))
        self.turn_and_value = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 2))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of all actions, and the value, for each game."""
        split = self.rows * self.columns
        piles = (self.pile(observations[:, :split].reshape(-1, self.rows, self.columns)) + self.place).relu()
        whole = self.table(torch.cat([piles.sum(1) / self.rows**0.5, observations[:, split:]], 1))
        as_source, as_target, home = self.move(piles + whole[:, None]).split(MATCH_WIDTH, 2)
        onto_piles = as_source[:, : self.sources] @ as_target[:, : self.targets].mT / MATCH_WIDTH**0.5
        turn, value = self.turn_and_value(whole).unbind(1)
        moves = torch.cat([onto_piles, home[:, : self.sources]], 2).flatten(1)
        return torch.cat([moves, turn[:, None]], 1), value


def masked(logits: Tensor, masks: Tensor) -> Any:
    """The policy: a softmax over the actions that the mask allows."""
    return Categorical(logits=logits.masked_fill(~masks, -1e8), validate_args=False)


def train(game_id: str, steps: int, seed: int, head_start: int = 0) -> Network:
    """Train a new network for about `steps` steps."""
    torch.manual_seed(seed)
    # Without no_repeat, a policy learns to hop between two piles for ever. With SameStep, no step is spent on a reset.
    envs = gym.make_vec(game_id, GAMES, head_start=head_start, no_repeat=True, autoreset_mode="SameStep")
    network = Network(game_id)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5, fused=True)
    observations, info = envs.reset(seed=FIRST_SEED + seed * GAMES)
    recent_wins: deque[bool] = deque(maxlen=200)
    updates = max(1, steps // (GAMES * ROLLOUT_STEPS))

    for update in range(updates):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)

        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT_STEPS):
                seen, masks = torch.tensor(observations), torch.tensor(info["action_mask"], dtype=torch.bool)
                logits, values = network(seen)
                policy = masked(logits, masks)
                actions = policy.sample()
                observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
                # A game that meets the step limit counts as lost, here as in `evaluate`.
                ended = terminated | truncated
                if ended.any():
                    recent_wins.extend(info["final_info"]["is_success"][ended])
                gains = torch.tensor(REWARD_SCALE * (rewards - STEP_COST), dtype=torch.float32)
                rollout.append((seen, masks, actions, policy.log_prob(actions), values, gains, torch.tensor(ended)))
            next_values = network(torch.tensor(observations))[1]
        seen, masks, actions, old_log_probs, values, gains, ends = map(torch.stack, zip(*rollout, strict=True))

        # Generalised advantage estimation, from the last step back.
        advantages, running = torch.zeros_like(values), torch.zeros(GAMES)
        for step in reversed(range(ROLLOUT_STEPS)):
            discount = DISCOUNT * ~ends[step]
            running = gains[step] + discount * (next_values + GAE_LAMBDA * running) - values[step]
            advantages[step], next_values = running, values[step]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        batch = [each.flatten(0, 1) for each in (seen, masks, actions, old_log_probs, advantages, returns)]

        for _ in range(EPOCHS):
            for rows in torch.randperm(GAMES * ROLLOUT_STEPS).chunk(MINIBATCHES):
                seen, masks, actions, old_log_probs, advantages, returns = (each[rows] for each in batch)
                logits, values = network(seen)
                policy = masked(logits, masks)
                ratios = (policy.log_prob(actions) - old_log_probs).exp()
                gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages)
                loss = -gain + VALUE_WEIGHT * (values - returns) ** 2 - ENTROPY_WEIGHT * policy.entropy()
                optimizer.zero_grad()
                loss.mean().backward()
                nn.utils.clip_grad_norm_(network.parameters(), MOST_GRADIENT)
                optimizer.step()

        if update % 10 == 9 and recent_wins:
            print(f"{(update + 1) * GAMES * ROLLOUT_STEPS:,} steps: {np.mean(recent_wins):.0%} won", flush=True)
    envs.close()
    return network


def main(argv: list[str] | None = None) -> None:
    """Train, and then score the network on the benchmark deals."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "game", nargs="?", default="Indefatigable-v0", choices=["Indefatigable-v0", "ShadyLanes-v0", *TASKS]
    )
    parser.add_argument("--head-start", type=int, help="ranks that start at home (default 0)")
    parser.add_argument("--steps", type=int, default=400_000, help="steps of training (default 400000)")
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights and the deals (default 0)")
    parser.add_argument("--games", type=int, default=1000, help="deals in the closing table (default 1000)")
    args = parser.parse_args(argv)
    torch.set_num_threads(1)  # The network is too small to gain from more.
    head_start = args.head_start or Game(args.game).options.get("head_start", 0)  # A task has its own.
    network = train(args.game, args.steps, args.seed, head_start)

    agent = NetworkAgent(lambda observations, masks: network(torch.from_numpy(observations))[0], name="my ppo")
    greedy, mine = (evaluate(each, args.game, games=args.games, head_start=head_start) for each in ("greedy", agent))
    print(table([greedy, mine]), compare(mine, greedy), sep="\n")


if __name__ == "__main__":
    main()
