"""The exact posterior of a constellation in Gaussian noise, one message at a time, in vector instructions."""

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.jit import kernel

NEGLIGIBLE_NATS = 80.0  # a message this much less likely than the best has probability zero
HUGE_POWER = 1e12  # no gain-corrected message is this strong, and float32 would overflow soon after
_ROWS = 16  # whose costs are held at a time
_MAGNITUDE, _INFINITY = 0x7FFFFFFF, 0x7F800000  # of a float's bits. A greater magnitude is NaN

#: For each row: the most likely message, the posterior mean of the message number, and the confidence.
Decisions = tuple[IntArray, FloatArray, FloatArray]


@kernel
def _exp_minus(nats: np.float32) -> np.float32:
    """exp(-nats) as a short series squared seven times, which vectorises. Good to 2e-5 up to 20 nats."""
    t = min(nats, np.float32(NEGLIGIBLE_NATS)) * np.float32(-1 / 128)
    y = np.float32(1 / 6) + t * (np.float32(1 / 24) + t * np.float32(1 / 120))
    y = np.float32(1) + t * (np.float32(1) + t * (np.float32(0.5) + t * y))
    for _ in range(7):
        y *= y
    return y if nats < np.float32(NEGLIGIBLE_NATS) else np.float32(0)


@kernel
def _sortable(bits: np.int32) -> np.int32:
    """A float's bits as an integer that sorts as the float does, and back again."""
    return np.int32(bits ^ (bits >> 31 & _MAGNITUDE))


@kernel
def _usable(received: FloatArray, row: int) -> bool:
    power = np.float32(0)
    for k in range(received.shape[1]):
        power += received[row, k] * received[row, k]
    return bool(power < HUGE_POWER)


@kernel
def _summarise(costs: FloatArray, first: int, decisions: Decisions, posterior: FloatArray) -> None:
    """The decisions of the rows from `first` on, from their costs in nats, which it overwrites.

    Floats that are not negative sort as their bits do, and that vectorises.
    """
    (message, mean, confidence), count, order = decisions, costs.shape[1], costs.view(np.int32)
    numbers = np.empty(count, np.int32)  # a loop's own counter is twice as wide
    for m in range(count):
        numbers[m] = m
    for row in range(len(costs)):
        lowest, best = order[row, 0], np.int32(count)
        for m in range(count):
            lowest = min(lowest, order[row, m])
        for m in range(count):
            best = min(best, np.int32(numbers[m] | (order[row, m] != lowest) << 30))
        floor, total, moment = costs[row, best], np.float32(0), np.float32(0)
        for m in range(count):
            weight = _exp_minus(costs[row, m] - floor)
            costs[row, m] = weight
            total += weight
            moment += weight * np.float32(np.int32(numbers[m] - best))
        at = first + row
        if len(posterior):
            for m in range(count):
                posterior[at, m] = costs[row, m] / total
        message[at], mean[at], confidence[at] = best, best + moment / total, 1 / total


@kernel
def decide(
    received: FloatArray,
    snr: FloatArray,
    points: FloatArray,
    prior_costs: FloatArray,
    prior_row: IntArray,
    posterior: FloatArray,
) -> Decisions:
    """`received` is (N, 2n), `snr` is linear and `points` is (2n, messages).

    Row `prior_row[i]` of `prior_costs` is minus the log prior of row i, and never negative.
    `posterior` is filled unless it has no rows. All floats are float32. A row that is not finite says
    nothing, and gets the prior.
    """
    rows, (width, count) = len(received), points.shape
    decisions = np.empty(rows, np.int64), np.empty(rows), np.empty(rows)
    room = np.empty((_ROWS, count), np.float32)
    for first in range(0, rows, _ROWS):
        costs = room[: rows - first]
        for at in range(len(costs)):
            row = first + at
            prior, scale, usable, done = prior_row[row], snr[row], _usable(received, row), 0
            if usable and width >= 4:  # the usual two symbols, in one pass
                a, b, c, d, done = received[row, 0], received[row, 1], received[row, 2], received[row, 3], 4
                for m in range(count):
                    da, db, dc, dd = a - points[0, m], b - points[1, m], c - points[2, m], d - points[3, m]
                    costs[at, m] = prior_costs[prior, m] + (da * da + db * db + dc * dc + dd * dd) * scale
            else:
                for m in range(count):
                    costs[at, m] = prior_costs[prior, m]
            for k in range(done, width * usable, 2):
                i, q = received[row, k], received[row, k + 1]
                for m in range(count):
                    di, dq = i - points[k, m], q - points[k + 1, m]
                    costs[at, m] += (di * di + dq * dq) * scale
        _summarise(costs, first, decisions, posterior)
    return decisions


@kernel
def decide_from_logits(
    received: FloatArray,
    logits: FloatArray,
    prior_costs: FloatArray,
    prior_row: IntArray,
    posterior: FloatArray,
) -> Decisions:
    """As `decide`, with a network's (N, messages) logits as the log likelihood."""
    rows, count = logits.shape
    decisions = np.empty(rows, np.int64), np.empty(rows), np.empty(rows)
    room, bits = np.empty((_ROWS, count), np.float32), logits.view(np.int32)
    for first in range(0, rows, _ROWS):
        costs = room[: rows - first]
        for at in range(len(costs)):
            row = first + at
            prior, highest, largest = prior_row[row], _sortable(bits[row, 0]), np.int32(0)
            for m in range(count):
                highest = max(highest, _sortable(bits[row, m]))
                largest = max(largest, np.int32(bits[row, m] & _MAGNITUDE))
            top = np.int32(_sortable(highest)).view(np.float32)
            if _usable(received, row) and np.isfinite(top) and largest <= _INFINITY:
                for m in range(count):
                    costs[at, m] = prior_costs[prior, m] + (top - logits[row, m])
            else:
                for m in range(count):
                    costs[at, m] = prior_costs[prior, m]
        _summarise(costs, first, decisions, posterior)
    return decisions
