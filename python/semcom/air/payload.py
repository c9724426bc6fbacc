"""From a user's array to complex symbols of power 1, and back."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require

MAX_SYMBOLS = 1 << 26
_PIECE = 1 << 15  # values whose squares stay in the cache


@dataclass(frozen=True)
class Payload:
    """One call's array. Real values pair up as i, q, and an odd last one is given a q of 0.

    Args:
        shape: The array's.
        dtype: The array's.
        sent: (S,), its symbols as they were given.
        symbols: (S,) complex64, the same over `scale`.
        scale: The root of the mean power of those that go on the air, or 0 if all are zero.
        skip_zeros: Whether symbols that are exactly zero stay off the air.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    sent: ComplexArray
    symbols: ComplexArray
    scale: float
    skip_zeros: bool

    @classmethod
    def of(cls, x: ArrayLike, skip_zeros: bool) -> "Payload":
        array = np.asarray(x)
        sent = _paired(array)
        values = sent.view(sent.real.dtype)
        peak = float(np.maximum(values.max(initial=0), -values.min(initial=0)))
        require(
            math.isfinite(peak), "the array holds NaN or infinity, so nothing was sent: check its encoder"
        )
        if not peak:
            return cls(array.shape, array.dtype, sent, np.zeros(len(sent), np.complex64), 0.0, skip_zeros)

        parts = (values / peak).astype(np.float32, copy=False)  # no square of these overflows
        symbols = parts.view(np.complex64)
        aired: float = np.count_nonzero(symbols) if skip_zeros else len(symbols)
        if _is_odd(array.shape, array.dtype) and (symbols[-1] or not skip_zeros):
            aired -= 0.5
        pieces = (parts[start : start + _PIECE] for start in range(0, len(parts), _PIECE))
        root = math.sqrt(math.fsum(np.square(piece).sum() for piece in pieces) / aired)
        require(peak * root < math.inf, "the array's power is beyond a float's range: scale it down")
        parts *= np.float32(1 / root)
        return cls(array.shape, array.dtype, sent, symbols, peak * root, skip_zeros)

    @property
    def is_complex(self) -> bool:
        return self.dtype.kind == "c"

    @cached_property
    def on_air(self) -> NDArray[np.bool_] | None:
        """(S,): which symbols go on the air, or None if all do. An array of zeros has no power to send."""
        return self.symbols != 0 if self.skip_zeros or not self.scale else None

    @cached_property
    def aired(self) -> ComplexArray:
        """The `symbols` that go on the air."""
        return self.symbols if self.on_air is None else self.symbols[self.on_air]

    @property
    def padded(self) -> bool:
        """Whether the q of the last of `aired` is no part of the array."""
        return _is_odd(self.shape, self.dtype) and (self.on_air is None or bool(self.on_air[-1]))

    def spread(self, aired: np.ndarray, elsewhere: Any = 0) -> np.ndarray:
        """(S,), from a value for each of `aired`."""
        if self.on_air is None:
            return aired
        whole = np.full(len(self.symbols), elsewhere, aired.dtype)
        whole[self.on_air] = aired
        return whole

    def restored(self, received: ComplexArray) -> np.ndarray:
        """In the array's shape, type and scale. Whole numbers are rounded, and no value overflows."""
        parts: FloatArray = self.spread(received).view(np.float32)
        size, kind = math.prod(self.shape), self.dtype.kind
        if kind in "fc" and 1e-20 < self.scale < 1e20 and self.dtype != np.float16:
            values = np.multiply(parts, self.scale, dtype=self.sent.real.dtype)
        else:
            with np.errstate(over="ignore"):
                values = np.multiply(parts, self.scale, dtype=np.float64)
            values = np.clip(values if kind in "fc" else np.rint(values), *_limits(self.dtype))
        if self.is_complex:
            values = values.view(np.result_type(values, np.complex64))
        return values[:size].astype(self.dtype, copy=False).reshape(self.shape)


def _paired(array: np.ndarray) -> ComplexArray:
    """A copy, since the caller may change the array once the call is over."""
    require(array.dtype.kind in "biufc", f"an array of {array.dtype} cannot be sent: give numbers")
    count = array.size if array.dtype.kind == "c" else (array.size + 1) // 2
    require(
        count <= MAX_SYMBOLS,
        f"a call carries at most {MAX_SYMBOLS:,} complex symbols, not {count:,}: send the array in parts",
    )
    sent: ComplexArray = np.zeros(
        count, np.complex64 if np.can_cast(array.dtype, np.complex64) else np.complex128
    )
    flat = sent if array.dtype.kind == "c" else sent.view(sent.real.dtype)[: array.size]
    flat.reshape(array.shape)[...] = array
    return sent


def _is_odd(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    return dtype.kind != "c" and math.prod(shape) % 2 == 1


def _limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The least and the largest float64 that the type holds."""
    if dtype.kind == "b":
        return 0.0, 1.0
    if dtype.kind in "iu":
        return float(np.iinfo(dtype).min), math.floor(math.nextafter(float(np.iinfo(dtype).max + 1), 0))
    largest = float(min(np.finfo(dtype).max, np.finfo(np.float64).max))
    return -largest, largest
