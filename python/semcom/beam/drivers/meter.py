"""The mean power of a stretch of a stream."""

import math
import threading
from collections.abc import Callable
from itertools import count

import numpy as np

from semcom.array_types import ComplexArray

ANSWER_S = 0.5


class Meter:
    """Samples are numbered from the start of the stream. A request replaces one that it overlaps."""

    def __init__(self, samples: int) -> None:
        self.position = 0
        self._samples = samples
        self._probe: int | None = None
        self._start, self._energy = 0, 0.0

    def ask(self, probe: int | None, start: int) -> None:
        self._probe, self._start, self._energy = probe, max(start, self.position), 0.0

    def withdraw(self) -> None:
        self._probe = None

    def push(self, items: ComplexArray) -> tuple[int, float] | None:
        """The probe and its power, once its last sample has come."""
        first, stop = self.position, self._start + self._samples
        self.position += len(items)
        if self._probe is None or self.position <= self._start:
            return None
        part = items[max(self._start - first, 0) : stop - first].astype(np.complex128)
        self._energy += float(np.vdot(part, part).real)
        if self.position < stop:
            return None
        probe, self._probe = self._probe, None
        return probe, float(self._energy / self._samples)


class Answers:
    """Hands a power from a flowgraph's thread to the one that waits for it. A late one is never mistaken."""

    def __init__(self) -> None:
        self._latest: dict[int | None, float] = {}
        self._came = threading.Condition()
        self._numbers = count()
        self._overdue = False  # whether the last probe's answer may still be on its way

    def put(self, probe: int | None, power: float) -> None:
        """A power with no number answers the probe that is waiting, unless it may be an earlier one's."""
        with self._came:
            self._latest = {probe: float(power)}
            self._came.notify()

    def ask(self, request: Callable[[int], object], timeout_s: float = ANSWER_S) -> float:
        """Has `request` ask for a probe of a new number, and waits for its power. NaN if none comes."""
        probe = next(self._numbers)
        with self._came:
            self._latest.pop(None, None)  # measured before this beam was set
        request(probe)
        return self.wait(probe, timeout_s)

    def wait(self, probe: int, timeout_s: float) -> float:
        accepted = {probe} if self._overdue else {probe, None}
        with self._came:
            self._came.wait_for(lambda: self._latest.keys() & accepted, timeout_s)
            latest, self._latest = self._latest, {}
        self._overdue = not latest
        return next((power for number, power in latest.items() if number in accepted), math.nan)
