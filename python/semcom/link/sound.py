"""Sound as items: how its samples are cut into a model's items, and joined again."""

import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io import wav
from semcom.io.wav import Sound

METADATA_KEY = "semcom:sound"


class Cutting:
    """An item of shape (channels, n) or (n, channels) holds n samples of every channel. Any other holds a
    stretch of one channel, and the channels take turns.

    Args:
        shape: Of an item.
        channels: Of the sound.

    Attributes:
        span: The samples of one channel in an item.
        turns: The items that share one stretch of time.
    """

    def __init__(self, shape: tuple[int, ...], channels: int) -> None:
        self._shape, self._channels = shape, channels
        together = len(shape) == 2 and channels in shape
        self._channels_last = together and shape[0] != channels
        self.turns = 1 if together else channels
        self.span = math.prod(shape) * self.turns // channels

    def count(self, length: int) -> int:
        """The items of a sound with so many samples in each channel."""
        return -(-length // self.span) * self.turns

    def items(self, samples: FloatArray) -> FloatArray:
        """`(N, *shape)` from (length, channels). Silence fills the last stretch."""
        padded = np.pad(samples, ((0, -len(samples) % self.span), (0, 0)))
        stretches = padded.reshape(-1, self.span, self._channels)
        return (stretches if self._channels_last else stretches.transpose(0, 2, 1)).reshape(-1, *self._shape)

    def samples(self, items: FloatArray) -> FloatArray:
        """The inverse of `items`, for whole stretches."""
        if self._channels_last:
            return items.reshape(-1, self._channels)
        return items.reshape(-1, self._channels, self.span).transpose(0, 2, 1).reshape(-1, self._channels)


def write_sound(
    path: Path, sound: Sound, shape: tuple[int, ...], pieces: Iterable[tuple[int, FloatArray]], total: int
) -> None:
    """Writes the sound of `total` items as a WAV file, with silence for those that did not come.

    Args:
        path: Of the file.
        sound: What was sent. Its length, if known, cuts off the filling of the last items.
        shape: Of an item.
        pieces: Each has the place of an item among all, and the `(N, *shape)` from there on.
        total: How many items were sent.
    """
    cutting = Cutting(shape, sound.channels)
    total += -total % cutting.turns
    require(
        4 * total * math.prod(shape) <= 2 * wav.MAX_BYTES,
        f"{path} would hold over 4 GiB, which a WAV file cannot: write an .npy file",
    )
    items = np.zeros((total, *shape), np.float32)
    for start, piece in pieces:
        items[start : start + len(piece)] = np.nan_to_num(piece)
    samples = cutting.samples(items)
    if sound.length and total == cutting.count(sound.length):
        samples = samples[: sound.length]
    wav.write(path, samples, sound)


def sound_metadata(sound: Sound | None) -> dict[str, Any]:
    """What a recording keeps, so that its replay gives the same kind of file."""
    return {METADATA_KEY: asdict(sound)} if sound else {}


def sound_in(metadata: dict[str, Any]) -> Sound | None:
    """The inverse of `sound_metadata`."""
    if METADATA_KEY not in metadata:
        return None
    try:
        return Sound(**metadata[METADATA_KEY])
    except (TypeError, InputError) as error:
        raise InputError(f"the recording's {METADATA_KEY} is damaged ({error}): remove it") from error
