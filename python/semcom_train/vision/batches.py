"""Training batches. Each depends on the seed and its number alone, so that a resumed run sees the same."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.datasets import UNLABELLED
from semcom.vision.config import IMAGENET_MEAN, IMAGENET_STD, TAUGHT_CLASSES
from semcom.vision.examples import LabelledImages
from semcom.vision.resizing import Size, resize_image, resize_labels
from semcom_train.vision.pspnet import CELL

MAX_KEPT_BYTES = 1 << 30
MAX_SHIFT = (0.02, 0.15)  # of the height and the width
HUE_SHARE = 0.3  # of the images get any hue, so that a few streets' colours are not learned by heart
SCORED_SHARE = 1 / 6  # of the cells; the loss over all of them would cost more than the network
OUTLINE_ODDS = 3  # how much likelier a cell on an outline is to be scored than another
#: Of the images that a teacher labelled, those that get another's vehicles pasted in, and those zoomed.
PASTED_SHARE = 0.5
ZOOMED_SHARE = 0.7
ZOOMS = (0.55, 1.3)


class ImageBatch(NamedTuple):
    images: Tensor  # normalised, (N, 3, height, width)
    cells: Tensor  # (scored,), flat indices into (N, height / CELL, width / CELL)
    labels: Tensor  # (scored, CELL**2)


class Batches:
    """Images are mirrored, shifted and recoloured. They are never warped, which would fray true outlines."""

    def __init__(self, examples: LabelledImages, size: Size, batch: int, seed: int) -> None:
        self._examples, self._size, self._batch, self._seed = examples, size, batch, seed
        self._kept: dict[int, NDArray[np.uint8]] = {}

    def __getitem__(self, step: int) -> ImageBatch:
        rng = np.random.default_rng([self._seed, 0, step])
        turns = range(step * self._batch, (step + 1) * self._batch)
        layers = np.stack([_moved(self._drawn(self._index(turn), rng), rng) for turn in turns])
        cells, labels = _scored(layers[..., 3], rng)
        return ImageBatch(
            _recoloured(layers[..., :3], rng), torch.from_numpy(cells), torch.from_numpy(labels).long()
        )

    def _drawn(self, index: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        return self._layers(index)

    def _index(self, turn: int) -> int:
        epoch, place = divmod(turn, len(self._examples))
        return int(np.random.default_rng([self._seed, 1, epoch]).permutation(len(self._examples))[place])

    def _layers(self, index: int) -> NDArray[np.uint8]:
        """Red, green, blue and the label."""
        if index in self._kept:
            return self._kept[index]
        image, labels = self._examples[index]
        layers = np.dstack([resize_image(image, self._size), resize_labels(labels, self._size)])
        if len(self._kept) * layers.nbytes < MAX_KEPT_BYTES:
            self._kept[index] = layers
        return layers


class TaughtBatches(Batches):
    """A site's frames show few vehicles in few places, so they are also zoomed and lend each other theirs."""

    def _drawn(self, index: int, rng: np.random.Generator) -> NDArray[np.uint8]:
        layers = self._layers(index)
        if rng.random() < PASTED_SHARE:
            other = _maybe_mirrored(self._layers(int(rng.integers(len(self._examples)))), rng)
            other = np.roll(other, rng.integers(other.shape[1]), axis=1)  # its height suits its size
            layers = np.where(other[..., 3:] == TAUGHT_CLASSES.index("vehicle"), other, layers)
        return _zoomed(layers, rng) if rng.random() < ZOOMED_SHARE else layers


def _maybe_mirrored(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    direction = rng.choice([1, -1])
    return pixels[:, ::direction]


def _zoomed(layers: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    height, width = layers.shape[:2]
    zoom = np.exp(rng.uniform(*np.log(ZOOMS)))
    size = round(width * zoom), round(height * zoom)
    layers = np.dstack([resize_image(layers[..., :3], size), resize_labels(layers[..., 3], size)])
    pixels = layers.view(np.uint32)
    for axis, length in enumerate((height, width)):
        spare = pixels.shape[axis] - length
        pixels = _reflected(pixels, np.arange(length) + round(rng.random() * spare), axis)
    return pixels.view(np.uint8)


def _reflected(pixels: NDArray[np.uint32], places: NDArray[np.intp], axis: int) -> NDArray[np.uint32]:
    """Places beyond the border are mirrored in it."""
    last = pixels.shape[axis] - 1
    return pixels.take(last - np.abs(last - np.abs(places)), axis)


def _moved(layers: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    pixels = _maybe_mirrored(layers.view(np.uint32), rng)  # a pixel's four bytes move as one number
    for axis, length in enumerate(layers.shape[:2]):
        places = np.arange(length) + round(rng.uniform(-1, 1) * MAX_SHIFT[axis] * length)
        pixels = _reflected(pixels, places, axis)
    return pixels.view(np.uint8)


def _recoloured(images: NDArray[np.uint8], rng: np.random.Generator) -> Tensor:
    """Turns and scales the colours about the grey axis, changes the exposure, and normalises."""
    count = len(images)
    any_turn = rng.uniform(-np.pi, np.pi, (count, 1, 1))
    turn = np.where(rng.random((count, 1, 1)) < HUE_SHARE, any_turn, 0)
    # Rodrigues' rotation, from the projection onto the grey axis and the cross product with it.
    grey = np.full((3, 3), 1 / 3)
    across = np.cross(np.eye(3), np.ones(3)) / np.sqrt(3)
    hue = np.cos(turn) * (np.eye(3) - grey) + np.sin(turn) * across
    gain = rng.lognormal(0, 0.2, (count, 1, 1)) * rng.lognormal(0, 0.04, (count, 1, 3))
    mixing = (grey + rng.lognormal(0, 0.2, (count, 1, 1)) * hue) * gain / 255 / IMAGENET_STD
    shift = (rng.normal(0, 0.02, (count, 1, 1)) - IMAGENET_MEAN) / IMAGENET_STD
    pixels = images.astype(np.float32).reshape(count, -1, 3) @ mixing.astype(np.float32)
    rows = pixels.reshape(count, images.shape[1], -1) + np.tile(shift.astype(np.float32), images.shape[2])
    return torch.from_numpy(rows.reshape(images.shape)).permute(0, 3, 1, 2)


def _scored(
    labels: NDArray[np.uint8], rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """A random share of the cells, with more on outlines: their flat indices, and their labels."""
    pixels = np.stack([labels[:, y::CELL, x::CELL].ravel() for y, x in np.ndindex(CELL, CELL)])
    lowest, highest = pixels.min(0), pixels.max(0)
    odds = np.where(lowest == highest, lowest != UNLABELLED, OUTLINE_ODDS)
    cells = np.flatnonzero(rng.random(len(odds), np.float32) < SCORED_SHARE * odds)
    return cells, np.ascontiguousarray(pixels[:, cells].T)
