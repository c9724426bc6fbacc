"""The files by which GNU Radio's ecosystem finds the module say what pyproject.toml does."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
PROJECT = (ROOT / "pyproject.toml").read_text()
RECIPE = yaml.safe_load((ROOT / ".conda/recipe/recipe.yaml").read_text())
CONDA_NAMES = {"matplotlib": "matplotlib-base", "soxr": "soxr-python"}


def test_the_manifest_and_the_recipe_have_the_projects_version():
    manifest = yaml.safe_load((ROOT / "MANIFEST.yml").read_text())
    version = re.search(r'^version = "(.*)"', PROJECT, re.MULTILINE)[1]
    assert manifest["version"] == RECIPE["package"]["version"] == version


def test_the_recipe_has_the_projects_dependencies():
    listed = re.search(r"^dependencies = \[(.*?)\]", PROJECT, re.MULTILINE | re.DOTALL)[1]
    wanted = {
        f"{CONDA_NAMES.get(name, name)} {limit}" for name, limit in re.findall(r'"([\w-]+)(.*)"', listed)
    }
    assert set(RECIPE["requirements"]["run"]) == wanted | {"python >=3.10", "gnuradio 3.10.*"}
