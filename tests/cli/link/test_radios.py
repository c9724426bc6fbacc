"""The commands' own flowgraphs, against the stand-in for gr-uhd, and through gr-soapy on stand-in drivers."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf

import soapy_radios
from commands import PROGRAM
from semcom.blocks.radio.soapy import hackrf_stages_db
from semcom.modem import Synchroniser
from semcom.recording import open_recording

pytestmark = pytest.mark.slow

USRP, X310 = "usrp:serial=stand-in", "usrp:type=x300"
HACKRF, PLUTO, LIME, RTL, OTHER = (
    f"soapy:driver={name}" for name in ("hackrf", "plutosdr", "lime", "rtlsdr", "other")
)
TEST = "drive:test", "--total", 300, "--freq", "5.9G"
AIR = {"air": "air.cf32", "air_rate": 1e6}
MANUAL = (Path(__file__).parents[3] / "docs/over-the-air.md").read_text()
TABLE = {
    row.split("|")[1].strip(): [shlex.split(each) for each in re.findall("`gr-semcom link (.*?)`", row)]
    for row in MANUAL.splitlines()
    if row.startswith("|") and "`gr-semcom link" in row
}


@pytest.fixture
def radio(cli):
    cli.program = (sys.executable, str(Path(__file__).parents[2] / "support/stand_in.py"), "-m", "semcom")

    def run(*arguments, call=cli.json, input=None, **settings):
        module = soapy_radios.environment() if "soapy:" in str(arguments) else {}
        result = call(
            "link", *arguments, input=input, env=os.environ | module | {"STAND_IN": json.dumps(settings)}
        )
        seen = json.loads((cli.folder / "radio.json").read_text())
        assert seen["breaches"] == []
        return result, seen

    return run


def on_the_air(cli):
    """The bursts in what a stand-in transmitted."""
    samples, synchroniser = np.fromfile(cli.folder / "air.cf32", np.complex64), Synchroniser()
    return synchroniser.push(samples) + synchroniser.flush()


def test_the_manual_has_six_radios():
    assert [len(commands) for commands in TABLE.values()] == [2, 2, 2, 2, 2, 1]


@pytest.mark.parametrize("name", TABLE)
def test_the_commands_in_the_table_of_radios_lose_no_burst(radio, cli, name):
    receive, transmit = (TABLE[name] + TABLE["USRP B210"][1:])[:2]
    sent, seen = radio(*transmit, **AIR, air_centre=915e6)
    assert sent["sent"] == 100 and not sent.get("late")
    assert np.diff([burst.sample for burst in on_the_air(cli)]) == pytest.approx([10_000] * 99, abs=1)
    assert seen.get("held_s", 0.039) <= sent["delay_s"] <= max(seen.get("held_s", 0), 0.04) + 0.011
    assert f" {sent['delay_s'] * 1e3:.0f} ms" in MANUAL

    heard, seen = radio(*receive, "--record", "x.sigmf-meta", **AIR, air_centre=915e6)
    assert (heard["sent"], heard["lost"], heard["bler"]) == (100, 0, 0)
    assert heard["cfo_hz"] == pytest.approx(4000, abs=10)
    assert heard["overflows"] == (None if name == "ADALM-Pluto" else 0)
    calls, source = dict(seen["calls"]), heard["source"]
    assert calls["frequency"] + calls.get("lo_offset", 0) == 915e6 + source["lo_offset_hz"] != 915e6
    assert calls.get("agc") is (False if name in ("RTL-SDR", "ADALM-Pluto") else None)
    assert source["gain_db"] == float(receive[receive.index("--gain") + 1])

    (segment,) = open_recording(cli.folder / "x.sigmf-meta").segments
    assert segment.frequency_hz == 915e6
    cli.program = PROGRAM
    replay = cli.json("link", "receive", "x.sigmf-meta")
    assert (replay["sent"], replay["lost"], replay["bler"]) == (100, 0, 0)


@pytest.mark.parametrize(("name", "lost"), [("RTL-SDR", 65_536), ("LimeSDR", 255), ("HackRF One", None)])
def test_a_soapy_radios_overflow_is_counted_and_recorded(radio, cli, name, lost):
    radio(*TABLE["USRP B210"][1], **AIR)
    options = "--record", "x.sigmf-meta"
    live, _ = radio(*TABLE[name][0], *options, **AIR, air_centre=915e6, lose_at=305_000)
    first, second = open_recording(cli.folder / "x.sigmf-meta").segments
    assert live["overflows"] == 1 and live["lost"] <= 7 and live["bler"] == 0
    assert first.frequency_hz == second.frequency_hz == 915e6
    assert second.lost_samples == (lost and pytest.approx(lost, abs=1))
    cli.program = PROGRAM
    replay = cli.json("link", "receive", "x.sigmf-meta")
    assert all(replay[key] == live[key] for key in ("sent", "lost", "bler", "overflows"))


@pytest.mark.parametrize("pulse", [0, 30])
def test_clipping_is_counted_before_the_hosts_filter(radio, cli, pulse):
    """Pulses of one sample fill the converter, and leave the filter at under half of full scale."""
    tuning = "--freq", "915M", "--gain", 20, "--total", 5
    radio("transmit", "drive:test", "--to", USRP, *tuning, "--interval", 0.01, **AIR)
    samples = np.repeat(np.fromfile(cli.folder / "air.cf32", np.complex64), 4)
    samples[np.flatnonzero(samples)[0] + np.array([10_000, 20_000, 30_000])] = pulse
    samples.tofile(cli.folder / "air.cf32")
    air = {"air": "air.cf32", "air_rate": 4e6, "air_centre": 915e6}
    heard, _ = radio("receive", HACKRF, *tuning, "--lo-offset", "1M", **air)
    assert (heard["received"], heard["clipped"]) == (5, 3 if pulse else 0)


def test_a_pluto_plays_its_last_burst_out_with_the_newest_driver_too(radio, cli):
    sent, seen = radio(*TABLE["ADALM-Pluto"][1], "--total", 10, **AIR, air_centre=915e6, newest=1)
    assert seen["held_s"] == pytest.approx(0.131, abs=0.001) and sent["sent"] == len(on_the_air(cli)) == 10


def test_two_plutos_in_one_process_are_refused(radio, cli):
    plutos = "--to", f"{PLUTO},uri=usb:1.4.5", "--from", f"{PLUTO},uri=usb:1.5.5"
    line, seen = radio("sweep", *plutos, "--freq", "1G", call=cli.error)
    assert "give each Pluto a process" in line and seen["samples"] == 0


def test_a_driver_that_reports_no_ranges_is_set_and_read_back(radio, cli):
    tuning = "--freq", "915M", "--gain", 20, "--lo-offset", "400k", "--total", 5
    radio("transmit", "drive:test", "--to", USRP, *tuning, **AIR)
    heard, seen = radio("receive", "soapy:driver=bare", *tuning, **AIR, air_centre=915e6)
    assert dict(seen["calls"]) == {"rate": 2e6, "frequency": 915.4e6, "gain": 20}
    assert heard["received"] == 5 and heard["overflows"] is None


def test_a_hackrfs_gain_is_made_of_steps_that_it_has():
    for gain_db in range(117):
        stages = hackrf_stages_db(gain_db)
        assert stages["LNA"] in range(0, 41, 8) and stages["VGA"] in range(0, 63, 2)
        assert stages["AMP"] in (0, 14) and gain_db - sum(stages.values()) in (0, 1)


def test_the_manuals_steps_run_through_gr_soapy(radio, cli):
    """With Plutos for its USRPs, and shorter."""
    script = "".join(re.findall("```sh\n(.*?)```", MANUAL, re.DOTALL)).replace("\\\n", "")
    script = re.sub(r"--antenna RX2|-o tcp:\S+", "", re.sub(r"--total \d+", "--total 30", script))
    lines = re.findall("gr-semcom link (.*usrp:.*)", script)
    commands = [shlex.split(re.sub(r"usrp:\S+", PLUTO, line)) for line in lines]
    (sweep,), air = [each for each in commands if each[0] == "sweep"], AIR | {"air_centre": 2.45e9}
    pairs = [[each for each in commands if each[0] == verb] for verb in ("transmit", "receive")]
    assert len(commands) == 10
    for transmit, receive in zip(*pairs, strict=True):
        assert radio(*transmit, input="25\n" * 30, **air)[0]["sent"] == 30
        heard, _ = radio(*receive, "--total", 30, **air, snr_db=42)
        assert (heard["received"], heard["lost"]) == (30, 0)
    (cli.folder / "air.cf32").unlink()
    record, _ = radio(*sweep, "--snr", "12", "--bursts", 3, **air, snr_db=42)
    assert record["transmitter"]["sent"] == 9 and len(record["points"]) == 3
    assert all(each["lost"] == 0 and abs(each["snr_db"] - 12) < 0.7 for each in record["points"])


def test_settings_reach_a_usrp_and_are_read_back(radio):
    tuning = "--rate", "2M", "--gain", 20.2, "--antenna", "TX/RX", "--clock-source", "external"
    sent, seen = radio("transmit", *TEST, "--to", X310, *tuning, underflows=3)
    assert dict(seen["calls"]) == {
        "frequency": 5.9e9,
        "rate": 2e6,
        "gain": 20.2,
        "antenna": "TX/RX",
        "clock": "external",
    }
    assert seen["bursts"] == sent["sent"] == 300 and seen["peak"] < 1 and sent["underflows"] == 3
    assert (sent["target"]["gain_db"], sent["target"]["ref_locked"]) == (20, True)


def test_an_unknown_drivers_queue_is_measured_and_played_out(radio, cli):
    options = "--total", 50, "--freq", "1G", "--rate", "4M", "--clock-source", "external"
    sent, _ = radio("transmit", "drive:test", "--to", OTHER, *options, air="air.cf32")
    assert sent["sent"] == len(on_the_air(cli)) == 50 and sent["target"]["ref_locked"]


@pytest.mark.parametrize("device", [USRP, HACKRF])
def test_a_run_that_is_cut_short_reports_the_bursts_that_reached_the_air(radio, cli, device):
    sent, _ = radio("transmit", *TEST, "--total", 50_000, "--to", device, "--duration", 0.3, **AIR)
    assert 0 < sent["sent"] == sent["readings"] == len(on_the_air(cli)) < 50_000


def test_a_hackrf_streams_between_live_readings_and_holds_little_back(radio, cli):
    options = "--to", HACKRF, "--freq", "1G", "--interval", 0.1
    sent, seen = radio("transmit", "-", *options, input="10\n" * 5, **AIR)
    places = [burst.sample for burst in on_the_air(cli)]
    assert sent["sent"] == len(places) == 5 and places[-1] - places[0] > 20_000
    assert seen["held_s"] == pytest.approx(8 * 131_072 / 8e6) and sent["delay_s"] < 0.14


def test_bursts_that_miss_their_time_are_counted_and_the_rest_keep_their_places(radio, cli):
    sent, seen = radio("transmit", *TEST, "--to", USRP, "--interval", 0.002, stall=[50, 0.2], **AIR)
    bursts = on_the_air(cli)
    assert sent["late"] > 70 and seen["late"] and sent["sent"] == len(bursts) == 300 - sent["late"]
    assert np.ptp([burst.sample - 2000 * burst.number for burst in bursts]) == 0


def test_continuous_mode_sends_the_pauses_too(radio):
    _, seen = radio("transmit", *TEST, "--to", USRP, "--continuous", "--interval", 0.002)
    assert seen["bursts"] == 0 and seen["samples"] == 299 * 2000 + 711


def test_overflows_cost_only_the_bursts_that_they_touch_and_the_recording_scores_alike(radio, cli):
    radio("transmit", *TEST, "--to", USRP, air="air.cf32")
    options = "--record", "x.sigmf-meta", "--max-lost", 100, "-o", "live.csv"
    live, seen = radio("receive", USRP, "--truth", *TEST, *options, air="air.cf32", overflow_every=30_000)
    assert live["overflows"] == seen["overflows"] >= 5
    assert seen["overflows"] <= live["lost"] <= 3 * seen["overflows"] and live["bler"] == 0

    recording = sigmf.sigmffile.fromfile(cli.folder / "x.sigmf-meta")
    recording.validate()
    skips = [each["core:global_index"] - each["core:sample_start"] for each in recording.get_captures()]
    assert skips == [1000 * n for n in range(seen["overflows"] + 1)]
    assert recording.get_global_field("semcom:max_lost") == 100
    replay = cli.json("link", "receive", "x.sigmf-meta", "-o", "replay.csv")
    assert all(replay[key] == live[key] for key in ("sent", "lost", "bler", "overflows"))
    assert (cli.folder / "live.csv").read_text() == (cli.folder / "replay.csv").read_text()


def test_emulation_reports_requested_against_achieved(radio):
    emulate = "--emulate-distance", "--full-snr", 40
    sent, _ = radio("transmit", *TEST, "--to", USRP, *emulate, air="air.cf32")
    heard, _ = radio("receive", USRP, "--truth", *TEST, *emulate, air="air.cf32", snr_db=43)
    bands = heard["emulation"]["bands"]
    assert heard["emulation"]["offset_db"] == pytest.approx(3, abs=0.25)
    assert bands[0]["requested_snr_db"] < 10 and bands[-1]["achieved_snr_db"] == pytest.approx(43, abs=0.5)
    assert [band["bursts"] for band in bands if band["capped"]] == [sent["capped"]]


def test_a_sweep_through_one_radio_follows_the_simulated_curve(radio, cli):
    plan = "--model", "qam", "--model", "baseline-s3", "--snr", "8,12", "--bursts", 12, "--export"
    record, _ = radio("sweep", "--to", USRP, "--from", USRP, "--freq", "2.45G", "--rx-gain", 20, *plan)
    for point in record["points"]:
        assert point["lost"] == 0 and point["snr_db"] == pytest.approx(point["requested_snr_db"], abs=0.4)
        assert point["bler"] == pytest.approx(point["simulated_bler"], rel=0.25, abs=0.01)
    assert (
        record["receiver"]["gain_db"] == 20
        and record["transmitter"]["uhd"]
        and record["versions"]["gnuradio"]
    )
    with np.load(cli.folder / "sweep-out/symbols.npz") as export:
        assert export["model"][:4].tolist() == ["qam", "baseline-s3"] * 2
        noise = np.nanmean(np.abs(export["received"] - export["sent"]) ** 2, axis=(1, 2))
        assert np.mean(-10 * np.log10(noise) - export["requested_snr_db"]) == pytest.approx(0, abs=0.4)


def test_a_sweep_of_items_through_one_radio_meets_theory(radio, cli):
    pytest.importorskip("ldpc")
    nn = pytest.importorskip("torch.nn")
    from semcom_train.link.custom import make_codec

    np.save(cli.folder / "items.npy", items := np.random.default_rng(0).normal(size=(1024, 8)))
    make_codec(nn.Identity(), nn.Identity(), cli.folder / "analog", items, steps=0)
    plan = "--model", "analog", "--items", "items.npy", "--snr", "10", "--rival-rate", "16qam:1/2"
    plan += "--full-snr", "37.96"  # the stand-in has 40 dB at 2 samples a symbol, and OFDM has 1.25
    record, _ = radio("sweep", "--to", USRP, "--from", USRP, "--freq", "2.45G", *plan)
    learned, rival, *_ = record["points"]
    assert learned["snr_db"] == learned["measured_snr_db"] == pytest.approx(10, abs=0.5)
    assert (learned["nmse"], rival["nmse"]) == pytest.approx((0.1, 1 - 2 / np.pi), rel=0.12)


@pytest.mark.parametrize(
    ("options", "cause", "opened"),
    [
        (["--to", USRP], "needs a frequency", False),
        (["--to", "usrp", "--freq", "1G"], "names no device", False),
        (["--to", USRP, "--freq", "915"], "in hertz", False),
        (["--to", USRP, "--freq", "1G", "--model", "none"], "no model", False),
        (["--to", "usrp:serial=absent", "--freq", "1G"], "No devices found", True),
        (["--to", USRP, "--freq", "28G"], "50 to 6000 MHz", True),
        (["--to", X310, "--freq", "1G", "--rate", "3M"], "2985074", True),
        (["--to", X310, "--freq", "1G", "--gain", "50"], "0 to 31.5 dB", True),
        (["--to", USRP, "--freq", "1G", "--clock-source", "external"], "does not lock", True),
        (["--to", OTHER, "--freq", "1G", "--clock-source", "external"], "does not lock", True),
        (["--to", HACKRF, "--freq", "1G", "--clock-source", "external"], "no choice", True),
        (["--to", HACKRF, "--freq", "1G", "--antenna", "RX2"], "TX/RX", True),
        (["--to", HACKRF, "--freq", "1G", "--gain", "62"], "0 to 61 dB", True),
        (["--to", HACKRF, "--freq", "1G", "--rate", "1.234M"], "its rates are 1, 2, 3", True),
        (["--to", HACKRF, "--freq", "1G", "--lo-offset", "9M"], "at most 7662k", True),
        (["--to", LIME, "--freq", "5.9G"], "0 to 3800 MHz", True),
        (["--to", f"{PLUTO},serial=1044", "--freq", "1G"], "name it by the uri=", True),
        (["--to", RTL, "--freq", "1G"], "only receives", False),
    ],
)
def test_nothing_is_radiated_on_bad_settings(radio, cli, options, cause, opened):
    line, seen = radio("transmit", "drive:test", *options, call=cli.error, unlocked=True)
    assert cause in line and bool(seen["opened"]) == opened and seen["samples"] == 0


def test_one_hackrf_cannot_sweep_itself(radio, cli):
    line, seen = radio("sweep", "--to", HACKRF, "--from", HACKRF, "--freq", "1G", call=cli.error)
    assert "at once" in line and not seen["opened"]


@pytest.mark.parametrize("device", [USRP, PLUTO])
@pytest.mark.parametrize("live", [False, True])
def test_the_stream_keeps_its_slots_from_transmitter_to_receiver(radio, cli, device, live):
    gaps_m = np.linspace(10, 20, 30)
    text, options = "".join(f"{gap}\n" for gap in gaps_m), ("--model", "stream", "--freq", "915M")
    (cli.folder / "gaps.txt").write_text(text)
    gaps, air = "-" if live else "gaps.txt", AIR | {"air_centre": 915e6}
    sent, _ = radio("transmit", gaps, "--to", device, *options, "--interval", 0.01, input=text, **air)
    assert sent["sent"] == 30 and not sent.get("late")
    heard, _ = radio("receive", device, *options, "--total", 30, "-o", "heard.csv", **air)
    rows = np.genfromtxt(cli.folder / "heard.csv", delimiter=",", names=True)
    assert heard["received"] == 30 and rows["distance_m"] == pytest.approx(gaps_m, abs=0.51)
