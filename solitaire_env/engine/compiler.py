"""A game's definition together with its compiled code, which is made on first use."""

import importlib.util
import threading
from collections.abc import Callable
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from solitaire_env import games
from solitaire_env.games.templates import instantiate
from solitaire_env.jit import Array, direct

OBSERVATIONS = ("features", "cards", "tokens")

StepKernel: TypeAlias = Callable[[Array, Array, int, bool, bool, Array, Array], int]


class Engine:
    """One game's kernels. Each template in `kernels/` is an attribute, as in `engine.batch.advance`."""

    if TYPE_CHECKING:
        from solitaire_env.engine.kernels import batch, best_first, detours, new_deals, play, single, states, sweep
    else:

        def __getattr__(self, name: str) -> Any:
            template = f"solitaire_env.engine.kernels.{name}"
            if name.startswith("_") or importlib.util.find_spec(template) is None:
                raise AttributeError(f"an engine has no {name!r}")
            return vars(self).setdefault(name, instantiate(template, self.definition))

    def __init__(self, game_id: str) -> None:
        self.definition = games.find(game_id)
        #: The record of a game in progress.
        self.episode: np.dtype[Any] = self.play.EPISODE
        #: Where each field starts in an episode's bytes.
        self.offset = {
            name: field[1]
            for dtype in (self.episode, self.definition.STATE)
            for name, field in (dtype.fields or {}).items()
        }
        self._per_thread = threading.local()
        # Examples of the kernels' arguments.
        self._record = np.empty(1, self.episode)
        self._history = np.empty(1, np.uint64)
        self._mask = np.empty(1, np.int8)

    def __reduce__(self) -> tuple[Any, ...]:
        return engine_for, (self.definition.ID,)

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
        if not hasattr(definition, "lay_out"):
            raise ValueError(
                f"the state of {definition.NAME} is not laid out by zones, so its module must define the rule "
                "lay_out for observation='tokens'"
            )
        return (definition.TOKEN_ROWS, len(definition.TOKEN_COLUMNS)), np.dtype(np.uint8)

    # The rest are the kernels of one game, bound to the types of their arguments, which makes a call quicker.

    @cached_property
    def prove(self) -> Callable[[Array, Array], None]:
        """`single.prove`."""
        return direct(self.single.prove, self._record, self.proof)

    @cached_property
    def replay(self) -> Callable[[Array, Array, Any, int], int]:
        """`single.replay`, for actions in a `bytearray`."""
        return direct(self.single.replay, self._record, self._history, bytearray(), 0)

    @cached_property
    def write_mask(self) -> Callable[[Array, Array, Array], None]:
        """`single.write_mask`."""
        return direct(self.single.write_mask, self._record, self._history, self._mask)

    @cached_property
    def deal_random(self) -> Callable[[Array, Array, Array, Array, int, int], None]:
        """`new_deals.deal_random`."""
        indices = np.empty(1, np.int64)
        blank = np.empty(1, self.definition.STATE)
        generators = np.empty((1, 1), np.uint64)
        return direct(self.new_deals.deal_random, self._record, indices, blank, generators, 0, 0)

    @cache  # noqa: B019 (An engine lasts as long as the process.)
    def step(self, observation: str) -> StepKernel:
        """`single.step`, for one kind of observation."""
        out = np.empty(*self.observation_layout(observation))
        return direct(self.single.step, self._record, self._history, 0, False, False, out, self._mask)

    @cache  # noqa: B019
    def observe(self, observation: str) -> Callable[[Array, Array], None]:
        """`single.observe`, for one kind of observation."""
        return direct(self.single.observe, self._record, np.empty(*self.observation_layout(observation)))


@cache
def engine_for(game_id: str) -> Engine:
    """The one engine of a game."""
    return Engine(game_id)
