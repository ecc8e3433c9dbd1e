"""The single Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy import empty

from solitaire_env._shared.checks import whole_number
from solitaire_env.engine.dealer import Dealer, new_generator
from solitaire_env.env.common import METADATA, NOT_STARTED, count_illegal, make_spaces, requested_game
from solitaire_env.env.options import EnvOptions
from solitaire_env.jit import Array
from solitaire_env.play.game import Game
from solitaire_env.play.notation import refusal
from solitaire_env.render import Renderer

_INTEGERS = frozenset({int, np.int64, np.int32})


class SolitaireEnv(gym.Env[Array, Any]):
    """One game at a time. docs/environments.md lists the options."""

    metadata = METADATA

    def __init__(self, game_id: str, **options: Any) -> None:
        self.options = EnvOptions.of(game_id, options)
        self.render_mode = self.options.render_mode
        self.observation_space, self.action_space = make_spaces(self.options)
        self._dealer = Dealer(self.options.variant, self.options.deals)
        self._renderer = Renderer(self.render_mode)
        self._generator: Array | None = None
        self._game: Game | None = None
        self._illegal = 0
        self._bind()

    def _bind(self) -> None:
        """Gather what `step` needs into one tuple, as each attribute costs a twentieth of a step."""
        options, engine = self.options, self.options.variant.engine
        self._hot = (
            engine.step(options.observation),
            *engine.observation_layout(options.observation),
            engine.definition.ACTIONS,
            np.dtype(np.int8),
            options.illegal == "raise",
            engine.proof,
            # A result below this is a move that does not end the game, and needs nothing more done.
            0 if options.no_repeat or self.render_mode == "human" else engine.single.ENDED,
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

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        game = requested_game(self.options.variant, options)
        if seed is not None:
            seed = whole_number("seed", seed, 0)
            super().reset(seed=seed)
            self._generator, self._dealer.cursor = new_generator(seed), 0
        elif self._generator is None:
            self._generator = new_generator(int(self.np_random.integers(2**63)))
        self._game = game = game or Game.from_episode(self._dealer.next_episode(self._generator), self._dealer.number)
        observation, mask = game.episode.look(self.options.observation)
        return observation, self._show(game, mask, illegal=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        kernel, size, dtype, actions, int8, strict, proof, usual, reward = self._hot
        game = self._game
        if game is None:
            raise ResetNeeded(NOT_STARTED)
        if type(action) not in _INTEGERS or not 0 <= action < actions:
            action = whole_number("the action", action, 0, actions - 1)
        episode = game.episode
        observation, mask = empty(size, dtype), empty(actions, int8)
        result = kernel(episode.record, action, strict, observation, mask, proof)
        if result < usual:
            episode.actions.append(action)
            info = {"action_mask": mask, "cards": result & 255, "illegal": False, "is_success": False}
            return observation, 0.0 if result < 256 else reward, False, False, info

        flags = episode.engine.single
        if result == flags.WAS_OVER:
            raise ResetNeeded("the game is over: call reset() before the next step")
        if result == flags.REFUSED:
            raise refusal(episode, int(action))
        illegal = bool(result & flags.ILLEGAL)
        if illegal:
            self._illegal = count_illegal(self._illegal, 1)
        elif not result & flags.NO_MOVE:
            episode.actions.append(action)
        info = self._show(game, mask, illegal)
        rewarded = result & flags.GAINED and (self.options.reward == "cards" or info["is_success"])
        return observation, 1.0 if rewarded else 0.0, bool(result & flags.ENDED), False, info

    def _show(self, game: Game, mask: Array, illegal: bool) -> dict[str, Any]:
        if self.render_mode == "human":
            self._renderer.render(game)
        if self.options.no_repeat:
            mask = game.action_mask(no_repeat=True).view(np.int8)
        return {"action_mask": mask, "cards": game.cards, "illegal": illegal, "is_success": game.won}

    def action_masks(self) -> Array:
        """The mask as bool, under the name that MaskablePPO looks for."""
        return self.game.action_mask(self.options.no_repeat)

    def render(self) -> Any:
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()
