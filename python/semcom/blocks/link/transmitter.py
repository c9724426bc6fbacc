"""Items to bursts."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray
from semcom.blocks.base import Block, check_sample_rate
from semcom.blocks.link.intake import Intake
from semcom.blocks.packets import PLACE_TAG, waveform_tags
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.emulation import Emulation
from semcom.link.channel.silence import silence
from semcom.link.codecs.codec import DEFAULT_MODEL, Model
from semcom.link.messages import Sent
from semcom.link.reports import DEFAULT_TIMEOUT_S, ReturnPath
from semcom.modem import baseband
from semcom.modem.schedule import Schedule, Timing, Turn

MAX_INTERVAL_S = 3600.0
MAX_BACKLOG_S = 1.0  # of live readings that wait for their slots
IDLE_FILL_S = 0.002  # of zeros at a time, behind which a live reading waits
LOCKSTEP_NAP_S = 0.001


def emit_burst(block: Block, samples: ComplexArray, sent: Sent, **tags: Any) -> Sent:
    """Tags a burst for a radio and for the channel, and adds its place in the stream to its truth."""
    sent["sample"] += block.emitted
    level = {"gain_db": sent["gain_db"]} if sent["gain_db"] else {}
    block.emit(samples, packet_len=len(samples), **sent.distance(), **level, **tags)
    return sent


class Transmitter(Intake):
    """Encoder and Framer in one. It is the `Outlet` of its waveform's schedule.

    `interval_s` is the time from one reading to the next. A `continuous` transmitter keeps it by sending
    zeros, and with live input never stops sending. Otherwise it waits by the host's clock between bursts.
    The stream always keeps its schedule by sending zeros, and the host's clock paces only live input.

    The encoder is told the SNR of the latest report on this sender that came `report_delay_s` ago or more, by
    the host's clock. It uses its default before the first, and once bursts have had none for
    `report_timeout_s`.

    Attributes:
        caught_up: If a simulation sets it, each burst waits until this says that all earlier samples have
            been received, and reports go by the sample clock.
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
        report_delay_s: float = 0.0,
        report_timeout_s: float = DEFAULT_TIMEOUT_S,
    ) -> None:
        reports = ReturnPath(None, report_delay_s, report_timeout_s)
        super().__init__("Transmitter", model, per_burst, input_type, reports)
        require(
            0 <= interval_s <= MAX_INTERVAL_S, f"the interval must lie between 0 and {MAX_INTERVAL_S:g} s"
        )
        codec, self._sample_rate_hz = self.codec, check_sample_rate(sample_rate_hz)
        self.bandwidth_hz = codec.waveform.bandwidth_hz(sample_rate_hz)
        self._interval_s, self._continuous = interval_s, continuous
        self.framer = codec.waveform.framer(level_dbfs, None if run < 0 else run, interval_s, sample_rate_hz)
        reports.sender = self.framer.run if codec.waveform.numbered else None
        if period := self.framer.period_samples:
            require(
                per_burst == 1,
                f"a slot of the {codec.waveform.name} carries one reading: leave the readings per burst at 1",
            )
            backlog = max(round(MAX_BACKLOG_S * sample_rate_hz / period), 4)
            self.sender.max_waiting = min(backlog, self.sender.max_waiting)
        require(
            codec.has_distance or not emulate_distance,
            f"{codec.name}'s items name no distance to emulate: set the level instead",
        )
        budget = LinkBudget.named(budget) if budget else codec.budget
        self._emulation = Emulation(budget, full_snr_db) if emulate_distance else None
        self.on_empty_frame: Callable[[], None] = lambda: None  # such a frame has no `sent` message
        self.fills_last_interval = False  # so that a sum of senders does not end with the first of them
        self.end_sample = math.inf  # a continuous stream ends here, after the last burst that fits
        self.caught_up: Callable[[], bool] | None = None
        self._in_turn = 0  # how many bursts may go before it must wait for that again
        self._schedule: Schedule | None = None
        self._first_tags: dict[str, Any] = {}
        self._distance: dict[str, float] = {}  # the latest, for an empty frame
        if self.live and continuous:
            self.set_min_output_buffer(0, int(4 * IDLE_FILL_S * sample_rate_hz))

    def prepare(self) -> None:
        super().prepare()
        self.codec.waveform.warm_up(receiving=False)
        if self._schedule and self.codec.waveform.scheduled:
            self.framer.count = 0  # another run begins with its own beacons
        if self.live and self._continuous:
            self.set_max_noutput_items(int(IDLE_FILL_S * self._sample_rate_hz) + 1)

    def begin(self) -> None:
        timing = Timing(
            self._sample_rate_hz,
            self._interval_s,
            self._continuous,
            self.live,
            self.fills_last_interval,
            self.end_sample,
        )
        self._first_tags = waveform_tags(self.codec.waveform)
        self._schedule = self.codec.waveform.schedule(self, timing, self.framer)

    def work_off(self, room: int, last: bool) -> None:
        assert self._schedule
        if self.caught_up:
            if not self.caught_up():
                time.sleep(LOCKSTEP_NAP_S)
                self.wake()
                return
            self._in_turn, last = 1, True  # a last burst is followed by its pause at once
        if not self._schedule.advance(room, last):
            self.pause(int(self.end_sample) - self.emitted)
            self.sender.clear()
            self.end()

    def report_clock_s(self) -> float:
        return self.emitted / self._sample_rate_hz if self.caught_up else super().report_clock_s()

    # What its schedule calls.

    @property
    def waiting(self) -> int:
        return min(self.sender.waiting, self._in_turn) if self.caught_up else self.sender.waiting

    def take(self) -> Turn:
        self._in_turn = 0
        return self.sender.take()

    def send(self, items: np.ndarray, placed: bool, end: float) -> bool:
        self.tell_encoder()
        samples, sent = self.sender.frame(self.framer, items, self._emulation)
        if self.emitted + len(samples) > end:
            return False
        place = {PLACE_TAG: self.emitted} if placed else {}
        self.publish("sent", [emit_burst(self, samples, sent, **place, **self._first_tags)])
        self._first_tags = {}
        if placed:
            self._distance = sent.distance()
        return True

    def send_empty(self, samples: ComplexArray) -> None:
        if len(samples):
            self.emit(samples, packet_len=len(samples), **{PLACE_TAG: self.emitted}, **self._distance)
            self.on_empty_frame()

    def pause(self, samples: int) -> None:
        if samples > 0:
            self.emit(silence(samples))

    def skip(self, counts: int) -> None:
        self.framer.count += counts
