"""The ways in which this package compiles a function with numba.

Kernels release the GIL and cache their machine code. None lets the compiler assume that values are finite,
because radios deliver NaN. Numba's cache notices a change only in the file that defines a kernel, so the
launcher clears it when any of the sources that hold kernels changes.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_ANY_ORDER = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: F) -> F:
    """May reorder sums, so that reductions use vector instructions."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_ANY_ORDER)(function))


def exact_kernel(function: F) -> F:
    """Strict IEEE arithmetic: an element's value does not depend on its place in a vectorised loop."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=False)(function))


def inlined(function: F) -> F:
    """For a small helper of a kernel, where passing its arrays would cost more than its work."""
    return cast(F, numba.njit(inline="always")(function))
