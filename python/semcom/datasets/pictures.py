"""Camera frames as JPEG, and label maps as PNG."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from semcom.errors import require
from semcom.io import pictures

MAX_BYTES = pictures.MAX_BYTES


def encode_image(pixels: NDArray[np.uint8], quality: int = 75) -> bytes:
    """An image as an episode stores it: JPEG.

    Args:
        pixels: RGB as uint8, (height, width, 3).
        quality: From 1 to 100.
    """
    require(pixels.dtype == np.uint8 and pixels.shape[2:] == (3,), "an image is uint8 of (height, width, 3)")
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality, optimize=True)
    return buffer.getvalue()


def encode_labels(labels: NDArray[np.integer] | NDArray[np.bool_]) -> bytes:
    """A label map as an episode stores it: PNG.

    Args:
        labels: (height, width), whole numbers from 0 to 65,535: class indices, a mask, or instance ids.
    """
    require(
        labels.ndim == 2 and labels.dtype.kind in "biu" and 0 <= labels.min() <= labels.max() < 1 << 16,
        "a label map is whole numbers from 0 to 65535, of shape (height, width)",
    )
    buffer = io.BytesIO()
    Image.fromarray(labels.astype(np.uint8 if labels.max() < 256 else np.uint16)).save(buffer, "PNG")
    return buffer.getvalue()


def decode_image(data: bytes, name: str = "an image") -> NDArray[np.uint8]:
    return np.array(pictures.decode_stored(data, name, "JPEG").convert("RGB"))


def decode_labels(data: bytes, name: str = "a label map") -> NDArray[np.integer]:
    """uint8 where the values fit, else uint16."""
    picture = pictures.decode_stored(data, name, "PNG")
    require(len(picture.getbands()) == 1, f"{name} is in colour: save one class index per pixel")
    labels = np.array(picture)
    return labels.astype(np.uint8 if labels.max() < 256 else np.uint16, copy=False)
