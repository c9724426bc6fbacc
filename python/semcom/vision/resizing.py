"""Bringing pictures and label maps to another size. Sizes are (width, height)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Size = tuple[int, int]


def size_of(picture: NDArray[Any]) -> Size:
    return picture.shape[1], picture.shape[0]


def resize_image(image: NDArray[Any], size: Size) -> NDArray[Any]:
    """RGB bytes, or one plane of float32."""
    if size_of(image) == size:
        return image
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))


def resize_labels(labels: NDArray[Any], size: Size) -> NDArray[Any]:
    """Each pixel of (..., height, width) takes the value under its centre."""
    for axis, new in zip((-1, -2), size, strict=True):
        old = labels.shape[axis]
        if old != new:
            labels = labels.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return labels
