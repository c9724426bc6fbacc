"""The stream's schedule: a transmitter's readings go into their slots, and zeros between them."""

import math
import time

import numpy as np

from semcom.modem.schedule import Outlet, Schedule, Timing
from semcom.modem.waveform import Framing, Sized

NAP_S = 0.002
HOST_PACE = 1.001  # a little fast, so that a radio's clock is the one that holds it back
CLOCK_SLACK = 2e-4  # a run's last silence lets another sender's clock be this much slower
LAST_SILENCE = 256  # samples more, for a receiver to read the last slot


class SlotSchedule(Schedule):
    """Its output is always continuous. Live input is paced by the host's clock, unless a radio does that.

    Args:
        framer: Says where each slot lies.
        code: Of the payloads, whose fingerprint a beacon has even when its slot is empty.
    """

    def __init__(self, outlet: Outlet, timing: Timing, framer: Framing, code: Sized) -> None:
        super().__init__(outlet, timing)
        self._framer, self._code, self._period = framer, code, framer.period_samples or 0
        self._origin = -framer.count * self._period  # where the sender's clock began, in the output
        self._began_s = time.monotonic()

    def advance(self, room: int, last: bool) -> bool:
        outlet, framer = self.outlet, self._framer
        idling = self.timing.live and not last  # slots go by although no reading waits
        stop = self._paced(outlet.emitted + room)
        while (outlet.waiting or idling) and outlet.emitted < stop:
            place = framer.place(self._code.symbols)
            start = self._origin + (place.start or 0)
            if start + place.offset + place.length + LAST_SILENCE > self.timing.end:
                return False
            if outlet.emitted < start:  # a live reading may still come in time for this slot
                outlet.pause(min(start, stop) - outlet.emitted)
            elif outlet.emitted > start:  # more readings came after the last
                outlet.skip(1)
            else:
                self._send_slot()
        if last and not outlet.waiting:
            self._fill_last_period()
        return True

    def _send_slot(self) -> None:
        turn = self.outlet.take() if self.outlet.waiting else None
        if turn and turn.sendable:
            self.outlet.send(turn.items, True, math.inf)
        else:
            self.outlet.send_empty(self._framer.frame(np.empty(0, np.complex64), self._code.fingerprint))

    def _fill_last_period(self) -> None:
        end: float = self._origin + self._framer.count * self._period
        if not self.timing.live:
            end *= 1 + CLOCK_SLACK
        self.outlet.pause(int(min(round(end) + LAST_SILENCE, self.timing.end)) - self.outlet.emitted)

    def _paced(self, stop: int) -> int:
        """No further than the host's clock has come, where that sets the pace."""
        if not self.timing.live or self.timing.continuous:
            return stop
        if self._due() < stop:
            time.sleep(NAP_S)
        self.outlet.wake()
        return min(self._due(), stop)

    def _due(self) -> int:
        return int((time.monotonic() - self._began_s) * HOST_PACE * self.timing.sample_rate_hz)
