from dataclasses import replace

import numpy as np
import pytest

import toy_street
from semcom.beam.evaluate import evaluate, predict
from semcom.beam.instant import Instant
from semcom.beam.methods.feature_selection import Selection
from semcom.beam.predictor import Predictor
from semcom.datasets import Dataset, encode_labels, write_dataset
from semcom.errors import InputError

torch = pytest.importorskip("torch")

from semcom_train.beam import paper, selection  # noqa: E402
from semcom_train.beam.paper_network import semantic_module  # noqa: E402

pytestmark = pytest.mark.slow

FRAMES = 24


def episode(seed):
    """Only the location tells the beam, and only the near camera's vehicle mask tells who is blocked."""
    rng, toy = np.random.default_rng(seed), toy_street.episode(seed, FRAMES)
    bus = rng.integers(0, 2, FRAMES)
    labels = np.full((2, FRAMES, 32, 64), 3, np.uint8)
    labels[0, bus == 1, 8:24, 16:48] = 1
    labels[1, :, :8] = 0
    blocked = bus[toy.observed.frame]
    return replace(
        toy,
        observed=replace(
            toy.observed, labels=[[encode_labels(each) for each in camera] for camera in labels]
        ),
        truth=replace(
            toy.truth,
            beam=3 + 5 * toy.observed.user,
            blocked=blocked,
            blocked_ahead=np.tile(blocked[:, None], 36),
        ),
    )


def written(folder, held_out_seed=5):
    description = toy_street.description(6, classes=("road", "vehicle", "water", "sky"))
    write_dataset(folder, description, map(episode, [*range(5), held_out_seed]))
    return Dataset(folder)


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    return written(tmp_path_factory.mktemp("paper") / "street")


class InProcess:
    """Stands in for the pool, and is interrupted after `patience` jobs."""

    def __init__(self, monkeypatch, patience=None):
        self.jobs, self.patience = [], patience
        monkeypatch.setattr(selection, "Pool", self)

    def __call__(self, scheduler, workers, shared):
        self.shared = shared
        return self

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass

    def map(self, function, jobs):
        for index, job in enumerate(jobs):
            if len(self.jobs) == self.patience:
                raise KeyboardInterrupt
            self.jobs.append(job)
            yield index, function(job, *self.shared)


@pytest.mark.parametrize(
    ("task", "size", "first"),
    [
        ("beam", (320, 640), (16, 40, 80)),
        ("beam", (80, 160), (16, 10, 20)),
        ("blockage", (80, 160), (16, 40, 80)),
    ],
)
def test_the_semantic_modules_have_the_shapes_of_table_1(task, size, first):
    module, masks = semantic_module(task, 4, size == (320, 640)), torch.zeros(1, 4, *size)
    assert module[: 2 if task == "beam" else 1](masks).shape[1:] == first
    assert module(masks).shape[1:] == (8, 5, 10)


def test_the_networks_learn_both_tasks_and_run_without_a_camera_or_a_position(street, tmp_path):
    model = paper.train(street, tmp_path / "model", ["Location", "vehicle"], steps=45)
    scores = evaluate(street, model)
    assert scores["top1"] > 0.95
    assert min(row["accuracy"] for row in scores["blockage"]) > 0.95
    training = model.card["training"]
    curve = training["curves"]["beam"]
    assert training["kept_step"]["beam"] == curve["step"][np.argmax(curve["top1"])]
    predictor = Predictor(model)
    assert predictor.step(Instant(0, [])).probability.shape == (0, 16)
    result = predictor.step(Instant(1, ["a"], np.full((1, 2), np.nan)))
    assert result.silent == ("near", "far")
    assert result.probability.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("features", "full_size", "inputs", "size"),
    [
        (["past_beam"], False, ("past_beam",), None),
        (["vehicle", "road"], True, ("masks",), (640, 320)),
    ],
)
def test_any_features_make_a_model(street, tmp_path, features, full_size, inputs, size):
    model = paper.train(street, tmp_path / "model", features, full_size=full_size, steps=1)
    assert (model.config.inputs, model.config.mask_size) == (inputs, size)
    assert predict(street, model, [5]).blockage.shape == (2 * FRAMES, 37)


def test_a_selection_resumes_and_owes_nothing_to_held_out_data(street, tmp_path, monkeypatch):
    options = {"tasks": ["beam"], "limit": 2, "features": ["road", "location", "water"], "steps": 2}
    whole = InProcess(monkeypatch)
    expected = selection.select(street, tmp_path / "whole.json", **options)
    assert expected.empty == ("water",)
    assert not any("water" in job.features for job in whole.jobs)
    other, out = written(tmp_path / "other", held_out_seed=99), tmp_path / "cut.json"
    first = InProcess(monkeypatch, patience=2)
    with pytest.raises(KeyboardInterrupt):
        selection.select(other, out, **options)
    second = InProcess(monkeypatch)
    selection.select(other, out, **options)
    assert first.jobs + second.jobs == whole.jobs
    assert out.read_text() == (tmp_path / "whole.json").read_text()
    with pytest.raises(InputError, match="differs in its steps"):
        selection.select(other, out, **options | {"steps": 3})
    assert Selection.read(out).steps == 2


def test_the_commands_select_the_feature_that_each_task_needs_and_train_on_them(street, cli):
    arguments = "--features", "location,vehicle", "--max-features", 1, "--steps", 25, "--workers", 1
    tasks = cli.json("beam", "select", street.folder, *arguments)["tasks"]
    assert {task: each["features"] for task, each in tasks.items()} == {
        "beam": ["location"],
        "blockage": ["vehicle"],
    }
    arguments = "--method", "paper", "--selection", "selection.json", "--steps", 2, "--out", "model"
    made = cli.json("beam", "train", street.folder, *arguments)
    assert (made["method"], made["inputs"], made["classes"]) == ("paper", ["position", "masks"], ["vehicle"])
    assert Selection.read(cli.folder / "model" / "selection.json").searches["beam"].features == ("location",)


def test_bad_requests_are_named(street, cli, tmp_path):
    assert "--method paper" in cli.error("beam", "train", street.folder, "--full-size", "--out", "model")
    with pytest.raises(InputError, match=r"no feature 'sidewalk'.*location, past_beam, road"):
        paper.train(street, tmp_path / "model")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="no selection"):
        selection.select(street, tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "mine"
