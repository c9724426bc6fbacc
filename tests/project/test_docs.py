"""The manual's links lead somewhere, and the names that it promises exist and do as their examples say."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "captures/README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]
PROMISED = re.findall(r"^\| `(semcom[\w.]*)` \| (`.*?`) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


@pytest.mark.parametrize(("module", "names"), PROMISED, ids=[module for module, _ in PROMISED])
def test_the_public_names_exist(module, names):
    offered = importlib.import_module(module)
    assert [name for name in re.findall(r"\w+", names) if not hasattr(offered, name)] == []


@pytest.mark.parametrize(("module", "names"), PROMISED, ids=[module for module, _ in PROMISED])
def test_the_docstrings_examples_hold(module, names, tmp_path, monkeypatch):
    (tmp_path / "captures").symlink_to(ROOT / "captures")
    monkeypatch.chdir(tmp_path)
    for name in re.findall(r"\w+", names):
        text = getattr(importlib.import_module(module), name).__doc__
        example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
        assert not doctest.DocTestRunner().run(example).failed
