"""When frames go out: what a waveform's schedule is given, and the schedule of one that sends bursts."""

import math
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from semcom.array_types import ComplexArray

NAP_S = 0.05


class Turn(NamedTuple):
    """One burst that waits.

    Args:
        items: What it carries, (N, ...).
        sendable: If false, it uses up its count and its time and sends nothing, so no later one moves up.
        dropped_before: How many gave way just before it.
    """

    items: np.ndarray
    sendable: bool
    dropped_before: int = 0


class Outlet(Protocol):
    """The transmitter that a schedule directs. Places are in its samples, from 0 when the schedule began."""

    emitted: int  # the place of its next sample

    @property
    def waiting(self) -> int:
        """How many bursts wait."""

    def take(self) -> Turn:
        """The burst that has waited longest."""

    def send(self, items: np.ndarray, placed: bool, end: float) -> bool:
        """Sends the framer's next frame now, unless it would reach past the place `end`, and says if it did.

        Args:
            items: Those of a `Turn`.
            placed: Whether a radio must keep it exactly as far from other placed frames as it is here.
            end: A place, or infinity.
        """

    def send_empty(self, samples: ComplexArray) -> None:
        """Sends a placed frame that carries no payload."""

    def pause(self, samples: int) -> None:
        """Sends so many zeros, if that is above 0."""

    def skip(self, counts: int) -> None:
        """Uses up so many of the framer's counts."""

    def wake(self) -> None:
        """Has `Schedule.advance` called again soon."""


@dataclass(frozen=True)
class Timing:
    """What a transmitter asks of its schedule.

    Args:
        sample_rate_hz: Of its output.
        interval_s: From one item to the next, or 0 for no pause.
        continuous: Whether pauses are zeros in the output. If not, they are waits on the host's clock.
        live: Whether items come as they are made, so that time goes on while none waits.
        fills_last_interval: Whether the last burst is followed by its pause too.
        end: The place at which the output ends, after the last frame that fits.
    """

    sample_rate_hz: float
    interval_s: float = 0.0
    continuous: bool = False
    live: bool = False
    fills_last_interval: bool = False
    end: float = math.inf


class Schedule(ABC):
    """Directs one transmitter, from a start to the next stop.

    Args:
        outlet: That transmitter.
        timing: What it asks for.
    """

    def __init__(self, outlet: Outlet, timing: Timing) -> None:
        self.outlet, self.timing = outlet, timing

    @abstractmethod
    def advance(self, room: int, last: bool) -> bool:
        """Sends what is due, and returns false once no more fits before the timing's `end`.

        Args:
            room: About how many samples to give.
            last: Whether no burst will come after those that wait.
        """


class BurstSchedule(Schedule):
    """Each burst goes out an interval for each of its items after the one before, or as soon as it can."""

    def __init__(self, outlet: Outlet, timing: Timing) -> None:
        super().__init__(outlet, timing)
        self._due_sample = 0.0  # of the next burst, if the output is continuous
        self._due_s = 0.0  # or else on the host's clock

    def advance(self, room: int, last: bool) -> bool:
        outlet, timing = self.outlet, self.timing
        first = outlet.emitted
        while outlet.waiting and outlet.emitted < first + room and self._is_due(nap=outlet.emitted == first):
            turn = outlet.take()
            outlet.skip(turn.dropped_before)
            period_s = timing.interval_s * len(turn.items)
            if timing.continuous:
                outlet.pause(int(min(round(self._due_sample), timing.end)) - outlet.emitted)
                self._due_sample = outlet.emitted + period_s * timing.sample_rate_hz
            else:
                self._due_s = max(self._due_s + period_s, time.monotonic() + period_s / 2)
            if not turn.sendable:
                outlet.skip(1)
            elif not outlet.send(turn.items, timing.continuous and period_s > 0, timing.end):
                return False
        if timing.fills_last_interval and last and not outlet.waiting:
            outlet.pause(round(self._due_sample) - outlet.emitted)
        if timing.live and timing.continuous and outlet.emitted == first:
            outlet.pause(room)
        return True

    def _is_due(self, nap: bool) -> bool:
        if self.timing.continuous or not self.timing.interval_s:
            return True
        self._due_s = self._due_s or time.monotonic()
        wait_s = self._due_s - time.monotonic()
        if wait_s > 0 and nap:
            time.sleep(min(wait_s, NAP_S))
            self.outlet.wake()
        return wait_s <= 0
