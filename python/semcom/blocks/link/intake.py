"""The input side of the Encoder and the Transmitter: items from a stream, or from live messages."""

import time
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.blocks.base import Block, vector
from semcom.blocks.link.item_source import LAST_TAG
from semcom.blocks.messages import items_of, numbers_of, report_of
from semcom.errors import require
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.reports import ReturnPath
from semcom.link.sending import MAX_WAITING_BURSTS, Sender

INPUTS = ("stream", "message")


class Intake(Block):
    """Gives its input to a `Sender`, whose waiting bursts `work_off` sends.

    Attributes:
        reports: Holds what comes to the port `reports`, and tells the encoder.
    """

    def __init__(self, name: str, model: Model, per_burst: int, input_type: str, reports: ReturnPath) -> None:
        require(input_type in INPUTS, f"the input is {' or '.join(INPUTS)}, not {input_type!r}")
        codec = open_codec(model)
        super().__init__(name, [vector(codec.item_shape)] if input_type == "stream" else None, [np.complex64])
        self.codec, self.sender = codec, Sender(codec, per_burst)
        self.live = input_type == "message"
        self._finishing = self._at_last = False
        self.reports = reports
        self.add_output("sent")
        self.add_input("reports", self._on_report, returning=True)
        if self.live:
            self.add_input("distances", self._on_message)
            self.add_input("items", self._on_message)

    @property
    def clamped(self) -> int:
        """Items so far that were outside the model's range."""
        return self.sender.clamped

    @property
    def skipped(self) -> int:
        """Inputs so far that held no finite item."""
        return self.sender.skipped

    @property
    def dropped(self) -> int:
        """Live bursts so far that gave way to newer ones."""
        return self.sender.dropped

    def work_off(self, room: int, last: bool) -> None:
        """Emits about `room` items. `last` says that no burst will come after those that wait."""
        raise NotImplementedError

    def submit(self, items: FloatArray) -> None:
        """From any thread: sends these items as soon as possible. A full queue drops its oldest burst."""
        self.sender.submit(items)
        self.wake()

    def set_report_delay_s(self, report_delay_s: float) -> None:
        """It holds for the reports that are on their way too."""
        self.reports.delay_s = report_delay_s

    def report_clock_s(self) -> float:
        """The time by which reports are delayed."""
        return time.monotonic()

    def tell_encoder(self) -> None:
        """Before each burst."""
        if self.codec.adapts:
            self.drain("reports")
            state = self.reports.state(self.report_clock_s())
            if self.reports.taken:  # else a program may have set a state of its own
                self.sender.state = state

    def finish(self) -> None:
        """From any thread: ends the block once all that was submitted has gone out."""
        self._finishing = True
        self.wake()

    def prepare(self) -> None:
        """What the last run left waiting must not go out under this one's counts."""
        self._at_last = False
        self.reports.clear()
        if not self.live:
            self.sender.clear()

    def release(self) -> None:
        warnings = self.sender.warnings()
        if self.completed and self.sender.left_over and not self.sender.waiting:
            warnings["partial"] = (
                f"{self.sender.left_over} items did not fill a burst: tag the last {LAST_TAG}"
            )
        for topic in warnings:
            self.warn(topic, lambda: warnings[topic])  # noqa: B023
        self._finishing = False  # not in `prepare`: a feed may submit, and finish, before the run starts
        if self.live:
            self.sender.clear()

    def senders_done(self) -> None:
        if self.live:
            self.finish()

    def busy(self) -> bool:
        return self.sender.waiting > 0

    def step(self, items: np.ndarray, room: int) -> int:
        used = 0
        if len(items) and not self.sender.waiting:
            used = min(len(items), MAX_WAITING_BURSTS * self.sender.per_burst)
            ends = self.tags_in(used, [LAST_TAG])
            if ends:
                used = ends[0][0] + 1
            self._at_last = bool(ends)
            self.sender.gather(items[:used], self._at_last)
        finishing = self._finishing  # read once, since another thread sets it
        self.work_off(room, finishing or self._at_last)
        if finishing and not self.sender.waiting:
            self.end()
        return used

    def _on_report(self, message: Any) -> None:
        if report := report_of(message):
            self.reports.add(report, self.report_clock_s())
        else:
            self.warn("reports", lambda: "a report was ignored: send a number, or a dictionary with snr_db")

    def _on_message(self, message: Any) -> None:
        if not self.codec.item_shape:
            items = numbers_of(message)
        elif found := items_of(message, self.codec.source.message_keys):
            items = self.codec.source.from_message(*found)
        else:
            items = None
        if items is None:
            self.sender.skipped += 1
        else:
            self.submit(items)
