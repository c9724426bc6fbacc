"""Keeping the stream's schedule: a transmitter's readings go into their slots, and zeros between them."""

import math
import time
from collections.abc import Callable

import numpy as np

from semcom.array_types import FloatArray
from semcom.blocks.link.intake import GapIntake
from semcom.link.channel.silence import silence
from semcom.link.messages import Sent
from semcom.modem.waveform import Framing

IDLE_FILL_S = 0.002
HOST_PACE = 1.001  # a little fast, so that a radio's clock is the one that holds it back
CLOCK_SLACK = 2e-4  # a run's last silence lets another sender's clock be this much slower
LAST_SILENCE = 256  # samples more, for a receiver to read the last slot


def emit_silence(block: GapIntake, count: int) -> None:
    block.emit(silence(max(count, 0)))


class SlotSchedule:
    """One run. `emit` sends a reading at a place. With `pace_hz` it keeps to the host's clock."""

    def __init__(
        self,
        block: GapIntake,
        framer: Framing,
        emit: Callable[[FloatArray, int], Sent],
        on_lone_beacon: Callable[[], None],
        pace_hz: float | None,
    ) -> None:
        self._block, self._framer, self._emit, self._on_lone_beacon = block, framer, emit, on_lone_beacon
        self._period, self._pace_hz = framer.period_samples or 0, pace_hz
        self._origin, self._began_s = -framer.count * self._period, time.monotonic()
        self._distance: dict[str, float] = {}  # the latest, for a beacon whose slot is empty

    def send(self, room: int, idling: bool, end: float = math.inf) -> bool:
        """While `idling`, slots go by although no reading waits. False once no slot fits before `end`."""
        block, framer = self._block, self._framer
        stop = self._paced(block.emitted + room)
        while (block.waiting or idling) and block.emitted < stop:
            place = framer.place(block.codec.symbols)
            start = self._origin + (place.start or 0)
            if start + place.offset + place.length + LAST_SILENCE > end:
                return False
            if block.emitted < start:  # a live reading may still come in time for this slot
                emit_silence(block, min(start, stop) - block.emitted)
            elif block.emitted > start:  # more gaps came after the last
                framer.count += 1
            elif block.waiting and (burst := block.waiting.popleft()).sendable:
                sent = self._emit(burst.items, start)
                block.publish("sent", [sent])
                self._distance = sent.distance()
            else:
                beacon = framer.frame(np.empty(0, np.complex64), block.codec.fingerprint)
                block.emit(beacon, packet_len=len(beacon), tx_sample=start, **self._distance)
                if len(beacon):
                    self._on_lone_beacon()
        return True

    def finish(self, end: float = math.inf) -> None:
        """Fills the last period, but not past the sample `end`."""
        last = (self._origin + self._framer.count * self._period) * (1 + CLOCK_SLACK * (not self._block.live))
        emit_silence(self._block, int(min(round(last) + LAST_SILENCE, end)) - self._block.emitted)

    def _paced(self, stop: int) -> int:
        if not (pace_hz := self._pace_hz):
            return stop

        def due() -> int:
            return int((time.monotonic() - self._began_s) * HOST_PACE * pace_hz)

        if due() < stop:
            time.sleep(IDLE_FILL_S)
        self._block.wake()
        return min(due(), stop)
