"""The code and the links in the README and in docs/. Run with `python run.py test-manual`."""

import io
import re
import shlex
import sys

import pytest

from helpers import ROOT, blocks, python
from solitaire_agents.cli import build_parser, main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
#: Flags that cut a documented command short. Of two values for a flag, the later one counts.
SHORTER = {"train": ["--minutes", "0", "--games", "2"], "evaluate": ["--games", "2"], "benchmark": ["--games", "2"]}
#: Cuts a documented program short. benchmarks/first_steps.py runs the manual's first at its full length.
LONG_TRAINING, SHORT_TRAINING = r"learn\(\d+_000\)", "learn(2048)"
WARNINGS_ARE_ERRORS = "import warnings; warnings.simplefilter('error', UserWarning)"


def commands(sh_blocks):
    lines = (shlex.split(line, comments=True) for block in sh_blocks for line in block.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["solitaire"]]


def run_commands(sh_blocks, json_blocks, folder, monkeypatch):
    """Run a page's `solitaire` commands in `folder`, cut short, with its JSON block as position.json."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "stdin", io.StringIO("hint\n"))
    for position in json_blocks:
        (folder / "position.json").write_text(position, encoding="utf-8")
    for words in commands(sh_blocks):
        build_parser().parse_args(words)
        if "--ray" not in words:  # test_ray_page.py has a cluster for those.
            shorter = [] if "--load" in words else SHORTER.get(words[0], [])
            assert main([*words, *shorter, *["--deals", "1-2"] * ("--deals" in words)]) == 0, words


def pages_with(found):
    return pytest.mark.parametrize("page", [page for page in PAGES if found(page)], ids=lambda page: page.name)


# test_compilation.py runs the page on adding a game, and test_recipes.py the recipes.
@pytest.mark.manual
@pages_with(lambda page: blocks(page, "python") and page.stem not in ("adding-a-game", "recipes"))
def test_a_pages_python_runs(page, tmp_path):
    code = re.sub(LONG_TRAINING, SHORT_TRAINING, "\n".join(blocks(page, "python")))
    assert python(f"{WARNINGS_ARE_ERRORS}\n{code}", cwd=tmp_path).strip()


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))], ids=lambda page: page.name)
def test_no_program_spells_out_a_default_that_a_right_result_depends_on(page):
    code = page.read_text(encoding="utf-8")
    if page.suffix == ".md":
        code = "\n".join(block for language in ("python", "py", "sh") for block in blocks(page, language))
    assert not re.findall(r"no_repeat=True|fair=True|deal_order=.{1,2}random|--no-repeat|--fair", code)


def test_the_manual_opens_with_install_and_a_short_program():
    page = ROOT / "docs" / "index.md"
    assert re.findall(r"^## (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)[0] == "Install"
    assert len(blocks(page, "python")[0].splitlines()) < 20


@pytest.mark.manual
@pytest.mark.filterwarnings("error::UserWarning")
@pages_with(lambda page: commands(blocks(page, "sh")))
def test_a_pages_commands_run(page, tmp_path, monkeypatch):
    run_commands(blocks(page, "sh"), blocks(page, "json"), tmp_path, monkeypatch)


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("seeds/*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
