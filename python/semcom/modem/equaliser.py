"""A symbol-spaced linear equaliser, trained on the head of each burst that shows echoes."""

import numpy as np

from semcom.arrays import ComplexArray
from semcom.jit import kernel
from semcom.modem.layout import HEAD_SYMBOLS
from semcom.modem.tones import power

AHEAD, BEHIND = 3, 7  # taps on later symbols, and on earlier ones, where echoes come from
TAPS = AHEAD + 1 + BEHIND
_PULSE_FLOOR = 2e-5  # interference this weak is the pulse's own


@kernel
def is_needed(symbols: ComplexArray, known: ComplexArray) -> bool:
    """Whether the neighbours explain more of the residual than estimating the taps would add to it."""
    residual = explained = 0.0
    for k in range(HEAD_SYMBOLS):
        residual += power(symbols[k] - known[k])
    for lag in (-1, 1, 2, 3, 4):
        total = 0j
        for k in range(4, HEAD_SYMBOLS - 1):
            total += (symbols[k] - known[k]) * np.conj(known[k - lag])
        explained += power(total) / HEAD_SYMBOLS
    return explained > max(20 * residual / HEAD_SYMBOLS, _PULSE_FLOOR * HEAD_SYMBOLS)


@kernel
def train(symbols: ComplexArray, known: ComplexArray) -> ComplexArray:
    """Least-squares taps, scaled so that they leave the wanted symbol's amplitude as it is."""
    system = np.zeros((TAPS, TAPS + 1), np.complex128)
    for i in range(TAPS):
        for k in range(BEHIND, HEAD_SYMBOLS - AHEAD):
            seen = np.conj(symbols[k + AHEAD - i])
            for j in range(TAPS):
                system[i, j] += seen * symbols[k + AHEAD - j]
            system[i, TAPS] += seen * known[k]
    target = system[:, TAPS].copy()
    for i in range(TAPS):  # Gauss-Jordan: the matrix is positive definite, and LAPACK is slow to load
        pivot = 1 / system[i, i].real
        for j in range(TAPS + 1):
            system[i, j] *= pivot
        for row in range(TAPS):
            factor = system[row, i] * (row != i)
            for j in range(TAPS + 1):
                system[row, j] -= factor * system[i, j]
    gain = 0.0
    for i in range(TAPS):
        gain += (np.conj(target[i]) * system[i, TAPS]).real / (HEAD_SYMBOLS - AHEAD - BEHIND)
    taps = np.empty(TAPS, np.complex64)
    for i in range(TAPS):
        taps[i] = system[i, TAPS] * (1 / gain)
    return taps


@kernel
def apply(taps: ComplexArray, symbols: ComplexArray) -> ComplexArray:
    """The result is AHEAD symbols shorter."""
    out = np.zeros(len(symbols) - AHEAD, np.complex64)
    for k in range(len(out)):
        for i in range(min(TAPS, k + AHEAD + 1)):
            out[k] += taps[i] * symbols[k + AHEAD - i]
    return out
