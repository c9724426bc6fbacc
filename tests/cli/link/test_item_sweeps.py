"""`link sweep` on a file of items."""

import csv

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("ldpc")
nn = pytest.importorskip("torch.nn")

from semcom_train.link.custom import make_codec  # noqa: E402

ITEMS = np.random.default_rng(0).normal(size=(1024, 8)).astype(np.float32)
ALL = "with_lost_nmse"
RATES = "--rival-rate", "qpsk:1/2", "--rival-rate", "16qam:1/2"


def analog(folder, items, **options):
    """Sends each value as it is."""
    decoder = nn.Unflatten(1, items.shape[1:])
    make_codec(nn.Flatten(), decoder, folder / "analog", items, steps=0, **options)
    np.save(folder / "items.npy", items)
    return "link", "sweep", "--model", folder / "analog", "--items", folder / "items.npy"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    return analog(tmp_path_factory.mktemp("vectors"), ITEMS)


def curve(record, key, scheme, model=None):
    return [p[key] for p in record["points"] if p["scheme"] == scheme and model in (None, p["model"])]


@pytest.mark.slow
def test_each_curve_is_where_theory_has_it(cli, sweep):
    record = cli.json(*sweep, *RATES, "--snr=-20,3,12")
    assert record["items"] == {"sent": 512, "fitted": 512, "symbols": 4} and record["measure"] == "nmse"
    assert curve(record, "lost", "learned") == [2, 0, 0]
    assert curve(record, "nmse", "learned") == [None, *curve(record, ALL, "learned")[1:]]
    assert curve(record, "scored", "learned") == [0, 512, 512]
    assert curve(record, ALL, "learned") == pytest.approx([1, 10**-0.3, 10**-1.2], rel=0.1)
    assert curve(record, "failed", "fixed", "16qam:1/2") == [0, 2, 0]
    one_bit = 1 - 2 / np.pi  # what a sign leaves of a Gaussian value
    assert curve(record, ALL, "fixed", "16qam:1/2") == pytest.approx([1, 1, one_bit], rel=0.06)
    assert curve(record, ALL, "envelope") == pytest.approx([1, (1 + one_bit) / 2, one_bit], rel=0.06)
    assert curve(record, "model", "envelope")[1:] == ["qpsk:1/2", "16qam:1/2"]
    assert curve(record, "bits", "capacity")[2] == pytest.approx(4 * np.log2(1 + 10**1.2), rel=0.02)
    assert curve(record, "nmse", "capacity")[2] == pytest.approx(0.115, rel=0.1)  # two bits for each value
    assert {point["scored"] for point in record["points"] if not point["lost"]} == {512}
    with (cli.folder / "sweep-out/sweep.csv").open() as file:
        assert [float(row[ALL]) for row in csv.DictReader(file)] == [p[ALL] for p in record["points"]]


def test_a_peaky_codec_pays_the_back_off_that_a_simulation_charges(cli):
    items = np.random.default_rng(0).normal(size=(16, 2048)).astype(np.float32) * 0.5**0.5
    sweep = *analog(cli.folder, items, waveform="burst"), "--rival", "none", "--snr", 10
    items[:, 100] = 12
    np.save(cli.folder / "items.npy", items / np.sqrt(2 * np.mean(items**2)))
    (point,) = cli.json(*sweep)["points"]
    simulated = cli.json("link", "simulate", "items.npy", "--model", "analog", "--snr", 10)
    assert point["nmse"] == pytest.approx(simulated["nmse"], rel=0.1) and point["nmse"] > 0.5
    assert point["back_off_db"] == pytest.approx(10 - simulated["snr_db"], abs=0.7)
    assert point["measured_snr_db"] == pytest.approx(10, abs=0.7)


@pytest.mark.slow
def test_a_recording_gives_each_scheme_the_same_symbols_and_energy(cli, sweep):
    np.save(cli.folder / "weak.npy", ITEMS / 2)
    sweep = *sweep[:-1], "weak.npy", *RATES, "--snr", "40", "--bursts", "1"
    cli(*sweep, "--to", "air.sigmf-data", "--out", "sent")
    bursts = np.fromfile(cli.folder / "air.sigmf-data", np.complex64)
    assert np.square(np.abs(bursts)).reshape(3, -1).sum(1) / np.square(np.abs(bursts)).sum() == pytest.approx(
        [1 / 3] * 3, rel=0.03
    )
    record = cli.json(*sweep, "--from", "air.sigmf-data")
    assert record["rival"]["power"] == pytest.approx(0.25, rel=0.1)
    assert curve(record, "failed", "fixed") == [0, 0] and curve(record, "nmse", "learned")[0] < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("kept", [0.01, 0.3])
def test_a_recording_that_ends_early_loses_no_group(cli, sweep, kept):
    sweep = *sweep, *RATES, "--snr", "30,40", "--bursts", "1"
    cli(*sweep, "--to", "air.sigmf-data", "--out", "sent")
    samples = np.fromfile(cli.folder / "air.sigmf-data", np.complex64)
    samples[: int(kept * len(samples))].tofile(cli.folder / "air.sigmf-data")
    assert "ends early" in cli(*sweep, "--from", "air.sigmf-data", "--out", "printed").stderr
    record = cli.json(*sweep, "--from", "air.sigmf-data")
    assert curve(record, "sent", "learned") == [kept > 0.1, 0] and not any(curve(record, "lost", "fixed"))


def test_a_group_may_take_several_bursts(cli, sweep, monkeypatch):
    monkeypatch.setattr("semcom.modem.burst.waveform.BurstWaveform.max_symbols", 400)
    record = cli.json(*sweep, *RATES, "--snr=-20,20")
    assert curve(record, "sent", "learned") == [2, 2] and curve(record, "lost", "fixed") == [2, 0, 2, 0]
    assert curve(record, ALL, "learned") == pytest.approx([1, 0.01], rel=0.15)


@pytest.mark.slow
def test_pictures_get_psnr_and_a_strip(cli):
    ramps = np.linspace(0, 1, 16) * np.random.default_rng(0).random((6, 3, 1, 1)) * np.ones((16, 1))
    sweep = analog(cli.folder, ramps.astype(np.float32), picture=True)
    record = cli.json(*sweep, *RATES, "--snr", "3,12")
    (failed, clean), bound = (
        curve(record, "psnr_db", "fixed", "16qam:1/2"),
        curve(record, "psnr_db", "capacity"),
    )
    assert "WebP" in record["rival"]["source_coder"] and failed + 10 < clean <= bound[1]
    assert Image.open(cli.folder / "sweep-out/pictures.png").height > 300
    assert "PSNR" in cli(*sweep, "--rival", "none", "--snr", "9", "--force").stdout


@pytest.mark.slow
def test_pictures_from_minus_one_meet_the_same_rival_and_no_model_of_another_range(cli):
    ramps = np.linspace(0, 1, 16) * np.random.default_rng(0).random((4, 3, 1, 1)) * np.ones((16, 1))
    bounds = []
    for name, items in ("plain", ramps), ("signed", 2 * ramps - 1):
        (cli.folder / name).mkdir()
        sweep = analog(cli.folder / name, items.astype(np.float32), picture=True)
        record = cli.json(*sweep, "--rival-rate", "qpsk:1/2", "--snr", "6", "--force")
        bounds += curve(record, "psnr_db", "capacity")
    assert bounds[1] == pytest.approx(bounds[0], abs=0.5)
    assert "from -1 to 1" in cli.error(*sweep, "--model", cli.folder / "plain" / sweep[3].name, "--force")


def test_a_rival_with_too_few_bits_for_any_file_is_named(cli):
    sweep = analog(cli.folder, np.random.default_rng(0).random((6, 4, 4), np.float32), picture=True)
    assert "--rival klt" in cli(*sweep, *RATES, "--snr", "9").stderr


@pytest.mark.slow
def test_classes_get_accuracy_and_the_rival_sends_the_answer(cli):
    labels = ITEMS.argmax(1)
    make_codec(nn.Flatten(), nn.Identity(), cli.folder / "m", ITEMS, labels=labels, steps=0)
    np.save(cli.folder / "rows.npy", np.column_stack([ITEMS, labels]))
    record = cli.json("link", "sweep", "--model", "m", "--items", "rows.npy", *RATES, "--snr=-20,4")
    assert curve(record, "with_lost_accuracy", "envelope") == pytest.approx([1 / 8, 1], abs=0.05)
    assert 0.4 < curve(record, "accuracy", "learned")[1] < 0.8


def test_the_rival_of_a_token_model_sends_the_tokens_themselves(cli):
    words = np.random.default_rng(0).integers(0, 9, (80, 4))
    make_codec(nn.Embedding(9, 8), nn.Linear(8, 9), cli.folder / "m", words, steps=0)
    np.save(cli.folder / "words.npy", words)
    record = cli.json("link", "sweep", "--model", "m", "--items", "words.npy", *RATES, "--snr=15", "-o", "x")
    assert curve(record, "with_lost_accuracy", "envelope") == [1]
    assert curve(record, "accuracy", "learned")[0] < 0.9  # it has not been trained


def test_what_cannot_be_swept_is_refused_with_the_remedy(cli, sweep):
    assert "link transmit" in cli.error("link", "sweep", "--model", "stream", "--to", "x.sigmf-meta")
    assert "give --items" in cli.error(*sweep[:4])
    assert "shape" in cli.error("link", "sweep", *sweep[4:])
    assert "need --items" in cli.error("link", "sweep", "--rival", "klt")
    assert "16qam:1/2" in cli.error(*sweep, "--rival-rate", "8psk")
    assert "choose from nmse" in cli.error(*sweep, "--measure", "psnr_db")
    assert "not sent" in cli.error(*sweep, "--fit", sweep[-1])
    assert not (cli.folder / "sweep-out").exists()
