"""The native Gymnasium vector environment."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Never

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from solitaire_env.engine.variant import DEFAULT, Default, given
from solitaire_env.env.batch import Batch, View
from solitaire_env.env.common import METADATA, UNKNOWN_SEED, first_seed, make_spaces, requested_game
from solitaire_env.env.options import DealsOption, EnvOptions
from solitaire_env.env.specs import StorableSpec
from solitaire_env.games import STEP_LIMIT
from solitaire_env.jit import Array
from solitaire_env.play.states import States
from solitaire_env.render import Renderer
from solitaire_env.utils.checks import is_several, whole_number


class SolitaireVectorEnv(StorableSpec, VectorEnv[Array, Any, Array]):
    """Many games, stepped by one compiled call. Make it with `gym.make_vec("ShadyLanes-v0", num_envs=1024)`.

    It gives the results of a `SyncVectorEnv` of single envs, with a row a game, except that its games share one list of
    `deals`, in the order of their index. Later steps never change the arrays that a step has returned.

    Args:
        game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"`, another registered game, or a task such as
            `"ShadyLanesEasy-v0"`, which fixes the rule options. `gym.make` fills it in.
        num_envs: How many games, from 1 to 1,048,576.
        num_threads: From 1 to 256. More than one is faster only with thousands of games and idle cores.
        autoreset_mode: A `gymnasium.vector.AutoresetMode`. By default an ended game starts anew at its next step.
        max_episode_steps: The step limit (default 1,000), or None for none.
        rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
        redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
        when_stuck: Allow the draw or redeal only when every other move could be taken back.
        head_start: How many of the lowest ranks start on the foundations, from 0 (the default) to 11; or a pair
            such as `(5, 9)`, between which each reset draws. Shady Lanes is unsolved at 0 and nearly always won at 9.
        deals: Where games come from: `"random"` (uniform shuffles, the default), `"winnable"`, a sequence of deal
            numbers, or start positions, as a `States` or a list of `Game`s or positions. Those that are already won
            or lost are left out, with a warning.
        deal_order: For numbers and positions. `"listed"` (the default) plays them in order, cyclically, and every
            seeded reset goes back to the first. With `"random"` each reset draws one, by the seed.
        observation: `"features"` (the default), `"cards"` or `"tokens"`.
        reward: `"cards"` (the default) or `"win"`.
        illegal: What an action outside the rules does. With `"ignore"` (the default) nothing moves, the reward is 0
            and the step counts. With `"raise"` it is a ValueError that says why.
        no_repeat: Whether the mask hides the moves back to a position of this episode, unless that would hide all.
        render_mode: None (the default), `"ansi"`, `"rgb_array"` or `"human"`.
        **unknown: Refused, with a list of the options.

    Actions:
        `(piles + 1) * source + target`, and last the draw or the redeal. The targets are the tableau piles and then the
        foundations. Shady Lanes has 46 actions: its sources are 4 piles, the waste and 4 reserve slots. Indefatigable
        has 157: its sources are its 12 piles. `info["action_mask"]` (int8) and `action_masks()` (bool) hold the legal
        ones. With no legal move, they hold the last action, which ends the episode.

    Observations:
        `"features"` is float32 from 0 to 1: a row for each pile, and then some values for the whole table. Shady Lanes
        has 12 rows of 36 and 32 more; Indefatigable 12 rows of 28 and 8 more. `"cards"` is the whole visible position
        as uint8. In Shady Lanes its 313 bytes are the card codes of the tableau, reserve, waste and foundations, and
        the size of the stock. In Indefatigable its 105 are each card's pile, each card's level, and the redeals left.
        `"tokens"` is the whole visible position too, as uint8 with a row for each card: 104 rows in Shady Lanes, and in
        Indefatigable 52 after one for the table. `token_columns` describes the 8 columns.
        Nothing shows the order of the stock. `info` also has `cards` (at home), `illegal` and `is_success`.

    Rewards:
        With `reward="cards"`, 1 for each card that goes to a foundation. With `"win"`, 1 for the win alone.

    End:
        `terminated` means won, or proved lost: no card can go home any more. `truncated` means the step limit, which is
        1,000 unless `max_episode_steps` says otherwise.
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    # Gymnasium 1.2 closes an env when it is collected, even one whose options were refused.
    _renderer = Renderer(None)
    #: Whether the next reset takes its seed from `np_random`. An env from a pickle of the first release does not.
    _unseeded = False

    def __init__(
        self,
        game_id: str,
        num_envs: int = 1,
        num_threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = STEP_LIMIT,
        *,
        rules: str | Default = DEFAULT,
        redeals: int | Default | None = DEFAULT,
        when_stuck: bool = False,
        head_start: int | tuple[int, int] | Default = DEFAULT,
        deals: DealsOption = "random",
        deal_order: str = "listed",
        observation: str = "features",
        reward: str = "cards",
        illegal: str = "ignore",
        no_repeat: bool = False,
        render_mode: str | None = None,
        **unknown: Never,
    ) -> None:
        options = given(rules=rules, redeals=redeals, when_stuck=when_stuck, head_start=head_start, **unknown)
        options |= {"deals": deals, "deal_order": deal_order, "observation": observation, "reward": reward}
        options |= {"illegal": illegal, "no_repeat": no_repeat, "render_mode": render_mode}
        self.options = EnvOptions.of(game_id, options)
        self.render_mode = self.options.render_mode
        self._renderer = Renderer(self.render_mode)
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self._batch = Batch(self.options, num_envs, num_threads, max_episode_steps)
        self.num_envs = self._batch.size
        self.single_observation_space, self.single_action_space = make_spaces(self.options)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._observation_space: Any = None
        self._unseeded = True

    @property
    def observation_space(self) -> Any:
        """The space of a whole batch of observations."""
        # Its bounds take more memory than the games themselves, so it is made only when asked for.
        if self._observation_space is None:
            self._observation_space = batch_space(self.single_observation_space, self.num_envs)
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: Any) -> None:
        self._observation_space = space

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
        """Gymnasium's generator. Each game deals from one of its own: setting this seeds those anew."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._unseeded = generator, UNKNOWN_SEED, True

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
            deals: `"random"`, `"winnable"`, deal numbers or start positions. A list begins at its first.
            head_start: From 0 to 11, or a pair to draw between. A task's cannot be changed.
            deal_order: `"listed"` or `"random"`.
        """
        self._batch.set_starts(deals=deals, head_start=head_start, deal_order=deal_order)
        self.options = self._batch.options

    def get_states(self) -> States:
        """A copy of the games as they stand. It holds their true stocks."""
        return self._batch.get_states()

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new games.

        Args:
            seed: Game `i` gets `seed + i`, so seeds closer than `num_envs` share deals: space them out for independent
                runs. Or a list with a seed, or None, for each game.
            options: `deal` or `position`, as for a single env, and `reset_mask`, a bool array of the games to start.

        Returns:
            The observations and `info`.
        """
        chosen = None
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = np.asarray(options.pop("reset_mask"))
            if chosen.dtype != np.bool_ or chosen.shape != (self.num_envs,):
                raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},)")
        game = requested_game(self.options.variant, options)
        seeds: Sequence[int | None] | None = None
        if isinstance(seed, Iterable) and is_several(seed):
            seeds = [None if each is None else whole_number("seed", each, 0) for each in seed]
            if len(seeds) != self.num_envs:
                raise ValueError(f"a list of seeds needs one for each of {self.num_envs} games, not {len(seeds)}")
        elif seed is not None or self._unseeded:
            if seed is not None:
                super().reset(seed=whole_number("seed", seed, 0))
            first = first_seed(self)
            seeds = range(first, first + self.num_envs)
        view = self._batch.reset(seeds, [game] * self.num_envs if game else None, chosen)
        self._unseeded = False
        self._show()
        return view.observations, _info(view, np.ones(self.num_envs, np.bool_) if chosen is None else chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play one action in every game. If any is refused, no game moves.

        Args:
            actions: An integer for each game.

        Returns:
            The observations, the rewards, `terminated`, `truncated` and `info`.
        """
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        if self.autoreset_mode is AutoresetMode.DISABLED and self._batch.over.any():
            raise ResetNeeded(f"game {self._batch.over.argmax()} is over: reset it with the option reset_mask")
        view, rewards, terminated, truncated = self._batch.step(actions, same_step)
        info = _info(view, np.ones(self.num_envs, np.bool_))
        if same_step and (ended := terminated | truncated).any():
            info |= self._final_info(ended)
        self._show()
        return view.observations, rewards, terminated, truncated, info

    def _final_info(self, ended: Array) -> dict[str, Any]:
        indices = np.flatnonzero(ended)
        last = self._batch.last_view(indices)
        observations = np.full(self.num_envs, None, object)
        observations[indices] = np.fromiter(last.observations, object, len(indices))
        spread = [np.zeros((self.num_envs, *rows.shape[1:]), rows.dtype) for rows in last[1:]]
        for whole, rows in zip(spread, last[1:], strict=True):
            whole[indices] = rows
        info = _info(View(observations, *spread), ended)
        return {"final_obs": observations, "_final_obs": ended, "final_info": info, "_final_info": ended.copy()}

    def action_masks(self) -> Array:
        """The masks as bool, one row a game."""
        return self._batch.action_masks()

    def _show(self) -> None:
        if self.render_mode == "human":
            self._renderer.render(self._batch.game(0))

    def render(self) -> Any:
        """A picture of every game. The `human` window shows the first."""
        if self.render_mode in (None, "human"):
            return self._renderer.render(self._batch.game(0))
        return tuple(self._renderer.render(self._batch.game(index)) for index in range(self.num_envs))

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one. Gymnasium's `close` calls this with its own `kwargs`."""
        self._renderer.close()


def _info(view: View, present: Array) -> dict[str, Any]:
    return {
        "action_mask": view.masks,
        "_action_mask": present.copy(),
        "cards": view.cards,
        "_cards": present.copy(),
        "illegal": view.illegal,
        "_illegal": present.copy(),
        "is_success": view.success,
        "_is_success": present.copy(),
    }


def _autoreset_mode(mode: Any) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or (
            isinstance(mode, str) and mode.lower().replace("_", "").replace("-", "") == known.value.lower()
        ):
            return known
    raise ValueError(f"autoreset_mode must be one of {', '.join(repr(m.value) for m in AutoresetMode)}, not {mode!r}")
