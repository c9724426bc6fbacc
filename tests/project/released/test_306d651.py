"""What commit 306d651 wrote still opens, with the values that it read. Only released names are used.

`make_306d651.py` says what was put in. The folder `given` keeps the items, and `read` what came back. The
formats that did not change after 529dfba are in `test_529dfba.py`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import zmq

from graphs import free_address
from semcom.beam.instant import Instant
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.measurements import measure
from semcom.recording import open_recording, replay

HERE = Path(__file__).parent
#: Each is a model and a recording of it. `gap` and the positions are on the stream, `speed` is a table in
#: m/s, and the rest are tensor models. `vector` and `picture` have a side file, and `long` takes two bursts.
TRACKED = ("gap", "speed", "position", "position-qam")
TENSORS = ("vector", "class", "picture", "long")
#: What the receiver estimates of the channel is not stored, so a better receiver may differ a little.
CHANNEL_ESTIMATES = ("snr_db", "power_dbfs", "noise_dbfs", "cfo_hz")


@pytest.fixture
def old(tmp_path):
    """A copy, so that no fault can change the originals."""
    return shutil.copytree(HERE / "306d651", tmp_path / "old")


def read_json(path):
    return json.loads(path.read_text())


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_holds(now, then, where=""):
    """Every value of `then` is in `now`, which may have more keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}/{key} is gone"
            assert_holds(now[key], value, f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{where}/{index}")
    elif where.endswith(CHANNEL_ESTIMATES):
        assert now == pytest.approx(then, abs=1), where
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-3, abs=1e-5 if where.endswith("_s") else 1e-4), where
    else:
        assert now == then, where


def with_earlier_graphs(folder, model):
    """A beam model's folder, filled up with the files that it shares with 529dfba's `model`."""
    for path in (HERE / "529dfba" / model).iterdir():
        if not (folder / path.name).exists():
            shutil.copy(path, folder)
    return folder


@pytest.mark.parametrize("name", TRACKED + TENSORS)
def test_a_model_reads_its_recording_as_it_did(old, cli, name):
    """The model is found by the recording's note of it, and the scores need the truth that is stored."""
    options = ["--track"] if name in TRACKED else []
    summary = cli.json("link", "receive", old / f"{name}.sigmf-meta", "-o", "rows.jsonl", *options)
    assert_holds(read_rows(cli.folder / "rows.jsonl"), read_rows(old / f"read/{name}.jsonl"))
    then = read_json(old / f"read/{name}.json")
    del then["source"]  # the recording's path
    assert_holds(summary, then)
    assert (summary["lost"], summary["scored"]) == (0, len(np.load(old / f"given/{name}.npy")))


@pytest.mark.parametrize("name", TRACKED + TENSORS)
def test_a_model_sends_the_samples_that_it_did(old, cli, name):
    """So a receiver of that release can read today's transmitter."""
    then = open_recording(old / f"{name}.sigmf-meta")
    items = old / f"given/{name}.npy"
    options = ["--model", old / f"{name}-model", "--sender", then.annotations[0].run]
    if then.info["semcom:waveform"] == "stream":
        options += ["--interval", 0.001]
    else:
        options += ["--per-burst", len(np.load(items)) // len(then.annotations)]
    cli("link", "transmit", items, "--to", "again.sigmf-meta", *options)
    now = open_recording(cli.folder / "again.sigmf-meta")
    one_step = 2**-7 if name == "long" else 2**-15  # of the integers in which they are stored
    np.testing.assert_allclose(samples_of(now), samples_of(then), atol=2 * one_step)


def samples_of(recording):
    return np.concatenate([chunk.samples for chunk in replay(recording, 500e3)])


def test_the_stream_in_python(old):
    found = list(measure(open_recording(old / "gap.sigmf-meta")))
    assert [truth.distances_m[0] for truth, _ in found] == [3, 16, 1, 9, 12, 7]
    assert [(burst.run, burst.number) for _, burst in found] == [(7, count) for count in range(6)]


def test_a_tensor_model_in_python(old):
    codec, then = TensorCodec(old / "vector-model"), np.load(old / "read/vector-codec.npz")
    symbols, _ = codec.encode(np.load(old / "given/vector.npy"))
    np.testing.assert_allclose(symbols, then["symbols"], atol=1e-5)
    np.testing.assert_allclose(codec.decode(symbols, 3.0), then["decoded_at_3_db"], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["position", "vector"])
def test_a_reading_is_published_as_it_was(old, cli, name):
    with zmq.Context() as context, context.socket(zmq.SUB) as client:
        client.linger, client.rcvtimeo = 0, 200_000
        client.subscribe(b"")
        client.connect(address := free_address())
        cli("link", "receive", old / f"{name}.sigmf-meta", "-o", address)
        assert_holds(client.recv_json(), read_json(old / f"messages/{name}.json"))


def test_a_recording_whose_writer_was_killed(old):
    recording = open_recording(old / "unfinished.sigmf-meta")
    (note,) = recording.annotations
    assert (note.sample, note.length, note.run, note.burst, note.distances_m) == (10, 50, 7, 3, (12.0,))
    assert samples_of(recording).tolist() == [0.25 - 0.5j] * 100


def test_a_site_file(old):
    folder = with_earlier_graphs(old / "site-model", "scene-model")
    config, then = BeamModel.load(folder).config, read_json(old / "read/site.json")
    np.testing.assert_allclose([each.projection for each in config.cameras], then["projections"], atol=1e-9)
    assert [(each.name, each.size) for each in config.cameras] == [("near", (320, 160)), ("far", (320, 160))]
    assert (config.array.elements, config.array.boresight_deg) == (64, 120)
    assert config.site.street_heading_deg == 30
    assert config.site.beam_deg == (None, *range(-62, 63, 2))
    for key, values in read_json(folder / "site.json")["street"].items():
        assert getattr(config.site.street, key).tolist() == values, key
    step = Predictor(folder).step(Instant(0.0, ["a", "b"], then["users_m"]))
    np.testing.assert_allclose(step.probability, then["probability"], atol=1e-3)


def test_a_beam_model_with_learnt_patterns(old):
    folder = with_earlier_graphs(old / "patterns-model", "track-model")
    patterns = BeamModel.load(folder).patterns()
    assert np.array_equal(patterns.stored(), np.load(folder / "patterns.npy").real)
