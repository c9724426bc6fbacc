"""The kinds of vehicle that calibration starts from, and their hulls."""

import numpy as np

from semcom.array_types import FloatArray

#: A shape is a row: length, width and height; how far the back and the front stand in at the waist, just
#: above it, and at the roof; and how far the roof's sides do.
TYPICAL = np.array(
    [
        [4.2, 1.8, 1.5, 0, 0, 0.3, 0.8, 0.7, 1.4, 0.12],  # a car
        [5.4, 2.2, 2.3, 0, 0.3, 0, 0.4, 0.05, 0.9, 0.05],  # a van
        [7.8, 2.5, 3.0, 0, 0, 0, 0, 0.05, 0.2, 0],  # a lorry
        [11.5, 2.8, 3.2, 0, 0, 0, 0, 0.05, 0.05, 0],  # a bus
    ]
)
#: The standard deviation of each column about its typical value.
PRIOR_STD_M = np.array([0.6, 0.3, 0.3, 0.15, 0.15, 0.2, 0.2, 0.2, 0.3, 0.08])
#: A box says next to nothing of a width, and a hull's square corners would make it too small.
BOXED_PRIOR_STD_M = np.where(np.arange(len(PRIOR_STD_M)) == 1, 0.03, PRIOR_STD_M)
#: Of the body over the road. No picture shows the road itself, so this fixes where heights count from.
CLEARANCE_M = 0.22
WAIST = (0.57, 0.62)  # the heights of the two middle rings, as shares of the vehicle's


def hulls(shapes: FloatArray) -> FloatArray:
    """(kinds, RINGS, 4), as `StreetLayout.hull_m`."""
    length, width, height = shapes.T[:3, :, None]
    zero = np.zeros_like(length)
    z = np.hstack([zero + CLEARANCE_M, height * WAIST, height])
    back, front = (np.hstack([zero, shapes[:, end:9:2]]) for end in (3, 4))
    sides = np.hstack([zero, zero, zero, shapes[:, 9:]])
    return np.stack([z, back - length / 2, length / 2 - front, width / 2 - sides], 2)


def corners(shapes: FloatArray) -> FloatArray:
    """(kinds, 4 RINGS, 3), in the order of `silhouettes.outline`."""
    z, back, front, half = np.moveaxis(hulls(shapes), 2, 0)
    rings = [(back, -half, z), (back, half, z), (front, half, z), (front, -half, z)]
    return np.asarray(np.transpose(rings, (2, 3, 0, 1)).reshape(len(shapes), -1, 3))


def plausible(shapes: FloatArray) -> FloatArray:
    """With no overhang, and a roof left."""
    shapes = shapes.copy()
    shapes[:, :3] = shapes[:, :3].clip((1.5, 0.6, 1), (25, 4, 5))
    for end in (3, 4):
        shapes[:, end:9:2] = np.maximum.accumulate(shapes[:, end:9:2].clip(0, 0.45 * shapes[:, :1]), 1)
    shapes[:, 9] = shapes[:, 9].clip(0, 0.25)
    return shapes


def sized(sizes_m: FloatArray) -> FloatArray:
    """Shapes of these sizes, each like the typical one that is nearest."""
    shapes = TYPICAL[np.abs(np.log(sizes_m[:, None] / TYPICAL[:, :3])).sum(2).argmin(1)]
    return plausible(np.hstack([sizes_m, shapes[:, 3:]]))
