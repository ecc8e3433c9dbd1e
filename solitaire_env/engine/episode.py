"""One game in progress, as the kernels hold it. `Game`, the single env and the solver share it."""

import numpy as np

from solitaire_env.engine.kernels.arguments import LOOK
from solitaire_env.engine.kernels.visits import room_for
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array


class Episode:
    """A start, the actions played from it, and the record that they lead to. Nothing here checks its input."""

    __slots__ = ("_trail", "actions", "engine", "memory", "record", "start", "variant")

    def __init__(self, variant: Variant, start: bytes, actions: bytes = b"", memory: bytes | None = None) -> None:
        """`start` is the bytes of a state. `memory` is those of the record, which are worked out if not given."""
        self.variant, self.engine = variant, variant.engine
        self.start, self.actions = start, bytearray(actions)
        # The same memory twice: bytes are quicker for Python to read, and kernels want the record.
        self.memory = bytearray(memory or b"").ljust(self.engine.episode.itemsize, b"\0")
        self.memory[self.engine.offset["head_start"]] = variant.head_start
        self._trail: _Trail | None = None
        self.record = np.frombuffer(self.memory, self.engine.episode)
        if memory is None:
            self.replay()

    def replay(self) -> None:
        """Work the record out from the start and the actions. Call it after taking an action back."""
        self._trail, first = None, -1
        while (first := self.engine.replay(self.record, self.start, self.actions, first)) >= 0:
            self.prove()

    def move(self, action: int) -> None:
        """Play a legal action."""
        proof_is_due = self.engine.move(self.record, action)
        self.actions.append(action)
        if proof_is_due:
            self.prove()

    def prove(self) -> None:
        """Try to prove that the game is lost. Call it when a kernel says that this is due."""
        self.engine.prove(self.record, self.engine.proof)

    def state(self) -> Array:
        """A copy of the current state, as an array of one."""
        return np.frombuffer(self.memory[: len(self.start)], self.engine.definition.STATE)

    def legal(self) -> Array:
        """Whether each action is legal. The array changes with the next move."""
        return np.frombuffer(self.memory, np.bool_, self.engine.definition.ACTIONS, self.engine.offset["legal"])

    def look(self, observation: str) -> tuple[Array, Array]:
        """The observation of the given kind, and the mask."""
        engine = self.engine
        out, mask = np.empty(*engine.observation_layout(observation)), np.empty(engine.definition.ACTIONS, np.int8)
        engine.step(observation)(self.record, LOOK, False, out, mask)
        return out, mask

    def recall(self) -> tuple[Array, Array]:
        """How often the game has been where each action leads, and the mask of `no_repeat`."""
        count = self.engine.definition.ACTIONS
        visits, mask = np.empty(count, np.int64), np.empty(count, np.int8)
        trail = self._trail = self._trail or _Trail(self)
        played = self.actions[trail.moves :]
        trail.make_room(len(played))
        trail.positions = self.engine.recall(self.record, trail.record, played, trail.table, trail.counts, visits, mask)
        trail.moves += len(played)
        return visits, mask


class _Trail:
    """The positions that an episode has visited. It is updated only on demand, so it costs nothing if unused."""

    def __init__(self, episode: Episode) -> None:
        #: The game after the first `moves` moves, and how many `positions` the table then holds.
        self.record = np.frombuffer(bytearray(episode.start).ljust(len(episode.memory), b"\0"), episode.engine.episode)
        self.moves = self.positions = 0
        self.table, self.counts = np.empty(0, np.uint64), np.empty(0, np.int64)

    def make_room(self, more: int) -> None:
        room = room_for(self.positions + more)
        if room > len(self.table):
            self.table, self.counts = np.resize(self.table, room), np.resize(self.counts, room)
