"""A report's games as data for offline learning: plain arrays, or a Minari dataset."""

import importlib
import shutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from solitaire_agents._extras import explained
from solitaire_agents.common.rows import Row
from solitaire_agents.evaluation.records import Played, starting_game, variant_of
from solitaire_env import DictObservation, SolitaireVectorEnv
from solitaire_env.jit import Array

if TYPE_CHECKING:
    from minari import MinariDataset
    from minari.data_collector import EpisodeBuffer

#: The limit for the observations of one call of `transitions`.
MAX_BYTES = 16 * 10**9
#: Nothing may be trained on the deals up to this one.
_LAST_RESERVED_DEAL = 10_000
#: How many games are replayed side by side.
_BATCH_SIZE = 1024
#: Minari stores an episode's options as HDF5 attributes, which hold no larger number.
_MAX_STORED_DEAL = 2**63 - 1


def transitions(settings: Row, games: Sequence[Played], observation: str, reward: str) -> dict[str, Array]:
    """Do the work of `Report.transitions`."""
    arrays = _replay(settings, games, _env_options(settings, observation, reward), keep_last=False)
    _warn_of_benchmark_deals(settings, games)
    return arrays


def to_minari(
    settings: Row, games: Sequence[Played], dataset_id: str, observation: str, reward: str, metadata: Mapping[str, Any]
) -> "MinariDataset":
    """Do the work of `Report.to_minari`. If it fails or is interrupted, no dataset is left behind."""
    with explained():
        import minari
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.storage import get_dataset_path

        # Minari itself would miss this only after it has made the dataset's folder.
        importlib.import_module("h5py")

    parse_dataset_id(dataset_id)
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise ValueError(f"the Minari dataset {dataset_id} exists already. Choose another name or version.")
    options = _env_options(settings, observation, reward)
    deals = "winnable" if settings["deals"] == "winnable" else "random"
    env = gym.make(settings["game"], max_episode_steps=settings["max_steps"], deals=deals, **options)
    _warn_of_benchmark_deals(settings, games)
    try:
        with warnings.catch_warnings():
            # Minari warns of every optional piece of metadata that is left out.
            warnings.filterwarnings("ignore", r"`\w+` is set to None")
            return minari.create_dataset_from_buffers(
                dataset_id, _episodes(settings, games, options), DictObservation(env, mask_dtype=bool), **metadata
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _env_options(settings: Row, observation: str, reward: str) -> dict[str, Any]:
    """Return the options of the environment that shows what the agent was offered."""
    no_repeat = settings["no_repeat"] is not False
    return variant_of(settings).options | {"observation": observation, "reward": reward, "no_repeat": no_repeat}


def _warn_of_benchmark_deals(settings: Row, games: Sequence[Played]) -> None:
    if settings["deals"] == "numbered" and any(game.deal <= _LAST_RESERVED_DEAL for game in games):
        warnings.warn(
            f"these games are of the benchmark's deals (1 to {_LAST_RESERVED_DEAL:,}), so an agent that learns from "
            'them cannot be scored on it. For training data, evaluate with deals="random".',
            stacklevel=4,
        )


def _episodes(settings: Row, games: Sequence[Played], options: dict[str, Any]) -> Iterator["EpisodeBuffer"]:
    """Yield each game that has a move as an episode. Only one batch of them is in memory at a time."""
    from minari.data_collector import EpisodeBuffer

    games = [game for game in games if game.moves]
    for first in range(0, len(games), _BATCH_SIZE):
        batch = games[first : first + _BATCH_SIZE]
        arrays = _replay(settings, batch, options, keep_last=True)
        start = 0
        for game in batch:
            end = start + len(game.moves)
            is_numbered = settings["deals"] == "numbered"
            yield EpisodeBuffer(
                seed=None if is_numbered else game.deal,
                options={"deal": game.deal} if is_numbered and game.deal <= _MAX_STORED_DEAL else None,
                observations={
                    "observations": arrays["observations"][start : end + 1],
                    "action_mask": arrays["action_masks"][start : end + 1],
                },
                **{key: arrays[key][start:end] for key in ("actions", "rewards", "terminations", "truncations")},
            )
            start = end + 1


def _replay(settings: Row, games: Sequence[Played], options: dict[str, Any], keep_last: bool) -> dict[str, Array]:
    """Return the arrays of `Report.transitions`.

    With `keep_last`, each game has one more row, which holds only the observation and the mask after its last move.
    """
    definition = variant_of(settings).engine.definition
    lengths = np.array([len(game.moves) for game in games])
    row_counts = lengths + 1 if keep_last else lengths
    starts = np.cumsum(row_counts) - row_counts
    rows = int(row_counts.sum())

    example = starting_game(settings, games[0].deal).observe(options["observation"])
    if rows * example.nbytes > MAX_BYTES:
        raise ValueError(
            f"the observations of {rows:,} moves would take {rows * example.nbytes / 1e9:,.0f} GB, and the limit is "
            f"{MAX_BYTES / 1e9:.0f} GB. Use to_minari, or take part of the games: Report(report.settings, games)."
        )
    arrays: dict[str, Array] = {
        "observations": np.empty((rows, *example.shape), example.dtype),
        "action_masks": np.empty((rows, definition.ACTIONS), np.bool_),
        "actions": np.zeros(rows, np.int64),
        "rewards": np.zeros(rows, np.float32),
        "terminations": np.zeros(rows, np.bool_),
        "truncations": np.zeros(rows, np.bool_),
    }
    moves = chain.from_iterable(game.moves for game in games)
    has_move = np.ones(rows, np.bool_)
    if keep_last:
        has_move[starts + lengths] = False
    arrays["actions"][has_move] = np.fromiter(map(definition.ACTION_OF.__getitem__, moves), np.int64)

    # Games of like length share a batch, so that few steps are spent on games that are over.
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    for first in range(0, len(longest_first), _BATCH_SIZE):
        batch = longest_first[first : first + _BATCH_SIZE]
        deals = [games[index].deal for index in batch]
        _replay_batch(settings, deals, options, starts[batch], lengths[batch], arrays, keep_last)

    played = np.flatnonzero(has_move)
    arrays["action_masks"][played, arrays["actions"][played]] = True
    last_moves = (starts + lengths - 1)[lengths > 0]
    arrays["truncations"][last_moves] = ~arrays["terminations"][last_moves]
    return arrays


def _replay_batch(
    settings: Row,
    deals: list[int],
    options: dict[str, Any],
    starts: Array,
    lengths: Array,
    arrays: dict[str, Array],
    keep_last: bool,
) -> None:
    """Play some games' `actions` in a vector env, and fill in their other arrays. The longest game comes first."""
    options = options | {"num_envs": len(deals), "max_episode_steps": None}
    if settings["deals"] == "numbered":
        envs = SolitaireVectorEnv(settings["game"], deals=deals, deal_order="listed", **options)
        observations, info = envs.reset(seed=0)
    else:
        envs = SolitaireVectorEnv(settings["game"], deals=settings["deals"], **options)
        observations, info = envs.reset(seed=deals)

    row_counts = lengths + 1 if keep_last else lengths
    for step in range(int(row_counts[0])):
        shown = np.count_nonzero(row_counts > step)
        rows = starts[:shown] + step
        arrays["observations"][rows] = observations[:shown]
        arrays["action_masks"][rows] = info["action_mask"][:shown]

        # A game whose moves are over makes any legal move, and what comes of that is dropped.
        playing = np.count_nonzero(lengths > step)
        rows = rows[:playing]
        actions = np.concatenate([arrays["actions"][rows], info["action_mask"][playing:].argmax(1)])
        observations, rewards, terminated, _, info = envs.step(actions)
        arrays["rewards"][rows] = rewards[:playing]
        arrays["terminations"][rows] = terminated[:playing]

        is_wrong = info["illegal"][:playing] | (terminated[:playing] & (lengths[:playing] > step + 1))
        if is_wrong.any():
            raise ValueError(f"the game of deal {deals[is_wrong.argmax()]} cannot be played past move {step + 1}")
