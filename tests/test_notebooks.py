"""The notebooks. `python run.py test-manual` runs them with their training cut short; add `-m slow` for all of it."""

import json
import re
import symtable
from collections import Counter

import pytest

from helpers import ROOT

every_notebook = pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
#: What a reader might put in place of the line that sets `AGENT`.
OWN_AGENT = "AGENT = lambda game: game.legal_moves()[0]"


def outputs(notebook):
    return [output for cell in notebook["cells"] for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def code_of(notebook):
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]


@every_notebook
def test_no_cell_rebinds_a_name_of_another_so_any_can_be_run_again(path):
    tables = [symtable.symtable(code, path.name, "exec") for code in code_of(json.loads(path.read_bytes()))]
    bound = Counter(
        name.get_name() for table in tables for name in table.get_symbols() if name.is_assigned() or name.is_imported()
    )
    assert [name for name, cells in bound.items() if cells > 1 and name != "_"] == []


@every_notebook
def test_a_notebook_is_saved_with_its_pictures_and_without_litter(path):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    counts = [cell["execution_count"] for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert pictures(notebook) > 0
    for output in outputs(notebook):
        assert output["output_type"] != "error"
        assert output.get("name") != "stderr"
        data = output.get("data", {})
        assert set(data) <= {"text/plain", "text/html", "image/png"}
        text = "".join([*output.get("text", []), *data.get("text/plain", [])])
        assert not re.search(r"\r|(?<![\w.])/\w+/\w+|[A-Z]:\\", text), "a progress bar or an absolute path"


@pytest.mark.parametrize(
    "steps", [pytest.param("8000", marks=pytest.mark.manual), pytest.param(None, id="full", marks=pytest.mark.slow)]
)
@every_notebook
def test_a_notebook_runs_from_an_installed_wheel(path, steps, from_wheel, wheel_environ, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(path, 4)
    saved = pictures(notebook)
    for cell in notebook.cells if steps else ():
        cell.source = re.sub(r'(?<="steps": )[\d_]+', steps, cell.source)
    where = (
        "import solitaire_agents, solitaire_env; print(solitaire_agents.__file__, solitaire_env.__file__, sep='\\n')"
    )
    own = [re.sub(r"(?m)^AGENT = .*", OWN_AGENT, code) for code in code_of(notebook) if "AGENT" in code]
    as_saved = {"cells": list(notebook.cells)}
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in [*own, where]]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute(env=wheel_environ)
    assert pictures(as_saved) == saved
    assert not [output for output in outputs(as_saved) if "Warning: " in output.get("text", "")]
    files = "".join(output.text for output in notebook.cells[-1].outputs).splitlines()
    assert [file.startswith(str(from_wheel)) for file in files] == [True, True]
