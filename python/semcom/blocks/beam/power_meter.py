"""Measuring a probe."""

import math
import time
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from semcom.beam.codebook import MAX_BEAMS
from semcom.beam.drivers.arrivals import Arrivals
from semcom.beam.drivers.meter import Meter
from semcom.blocks.base import Block, check_sample_rate, stretches
from semcom.blocks.beam.messages import Fields, Steer, steer_of
from semcom.errors import require
from semcom.modem import baseband

MAX_REQUESTS = 64  # that wait for samples. Only the newest probe among them is answered
SAME_RATE = 1e-3  # a radio's `rx_rate` this close to the block's is the same stream's, more exactly


class Request(NamedTuple):
    steer: Steer
    host_s: float  # when it came


class PowerMeter(Block):
    """Answers each probe with the mean power of `samples` samples, from `settle_s` after the beam is set.

    That is at a `probe` tag, or at a message's time on the radio's clock, or else at the first sample
    that was taken after the message came, however long the radio's buffers held it.
    A probe gets no answer if another beam is set before its last sample has come.
    """

    def __init__(
        self,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        samples: int = 50,
        settle_s: float = 0.0,
    ) -> None:
        super().__init__("Power Meter", [np.complex64])
        require(
            samples >= 1 and 0 <= settle_s < math.inf, "a probe takes 1 sample or more, after 0 s or more"
        )
        self._rate_hz = check_sample_rate(sample_rate_hz)
        self._settle, self._meter = round(settle_s * sample_rate_hz), Meter(int(samples))
        self._origin_s: float | None = None  # the radio's time at sample 0
        self.arrivals = Arrivals(sample_rate_hz, time.monotonic())
        self._requests: deque[Request] = deque(maxlen=MAX_REQUESTS)
        self._current: Request | None = None
        self._begun = False
        self._tagged_beam: object = None
        self.add_input("beam", self._on_beam)
        self.add_output("power")

    def ask(self, steer: Steer) -> None:
        """From any thread."""
        self._requests.append(Request(steer, time.monotonic()))

    def step(self, items: np.ndarray, room: int) -> int:
        arrived = self._meter.position + len(items)
        self.arrivals.note(arrived, time.monotonic())
        while self._requests:
            self._take(self._requests.popleft())
        powers = []
        for samples, tags in stretches(self, items, ["beam", "probe", "rx_time", "rx_rate"]):
            self._read_tags(tags)
            if self._current and not self._begun:
                self._begin(self._current, arrived)
            if result := self._meter.push(samples):
                self._current = None
                powers.append(Fields(probe=result[0], power=result[1]))
        self.publish("power", powers)
        return len(items)

    def _take(self, request: Request) -> None:
        if request.steer.probe is not None:
            self._current, self._begun = request, False
        elif self._current and request.steer.beam != self._current.steer.beam:
            self._current = None
            self._meter.withdraw()

    def _read_tags(self, tags: dict[str, Any]) -> None:
        if "rx_time" in tags:
            rate_hz = tags.get("rx_rate")
            if isinstance(rate_hz, float) and math.isclose(rate_hz, self._rate_hz, rel_tol=SAME_RATE):
                self._rate_hz = rate_hz
            self._origin_s = sum(tags["rx_time"]) - self._meter.position / self._rate_hz
            self._begun = False  # again, since samples were lost
        if "beam" in tags and tags["beam"] != self._tagged_beam:
            self._tagged_beam = tags["beam"]
            if not self._current:
                self._meter.withdraw()
        if "probe" in tags:
            self._current = None
            self._meter.ask(tags["probe"], self._meter.position + self._settle)

    def _begin(self, request: Request, arrived: int) -> None:
        """Until its first sample comes, a probe's start follows what is learnt of the stream."""
        radio_s = request.steer.time_s
        if radio_s is not None and self._origin_s is not None:
            start, self._begun = math.ceil((radio_s - self._origin_s) * self._rate_hz), True
        elif self.arrivals.simulated:
            start, self._begun = arrived, True  # what already waits is older than the message
        else:
            start = self.arrivals.first_after(request.host_s)
            self._begun = start + self._settle < arrived
        self._meter.ask(request.steer.probe, start + self._settle)

    def _on_beam(self, message: Any) -> None:
        if steer := steer_of(message, MAX_BEAMS):
            self.ask(steer)
