"""A scene's vehicles as senders of their positions."""

from collections import deque
from typing import Any

import numpy as np

from semcom.beam.sensing.observations import Tick
from semcom.blocks.base import Block, check_sample_rate
from semcom.blocks.messages import fields_of
from semcom.errors import require
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.sending import Sender
from semcom.modem import baseband
from semcom.modem.waveform import Framing

MAX_WAITING = 1024  # instants
MAX_BEHIND = 2
MAX_GAP_PERIODS = 200


class Fleet(Block):
    """Each user of a Scene Source sends its x and y, under its number, in the period of each instant.

    A period's samples go out when it is over. They are the sum of all senders' at one level, with each
    slot's distance as a tag for a Distance Channel. A `live` one that falls behind leaves slots empty.
    """

    def __init__(
        self,
        model: Model = "position",
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        interval_s: float = 0.05,
        live: bool = True,
    ) -> None:
        super().__init__("Fleet", None, [np.complex64])
        self._codec = codec = open_codec(model)
        require(
            codec.has_distance and codec.item_shape == (2,),
            f"{codec.name} sends no positions: choose the model position",
        )
        self._sender = Sender(codec)
        self._rate_hz, self._interval_s = check_sample_rate(sample_rate_hz), interval_s
        self._period = self._framer(0).period_samples or 0
        require(interval_s > 0 and self._period, "a fleet sends on the stream, at an interval above 0 s")
        self.set_min_output_buffer(0, 2 * self._period)  # more would only hide a backlog
        self._ticks: deque[Tick] = deque(maxlen=MAX_WAITING)
        self._live = live
        self.add_input("positions", self._on_positions)
        self.add_output("sent")

    def prepare(self) -> None:
        self._codec.waveform.warm_up(receiving=False)
        self._framers: dict[Any, Framing] = {}
        self._distances: dict[Any, dict[str, float]] = {}
        self._finishing = False

    def senders_done(self) -> None:
        self._finishing = True
        self.wake()

    def step(self, items: np.ndarray, room: int) -> int:
        if len(self._ticks) > (0 if self._finishing else 1):
            tick = self._ticks.popleft()
            periods = round(self._ticks[0].time_s / self._interval_s) if self._ticks else np.inf
            periods -= round(tick.time_s / self._interval_s)
            if periods and self._live and len(self._ticks) > MAX_BEHIND:
                self._emit_period({})
            elif periods:
                self._send(tick)
            if not 0 <= periods <= MAX_GAP_PERIODS:  # the scene has ended, or started again
                self._framers.clear()
            else:
                for _ in range(int(periods) - 1):  # instants that the scene dropped
                    self._emit_period({})
            self.wake()
        elif self._finishing:
            self.end()
        return 0

    def _on_positions(self, message: Any) -> None:
        self._ticks.append(Tick.parse(fields_of(message)))

    def _framer(self, sender: Any) -> Framing:
        numbered = type(sender) is int and 0 <= sender < 1 << baseband.SENDER_BITS
        require(numbered, f"the user {sender} is no sender id: number the users from 0 to 65,535")
        return self._codec.waveform.framer(
            baseband.DEFAULT_LEVEL_DBFS, sender, self._interval_s, self._rate_hz
        )

    def _send(self, tick: Tick) -> None:
        places = zip(tick.users, tick.position_m[:, :2], strict=True)
        located = {user: place for user, place in places if np.isfinite(place).all()}
        self._framers = {user: self._framers.get(user) or self._framer(user) for user in located}
        self._emit_period(located)

    def _emit_period(self, places: dict[Any, np.ndarray]) -> None:
        air, tags = np.zeros(self._period, np.complex64), {0: dict[str, float]()}
        for user, framer in self._framers.items():
            start = (framer.place(0).start or 0) - framer.count * self._period
            if user in places and self._codec.sendable(places[user][None])[0]:
                samples, sent = self._sender.frame(framer, places[user][None])
                self._distances[user], sent["sample"] = sent.distance(), sent["sample"] + self.emitted + start
                self.publish("sent", [sent])
            else:  # its slot is empty, and may still have a beacon
                samples = framer.frame(np.empty(0, np.complex64), self._codec.fingerprint)
            if len(samples):
                air[start : start + len(samples)] += samples
                tags[start] = self._distances.get(user, {})
        starts = sorted(tags)
        for start, piece in zip(starts, np.split(air, starts[1:]), strict=True):
            self.emit(piece, **tags[start])
