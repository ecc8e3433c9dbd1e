"""The Ray commands of docs/recipes.md, with each machine played by a home folder of its own, on loopback."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from helpers import INDEFATIGABLE, ROOT, blocks, command, lines_in, run, wait_for
from loopback import SETTINGS, STORE_BYTES, private_home
from solitaire_agents import solve_deals

pytestmark = pytest.mark.ray
PAGE = ROOT / "docs" / "recipes.md"
#: Ray's own command. With SETTINGS it would refuse to be a second node, and without them it would leave loopback.
RAY = """
import ray._private.ray_constants as constants, ray._private.services as services
from ray.scripts.scripts import main
constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.1"
main()
"""
#: Added to `ray start`: stay in the foreground, take little, and leave the choice of ports to the system.
SMALL_NODE = f"--block --num-cpus 1 --object-store-memory {STORE_BYTES} --min-worker-port 0 --max-worker-port 0"
SMALL_NODE += " --dashboard-agent-listen-port 0"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Machines:
    """The page's head and node, and a laptop outside the cluster."""

    def __init__(self, homes):
        self.homes, self.port, self.client_port, self.started = homes, free_port(), free_port(), []

    def environ(self, machine):
        ours = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
        return ours | SETTINGS | dict.fromkeys(["HOME", "USERPROFILE", "RAY_TMPDIR"], self.homes[machine])

    def words(self, line):
        line = line.replace("head:", "127.0.0.1:").replace("6379", str(self.port))
        return shlex.split(line.replace(":10001", f":{self.client_port}"))

    def typed_on(self, machine):
        lines = "".join(blocks(PAGE, "console")).splitlines()
        return [self.words(line)[2:] for line in lines if line.startswith(f"{machine}$ ray ")]

    def copy_token(self, machine):
        Path(self.homes[machine], ".ray").mkdir(exist_ok=True)
        shutil.copy(Path(self.homes["head"], ".ray", "auth_token"), Path(self.homes[machine], ".ray"))

    def processes(self):
        import psutil

        return [each for node in self.started for each in psutil.Process(node.pid).children(recursive=True)]

    @contextmanager
    def starting(self, machine, words):
        import psutil

        log = Path(self.homes[machine], "start.log")
        with log.open("w") as output:
            words = [sys.executable, "-u", "-c", RAY, *words, *SMALL_NODE.split()]
            node = subprocess.Popen(words, env=self.environ(machine), stdout=output, stderr=output)
        self.started.append(node)
        try:
            wait_for(lambda: "--block" in log.read_text(), node)
            yield
        finally:
            print(log.read_text())
            if node.poll() is None:
                children = psutil.Process(node.pid).children(recursive=True)
                node.terminate()
                node.wait()
                for survivor in psutil.wait_procs(children, timeout=3)[1]:
                    survivor.kill()


@pytest.fixture(scope="module")
def machines():
    with ExitStack() as stack:
        machines = Machines({name: stack.enter_context(private_home()) for name in ("head", "node", "laptop")})
        (make_token, start_head), (start_node,) = machines.typed_on("head"), machines.typed_on("node")
        run(sys.executable, "-c", RAY, *make_token, env=machines.environ("head"))
        client_port = ["--ray-client-server-port", str(machines.client_port)]
        stack.enter_context(machines.starting("head", [*start_head, *client_port]))
        machines.copy_token("node")
        stack.enter_context(machines.starting("node", start_node))
        yield machines


def test_a_machine_without_the_token_is_told_where_to_get_it(machines):
    for address in (f"127.0.0.1:{machines.port}", f"ray://127.0.0.1:{machines.client_port}"):
        words = command("solve", INDEFATIGABLE, "--deals", "1-2", "--ray", address)
        done = subprocess.run(words, env=machines.environ("laptop"), capture_output=True, text=True, timeout=120)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
        assert "~/.ray/auth_token" in done.stderr


def test_the_pages_commands_give_the_rows_of_a_local_run(machines, tmp_path):
    machines.copy_token("laptop")
    shorter = {"solve": ["--deals", "1-1500"], "evaluate": ["--games", "1"]}
    lines = [machines.words(line)[1:] for line in "".join(blocks(PAGE, "sh")).splitlines()]
    for words in [*lines, ["solve", "indefatigable", "--ray", "auto", "--out", "auto.csv"]]:
        machine = "laptop" if any(word.startswith("ray://") for word in words) else "node"
        run(*command(*words, *shorter[words[0]]), env=machines.environ(machine), cwd=tmp_path, timeout=300)
    solve_deals(INDEFATIGABLE, range(1, 1501), out=tmp_path / "local.csv")
    for name in ("verdicts.csv", "remote.csv", "auto.csv"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "local.csv").read_bytes()
    assert lines_in(tmp_path / "search.csv") == 2


def test_that_cluster_uses_loopback_alone(machines):
    sockets = [each for process in machines.processes() for each in process.net_connections()]
    ends = {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end}
    assert ends == {"127.0.0.1"}
