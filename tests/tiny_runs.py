"""Settings for training runs that take a moment."""

import csv

from solitaire_agents.networks.files import read_notes

#: An update has 128 steps.
TINY = {"n_envs": 8, "n_steps": 16, "batch_size": 64, "width": 8, "layers": 1, "evaluations": 1, "eval_games": 2}
FLAGS = [word for name, value in TINY.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def logged(folder):
    with (folder / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def logged_steps(folder):
    return [int(row["steps"]) for row in logged(folder)]


def history(folder):
    """The rows of a run's log as its checkpoint holds them. There are none until it has one."""
    path = folder / "checkpoint.safetensors"
    return read_notes(path)["history"] if path.exists() else []


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
