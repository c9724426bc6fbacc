"""The masks of chosen classes in one frame, and the bytes in which a camera sends them."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import IntArray
from semcom.errors import InputError, require
from semcom.vision import outlines
from semcom.vision.resizing import Size, resize_labels

FORMAT_VERSION = 1
MAX_MASKS = 255
MAX_PIXELS = 1 << 25  # of all masks together
MAX_NAME_BYTES = 255
MAX_BODY_BYTES = 4 << 20  # inflated; the most points that may be packed take less

_HEADER = struct.Struct("<BBHH")  # version, masks, width, height
_CHECK = struct.Struct("<I")
_RAW_DEFLATE = -15
_VARINT_BYTES = 4


@dataclass(frozen=True, eq=False)
class Masks:
    """One frame's masks of the named `classes`, as a camera sends them.

    Args:
        classes: A name for each mask, of 1 to 255 bytes.
        planes: Booleans (classes, height, width), true on the pixels of that class.

    >>> import numpy as np
    >>> from semcom.vision import Masks
    >>> masks = Masks(("vehicle",), np.zeros((1, 80, 160), bool))
    >>> Masks.unpack(masks.pack()).planes.shape
    (1, 80, 160)
    """

    classes: tuple[str, ...]
    planes: NDArray[np.bool_]

    def __post_init__(self) -> None:
        require(
            self.planes.dtype == bool and self.planes.ndim == 3 and len(self.planes) == len(self.classes),
            "masks are booleans of shape (classes, height, width)",
        )
        _check_shape(*self.planes.shape)
        require(
            all(0 < len(name.encode()) <= MAX_NAME_BYTES and name.isprintable() for name in self.classes),
            f"a class's name is 1 to {MAX_NAME_BYTES} bytes of printable text",
        )

    @classmethod
    def select(
        cls, labels: IntArray, classes: Sequence[str], chosen: Sequence[str], size: Size | None = None
    ) -> "Masks":
        """The masks of some classes of a label map.

        Args:
            labels: Integers (height, width).
            classes: The name of each value in `labels`.
            chosen: The classes to keep, in the masks' order and in any letter case.
            size: The masks' (width, height) in pixels, by default the map's.
        """
        values = class_values(classes, chosen)
        if size is not None:
            labels = resize_labels(labels, size)
        planes = labels == np.array(values, labels.dtype)[:, None, None]
        return cls(tuple(classes[value] for value in values), planes)

    def pack(self) -> bytes:
        """The bytes that a camera sends, which lose nothing. See docs/reference/beam-formats.md."""
        count, height, width = self.planes.shape
        lengths, points = outlines.trace(self.planes)
        steps = np.concatenate([points[:1], points[1:] - points[:-1]]).ravel()
        numbers = np.concatenate([[len(lengths)], lengths, _to_zigzag(steps)])
        body = "".join(f"{name}\n" for name in self.classes).encode() + _to_varints(numbers)
        deflater = zlib.compressobj(9, wbits=_RAW_DEFLATE, strategy=zlib.Z_FILTERED)
        data = _HEADER.pack(FORMAT_VERSION, count, width, height) + deflater.compress(body) + deflater.flush()
        return data + _CHECK.pack(zlib.crc32(data))

    @classmethod
    def unpack(cls, data: bytes) -> "Masks":
        """The masks of `data` that `pack` gave. Damaged bytes raise `InputError`."""
        require(len(data) > _HEADER.size + _CHECK.size, "the packed masks are cut short")
        version, count, width, height = _HEADER.unpack_from(data)
        require(
            version == FORMAT_VERSION,
            f"the masks have format version {version}, not {FORMAT_VERSION}: upgrade gr-semcom",
        )
        data, check = data[: -_CHECK.size], data[-_CHECK.size :]
        require(_CHECK.pack(zlib.crc32(data)) == check, "the packed masks are damaged: their checksum fails")
        _check_shape(count, height, width)
        inflater = zlib.decompressobj(_RAW_DEFLATE)
        try:
            *lines, rest = inflater.decompress(data[_HEADER.size :], MAX_BODY_BYTES).split(b"\n", count)
            names = tuple(line.decode() for line in lines)
        except (zlib.error, UnicodeError) as error:
            raise InputError(f"the packed masks are damaged ({error})") from error
        require(inflater.eof and not inflater.unused_data, "the packed masks are damaged or too large")
        numbers = _from_varints(rest)
        outline_count, numbers = numbers[0], numbers[1:]
        lengths, steps = numbers[:outline_count], _from_zigzag(numbers[outline_count:])
        require(len(lengths) == outline_count and len(steps) % 2 == 0, "the packed masks are cut short")
        points = steps.reshape(-1, 2).cumsum(0)
        return cls(names, outlines.fill(lengths, points, (count, height, width)))


def class_values(classes: Sequence[str], chosen: Sequence[str]) -> list[int]:
    """The value in a label map of each chosen class, in any letter case."""
    values = {name.lower(): value for value, name in enumerate(classes)}
    for name in chosen:
        require(
            name.strip().lower() in values, f"there is no class {name!r}: choose from {', '.join(classes)}"
        )
    return [values[name.strip().lower()] for name in chosen]


def _check_shape(count: int, height: int, width: int) -> None:
    require(
        count <= MAX_MASKS and 0 < count * height * width <= MAX_PIXELS and max(height, width) < 1 << 16,
        f"a frame has 1 to {MAX_MASKS} masks of at most {MAX_PIXELS:,} pixels together, "
        f"not {count} of {width}x{height}",
    )


def _to_zigzag(signed: IntArray) -> IntArray:
    """0, -1, 1, -2, ... become 0, 1, 2, 3, ..., so that a small step of either sign takes one byte."""
    return np.where(signed < 0, -2 * signed - 1, 2 * signed)


def _from_zigzag(numbers: IntArray) -> IntArray:
    return (numbers >> 1) ^ -(numbers & 1)


def _to_varints(numbers: IntArray) -> bytes:
    """LEB128: seven bits a byte, the lowest first, and the top bit set on all but a number's last byte."""
    rests = numbers[:, None] >> (7 * np.arange(_VARINT_BYTES))
    needed = rests > 0
    needed[:, 0] = True
    continues = np.where(rests > 127, 128, 0)
    return ((rests & 127) | continues)[needed].astype(np.uint8).tobytes()


def _from_varints(data: bytes) -> IntArray:
    values = np.frombuffer(data, np.uint8)
    require(len(values) and values[-1] < 128, "the packed masks are cut short")
    ends = (values < 128).nonzero()[0] + 1
    starts = np.concatenate([[0], ends[:-1]])
    places = np.arange(len(values)) - starts.repeat(ends - starts)
    require(places.max() < _VARINT_BYTES, "the packed masks are damaged: a number is too long")
    return np.add.reduceat((values & 127).astype(np.int64) << (7 * places), starts)
