"""A verdict is green only on the whole run."""

import json
import os
import signal
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import zmq
from scipy.io import wavfile

from commands import Cli
from graphs import free_address
from waiting import wait_until

TOTAL = 20
KNOWN = "--truth", "drive:test", "--total", TOTAL
LENIENT = "--max-lost", 1000, "--max-bler", 1, "--max-failure-rate", 1, "--junit", "j.xml"


@pytest.fixture(scope="module")
def sent(tmp_path_factory):
    """The metadata and the samples of a whole run."""
    cli = Cli(tmp_path_factory.mktemp("sent"))
    cli("link", "transmit", "drive:test", "--total", TOTAL, "--to", "x.sigmf-meta")
    samples = np.fromfile(cli.folder / "x.sigmf-data", np.complex64)
    return (cli.folder / "x.sigmf-meta").read_text(), samples


def store(cli, meta, samples):
    (cli.folder / "x.sigmf-meta").write_text(meta)
    samples.tofile(cli.folder / "x.sigmf-data")


def failures(cli):
    return [
        case.find("failure") is not None for case in ElementTree.parse(cli.folder / "j.xml").iter("testcase")
    ]


def refused(cli, *arguments):
    result = cli.json("link", "receive", *arguments, *LENIENT, status=1)
    assert not (result["passed"] or result["whole"]) and failures(cli) == [True] * 3
    return result


@pytest.mark.parametrize("kept", [0.1, 0.525, 0.98])
@pytest.mark.parametrize("options", [(), KNOWN, KNOWN[:2], KNOWN[2:]])
def test_a_cut_recording_misses_every_limit(cli, sent, kept, options):
    store(cli, sent[0], sent[1][: int(kept * len(sent[1]))])
    refused(cli, "x", *options)


@pytest.mark.parametrize(
    ("first", "last", "missing"), [(0, 0.5, 10), (0, 0.98, 1), (0.5, 1, 10), (0, 0.06, 19)]
)
def test_so_does_a_part_of_a_raw_file_of_known_length(cli, sent, first, last, missing):
    sent[1][int(first * len(sent[1])) : int(last * len(sent[1]))].tofile(cli.folder / "x.cf32")
    assert refused(cli, "x.cf32", "--rate", "1M", *KNOWN)["missing"] == missing


@pytest.mark.parametrize("options", [KNOWN, KNOWN[:2]])
def test_and_half_a_wav(cli, sent, options):
    wavfile.write(path := cli.folder / "x.wav", 1_000_000, sent[1].view(np.float32).reshape(-1, 2))
    os.truncate(path, path.stat().st_size // 2)
    refused(cli, "x.wav", *options)


def test_a_killed_writers_recording_passes_only_for_a_length_that_it_holds(cli, sent):
    document = json.loads(sent[0])
    document["global"]["semcom:unfinished"], document["annotations"][10:] = True, []
    store(cli, json.dumps(document), sent[1][: len(sent[1]) // 2])
    assert refused(cli, "x")["missing"] is None
    assert cli.json("link", "receive", "x", "--total", 10, "--max-lost", 0)["passed"]


def test_a_total_holds_against_the_annotations(cli, sent):
    store(cli, *sent)
    assert refused(cli, "x", "--total", 50)["missing"] == 30


@pytest.mark.parametrize("options", [(), KNOWN, KNOWN[:2]])
def test_bursts_lost_at_both_ends_of_a_whole_run_are_only_lost(cli, sent, options):
    samples, burst = sent[1].copy(), len(sent[1]) // TOTAL
    samples[:burst] = samples[-2 * burst :] = 0
    store(cli, sent[0], samples)
    result = cli.json("link", "receive", "x", *options, *LENIENT)
    assert (result["lost"], result["missing"], result["passed"]) == (3, 0, True) and not any(failures(cli))


def test_no_earlier_pass_survives_a_run_that_fails(cli, sent):
    store(cli, *sent)
    cli("link", "receive", "x", *LENIENT)
    assert "--force" in cli.error("link", "receive", "x", *LENIENT)
    cli.error("link", "receive", "absent.sigmf-meta", *LENIENT, "--force")
    assert failures(cli) == [True] * 3


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_live_receiver_that_is_stopped_early_fails_and_so_does_its_recording(cli, sent, number):
    address = free_address()
    command = *cli.program, "link", "receive", address, *KNOWN[:3], 400, *LENIENT
    command += "--record", "r.sigmf-meta", "-o", "r.csv", "--json"
    rows = cli.folder / "r.csv"
    with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
        socket.setsockopt(zmq.LINGER, 0)
        socket.bind(address)
        with subprocess.Popen(list(map(str, command)), cwd=cli.folder, stdout=subprocess.PIPE) as receiver:
            try:
                assert socket.poll(120_000, zmq.POLLOUT)
                socket.send(np.pad(sent[1], (0, 20_000)).tobytes())
                wait_until(lambda: rows.exists() and rows.read_text().count("\n") > TOTAL)
                assert "another command" in cli.error(
                    "link", "simulate", "drive:test", "-o", "r.csv", "--force"
                )
                receiver.send_signal(number)
                result = json.loads(receiver.communicate(timeout=60)[0])
            finally:
                receiver.kill()
    assert receiver.returncode == 1 and not result["passed"] and failures(cli) == [True] * 3
    assert result["received"] == TOTAL and result["missing"] > 300
    refused(cli, "r", "--force")
