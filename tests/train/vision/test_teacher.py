import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import toy_site
import toy_street
from semcom.datasets import write_dataset
from semcom.errors import InputError
from semcom.io.pictures import Page
from semcom.vision import Segmenter
from semcom.vision.sources import open_images
from toy_photos import photo, write_folder, write_video

transformers = pytest.importorskip("transformers")
from semcom_train.vision import lessons  # noqa: E402
from semcom_train.vision.recipe import SegmenterRecipe, Teaching  # noqa: E402
from semcom_train.vision.teacher import Teacher  # noqa: E402

LABELS = {0: "person", 1: "Car, auto", 2: "tractor"}
SIZE = {"height": 64, "width": 64}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """The Hugging Face client has by now chosen its own folder, and keeps it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def trunk(kind, stages):
    return kind(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=stages)


def answer(layer, *values):
    layer.weight.data.zero_()
    layer.bias.data[:] = torch.tensor(values)


def saved(folder, network, processor):
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """It always finds a car in the middle, of half the picture's width and height."""
    small = dict.fromkeys(["encoder_layers", "decoder_layers", "num_queries"], 1)
    config = transformers.DetrConfig(
        backbone_config=trunk(transformers.ResNetConfig, [4]), d_model=16, id2label=LABELS, **small
    )
    network = transformers.DetrForObjectDetection(config)
    answer(network.class_labels_classifier, 0, 3, 0, 0)
    answer(network.bbox_predictor.layers[-1], 0, 0, 0, 0)
    processor = transformers.DetrImageProcessorPil(size=SIZE)
    return saved(tmp_path_factory.mktemp("teachers") / "middle", network, processor)


@pytest.mark.slow
def test_a_segmenter_learns_from_a_video_with_no_labels(cli, tmp_path, detector):
    write_video(tmp_path / "site.mp4", [photo(seed)[0] for seed in range(12)])
    options = ("--frames", 6, "--steps", 40, "--threads", 1)
    card = cli.json("segment", "train", "site.mp4", "--teacher", detector, "-o", "m", *options)
    assert card["teacher"] == {"name": "middle", "boxes": 6, "outlined": 0, "images_with_vehicles": 6}
    assert card["training"]["images"] == 6
    segmenter = Segmenter(tmp_path / "m")
    assert segmenter.classes == ("background", "vehicle")
    assert not segmenter.simulated
    bias = load_file(tmp_path / "m/weights.safetensors")["head.bias"].view(2, 4).mean(1)
    assert bias.softmax(0)[1] == pytest.approx(0.21, abs=0.05)  # from the rounded box's share
    assert "through --teacher" in cli.error("segment", "train", "site.mp4", "-o", "other")


def lesson(pictures, teacher, **teaching):
    images = [("", picture.copy) for picture in pictures]
    return lessons.prepare(images, Teaching(teacher, **teaching), SegmenterRecipe())


def test_the_background_labels_what_the_teacher_misses(detector):
    frames, masks = toy_site.filmed(0, lefts=(40, 84))
    examples, about = lesson(frames, detector, frames=8)
    assert about["labels"] == "background" and about["known_share"] < lessons.KNOWN_SHARE
    vehicles = np.array([labels == 1 for _, labels in examples])
    assert (vehicles & masks).sum() / (vehicles | masks).sum() > 0.9
    examples, about = lesson(frames, detector, frames=8, vehicles=["car"])
    assert len(examples) == about["boxes"] == 8


def test_a_teacher_that_finds_what_moves_is_trusted(detector):
    examples, about = lesson(toy_site.filmed(0, lefts=(25, 47))[0], detector, frames=8)
    assert about["known_share"] > 0.95 and len(examples) == about["boxes"] == 8


@pytest.mark.slow
def test_boxes_are_in_pixels_and_asked_for_once(detector, monkeypatch):
    expected = [[24, 16, 72, 48, np.exp(3) / (np.exp(3) + 3)]]
    assert np.allclose(Teacher(detector).boxes(photo(0)[0]), expected)
    monkeypatch.delattr(Teacher, "_run_network")
    assert np.allclose(Teacher(detector).boxes(photo(0)[0]), expected)
    assert not len(Teacher(detector, ["Tractor"]).boxes(photo(0)[0]))


def test_the_default_teachers_kind_of_network_is_understood(tmp_path):
    config = transformers.RTDetrV2Config(
        backbone_config=trunk(transformers.RTDetrResNetConfig, [2, 3, 4]),
        encoder_in_channels=[8] * 3,
        decoder_in_channels=[16] * 3,
        **dict.fromkeys(["d_model", "encoder_hidden_dim", "encoder_ffn_dim", "decoder_ffn_dim"], 16),
        decoder_layers=2,
        num_queries=2,
        id2label=LABELS,
    )
    network = transformers.RTDetrV2ForObjectDetection(config)
    answer(network.model.decoder.class_embed[-1], -9, 0, -9)
    name = saved(tmp_path, network, transformers.RTDetrImageProcessorPil(size=SIZE))
    text = (tmp_path / "config.json").read_text()
    assert "RTDetrV2For" in text
    (tmp_path / "config.json").write_text(text.replace("RTDetrV2For", "RtDetrV2For"))  # as it is published
    teacher = Teacher(name)
    assert teacher.boxes(photo(0)[0])[:, 4].tolist() == [0.5, 0.5]


def test_a_segmenter_teaches_its_own_outlines(tmp_path):
    pytest.importorskip("transformers", "5.27")  # in 5.20 its processor needs torchvision
    torch.manual_seed(0)
    config = transformers.SegformerConfig(
        hidden_sizes=[8] * 4,
        depths=[1] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=8,
        id2label=LABELS,
    )
    network = transformers.SegformerForSemanticSegmentation(config)
    name = saved(tmp_path / "teacher", network, transformers.SegformerImageProcessorPil(size=SIZE))
    images = open_images(write_folder(tmp_path / "photos", [0]))
    examples, _ = lessons.prepare(images, Teaching(name), SegmenterRecipe())
    segments = transformers.pipeline("image-segmentation", name)(Image.fromarray(photo(0)[0]))
    (car,) = [each["mask"] for each in segments if each["label"] == LABELS[1]]
    assert 0 < examples[0][1].mean() < 1
    assert np.array_equal(examples[0][1], np.array(car) > 0)


def test_a_segmenter_of_objects_teaches_their_masks(tmp_path):
    small = dict.fromkeys(["encoder_layers", "num_queries"], 1)
    config = transformers.Mask2FormerConfig(
        backbone_config=trunk(transformers.ResNetConfig, [1, 2, 3, 4]),
        **dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"], 32),
        decoder_layers=2,
        id2label=LABELS,
        **small,
    )
    network = transformers.Mask2FormerForUniversalSegmentation(config)
    answer(network.class_predictor, 0, 9, 0, 0)
    answer(network.model.pixel_level_module.decoder.mask_projection, *[1] * 32)
    answer(
        network.model.transformer_module.decoder.mask_predictor.mask_embedder.layers[-1].layers[0], *[1] * 32
    )
    name = saved(tmp_path, network, transformers.Mask2FormerImageProcessorPil(size=SIZE))
    assert Teacher(name).mask(photo(0)[0]).sum() == 96 * 64
    assert not Teacher(name, ["person"]).mask(photo(0)[0]).any()


def test_held_out_frames_do_not_reach_the_teacher(tmp_path):
    write_dataset(tmp_path / "data", toy_street.description(3), map(toy_street.episode, range(3)))
    assert {name[:5] for name, _ in open_images(tmp_path / "data", "train")} == {"00000", "00001"}
    write_folder(tmp_path / "photos/train", [0, 1])
    write_folder(tmp_path / "photos/val", [2])
    assert [name for name, _ in open_images(tmp_path / "photos", "train")] == ["0", "1"]


def test_frames_are_spread_over_the_time_and_the_cameras():
    images = [("", lambda n=n: np.full((20, 40, 3), n, np.uint8)) for n in range(200)]
    frames = lessons.sample(images, 20, 200, seed=0)
    numbers = np.array([frame[0, 0, 0] for frame in frames])
    assert (numbers // 10).tolist() == list(range(20))
    assert set(numbers % 2) == {0, 1}
    assert frames[0].shape == (10, 20, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ("--vehicles", "tram"),
            "no class tram: choose its vehicles with --vehicles, from auto, car, person",
        ),
        (("--confidence", 0.95), "finds no vehicle in 3 images"),
        (("--frames", 0), "1 to 2,000 frames"),
        (("--classes", "a,b"), "--teacher makes the labels"),
    ],
)
def test_bad_options_are_refused(cli, tmp_path, detector, options, message):
    write_folder(tmp_path / "photos")
    assert message in cli.error("segment", "train", "photos", "--teacher", detector, "-o", "m", *options)
    assert not (tmp_path / "m").exists()


def test_what_is_no_teacher_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot load the teacher"):
        Teacher(str(tmp_path))
    transformers.ResNetConfig(architectures=["ResNetForImageClassification"]).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="give an object detector or a segmenter"):
        Teacher(str(tmp_path))


@pytest.mark.slow
def test_detr_finds_the_passing_car_at_night(shared_data):
    boxes = Teacher("facebook/detr-resnet-50").boxes(Page(shared_data / "photos/night/1506.jpg").rgb())
    sure = boxes[boxes[:, 4] > 0.9]
    assert sure[np.argmax(sure[:, 2] - sure[:, 0]), :4] == pytest.approx([297, 50, 373, 76], abs=4)


@pytest.mark.slow
def test_headlamps_at_night_do_not_discredit_detr(shared_data):
    images = open_images(shared_data / "photos/night")
    _, about = lessons.prepare(images, Teaching("facebook/detr-resnet-50", frames=3), SegmenterRecipe())
    assert about["known_share"] > 0.85 and about["boxes"]
