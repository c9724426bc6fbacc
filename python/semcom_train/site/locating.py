"""A first pose and delay for a camera, with no point matched by hand.

When a user is at some place, the pixels that show that place hold a vehicle more often than they usually do.
A camera that is late shows where the user was before. The pose and the delay that project every place onto
its own such pixels are found by differential evolution.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.optimize import differential_evolution

from semcom.array_types import FloatArray
from semcom.beam.methods.scene.obstacles import Array
from semcom.jit import kernel
from semcom.site.camera import MAX_DELAY_S
from semcom.site.pose import projections
from semcom_train.site.footage import Footage

CELL_M = np.array([2.5, 2.5])
MAX_CELLS = 150
COLUMNS = 80
#: Points within any vehicle, from its centre on the ground.
BODY_M = np.array([[0, 0, 0.9], [-1.6, 0, 0.8], [1.6, 0, 0.8], [0, -0.8, 0.3], [0, 0.8, 0.3], [0, 0, 1.7]])
#: How far from the users' stretch of street a camera may stand, its height, and its field of view.
REACH_M = (35.0, 25.0)
HEIGHT_M = (2.0, 25.0)
FOV_DEG = (25.0, 150.0)
SEARCHES = 3
#: The share of a score that a second of delay costs. On a one-way street, little else tells it from a shift.
DELAY_COST = 0.03


def locate(
    footage: Footage, camera: int, aspect: float, hint: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, float]:
    """A pose in the frame of the footage's positions, with the street along x, and the delay in seconds.

    `hint` is a pose too, with NaN for what is not known. The lens is taken to be a pinhole's.
    """
    places, speeds_m_s, excess = _excess(footage, camera)
    points = np.column_stack([places, np.zeros(len(places))])[:, None] + BODY_M

    def poses(trials: FloatArray) -> FloatArray:
        """A trial is a place, the point that it looks at, a field of view and a delay."""
        x, y, z, at_x, at_y, fov, _ = trials
        ground_distance = np.hypot(at_x - x, at_y - y)
        heading, tilt = np.degrees([np.arctan2(at_y - y, at_x - x), np.arctan2(z, ground_distance)])
        roll = barrel = np.zeros_like(x)
        tried = np.column_stack([x, y, z, heading, tilt, roll, fov, barrel])
        return np.asarray(np.where(np.isnan(hint), tried, hint))

    def misfit(trials: FloatArray) -> FloatArray:
        matrices, delays_s = projections(poses(trials), aspect), trials[-1].copy()
        return np.asarray(
            _met(matrices, delays_s, points, speeds_m_s, excess) * (DELAY_COST * abs(delays_s) - 1)
        )

    low, high = places.min(0), places.max(0)
    bounds = [
        *zip(low - REACH_M, high + REACH_M, strict=True),
        HEIGHT_M,
        *zip(low - 15, high + 15, strict=True),
        FOV_DEG,
        (-MAX_DELAY_S, MAX_DELAY_S),
    ]
    found = [
        differential_evolution(
            misfit,
            bounds,
            strategy="randtobest1bin",
            popsize=25,
            maxiter=150,
            tol=0.002,
            recombination=0.9,
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=rng,
        )
        for _ in range(SEARCHES)
    ]
    best = min(found, key=lambda each: each.fun)
    return poses(best.x[:, None])[0], float(best.x[-1])


@kernel
def _met(matrices: Array, delays_s: Array, points: Array, speeds_m_s: Array, excess: Array) -> Array:
    """For each trial, the excess of the pixels onto which it projects `points` (places, any, 3), summed."""
    sums, (places, height, width) = np.zeros(len(matrices)), excess.shape
    for place in range(places):
        for trial in range(len(matrices)):
            p, driven_m = matrices[trial], speeds_m_s[place] * delays_s[trial]
            for point in range(points.shape[1]):
                x, y, z = points[place, point, 0] - driven_m, points[place, point, 1], points[place, point, 2]
                depth = p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3]
                u = (p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) / depth
                v = (p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) / depth
                if depth > 1 and 0 < u < 1 and 0 < v < 1:
                    sums[trial] += excess[place, int(v * height), int(u * width)]
    return sums


def _excess(footage: Footage, camera: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The places (n, 2) that users pass one way, their speeds, and pictures of their excess vehicles, in σ.

    A pixel's excess is the z-score Σ w (m − p) / √(n (p (1 − p) + 0.03)). The sum is over the frames with a
    user at that place, m is the mask and p its mean over all frames. The weights w of one pass add up to 1,
    and n counts the passes. The constant keeps a pixel that never changes from counting for much.
    """
    frames, _, height, width = footage.planes.shape
    step = max(width // COLUMNS, 1)
    rows, columns = height // step, width // step
    small = footage.planes[:, camera, : rows * step, : columns * step].reshape(
        frames, rows, step, columns, step
    )
    small = small.mean((2, 4), dtype=np.float32).reshape(frames, -1)
    occupancy = small[footage.live[:, camera]].mean(0)
    seen = footage.live[footage.frame, camera]
    gps, frame, track = footage.gps_m[seen], footage.frame[seen], footage.track[seen]
    speed_m_s = footage.velocity_m_s[seen, 0]
    _, cell = np.unique(np.column_stack([gps // CELL_M, speed_m_s < 0]), axis=0, return_inverse=True)
    cell = cell.ravel()
    # A user who waits at one place has one vote there.
    _, visit, stays = np.unique(cell * (track.max() + 1) + track, return_inverse=True, return_counts=True)
    weight = 1 / stays[visit]
    votes = np.bincount(cell, weight)
    kept = np.argsort(-votes, kind="stable")[:MAX_CELLS]
    means = np.column_stack([np.bincount(cell, weight * each) / votes for each in (*gps.T, speed_m_s)])[kept]
    sums = sparse.csr_array((weight, (cell, frame)), (len(votes), frames))[kept] @ (small - occupancy)
    excess = sums / np.sqrt(votes[kept, None] * (occupancy * (1 - occupancy) + 0.03))
    pictures = gaussian_filter(excess.reshape(-1, rows, columns), (0, 0.7, 0.7)).astype(np.float32)
    return means[:, :2], means[:, 2].copy(), pictures
