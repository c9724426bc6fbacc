"""`segment train`, `segment evaluate` and `segment run`."""

import importlib.util
import re
import shlex
from pathlib import Path
from typing import Any

import click

from semcom.cli.link.train import device_option, require_torch
from semcom.cli.output import (
    FOLDER,
    PATH,
    force_option,
    json_option,
    print_json,
    print_table,
    seed_option,
    warn,
)
from semcom.errors import InputError, redacted, require

NETWORKS = ("narrow", "resnet18", "resnet34", "resnet50", "resnet101")
DEFAULT_TEACHER = "PekingU/rtdetr_v2_r18vd"


def _size(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9]\d{0,3})\s*[x×X,]\s*([1-9]\d{0,3})\s*", text)
    if match is None:
        raise InputError(f"{text!r} is no size: give the width and the height, as in 320x160")
    return int(match[1]), int(match[2])


def _names(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(name.strip() for text in texts for name in text.split(",") if name.strip()))


model_option = click.option(
    "--model", default="street-segmenter", help="A shipped name, a model folder, or your own ONNX file."
)
class_map_option = click.option(
    "--classes", metavar="FILE|NAMES", help="Names the outputs of your own ONNX file."
)
labels_option = click.option(
    "--labels", type=PATH, help="The label maps' folder, where DATA holds only images."
)
ignore_option = click.option(
    "--ignore", multiple=True, callback=_names, metavar="CLASSES", help="Names or numbers that mean no class."
)


@click.command()
@click.argument("data", type=PATH)
@click.option("--out", "-o", type=FOLDER, required=True, help="The model folder to write.")
@labels_option
@click.option("--classes", metavar="FILE|NAMES", help="Names the label maps' values.  [default: DATA's]")
@ignore_option
@click.option(
    "--teacher",
    is_flag=False,
    flag_value=DEFAULT_TEACHER,
    metavar="[NAME|DIR]",
    help=f"A pretrained detector or segmenter, which labels DATA.  [alone: {DEFAULT_TEACHER}]",
)
@click.option(
    "--vehicles",
    multiple=True,
    callback=_names,
    metavar="CLASSES",
    help="The teacher's classes that are vehicles.  [default: car, bus, truck, ...]",
)
@click.option("--frames", type=int, help="The most that the teacher labels.  [default: 400]")
@click.option("--confidence", type=float, help="The least score of a teacher's box.  [default: 0.7]")
@click.option("--network", type=click.Choice(NETWORKS, case_sensitive=False), default="narrow")
@click.option("--pretrained", metavar="NAME|FILE", help="ImageNet weights, such as timm/resnet18.a1_in1k.")
@click.option("--from", "start", metavar="MODEL", help="Go on from this segmenter's network and weights.")
@click.option(
    "--size", callback=_size, metavar="WxH", help="The network's input.  [default: near the images']"
)
@click.option("--steps", type=int, help="Stop after this many batches.  [default: 2000, without --minutes]")
@click.option("--minutes", type=float, help="Fit the training into this much time.")
@click.option("--batch", type=int, default=4, help="Images in a step.")
@click.option("--threads", type=click.IntRange(1, 256), help="[default: one for each core]")
@device_option
@seed_option
@force_option
@json_option
def train(
    data: Path,
    out: Path,
    labels: Path | None,
    classes: str | None,
    ignore: list[str],
    teacher: str | None,
    threads: int | None,
    device: str,
    force: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Train a segmenter on a dataset, or on a folder with images/ and labels/.

    With --teacher it learns `vehicle` with no labels, from a folder of images, a video or a dataset.
    Where the cameras are fixed and the teacher misses much of what moves, their background gives the labels.
    A dataset's held-out sequences are left out. Run the same command again to go on after an interruption.
    """
    require_torch()
    from semcom.io.cards import check_destination
    from semcom.vision.examples import open_examples
    from semcom.vision.sources import is_simulated, open_images
    from semcom_train.vision.recipe import SegmenterRecipe, Teaching

    given = {key: settings.pop(key) for key in ("vehicles", "frames", "confidence")}
    given = {key: value for key, value in given.items() if value not in (None, [])}
    recipe = SegmenterRecipe(**settings)
    check_destination(out, force)
    for given_path in filter(None, (data, labels)):
        inside = given_path.expanduser().resolve().is_relative_to(out.resolve())
        require(not inside, f"{out} holds the input: name another folder")
    card: dict[str, Any] = {"simulated": is_simulated(data), "command": _command()}
    if teacher is None:
        require(not given, f"--{next(iter(given), '')} is for a teacher: add --teacher")
        examples = open_examples(data, "train", labels, classes, ignore, warn=warn)
    else:
        require(
            not (labels or classes or ignore),
            "--teacher makes the labels: leave out --labels, --classes and --ignore",
        )
        require(
            importlib.util.find_spec("transformers"),
            "--teacher needs transformers: install the `teacher` extra, gr-semcom[teacher]",
        )
        teaching = Teaching(teacher, **given)
        images = open_images(data, "train", out, warn)

        from semcom_train.vision import lessons

        examples, card["teacher"] = lessons.prepare(images, teaching, recipe, device, threads)
        click.echo(_teacher_summary(card["teacher"], len(examples)), err=True)

    from semcom_train.vision import training

    model = training.train(recipe, examples, out, device, threads, force, **card)
    folder = shlex.quote(str(out.resolve()))
    if as_json:
        print_json({"folder": str(out), **model.card})
    elif teacher is None:
        click.echo(f"Wrote {out}. Score it with: gr-semcom segment evaluate DATA --model {folder}")
    else:
        click.echo(
            f"Wrote {out}. See its work with: gr-semcom segment run DATA --model {folder} --preview -o DIR"
        )


def _teacher_summary(about: dict[str, Any], images: int) -> str:
    if about.get("labels") == "background":
        return (
            f"{about['name']} knows only {about['known_share']:.0%} of what passes these fixed cameras. "
            f"So the background labelled {images} images: what moves, less shadows and people, is a vehicle."
        )
    found = f"{about['name']} found vehicles in {about['images_with_vehicles']} of {images} images."
    if "boxes" not in about:
        return found
    return f"{found} The background gave an outline to {about['outlined']} of its {about['boxes']} boxes."


def warn_if_simulated(model: str, classes: str | None) -> None:
    """For pictures that are not known to be simulated."""
    from semcom.vision import Segmenter

    if Segmenter(model, classes).simulated:
        warn(
            f"{model} knows only the simulated street, and misses the vehicles in real "
            "pictures: train a segmenter on yours with `segment train IMAGES --teacher`"
        )


def _command() -> str:
    """What was typed, with paths cut to their last part so that a card can be shared."""
    context = click.get_current_context()
    words = ["gr-semcom", "segment", "train"]
    for option in context.command.params:
        value = context.params[str(option.name)]
        if value and value != option.default and option.name not in ("force", "as_json"):
            if isinstance(value, tuple):  # a size
                text = "x".join(map(str, value))
            elif isinstance(value, list):
                text = ",".join(map(str, value))
            else:
                text = str(value)
            text = redacted(text)
            if Path(text).is_absolute():
                text = Path(text).name
            if isinstance(option, click.Option):
                words.append(option.opts[0])
            words.append(text)
    return shlex.join(words)


@click.command()
@click.argument("data", type=PATH)
@model_option
@class_map_option
@labels_option
@click.option(
    "--label-classes",
    metavar="FILE|NAMES",
    help="Names the label maps' values.  [default: DATA's, else the model's]",
)
@ignore_option
@click.option("--all", "everything", is_flag=True, help="Score all of a dataset, not only what is held out.")
@json_option
def evaluate(
    data: Path,
    model: str,
    classes: str | None,
    labels: Path | None,
    label_classes: str | None,
    ignore: list[str],
    everything: bool,
    as_json: bool,
) -> None:
    """Score a segmenter on a dataset's held-out sequences, or on a folder with images/ and labels/.

    --json gives images, pixels, pixel_accuracy, mean_iou, and iou and share by class, pooled over labelled
    pixels.
    """
    from semcom.vision import Segmenter, scores
    from semcom.vision.examples import open_examples

    segmenter = Segmenter(model, classes)
    part = "all" if everything else "test"
    examples = open_examples(data, part, labels, label_classes, ignore, segmenter.config.classes, warn)
    if not examples.named and not all(map(str.isdecimal, examples.classes)):
        first = ", ".join(f"{value} as {name}" for value, name in enumerate(segmenter.config.classes[:3]))
        warn(
            f"{data} has no class names, so its values are read in the model's order, starting with {first}: "
            "if that is wrong, so are the scores; name them with --label-classes or in classes.txt"
        )
    result = scores.evaluate(segmenter, examples)
    if missing := [name for name in result["iou"] if name not in segmenter.classes]:
        warn(f"the model has no class {', '.join(missing)}, so those pixels count as wrong")
    if as_json:
        print_json(result)
        return
    print_table(
        [(name, result["share"][name], iou) for name, iou in result["iou"].items()], ("Class", "Share", "IoU")
    )
    click.echo(
        f"\nPixel accuracy {result['pixel_accuracy']:.2%} and mean IoU {result['mean_iou']:.3f}, "
        f"over the labelled pixels of {result['images']} images."
    )


@click.command()
@click.argument("source", type=PATH)
@click.option("--out", "-o", type=FOLDER, help="The folder to write.  [default: only print figures]")
@model_option
@class_map_option
@click.option(
    "--masks",
    "chosen",
    multiple=True,
    callback=_names,
    metavar="CLASSES",
    help="Pack these classes' masks as a camera would, and count the bytes.",
)
@click.option("--size", callback=_size, metavar="WxH", help="Of the masks.  [default: the network's]")
@click.option("--preview", is_flag=True, help="Also write each image beside its classes in colour.")
@click.option("--held-out", is_flag=True, help="Take only a dataset's held-out sequences.")
@force_option
@json_option
def run(
    source: Path,
    out: Path | None,
    model: str,
    classes: str | None,
    chosen: list[str],
    size: tuple[int, int] | None,
    preview: bool,
    held_out: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Segment an image, a video, a folder of either, or a dataset.

    The shipped model knows only the simulated street. For photographs, train one or bring your own.

    A video needs the video extra. It writes classes.txt and labels/, with masks/ and previews/ if asked.
    --json gives images, ms_per_image and share by class, and with --masks the means mask_bytes and
    jpeg_bytes, and bytes_ratio.
    """
    from semcom.plots.labels import save_preview
    from semcom.vision import Segmenter, labelling
    from semcom.vision.sources import is_simulated, open_images

    segmenter = Segmenter(model, classes)
    images = open_images(source, "test" if held_out else "all", out, warn)
    result = labelling.label_all(
        segmenter, images, out, chosen, size, save_preview if preview else None, force
    )
    if not is_simulated(source):
        warn_if_simulated(model, classes)
    if as_json:
        print_json(result)
        return
    print_table(result["share"].items(), ("Class", "Share"))
    click.echo(f"\n{result['images']} images, {result['ms_per_image']:.1f} ms each.")
    if chosen:
        click.echo(
            f"The masks take {result['mask_bytes']:.0f} bytes an image: {result['bytes_ratio']:.1f} times "
            f"fewer than the {result['jpeg_bytes']:.0f} of a quality-75 JPEG."
        )
    if out:
        click.echo(f"Wrote {out}.")
