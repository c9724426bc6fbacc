"""What changes along a burst for all subcarriers together: the carrier, the clock and the common gain.

All of it is fitted to known cells over the whole burst. One row's pilots may say next to nothing, and a
payload may hold any values, so nothing is decided row by row and nothing is taken from the payload.
"""

import cmath
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import BoolArray, ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.ofdm.numerology import COLUMNS, FFT_SIZE, PILOT_SUBCARRIERS, ROW_SAMPLES
from semcom.modem.ofdm.shrinkage import STRENGTHS, Priors

MAX_CLOCK_OFFSET = 150e-6
_USUAL_CLOCK_OFFSET = 50e-6  # the deviation of its prior
#: The phase that subcarrier 1 loses in each row, for a clock offset of 1.
SLOPE_PER_CLOCK = 2 * np.pi * ROW_SAMPLES / FFT_SIZE
_WIDEST_SLOPE, _USUAL_SLOPE = MAX_CLOCK_OFFSET * SLOPE_PER_CLOCK, _USUAL_CLOCK_OFFSET * SLOPE_PER_CLOCK
_BANDS = len(PILOT_SUBCARRIERS)  # each of the 13 subcarriers around a pilot, which turn nearly as it does
_NEWTON_STEPS = 2
#: The log evidence that a moving amplitude and a moving phase need. Dividing by a false fade costs more.
_MARGINS = (12.0, 4.0)


class Rotation(NamedTuple):
    """The phase of subcarrier k, t rows after the reference, is `phase + (rate - k slope) t` radians."""

    phase: float
    rate: float
    slope: float


def fit_rotation(
    cells: ComplexArray,
    known: ComplexArray,
    response: ComplexArray,
    missing: BoolArray,
    reference_row: float,
    noise: float,
) -> Rotation:
    """The most probable carrier and clock offsets: a search by FFT for each clock, then Newton's method.

    It maximises the real part of the sum of y conj(x h) exp(-j phase) over the known cells, with a Gaussian
    prior on the clock.

    Args:
        cells: (rows, 52), y.
        known: (rows, 52), x, with zeros where it is not known.
        response: (52,), h.
        missing: (rows,): whether to leave a row out.
        reference_row: At which the response was measured.
        noise: The variance of a cell.
    """
    rows = len(cells)
    together = min(1 + rows // 128, 4)  # rows that are summed, since a long burst turns slowly by now
    matches, weights, total = _band_sums(cells, known, response, missing)
    sums, slope_step = _clock_sums(
        matches, reference_row, together, 1 << max(3 * rows // together, 32).bit_length()
    )
    start, gain = _highest_peak(
        fft.fft(sums, overwrite_x=True), slope_step, reference_row, together, total, noise
    )
    return Rotation(*_newton(matches, weights, reference_row, start, gain, noise))


@kernel
def _band_sums(
    cells: ComplexArray, known: ComplexArray, response: ComplexArray, missing: BoolArray
) -> tuple[ComplexArray, FloatArray, float]:
    """(rows, 4) sums of y conj(x h), the same of |x h|^2, and the total of those."""
    matches, weights = np.zeros((len(cells), _BANDS), np.complex128), np.zeros((len(cells), _BANDS))
    total = 1e-30
    for row in range(len(cells)):
        for column in range(COLUMNS):
            if known[row, column] != 0 and not missing[row]:
                expected, band = known[row, column] * response[column], column * _BANDS // COLUMNS
                weight = expected.real**2 + expected.imag**2
                matches[row, band] += cells[row, column] * expected.conjugate()
                weights[row, band] += weight
                total += weight
    return matches, weights, total


@kernel
def _clock_sums(
    matches: ComplexArray, reference_row: float, together: int, size: int
) -> tuple[ComplexArray, float]:
    """(clocks, size): sums over the bands and `together` rows with each clock undone, followed by zeros.

    With them comes the step between the clocks' slopes, over which the outer pilots end a radian apart.
    """
    steps = round(_WIDEST_SLOPE * PILOT_SUBCARRIERS[3] * (len(matches) - reference_row))
    sums, slope_step = np.zeros((2 * steps + 1, size), np.complex64), _WIDEST_SLOPE / max(steps, 1)
    for clock in range(len(sums)):
        inner = (clock - steps) * slope_step * PILOT_SUBCARRIERS[2]  # the outer pilots turn thrice as fast
        turn, step = cmath.exp(-1j * inner * reference_row), cmath.exp(1j * inner)
        for row in range(len(matches)):
            outer = turn * turn * turn
            below = matches[row, 0] * outer.conjugate() + matches[row, 1] * turn.conjugate()
            sums[clock, row // together] += below + matches[row, 2] * turn + matches[row, 3] * outer
            turn *= step
    return sums, slope_step


@kernel
def _highest_peak(
    spectra: ComplexArray, slope_step: float, reference_row: float, together: int, total: float, noise: float
) -> tuple[tuple[float, float, float], float]:
    """The most probable rotation in the spectra of `_clock_sums`, and the channel's gain against h there."""
    clocks, size = spectra.shape
    highest, peak, rate, slope = -np.inf, 0j, 0.0, 0.0
    for clock in range(clocks):
        tried = (clock - clocks // 2) * slope_step
        penalty = noise * total / 2 * (tried / _USUAL_SLOPE) ** 2
        for line in range(size):
            value = spectra[clock, line]
            posterior = value.real**2 + value.imag**2 - penalty
            if posterior > highest:
                highest, peak, slope = posterior, value, tried
                rate = 2 * np.pi * ((line / size + 0.5) % 1 - 0.5) / together
    phase = cmath.phase(peak) + rate * (reference_row - (together - 1) / 2)
    return (phase, rate, slope), max(abs(peak) / total, 0.7)


@kernel
def _newton(
    matches: ComplexArray,
    weights: FloatArray,
    reference_row: float,
    start: tuple[float, float, float],
    gain: float,
    noise: float,
) -> tuple[float, float, float]:
    """Weighted regressions of the phase errors on 1, t and -k t, where the channel is `gain` times h."""
    phase, rate, slope = start
    prior = noise / (2 * _USUAL_SLOPE**2)
    for _ in range(_NEWTON_STEPS):
        normal = np.zeros((3, 4))  # the normal equations, with their right-hand side
        for row in range(len(matches)):
            for band in range(_BANDS):
                time = row - reference_row
                terms = 1.0, time, -time * PILOT_SUBCARRIERS[band]
                error = (matches[row, band] * cmath.exp(-1j * (phase + rate * time + slope * terms[2]))).imag
                for i in range(3):
                    for j in range(3):
                        normal[i, j] += gain * weights[row, band] * terms[i] * terms[j]
                    normal[i, 3] += terms[i] * error
        normal[2, 2] += prior
        normal[2, 3] -= prior * slope
        for i in range(3):  # Gauss-Jordan elimination
            normal[i, i] += 1e-9
            for other in range(3):
                factor = normal[other, i] / normal[i, i] if other != i else 0.0
                for j in range(4):
                    normal[other, j] -= factor * normal[i, j]
        phase += normal[0, 3] / normal[0, 0]
        rate += normal[1, 3] / normal[1, 1]
        slope += normal[2, 3] / normal[2, 2]
    return phase, rate, min(max(slope, -_WIDEST_SLOPE), _WIDEST_SLOPE)


@lru_cache(maxsize=32)
def _gain_priors(rows: int) -> Priors:
    """Spectra over the DCT's coefficients: a constant, a random walk, and low-pass ones of each octave."""
    order = np.arange(rows)
    corners = 2.0 ** np.arange(max(rows.bit_length() - 1, 1))
    shapes = [order == 0, 1 / (1 + order**2), *(1 / (1 + (order / corner) ** 4) for corner in corners)]
    return Priors(np.array(shapes, float), STRENGTHS[3:])


def follow_gain(measured: ComplexArray, noise: float) -> tuple[ComplexArray, float]:
    """Smooths a gain that is near 1 unless the channel fades, with a Wiener filter in the DCT's domain.

    Its two parts have a prior each, since an oscillator's noise moves the phase and leaves the amplitude.

    Args:
        measured: (rows,) gains.
        noise: The variance of each.

    Returns:
        The gains (rows,), and how many complex numbers were fitted, in effect.
    """
    priors = _gain_priors(len(measured))
    coefficients = fft.dct(np.array([measured.real - 1, measured.imag]), norm="ortho")
    weights = np.zeros(coefficients.shape, np.float32)
    powers = np.square(coefficients)
    for part, margin in enumerate(_MARGINS):
        chosen = priors.best(powers[part : part + 1], noise / 2, draws=0.5, margin=margin)
        if chosen is not None:
            weights[part] = chosen[1] / (1 + chosen[1])
    freedom = float(weights.sum()) / 2
    if not freedom:
        return np.ones(len(measured), np.complex64), 0.0
    along, across = fft.idct(coefficients * weights, norm="ortho")
    return (1 + along + 1j * across).astype(np.complex64), freedom
