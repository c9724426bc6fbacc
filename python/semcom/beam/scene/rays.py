"""A small ray tracer over the vehicles that were found. It proposes paths, and a network weighs them.

Paths reflect off the sides of vehicles and off walls, and bend at one edge. A path that just misses a face, or
just cuts a vehicle, is proposed too, with its margin: the vehicles' places are not exact.
"""

import numpy as np

from semcom.beam.scene.obstacles import (
    CLEAR_M,
    LEAN0,
    LEAN1,
    SPREAD,
    SUPPORT,
    TOP,
    X0,
    X1,
    Y0,
    Y1,
    Array,
    Point,
    clearance,
)
from semcom.jit import kernel

#: A face's columns: the axis of its normal, where it lies, which way it looks, and its extent. A wall's box is -1.
AXIS, AT, LOOKS, LOW, HIGH, HEIGHT, BOX = range(7)
#: An image's columns, after its x, y and z.
FACE, PARENT, BOUNCES, WALLS = range(3, 7)
#: A path's columns, after the x, y and z of the first point that it heads for.
RANK, GAIN_DB, CLEARANCE, APERTURE, REFLECTIONS, OFF_WALLS, UPRIGHT_EDGE, LEVEL_EDGE, DOUBT, LEAST_SUPPORT = (
    range(3, 13)
)
COLUMNS = 13
SLACK_M = 0.7
MAX_IMAGES = 4096
WALL_LOSS_DB = 7.0
WEAKEST_DB = -68.0  # below the level at 1 m


@kernel
def faces(boxes: Array, walls_y: Array, street_y: float) -> Array:
    out, count = np.zeros((4 * len(boxes) + len(walls_y), 7)), 0
    for y in walls_y:
        out[count], count = (1.0, y, np.sign(street_y - y), -1e3, 1e3, 1e3, -1.0), count + 1
    for n, box in enumerate(boxes):
        for side in range(4):
            axis = side // 2
            if axis == 1 or box[LEAN0 + side] < 0.3:
                low, high = box[2 - 2 * axis], box[3 - 2 * axis]
                out[count], count = (
                    (1.0 * axis, box[side], side % 2 * 2 - 1.0, low, high, box[TOP], 1.0 * n),
                    count + 1,
                )
    return out[:count]


@kernel
def images(mirrors: Array, source: Point, bounces: int) -> Array:
    """The source and its mirror images, by rising number of bounces."""
    tree, count, done = np.zeros((MAX_IMAGES, 7)), 1, 0
    tree[0] = (source[0], source[1], source[2], -1.0, -1.0, 0.0, 0.0)
    while done < count and tree[done, BOUNCES] < bounces:
        last = int(tree[done, FACE])
        for f in range(len(mirrors)):
            axis = int(mirrors[f, AXIS])
            if count == MAX_IMAGES or (tree[done, axis] - mirrors[f, AT]) * mirrors[f, LOOKS] <= 0:
                continue
            if last < 0 or _in_sight(mirrors, last, f, tree[done, 0], tree[done, 1]):
                for column in range(7):
                    tree[count, column] = tree[done, column]
                tree[count, axis] = 2 * mirrors[f, AT] - tree[done, axis]
                tree[count, FACE], tree[count, PARENT] = f, done
                tree[count, BOUNCES] += 1
                tree[count, WALLS] += mirrors[f, BOX] < 0
                count += 1
        done += 1
    return tree[:count]


@kernel
def _in_sight(mirrors: Array, window: int, face: int, x: float, y: float) -> bool:
    """Whether an image at x, y may see any of a face through the face that made it."""
    axis, ahead, low, high = int(mirrors[window, AXIS]), 0, 1e9, -1e9
    eye = (x, y)
    for end in (mirrors[face, LOW], mirrors[face, HIGH]):
        point = (mirrors[face, AT], end) if mirrors[face, AXIS] == 0 else (end, mirrors[face, AT])
        if (point[axis] - mirrors[window, AT]) * mirrors[window, LOOKS] > 0:
            share = (mirrors[window, AT] - eye[axis]) / (point[axis] - eye[axis])
            crossing = eye[1 - axis] + share * (point[1 - axis] - eye[1 - axis])
            ahead, low, high = ahead + 1, min(low, crossing), max(high, crossing)
    return ahead == 1 or (low < mirrors[window, HIGH] + SLACK_M and high > mirrors[window, LOW] - SLACK_M)


@kernel
def _bounce(mirrors: Array, tree: Array, node: int, point: Point) -> tuple[Point, float]:
    """Where the ray from an image to a point meets the image's face, and how far within its ends."""
    f, image = int(tree[node, FACE]), (tree[node, 0], tree[node, 1], tree[node, 2])
    axis = int(mirrors[f, AXIS])
    if (point[axis] - mirrors[f, AT]) * mirrors[f, LOOKS] <= 1e-3:
        return point, -CLEAR_M
    t = (mirrors[f, AT] - image[axis]) / (point[axis] - image[axis])
    hit = (
        image[0] + t * (point[0] - image[0]),
        image[1] + t * (point[1] - image[1]),
        image[2] + t * (point[2] - image[2]),
    )
    within = min(hit[1 - axis] - mirrors[f, LOW], mirrors[f, HIGH] - hit[1 - axis])
    return hit, min(within, 10 * (mirrors[f, HEIGHT] - hit[2]))


@kernel
def _aperture(mirrors: Array, tree: Array, node: int, point: Point) -> float:
    least = CLEAR_M
    while node > 0 and least > -SLACK_M:
        point, within = _bounce(mirrors, tree, node, point)
        least, node = min(least, within), int(tree[node, PARENT])
    return least


@kernel
def _walk(
    boxes: Array, mirrors: Array, tree: Array, node: int, point: Point, box: int
) -> tuple[Point, float, int, float]:
    """From a point on `box` back to the source: the last point before it, the clearance, that point's box, and
    the least support of the boxes touched."""
    least, support = CLEAR_M, 1e3 if box < 0 else boxes[box, SUPPORT]
    while node > 0 and least > -SLACK_M:
        hit, touched = _bounce(mirrors, tree, node, point)[0], int(mirrors[int(tree[node, FACE]), BOX])
        least = min(least, clearance(boxes, hit, point, box, touched)[0])
        support = support if touched < 0 else min(support, boxes[touched, SUPPORT])
        point, box, node = hit, touched, int(tree[node, PARENT])
    least = min(least, clearance(boxes, (tree[0, 0], tree[0, 1], tree[0, 2]), point, box, box)[0])
    return point, least, box, support


@kernel
def _offer(paths: Array, path: tuple[float, ...]) -> None:
    """Replaces the worst of the paths, if this is better. Row 0 is kept for the direct path."""
    worst = 1 + paths[1:, RANK].argmin()
    if path[RANK] > paths[worst, RANK]:
        paths[worst] = path


@kernel
def _rank(gain_db: float, margin: float) -> float:
    return gain_db + 22 * min(margin - 0.2, 0)


@kernel
def propose(
    boxes: Array, mirrors: Array, tree: Array, user: Point, facing: Point, wavelength_m: float, count: int
) -> Array:
    """The direct path, then the most promising others. Rows that are left over have a RANK of WEAKEST_DB."""
    paths = np.zeros((count, COLUMNS))
    paths[:, RANK] = WEAKEST_DB
    for node in range(len(tree)):
        aperture = _aperture(mirrors, tree, node, user)
        if aperture > -SLACK_M:
            first, clear, box, support = _walk(boxes, mirrors, tree, node, user, -1)
            squared = (
                (tree[node, 0] - user[0]) ** 2
                + (tree[node, 1] - user[1]) ** 2
                + (tree[node, 2] - user[2]) ** 2
            )
            gain = -10 * np.log10(squared + 0.01) - WALL_LOSS_DB * tree[node, WALLS]
            rank, doubt = _rank(gain, min(clear, aperture)), 0.0 if box < 0 else boxes[box, SPREAD]
            path = (
                *first,
                rank,
                gain,
                clear,
                aperture,
                tree[node, BOUNCES],
                tree[node, WALLS],
                0.0,
                0.0,
                doubt,
                support,
            )
            if node == 0:
                paths[0] = path
            elif clear > -SLACK_M and _in_front(tree, first, facing):
                _offer(paths, path)
    if paths[0, CLEARANCE] < 2:
        echoes = images(mirrors, user, 1)
        for box in range(len(boxes)):
            for edge in range(8):
                _bend(paths, boxes, mirrors, tree, echoes, box, edge, facing, wavelength_m)
    return paths


@kernel
def _in_front(tree: Array, point: Point, facing: Point) -> bool:
    return bool((point[0] - tree[0, 0]) * facing[0] + (point[1] - tree[0, 1]) * facing[1] > 0)


@kernel
def _edge(boxes: Array, n: int, edge: int) -> tuple[Point, Point, Point, Point, float]:
    """A box's four upright edges, then four of its roof: the start, the way, both faces' normals, the length."""
    end, side = edge & 1, edge >> 1 & 1
    sign, top = 2.0 * end - 1, boxes[n, TOP]
    back, front = boxes[n, X0] + boxes[n, LEAN0], boxes[n, X1] - boxes[n, LEAN1]
    if edge < 4:
        lean = -sign * boxes[n, LEAN0 + end]
        length = np.hypot(lean, top)
        way, normal = (lean / length, 0.0, top / length), (sign * top / length, 0.0, -sign * lean / length)
        return (boxes[n, X0 + end], boxes[n, Y0 + side], 0.0), way, normal, (0.0, 2.0 * side - 1, 0.0), length
    if side:
        return (
            (back, boxes[n, Y0 + end], top),
            (1.0, 0.0, 0.0),
            (0.0, sign, 0.0),
            (0.0, 0.0, 1.0),
            front - back,
        )
    start = (front if end else back, boxes[n, Y0], top)
    return start, (0.0, 1.0, 0.0), (sign, 0.0, 0.0), (0.0, 0.0, 1.0), boxes[n, Y1] - boxes[n, Y0]


@kernel
def _along(tree: Array, node: int, start: Point, way: Point) -> float:
    return (
        (tree[node, 0] - start[0]) * way[0]
        + (tree[node, 1] - start[1]) * way[1]
        + (tree[node, 2] - start[2]) * way[2]
    )


@kernel
def _bend(
    paths: Array,
    boxes: Array,
    mirrors: Array,
    tree: Array,
    echoes: Array,
    box: int,
    edge: int,
    facing: Point,
    wavelength_m: float,
) -> None:
    """Offers the paths over one edge that have at most one reflection."""
    start, way, one, other, length = _edge(boxes, box, edge)
    for node in range(len(tree)):
        if tree[node, BOUNCES] > 1:
            break
        a0, a1, a2 = (
            _along(tree, node, start, way),
            _along(tree, node, start, one),
            _along(tree, node, start, other),
        )
        near = np.sqrt(a1 * a1 + a2 * a2) + 1e-6
        for echo in range(0 if max(a1, a2) <= 0 else len(echoes) if node == 0 else 1):
            b0, b1, b2 = (
                _along(echoes, echo, start, way),
                _along(echoes, echo, start, one),
                _along(echoes, echo, start, other),
            )
            far = np.sqrt(b1 * b1 + b2 * b2) + 1e-6
            t = a0 + (b0 - a0) * near / (near + far)
            aperture = min(t, length - t) * (10 if edge < 4 else 1)
            if max(b1, b2) <= 0 or aperture < -SLACK_M:
                continue
            point = (start[0] + t * way[0], start[1] + t * way[1], start[2] + t * way[2])
            aperture = min(
                aperture, _aperture(mirrors, tree, node, point), _aperture(mirrors, echoes, echo, point)
            )
            if aperture < -SLACK_M:
                continue
            # The field falls with the angle from the nearest shadow or mirror boundary, as at a knife edge.
            u1, u2, v1, v2 = a1 / near, a2 / near, b1 / far, b2 / far
            off = (u1 + v1) ** 2 + (u2 + v2) ** 2
            off = min(off, (u1 - v1) ** 2 + (u2 + v2) ** 2) if u1 > 0 else off
            off = min(off, (u1 + v1) ** 2 + (u2 - v2) ** 2) if u2 > 0 else off
            squared = (near + far) ** 2 + (a0 - b0) ** 2
            share = wavelength_m * np.sqrt(squared) / (4 * np.pi**2 * near * far * (off + 1e-9))
            walls = tree[node, WALLS] + echoes[echo, WALLS]
            gain = 10 * np.log10(1 / (4 + 1 / share) / squared) - WALL_LOSS_DB * walls
            if gain > WEAKEST_DB:
                first, clear, touched, support = _walk(boxes, mirrors, tree, node, point, box)
                if clear > -SLACK_M and _in_front(tree, first, facing):
                    clear = min(clear, _walk(boxes, mirrors, echoes, echo, point, box)[1])
                    bounces, upright = tree[node, BOUNCES] + echoes[echo, BOUNCES], 1.0 * (edge < 4)
                    rank = _rank(gain, min(clear, aperture))
                    _offer(
                        paths,
                        (
                            *first,
                            rank,
                            gain,
                            clear,
                            aperture,
                            bounces,
                            walls,
                            upright,
                            1 - upright,
                            boxes[box, SPREAD],
                            support,
                        ),
                    )
