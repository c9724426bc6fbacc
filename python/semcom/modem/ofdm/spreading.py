"""Equalisers, and DFT spreading, which sends each row's 48 symbols as a single carrier would."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray
from semcom.modem.ofdm.numerology import power

_DEEPEST_FADE = np.float32(1e-8)  # of power, where the mean is about 1


class Equalised(NamedTuple):
    """Symbols (rows, 48) at the sender's scale, with each one's gain and the variance of its error."""

    symbols: ComplexArray
    gain: ComplexArray
    variance: FloatArray


def spread(symbols: ComplexArray) -> ComplexArray:
    """The cells (rows, 48) of `symbols` (rows, 48), with the lowest frequency first."""
    return fft.fftshift(fft.fft(symbols, norm="ortho"), axes=1)


def equalise(cells: ComplexArray, response: ComplexArray, noise: FloatArray) -> Equalised:
    """Zero forcing: x = y / h, with the variance N0 / |h|^2.

    Args:
        cells: (rows, 48) as received.
        response: (rows, 48), the channel h.
        noise: (rows, 1), N0.
    """
    inverse = 1 / np.maximum(power(response), _DEEPEST_FADE)
    return Equalised(cells * response.conj() * inverse, response, noise * inverse)


def despread(cells: ComplexArray, response: ComplexArray, noise: FloatArray) -> Equalised:
    """The unbiased linear MMSE equaliser of spread rows, with the arguments of `equalise`.

    For symbols of power P the weights are w = h* / (|h|^2 + N0 / P), scaled so that wh has the mean 1 in each
    row. The error then has the variance P var(wh) + N0 mean |w|^2. P is measured, since it may be anything.
    """
    strength = np.maximum(power(response), _DEEPEST_FADE)
    sent_power = max(float((power(cells).mean() - np.median(noise)) / strength.mean()), 1e-3)
    scale = 1 / (strength + noise / sent_power)
    scale /= (scale * strength).mean(1, keepdims=True)
    crosstalk = sent_power * (scale * strength).var(1, keepdims=True)
    variance = crosstalk + noise * (scale**2 * strength).mean(1, keepdims=True)
    symbols = fft.ifft(fft.ifftshift(cells * response.conj() * scale, axes=1), norm="ortho")
    gain = np.sqrt(strength.mean(1, keepdims=True)).astype(np.complex64)
    return Equalised(symbols, np.broadcast_to(gain, cells.shape), np.broadcast_to(variance, cells.shape))
