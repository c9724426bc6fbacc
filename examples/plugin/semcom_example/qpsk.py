"""Bytes as QPSK, with repetition as the only code. The example's codec and waveform both use it."""

import numpy as np

SYMBOLS_PER_BYTE = 4


def modulate(data: bytes, copies: int) -> np.ndarray:
    """Symbols of power 1: all of the data, so many times over."""
    bits = np.unpackbits(np.frombuffer(data, np.uint8))
    parts = ((1 - 2.0 * bits) / np.sqrt(2)).astype(np.float32)
    return np.tile(parts.view(np.complex64), copies)


def demodulate(symbols: np.ndarray, copies: int) -> bytes:
    """Adds up the copies before it decides."""
    summed = symbols.reshape(copies, -1).sum(axis=0).astype(np.complex64)
    return np.packbits(summed.view(np.float32) < 0).tobytes()
