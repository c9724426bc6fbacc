"""Adaptive modulation and coding: a ladder of rates, and payloads that say which rung they were sent on."""

import math
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.codecs.conventional.modulation import Qam
from semcom.link.codecs.conventional.turbo import CRC_BITS, WINDOWS, Turbo, shuffled


class Rung(NamedTuple):
    """One rate."""

    snr_db: float  # at which 16,384 symbols of it are decoded, in white noise
    depth: int  # bits of its constellation
    efficiency: float  # bits of data for each symbol


#: Measured: at each whole decibel, the highest rate at which three payloads of three came through.
_MEASURED = (
    (-8, 2, 0.164), (-7, 2, 0.199), (-6, 2, 0.246), (-5, 2, 0.31), (-4, 2, 0.388), (-3, 2, 0.483),
    (-2, 2, 0.597), (-1, 2, 0.719), (0, 2, 0.858), (1, 2, 1.017), (2, 2, 1.176), (3, 2, 1.31),
    (4, 4, 1.496), (5, 4, 1.718), (6, 4, 1.933), (7, 4, 2.185), (8, 4, 2.397), (9, 4, 2.699),
    (10, 4, 2.956), (11, 6, 3.102), (12, 6, 3.429), (13, 6, 3.703), (14, 6, 4.043), (15, 6, 4.326),
    (16, 6, 4.548), (17, 8, 4.835), (18, 8, 4.996), (19, 8, 5.416), (20, 8, 5.708), (21, 8, 6.068),
    (22, 8, 6.428), (23, 8, 6.79),
)  # fmt: skip
RUNGS = tuple(map(Rung._make, _MEASURED))
MOST_NAMING = 128  # symbols that name the rung, which a long payload has
LEAST_SYMBOLS = 256


class Ladder:
    """Sends data in payloads of so many `symbols`, at mean power 1.

    The first of them, before all are shuffled, are a row of a Hadamard matrix that names the rung. The others
    are Gray QAM under a turbo code.

    Attributes:
        rungs: Those that carry any data in so few symbols, from the lowest.
    """

    def __init__(self, symbols: int) -> None:
        require(
            symbols >= LEAST_SYMBOLS,
            f"an adaptive rival needs {LEAST_SYMBOLS} symbols in a burst, not {symbols}: send more in each",
        )
        self._naming = min(max(1 << (symbols // 32).bit_length() - 1, 32), MOST_NAMING)
        self._symbols, self._coded = symbols, symbols - self._naming
        self.rungs = [rung for rung in RUNGS if self.bits(rung) > 0]
        self._names = hadamard(self._naming)[: len(self.rungs)].astype(np.float32)
        self._code = cache(self._make_code)

    def bits(self, rung: Rung) -> int:
        """Of data in one payload."""
        return math.floor(rung.efficiency * self._coded) // WINDOWS * WINDOWS - CRC_BITS

    def rung_for(self, snr_db: float) -> Rung:
        """The highest that this Es/N0 carries, or else the lowest."""
        return max((rung for rung in self.rungs if rung.snr_db <= snr_db), default=self.rungs[0])

    def send(self, bits: np.ndarray, rung: Rung) -> ComplexArray:
        """The (symbols,) of as many `bits` as the rung takes."""
        code, qam, places, flips = self._code(rung)
        name = self._names[self.rungs.index(rung)] * self._carrier
        payload = np.empty(self._symbols, np.complex64)
        payload[self._order] = np.concatenate([name, qam.modulate(code.encode(bits)[places] ^ flips)])
        return payload

    def receive(self, payload: ComplexArray, variance: FloatArray) -> tuple[Rung, np.ndarray | None]:
        """The rung and its data, or None for data that fail their check. Each symbol has a noise variance."""
        symbols = np.nan_to_num(payload[self._order], posinf=0, neginf=0)
        variance = np.nan_to_num(variance[self._order], nan=1e6).clip(1e-6, 1e6)
        name = (symbols[: self._naming] * self._carrier.conj()).real / variance[: self._naming]
        rung = self.rungs[int((self._names @ name).argmax())]
        if np.log2(1 + 1 / variance).mean() < 0.9 * rung.efficiency:  # beyond capacity
            return rung, None
        code, qam, places, flips = self._code(rung)
        heard, ratios = qam.ratios(symbols[self._naming :], variance[self._naming :]), np.empty(places.size)
        ratios[places] = np.where(flips, -heard, heard)
        return rung, code.decode(ratios)

    def warm_up(self) -> None:
        """Compiles the code's kernels."""
        rung = self.rungs[0]
        self.receive(self.send(np.zeros(self.bits(rung), np.uint8), rung), np.zeros(self._symbols))

    @cached_property
    def _order(self) -> np.ndarray:
        """So that a fade, in time or in frequency, takes a fair share of everything."""
        return shuffled(self._symbols, 2)

    @cached_property
    def _carrier(self) -> ComplexArray:
        return np.exp(0.5j * np.pi * (shuffled(self._naming, 3) + 0.5)).astype(np.complex64)

    def _make_code(self, rung: Rung) -> tuple[Turbo, Qam, np.ndarray, np.ndarray]:
        """With the coded bit at each place of each symbol, and the scrambler. Data have the safest places."""
        size, length = self.bits(rung) + CRC_BITS, self._coded * rung.depth
        mixed = np.concatenate([shuffled(size, 4), size + shuffled(length - size, 5)])
        flips = (np.random.PCG64(6).random_raw(length) % 2).astype(np.uint8).reshape(-1, rung.depth)
        return Turbo(size, length), Qam(rung.depth), mixed.reshape(rung.depth, -1).T.copy(), flips
