"""A game's definition together with its compiled code, which is made on first use."""

import threading
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from solitaire_env import games
from solitaire_env.games.protocol import Definition
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, direct

if TYPE_CHECKING:
    from solitaire_env.engine import _kernel_types as kernel_types

OBSERVATIONS = ("features", "cards", "tokens")
#: The first release's names for two of the templates.
_RENAMED = {"dealing": "new_deals", "search": "best_first"}


class Engine:
    """One game's kernels. Each template in `kernels/` is an attribute, as in `engine.batch.advance`."""

    batch: "kernel_types.BatchKernels"
    beam: "kernel_types.BeamKernels"
    best_first: "kernel_types.BestFirstKernels"
    detours: "kernel_types.DetoursKernels"
    new_deals: "kernel_types.NewDealsKernels"
    play: "kernel_types.PlayKernels"
    repeats: "kernel_types.RepeatsKernels"
    single: "kernel_types.SingleKernels"
    states: "kernel_types.StatesKernels"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in Engine.__annotations__:
                raise AttributeError(f"an engine has no {name!r}")
            return vars(self).setdefault(name, self.compiled(name))

    def __init__(self, game_id: str) -> None:
        self.definition = games.find(game_id)
        #: The record of a game in progress.
        self.episode: np.dtype[Any] = self.play.EPISODE
        #: Where each field starts in an episode's bytes.
        self.offset = {
            name: field[1]
            for kind in (self.episode, self.definition.STATE)
            for name, field in (kind.fields or {}).items()
        }
        self._per_thread = threading.local()

    @property
    def rules(self) -> Definition:
        """The first release's name for `definition`."""
        return self.definition

    def __reduce__(self) -> tuple[Any, ...]:
        return engine_for, (self.definition.ID,)

    def compiled(self, template: str) -> Any:
        """This game's copy of a module in `kernels/`."""
        return instantiate(f"solitaire_env.engine.kernels.{_RENAMED.get(template, template)}", self.definition)

    def new_proof(self) -> Array:
        """Scratch memory for the proof that a game is lost. It costs nothing until it is used."""
        return np.empty(self.play.PROOF_NODES, self.play.PROOF_NODE)

    @property
    def proof(self) -> Array:
        """The calling thread's scratch memory. Use it for one call, and don't keep it."""
        try:
            proof: Array = self._per_thread.proof
        except AttributeError:
            proof = self._per_thread.proof = self.new_proof()
        return proof

    def observation_layout(self, observation: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """The shape and the dtype of one kind of observation."""
        definition = self.definition
        if observation == "features":
            return (definition.FEATURES,), np.dtype(np.float32)
        if observation == "cards":
            return (len(definition.CARDS_HIGH),), np.dtype(np.uint8)
        if not hasattr(definition, "card_at"):
            raise ValueError(
                f"the state of {definition.NAME} is not laid out by zones, so its module must define the rule "
                "card_at for observation='tokens'"
            )
        return (definition.TOKEN_ROWS, len(definition.TOKEN_COLUMNS)), np.dtype(np.uint8)

    # The rest are the kernels of one game, bound to the types of their arguments, which makes a call quicker.

    @cached_property
    def move(self) -> Callable[[Array, int], bool]:
        """`single.move`."""
        return direct(self.single.move, np.empty(1, self.episode), 0)

    @cached_property
    def prove(self) -> Callable[[Array, Array], None]:
        """`single.prove`."""
        return direct(self.single.prove, np.empty(1, self.episode), self.proof)

    @cached_property
    def replay(self) -> Callable[[Array, Any, Any, int], int]:
        """`single.replay`, for a start in `bytes` and actions in a `bytearray`."""
        return direct(self.single.replay, np.empty(1, self.episode), b"", bytearray(), 0)

    @cached_property
    def recall(self) -> Callable[[Array, Array, Any, Array, Array, Array, Array], int]:
        """`repeats.recall`, for actions in a `bytearray`."""
        record, arrays = np.empty(1, self.episode), (np.empty(1, kind) for kind in ("u8", "i8", "i8", "i1"))
        return direct(self.repeats.recall, record, record, bytearray(), *arrays)

    @cached_property
    def deal_random(self) -> Callable[[Array, Array, Array, Array, int, int], None]:
        """`new_deals.deal_random`."""
        arrays = np.empty(1, self.episode), np.empty(1, "i8"), np.empty(1, self.definition.STATE)
        return direct(self.new_deals.deal_random, *arrays, np.empty((1, 1), "u8"), 0, 0)

    def step(self, observation: str) -> Callable[[Array, int, bool, Array, Array], int]:
        """`single.step`, for one kind of observation."""
        return _step(self, observation)


@cache
def _step(engine: Engine, observation: str) -> Callable[[Array, int, bool, Array, Array], int]:
    out = np.empty(*engine.observation_layout(observation))
    return direct(engine.single.step, np.empty(1, engine.episode), 0, False, out, np.empty(1, np.int8))


@cache
def engine_for(game_id: str) -> Engine:
    """The one engine of a game."""
    return Engine(game_id)
