"""Putting a long payload together again, from those of its parts that arrived."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.parts import Parts, shuffle
from semcom.modem.synchronising import ERASED_VARIANCE, Burst, PartialBurst, Synchronising

_MAX_SENDERS = 64  # whose latest payloads are remembered
_LATE_FRAMES = 3  # after its last part was due, a payload is passed on without it


@dataclass
class _Payload:
    number: int
    lengths: list[int]
    heard: dict[int, Burst] = field(default_factory=dict)
    last: int = -1  # the place of the latest part
    closed: bool = False


class Joiner:
    """Joins the parts of one model's payloads, and numbers them from 0. Other bursts pass as they are.

    Args:
        fingerprint: The model's.
        parts: How its payloads are divided.
        frame_samples: Gives the samples of a frame of so many symbols. Without it, a payload whose last part
            is lost waits for its sender's next one, or for `flush`.
    """

    def __init__(
        self, fingerprint: int, parts: Parts, frame_samples: Callable[[int], int] | None = None
    ) -> None:
        self._fingerprint, self._parts, self._frame_samples = fingerprint, parts, frame_samples
        self._latest: dict[int, _Payload] = {}

    def push(self, bursts: list[Burst]) -> list[Burst]:
        """The payloads that these bursts end. One that lacks a part is a `PartialBurst`, or is lost."""
        if self._parts.count == 1:
            return bursts
        return [whole for burst in bursts for whole in self._take(burst)]

    def overdue(self, position: int) -> list[Burst]:
        """The payloads whose missing parts would have come by this place in the samples."""
        late = []
        for payload in self._latest.values():
            if not payload.closed and self._frame_samples:
                frames = len(payload.lengths) - payload.last + _LATE_FRAMES
                due = payload.heard[payload.last].position + frames * self._frame_samples(payload.lengths[0])
                if position > due:
                    late += self._close(payload)
        return late

    def flush(self) -> list[Burst]:
        """The payloads that still wait."""
        return [whole for payload in self._latest.values() for whole in self._close(payload)]

    def _take(self, burst: Burst) -> list[Burst]:
        part = self._parts.part(burst, self._fingerprint)
        if part is None:
            return [burst]
        number, ended = burst.number // self._parts.count, []
        payload = self._latest.pop(burst.run, None)
        if payload and not (
            payload.number == number
            and payload.last < part.place
            and payload.lengths[: part.place] == part.lengths[: part.place]
        ):
            ended, payload = self._close(payload), None
        self._latest[burst.run] = payload = payload or _Payload(number, part.lengths)
        payload.lengths, payload.last = part.lengths, part.place
        if not payload.closed:  # or else it has been passed on, and must not come twice
            payload.heard[part.place] = burst
        if part.place == len(part.lengths) - 1:
            ended += self._close(payload)
        if len(self._latest) > _MAX_SENDERS:
            ended += self._close(self._latest.pop(next(iter(self._latest))))
        return ended

    def _close(self, payload: _Payload) -> list[Burst]:
        heard, lost = payload.heard, len(payload.lengths) - len(payload.heard)
        payload.heard, payload.closed = {}, True
        if not heard or (lost and not self._parts.erasures):
            return []
        whole = joined(heard, payload.lengths, self._parts.shuffled)
        whole = whole._replace(number=payload.number, fingerprint=self._fingerprint)
        if not lost:
            return [whole]
        before = sum(map(self._frame_samples, payload.lengths[: min(heard)])) if self._frame_samples else 0
        return [PartialBurst(whole._replace(position=max(whole.position - before, 0)), lost)]


def joined(heard: dict[int, Burst], lengths: list[int], shuffled: bool) -> Burst:
    """One payload from the parts that were `heard`, by their places. Its levels are means over those."""
    first = next(iter(heard.values()))
    if len(lengths) == 1:
        return first
    shares = [lengths[place] for place in heard]
    noise = np.average([10 ** (-each.snr_db / 10) for each in heard.values()], weights=shares)
    power_dbfs = float(np.average([each.power_dbfs for each in heard.values()], weights=shares))
    total, starts = sum(lengths), np.cumsum([0, *lengths])
    symbols, gain = np.zeros((2, total), np.complex64)
    variance = np.full(total, ERASED_VARIANCE, np.float32)
    for place, burst in heard.items():
        sent = slice(starts[place], starts[place + 1])
        own = shuffle(total)[sent] if shuffled else sent
        symbols[own], variance[own] = burst.payload, burst.noise_variance
        gain[own] = burst.gain * 10 ** (np.nan_to_num(burst.power_dbfs - power_dbfs) / 20)
    snr_db = float(-10 * np.log10(noise))
    return first._replace(
        payload=symbols, snr_db=snr_db, power_dbfs=power_dbfs, gain=gain, noise_variance=variance
    )


class JoiningSynchroniser(Synchronising):
    """Its clock and its counts are those of the synchroniser inside it."""

    def __init__(self, inner: Synchronising, joiner: Joiner) -> None:
        self._inner, self._joiner = inner, joiner

    def push(self, samples: ComplexArray) -> list[Burst]:
        ended = self._joiner.push(self._inner.push(samples))
        return self._dated(ended + self._joiner.overdue(self._inner.position))

    def flush(self) -> list[Burst]:
        return self.interrupt() + self._dated(self._joiner.flush())

    def interrupt(self) -> list[Burst]:
        return self._dated(self._joiner.push(self._inner.flush()))

    def attend_to(self, run: int) -> None:
        self._inner.attend_to(run)

    def warning(self) -> str | None:
        return self._inner.warning()

    def set_clock(self, time_s: float, sample: float | None = None, ratio: float = 1.0) -> None:
        self._inner.set_clock(time_s, sample, ratio)

    def _dated(self, bursts: list[Burst]) -> list[Burst]:
        """A payload whose first part was lost begins where that part would have."""
        for index, burst in enumerate(bursts):
            if burst.lost_parts:
                _, sample, time_s = self._inner.locate(burst.position)
                if 0 <= sample < burst.sample:
                    bursts[index] = burst._replace(sample=sample, time_s=min(time_s, burst.time_s))
        return bursts

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)
