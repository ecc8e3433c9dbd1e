"""PPO with action masks in RLlib, to copy and change. It needs the `rllib` extra.

    python agents/examples/rllib.py indefatigable
    python agents/examples/rllib.py shady-lanes-easy --ray head:6379 --runners 32

It trains on remote env runners, and ends by scoring itself beside random play. Without `--ray` it starts a private
cluster on this machine, through loopback.py, so copy that file too.
"""

import argparse
import time
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune.registry import register_env

from loopback import loopback_cluster
from solitaire_agents import NetworkAgent, compare, evaluate, table
from solitaire_agents.networks.piles import PileNetwork
from solitaire_env import DictObservation, Game

#: Rewards are scaled down, to keep the value loss from swamping the policy's.
REWARD_SCALE = 0.1
#: The logit of a masked action. It is finite, since minus infinity would make the entropy NaN.
MASKED_LOGIT = -1e9
#: Training games are cut off here, so that little time goes on those that lead nowhere.
STEP_LIMIT = 300


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """The pile network, with a very low logit for each masked action."""

    def setup(self) -> None:
        self.network = PileNetwork(Game(self.model_config["game"]).definition, width=48, layers=1)
        self.value = torch.nn.Linear(self.network.latent_dim_vf, 1)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        logits, summary = self.network(batch[Columns.OBS]["observations"])
        masked = logits.masked_fill(batch[Columns.OBS]["action_mask"] == 0, MASKED_LOGIT)
        return {Columns.ACTION_DIST_INPUTS: masked, Columns.EMBEDDINGS: summary}

    def _forward_exploration(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        with torch.no_grad():
            return {Columns.ACTION_DIST_INPUTS: self._forward(batch)[Columns.ACTION_DIST_INPUTS]}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        summary = self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings
        return self.value(summary).squeeze(-1)


def make_env(config: dict[str, Any]) -> gym.Env[Any, Any]:
    """Make one env, for the `game` and the rule options in `config`. An illegal action raises an error."""
    options = {name: value for name, value in config.items() if name != "game"}
    env = gym.make(config["game"], illegal="raise", max_episode_steps=STEP_LIMIT, **options)
    return DictObservation(gym.wrappers.TransformReward(env, lambda reward: REWARD_SCALE * float(reward)))


def train(game_id: str, options: dict[str, Any], runners: int, minutes: float) -> NetworkAgent:
    """Train a new network, on the cluster that this process has joined.

    Args:
        game_id: The game.
        options: Its rule options.
        runners: How many remote env runners collect games. Each takes one of the cluster's cores.
        minutes: When to stop. The iteration under way is finished first.

    Returns:
        An agent that plays the network's likeliest moves.
    """
    register_env("solitaire", make_env)
    config = (
        PPOConfig()
        .environment("solitaire", env_config={"game": game_id, **options}, disable_env_checking=True)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=16, sample_timeout_s=300)
        .fault_tolerance(restart_failed_env_runners=False)
        .training(
            train_batch_size_per_learner=2048,
            minibatch_size=256,
            num_epochs=3,
            lr=1e-3,
            gamma=0.99,
            lambda_=0.8,
            entropy_coeff=0.01,
            use_kl_loss=False,
            clip_param=0.2,
            grad_clip=0.5,
        )
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule, model_config={"game": game_id}))
    )
    algorithm = config.build_algo()
    try:
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            result = algorithm.train()["env_runners"]
            steps = result["num_env_steps_sampled_lifetime"]
            cards = result.get("episode_return_mean", 0) / REWARD_SCALE
            print(f"{steps:,.0f} steps: {cards:.1f} cards played home a game", flush=True)
        network = algorithm.get_module().network
    finally:
        algorithm.stop()

    def logits(observations: np.ndarray, masks: np.ndarray) -> Any:
        return network(torch.from_numpy(observations))[0]

    return NetworkAgent(logits, name="rllib")


def main() -> None:
    """Train as the command line says, and print the result beside random play."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", help="shady-lanes, indefatigable, or a task such as shady-lanes-easy")
    parser.add_argument("--rules", help="the rule set (default standard)")
    parser.add_argument("--ray", metavar="ADDRESS", help="a cluster to join, as HOST:PORT or auto (default: start one)")
    parser.add_argument("--runners", type=int, default=2, help="remote env runners (default 2)")
    parser.add_argument("--minutes", type=float, default=3, help="time to train (default 3)")
    parser.add_argument("--games", type=int, default=500, help="deals in the closing table (default 500)")
    args = parser.parse_args()
    if args.runners < 1:
        parser.error("--runners must be 1 or more")
    try:
        game = Game(args.game, rules=args.rules) if args.rules else Game(args.game)
        game_id = game.definition.ID
        baseline = evaluate("random", game_id, games=args.games, **game.options)
    except ValueError as error:
        parser.error(str(error))

    torch.set_num_threads(1)
    with ExitStack() as stack:
        address = args.ray or stack.enter_context(loopback_cluster(nodes=1, cpus=args.runners)).address
        stack.enter_context(ray.init(address))
        agent = train(game_id, game.options, args.runners, args.minutes)
    report = evaluate(agent, game_id, games=args.games, **game.options)
    print(table([baseline, report]))
    print(compare(report, baseline))


if __name__ == "__main__":
    main()
