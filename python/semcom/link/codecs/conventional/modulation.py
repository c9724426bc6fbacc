"""Gray QAM with soft decisions, and the pairs of constellation and code rate that a rival can have."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.link.table.qam import gray_qam

DEPTHS = {"qpsk": 2, "16qam": 4, "64qam": 6, "256qam": 8}
#: Their cliffs lie one to five decibels apart, from -3 to 19 dB.
USUAL_RATES = (
    *("qpsk:1/4", "qpsk:1/3", "qpsk:1/2", "qpsk:2/3"),
    *("16qam:1/2", "16qam:2/3", "16qam:3/4", "64qam:2/3", "256qam:2/3"),
)


class Rate(NamedTuple):
    modulation: str
    code: Fraction

    @classmethod
    def named(cls, text: str) -> "Rate":
        modulation, _, code = text.lower().partition(":")
        try:
            DEPTHS[modulation]
            rate = cls(modulation, Fraction(code))
        except (KeyError, ValueError, ZeroDivisionError) as error:
            raise InputError(
                f"{text!r} is no rate: write one of {', '.join(DEPTHS)} and a code rate, as in 16qam:1/2"
            ) from error
        require(0.01 <= rate.code <= 0.92, f"the code rate of {text} must lie between 0.01 and 0.92")
        return rate

    def __str__(self) -> str:
        return f"{self.modulation}:{self.code if self.code.denominator < 10 else float(self.code)}"


class Qam:
    """At mean power 1. A symbol's bits go to I and Q in turn, the safest first."""

    def __init__(self, depth: int) -> None:
        side = 1 << depth // 2
        self._levels = gray_qam(side * side, 1).imag[:side, 0]
        self._weights = side >> np.arange(1, depth // 2 + 1)
        self._ones = (np.arange(side)[:, None] & self._weights > 0).astype(np.float64)

    def modulate(self, bits: np.ndarray) -> ComplexArray:
        """From (symbols, depth)."""
        i, q = (self._levels[bits[:, rail::2] @ self._weights] for rail in (0, 1))
        return (i + 1j * q).astype(np.complex64)

    def ratios(self, symbols: ComplexArray, noise: FloatArray) -> FloatArray:
        """log(P(0) / P(1)) as (symbols, depth), from each symbol's complex noise variance."""
        rails = np.stack([symbols.real, symbols.imag], 1).astype(np.float64)
        nats = np.square(rails[..., None] - self._levels) / noise[:, None, None]
        odds = np.exp(nats.min(2, keepdims=True) - nats) + 1e-100
        return np.log(odds @ (1 - self._ones) / (odds @ self._ones)).swapaxes(1, 2).reshape(len(symbols), -1)
