"""Reading a slot: whether anything is in it, and when. Its phase and gain are unknown."""

import math

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.baseband import SAMPLES_PER_SYMBOL
from semcom.modem.dsp.pulse import matched_filter
from semcom.modem.dsp.tones import power
from semcom.modem.stream.layout import QUIET_SYMBOLS

PHASES = 16  # times tried in each symbol
STEP = SAMPLES_PER_SYMBOL / PHASES
MISFIT = 0.003  # the share of a slot's energy that this step and the pulse's cut tails leave unexplained
_BLOCK = 16


@kernel
def median(values: FloatArray) -> float:
    """Sorts its few values in place. Numba's own median takes seconds to compile."""
    for done in range(1, len(values)):
        for k in range(done, 0, -1):
            if values[k] < values[k - 1]:
                values[k], values[k - 1] = values[k - 1], values[k]
    return (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2


@kernel
def idle(samples: ComplexArray, stop: int, blocks: int) -> tuple[complex, float, ComplexArray]:
    """DC, the noise in a symbol, and the symbols, of the last `blocks` eighths of the quiet before `stop`.

    The first two are medians, so that other senders' slots do not count.
    """
    size = SAMPLES_PER_SYMBOL * _BLOCK
    start = stop - blocks * size
    real, imag, floors = np.zeros(blocks), np.zeros(blocks), np.zeros(blocks)
    for block in range(blocks):
        total = 0j
        for value in samples[start + block * size : start + (block + 1) * size]:
            total += value
        real[block], imag[block] = total.real, total.imag
    dc = complex(median(real) / size, median(imag) / size)
    values = matched_filter(samples, float(start), float(SAMPLES_PER_SYMBOL), blocks * _BLOCK, 0.0, dc)[0]
    for k in range(len(values)):
        floors[k // _BLOCK] += power(values[k])
    return dc, median(floors) / (_BLOCK - 1 / 3), values


BLOCKS = QUIET_SYMBOLS // _BLOCK


@kernel
def candidates(
    samples: ComplexArray, first: float, times: int, symbols: int, cycles: float, dc: complex
) -> ComplexArray:
    """(times, symbols): the slot as it would be if it began at `first`, or each STEP later."""
    out = np.empty((times, symbols), np.complex64)
    for phase in range(min(times, PHASES)):
        count = symbols + (times - 1 - phase) // PHASES
        time = first + phase * STEP
        values = matched_filter(samples, time, float(SAMPLES_PER_SYMBOL), count, cycles, dc)[0]
        for row in range(phase, times, PHASES):
            for k in range(symbols):
                out[row, k] = values[row // PHASES + k]
    return out


@kernel
def survey(around: ComplexArray, first: int, stop: int) -> tuple[float, float, float, float]:
    """The least and the most energy in a row, which is infinite if any is not finite. Then, from row `first`
    up to `stop`, the most, and the most that is too far from that to be the same slot."""
    times, symbols = around.shape
    energies, least, most, top = np.zeros(times), math.inf, 0.0, first
    for row in range(times):
        for k in range(symbols):
            energies[row] += power(around[row, k])
        least, most = min(least, energies[row]), max(most, energies[row] if energies[row] >= 0 else math.inf)
        if first <= row < stop and energies[row] > energies[top]:
            top = row
    rival = 0.0
    for row in range(first, stop):
        if abs(row - top) > (symbols + 3) * PHASES:
            rival = max(rival, energies[row])
    return least, most, energies[top], rival


@kernel
def gain_of(seen: ComplexArray, point: ComplexArray) -> complex:
    total, norm = 0j, 0.0
    for k in range(len(point)):
        total, norm = total + seen[k] * point[k].conjugate(), norm + power(point[k])
    return total * (1 / norm)


@kernel
def _prior(row: int, times: int, spread: float) -> float:
    return -0.5 * ((row - (times - 1) / 2) * STEP / spread) ** 2


@kernel
def weigh(
    seen: ComplexArray, spread: float, points: ComplexArray, floor: float, distortion: float
) -> tuple[int, int, float, float, float, float, float]:
    """Holds every time's symbols against every point, with a Gaussian prior on the time about the middle row.

    Returns the best row and point, the energy along that point and across it, the noise that a symbol should
    have, and the posterior mean and spread of the time, in samples from the middle.
    """
    (times, symbols), count = seen.shape, len(points)
    energies, norms, most = np.zeros(times), np.zeros(count), 0.0
    real, imag = np.empty((symbols, count), np.float32), np.empty((symbols, count), np.float32)
    real_sums, imag_sums = np.empty(count, np.float32), np.empty(count, np.float32)
    for k in range(symbols):
        for m in range(count):
            real[k, m], imag[k, m] = points[m, k].real, points[m, k].imag
        for m in range(count):
            norms[m] += real[k, m] * real[k, m] + imag[k, m] * imag[k, m]
        for row in range(times):
            energies[row] += power(seen[row, k])
            most = max(most, energies[row])
    scales = np.empty(count, np.float32)
    for m in range(count):
        scales[m] = 1 / norms[m]
    rough = floor + (MISFIT + 4 * distortion) * most / symbols
    along, least = np.empty((times, count), np.float32), min(most - 16 * rough, 0.8 * most)
    best, best_row, point, peak = -math.inf, 0, 0, 0.0
    for row in range(times):
        if energies[row] > least:
            for m in range(count):
                real_sums[m], imag_sums[m] = 0, 0
            for k in range(symbols):
                a, b = seen[row, k].real, seen[row, k].imag
                for m in range(count):
                    real_sums[m] += a * real[k, m] + b * imag[k, m]
                    imag_sums[m] += b * real[k, m] - a * imag[k, m]
            prior, own = _prior(row, times, spread), along[row]
            for m in range(count):
                own[m] = (real_sums[m] * real_sums[m] + imag_sums[m] * imag_sums[m]) * scales[m]
            enough = (best - prior) * rough
            for m in range(count):
                if own[m] > enough:
                    best, best_row, point, peak, enough = own[m] / rough + prior, row, m, own[m], own[m]
    noise = floor + distortion * peak / norms[point] + MISFIT * most / symbols
    total, mean, square = 1e-300, 0.0, 0.0
    for row in range(times):
        if energies[row] > least:
            prior = _prior(row, times, spread) - _prior(best_row, times, spread)
            offset = (row - (times - 1) / 2) * STEP
            enough = peak - (12 + prior) * noise
            for m in range(count):
                if along[row, m] > enough:
                    weight = math.exp(min((along[row, m] - peak) / noise + prior, 60.0))
                    total, mean, square = total + weight, mean + weight * offset, square + weight * offset**2
    left = math.sqrt(max(square / total - (mean / total) ** 2, 0.0) + STEP**2 / 12)
    return best_row, point, peak, most - peak, noise, mean / total, left
