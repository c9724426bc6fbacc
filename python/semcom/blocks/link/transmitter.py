"""Gaps to bursts."""

import math
import time
from collections.abc import Callable

from semcom.array_types import ComplexArray, FloatArray
from semcom.blocks.base import Block, check_sample_rate
from semcom.blocks.link.intake import GapIntake
from semcom.blocks.link.slots import IDLE_FILL_S, SlotSchedule, emit_silence
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.emulation import Emulation
from semcom.link.codecs.codec import DEFAULT_MODEL, Model, names_distance
from semcom.link.messages import Sent
from semcom.link.to_bursts import transmit
from semcom.modem import baseband

MAX_INTERVAL_S = 3600.0
NAP_S = 0.05
MAX_BACKLOG_S = 1.0  # of live readings that wait for the stream's slots


def emit_burst(block: Block, samples: ComplexArray, sent: Sent, **tags: int) -> Sent:
    """Tags a burst for a radio and for the channel, and adds its place in the stream to its truth."""
    sent["sample"] += block.emitted
    level = {"gain_db": sent["gain_db"]} if sent["gain_db"] else {}
    block.emit(samples, packet_len=len(samples), **sent.distance(), **level, **tags)
    return sent


class Transmitter(GapIntake):
    """Encoder and Framer in one.

    `interval_s` is the time from one reading to the next. A `continuous` transmitter keeps it by sending
    zeros, and with live input never stops sending. Otherwise it waits by the host's clock between bursts.
    The stream always keeps its schedule by sending zeros, and the host's clock paces only live input.
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        per_burst: int = 1,
        input_type: str = "stream",
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        interval_s: float = 0.0,
        continuous: bool = False,
        level_dbfs: float = baseband.DEFAULT_LEVEL_DBFS,
        emulate_distance: bool = False,
        full_snr_db: float = 40.0,
        budget: str | LinkBudget = "",
        run: int = -1,
    ) -> None:
        super().__init__("Transmitter", model, per_burst, input_type)
        require(
            0 <= interval_s <= MAX_INTERVAL_S, f"the interval must lie between 0 and {MAX_INTERVAL_S:g} s"
        )
        self._sample_rate_hz = check_sample_rate(sample_rate_hz)
        self.bandwidth_hz = baseband.bandwidth_hz(sample_rate_hz)
        self._interval_s, self._continuous = interval_s, continuous
        self.framer = self.codec.waveform.framer(
            level_dbfs, None if run < 0 else run, interval_s, sample_rate_hz
        )
        if period := self.framer.period_samples:
            require(
                per_burst == 1, "a slot of the stream carries one reading: leave the readings per burst at 1"
            )
            self._slotted = True
            self.max_waiting = min(max(round(MAX_BACKLOG_S * sample_rate_hz / period), 4), self.max_waiting)
        budget = LinkBudget.named(budget) if budget else self.codec.budget
        require(
            not emulate_distance or names_distance(self.codec),
            f"{self.codec.name}'s items name no distance to emulate: set the level instead",
        )
        self._emulation = Emulation(budget, full_snr_db) if emulate_distance else None
        self.on_lone_beacon: Callable[[], None] = lambda: None  # a frame that has no `sent` message
        self.fills_last_interval = False  # so that a sum of senders does not end with the first of them
        self.end_sample = math.inf  # a continuous stream ends here, after the last burst that fits
        self._due = 0.0  # of the next burst: a place in the stream if continuous, or else the host's time
        if self.live and continuous:  # it fills its buffer with zeros, behind which a reading waits
            self.set_min_output_buffer(0, int(4 * IDLE_FILL_S * sample_rate_hz))

    def prepare(self) -> None:
        self._due = 0.0
        self.codec.waveform.warm_up(receiving=False)
        pace_hz = self._sample_rate_hz if self.live and not self._continuous else None
        self._slots = SlotSchedule(self, self.framer, self._emit_slot, lambda: self.on_lone_beacon(), pace_hz)
        if self.live and self._continuous:  # whatever waits in the buffer delays a live reading
            self.set_max_noutput_items(int(IDLE_FILL_S * self._sample_rate_hz) + 1)

    def release(self) -> None:
        super().release()
        if self._slotted:
            self.framer.count = 0  # another run begins with its own beacons

    def send(self, room: int) -> None:
        if self._slotted:
            if not self._slots.send(room, self.live and not self._finishing, self.end_sample):
                self._fill_to_end()
            elif (self._finishing or self._at_last) and not self.waiting:
                self._slots.finish(self.end_sample)
            return
        sents: list[Sent] = []
        stop = self.emitted + room
        while self.waiting and self.emitted < stop and self._is_due(nap=not sents):
            (items, sendable), dropped = self.take()
            self.framer.count += dropped
            period_s = self._interval_s * len(items)
            if self._continuous:
                emit_silence(self, int(min(round(self._due), self.end_sample)) - self.emitted)
                self._due = self.emitted + period_s * self._sample_rate_hz
            else:
                self._due = max(self._due + period_s, time.monotonic() + period_s / 2)
            if not sendable:
                self.framer.count += 1
                continue
            place = {"tx_sample": self.emitted} if self._continuous and period_s else {}
            samples, sent = transmit(self.framer, self.codec, items, self._emulation)
            if self.emitted + len(samples) > self.end_sample:
                self._fill_to_end()
                break
            sents.append(emit_burst(self, samples, sent, **place))
        if self.fills_last_interval and self._at_last and not self.waiting:
            emit_silence(self, round(self._due) - self.emitted)
        self.publish("sent", sents)
        if self.live and self._continuous and not sents:
            emit_silence(self, room)

    def _fill_to_end(self) -> None:
        emit_silence(self, int(self.end_sample) - self.emitted)
        self.waiting.clear()
        self.end()

    def _emit_slot(self, items: FloatArray, start: int) -> Sent:
        return emit_burst(self, *transmit(self.framer, self.codec, items, self._emulation), tx_sample=start)

    def _is_due(self, nap: bool) -> bool:
        if self._continuous or not self._interval_s:
            return True
        self._due = self._due or time.monotonic()
        wait_s = self._due - time.monotonic()
        if wait_s > 0 and nap:
            time.sleep(min(wait_s, NAP_S))
            self.wake()
        return wait_s <= 0
