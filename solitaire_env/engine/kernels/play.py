"""One game in progress: its legal moves, the proof that it is lost, and what an agent sees of it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from solitaire_env.engine.kernels.hashing import hash_words, same_words
from solitaire_env.games.protocol import ONE, Definition, State
from solitaire_env.games.shuffles import below, random_deck
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import (
    Array,
    Record,
    by_type,
    cold_routine,
    copy_bytes,
    count_bits,
    lowest_bit,
    routine,
    rule,
    stack,
    view,
    wide,
)
from solitaire_env.lanes import pack_bits

if TYPE_CHECKING:
    from solitaire_env.engine.kernels import tokens

definition: Definition = globals()["definition"]
if not TYPE_CHECKING:
    tokens = instantiate("solitaire_env.engine.kernels.tokens", definition)

ACTIONS = definition.ACTIONS
CARDS = definition.CARDS
FEATURES = definition.FEATURES
KEY_WORDS = definition.KEY_WORDS
TURN = ACTIONS - 1
TARGETS = definition.PILES + 1
STATE_BYTES = definition.STATE.itemsize
_AT_ONCE = 4
#: `offer` and `list_actions` write past the moves that they keep.
MOVE_ROOM = ACTIONS + _AT_ONCE
_QUADS = (FEATURES + 3) // 4
_LEGAL_WORDS = (ACTIONS + 7) // 8
_FEW_MOVES = 8

#: `proves_lost` runs after this many moves with no card going home. `is_hopeless` runs after half as many.
PATIENCE = 32
#: The most positions that a proof looks at.
PROOF_NODES = 2048
_PROOF_SLOTS = 2 * PROOF_NODES
#: A proof expands the most promising of its newest positions, and compares this many of them.
_SHORT_LIST = 32

EPISODE = np.dtype(
    [
        ("state", definition.STATE),
        ("steps", "i8"),  # counted in a batch only
        ("seen", "i4"),  # the positions left since the last one-way move: see `repeats`
        ("patience", "u1"),  # the moves left before the next proof is tried
        ("choices", "u1"),  # how many moves are legal
        ("lost", "?"),
        ("over", "?"),  # the env has reported the end
        ("legal", "u1", (8 * _LEGAL_WORDS,)),
        ("head_start", "u1"),
        ("needs_deal", "?"),  # a batch is about to replace the game
        ("padding", "u1", (6,)),
        ("hash", "u8"),  # of the position: see `repeats`
    ]
)
PROOF_NODE = np.dtype([("state", definition.STATE), ("key", "u8", (KEY_WORDS,))])


@routine
def deal_deck(episode: Record, blank: State, deck: Array, generator: Array, lowest: int, highest: int) -> None:
    """Deal with a head start from `lowest` to `highest`. The generator is left alone if they are equal."""
    head_start = lowest + (below(generator, highest - lowest + 1) if highest > lowest else 0)
    episode.head_start = head_start
    copy_bytes(episode.state, blank, STATE_BYTES)
    definition.deal_with_head_start(episode.state, deck, head_start)


@rule
def deal_shuffled(episode: Record, blank: State, generator: Array, lowest: int, highest: int) -> None:
    """Shuffle first and draw the head start after, so that a seed gives the same deck at every head start."""
    deck = stack(CARDS, np.uint8)
    random_deck(deck, generator)
    deal_deck(episode, blank, deck, generator, lowest, highest)


@routine
def list_moves(state: State, moves: Array) -> int:
    """The game's rule as a routine, so that a kernel which calls it shares one copy. `apply` is the same."""
    return definition.list_moves(state, moves)


@routine
def useful_moves(state: State, moves: Array) -> int:
    """The legal moves that a search must try."""
    return definition.prune(state, moves, list_moves(state, moves))


@routine
def apply(state: State, action: int) -> None:
    definition.apply(state, action)


@routine
def _is_hopeless(state: State) -> bool:
    return definition.is_hopeless(state)


@cold_routine
def proves_lost(state: State, proof: Array) -> bool:
    """Whether a search of at most PROOF_NODES positions shows that no card can ever go home from `state`."""
    slots = stack(_PROOF_SLOTS, np.uint16)
    moves = stack(MOVE_ROOM, np.uint8)
    for slot in range(_PROOF_SLOTS):
        slots[slot] = 0
    # Most games are not lost, and trying the promising positions first shows that soonest.
    waiting = stack(PROOF_NODES, np.int16)
    priorities = stack(PROOF_NODES, np.int16)
    copy_bytes(proof[0].state, state, STATE_BYTES)
    count = left = _remember(proof, slots, wide(0))
    waiting[0] = priorities[0] = 0
    while left:
        left -= 1
        best = left
        for i in range(max(left - _SHORT_LIST, 0), left):
            best = i if priorities[i] < priorities[best] else best
        parent = proof[waiting[best]].state
        waiting[best], priorities[best] = waiting[left], priorities[left]
        for i in range(useful_moves(parent, moves)):
            if moves[i] % TARGETS == TARGETS - 1 or count == PROOF_NODES:
                return False
            child = proof[count].state
            copy_bytes(child, parent, STATE_BYTES)
            apply(child, wide(moves[i]))
            if child.cards != state.cards:  # In some games any move may send a card home.
                return False
            if _remember(proof, slots, count) > count:
                if not _is_hopeless(child):
                    waiting[left], priorities[left] = count, definition.priority(child)
                    left += 1
                count += 1
    return True


@rule
def _remember(proof: Array, slots: Array, count: int) -> int:
    """Keep the position in `proof[count]` if it is new. Return the new count."""
    key = proof[count].key
    definition.write_key(proof[count].state, key)
    slot = wide(hash_words(key, KEY_WORDS)) & (_PROOF_SLOTS - 1)
    while slots[slot]:
        if same_words(proof[slots[slot] - 1].key, key, KEY_WORDS):
            return count
        slot = (slot + 1) & (_PROOF_SLOTS - 1)
    slots[slot] = count + 1
    return count + 1


@routine
def judge(episode: Record) -> bool:
    """Work out the legal moves, and make the quick checks for a loss. Return whether a full proof is due."""
    state = episode.state
    moves = stack(MOVE_ROOM, np.uint8)
    count = list_moves(state, moves)
    words = view(episode.legal, _LEGAL_WORDS, np.uint64)
    for word in range(_LEGAL_WORDS):
        words[word] = 0
    episode.choices = count
    if count == 0:
        episode.lost = state.cards < CARDS
    else:
        # Most positions have few moves. A loop of fixed length marks those without a mispredicted branch.
        for i in range(_FEW_MOVES):
            episode.legal[moves[min(i, count - 1)]] = 1
        for i in range(_FEW_MOVES, count):
            episode.legal[moves[i]] = 1
    patience = episode.patience
    if patience == 0:
        episode.patience = PATIENCE
    elif patience != PATIENCE // 2:
        return False
    if episode.lost or state.cards == CARDS or not definition.may_be_lost(state):
        return False
    episode.lost = _is_hopeless(state)
    return patience == 0 and not episode.lost


@rule
def clear(episode: Record) -> None:
    """Forget all but the state, for a new game. Call `judge` next."""
    episode.steps = episode.seen = episode.patience = episode.hash = 0
    episode.lost = episode.over = episode.needs_deal = False


@rule
def move_cards(episode: Record, action: int) -> int:
    """Make a legal move in the state, and return how many cards it brings home. Call `judge` next."""
    before = wide(episode.state.cards)
    apply(episode.state, action)
    gained = wide(episode.state.cards) - before
    episode.patience = PATIENCE if gained else episode.patience - 1
    return gained


@rule
def begin(episode: Record, proof: Array) -> None:
    """Start from the position in `episode.state`."""
    clear(episode)
    if judge(episode):
        episode.lost = proves_lost(episode.state, proof)


@rule
def move(episode: Record, action: int, proof: Array) -> int:
    """Make a legal move. Return how many cards it brings home."""
    gained = move_cards(episode, action)
    if judge(episode):
        episode.lost = proves_lost(episode.state, proof)
    return gained


@rule
def is_illegal(episode: Record, action: int) -> bool:
    """Whether the mask forbids `action`. With no legal move it allows the last action, which ends the episode."""
    return not episode.legal[action] and not (action == TURN and episode.choices == 0)


@rule
def has_ended(episode: Record) -> bool:
    """Whether the game is won or proved lost."""
    return bool(episode.lost | (episode.state.cards == CARDS))


@rule
def write_mask(episode: Record, mask: Array) -> None:
    """Write the mask of all legal moves. With none, it holds the last action."""
    copy_bytes(mask, episode.legal, ACTIONS)
    if episode.choices == 0:
        mask[TURN] = 1


@rule
def list_actions(mask: Array, actions: Array) -> int:
    """List the actions of `mask` in rising order, and return their number. `actions` has MOVE_ROOM items."""
    count = 0
    first = 0
    for word in pack_bits(mask, ACTIONS):
        place = np.uint64(count)
        count += count_bits(word)
        # A few are written at once, even past the last, so that the processor can predict the loop.
        while True:
            for _ in range(_AT_ONCE):
                actions[place] = first + lowest_bit(word)
                word &= word - 1
                place += np.uint64(1)
            if not word:
                break
        first += 64
    return count


@routine
def write_features(state: State, out: Array) -> None:
    quads = stack(_QUADS, np.uint32)
    definition.write_features(state, quads)
    features = view(quads, FEATURES, np.uint8)
    for i in range(FEATURES):
        out[i] = np.float32(features[i]) * np.float32(1 / ONE)


@by_type
def observe(state: Any, out: Any) -> Any:
    """Write `tokens` if `out` has two dimensions, `cards` if it holds bytes, and else `features`.

    The state must be an episode's: for speed, some bytes past its end may be read.
    """
    if out.ndim == 2:
        return tokens.write_tokens
    return definition.write_cards if out.dtype.bitwidth == 8 else write_features


@routine
def fingerprint(state: State) -> Any:
    """A uint64 hash of the whole state."""
    return hash_words(view(state, STATE_BYTES // 8, np.uint64), STATE_BYTES // 8)
