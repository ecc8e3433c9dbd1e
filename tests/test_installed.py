"""The package as users install it, away from the checkout. Run with `python run.py test-manual`."""

import os
import shutil
import sys

import pytest

from helpers import ROOT, run

pytestmark = pytest.mark.manual


def contents(folder):
    packages = (folder / "solitaire_env", folder / "solitaire_agents")
    return {
        path.relative_to(folder): path.read_bytes() for top in packages for path in top.rglob("*") if path.is_file()
    }


def install(source, folder):
    """Dependencies, and the tool that builds the wheel, come from the environment that runs the tests."""
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", folder, source)
    return folder


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return install(next(folder.glob("*.whl")), folder / "site")


def test_a_git_url_installs_the_same_files_as_the_wheel(from_wheel, tmp_path):
    # A new repository holds the files as they are now, committed or not.
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "repo" / name)
    for words in ("init", "add .", "-c user.name=test -c user.email= commit --no-gpg-sign -m test"):
        run("git", *words.split(), cwd=tmp_path / "repo")
    assert contents(install(f"git+{(tmp_path / 'repo').as_uri()}", tmp_path / "site")) == contents(from_wheel)


def test_the_wheel_trains_evaluates_and_draws(from_wheel, tmp_path):
    env = os.environ | {"PYTHONPATH": str(from_wheel), "PYTHONDONTWRITEBYTECODE": "1"}
    options = {"cwd": tmp_path, "env": env | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    code = (
        "import solitaire_agents.players.search as s, solitaire_agents.evaluation.verdicts as v, solitaire_env as e\n"
        "print(e.__file__, s.__file__, v.FOLDER, sep='\\n')\n"
        "assert len(v.benchmark_verdicts('shady-lanes').verdicts) == 1000\n"
        "assert s.rollout_weights('ShadyLanes-v0', 'pysol').any()"
    )
    assert all(line.startswith(str(from_wheel)) for line in run(sys.executable, "-c", code, **options).splitlines())
    solitaire = [sys.executable, from_wheel / "bin" / "solitaire"]
    brief = ["--steps", "8000", "--evaluations", "0", "--games", "5", "--start-from", "ppo", "--out", "mine"]
    assert "mine minus greedy" in run(*solitaire, "train", "indefatigable", *brief, **options)
    run(*solitaire, "watch", "indefatigable", "--deal", "1", "--gif", "game.gif", **options)
    assert (tmp_path / "game.gif").read_bytes().startswith(b"GIF")
