"""The receiver's SNR on its way to the encoder: in `link simulate`, and between two commands."""

import json
import subprocess

import numpy as np
import pmt
import pytest
import zmq

from commands import PROGRAM
from graphs import free_address
from semcom.flowgraphs.link.returning import ReportFeed
from semcom.link.codecs.codec import LinkState, open_codec
from semcom.link.reports import ReturnPath
from small_rival import small_pictures, small_rival
from waiting import wait_until

FADING = "--rician-k", 6, "--doppler", 20, "--continuous-fading"


@pytest.fixture
def simulate(cli):
    small_rival(cli.folder / "m")
    np.save(cli.folder / "items.npy", small_pictures(8))
    return "link", "simulate", "items.npy", "--model", "m", "--snr", 16, "--interval", 0.01, "--force"


def rows(cli):
    return [json.loads(line) for line in (cli.folder / "rows.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("delay_s", "lag"), [(0, 1), (0.009, 2), (0.025, 3)])
def test_each_rate_is_chosen_from_what_was_measured_a_delay_earlier(cli, simulate, delay_s, lag):
    """A burst lasts 2.3 ms of its 10."""
    summary = cli.json(*simulate, "--report-delay", delay_s, "-o", "rows.jsonl")
    codec, readings = open_codec(cli.folder / "m"), rows(cli)
    states = [LinkState()] * lag + [LinkState(each["snr_db"]) for each in readings[:-lag]]
    rungs = [codec.ladder.rung_for(codec.policy.aim_db(state)) for state in states]
    assert [each["rate_bits"] for each in readings] == list(map(codec.ladder.bits, rungs))
    assert summary["reports"] == {"delay_s": delay_s, "taken": 8, "told": 8 - lag, "untold": lag}


@pytest.mark.parametrize("senders", [1, 3])
def test_a_seeded_run_repeats_whatever_the_buffers_hold(cli, simulate, senders, monkeypatch):
    command = (
        *simulate,
        *FADING,
        "--ppm",
        40,
        "--senders",
        senders,
        "--report-delay",
        0.002,
        "-o",
        "rows.jsonl",
    )
    summary, readings = cli.json(*command), rows(cli)
    monkeypatch.setattr("semcom.flowgraphs.link.simulation.BUFFER_ITEMS", 4096)
    monkeypatch.setattr("semcom.flowgraphs.link.simulation.BUFFERED_INTERVALS", 0)
    assert cli.json(*command)["reports"] == summary["reports"] and summary["reports"]["told"] == 7 * senders
    keys = "sender", "burst", "rate_bits"
    assert [[each[key] for key in keys] for each in rows(cli)] == [
        [each[key] for key in keys] for each in readings
    ]
    assert len({each["rate_bits"] for each in readings}) > 2


def test_without_a_return_path_the_default_is_used_and_named(cli, simulate):
    assert "used its default" in cli(*simulate, "-o", "rows.jsonl").stdout
    assert len({each["rate_bits"] for each in rows(cli)}) == 1
    assert "between 0 and 60" in cli.error(*simulate, "--report-delay", -1)
    assert "takes no SNR" in cli("link", "simulate", "drive:test", "--total", 1, "--report-delay", 0).stderr
    assert "--reports-from" in cli.error(
        "link", "transmit", "drive:test", "--to", "x.sigmf-meta", "--report-delay", 1
    )


def test_a_feed_takes_json_and_pmts_on_its_own_sender():
    address, path = free_address(), ReturnPath(sender=3)
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.bind(address)
        feed = ReportFeed(path, address)
        assert "no report came" in feed.warning()
        socket.recv()  # it has subscribed
        for frame in (b"\x07\x07\x02", b'{"snr_db": 1, "sender": 4}', b'{"snr_db": 2}'):
            socket.send(frame)
        socket.send(pmt.serialize_str(pmt.to_pmt({"sender": 3, "snr_db": 7.5})))
        wait_until(lambda: path.taken == 2)
        feed.close()
    assert path.state(np.inf).snr_db == 7.5 and "1 frames" in feed.warning()


@pytest.mark.slow
def test_a_receiver_on_another_host_raises_the_transmitters_rate(cli):
    small_rival(cli.folder / "m")
    samples, reports, line = free_address(), free_address(), json.dumps(small_pictures(1).ravel().tolist())
    options = {"cwd": cli.folder, "text": True, "stdout": subprocess.PIPE}
    receive = "link", "receive", samples, "--model", "m", "--report-to", reports, "-o", "-"
    transmit = "link", "transmit", "-", "--model", "m", "--to", samples, "--reports-from", reports, "--json"
    with (
        subprocess.Popen([*PROGRAM, *receive], **options) as receiver,
        subprocess.Popen([*PROGRAM, *transmit], stdin=subprocess.PIPE, **options) as transmitter,
    ):

        def rate_bits():
            print(line, file=transmitter.stdin, flush=True)
            return json.loads(receiver.stdout.readline())["rate_bits"]

        try:
            first = rate_bits()
            wait_until(lambda: rate_bits() > 10 * first)
            assert json.loads(transmitter.communicate()[0])["reports"]["told"] >= 1
        finally:
            transmitter.kill()
            receiver.kill()
