"""The types that the job runner shares with the local pool and the Ray cluster."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from solitaire_agents.jobs.rows import Row

#: Turns a chunk of deals into their rows.
Task: TypeAlias = Callable[[list[int]], list[Row]]
#: Runs a task on every chunk, and yields each chunk's rows once, in any order.
Runner: TypeAlias = Callable[[Task, list[list[int]]], Iterator[list[Row]]]
