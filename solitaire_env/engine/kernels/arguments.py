"""The codes and the groups of arrays that Python and the kernels exchange."""

from typing import NamedTuple

from solitaire_env.jit import Array

#: The loop rule counts visits among this many of a game's latest positions. It is more than the default step limit.
MAX_HISTORY = 1024
#: With `skip_forced`, a step adds at most this many positions to a history.
MAX_POSITIONS_A_STEP = 16

# `single.step` returns the cards at home in its low byte, GAINED times the cards that the move sent home in the next
# byte, and flags above that.
CARDS_BYTE = 255
GAINED = 256
ENDED, NO_MOVE, ILLEGAL, REFUSED, WAS_OVER, PROOF_DUE = (1 << bit for bit in range(16, 22))
#: The action with which `single.step` starts a game from the state in its record.
BEGIN = -1

# The modes of `batch.advance`. The first two step every game, with Gymnasium's autoreset modes of those names.
# RESTART only starts the games that need a deal. RESET does that, and writes the observations of the others too.
NEXT_STEP, SAME_STEP, RESTART, RESET = range(4)
# The rows of `Results.flags`.
IS_TERMINATED, IS_TRUNCATED, IS_ILLEGAL, IS_SUCCESS = range(4)
# The items of `Games.tallies`. The last is 1 if some history could outgrow its row in the next step.
MOVE_COUNT, ILLEGAL_COUNT, NEEDS_ROOM = range(3)
# The items of a call's `progress`: how many games the threads have claimed, and how many they have finished.
CLAIMED, FINISHED = range(2)


class Games(NamedTuple):
    """The games of a batch, a row each."""

    episodes: Array
    generators: Array
    #: The hashes of the positions that each game has left: see `repeats`. There are no columns without `no_repeat`.
    histories: Array
    #: One state with the batch's rules and no cards.
    blank: Array
    tallies: Array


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
    #: Whether the kernel deals, at random. If not, the caller does, before RESTART or RESET.
    deals: bool
    lowest_head_start: int
    highest_head_start: int
    #: The step limit, or -1 for none.
    limit: int
    reward_win: bool
    skip_forced: bool
    #: How many games a thread claims at once.
    portion: int
