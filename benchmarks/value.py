"""The value player's figures in docs/methods.md: its strength, its time and how far its values come true.

    python benchmarks/value.py                  # `value` and `search`, on deals 1 to 1,000
    python benchmarks/value.py --seeds          # three default runs of `--algorithm td --rules pysol`
    python benchmarks/value.py --calibration docs/value-calibration.png
    python benchmarks/value.py --first-use      # the wait with an empty compile cache, beside the last release's

Times are processor time on one core, and are also given in steps of CartPole-v1, timed in the same process.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from solitaire_agents import evaluate, load_agent, review, train
from solitaire_agents.players.playing import play
from solitaire_env import Game
from timing import RELEASE, ROOT, checkout, importing_from, machine, print_header, print_row

Result = TypeVar("Result")

LANES = "ShadyLanes-v0"
RULES: dict[str, dict[str, Any]] = {
    "pysol": {"rules": "pysol"},
    "standard": {"rules": "standard"},
    "standard, head start 6": {"rules": "standard", "head_start": 6},
}
#: The most seconds that a game should take.
LIMITS = {"value": 0.025, "search": 1.0}
#: Neither a benchmark deal nor a training one. Playing it compiles the kernels.
SPARE_DEAL = 20_001
#: Calibration groups the predictions in bands of this many cards.
BAND = 5
#: It plots a band that this many games reach.
MIN_GAMES = 30
#: Prints the processor time from the start of Python to an env's first step, and then to the end of a game of `value`.
FIRST_USE = f"""
import time
import gymnasium as gym
import solitaire_env

env = gym.make("ShadyLanesHard-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
print(time.process_time())

from solitaire_agents import evaluate

evaluate("value", "ShadyLanesHard-v0", [{SPARE_DEAL}], progress=False)
print(time.process_time())
"""


def cartpole_step() -> float:
    """The processor time of one step."""
    env = gym.make("CartPole-v1")
    actions = np.random.default_rng(0).integers(2, size=20_000).tolist()
    env.reset(seed=0)
    began = time.process_time()
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    return (time.process_time() - began) / len(actions)


def timed(work: Callable[[], Result]) -> tuple[Result, float, float]:
    """The result of `work`, its processor time, and that in CartPole steps."""
    before = cartpole_step()
    began = time.process_time()
    result = work()
    seconds = time.process_time() - began
    return result, seconds, seconds / ((before + cartpole_step()) / 2)


def strength(agents: list[str], rows: list[str], games: int, out: Path | None) -> None:
    print_header("Rules", "Agent", "Won", "Mean cards", "Time a game", "CartPole steps", "Limit")
    for name in agents:
        for label in rows:
            options = RULES[label]
            evaluate(name, LANES, [SPARE_DEAL], **options)
            file = out and out / f"{name}-{options['rules']}-{options.get('head_start', 0)}.csv"
            if file:
                file.unlink(missing_ok=True)  # Resumed games would take no time.
            report, seconds, steps = timed(partial(evaluate, name, LANES, games=games, out=file, workers=1, **options))
            cells = report.summary()
            times = f"{1000 * seconds / games:,.1f} ms", f"{steps / games:,.0f}"
            verdict = "met" if seconds / games <= LIMITS[name] else "MISSED"
            print_row(label, name, cells["won"], cells["mean cards"], *times, verdict)

    played = [Game(LANES, deal=deal, rules="pysol") for deal in range(1, 11)]
    play(load_agent("value", LANES), played)
    review(played[0])
    _, seconds, steps = timed(lambda: [review(game) for game in played])
    moves = sum(game.move_count for game in played)
    print(
        f"\nreview, pysol, for each 300 moves: {300 * seconds / moves:.2f} s, {300 * steps / moves:,.0f} CartPole steps"
    )


def seeds(games: int) -> None:
    print_header("Seed", "Training", "CartPole steps", "Won", "Mean cards")
    learn = partial(train, LANES, algorithm="td", rules="pysol", evaluations=0, progress=False)
    learn(steps=1)
    for seed in range(3):
        agent, seconds, steps = timed(partial(learn, seed=seed))
        cells = evaluate(agent, LANES, games=games, rules="pysol").summary()
        print_row(seed, f"{seconds:.0f} s", f"{steps:,.0f}", cells["won"], cells["mean cards"])


def first_use() -> None:
    print_header("CPU seconds, empty cache", "To an env's first step", "Then a game of `value`", "In all")
    with checkout() as release:
        for label, folder in ((RELEASE, release), ("This checkout", ROOT)):
            with tempfile.TemporaryDirectory() as cache:
                variables = importing_from(folder) | {"NUMBA_CACHE_DIR": cache}
                output = subprocess.check_output([sys.executable, "-c", FIRST_USE], env=variables, cwd=cache)
            first_step, total = map(float, output.split())
            print_row(label, f"{first_step:.1f}", f"{total - first_step:.1f}", f"{total:.1f}")


def predictions(options: dict[str, Any], games: int) -> np.ndarray[Any, Any]:
    """A row for every tenth move while the stock lasts: the deal, the move's value, and the cards at the end."""
    agent: Any = load_agent("value", LANES, **options)
    rows = []
    for deal in range(1, games + 1):
        game = Game(LANES, deal=deal, **options)
        values = []
        while game.stock_size:
            move = agent.act(game)
            if game.move_count % 10 == deal % 10:
                values.append(agent.values(game)[move])
            game.play(move)
        play(agent, [game])
        rows += [(deal, value, game.cards) for value in values]
    return np.array(rows)


def calibration(games: int, picture: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.5), layout="constrained")
    print_header("Rules", "Positions", "Predicted less actual", "Mean error of a band", "Mean error of one position")
    for axes, (label, options) in zip(figure.subplots(1, len(RULES)), RULES.items(), strict=True):
        deals, predicted, actual = predictions(options, games).T
        bands = [predicted // BAND == band for band in np.unique(predicted // BAND)]
        errors = predicted - actual
        by_band = sum(abs(errors[band].sum()) for band in bands) / len(errors)
        print_row(label, f"{len(errors):,}", f"{errors.mean():+.2f}", f"{by_band:.2f}", f"{abs(errors).mean():.1f}")

        bands = [band for band in bands if len(set(deals[band])) >= MIN_GAMES]
        middles = [predicted[band].mean() for band in bands]
        quartiles = np.array([np.percentile(actual[band], (25, 75)) for band in bands]).T
        axes.fill_between(middles, *quartiles, alpha=0.2, label="middle half")
        axes.axline((middles[0], middles[0]), slope=1, color="grey", linewidth=1, label="perfect")
        axes.plot(middles, [actual[band].mean() for band in bands], "o", label="mean")
        axes.set(title=label, xlabel="predicted cards")
    figure.axes[0].set_ylabel("actual cards")
    figure.axes[0].legend()
    figure.savefig(picture, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--games", type=int, default=1000, help="play deals 1 to this (default 1,000)")
    parser.add_argument("--agents", nargs="+", choices=LIMITS, default=list(LIMITS), help="the agents to measure")
    parser.add_argument("--rows", nargs="+", choices=RULES, default=list(RULES), help="the rules to measure them under")
    parser.add_argument("--out", type=Path, help="a folder for the games; files of the same name are replaced")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--seeds", action="store_true", help="train three seeds instead")
    instead.add_argument("--calibration", type=Path, metavar="PNG", help="plot predicted against actual cards instead")
    instead.add_argument("--first-use", action="store_true", help="time the first use instead")
    args = parser.parse_args()
    print(machine())
    if args.seeds:
        seeds(args.games)
    elif args.first_use:
        first_use()
    elif args.calibration:
        calibration(args.games, args.calibration)
    else:
        strength(args.agents, args.rows, args.games, args.out)


if __name__ == "__main__":
    main()
