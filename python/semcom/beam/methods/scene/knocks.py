"""Notices that a camera has been turned since it was calibrated, and by how much.

Vehicles keep to their lanes and their shapes, so their outlines serve as a calibration target. Each stretch
of outline that misses its mask's edge asks for a turn of the camera, or for a shift of its own vehicle. The
shifts are solved away frame by frame, and what is asked of the cameras is summed over some seconds.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from semcom.array_types import FloatArray
from semcom.beam.methods.scene.silhouettes import KIND, NEAREST_M, WAY, Array, Canvas, Optics, X, Y
from semcom.jit import inlined, kernel
from semcom.site.site import Site

#: A misfit's columns: how far out the mask's edge lies, the point of the hull, and its pixels per metre.
VEHICLE, CAMERA, PIXELS = range(3)
POINT, SLOPE = slice(3, 6), slice(6, 9)
MAX_MISFITS = 8192
STRIDE_PIXELS, REACH_PIXELS, USUAL_PIXELS = 2.0, 8.0, 2.5
#: How far a vehicle may be from where it was found: along the street, in a lane, and between lanes.
ALONG_M, IN_LANE_M, BETWEEN_LANES_M = 2.0, 0.05, 0.3
EVERY_S, MEMORY_S = 0.19, 4.0
#: The evidence that the cameras are where they are now taken to be.
PRIOR_DEG = 0.15
#: To begin, and to go on. A turn looks too small until it is followed, so that comes before the alarm.
FOLLOWED_DEG, KNOCKED_DEG = (0.3, 0.2), (0.8, 0.5)
LEAST_CHANGE_DEG = 0.05


@inlined
def _edge(plane: Array, u: float, v: float, du: float, dv: float) -> float:
    """How far along (du, dv) the plane's nearest edge lies. NaN if it is out of reach or of the picture."""
    way = 0.5 if plane[int(v), int(u)] else -0.5
    for step in range(1, int(2 * REACH_PIXELS)):
        column, row = u + step * way * du, v + step * way * dv
        if not (0 <= column < plane.shape[1] and 0 <= row < plane.shape[0]):
            break
        if (plane[int(row), int(column)] != 0) != (way > 0):
            return (step - 0.5) * way
    return np.nan


@kernel
def misfits(optics: Optics, canvas: Canvas, vehicles: Array) -> Array:
    """Along those edges of the painted vehicles' hulls that border on the background."""
    out, count, size = np.empty((MAX_MISFITS, 9)), 0, 4 * optics.hulls.shape[1]
    points, seen = np.zeros((size, 3)), np.zeros((size, 3))
    for n, vehicle in enumerate(vehicles):
        for corner in range(size):
            ring, side = optics.hulls[int(vehicle[KIND]), corner >> 2], corner & 3
            points[corner, 0] = vehicle[X] + vehicle[WAY] * ring[1 if side < 2 else 2]
            points[corner, 1] = vehicle[Y] + (ring[3] if side == 1 or side == 2 else -ring[3])
            points[corner, 2] = ring[0]
        for camera in np.flatnonzero(canvas.live):
            p, cover = optics.projections[camera], canvas.cover[camera]
            for corner in range(size):
                x = points[corner, 0] - vehicle[WAY] * optics.lags_m[camera]
                y, z = points[corner, 1], points[corner, 2]
                for axis in range(3):
                    seen[corner, axis] = p[axis, 0] * x + p[axis, 1] * y + p[axis, 2] * z + p[axis, 3]
            for edge in range(2 * size - 4 if seen[:, 2].min() >= NEAREST_M else 0):
                a = edge % size
                b = (a & ~3) + ((a + 1) & 3) if edge < size else a + 4
                u0, v0 = seen[a, 0] / seen[a, 2], seen[a, 1] / seen[a, 2]
                across, down = seen[b, 0] / seen[b, 2] - u0, seen[b, 1] / seen[b, 2] - v0
                length = np.hypot(across, down)
                steps = int(length / STRIDE_PIXELS + 0.5)
                for step in range(steps):
                    t = (step + 0.5) / steps
                    u, v, du, dv = u0 + t * across, v0 + t * down, down / length, -across / length
                    if count == MAX_MISFITS or not (1 < u < optics.width - 1 and 1 < v < optics.height - 1):
                        continue
                    ahead, behind = cover[int(v + dv), int(u + du)], cover[int(v - dv), int(u - du)]
                    if ahead + behind != 1:
                        continue
                    du, dv = (-du, -dv) if ahead else (du, dv)
                    pixels = _edge(canvas.masks[camera], u, v, du, dv) - _edge(cover, u, v, du, dv)
                    if np.isnan(pixels):
                        continue
                    depth = 1 / ((1 - t) / seen[a, 2] + t / seen[b, 2])
                    share, row, count = t * depth / seen[b, 2], out[count], count + 1
                    row[VEHICLE], row[CAMERA], row[PIXELS] = n, camera, pixels
                    for k in range(3):
                        row[3 + k] = points[a, k] + share * (points[b, k] - points[a, k])
                        row[6 + k] = (du * (p[0, k] - u * p[2, k]) + dv * (p[1, k] - v * p[2, k])) / depth
    return out[:count]


def angles_deg(turns: FloatArray) -> FloatArray:
    return np.asarray(np.degrees(np.linalg.norm(turns, axis=1)))


class KnockWatch:
    """`turns` has a rotation vector for each camera, in the street's frame. It is 0 for one in its place."""

    def __init__(self, site: Site) -> None:
        self._places = np.array([camera.position_m for camera in site.aligned.cameras])
        self._lanes_m, self._time_s = site.street.lane_y_m, -math.inf
        self.turns = np.zeros(self._places.shape)
        self.knocked_deg = np.zeros(len(self._places))  # 0 unless the knock is plain
        self._weight, self._pull = np.zeros((self.turns.size,) * 2), np.zeros(self.turns.size)

    def turned(self, projections: FloatArray) -> FloatArray:
        """The calibrated projections, with each camera turned about its own place."""
        matrices = projections[..., :3] @ Rotation.from_rotvec(self.turns).as_matrix()
        return np.concatenate([matrices, -matrices @ self._places[..., None]], 2)

    def see(self, time_s: float, optics: Optics, canvas: Canvas, vehicles: FloatArray) -> bool:
        """Takes vehicles that were found and painted with the present turns. True if those have changed."""
        elapsed_s = abs(time_s - self._time_s)
        if elapsed_s < EVERY_S:
            return False
        rows = misfits(optics, canvas, vehicles)
        if not len(rows):
            return False
        weight, pull = self._evidence(rows, vehicles)
        kept, self._time_s = math.exp(-min(elapsed_s, 2 * EVERY_S) / MEMORY_S), time_s
        self._weight = kept * self._weight + weight
        self._pull = kept * self._pull + pull + weight.dot(self.turns.ravel())
        asked_deg = angles_deg(self._solved(np.ones(len(self.turns), bool)))
        turns = self._solved(asked_deg > np.take(FOLLOWED_DEG, self.turns.any(1)))
        changed = angles_deg(turns - self.turns).max() > LEAST_CHANGE_DEG
        if changed:
            plain = angles_deg(turns) > np.take(KNOCKED_DEG, self.knocked_deg > 0)
            self.turns, self.knocked_deg = turns, np.where(plain, angles_deg(turns), 0.0)
        return bool(changed)

    def _evidence(self, rows: FloatArray, vehicles: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The normal equations of a further turn, with every vehicle free to shift."""
        vehicle, camera = rows[:, [VEHICLE, CAMERA]].T.astype(int)
        each, count, slope = np.arange(len(rows)), self.turns.size, rows[:, SLOPE].T
        arm = (rows[:, POINT] - self._places[camera]).T
        # Its rows are the turns, then the misfit, and then the vehicles' shifts.
        table = np.zeros((count + 1 + 2 * len(vehicles), len(rows)))
        for axis, (a, b) in enumerate([(1, 2), (2, 0), (0, 1)]):
            table[3 * camera + axis, each] = arm[a] * slope[b] - arm[b] * slope[a]
        table[count] = rows[:, PIXELS]
        table[count + 1 + 2 * vehicle, each], table[count + 2 + 2 * vehicle, each] = slope[:2]
        table /= np.hypot(USUAL_PIXELS, rows[:, PIXELS])
        prior, in_lane = np.zeros(len(table)), (vehicles[:, Y, None] == self._lanes_m).any(1)
        prior[count + 1 :: 2] = ALONG_M**-2
        prior[count + 2 :: 2] = np.where(in_lane, IN_LANE_M, BETWEEN_LANES_M) ** -2
        normal = table @ table.T + np.diag(prior)
        ours, theirs = slice(count + 1), slice(count + 1, None)
        left = normal[ours, ours] - normal[ours, theirs] @ np.linalg.solve(
            normal[theirs, theirs], normal[theirs, ours]
        )
        return left[:count, :count], left[:count, count]

    def _solved(self, moved: np.ndarray) -> FloatArray:
        """The turns of the cameras that have `moved`, given that the others have not."""
        free, prior, turns = moved.repeat(3), math.radians(PRIOR_DEG) ** -2, np.zeros(self.turns.size)
        if moved.any():
            weight = self._weight[free][:, free] + prior * np.eye(free.sum())
            turns[free] = np.linalg.solve(weight, (self._pull + prior * self.turns.ravel())[free])
        return turns.reshape(-1, 3)
