"""The single Gymnasium environment."""

from typing import Any, Never

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy import empty

from solitaire_env.engine.dealer import new_generator
from solitaire_env.engine.kernels.arguments import (
    CARDS_BYTE,
    ENDED,
    GAINED,
    ILLEGAL,
    LONG_LOOP,
    LOOP_CHECK_DUE,
    NO_MOVE,
    PROOF_DUE,
    REFUSED,
    WAS_OVER,
)
from solitaire_env.engine.variant import DEFAULT, Default, given
from solitaire_env.env.common import (
    LOOP_AT_LIMIT,
    METADATA,
    NOT_STARTED,
    UNKNOWN_SEED,
    count_illegal,
    first_seed,
    make_spaces,
    requested_game,
    warn_if_looping,
)
from solitaire_env.env.options import DealsOption, EnvOptions
from solitaire_env.env.specs import StorableSpec
from solitaire_env.jit import Array
from solitaire_env.play.game import Game
from solitaire_env.play.notation import refusal
from solitaire_env.render import Renderer
from solitaire_env.utils.checks import integer, whole_number

_INTEGERS = frozenset({int, np.int64, np.int32})


class SolitaireEnv(StorableSpec, gym.Env[Array, Any]):
    """One game of solitaire at a time. Make it with `gym.make("ShadyLanes-v0")` or `gym.make("Indefatigable-v0")`.

    Args:
        game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"`, another registered game, or a task such as
            `"ShadyLanesEasy-v0"`, which fixes the rule options. `gym.make` fills it in.
        rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
        redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
        when_stuck: Allow the draw or redeal only when every other move could be taken back.
        head_start: How many of the lowest ranks start on the foundations, from 0 (the default) to 11; or a pair
            such as `(5, 9)`, between which each reset draws. Shady Lanes is unsolved at 0 and nearly always won at 9.
        deals: Where games come from: `"random"` (uniform shuffles, the default), `"winnable"`, a sequence of deal
            numbers, or start positions, as a `States` or a list of `Game`s or positions. Those that are already won
            or lost are left out, with a warning.
        deal_order: For numbers and positions. `"listed"` (the default) plays them in order, cyclically, and every
            seeded reset goes back to the first: so envs that differ only in their seeds, as SB3's own `make_vec_env`
            makes them, all play the same deals. With `"random"` each reset draws one, by the seed.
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

    metadata = METADATA
    _warned_of_loop = False

    def __init__(
        self,
        game_id: str,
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
        self.observation_space, self.action_space = make_spaces(self.options)
        self._dealer = self.options.new_dealer()
        self._renderer = Renderer(self.render_mode)
        self._generator: Array | None = None
        self._game: Game | None = None
        self._illegal = 0
        self._bind()

    def _bind(self) -> None:
        """Gather what `step` needs into one tuple, as each attribute look-up costs 5% of a step."""
        options, engine = self.options, self.options.variant.engine
        shape, dtype = engine.observation_layout(options.observation)
        self._hot = (
            engine.step(options.observation),
            shape[0] if len(shape) == 1 else shape,  # NumPy allocates sooner from a number than from a tuple.
            dtype,
            engine.definition.ACTIONS,
            np.dtype(np.int8),
            options.illegal == "raise",
            # A result below this is a move that does not end the game, and needs nothing more done.
            0 if options.no_repeat or self.render_mode == "human" else ENDED,
            float(options.reward == "cards"),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_hot"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    @property
    def game(self) -> Game:
        """The game being played. Each reset makes a new one."""
        if self._game is None:
            raise ResetNeeded(NOT_STARTED)
        return self._game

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
        """Gymnasium's generator. Deals come from one of the env's own, which setting this seeds anew."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._generator = generator, UNKNOWN_SEED, None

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
        self.options = self.options.with_starts(deals, head_start, deal_order)
        self._dealer = self.options.new_dealer(self._dealer if deals is DEFAULT else None)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start a new game.

        Args:
            seed: Fixes this deal and all later ones.
            options: `{"deal": 617}` for a numbered deal, or `{"position": {...}}`. Other keys are left to wrappers,
                unless they look like a misspelling of these, or are options of the env itself.

        Returns:
            The observation and `info`.
        """
        game = requested_game(self.options.variant, options)
        if self._game is not None and not self._game.lost:
            self._check_for_loop(self._game, LOOP_AT_LIMIT)
        if seed is not None:
            seed = whole_number("seed", seed, 0)
            super().reset(seed=seed)
        if seed is not None or self._generator is None:
            self._generator = new_generator(first_seed(self))
            self._dealer.rewind(seed)
        if game is None or game.deal:
            dealer = self._dealer.numbered(game.deal) if game and game.deal else self._dealer
            game = Game.from_episode(dealer.next_episode(self._generator), dealer.number)
        self._game = game
        observation, mask = game.episode.look(self.options.observation)
        return observation, self._show(game, mask, game.cards, illegal=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play one action.

        Args:
            action: Anything that holds one integer in the action space.

        Returns:
            The observation, the reward, `terminated`, `truncated` and `info`.

        Raises:
            ResetNeeded: Before the first reset, and after the game has ended.
        """
        kernel, shape, dtype, actions, int8, strict, usual, reward = self._hot
        game = self._game
        if game is None:
            raise ResetNeeded(NOT_STARTED)
        if type(action) not in _INTEGERS or not 0 <= action < actions:
            action = integer("the action", action, 0, actions - 1)
        episode = game.episode
        observation, mask = empty(shape, dtype), empty(actions, int8)
        result = kernel(episode.record, action, strict, observation, mask)
        if result < usual:
            episode.actions.append(action)
            info = {"action_mask": mask, "cards": result & CARDS_BYTE, "illegal": False, "is_success": False}
            return observation, 0.0 if result < GAINED else reward * (result // GAINED), False, False, info

        if result == WAS_OVER:
            raise ResetNeeded("the game is over: call reset() before the next step")
        if result == REFUSED:
            raise refusal(episode, int(action))
        illegal = bool(result & ILLEGAL)
        if illegal:
            self._illegal = count_illegal(self._illegal, 1)
        elif not result & NO_MOVE:
            episode.actions.append(action)
        ended = bool(result & ENDED)
        if result & PROOF_DUE:
            episode.prove()
            ended = game.lost
            episode.memory[episode.engine.offset["over"]] = ended
        if result & LOOP_CHECK_DUE and not ended:
            # This env does not know the step limit, which a wrapper applies, so it cannot wait for that.
            self._check_for_loop(game, LONG_LOOP)
        info = self._show(game, mask, result & CARDS_BYTE, illegal)
        gained = result % ENDED // GAINED
        reward = float(gained if self.options.reward == "cards" else bool(gained and info["is_success"]))
        return observation, reward, ended, False, info

    def _check_for_loop(self, game: Game, length: int) -> None:
        if not (self.options.no_repeat or self._warned_of_loop):
            self._warned_of_loop = warn_if_looping(game.definition, game.episode.actions, length)

    def _show(self, game: Game, mask: Array, cards: int, illegal: bool) -> dict[str, Any]:
        if self.render_mode == "human":
            self._renderer.render(game)
        if self.options.no_repeat:
            mask = game.action_mask(no_repeat=True).view(np.int8)
        return {"action_mask": mask, "cards": cards, "illegal": illegal, "is_success": cards == game.definition.CARDS}

    def action_masks(self) -> Array:
        """The mask as bool, under the name that MaskablePPO looks for."""
        return self.game.action_mask(self.options.no_repeat)

    def render(self) -> Any:
        """The game as text for `"ansi"` or an array for `"rgb_array"`; else None."""
        return self._renderer.render(self.game)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
