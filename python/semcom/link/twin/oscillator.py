"""Phase noise, from what a fitted curve leaves unexplained.

The statistic is Allan's: the mean square of θ[n + 2τ] - 2θ[n + τ] + θ[n], which no carrier offset changes.
A free oscillator gives 4π linewidth τ. A locked one of variance σ² gives 2σ² (3 - 4a + a²), where
a = exp(-2π bandwidth τ). Additive noise moves the amplitude as much as the phase, so the same statistic of
the amplitude is taken off.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import optimize

from semcom.array_types import ComplexArray, FloatArray

LAGS = 2 ** np.arange(1, 9)  # in samples
WEAKEST = 0.25  # of the mean power: a weaker sample says too little of the phase
GROUPS = 16  # of pieces, whose scatter gives each lag's standard error
SIGNIFICANT = 40.0  # what a term must take off χ²
LEAST_SHARE = 0.1  # of the residual that phase noise must explain at some lag


def fit_phase_noise(
    heard: Sequence[ComplexArray], expected: Sequence[ComplexArray], sample_rate_hz: float
) -> dict[str, float]:
    """The arguments of `Hardware` that the pieces show. `expected` has each piece's gain."""
    sums = np.zeros((min(GROUPS, len(heard)), len(LAGS), 3))
    for index, pair in enumerate(zip(heard, expected, strict=True)):
        sums[index % len(sums)] += _second_differences(*pair)
    seen = (sums[:, :, 2] > 0).all(0)
    if len(sums) < 4 or seen.sum() < 3:
        return {}
    lags, (phase, amplitude, count) = LAGS[seen], sums[:, seen].transpose(2, 0, 1)
    excess = (phase - amplitude) / count
    mean = excess.mean(0)
    if not np.any(mean > LEAST_SHARE * ((phase + amplitude) / count).mean(0)):
        return {}
    # No lag is trusted to more than 3%, since the two laws are only models.
    error = np.hypot(excess.std(0, ddof=1) / math.sqrt(len(excess)), 0.03 * mean) + 1e-15

    def fit(*laws: FloatArray) -> tuple[float, list[float]]:
        sizes, norm = optimize.nnls(np.stack(laws, 1) / error[:, None], mean / error)
        return norm**2, sizes.tolist()

    def locked(bandwidth_hz: float) -> FloatArray:
        kept = np.exp(-math.tau * bandwidth_hz * lags / sample_rate_hz)
        return 2 * (3 - 4 * kept + kept**2)

    free = 2 * math.tau * lags / sample_rate_hz
    bandwidths_hz = (sample_rate_hz / math.tau / np.geomspace(1, lags[-1] / 2, 60)).tolist()
    chi2, (linewidth_hz,) = fit(free)
    options = [(float(np.sum((mean / error) ** 2)), {}), (chi2 + SIGNIFICANT, {"linewidth_hz": linewidth_hz})]
    for bandwidth_hz in bandwidths_hz:
        chi2, (variance,) = fit(locked(bandwidth_hz))
        options.append((chi2 + 1.5 * SIGNIFICANT, _locked(variance, bandwidth_hz)))
        chi2, (variance, linewidth_hz) = fit(locked(bandwidth_hz), free)
        both = {"linewidth_hz": linewidth_hz, **_locked(variance, bandwidth_hz)}
        options.append((chi2 + 2 * SIGNIFICANT, both))
    return min(options, key=lambda option: option[0])[1]


def _locked(variance: float, bandwidth_hz: float) -> dict[str, float]:
    return {"phase_noise_deg": math.degrees(math.sqrt(variance)), "phase_noise_bandwidth_hz": bandwidth_hz}


def _second_differences(heard: ComplexArray, expected: ComplexArray) -> FloatArray:
    """(lags, 3): weighted sums of the phase's and the log amplitude's squares, and of the weights."""
    power = np.abs(expected) ** 2
    strong = (power > WEAKEST * power.mean()) & (heard != 0)
    ratio = np.where(strong, heard, 1) / np.where(strong, expected, 1)
    weight = power.mean() / (np.mean(np.abs(heard - expected) ** 2) + 1e-7 * power.mean())
    sums = np.zeros((len(LAGS), 3))
    for row, lag in zip(sums, [lag for lag in LAGS.tolist() if 3 * lag <= len(heard)], strict=False):
        first = np.flatnonzero(strong[: -2 * lag] & strong[lag:-lag] & strong[2 * lag :])
        second = np.log(ratio[first] * ratio[first + 2 * lag] / ratio[first + lag] ** 2)
        row += weight * np.array([second.imag @ second.imag, second.real @ second.real, len(first)])
    return sums
