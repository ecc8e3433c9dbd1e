"""Stepping rates beside CartPole's and other peers', then scaling and memory.

python benchmarks/speed.py
"""

import argparse
import os
import time
from itertools import cycle
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np

import peers
from solitaire_env import Game, SolitaireVectorEnv, States, games
from solitaire_env.engine.compiler import OBSERVATIONS, engine_for
from solitaire_env.jit import Array
from timing import Trial, against, cartpole, machine, one_core, print_header, print_row, replay_single

STEPS = 400
#: Large batches are timed in turns of this many steps, so that a change in the machine's load hits both sides.
TURN = 25
IDS = tuple(games.REGISTRY)


def choose(game_id: str, masks: Array, noise: np.random.Generator) -> Array:
    """A foundation move when there is one, else any legal action."""
    targets = games.find(game_id).PILES + 1
    scores = noise.integers(1, 2**15, masks.shape, np.uint16)
    scores[..., targets - 1 :: targets] += 2**15
    actions: Array = (scores * masks.view(np.uint8)).argmax(-1)
    return actions


def single(game_id: str) -> Trial:
    env, noise, actions = gym.make(game_id), np.random.default_rng(0), []
    _, info = env.reset(seed=0)
    for _ in range(50_000):
        actions.append(int(choose(game_id, info["action_mask"], noise)))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset()
    return replay_single(env, actions)


def record(game_id: str, size: int, steps: int = STEPS, **options: Any) -> list[Array]:
    envs, noise, script = gym.make_vec(game_id, size, observation="cards", **options), np.random.default_rng(0), []
    _, info = envs.reset(seed=0)
    for _ in range(steps):
        script.append(choose(game_id, info["action_mask"], noise))
        info = envs.step(script[-1])[4]
    return script


def batched(game_id: str, script: list[Array], turn: int = STEPS, **options: Any) -> Trial:
    """Each trial plays the next `turn` steps of the script, and after its end starts again."""
    envs, firsts = gym.make_vec(game_id, len(script[0]), **options), cycle(range(0, len(script), turn))
    results: Any = None

    def trial() -> float:
        nonlocal results
        first = next(firsts)
        if first == 0:
            envs.reset(seed=0)
        began = time.perf_counter()
        for actions in script[first : first + turn]:
            # As in a training loop, the last results are alive during the next step.
            results = envs.step(actions)
        return (time.perf_counter() - began) / (turn * envs.num_envs)

    return trial


def successors(game_id: str, script: list[Array]) -> Trial:
    """Expand 256 games from each stage of the script, with features and masks. The time is that of one child."""
    envs, stages = gym.make_vec(game_id, len(script[0]), observation="cards"), []
    envs.reset(seed=0)
    for actions in script:
        stages.append(cast("SolitaireVectorEnv", envs.unwrapped).get_states()[:256])
        envs.step(actions)

    def trial() -> float:
        count, began = 0, time.perf_counter()
        for states in stages:
            children = states.successors()[0]
            count += len((children.observe(), children.action_masks())[0])
        return (time.perf_counter() - began) / count

    return trial


def hopping(steps: int) -> Trial:
    """500 steps of a single env with `no_repeat`, after `steps` in which no card went home."""
    env, noise, actions = (
        gym.make("Indefatigable-v0", no_repeat=True, max_episode_steps=-1),
        np.random.default_rng(0),
        [],
    )
    start = {"position": Game("Indefatigable-v0", seed=0, head_start=7).position()}
    mask, targets = env.reset(options=start)[1]["action_mask"], games.find("Indefatigable-v0").PILES + 1
    for _ in range(steps + 500):
        scores = mask * (1 + noise.random(len(mask)))
        scores[targets - 1 :: targets] /= 4
        actions.append(int(scores.argmax()))
        mask = env.step(actions[-1])[4]["action_mask"]

    def trial() -> float:
        env.reset(options=start)
        for action in actions[:steps]:
            env.step(action)
        began = time.perf_counter()
        for action in actions[steps:]:
            env.step(action)
        return (time.perf_counter() - began) / 500

    return trial


def memory_growth(game_id: str, script: list[Array]) -> str:
    """The change in resident memory over ten million steps, after a million to warm up."""
    statm, trial, sizes = Path("/proc/self/statm"), batched(game_id, script), []
    if not statm.exists():
        return "needs Linux"
    for steps in (1_000_000, 10_000_000):
        for _ in range(-(-steps // (STEPS * len(script[0])))):
            trial()
        sizes.append(int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    return f"{(sizes[1] - sizes[0]) / 1e6:+.1f} MB"


def like_with_like(scripts: dict[str, list[Array]]) -> None:
    """Our single env against CartPole's single env, and our batch against CartPole's own batch."""
    print_header("On one core", "Steps a second", "CartPole of the same kind", "Ratio")
    one, many = cartpole(), peers.batched_cartpole()
    for game_id, script in scripts.items():
        pairs = {"single, `features`": (single(game_id), one)}
        for kind in OBSERVATIONS:
            pairs[f"1,024, `{kind}`"] = batched(game_id, script, observation=kind), many
        for name, (trial, peer) in pairs.items():
            seconds, ratio = against(trial, peer, 7)
            print_row(f"{game_id}, {name}", f"{1 / seconds:,.0f}", f"{1 / (seconds * ratio):,.0f}", f"{ratio:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rates-only", action="store_true", help="leave out scaling and memory")
    parser.add_argument("--headline", action="store_true", help="only the first table, which the README quotes")
    arguments = parser.parse_args()
    print(machine())
    scripts, peer = {game_id: record(game_id, 1024) for game_id in IDS}, cartpole()

    with one_core():
        like_with_like(scripts)
    if arguments.headline:
        return

    print_header("Environment, on one core", "Steps a second", "Times CartPole's single env")
    with one_core():
        # The machine's speed drifts, so each rate is given as its ratio to CartPole times this one rate of CartPole's.
        reference = against(peer, peer, 7)[0]
        print_row("CartPole, single", f"{1 / reference:,.0f}", 1)
        trials = peers.installed()
        for game_id, script in scripts.items():
            trials[f"{game_id}, single"] = single(game_id)
            for observation in OBSERVATIONS:
                trials[f"{game_id}, 1,024, `{observation}`"] = batched(game_id, script, observation=observation)
            fresh = record(game_id, 1024, no_repeat=True)
            trials[f"{game_id}, 1,024, `features`, `no_repeat`"] = batched(game_id, fresh, no_repeat=True)
            pool: dict[str, Any] = {"deals": States.deal(game_id, 4096, seed=1), "deal_order": "random"}
            trials[f"{game_id}, 1,024, `features`, start positions"] = batched(
                game_id, record(game_id, 1024, **pool), **pool
            )
            trials[f"{game_id}, `successors` of 256, in children"] = successors(game_id, script)
        for steps in (500, 4000):
            trials[f"Indefatigable-v0, single, `no_repeat`, from step {steps:,}"] = hopping(steps)
        for name, trial in trials.items():
            if trial is None:
                print_row(name, "not installed", "")
            else:
                ratio = against(trial, peer, 11)[1]
                print_row(name, f"{ratio / reference:,.0f}", f"{ratio:.1f}")
    if arguments.rates_only:
        return

    print_header("", *IDS)
    middle = {game_id: record(game_id, 16_384) for game_id in IDS}
    for kind in ("features", "cards"):
        pairs = ([batched(i, middle[i], TURN, observation=kind, num_threads=n) for n in (2, 1)] for i in IDS)
        ratios = [against(two, one, STEPS // TURN - 1)[1] for two, one in pairs]
        print_row(f"Two threads against one, 16,384 games, `{kind}`", *(f"{ratio:.2f} x" for ratio in ratios))
    large = {game_id: record(game_id, 65_536, STEPS // 2) for game_id in IDS}
    for kind in ("features", "cards"):
        pairs = ([batched(i, each[i], TURN, observation=kind) for each in (scripts, large)] for i in IDS)
        ratios = [against(few, many, STEPS // 2 // TURN - 1)[1] for few, many in pairs]
        print_row(f"Time a step at 65,536 games against 1,024, `{kind}`", *(f"{ratio:.2f} x" for ratio in ratios))
    # Besides its episode, a game has eight bytes of generator.
    print_row("State a game", *(f"{engine_for(i).episode.itemsize + 8} bytes" for i in IDS))
    print_row("Memory after ten million more steps", *(memory_growth(i, scripts[i]) for i in IDS))


if __name__ == "__main__":
    main()
