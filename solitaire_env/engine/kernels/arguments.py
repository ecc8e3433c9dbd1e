"""The codes and the groups of arrays that Python and the kernels exchange."""

from typing import NamedTuple

from solitaire_env.jit import Array

# `single.step` returns the cards at home in its low byte, GAINED times the cards that the move sent home in the next
# byte, and flags above that.
CARDS_BYTE, GAINED = 255, 256
ENDED, NO_MOVE, ILLEGAL, REFUSED, WAS_OVER, PROOF_DUE, LOOP_CHECK_DUE = (1 << bit for bit in range(16, 23))
#: LOOP_CHECK_DUE is set each time that this many more moves have sent no card home.
LONG_LOOP = 200
#: The action with which `single.step` only writes the observation and the mask.
LOOK = -1

# The modes of `batch.advance`. The first two step every game, with Gymnasium's autoreset modes of those names.
# RESTART only starts the games that are over. RESET does that, and writes the observations of the others too.
NEXT_STEP, SAME_STEP, RESTART, RESET = range(4)
# The rows of `Results.flags`.
IS_TERMINATED, IS_TRUNCATED, IS_ILLEGAL, IS_SUCCESS = range(4)


class Games(NamedTuple):
    """The games of a batch, a row each."""

    episodes: Array
    generators: Array
    #: The tables of `visits`. They have no columns without `no_repeat`.
    tables: Array
    #: One state with the batch's rules and no cards.
    blank: Array


class Results(NamedTuple):
    """What a step of a batch writes, a row a game; `flags` has a column a game."""

    observations: Array
    masks: Array
    rewards: Array
    cards: Array
    flags: Array


class Endings(NamedTuple):
    """The final observation and info of each game that ends under SAME_STEP, where `Results` has the next game's."""

    observations: Array
    masks: Array
    cards: Array
    illegal: Array


class StepSettings(NamedTuple):
    """How to step a batch."""

    mode: int
    #: Whether the kernel deals, at random. If not, the caller does: before the call, or between SAME_STEP and RESTART.
    deals: bool
    lowest_head_start: int
    highest_head_start: int
    #: The step limit, or -1 for none.
    limit: int
    reward_win: bool
    skip_forced: bool
    #: How many games a thread takes at once.
    portion: int
