"""The base class of the single and the vector env."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import seeding

from solitaire_env.engine.variant import DEFAULT, Default
from solitaire_env.env.options import DealsOption, EnvOptions
from solitaire_env.env.specs import storable
from solitaire_env.render import Renderer

#: Gymnasium's `np_random_seed` for a generator that the user has set.
_UNKNOWN_SEED = -1


class BaseEnv:
    """The options, the spec, the seeding and the source of deals. It comes before Gymnasium's class among the bases."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    #: Whether the next reset takes its seed from `np_random`, if it is given none.
    _unseeded = False

    def __init__(self, game_id: str, options: Mapping[str, Any]) -> None:
        self.options = EnvOptions.of(game_id, options)
        self.render_mode = self.options.render_mode
        self._renderer = Renderer(self.render_mode)
        self._unseeded = True

    @property
    def spec(self) -> EnvSpec | None:
        """What Gymnasium made this env from, or None if it was made directly. Its `to_json` holds any `deals`."""
        spec: EnvSpec | None = vars(self).get("spec")
        return spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        vars(self)["spec"] = None if spec is None else storable(spec)

    @property
    def token_columns(self) -> dict[str, int]:
        """The columns of the `tokens` observation, in order, and how many values each has, to size embeddings.

        `rank` is 1 to 13. `suit` is 0 to 3: clubs, spades, hearts, diamonds. `zone` is 0 table, 1 tableau, 2 waste,
        3 reserve, 4 stock, 5 foundations. `pile` counts within the zone. `depth` is the number of cards on top, and 0
        in the stock. `distance` is 0 at home, 1 for a card that a foundation needs next, and so on to 13. `source` is
        1 + the actions' source on a card that can be moved, else 0. `redeals` is those left (101 for unlimited), in
        the table's row. The rows go by zone and pile, top card first. The stock's are sorted by suit and rank.
        """
        return dict(self.options.variant.engine.definition.TOKEN_COLUMNS)

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Each game deals from one of its own, which setting this seeds anew."""
        if self._np_random is None:
            self._np_random, self._np_random_seed = seeding.np_random()
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random = generator
        self._np_random_seed = _UNKNOWN_SEED
        self._unseeded = True

    def _first_seed(self) -> int:
        """The seed that the deals start from: `np_random_seed`, or a draw from a generator that the user has set."""
        generator = self.np_random
        if self._np_random_seed is None or self._np_random_seed == _UNKNOWN_SEED:
            return int(generator.integers(2**63))
        return self._np_random_seed

    def set_starts(
        self,
        *,
        deals: DealsOption | Default = DEFAULT,
        head_start: int | tuple[int, int] | Default = DEFAULT,
        deal_order: str | Default = DEFAULT,
    ) -> None:
        """Change where the games of all later resets come from, as a curriculum does. Play in progress goes on.

        An option that is left out stays as it is, unless the new `deals` have no use for it.

        Args:
            deals: `"random"`, `"winnable"`, deal numbers or start positions. A list begins a new round.
            head_start: From 0 to 11, or a pair to draw between. A task's cannot be changed.
            deal_order: `"shuffled"`, `"listed"` or `"random"`.
        """
        self._set_starts(deals, head_start, deal_order)

    @abstractmethod
    def _set_starts(self, deals: Any, head_start: Any, deal_order: Any) -> None: ...
