"""The games that a network trains on: a batch with shaped rewards, inside the user's wrapper if there is one."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from solitaire_agents.players.learned import PolicyAgent
from solitaire_agents.sb3.policy_files import NORMALIZER
from solitaire_agents.sb3.vec_env import SolitaireVecEnv
from solitaire_agents.training.held_out import refuse_benchmark_games
from solitaire_env.env.batch import Batch
from solitaire_env.jit import Array

#: With `sure_cards`, one game in this many is still played out, so that the endgame is not forgotten.
_PLAYED_OUT = 8
_GAMES_PREFIX = "games/"
_MOMENTS = ("mean", "var", "count")
_RETURNS_IN_PLAY = "returns/in play"
#: Deals the games that show whether a wrapper changes observations. They are never played.
_PROBE_SEED = 2**63


@dataclass(frozen=True)
class Shaping:
    """How training changes the environment's rewards. The settings of the same names explain the fields."""

    reward_scale: float
    win_bonus: float
    step_cost: float = 0.0
    sure_cards: int = 0


class TrainingEnv(SolitaireVecEnv):
    """Shapes the rewards, cuts sure wins short, and keeps the results of the games that are played out.

    As under any wrapper of rewards, `info["episode"]` has the environment's own return, before the shaping.
    """

    def __init__(self, batch: Batch, shaping: Shaping) -> None:
        super().__init__(batch)
        self._shaping = shaping
        self._may_be_cut = np.zeros(batch.size, np.bool_)
        if shaping.sure_cards:
            self._may_be_cut = np.arange(batch.size) % _PLAYED_OUT > 0
            self.sure_cards = np.where(self._may_be_cut, shaping.sure_cards, np.iinfo(np.int64).max)
        #: For each game that was played out since the last `take_results`: whether it was won, its cards and its steps.
        self._finished: list[tuple[int, ...]] = []
        self._new_moves = 0
        self._observations: Array | None = None
        self._is_restored = False
        #: Called before each step, while the games are still in the positions that the actions were chosen for.
        self.before_step: Callable[[], None] = lambda: None

    def set_starts(self, **starts: Any) -> None:
        """Change where the games to come start, as a callback may. Benchmark deals are refused here too."""
        refuse_benchmark_games(self.batch.options.with_starts(**starts), starts.get("deals"))
        super().set_starts(**starts)

    def reset(self) -> Array:
        """Deal all the games. Straight after `restore`, return the observations of the restored games instead."""
        if self._observations is None or not self._is_restored:
            self._observations = super().reset()
        self._is_restored = False
        return self._observations

    def step_wait(self) -> VecEnvStepReturn:
        """Step all the games, and shape their rewards."""
        self.before_step()
        moves_before = self.batch.move_count
        observations, rewards, dones, infos = super().step_wait()
        self._new_moves += self.batch.move_count - moves_before
        self._observations = np.asarray(observations)
        rewards = rewards * self._shaping.reward_scale - self._shaping.step_cost
        for index in np.flatnonzero(dones).tolist():
            info = infos[index]
            if info["is_success"]:
                rewards[index] += self._shaping.win_bonus
            if not self._may_be_cut[index]:
                self._finished.append((info["is_success"], info["cards"], info["episode"]["l"]))
        return observations, rewards, dones, infos

    def take_moves(self) -> int:
        """Return the moves that were played since the last call, forced ones included."""
        moves = self._new_moves
        self._new_moves = 0
        return moves

    def take_results(self) -> dict[str, float]:
        """Return the means over the games that were played out since the last call, or nothing if there were none."""
        if not self._finished:
            return {}
        win_rate, mean_cards, episode_steps = np.mean(self._finished, axis=0).tolist()
        self._finished = []
        return {"win_rate": win_rate, "mean_cards": mean_cards, "episode_steps": episode_steps}

    def state(self) -> dict[str, Array]:
        """Return the games in play and the results not yet taken, under names that begin with "games/"."""
        if self._observations is None:
            return {}
        arrays = self.batch.state() | {
            "observations": self._observations,
            "finished": np.array(self._finished, int),
            "returns": self._returns.copy(),
            "lengths": self._lengths.copy(),
        }
        return {_GAMES_PREFIX + name: array for name, array in arrays.items()}

    def restore(self, checkpoint: Mapping[str, Array]) -> None:
        """Have the next `reset` take up the games of a checkpoint. If it has none that fit, that deals new ones."""
        names = [name for name in checkpoint if name.startswith(_GAMES_PREFIX)]
        arrays = {name.removeprefix(_GAMES_PREFIX): checkpoint[name] for name in names}
        if arrays and self.batch.restore(arrays):
            self._returns[:] = arrays["returns"]
            self._lengths[:] = arrays["lengths"]
            self._finished = [tuple(row) for row in arrays["finished"].tolist()]
            self._observations = arrays["observations"]
            self._is_restored = True


class WrappedEnv:
    """The training games inside the user's wrapper, and the statistics that a run keeps for a `VecNormalize`.

    Attributes:
        env: What the model steps.
        changed_space: The space that the policy sees, if the wrapper changes observations other than by normalising.
    """

    def __init__(self, games: TrainingEnv, wrapper: Callable[[VecEnv], VecEnv] | None) -> None:
        self._wrapper = wrapper
        self.env = games if wrapper is None else wrapper(games)
        if not isinstance(self.env, VecEnv):
            raise TypeError(f"wrapper must return an SB3 VecEnv, not {type(self.env).__name__}")
        self._normalizer = unwrap_vec_normalize(self.env)
        self._is_restored = False
        self.changed_space: spaces.Space[Any] | None = None
        if wrapper is not None and self._changes_observations(games):
            self.changed_space = self.env.observation_space

    @property
    def stored_space(self) -> spaces.Space[Any]:
        """The rollout buffer's space, to whose type it casts. `VecNormalize` gives floats in a space of bytes."""
        space = self.env.observation_space
        return _of_floats(space) if _observation_normalizer(self.env) else space

    def reset(self) -> Any:
        """Return the first observations. After `restore` they are those of the checkpoint, normalised as they were."""
        normalizer = self._normalizer
        if normalizer is None or not self._is_restored:
            return self.env.reset()
        # The statistics have counted these observations already, and the games' returns go on.
        was_training = normalizer.training
        returns = normalizer.returns.copy()
        normalizer.training = False
        observations = self.env.reset()
        normalizer.training = was_training
        normalizer.returns = returns
        return observations

    def wrap_eval_env(self, games: VecEnv) -> VecEnv:
        """Put other games in a second copy of the wrapper, which shares this one's statistics and leaves them alone."""
        assert self._wrapper is not None
        env = self._wrapper(games)
        if (theirs := _observation_normalizer(env)) and (ours := _observation_normalizer(self.env)):
            theirs.training = False
            theirs.obs_rms = ours.obs_rms
        return env

    def take_statistics(self, source: object) -> None:
        """Normalise observations as the SB3 model or the agent `source` did, whose weights the run starts from."""
        statistics = _observation_statistics(source)
        if statistics is None:
            return
        normalizer = _observation_normalizer(self.env)
        if normalizer is None:
            raise ValueError("start_from was trained on normalised observations: pass wrapper=VecNormalize too")
        normalizer.obs_rms = statistics  # type: ignore[assignment]

    def normalizer_weights(self) -> dict[str, Array]:
        """Return what the file of weights keeps so that the agent normalises observations."""
        normalizer = _observation_normalizer(self.env)
        if normalizer is None or isinstance(normalizer.obs_rms, dict):
            return {}
        deviation = np.sqrt(normalizer.obs_rms.var + normalizer.epsilon)
        values = normalizer.obs_rms.mean, deviation, np.array(float(normalizer.clip_obs))
        return dict(zip(NORMALIZER, values, strict=True))

    def state(self) -> dict[str, Array]:
        """Return the running statistics, for a checkpoint."""
        if self._normalizer is None:
            return {}
        arrays = {_RETURNS_IN_PLAY: self._normalizer.returns.copy()}
        for key, statistics in _running_statistics(self._normalizer).items():
            arrays |= {f"{key}/{moment}": np.array(vars(statistics)[moment]) for moment in _MOMENTS}
        return arrays

    def restore(self, arrays: Mapping[str, Array]) -> None:
        """Take the running statistics from a checkpoint."""
        if self._normalizer is None:
            return
        for key, statistics in _running_statistics(self._normalizer).items():
            vars(statistics).update({moment: arrays[f"{key}/{moment}"] for moment in _MOMENTS})
        self._normalizer.returns = arrays[_RETURNS_IN_PLAY]
        self._is_restored = True

    def _changes_observations(self, games: TrainingEnv) -> bool:
        if self.env.observation_space != games.observation_space:
            return True
        self.env.seed(_PROBE_SEED)
        shown = np.array(self.env.reset())
        games.seed(_PROBE_SEED)
        plain = games.reset()
        expected: Any = self._normalizer.normalize_obs(plain) if self._normalizer else plain
        return not np.array_equal(shown, expected)


def _observation_normalizer(env: VecEnv | None) -> VecNormalize | None:
    normalizer = None if env is None else unwrap_vec_normalize(env)
    return normalizer if normalizer and normalizer.norm_obs else None


def _running_statistics(normalizer: VecNormalize) -> dict[str, RunningMeanStd]:
    observed = normalizer.obs_rms if normalizer.norm_obs else {}
    by_key = observed if isinstance(observed, dict) else {"": observed}
    return {"returns": normalizer.ret_rms} | {f"observations {key}": moments for key, moments in by_key.items()}


def _observation_statistics(source: object) -> RunningMeanStd | dict[str, RunningMeanStd] | None:
    """Return a copy of the statistics by which a model or an agent normalises its observations, if it does."""
    if isinstance(source, BaseAlgorithm) and (normalizer := _observation_normalizer(source.get_vec_normalize_env())):
        return copy.deepcopy(normalizer.obs_rms)
    if not (isinstance(source, PolicyAgent) and NORMALIZER[0] in source.network.weights):
        return None
    mean, deviation, _ = (source.network.weights[name].numpy() for name in NORMALIZER)
    statistics = RunningMeanStd(shape=mean.shape)
    statistics.mean = mean.copy()
    statistics.var = deviation**2
    statistics.count = float((source.trained_with or {}).get("steps_done") or 1)
    return statistics


def _of_floats(space: spaces.Space[Any]) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _of_floats(part) for key, part in space.items()})
    return spaces.Box(-np.inf, np.inf, space.shape, np.float32) if isinstance(space, spaces.Box) else space
