"""Separate processes, over loopback."""

import json
import signal
import subprocess

import pytest
import zmq

from graphs import free_address
from semcom.io.shipped import CAPTURES
from waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def start(cli):
    processes = []

    def run(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [*cli.program, "link", *map(str, arguments)]
        processes.append(subprocess.Popen(command, cwd=cli.folder, text=True, **pipes))
        return processes[-1]

    yield run
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def context():
    context = zmq.Context()
    context.setsockopt(zmq.RCVTIMEO, 120_000)
    yield context
    context.destroy(0)


def result(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return json.loads(out)


def test_two_processes_score_the_test_sequence_with_its_trailing_losses(cli, start):
    address = free_address()
    receiver = start("receive", address, "--truth", "drive:test", "--total", 210, "--json")
    cli("link", "transmit", "drive:test", "--total", 200, "--per-burst", 64, "--to", address)
    heard = result(receiver)
    assert (heard["sent"], heard["lost"], heard["scored"], heard["bler"]) == (210, 10, 200 * 64, 0)


def test_a_restarted_transmitter_is_recognised_and_ctrl_c_keeps_the_files(cli, start):
    address = free_address()
    options = "--truth", "drive:test", "--duration", 200, "--record", "x.sigmf-meta", "-o", "r.csv", "-o", "-"
    receiver = start("receive", address, *options, "--total", 500)
    for _ in range(2):
        cli("link", "transmit", "drive:test", "--total", 20, "--to", address)
    readings = [json.loads(receiver.stdout.readline()) for _ in range(40)]
    assert [each["burst"] for each in readings] == [*range(20)] * 2
    end = 2 * readings[-1]["sample"] - readings[-2]["sample"] - readings[0]["sample"]
    wait_until(lambda: (cli.folder / "x.sigmf-data").stat().st_size >= 8 * end)  # the recorder may lag
    receiver.send_signal(signal.SIGINT)
    _, report = receiver.communicate(timeout=60)
    assert receiver.returncode == 0 and "restarts  1" in report and "40 sent, 40 received, 0 lost" in report
    assert "not yet due" in report
    assert len((cli.folder / "r.csv").read_text().splitlines()) == 41
    assert cli.json("link", "receive", "x.sigmf-meta")["scored"] == 40
    assert "--force" in cli.error("link", "receive", address, "-o", "r.csv")


def test_a_line_on_standard_input_is_a_reading_before_the_next_is_typed(start):
    address = free_address()
    receiver, transmitter = start("receive", address, "-o", "-"), start("transmit", "-", "--to", address)
    for line, distance_m in (("gap\n\n12.2", 12), ("[300]", 256), ('{"distance_m": 7}', 7)):
        print(line, file=transmitter.stdin, flush=True)
        assert json.loads(receiver.stdout.readline())["distance_m"] == distance_m
    _, warnings = transmitter.communicate(timeout=60)
    assert transmitter.returncode == receiver.wait(60) == 0
    assert "skipped 1 inputs" in warnings and "'gap'" in warnings and "clamped 1" in warnings


def test_a_long_pipe_loses_nothing_and_an_idle_one_can_be_left(cli, start):
    lines = "".join(f"{n % 256 + 1}\n" for n in range(6001))
    sent = cli.json("link", "transmit", "-", "--per-burst", 2, "--to", "x.sigmf-meta", input=lines)
    assert (sent["sent"], sent["readings"], sent["dropped"]) == (3001, 6001, 0)
    assert start("transmit", "-", "--to", free_address(), "--duration", 0.2).wait(60) == 0
    assert "no gap" in cli.error("link", "transmit", "-", "--to", "y.sigmf-meta", input="12,5\n")


def test_plain_pyzmq_feeds_gaps(cli, start, context):
    gaps = context.socket(zmq.XPUB)
    gaps.bind(address := free_address())
    transmitter = start("transmit", address, "--to", "x.sigmf-meta", "--json")
    gaps.recv()
    for frame in (b"10", b"\xff", b'{"version": 1, "distance_m": [20, 30]}', b""):
        gaps.send(frame)
    assert result(transmitter)["skipped"] == 1
    lines = cli("link", "receive", "x.sigmf-meta", "-o", "-").stdout.splitlines()
    assert [json.loads(line)["distance_m"] for line in lines] == [10, 20, 30]


def test_plain_pyzmq_reads_every_reading_of_a_replay(start, context):
    address, capture = free_address(), CAPTURES / "simulated-clean.sigmf-meta"
    receiver = start("receive", capture, "-o", address, "--track", "--json")
    assert "subscriber" in receiver.stderr.readline()
    client = context.socket(zmq.SUB)
    client.subscribe(b"")
    client.connect(address)
    for note in json.loads(capture.read_text())["annotations"]:
        frame = client.recv_json()
        assert (frame["version"], frame["burst"], len(frame["track_m"])) == (1, note["semcom:burst"], 16)
        assert frame["distance_m"] == note["semcom:distances_m"]
        assert frame["sequence"] == frame["burst"]
    summary = result(receiver)
    assert (summary["published"], summary["unheard"]) == (summary["received"], 0)


def test_a_sweep_runs_as_two_processes(cli, start):
    address, plan = free_address(), ("--snr", "20:30:10", "--bursts", 2, "--per-burst", 8, "--json")
    receiver = start("sweep", "--from", address, *plan, "--out", "rx")
    cli("link", "sweep", "--to", address, *plan, "--out", "tx")
    assert [(point["sent"], point["lost"], point["errors"]) for point in result(receiver)["points"]] == [
        (2, 0, 0)
    ] * 6


def test_a_simulated_sweep_meets_the_closed_form_for_qam(cli):
    from scipy.special import erfc

    points = cli.json("link", "sweep", "--model", "qam", "--snr", "-12,12,16", "--bursts", 30)["points"]
    assert (points[0]["lost"], points[0]["bler"]) == (30, None)
    for point in points[1:]:
        exact = 1 - (1 - 0.75 * erfc((10 ** (point["snr_db"] / 10) / 10) ** 0.5)) ** 4
        assert point["simulated_bler"] == pytest.approx(exact, rel=0.1)
        assert point["bler_low"] * 0.8 < exact < point["bler_high"]
    assert {path.name for path in (cli.folder / "sweep-out").iterdir()} == {
        "sweep.csv",
        "sweep.json",
        "sweep.png",
    }
    assert "--force" in cli.error("link", "sweep")
    assert "FIRST:LAST:STEP" in cli.error("link", "sweep", "--snr", "0:9:0")
