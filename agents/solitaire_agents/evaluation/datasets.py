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
from solitaire_agents.evaluation.records import Played, replayed, starting_game, variant_of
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
    arrays = _replay(settings, games, _env_options(settings, observation, reward))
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

    is_numbered = settings["deals"] == "numbered"
    games = [game for game in games if game.moves]
    for first in range(0, len(games), _BATCH_SIZE):
        batch = games[first : first + _BATCH_SIZE]
        arrays = _replay(settings, batch, options)
        start = 0
        for game in batch:
            steps = {key: array[start : start + len(game.moves)] for key, array in arrays.items()}
            start += len(game.moves)
            # Minari also stores what is seen after the last move.
            end = replayed(settings, game.deal, game.moves)
            observations = np.concatenate([steps.pop("observations"), [end.observe(options["observation"])]])
            masks = np.concatenate([steps.pop("action_masks"), [end.action_mask(options["no_repeat"])]])
            episode: dict[str, Any] = {"observations": {"observations": observations, "action_mask": masks}, **steps}
            if not is_numbered:
                episode["seed"] = game.deal
            elif game.deal <= _MAX_STORED_DEAL:
                episode["options"] = {"deal": game.deal}
            yield EpisodeBuffer(**episode)


def _replay(settings: Row, games: Sequence[Played], options: dict[str, Any]) -> dict[str, Array]:
    """Return the arrays of `Report.transitions`."""
    definition = variant_of(settings).engine.definition
    lengths = np.array([len(game.moves) for game in games])
    ends = np.cumsum(lengths)
    rows = int(ends[-1])
    example = starting_game(settings, games[0].deal).observe(options["observation"])
    if rows * example.nbytes > MAX_BYTES:
        raise ValueError(
            f"the observations of {rows:,} moves would take {rows * example.nbytes / 1e9:,.0f} GB, and the limit is "
            f"{MAX_BYTES / 1e9:.0f} GB. Use to_minari, or take part of the games: Report(report.settings, games)."
        )
    moves = chain.from_iterable(game.moves for game in games)
    arrays: dict[str, Array] = {
        "observations": np.empty((rows, *example.shape), example.dtype),
        "action_masks": np.empty((rows, definition.ACTIONS), np.bool_),
        "actions": np.fromiter(map(definition.ACTION_OF.__getitem__, moves), np.int64),
        "rewards": np.empty(rows, np.float32),
        "terminations": np.empty(rows, np.bool_),
        "truncations": np.zeros(rows, np.bool_),
    }

    # Games of like length share a batch, so that few steps are spent on games that are over.
    longest_first = np.argsort(-lengths)[: np.count_nonzero(lengths)]
    for first in range(0, len(longest_first), _BATCH_SIZE):
        batch = longest_first[first : first + _BATCH_SIZE]
        deals = [games[index].deal for index in batch]
        _replay_batch(settings, deals, options, ends[batch] - lengths[batch], lengths[batch], arrays)

    arrays["action_masks"][np.arange(rows), arrays["actions"]] = True
    last_moves = ends[longest_first] - 1
    arrays["truncations"][last_moves] = ~arrays["terminations"][last_moves]
    return arrays


def _replay_batch(
    settings: Row, deals: list[int], options: dict[str, Any], starts: Array, lengths: Array, arrays: dict[str, Array]
) -> None:
    """Play some games' `actions` in a vector env, and fill in their other arrays. The longest game comes first."""
    options = options | {"num_envs": len(deals), "max_episode_steps": None}
    if settings["deals"] == "numbered":
        envs = SolitaireVectorEnv(settings["game"], deals=deals, deal_order="listed", **options)
        observations, info = envs.reset(seed=0)
    else:
        envs = SolitaireVectorEnv(settings["game"], deals=settings["deals"], **options)
        observations, info = envs.reset(seed=deals)

    for step in range(lengths[0]):
        playing = np.count_nonzero(lengths > step)
        rows = starts[:playing] + step
        arrays["observations"][rows] = observations[:playing]
        arrays["action_masks"][rows] = info["action_mask"][:playing]
        # A game whose moves are over makes any legal move, and what comes of that is dropped.
        actions = np.concatenate([arrays["actions"][rows], info["action_mask"][playing:].argmax(1)])
        observations, rewards, terminated, _, info = envs.step(actions)
        arrays["rewards"][rows] = rewards[:playing]
        arrays["terminations"][rows] = terminated[:playing]

        is_wrong = info["illegal"][:playing] | (terminated[:playing] & (lengths[:playing] > step + 1))
        if is_wrong.any():
            raise ValueError(f"the game of deal {deals[is_wrong.argmax()]} cannot be played past move {step + 1}")
