import csv
import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pmt
import pytest
import zmq
from gnuradio import blocks, gr, zeromq
from PIL import Image

import array_stand_in
import toy_street
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.simulation import closed_loop, rivals
from semcom.beam.simulation.clip import Scene
from semcom.datasets import Dataset, DatasetWriter, pack

pytestmark = pytest.mark.slow

STAND_IN = (sys.executable, array_stand_in.__file__)
PHASER = ["--array", "phaser:ip:stand-in", "--power", "pluto:ip:stand-in:1"]
GPIO = [
    "--array",
    "usrp:serial=stand-in",
    "--pins",
    "4,2,7,0",
    "--strobe",
    "6",
    "--freq",
    "1G",
    "--rate",
    "100k",
]
KIT = """
class Kit:
    beams = 16

    def set_beam(self, index):
        self.index = index
        print(index, file=open("set.txt", "a"))

    def measure_power(self):
        return 1 + 100 * (self.index == 11)

    def close(self):
        open("closed", "w")
"""


@pytest.fixture
def context():
    context = zmq.Context()
    context.linger, context.rcvtimeo, context.sndtimeo = 0, 100_000, 100_000
    yield context
    context.destroy()


@pytest.fixture
def toy(tmp_path):
    writer = DatasetWriter(tmp_path / "toy", toy_street.description(2))
    for index in writer.missing():
        writer.put(index, pack(toy_street.episode(index, 12)))
    return tmp_path / "toy"


def bound(context, kind):
    socket = context.socket(kind)
    return socket, f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}"


def free_address(context):
    socket, address = bound(context, zmq.PUB)
    socket.close()
    return address


@contextmanager
def started(cli, *arguments):
    command = [*cli.program, "beam", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cli.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def in_lockstep(cli, context, requests, *arguments):
    """The slots' records, and what the command printed."""
    socket, address = bound(context, zmq.REQ)
    records = []
    with started(cli, "control", "--lockstep", "--from", address, "--json", *arguments) as process:
        for time_s, frames in requests:
            socket.send_multipart([json.dumps({"time_s": time_s}).encode(), *frames])
            records += socket.recv_json()["slots"]
        socket.send(b"")
        last, printed = socket.recv_json(), json.load(process.stdout)
        assert process.wait() == 0 and last["slots"] == printed["slots"]
    return records, printed


def test_a_simulated_street_in_lockstep_agrees_with_the_fast_scoring(cli, context, toy):
    scene = Scene(toy)
    guesses = {
        sample: PredictionMessage(((best + 1) % 16, best), user=int(scene.user[sample]))
        for sample, best in enumerate(scene.rate.argmax(1).tolist())
    }
    requests = [
        (time_s, [guesses[sample].encode() for sample in scene.samples(frame).values()])
        for frame, time_s in enumerate(scene.time_s)
    ]
    records, summary = in_lockstep(
        cli, context, requests, "--array", "sim:toy", "--log", "log", "--telemetry"
    )
    assert records == [json.loads(line) for line in (cli.folder / "log").read_text().splitlines()]
    rates = Dataset(toy).truth(0).rate
    kept = sum(rates[each["sample"], each["beam"]] * (1 - len(each["probes"]) / 1000) for each in records)
    assert summary["rate_ratio"] == pytest.approx(kept / rates.max(1).sum())
    closed_loop.play(scene, rivals.controller(), score := closed_loop.RateScore(), guesses)
    assert 0.97 < summary["rate_ratio"] == pytest.approx(score.summary()["rate_ratio"], abs=0.01)
    assert summary["sent"] == summary["received"] == 24 and summary["probes_per_slot"] <= 3


def test_live_it_starts_first_outlives_its_predictors_and_lets_no_bad_index_through(cli, context):
    (cli.folder / "kit.py").write_text(KIT)
    address, warnings = free_address(context), free_address(context)
    listener = context.socket(zmq.SUB)
    listener.subscribe(b"")
    listener.connect(warnings)
    arguments = ["--array", "kit.py:Kit", "--from", address, "--warnings", warnings, "--log", "log", "--json"]

    def logged(**wanted):
        lines = (cli.folder / "log").read_text().split("\n")[:-1] if (cli.folder / "log").exists() else []
        time.sleep(0.03)
        return any(wanted.items() <= json.loads(line).items() for line in lines)

    with started(cli, "control", *arguments) as process:
        while not logged(state="sweep", beam=11):
            assert process.poll() is None
        with zmq.Context() as own, own.socket(zmq.PUB) as plain:
            plain.linger = 0
            plain.bind(address)
            for count in range(10_000):
                good = json.dumps({"beams": [3, 11], "blockage": [count % 2]}).encode()
                for frame in (b"\xff", b'{"beams": [16]}', b'{"beams": [-1]}', good):
                    plain.send(frame)
                if logged(predicted=3, beam=11) and listener.poll(0):
                    break
        top, sink = gr.top_block(), zeromq.pub_msg_sink(address)
        strobe = blocks.message_strobe(pmt.to_pmt({"user": "next", "beams": [4, 11]}), 50)
        top.msg_connect(strobe, "strobe", sink, "in")
        top.start()
        try:
            while not logged(predicted=4, user="next", beam=11):
                assert process.poll() is None
        finally:
            top.stop()
            top.wait()
        process.send_signal(signal.SIGINT)
        summary = json.load(process.stdout)
        assert process.wait() == 0
    assert summary["malformed"] and summary["out_of_range"] and "blocked" in listener.recv_json()
    assert set(map(int, (cli.folder / "set.txt").read_text().split())) == set(range(16))
    assert (cli.folder / "closed").exists()


@pytest.mark.parametrize(
    ("arguments", "best"),
    [
        ([*PHASER, "--freq", "10.525G"], 5),
        (
            ["--array", "adar1000:ip:stand-in", "--chips", "A", "--wiring", "2,1,4,3", "--oversampling", "2"],
            5,
        ),
        (["--array", "adar1000:ip:stand-in", "--chips", "A,B", "--mirror"], 3),
        (GPIO, array_stand_in.GPIO_BEAM),
        ([*GPIO, "--timed"], array_stand_in.GPIO_BEAM),
    ],
    ids=["phaser", "adar1000", "mirrored", "gpio", "timed gpio"],
)
def test_hardware_is_steered_to_its_source_within_the_vendors_contract(cli, context, arguments, best):
    cli.program = STAND_IN
    if "--chips" in arguments:
        arguments = [*arguments, "--power", "pluto:ip:stand-in:1", "--freq", "3G"]
    records, summary = in_lockstep(cli, context, [(0.0, []), (0.05, [])], *arguments)
    seen = json.loads((cli.folder / "array.json").read_text())
    assert [each["beam"] for each in records] == [best, best] and not seen["breaches"]
    assert bool(seen["timed"]) == ("--timed" in arguments) and seen["latched"][-1:] in ([], [best])
    assert not summary["failed_probes"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--array", "phaser:ip:stand-in", "--freq", "10.525G", "--model", "street"], "beam record"),
        ([*GPIO, "--model", "street"], "64 beams and the array has 16"),
        (["--array", "phaser:", "--freq", "10.525G"], "names no device"),
        (["--array", "usrp:", "--freq", "1G"], "names no device"),
        (["--array", "phaser:ip:stand-in"], "add --power"),
        (["--log", "kit.py"], "--force"),
        (["--array", "kit.py:Kit", "--log", "kit.py", "--force"], "an input too"),
        (["--array", "sivers"], "no array"),
        (["--array", "sim:street", "--user", "nobody"], "no user nobody"),
        (["--array", "kit.py"], "kit.py, line 2: ZeroDivisionError"),
    ],
)
def test_what_cannot_work_is_refused_before_a_device_is_opened(cli, arguments, cause):
    cli.program = STAND_IN
    (cli.folder / "kit.py").write_text("beams = 4\n1 / 0\n")
    assert cause in cli.error("beam", "control", *arguments)
    assert not json.loads((cli.folder / "array.json").read_text())["opened"]


def test_a_phaser_is_steered_to_a_source_that_it_had_to_find(cli, context, monkeypatch):
    cli.program = STAND_IN
    monkeypatch.setenv("STAND_IN_SOURCE_HZ", "10.3117e9")
    records, _ = in_lockstep(cli, context, [(0.0, [])], *PHASER)
    assert records[0]["beam"] == 5 and max(records[0]["powers"]) > 1e5
    assert not json.loads((cli.folder / "array.json").read_text())["breaches"]


def test_a_simulated_8_element_array_is_recorded_as_a_table_that_imports(cli, toy):
    summary = cli.json("beam", "record", "out", "--array", "sim:toy", "--elements", 8)
    assert (summary["samples"], summary["frames"], summary["sequences"]) == (48, 24, 2)
    assert "--append" in cli.error("beam", "record", "out", "--array", "sim:toy", "--elements", 8)
    cli("dataset", "import", "out/beams.csv", "data")
    data, scene = Dataset(cli.folder / "data"), Scene(toy, 1, 8)
    assert data.description.simulated
    assert np.allclose(data.truth(1).power / 1e-6, 1 + scene.snr, rtol=0.25, atol=1)
    assert np.allclose(data.observed(1).position_m, scene.observed.position_m, atol=1e-3)
    assert np.array_equal(data.observed(1).frame, scene.observed.frame) and len(data.description.cameras) == 2


def test_a_kit_is_recorded_with_frames_and_live_positions_and_added_to(cli, context):
    (cli.folder / "kit.py").write_text(KIT)
    Path(cli.folder, "frames").mkdir()
    for number in range(40):
        Image.new("RGB", (32, 16), (6 * number, 0, 0)).save(cli.folder / "frames" / f"{number}.png")
    socket, address = bound(context, zmq.PUB)
    arguments = [
        "--array",
        "kit.py:Kit",
        "--camera",
        "North=frames",
        "--positions",
        address,
        "--interval",
        0.05,
    ]
    for x in (1, 2):
        with started(cli, "record", "out", *arguments, "--append") as process:
            while process.poll() is None:
                socket.send_json({"x": x, "y": 5})
                time.sleep(0.02)
            assert process.returncode == 0
    with (cli.folder / "out/beams.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (rows[0]["x"], rows[-1]["x"]) == ("1.000", "2.000") and rows[0]["sequence"] != rows[-1]["sequence"]
    cli("dataset", "import", "out/beams.csv", "data")
    data = Dataset(cli.folder / "data")
    assert set(data.column("truth.beam")) == {11} and data.description.cameras[0].name == "north"
