"""A real Ray cluster of several nodes on this machine, which contacts nothing else."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

_SETTINGS = {
    # Without this, Ray swaps 127.0.0.1 for the machine's network address, and listens on all of them.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # A head reports even that its statistics are off. With this in place of a URL it opens no connection.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "RAY_enable_metrics_collection": "0",
    # At their usual low priority, workers starve on a busy machine.
    "RAY_worker_niceness": "0",
}
# Ray reads its token once in a process, so all clusters of this process share one.
_TOKEN = secrets.token_hex(32)
_STORE_BYTES = 300_000_000


@contextmanager
def loopback_cluster(nodes: int = 2, cpus: int = 1) -> Iterator[Any]:
    """Yield a `ray.cluster_utils.Cluster`. Within the block, this process and its children can join `.address`."""
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home,
        patch.dict(os.environ, _SETTINGS, RAY_TMPDIR=home, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=_TOKEN),
    ):
        import ray
        from ray.cluster_utils import Cluster

        # Even with usage statistics off, a head asks the clouds' metadata services where it runs,
        # unless it finds this file in its home folder.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        node = {"num_cpus": cpus, "num_gpus": 0, "object_store_memory": _STORE_BYTES, "node_ip_address": "127.0.0.1"}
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
