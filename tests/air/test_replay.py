"""Recording calls, answering them again, and exporting paired symbols."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sigmf import fromfile

from semcom.air import Air, AirWarning
from semcom.air.pairs import read_pairs
from semcom.errors import InputError
from semcom.link.codecs.codec import open_codec
from semcom.recording import open_recording

pytestmark = pytest.mark.filterwarnings("error::semcom.air.AirWarning")
ROOT = Path(__file__).parents[2]
RNG = np.random.default_rng(0)
CALLS = [
    (RNG.standard_normal((3, 11, 31)).astype("f4"), 10),
    (np.zeros(4), 10),
    (np.array([0, 1j, 0, 5]), None),
    (np.zeros((0, 3)), 3),
    (1e3 * RNG.standard_normal(70_000), 4.5),
]
FIELDS = [
    "payload",
    "gain",
    "noise_variance",
    "unequalised",
    "sent",
    "snr_db",
    "erased",
    "papr_db",
    "bursts",
    "reached",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("air") / "run.sigmf-meta"
    with Air(record=path, skip_zeros=True, cfo_hz=3e3, clock_ppm=20, freq=2.45e9) as air:
        return path, [air.exchange(*call) for call in CALLS], air.summary()


@pytest.fixture
def copy(run, tmp_path):
    shutil.copytree(run[0].parent, tmp_path, dirs_exist_ok=True)
    return tmp_path / run[0].name


def test_the_same_calls_get_the_same_results(run):
    path, receptions, summary = run
    fromfile(path).validate()
    with Air("usrp:serial=absent", replay=path, seed=5) as air:
        for call, before in zip(CALLS, receptions, strict=True):
            again = air.exchange(*call)
            for name in FIELDS:
                np.testing.assert_array_equal(getattr(again, name), getattr(before, name), name, strict=True)
        assert air.summary() == summary | {"calls_not_replayed": 0, "calls_changed": 0}
        with pytest.raises(InputError, match="holds 5 calls, and this is one more"):
            air.send([1.0])


def test_the_receivers_rounding_changes_no_bit(run, copy):
    data = copy.with_suffix(".sigmf-data")
    np.nextafter(np.fromfile(data, np.float32), np.float32(1)).tofile(data)
    with Air(replay=copy) as air:
        for call, before in zip(CALLS, run[1], strict=True):
            assert np.array_equal(air.send(*call), before.payload)


def test_results_come_from_the_samples(copy):
    (data := copy.with_suffix(".sigmf-data")).write_bytes(bytes(data.stat().st_size))
    air = Air(replay=copy)
    with (
        pytest.warns(AirWarning, match="gives other symbols"),
        pytest.warns(AirWarning, match="1 of 1 bursts"),
    ):
        air.send(*CALLS[0])
    with pytest.warns(AirWarning, match="stopped early, after 1 of 5 calls"):
        air.close()


@pytest.mark.parametrize("factor", [0, 1.5])
def test_one_damaged_sample_shows_in_its_own_burst_and_is_told_of(run, copy, factor):
    samples = np.fromfile(data := copy.with_suffix(".sigmf-data"), np.complex64)
    samples[-10_000 + np.abs(samples[-10_000:-5000]).argmax()] *= factor
    samples.tofile(data)
    with Air(replay=copy) as air:
        for call in CALLS[:4]:
            air.send(*call)
        with pytest.warns(AirWarning, match="call 5 of .* gives other symbols"):
            differs = air.send(*CALLS[4]) != run[1][4].payload
    assert differs[35_000:].any() and not differs[:35_000].any() and air.summary()["calls_changed"] == 1


def test_an_snr_that_follows_the_arrays_power_may_be_rounded_too(run):
    x, snr_db = CALLS[0]
    with pytest.warns(AirWarning, match="after 1 of 5"), Air(replay=run[0]) as air:
        with pytest.raises(InputError, match=r"asks for 10\.1 dB"):
            air.send(x, snr_db + 0.1)
        assert np.array_equal(air.send(1.001 * x, snr_db + 20 * np.log10(1.001)), run[1][0].payload)


def test_rounding_passes_and_anything_else_is_refused(run):
    x, snr_db = CALLS[0]
    changed = x.copy()
    changed[1, 2, 3] += 0.05
    others = {
        "1 of its 512 symbols": (changed, snr_db),
        "symbols differ": (1.02 * x, snr_db),
        "its shape is": (x.ravel(), snr_db),
        "it is complex": (x.astype(complex), snr_db),
        "asks for 11 dB": (x, 11),
    }
    with pytest.warns(AirWarning, match="after 1 of 5"), Air(replay=run[0]) as air:
        for cause, call in others.items():
            with pytest.raises(InputError, match=cause):
                air.send(*call)
        rounded = (x + 1e-5 * RNG.standard_normal(x.shape)).astype("f4")
        assert np.array_equal(air.send(rounded, snr_db), run[1][0].payload)


def test_a_recording_is_replaced_only_when_asked(copy):
    with pytest.raises(InputError, match="overwrite=True"):
        Air(record=copy)
    with Air(record=copy, overwrite=True) as air:
        y = air.send([1.0])
    with Air(replay=copy) as air:
        assert air.send([1.0]) == y


def test_calls_that_send_nothing_replay_too(tmp_path):
    for mode in ("record", "replay"):
        with Air(**{mode: tmp_path / "run.sigmf-meta"}) as air:
            assert air.send([0.0]) == 0


def test_what_cannot_be_replayed_is_named(copy):
    copy.with_suffix(".sigmf-items").unlink()
    with pytest.raises(InputError, match="sigmf-items file"), Air(replay=copy) as air:
        air.send(*CALLS[0])
    with pytest.raises(InputError, match="holds no calls"):
        Air(replay=ROOT / "captures/simulated-clean.sigmf-meta")


@pytest.mark.slow
def test_a_killed_run_replays_what_it_has_without_gnu_radio(tmp_path):
    def python(program):
        start = "import os, sys, numpy as np; from semcom.air import Air; x = np.arange(99.0)\n"
        return subprocess.run(
            [sys.executable, "-c", start + program], cwd=tmp_path, capture_output=True, text=True
        )

    python(
        "air = Air(snr_db=8, record='run')\n"
        "np.save('y', [air.send(x), air.send(-x)]); os.kill(os.getpid(), 9)"
    )
    done = python(
        "air = Air(replay='run.sigmf-meta')\n"
        "print(np.array_equal(np.load('y.npy'), [air.send(x), air.send(-x)]), 'gnuradio' in sys.modules)"
    )
    assert done.stdout.split() == ["True", "False"] and "was not finished" in done.stderr


def test_the_pairs_of_calls(run, cli):
    path, receptions, _ = run
    figures = cli.json("link", "pairs", path, "-o", "pairs.npz")
    assert (figures["symbols"], figures["erased"], figures["groups"]) == (35_514, 0, 3)
    with np.load(cli.folder / "pairs.npz") as pairs:
        last = pairs["group"] == 4
        for name in ("sent", "received", "gain", "noise_variance"):
            np.testing.assert_allclose(pairs[name][last], getattr(receptions[4], name), rtol=1e-5, atol=1e-3)
    assert "--force" in cli.error("link", "pairs", path, "-o", "pairs.npz")


def test_the_pairs_of_a_gap_codec():
    recording = open_recording(ROOT / "captures/simulated-overflow.sigmf-meta")
    pairs = read_pairs(recording)
    distances_m = np.concatenate([each.distances_m for each in recording.annotations])
    assert np.array_equal(
        pairs.sent, open_codec(recording.info.get("semcom:model", "robust")).encode(distances_m)[0]
    )
    assert 0 < pairs.erased.mean() < 0.2 and not pairs.received[pairs.erased].any()
    errors = np.abs(pairs.received - pairs.sent)[~pairs.erased] ** 2
    assert np.mean(errors / pairs.noise_variance[~pairs.erased]) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("name", ["picture", "position", "long", "class", "speed"])
def test_the_pairs_of_other_codecs(name):
    folder = ROOT / "tests/project/released/306d651"
    pairs = read_pairs(folder / f"{name}.sigmf-meta", folder / f"{name}-model")
    assert not pairs.erased.any() and np.mean(np.abs(pairs.received - pairs.sent) ** 2) < 0.05


def test_a_recording_without_truth_has_no_pairs(cli):
    for file in ROOT.glob("captures/simulated-clean.*"):
        shutil.copy(file, cli.folder)
    meta = cli.folder / "simulated-clean.sigmf-meta"
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"annotations": []}))
    assert "record with the truth" in cli.error("link", "pairs", meta, "-o", "pairs.npz")


def test_a_stored_recording_of_version_1_replays():
    """It was made on a socket, so this pins the signs and the added noise too."""
    with Air(replay=Path(__file__).parent / "cases/version-1.sigmf-meta") as air:
        y = air.send(np.arange(21.0), 10)
    np.testing.assert_allclose(y, np.load(Path(__file__).parent / "cases/version-1.npy"), atol=1e-3)
