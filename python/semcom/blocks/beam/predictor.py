"""The beam predictor as a block."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zmq

from semcom.beam.instant import MAX_AGE_S, Instant
from semcom.beam.latency import Stopwatch
from semcom.beam.messages.prediction import PredictionMessage, messages
from semcom.beam.model import DEFAULT_MODEL, BeamModel, check_latency
from semcom.beam.model_choice import open_model
from semcom.beam.moving import moved
from semcom.beam.predictor import DELAYED, KNOCKED, Prediction, Predictor
from semcom.beam.sensing.joiner import MAX_WAITING, Joiner
from semcom.beam.sensing.link_ticks import LinkTicks
from semcom.beam.sensing.observations import MaskMessage, Tick
from semcom.beam.sensing.positions import waiting
from semcom.beam.sensing.senders import Heights, Reading
from semcom.blocks.base import Block
from semcom.blocks.messages import fields_of, symbol
from semcom.errors import InputError, require
from semcom.io import sockets
from semcom.io.messages import MAX_NAME, decode, is_name
from semcom.io.publisher import VERSION
from semcom.vision import Masks

PORTS = ("positions", "masks")
SAME_CLOCK_S = 2.0  # an instant whose time lies less far behind this host's clock is taken to be on it
ANNOUNCED_DELAY_S = 0.1  # the least change of a camera's delay that is told


class Report(NamedTuple):
    """Follows each instant's predictions."""

    time_s: float
    users: int
    silent: list[str]
    knocked: list[str]
    knocked_deg: list[float]

    def fields(self) -> dict[str, Any]:
        return {"version": VERSION, **self._asdict()}


class BeamPredictor(Block):
    """Gives each user's `top` beams, or with a `coverage` above 0 the fewest that hold the best that often.

    A `live` one predicts for the newest instant alone. `remote_cameras` are addresses that publish masks.
    The positions may be a link's readings, whose senders have their antennas at `heights_m`. With
    `one_clock`, or if it is not live, readings and frames are joined by their times and not by their arrival.

    Its beams are for the moment when they will be in force. That is `latency_s` after they are sent, or the
    model's latency if that is None. They are sent `age_s` after their instant, and later still by the time
    that a live one measures: the wait for masks and readings, and its own work.

    For a Handover Controller its predictions name their `station`. `moved_to` is that station's x, y and
    boresight, if the model is of a like array from which the site looks the same.
    """

    def __init__(
        self,
        model: str | Path | BeamModel = DEFAULT_MODEL,
        top: int = 8,
        coverage: float = 0.0,
        live: bool = True,
        max_age_s: float = MAX_AGE_S,
        remote_cameras: Sequence[str] = (),
        array: Mapping[str, Any] | None = None,
        codebook: str | Path = "",
        heights_m: Heights | None = None,
        one_clock: bool = False,
        latency_s: float | None = None,
        age_s: float = 0.0,
        station: str = "",
        moved_to: Sequence[float] = (),
    ) -> None:
        super().__init__("Beam Predictor")
        require(top >= 1, "the number of beams must be 1 or more")
        require(0 <= coverage < 1, "the coverage is a probability below 1, or 0 for a fixed number of beams")
        require(0 < max_age_s < math.inf, "the greatest age of a frame must be above 0 s")
        require(not station or is_name(station), f"a station's name has at most {MAX_NAME} characters")
        require(len(moved_to) in (0, 3), "move a model to the other array's x, y and boresight, or leave it")
        self.beam_model, self._station = open_model(model, array, codebook), station or None
        if len(moved_to):
            self.beam_model = moved(self.beam_model, *moved_to)
        self._top, self._coverage, self._live, self._max_age_s = int(top), coverage or None, live, max_age_s
        self._addresses, self._sockets = remote_cameras, list[Any]()
        self._joiner = Joiner(self.beam_model.config, live, max_age_s)
        config = self.beam_model.config
        self._latency_s, self._age_s = config.latency_s if latency_s is None else latency_s, age_s
        check_latency(self._latency_s)
        check_latency(age_s)
        self._came_s: dict[float, float] = {}  # when each waiting instant came, by its time
        self._waiting, self._working = Stopwatch(), Stopwatch()
        cameras = [each.name for each in config.cameras if "masks" in config.inputs]
        self._link, self._ticked = LinkTicks(cameras, heights_m, live and not one_clock, max_age_s), False
        self.notify: Callable[[str], None] = self._print
        self._joiner.warn = lambda text: self.notify(text)
        self._counts = self._joiner.counts
        self._counts.update(instants=0, predictions=0, silent_instants=0, knocked_instants=0)
        self._counts.update(unsure_predictions=0)
        self._silent: Sequence[str] = ()
        self._knocked: Mapping[str, float] = {}
        self._delayed_s: dict[str, float] = {}  # as last announced
        self.add_input("positions", self._on_positions)
        self.add_input("masks", self._on_masks)
        self.add_output("predictions")
        self.add_output("status")
        self.add_output("users")

    def prepare(self) -> None:
        self._predictor = Predictor(self.beam_model, self._max_age_s)
        self._predictor.warm_up()
        if "masks" in self.beam_model.config.inputs:
            Masks.unpack(Masks(("any",), np.eye(2, dtype=bool)[None]).pack())  # loads its kernels

    def begin(self) -> None:
        for address in self._addresses:
            self._sockets.append(sockets.open_socket(zmq.SUB, address, False))

    def senders_done(self) -> None:
        self._predict(flush=True)
        self.end()

    def release(self) -> None:
        while self._sockets:
            sockets.close(self._sockets.pop())

    def backlog(self) -> int:
        """Messages that wait to be read."""
        return sum(self.nmsgs(symbol(port)) for port in PORTS)

    @property
    def age_s(self) -> float:
        """How long after its instant a prediction is sent."""
        return self._age_s + self._waiting.usual_s + self._working.usual_s

    def summary(self) -> dict[str, Any]:
        return {**self._counts, "latency_s": round(self.age_s + self._latency_s, 6)}

    def status(self, key: str) -> Any:
        """One of the summary's counts, or the number of `silent` cameras. For a Function Probe."""
        return len(self._silent) if key == "silent" else self.summary()[key]

    def _on_positions(self, message: Any) -> None:
        self._admit(lambda: self._put_positions(fields_of(message)))
        for socket in self._sockets:
            for frame in waiting(socket):
                self._admit(lambda: self._put_masks(decode(frame)))  # noqa: B023
        self._predict()

    def _on_masks(self, message: Any) -> None:
        self._admit(lambda: self._put_masks(fields_of(message)))
        self._predict()

    def _put_positions(self, items: dict[str, Any]) -> None:
        is_reading = "sender" in items and "users" not in items
        mixed = self._ticked if is_reading else self._link.used
        require(not mixed, "positions come from both a scene and a link: connect one")
        if is_reading:
            self._link.put_reading(Reading.parse(items))
        else:
            self._put_tick(Tick.parse(items))
            self._ticked = True

    def _put_tick(self, tick: Tick) -> None:
        self._joiner.put_tick(tick)
        if self._live:
            self._came_s[tick.time_s] = time.monotonic()
            if len(self._came_s) > MAX_WAITING:
                del self._came_s[next(iter(self._came_s))]
        self.publish("users", [tick])

    def _put_masks(self, items: dict[str, Any]) -> None:
        message = MaskMessage.parse(items)
        if self._joiner.put_masks(message):
            self._link.put_frame(message.time_s)

    def _admit(self, put: Callable[[], None]) -> None:
        try:
            put()
        except InputError as error:
            self._joiner.refuse(str(error))

    def _predict(self, flush: bool = False) -> None:
        if self._live and not flush and self.backlog():
            return  # what waits may be newer
        for tick in self._link.take(flush):
            self._put_tick(tick)
        for instant in self._joiner.take(flush):
            prediction = self._step(instant)
            sound = prediction.located & np.isfinite(prediction.probability).all(1)
            listed = self._top, self._coverage, self._station
            found = messages(replace(prediction, located=sound), self.beam_model, *listed)
            self.publish("predictions", found)
            silent, knocked = prediction.silent, prediction.knocked_deg
            report = Report(instant.time_s, len(found), list(silent), list(knocked), list(knocked.values()))
            self.publish("status", [report])
            self._counts.update(instants=1, predictions=len(found))
            self._counts.update(silent_instants=int(bool(silent)), knocked_instants=int(bool(knocked)))
            self._count_unsure(found)
            self._announce(silent)
            self._announce_knocks(knocked)
            self._announce_delays(prediction.delayed_s)

    def _step(self, instant: Instant) -> Prediction:
        began_s = time.monotonic()
        if self._live:
            behind_s = time.time() - instant.time_s
            since_it_came_s = began_s - self._came_s.pop(instant.time_s, began_s)
            self._waiting.add(behind_s if 0 <= behind_s < SAME_CLOCK_S else since_it_came_s)
        prediction = self._predictor.step(instant, ahead_s=self.age_s + self._latency_s, age_s=self.age_s)
        if self._live:
            self._working.add(time.monotonic() - began_s)
        return prediction

    def _count_unsure(self, found: Sequence[PredictionMessage]) -> None:
        users = [each.user for each in found if each.unsure]
        if users and not self._counts["unsure_predictions"]:
            self.notify(
                f"user {users[0]} is outside what {self.beam_model.name} was trained on, so its "
                "predictions are marked unsure: check the origin, or train a model for this site"
            )
        self._counts.update(unsure_predictions=len(users))

    def _announce(self, silent: Sequence[str]) -> None:
        if silent != self._silent:
            self._silent = silent
            left = "the others" if len(silent) < len(self.beam_model.config.cameras) else "position"
            gone = f"no masks from {' or '.join(silent)}: carrying on from {left}"
            self.notify(gone if silent else "all cameras are heard again")

    def _announce_delays(self, delayed_s: Mapping[str, float]) -> None:
        for name in sorted(delayed_s.keys() | self._delayed_s.keys()):
            change_s = delayed_s.get(name, 0.0)
            if abs(change_s - self._delayed_s.get(name, 0.0)) >= ANNOUNCED_DELAY_S:
                self._delayed_s[name] = change_s
                self.notify(DELAYED.format(name, change_s) if change_s else f"camera {name} is back on time")

    def _announce_knocks(self, knocked: Mapping[str, float]) -> None:
        for name in sorted(knocked.keys() ^ self._knocked.keys()):
            self.notify(
                KNOCKED.format(name, knocked[name]) if name in knocked else f"camera {name} is back in place"
            )
        self._knocked = knocked

    def _print(self, text: str) -> None:
        self.warn(text, lambda: text)
        self._warned.clear()  # a camera may go silent again
