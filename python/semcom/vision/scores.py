"""Pixel accuracy and intersection over union, pooled over all labelled pixels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from semcom.array_types import IntArray
from semcom.datasets import UNLABELLED
from semcom.errors import require
from semcom.vision.config import TAUGHT_CLASSES, VEHICLES
from semcom.vision.examples import LabelledImages
from semcom.vision.resizing import size_of
from semcom.vision.segmenter import Segmenter


def evaluate(segmenter: Segmenter, examples: LabelledImages) -> dict[str, Any]:
    """At each label map's own size. Classes match by name; one that the segmenter lacks is missed."""
    names = _as_taught(examples.classes) if "teacher" in segmenter.card else examples.classes
    classes = list(dict.fromkeys([*names, *segmenter.classes]))
    require(
        set(names) & set(segmenter.classes),
        f"the data's classes ({', '.join(examples.classes)}) are none of the model's "
        f"({', '.join(segmenter.classes)}): give the model's names with --label-classes",
    )
    merged = np.full(256, UNLABELLED, np.uint8)
    merged[: len(names)] = [classes.index(name) for name in names]
    renumbered = np.array([classes.index(name) for name in segmenter.classes])
    counts = np.zeros((len(classes), len(classes)), np.int64)
    for image, truth in tqdm(examples, "Scoring", unit=" images", disable=None, leave=False):
        (predicted,) = segmenter.labels([image], size_of(truth))
        counts += confusion(merged[truth], renumbered[predicted], len(classes))
    return {"images": len(examples), **scores(counts, classes)}


def _as_taught(classes: Sequence[str]) -> Sequence[str]:
    """Cars, buses and the like are `vehicle`, all else `background`. Without those, nothing matches."""
    if not set(classes) & set(VEHICLES):
        return classes
    background, vehicle = TAUGHT_CLASSES
    return [vehicle if name in VEHICLES else background for name in classes]


def confusion(truth: IntArray, predicted: IntArray, classes: int) -> IntArray:
    """Pixels by true class, then by predicted class."""
    labelled = truth != UNLABELLED
    cells = truth[labelled].astype(np.int64) * classes + predicted[labelled]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def scores(counts: IntArray, classes: Sequence[str]) -> dict[str, Any]:
    """`iou` and `share` cover the classes that truly occur, and `mean_iou` is their mean."""
    require(counts.sum(), "no pixel is labelled: check the label maps, and what is ignored")
    right, true, predicted = counts.diagonal(), counts.sum(1), counts.sum(0)
    present = np.flatnonzero(true)
    iou = {classes[n]: float(right[n] / (true[n] + predicted[n] - right[n])) for n in present}
    return {
        "pixels": int(true.sum()),
        "pixel_accuracy": float(right.sum() / true.sum()),
        "mean_iou": float(np.mean(list(iou.values()))),
        "iou": iou,
        "share": {classes[n]: float(true[n] / true.sum()) for n in present},
    }
