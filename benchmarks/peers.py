"""Other environments, timed as ours are: with observation, mask and resets, and without choosing actions."""

import importlib.util
import random
import time
from typing import Any

import gymnasium as gym
import numpy as np

from timing import Trial


def batched_cartpole() -> Trial:
    envs = gym.make_vec("CartPole-v1", num_envs=1024)
    actions = np.random.default_rng(0).integers(2, size=(400, 1024))

    def trial() -> float:
        envs.reset(seed=0)
        began = time.process_time()
        for batch in actions:
            envs.step(batch)
        return (time.process_time() - began) / actions.size

    return trial


def open_spiel_klondike() -> Trial:
    import pyspiel

    game = pyspiel.load_game("solitaire")
    choose = random.Random(0).choice
    state = game.new_initial_state()
    script: list[int] = []
    while len(script) < 4000:
        script.append(choose(state.legal_actions()))
        state.apply_action(script[-1])
        state = game.new_initial_state() if state.is_terminal() else state

    def trial() -> float:
        state = game.new_initial_state()
        steps = 0
        began = time.process_time()
        for action in script:
            # Turning a card up is an action of chance there, and no step of the agent's.
            if not state.is_chance_node():
                state.observation_tensor()
                state.legal_actions_mask()
                steps += 1
            state.apply_action(action)
            if state.is_terminal():
                state = game.new_initial_state()
        return (time.process_time() - began) / steps

    return trial


def pgx_2048() -> Trial:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("2048")
    noise = np.random.default_rng(0)
    step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    keys = [jax.random.split(jax.random.PRNGKey(i), 1024) for i in range(101)]
    state = start = jax.jit(jax.vmap(env.init))(keys.pop())
    script: list[Any] = []
    for key in keys:
        script.append(jax.numpy.asarray((np.asarray(state.legal_action_mask) * noise.random((1024, 4))).argmax(1)))
        state = step(state, script[-1], key)

    def trial() -> float:
        state = start
        began = time.process_time()
        for actions, key in zip(script, keys, strict=True):
            state = step(state, actions, key)
            state.observation.block_until_ready()
        return (time.process_time() - began) / (1024 * len(script))

    return trial


def installed() -> dict[str, Trial | None]:
    return {
        "CartPole, Gymnasium's batch of 1,024": batched_cartpole(),
        "OpenSpiel Klondike, single": open_spiel_klondike() if importlib.util.find_spec("pyspiel") else None,
        "Pgx 2048, batch of 1,024": pgx_2048() if importlib.util.find_spec("pgx") else None,
    }
