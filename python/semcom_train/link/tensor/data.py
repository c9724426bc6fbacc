"""The user's items, with their labels if they have any, as batches."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from semcom.errors import InputError, require
from semcom.link.codecs.tensor.config import is_picture

SURVEYED_ITEMS, SURVEYED_VALUES = 1 << 14, 1 << 24
RINGING, RINGING_SHARE = 0.25, 0.02  # how far and how often resizing takes a picture past 0 or 1

Batch = tuple[Tensor, Tensor | None]


class Data:
    """Reads an array, a tensor or a Dataset by index, so that none is copied whole."""

    def __init__(self, data: Any, labels: Any = None, picture: bool | None = None) -> None:
        """`picture` says whether the items are pictures. None leaves it to their shape and range."""
        self._picture = picture
        indexed = hasattr(data, "__getitem__") and hasattr(data, "__len__") and getattr(data, "ndim", 1) > 0
        require(
            indexed and not isinstance(data, str | bytes | dict | DataLoader | IterableDataset),
            f"`data` is a {type(data).__name__}: give an array, a tensor or a Dataset with a length",
        )
        self._data, self._labels = data, None if labels is None else _tensor(labels, "labels")
        require(len(data) > 0, "`data` is empty: give the items to train on, or to measure the power on")
        if self._labels is not None:
            shape = tuple(self._labels.shape)
            require(shape[:1] == (len(data),), f"`labels` has shape {shape} for {len(data):,} items")
        self.shape = tuple(self.take([0])[0].shape[1:])

    @cached_property
    def integers(self) -> bool:
        """Whether the items are given as whole numbers, as tokens are, and are no picture's bytes."""
        first = self._data[0]
        item = _tensor(first[0] if isinstance(first, tuple) else first, "data")
        return not (item.is_floating_point() or self._are_bytes_of_pictures(item[None]))

    def __len__(self) -> int:
        return len(self._data)

    def take(self, rows: list[int]) -> Batch:
        labels = None if self._labels is None else self._labels[rows]
        if isinstance(self._data, np.ndarray | Tensor):
            items = _tensor(self._data[rows], "data")
        else:
            entries = [self._data[row] for row in rows]
            if isinstance(entries[0], tuple):
                if labels is None and len(entries[0]) > 1:
                    labels = _labels_of(entries)
                entries = [entry[0] for entry in entries]
            items = _stack(entries, "data")
        items = items / 255 if self._are_bytes_of_pictures(items) else items.float()
        require(items.isfinite().all(), "`data` holds NaN or infinity: leave those items out")
        shape = tuple(items.shape[1:])
        require(
            shape == getattr(self, "shape", shape), f"`data` has items of several shapes, {shape} for one"
        )
        return items, labels

    def draw(self, size: int) -> Batch:
        return self.take(torch.randint(len(self), (size,)).tolist())

    def survey(self) -> Iterator[Batch]:
        """All of the items, or an even sample of many."""
        values = max(1, int(np.prod(self.shape)))
        count = min(len(self), SURVEYED_ITEMS, max(64, SURVEYED_VALUES // values))
        for rows in torch.linspace(0, len(self) - 1, count).round().long().split(max(2, (1 << 17) // values)):
            yield self.take(rows.clamp(max=len(self) - 1).tolist())

    def black(self) -> float | None:
        """From where its pictures run to 1, which is 0 or -1. None if the items are no pictures."""
        if not self._may_be_picture(self.shape):
            return None
        least, most, count = math.inf, -math.inf, 0
        outside = {0.0: 0, -1.0: 0}
        for items, _ in self.survey():
            least, most = min(least, float(items.min())), max(most, float(items.max()))
            for black in outside:
                outside[black] += int(((items < black - 0.01) | (items > 1.01)).sum())
            count += items.numel()
        black = -1.0 if least < -RINGING else 0.0
        if self._picture is None:  # a plain matrix from -1 to 1 is more likely a signal
            return black if black <= least and most <= 1 and (black == 0 or len(self.shape) == 3) else None
        margin = RINGING * (1 - black)
        require(
            outside[black] <= RINGING_SHARE * count and least > black - margin and most < 1 + margin,
            f"`data` runs from {least:.3g} to {most:.3g}, and pictures range from 0 or -1 to 1: give them so "
            "and rescale inside the networks, or pass picture=False",
        )
        return black

    def _are_bytes_of_pictures(self, items: Tensor) -> bool:
        return items.dtype == torch.uint8 and self._may_be_picture(tuple(items.shape[1:]))

    def _may_be_picture(self, shape: tuple[int, ...]) -> bool:
        if self._picture is None:
            return is_picture(shape) and sorted(shape)[-2] >= 4
        return self._picture


def _labels_of(entries: list[Any]) -> Tensor | None:
    try:
        return _stack([entry[1] for entry in entries], "labels")
    except InputError:  # a file's name, say, which an autoencoder does not need
        return None


def _stack(entries: list[Any], name: str) -> Tensor:
    tensors = [_tensor(entry, name) for entry in entries]
    shapes = sorted({tuple(tensor.shape) for tensor in tensors})
    require(
        len(shapes) == 1, f"`{name}` has items of shapes {shapes[0]} and {shapes[-1]}: give them one shape"
    )
    return torch.stack(tensors)


def _tensor(values: Any, name: str) -> Tensor:
    try:
        tensor = values.detach().cpu() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
    except (TypeError, ValueError, RuntimeError) as error:
        kind = getattr(values, "dtype", type(values).__name__)
        raise InputError(f"`{name}` holds {kind}: give real numbers, in items of one shape") from error
    require(not tensor.is_complex(), f"`{name}` is {tensor.dtype}: give its parts, by `torch.view_as_real`")
    return tensor
