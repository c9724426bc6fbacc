"""Recordings that are not what they say, and runs that end badly."""

import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import resample_poly

from disks import full_at
from semcom.flowgraphs.link.receiving import Receiving
from semcom.io.shipped import CAPTURES, MODELS

CASES = Path(__file__).parents[2] / "recording/cases"
CLEAN, OVERFLOW = (CAPTURES / f"simulated-{name}.sigmf-meta" for name in ("clean", "overflow"))
FOUR = np.fromfile(CASES / "float.wav", np.complex64, offset=44)


@pytest.mark.parametrize(
    "arguments",
    ["float.wav", "file-meta-sink.dat", "iq-swapped --invert", "wrapped --format cf64", "24-bit.sigmf-meta"],
)
def test_four_bursts_at_their_level(cli, arguments):
    name, *options = arguments.split()
    result = cli.json("link", "receive", CASES / name, *options)
    assert (result["received"], result["lost"], round(result["power_dbfs"])) == (4, 0, -14)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("iq-swapped", "inverted (I and Q are swapped): add --invert"),
        ("wrong-type", "not of the type cf32_le: add --format cf64_le"),
        ("wrapped", "--format cf64_le"),
    ],
)
def test_the_cause_of_no_burst_is_named(cli, name, cause):
    assert cause in cli("link", "receive", CASES / name).stderr


def moved(offset_hz):
    return resample_poly(FOUR, 4, 1) * np.exp(2j * np.pi * offset_hz / 4e6 * np.arange(4 * len(FOUR)))


@pytest.mark.parametrize(
    ("samples", "given", "remedy"),
    [
        (moved(-700e3), "--rate 4M --centre 915M", "--freq 914300000"),
        (moved(700e3).conj(), "--rate 4M --centre 915M", "--invert --freq 915700000"),
        (resample_poly(FOUR, 12, 5), "--rate 2M", "--rate 2400000"),
        (np.pad(FOUR, (600_000, 500_000)).conj(), "--rate 1M", "--invert"),
        (np.rint(FOUR.view(np.float32) * 2**15).astype("<i2"), "--rate 1M", "--format ci16_le"),
    ],
    ids=["offset", "mirrored", "rate", "late", "integers"],
)
def test_the_remedy_that_is_named_works(cli, samples, given, remedy):
    (samples if samples.dtype.kind == "i" else samples.astype(np.complex64)).tofile(cli.folder / "x.bin")
    warning = cli("link", "receive", "x.bin", *given.split()).stderr
    assert all(word in warning for word in remedy.split()), warning
    assert cli.json("link", "receive", "x.bin", *given.split(), *remedy.split())["received"] == 4


def test_noise_gets_no_diagnosis(cli):
    np.random.default_rng(0).normal(0, 0.1, 40_000).astype(np.float32).tofile(cli.folder / "x.bin")
    assert "check the frequency" in cli("link", "receive", "x.bin", "--rate", "1M").stderr


def test_data_that_ends_early_is_not_the_links_loss(cli):
    done = cli("link", "receive", CASES / "truncated", "--json")
    result = json.loads(done.stdout)
    assert (result["sent"], result["received"], result["lost"]) == (2, 2, 0) and "ends early" in done.stderr


def halve(path):
    os.truncate(path, path.stat().st_size // 16 * 8)


def test_nor_is_it_with_a_declared_total_or_in_a_sweep(cli):
    cli("link", "transmit", "drive:test", "--total", 21, "--to", "x.sigmf-meta")
    halve(cli.folder / "x.sigmf-data")
    result = cli.json("link", "receive", "x", "--truth", "drive:test", "--total", 21)
    assert (result["sent"], result["received"], result["lost"], result["missing"]) == (10, 10, 0, 11)
    sweep = "link", "sweep", "--model", "qam", "--snr", "-20,15,16", "--bursts", 5, "--per-burst", 8
    cli(*sweep, "--to", "s.sigmf-meta", "--out", "tx")
    noise = np.random.default_rng(0).normal(0, 0.003, (cli.folder / "s.sigmf-data").stat().st_size // 4)
    (np.fromfile(cli.folder / "s.sigmf-data", "f4") + noise).astype("f4").tofile(cli.folder / "s.sigmf-data")
    halve(cli.folder / "s.sigmf-data")
    points = cli.json(*sweep, "--from", "s")["points"]
    assert [(point["sent"], point["lost"]) for point in points] == [(3, 3), (2, 0), (2, 0)]


def test_a_sweep_whose_time_is_up_does_not_count_the_rest_as_lost(cli):
    sweep = "link", "sweep", "--model", "qam", "--snr", 30, "--bursts", 1_000_000, "--per-burst", 1
    done = cli(*sweep, "--duration", 0.2, "--json")
    (point,) = json.loads(done.stdout)["points"]
    assert point["sent"] < 1_000_000 and point["lost"] < 100 and "stopped early" in done.stderr


def test_a_killed_recorders_bursts_were_sent_and_its_holes_lost(cli):
    document = json.loads(OVERFLOW.read_text())
    whole = cli.json("link", "receive", OVERFLOW)
    document["global"]["semcom:unfinished"], document["annotations"][3:] = True, []
    (cli.folder / "x.sigmf-meta").write_text(json.dumps(document))
    shutil.copy(OVERFLOW.with_suffix(".sigmf-data"), cli.folder / "x.sigmf-data")
    result = cli.json("link", "receive", "x")
    assert (result["sent"], result["received"], result["lost"]) == (whole["sent"], whole["received"], 4)


def test_one_limit_counts_wrong_and_lost_together(cli):
    assert "leaves out 4 lost bursts" in cli("link", "receive", OVERFLOW, "--max-bler", 0.01).stderr
    assert "failure_rate is" in cli("link", "receive", OVERFLOW, "--max-failure-rate", 0.01, status=1).stderr
    result = cli.json("link", "receive", OVERFLOW, "--max-failure-rate", 0.5)
    assert result["passed"] and result["with_lost"]["failure_rate"] == 4 / result["sent"]


@pytest.fixture
def signalled(monkeypatch):
    """Signals this process once its command has received a burst."""

    def arrange(number):
        def receive(self, *arguments):
            unsent = [number]
            self.listen(lambda _: unsent and os.kill(os.getpid(), unsent.pop()))
            return original(self, *arguments)

        original = Receiving.receive
        monkeypatch.setattr(Receiving, "receive", receive)
        return monkeypatch.undo

    return arrange


@pytest.mark.parametrize(("number", "kept"), [(signal.SIGINT, []), (signal.SIGHUP, ["x.csv"])])
def test_a_stopped_simulation_records_no_burst_as_lost_and_a_hang_up_keeps_the_rows(
    cli, signalled, number, kept
):
    before, undo = signal.signal(signal.SIGHUP, signal.SIG_DFL), signalled(number)
    options = "--total", 50_000, "--snr", 40, "--record", "r.sigmf-meta", "-o", "x.csv"
    cli("link", "simulate", "drive:test", *options, status=130)
    signal.signal(signal.SIGHUP, before)
    undo()
    assert sorted(each.name for each in cli.folder.iterdir()) == ["r.sigmf-data", "r.sigmf-meta", *kept]
    done = cli("link", "receive", "r", "--json")
    result = json.loads(done.stdout)
    assert 0 < result["sent"] == result["received"] < 50_000 and not done.stderr
    assert "not whole" in cli("link", "receive", "r", "--max-lost", 0, status=1).stderr


def test_a_full_disk_keeps_the_whole_readings(cli):
    cli("link", "receive", CLEAN, "-o", "all.csv")
    with full_at(20_000):
        error = cli.error("link", "receive", CLEAN, "-o", "x.csv")
    kept = (cli.folder / "x.csv").read_text()
    assert "cannot write x.csv" in error and kept.endswith("\n") and len(kept) > 18_000
    assert (cli.folder / "all.csv").read_text().startswith(kept)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 60_000, "b.json"),
        ('{"reference_snr_db": "60", "exponent": null}', "exponent is None"),
        ('{"reference_snr": 60}', "'reference_snr' is none of"),
    ],
    ids=["deep", "null", "misspelt"],
)
def test_what_is_wrong_with_a_budget_is_named(cli, text, cause):
    (cli.folder / "b.json").write_text(text)
    assert cause in cli.error("link", "receive", CLEAN, "--budget", "b.json")


def test_a_hint_is_quoted_for_the_shell(cli):
    name = "my  model; $x"
    shutil.copytree(MODELS / "stream", cli.folder / name)
    cli("link", "transmit", "drive:test", "--total", 3, "--model", name, "--to", "x.sigmf-meta")
    assert shlex.split(cli.error("link", "receive", "x", "--model", "qam").rpartition("give ")[2]) == [
        "--model",
        name,
    ]
