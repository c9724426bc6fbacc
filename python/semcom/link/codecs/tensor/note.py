"""A few bytes that travel inside a payload, each as one of 256 pseudo-random QPSK words.

The words are interleaved and lie evenly over the whole payload, so that no fade or erasure takes one alone.
They are read by maximum likelihood, with each symbol weighted by its noise.
"""

import hashlib
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray

BYTE_SYMBOLS = 32  # at an Es/N0 of 0 dB, where about one byte in 100,000 is then wrong


def byte_symbols(min_snr_db: float) -> int:
    """How many symbols a byte needs to be read at this Es/N0."""
    return math.ceil(BYTE_SYMBOLS * 10 ** (-min(min_snr_db, 0) / 10))


@cache
def _words(symbols: int) -> ComplexArray:
    """(256, symbols)."""
    draws = np.frombuffer(hashlib.shake_128(b"gr-semcom note").digest(2 * 256 * symbols), np.uint8)
    parts = np.where(draws & 1, -np.sqrt(0.5), np.sqrt(0.5)).astype(np.float32)
    return parts.view(np.complex64).reshape(256, symbols)


def _places(note_symbols: int, total: int) -> NDArray[np.bool_]:
    taken = np.zeros(total, bool)
    taken[np.arange(note_symbols) * total // max(note_symbols, 1)] = True
    return taken


def add(data: bytes, payload: ComplexArray, word_symbols: int) -> ComplexArray:
    """The payload with the note among its symbols, and so longer by `word_symbols` for each byte."""
    if not data:
        return payload
    note = _words(word_symbols)[list(data)].T.ravel()
    whole = np.empty(len(payload) + len(note), np.complex64)
    taken = _places(len(note), len(whole))
    whole[taken], whole[~taken] = note, payload
    return whole


def take(
    count: int, payload: ComplexArray, variance: FloatArray, word_symbols: int
) -> tuple[bytes, ComplexArray, FloatArray]:
    """The likeliest `count` bytes, and the rest of the payload with the variance of each of its symbols.

    A variance that is not known is NaN.
    """
    if not count:
        return b"", payload, variance
    taken = _places(count * word_symbols, len(payload))
    note = np.nan_to_num(payload[taken], posinf=0, neginf=0).astype(complex)
    power = np.abs(note) ** 2
    noise = np.where(np.isnan(variance[taken]), np.median(power), variance[taken])
    # A symbol that is far too large for its variance has met a fade or a pulse that nobody reported.
    weighted = note / np.maximum(np.maximum(noise, 1e-3), power / 8)
    fits = (weighted.astype(np.complex64).reshape(-1, count).T @ _words(word_symbols).conj().T).real
    rest = ~taken
    return fits.argmax(1).astype(np.uint8).tobytes(), payload[rest], variance[rest]
