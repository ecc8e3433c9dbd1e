"""One game in progress, as the kernels hold it. `Game`, the single env and the solver share it."""

import numpy as np

from solitaire_env.engine.kernels.arguments import BEGIN, MAX_HISTORY
from solitaire_env.engine.variant import Variant
from solitaire_env.jit import Array


class Episode:
    """A start, the actions played from it, and the record and history that they lead to. Nothing here checks its input.

    The start and the actions are the truth: `replay` works the rest out from them, after an undo or an interruption.

    Args:
        variant: The rules.
        start: The bytes of the first state.
        actions: The legal actions played since.
        snapshot: The `snapshot` after those actions, if it is known, which saves the replay.
        past: For a game that goes on from another, the rest of that one's snapshot after `start`.
    """

    __slots__ = ("actions", "engine", "history", "memory", "past", "record", "start", "variant")

    def __init__(
        self, variant: Variant, start: bytes, actions: bytes = b"", snapshot: bytes | None = None, past: bytes = b""
    ) -> None:
        self.variant = variant
        self.engine = variant.engine
        self.start = start
        self.actions = bytearray(actions)
        self.past = past
        # The same memory twice: bytes are quicker for Python to read, and kernels want the record.
        self.memory = bytearray(self.engine.episode.itemsize)
        self.record = np.frombuffer(self.memory, self.engine.episode)
        self.history = np.empty(MAX_HISTORY, np.uint64)
        if snapshot is None:
            self.replay()
        else:
            self._load(snapshot)

    def snapshot(self) -> bytes:
        """The bytes of the record, which begin with those of the state, and then of the history."""
        return bytes(self.memory) + self.remembered().tobytes()

    def remembered(self) -> Array:
        """The part of the history that is in use."""
        seen = self.engine.offset["seen"]
        return self.history[: int.from_bytes(self.memory[seen : seen + 4], "little")]

    def _load(self, snapshot: bytes) -> None:
        size = len(self.memory)
        self.memory[:] = snapshot[:size].ljust(size, b"\0")
        self.memory[self.engine.offset["head_start"]] = self.variant.head_start
        if len(snapshot) > size:
            hashes = np.frombuffer(snapshot[size:], np.uint64)
            self.history[: len(hashes)] = hashes

    def replay(self) -> None:
        """Work the record and the history out from the start and the actions."""
        self._load(self.start + self.past)
        self._play_from(0 if self.past else BEGIN)

    def _play_from(self, first: int) -> None:
        while (first := self.engine.replay(self.record, self.history, self.actions, first)) >= 0:
            self.prove()

    def move(self, action: int) -> None:
        """Play a legal action, whole or not at all."""
        played = len(self.actions)
        try:
            self.actions.append(action)
            self._play_from(played)
        except BaseException:
            del self.actions[played:]
            self.replay()
            raise

    def prove(self) -> None:
        """Try to prove that the game is lost. Call it when a kernel says that this is due."""
        self.engine.prove(self.record, self.engine.proof)

    def state(self) -> Array:
        """A copy of the current state, as an array of one."""
        return np.frombuffer(self.memory[: len(self.start)], self.engine.definition.STATE)

    def legal(self) -> Array:
        """Whether each action is legal. The array changes with the next move."""
        return np.frombuffer(self.memory, np.bool_, self.engine.definition.ACTIONS, self.engine.offset["legal"])
