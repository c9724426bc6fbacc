"""Any codec on any waveform: payloads of any length, and rates that are the waveform's own."""

import json
import shutil

import numpy as np
import pytest
from gnuradio import blocks
from scipy.signal import resample_poly

import air
import toy_plugins
from graphs import Graph
from semcom.blocks.link.decoder import Decoder
from semcom.blocks.link.encoder import Encoder
from semcom.blocks.link.framer import Framer
from semcom.blocks.link.synchroniser import Synchroniser
from semcom.errors import InputError
from semcom.io import cards
from semcom.link.measurements import measure
from semcom.modem.waveform import named
from semcom.recording import open_recording

LENGTHS = {
    "burst": [1, 70_000, 17_500, 17_501, 35_000, 300],
    "dense": [300, 1, 74, 75, 76, 150, 299, 225],
    "narrow": [300, 1, 75, 151],
    "stream": [20, 1, 7, 19, 20, 2],
}
SAMPLES_PER_SYMBOL = {"dense": 1.25, "narrow": 4}


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    toy_plugins.install(monkeypatch)


def prepared(folder, waveform):
    """A model, and items for it, which are also in items.npy."""
    lengths = LENGTHS[waveform]
    items = np.float32([lengths, np.linspace(0.7, 1.2, len(lengths))]).T
    np.save(folder / "items.npy", items)
    return toy_plugins.tally(folder / "tally", max(lengths), waveform), items


def assert_whole(summary, waveform):
    assert (summary["received"], summary["lost"], summary["other_model"]) == (len(LENGTHS[waveform]), 0, 0)
    assert summary["distortion"] < 0.3  # in all, and a length that is wrong adds 1


@pytest.mark.parametrize("waveform", LENGTHS)
def test_items_of_any_length_go_through_the_commands(cli, waveform):
    model, _ = prepared(cli.folder, waveform)
    assert_whole(cli.json("link", "simulate", "items.npy", "--model", model), waveform)
    cli("link", "transmit", "items.npy", "--model", model, "--to", "x.sigmf-meta")
    assert_whole(cli.json("link", "receive", "x.sigmf-meta", "--record", "y.sigmf-meta"), waveform)
    assert_whole(cli.json("link", "receive", "y.sigmf-meta"), waveform)
    pairs = list(measure(open_recording(cli.folder / "x.sigmf-meta")))
    assert [len(burst.payload) for _, burst in pairs] == LENGTHS[waveform]
    assert all(abs(burst.sample - truth.sample) <= 2 for truth, burst in pairs)


@pytest.mark.parametrize("waveform", ["burst", "dense", "narrow"])
def test_items_of_any_length_go_through_the_stages(tmp_path, waveform):
    model, items = prepared(tmp_path, waveform)
    items[2] = np.nan
    stages = Encoder(model), Framer(waveform=waveform), Synchroniser(waveform=waveform), Decoder(model)
    graph = Graph(blocks.vector_source_f(items.ravel().tolist(), vlen=2), *stages)
    readings = []
    stages[-1].listen("readings", readings.append)
    graph.finish()
    assert [each["burst"] for each in readings] == [0, 1, *range(3, len(items))]
    np.testing.assert_allclose([each["items"][0] for each in readings], np.delete(items, 2, 0), atol=0.03)


@pytest.mark.parametrize("block", [Framer, Synchroniser])
def test_the_stages_refuse_the_stream(block):
    with pytest.raises(InputError, match=r"use a (Transmitter|Receiver)"):
        block(waveform="stream")


def test_a_decoder_block_gets_the_gains_and_variances_of_a_fading_burst(tmp_path):
    model, rng = prepared(tmp_path, "burst")[0], np.random.default_rng(0)
    samples = named().framer(-14, 1, 0, 1e6).frame(air.qpsk(rng, 2000), 77)
    samples = samples * np.linspace(1, 0.1, len(samples)) + 0.003 * air.complex_noise(rng, len(samples))
    decoder, readings = Decoder(model), []
    decoder.listen("readings", readings.append)
    Graph(blocks.vector_source_c(samples.tolist()), Synchroniser(), decoder).finish()
    (direct,), (passed,) = air.receive(samples), [each.burst for each in readings]
    assert np.ptp(direct.noise_variance) > 10 * direct.noise_variance.min()
    np.testing.assert_allclose(passed.noise_variance, direct.noise_variance, rtol=1e-5)
    np.testing.assert_allclose(passed.gain, direct.gain, rtol=1e-5)


@pytest.mark.parametrize("waveform", SAMPLES_PER_SYMBOL)
def test_a_recording_has_its_waveforms_rate_and_bandwidth(cli, waveform):
    model, _ = prepared(cli.folder, waveform)
    rate_hz = 300e3 * SAMPLES_PER_SYMBOL[waveform]
    options = "--model", model, "--to", "x.sigmf-meta", "--rate", rate_hz, "--freq", "1G"
    sent = cli.json("link", "transmit", "items.npy", *options)
    meta = json.loads((cli.folder / "x.sigmf-meta").read_text())
    assert meta["global"]["core:sample_rate"] == rate_hz
    assert meta["global"]["semcom:symbol_rate"] == 300e3
    edges = [meta["annotations"][0][f"core:freq_{side}_edge"] for side in ("lower", "upper")]
    width_hz = {"dense": 253_125, "narrow": 405_000}[waveform]
    assert edges == pytest.approx([1e9 - width_hz / 2, 1e9 + width_hz / 2], abs=1)
    assert sent["bandwidth_hz"] == pytest.approx(width_hz)
    if waveform == "narrow":  # the other one's samples are the burst waveform's
        assert "in the narrow waveform" in cli.error("link", "receive", "x.sigmf-meta", "--model", "robust")


@pytest.mark.parametrize("waveform", SAMPLES_PER_SYMBOL)
def test_a_raw_capture_at_another_rate_is_resampled_or_diagnosed(cli, waveform):
    model, _ = prepared(cli.folder, waveform)
    cli("link", "transmit", "items.npy", "--model", model, "--to", "x.sigmf-meta")
    samples = resample_poly(np.pad(np.fromfile(cli.folder / "x.sigmf-data", np.complex64), 500), 12, 5)
    shifted = samples * np.exp(2j * np.pi * 600e3 / 2.4e6 * np.arange(len(samples)))
    samples.astype(np.complex64).tofile(cli.folder / "centred.cf32")
    shifted.astype(np.complex64).tofile(cli.folder / "shifted.cf32")
    raw = "--rate", "2.4M", "--truth", "items.npy", "--model", model
    assert_whole(cli.json("link", "receive", "centred.cf32", *raw), waveform)
    assert_whole(
        cli.json("link", "receive", "shifted.cf32", *raw, "--centre", "1G", "--freq", "1.0006G"), waveform
    )

    assert "Hz above the recording's centre" in cli("link", "receive", "shifted.cf32", *raw).stderr
    assert "or --rate 2400000" in cli("link", "receive", "centred.cf32", *raw, "--rate", "3M").stderr
    if waveform == "narrow":  # the other one's samples are the burst waveform's
        assert "in the narrow waveform" in cli("link", "receive", "centred.cf32", "--rate", "2.4M").stderr


@pytest.mark.parametrize(
    ("model", "waveform"), [("robust", "stream"), ("stream", "burst"), ("position", "burst")]
)
def test_a_shipped_model_runs_on_the_other_waveform(cli, model, waveform):
    card = shutil.copytree(cards.locate(model), cli.folder / "moved") / cards.CARD
    card.write_text(json.dumps(json.loads(card.read_text()) | {"waveform": waveform}))
    options = "drive:test", "--total", 60, "--model", "moved", "--interval", 0.002
    assert cli.json("link", "simulate", *options, "--track")["received"] >= 58
    cli("link", "transmit", *options, "--to", "x.sigmf-meta")
    heard = cli.json("link", "receive", "x.sigmf-meta")
    assert (heard["received"], heard["bler"]) == (60, 0)
    assert open_recording(cli.folder / "x.sigmf-meta").info["semcom:waveform"] == waveform


def test_a_tensor_codec_runs_on_the_stream_if_it_is_small_enough(cli):
    from toy_codecs import analog

    items = np.random.default_rng(0).normal(size=(50, 16)).astype(np.float32)
    np.save(cli.folder / "items.npy", items)
    assert analog(cli.folder / "own", items, waveform="stream").waveform.name == "stream"
    heard = cli.json("link", "simulate", "items.npy", "--model", "own", "--interval", 0.002, "--snr", 15)
    assert heard["received"] == 50 and -16 < 10 * np.log10(heard["nmse"]) < -13
    with pytest.raises(InputError, match="64 symbols does not fit a slot"):
        analog(cli.folder / "large", np.tile(items, 8), waveform="stream")
    assert not (cli.folder / "large").exists()


def test_link_train_names_the_waveform(cli):
    card = cli.json("link", "train", "--scheme", "qam", "--waveform", "stream", "-o", "qam")
    assert card["waveform"] == "stream" and "--waveform stream" in card["command"]
    assert "'ofdn' is not installed" in cli.error("link", "train", "--waveform", "ofdn", "-o", "other")
