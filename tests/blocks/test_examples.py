"""Every example is compiled by grcc and run, and every block definition is held to its class."""

import importlib
import inspect
import io
import json
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pmt
import pytest
import yaml
from gnuradio import semcom

from semcom.datasets import Dataset
from semcom.io.shipped import CAPTURES, GRC
from semcom.link.budget import LinkBudget

SUPPORT = Path(__file__).parents[1] / "support"
EXAMPLES = sorted(GRC.glob("examples/*.grc"))
RADIO = ["--device", "usrp:serial=stand-in", "--freq", "5.9G"]
FRAME_S = 0.05
CONSOLE_LINES = 150  # GRC's console freezes under thousands
MOVE_CLOSE = """
window._distance_m_win.findChild(Qt.QDoubleSpinBox).setValue(20)
displays = window.display, window.rival_display
wait(lambda: all(each.status("snr_db") > 35 and not each.status("bler") for each in displays))
"""
SIMULATED = """
assert any("simulated" in each.text() for each in window.findChildren(Qt.QLabel))
"""
STEERED = """
wait(lambda: window.controller.status("predicted") >= 0)
assert (window.controller.station.settings.slot_s, window.controller.station.settings.timeout_s) == (0.2, 1)
wait(lambda: (view := window.display.view()).handovers_s and view.slot.get("station") == "far")
"""
PICK = """
choice = window.findChild(Qt.QComboBox)
wait(lambda: choice.findText("24") >= 0)
choice.activated.emit(choice.findText("24"))
wait(lambda: window.controller.status("user") == "24" and window.controller.status("predicted") >= 0)
wait(lambda: (view := window.display.view()).slot["user"] == "24" and view.rates and view.rates[-1][1] > 1)
"""
SLIDERS_FALL = """
status = window.display.status
wait(lambda: min(status("psnr_db_1"), status("psnr_db_2")) > 25)
window._snr_db_win.findChild(Qt.QDoubleSpinBox).setValue(-9)
wait(lambda: status("lost_2") > 20 + status("lost_1") and 14 < status("psnr_db_1") < 23)
wait(lambda: status("frozen_2") and not status("frozen_1") and status("psnr_db_2") < status("psnr_db_1") - 3)
window._doppler_hz_win.findChild(Qt.QDoubleSpinBox).setValue(20)
wait(lambda: window.receiver.status("snr_db") > -6)
"""
BOTH_SHARP = """
wait(lambda: min(window.display.status("psnr_db_1"), window.display.status("psnr_db_2")) > 25)
"""


def on_radios(folder):
    """The video example, with radios named in one of its blocks."""
    graph = yaml.safe_load((GRC / "examples/video.grc").read_text())
    graph["options"]["parameters"]["id"] = "radio_video"
    (link,) = (each["parameters"] for each in graph["blocks"] if each["id"] == "semcom_radio_link")
    link |= {"to": RADIO[1], "source": RADIO[1], "frequency_hz": "5.9e9", "lo_offset_hz": "2e6"}
    (path := folder / "radio_video.grc").write_text(yaml.safe_dump(graph))
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"), str(folder))
    settings = os.environ | homes | {"GRC_BLOCKS_PATH": str(GRC)}
    settings["PYTHONPATH"] = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])

    def python(*arguments, status=0, **stand_in):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=folder,
            env=settings | {"STAND_IN": json.dumps(stand_in)},
            capture_output=True,
            text=True,
            timeout=250,
        )
        assert done.returncode == status and (status or "Traceback" not in done.stderr), (
            done.stdout + done.stderr
        )
        assert done.stdout.count("\n") <= CONSOLE_LINES
        return done.stdout + done.stderr * status

    def here(name, **parameters):
        """Runs one without a window in this process, which spares it the imports."""
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
            patch.syspath_prepend(folder)
            top = getattr(importlib.import_module(name), name)(**parameters)
            top.run()
        assert not any(isinstance(getattr(each, "error", None), Exception) for each in vars(top).values())
        assert printed.getvalue().count("\n") <= CONSOLE_LINES
        return printed.getvalue()

    def example(name, *arguments, until=None, then="", **options):
        """What it printed. A windowed one gives its figures and the messages that `until` counts."""
        runners = [SUPPORT / "stand_in.py"] * name.startswith("radio")
        runners += [SUPPORT / "run_example.py", json.dumps(until), "--then", then] if until else []
        printed = python(*runners, f"{name}.py", *arguments, **options)
        if not until:
            return printed
        shown = json.loads(printed.splitlines()[-1])
        figures = [value for key, value in shown.items() if key not in until and not isinstance(value, str)]
        assert all(map(math.isfinite, figures)), printed
        return shown

    search = os.pathsep.join(each for each in os.get_exec_path() if not is_wrapper(Path(each, "grcc")))
    python(shutil.which("grcc", path=search), "-o", folder, *EXAMPLES, on_radios(folder))
    example.radio = lambda: json.loads((folder / "radio.json").read_text())
    example.here = here
    return example


def is_wrapper(program):
    return program.is_file() and "python" not in program.read_text().splitlines()[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["link_loopback", "link_stages", "link_embedded"])
def test_a_headless_link_ends_with_its_scores(run, name):
    lost, bler = re.search(r"2,000 bursts sent, (\d+) lost, BLER ([\d.]+)", run.here(name)).groups()
    assert int(lost) <= 3 and 0.005 < float(bler) < 0.03


@pytest.mark.slow
def test_the_embedded_blocks_carry_the_stream(run):
    printed = run.here("link_embedded", model="stream", samp_rate=20e3, interval=0.1)
    lost, bler = re.search(r"2,000 bursts sent, (\d+) lost, BLER ([\d.]+)", printed).groups()
    assert int(lost) + 2000 * float(bler) <= 20


@pytest.mark.slow
def test_the_embedded_blocks_carry_ofdm(run):
    printed = run.here("link_embedded", model=str(CAPTURES / "robust-ofdm"), readings=300)
    lost, bler = re.search(r"300 bursts sent, (\d+) lost, BLER ([\d.]+)", printed).groups()
    assert int(lost) == 0 and float(bler) < 0.05


@pytest.mark.slow
def test_the_simulated_wifi_capture_shows_its_echoes(run):
    shown = run(
        "wifi_capture", "--pace", "100k", until={"receiver.readings": 12, "response.db": 1}, then=SIMULATED
    )
    assert [each["rate_mbps"] for each in shown["receiver.readings"][:12]] == [[6]] * 4 + [[12]] * 4 + [
        [24]
    ] * 4
    true_db = 20 * np.log10(np.abs(np.fft.fft([0.85, 0, 0.4j, 0, 0, -0.25], 64)[np.arange(-26, 27)]))
    assert np.median(np.abs(shown["response.db"][0][1][6:59] - true_db)) < 0.5
    assert shown["cfo_hz"] == pytest.approx(-35e3, abs=500)


@pytest.mark.slow
def test_a_real_wifi_capture_decodes_in_the_window(run, shared_data):
    options = "--path", shared_data / "wifi/conducted-24.ci16", "--pace", "100k"
    shown = run("wifi_capture", *options, until={"receiver.readings": 19, "response.db": 1})
    assert shown["snr_db"] > 25 and np.ptp(shown["response.db"][0][1][6:59]) < 15


@pytest.mark.slow
def test_the_platoon_tracks_five_vehicles(run):
    shown = run("platoon", until={"tracker.track": 100} | {f"monitor_{n}.history": 1 for n in range(1, 6)})
    assert {each["sender"] for each in shown["tracker.track"]} == {1, 2, 3, 4, 5}
    assert shown["received"] >= 100 and shown["lost"] <= 0.05 * shown["received"]
    assert np.median([abs(each["track_m"][0] - each["distance_m"][0]) for each in shown["tracker.track"]]) < 1


@pytest.mark.slow
def test_the_live_link_beats_its_rival_and_its_figures_follow_the_slider(run):
    ports = "receiver.readings", "rival_receiver.readings"
    shown = run("link_live", until=dict.fromkeys(ports, 60), then=MOVE_CLOSE)
    mean_snr_db, errors = LinkBudget.scenario(1).mean_snr_db(200), []
    for heard in (shown[port][:60] for port in ports):
        assert np.median([each["distance_m"] for each in heard]) == 200
        assert np.mean([each["snr_db"] for each in heard]) == pytest.approx(mean_snr_db, abs=2.5)
        errors.append(sum(each["distance_m"] != [200] for each in heard))
    assert errors[0] < errors[1] < 30
    assert shown["distance_m"] == 20 and shown["display.bler"] == shown["rival_display.bler"] == 0


@pytest.mark.slow
def test_the_learned_video_softens_where_its_rival_freezes(run):
    shown = run("video", until={"receiver.reports": 1}, then=SLIDERS_FALL)
    assert shown["channel"] == "The channel is simulated: Es/N0 -9 dB, fading at 20 Hz."
    assert shown["receiver.reports"][0]["snr_db"] == pytest.approx(12, abs=1)


@pytest.mark.slow
def test_the_video_goes_on_radios_by_one_block(run):
    shown = run("radio_video", until={"receiver.reports": 1}, then=BOTH_SHARP, may_cut=True)
    assert "on the air" in shown["channel"] and shown["receiver.reports"][0]["snr_db"] > 25
    assert run.radio()["bursts"] >= 10 and not run.radio()["breaches"]


@pytest.mark.slow
def test_the_radio_transmitter_is_heard_by_the_radio_receiver(run):
    run("radio_transmitter", *RADIO, "--interval", "0", air="air.cf32")
    assert (run.radio()["bursts"], run.radio()["breaches"]) == (1000, [])
    shown = run(
        "radio_receiver", *RADIO, until={"receiver.readings": 50}, air="air.cf32", overflow_every=10_000
    )
    assert shown["confidence"] > 0.99 and shown["overflows"] > 0 and shown["clipped"] == 0
    assert shown["cfo_hz"] == pytest.approx(4000, abs=20) and shown["evm_percent"] == pytest.approx(
        1, abs=0.3
    )


@pytest.mark.slow
def test_one_radio_loops_back(run):
    shown = run("radio_loopback", *RADIO, until={"receiver.readings": 10}, underflows=2, may_cut=True)
    assert (shown["bler"], shown["lost"], shown["underflows"]) == (0, 0, 2)
    assert run.radio()["bursts"] and not run.radio()["breaches"]


@pytest.mark.slow
def test_an_example_opens_no_radio_that_is_not_named(run):
    assert "name a radio" in run("radio_transmitter", status=1)
    assert run.radio()["opened"] == []


@pytest.fixture(scope="module")
def rates():
    """Of each beam in the shipped clip, by user and then by frame."""
    clip, found = Dataset(CAPTURES / "street"), {}
    observed = clip.observed(0)
    for user, frame, rate in zip(observed.user, observed.frame, clip.truth(0).rate, strict=True):
        found.setdefault(user, {})[frame] = rate
    return found


def share_kept(rates, choices):
    """Of the best beams' rate. Each choice is a user, a time and beams, of which the best counts."""
    rows = [(rates[user][round(time_s / FRAME_S)], beams) for user, time_s, beams in choices]
    return sum(rate[beams].max() for rate, beams in rows) / sum(rate.max() for rate, _ in rows)


def aimed(rates, predictions):
    """Their choices for the moment that they aim at, which is later on a busy host, while the user stays."""
    choices = [(p["user"], p["time_s"] + p.get("ahead_s", 0), p["beams"][:3]) for p in predictions]
    return [each for each in choices if round(each[1] / FRAME_S) in rates[each[0]]]


def assert_steered_by(predictions, slots):
    """A slot that steered without the cameras may have taken a prediction's fallback."""
    firsts = {(str(each["user"]), each["beams"][0]) for each in predictions}
    fallbacks = {(str(each["user"]), *each.get("fallback_beams", [])[:1]) for each in predictions}
    assert slots
    for slot in slots:
        assert (slot["user"], slot["predicted"]) in (firsts if slot["cameras"] else firsts | fallbacks)


@pytest.mark.slow
def test_the_embedded_predictor_names_good_beams(run, rates):
    found = re.findall(r"([\d.]+) s: user (\d+), beams (.*)", run.here("beam_embedded", speed=4))
    choices = [(int(user), float(time_s), json.loads(beams)) for time_s, user, beams in found]
    assert {len(beams) for *_, beams in choices} == {3} and share_kept(rates, choices) > 0.85


@pytest.mark.slow
def test_the_control_loop_sweeps_once_and_follows_its_user(run, rates):
    shown = run("beam_control", until={"controller.log": 20, "tone.strobe": 2400})
    slots, frames = (
        [each for each in shown["controller.log"] if "beam" in each],
        len(shown["tone.strobe"]) // 200,
    )
    best = [rate.argmax() for rate in rates[45].values()][: frames + 2]  # the last user of the first frame
    assert slots[0]["state"] == "sweep" and slots[-1]["state"] == "tracking"
    assert shown["beam"] in {each["beam"] for each in slots} <= set(range(min(best) - 1, max(best) + 2))
    assert slots[-1]["beam"] < slots[0]["beam"] and 0 < shown["probes_per_slot"] < 8
    assert -42 < shown["power_db"] < -22  # a noise floor of -60 dBFS, and the user's SNR of 20 to 35 dB


@pytest.mark.slow
def test_the_live_loop_steers_by_good_predictions(run, rates):
    shown = run(
        "beam_live", "--speed", "1", until={"predictor.predictions": 300, "controller.log": 1}, then=PICK
    )
    said = shown["predictor.predictions"]
    assert share_kept(rates, aimed(rates, said)) > 0.85
    steered = [each for each in shown["controller.log"] if "predicted" in each]
    assert (shown["controller.log"][0]["user"], steered[-1]["user"]) == ("45", "24")
    assert_steered_by(said, steered)
    assert np.median([abs(each["beam"] - each["predicted"]) for each in steered]) <= 4


@pytest.mark.slow
def test_the_roadside_steers_by_positions_that_came_over_the_link_and_hands_over(run, rates):
    until = {"predictor.predictions": 300, "controller.log": 1, "controller.handover": 1}
    shown = run("roadside", "--speed", "0.25", until=until, then=STEERED)
    assert ("near", "far") in {(each.get("left"), each["station"]) for each in shown["controller.handover"]}
    said = aimed(rates, [each for each in shown["predictor.predictions"] if each["cameras"]])
    assert len(said) > 100 and share_kept(rates, said) > 0.85
    assert shown["sent"] > 100 and shown["within_2_m"] > 0.85 and shown["median_error_m"] < 0.15
    near = [each for each in shown["controller.log"] if each["station"] == "near"]
    assert_steered_by(shown["predictor.predictions"], [each for each in near if "predicted" in each])


@pytest.mark.parametrize(
    "path", [each for each in EXAMPLES if "no_gui" in each.read_text()], ids=lambda p: p.stem
)
def test_the_terminal_that_grc_opens_for_an_example_stays_until_it_is_read(path):
    template = yaml.safe_load(path.read_text())["options"]["parameters"]["run_command"]
    command = shlex.split(template.format(python="echo", filename="'my scores'"))
    assert subprocess.check_output(command, stdin=subprocess.DEVNULL) == b"-u my scores\n"  # to GRC's console
    ours, theirs = os.openpty()
    with io.FileIO(ours, "r+") as terminal, subprocess.Popen(command, stdin=theirs, stdout=theirs) as running:
        os.close(theirs)
        lines, waits = [terminal.readline().strip() for _ in range(2)], running.poll() is None
        terminal.write(b"\n")
    assert lines == [b"-u my scores", b"Press Enter to close"] and waits


def test_every_example_is_run_by_a_test():
    tests = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    assert [each.stem for each in EXAMPLES if f'"{each.stem}"' not in tests] == []


@pytest.mark.parametrize("name", semcom.__all__)
def test_a_definition_offers_its_blocks_arguments_and_documents_them(name):
    definition = yaml.safe_load(next(GRC.rglob(f"semcom_{name}.block.yml")).read_text())
    passed = re.findall(r"^\s+(\w+)=", definition["templates"]["make"], re.MULTILINE)
    assert set(passed) == set(inspect.signature(getattr(semcom, name)).parameters)
    assert all(f"  {each['label']}: " in definition["documentation"] for each in definition["parameters"])


@pytest.mark.parametrize(
    "name",
    [
        "receiver",
        "decoder",
        "distance_channel",
        "link_monitor",
        "tracker",
        "beam_controller",
        "handover_controller",
        "beam_display",
    ],
)
def test_a_definition_has_its_blocks_message_ports(name):
    definition, block = (
        yaml.safe_load(next(GRC.rglob(f"semcom_{name}.block.yml")).read_text()),
        getattr(semcom, name)(),
    )
    for side, ports in (("inputs", block.message_ports_in()), ("outputs", block.message_ports_out())):
        defined = {port["id"] for port in definition[side] if port["domain"] == "message"}
        assert defined == set(pmt.to_python(ports)) - {"system"}
