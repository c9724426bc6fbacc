"""Items as pictures: (C, H, W), (H, W, C) or (H, W), from 0 to 1."""

import numpy as np
from PIL import Image, ImageOps

from semcom.array_types import FloatArray
from semcom.io.pictures import Picture

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[0] in MODES


def to_picture(item: FloatArray) -> Image.Image:
    pixels = item.transpose(1, 2, 0) if channels_first(item.shape) else item
    levels = np.rint(255 * np.nan_to_num(pixels).clip(0, 1)).astype(np.uint8)
    return Image.fromarray(levels[..., 0] if levels.shape[2:] == (1,) else levels)


def to_item(given: Picture, shape: tuple[int, ...]) -> tuple[FloatArray, bool]:
    """The item, and whether the picture had to be cropped about its centre and scaled to fit."""
    height, width, channels = (*shape[1:], shape[0]) if channels_first(shape) else (*shape, 1)[:3]
    picture = given.convert(MODES[channels])
    fitted = picture.size != (width, height)
    if fitted:
        picture = ImageOps.fit(picture, (width, height), Image.Resampling.LANCZOS)
    pixels = np.asarray(picture, np.float32).reshape(height, width, channels) / np.float32(255)
    return (pixels.transpose(2, 0, 1) if channels_first(shape) else pixels).reshape(shape), fitted
