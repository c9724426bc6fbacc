"""Sphinx's settings for the manual. The source folder is the checkout, so links are the same as in a clone.

SEMCOM_EXTRAS="train docs" ./gr-semcom exec sphinx-build -W -c docs . build/manual
"""

import re
import shutil
import sys
from pathlib import Path

from sphinx.application import Sphinx

sys.path.insert(0, str(Path(__file__).parent / "reference"))
from generated import PAGES

project = html_title = "gr-semcom"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "captures/README.md", "docs/**"]
exclude_patterns = [".*", "build"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]

myst_heading_anchors = 4
default_role = "code"
smartquotes = False  # they would turn --flag into a dash
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_preserve_defaults = True
autodoc_typehints = "none"
autoclass_content = "both"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = html_copy_source = False


def navigation(readme: str, pages: set[str]) -> str:
    """The sidebar has a group for each table under the README's "Manual", and one for all other pages."""
    tables = re.findall(r"^\| (.*?) \|.*\n((?:\|.*\n)+)", readme.partition("\n## Manual")[2], re.MULTILINE)
    groups = {caption: re.findall(r"\]\((.*?)\.md\)", rows) for caption, rows in tables}
    groups["More"] = sorted(pages.difference([root_doc], *groups.values()))
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *names, "```\n"])
        for caption, names in groups.items()
        if names
    )


def complete(app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += navigation(source[0], app.env.found_docs)
    elif page in PAGES:
        source[0] += PAGES[page]()


def add_index(app: Sphinx, error: Exception | None) -> None:
    if not error and app.builder.name == "html":
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", complete)
    app.connect("env-get-outdated", lambda *_: [root_doc, *PAGES])
    app.connect("build-finished", add_index)
