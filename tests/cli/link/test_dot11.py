import json
import shutil
import subprocess

import numpy as np
import pytest
from scipy.signal import resample_poly

from semcom.link.codecs.dot11.frames import broadcast, has_right_fcs

pytestmark = pytest.mark.slow

MODEL = "--model", "dot11"
RATES = 6, 9, 12, 18, 24, 36, 48, 54
FRAMES = [(broadcast(bytes(range(10 * n)), 7, n).hex(), rate) for n, rate in enumerate(RATES)]


def write(cli, frames, name="frames.jsonl"):
    lines = (json.dumps({"bytes": data, "rate_mbps": rate}) + "\n" for data, rate in frames)
    (cli.folder / name).write_text("".join(lines))
    return name


def read(cli, name="heard.jsonl"):
    rows = map(json.loads, (cli.folder / name).read_text().splitlines())
    return [(row["bytes"], row["rate_mbps"]) for row in rows]


def counts(summary):
    return summary["sent"], summary["received"], summary["lost"]


def transmit(cli, frames, *options):
    cli("link", "transmit", write(cli, frames), *MODEL, "--to", "air.sigmf-meta", *options)
    return np.fromfile(cli.folder / "air.sigmf-data", np.complex64)


def test_frames_of_every_rate_and_the_greatest_length_come_back(cli):
    frames = [*FRAMES, *((broadcast(bytes(4059), 7, 9).hex(), rate) for rate in (6, 54))]
    transmit(cli, frames)
    assert json.loads((cli.folder / "air.sigmf-meta").read_text())["global"]["core:sample_rate"] == 20e6
    summary = cli.json("link", "receive", "air.sigmf-meta", "-o", "heard.jsonl", "-o", "heard.pcap")
    assert read(cli) == frames
    assert counts(summary) == (10, 10, 0) and (summary["scored"], summary["failed"]) == (10, 0)
    cli("link", "simulate", "heard.pcap", *MODEL, "--snr", 35, "-o", "again.jsonl")
    assert read(cli, "again.jsonl") == frames
    assert "--force" in cli.error("link", "receive", "air.sigmf-meta", "-o", "heard.pcap")
    assert ".pcap" in cli.error("link", "receive", "air.sigmf-meta", "-o", "heard.npy")


def test_frames_that_are_received_with_another_model_are_named(cli):
    transmit(cli, FRAMES).tofile(cli.folder / "air.cf32")
    assert "such as dot11" in cli("link", "receive", "air.cf32", "--rate", "20M").stderr


def test_a_frame_with_a_wrong_fcs_is_sent_and_counted_and_gives_no_reading(cli):
    frames = [FRAMES[0], (FRAMES[1][0][:-8] + "00000000", 6), FRAMES[2]]
    assert (
        "no right FCS" in cli("link", "transmit", write(cli, frames), *MODEL, "--to", "air.sigmf-meta").stderr
    )
    summary = cli.json("link", "receive", "air.sigmf-meta", "-o", "heard.jsonl")
    assert read(cli) == frames[::2]
    assert counts(summary) == (3, 2, 1) and summary["failed"] == 1


def test_a_simulation_and_its_replay_score_frames_that_are_lost_or_alike(cli):
    hardy, frail = (FRAMES[0][0], 6), (FRAMES[7][0], 54)
    source = write(cli, [frail, hardy, hardy, frail, FRAMES[1], hardy, frail])
    options = "--snr", 12, "--record", "air.sigmf-meta", "-o", "heard.jsonl"
    summary = cli.json("link", "simulate", source, *MODEL, *options)
    assert read(cli) == [hardy, hardy, FRAMES[1], hardy]
    assert counts(summary) == (7, 4, 3) and (summary["scored"], summary["errors"]) == (4, 0)
    assert summary["payload_snr_db"] == pytest.approx(12, abs=1.5)
    assert json.loads((cli.folder / "air.sigmf-meta").read_text())["global"]["core:sample_rate"] == 20e6
    for truth in ((), ("--truth", source)):
        replayed = cli.json("link", "receive", "air.sigmf-meta", *truth, "--max-failure-rate", 0.1, status=1)
        assert counts(replayed) == (7, 4, 3) and replayed["with_lost"]["failure_rate"] == 3 / 7


def test_frames_that_were_never_detected_and_other_stations_frames_shift_nothing(cli):
    transmit(cli, FRAMES[2:]).tofile(cli.folder / "raw.cf32")
    truth = write(cli, [*FRAMES[:4], *FRAMES[5:]], "truth.jsonl")
    summary = cli.json(
        "link", "receive", "raw.cf32", *MODEL, "--rate", "20M", "--truth", truth, "-o", "heard.jsonl"
    )
    assert counts(summary) == (7, 5, 2) and (summary["strays"], summary["errors"]) == (1, 0)
    assert read(cli) == FRAMES[2:]


@pytest.mark.parametrize(("rate", "times"), [("20M", 2), ("40M", 2), ("10M", 1), ("1M", 1)])
def test_the_channels_width_is_found_in_a_raw_file(cli, rate, times):
    samples = np.pad(transmit(cli, FRAMES[:5]), 500)
    resample_poly(samples, times, 1).astype(np.complex64).tofile(cli.folder / "raw.cf32")
    cli("link", "receive", "raw.cf32", *MODEL, "--rate", rate, "-o", "heard.jsonl")
    assert read(cli) == FRAMES[:5]


def test_frames_at_a_recordings_very_end_and_behind_one_that_is_cut_off_are_found(cli):
    samples = transmit(cli, [(broadcast(bytes(4000), 7, 0).hex(), 6), *FRAMES[:2]])
    samples = np.trim_zeros(np.delete(samples, np.s_[1000:108_000]), "b")
    samples.tofile(cli.folder / "raw.cf32")
    summary = cli.json("link", "receive", "raw.cf32", *MODEL, "--rate", "20M", "-o", "heard.jsonl")
    assert read(cli) == FRAMES[:2] and summary["damaged"]


def test_frames_are_taken_live_and_from_the_test_drive(cli):
    lines = json.dumps({"bytes": FRAMES[0][0]}) + "\nnonsense\n"
    assert "no frame" in cli("link", "transmit", "-", *MODEL, "--to", "live.sigmf-meta", input=lines).stderr
    cli("link", "receive", "live.sigmf-meta", "-o", "heard.jsonl")
    assert read(cli) == FRAMES[:1]
    weak, strong = (
        cli.json("link", "simulate", "drive:test", *MODEL, "--total", 20, "--snr", db) for db in (-6, 8)
    )
    assert (counts(weak), counts(strong)) == ((20, 0, 20), (20, 20, 0))


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_tshark_finds_every_fcs_good(cli):
    transmit(cli, FRAMES)
    cli("link", "receive", "air.sigmf-meta", "-o", "heard.pcap", "-o", "heard.jsonl")
    fields = "wlan.fcs.status", "radiotap.datarate", "wlan.seq", "wlan.ta", "frame.time_epoch"
    command = ["tshark", "-nr", "heard.pcap", "-o", "wlan.check_checksum:TRUE", "-Tfields"]
    command += [f"-e{field}" for field in fields]
    lines = subprocess.run(command, cwd=cli.folder, capture_output=True, text=True, check=True).stdout
    rows = [line.split("\t") for line in lines.splitlines()]
    assert [row[:4] for row in rows] == [
        ["1", str(rate), str(n), "02:00:00:00:00:07"] for n, rate in enumerate(RATES)
    ]
    times_s = [json.loads(line)["time_s"] for line in (cli.folder / "heard.jsonl").read_text().splitlines()]
    assert [float(row[4]) for row in rows] == pytest.approx(times_s, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("wifi/conducted-6", 20),
        ("wifi/conducted-12", 19),
        ("wifi/conducted-24", 19),
        ("wifi/conducted-48", 16),
        ("wifi/radiated-19.5", 5),
        ("iq/wifi_20M", 46),
    ],
)
def test_a_real_radios_captures_give_their_frames(cli, shared_data, name, least):
    capture = shared_data / f"{name}.ci16"
    summary = cli.json("link", "receive", capture, *MODEL, "--rate", "20M", "-o", "heard.jsonl")
    frames = read(cli)
    assert summary["received"] == len(frames) >= least
    assert all(has_right_fcs(bytes.fromhex(data)) for data, _ in frames)
