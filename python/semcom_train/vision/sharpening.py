"""From a detector's boxes to label maps.

Where other frames show a box's surroundings unchanged and the box empty, the camera is fixed, and the vehicle
is what differs from them. This is asked box by box, so cameras, light and weather may be mixed.
Any other box gets the rounded shape of a vehicle.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from semcom.array_types import FloatArray
from semcom.datasets import UNLABELLED
from semcom.vision.segmenter import Picture
from semcom_train.vision.background import STILL_LEVELS

Mask = NDArray[np.bool_]
Window = tuple[slice, slice]

DOUBTFUL = 0.5  # of the confidence: a box that scores between is neither vehicle nor background
ROUNDNESS = 2.5  # the exponent of the superellipse in a box
MARGIN = 0.15  # of a box's height, in which its surroundings are compared
PROBES = 16  # a side of the grid of pixels by which frames are compared
BACKGROUNDS = 7  # frames, whose median is the background
CHANGED_LEVELS = 12  # the least by which a vehicle's pixel does
LEAST_FILL = 0.45  # of its box, for an outline to be believed


@dataclass(frozen=True)
class Sharpened:
    labels: list[Picture]  # 0 for background, 1 for vehicle, or UNLABELLED
    boxes: int
    outlined: int  # of those, by the background


def sharpen(images: Sequence[Picture], boxes: Sequence[FloatArray], confidence: float) -> Sharpened:
    """Each image's boxes are rows of left, top, right and bottom in pixels, and a score."""
    by_shape = defaultdict(list)
    for index, image in enumerate(images):
        by_shape[image.shape].append(index)
    labels = {}
    count = outlined = 0
    for alike in by_shape.values():
        frames = np.stack([images[index] for index in alike])
        covered = np.zeros(frames.shape[:3], bool)
        for mask, index in zip(covered, alike, strict=True):
            for window in windows(boxes[index], DOUBTFUL * confidence, mask.shape):
                mask[window] = True
        for place, index in enumerate(alike):
            labels[index] = np.where(covered[place], UNLABELLED, 0).astype(np.uint8)
            vehicles = np.zeros_like(covered[place])
            for window in windows(boxes[index], confidence, vehicles.shape):
                outline = _outline(frames, covered, place, window)
                labels[index][window] = 0
                count += 1
                if outline is None:
                    vehicles[window] |= _rounded(*vehicles[window].shape)
                else:
                    vehicles[window] |= outline
                    outlined += 1
            labels[index][vehicles] = 1
    return Sharpened([labels[index] for index in range(len(images))], count, outlined)


def windows(boxes: FloatArray, score: float, shape: tuple[int, ...]) -> list[Window]:
    """The pixels of each box that has at least this score, in an image of `shape` (height, width)."""
    height, width = shape
    corners = boxes[boxes[:, 4] >= score, :4].round().clip(0, (width, height, width, height)).astype(int)
    return [
        np.s_[top:bottom, left:right] for left, top, right, bottom in corners if left < right and top < bottom
    ]


def _rounded(height: int, width: int) -> Mask:
    """The superellipse |x|^p + |y|^p ≤ 1 that fits a box, with p = ROUNDNESS."""
    down, across = (np.abs((2 * np.arange(side) + 1) / side - 1) ** ROUNDNESS for side in (height, width))
    return np.asarray(down[:, None] + across <= 1)


def _outline(frames: Picture, covered: Mask, place: int, box: Window) -> Mask | None:
    """What differs from the background in one frame's box. None for a parked vehicle or a moving camera."""
    margin = max(3, round(MARGIN * (box[0].stop - box[0].start)))
    rows, columns = (slice(max(0, side.start - margin), side.stop + margin) for side in box)
    inner = tuple(
        slice(b.start - w.start, b.stop - w.start) for b, w in zip(box, (rows, columns), strict=True)
    )
    crops, hidden = frames[:, rows, columns], covered[:, rows, columns]
    empty = _empty_views(crops, hidden, place, inner)
    if not len(empty):
        return None
    difference = np.abs(crops[place] - np.median(crops[empty], axis=0)).max(-1)
    noise = np.percentile(difference[~hidden[place]], 75)
    changed = difference[inner] > max(CHANGED_LEVELS, 2 * noise)
    changed = ndimage.grey_closing(ndimage.median_filter(changed, 3), 1 + 2 * (margin // 2))
    # A vehicle has no gap from its roof down to its wheels, though a window may match the road.
    outline = np.maximum.accumulate(changed) & np.maximum.accumulate(changed[::-1])[::-1]
    return outline if outline.mean() >= LEAST_FILL else None


def _empty_views(crops: Picture, hidden: Mask, place: int, inner: tuple[slice, ...]) -> NDArray[np.intp]:
    """The frames with next to no vehicle in the box, whose surroundings are most like those at `place`."""
    grid = np.ix_(*(np.linspace(0, side - 1, PROBES).astype(int) for side in crops.shape[1:3]))
    y, x = (axis[~hidden[place][grid]] for axis in np.broadcast_arrays(*grid))
    if len(y) < PROBES:
        return np.empty(0, np.intp)
    around = crops[:, y, x].astype(np.int16)
    unlike = np.median(np.abs(around - around[place]).max(-1), axis=1)
    still = np.flatnonzero(unlike <= STILL_LEVELS)
    empty = still[hidden[:, inner[0], inner[1]][still].mean((1, 2)) < 0.1]
    return empty[np.argsort(unlike[empty], kind="stable")[:BACKGROUNDS]]
