"""A payload too long for one frame goes as several, whose counts say which part each is.

Each payload of a model uses up the same number of counts. docs/reference/burst-format.md specifies this.
"""

import hashlib
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, IntArray
from semcom.errors import InputError
from semcom.modem.baseband import FINGERPRINT_BITS
from semcom.modem.synchronising import Burst

MAX_PARTS = 128  # of a payload of any length
_EVERY_BIT = (1 << FINGERPRINT_BITS) - 1


class Division(Enum):
    """What a model's long payloads need, and what its decoder can do without."""

    #: Of any length up to the model's longest. One that lacks a part is lost.
    WHOLE = auto()
    #: All of one length, cut in order. A lost part is an erasure.
    IN_ORDER = auto()
    #: Likewise, but shuffled first, so that a lost part erases scattered symbols.
    SHUFFLED = auto()
    #: Shuffled, and of any length, which each part tells.
    ANY_LENGTH = auto()

    @property
    def erasures(self) -> bool:
        """Whether a payload that lacks a part is decoded."""
        return self is not Division.WHOLE

    @property
    def shuffled(self) -> bool:
        """Whether a payload of several parts is shuffled."""
        return self in (Division.SHUFFLED, Division.ANY_LENGTH)


class Part(NamedTuple):
    """Where a burst belongs: its place among its payload's parts, which have these lengths."""

    place: int
    lengths: list[int]


def part_count(symbols: int, max_symbols: int) -> int:
    """A power of two, so that a part keeps its place when the count wraps."""
    return 1 << ((symbols - 1) // max_symbols).bit_length()


@lru_cache(4)
def shuffle(symbols: int) -> IntArray:
    """Which symbol of a shuffled payload goes out first, second, and so on."""
    keys = np.frombuffer(hashlib.shake_128(b"gr-semcom parts").digest(8 * symbols), "<u8")
    return np.argsort(keys, kind="stable")


def _even_lengths(symbols: int, count: int) -> list[int]:
    size, longer = divmod(symbols, count)
    return [size + 1] * longer + [size] * (count - longer)


class Parts:
    """How one model's payloads are divided.

    The longest fills all parts. A shorter one fills them in order, and leaves out the rest. Its last part
    shows itself by not being full, or else by carrying the fingerprint with every bit inverted.

    Args:
        symbols: The most that one of its items takes.
        max_symbols: The most that one frame of its waveform carries.
        division: The model's.

    Attributes:
        count: The counts that each payload uses up. If it is 1, payloads go as they are.
        erasures: Whether a payload that lacks a part is passed on.
        shuffled: Whether one of several parts is shuffled.
    """

    def __init__(self, symbols: int, max_symbols: int, division: Division = Division.WHOLE) -> None:
        self.count = part_count(symbols, max_symbols)
        self.erasures, self.shuffled = division.erasures, division.shuffled
        self._symbols, self._max_symbols = symbols, max_symbols
        self._full = _even_lengths(symbols, self.count)

    def lengths_of(self, symbols: int) -> list[int]:
        """Of the parts of a payload of this length."""
        if self.count == 1:
            return [symbols]
        if not 1 <= symbols <= self._symbols:
            raise InputError(f"a payload of this model has 1 to {self._symbols:,} symbols, not {symbols:,}")
        lengths, left = [], symbols
        for full in self._full:
            if left > 0:
                lengths.append(min(full, left))
            left -= full
        return lengths

    def first_count(self, number: int, symbols: int) -> int:
        """Of the first part of the payload with this number and length. The others follow it."""
        return number * self.count

    def split(self, payload: ComplexArray, fingerprint: int) -> list[tuple[ComplexArray, int]]:
        """The parts that go out, each with the fingerprint that it carries."""
        lengths = self.lengths_of(len(payload))
        if self.shuffled and len(lengths) > 1:
            payload = payload[shuffle(len(payload))]
        pieces = np.split(payload, np.cumsum(lengths)[:-1])
        return list(zip(pieces, self._fingerprints(lengths, fingerprint), strict=True))

    def part(self, burst: Burst, fingerprint: int) -> Part | None:
        """None if the burst is no part of a payload of the model with this fingerprint."""
        place, length = burst.number % self.count, len(burst.payload)
        full = self._full[place]
        if burst.fingerprint == fingerprint and length == full:
            return Part(place, self._full)
        closing = burst.fingerprint == fingerprint ^ _EVERY_BIT and length == full
        if closing or (burst.fingerprint == fingerprint and length < full):
            return Part(place, [*self._full[:place], length])
        return None

    def _fingerprints(self, lengths: list[int], fingerprint: int) -> list[int]:
        *others, last = lengths
        looks_unfinished = len(lengths) < self.count and last == self._full[len(others)]
        return [*(fingerprint for _ in others), fingerprint ^ _EVERY_BIT if looks_unfinished else fingerprint]


class AnyLengthParts(Parts):
    """A payload takes as few parts as it can, and any one of them tells the length of the whole.

    Its count says how many there are, and its fingerprint how many of them are one symbol longer.
    """

    def __init__(self, max_symbols: int) -> None:
        super().__init__(MAX_PARTS * max_symbols, max_symbols, Division.ANY_LENGTH)
        self.count = 2 * MAX_PARTS

    def lengths_of(self, symbols: int) -> list[int]:
        if not 1 <= symbols <= self._symbols:
            raise InputError(f"a payload has 1 to {self._symbols:,} symbols, not {symbols:,}: send less")
        return _even_lengths(symbols, part_count(symbols, self._max_symbols))

    def first_count(self, number: int, symbols: int) -> int:
        return number * self.count + part_count(symbols, self._max_symbols) - 1

    def part(self, burst: Burst, fingerprint: int) -> Part | None:
        rank = burst.number % self.count + 1
        count = 1 << rank.bit_length() - 1
        place, longer = rank - count, burst.fingerprint ^ fingerprint
        symbols = count * (len(burst.payload) - (place < longer)) + longer
        if longer >= count or count > MAX_PARTS or part_count(symbols, self._max_symbols) != count:
            return None
        return Part(place, _even_lengths(symbols, count))

    def _fingerprints(self, lengths: list[int], fingerprint: int) -> list[int]:
        return [fingerprint ^ sum(lengths) % len(lengths)] * len(lengths)


def division_of(code: Any) -> Division:
    """A codec's own. Anything else that has `symbols` needs its payloads whole."""
    return getattr(code, "division", Division.WHOLE)


def parts_of(code: Any, max_symbols: int) -> Parts:
    """How a codec's payloads are divided among frames of `max_symbols`."""
    division = division_of(code)
    if division is Division.ANY_LENGTH:
        return AnyLengthParts(max_symbols)
    return Parts(code.symbols, max_symbols, division)
