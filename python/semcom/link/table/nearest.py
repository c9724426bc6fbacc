"""The nearest point of a two-symbol constellation, for hard decisions at the highest rate."""

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.jit import kernel
from semcom.link.table.posterior import HUGE_POWER

LANES = 512  # rows searched side by side, so that no running minimum waits for another
UNROLL = 4  # points tried for each load of a row


@kernel
def nearest(received: FloatArray, points: FloatArray) -> IntArray:
    """`received` is (N, 4) and `points` (4, messages), both float32. A row that is not finite gets 0."""
    count = points.shape[1]
    terms = np.empty((count + -count % UNROLL, 5), np.float32)  # |y - p|² - |y|² is linear in y
    for m in range(len(terms)):
        terms[m, 4] = 0
        for k in range(4):
            value = points[k, min(m, count - 1)]
            terms[m, k], terms[m, 4] = -2 * value, terms[m, 4] + value * value
    message = np.empty(len(received), np.int64)
    y, lowest, best = np.zeros((4, LANES), np.float32), np.zeros(LANES, np.float32), np.zeros(LANES, np.int32)
    for start in range(0, len(received), LANES):
        size = min(LANES, len(received) - start)
        for row in range(size):
            power = np.float32(0)
            for k in range(4):
                y[k, row] = received[start + row, k]
                power += y[k, row] * y[k, row]
            lowest[row], best[row] = np.inf if power < HUGE_POWER else -np.inf, 0
        for first in range(0, len(terms), UNROLL):
            t = terms[first : first + UNROLL]
            for row in range(size):
                low, index, a, b, c, d = lowest[row], best[row], y[0, row], y[1, row], y[2, row], y[3, row]
                for n in range(UNROLL):
                    cost = t[n, 4] + a * t[n, 0] + b * t[n, 1] + c * t[n, 2] + d * t[n, 3]
                    closer = cost < low
                    low, index = cost if closer else low, np.int32(first + n) if closer else index
                lowest[row], best[row] = low, index
        for row in range(size):
            message[start + row] = min(best[row], count - 1)
    return message
