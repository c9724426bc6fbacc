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
from semcom.modem.ofdm.numerology import COLUMNS, FFT_SIZE, PREFIX, SUBCARRIERS, delayed, power, vertex
from semcom.modem.ofdm.shrinkage import STRENGTHS, Priors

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
_FINE_STEERING = delayed(_FINE_DELAYS).conj()


class _DelayModels(NamedTuple):
    analysis: ComplexArray  # (profiles, 52 coefficients, 52 subcarriers), the weakest coefficient first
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
    return _DelayModels(analysis, spectra, Priors(spectra))


def row_noise(rows: ComplexArray) -> FloatArray:
    """The noise variance of each of `rows` (count, 52), which are the channel plus noise, whatever it is."""
    beyond_echoes = _delay_models().analysis[-1, :_NOISE_DIMENSIONS]
    return power(rows @ beyond_echoes.T).sum(1) / _NOISE_DIMENSIONS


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
    fits = np.abs(_FINE_STEERING @ measured)
    best = 1 + int(fits[1:-1].argmax())
    delay = float(_FINE_DELAYS[best]) + _FINE_STEP * vertex(*fits[best - 1 : best + 2].tolist())
    ramp = delayed(delay)
    path = ramp * (complex(np.vdot(ramp, measured)) / COLUMNS)
    models = _delay_models()
    rest = (measured - path) * ramp.conj()
    coefficients = (models.analysis.reshape(-1, COLUMNS) @ rest).reshape(-1, COLUMNS)
    chosen = models.priors.best(power(coefficients), noise)
    if chosen is None:
        return Response(path, delay, 1.5)
    profile, variances = chosen
    weights = variances / (1 + variances)
    echoes = (weights * coefficients[profile]) @ models.analysis[profile].conj()
    return Response(path + echoes * ramp, delay, max(float(weights.sum()), 1.5))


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
