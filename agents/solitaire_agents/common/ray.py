"""Running chunks on a Ray cluster."""

import contextlib
import logging
import socket
import threading
from collections.abc import Generator, Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import ray

from solitaire_agents.common.rows import Row
from solitaire_agents.common.tasks import Runner, Task, pack, unpack

#: How long to wait for an address to accept a connection, and then for the cluster there to answer.
_LISTEN_SECONDS = 5
_CONNECT_SECONDS = 20
#: How often Ray runs a chunk again whose worker died.
_RETRIES = 10
#: Chunks in flight: two for each core, so that no worker waits, and a surplus from which an autoscaler sees demand.
_CHUNKS_PER_CORE = 2
_SURPLUS_CHUNKS = 8


@contextlib.contextmanager
def connected(address: str) -> Iterator[Runner]:
    """Join a cluster for the length of a `with` block. A program that has called `ray.init` keeps its connection.

    Args:
        address: As for `connect`.

    Yields:
        A function that runs a task on each of a list of chunks on the cluster, and yields their rows as they come.
    """
    ours = not ray.is_initialized()
    if ours:
        connect(address)
    try:
        yield _run_on_cluster
    finally:
        if ours:
            ray.shutdown()


def connect(address: str) -> None:
    """Join a cluster as `ray.init` does, but give up within 30 seconds, where it would try for many minutes.

    Args:
        address: `"HOST:PORT"` of the head or `"auto"`, from a machine of the cluster; or `"ray://HOST:PORT"`, from
            any machine.

    Raises:
        TypeError: The address is not a string.
        ValueError: It has none of these forms.
        ConnectionError: No cluster answers there, or this machine lacks the cluster's token.
    """
    if not isinstance(address, str):
        raise TypeError(f"a Ray address is a string such as 'head:6379', not {address!r}")
    if address != "auto":
        _check_listening(address)
    failures: list[Exception] = []

    def join() -> None:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=join, daemon=True)
    thread.start()
    thread.join(_CONNECT_SECONDS)
    if thread.is_alive() or failures:
        reason = str(failures[0]).strip().splitlines()[0] if failures else f"no answer in {_CONNECT_SECONDS} seconds"
        raise ConnectionError(f"cannot join a Ray cluster at {address}: {reason}")


def _check_listening(address: str) -> None:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise ValueError(f"{address!r} is not a Ray address: write HOST:PORT, ray://HOST:PORT or auto")
    try:
        socket.create_connection((host, port), timeout=_LISTEN_SECONDS).close()
    except OSError as error:
        reason = error.strerror or error
        raise ConnectionError(
            f"no Ray cluster listens at {address} ({reason}): start one with `ray get-auth-token --generate` "
            "and `ray start --head`"
        ) from None


def _call(packed: bytes, deals: list[int]) -> Any:
    return unpack(packed)(deals)


def _run_on_cluster(task: Task, chunks: list[list[int]]) -> Generator[list[Row], None, None]:
    remote, shared = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call), ray.put(pack(task))
    queue = iter(chunks)
    running: list[Any] = []
    try:
        while True:
            # Counted each time, since nodes come and go.
            cores = int(ray.cluster_resources().get("CPU", 0))
            room = _CHUNKS_PER_CORE * cores + _SURPLUS_CHUNKS - len(running)
            running += [remote.remote(shared, chunk) for chunk in islice(queue, max(room, 0))]
            if not running:
                return
            # Wait for one chunk, then take all that are done.
            ray.wait(running)
            done, running = ray.wait(running, num_returns=len(running), timeout=0)
            yield from map(ray.get, done)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ValueError | TypeError):
            raise error.cause from None
        raise RuntimeError(f"a Ray worker failed; it needs this release installed: {_last_line(error)}") from error
    except ray.exceptions.RayError as error:
        raise RuntimeError(f"the Ray cluster failed; run again to resume: {_last_line(error)}") from error
    finally:
        for reference in running:
            ray.cancel(reference)


def _last_line(error: Exception) -> str:
    return str(error).strip().splitlines()[-1]
