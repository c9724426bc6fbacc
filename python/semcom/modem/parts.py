"""A payload too long for one burst goes as several, whose counts say which part each is."""

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.baseband import MAX_PAYLOAD_SYMBOLS
from semcom.modem.synchronising import Burst

_MAX_WAITING = 64  # senders whose payloads are not whole yet


def part_count(symbols: int) -> int:
    """A power of two, so that a part keeps its place when the count wraps."""
    return 1 << ((symbols - 1) // MAX_PAYLOAD_SYMBOLS).bit_length()


def part_lengths(symbols: int) -> list[int]:
    count = part_count(symbols)
    return [symbols // count + (part < symbols % count) for part in range(count)]


def split(payload: ComplexArray) -> list[ComplexArray]:
    if len(payload) <= MAX_PAYLOAD_SYMBOLS:
        return [payload]
    return np.array_split(payload, part_count(len(payload)))


class Joiner:
    """Joins the parts of one model's payloads, and numbers them from 0. Other bursts pass as they are."""

    def __init__(self, fingerprint: int, symbols: int) -> None:
        self._fingerprint, self._lengths = fingerprint, part_lengths(symbols)
        self._waiting: dict[int, list[Burst]] = {}

    def push(self, bursts: list[Burst]) -> list[Burst]:
        count, whole = len(self._lengths), []
        for burst in bursts:
            part = burst.number % count
            if count == 1 or (burst.fingerprint, len(burst.payload)) != (
                self._fingerprint,
                self._lengths[part],
            ):
                whole.append(burst)
                continue
            parts = self._waiting.pop(burst.run, []) * bool(part)
            if part and not (parts and parts[-1].number == burst.number - 1):
                continue
            parts.append(burst)
            if len(parts) == count:
                whole.append(_joined(parts))
            else:
                self._waiting[burst.run] = parts
                if len(self._waiting) > _MAX_WAITING:
                    del self._waiting[next(iter(self._waiting))]
        return whole


def _joined(parts: list[Burst]) -> Burst:
    noise = np.mean([10 ** (-each.snr_db / 10) for each in parts])
    power_dbfs = float(np.mean([each.power_dbfs for each in parts]))
    gains = [each.gain * 10 ** ((each.power_dbfs - power_dbfs) / 20) for each in parts]
    return parts[0]._replace(
        number=parts[0].number // len(parts),
        payload=np.concatenate([each.payload for each in parts]),
        snr_db=float(-10 * np.log10(noise)),
        power_dbfs=power_dbfs,
        gain=np.concatenate(gains),
        noise_variance=np.concatenate([each.noise_variance for each in parts]),
    )
