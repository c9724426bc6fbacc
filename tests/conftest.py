import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["QT_QPA_PLATFORM"] = "offscreen"
# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Other people's measurements, which the repository may not hold."""
    if "SEMCOM_TEST_DATA" not in os.environ:
        pytest.skip("SEMCOM_TEST_DATA is not set")
    return Path(os.environ["SEMCOM_TEST_DATA"])


class Cli:
    """Runs `gr-semcom` as a user does, in a folder of its own."""

    program = (sys.executable, "-m", "semcom")

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        command = [*self.program, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=280, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def error(self, *arguments, **options):
        """The one line that bad input earns."""
        (line,) = self(*arguments, status=2, **options).stderr.splitlines()
        return line


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)
