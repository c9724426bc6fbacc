"""Small complex arithmetic that the kernels share."""

import numpy as np

from semcom.arrays import ComplexArray
from semcom.jit import kernel


@kernel
def power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel
def scaled(value: complex, factor: float) -> complex:
    """Numba would make `factor` complex, and multiply twice as often."""
    return np.complex64(complex(value.real * factor, value.imag * factor))  # type: ignore[return-value]


@kernel
def tone(first: complex, radians: float, count: int) -> ComplexArray:
    """`first exp(j radians n)`, built by doubling, which vectorises and keeps single precision exact enough."""
    out = np.empty(count, np.complex64)
    out[0] = first
    done, turn = 1, complex(np.cos(radians), np.sin(radians))
    while done < count:
        source, target, step = out[:done], out[done : 2 * done], np.complex64(turn)
        for n in range(len(target)):
            target[n] = source[n] * step
        done, turn = 2 * done, turn * turn
    return out
