"""Label maps from fixed cameras' backgrounds: what differs from one, less shadows and people, is a vehicle.

A shadow dims whatever it falls on by one ratio for each colour, while each vehicle has a paint of its own. So
that ratio is the commonest among the darkened pixels of frames in like light.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from semcom.array_types import IntArray
from semcom.datasets import UNLABELLED
from semcom.vision.segmenter import Picture
from semcom_train.vision.background import Background, Levels, squared_length, views

Mask = NDArray[np.bool_]

CHANGED_LEVELS = 7  # the least by which a mover differs from the background and from its shadow, of 255
NOISE_MULTIPLE = 3  # and how many times the pixel's difference in its quietest tenth of frames
SURVEYED_FRAMES = 64  # from which each pixel's noise and shadows are found
LIKE_FRAMES = 24  # whose shadows are pooled
SHADOW_GRID = np.s_[::3, ::3]
SHADOW_RATIOS = (0.2, 0.97)
RATIO_WIDTH = 0.03
SHADED_SHARE = 0.02  # of the frames, in which a pixel must look shaded for shadows to be expected there
LIT_SHARE = 0.06  # in which it must look lit, for its background to be taken for a shadow
SHARP_SLOPE = 0.25
ROW_BANDS = 16
SMALL = 0.15  # of the area of the lesser movers that stand as low in the picture
TALL = 1.5  # times its width


class Movers(NamedTuple):
    labels: Picture  # (height, width): 0, 1 for a vehicle, or UNLABELLED
    #: The vehicles' pixels on sharp edges that the background lacks. A headlamp's pool of light has few.
    edges: Mask


def find(frames: Sequence[Picture]) -> dict[int, Movers]:
    """By the frame's number, for the frames of fixed cameras. They may be mixed, and in any order."""
    found: dict[int, Movers] = {}
    for numbers in views(frames):
        view = np.stack([frames[number] for number in numbers])
        background = Background.fit(view)
        if background.explains(view):
            found |= zip(numbers.tolist(), _in_view(view, background), strict=True)
    return found


def _in_view(frames: Picture, background: Background) -> list[Movers]:
    surveyed = np.unique(np.linspace(0, len(frames) - 1, SURVEYED_FRAMES).astype(int))
    noise = np.quantile([squared_length(frames[n] - background[n]) for n in surveyed], 0.1, axis=0)
    limit = np.maximum(CHANGED_LEVELS**2, NOISE_MULTIPLE**2 * ndimage.uniform_filter(noise, 3))
    ratios = _shadow_ratios(frames, background, limit)
    powers = _shadow_powers(frames, background, ratios, limit, surveyed)
    moving, edges = [], []
    for n, frame in enumerate(frames):
        empty = background[n]
        factors = ratios[n] ** np.array([[0], [1], [-1]], np.float32)
        moving.append(_moving(frame, empty, empty * factors[powers], limit))
        edges.append(_slope(frame) - _slope(empty) > SHARP_SLOPE)
    kept = zip(_without_people(moving), edges, strict=True)
    return [Movers(_labels(vehicles), vehicles & sharp) for vehicles, sharp in kept]


def _slope(image: Picture | Levels) -> Levels:
    """Of the logarithm of the brightness, per pixel, so that more light alone does not raise it."""
    return np.asarray(np.hypot(*np.gradient(np.log(image @ np.full(3, 1 / 3, np.float32) + 16))))


def _shadow_ratios(frames: Picture, background: Background, limit: Levels) -> Levels:
    """(frames, 3): by how much a shadow dims red, green and blue."""
    darkened, thumbnails = [], []
    for n, frame in enumerate(frames):
        seen, empty = frame[SHADOW_GRID], background[n][SHADOW_GRID]
        ratios = (seen / np.maximum(empty, 1))[squared_length(seen - empty) > limit[SHADOW_GRID]]
        darkened.append(ratios[((ratios > SHADOW_RATIOS[0]) & (ratios < SHADOW_RATIOS[1])).all(1)])
        thumbnails.append(empty[::6, ::6].ravel())
    lights = np.array(thumbnails)
    alike = [np.argsort(np.square(lights - light).sum(1))[:LIKE_FRAMES] for light in lights]
    return np.array([_mode(np.concatenate([darkened[n] for n in each])) for each in alike], np.float32)


def _mode(ratios: Levels) -> Levels:
    """Of points (n, 3), by mean shift from the densest of a few. 1 if there are none."""
    if not len(ratios):
        return np.ones(3, np.float32)
    ratios = ratios[:: 1 + len(ratios) // 2000]
    starts = ratios[:: 1 + len(ratios) // 50]
    mode: Levels = starts[(squared_length(starts[:, None] - ratios) < RATIO_WIDTH**2).sum(1).argmax()]
    for _ in range(3):
        mode = ratios[squared_length(ratios - mode) < RATIO_WIDTH**2].mean(0)
    return mode


def _shadow_powers(
    frames: Picture, background: Background, ratios: Levels, limit: Levels, surveyed: IntArray
) -> IntArray:
    """(height, width): the power of the shadows' ratio that gives a pixel's other look, if it has one.

    It is 1 where shadows fall, and -1 where they lie so often that they became the background. Elsewhere it
    is 0, so that a grey vehicle in front of a wall is not taken for a shadow.
    """
    counts = np.zeros((2, *limit.shape), np.float32)
    for n in surveyed:
        empty = background[n]
        changed = squared_length(frames[n] - empty) > limit
        for count, ratio in zip(counts, (ratios[n], 1 / ratios[n]), strict=True):
            count += changed & (squared_length(frames[n] - empty * ratio) < limit / 2)
    darker, lighter = ndimage.uniform_filter(counts, (1, 3, 3)) / len(surveyed)
    return np.select([(darker > SHADED_SHARE) & (darker >= lighter), lighter > LIT_SHARE], [1, -1], 0)


def _moving(frame: Picture, empty: Levels, shaded: Levels, limit: Levels) -> Mask:
    """The pixels that are like neither the `empty` street nor the `shaded` one."""
    difference = squared_length(frame - empty)
    changed = (difference > limit) & (squared_length(frame - shaded) > limit)
    # A shadow's rim lies between lit and dark, and is too thin to survive this.
    majority = ndimage.uniform_filter(changed.astype(np.float32), 3) > 0.5
    changed = ndimage.binary_opening(majority, np.ones((2, 2)))
    # Blur and JPEG spread a vehicle's colour, so its outline is where the difference falls to half.
    faint = difference < ndimage.maximum_filter(difference, 3) / 4
    return np.asarray(changed & (~faint | ndimage.binary_erosion(changed, border_value=1)))


def _without_people(moving: list[Mask]) -> list[Mask]:
    """Drops the blobs that are tall, or small for their place: lower in the picture, things are nearer."""
    blobs = [_blobs(mask) for mask in moving]
    bands, _, areas = np.concatenate(blobs).T
    lesser = np.maximum.accumulate([_lesser_area(areas[bands == band]) for band in range(ROW_BANDS)])
    kept = []
    for mask, each in zip(moving, blobs, strict=True):
        band, tall, area = each.T
        is_vehicle = (area >= SMALL * lesser[band]) & (tall == 0)
        kept.append(np.append(False, is_vehicle)[ndimage.label(mask)[0]])
    return kept


def _blobs(mask: Mask) -> IntArray:
    """A row for each: the band of rows in which it stands, whether it is tall, and its area in pixels."""
    numbers = ndimage.label(mask)[0]
    areas = np.bincount(numbers.ravel())[1:]
    blobs = []
    for (rows, columns), area in zip(ndimage.find_objects(numbers), areas, strict=True):
        tall = rows.stop - rows.start > TALL * (columns.stop - columns.start)
        blobs.append(((rows.stop - 1) * ROW_BANDS // len(mask), tall, area))
    return np.array(blobs, int).reshape(-1, 3)


def _lesser_area(areas: IntArray) -> int:
    """The area up to which blobs hold a tenth of all the blobs' pixels."""
    areas = np.sort(areas)
    return int(areas[np.searchsorted(np.cumsum(areas), 0.1 * areas.sum())]) if len(areas) else 0


def _labels(vehicles: Mask) -> Picture:
    """A gap stays unlabelled: it may be paint that matches the road, or the road between two vehicles."""
    closed = ndimage.binary_fill_holes(ndimage.grey_closing(vehicles, 5))
    return np.where(vehicles, 1, np.where(closed, UNLABELLED, 0)).astype(np.uint8)
