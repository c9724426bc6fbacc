"""The outlines of vehicles, held against the masks of all cameras at once.

A vehicle is a row of x, y, kind and way. Its outline in a camera is a span of columns in each row of pixels.
With running sums along the rows, the pixels within an outline are counted in one pass down it.
"""

from typing import NamedTuple

import numpy as np

from semcom.beam.methods.scene.obstacles import Array
from semcom.jit import kernel
from semcom.site import lens
from semcom.site.site import Site

X, Y, KIND, WAY, SPREAD, SUPPORT = range(6)
NEAREST_M = 0.3


class Optics(NamedTuple):
    projections: Array  # (cameras, 3, 4), to the pixels of straightened masks
    hulls: Array  # (kinds, rings, 4)
    sizes: Array  # (kinds, 3)
    width: int
    height: int
    lags_m: Array  # (cameras,): how far each shows a vehicle behind its x, since its frame is the older
    boxed: bool = False  # whether the masks are a detector's boxes, so that each outline is one too


def optics_of(site: Site, mask_size: tuple[int, int] | None) -> Optics:
    size, cameras = mask_size or (1, 1), site.aligned.cameras
    projections = np.array(
        [lens.window(each.barrel, each.aspect, size) @ np.array(each.projection) for each in cameras]
    )
    return Optics(projections, site.street.hull_m, site.street.size_m, *size, np.zeros(len(cameras)))


class Candidates(NamedTuple):
    vehicles: Array  # (candidates, 4)
    costs: Array
    rows: (
        Array  # (candidates, cameras, 5): the first and end row, where in `spans` they start, the middle span
    )
    spans: Array  # (rows, 2), whole pixels


class Canvas(NamedTuple):
    masks: Array  # (cameras, height, width)
    live: Array  # (cameras,)
    cover: Array  # how many vehicles lie on each pixel
    sums: Array  # (2, cameras, height, width + 1): of mask pixels that none explains, and of empty pixels
    spans: Array  # (height, 2), scratch
    corners: Array  # (corners, 2), scratch


@kernel
def outline(
    optics: Optics, camera: int, x: float, y: float, kind: int, way: float, corners: Array, spans: Array
) -> tuple[int, int]:
    """Fills `spans` from the first to the end row, which it returns."""
    p, hull = optics.projections[camera], optics.hulls[kind]
    left, right, top, bottom = 1e9, -1e9, 1e9, -1e9
    for n in range(len(corners)):
        ring, corner = n >> 2, n & 3
        px = x + way * (hull[ring, 1 if corner < 2 else 2] - optics.lags_m[camera])
        py = y + (hull[ring, 3] if corner == 1 or corner == 2 else -hull[ring, 3])
        pz = hull[ring, 0]
        depth = p[2, 0] * px + p[2, 1] * py + p[2, 2] * pz + p[2, 3]
        if depth < NEAREST_M:
            return 0, 0
        u = (p[0, 0] * px + p[0, 1] * py + p[0, 2] * pz + p[0, 3]) / depth
        v = (p[1, 0] * px + p[1, 1] * py + p[1, 2] * pz + p[1, 3]) / depth
        corners[n, 0], corners[n, 1] = u, v
        left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
    first, end = max(int(np.ceil(top - 0.5)), 0), min(int(np.ceil(bottom - 0.5)), optics.height)
    if right <= 0 or left >= optics.width or first >= end:
        return 0, 0
    if optics.boxed:
        for row in range(first, end):
            spans[row, 0], spans[row, 1] = max(left, 0.0), min(right, optics.width - 1e-6)
        return first, end
    for row in range(first, end):
        spans[row, 0], spans[row, 1] = optics.width, 0
    for edge in range(2 * len(corners) - 4):
        a = edge if edge < len(corners) else edge - len(corners)
        b = (a & ~3) + ((a + 1) & 3) if edge < len(corners) else a + 4
        if corners[a, 1] > corners[b, 1]:
            a, b = b, a
        u, v = corners[a, 0], corners[a, 1]
        start, stop = max(int(np.ceil(v - 0.5)), first), min(int(np.ceil(corners[b, 1] - 0.5)), end)
        if start >= stop:
            continue
        slope = (corners[b, 0] - u) / (corners[b, 1] - v + 1e-9)
        for row in range(np.uint32(start), np.uint32(stop)):
            at = min(max(u + slope * (row + 0.5 - v), 0.0), optics.width - 1e-6)
            spans[row, 0], spans[row, 1] = min(spans[row, 0], at), max(spans[row, 1], at)
    return first, end


@kernel
def candidates(optics: Optics, vehicles: Array, costs: Array) -> Candidates:
    cameras = len(optics.projections)
    corners, spans = np.zeros((4 * optics.hulls.shape[1], 2)), np.zeros((optics.height, 2))
    rows, stored = np.zeros((len(vehicles), cameras, 5), np.int32), np.zeros((0, 2), np.uint16)
    for keep in (False, True):
        used = 0
        for n, (x, y, kind, way) in enumerate(vehicles):
            for camera in range(cameras):
                first, end = outline(optics, camera, x, y, int(kind), way, corners, spans)
                rows[n, camera, 0], rows[n, camera, 1], rows[n, camera, 2] = first, end, used
                for row in range(first if keep else end, end):
                    for side in range(2):
                        stored[used + row - first, side] = int(spans[row, side] + 0.5)
                for side in range(2 if keep and end > first else 0):
                    rows[n, camera, 3 + side] = stored[used + (end - first) // 2, side]
                used += end - first
        if not keep:
            stored = np.zeros((used, 2), np.uint16)
    return Candidates(vehicles, costs, rows, stored)


@kernel
def blank(optics: Optics, masks: Array, live: Array) -> Canvas:
    cameras, height, width = masks.shape
    sums = np.zeros((2, cameras, height, width + 1), np.int16)
    for camera in range(cameras):
        for row in range(height):
            full = 0
            for column in range(width):
                full += masks[camera, row, column]
                sums[0, camera, row, column + 1], sums[1, camera, row, column + 1] = full, column + 1 - full
    scratch = np.zeros((height, 2)), np.zeros((4 * optics.hulls.shape[1], 2))
    return Canvas(masks, live, np.zeros(masks.shape, np.int8), sums, *scratch)


@kernel
def paint(optics: Optics, canvas: Canvas, vehicle: Array, change: int) -> None:
    spans, masks, cover, sums = canvas.spans, canvas.masks, canvas.cover, canvas.sums
    for camera in range(len(canvas.live)):
        if canvas.live[camera]:
            first, end = outline(
                optics,
                camera,
                vehicle[X],
                vehicle[Y],
                int(vehicle[KIND]),
                vehicle[WAY],
                canvas.corners,
                spans,
            )
            for row in range(first, end):
                left, right = np.uint32(spans[row, 0] + 0.5), np.uint32(spans[row, 1] + 0.5)
                if right > left:
                    free, before = sums[0, camera, row, left], sums[0, camera, row, right]
                    for column in range(left, right):
                        cover[camera, row, column] += change
                        free += masks[camera, row, column] & (cover[camera, row, column] == 0)
                        sums[0, camera, row, column + 1] = free
                    rest, step = sums[0, camera, row, right + 1 :], np.int16(free - before)
                    for place in range(len(rest) if step else 0):
                        rest[place] += step


@kernel
def weigh(
    optics: Optics, canvas: Canvas, x: float, y: float, kind: int, way: float
) -> tuple[float, float, float]:
    """The pixels that a vehicle would newly explain, those it would put on nothing, and its area."""
    free = stray = area = 0.0
    sums, spans = canvas.sums, canvas.spans
    for camera in range(len(canvas.live)):
        if canvas.live[camera]:
            first, end = outline(optics, camera, x, y, kind, way, canvas.corners, spans)
            for row in range(np.uint32(first), np.uint32(end)):
                if spans[row, 1] > spans[row, 0]:
                    area += spans[row, 1] - spans[row, 0]
                    for side in range(2):
                        column = np.uint32(spans[row, side])
                        part, sign = spans[row, side] - column, 2 * side - 1
                        free += sign * (
                            (1 - part) * sums[0, camera, row, column]
                            + part * sums[0, camera, row, column + 1]
                        )
                        stray += sign * (
                            (1 - part) * sums[1, camera, row, column]
                            + part * sums[1, camera, row, column + 1]
                        )
    return free, stray, area


@kernel
def stray_shares(optics: Optics, canvas: Canvas, vehicles: Array) -> Array:
    """How much of each vehicle would lie where the masks have nothing."""
    shares = np.zeros(len(vehicles))
    for n in range(len(vehicles)):
        _, stray, area = weigh(
            optics, canvas, vehicles[n, X], vehicles[n, Y], int(vehicles[n, KIND]), vehicles[n, WAY]
        )
        shares[n] = stray / (area + 20)
    return shares
