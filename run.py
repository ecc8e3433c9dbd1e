"""Set up a virtual environment beside this file, then use it. All it needs is Python 3.11 or newer.

python run.py train [ARGUMENTS]   solitaire train; by default on Indefatigable
python run.py test [ARGUMENTS]    the tests
python run.py notebooks           open the notebooks in JupyterLab
python run.py docs [--serve]      build the manual and the API reference in docs/_build, and perhaps serve them

For contributors:

python run.py lint                ruff, import-linter and mypy
python run.py test-manual [ARGS]  the slow tests: the manual's code, and the notebooks from an installed wheel
python run.py test-recipes [ARGS] docs/recipes.md, against the real libraries; and the lowest Stable-Baselines3
python run.py test-ray [ARGS]     the Ray tests, on a loopback cluster
python run.py test-lowest [ARGS]  the tests of solitaire_env, on the lowest versions that it declares
python run.py test-newest [ARGS]  the same on the newest Python that its dependencies support, found on PATH
python run.py test-colab [ARGS]   the agents' quick tests, on the versions in constraints/colab.txt
python run.py install [NAME]      only set up an environment: dev (the default), neighbours, lowest, newest or colab
python run.py pin                 write the installed versions to constraints/
"""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("solitaire-env needs Python 3.11 or newer.")

import hashlib
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
#: The newest Python for which every dependency has wheels.
NEWEST_PYTHON = "python3.15"
SITE = ROOT / "docs" / "_build" / "html"
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
#: Older ones reject packages on that index over the spelling of their names, and cannot read dependency groups.
RECENT_PIP = "pip>=25.1"
#: pip explains a conflict of versions at the end of its output, and only names it among its errors.
LINES_OF_PIP = 12
#: Tests run on a few cores at most: each process loads torch.
PARALLEL = ["-n", str(min(os.cpu_count() or 1, 4))]
#: The tests that need solitaire_env alone.
CORE_TESTS = ["tests/games", "tests/play", "tests/solver", "tests/render", "tests/env"]
#: Those tests of the agents that lean most on NumPy, pandas, Matplotlib, Gymnasium and TensorBoard.
COLAB_TESTS = [
    "tests/test_released.py",
    "tests/agents/evaluation/test_report.py",
    "tests/agents/evaluation/test_comparison.py",
    "tests/agents/sb3/test_sb3.py",
    "tests/agents/training/test_training.py",
]
RECIPE_TESTS = ["tests/test_recipes.py", "tests/agents/evaluation/test_datasets.py"]
#: The environment of the recipes has the lowest Stable-Baselines3 that we declare. These tests use its private names.
OLDEST_SB3_TESTS = ["tests/agents/sb3/test_masked_dqn.py", "tests/agents/training/test_golden_runs.py"]
RAY_TESTS = ["tests/agents/common"]


class Environment:
    """A virtual environment in the folder `name`, beside this file.

    It holds the versions in `constraints/<constraints>.txt`. One with a `base` also sees the packages of that other
    environment, so it holds only what it adds or needs in another version, and torch is installed once. `interpreter`
    is the Python that it is made from.
    """

    def __init__(
        self, name: str, constraints: str, base: "Environment | None" = None, interpreter: str = sys.executable
    ) -> None:
        self.folder = ROOT / name
        self.python = self.folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        self.constraints = ROOT / "constraints" / f"{constraints}.txt"
        self.base, self.interpreter = base, interpreter

    def install(self, extra: str, *more: str, torch: bool = True) -> "Environment":
        """Install the project with `extra`, and pip's arguments `more`, unless that is done."""
        inputs = (ROOT / "pyproject.toml").read_bytes() + self.constraints.read_bytes() + bytes(ROOT)
        stamp, wanted = self.folder / f"installed-{extra}", hashlib.sha256(inputs).hexdigest()
        if stamp.exists() and stamp.read_text() == wanted:
            return self
        print(f"Installing into {self.folder.name}, which takes a minute or two.", flush=True)
        self._create()
        if torch and sys.platform == "linux" and not self._has("torch"):
            self._install_cpu_torch()
        project = ["--editable", f"{ROOT}[{extra}]" if extra else str(ROOT), *more]
        # Wheels alone: on a Python that is newer than the tested versions, pip would try to compile them.
        if error := self._pip_install("--constraint", self._tested_versions(), "--only-binary", ":all:", *project):
            print(f"{error}\nThe tested versions cannot be installed here, so pip chooses others.", flush=True)
            if error := self._pip_install(*project):
                sys.exit(f"{error}\nThe installation failed.")
        stamp.write_text(wanted)
        return self

    def run(self, module: str, *arguments: str, cwd: Path | None = None, **variables: str) -> int:
        """Run `python -m module` with more environment variables, by default in ROOT. Return its exit status."""
        # The installation leaves compiling to the first import. With this set, every import of torch would do it anew.
        env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | variables
        with subprocess.Popen([self.python, "-m", module, *arguments], cwd=cwd or ROOT, env=env) as process:
            while True:
                try:
                    return process.wait()
                except KeyboardInterrupt:  # The child got it too, and decides what it means.
                    continue

    def pin(self) -> None:
        """Write the versions that this environment holds to its constraints file."""
        listed = self._ask("-m", "pip", "freeze", "--local", "--exclude-editable").stdout.split()
        # The +cpu of torch is no part of its version on other platforms.
        self.constraints.write_text("".join(line.partition("+")[0] + "\n" for line in listed))

    def _pins(self) -> list[str]:
        return [line for line in self.constraints.read_text().splitlines() if line and not line.startswith("#")]

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.python, *arguments], capture_output=True, text=True, errors="replace", cwd=ROOT)

    def _has(self, package: str) -> bool:
        code = f"import importlib.metadata as m; m.version({package!r})"
        return self.python.exists() and self._ask("-c", code).returncode == 0

    def _pip_install(self, *arguments: str) -> str:
        """Return what pip said if it failed, and an empty string if it did not."""
        done = self._ask("-m", "pip", "install", "--no-compile", *arguments)
        if done.returncode == 0:
            return ""
        return "\n".join([*done.stdout.splitlines()[-LINES_OF_PIP:], done.stderr.strip() or "pip failed."])

    def _site_packages(self) -> Path:
        return Path(self._ask("-c", "import sysconfig; print(sysconfig.get_path('purelib'))").stdout.strip())

    def _create(self) -> None:
        if not self._has("pip"):
            if not shutil.which(self.interpreter):
                sys.exit(f"{self.folder.name} needs {self.interpreter}: install it, and put it on PATH.")
            without_pip = ["--without-pip"] if self.base else []
            if subprocess.run([self.interpreter, "-m", "venv", *without_pip, self.folder]).returncode:
                sys.exit(f"Cannot make {self.folder}. On Debian and Ubuntu, install python3-venv.")
        if self.base:
            # Relative, so that it survives a move of the checkout.
            own = self._site_packages()
            (own / "base.pth").write_text(os.path.relpath(self.base._site_packages(), own))  # noqa: SLF001
        elif error := self._pip_install(RECENT_PIP):
            print(f"{error}\npip cannot be upgraded, so the old one is used.", flush=True)

    def _install_cpu_torch(self) -> None:
        """On Linux, PyPI's torch brings gigabytes of CUDA. Elsewhere it is a CPU build."""
        tested = next(line for line in self._pins() if line.startswith("torch=="))
        index = ("--index-url", TORCH_CPU_INDEX)
        for arguments in [(f"{tested}+cpu",), (f"{tested}+cpu", *index), ("torch", *index)]:
            if not (error := self._pip_install(*arguments)):
                return
        print(f"{error}\nNo CPU build of torch can be had, so the usual one is installed, with CUDA.", flush=True)

    def _tested_versions(self) -> str:
        """Write the constraints for pip, and return their path. They leave alone a torch that is already there."""
        keep_torch = self._has("torch")
        lines = [line for line in self._pins() if not keep_torch or "torch==" not in line]
        path = self.folder / "constraints.txt"
        path.write_text("\n".join(lines))
        return str(path)


def main_environment(extra: str = "dev") -> Environment:
    """`.venv`, with the project and `extra`."""
    return Environment(".venv", "main").install(extra)


def neighbours() -> Environment:
    """Ray and the libraries of docs/recipes.md, which hold Gymnasium and pandas to older versions."""
    return Environment(".venv-neighbours", "neighbours", main_environment()).install("rllib", "--group", "recipes")


def lowest() -> Environment:
    """solitaire_env without torch, with each dependency at the lower bound that pyproject.toml gives it."""
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    floors = [dependency.partition(",")[0].replace(">=", "==") for dependency in dependencies]
    return Environment(".venv-lowest", "lowest").install("video", "--group", "runner", *floors, torch=False)


def newest() -> Environment:
    """solitaire_env without torch, on the newest Python."""
    environment = Environment(".venv-newest", "newest", interpreter=NEWEST_PYTHON)
    return environment.install("", "--group", "runner", torch=False)


def colab() -> Environment:
    """The agents, with the libraries that Google Colab brings at its versions. Python and torch are those of .venv."""
    return Environment(".venv-colab", "colab", main_environment()).install("agents")


#: `pin` writes the constraints of these. Colab's are written by hand.
PINNED = {"dev": main_environment, "neighbours": neighbours, "lowest": lowest, "newest": newest}
ENVIRONMENTS = {**PINNED, "colab": colab}


def docs(*arguments: str) -> int:
    """Build the site. With `--serve` among Sphinx's `arguments`, also serve it to this machine until Ctrl-C."""
    environment, for_sphinx = main_environment(), [word for word in arguments if word != "--serve"]
    strict = ["--fail-on-warning", "--fresh-env", "--quiet"]
    if status := environment.run("sphinx", *strict, "--conf-dir", "docs", ".", str(SITE), *for_sphinx):
        return status
    if "--serve" in arguments:
        return environment.run("http.server", "0", "--bind", "127.0.0.1", "--directory", str(SITE))
    print(f"Open {(SITE / 'index.html').as_uri()}")
    return 0


def lint() -> int:
    """Run every static check, so that one run shows all that is wrong."""
    environment = main_environment()
    lint_imports = environment.python.with_name("lint-imports")
    statuses = [
        environment.run("ruff", "check"),
        environment.run("ruff", "format", "--check"),
        subprocess.run([lint_imports, "--no-cache"], cwd=ROOT).returncode,
        environment.run("mypy"),
    ]
    return int(any(statuses))


def main(task: str = "", *arguments: str) -> int:
    """Do a task of this file's docstring, and return the exit status."""
    if task == "train":
        arguments = arguments or ("indefatigable",)
        return main_environment("agents").run("solitaire_agents", "train", *arguments, cwd=Path.cwd())
    if task == "test":
        return main_environment().run("pytest", *PARALLEL, "--dist", "loadfile", *arguments)
    if task == "notebooks":
        return main_environment("notebooks").run("jupyterlab", "notebooks", *arguments)
    if task == "docs":
        return docs(*arguments)
    if task == "lint" and not arguments:
        return lint()
    if task == "test-manual":
        return main_environment().run("pytest", *PARALLEL, "--dist", "worksteal", "-m", "manual", *arguments)
    if task == "test-recipes":
        recipes = neighbours().run("pytest", "-m", "recipe", *RECIPE_TESTS, *arguments)
        return recipes or neighbours().run("pytest", *OLDEST_SB3_TESTS, *arguments)
    if task == "test-ray":
        return neighbours().run("pytest", "-m", "ray", *RAY_TESTS, *arguments)
    if task in ("test-lowest", "test-newest"):
        environment = ENVIRONMENTS[task.removeprefix("test-")]()
        # Two versions of Numba would keep replacing each other's files in one cache.
        return environment.run("pytest", *CORE_TESTS, *arguments, NUMBA_CACHE_DIR=str(environment.folder / "numba"))
    if task == "test-colab":
        environment = colab()
        return environment.run("pytest", *COLAB_TESTS, *arguments, NUMBA_CACHE_DIR=str(environment.folder / "numba"))
    if task == "install" and set(arguments) <= set(ENVIRONMENTS):
        for name in arguments or ["dev"]:
            ENVIRONMENTS[name]()
        return 0
    if task == "pin" and not arguments:
        for prepare in PINNED.values():
            prepare().pin()
        return 0
    print(__doc__)
    return 0 if task in ("-h", "--help") else 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
