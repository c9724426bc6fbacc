"""The pipeline's scoring stage as a block."""

import math
import time
from collections import deque
from typing import Any

import numpy as np

from semcom.blocks.base import Block
from semcom.blocks.messages import fields_of, symbol, to_pdu
from semcom.errors import InputError, require
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.codecs.scalar import GAP_NAMES, ScalarMeasure
from semcom.link.messages import Readings, Values
from semcom.link.pipeline import Pipeline
from semcom.link.scoring.figures import one_line, own_figures
from semcom.link.scoring.recent import Recent
from semcom.link.scoring.truth import SentTruth

HISTORY = 500
REFRESH_S = 0.05
MAX_WINDOW = 5000


class LinkMonitor(Block):
    """Joins `sent` and `readings` by sender and count. `history` has values sent (real) and received.

    A `model` brings its own measure of error. With none, it is the default model's, by the `estimator`.
    With a `window`, `status` is of so many of the latest bursts.
    """

    LABEL = "Link Monitor"

    def __init__(
        self, estimator: str = "most-likely", report: bool = True, model: Model = "", window: int = 0
    ) -> None:
        super().__init__(self.LABEL)
        require(0 <= window <= MAX_WINDOW, f"the window holds up to {MAX_WINDOW:,} bursts, or 0 for the run")
        self.codec = open_codec(model) if model else open_codec()
        self.sent, self.pipeline = SentTruth(), Pipeline(self.codec)
        self.score = self.pipeline.add_score(
            self.sent, None if model else ScalarMeasure(GAP_NAMES, estimator)
        )
        self.pipeline.observers.append(self._observe)
        self._recent = Recent(self.score.measure, int(window)) if window else None
        self._report, self._running = report, False
        self._history: deque[complex] = deque(maxlen=HISTORY)
        self._shown_s = 0.0
        self.add_input("sent", lambda message: self.sent.add(self._fields(message)))
        self.add_input("readings", self._on_readings, needed=True)
        self.add_output("history")

    def summary(self) -> dict[str, Any]:
        """While the flowgraph runs, a burst counts as lost once a later one has arrived."""
        return self.score.summary(ended=not self._running)

    def figures(self) -> dict[str, Any]:
        """The summary, with the window's counts, errors and SNR if there is one."""
        return self.summary() | (self._recent.summary() if self._recent else {})

    def status(self, key: str) -> Any:
        """One of the figures, NaN until there is one. For a Readout or a Function Probe."""
        value = self.figures()[key]
        return math.nan if value is None else value

    def begin(self) -> None:
        self._running = True

    def senders_done(self) -> None:
        self.end()

    def release(self) -> None:
        self._running = False
        if self._report and not self._aborted:
            print(one_line(self.summary(), own_figures(self.score.measure)), flush=True)

    def _fields(self, message: Any) -> dict[str, Any]:
        fields = fields_of(message, "burst")
        try:
            items = self.codec.items_in(fields)
        except KeyError:
            items = None
        if items is None or not np.may_share_memory(fields.get("items", items), items):
            raise InputError("these messages are not of the monitor's model: give it the transmitter's")
        return fields

    def _on_readings(self, message: Any) -> None:
        self.drain("sent")  # the truth was posted first, but waits in another queue
        self.pipeline.score(Readings(self._fields(message)))

    def _observe(self, readings: Readings, sent: Values | None) -> None:
        if sent and self._recent:
            _, lost = self.sent.sent_and_lost(self.score.counts, ended=False)
            self._recent.add(sent, readings, lost.total())
        if sent and len(self.codec.sink.axes) == 1 and self.subscribed("history"):
            (axis,) = self.codec.sink.axes
            self._history.extend(
                self.codec.items_in(sent) + 1j * readings.get(axis.track_column, readings[axis.column])
            )
            if time.monotonic() - self._shown_s > REFRESH_S:
                self._shown_s = time.monotonic()
                shown = np.pad(self._history, (HISTORY - len(self._history), 0), "edge")
                self.message_port_pub(symbol("history"), to_pdu(shown))
