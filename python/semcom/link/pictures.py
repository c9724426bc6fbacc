"""Items as pictures: (C, H, W), (H, W, C) or (H, W), from 0 or from -1 to 1."""

import math

import numpy as np
from PIL import Image, ImageOps

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io.pictures import Picture

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
#: Pictures of several sizes share one array of the largest sides. This fills it below and right of each.
OUTSIDE = -1e9
_PAGE_BYTES = 4096
_PAGE_SIDE = 32  # of a square of floats that fills a page

Shape = tuple[int, ...]


def channels_first(shape: Shape) -> bool:
    return len(shape) == 3 and shape[0] in MODES


def sides(shape: Shape, like: Shape | None = None) -> Shape:
    """The height and the width, where the channels lie as in the shape `like`."""
    return shape[1:] if channels_first(like or shape) else shape[:2]


def with_sides(shape: Shape, size: Shape) -> Shape:
    """The shape of such a picture of another height and width."""
    return (shape[0], *size) if channels_first(shape) else (*size, *shape[2:])


def corner(shape: Shape) -> tuple[slice, ...]:
    """The part of a larger array that one of this shape takes up."""
    return tuple(map(slice, shape))


def aligned(items: FloatArray) -> FloatArray:
    """Large pictures with so much `OUTSIDE` them that each fills whole pages of memory.

    GNU Radio would otherwise make a buffer of up to 1,024 of them.
    """
    shape = items.shape[1:]
    if 4 * math.prod(shape) <= _PAGE_BYTES or 4 * math.prod(shape) % _PAGE_BYTES == 0:
        return items
    larger = with_sides(shape, tuple(-(-side // _PAGE_SIDE) * _PAGE_SIDE for side in sides(shape)))
    margins = [(0, 0), *((0, more) for more in np.subtract(larger, shape))]
    return np.pad(items, margins, constant_values=OUTSIDE)


def cut_out(items: FloatArray) -> FloatArray:
    """Pictures of one size, without what is `OUTSIDE` them."""
    if not items.size or not (items[(slice(None), *(-1,) * (items.ndim - 1))] < OUTSIDE / 2).any():
        return items
    inside = ~(items < OUTSIDE / 2)
    require((inside == inside[0]).all(), "the pictures of a burst must have one size: send one in each burst")
    others = ([other for other in range(items.ndim - 1) if other != axis] for axis in range(items.ndim - 1))
    return items[(slice(None), *corner(tuple(int(inside[0].any(tuple(each)).sum()) for each in others)))]


def to_picture(item: FloatArray, low: float = 0.0) -> Image.Image:
    """`low` is the value of black."""
    pixels = item.transpose(1, 2, 0) if channels_first(item.shape) else item
    levels = np.rint(255 * ((np.nan_to_num(pixels) - low) / (1 - low)).clip(0, 1)).astype(np.uint8)
    return Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels)


def from_bytes(levels: np.ndarray, low: float = 0.0) -> FloatArray:
    """From 0 to 255, as from `low` to 1."""
    values = np.asarray(levels, np.float32) / np.float32(255)
    return values * np.float32(1 - low) + np.float32(low) if low else values


def to_item(given: Picture, shape: Shape, low: float = 0.0) -> tuple[FloatArray, bool]:
    """The item, and whether the picture had to be cropped about its centre and scaled to fit."""
    height, width, channels = (*shape[1:], shape[0]) if channels_first(shape) else (*shape, 1)[:3]
    picture = given.convert(MODES[channels])
    fitted = picture.size != (width, height)
    if fitted:
        picture = ImageOps.fit(picture, (width, height), Image.Resampling.LANCZOS)
    pixels = from_bytes(np.asarray(picture), low).reshape(height, width, channels)
    return (pixels.transpose(2, 0, 1) if channels_first(shape) else pixels).reshape(shape), fitted
