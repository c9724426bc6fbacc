"""What changes along a burst for all subcarriers together: the carrier, the clock and the common gain.

All of it is fitted to known cells over the whole burst. One row's pilots may say next to nothing, and a
payload may hold any values, so nothing is decided row by row and nothing is taken from the payload.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray
from semcom.modem.ofdm.numerology import FFT_SIZE, PILOT_SUBCARRIERS, ROW_SAMPLES, phasors, power
from semcom.modem.ofdm.shrinkage import STRENGTHS, Priors

MAX_CLOCK_OFFSET = 150e-6
_USUAL_CLOCK_OFFSET = 50e-6  # the deviation of its prior
#: The phase that subcarrier 1 loses in each row, for a clock offset of 1.
SLOPE_PER_CLOCK = 2 * np.pi * ROW_SAMPLES / FFT_SIZE
#: (52, 4): sums the 13 subcarriers around each pilot, which turn nearly as it does.
BANDS = np.repeat(np.eye(len(PILOT_SUBCARRIERS), dtype=np.float32), 13, axis=0)
_NEWTON_STEPS = 2


class Rotation(NamedTuple):
    """The phase of subcarrier k, t rows after the reference, is `phase + (rate - k slope) t` radians."""

    phase: float
    rate: float
    slope: float


def fit_rotation(matches: ComplexArray, weights: FloatArray, times: FloatArray, noise: float) -> Rotation:
    """The most probable carrier and clock offsets: a search by FFT for each clock, then Newton's method.

    It maximises the real part of the sum of matches exp(-j phase), with a Gaussian prior on the clock.

    Args:
        matches: (rows, 4): each band's sum of y conj(x h), over its known cells x with the response h.
        weights: (rows, 4): the same sums of |x h|^2.
        times: (rows,): in rows since the response was measured.
        noise: The variance of a cell.
    """
    levers = np.multiply.outer(times, PILOT_SUBCARRIERS)
    widest, usual = MAX_CLOCK_OFFSET * SLOPE_PER_CLOCK, _USUAL_CLOCK_OFFSET * SLOPE_PER_CLOCK
    steps = int(widest * levers[-1, -1] + 0.5)  # so that the outer pilots end about a radian apart
    total = float(weights.sum())
    if steps:
        slopes = np.arange(-steps, steps + 1) * (widest / steps)
        sums = (matches * phasors(slopes[:, None, None] * levers)).sum(2)
    else:
        slopes, sums = np.zeros(1), matches.sum(1)[None]
    size = fft.next_fast_len(max(4 * len(times), 64))
    spectra = fft.fft(sums, size)
    posterior = power(spectra) - (noise * total / 2 * (slopes / usual) ** 2).astype(np.float32)[:, None]
    clock, line = divmod(int(posterior.argmax()), size)
    rate, peak = 2 * np.pi * ((line / size + 0.5) % 1 - 0.5), complex(spectra[clock, line])
    estimate = np.array([np.angle(peak) - rate * times[0], rate, slopes[clock]])

    gradients = np.empty((3, *levers.shape))
    gradients[0], gradients[1], gradients[2] = 1.0, times[:, None], -levers
    gradients = gradients.reshape(3, -1)
    prior = np.array([1e-9, 1e-9, noise / (2 * usual**2)])
    inverse = np.linalg.inv((gradients * weights.ravel()) @ gradients.T + np.diag(prior))
    inverse /= max(abs(peak) / total, 0.7)
    for _ in range(_NEWTON_STEPS):
        errors = (matches.ravel() * phasors(-(estimate @ gradients))).imag
        estimate += inverse @ (gradients @ errors - prior * estimate)
    phase, rate, slope = estimate.tolist()
    return Rotation(phase, rate, min(max(slope, -widest), widest))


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
    for part, powers in enumerate(coefficients**2 * (2 / noise)):
        chosen = priors.best(powers, draws=0.5)
        if chosen is not None:
            weights[part] = chosen[1] / (1 + chosen[1])
    freedom = float(weights.sum()) / 2
    if not freedom:
        return np.ones(len(measured), np.complex64), 0.0
    along, across = fft.idct(coefficients * weights, norm="ortho")
    return (1 + along + 1j * across).astype(np.complex64), freedom
