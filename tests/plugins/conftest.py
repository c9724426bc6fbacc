import os
import subprocess
import sys
from pathlib import Path

import pytest

from semcom import plugins

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    """The example as pip installs it, with no network."""
    site = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--target", site, EXAMPLE], check=True)
    return site


@pytest.fixture
def add_site(monkeypatch):
    """Puts a folder of installed packages on the path of this process and its children, for one test."""

    def add(site):
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        plugins._entry_points.cache_clear()

    yield add
    plugins._entry_points.cache_clear()


@pytest.fixture
def installed(add_site, example_site):
    add_site(example_site)
