"""Running chunks on a Ray cluster."""

import contextlib
import logging
import socket
import threading
from collections.abc import Generator, Iterator
from itertools import islice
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
    if ray.is_initialized():
        yield _run_on_cluster
        return
    connect(address)
    try:
        yield _run_on_cluster
    finally:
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
    if thread.is_alive():
        raise ConnectionError(f"cannot join a Ray cluster at {address}: no answer in {_CONNECT_SECONDS} seconds")
    if failures:
        raise ConnectionError(f"cannot join a Ray cluster at {address}: {_lines(failures[0])[0]}")


def _check_listening(address: str) -> None:
    try:
        socket.create_connection(_host_and_port(address), timeout=_LISTEN_SECONDS).close()
    except OSError as error:
        reason = error.strerror or error
        raise ConnectionError(
            f"no Ray cluster listens at {address} ({reason}): start one with `ray get-auth-token --generate` "
            "and `ray start --head`"
        ) from None


def _host_and_port(address: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise ValueError(f"{address!r} is not a Ray address: write HOST:PORT, ray://HOST:PORT or auto")


def _call(packed_task: bytes, deals: list[int]) -> list[Row]:
    task: Task = unpack(packed_task)
    return task(deals)


def _run_on_cluster(task: Task, chunks: list[list[int]]) -> Generator[list[Row], None, None]:
    remote_call = ray.remote(num_cpus=1, max_retries=_RETRIES)(_call)
    packed_task = ray.put(pack(task))
    waiting = iter(chunks)
    running: list[ray.ObjectRef] = []
    try:
        while True:
            # Counted each time, since nodes come and go.
            cores = int(ray.cluster_resources().get("CPU", 0))
            room = _CHUNKS_PER_CORE * cores + _SURPLUS_CHUNKS - len(running)
            running += [remote_call.remote(packed_task, chunk) for chunk in islice(waiting, max(room, 0))]
            if not running:
                return
            # Wait for one chunk, then take all that are done.
            ray.wait(running)
            done, running = ray.wait(running, num_returns=len(running), timeout=0)
            yield from map(ray.get, done)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, ValueError | TypeError):
            raise error.cause from None
        raise RuntimeError(f"a Ray worker failed; it needs this release installed: {_lines(error)[-1]}") from error
    except ray.exceptions.RayError as error:
        raise RuntimeError(f"the Ray cluster failed; run again to resume: {_lines(error)[-1]}") from error
    finally:
        for reference in running:
            ray.cancel(reference)


def _lines(error: Exception) -> list[str]:
    return str(error).strip().splitlines() or [type(error).__name__]
