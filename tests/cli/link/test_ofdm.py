"""Models, blocks and commands on the OFDM waveform."""

import json

import numpy as np
import pytest
from gnuradio import blocks

from graphs import Graph
from semcom.air import Air
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.link.framer import Framer
from semcom.blocks.link.synchroniser import Synchroniser
from semcom.blocks.link.transmitter import Transmitter
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import open_codec
from semcom.link.measurements import receive
from semcom.modem import Burst
from semcom.modem.waveform import named
from semcom.recording import open_recording
from semcom.recording.playback import waveform_in
from semcom_train.link.custom import make_codec
from toy_codecs import analog, module

ITEMS = np.random.default_rng(0).normal(size=(8, 512)).astype(np.float32)


@pytest.fixture
def table(cli):
    options = "--scheme", "qam", "--waveform", "ofdm", "--min-snr", -4, "--dft-spread", "-o", "table"
    return cli.json("link", "train", *options)


@pytest.mark.slow
def test_a_card_and_a_recording_keep_the_settings(cli, table):
    setting_db = named("ofdm", min_snr_db=-4).min_snr_db
    assert (table["waveform"], table["min_snr_db"], table["dft_spread"]) == ("ofdm", setting_db, True)
    assert "--min-snr -4" in table["command"] and "--dft-spread" in table["command"]
    assert open_codec(cli.folder / "table").waveform.settings == {
        "min_snr_db": setting_db,
        "dft_spread": True,
    }
    options = "--model", "table", "--total", 64, "--per-burst", 16, "--snr", 30, "--record", "x.sigmf-meta"
    assert cli.json("link", "simulate", "drive:test", *options, "--cfo", "4k", "--ppm", 40)["lost"] == 0
    info = open_recording(cli.folder / "x.sigmf-meta").info
    assert (info["semcom:waveform"], info["semcom:min_snr_db"]) == ("ofdm", setting_db)
    heard = cli.json("link", "receive", "x.sigmf-meta")
    assert (heard["received"], heard["bler"]) == (64, 0)
    assert "in the ofdm waveform" in cli.error("link", "receive", "x.sigmf-meta", "--model", "robust")


def test_a_setting_needs_a_waveform_that_has_it(cli):
    assert "no setting min_snr_db" in cli.error("link", "train", "--scheme", "qam", "--min-snr", 0, "-o", "m")


def test_a_tensor_codec_is_received_wherever_it_was_trained(cli):
    np.save(cli.folder / "items.npy", ITEMS)
    assert analog(cli.folder / "own", ITEMS, waveform="ofdm", snr_db=(-10, 10)).waveform.min_snr_db == -10
    heard = cli.json("link", "simulate", "items.npy", "--model", "own", "--snr", -9)
    assert heard["lost"] == 0 and 10 * np.log10(heard["nmse"]) == pytest.approx(9, abs=0.7)


def test_a_sweep_sets_the_waveform_for_its_lowest_step(cli):
    pictures = np.random.default_rng(0).random((4, 3, 16, 16))
    np.save(cli.folder / "pictures.npy", np.float32(pictures))
    assert analog(cli.folder / "own", pictures, waveform="ofdm").waveform.min_snr_db > -10
    options = "--model", "own", "--items", "pictures.npy", "--rival", "none", "--snr", "-10:20:10"
    swept = cli.json("link", "sweep", *options)
    assert swept["min_snr_db"] == -10 and [point["lost"] for point in swept["points"]] == [0] * 4
    assert [point["payload_snr_db"] for point in swept["points"]] == pytest.approx([-10, 0, 10, 20], abs=0.7)


def test_a_recording_at_a_lower_setting_than_its_model_is_received(cli, table):
    options = "drive:test", "--total", 5, "--model", "table"
    assert "min_snr_db" in cli("link", "simulate", *options, "--snr", -9).stderr
    card = json.loads((cli.folder / "table/card.json").read_text())
    (cli.folder / "table/card.json").write_text(json.dumps(card | {"min_snr_db": -10}))
    cli("link", "transmit", *options, "--to", "low.sigmf-meta")
    (cli.folder / "table/card.json").write_text(json.dumps(card))
    heard = cli.json("link", "receive", "low.sigmf-meta", "--model", "table")
    assert (heard["received"], heard["lost"]) == (5, 0)


def test_the_commands_play_measured_channels(cli, table):
    np.save(cli.folder / "rows.npy", [[1, 0, 0.3j], [0, 0, 0]])
    channel = "--model", "table", "--rate", "10M", "--impulse-responses", "rows.npy", "--response-rate", "20M"
    heard = cli.json("link", "simulate", "drive:test", "--total", 10, "--snr", 30, *channel)
    assert (heard["received"], heard["lost"]) == (5, 5)
    (point,) = cli.json("link", "sweep", "--snr", 30, "--bursts", 6, "--per-burst", 8, *channel)["points"]
    assert point["lost"] == 3 and point["simulated_bler"] == pytest.approx(0.5, abs=0.05)


def test_the_stages_and_a_recording_take_the_lowest_setting(tmp_path):
    path, payload = tmp_path / "x.sigmf-meta", ITEMS.view(np.complex64).ravel() / np.float32(2**0.5)
    framer, heard = Framer(1024, waveform="ofdm", min_snr_db=-10, dft_spread=True), blocks.vector_sink_c()
    Graph(blocks.vector_source_c(payload.tolist()), framer, Synchroniser(1e6, "ofdm", -10), heard).finish()
    np.testing.assert_allclose(heard.data(), payload, atol=0.02)
    stages = Framer(1024, waveform="ofdm", min_snr_db=-10), SigmfSink(path, waveform="ofdm", min_snr_db=-10)
    Graph(blocks.vector_source_c(payload.tolist()), *stages).finish()
    assert json.loads(path.read_text())["global"]["semcom:min_snr_db"] == -10
    assert [burst.number for burst in receive(open_recording(path))] == [0, 1]


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_a_channel_and_a_sink_learn_the_waveform_from_the_transmitter(cli, table):
    path, model = cli.folder / "x.sigmf-meta", cli.folder / "table"
    link = DistanceChannel(LinkBudget(20.0, 0.0, 0.0))
    Graph(blocks.vector_source_f([50.0] * 4096), Transmitter(model, 1024), link, SigmfSink(path)).finish()
    recording = open_recording(path)
    assert waveform_in(recording).settings == open_codec(model).waveform.settings
    assert [burst.snr_db for burst in receive(recording)] == pytest.approx([20] * 4, abs=0.6)


@pytest.mark.slow
def test_a_finetuned_model_keeps_its_waveform(cli, table):
    options = "--model", "table", "--total", 4096, "--per-burst", 512, "--snr", 25, "--record", "x.sigmf-meta"
    cli("link", "simulate", "drive:test", *options)
    cli("link", "finetune", "x.sigmf-meta", "--model", "table", "--steps", 5, "-o", "tuned")
    assert (
        open_codec(cli.folder / "tuned").waveform.settings
        == open_codec(cli.folder / "table").waveform.settings
    )


@pytest.mark.slow
def test_a_twin_is_fitted_to_calls_with_a_low_setting(cli):
    with Air(
        waveform="ofdm", min_snr_db=-4, backoff_db=5, cfo_hz=500, record=cli.folder / "run.sigmf-meta"
    ) as air:
        for _ in range(4):
            air.send(np.tile(ITEMS, 2), 45)
    twin = cli.json("link", "calibrate", "run.sigmf-meta", "--fit", "hardware")
    assert twin["error_db"] < min(-35, twin["linear_error_db"] - 10)


@pytest.mark.slow
def test_a_budget_is_fitted_to_a_drive(cli):
    cli("link", "train", "--scheme", "qam", "--waveform", "ofdm", "-o", "table")
    budget = {"reference_snr_db": 60.0, "exponent": 2.8, "shadowing_db": 3.0}
    (cli.folder / "true.json").write_text(json.dumps(budget))
    options = "--model", "table", "--budget", "true.json", "--total", 400, "--record", "x.sigmf-meta"
    assert cli.json("link", "simulate", "drive:test", *options)["lost"] > 20
    fit = cli.json("link", "calibrate", "x.sigmf-meta")
    assert fit["reference_snr_db"] == pytest.approx(60, abs=2) and fit["exponent"] == pytest.approx(
        2.8, abs=0.12
    )
    assert fit["shadowing_db"] == pytest.approx(3, abs=0.4)


def test_a_tensor_decoder_is_told_the_noise_of_each_items_own_symbols(tmp_path):
    encoder, decoder = module(lambda self, x: x), module(lambda self, y, snr_db: 0 * y + snr_db)
    codec = make_codec(encoder, decoder, tmp_path / "own", ITEMS, steps=0)
    decoding, payload = codec.decoding(None, None, False), codec.encode(ITEMS[:2])[0]
    steady = Burst(0, 0, 0, payload, 0, 0, 0.0, 30.0, 0.0, -30.0, 0.0)
    faded = steady._replace(noise_variance=np.repeat([0.001, 0.199, 0.01, 0.01], 128))
    told = [item.mean() for each in decoding.decode([steady, faded]) for item in each["items"]]
    assert told == pytest.approx([30, 30, 10, 20])
