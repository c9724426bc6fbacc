import importlib.util
import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from loky import cpu_count

from commands import Cli
from waiting import wait_until

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["GR_CONF_LOG_LOG_FILE"] = "stderr"  # a command sets it too late when it runs in this process
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # workers share the cores, and idle threads spin
    os.environ.setdefault(name, "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # many tests start Python
# A shell starts background jobs with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # and nohup does so with this

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

MAX_WORKERS = 4  # each imports torch, and takes over a gigabyte
SLOW_FOLDERS = ("tests/train/", "tests/street/", "tests/cli/", "tests/blocks/")
#: What an installation may lack: the extras, and GNU Radio on a machine that only trains.
OPTIONAL = {"torch", "onnx", "huggingface_hub", "transformers", "av", "ldpc", "py3gpp", "distributed"}
OPTIONAL |= {"sumo", "sionna", "mitsuba", "drjit", "gnuradio", "pmt"}
#: What a radio host runs. A need for torch is a failure there.
WITHOUT_TORCH = ("tests/blocks/", "tests/air/", "tests/modem/")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """A worker takes whole files, so named files need no more than one each. Workers hide what -s shows."""
    named = {Path(argument.partition("::")[0]) for argument in config.args}
    files = len(named) if all(map(Path.is_file, named)) else MAX_WORKERS
    workers = min(files, cpu_count(), MAX_WORKERS)
    return workers if workers > 1 and config.option.capture != "no" else 0


def pytest_collection_modifyitems(items):
    """Slow files go first, so that the workers end together."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_FOLDERS))


def absent_package(error):
    """The optional package whose absence led to this error, if any."""
    while error and not (isinstance(error, ImportError) and error.name in OPTIONAL):
        error = error.__cause__ or error.__context__
    # This project's own folder `gnuradio` is always found, and has no origin.
    return error.name if error and not getattr(importlib.util.find_spec(error.name), "origin", None) else None


def skip_if_absent(report, call):
    if report.failed and call and call.excinfo and (name := absent_package(call.excinfo.value)):
        if name == "torch" and report.nodeid.startswith(WITHOUT_TORCH):
            return report
        report.outcome, report.longrepr = "skipped", (__file__, None, f"Skipped: needs {name}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    return skip_if_absent(report, getattr(report, "call", None))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    return skip_if_absent((yield), call)


@pytest.fixture(scope="session", autouse=True)
def own_grc_folder(tmp_path_factory):
    """No test may read or replace the block definitions that this user has installed."""
    os.environ["GRC_HIER_PATH"] = str(tmp_path_factory.mktemp("grc"))


@pytest.fixture(autouse=True)
def seeded_sender_ids(monkeypatch):
    """A sender's id changes its header's samples, and with them a burst's peak and its level."""
    monkeypatch.setattr(
        "semcom.modem.waveform.secrets", SimpleNamespace(randbits=random.Random(0).getrandbits)
    )


@pytest.fixture(scope="session")
def shared_data():
    """Other people's measurements, which the repository may not hold."""
    if "SEMCOM_TEST_DATA" not in os.environ:
        pytest.skip("SEMCOM_TEST_DATA is not set")
    return Path(os.environ["SEMCOM_TEST_DATA"])


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback, each in a folder of its own."""
    distributed = pytest.importorskip("distributed")
    processes = []

    def start(program, *arguments):
        (folder := tmp_path / f"host{len(processes)}").mkdir()
        command = [sys.executable, "-m", "dask", program, *map(str, arguments), "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "DASK_TEMPORARY_DIRECTORY": str(folder),
        }
        processes.append(subprocess.Popen(command, cwd=folder, env=environment))

    try:
        start("scheduler", "--port", 0, "--scheduler-file", file := tmp_path / "scheduler.json")
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", 1, "--no-nanny")
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
