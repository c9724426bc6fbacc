"""`link evaluate`, `compare`, `sweep` and `constellation` with every kind of codec."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erfc

import toy_plugins
from semcom.io import cards
from semcom.link.codecs.codec import LinkState

EXAMPLE = Path(__file__).parents[2] / "examples/plugin"
TEXT, MULTITONE = EXAMPLE / "models/text", EXAMPLE / "models/text-multitone"
LINES = "--items", EXAMPLE / "lines.txt"
SHORT = "--readings", 1, "--interval", 0.25


@pytest.fixture(scope="module")
def analog(tmp_path_factory):
    """Sends each value as it is, so its NMSE is the inverse of the SNR."""
    nn = pytest.importorskip("torch.nn")
    from semcom_train.link.custom import make_codec

    folder, items = tmp_path_factory.mktemp("analog"), np.random.default_rng(0).normal(size=(256, 8))
    make_codec(nn.Identity(), nn.Identity(), folder / "analog", items, steps=0)
    np.save(folder / "items.npy", items)
    return "--model", folder / "analog", "--items", folder / "items.npy"


@pytest.fixture
def values(cli):
    """16-QAM on two symbols, for a temperature."""
    copy = shutil.copytree(cards.locate("qam"), cli.folder / "values")
    card = cards.read(copy)
    card["configuration"] |= {"unit": "K", "min_distance_m": -20, "max_distance_m": 40}
    (copy / "card.json").write_text(json.dumps(card))
    return "--model", copy


def qam_bler(snr_db):
    return 1 - (1 - 0.75 * erfc((10 ** (snr_db / 10) / 10) ** 0.5)) ** 4


def test_a_tensor_codec_is_evaluated_and_listed(cli, analog):
    result = cli.json("link", "evaluate", *analog, "--snr", 10)
    assert result["nmse"] == pytest.approx(0.1, rel=0.03) and result["sent"] == result["scored"] == 10_240
    assert "NMSE" in cli("link", "evaluate", *analog, "--total", 10).stdout
    assert "give --items" in cli.error("link", "evaluate", *analog[:2])
    assert "no prior" in cli.error("link", "evaluate", *analog, "--prior")
    listed = cli.json("link", "constellation", *analog)
    assert np.corrcoef(listed["i0"], np.load(analog[-1])[:, 0])[0, 1] == pytest.approx(1)


def test_a_tensor_codec_is_compared_by_its_own_measure(cli, analog):
    record = cli.json("link", "compare", *analog, *SHORT, "--energy", 0.01, "--energy", 3000)
    silent, clear = record["points"]
    assert record["measure"] == "nmse" and clear["lost"] == 0 and clear["nmse"] < 0.05
    assert (silent["lost"], silent["nmse"], silent["with_lost_nmse"]) == (
        silent["sent"],
        None,
        pytest.approx(1),
    )


@pytest.mark.slow
def test_a_table_of_values_meets_the_closed_form(cli, values):
    result = cli.json("link", "evaluate", *values, "--snr", 14, "--total", 20_000)
    assert result["bler"] == pytest.approx(qam_bler(14), rel=0.1) and result["unit"] == "K"
    np.save(cli.folder / "readings.npy", np.linspace(-20, 40, 2048))
    for items in (("--bursts", 8), ("--items", "readings.npy")):
        (point,) = cli.json("link", "sweep", *values, *items, "--snr", 12, "--force")["points"]
        assert point["bler"] == pytest.approx(qam_bler(point["snr_db"]), rel=0.25) and point["rmse"] > 0
    points = cli.json("link", "compare", *values, *SHORT, "--energy", 3000)["points"]
    assert {point["scheme"]: point["error_rate"] for point in points} == {
        "values": 0,
        "packet": 0,
        "802.11p": 0,
    }


def test_positions_are_evaluated_and_compared(cli):
    model = "--model", "position"
    weak, strong = (cli.json("link", "evaluate", *model, "--snr", db, "--total", 50) for db in (-10, 30))
    assert weak["bler"] > 0.5 and strong["bler"] == 0
    (point,) = cli.json("link", "compare", *model, *SHORT, "--energy", 1000)["points"]
    assert point["error_rate"] < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("model", ["stream", "position"])
def test_the_stream_is_swept_beside_bursts(cli, model):
    beside = ("--model", "qam") if model == "stream" else ()
    plan = "--snr=-25,25", "--bursts", 2, "--per-burst", 16
    points = cli.json("link", "sweep", "--model", model, *beside, *plan)["points"]
    counts = [(point["sent"], point["lost"], point["errors"]) for point in points]
    assert counts[:2] == [(32, 32, 0), (32, 0, 0)] and counts[2:] == (
        [(2, 2, 0), (2, 0, 0)] if beside else []
    )
    assert (points[1]["snr_db"], points[1]["bler"]) == (25, 0)


@pytest.mark.slow
@pytest.mark.usefixtures("installed")
def test_a_plugins_codec_runs_on_both_waveforms(cli):
    both = "--model", TEXT, "--model", MULTITONE, *LINES
    points = cli.json("link", "sweep", *both, "--snr=-20,25")["points"]
    assert [point["with_lost_distortion"] for point in points] == [1, 0, 1, 0]
    assert "one waveform" in cli.error("link", "sweep", *both, "--to", "x.sigmf-meta", "--out", "other")
    assert "no rival" in cli.error("link", "sweep", *both, "--rival", "klt")
    points = cli.json("link", "compare", *both, *SHORT, "--energy", 1e5, "--cfo", 0)["points"]
    assert [point["with_lost_distortion"] for point in points] == [0, 0]
    # Hard QPSK loses over a third of its bytes at 4 dB, unless the encoder is told to repeat them.
    assert cli.json("link", "evaluate", *both[2:], "--snr", 4, "--total", 50)["distortion"] < 0.1
    assert cli.json("link", "constellation", *both[2:])["i0"][0] is not None


@pytest.mark.parametrize(("adapts", "told"), [(True, [20, 30]), (False, [None])])
def test_a_sweep_encodes_each_item_once_for_each_state_that_matters(cli, monkeypatch, adapts, told):
    toy_plugins.install(monkeypatch)
    calls, encode = [], toy_plugins.Tally.encode
    monkeypatch.setattr(toy_plugins.Tally, "adapts", adapts)
    monkeypatch.setattr(
        toy_plugins.Tally, "encode", lambda self, items, state: calls.append(state) or encode(self, items)
    )
    np.save(cli.folder / "items.npy", np.float32([[5, 1], [9, 1], [250, 1], [30, 0.8]]))
    model = toy_plugins.tally(cli.folder / "tally", 250, "dense")
    record = cli.json(
        "link", "sweep", "--model", model, "--items", "items.npy", "--rival", "none", "--snr", "20,30"
    )
    assert calls == [LinkState(snr_db) for snr_db in told] * 2
    assert all(point["lost"] == 0 and point["distortion"] < 0.2 for point in record["points"])


@pytest.mark.parametrize(("start", "stop", "sent"), [(0, 1, 10), (0, 0.55, 5), (0.45, 1, 5)])
def test_a_sweep_from_a_cut_raw_file_is_not_whole(cli, start, stop, sent):
    sweep = "link", "sweep", "--model", "qam", "--snr", 30, "--bursts", 10, "--per-burst", 8
    cli(*sweep, "--to", "s.sigmf-meta", "--out", "tx")
    samples = np.fromfile(cli.folder / "s.sigmf-data", np.complex64)
    samples[int(start * len(samples)) : int(stop * len(samples))].tofile(cli.folder / "cut.cf32")
    done = cli(*sweep, "--from", "cut.cf32", "--rate", "1M", "--json")
    record = json.loads(done.stdout)
    assert (record["points"][0]["sent"], record["points"][0]["lost"]) == (sent, 0)
    assert record["whole"] == (sent == 10) != ("not whole" in done.stderr)


def test_bursts_lost_at_the_end_of_a_whole_raw_file_are_lost(cli):
    sweep = "link", "sweep", "--model", "qam", "--snr", 30, "--bursts", 10, "--per-burst", 8
    cli(*sweep, "--to", "s.sigmf-meta", "--out", "tx")
    samples = np.fromfile(cli.folder / "s.sigmf-data", np.complex64)
    samples[len(samples) // 2 :] = 0
    samples.tofile(cli.folder / "faded.cf32")
    record = cli.json(*sweep, "--from", "faded.cf32", "--rate", "1M")
    assert record["whole"] and record["points"][0]["lost"] == 5


@pytest.mark.usefixtures("installed")
def test_fine_tuning_says_what_it_cannot_adapt_and_what_it_replaces(cli, values):
    pytest.importorskip("torch")
    assert "no network" in cli.error("link", "finetune", "none", "--model", TEXT, "-o", "tuned")
    folder = values[1]
    (folder / "card.json").write_text(json.dumps(cards.read(folder) | {"architecture": "custom"}))
    drive = "drive:test", "--total", 10, "--per-burst", 64, "--snr", 15
    cli("link", "simulate", *drive, *values, "--record", "bench.sigmf-meta")
    done = cli("link", "finetune", "bench.sigmf-meta", *values, "-o", "tuned", "--steps", 1)
    assert "replaces your own network" in done.stderr
