"""Several senders, on both waveforms, and the stream through the commands."""

import csv
import json
import subprocess

import numpy as np
import pytest
import zmq

from commands import PROGRAM
from graphs import free_address
from semcom.link.measurements import measure
from semcom.recording import open_recording

SLOW = "--rate", "100k"


def gaps(cli, count):
    (cli.folder / "gaps.csv").write_text("near,far\n" + "20,40\n" * count)
    return "gaps.csv", "--column", "near", "--column", "far"


def scores(summary):
    return [[each[key] for key in ("sender", "sent", "lost", "bler")] for each in summary["senders"]]


@pytest.mark.parametrize("model", ["robust", "stream"])
def test_two_senders_keep_their_own_readings_scores_tracks_and_recording(cli, model):
    outputs = "--track", "--out", "drive", "--record", "x.sigmf-meta"
    live = cli.json("link", "simulate", *gaps(cli, 125), "--model", model, *SLOW, *outputs)
    assert (live["sent"], live["restarts"]) == (250, 0) and live["lost"] <= 4 * (model == "stream")
    rows = list(csv.DictReader((cli.folder / "drive/readings.csv").read_text().splitlines()))
    assert {(row["sender"], round(float(row["track_m"]))) for row in rows} == {("0", 20), ("1", 40)}
    assert max(float(row["uncertainty_m"]) for row in rows[20:]) < 0.25  # a new track's is larger
    assert (cli.folder / "drive/drive.png").stat().st_size

    replayed = cli.json("link", "receive", "x.sigmf-meta")
    assert replayed["model"] == model and scores(replayed) == scores(live)
    assert [each[:2] for each in scores(live)] == [[0, 125], [1, 125]]
    measured = list(measure(open_recording(cli.folder / "x.sigmf-meta")))
    assert sum(burst is not None for _, burst in measured) == live["received"]
    assert {(truth.run, *truth.distances_m) for truth, _ in measured} == {(0, 20), (1, 40)}


@pytest.mark.parametrize(("sent", "asked"), [("stream", "robust"), ("robust", "stream")])
def test_a_recording_of_the_other_waveform_says_so(cli, sent, asked):
    cli("link", "transmit", "drive:test", "--total", 3, "--model", sent, *SLOW, "--to", "x.sigmf-meta")
    line = cli.error("link", "receive", "x.sigmf-meta", "--model", asked)
    assert "waveform" in line and f"--model {sent}" in line


@pytest.mark.slow
def test_standard_input_goes_to_a_recording(cli):
    lines = "".join(f"{gap_m}\n" for gap_m in range(10, 30))
    options = "--model", "stream", "--sender", 9, "--interval", 0.02, *SLOW
    assert cli.json("link", "transmit", "-", *options, "--to", "x.sigmf-meta", input=lines)["sent"] == 20
    heard = [
        json.loads(line) for line in cli("link", "receive", "x.sigmf-meta", "-o", "-").stdout.splitlines()
    ]
    assert [(each["sender"], each["distance_m"]) for each in heard] == [(9, gap) for gap in range(10, 30)]


@pytest.mark.slow
def test_standard_input_goes_to_a_socket(cli):
    address, options = free_address(), ("--model", "stream", *SLOW)
    command = [*PROGRAM, "link", "transmit", "-", *options, "--interval", "0.02", "--to", address]
    (cli.folder / "gaps.txt").write_text("11\n12\n13\n")
    with (cli.folder / "gaps.txt").open() as lines, subprocess.Popen(command, stdin=lines) as sender:
        try:
            heard = cli("link", "receive", address, *options, "-o", "-").stdout.splitlines()
        finally:
            sender.terminate()
    assert [json.loads(line)["distance_m"] for line in heard] == [11, 12, 13]


@pytest.mark.slow
def test_a_live_receiver_publishes_each_sender_and_ends_with_the_total_of_all(cli):
    cli("link", "simulate", *gaps(cli, 12), "--model", "stream", *SLOW, "--record", "x.sigmf-meta")
    samples, air, out = np.fromfile(cli.folder / "x.sigmf-data", np.complex64), free_address(), free_address()
    command = [*PROGRAM, "link", "receive", air, "--model", "stream", *SLOW, "--total", "12", "-o", out]
    with zmq.Context() as context, context.socket(zmq.PUSH) as push, context.socket(zmq.SUB) as readings:
        push.linger, push.sndtimeo, readings.rcvtimeo = 0, 200_000, 200_000
        push.bind(air)
        readings.subscribe(b"")
        with readings.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED) as joined:
            readings.connect(out)
            with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as receiver:
                try:
                    assert joined.poll(200_000)
                    for piece in np.array_split(samples, 100):
                        push.send(piece)
                    summary = json.loads(receiver.communicate(timeout=200)[0])
                finally:
                    receiver.kill()
        heard = {(each["sender"], *each["distance_m"]) for each in (readings.recv_json() for _ in range(8))}
    assert scores(summary) == [[0, 12, 0, None], [1, 12, 0, None]] and heard == {(0, 20), (1, 40)}
