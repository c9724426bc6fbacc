"""Radial distortion, by the division model with one parameter.

The model is that of "Simultaneous linear estimation of multiple view geometry and lens distortion", which
also fits a fisheye. What a picture shows at radius r from its centre, a pinhole shows at

    r (1 − barrel s²) / (1 − barrel r²).

The corners are at r = 1, and the middles of the left and right sides at r = s. Those two stay where they
are, so a field of view means the same with any lens. Places (..., 2) are fractions of the picture's width and
height, and `aspect` is its width over its height.
"""

import numpy as np

from semcom.array_types import FloatArray, IntArray

BARREL_RANGE = (-0.2, 0.7)


def straightened(places: FloatArray, barrel: FloatArray | float, aspect: FloatArray | float) -> FloatArray:
    """Where a pinhole shows what the picture has at these places."""
    scale = (1 - barrel * _side_squared(aspect)) / (1 - barrel * _radius_squared(places, aspect))
    return np.asarray(0.5 + (places - 0.5) * scale[..., None])


def bent(places: FloatArray, barrel: FloatArray | float, aspect: FloatArray | float) -> FloatArray:
    """The inverse of `straightened`."""
    at_centre = 1 - barrel * _side_squared(aspect)
    root = np.sqrt(np.maximum(1 + 4 * barrel * _radius_squared(places, aspect) / at_centre**2, 0))
    return np.asarray(0.5 + (places - 0.5) * (2 / (at_centre * (1 + root)))[..., None])


def window(barrel: float, aspect: float, size: tuple[int, int]) -> FloatArray:
    """3×3, from a pinhole's places to the pixels of a straightened picture of this width and height.

    That picture reaches the middle of each side of the bent one, so it lacks only a barrel's corners.
    """
    width, height = size
    shown = 1 - 2 * straightened(np.array([0.5, 0.0]), barrel, aspect)[1]
    return np.array([[width, 0, 0], [0, height / shown, height * (1 - 1 / shown) / 2], [0, 0, 1]])


def source_pixels(barrel: float, aspect: float, size: tuple[int, int]) -> IntArray:
    """(height, width): `picture.take` of these is the straightened picture that `window` describes."""
    width, height = size
    to_pixels = window(barrel, aspect, size)
    centres = np.stack(np.meshgrid(np.arange(width), np.arange(height)), 2) + 0.5
    places = bent((centres - to_pixels[:2, 2]) / np.diag(to_pixels)[:2], barrel, aspect)
    pixels = (places * size).astype(int).clip(0, (width - 1, height - 1))
    return np.asarray(pixels[..., 1] * width + pixels[..., 0])


def _side_squared(aspect: FloatArray | float) -> FloatArray | float:
    return aspect**2 / (1 + aspect**2)


def _radius_squared(places: FloatArray, aspect: FloatArray | float) -> FloatArray:
    side = _side_squared(aspect)
    return np.asarray(side * (2 * places[..., 0] - 1) ** 2 + (1 - side) * (2 * places[..., 1] - 1) ** 2)
