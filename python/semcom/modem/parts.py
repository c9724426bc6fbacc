"""A payload too long for one frame goes as several, whose counts say which part each is.

Each payload of a model uses up as many counts as its longest has parts. A shorter one fills those parts in
order, and leaves out the rest. Its last part shows itself by not being full, or, if it happens to be full, by
carrying the fingerprint with every bit inverted. docs/burst-format.md specifies this.
"""

from typing import Any

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError
from semcom.modem.baseband import FINGERPRINT_BITS
from semcom.modem.synchronising import Burst, Synchronising

_MAX_WAITING = 64  # senders whose payloads are not whole yet
_EVERY_BIT = (1 << FINGERPRINT_BITS) - 1


def part_count(symbols: int, max_symbols: int) -> int:
    """Of the longest payload. A power of two, so that a part keeps its place when the count wraps."""
    return 1 << ((symbols - 1) // max_symbols).bit_length()


class Parts:
    """How one model's payloads are divided.

    Args:
        symbols: The most that one of its items takes.
        max_symbols: The most that one frame of its waveform carries.

    Attributes:
        count: The counts that each payload uses up. If it is 1, payloads go as they are.
        lengths: Of each part, when it is full.
    """

    def __init__(self, symbols: int, max_symbols: int) -> None:
        self.count = count = part_count(symbols, max_symbols)
        size, longer = divmod(symbols, count)
        self.lengths = [size + 1] * longer + [size] * (count - longer)
        self._symbols = symbols

    def lengths_of(self, symbols: int) -> list[int]:
        """Of the parts of a payload of this length."""
        if self.count == 1:
            return [symbols]
        if not 1 <= symbols <= self._symbols:
            raise InputError(f"a payload of this model has 1 to {self._symbols:,} symbols, not {symbols:,}")
        lengths, left = [], symbols
        for full in self.lengths:
            if left > 0:
                lengths.append(min(full, left))
            left -= full
        return lengths

    def split(self, payload: ComplexArray, fingerprint: int) -> list[tuple[ComplexArray, int]]:
        """The parts that go out, each with the fingerprint that it carries."""
        if self.count == 1:
            return [(payload, fingerprint)]
        *others, last = np.split(payload, np.cumsum(self.lengths_of(len(payload)))[:-1])
        looks_unfinished = len(others) < self.count - 1 and len(last) == self.lengths[len(others)]
        closing = fingerprint ^ _EVERY_BIT if looks_unfinished else fingerprint
        return [*((part, fingerprint) for part in others), (last, closing)]


class Joiner:
    """Joins the parts of one model's payloads, and numbers them from 0. Other bursts pass as they are."""

    def __init__(self, fingerprint: int, parts: Parts) -> None:
        self._fingerprint, self._parts = fingerprint, parts
        self._waiting: dict[int, list[Burst]] = {}

    def push(self, bursts: list[Burst]) -> list[Burst]:
        """The payloads that these bursts complete. One that lacks a part is lost."""
        if self._parts.count == 1:
            return bursts
        return [whole for whole in map(self._take, bursts) if whole]

    def _take(self, burst: Burst) -> Burst | None:
        index, length = burst.number % self._parts.count, len(burst.payload)
        full = self._parts.lengths[index]
        closing = burst.fingerprint == self._fingerprint ^ _EVERY_BIT and length == full
        if not (closing or (burst.fingerprint == self._fingerprint and length <= full)):
            return burst
        earlier = self._waiting.pop(burst.run, [])
        if index == 0:
            earlier = []
        elif not earlier or earlier[-1].number != burst.number - 1:
            return None
        if closing or length < full or index == self._parts.count - 1:
            return self._joined([*earlier, burst])
        self._waiting[burst.run] = [*earlier, burst]
        if len(self._waiting) > _MAX_WAITING:
            del self._waiting[next(iter(self._waiting))]
        return None

    def _joined(self, parts: list[Burst]) -> Burst:
        """A part counts for the share of a full one that it has."""
        shares = [len(each.payload) / full for each, full in zip(parts, self._parts.lengths, strict=False)]
        noise = np.average([10 ** (-each.snr_db / 10) for each in parts], weights=shares)
        power_dbfs = float(np.average([each.power_dbfs for each in parts], weights=shares))
        levels = 10 ** (np.nan_to_num([each.power_dbfs - power_dbfs for each in parts]) / 20)
        return parts[0]._replace(
            number=parts[0].number // self._parts.count,
            fingerprint=self._fingerprint,
            payload=np.concatenate([each.payload for each in parts]),
            snr_db=float(-10 * np.log10(noise)),
            power_dbfs=power_dbfs,
            gain=np.concatenate([each.gain * level for each, level in zip(parts, levels, strict=True)]),
            noise_variance=np.concatenate([each.noise_variance for each in parts]),
        )


class JoiningSynchroniser(Synchronising):
    """Its clock and its counts are those of the synchroniser inside it."""

    def __init__(self, inner: Synchronising, joiner: Joiner) -> None:
        self._inner, self._joiner = inner, joiner

    def push(self, samples: ComplexArray) -> list[Burst]:
        return self._joiner.push(self._inner.push(samples))

    def flush(self) -> list[Burst]:
        return self._joiner.push(self._inner.flush())

    def warning(self) -> str | None:
        return self._inner.warning()

    def set_clock(self, time_s: float, sample: float | None = None, ratio: float = 1.0) -> None:
        self._inner.set_clock(time_s, sample, ratio)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)
