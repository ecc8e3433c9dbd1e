"""Sphinx's settings. `python run.py docs` builds the site.

The source folder is the repository's root, so that a relative link leads to the same place on the site as in the plain
Markdown. The pages hold no Sphinx markup: the functions here add the menu and the API reference as Sphinx reads them.
"""

import importlib
import inspect
import re
from pathlib import Path

from sphinx.application import Sphinx

import solitaire_env

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("solitaire_env", "solitaire_agents")
LINK = re.compile(r"\[([^]]+)\]\(([^)#]+)\)")
CODE = re.compile(r"(`+[^`]+`+)(\w?)")

project = "solitaire-env"
release = solitaire_env.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "docs/api/*.rst", "seeds/*.md", "notebooks/*.ipynb"]
exclude_patterns = [".*", "docs/_build", "runs"]

myst_heading_anchors = 4
# It would turn the -- of a flag into a dash.
smartquotes = False
# The notebooks are saved with their outputs.
nb_execution_mode = "off"

# In a docstring, single backticks mark code, as in Markdown.
default_role = "code"
autosummary_generate = False
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_use_ivar = True
python_maximum_signature_line_length = 100
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = False
html_copy_source = False
html_static_path = ["site.css"]
html_css_files = ["site.css"]
# Summaries are fetched page by page, which a browser refuses when the site is opened from the disk.
html_show_search_summary = False


def toctree(caption: str, entries: list[str]) -> str:
    """A part of the site's menu, in MyST's markup."""
    return "\n".join(["", "```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```", ""])


def menu(index: str, pages: set[str]) -> str:
    """The site's menu: a part for each section of the index that is a list, with the pages that it links to.

    Those of `pages` that the index does not list come last, so a new page needs no change here.
    """
    unlisted, parts = pages - {root_doc}, []
    for section in index.split("\n## ")[1:]:
        heading, _, text = section.partition("\n")
        if "\n- " not in text:
            continue
        entries = []
        for title, target in LINK.findall(text):
            page = (ROOT / "docs" / target).resolve().relative_to(ROOT).with_suffix("").as_posix()
            if page in unlisted:
                unlisted.remove(page)
                entries.append(f"{title.replace('`', '')} </{page}>")
        if entries:
            parts.append(toctree(heading, entries))
    if unlisted:
        parts.append(toctree("More", [f"/{page}" for page in sorted(unlisted)]))
    return "".join(parts)


def without_folder_links(page: str, text: str) -> str:
    """The site has no page for a folder. A link to the notebooks leads to their list, and any other becomes text."""

    def replace(link: re.Match[str]) -> str:
        target = ((ROOT / page).parent / link[2]).resolve()
        if target == ROOT / "notebooks":
            return f"[{link[1]}](/{root_doc}.md#notebooks)"
        return link[1] if target.is_dir() else link[0]

    return LINK.sub(replace, text)


def reference(package: str) -> str:
    """A table of the names in a package's `__all__`, and then the docstring of each, in reStructuredText."""
    module = importlib.import_module(package)
    lines = ["", f".. automodule:: {package}", "", ".. autosummary::", "   :nosignatures:", ""]
    # A subpackage's page has only what the package above it does not export too.
    names = [name for name in module.__all__ if "." not in package or name not in solitaire_env.__all__]
    lines += [f"   {name}" for name in names]
    for name in names:
        value = getattr(module, name)
        if not inspect.isclass(value):
            lines += ["", f".. autofunction:: {name}"]
            continue
        lines += ["", f".. autoclass:: {name}", "   :members:"]
        if inspect.isfunction(own_init := vars(value).get("__init__")) and own_init.__doc__:
            lines.append("   :class-doc-from: both")
        # Members from a base class of ours are shown, and those from Gymnasium, SB3 or torch are not.
        foreign = [base.__name__ for base in value.__mro__ if not base.__module__.startswith(PACKAGES)]
        lines.append(f"   :inherited-members: {', '.join(foreign)}")
    return "\n".join(lines) + "\n"


def complete_page(app: Sphinx, page: str, source: list[str]) -> None:
    """Add to a page's text, in `source[0]`, what only the site needs."""
    if page.startswith("docs/api/"):
        source[0] += reference(page.removeprefix("docs/api/"))
    elif not page.startswith("notebooks/"):
        source[0] = without_folder_links(page, source[0])
    if page == root_doc:
        source[0] += menu(source[0], app.env.found_docs)


def allow_plurals(app: Sphinx, kind: str, name: str, value: object, options: object, lines: list[str]) -> None:
    """Let a letter follow a closing backtick in a docstring, which reStructuredText needs an escaped space for."""
    lines[:] = CODE.sub(lambda code: code[1] + (code[2] and rf"\ {code[2]}"), "\n".join(lines)).split("\n")


def write_root_index(app: Sphinx, error: Exception | None) -> None:
    """Write an `index.html` at the site's root, which leads to the first page."""
    redirect = f'<!doctype html><meta http-equiv="refresh" content="0; url={root_doc}.html">'
    Path(app.outdir, "index.html").write_text(f'{redirect}<a href="{root_doc}.html">{project}</a>\n', encoding="utf-8")


def setup(app: Sphinx) -> None:
    """Sphinx calls this once, at its start."""
    app.connect("source-read", complete_page)
    app.connect("build-finished", write_root_index)
    app.connect("autodoc-process-docstring", allow_plurals)
