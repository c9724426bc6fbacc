"""What commit 529dfba wrote still opens, with the values that were put in. Only released names are used.

`make_529dfba.py` says what was put in, and the folder `given` keeps the part that is too long to repeat.
"""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pmt
import pytest
import zmq
from gnuradio import semcom
from PIL import Image

import toy_photos
from graphs import Graph, free_address
from semcom.beam.instant import Instant
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.datasets import Dataset
from semcom.link.budget import LinkBudget
from semcom.link.decoder import Decoder
from semcom.link.measurements import measure
from semcom.link.model import LinkModel
from semcom.modem import Synchroniser
from semcom.recording import open_recording
from semcom.vision import Masks, Segmenter
from waiting import wait_until

GAPS_M = [[3, 16], [1, 9], [12, 7]]
BUDGET = LinkBudget(60, 2.2, 4, 30)


@pytest.fixture
def old(tmp_path):
    """A copy, so that no fault can change the originals."""
    return shutil.copytree(Path(__file__).with_name("529dfba"), tmp_path / "old")


@pytest.fixture
def context():
    context = zmq.Context()
    context.linger, context.rcvtimeo = 0, 200_000
    yield context
    context.destroy()


def message(path):
    return pmt.deserialize_str(path.read_bytes())


def predictions(old):
    return [json.loads(line) for line in (old / "messages/predictions.jsonl").read_text().splitlines()]


def test_a_burst(old):
    synchroniser = Synchroniser()
    (burst,) = synchroniser.push(np.fromfile(old / "burst.cf32", np.complex64)) + synchroniser.flush()
    assert (burst.run, burst.number, burst.fingerprint) == (5, 0, 7)
    assert burst.payload == pytest.approx([1, 0.5j, -1 - 1j], abs=0.02)


def test_a_link_budget(old):
    assert LinkBudget.load(old / "budget.json") == BUDGET


def test_a_link_model(old):
    model = LinkModel.load(old / "link-model")
    assert (model.config.budget, model.config.messages, model.config.max_distance_m) == (BUDGET, 16, 16)
    assert np.array_equal(model.constellation, np.load(old / "link-model/constellation.npy"))
    for method in ("map", "neural"):
        decided = Decoder(model, method).decode(model.constellation, snr_db=25)
        assert decided.distance_m.tolist() == list(range(1, 17))


def test_a_recording(old, cli):
    model, found = LinkModel.load(old / "link-model"), list(measure(open_recording(old / "recording")))
    assert [(truth.burst, list(truth.distances_m)) for truth, _ in found] == list(enumerate(GAPS_M))
    assert {burst.fingerprint for _, burst in found} == {model.fingerprint}
    heard = cli.json("link", "receive", old / "recording.sigmf-meta", "--model", old / "link-model")
    assert (heard["sent"], heard["lost"], heard["scored"], heard["bler"]) == (3, 0, 6, 0)


def test_a_dataset(old):
    dataset = Dataset(old / "dataset")
    for name, values in np.load(old / "given/sequence-1.npz").items():
        part, field = name.split(".")
        precision = 1e-3 if field == "path_vertices_m" else 1e-6  # they are stored as float16
        np.testing.assert_allclose(getattr(getattr(dataset, part)(1), field), values, precision, err_msg=name)
    observed, description = dataset.observed(1), dataset.description
    assert np.array_equal(observed.image(0, 0), Image.open(old / "given/near-0.jpg"))
    assert [observed.label_map(0, frame).sum() for frame in range(4)] == [16 * 32, 0, 16 * 32, 0]
    assert dataset.truth(1).instance_map(1, 3).shape == (32, 64)
    assert (len(dataset.sequences), description.held_out, description.beams) == (5, (4,), 16)
    assert [(camera.name, camera.size) for camera in description.cameras] == [
        ("near", (64, 32)),
        ("far", (64, 32)),
    ]
    assert (description.array.elements, tuple(description.array.position_m)) == (16, (0, -9, 3))
    assert (description.classes, description.link.subcarriers) == (("road", "vehicle", "water"), 8)


@pytest.mark.slow
def test_a_feature_selection(old, cli):
    pytest.importorskip("torch")
    options = "--method", "paper", "--selection", old / "selection.json", "--steps", 1, "--out", "model"
    made = cli.json("beam", "train", old / "dataset", *options)
    assert (made["inputs"], made["classes"]) == (["position", "masks"], ["vehicle"])


def test_packed_masks(old):
    masks = Masks.unpack((old / "masks.bin").read_bytes())
    planes = np.zeros((2, 6, 8), bool)
    planes[0, 1:5, 2:7], planes[0, 2, 4], planes[1, :, 0] = True, False, True
    assert masks.classes == ("vehicle", "pole") and np.array_equal(masks.planes, planes)


def test_a_segmenter(old):
    segmenter, (image, labels) = Segmenter(old / "segmenter"), toy_photos.photo(30)
    assert segmenter.classes == ("sky", "road", "car")
    assert np.mean(segmenter.labels([image])[0] == labels) > 0.99


def test_a_track_model_predicts_as_it_did(old):
    step = Predictor(old / "track-model").step(Instant(0.0, ["a", "b"], [[0, -2, 1.6], [0, 5, 1.6]]))
    assert step.top(1).tolist() == [[8], [8]]
    assert step.probability.max(1) == pytest.approx([0.5307, 0.5811], abs=1e-3)


def test_a_scene_model_fed_old_positions_and_masks_predicts_as_it_did(old):
    assert BeamModel.load(old / "scene-model").config.method == "scene"
    predictor, graph = semcom.beam_predictor(str(old / "scene-model"), live=False), Graph()
    got, then = graph.collect(predictor, "predictions"), predictions(old)
    graph.start()
    try:
        for name in ("positions-0", "masks-0", "masks-1", "positions-1", "masks-2", "masks-3"):
            predictor._post(pmt.intern(name.partition("-")[0]), message(old / f"messages/{name}.pmt"))
        wait_until(lambda: len(got()) == len(then))
    finally:
        graph.stop()
        graph.wait()
    best = json.loads((old / "given/best-beams.json").read_text())
    assert np.mean([beam in now["beams"][:3] for now, beam in zip(got(), best, strict=True)]) > 0.8
    for now, was in zip(got(), then, strict=True):
        assert now["cameras"] and now["beams"][0] == was["beams"][0]
        for key in was.keys() - {"beams", "cameras"}:
            assert np.asarray(now[key]).tolist() == pytest.approx(was[key], abs=0.01), key


@pytest.mark.slow
def test_predictions_steer_an_array_as_json_and_as_pmts(old, cli, context):
    (cli.folder / "kit.py").write_text("beams = 64\ndef set_beam(index): pass")
    socket, first = context.socket(zmq.REQ), predictions(old)[0]
    socket.bind(address := free_address())
    frames = [(old / "messages/predictions.jsonl").read_bytes().splitlines()[0]]
    frames += [(old / "messages/predictions-0.pmt").read_bytes()]
    with ThreadPoolExecutor() as pool:
        done = pool.submit(cli, "beam", "control", "--array", "kit.py", "--lockstep", "--from", address)
        slots = []
        for time_s, frame in zip((0, 10), frames, strict=True):
            socket.send_multipart([json.dumps({"time_s": time_s}).encode(), frame])
            slots += socket.recv_json()["slots"]
        socket.send(b"")
        summary = socket.recv_json()
        done.result()
    assert [(each["user"], each["predicted"], each["beam"]) for each in slots] == [
        (str(first["user"]), first["beams"][0], first["beams"][0])
    ] * 2
    assert summary["malformed"] == 0


@pytest.mark.slow
def test_a_reading_is_sent_as_it_was_and_can_be_transmitted_again(old, cli, context):
    frame, model = (old / "messages/readings.json").read_bytes(), ("--model", old / "link-model")
    client, feed = context.socket(zmq.SUB), context.socket(zmq.XPUB)
    client.subscribe(b"")
    client.connect(address := free_address())
    cli("link", "receive", old / "recording.sigmf-meta", *model, "--track", "-o", address)
    now = client.recv_json()
    assert now["distance_m"] == GAPS_M[0]
    for key, was in json.loads(frame).items():
        assert now[key] == pytest.approx(was, abs=1 if "_db" in key or "_hz" in key else 1e-5, rel=0.01), key

    feed.bind(address := free_address())
    with ThreadPoolExecutor() as pool:
        done = pool.submit(cli, "link", "transmit", address, *model, "--to", "again.sigmf-meta")
        feed.recv()
        feed.send(frame)
        feed.send(b"")
        done.result()
    notes = open_recording(cli.folder / "again.sigmf-meta").annotations
    assert [gap for note in notes for gap in note.distances_m] == GAPS_M[0]
