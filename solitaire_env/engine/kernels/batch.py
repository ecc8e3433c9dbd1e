"""The kernel of the vector env."""

import numpy as np

from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, claim, kernel, routine, stack, wide

definition: Definition = globals()["definition"]
play = instantiate("solitaire_env.engine.kernels.play", definition)
ACTIONS = definition.ACTIONS

#: NEXT_STEP and SAME_STEP step every game. RESTART only begins those that are over, and RESET also shows
#: the others again.
NEXT_STEP, SAME_STEP, RESTART, RESET = range(4)
#: The rows of `flags`.
TERMINATED, TRUNCATED, ILLEGAL, SUCCESS = range(4)


@kernel
def advance(
    episodes: Array,
    generators: Array,
    seen: Array,
    blank: Array,
    actions: Array,
    observations: Array,
    masks: Array,
    rewards: Array,
    cards: Array,
    flags: Array,
    last_observations: Array,
    last_masks: Array,
    last_info: Array,
    mode: int,
    deal_here: bool,
    limit: int,
    reward_win: bool,
    skip_forced: bool,
    taken: Array,
    portion: int,
    proof: Array,
) -> tuple[int, int]:
    """Advance the games. Return the illegal actions, and the longest memory of positions.

    Threads that share `taken`, which starts at 0, take portions in turn, so a slow core holds none up.
    Unless `deal_here`, the caller deals: before the call, or after SAME_STEP and before a RESTART.
    `seen` has no columns without `no_repeat`.
    """
    faults = longest = stop = 0
    i = -1
    while True:
        i += 1
        if i == stop:
            i = claim(taken, portion)
            stop = i + portion
        if i >= len(episodes):
            break
        episode = episodes[i]
        starts, illegal, moved = episode.over, False, False
        if mode == RESTART and not starts:
            continue
        if mode <= SAME_STEP:
            gained, terminated, truncated = 0, False, False
            if not starts:
                action = actions[i]
                moved = episode.legal[action] != 0
                if moved:
                    gained = play.move(episode, action, proof)
                else:
                    illegal = play.is_illegal(episode, action)
                    faults += illegal
                episode.steps += 1
                if skip_forced and moved:
                    gained += _play_forced(episode, limit, proof)
                terminated, truncated = play.has_ended(episode), episode.steps == limit
                episode.over = terminated | truncated
                if gained:
                    episode.seen = 0
            rewards[i] = (gained > 0) * (episode.state.cards == definition.CARDS) if reward_win else gained
            flags[TERMINATED, i], flags[TRUNCATED, i] = terminated, truncated

        if mode == SAME_STEP and episode.over:
            play.observe(episode.state, last_observations[i])
            play.write_mask(episode, last_masks[i])
            if seen.shape[1]:
                _hide_repeats(episode, moved, seen[i], last_masks[i])
            last_info[0, i], last_info[1, i] = episode.state.cards, illegal
            if not deal_here:
                continue
            starts, illegal = True, False
        if starts:
            if deal_here:
                play.deal_random(episode.state, blank[0], generators[i])
            play.begin(episode, proof)

        play.observe(episode.state, observations[i])
        play.write_mask(episode, masks[i])
        if seen.shape[1]:
            _hide_repeats(episode, moved | starts, seen[i], masks[i])
            longest = max(longest, wide(episode.seen))
        cards[i] = episode.state.cards
        flags[ILLEGAL, i], flags[SUCCESS, i] = illegal, episode.state.cards == definition.CARDS
    return faults, longest


@routine
def _play_forced(episode: Record, limit: int, proof: Array) -> int:
    gained = 0
    while episode.choices == 1 and not play.has_ended(episode) and episode.steps != limit:
        action = 0
        while not episode.legal[action]:
            action += 1
        gained += play.move(episode, wide(action), proof)
        episode.steps += 1
    return gained


@routine
def _hide_repeats(episode: Record, arrived: bool, seen: Array, mask: Array) -> None:
    if arrived:
        seen[episode.seen] = play.fingerprint(episode.state)
        episode.seen += 1
    visits = stack(ACTIONS, np.int64)
    play.count_visits(episode, seen, wide(episode.seen), visits)
    play.hide_repeats(visits, mask)
