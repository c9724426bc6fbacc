"""The streaming receiver: it finds senders by their beacons, and listens to each one's slots.

A beacon must pass its CRC and stand above the idle floor. DC and the floor are medians over the 128 symbols
before the place of each slot's beacon. A beacon that does not fit its sender's clock starts that afresh,
as after a restart. If a later one fits the clock that was given up, two senders share the id.
"""

import heapq
import math
from collections import deque
from itertools import count
from statistics import median
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.baseband import SAMPLES_PER_SYMBOL, SILENCE_DBFS
from semcom.modem.dsp import detector
from semcom.modem.dsp.pulse import TAIL
from semcom.modem.stream import beacon, layout, slots
from semcom.modem.stream.bare_sender import BareSender
from semcom.modem.stream.clutter import SIDE, Clutter
from semcom.modem.stream.marked import MarkedSlots
from semcom.modem.stream.marked_sender import MarkedSender
from semcom.modem.stream.sender import MAX_REACH, Sender, Window
from semcom.modem.synchronising import MAX_SENDERS, Burst, ScheduledBurst, Synchronising
from semcom.modem.waveform import Code, one_antenna

_STAGES = layout.GOLAY.stages()
THRESHOLD = 7.5  # of 32. Noise passes once in 10^4 samples, and a beacon at 4 dB gives 15
PATIENCE_S, PATIENCE_PERIODS = 10.0, 5  # after both, a silent sender is forgotten
SILENCE = 1e-20
MAX_DISPLACED = 3  # clocks that are kept for one id, besides the one in use
SHARED_BEACONS = 3.5  # after so many beacon intervals with one clock, an id has one sender again

_SYNC_FROM = SAMPLES_PER_SYMBOL * layout.HALF
_BEACON_AFTER = SAMPLES_PER_SYMBOL * (layout.BEACON_SYMBOLS - layout.HALF) + TAIL + 4
_PIECE = 1 << 16
_QUIET_UNTIL = 2 * TAIL  # before a beacon, or where one would be
_SPAN = layout.QUIET_SYMBOLS + layout.BEACON_LEAD + layout.MAX_SLOT_SYMBOLS + SIDE
_HISTORY = SAMPLES_PER_SYMBOL * _SPAN + 2 * int(MAX_REACH) + 5 * TAIL
_CLOSE = 4 * int(MAX_REACH)  # two senders whose slots may be one need samples no further apart than this


class Measured(NamedTuple):
    time: float  # of the first symbol, in samples
    power: float  # of a unit symbol
    noise: float  # in a symbol
    floor: float
    cycles: float  # the carrier offset per sample


class SlotSynchroniser(Synchronising):
    """Another model's sender gives one burst with no payload for each beacon."""

    def __init__(self, sample_rate_hz: float, code: Code | MarkedSlots) -> None:
        super().__init__(sample_rate_hz)
        self._code, self._fields = code, np.zeros(len(beacon.FIELD_BITS), np.int64)
        self._floors: deque[float] = deque(maxlen=15)
        self._dc, self._tickets = 0j, count()
        self._clutter, self._slot_at = Clutter(code.symbols), 0
        self._shared_until: dict[int, float] = {}  # the sample up to which an id's slots are left out
        self._restart()

    def _restart(self) -> None:
        self._held = np.zeros(_HISTORY, np.complex64)
        self._began = self._scanned = self.position
        self.senders: dict[int, Sender] = {}
        self._displaced: dict[int, list[Sender]] = {}
        self._due: dict[int, int] = {}  # the ticket of each sender's next slot
        #: By the sample that each needs, so that the order does not depend on how the samples were cut.
        self._events: list[tuple[int, int, int, float]] = []  # then the sender or -1, a ticket, and a time

    @np.errstate(all="ignore")  # samples may be NaN or infinite
    def push(self, samples: ComplexArray) -> list[Burst]:
        """In pieces, whose copies stay in the processor's cache."""
        samples = one_antenna(samples, "the samples")
        pieces = (samples[start : start + _PIECE] for start in range(0, len(samples), _PIECE))
        return [burst for piece in pieces for burst in self._push(piece) if burst]

    def _push(self, samples: ComplexArray) -> list[Burst | None]:
        samples = np.concatenate([self._held, samples])
        origin = self.position - _HISTORY
        self.position = origin + len(samples)
        stop = self.position - detector.after(layout.GOLAY.delays)
        if stop > self._scanned:
            found = detector.detect(samples, self._scanned - origin, stop - origin, _STAGES, THRESHOLD)
            for at, fraction, _ in found.tolist():
                self._expect(int(at) + origin + _BEACON_AFTER, -1, 0, at + origin + fraction)
            self._scanned = stop
        bursts = []
        while self._events and self._events[0][0] <= self.position:
            needs, sender, ticket, time = heapq.heappop(self._events)
            start = needs - _HISTORY
            window = samples[start - origin : needs - origin]
            if sender < 0:
                bursts.append(self._beacon(window, start, time))
            elif self._due.get(sender) == ticket:
                bursts.append(self._slot(window, start, self.senders[sender]))
        self._held = samples[-_HISTORY:].copy()
        return bursts

    def flush(self) -> list[Burst]:
        """After lost samples no clock holds, so each sender is found again by its next beacon."""
        self._restart()
        return []

    def _expect(self, needs: int, sender: int, ticket: int, time: float) -> None:
        heapq.heappush(self._events, (max(needs, self._began + _HISTORY), sender, ticket, time))

    def _idle(self, window: ComplexArray, start: int, before: float) -> tuple[complex, float, float]:
        """DC, the floor, and the power that was just there."""
        stop = int(before) - _QUIET_UNTIL
        blocks = min((stop - self._began - TAIL) * slots.BLOCKS // (2 * layout.QUIET_SYMBOLS), slots.BLOCKS)
        if blocks < 3:  # the samples began too late, so take the quiet after the slot
            stop, blocks = start + len(window) - 2 * TAIL, slots.BLOCKS
        dc, local, quiet = slots.idle(window, stop - start, blocks)
        if math.isfinite(local):
            self._floors.append(local)
        floor = median(self._floors or [math.inf])
        if local <= 2 * floor or len(self._floors) < 3:  # else another sender's beacon lay there
            self._dc = dc
        floor = max(floor, SILENCE)
        self._clutter.hear(quiet, floor)
        return self._dc, floor, local

    def _beacon(self, window: ComplexArray, start: int, time: float) -> Burst | None:
        if not beacon.is_sync(window, time - start):
            return None
        dc, floor, _ = self._idle(window, start, time - _SYNC_FROM)
        sound, time, cycles, gain, noise = beacon.demodulate(window, time - start, dc, self._fields)
        if not (sound and gain > max(floor, noise)):
            return None
        heard, time = beacon.Beacon(*self._fields.tolist()), time + start
        if heard.version != beacon.VERSION:
            self.other_version += 1
            return None
        number, period = self._unwrap(heard.sender, heard.count), layout.period_symbols(heard.period_code)
        if heard.fingerprint != self._code.fingerprint:
            nothing = np.empty(0, np.complex64)
            measured = Measured(time, gain, noise, floor, cycles)
            return self._burst(heard.sender, number, heard.fingerprint, nothing, measured)
        sender = self.senders.get(heard.sender)
        if sender is None and len(self.senders) >= MAX_SENDERS:
            return None
        if sender is None or not sender.expects(period, number, time):
            sender = self.senders[heard.sender] = self._take_over(heard.sender, period, number, time)
        sender.beacon(number, time, cycles, gain, noise, floor)
        self._schedule(sender)
        return None

    def _take_over(self, run: int, period: int, number: int, time: float) -> Sender:
        """The sender of a beacon that the one in use did not expect: a new one, or one that it displaced."""
        known = self._displaced.get(run, [])
        known = [each for each in known if time - each.heard_at < self._patience(each)]
        sender = next((each for each in known if each.expects(period, number, time)), None)
        if sender:
            known.remove(sender)
            interval = max(each.beacon_every * each.period for each in (sender, self.senders[run]))
            self._shared_until[run] = time + SHARED_BEACONS * SAMPLES_PER_SYMBOL * interval
        if run in self.senders:
            self._displaced[run] = [self.senders[run], *known][:MAX_DISPLACED]
        return sender or self._new_sender(run, period)

    def _new_sender(self, run: int, period: int) -> Sender:
        if isinstance(self._code, MarkedSlots):
            return MarkedSender(run, period, self._code, self.sample_rate_hz)
        return BareSender(run, period, self._code, self.sample_rate_hz)

    def _patience(self, sender: Sender) -> float:
        return max(PATIENCE_S * self.sample_rate_hz, PATIENCE_PERIODS * SAMPLES_PER_SYMBOL * sender.period)

    def _slot(self, window: ComplexArray, start: int, sender: Sender) -> Burst | None:
        earliest = sender.clock.time - sender.reach
        dc, floor, before = self._idle(window, start, earliest - SAMPLES_PER_SYMBOL * layout.BEACON_LEAD)
        end = start + len(window)
        crowded = end - self._slot_at < _CLOSE or (self._events and self._events[0][0] - end < _CLOSE)
        others = self.senders.values() if crowded else ()
        self._slot_at, number = end, sender.count
        slot = sender.read(Window(window, start, dc, floor, before), self._clutter, others)
        hop = sender.clock.symbol - number * sender.period
        if sender.clock.time - sender.heard_at > self._patience(sender):
            del self.senders[sender.id], self._due[sender.id]
            self._displaced.pop(sender.id, None)
        else:
            sender.advance()
            self._schedule(sender)
        if not slot:
            return None
        if slot.time < self._shared_until.get(sender.id, -math.inf):
            self.shared_ids[sender.id] += 1
            return None
        measured = Measured(slot.time, abs(slot.gain) ** 2, slot.noise, floor, sender.cycles)
        phasor = slot.gain / abs(slot.gain)
        burst = self._burst(sender.id, number, self._code.fingerprint, slot.payload, measured, phasor)
        interval_s = SAMPLES_PER_SYMBOL * sender.period / self.sample_rate_hz
        taken_s = burst.time_s + (TAIL - SAMPLES_PER_SYMBOL * hop) / self.sample_rate_hz
        return ScheduledBurst(burst, interval_s, taken_s)

    def _schedule(self, sender: Sender) -> None:
        self._due[sender.id] = ticket = next(self._tickets)
        self._expect(sender.needs, sender.id, ticket, 0.0)

    def _burst(
        self,
        run: int,
        number: int,
        fingerprint: int,
        payload: ComplexArray,
        measured: Measured,
        phasor: complex = 1.0,
    ) -> Burst:
        time, gain, noise, floor, cycles = measured
        return Burst(
            run,
            number,
            fingerprint,
            payload,
            *self.locate(round(time) - TAIL),
            snr_db=10 * math.log10(gain / max(noise, 1e-12 * gain)),
            power_dbfs=10 * math.log10(gain),
            noise_dbfs=10 * math.log10(floor) if floor > SILENCE else SILENCE_DBFS,
            cfo_hz=cycles * self.sample_rate_hz,
            gain=phasor,
        )
