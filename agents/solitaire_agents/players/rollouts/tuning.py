"""Tunes the policy that `SearchAgent(rollouts=N)` plays its rollouts with, by an evolution strategy.

python -m solitaire_agents.players.rollouts.tuning shady-lanes --rules pysol
"""

import argparse
import json

import numpy as np

from solitaire_agents.common.progress import Progress
from solitaire_agents.players.search import ROLLOUT_FORMAT, default_rollouts, rollout_file
from solitaire_env.engine.dealer import new_generator
from solitaire_env.engine.variant import Variant
from solitaire_env.games import plain_name
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array
from solitaire_env.utils.files import write_text

#: A generation tries this many pairs of opposite changes, of this size, each on this many games.
_PAIRS, _NOISE, _GAMES = 240, 0.3, 40
#: The step is Adam's: its first rate, and how fast the gradient's mean and mean square follow it.
_RATE, _MEAN_RATE, _SQUARE_RATE = 0.2, 0.2, 0.05


def mean_cards(variant: Variant, weights: Array, seed: int, games: int) -> float:
    """The policy's result on random deals, which are never the numbered ones."""
    cards = np.empty(games)
    kernels = instantiate("solitaire_agents.players.rollouts.kernels", variant.engine.definition)
    kernels.try_deals(variant.blank, weights, new_generator(seed)[0], cards)
    return float(cards.mean())


def tune(variant: Variant, generations: int, seed: int = 0) -> Array:
    """Climb a gradient that is estimated from pairs of opposite changes, each pair on the same deals."""
    random = np.random.default_rng(seed)
    weights = np.zeros(variant.engine.definition.MOVE_WEIGHTS)
    momentum, scale = np.zeros_like(weights), np.zeros_like(weights)
    with Progress("tuning", generations) as progress:
        for generation in range(generations):
            changes = random.normal(size=(_PAIRS, len(weights)))
            seeds = random.integers(2**62, size=_PAIRS).tolist()
            results = np.array(
                [
                    [mean_cards(variant, weights + sign * _NOISE * change, deals, _GAMES) for sign in (1, -1)]
                    for change, deals in zip(changes, seeds, strict=True)
                ]
            )
            gradient = (results[:, 0] - results[:, 1]) @ changes
            momentum += _MEAN_RATE * (gradient - momentum)
            scale += max(_SQUARE_RATE, 1 / (generation + 1)) * (gradient**2 - scale)
            weights += _RATE * (1 - generation / generations) * momentum / np.sqrt(scale + 1e-9)
            progress.update(generation + 1, f"{results.mean():.1f} cards")
    return weights


def main() -> None:
    """Tune the rule set that the command line names, and replace its shipped file."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("game")
    parser.add_argument("--rules", default="standard")
    parser.add_argument("--generations", type=int, default=300)
    args = parser.parse_args()
    try:
        variant = Variant.of(args.game, {"rules": args.rules})
    except ValueError as error:
        parser.error(str(error))
    weights = tune(variant, args.generations).round(3)
    command = f"python -m solitaire_agents.players.rollouts.tuning {plain_name(variant.game_id)} --rules {args.rules}"
    saved = {
        "format": ROLLOUT_FORMAT,
        "command": f"{command} --generations {args.generations}",
        "mean_cards": mean_cards(variant, weights, 2**63, 100_000),
        "rollouts": default_rollouts(variant.game_id, args.rules),
        "weights": weights.tolist(),
    }
    write_text(rollout_file(variant.game_id, args.rules), json.dumps(saved) + "\n")
    print(f"{variant}: {saved['mean_cards']:.2f} cards on 100,000 new random deals")


if __name__ == "__main__":
    main()
