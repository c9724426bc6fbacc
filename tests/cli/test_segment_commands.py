import json
import shutil

import numpy as np
import pytest
from PIL import Image

import toy_street
from semcom.datasets import encode_image, write_dataset
from semcom.errors import InputError
from semcom.io import shipped
from semcom.vision import Masks
from semcom.vision.examples import open_examples
from semcom.vision.scores import confusion, scores
from toy_photos import CLASSES, photo, write_folder, write_graph, write_video

OWN = ("--model", "own.onnx", "--classes", "sky,road,car")


@pytest.fixture
def folder(tmp_path):
    write_graph(tmp_path / "own.onnx")
    return write_folder(tmp_path / "photos")


def test_scores_by_hand():
    truth, predicted = np.array([0, 0, 0, 1, 1, 255]), np.array([0, 0, 1, 1, 2, 0])
    result = scores(confusion(truth, predicted, 3), "abc")
    assert result["pixel_accuracy"] == 3 / 5
    assert result["iou"] == {"a": 2 / 3, "b": 1 / 3}
    assert result["mean_iou"] == 1 / 2


def test_evaluate_matches_classes_by_name(cli, folder):
    assert cli.json("segment", "evaluate", folder, *OWN)["iou"] == {"sky": 1, "road": 1, "car": 1}
    swapped = cli.json("segment", "evaluate", folder, *OWN[:3], "road,sky,car", "--ignore", "road")
    truth = np.array([photo(seed)[1] for seed in range(3)])
    assert swapped["iou"] == {"sky": 0, "car": 1}
    assert swapped["pixel_accuracy"] == np.sum(truth == 2) / np.sum(truth != 1)
    assert "none of the model's" in cli.error("segment", "evaluate", folder, *OWN[:3], "a,b,c")


def test_run_writes_labels_masks_and_previews(cli, folder, tmp_path):
    result = cli.json("segment", "run", folder, *OWN, "--masks", "car", "--preview", "-o", "out")
    out, (image, truth) = tmp_path / "out", photo(1)
    assert np.array_equal(Image.open(out / "labels/1.png"), truth)
    assert np.array_equal(Masks.unpack((out / "masks/1.masks").read_bytes()).planes, [truth == 2])
    assert Image.open(out / "previews/1.png").width > 2 * image.shape[1]
    jpeg_bytes = sum(len(encode_image(photo(seed)[0], 75)) for seed in range(3))
    assert result["bytes_ratio"] == jpeg_bytes / sum(path.stat().st_size for path in out.glob("masks/*"))
    assert "--force" in cli.error("segment", "run", folder, *OWN, "-o", "out")
    cli("segment", "run", folder / "images/2.png", *OWN, "-o", "out", "--force")
    assert [path.name for path in out.glob("*/*")] == ["2.png"]


def test_run_takes_videos(cli, folder, tmp_path):
    (tmp_path / "clips").mkdir()
    write_video(tmp_path / "clips/north.MP4", [photo(seed)[0] for seed in range(4)])
    assert cli.json("segment", "run", "clips/north.MP4", *OWN, "-o", "out")["images"] == 4
    assert np.mean(photo(3)[1] == np.array(Image.open(tmp_path / "out/labels/north/000003.png"))) > 0.95
    write_video(tmp_path / "clips/south.mkv", [photo(9)[0]] * 2)
    assert cli.json("segment", "run", "clips", *OWN)["images"] == 6
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "clips/north.MP4").read_bytes()[:500])
    assert "check it in a player" in cli.error("segment", "run", "cut.mp4", *OWN)


def test_evaluate_warns_when_the_labels_have_no_names(cli, folder):
    assert not cli("segment", "evaluate", folder, *OWN).stderr
    (folder / "classes.txt").unlink()
    assert "no class names" in cli("segment", "evaluate", folder, *OWN).stderr
    assert not cli("segment", "evaluate", folder, *OWN, "--label-classes", "sky,road,car").stderr


def test_a_taught_segmenter_is_scored_on_vehicles_against_all_else(cli, folder, tmp_path):
    (tmp_path / "m").mkdir()
    write_graph(tmp_path / "m/segmenter.onnx")
    about = {"configuration": {"classes": ["background", "background", "vehicle"]}, "teacher": {}}
    (tmp_path / "m/card.json").write_text(json.dumps({"format_version": 1, "kind": "segmenter", **about}))
    assert cli.json("segment", "evaluate", folder, "--model", "m")["iou"] == {"background": 1, "vehicle": 1}
    assert "none of the" in cli.error(
        "segment", "evaluate", folder, "--model", "m", "--label-classes", "a,b,c"
    )


def test_a_copy_of_the_shipped_segmenter_warns_of_other_pictures(cli, folder, tmp_path):
    shutil.copytree(shipped.MODELS / "street-segmenter", tmp_path / "copy")
    assert "copy knows only the simulated street" in cli("segment", "run", folder, "--model", "copy").stderr
    write_dataset(tmp_path / "data", toy_street.description(1), [toy_street.episode(0)])
    assert not cli("segment", "run", "data", "--model", "copy").stderr


def test_run_replaces_no_true_labels(cli, folder, tmp_path):
    other = write_folder(tmp_path / "other")
    shutil.rmtree(other / "images")
    assert "holds other things" in cli.error("segment", "run", folder, *OWN, "-o", other, "--force")
    assert "holds the input" in cli.error("segment", "run", folder, *OWN, "-o", folder, "--force")


def test_training_does_not_replace_its_own_data(cli, folder):
    pytest.importorskip("torch")
    (folder / "card.json").write_text("{}")
    assert "holds the input" in cli.error("segment", "train", folder, "-o", folder, "--force")


def test_run_says_what_it_leaves_out(cli, folder):
    write_video(folder / "images/clip.mp4", [photo(0)[0]])
    (folder / "images/a.heic").touch()
    (folder / "more").mkdir()
    said = cli("segment", "run", folder, *OWN).stderr
    assert "1 videos" in said and "1 .heic" in said and "such as more" in said


def test_a_datasets_held_out_frames_are_not_for_training(tmp_path):
    write_dataset(tmp_path / "data", toy_street.description(3), map(toy_street.episode, range(3)))
    train, test = (open_examples(tmp_path / "data", part) for part in ("train", "test"))
    assert (len(train), len(test)) == (20, 10)
    assert np.array_equal(test[0][1], toy_street.episode(2).truth.label_map(0, 0))
    assert not {image.tobytes() for image, _ in train} & {image.tobytes() for image, _ in test}


def test_folders_as_people_keep_them(tmp_path):
    root = write_folder(tmp_path / "Train", named=False)
    write_folder(tmp_path / "VAL", [7], named=False)
    images, labels = (root / "images").rename(root / "Images"), (root / "labels").rename(root / "Masks")
    (images / "._0.png").write_bytes(b"left by a Mac")
    (images / "Thumbs.db").touch()
    Image.open(labels / "0.png").convert("RGB").save(labels / "0.png")
    palette = Image.open(labels / "1.png")
    palette.putpalette([9, 9, 200, 0, 90, 0, 250, 0, 0])
    palette.save(labels / "1.png")
    (labels / "1.png").rename(labels / "1_L.PNG")
    exif = Image.Exif()
    exif[0x0112] = 6  # a viewer turns it clockwise
    Image.open(images / "2.png").rotate(90, expand=True).save(images / "2.png", exif=exif)
    examples = open_examples(tmp_path, "train")
    assert examples.classes == ("0", "1", "2")
    for found, seed in zip([*examples, *open_examples(tmp_path, "test")], (0, 1, 2, 7), strict=True):
        assert all(map(np.array_equal, found, photo(seed)))


def test_ignored_and_merged_classes(folder):
    examples = open_examples(folder / "images", "all", folder / "labels", "sky,thing,thing", ["0"])
    assert examples.classes == ("thing",)
    assert np.array_equal(examples[0][1], np.where(photo(0)[1] == 0, 255, 0))


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("labels/0.png", photo(0)[0], "in colour"),
        ("labels/0.png", photo(0)[1].T, "64x96 and its image 96x64"),
        ("labels/0.png", photo(0)[1] + 1, "value 3, which has no name"),
        ("labels/9.png", photo(0)[1], "no image of the same name"),
        ("labels/0.bmp", photo(0)[1], "remove one"),
        ("images/0.jpg", photo(0)[0], "remove one"),
    ],
)
def test_spoiled_folders_are_refused(folder, name, pixels, message):
    Image.fromarray(pixels).save(folder / name)
    with pytest.raises(InputError, match=message):
        list(open_examples(folder, "all", classes=CLASSES))
