"""A site's own frames, model-labelled by a teacher or by their background, for the segmenter to learn."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from semcom.errors import require
from semcom.vision.config import TAUGHT_CLASSES
from semcom.vision.examples import LabelledImage, LabelledImages
from semcom.vision.resizing import resize_image, resize_labels, size_of
from semcom.vision.segmenter import Picture
from semcom.vision.sources import Images
from semcom_train.runtime import choose_device
from semcom_train.vision import movers
from semcom_train.vision.movers import Movers
from semcom_train.vision.recipe import DEFAULT_PIXELS, SegmenterRecipe, Teaching
from semcom_train.vision.sharpening import sharpen
from semcom_train.vision.teacher import Teacher

KEPT_PIXELS = 640 * 480  # larger frames are scaled down, though not below the network's size
BACKGROUND_FRAMES = 400  # that are read, even where the teacher is to label fewer
TESTED_FRAMES = 16  # on which the teacher is compared with the background
BUSY_SHARE = 0.0005  # of a frame that must be edges that move, for the frame to be one of those
MIN_BUSY_FRAMES = 8
KNOWN_SHARE = 0.75  # of what moves, for the teacher to be trusted


def prepare(
    images: Images,
    teaching: Teaching,
    recipe: SegmenterRecipe,
    device: str = "auto",
    threads: int | None = None,
) -> tuple[LabelledImages, dict[str, Any]]:
    """The examples, and what the model's card says of their labels.

    The teacher labels them, unless the cameras are fixed and it misses much of what moves before them.
    """
    torch.set_num_threads(threads or torch.get_num_threads())
    teacher = Teacher(teaching.teacher, teaching.vehicles, choose_device(device))
    pixels = max(KEPT_PIXELS, math.prod(recipe.size or ()))
    frames = sample(images, max(teaching.frames, BACKGROUND_FRAMES), pixels, recipe.seed)
    name = Path(teaching.teacher).resolve().name if Path(teaching.teacher).is_dir() else teaching.teacher
    about: dict[str, Any] = {"name": name}
    # The background cannot tell one class of vehicle from another.
    moving = {} if teaching.vehicles else _traffic(frames, math.prod(recipe.size or (DEFAULT_PIXELS,)))
    if moving:
        about["known_share"] = _known_share(teacher, teaching, frames, moving)
    if moving and about["known_share"] < KNOWN_SHARE:
        frames, labels = [frames[number] for number in moving], [each.labels for each in moving.values()]
        about["labels"] = "background"
    else:
        frames = [frames[number] for number in _spread(len(frames), teaching.frames, recipe.seed)]
        labels, counts = _taught(teacher, frames, teaching.confidence)
        about |= counts
    about["images_with_vehicles"] = sum(bool((each == 1).any()) for each in labels)
    require(
        about["images_with_vehicles"],
        f"{teaching.teacher} finds no vehicle in {len(frames)} images: give some with traffic, "
        "a lower --confidence or another teacher",
    )
    items = [
        LabelledImage(f"image {number}", partial(np.asarray, frame), partial(np.asarray, labels[number]))
        for number, frame in enumerate(frames)
    ]
    return LabelledImages(items, TAUGHT_CLASSES), about


def _taught(
    teacher: Teacher, frames: list[Picture], confidence: float
) -> tuple[list[Picture], dict[str, int]]:
    asked = tqdm(frames, "Labelling", unit=" images", disable=None, leave=False)
    if not teacher.detects:
        return [teacher.mask(frame).astype(np.uint8) for frame in asked], {}
    sharpened = sharpen(frames, [teacher.boxes(frame) for frame in asked], confidence)
    return sharpened.labels, {"boxes": sharpened.boxes, "outlined": sharpened.outlined}


def _traffic(frames: list[Picture], pixels: int) -> dict[int, Movers]:
    """By frame, in maps of up to so many pixels. Empty unless most are fixed cameras' and some are busy."""
    moving = movers.find([_shrunk(frame, pixels) for frame in frames])
    return moving if len(moving) > len(frames) / 2 and len(_busy(moving)) >= MIN_BUSY_FRAMES else {}


def _busy(moving: dict[int, Movers]) -> list[int]:
    return [number for number, each in moving.items() if each.edges.mean() >= BUSY_SHARE]


def _known_share(
    teacher: Teacher, teaching: Teaching, frames: list[Picture], moving: dict[int, Movers]
) -> float:
    """How much of what moves the teacher takes for a vehicle or a person, in a few frames."""
    busy, known = _busy(moving), []
    for place in _spread(len(busy), min(teaching.frames, TESTED_FRAMES), seed=0):
        found = teacher.road_users(frames[busy[place]], teaching.confidence).astype(np.uint8)
        edges = moving[busy[place]].edges
        known.append(resize_labels(found, size_of(edges))[edges])
    return round(float(np.concatenate(known).mean()), 3)


def sample(images: Images, count: int, pixels: int, seed: int) -> list[Picture]:
    """Up to `count` images, spread over all, of up to so many pixels."""
    chosen = set(_spread(len(images), count, seed))
    passed = tqdm(images, "Reading", unit=" images", disable=None, leave=False)
    return [_shrunk(read(), pixels) for number, (_, read) in enumerate(passed) if number in chosen]


def _spread(total: int, count: int, seed: int) -> list[int]:
    """One from each of `count` equal stretches. A fixed stride could meet only one of a dataset's cameras."""
    edges = np.linspace(0, total, min(count, total) + 1).round().astype(int)
    return list(np.random.default_rng(seed).integers(edges[:-1], edges[1:]).tolist())


def _shrunk(image: Picture, pixels: int) -> Picture:
    width, height = size_of(image)
    scale = min(1, math.sqrt(pixels / (width * height)))
    return resize_image(image, (math.ceil(width * scale), math.ceil(height * scale)))
