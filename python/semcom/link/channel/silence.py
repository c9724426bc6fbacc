"""Finds the signal in a stream that is mostly exact zeros, so that the rest costs no work."""

import numpy as np

from semcom.array_types import ComplexArray, IntArray
from semcom.jit import exact_kernel

_GRAIN = 32


@exact_kernel
def _runs(words: IntArray, tail: int, busy_until: int) -> IntArray:
    runs = np.zeros((len(words) // _GRAIN + 2, 2), np.int64)
    runs[0, 1], last = min(busy_until, len(words)), 0
    for start in range(0, len(words), _GRAIN):
        grain, bits = words[start : start + _GRAIN], 0
        for n in range(len(grain)):
            bits |= grain[n]
        if bits:
            if start > runs[last, 1]:
                last += 1
                runs[last, 0] = start
            runs[last, 1] = min(start + _GRAIN + tail, len(words))
    first = 0 if runs[0, 1] else 1
    return runs[first : last + 1]


def silence(count: int) -> ComplexArray:
    """Zeros that take no memory, and that a block writes out several times faster than it copies."""
    return np.ndarray(count, np.complex64, bytes(8), strides=(0,))


def sounding(samples: ComplexArray, tail: int = 0, ringing: bool = False) -> list[list[int]]:
    """Ranges [start, stop) that hold each sample that is not zero, and the `tail` after it.

    With `ringing`, the sample before the first counts as one that is not zero.
    """
    words = np.ascontiguousarray(samples, np.complex64).view(np.int64)
    return _runs(words, tail, tail if ringing else 0).tolist()
