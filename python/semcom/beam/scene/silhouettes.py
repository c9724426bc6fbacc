"""Explains vehicle masks as the outlines of vehicles, in all cameras at once.

A vehicle is a row of x, y, kind and way. Its outline in a camera is a span of columns in each row of pixels.
With running sums along the rows, the pixels within an outline are counted in one pass down it.
"""

import heapq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.jit import kernel

Array = NDArray[Any]

X, Y, KIND, WAY, SPREAD, SUPPORT = range(6)
MAX_VEHICLES = 96
NEAREST_M = 0.3
#: In pixels explained: the price of a vehicle, and of each pixel that it puts where the mask has none.
VEHICLE_COST = 14.0
STRAY_COST = 3.0
#: Stray pixels forgiven in each row of an outline, since the candidates are on a grid.
STRAY_SLACK = 0.8
MAX_STRAY_SHARE = 0.12
SHIFTS_M = np.array(
    [-1.4, -0.9, -0.55, -0.32, -0.18, -0.1, -0.045, 0, 0.045, 0.1, 0.18, 0.32, 0.55, 0.9, 1.4]
)
SHIFT_WIDTHS_M = np.gradient(SHIFTS_M)
#: So many pixels make one place e times as likely as another.
EVIDENCE_PIXELS = 4.0
MIN_GAP_M = 1.0
REVIEW_REACH_M = 6.0


class Optics(NamedTuple):
    projections: Array  # (cameras, 3, 4), to pixels
    hulls: Array  # (kinds, rings, 4)
    sizes: Array  # (kinds, 3)
    width: int
    height: int


class Candidates(NamedTuple):
    vehicles: Array  # (candidates, 4)
    costs: Array
    rows: Array  # (candidates, cameras, 3): the first row, the end row, and where in `spans` they start
    spans: Array  # (rows, 2), whole pixels


class Canvas(NamedTuple):
    masks: Array  # (cameras, height, width)
    live: Array  # (cameras,)
    cover: Array  # how many vehicles lie on each pixel
    sums: Array  # (cameras, height, width + 1, 2): of mask pixels that none explains, and of empty pixels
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
        px = x + way * hull[ring, 1 if corner < 2 else 2]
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
    for row in range(first, end):
        spans[row, 0], spans[row, 1] = optics.width, 0
    for edge in range(2 * len(corners) - 4):
        a = edge % len(corners)
        b = (a & ~3) + ((a + 1) & 3) if edge < len(corners) else a + 4
        if corners[a, 1] > corners[b, 1]:
            a, b = b, a
        u, v = corners[a, 0], corners[a, 1]
        slope = (corners[b, 0] - u) / (corners[b, 1] - v + 1e-9)
        for row in range(max(int(np.ceil(v - 0.5)), first), min(int(np.ceil(corners[b, 1] - 0.5)), end)):
            at = min(max(u + slope * (row + 0.5 - v), 0.0), optics.width - 1e-6)
            spans[row, 0], spans[row, 1] = min(spans[row, 0], at), max(spans[row, 1], at)
    return first, end


@kernel
def candidates(optics: Optics, vehicles: Array, costs: Array) -> Candidates:
    cameras = len(optics.projections)
    corners, spans = np.zeros((4 * optics.hulls.shape[1], 2)), np.zeros((optics.height, 2))
    rows, stored = np.zeros((len(vehicles), cameras, 3), np.int32), np.zeros((0, 2), np.int16)
    for keep in (False, True):
        used = 0
        for n, (x, y, kind, way) in enumerate(vehicles):
            for camera in range(cameras):
                first, end = outline(optics, camera, x, y, int(kind), way, corners, spans)
                rows[n, camera, 0], rows[n, camera, 1], rows[n, camera, 2] = first, end, used
                for row in range(first if keep else end, end):
                    for side in range(2):
                        stored[used + row - first, side] = int(spans[row, side] + 0.5)
                used += end - first
        if not keep:
            stored = np.zeros((used, 2), np.int16)
    return Candidates(vehicles, costs, rows, stored)


@kernel
def _sum_row(canvas: Canvas, camera: int, row: int) -> None:
    masks, cover, sums = canvas.masks[camera, row], canvas.cover[camera, row], canvas.sums[camera, row]
    free = 0
    for column in range(len(masks)):
        free += masks[column] & (cover[column] == 0)
        sums[column + 1, 0] = free


@kernel
def blank(optics: Optics, masks: Array, live: Array) -> Canvas:
    cameras, height, width = masks.shape
    sums = np.zeros((cameras, height, width + 1, 2), np.int16)
    for camera in range(cameras):
        for row in range(height):
            full = 0
            for column in range(width):
                full += masks[camera, row, column]
                sums[camera, row, column + 1, 0], sums[camera, row, column + 1, 1] = full, column + 1 - full
    scratch = np.zeros((height, 2)), np.zeros((4 * optics.hulls.shape[1], 2))
    return Canvas(masks, live, np.zeros(masks.shape, np.int8), sums, *scratch)


@kernel
def paint(optics: Optics, canvas: Canvas, vehicle: Array, change: int) -> None:
    spans = canvas.spans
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
                cover = canvas.cover[camera, row]
                for column in range(int(spans[row, 0] + 0.5), int(spans[row, 1] + 0.5)):
                    cover[column] += change
                _sum_row(canvas, camera, row)


@kernel
def weigh(
    optics: Optics, canvas: Canvas, x: float, y: float, kind: int, way: float
) -> tuple[float, float, float, int]:
    """The pixels that a vehicle would newly explain, those it would put on nothing, its area, and its rows."""
    free = stray = area = 0.0
    rows, sums, spans = 0, canvas.sums, canvas.spans
    for camera in range(len(canvas.live)):
        if canvas.live[camera]:
            first, end = outline(optics, camera, x, y, kind, way, canvas.corners, spans)
            for row in range(first, end):
                if spans[row, 1] > spans[row, 0]:
                    rows += 1
                    area += spans[row, 1] - spans[row, 0]
                    for side in range(2):
                        column = int(spans[row, side])
                        part, sign = spans[row, side] - column, 2 * side - 1
                        free += sign * (
                            (1 - part) * sums[camera, row, column, 0]
                            + part * sums[camera, row, column + 1, 0]
                        )
                        stray += sign * (
                            (1 - part) * sums[camera, row, column, 1]
                            + part * sums[camera, row, column + 1, 1]
                        )
    return free, stray, area, rows


@kernel
def _counted(live: Array, sums: Array, rows: Array, spans: Array, n: int, layer: int) -> int:
    total = 0
    for camera in range(len(live)):
        if live[camera]:
            at = rows[n, camera, 2]
            for row in range(rows[n, camera, 0], rows[n, camera, 1]):
                total += sums[camera, row, spans[at, 1], layer] - sums[camera, row, spans[at, 0], layer]
                at += 1
    return total


@kernel
def _feasible(canvas: Canvas, options: Candidates, expected: Array) -> tuple[Array, Array, Array]:
    """The candidates within the masks, the price of each in pixels, and that price less all it covers."""
    live, sums, rows, spans, vehicles = (
        canvas.live,
        canvas.sums,
        options.rows,
        options.spans,
        options.vehicles,
    )
    kept, prices, hopes, count = np.zeros(len(rows), np.int64), np.zeros(len(rows)), np.zeros(len(rows)), 0
    for n in range(len(rows)):
        height, hollow = 0, False
        for camera in range(len(live)):
            first, end, at = rows[n, camera, 0], rows[n, camera, 1], rows[n, camera, 2]
            if live[camera] and end > first and not hollow:
                half = (end - first) // 2
                left, right = spans[at + half, 0], spans[at + half, 1]
                empty = sums[camera, first + half, right, 1] - sums[camera, first + half, left, 1]
                hollow |= empty > 4 + 0.3 * (right - left)
                height += end - first
        if hollow or not height:
            continue
        inside, stray = _counted(live, sums, rows, spans, n, 0), _counted(live, sums, rows, spans, n, 1)
        excess = stray - STRAY_SLACK * height
        if excess < MAX_STRAY_SHARE * inside:
            bonus = 0.0
            for other in range(len(expected)):
                if (
                    expected[other, KIND] == vehicles[n, KIND]
                    and abs(expected[other, Y] - vehicles[n, Y]) < 1
                ):
                    apart = (expected[other, X] - vehicles[n, X]) / expected[other, SPREAD]
                    bonus = max(bonus, expected[other, SUPPORT] / (1 + apart * apart / 2))
            kept[count], prices[count] = (
                n,
                options.costs[n] + stray + (STRAY_COST - 1) * max(excess, 0) - bonus,
            )
            hopes[count], count = prices[count] - inside, count + 1
    return kept[:count], prices[:count], hopes[:count]


@kernel
def _collides(sizes: Array, found: Array, count: int, options: Array, n: int) -> bool:
    for other in range(count):
        a, b = int(found[other, KIND]), int(options[n, KIND])
        if (
            abs(found[other, X] - options[n, X]) < (sizes[a, 0] + sizes[b, 0]) / 2 + MIN_GAP_M
            and abs(found[other, Y] - options[n, Y]) < (sizes[a, 1] + sizes[b, 1]) / 2 - 0.2
        ):
            return True
    return False


@kernel
def _settle(optics: Optics, canvas: Canvas, vehicle: Array, between_lanes: bool) -> None:
    """Moves a vehicle that is not painted to the mean of its likely places, and notes how sure that is."""
    x, y, kind, way = vehicle[X], vehicle[Y], int(vehicle[KIND]), vehicle[WAY]
    if between_lanes:
        best = -1e9
        for step in range(-3, 4):
            free, stray, _, _ = weigh(optics, canvas, x, y + 0.12 * step, kind, way)
            if free - stray - abs(step) > best:
                best, vehicle[Y] = free - stray - abs(step), y + 0.12 * step
    gains = np.zeros(len(SHIFTS_M))
    for n in range(len(SHIFTS_M)):
        free, stray, _, _ = weigh(optics, canvas, x + SHIFTS_M[n], vehicle[Y], kind, way)
        gains[n] = free - stray
    weights = SHIFT_WIDTHS_M * np.exp((gains - gains.max()) / EVIDENCE_PIXELS)
    weights /= weights.sum()
    shift = (weights * SHIFTS_M).sum()
    vehicle[X] = x + shift
    vehicle[SPREAD], vehicle[SUPPORT] = np.sqrt((weights * (SHIFTS_M - shift) ** 2).sum()), gains.max()


@kernel
def explain(optics: Optics, canvas: Canvas, options: Candidates, expected: Array) -> Array:
    """The vehicles (n, 6) that explain the masks best, with those `expected` preferred by their SUPPORT.

    It takes the most telling candidate again and again, then lets each choice be replaced or dropped in the
    light of the others, and looks once more for what is left.
    """
    kept, prices, hopes = _feasible(canvas, options, expected)
    live, sums, sizes = canvas.live, canvas.sums, optics.sizes
    vehicles, rows, spans = options.vehicles[kept], options.rows[kept], options.spans
    found, chosen, count = np.zeros((MAX_VEHICLES, 6)), np.zeros(MAX_VEHICLES, np.int64), 0
    for review in (True, False):
        # A candidate can only lose worth as others are painted, so stale worths bound the true ones.
        heap = [(prices[k] - _counted(live, sums, rows, spans, k, 0), k) for k in range(len(kept))]
        heap = [entry for entry in heap if entry[0] < 0]
        heapq.heapify(heap)
        while heap and count < MAX_VEHICLES:
            _, k = heapq.heappop(heap)
            if _collides(sizes, found, count, vehicles, k):
                continue
            loss = prices[k] - _counted(live, sums, rows, spans, k, 0)
            if loss < 0 and heap and loss > heap[0][0]:
                heapq.heappush(heap, (loss, k))
            elif loss < 0:
                _place(optics, canvas, options, kept[k], found[count])
                chosen[count], count = k, count + 1
        for _ in range(count if review else 0):
            old, best = found[0].copy(), chosen[0]
            paint(optics, canvas, old, -1)
            count -= 1
            found[:count], chosen[:count] = found[1 : count + 1].copy(), chosen[1 : count + 1].copy()
            least = min(prices[best] - _counted(live, sums, rows, spans, best, 0), 0.0)
            for k in range(len(kept)):
                if hopes[k] < least and abs(vehicles[k, X] - old[X]) < REVIEW_REACH_M:
                    loss = prices[k] - _counted(live, sums, rows, spans, k, 0)
                    if loss < least and not _collides(sizes, found, count, vehicles, k):
                        best, least = k, loss
            if least < 0:
                _place(optics, canvas, options, kept[best], found[count])
                chosen[count], count = best, count + 1
    return found[:count]


@kernel
def _place(optics: Optics, canvas: Canvas, options: Candidates, n: int, vehicle: Array) -> None:
    for column in range(4):
        vehicle[column] = options.vehicles[n, column]
    _settle(optics, canvas, vehicle, options.costs[n] > VEHICLE_COST)
    paint(optics, canvas, vehicle, 1)


@kernel
def stray_shares(optics: Optics, canvas: Canvas, vehicles: Array) -> Array:
    """How much of each vehicle would lie where the masks have nothing."""
    shares = np.zeros(len(vehicles))
    for n in range(len(vehicles)):
        _, stray, area, _ = weigh(
            optics, canvas, vehicles[n, X], vehicles[n, Y], int(vehicles[n, KIND]), vehicles[n, WAY]
        )
        shares[n] = stray / (area + 20)
    return shares
