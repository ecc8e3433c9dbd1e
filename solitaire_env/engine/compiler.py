"""A game's rules together with its compiled code, which is made on first use."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from solitaire_env import games
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, direct


class Engine:
    def __init__(self, game_id: str) -> None:
        self.definition = games.find(game_id)
        self._templates: dict[str, Any] = {}
        self.play = self.compiled("play")
        self.single = self.compiled("single")
        self.episode: np.dtype[Any] = self.play.EPISODE
        #: Where each field starts in an episode's bytes.
        self.offset = {
            name: field[1]
            for kind in (self.episode, self.definition.STATE)
            for name, field in (kind.fields or {}).items()
        }
        #: Scratch memory for kernels that hold the GIL.
        self.proof = self.new_proof()

    @property
    def rules(self) -> Definition:
        """The first release's name for `definition`."""
        return self.definition

    def __reduce__(self) -> tuple[Any, ...]:
        return engine_for, (self.definition.ID,)

    def compiled(self, template: str) -> Any:
        if template not in self._templates:
            self._templates[template] = instantiate(f"solitaire_env.engine.kernels.{template}", self.definition)
        return self._templates[template]

    def new_proof(self) -> Array:
        return np.empty(self.play.PROOF_NODES, self.play.PROOF_NODE)

    def observation_layout(self, observation: str) -> tuple[int, np.dtype[Any]]:
        if observation == "cards":
            return len(self.definition.CARDS_HIGH), np.dtype(np.uint8)
        return self.definition.FEATURES, np.dtype(np.float32)

    @cached_property
    def move(self) -> Callable[..., None]:
        return direct(self.single.move, np.empty(1, self.episode), 0, self.proof)

    @cached_property
    def replay(self) -> Callable[..., None]:
        return direct(self.single.replay, np.empty(1, self.episode), b"", bytearray(), self.proof)

    @cached_property
    def recall(self) -> Callable[..., None]:
        arrays = (np.empty(1, dtype) for dtype in (np.uint64, np.int64, np.int8))
        return direct(self.single.recall, np.empty(1, self.episode), b"", bytearray(), *arrays)

    def step(self, observation: str) -> Callable[..., int]:
        return _step(self, observation)


@cache
def _step(engine: Engine, observation: str) -> Callable[..., int]:
    out = np.empty(*engine.observation_layout(observation))
    return direct(engine.single.step, np.empty(1, engine.episode), 0, False, out, np.empty(1, np.int8), engine.proof)


@cache
def engine_for(game_id: str) -> Engine:
    return Engine(game_id)
