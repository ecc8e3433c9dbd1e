"""The batched engine as a Stable-Baselines3 VecEnv."""

import time
from collections.abc import Sequence
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from solitaire_env import States
from solitaire_env.engine.variant import DEFAULT, Default
from solitaire_env.env.batch import Batch, View
from solitaire_env.env.common import METADATA, make_spaces, requested_game
from solitaire_env.env.options import DealsOption, EnvKeywords, EnvOptions
from solitaire_env.games import STEP_LIMIT
from solitaire_env.jit import Array
from solitaire_env.render import Renderer
from solitaire_env.utils.checks import whole_number


class SolitaireVecEnv(VecEnv):
    """Many games in one compiled batch, which behave like SB3's `DummyVecEnv` of single envs in `Monitor`s.

    `make_vec_env` makes one. The `info` of a game's last step has its `terminal_observation`, and its return and
    length in `episode`.

    Args:
        batch: The games.
    """

    #: Set by the trainer: for each game, the cards home at which it ends and is paid as a win.
    sure_cards: Array | None = None

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.render_mode = batch.options.render_mode
        self._renderer = Renderer(self.render_mode)
        self._returns = np.zeros(batch.size)
        self._lengths = np.zeros(batch.size, np.int64)
        self._began = time.time()
        super().__init__(batch.size, *make_spaces(batch.options))
        self.metadata = dict(METADATA)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Have the next `reset` seed game `i` with `seed + i`, and return those seeds. None draws a `seed`."""
        return super().seed(None if seed is None else whole_number("seed", seed, 0))

    def reset(self) -> Array:
        """Deal all the games, and return their observations. `set_options` can name a deal or a position first."""
        try:
            games = [requested_game(self.batch.options.variant, options) for options in self._options]
        finally:
            self._reset_options()
        view = self.batch.reset(self._seeds, games)
        self._reset_seeds()
        self._returns[:] = 0
        self._lengths[:] = 0
        self.reset_infos = _infos(view)
        return view.observations

    def step_async(self, actions: Array) -> None:
        """Keep `actions`, one for each game, for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play the actions, and deal again where a game ends. Return the observations, rewards, ends and infos."""
        view, rewards, terminated, truncated = self.batch.step(self._actions, same_step=True)
        self._returns += rewards
        self._lengths += 1
        observations = view.observations
        infos = _infos(view)
        dones = terminated | truncated
        ended = np.flatnonzero(dones)
        if len(ended):
            last = self.batch.last_view(ended)
            for index, info, observation in zip(ended.tolist(), _infos(last), last.observations, strict=True):
                self.reset_infos[index] = infos[index]
                infos[index] = info | self._close_episode(index, observation)
        if self.sure_cards is not None and (sure := ~dones & (view.cards >= self.sure_cards)).any():
            observations = self._pay_as_won(sure, view, rewards, infos)
            dones = dones | sure
        for info, cut in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        if self.render_mode == "human":
            self.render()
        return observations, rewards.astype(np.float32), dones, infos

    def _close_episode(self, index: int, observation: Array) -> dict[str, Any]:
        """What SB3 expects in the info of a game's last step."""
        seconds = round(time.time() - self._began, 6)
        totals = {"r": float(self._returns[index]), "l": int(self._lengths[index]), "t": seconds}
        self._returns[index] = 0
        self._lengths[index] = 0
        return {"terminal_observation": observation, "episode": totals}

    def _pay_as_won(self, sure: Array, view: View, rewards: Array, infos: list[dict[str, Any]]) -> Array:
        """End the `sure` games with the rest of a win's reward, and deal again. Return all the new observations."""
        options = self.batch.options
        cards_left = options.variant.engine.definition.CARDS - view.cards
        owed = np.where(sure, cards_left if options.reward == "cards" else 1, 0)
        rewards += owed
        self._returns += owed
        dealt = self.batch.reset(None, None, sure)
        chosen = np.flatnonzero(sure)
        for index, info in zip(chosen.tolist(), _infos(View(*(column[chosen] for column in dealt))), strict=True):
            infos[index] |= {"is_success": True, "sure_win": True} | self._close_episode(
                index, view.observations[index]
            )
            self.reset_infos[index] = info
        return dealt.observations

    def action_masks(self) -> Array:
        """A row of booleans for each game, True where an action is allowed."""
        return self.batch.action_masks()

    def set_starts(
        self,
        *,
        deals: DealsOption | Default = DEFAULT,
        head_start: int | tuple[int, int] | Default = DEFAULT,
        deal_order: str | Default = DEFAULT,
    ) -> None:
        """Change where the games to come start, as for a curriculum. Games under way go on.

        Args:
            deals: "random", "winnable", deal numbers, or start positions. By default it stays as it is.
            head_start: A head start, or a pair to draw between. By default it stays as it is.
            deal_order: "shuffled", "listed" or "random". By default it stays as it is.

        Raises:
            ValueError: If a value is out of range, or they do not go together. Nothing is changed then.
        """
        self.batch.set_starts(deals=deals, head_start=head_start, deal_order=deal_order)

    def get_states(self) -> States:
        """A copy of all the games as they stand."""
        return self.batch.get_states()

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Call a method as if on single envs, and return a result for each.

        Args:
            method_name: "action_masks", "render", or "set_starts", which holds for all the games.
            *args: The method's arguments.
            indices: The games. By default all.
            **kwargs: The method's keyword arguments.

        Raises:
            AttributeError: For any other method.
        """
        chosen = list(self._get_indices(indices))
        if method_name == "action_masks":
            return list(self.action_masks()[chosen])
        if method_name == "render":
            return [self._renderer.render(self.batch.game(index)) for index in chosen]
        if method_name == "set_starts":
            if set(chosen) != set(range(self.num_envs)):
                raise ValueError("the games of a batch share their source of deals, so set_starts takes no indices")
            self.set_starts(*args, **kwargs)
            return [None] * len(chosen)
        raise AttributeError(
            f"the games of a batch have the methods action_masks, render and set_starts, not {method_name}"
        )

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name` for each game of `indices` (by default all). "game" gives a copy as a `Game`."""
        if attr_name == "game":
            return [self.batch.game(index) for index in self._get_indices(indices)]
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Not supported for any `attr_name`, `value` or `indices`: use `set_starts`."""
        raise AttributeError(f"cannot set {attr_name}: the games of a batch take their options when it is made")

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Whether `wrapper_class` is `Monitor`, whose work is built in, for each game of `indices` (by default all)."""
        return [issubclass(Monitor, wrapper_class) for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        """A picture of each game if `render_mode` is "rgb_array", and otherwise None for each."""
        return self.env_method("render") if self.render_mode == "rgb_array" else [None] * self.num_envs

    def render(self, mode: str | None = None) -> Any:
        """Show the first game, or for "rgb_array" tile all. `mode` is the `render_mode`, which is also its default."""
        if self.render_mode in ("ansi", "human") and mode in (None, self.render_mode):
            return self._renderer.render(self.batch.game(0))
        return super().render(mode)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()


def _infos(view: View) -> list[dict[str, Any]]:
    columns = view.masks, view.cards.tolist(), view.illegal.tolist(), view.success.tolist()
    return [
        {"action_mask": mask, "cards": cards, "illegal": illegal, "is_success": success}
        for mask, cards, illegal, success in zip(*columns, strict=True)
    ]


def make_vec_env(
    game_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    num_threads: int = 1,
    max_episode_steps: int | None = STEP_LIMIT,
    **options: Unpack[EnvKeywords],
) -> SolitaireVecEnv:
    """Make a Stable-Baselines3 `VecEnv` of many games, which one compiled call steps.

    Args:
        game_id: A task such as "ShadyLanesEasy-v0", "ShadyLanes-v0", "Indefatigable-v0", or a registered game.
        n_envs: The number of games. Default 1.
        seed: The first reset seeds game `i` with `seed + i`, as SB3 does. So the seeds 0 and 1 share all their
            streams of deals but one: for independent runs, keep seeds `n_envs` apart, as with `seed=run * n_envs`.
            By default the deals are unpredictable.
        num_threads: Threads that step the games. Default 1.
        max_episode_steps: The steps after which a game is truncated, or None for no limit. Default 1,000.
        **options: The environment's options, as `SolitaireEnv` explains them. Each game goes through its own share
            of a list of `deals`, so SB3's `evaluate_policy` plays each deal once if it is asked for as many.

    Returns:
        The environment. Besides a `VecEnv`'s methods it has `action_masks`, `set_starts` and `get_states`.

    Raises:
        TypeError: If an option is unknown or has the wrong type.
        ValueError: If a value is out of range.
    """
    batch = Batch(EnvOptions.of(game_id, options), n_envs, num_threads, max_episode_steps, own_shares=True)
    env = SolitaireVecEnv(batch)
    if seed is not None:
        env.seed(seed)
    return env
