"""Kernels that hold a guessed vehicle's outline against the masks."""

import numpy as np

from semcom.beam.methods.scene.obstacles import Array
from semcom.beam.methods.scene.silhouettes import KIND, WAY, Canvas, Optics, X, Y, outline
from semcom.jit import kernel

#: A contact's columns: a point so far from one corner of a hull to another, where the mask ends beside it,
#: the outline's normal there, and how many pixels outwards that is.
VEHICLE, CAMERA, FROM, TO, ALONG, U, V, NORMAL_U, NORMAL_V, GAP = range(10)
POINTS_PER_EDGE = 2
MIN_EDGE_PIXELS = 2.5


@kernel
def worths(optics: Optics, sums: Array, vehicles: Array) -> Array:
    """What lies within each outline, from running `sums` (cameras, height, width + 1) along the rows."""
    corners, spans = np.zeros((4 * optics.hulls.shape[1], 2)), np.zeros((optics.height, 2))
    out = np.zeros(len(vehicles))
    for n, (x, y, kind, way) in enumerate(vehicles):
        for camera in range(len(sums)):
            first, end = outline(optics, camera, x, y, int(kind), way, corners, spans)
            for row in range(first, end):
                left, right = int(spans[row, 0] + 0.5), int(spans[row, 1] + 0.5)
                if right > left:
                    out[n] += sums[camera, row, right] - sums[camera, row, left]
    return out


@kernel
def _level(mask: Array, u: float, v: float) -> float:
    """Between the pixels' centres. -1 outside the image."""
    u, v = u - 0.5, v - 0.5
    if not (0 <= u < mask.shape[1] - 1 and 0 <= v < mask.shape[0] - 1):
        return -1.0
    column, row = int(u), int(v)
    a, b = u - column, v - row
    top = (1 - a) * mask[row, column] + a * mask[row, column + 1]
    return float((1 - b) * top + b * ((1 - a) * mask[row + 1, column] + a * mask[row + 1, column + 1]))


@kernel
def _gap(mask: Array, u: float, v: float, du: float, dv: float, reach: int) -> float:
    """How far outwards the mask ends. Over `reach` if it does not end that near."""
    last = _level(mask, u, v)
    way = 1 if last > 0.5 else -1
    for step in range(reach if last >= 0 else 0):
        now = _level(mask, u + way * (step + 1) * du, v + way * (step + 1) * dv)
        if now < 0:
            break
        if (now > 0.5) != (last > 0.5):
            return way * (step + (last - 0.5) / (last - now))
        last = now
    return reach + 1.0


@kernel
def _within(spans: Array, first: int, end: int, u: float, v: float) -> bool:
    return bool(first <= v < end and spans[int(v), 0] <= u <= spans[int(v), 1])


@kernel
def contacts(optics: Optics, canvas: Canvas, vehicles: Array, reach: int) -> Array:
    """Points of the outlines of one frame's vehicles, all painted on the canvas, that no other one hides."""
    corners, spans = canvas.corners, canvas.spans
    edges, cameras = 2 * len(corners) - 4, len(canvas.live)
    out, count = np.zeros((len(vehicles) * cameras * edges * POINTS_PER_EDGE, GAP + 1)), 0
    for n, camera in np.ndindex(len(vehicles), cameras):
        own, p = vehicles[n], optics.projections[camera]
        first, end = outline(optics, camera, own[X], own[Y], int(own[KIND]), own[WAY], corners, spans)
        hull = optics.hulls[int(own[KIND])]
        for edge in range(edges if canvas.live[camera] and end > first else 0):
            a = edge % len(corners)
            b = (a & ~3) + ((a + 1) & 3) if edge < len(corners) else a + 4
            along_u, along_v = corners[b, 0] - corners[a, 0], corners[b, 1] - corners[a, 1]
            length = np.hypot(along_u, along_v)
            points = min(int(length / MIN_EDGE_PIXELS), POINTS_PER_EDGE)
            near, far = _depth(p, hull, own, a), _depth(p, hull, own, b)
            for point in range(points):
                # Anywhere along the edge, since a fixed point may be where every vehicle has a wheel.
                t = (point + (37 * own[X] + 0.618 * edge) % 1) / points
                share = t * far / (t * far + (1 - t) * near)
                u, v = corners[a, 0] + share * along_u, corners[a, 1] + share * along_v
                du, dv = along_v / length, -along_u / length
                ahead = _within(spans, first, end, u + du, v + dv)
                if ahead == _within(spans, first, end, u - du, v - dv):
                    continue
                du, dv = (-du, -dv) if ahead else (du, dv)
                gap = _gap(canvas.masks[camera], u, v, du, dv, reach)
                row, column = int(v + (max(gap, 0) + 1.2) * dv), int(u + (max(gap, 0) + 1.2) * du)
                in_view = 0 <= row < optics.height and 0 <= column < optics.width
                if gap <= reach and in_view and not canvas.cover[camera, row, column]:
                    whose = 1.0 * n, 1.0 * camera, 1.0 * a, 1.0 * b
                    out[count], count = (*whose, t, u + gap * du, v + gap * dv, du, dv, gap), count + 1
    return out[:count]


@kernel
def box_contacts(optics: Optics, canvas: Canvas, vehicles: Array, reach: int) -> Array:
    """As `contacts`, where outlines are boxes. Each side stands for the hull's corner that touches it."""
    corners, cameras = canvas.corners, len(canvas.live)
    out, count = np.zeros((len(vehicles) * cameras * 4 * POINTS_PER_EDGE, GAP + 1)), 0
    for n, camera in np.ndindex(len(vehicles), cameras):
        own = vehicles[n]
        first, end = outline(optics, camera, own[X], own[Y], int(own[KIND]), own[WAY], corners, canvas.spans)
        for point in range(4 * POINTS_PER_EDGE if canvas.live[camera] and end > first else 0):
            axis, sign, t = point & 1, (point & 2) - 1.0, (point // 4 + 1) / (POINTS_PER_EDGE + 1)
            a = 0
            for corner in range(len(corners)):
                if sign * corners[corner, axis] > sign * corners[a, axis]:
                    a = corner
            if axis == 0:
                u, v, du, dv = corners[a, 0], first + t * (end - first), sign, 0.0
            else:
                left, right = canvas.spans[first, 0], canvas.spans[first, 1]
                u, v, du, dv = left + t * (right - left), corners[a, 1], 0.0, sign
            gap = _gap(canvas.masks[camera], u, v, du, dv, reach)
            row, column = int(v + (max(gap, 0) + 1.2) * dv), int(u + (max(gap, 0) + 1.2) * du)
            in_view = 0 <= row < optics.height and 0 <= column < optics.width
            if gap <= reach and in_view and not canvas.cover[camera, row, column]:
                whose = 1.0 * n, 1.0 * camera, 1.0 * a, 1.0 * a
                out[count], count = (*whose, 0.0, u + gap * du, v + gap * dv, du, dv, gap), count + 1
    return out[:count]


@kernel
def _depth(projection: Array, hull: Array, vehicle: Array, n: int) -> float:
    """Of a hull's corner."""
    ring, corner = hull[n >> 2], n & 3
    x = vehicle[X] + vehicle[WAY] * ring[1 if corner < 2 else 2]
    y = vehicle[Y] + (ring[3] if corner == 1 or corner == 2 else -ring[3])
    return float(projection[2, 0] * x + projection[2, 1] * y + projection[2, 2] * ring[0] + projection[2, 3])
