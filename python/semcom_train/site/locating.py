"""A first pose for a camera, with no point matched by hand.

When a user is at some place, the pixels that show that place hold a vehicle more often than they usually do.
The pose that projects every place onto its own such pixels is found by differential evolution.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter
from scipy.optimize import differential_evolution

from semcom.array_types import FloatArray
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


def locate(
    footage: Footage, camera: int, aspect: float, hint: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """A pose in the frame of the footage's positions. `hint` is one too, with NaN for what is not known."""
    places, excess = _excess(footage, camera)
    points = np.column_stack([places, np.zeros(len(places))])[:, None] + BODY_M
    points = np.concatenate([points, np.ones((*points.shape[:2], 1))], 2).reshape(-1, 4).astype(np.float32)
    height, width = excess.shape[1:]
    starts = np.repeat(np.arange(len(places)) * height * width, len(BODY_M))

    def poses(trials: FloatArray) -> FloatArray:
        """A trial is a place, the point that it looks at, and a field of view."""
        x, y, z, at_x, at_y, fov = trials
        ground_distance = np.hypot(at_x - x, at_y - y)
        heading, tilt = np.degrees([np.arctan2(at_y - y, at_x - x), np.arctan2(z, ground_distance)])
        roll = np.zeros_like(x)
        tried = np.column_stack([x, y, z, heading, tilt, roll, fov])
        return np.asarray(np.where(np.isnan(hint), tried, hint))

    def misfit(trials: FloatArray) -> FloatArray:
        """Minus the excess, summed over the pixels onto which each trial projects the places."""
        u, v, depth = np.moveaxis(projections(poses(trials), aspect).astype(np.float32) @ points.T, 1, 0)
        depth = np.maximum(depth, 1e-3)
        u, v = u / depth, v / depth
        seen = (u > 0) & (u < 1) & (v > 0) & (v < 1) & (depth > 1)
        rows = np.where(seen, v * height, 0).astype(int)
        columns = np.where(seen, u * width, 0).astype(int)
        pixels = starts + rows * width + columns
        return np.asarray(-(excess.take(pixels, mode="clip") * seen).sum(1))

    low, high = places.min(0), places.max(0)
    bounds = [
        *zip(low - REACH_M, high + REACH_M, strict=True),
        HEIGHT_M,
        *zip(low - 15, high + 15, strict=True),
        FOV_DEG,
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
    return np.asarray(poses(best.x[:, None])[0])


def _excess(footage: Footage, camera: int) -> tuple[FloatArray, FloatArray]:
    """The places (n, 2) that users pass, and for each a picture of its excess vehicles, in σ.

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
    _, cell = np.unique(gps // CELL_M, axis=0, return_inverse=True)
    cell = cell.ravel()
    # A user who waits at one place has one vote there.
    _, visit, stays = np.unique(cell * (track.max() + 1) + track, return_inverse=True, return_counts=True)
    weight = 1 / stays[visit]
    votes = np.bincount(cell, weight)
    kept = np.argsort(-votes, kind="stable")[:MAX_CELLS]
    places = np.column_stack([np.bincount(cell, weight * each) / votes for each in gps.T])
    sums = sparse.csr_array((weight, (cell, frame)), (len(votes), frames))[kept] @ (small - occupancy)
    excess = sums / np.sqrt(votes[kept, None] * (occupancy * (1 - occupancy) + 0.03))
    return places[kept], gaussian_filter(excess.reshape(-1, rows, columns), (0, 0.7, 0.7)).astype(np.float32)
