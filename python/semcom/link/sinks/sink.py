"""What a codec's sink says of its decoded items: how they go into rows, into folders and onto plots."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from semcom.array_types import FloatArray
from semcom.link.messages import Values
from semcom.link.pictures import to_picture

READINGS_FILE, ITEMS_FILE = "readings.csv", "items.npy"
MAX_CSV_WIDTH = 4096


class Axis(NamedTuple):
    """One coordinate of an item that can be drawn as a point.

    Args:
        label: For a plot, with any unit in square brackets, as in `Speed [m/s]`.
        column: The key of the readings that holds it.
        track_column: And the key of its track.
        limits: The least and the greatest that the model can send.
    """

    label: str
    column: str
    track_column: str
    limits: tuple[float, float]

    @property
    def quantity(self) -> str:
        """The label without its unit."""
        return self.label.partition(" [")[0]

    @property
    def unit(self) -> str:
        """Empty if the label has none."""
        return self.label.partition(" [")[2].removesuffix("]")


class FileType(NamedTuple):
    """A kind of output that is a header and then a record for each burst, so that it can grow live.

    Args:
        header: Gives the bytes that a file begins with.
        record: Gives those of one burst's readings.
    """

    header: Callable[[], bytes]
    record: Callable[[Values], bytes]


class Sink:
    """For items that the codec's columns say all about.

    Args:
        axes: One for an item that is drawn against time, two for one that is drawn in the plane, or none.

    Attributes:
        lists_items: Whether each row of JSON has its item's numbers too, under `item`.
        csv_width: How many of those numbers each row of CSV has: all or none.
        folder_files: What a folder that is named as an output gets. If none, it gets a picture for each item.
        low: Of items that are pictures, the value of black. White is 1.
    """

    low = 0.0
    lists_items = False
    csv_width = 0
    folder_files: tuple[str, ...] = (READINGS_FILE,)

    def __init__(self, axes: Sequence[Axis] = ()) -> None:
        self.axes = tuple(axes)

    @property
    def file_types(self) -> Mapping[str, FileType]:
        """The outputs of its own, by their suffixes in small letters, such as `.pcap`."""
        return {}

    def to_message(self, item: FloatArray) -> tuple[FloatArray | bytes, dict[str, Any]]:
        """The vector of one decoded item's PDU, as flat floats or as bytes, and any metadata of its own."""
        return np.ravel(item), {}

    def picture(self, item: FloatArray) -> Image.Image | None:
        """One decoded item to look at, or None if items are no pictures."""
        return None


class ArraySink(Sink):
    """For items that are arrays of this `shape`, or else of `any_size`, for which no table has columns."""

    lists_items = True
    folder_files: tuple[str, ...] = (READINGS_FILE, ITEMS_FILE)

    def __init__(self, shape: tuple[int, ...], any_size: bool = False) -> None:
        super().__init__()
        self.csv_width = 0 if any_size or math.prod(shape) > MAX_CSV_WIDTH else math.prod(shape)


class TokenSink(Sink):
    """For the probabilities of a sequence's tokens. Rows have only the likeliest, in the codec's columns."""

    folder_files: tuple[str, ...] = (READINGS_FILE, ITEMS_FILE)


class PictureSink(Sink):
    """For items that are pictures: (C, H, W), (H, W, C) or (H, W), from `low` to 1."""

    lists_items = True
    folder_files = ()

    def __init__(self, low: float = 0.0) -> None:
        super().__init__()
        self.low = low

    def to_message(self, item: FloatArray) -> tuple[FloatArray | bytes, dict[str, Any]]:
        return np.ravel(item), {"shape": list(item.shape)}

    def picture(self, item: FloatArray) -> Image.Image:
        return to_picture(item, self.low)


def black_of(sink: Sink) -> float:
    """The least value of its pictures. It is 0 for other items."""
    return sink.low if isinstance(sink, PictureSink) else 0.0
