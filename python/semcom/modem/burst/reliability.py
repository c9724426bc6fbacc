"""What the channel did to each payload symbol, and how much noise is left in it once that is undone.

Dividing a symbol by its gain h leaves the variance N / |h|². N is measured as the mean of |h|² |error|² over
known symbols, each of which is predicted from the others, so it holds the error of h too. In a long burst
that fades, N is a mean over the pilots nearby, since what echoes leave behind comes and goes.
"""

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.burst.layout import HEAD_SYMBOLS, payload_position
from semcom.modem.dsp.tones import power, scaled

_KEPT = 1 - 1 / 160  # of a pilot's weight, from one symbol to the next. The mean is then good to 0.4 dB
_LEAST_VARIANCE = 1e-9


@kernel
def _nearby_noise(symbols: ComplexArray, known: ComplexArray, corrections: ComplexArray) -> FloatArray:
    """N at each symbol after the head, by exponential means from both sides."""
    count = len(known)
    errors, weights = np.zeros(count), np.zeros(count)
    for first, stop, step in ((HEAD_SYMBOLS, count, 1), (count - 1, HEAD_SYMBOLS - 1, -1)):
        error = weight = 0.0
        for k in range(first, stop, step):
            error, weight = _KEPT * error, _KEPT * weight
            if known[k] != 0:
                error, weight = error + power(symbols[k] - known[k]) / power(corrections[k]), weight + 1
            errors[k] += error
            weights[k] += weight
    for k in range(HEAD_SYMBOLS, count):
        errors[k] /= weights[k]
    return errors


@kernel
def _mean_noise(symbols: ComplexArray, known: ComplexArray, corrections: ComplexArray) -> float:
    error = weight = np.float32(0)
    for k in range(len(known)):
        error += power(known[k]) * power(symbols[k] - known[k]) / power(corrections[k])
        weight += power(known[k])
    return float(error / weight)


@kernel
def of_payload(
    symbols: ComplexArray,
    known: ComplexArray,
    corrections: ComplexArray,
    scale: float,
    length: int,
    nearby: bool,
) -> tuple[ComplexArray, FloatArray]:
    """The gain and the noise variance of each of the `length` payload symbols.

    Args:
        symbols: The whole burst, corrected.
        known: What was sent, and zero in the payload's places.
        corrections: What each symbol was multiplied by.
        scale: The amplitude that those are relative to, over the burst's level.
        length: Of the payload.
        nearby: Whether N is measured about each symbol, and not once.
    """
    gains, variances = np.empty(length, np.complex64), np.empty(length, np.float32)
    noises = _nearby_noise(symbols, known, corrections) if nearby else np.empty(0)
    noise = 0.0 if nearby else _mean_noise(symbols, known, corrections)
    for index in range(length):
        k = payload_position(index)
        raised = power(corrections[k])
        gains[index] = scaled(np.conj(corrections[k]), np.float32(scale) / raised)
        variances[index] = max((noises[k] if nearby else noise) * raised, _LEAST_VARIANCE)
    return gains, variances
