"""A real two-node Ray cluster on loopback. Run with `python run.py test-ray`."""

import os
import re
import signal
import socket
import subprocess
import sys
from unittest.mock import patch

import pytest

from helpers import INDEFATIGABLE, LANES, ROOT, command, lines_in, run, wait_for
from loopback import loopback_cluster
from solitaire_agents import evaluate, solve_deals
from solitaire_agents.players.search import SearchAgent

pytestmark = pytest.mark.ray
MANY = range(1, 12_001)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # As on macOS, the temporary folder's path leaves no room for those of Ray's sockets.
    with patch("tempfile.tempdir", str(tmp_path_factory.mktemp("long" * 7))), loopback_cluster(nodes=2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def local_rows(tmp_path_factory):
    path = tmp_path_factory.mktemp("local") / "rows.csv"
    solve_deals(INDEFATIGABLE, MANY, out=path)
    return path.read_bytes()


def solving(cluster, path):
    return subprocess.Popen(
        command("solve", INDEFATIGABLE, "--deals", f"1-{MANY[-1]}", "--ray", cluster.address, "--out", path)
    )


def cluster_processes(cluster):
    """The processes of this cluster's nodes, and of no other."""
    import psutil
    import ray  # noqa: F401  (psutil comes with it)

    started = [
        info.process.pid for node in cluster.list_all_nodes() for infos in node.all_processes.values() for info in infos
    ]
    return [each for pid in started for each in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True))]


def test_seeded_agents_play_the_same_games_as_locally(cluster):
    for agent, game_id, games in [("ppo", INDEFATIGABLE, 260), (SearchAgent(3, rollouts=30), LANES, 4)]:
        assert evaluate(agent, game_id, games=games, ray=cluster.address) == evaluate(agent, game_id, games=games)


def test_it_listens_on_loopback_alone(cluster):
    sockets = [each for process in cluster_processes(cluster) for each in process.net_connections()]
    assert {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end} == {
        "127.0.0.1"
    }


def test_a_killed_worker_loses_no_deal_and_doubles_none(cluster, local_rows, tmp_path):
    def busy_workers():
        return [each for each in cluster_processes(cluster) if each.cmdline()[:1] == ["ray::_call"]]

    with solving(cluster, tmp_path / "rows.csv") as driver:
        wait_for(lambda: lines_in(tmp_path / "rows.csv") > 1, driver)
        victims = []
        wait_for(lambda: victims.extend(busy_workers()) or victims, driver)
        os.kill(victims[0].pid, signal.SIGKILL)
    assert (driver.returncode, (tmp_path / "rows.csv").read_bytes() == local_rows) == (0, True)


def test_a_killed_driver_resumes(cluster, local_rows, tmp_path):
    with solving(cluster, tmp_path / "rows.csv") as driver:
        wait_for(lambda: lines_in(tmp_path / "rows.csv") > 1, driver)
        driver.kill()
    assert lines_in(tmp_path / "rows.csv") < len(MANY)
    assert solving(cluster, tmp_path / "rows.csv").wait() == 0
    assert (tmp_path / "rows.csv").read_bytes() == local_rows


@pytest.mark.parametrize("listening", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_address_without_a_cluster_gets_one_line(cluster, listening):
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        if listening:
            other.listen()
        address = f"127.0.0.1:{other.getsockname()[1]}"
        words = command("solve", INDEFATIGABLE, "--deals", "1-2", "--ray", address)
        done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    # While it waits for a listener that is no cluster, Ray's own core logs its tries, and cannot be told not to.
    lines = [line for line in done.stderr.splitlines() if not (listening and "rpc_client" in line)]
    assert (done.returncode, len(lines), address in lines[-1]) == (1, 1, True), done.stderr


@pytest.mark.parametrize(
    ("own_cluster", "minutes", "games"), [(True, 0.001, 5), pytest.param(False, 3, 200, marks=pytest.mark.slow)]
)
def test_the_rllib_example_trains_on_remote_runners(cluster, own_cluster, minutes, games):
    where = ["--runners", 1] if own_cluster else ["--ray", cluster.address]
    words = ["indefatigable", *where, "--minutes", minutes, "--games", games]
    output = run(sys.executable, ROOT / "agents" / "examples" / "rllib.py", *words)
    assert re.search(r"^[\d,]+ steps: ", output, re.MULTILINE), output
    low = float(re.search(r"rllib minus random: \S+ \((\S+) to", output)[1])
    assert low > 20 or minutes < 1


@pytest.mark.slow
def test_rows_are_the_same_after_a_node_is_lost(cluster, local_rows, tmp_path):
    """This leaves one worker, so it comes last."""
    with solving(cluster, tmp_path / "rows.csv") as driver:
        wait_for(lambda: lines_in(tmp_path / "rows.csv") > 1000, driver)
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
    assert (driver.returncode, (tmp_path / "rows.csv").read_bytes() == local_rows) == (0, True)
