"""A real Ray cluster on this machine that contacts nothing else, for rllib.py, the tests and the benchmarks.

A plain `ray.init()` would listen on every network address, and contact the clouds' metadata services.
"""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

#: The environment variables that keep Ray on loopback.
SETTINGS = {
    # Without this, Ray swaps 127.0.0.1 for the machine's network address, and listens on all of them.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head node sends one report even with usage statistics off. This invalid URL keeps it from connecting.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "RAY_enable_metrics_collection": "0",
    # At their usual low priority, workers starve on a busy machine.
    "RAY_worker_niceness": "0",
    # The head forks a server for each ray:// client, and gRPC's fork handlers sometimes crash it.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
}
#: The size of each node's object store. Ray's default is a third of the machine's memory.
STORE_BYTES = 300_000_000
# Ray reads its token once in a process, so all clusters of this process share one.
_TOKEN = secrets.token_hex(32)
#: A socket's path has at most 103 bytes on macOS, and `private_home` and Ray add up to 85 to the temporary folder's.
_MAX_TEMPORARY_PATH = 18


@contextmanager
def private_home() -> Iterator[str]:
    """Make a temporary folder for a Ray node to use as its home and as `RAY_TMPDIR`, and delete it afterwards.

    Even with usage statistics off, a head asks the clouds' metadata services where it runs, unless it finds a cluster
    configuration in its home folder. This folder has one.

    Yields:
        The folder's path, which is short enough for Ray to keep its sockets under.
    """
    too_long = os.name == "posix" and len(os.fsencode(tempfile.gettempdir())) > _MAX_TEMPORARY_PATH
    with tempfile.TemporaryDirectory(
        prefix="ray", dir="/tmp" if too_long else None, ignore_cleanup_errors=True
    ) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        yield home


@contextmanager
def loopback_cluster(nodes: int = 2, cpus: int = 1) -> Iterator[Any]:
    """Start a cluster on 127.0.0.1, with a token of its own and no dashboard, and stop it afterwards.

    Args:
        nodes: How many nodes it has, the head included.
        cpus: How many tasks each node runs at once.

    Yields:
        A `ray.cluster_utils.Cluster`. Within the block, this process and its children can join its `address`.
    """
    with (
        private_home() as home,
        patch.dict(os.environ, SETTINGS, RAY_TMPDIR=home, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=_TOKEN),
    ):
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": cpus, "num_gpus": 0, "object_store_memory": STORE_BYTES, "node_ip_address": "127.0.0.1"}
        # Ray reads the first of SETTINGS when it is imported, which may have happened already.
        with patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
            cluster = Cluster()
            try:
                with patch.dict(os.environ, HOME=home, USERPROFILE=home):
                    cluster.add_node(include_dashboard=False, **node)
                for _ in range(nodes - 1):
                    cluster.add_node(**node)
                yield cluster
            finally:
                ray.shutdown()
                cluster.shutdown()
