"""The kernel of the vector env."""

from typing import TYPE_CHECKING

import numpy as np

from solitaire_env.engine.kernels import visits
from solitaire_env.engine.kernels.arguments import (
    IS_ILLEGAL,
    IS_SUCCESS,
    IS_TERMINATED,
    IS_TRUNCATED,
    RESTART,
    SAME_STEP,
    Endings,
    Games,
    Results,
    StepSettings,
)
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    Record,
    claim,
    kernel,
    routine,
    view,
    wide,
)

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play, repeats

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
    repeats = instantiate("solitaire_env.engine.kernels.repeats", definition)
CARDS = definition.CARDS


@kernel
def advance(
    games: Games, actions: Array, results: Results, endings: Endings, settings: StepSettings, taken: Array, proof: Array
) -> tuple[int, int, int]:
    """Step the games.

    Return the number of illegal actions, the most steps of any game, and the most positions in a `no_repeat` table.
    Threads share the work through the counter `taken`, which starts at 0: each claims the next few games when free.
    """
    episodes, generators, tables, blank = games
    observations, masks, rewards, cards, flags = results
    mode, deals, lowest, highest, limit, reward_win, skip_forced, portion = settings
    no_repeat, no_counts = tables.shape[1] > 0, view(taken, 0, np.int64)
    faults = longest = remembered = stop = 0
    i = -1
    while True:
        i += 1
        if i == stop:
            i = claim(taken, portion)
            stop = i + portion
        if i >= len(episodes):
            break
        episode = episodes[i]
        starts, illegal = episode.over, False
        if no_repeat:
            visits.fetch_ahead(tables[i], wide(episode.seen))
        if mode == RESTART and not starts:
            continue
        if mode <= SAME_STEP:
            gained, terminated, truncated = 0, False, False
            if not starts:
                action = actions[i]
                episode.steps += 1
                if episode.legal[action]:
                    if no_repeat:
                        repeats.leave(episode, action, tables[i], no_counts)
                    gained = play.move(episode, action, proof)
                    if skip_forced:
                        gained += _play_forced(episode, limit, proof)
                else:
                    illegal = play.is_illegal(episode, action)
                    faults += illegal
                terminated, truncated = play.has_ended(episode), episode.steps == limit
                episode.over, longest = terminated | truncated, max(longest, episode.steps)
            rewards[i] = (gained > 0) * (episode.state.cards == CARDS) if reward_win else gained
            flags[IS_TERMINATED, i], flags[IS_TRUNCATED, i] = terminated, truncated

        if mode == SAME_STEP and episode.over:
            play.observe(episode.state, endings.observations[i])
            play.write_mask(episode, endings.masks[i])
            if no_repeat:
                repeats.hide_repeats(episode, tables[i], no_counts, endings.masks[i])
            endings.cards[i], endings.illegal[i] = episode.state.cards, illegal
            if not deals:
                continue
            starts, illegal = True, False
        if starts:
            if deals:
                play.deal_shuffled(episode, blank[0], generators[i], lowest, highest)
            play.begin(episode, proof)

        play.observe(episode.state, observations[i])
        play.write_mask(episode, masks[i])
        if no_repeat:
            repeats.hide_repeats(episode, tables[i], no_counts, masks[i])
            remembered = max(remembered, wide(episode.seen))
        cards[i] = episode.state.cards
        flags[IS_ILLEGAL, i], flags[IS_SUCCESS, i] = illegal, episode.state.cards == CARDS
    return faults, longest, remembered


@routine
def _play_forced(episode: Record, limit: int, proof: Array) -> int:
    """Go on while there is just one legal move. Return the cards that this brings home."""
    gained = 0
    while episode.choices == 1 and not play.has_ended(episode) and episode.steps != limit:
        action = 0
        while not episode.legal[action]:
            action += 1
        if definition.is_one_way(episode.state, wide(action)):
            episode.seen = 0
        gained += play.move(episode, wide(action), proof)
        episode.steps += 1
    return gained
