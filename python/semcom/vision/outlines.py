"""Masks as closed outlines along the pixels' edges. Deflate does far better on these than on the pixels.

The masks lie one below another, an empty row between. An outline is a list of points (x, y), and goes from
each to the next, and from the last to the first, across and then up or down. A pixel is set if it lies inside
an odd number of outlines.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import IntArray
from semcom.errors import require

MAX_POINTS = 1 << 18


def trace(planes: NDArray[np.bool_]) -> tuple[IntArray, IntArray]:
    """How many points each outline has, and all points (n, 2)."""
    count, height, width = planes.shape
    framed = np.zeros((count * (height + 1) + 1, width + 2), bool)
    framed[1:].reshape(count, height + 1, -1)[:, :-1, 1:-1] = planes
    edges = framed[1:] ^ framed[:-1]
    corners = np.flatnonzero(edges[:, 1:] ^ edges[:, :-1])
    require(len(corners) <= 2 * MAX_POINTS, "the masks are too ragged to pack: make them smaller")
    y, x = np.divmod(corners, width + 1)
    # Along a row, and along a column, the corners pair off as the two ends of an edge.
    by_column = np.argsort(x, kind="stable")
    partner = np.empty_like(by_column)
    partner[by_column] = by_column.reshape(-1, 2)[:, ::-1].ravel()
    partners = partner.tolist()
    done = bytearray(len(corners) // 2)  # for each edge along a row, whose ends are corners 2n and 2n + 1
    lengths: list[int] = []
    order: list[int] = []
    edge = done.find(0)
    while edge >= 0:
        corner = 2 * edge
        before = len(order)
        while not done[corner // 2]:
            done[corner // 2] = 1
            order.append(corner)
            corner = partners[corner ^ 1]  # to the edge's other end, and from there up or down
        lengths.append(len(order) - before)
        edge = done.find(0, edge)
    return np.array(lengths, np.int64), np.column_stack([x, y])[order]


def fill(lengths: IntArray, points: IntArray, shape: tuple[int, int, int]) -> NDArray[np.bool_]:
    """Undoes `trace`, for planes of this (count, height, width)."""
    count, height, width = shape
    rows = count * (height + 1)
    stride = width // 8 * 8 + 8  # a multiple of 8, with room for the right edge
    require(
        (lengths > 0).all()
        and lengths.sum() == len(points)
        and ((points >= 0) & (points < (width + 1, rows))).all(),
        "the packed masks are damaged: an outline does not fit them",
    )
    ends = lengths.cumsum()
    following = np.arange(1, len(points) + 1)
    following[ends - 1] = ends - lengths
    x, y = points.T
    places = np.concatenate([y * stride + x, y * stride + x[following]])
    corners = np.zeros((rows, stride), np.uint8)
    np.bitwise_xor.at(corners.ravel(), places, 1)
    # Down the columns, eight at a time, gives the upright edges. Every row has an even number of them.
    edges = np.bitwise_xor.accumulate(corners.view(np.uint64), 0).view(bool).ravel().nonzero()[0]
    bounds = np.concatenate([[0], edges, [corners.size]])
    inside = (np.arange(len(bounds) - 1) % 2 == 1).repeat(bounds[1:] - bounds[:-1])
    return inside.reshape(count, height + 1, stride)[:, :-1, :width].copy()
