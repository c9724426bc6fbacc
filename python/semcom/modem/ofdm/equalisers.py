"""Equalisers, and DFT spreading, which sends each row's 48 symbols as a single carrier would."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.jit import kernel
from semcom.modem.ofdm.numerology import DATA_COLUMNS, ROW_SYMBOLS, SUBCARRIERS, power

_DEEPEST_FADE = np.float32(1e-8)  # of power, where the mean is about 1
#: Each frequency of the DFT keeps its own subcarrier, unless the carrier or a pilot has that. Closing up
#: around them instead would raise the peaks by 0.3 dB.
_MOVED = {-21: -26, -7: -25, 0: 24, 7: 25, 21: 26}
_SPREAD_COLUMNS = np.searchsorted(SUBCARRIERS, [_MOVED.get(k, k) for k in (*range(24), *range(-24, 0))])


class Equalised(NamedTuple):
    """Symbols (rows, 48) at the sender's scale, with each one's gain and the variance of its error."""

    symbols: ComplexArray
    gain: ComplexArray
    variance: FloatArray


def spread(symbols: ComplexArray) -> ComplexArray:
    """What the data subcarriers (rows, 48) carry for `symbols` (rows, 48)."""
    return fft.fft(symbols, norm="ortho").take(np.argsort(_SPREAD_COLUMNS), axis=1)


@kernel
def _zero_forcing(
    cells: ComplexArray, channel: ComplexArray, noise: FloatArray, rows: IntArray, ramp: ComplexArray
) -> tuple[ComplexArray, ComplexArray, FloatArray]:
    shape = len(rows), ROW_SYMBOLS
    symbols, gain = np.zeros(shape, np.complex64), np.zeros(shape, np.complex64)
    variance = np.zeros(shape, np.float32)
    for index in range(len(rows)):
        row = rows[index]
        for n in range(ROW_SYMBOLS):
            column = DATA_COLUMNS[n]
            response = channel[row, column]
            inverse = np.float32(1) / max(response.real**2 + response.imag**2, _DEEPEST_FADE)
            symbols[index, n] = cells[row, column] * response.conjugate() * inverse
            gain[index, n], variance[index, n] = response * ramp[column], noise[row] * inverse
    return symbols, gain, variance


def equalise(
    cells: ComplexArray, channel: ComplexArray, noise: FloatArray, rows: IntArray, ramp: ComplexArray
) -> Equalised:
    """Zero forcing: x = y / h, with the variance N0 / |h|^2.

    Args:
        cells: (all rows, 52) as received.
        channel: (all rows, 52), h.
        noise: (all rows,), N0.
        rows: Those to equalise.
        ramp: (52,) turns, by which the stated gain differs from h.
    """
    return Equalised(*_zero_forcing(cells, channel, noise, rows, ramp))


def despread(cells: ComplexArray, channel: ComplexArray, noise: FloatArray, rows: IntArray) -> Equalised:
    """The unbiased linear MMSE equaliser of spread rows, with the arguments of `equalise`.

    For symbols of power P the weights are w = h* / (|h|^2 + N0 / P), scaled so that wh has the mean 1 in each
    row. The error then has the variance P var(wh) + N0 mean |w|^2. P is measured, since it may be anything.
    """
    cells, response = cells[rows[:, None], _SPREAD_COLUMNS], channel[rows[:, None], _SPREAD_COLUMNS]
    noise = noise[rows, None]
    strength = np.maximum(power(response), _DEEPEST_FADE)
    sent_power = max(float((power(cells).mean() - np.median(noise)) / strength.mean()), 1e-3)
    scale = 1 / (strength + noise / sent_power)
    scale /= (scale * strength).mean(1, keepdims=True)
    crosstalk = sent_power * (scale * strength).var(1, keepdims=True)
    variance = crosstalk + noise * (scale**2 * strength).mean(1, keepdims=True)
    symbols = fft.ifft(cells * response.conj() * scale, norm="ortho")
    gain = np.sqrt(strength.mean(1, keepdims=True)).astype(np.complex64)
    return Equalised(symbols, np.broadcast_to(gain, cells.shape), np.broadcast_to(variance, cells.shape))
