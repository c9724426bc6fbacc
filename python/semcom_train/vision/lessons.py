"""A site's own frames, model-labelled by a teacher for the small segmenter to learn from."""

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
from semcom.vision.resizing import resize_image, size_of
from semcom.vision.segmenter import Picture
from semcom.vision.sources import Images
from semcom_train.runtime import choose_device
from semcom_train.vision.recipe import SegmenterRecipe, Teaching
from semcom_train.vision.sharpening import sharpen
from semcom_train.vision.teacher import Teacher

KEPT_PIXELS = 640 * 480  # larger frames are scaled down, though not below the network's size


def prepare(
    images: Images,
    teaching: Teaching,
    recipe: SegmenterRecipe,
    device: str = "auto",
    threads: int | None = None,
) -> tuple[LabelledImages, dict[str, Any]]:
    """The examples, and what the model's card says of their labels."""
    torch.set_num_threads(threads or torch.get_num_threads())
    teacher = Teacher(teaching.teacher, teaching.vehicles, choose_device(device))
    pixels = max(KEPT_PIXELS, math.prod(recipe.size or ()))
    frames = sample(images, teaching.frames, pixels, recipe.seed)
    asked = tqdm(frames, "Labelling", unit=" images", disable=None, leave=False)
    name = Path(teaching.teacher).resolve().name if Path(teaching.teacher).is_dir() else teaching.teacher
    about: dict[str, Any] = {"name": name}
    if teacher.detects:
        sharpened = sharpen(frames, [teacher.boxes(frame) for frame in asked], teaching.confidence)
        labels = sharpened.labels
        about |= {"boxes": sharpened.boxes, "outlined": sharpened.outlined}
    else:
        labels = [teacher.mask(frame).astype(np.uint8) for frame in asked]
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


def sample(images: Images, count: int, pixels: int, seed: int) -> list[Picture]:
    """One from each of `count` equal stretches. A fixed stride could meet only one of a dataset's cameras."""
    edges = np.linspace(0, len(images), min(count, len(images)) + 1).round().astype(int)
    chosen = set(np.random.default_rng(seed).integers(edges[:-1], edges[1:]).tolist())
    passed = tqdm(images, "Reading", unit=" images", disable=None, leave=False)
    return [_shrunk(read(), pixels) for number, (_, read) in enumerate(passed) if number in chosen]


def _shrunk(image: Picture, pixels: int) -> Picture:
    width, height = size_of(image)
    scale = min(1, math.sqrt(pixels / (width * height)))
    return resize_image(image, (math.ceil(width * scale), math.ceil(height * scale)))
