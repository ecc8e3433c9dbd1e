"""Set up a virtual environment beside this file, then use it. All it needs is Python 3.11 or newer.

python run.py train [ARGUMENTS]   solitaire train; by default on Indefatigable
python run.py test [ARGUMENTS]    the tests
python run.py notebooks           open the notebooks in JupyterLab
python run.py lint                ruff and mypy
python run.py test-manual         run the notebooks, the manual's code and an installed wheel
python run.py test-ray [ARGS]     the Ray tests, in an environment of their own
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TORCH_CPU = "torch==2.13.0+cpu"
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
#: Tests run on a few cores at most: each process loads torch.
PARALLEL = ["-n", str(min(os.cpu_count() or 1, 4)), "--dist", "loadfile"]


def prepare(name: str, extras: str) -> str:
    """Install the project and its extras in the environment `name`, unless that is done. Return its Python."""
    folder = ROOT / name
    python = str(folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = folder / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return python
    print(f"Installing into {name}, which takes a minute or two.", flush=True)
    if not succeeds(python, "-m", "pip", "--version"):
        try:
            venv.create(folder, with_pip=True, symlinks=os.name != "nt")
        except (subprocess.CalledProcessError, OSError) as error:
            sys.exit(f"Cannot make {folder} ({error}). On Debian and Ubuntu, install python3-venv.")
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    # On Linux, PyPI's torch brings gigabytes of CUDA. Elsewhere it is a CPU build.
    needs_cpu_build = sys.platform == "linux" and not succeeds(python, "-m", "pip", "show", "torch")
    if needs_cpu_build and not (
        succeeds(*install, TORCH_CPU) or succeeds(*install, "torch", "--index-url", TORCH_CPU_INDEX)
    ):
        print("No CPU build of torch can be had here, so the usual one is installed.", flush=True)
    done = subprocess.run([*install, "--editable", f"{ROOT}[{extras}]"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}The installation failed.")
    stamp.write_text(wanted)
    return python


def succeeds(*command: str) -> bool:
    return os.path.exists(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


def run(python: str, module: str, *arguments: str, cwd: Path | None = ROOT) -> int:
    # The installation leaves compiling to the first import. With this set, every import of torch would do it anew.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with subprocess.Popen([python, "-m", module, *arguments], cwd=cwd, env=env) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:  # The child got it too, and decides what it means.
                continue


def main(task: str = "", *arguments: str) -> int:
    if task == "train":
        return run(prepare(".venv", "agents"), "solitaire_agents", "train", *(arguments or ["indefatigable"]), cwd=None)
    if task == "test":
        return run(prepare(".venv", "dev"), "pytest", *PARALLEL, *arguments)
    if task == "notebooks":
        return run(prepare(".venv", "notebooks"), "jupyterlab", "notebooks", *arguments)
    if task == "lint":
        python = prepare(".venv", "dev")
        return run(python, "ruff", "check") or run(python, "ruff", "format", "--check") or run(python, "mypy")
    if task == "test-manual":
        return run(prepare(".venv", "dev"), "pytest", *PARALLEL[:2], "-m", "manual", *arguments)
    if task == "test-ray":
        return run(prepare(".venv-ray", "test,rllib"), "pytest", "-m", "ray", *arguments)
    print(__doc__)
    return 0 if task in ("-h", "--help") else 2


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("solitaire-env needs Python 3.11 or newer.")
    sys.exit(main(*sys.argv[1:]))
