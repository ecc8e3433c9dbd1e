"""PPO with action masks in RLlib, with remote env runners.

python -m solitaire_agents.examples.rllib indefatigable --minutes 3
python -m solitaire_agents.examples.rllib shady-lanes --ray head:6379 --runners 32
"""

import argparse
import time
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.tune.registry import register_env

from solitaire_agents.cli.evaluate import print_reports
from solitaire_agents.common.loopback import loopback_cluster
from solitaire_agents.common.ray import connected
from solitaire_agents.evaluation.evaluate import evaluate
from solitaire_agents.networks.piles import PileNetwork
from solitaire_env import DictObservation, Game, games
from solitaire_env.engine.variant import Variant

#: Rewards are scaled down, to keep the value loss from swamping the policy's.
REWARD_SCALE = 0.1
#: The logit of a masked action. It is finite, since minus infinity would make the entropy NaN.
MASKED_LOGIT = -1e9
#: Training games are cut off here, so that little time goes on those that lead nowhere.
STEP_LIMIT = 300


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """The pile network, with a very low logit for each masked action."""

    def setup(self) -> None:
        self.network = PileNetwork(games.find(self.model_config["game"]), width=48, layers=1)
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
    env = gym.make(config["game"], illegal="raise", no_repeat=True, max_episode_steps=STEP_LIMIT, **options)
    return DictObservation(gym.wrappers.TransformReward(env, lambda reward: REWARD_SCALE * float(reward)))


class RLlibAgent:
    """Lets `evaluate` play a trained module."""

    name = "rllib"

    def __init__(self, module: Any) -> None:
        self._module = module

    def act(self, game: Game) -> int:
        """Return the likeliest action in `game`, of those that repeat no position."""
        seen = {"observations": game.observe(), "action_mask": game.action_mask(no_repeat=True)}
        batch = {Columns.OBS: {key: torch.from_numpy(value)[None] for key, value in seen.items()}}
        return int(self._module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS].argmax())


def train(variant: Variant, runners: int, minutes: float) -> RLlibAgent:
    """Train on the cluster that this process has joined.

    Args:
        variant: The game and its rule options.
        runners: How many remote env runners collect games. Each takes one of the cluster's cores.
        minutes: When to stop. The iteration under way is finished first.

    Returns:
        The trained agent.
    """
    register_env("solitaire", make_env)
    config = (
        PPOConfig()
        .environment("solitaire", env_config={"game": variant.game_id, **variant.options}, disable_env_checking=True)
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
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedModule, model_config={"game": variant.game_id}))
    )
    algorithm = config.build_algo()
    try:
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            result = algorithm.train()["env_runners"]
            cards = result.get("episode_return_mean", 0) / REWARD_SCALE
            print(
                f"{result['num_env_steps_sampled_lifetime']:,.0f} steps: {cards:.1f} cards played home a game",
                flush=True,
            )
        return RLlibAgent(algorithm.get_module())
    finally:
        algorithm.stop()


def main() -> None:
    """Train as the command line says, and print the result beside random play."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game", help="shady-lanes, indefatigable, or a task such as shady-lanes-easy")
    parser.add_argument("--rules", help="the rule set (default standard)")
    parser.add_argument("--ray", metavar="ADDRESS", help="a cluster to join (default: start one on loopback)")
    parser.add_argument("--runners", type=int, default=2, help="remote env runners (default 2)")
    parser.add_argument("--minutes", type=float, default=3, help="time to train (default 3)")
    parser.add_argument("--games", type=int, default=500, help="deals in the closing table (default 500)")
    args = parser.parse_args()
    if min(args.runners, args.games) < 1:
        parser.exit(2, "--runners and --games must be 1 or more\n")
    torch.set_num_threads(1)
    with ExitStack() as stack:
        try:
            variant = Variant.of(args.game, {"rules": args.rules} if args.rules else {})
            stack.enter_context(connected(args.ray or stack.enter_context(loopback_cluster(1, args.runners)).address))
        except (ValueError, ConnectionError) as error:
            parser.exit(1, f"{error}\n")
        agent = train(variant, args.runners, args.minutes)
    options: dict[str, Any] = variant.options | {"games": args.games}
    print_reports([evaluate(each, variant.game_id, **options) for each in ("random", agent)])


if __name__ == "__main__":
    main()
