"""The samples that the paper's networks learn from, held in memory so that they can travel to a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.feature_selection import IMAGES
from semcom.beam.methods.paper import AUXILIARY, BEAM
from semcom.beam.model import BeamConfig
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay
from semcom.datasets import UNLABELLED, Dataset, Observed
from semcom.errors import require
from semcom.vision import Segmenter, predicted_labels
from semcom.vision.resizing import Size, resize_image, resize_labels

MAX_BYTES = 8 << 30
MIN_SAMPLES = 20


@dataclass(frozen=True, eq=False)
class Samples:
    classes: tuple[str, ...]  # by their value in `labels`
    beams: int
    labels: NDArray[np.uint8]  # (frames, cameras, height, width)
    frame: IntArray  # (samples,), rising
    position_m: FloatArray  # (samples, 3), as reported
    past_beam: IntArray
    outcomes: Outcomes
    gps_error_m: FloatArray | None = None  # (samples, 3), where it is simulated
    images: NDArray[np.uint8] | None = None  # (frames, height, width, cameras × 3)

    def labelled(self, task: str) -> NDArray[np.bool_]:
        if task == BEAM:
            return self.outcomes.beam >= 0
        if self.outcomes.blocked is None:
            return np.zeros(len(self.frame), bool)
        return np.asarray((self.outcomes.blocked >= 0).any(1))

    def shown(self) -> list[str]:
        """The classes with a pixel anywhere."""
        counts = sum((np.bincount(frame.ravel(), minlength=256) for frame in self.labels), np.zeros(256))
        return [name for name, count in zip(self.classes, counts, strict=False) if count]

    def pictures(self, frames: IntArray, features: Sequence[str]) -> NDArray[Any]:
        """(frames, channels, height, width), camera by camera and within each in the order of `features`."""
        if IMAGES in features and self.images is not None:
            return (self.images[frames] / np.float32(255)).transpose(0, 3, 1, 2)
        labels = self.labels[frames]
        values = [self.classes.index(name) for name in features if name not in AUXILIARY]
        masks = np.empty((len(frames), *labels.shape[2:], labels.shape[1] * len(values)), bool)
        for channel, (camera, value) in enumerate(product(range(labels.shape[1]), values)):
            masks[..., channel] = labels[:, camera] == value
        return masks.astype(np.float32).transpose(0, 3, 1, 2)  # channels last, as the convolutions want them


def class_names(dataset: Dataset, segmenter: Segmenter | None) -> tuple[str, ...]:
    if segmenter is not None:
        return segmenter.classes
    return dataset.description.classes[:UNLABELLED] if "observed.labels" in dataset.contents else ()


def divided(dataset: Dataset, validation: float, seed: int) -> tuple[list[int], list[int]]:
    """The sequences to train on and to validate with. Those held out are in neither."""
    free = [index for index in dataset.sequences if index not in dataset.description.held_out]
    require(
        len(free) >= 2,
        f"{dataset.folder} has {len(free)} sequences that are not held out: "
        "give one to train on and one to validate with, or more",
    )
    order, count = np.random.default_rng(seed).permutation(free).tolist(), round(validation * len(free)) or 1
    return sorted(order[count:]), sorted(order[:count])


def check_labels(dataset: Dataset, task: str, training: Samples, validation: Samples) -> None:
    counts = [int(each.labelled(task).sum()) for each in (training, validation)]
    require(
        counts[0] >= MIN_SAMPLES and counts[1],
        f"{dataset.folder} has {counts[0]} samples with a {task} label to learn from and {counts[1]} to "
        f"validate with: give {MIN_SAMPLES} and 1, or more",
    )


def read_samples(
    dataset: Dataset, sequences: list[int], segmenter: Segmenter | None, size: Size | None
) -> Samples:
    """With the segmenter's masks, or else the dataset's own. With no `size`, with none."""
    description, classes = dataset.description, class_names(dataset, segmenter) if size else ()
    replay = Replay(dataset, BeamConfig("paper", description.beams or 1, tuple(AUXILIARY.values())))
    observed = [dataset.observed(sequence) for sequence in sequences]
    starts = np.cumsum([0, *(each.frames for each in observed)])
    size = size or (1, 1)
    labels = _room((starts[-1], len(description.cameras) if classes else 0, *size[::-1]), UNLABELLED)
    past_beam = []
    for n, sequence in enumerate(tqdm(sequences, "reading", unit="sequence", leave=False, disable=None)):
        past_beam += [np.asarray(instant.past_beam) for instant in replay.instants(sequence)]
        maps = labels[starts[n] : starts[n + 1]]
        if classes and segmenter is not None:
            maps[:] = predicted_labels(dataset, sequence, segmenter, size)
        elif classes:
            _own_labels(observed[n], maps, size)
    frame = np.concatenate([start + each.frame for start, each in zip(starts, observed, strict=False)])
    reported, true = (dataset.column(f"{part}.position_m", sequences) for part in ("observed", "truth"))
    return Samples(
        classes,
        replay.config.beams,
        labels,
        frame,
        np.full((len(frame), 3), np.nan, np.float32) if reported is None else reported.astype(np.float32),
        np.concatenate([np.zeros(0, np.int64), *past_beam]),
        Outcomes.read(dataset, sequences),
        None if reported is None or true is None else np.nan_to_num(reported - true).astype(np.float32),
    )


def with_images(samples: Samples, dataset: Dataset, sequences: list[int]) -> Samples:
    frames, cameras, height, width = samples.labels.shape
    images, row = _room((frames, height, width, cameras, 3), 0), 0
    for observed in map(dataset.observed, sequences):
        for frame, camera in np.ndindex(observed.frames, cameras):
            image = observed.image(camera, frame)
            if image is not None:
                images[row + frame, :, :, camera] = resize_image(image, (width, height))
        row += observed.frames
    return replace(samples, images=images.reshape(frames, height, width, -1))


def _own_labels(observed: Observed, maps: NDArray[np.uint8], size: Size) -> None:
    for frame, camera in np.ndindex(maps.shape[:2]):
        labels = observed.label_map(camera, frame)
        if labels is not None:
            maps[frame, camera] = np.minimum(resize_labels(labels, size), UNLABELLED)


def _room(shape: tuple[int, ...], value: int) -> NDArray[np.uint8]:
    require(
        np.prod(shape, dtype=float) <= MAX_BYTES,
        f"the {shape[0]:,} frames would take over {MAX_BYTES >> 30} GiB of memory: give a smaller dataset",
    )
    return np.full(shape, value, np.uint8)
