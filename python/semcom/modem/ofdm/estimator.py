"""The channel's response across the subcarriers, from rows that are known throughout.

Each estimate is a Wiener filter whose prior is chosen by its evidence. So a flat channel costs one complex
number and a delay, a few echoes cost a few more, and a channel that stands still is averaged over the burst.
Delays are counted from the strongest path.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.jit import kernel
from semcom.modem.ofdm.numerology import (
    COLUMNS,
    FFT_SIZE,
    PREFIX,
    SUBCARRIERS,
    delay_ramp,
    delayed,
    power,
    vertex,
)
from semcom.modem.ofdm.shrinkage import MARGIN, STRENGTHS, Priors, likeliest

#: Power-delay profiles that fall off exponentially: their decay before the strongest path and after it, in
#: samples. The last is as good as no knowledge.
_DECAYS = ((0.05, 0.05), (0.3, 0.3), (0.3, 1.0), (0.8, 0.8), (0.6, 2.0), (2.0, 2.0), (1.0, 5.0), (30.0, 30.0))
#: Profiles that are level from one delay to another.
_SPANS = ((-0.5, 4.0), (-0.5, 8.0), (-4.0, 4.0), (-8.0, 8.0), (-2.0, 16.0), (-PREFIX, PREFIX))
_NOISE_DIMENSIONS = 18  # of the 52, which no echo within a prefix of the strongest path reaches
_ECHO_DIMENSIONS = 26  # that such echoes fill
_COHERENCE_ROWS = (12.0, 18.0, 27.0, 40.0, 60.0, 120.0, 360.0)
_FINE_STEP = 1 / 16
_FINE_DELAYS = np.arange(-1.5, 1.51, _FINE_STEP)


def _split(matrix: ComplexArray) -> FloatArray:
    """(2, ...): the real and the imaginary part, which a kernel multiplies faster than complex numbers."""
    return np.array([matrix.real, matrix.imag], np.float32, order="C")


_FINE_STEERING = _split(delayed(_FINE_DELAYS).conj().T)


class _DelayModels(NamedTuple):
    analysis: ComplexArray  # (profiles, 52 coefficients, 52 subcarriers), the weakest coefficient first
    every_analysis: FloatArray  # (2, 52, profiles x 52): all of those side by side, for `_transform`
    beyond_echoes: FloatArray  # (2, 52, 18): the widest span's weakest coefficients, likewise
    spectra: FloatArray  # (profiles, 52), with a mean of 1
    priors: Priors


@cache
def _delay_models() -> _DelayModels:
    """The eigenvectors of each profile's covariance across the subcarriers: its Fourier transform."""
    delays = np.arange(-FFT_SIZE / 2, FFT_SIZE / 2, 1 / 8)
    profiles = [np.exp(np.where(delays < 0, delays / before, -delays / after)) for before, after in _DECAYS]
    profiles += [((first <= delays) & (delays <= last)).astype(float) for first, last in _SPANS]
    steering = np.exp(-2j * np.pi / FFT_SIZE * np.outer(SUBCARRIERS, delays))
    covariances = [(steering * (profile / profile.sum())) @ steering.conj().T for profile in profiles]
    spectra, vectors = np.linalg.eigh(covariances)
    spectra = np.maximum(spectra, 0)
    analysis = np.ascontiguousarray(vectors.conj().transpose(0, 2, 1), np.complex64)
    every, beyond = _split(analysis.reshape(-1, COLUMNS).T), _split(analysis[-1, :_NOISE_DIMENSIONS].T)
    return _DelayModels(analysis, every, beyond, spectra, Priors(spectra))


@kernel
def _transform(values: ComplexArray, matrix: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The real part, the imaginary part and the power of `values` (52,) times a `_split` matrix (52, n)."""
    count = matrix.shape[2]
    real, imag, powers = np.zeros(count, np.float32), np.zeros(count, np.float32), np.zeros(count, np.float32)
    for k in range(COLUMNS):
        x, y, cosines, sines = values[k].real, values[k].imag, matrix[0, k], matrix[1, k]
        for n in range(count):
            real[n] += x * cosines[n] - y * sines[n]
            imag[n] += x * sines[n] + y * cosines[n]
    for n in range(count):
        powers[n] = real[n] ** 2 + imag[n] ** 2
    return real, imag, powers


@kernel
def _measure_rows(
    cells: ComplexArray, known: ComplexArray, rows: IntArray, beyond_echoes: FloatArray
) -> tuple[ComplexArray, FloatArray]:
    measured, noises = np.zeros((len(rows), COLUMNS), np.complex64), np.zeros(len(rows))
    for index in range(len(rows)):
        for k in range(COLUMNS):
            measured[index, k] = cells[rows[index], k] * known[rows[index], k].conjugate()
        for stray in _transform(measured[index], beyond_echoes)[2]:
            noises[index] += stray / _NOISE_DIMENSIONS
    return measured, noises


def measure_rows(cells: ComplexArray, known: ComplexArray, rows: IntArray) -> tuple[ComplexArray, FloatArray]:
    """The channel plus noise (len(rows), 52) in rows that are known, and the noise variance of each.

    The noise is what no echo within a prefix could have made, so it needs no estimate of the channel.
    """
    return _measure_rows(cells, known, rows, _delay_models().beyond_echoes)


class Response(NamedTuple):
    """A channel that stands still.

    Args:
        values: (52,) gains.
        delay: Of its strongest path, in samples.
        freedom: How many complex numbers were fitted, in effect.
    """

    values: ComplexArray
    delay: float
    freedom: float


def smooth_response(measured: ComplexArray, noise: float) -> Response:
    """The strongest path by least squares, and the rest by a Wiener filter.

    Args:
        measured: (52,) gains.
        noise: The variance of each.
    """
    models = _delay_models()
    priors = models.priors
    return Response(
        *_smooth(measured, noise, _FINE_STEERING, models.every_analysis, priors.left, priors.cost)
    )


@kernel
def _smooth(
    measured: ComplexArray,
    noise: float,
    steering: FloatArray,
    analysis: FloatArray,
    left: FloatArray,
    cost: FloatArray,
) -> tuple[ComplexArray, float, float]:
    fits, best = _transform(measured, steering)[2], 1
    for n in range(2, len(fits) - 1):
        if fits[n] > fits[best]:
            best = n
    between = vertex(fits[best - 1] ** 0.5, fits[best] ** 0.5, fits[best + 1] ** 0.5)
    delay = _FINE_DELAYS[best] + _FINE_STEP * between
    ramp, path = delay_ramp(delay), 0j
    for k in range(COLUMNS):
        path += measured[k] * ramp[k].conjugate() / COLUMNS
    rest, smooth = np.zeros(COLUMNS, np.complex64), np.zeros(COLUMNS, np.complex64)
    for k in range(COLUMNS):
        rest[k], smooth[k] = measured[k] * ramp[k].conjugate() - path, path * ramp[k]

    real, imag, powers = _transform(rest, analysis)
    profile, strength, evidence = likeliest(powers.reshape(-1, COLUMNS), noise, left, cost)
    freedom = 0.0
    if evidence > MARGIN:
        for index in range(COLUMNS):
            n, weight = profile * COLUMNS + index, 1.0 - left[profile, strength, index]
            freedom += weight
            kept = weight * complex(real[n], imag[n])
            for k in range(COLUMNS):
                smooth[k] += kept * complex(analysis[0, k, n], -analysis[1, k, n]) * ramp[k]
    return smooth, delay, max(freedom, 1.5)


class Change(NamedTuple):
    """How the echoes move through a burst.

    Args:
        values: (rows, 52), to be added to the response.
        error: (rows,), the variance that is left in each value.
        freedom: How many complex numbers were fitted, in effect.
    """

    values: ComplexArray
    error: FloatArray
    freedom: float


@lru_cache(maxsize=8)
def _time_models(known_rows: tuple[int, ...], rows: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For each coherence time: eigenvalues and vectors at the known rows, and their reach to all rows."""
    lags = np.subtract.outer(np.arange(rows), known_rows)
    covariances = np.exp(-0.5 * (lags / np.array(_COHERENCE_ROWS)[:, None, None]) ** 2)
    spectra, vectors = np.linalg.eigh(covariances[:, known_rows])
    return np.maximum(spectra, 0), vectors, covariances @ vectors


def follow_echoes(misfit: ComplexArray, known_rows: IntArray, rows: int, noise: float) -> Change | None:
    """Gaussian-process regression over time and frequency, or None if the echoes stand still.

    The covariance is a delay profile's across the subcarriers, times exp(-lag^2 / 2 coherence^2) along the
    rows. The profile is chosen first, and then the coherence time and the strength.

    Args:
        misfit: (len(known_rows), 52): what the known rows show beyond the response so far.
        known_rows: Their places.
        rows: Of the burst.
        noise: The variance of each cell.
    """
    models, count = _delay_models(), len(known_rows)
    echoes = misfit @ models.analysis[-1, -_ECHO_DIMENSIONS:].T
    if np.vdot(echoes, echoes).real < noise * (echoes.size + 3 * math.sqrt(echoes.size)):
        return None
    across = models.analysis @ misfit.T
    chosen = models.priors.best(power(across).mean(2), noise, count)
    if chosen is None:
        return None
    profile = chosen[0]
    spectrum = models.spectra[profile]
    time_spectra, vectors, reach = _time_models(tuple(known_rows.tolist()), rows)
    coefficients = across[profile] @ vectors  # (coherence times, 52, count)
    shapes = (spectrum[:, None] * time_spectra[:, None, :]).reshape(len(vectors), -1)
    typical = chosen[1].mean()
    strengths = STRENGTHS[(typical / 4 < STRENGTHS) & (40 * typical > STRENGTHS)]
    powers = power(coefficients).reshape(shapes.shape).astype(np.float32)
    joint = Priors(shapes, strengths).best(powers, noise)
    if joint is None:
        return None
    coherence, variances = joint[0], joint[1].reshape(COLUMNS, count)
    prior = spectrum * variances.mean()  # of each coefficient across the subcarriers, in any one row
    weights = prior[:, None] / (1 + variances)
    at_known_rows = (weights * coefficients[coherence]).T @ models.analysis[profile].conj()
    error = prior.mean() - reach[coherence] ** 2 @ (prior @ weights) / COLUMNS
    values = (reach[coherence] @ at_known_rows).astype(np.complex64)
    return Change(
        values, noise * np.maximum(error, 0, dtype=np.float32), float((variances / (1 + variances)).sum())
    )
