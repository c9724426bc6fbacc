import numpy as np
import pytest

from semcom.air import Air
from semcom.link.channel.amplifier import Rapp
from semcom.link.channel.fading import noise
from semcom.link.channel.hardware import Hardware
from semcom.link.channel.spectrum import measure

SIMULATE = "link", "simulate", "drive:test", "--total", 24, "--per-burst", 256
BENCH = "--iq-image", "0.10+0.08j", "--backoff", 2.92, "--am-pm", 28.65
FIT = "link", "calibrate", "--fit", "hardware"


@pytest.mark.slow
def test_a_twin_from_a_recording_behaves_as_its_bench(cli):
    bench = cli.json(*SIMULATE, "--snr", 26, *BENCH, "--cfo", "3k", "--ppm", 20, "--record", "a.sigmf-meta")
    fit = cli.json(*FIT, "a.sigmf-meta", "-o", "twin.json")
    assert fit["error_db"] == pytest.approx(fit["noise_db"], abs=1)
    assert fit["snr_db"] == pytest.approx(26, abs=0.5)
    twin = cli.json(*SIMULATE, "--snr", fit["snr_db"], "--hardware", "twin.json")
    for key in ("payload_snr_db", "papr_db", "out_of_band_db"):
        assert twin[key] == pytest.approx(bench[key], abs=0.5)
    assert "exists" in cli.error(*FIT, "a.sigmf-meta", "-o", "twin.json")


@pytest.mark.slow
def test_the_streams_slots_show_the_amplifier(cli):
    stream = "--model", "stream", "--interval", 0.005, "--total", 200, "--snr", 35
    summary = cli.json("link", "simulate", "drive:test", *stream, "--backoff", 4, "--record", "a.sigmf-meta")
    assert summary["payload_snr_db"] is None
    assert cli.json(*FIT, "a.sigmf-meta")["hardware"]["amplifier"]["backoff_db"] == pytest.approx(4, abs=0.3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_the_calls_of_air_show_the_amplifier(cli):
    rng = np.random.default_rng(0)
    with Air(snr_db=30, backoff_db=5, iq_image=0.05j, record=cli.folder / "a.sigmf-meta") as air:
        for count in (3000, 500, 9000, 2000, 1000):
            air.send(7 * noise(rng, count, 1))
    hardware = Hardware.from_stored(cli.json(*FIT, "a.sigmf-meta")["hardware"])
    assert hardware.amplifier.backoff_db == pytest.approx(5, abs=0.2)
    assert hardware.iq_image == pytest.approx(0.05j, abs=0.005)


@pytest.mark.slow
def test_paired_samples_may_be_rows_or_columns(cli):
    sent = noise(np.random.default_rng(0), 16_000, 1)
    pair = np.stack([sent, Rapp(5)(sent)])
    np.save(cli.folder / "rows.npy", pair)
    np.save(cli.folder / "columns.npy", pair.T)
    np.save(cli.folder / "one.npy", sent)
    assert cli(*FIT, "rows.npy").stdout == cli(*FIT, "columns.npy").stdout
    assert cli.json(*FIT, "rows.npy", "--test", "columns.npy")["error_db"] < -50
    assert "no paired samples" in cli.error(*FIT, "one.npy")
    assert "add --fit hardware" in cli.error("link", "calibrate", "rows.npy", "--test", "one.npy")


def test_the_payload_shows_what_the_pilots_hide(cli):
    clean = cli.json(*SIMULATE, "--snr", 25)
    assert clean["payload_snr_db"] == pytest.approx(25, abs=0.3)
    driven = cli.json(*SIMULATE, "--snr", 25, "--backoff", 3, "--record", "a.sigmf-meta")
    assert driven["payload_snr_db"] < driven["snr_db"] - 2
    assert driven["papr_db"] < clean["papr_db"] - 2
    assert driven["out_of_band_db"] > clean["out_of_band_db"] + 8
    for truth in ((), ("--truth", "drive:test", "--total", 24, "--per-burst", 256)):
        replayed = cli.json("link", "receive", "a.sigmf-meta", *truth)
        assert replayed["payload_snr_db"] == pytest.approx(driven["payload_snr_db"], abs=0.01)


def test_equal_peaks_cost_a_burst_its_papr(cli):
    summary = cli.json(*SIMULATE, "--snr", 25, "--equal-peak", 0, "--record", "a.sigmf-meta")
    assert 25 - summary["papr_db"] - 1.5 < summary["payload_snr_db"] < 25 - summary["papr_db"] + 1
    assert "no pilots" in cli.error(
        "link", "simulate", "drive:test", "--total", 9, "--model", "stream", "--equal-peak", 0
    )


def test_a_transmitter_reports_the_figures_of_its_file(cli):
    summary = cli.json(
        "link", "transmit", "drive:test", "--total", 9, "--per-burst", 64, "--to", "a.sigmf-meta"
    )
    expected = measure(np.fromfile(cli.folder / "a.sigmf-data", np.complex64), 0.675)
    assert {key: summary[key] for key in expected} == pytest.approx(expected, abs=0.05)


@pytest.mark.slow
def test_a_sweep_holds_its_amplifier_and_its_peaks_at_every_step(cli):
    def points(*options):
        sweep = (
            "link",
            "sweep",
            "--model",
            "robust",
            "--model",
            "qam",
            "--snr",
            "20,40",
            "--bursts",
            4,
            "--force",
        )
        return cli.json(*sweep, *options)["points"]

    clean, driven, peaked = points(), points(*BENCH), points("--equal-peak", 0)
    for plain, bent, held in zip(clean, driven, peaked, strict=True):
        asked_db = plain["requested_snr_db"]
        assert plain["payload_snr_db"] == pytest.approx(asked_db, abs=0.7)
        assert bent["payload_snr_db"] < -20 * np.log10(abs(0.10 + 0.08j))
        assert bent["out_of_band_db"] > plain["out_of_band_db"] + 8
        assert held["snr_db"] == pytest.approx(asked_db, abs=0.7)
        assert held["payload_snr_db"] < asked_db - plain["papr_db"] + 1
