import gc
import os
import shutil
import signal
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

# With torch and Numba loaded, a full collection takes a large part of a second.
gc.set_threshold(100_000)
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell starts a background job with Ctrl-C ignored, and the tests of interruptions need it to arrive.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def install():
    """`install(source, folder)` installs the package alone in a folder, with no network, and returns the folder."""

    def install(source, folder):
        offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
        subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", folder, source], check=True)
        return folder

    return install


@pytest.fixture(scope="session")
def from_wheel(install, pytestconfig, tmp_path_factory):
    """A folder in which a wheel of this checkout is installed. The processes of a parallel run share it.

    It gets a copy of the checkout's compiled code, which Numba uses where the source is the same.
    """
    from filelock import FileLock

    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "wheel"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "site").exists():
            build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
            subprocess.run(build, cwd=pytestconfig.rootpath, check=True)
            install(next(folder.glob("*.whl")), folder / "site")
            for top in (pytestconfig.rootpath, pytestconfig.rootpath / "agents"):
                for path in top.glob("solitaire_*/**/*.nb[ci]"):
                    copy = folder / "site" / path.relative_to(top)
                    copy.parent.mkdir(exist_ok=True)
                    shutil.copy(path, copy)
    return folder / "site"


@pytest.fixture(scope="session")
def wheel_environ(from_wheel):
    """Environment variables under which a process that starts outside the checkout imports the installed wheel."""
    return os.environ | {"PYTHONPATH": str(from_wheel)}
