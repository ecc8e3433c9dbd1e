"""The package as users install it, away from the checkout. Run with `python run.py test-manual`."""

import shutil
import sys

import pytest

from helpers import ROOT, run

pytestmark = pytest.mark.manual


def contents(folder):
    packages = (folder / "solitaire_env", folder / "solitaire_agents")
    files = (path for top in packages for path in top.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_git_url_installs_the_same_files_as_the_wheel(from_wheel, install, tmp_path):
    # A new repository holds the files as they are now, committed or not.
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "repo" / name)
    for words in ("init", "add .", "-c user.name=test -c user.email= commit --no-gpg-sign -m test"):
        run("git", *words.split(), cwd=tmp_path / "repo")
    assert contents(install(f"git+{(tmp_path / 'repo').as_uri()}", tmp_path / "site")) == contents(from_wheel)


def test_the_wheel_trains_evaluates_and_draws(from_wheel, wheel_environ, tmp_path):
    options = {"cwd": tmp_path, "env": wheel_environ}
    code = (
        "import solitaire_agents as a, solitaire_agents.shipped as s, solitaire_env as e\n"
        "from solitaire_agents.evaluation.scores import SEARCH_FILE\n"
        "print(e.__file__, a.__file__, s.VERDICTS, SEARCH_FILE, sep='\\n')\n"
        "assert len(a.benchmark_verdicts('shady-lanes').verdicts) == 1000\n"
        "assert SEARCH_FILE.is_file()"
    )
    assert all(line.startswith(str(from_wheel)) for line in run(sys.executable, "-c", code, **options).splitlines())
    solitaire = [sys.executable, from_wheel / "bin" / "solitaire"]
    brief = ["--steps", "8000", "--evaluations", "0", "--games", "5", "--start-from", "ppo", "--out", "mine"]
    assert "mine minus greedy" in run(*solitaire, "train", "indefatigable", *brief, **options)
    empty_cache = wheel_environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    run(*solitaire, "watch", "indefatigable", "--deal", "1", "--gif", "game.gif", cwd=tmp_path, env=empty_cache)
    assert (tmp_path / "game.gif").read_bytes().startswith(b"GIF")
