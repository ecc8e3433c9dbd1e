"""run.py's installation, with the real pip, against a package index on loopback that holds tiny stand-ins."""

import functools
import http.server
import importlib.metadata
import importlib.util
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = [pytest.mark.manual, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a CUDA build")]
#: A project that needs torch, with a build backend that hands over a finished wheel.
PROJECT = {
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "backend.py": "import glob, os, shutil\n"
    "def build_editable(folder, *_, **__): return os.path.basename(shutil.copy(glob.glob('demo/*')[0], folder))\n",
}


def publish(index, name, version, requires=(), files=()):
    """Put a wheel in a folder that serves as an index."""
    folder, info = index / name.replace("_", "-"), f"{name}-{version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata + [f"Requires-Dist: {each}" for each in requires]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        for file in files:
            wheel.write(file.locate(), file)
    return path


@pytest.fixture
def run_py(tmp_path, monkeypatch):
    """run.py as a module, in that project, with the indexes /pypi and /cpu and no other."""
    pip = importlib.metadata.distribution("pip")
    sources = [file for file in pip.files if file.parts[0] == "pip" and file.suffix != ".pyc"]
    publish(tmp_path / "pypi", "pip", pip.version, files=sources)
    publish(tmp_path / "pypi", "torch", "2.13.0")
    publish(tmp_path / "pypi", "numpy", "1.0")
    publish(tmp_path / "pypi", "numpy", "2.0")
    publish(tmp_path, "demo", "1.0", requires=["torch", "numpy"])
    for name, text in PROJECT.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "constraints").mkdir()

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith(("PIP_", "PYTHON"))]:
            monkeypatch.delenv(name)
        settings = {"CONFIG_FILE": os.devnull, "INDEX_URL": f"{address}/pypi", "NO_CACHE_DIR": "1"}
        for name, value in (settings | {"DISABLE_PIP_VERSION_CHECK": "1"}).items():
            monkeypatch.setenv(f"PIP_{name}", value)
        spec = importlib.util.spec_from_file_location("run", ROOT / "run.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.ROOT, module.TORCH_CPU_INDEX = tmp_path, f"{address}/cpu"
        yield module
        server.shutdown()


def installed(run_py, constraints):
    (run_py.ROOT / "constraints" / "main.txt").write_text(constraints)
    python = run_py.main_environment("").python
    code = "import importlib.metadata as m; print(*map(m.version, ['pip', 'torch', 'numpy']))"
    return subprocess.run([python, "-c", code], capture_output=True, text=True, cwd=run_py.ROOT).stdout.split()


def test_it_upgrades_pip_and_installs_the_cpu_build_and_the_tested_versions(run_py, capsys):
    # As on the real index, the package is asked for as typing-extensions, and a file beside its wheel has its metadata.
    publish(run_py.ROOT / "cpu", "torch", "2.14.0+cpu", requires=["typing-extensions"])
    wheel = publish(run_py.ROOT / "cpu", "typing_extensions", "4.0")
    Path(f"{wheel}.metadata").write_bytes(zipfile.ZipFile(wheel).read("typing_extensions-4.0.dist-info/METADATA"))
    wheel.with_name("index.html").write_text(f'<a href="{wheel.name}" data-dist-info-metadata="true">wheel</a>')

    pip, torch, numpy = installed(run_py, "numpy==1.0\ntorch==2.13.0\n")
    assert (int(pip.partition(".")[0]) >= 25, torch, numpy) == (True, "2.14.0+cpu", "1.0")
    assert len(capsys.readouterr().out.splitlines()) == 1


def test_it_says_why_it_falls_back(run_py, capsys):
    assert installed(run_py, "numpy==3.0\ntorch==2.13.0\n")[1:] == ["2.13.0", "2.0"]
    said = capsys.readouterr().out
    assert "No matching distribution found for torch\nNo CPU build" in said
    assert "(constraint) numpy==3.0" in said.partition("The tested versions cannot be installed")[0]
    assert "pip chooses others" in said
