"""The single Gymnasium environment."""

from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy import empty

from solitaire_env import legacy
from solitaire_env.engine.dealer import new_generator
from solitaire_env.engine.episode import Episode
from solitaire_env.engine.kernels.arguments import (
    BEGIN,
    CARDS_BYTE,
    ENDED,
    GAINED,
    ILLEGAL,
    NO_MOVE,
    PROOF_DUE,
    REFUSED,
    WAS_OVER,
)
from solitaire_env.engine.variant import DEFAULT
from solitaire_env.env.base import BaseEnv
from solitaire_env.env.common import METADATA, NOT_STARTED, make_spaces, requested_game, warn_of_illegal_actions
from solitaire_env.env.options import EnvKeywords
from solitaire_env.jit import Array
from solitaire_env.play.game import Game
from solitaire_env.play.notation import refusal
from solitaire_env.utils.checks import integer, whole_number

_INTEGERS = frozenset({int, np.int64, np.int32})
_NOT_PLAYED = WAS_OVER | REFUSED | ILLEGAL | NO_MOVE


class SolitaireEnv(BaseEnv, gym.Env[Array, Any]):
    """One game of solitaire at a time. Make it with `gym.make("ShadyLanes-v0")` or `gym.make("Indefatigable-v0")`.

    Args:
        game_id: `"ShadyLanes-v0"`, `"Indefatigable-v0"`, another registered game, or a task such as
            `"ShadyLanesEasy-v0"`, which fixes the rule options. `gym.make` fills it in.

    Keyword Args:
        rules: The rule set: `"standard"` (the default), `"pysol"`, or for Indefatigable `"rows"`.
        redeals: For Indefatigable, 0 to 100 (default 2), or None for unlimited.
        when_stuck: Allow the draw or redeal only when every other move could be taken back.
        head_start: How many of the lowest ranks start on the foundations, from 0 (the default) to 11; or a pair
            such as `(5, 9)`, between which each reset draws. The higher it is, the easier the game.
        deals: Where games come from: `"random"` (uniform shuffles, the default), `"winnable"`, a sequence of deal
            numbers, or start positions, as a `States` or a list of `Game`s or positions. Those that are already won
            or lost are left out.
        deal_order: For numbers and positions. `"shuffled"` (the default) goes through them in an order that the seed
            shuffles, each once a round. `"listed"` goes through them as they are, and every seeded reset goes back to
            the first. With `"random"` each reset draws one.
        observation: `"features"` (the default), `"cards"` or `"tokens"`.
        reward: `"cards"` (the default) or `"win"`.
        illegal: What an action outside the rules does. With `"ignore"` (the default) nothing moves, the reward is 0
            and the step counts. With `"raise"` it is a ValueError that says why.
        no_repeat: With True (the default) the mask offers the legal moves that lead to the positions visited least, so
            that an agent does not loop. A legal move outside the mask is still played. False offers all legal moves.
        render_mode: None (the default), `"ansi"`, `"rgb_array"` or `"human"`.

    Actions:
        `(piles + 1) * source + target`, and last the draw or the redeal. The targets are the tableau piles and then the
        foundations. Shady Lanes has 46 actions: its sources are 4 piles, the waste and 4 reserve slots. Indefatigable
        has 157: its sources are its 12 piles. `info["action_mask"]` (int8) and `action_masks()` (bool) hold those on
        offer. With no legal move, they hold the last action, which ends the episode.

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

    def __init__(self, game_id: str, **options: Unpack[EnvKeywords]) -> None:
        super().__init__(game_id, options)
        self.observation_space, self.action_space = make_spaces(self.options)
        self._dealer = self.options.new_dealer()
        self._generator = new_generator(0)
        self._game: Game | None = None
        self._illegal = 0
        self._bind()

    def _bind(self) -> None:
        """Gather what `step` needs into one tuple, as each attribute look-up costs 5% of a step."""
        options = self.options
        engine = options.variant.engine
        shape, dtype = engine.observation_layout(options.observation)
        self._hot = (
            engine.step(options.observation),
            shape[0] if len(shape) == 1 else shape,  # NumPy allocates sooner from a number than from a tuple.
            dtype,
            engine.definition.ACTIONS,
            np.dtype(np.int8),
            options.illegal == "raise",
            options.no_repeat,
            # A result below this is a move that does not end the game, and needs nothing more done.
            0 if self.render_mode == "human" else ENDED,
            1.0 if options.reward == "cards" else 0.0,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_hot"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(legacy.upgrade_env(state))
        self._generator = np.array(self._generator)  # It may be a view of a buffer that is shared or read-only.
        self._bind()

    @property
    def game(self) -> Game:
        """The game being played. Each reset makes a new one."""
        if self._game is None:
            raise ResetNeeded(NOT_STARTED)
        return self._game

    def _set_starts(self, deals: Any, head_start: Any, deal_order: Any) -> None:
        self.options = self.options.with_starts(deals, head_start, deal_order)
        self._dealer = self.options.dealer_after(self._dealer, new_deals=deals is not DEFAULT)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start a new game.

        Args:
            seed: Fixes this deal and all later ones.
            options: `{"deal": 617}` for a numbered deal, or `{"position": {...}}`. Other keys are left to wrappers,
                unless they look like a misspelling of these, or are options of the env itself.

        Returns:
            The observation and `info`.
        """
        requested = requested_game(self.options.variant, options)
        if seed is not None:
            super().reset(seed=whole_number("seed", seed, 0))
        if seed is not None or self._unseeded:
            self._generator = new_generator(self._first_seed())
            self._dealer.rewind(int(self._generator[0, 0]))
            self._unseeded = False

        if requested is None or requested.deal:
            dealer = self._dealer.numbered(requested.deal) if requested and requested.deal else self._dealer
            variant, start = dealer.next_start(self._generator)
            game = Game.from_episode(Episode(variant, start, snapshot=start), dealer.number)
        else:
            game = requested
        kernel, shape, dtype, actions, int8, strict, no_repeat, _, _ = self._hot
        observation = empty(shape, dtype)
        mask = empty(actions, int8)
        result = kernel(game.episode.record, game.episode.history, BEGIN, strict, no_repeat, observation, mask)
        if result & PROOF_DUE:
            game.episode.prove()
        self._game = game
        return observation, self._show(game, mask, result)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play one action.

        Args:
            action: Anything that holds one integer in the action space.

        Returns:
            The observation, the reward, `terminated`, `truncated` and `info`.

        Raises:
            ResetNeeded: Before the first reset, and after the game has ended.
        """
        kernel, shape, dtype, actions, int8, strict, no_repeat, usual, card_reward = self._hot
        game = self._game
        if game is None:
            raise ResetNeeded(NOT_STARTED)
        if type(action) not in _INTEGERS or not 0 <= action < actions:
            action = integer("the action", action, 0, actions - 1)
        episode = game.episode
        observation = empty(shape, dtype)
        mask = empty(actions, int8)
        try:
            result = kernel(episode.record, episode.history, action, strict, no_repeat, observation, mask)
            if result < usual:
                episode.actions.append(action)
                info = {"action_mask": mask, "cards": result & CARDS_BYTE, "illegal": False, "is_success": False}
                return observation, 0.0 if result < GAINED else card_reward * (result // GAINED), False, False, info
            if result & PROOF_DUE:
                episode.prove()
                episode.memory[episode.engine.offset["over"]] = game.lost
            if not result & _NOT_PLAYED:
                episode.actions.append(action)
        except BaseException:
            episode.replay()  # This takes back a move that was made but not yet recorded.
            raise

        if result == WAS_OVER:
            raise ResetNeeded("the game is over: call reset() before the next step")
        if result == REFUSED:
            raise refusal(episode, int(action))
        if result & ILLEGAL:
            self._illegal += 1
            warn_of_illegal_actions(self._illegal - 1, self._illegal)
        gained = result % ENDED // GAINED
        reward = gained if self.options.reward == "cards" else gained > 0 and game.won
        return observation, float(reward), game.won or game.lost, False, self._show(game, mask, result)

    def _show(self, game: Game, mask: Array, result: int) -> dict[str, Any]:
        if self.render_mode == "human":
            self._renderer.render(game)
        return {"action_mask": mask, "cards": game.cards, "illegal": bool(result & ILLEGAL), "is_success": game.won}

    def action_masks(self) -> Array:
        """The mask as bool, under the name that MaskablePPO looks for."""
        return self.game.action_mask(self.options.no_repeat)

    def render(self) -> Any:
        """The game as text for `"ansi"` or an array for `"rgb_array"`; else None."""
        return self._renderer.render(self.game)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()
