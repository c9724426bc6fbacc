"""From pictures to items, which are (C, H, W), (H, W, C) or (H, W), from 0 to 1."""

import numpy as np
from PIL import Image, ImageOps

from semcom.array_types import FloatArray
from semcom.io.pictures import Picture
from semcom.link.codecs.tensor.pictures import MODES, channels_first


def _height_width_channels(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[1:], shape[0]) if channels_first(shape) else (*shape, 1)[:3]


def to_item(given: Picture, shape: tuple[int, ...]) -> tuple[FloatArray, bool]:
    """The item, and whether the picture had to be cropped about its centre and scaled to fit."""
    height, width, channels = _height_width_channels(shape)
    picture = given.convert(MODES[channels])
    if fitted := picture.size != (width, height):
        picture = ImageOps.fit(picture, (width, height), Image.Resampling.LANCZOS)
    pixels = np.asarray(picture, np.float32).reshape(height, width, channels) / np.float32(255)
    return (pixels.transpose(2, 0, 1) if channels_first(shape) else pixels).reshape(shape), fitted
