"""AlphaZero in plain PyTorch, in one file, to copy and change. It needs no Stable-Baselines3.

    python agents/examples/alphazero.py
    python agents/examples/alphazero.py ShadyLanesMedium-v0 --minutes 10

A network plays against the deck through `tree_search`, and learns to predict what the search finds. The script ends
by scoring it on the benchmark deals, alone and with search.
"""

import argparse
import time
from collections import deque

import numpy as np
import torch
from torch import Tensor, nn

from solitaire_agents import NetworkAgent, SearchResult, TreeSearchAgent, evaluate, table, tree_search
from solitaire_env import States

GAMES = 256  # Played side by side.
ROUND_MOVES = 16  # In each game, between two bouts of learning.
SIMULATIONS = 8  # For each move of self-play.
VALUE_WEIGHT = 0.5  # How far the search's values overrule the policy.
REPLAY_ROUNDS = 8  # The network learns from this many of the latest rounds.
UPDATES = 40  # After each round.
BATCH_SIZE = 256
LEARNING_RATE = 3e-3
TD_LAMBDA = 0.8
MOVE_COST = 0.02  # In cards. Without it, a player that is sure to win may put the win off for ever.
MAX_MOVES = 400  # A game is cut off after this many.
VALUE_SCALE = 5.0  # The cards that one unit of the value head stands for.
WIDTH = 48
MATCH_WIDTH = 16


class Network(nn.Module):
    """Reads every pile with the same weights, which learns far faster than a plain MLP.

    The features are a row for each pile, and then some for the whole table. The actions are, for each source, a move
    to each tableau pile and one to the foundations; the last action is the draw or the redeal.
    """

    def __init__(self, states: States) -> None:
        super().__init__()
        definition = states.definition
        self.rows, self.columns, table_features = definition.FEATURE_SHAPE
        self.targets = definition.PILES
        self.sources = definition.ACTIONS // (definition.PILES + 1)
        self.first_guess = float(states.cards.mean() + definition.CARDS) / 2
        self.pile = nn.Linear(self.columns, WIDTH)
        self.place = nn.Parameter(torch.zeros(self.rows, WIDTH))
        self.table = nn.Sequential(nn.Linear(self.rows * WIDTH + table_features, 2 * WIDTH), nn.ReLU())
        self.context = nn.Linear(2 * WIDTH, WIDTH)
        self.move = nn.Linear(WIDTH, 2 * MATCH_WIDTH + 1)
        self.turn_and_value = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of all actions, and the cards expected at home when the game ends."""
        split = self.rows * self.columns
        piles = (self.pile(observations[:, :split].reshape(-1, self.rows, self.columns)) + self.place).relu()
        whole = self.table(torch.cat([piles.flatten(1), observations[:, split:]], 1))
        sources = (piles[:, : self.sources] + self.context(whole)[:, None]).relu()
        as_source, as_target, home = self.move(sources).split(MATCH_WIDTH, 2)
        onto_piles = as_source @ as_target[:, : self.targets].mT / MATCH_WIDTH**0.5
        turn, value = self.turn_and_value(whole).unbind(1)
        logits = torch.cat([torch.cat([onto_piles, home], 2).flatten(1), turn[:, None]], 1)
        return logits, self.first_guess + VALUE_SCALE * value


class SelfPlay:
    """Games that a network plays by search. One that ends is replaced by a new deal."""

    def __init__(self, task: str, seed: int) -> None:
        self.task = task
        self.rng = np.random.default_rng(seed)
        self.states = self.deal()
        self.move_counts = np.zeros(GAMES, int)
        self.recent_wins: deque[bool] = deque(maxlen=500)

    def deal(self) -> States:
        """Deal a new set of games at random."""
        return States.deal(self.task, GAMES, seed=int(self.rng.integers(2**63)))

    def search(self, network: Network) -> SearchResult:
        """Search from the current position of every game."""
        seed = int(self.rng.integers(2**63))
        return tree_search(network, self.states, SIMULATIONS, seed, value_weight=VALUE_WEIGHT)

    def play_round(self, network: Network) -> list[Tensor]:
        """Play `ROUND_MOVES` in every game. Return the observations, the masks and the two targets, a row a move."""
        steps = []
        for _ in range(ROUND_MOVES):
            result = self.search(network)
            # Moves are drawn from the improved policy, so that the network also learns what the others lead to.
            after = self.states.step((result.policy / self.rng.exponential(size=result.policy.shape)).argmax(1))
            self.move_counts += 1
            ended = after.won | after.lost | (self.move_counts == MAX_MOVES)
            seen = (self.states.observe(), self.states.action_masks())
            steps.append((*seen, result.policy, result.values, ended, after.cards))
            self.recent_wins.extend(after.won[ended])
            self.move_counts[ended] = 0
            self.states = States.concatenate([after, self.deal()])[np.arange(GAMES) + np.where(ended, GAMES, 0)]
        observations, masks, policies, values, ends, cards = map(np.stack, zip(*steps, strict=True))

        # A value's target is a blend of the search's later values and the game's result, from the last move back.
        targets = np.empty_like(values)
        future = self.search(network).values
        for step in reversed(range(ROUND_MOVES)):
            outcome = np.where(ends[step], cards[step], future) - MOVE_COST
            future = targets[step] = (1 - TD_LAMBDA) * values[step] + TD_LAMBDA * outcome
        has_choice = masks.sum(2) > 1
        return [torch.from_numpy(column[has_choice]) for column in (observations, masks, policies, targets)]


def train(task: str, minutes: float, seed: int) -> Network:
    """Train a new network for so many minutes of the processor's time."""
    torch.manual_seed(seed)
    games = SelfPlay(task, seed)
    network = Network(games.states)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    replay: deque[list[Tensor]] = deque(maxlen=REPLAY_ROUNDS)
    start = time.process_time()
    progress = 0.0
    rounds = 0

    while progress < 1:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - progress)
        replay.append(games.play_round(network))
        observations, masks, policies, targets = map(torch.cat, zip(*replay, strict=True))
        for rows in torch.randint(len(targets), (UPDATES, BATCH_SIZE)):
            logits, values = network(observations[rows])
            policy_loss = nn.functional.cross_entropy(logits.masked_fill(~masks[rows], -1e8), policies[rows])
            value_loss = ((values - targets[rows]) / VALUE_SCALE).square().mean()
            optimizer.zero_grad()
            (policy_loss + value_loss).backward()
            optimizer.step()

        rounds += 1
        progress = (time.process_time() - start) / (60 * minutes)
        if rounds % 20 == 0:
            moves = rounds * ROUND_MOVES * GAMES
            print(
                f"{progress * minutes:.1f} minutes, {moves:,} moves: {np.mean(games.recent_wins):.0%} won", flush=True
            )
    return network


def main(argv: list[str] | None = None) -> None:
    """Train, and then score the network on the benchmark deals."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", nargs="?", default="ShadyLanesEasy-v0", help="a task or game (default %(default)s)")
    parser.add_argument("--minutes", type=float, default=2, help="processor time to train for (default 2)")
    parser.add_argument("--seed", type=int, default=0, help="seeds the weights and the deals (default 0)")
    parser.add_argument("--games", type=int, default=1000, help="deals in the closing table (default 1000)")
    args = parser.parse_args(argv)
    if not args.minutes > 0:
        parser.error("--minutes must be above 0")
    torch.set_num_threads(1)  # The network is too small to gain from more.

    alone = NetworkAgent(train(args.task, args.minutes, args.seed), name="alphazero")
    agents = (alone, TreeSearchAgent(alone, simulations=32))
    print(table([evaluate(agent, args.task, games=args.games) for agent in agents]))


if __name__ == "__main__":
    main()
