import os

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

from semcom.datasets import Dataset
from semcom.errors import InputError
from semcom.io import shipped
from semcom.vision import Segmenter
from semcom.vision.examples import open_examples
from semcom.vision.scores import evaluate
from semcom_train.vision import training, weights
from semcom_train.vision.batches import Batches
from semcom_train.vision.optimiser import orthogonalise
from semcom_train.vision.pspnet import Level, PspNet
from semcom_train.vision.recipe import SegmenterRecipe, default_size
from semcom_train.vision.resnet import ResNet
from semcom_train.vision.weights import normalised
from toy_photos import CLASSES, photo, write_folder


@pytest.fixture
def examples(tmp_path):
    return open_examples(write_folder(tmp_path / "photos", range(6)), "train")


def train(recipe, examples, out, **options):
    return training.train(recipe, examples, out, "cpu", 1, **options)


def torch_labels(segmenter, image):
    network = PspNet(segmenter.card["network"], len(segmenter.classes), segmenter.size).eval()
    network.load_state_dict(load_file(segmenter.path.with_name("weights.safetensors")))
    with torch.no_grad():
        return functional.pixel_shuffle(network(normalised(image, segmenter.config)), 2).argmax(1).numpy()


def test_the_shipped_graph_and_weights_agree():
    segmenter, image = Segmenter(), Dataset(shipped.CAPTURES / "street").observed(0).image(0, 0)
    assert np.mean(segmenter.labels([image]) == torch_labels(segmenter, image)) > 0.9995


@pytest.mark.slow
def test_train_then_evaluate(cli, tmp_path):
    write_folder(tmp_path / "photos/train", range(20))
    write_folder(tmp_path / "photos/val", range(20, 25))
    card = cli.json("segment", "train", tmp_path / "photos", "-o", "m", "--steps", 300, "--threads", 1)
    assert card["command"] == "gr-semcom segment train photos --out m --steps 300 --threads 1"
    assert card["training"]["images"] == 20
    result = cli.json("segment", "evaluate", "photos", "--model", "m")
    assert result["images"] == 5
    assert result["iou"]["car"] > 0.9
    segmenter, image = Segmenter(tmp_path / "m"), photo(30)[0]
    assert np.mean(segmenter.labels([image]) == torch_labels(segmenter, image)) > 0.9995
    assert "--force" in cli.error("segment", "train", "photos", "-o", "m")

    reordered = open_examples(tmp_path / "photos", "train", ignore=["sky"])
    tuned = train(SegmenterRecipe(steps=1, start=str(tmp_path / "m")), reordered, tmp_path / "tuned")
    assert tuned.classes == CLASSES[1:]
    assert evaluate(tuned, reordered)["pixel_accuracy"] > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("stop", [4, 9])
def test_an_interrupted_training_ends_in_the_same_model(examples, tmp_path, monkeypatch, stop):
    whole = train(SegmenterRecipe(steps=10), examples, tmp_path / "whole")
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    batch, seen = Batches.__getitem__, []

    def interrupting(self, step):
        seen.append(step)
        if step == stop and seen.count(stop) == 1:
            raise KeyboardInterrupt
        return batch(self, step)

    monkeypatch.setattr(Batches, "__getitem__", interrupting)
    with pytest.raises(KeyboardInterrupt):
        train(SegmenterRecipe(steps=10), examples, tmp_path / "cut")
    with pytest.raises(InputError, match="other options or data"):
        train(SegmenterRecipe(steps=10, seed=1), examples, tmp_path / "cut")
    assert train(SegmenterRecipe(steps=10), examples, tmp_path / "cut").fingerprint == whole.fingerprint
    assert seen.count(0) == 1
    assert not (tmp_path / "cut.checkpoint").exists()


def test_a_time_budget_ends_the_training(examples, tmp_path):
    model = train(SegmenterRecipe(steps=10**6, minutes=0.005), examples, tmp_path / "m")
    assert 1 <= model.card["training"]["steps"] < 1000
    assert SegmenterRecipe(minutes=2).progress(10**6, 30) == 0.25


def test_the_loss_is_the_cross_entropy_of_the_scored_pixels(examples, monkeypatch):
    monkeypatch.setattr("semcom_train.vision.batches.HUE_SHARE", 0)
    network, batch = PspNet("narrow", 3, (96, 64)), Batches(examples, (96, 64), 2, 0)[0]
    cells = torch.full((2 * 32 * 48, 4), 255)
    cells[batch.cells] = batch.labels
    truth = functional.pixel_shuffle(cells.reshape(2, 32, 48, 4).permute(0, 3, 1, 2), 2)[:, 0]
    assert (truth == batch.images.flip(1).argmax(1))[truth != 255].all()  # moved together with the image
    expected = functional.cross_entropy(
        functional.pixel_shuffle(network(batch.images), 2), truth, ignore_index=255
    )
    assert training._loss(network, batch).item() == pytest.approx(expected.item(), 1e-4)


@pytest.mark.parametrize("bins", [1, 3, 6])
def test_a_pyramid_level_pools_and_enlarges_as_torch_does(bins):
    level, features = Level(4, 3, bins, 5, 10), torch.randn(2, 4, 5, 10)
    pooled = functional.adaptive_avg_pool2d(features, bins)
    mixed = functional.conv2d(pooled, level.mix.weight[..., None, None], level.mix.bias).relu()
    assert torch.allclose(level(features), functional.interpolate(mixed, (5, 10), mode="bilinear"), atol=1e-5)


def test_orthogonalising_evens_the_singular_values():
    matrix = torch.randn(40, 8, generator=torch.manual_seed(0)) * torch.logspace(0, 1.5, 8)
    assert (torch.linalg.svdvals(orthogonalise(matrix)) - 1).abs().max() < 0.35


@pytest.mark.parametrize(
    ("name", "published"),
    [("resnet18", 11_689_512), ("resnet34", 21_797_672), ("resnet50", 25_557_032), ("resnet101", 44_549_160)],
)
def test_resnets_have_their_published_sizes(name, published):
    with torch.device("meta"):
        network = PspNet(name, 5, (96, 64))
        assert network(torch.empty(2, 3, 64, 96)).shape == (2, 20, 32, 48)
    classifier = 1000 * (network.trunk.widths[-1] + 1)
    assert sum(parameter.numel() for parameter in network.trunk.parameters()) + classifier == published


@pytest.mark.slow
def test_a_resnet_trains_from_a_file_of_weights(examples, tmp_path):
    given, path = ResNet("resnet18").state_dict(), str(tmp_path / "imagenet.safetensors")
    save_file(given | {"fc.bias": torch.zeros(1000)}, path)
    model = train(SegmenterRecipe("resnet18", steps=1, pretrained=path), examples, tmp_path / "m")
    trained = load_file(model.path.with_name("weights.safetensors"))
    assert 0 < (trained["trunk.conv1.weight"] - given["conv1.weight"]).abs().max() < 1e-3
    with pytest.raises(InputError, match="does not fit"):
        weights.load_pretrained(PspNet("resnet34", 3, (64, 64)), path)


@pytest.mark.skipif("SEMCOM_TEST_HUB" not in os.environ, reason="SEMCOM_TEST_HUB is not set")
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_imagenet_weights_by_name_know_a_street(name, shared_data):
    from huggingface_hub import hf_hub_download

    from semcom.vision.config import SegmenterConfig

    network = PspNet(name, 3, (64, 64)).eval()
    weights.load_pretrained(network, f"timm/{name}.a1_in1k")
    published = load_file(hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors"))
    photos = open_examples(shared_data / "photos/train", "all")
    images = torch.cat([normalised(photos[n][0], SegmenterConfig(CLASSES)) for n in range(170, 360, 20)])
    with torch.no_grad():
        logits = functional.linear(
            network.trunk(images)[-1].mean((2, 3)), published["fc.weight"], published["fc.bias"]
        )
    cab, street_sign, traffic_light = 468, 919, 920
    assert {cab, street_sign, traffic_light} & set(logits.mean(0).topk(5).indices.tolist())


def test_default_sizes():
    assert [default_size(size) for size in [(320, 160), (1920, 1080), (10, 10)]] == [
        (320, 160),
        (384, 192),
        (64, 64),
    ]
