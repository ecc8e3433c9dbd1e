"""Programs that follow the last release's README, manual and notebooks still run.

data/release-3/manual.json holds that code, word for word, by page and language. CI cuts the long runs short;
`python run.py test -m slow tests/test_released_manual.py` runs the Python at its full length.
"""

import ast
import json

import pytest

from helpers import DATA, ROOT, blocks, python
from solitaire_agents.cli import build_parser
from test_manual import run_commands

PAGES = json.loads((DATA / "release-3" / "manual.json").read_text(encoding="utf-8"))
FLAGS = json.loads((DATA / "release-3" / "flags.json").read_text(encoding="utf-8"))
THIRD_GAME = PAGES.pop("docs/adding-a-game.md")["python"]
SHORTER = {
    "learn(160_000)": "learn(2048)",
    '"steps": 48_000': '"steps": 4_000',
    '"steps": 80_000': '"steps": 4_000',
    "eval_games=50": "eval_games=2",
    "range(20_001, 20_201)": "range(20_001, 20_005)",
    "(500, 256)": "(5, 256)",
}
LENGTHS = pytest.mark.parametrize(
    "shorter",
    [pytest.param(SHORTER, id="short", marks=pytest.mark.manual), pytest.param({}, id="full", marks=pytest.mark.slow)],
)


def run_cell(code, variables):
    """Run code as a notebook does, which shows the value of its last line."""
    statements = ast.parse(code).body
    last = statements.pop().value if isinstance(statements[-1], ast.Expr) else ast.parse("None", mode="eval").body
    exec(compile(ast.Module(statements, []), "cell", "exec"), variables)
    value = eval(compile(ast.Expression(last), "cell", "eval"), variables)
    for form in ("__repr__", "_repr_png_", "_repr_html_"):
        if value is not None and hasattr(value, form):
            getattr(value, form)()
            print(value)


@LENGTHS
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("page", [page for page in PAGES if "python" in PAGES[page]])
def test_its_python_runs(page, shorter, tmp_path, monkeypatch, capsys):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    variables = {"__name__": "__main__"}
    for code in PAGES[page]["python"]:
        for long, short in shorter.items():
            code = code.replace(long, short)
        run_cell(code, variables)
    plt.close("all")
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("command", FLAGS)
def test_its_flags_are_still_taken(command):
    parser = build_parser()
    switches = [[flag] for flag in FLAGS[command]["switches"].split()]
    for words in [*switches, *FLAGS[command]["options"].items()]:
        assert not parser.parse_known_args([command, "shady-lanes", *words])[1]


@pytest.mark.manual
@pytest.mark.parametrize("page", [page for page in PAGES if "sh" in PAGES[page]])
def test_its_commands_run(page, tmp_path, monkeypatch):
    run_commands(PAGES[page]["sh"], PAGES[page].get("json", []), tmp_path, monkeypatch)


@LENGTHS
def test_its_third_game_plays(shorter, tmp_path):
    module, use = THIRD_GAME[:2]
    if shorter and blocks(ROOT / "docs" / "adding-a-game.md", "python")[:2] == THIRD_GAME[:2]:
        pytest.skip("today's page has the same code, which test_compilation.py runs")
    (tmp_path / "four_lanes.py").write_text(module, encoding="utf-8")
    assert python(use, cwd=tmp_path).endswith("\nwinnable\n")
