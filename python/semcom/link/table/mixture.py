"""The tracker's inner loop, over a mixture of Gaussians.

A hypothesis is a 4×4 array: the covariance of (gap, speed, acceleration) at [:3, :3], the mean at [3, :3] and
the weight at [3, 3]. While hypotheses are merged, the same places hold weighted sums of raw moments, with
the gap counted from the message's own distance. Weight that no hypothesis holds lies evenly on all messages.
"""

import math

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.jit import exact_kernel

HYPOTHESES = 24
NEGLIGIBLE = 1e-9  # a lighter hypothesis is dropped
REACH = 5.0  # a Gaussian is followed this many standard deviations out
JITTER_M = 0.07  # of the range sensor, which blurs the borders between messages
LEAST_POSTERIOR = 1e-20  # no decoder is trusted to rule a message out more firmly than this
FIRST_SIGHT = 0.003  # a jump that one reading alone shows counts this much when the track is chosen
NEAR_M = 2.5  # hypotheses this close to the chosen one are the same vehicle


@exact_kernel
def _predict(now: FloatArray, way: FloatArray, later: FloatArray) -> None:
    for i in range(3):
        later[3, i] = way[0, i, 0] * now[3, 0] + way[0, i, 1] * now[3, 1] + way[0, i, 2] * now[3, 2]
        for j in range(i + 1):
            total = way[1, i, j]
            for k in range(i, 3):  # the motion is upper triangular
                for n in range(j, 3):
                    total += way[0, i, k] * now[k, n] * way[0, j, n]
            later[i, j] = later[j, i] = total
    later[3, 3] = now[3, 3] * way[0, 3, 3]


@exact_kernel
def _cut(prior: FloatArray, likelihood: FloatArray, distances_m: FloatArray, sums: FloatArray) -> None:
    """Adds to each message's sums the piece of a Gaussian that would be sent as that message."""
    step_m = distances_m[1] - distances_m[0]
    spread_m = math.sqrt(prior[0, 0] + JITTER_M**2)
    place, reach = (prior[3, 0] - distances_m[0]) / step_m + 0.5, REACH * spread_m / step_m
    gain = (prior[0, 0] / spread_m, prior[1, 0] / spread_m, prior[2, 0] / spread_m)
    for m in range(int(max(place - reach, 0)), int(min(place + reach + 1, len(distances_m)))):
        offset_m = prior[3, 0] - distances_m[m]
        low, high = (-step_m / 2 - offset_m) / spread_m, (step_m / 2 - offset_m) / spread_m
        mass = 0.5 * (math.erf(high / math.sqrt(2)) - math.erf(low / math.sqrt(2)))
        if mass < 1e-10:
            continue
        at_low, at_high = math.exp(-low * low / 2), math.exp(-high * high / 2)
        shift = (at_low - at_high) / (math.sqrt(2 * math.pi) * mass)
        shrink = min(shift * shift - (low * at_low - high * at_high) / (math.sqrt(2 * math.pi) * mass), 1.0)
        mean = (offset_m + gain[0] * shift, prior[3, 1] + gain[1] * shift, prior[3, 2] + gain[2] * shift)
        weight = prior[3, 3] * mass * likelihood[m]
        sums[m, 3, 3] += weight
        for i in range(3):
            sums[m, 3, i] += weight * mean[i]
            for j in range(i + 1):
                sums[m, i, j] += weight * (prior[i, j] - gain[i] * gain[j] * shrink + mean[i] * mean[j])


@exact_kernel
def _report(
    sums: FloatArray, jumped: FloatArray, distances_m: FloatArray, total: float
) -> tuple[float, float, float]:
    """The gap and speed of the likeliest vehicle, not a blend of two. The uncertainty counts them all."""
    step_m, count = distances_m[1] - distances_m[0], len(distances_m)
    best, most = 0, 0.0
    for m in range(count):
        score = sums[m, 3, 3] + FIRST_SIGHT * jumped[m]
        if score > most:
            best, most = m, score
    near = int(NEAR_M / step_m) + 1
    weight = gap_m = speed_m_s = 0.0
    for m in range(max(best - near, 0), min(best + near + 1, count)):
        weight += sums[m, 3, 3] + jumped[m]
        gap_m += (sums[m, 3, 3] + jumped[m]) * distances_m[m] + sums[m, 3, 0]
        speed_m_s += sums[m, 3, 1]
    gap_m = min(max(gap_m / weight, distances_m[0]), distances_m[-1])
    squares = 0.0
    for m in range(count):
        away_m = distances_m[m] - gap_m
        squares += sums[m, 0, 0] + away_m * (2 * sums[m, 3, 0] + away_m * sums[m, 3, 3])
        squares += jumped[m] * (away_m**2 + step_m**2 / 12)
    return gap_m, 0.0 - speed_m_s / weight, math.sqrt(squares / total)


@exact_kernel
def _keep(
    sums: FloatArray,
    jumped: FloatArray,
    distances_m: FloatArray,
    total: float,
    fresh: FloatArray,
    belief: FloatArray,
) -> None:
    """Makes the heaviest messages the new belief."""
    weights = (sums[:, 3, 3] + jumped) / total
    kept = np.flatnonzero(weights > NEGLIGIBLE)
    if len(kept) > HYPOTHESES:
        kept = kept[np.argsort(-weights[kept])[:HYPOTHESES]]
    belief[:] = 0
    for h, m in enumerate(kept):
        weight = weights[m] * total
        sums[m, 0, 0] += jumped[m] * (distances_m[1] - distances_m[0]) ** 2 / 12
        for i in range(3):
            belief[h, 3, i] = sums[m, 3, i] / weight
            for j in range(i + 1):
                moment = (sums[m, i, j] + jumped[m] * fresh[i, j]) / weight
                belief[h, i, j] = belief[h, j, i] = moment - belief[h, 3, i] * belief[h, 3, j]
        belief[h, 3, 0] += distances_m[m]
        belief[h, 3, 3] = weights[m]


@exact_kernel
def run(
    belief: FloatArray,
    posterior: FloatArray,
    motions: FloatArray,
    which: IntArray,
    distances_m: FloatArray,
    fresh: FloatArray,
    result: FloatArray,
) -> None:
    """Updates `belief` by each row, which `motions[which[row]]` leads to. `result` is (3, N)."""
    count = len(distances_m)
    sums, prior, likelihood = np.empty((count, 4, 4)), np.empty((4, 4)), np.empty(count)
    for row in range(len(posterior)):
        usable = True
        for m in range(count):
            usable &= bool(0 <= posterior[row, m] <= 2)
            likelihood[m] = posterior[row, m] + LEAST_POSTERIOR
        if not usable:
            likelihood[:] = 1
        sums[:] = 0
        loose = 1.0
        for h in range(HYPOTHESES):
            for way in range(2):
                if belief[h, 3, 3] * motions[which[row], way, 0, 3, 3] > 0:
                    _predict(belief[h], motions[which[row], way], prior)
                    _cut(prior, likelihood, distances_m, sums)
                    loose -= prior[3, 3]
        jumped = likelihood * (loose / count)
        total = jumped.sum() + sums[:, 3, 3].sum()
        result[0, row], result[1, row], result[2, row] = _report(sums, jumped, distances_m, total)
        _keep(sums, jumped, distances_m, total, fresh, belief)
