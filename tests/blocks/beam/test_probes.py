"""A probe measures the beam that it names: through gr-soapy's real source, and a USRP's pins."""

import csv
import json
import os
import re
import subprocess
import sys

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, semcom, uhd

import array_stand_in
import soapy_radios
from array_stand_in import GPIO_PINS, GPIO_STROBE, pattern
from semcom.beam.drivers.gpio import PinMap
from semcom.blocks.beam.messages import Steer
from semcom.errors import InputError
from waiting import wait_until

PINS = ["--pins", ",".join(map(str, GPIO_PINS)), "--strobe", GPIO_STROBE]
AIR = "air=air,air_rate=1e6,air_centre=1e9,patience_s=5"
FLOWGRAPH = """
import queue, pmt
from gnuradio import gr, semcom
from array_stand_in import AirKit

top, kit, answers, powers = gr.top_block(), AirKit(), queue.Queue(), []
radio, meter = semcom.radio_source("soapy:driver=hackrf", 1e9), semcom.power_meter()
meter.listen("power", answers.put)
top.connect(radio, meter)
top.start()
for probe, beam in enumerate([11, 0, 10, 11]):
    kit.set_beam(beam)
    meter._post(pmt.intern("beam"), pmt.to_pmt({"beam": beam, "probe": probe}))
    powers.append(answers.get()["power"])
top.stop()
top.wait()
print(powers)
"""


def one_sweep(cli, *arguments, **options):
    """The powers that `beam record` stores, and what it says."""
    (cli.folder / "place.csv").write_text("x,y\n1,5\n")
    arguments = [*arguments, "--freq", "1G", "--positions", "place.csv", "--interval", 0.5]
    said = cli("beam", "record", "out", *arguments, **options).stderr
    with (cli.folder / "out/beams.csv").open() as file:
        (row,) = csv.DictReader(file)
    return np.array([float(value or "nan") for key, value in row.items() if key.startswith("power")]), said


@pytest.mark.slow
@pytest.mark.parametrize(
    ("driver", "options"),
    [("hackrf", []), ("rtlsdr", ["--lo-offset", "300k"]), ("plutosdr", []), ("lime", [])],
)
def test_a_soapy_radio_labels_every_beam_with_its_own_power(cli, driver, options):
    os.mkfifo(cli.folder / "air")
    settings = {"STAND_IN_SOAPY": AIR}
    kit = f"{array_stand_in.__file__}:AirKit"
    environment = os.environ | soapy_radios.environment() | settings
    powers, said = one_sweep(
        cli, "--array", kit, "--power", f"soapy:driver={driver}", *options, env=environment
    )
    assert np.allclose(np.sqrt(powers), pattern(np.arange(16)), atol=0.004, rtol=0.01)
    assert re.search(r"a probe takes \d+ ms, and a sweep of 16 beams [\d.]+ s", said)


def test_the_power_meter_block_waits_out_a_hackrfs_buffer(tmp_path):
    os.mkfifo(tmp_path / "air")
    environment = os.environ | soapy_radios.environment() | {"STAND_IN_SOAPY": AIR}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-c", FLOWGRAPH], cwd=tmp_path, env=environment, capture_output=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert np.allclose(np.sqrt(json.loads(done.stdout)), pattern(np.array([11, 0, 10, 11])), atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("device", "options"), [("serial=stand-in", ["--timed"]), ("type=x300", [])])
def test_a_usrps_pins_change_before_its_probe_begins(cli, device, options):
    cli.program = (sys.executable, array_stand_in.__file__)
    powers, said = one_sweep(cli, "--array", f"usrp:{device}", *PINS, "--rate", "250k", *options)
    assert np.allclose(powers, pattern(np.arange(16)) ** 2, rtol=1e-3) and "read back" not in said
    assert not json.loads((cli.folder / "array.json").read_text())["breaches"]


def test_a_bank_that_the_radio_lacks_is_refused():
    with pytest.raises(InputError, match="FP0A, FP0B"):
        PinMap(bank="FP1").require_bank(["FP0A", "FP0B"])


@pytest.fixture
def usrp():
    radio = array_stand_in.gpio_usrp()("serial=stand-in", uhd.stream_args("fc32"))
    radio.set_samp_rate(250e3)
    return radio


def test_a_pin_that_the_radio_lacks_is_refused(usrp):
    block = semcom.gpio_steering([0, 9], radio=lambda: usrp)
    with pytest.raises(InputError, match="pins 9 of FP0 do not read back"):
        block.steer(Steer(3))


def test_a_probe_is_left_out_until_the_radio_has_taken_its_commands(usrp):
    block = semcom.gpio_steering(GPIO_PINS, GPIO_STROBE, radio=lambda: usrp)
    usrp._post(pmt.intern("command"), pmt.make_dict())
    assert block.steer(Steer(3, probe=1)).probe is None
    usrp.delete_head_nowait(pmt.intern("command"))
    assert block.steer(Steer(3, probe=2)).probe == 2


@pytest.mark.parametrize("timed", [False, True])
def test_the_blocks_wait_for_commands_that_go_as_messages(usrp, timed):
    pins = semcom.gpio_steering(GPIO_PINS, GPIO_STROBE, timed=timed, radio=lambda: usrp)
    meter, powers, top = semcom.power_meter(250e3), [], gr.top_block()
    meter.listen("power", lambda answer: powers.append(answer["power"]))
    top.connect(usrp, meter)
    top.msg_connect(pins, "command", usrp, "command")
    top.msg_connect(pins, "steered", meter, "beam")
    top.start()
    try:
        for probe, beam in enumerate(beams := [11, 0, 10, 10, 15, 11]):
            pins._post(pmt.intern("beam"), pmt.to_pmt({"beam": beam, "probe": probe}))
            wait_until(lambda: len(powers) > probe)  # noqa: B023
    finally:
        top.stop()
        top.wait()
    assert np.allclose(powers, pattern(np.array(beams)) ** 2)


def test_a_stream_that_outruns_real_time_is_measured_at_the_message():
    source, meter = blocks.vector_source_c(np.full(50_000, 2.0)), semcom.power_meter(1e3)
    powers, top = blocks.message_debug(), gr.top_block()
    meter._post(pmt.intern("beam"), pmt.to_pmt({"beam": 0, "probe": 7}))
    top.connect(source, meter)
    top.msg_connect(meter, "power", powers, "store")
    top.run()
    assert pmt.to_python(powers.get_message(0)) == {"probe": 7, "power": 4.0}


def answered(tags, messages=()):
    """The probes that a meter answers, on a stream whose power is the sample's number."""
    tags = [gr.tag_utils.python_to_tag((at, pmt.intern(key), value, pmt.PMT_F)) for at, key, value in tags]
    source = blocks.vector_source_c(np.sqrt(np.arange(50_000)), tags=tags)
    meter, answers, top = semcom.power_meter(1e3, samples=5), [], gr.top_block()
    meter.listen("power", answers.append)
    for steer in messages:
        meter.ask(steer)
    top.connect(source, meter)
    top.run()
    return {answer["probe"]: round(answer["power"]) for answer in answers}


def test_a_probe_whose_beam_is_left_too_soon_gets_no_answer():
    tags = [(10, "beam", 1), (10, "probe", 1), (12, "beam", 2), (20, "probe", 2), (22, "beam", 2)]
    assert answered([(at, key, pmt.from_long(value)) for at, key, value in tags]) == {2: 22}
    assert answered([], [Steer(1, probe=1), Steer(2)]) == {}
    assert 1 in answered([], [Steer(1, probe=1), Steer(1)])


def test_a_dated_probe_goes_by_the_radios_exact_rate():
    start = pmt.make_tuple(pmt.from_uint64(0), pmt.from_double(0.0))
    tags = [(0, "rx_time", start), (0, "rx_rate", pmt.from_double(1000.5))]
    assert answered(tags, [Steer(0, probe=1, time_s=40.0)]) == {1: 40_022}
