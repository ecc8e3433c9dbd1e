"""Masked PPO in plain PyTorch, in one file, to copy and change. It needs no Stable-Baselines3.

    python agents/examples/ppo.py
    python agents/examples/ppo.py ShadyLanesEasy-v0

It trains on `gym.make_vec`, and ends by scoring its network beside `greedy`, through `NetworkAgent`.
"""

import argparse
from collections import deque
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from solitaire_agents import NetworkAgent, compare, evaluate, table
from solitaire_env import Game

NUM_ENVS = 128
ROLLOUT_STEPS = 32  # Each update learns from this many steps of every env.
EPOCHS = 2
MINIBATCHES = 8
LEARNING_RATE = 2e-3  # It falls to 0 over the run.
GAMMA = 0.995
GAE_LAMBDA = 0.9
CLIP_RANGE = 0.2
VALUE_COEF = 0.5
ENTROPY_COEF = 0.01
MAX_GRAD_NORM = 0.5
REWARD_SCALE = 0.05  # The env gives 1 for each card that goes home.
STEP_COST = 0.1  # In cards. Without it, a policy that is sure to win may put the win off for ever.
WIDTH = 48
MATCH_WIDTH = 16
FIRST_SEED = 2**64  # The env's seeds start here, clear of those on which `evaluate` deals.


class Network(nn.Module):
    """Reads every pile with the same weights, which learns far faster than a plain MLP.

    The features are a row for each pile, and then some for the whole table. The actions are, for each source, a move
    to each tableau pile and one to the foundations; the last action is the draw or the redeal.
    """

    def __init__(self, game_id: str) -> None:
        super().__init__()
        definition = Game(game_id).definition
        self.rows, self.columns, table_features = definition.FEATURE_SHAPE
        self.targets = definition.PILES
        self.sources = definition.ACTIONS // (definition.PILES + 1)
        self.pile = nn.Linear(self.columns, WIDTH)
        self.place = nn.Parameter(torch.zeros(self.rows, WIDTH))
        self.table = nn.Sequential(nn.Linear(WIDTH + table_features, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.move = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2 * MATCH_WIDTH + 1))
        self.turn_and_value = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 2))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of all actions, and the value, for each game."""
        split = self.rows * self.columns
        pile_features = observations[:, :split].reshape(-1, self.rows, self.columns)
        piles = (self.pile(pile_features) + self.place).relu()
        summary = self.table(torch.cat([piles.sum(1) / self.rows**0.5, observations[:, split:]], 1))

        # A move between two piles scores by how well its source matches its target.
        as_source, as_target, to_foundation = self.move(piles + summary[:, None]).split(MATCH_WIDTH, 2)
        to_piles = as_source[:, : self.sources] @ as_target[:, : self.targets].mT / MATCH_WIDTH**0.5
        moves = torch.cat([to_piles, to_foundation[:, : self.sources]], 2).flatten(1)
        turn, value = self.turn_and_value(summary).unbind(1)
        return torch.cat([moves, turn[:, None]], 1), value


class Batch(NamedTuple):
    """What an update learns from, with a row for each step of each env."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


def masked_policy(logits: Tensor, masks: Tensor) -> Any:
    """Return a `Categorical`, whose methods torch leaves untyped: a softmax over the actions that the mask allows."""
    return Categorical(logits=logits.masked_fill(~masks, -1e8), validate_args=False)


def estimate_advantages(rewards: Tensor, values: Tensor, dones: Tensor, last_values: Tensor) -> Tensor:
    """Return generalised advantage estimates. The first three tensors have a row for each step, and a column an env."""
    advantages = torch.zeros_like(values)
    next_advantages = torch.zeros_like(last_values)
    next_values = last_values
    for step in reversed(range(len(values))):
        discounts = torch.where(dones[step], 0.0, GAMMA)
        advantages[step] = rewards[step] + discounts * (next_values + GAE_LAMBDA * next_advantages) - values[step]
        next_advantages = advantages[step]
        next_values = values[step]
    return advantages


def learn(network: Network, optimizer: torch.optim.Optimizer, batch: Batch) -> None:
    """Take a few passes of gradient steps on PPO's clipped loss."""
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(batch.actions)).chunk(MINIBATCHES):
            minibatch = Batch(*(tensor[rows] for tensor in batch))
            logits, values = network(minibatch.observations)
            policy = masked_policy(logits, minibatch.masks)
            ratios = (policy.log_prob(minibatch.actions) - minibatch.log_probs).exp()
            clipped_ratios = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
            policy_loss = -torch.min(ratios * minibatch.advantages, clipped_ratios * minibatch.advantages)
            value_loss = (values - minibatch.returns) ** 2
            loss = policy_loss + VALUE_COEF * value_loss - ENTROPY_COEF * policy.entropy()

            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRAD_NORM)
            optimizer.step()


def train(game_id: str, steps: int, seed: int, head_start: int = 0) -> Network:
    """Train a new network for about `steps` steps."""
    torch.manual_seed(seed)
    # With SameStep, no step is spent on a reset.
    envs = gym.make_vec(game_id, NUM_ENVS, head_start=head_start, autoreset_mode="SameStep")
    network = Network(game_id)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5, fused=True)
    observation, info = envs.reset(seed=FIRST_SEED + seed * NUM_ENVS)
    recent_wins: deque[bool] = deque(maxlen=200)
    updates = max(1, steps // (NUM_ENVS * ROLLOUT_STEPS))

    for update in range(updates):
        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT_STEPS):
                inputs = torch.tensor(observation)
                mask = torch.tensor(info["action_mask"], dtype=torch.bool)
                logits, value = network(inputs)
                policy = masked_policy(logits, mask)
                action = policy.sample()
                observation, cards, terminated, truncated, info = envs.step(action.numpy())
                # A game that meets the step limit counts as lost, here as in `evaluate`.
                done = terminated | truncated
                if done.any():
                    recent_wins.extend(info["final_info"]["is_success"][done])
                reward = torch.tensor(REWARD_SCALE * (cards - STEP_COST), dtype=torch.float32)
                rollout.append((inputs, mask, action, policy.log_prob(action), value, reward, torch.tensor(done)))
            _, last_values = network(torch.tensor(observation))

        observations, masks, actions, log_probs, values, rewards, dones = map(torch.stack, zip(*rollout, strict=True))
        advantages = estimate_advantages(rewards, values, dones, last_values)
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        tensors = (observations, masks, actions, log_probs, advantages, returns)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        learn(network, optimizer, Batch(*(tensor.flatten(0, 1) for tensor in tensors)))

        if update % 10 == 9 and recent_wins:
            print(f"{(update + 1) * NUM_ENVS * ROLLOUT_STEPS:,} steps: {np.mean(recent_wins):.0%} won", flush=True)
    envs.close()
    return network


def main(argv: list[str] | None = None) -> None:
    """Train, and then score the network on the benchmark deals."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    ids = [game_id for game_id, spec in gym.registry.items() if str(spec.entry_point).startswith("solitaire_env")]
    parser.add_argument("game", nargs="?", default="Indefatigable-v0", choices=ids)
    parser.add_argument("--head-start", type=int, help="ranks that start at home (default 0, or the task's)")
    parser.add_argument("--steps", type=int, default=400_000, help="steps of training (default 400000)")
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights and the deals (default 0)")
    parser.add_argument("--games", type=int, default=1000, help="deals in the closing table (default 1000)")
    args = parser.parse_args(argv)
    head_start = args.head_start
    if head_start is None:
        head_start = Game(args.game).options.get("head_start", 0)

    torch.set_num_threads(1)  # The network is too small to gain from more.
    network = train(args.game, args.steps, args.seed, head_start)

    agent = NetworkAgent(lambda observations, masks: network(torch.from_numpy(observations))[0], name="my ppo")
    greedy = evaluate("greedy", args.game, games=args.games, head_start=head_start)
    mine = evaluate(agent, args.game, games=args.games, head_start=head_start)
    print(table([greedy, mine]))
    print(compare(mine, greedy))


if __name__ == "__main__":
    main()
