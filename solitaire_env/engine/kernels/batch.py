"""The kernel of the vector env."""

from typing import TYPE_CHECKING

from solitaire_env.engine.kernels.arguments import (
    CLAIMED,
    FINISHED,
    ILLEGAL_COUNT,
    IS_ILLEGAL,
    IS_SUCCESS,
    IS_TERMINATED,
    IS_TRUNCATED,
    MAX_HISTORY,
    MAX_POSITIONS_A_STEP,
    MOVE_COUNT,
    NEEDS_ROOM,
    RESTART,
    SAME_STEP,
    Endings,
    Games,
    Results,
    StepSettings,
)
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, Record, claim, kernel, rule, wide

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import play, repeats

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    play = instantiate("solitaire_env.engine.kernels.play", definition)
    repeats = instantiate("solitaire_env.engine.kernels.repeats", definition)
CARDS = definition.CARDS


@kernel
def advance(
    games: Games,
    actions: Array,
    results: Results,
    endings: Endings,
    settings: StepSettings,
    progress: Array,
    proof: Array,
) -> None:
    """Step or start the games. Threads share the work through `progress`: each claims the next few games when free."""
    episodes, generators, histories, blank, tallies = games
    observations, masks, rewards, cards, flags = results
    mode, deals, lowest, highest, limit, reward_win, skip_forced, portion = settings
    is_step = mode <= SAME_STEP
    room = histories.shape[1]
    while True:
        first = claim(progress[CLAIMED:], portion)
        if first >= len(episodes):
            return
        move_count = 0
        for i in range(first, min(first + portion, len(episodes))):
            episode = episodes[i]
            history = histories[i]
            illegal = False
            if mode == RESTART and not episode.needs_deal:
                continue
            if is_step and episode.over:
                episode.needs_deal = True
                rewards[i] = 0
                flags[IS_TERMINATED, i] = flags[IS_TRUNCATED, i] = False
            elif is_step:
                illegal = play.is_illegal(episode, actions[i])
                if illegal:
                    claim(tallies[ILLEGAL_COUNT:], 1)
                cards_before = wide(episode.state.cards)
                move_count += _play(episode, history, actions[i], limit, skip_forced, proof)
                gained = wide(episode.state.cards) - cards_before
                rewards[i] = (gained > 0) & (episode.state.cards == CARDS) if reward_win else gained
                flags[IS_TERMINATED, i] = play.has_ended(episode)
                flags[IS_TRUNCATED, i] = episode.steps == limit
                episode.over = play.has_ended(episode) | (episode.steps == limit)
                if mode == SAME_STEP and episode.over:
                    _show(episode, history, endings.observations[i], endings.masks[i])
                    endings.cards[i] = episode.state.cards
                    endings.illegal[i] = illegal
                    episode.needs_deal = True
                    illegal = False

            if episode.needs_deal:
                if deals:
                    play.deal_shuffled(episode, blank[0], generators[i], lowest, highest)
                elif is_step:
                    continue
                play.begin(episode, proof)
            _show(episode, history, observations[i], masks[i])
            cards[i] = episode.state.cards
            flags[IS_ILLEGAL, i] = illegal
            flags[IS_SUCCESS, i] = episode.state.cards == CARDS
            if 0 < room < min(episode.seen + MAX_POSITIONS_A_STEP, MAX_HISTORY):
                tallies[NEEDS_ROOM] = 1
        claim(tallies[MOVE_COUNT:], move_count)
        claim(progress[FINISHED:], portion)


@rule
def _play(episode: Record, history: Array, action: int, limit: int, skip_forced: bool, proof: Array) -> int:
    """Play the action if it is legal, and with `skip_forced` go on while there is no choice. Return the steps taken."""
    steps_before = wide(episode.steps)
    max_seen = episode.seen + MAX_POSITIONS_A_STEP
    episode.steps += 1
    while episode.legal[action]:
        if len(history):
            repeats.leave(episode, action, history)
        play.move(episode, action, proof)
        is_forced = skip_forced and episode.choices == 1 and not play.has_ended(episode)
        if not is_forced or episode.steps == limit or episode.seen == max_seen:
            break
        action = 0
        while not episode.legal[action]:
            action += 1
        episode.steps += 1
    return wide(episode.steps) - steps_before


@rule
def _show(episode: Record, history: Array, observation: Array, mask: Array) -> None:
    play.observe(episode.state, observation)
    if len(history):
        repeats.write_mask(episode, history, mask)
    else:
        play.write_mask(episode, mask)
