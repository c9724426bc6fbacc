"""Takes the offsets of carrier, clock and DC out of a burst's rows, and measures the DC that is left."""

import cmath
import math

import numpy as np

from semcom.array_types import BoolArray, ComplexArray, FloatArray, IntArray
from semcom.jit import kernel
from semcom.modem.ofdm.numerology import COLUMNS, FFT_SIZE, PREFIX, ROW_SAMPLES, SUBCARRIERS, turn_rows
from semcom.modem.ofdm.tracker import Rotation

_GAP = 16  # exact zeros in a row, which are taken for missing samples


@kernel
def cut_windows(
    samples: ComplexArray,
    rows: int,
    advance: int,
    drift: tuple[float, float],
    dc: complex,
    gain: float,
    cycles: float,
) -> tuple[ComplexArray, FloatArray, FloatArray, BoolArray]:
    """The samples (rows, 64) of each FFT, without DC and the carrier offset, and times `gain`.

    `drift` is how many samples late the first row lies, and how many more each further one. With the windows
    come, for each, the phase that undoes the carrier offset, the slope that undoes its delay, and whether
    its samples are missing.
    """
    windows, missing = np.zeros((rows, FFT_SIZE), np.complex64), np.zeros(rows, np.bool_)
    phases, slopes, offset = np.zeros(rows), np.zeros(rows), np.complex64(dc)
    mixer, turn, step = np.zeros(FFT_SIZE, np.complex64), gain + 0j, cmath.exp(-2j * np.pi * cycles)
    for n in range(FFT_SIZE):
        mixer[n], turn = turn, turn * step
    for row in range(rows):
        body = row * ROW_SAMPLES + PREFIX + drift[0] + drift[1] * row
        start = min(max(round(body) - advance, 0), len(samples) - FFT_SIZE)
        phases[row], slopes[row] = -2 * np.pi * cycles * start, 2 * np.pi / FFT_SIZE * (body - start)
        taken, window, zeros = samples[start:], windows[row], 0
        for n in range(FFT_SIZE):
            window[n] = (taken[n] - offset) * mixer[n]
            zeros = zeros + 1 if taken[n] == 0 else 0
            if zeros == _GAP:
                missing[row] = True
    return windows, phases, slopes, missing


@kernel
def undo_rotation(
    cells: ComplexArray,
    rotation: Rotation,
    reference_row: float,
    phases: FloatArray,
    slopes: FloatArray,
) -> None:
    """Takes it out of `cells`, and adds what that turns them by to `phases` and `slopes`."""
    more_phases, more_slopes = np.zeros(len(cells)), np.zeros(len(cells))
    for row in range(len(cells)):
        time = row - reference_row
        more_phases[row], more_slopes[row] = -rotation.phase - rotation.rate * time, rotation.slope * time
        phases[row] += more_phases[row]
        slopes[row] += more_slopes[row]
    turn_rows(cells, more_phases, more_slopes)


@kernel
def _leak(cycles: float, subcarrier: int) -> complex:
    """What a DC of 1 leaves on a subcarrier once a carrier offset is taken out: a Dirichlet kernel."""
    angle = np.pi * (cycles + subcarrier / FFT_SIZE)
    size = math.sin(FFT_SIZE * angle) / math.sin(angle) if abs(angle) > 1e-9 else FFT_SIZE
    return size * cmath.exp(-1j * (FFT_SIZE - 1) * angle)


@kernel
def fit_dc(
    cells: ComplexArray,
    known: ComplexArray,
    channel: ComplexArray,
    full_rows: IntArray,
    turns: tuple[FloatArray, FloatArray],
    middle: ComplexArray,
    cycles: float,
) -> tuple[complex, float, float]:
    """DC by least squares, from the middle subcarrier and what the channel leaves of the known rows.

    The mean of the samples would take signal with it. With the DC come the mean power that it leaks into a
    cell, and the energy that the channel leaves.

    Args:
        cells: (rows, 52) as received.
        known: (rows, 52) as sent.
        channel: (rows, 52).
        full_rows: Those that are known throughout.
        turns: The phase and the slope that each row has been turned by.
        middle: The middle subcarrier of each row that has its samples, as the FFT gave it.
        cycles: The carrier offset that was taken out, in cycles a sample.
    """
    count, in_middle = len(full_rows), _leak(cycles, 0)
    pattern, phases, slopes = np.zeros((count, COLUMNS), np.complex64), np.zeros(count), np.zeros(count)
    for k in range(COLUMNS):
        leak = _leak(cycles, SUBCARRIERS[k])
        for index in range(count):
            pattern[index, k] = leak
    for index in range(count):
        phases[index], slopes[index] = turns[0][full_rows[index]], turns[1][full_rows[index]]
    turn_rows(pattern, phases, slopes)
    matched, leaked, left = 0j, 0.0, 0.0
    for index in range(count):
        row = full_rows[index]
        for k in range(COLUMNS):
            misfit, expected = cells[row, k] - known[row, k] * channel[row, k], pattern[index, k]
            matched += misfit * expected.conjugate()
            leaked += expected.real**2 + expected.imag**2
            left += misfit.real**2 + misfit.imag**2
    for value in middle:
        matched += value * in_middle.conjugate()
    dc = matched / (leaked + abs(in_middle) ** 2 * len(middle))
    return dc, abs(dc) ** 2 * leaked / pattern.size, left
