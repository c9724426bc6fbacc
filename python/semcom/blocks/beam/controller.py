"""Predictions and probes to beams."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any

import pmt

from semcom.beam.control.blockage import BlockageWatch
from semcom.beam.control.inbox import Inbox
from semcom.beam.control.loop import Upstream, slots
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.station import Record, Station
from semcom.beam.drivers.driver_file import DriverFile
from semcom.beam.drivers.meter import ANSWER_S, Answers
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.model_choice import check_beams, load_model
from semcom.blocks.base import Block
from semcom.blocks.beam.messages import Fields, Steer, number, user_of
from semcom.errors import require
from semcom.io.sockets import POLL_MS

FIRST_ANSWER_S = 2.0  # a radio has to start, and its stream to become steady
MAX_UNANSWERED = 4  # probes in a row, before it warns: on a busy host an answer may only be late


class SlotLog(Fields):
    def fields(self) -> dict[str, Any]:
        """A PMT vector has no None."""
        return super().fields() | {"powers": [math.nan if each is None else each for each in self["powers"]]}


class BeamController(Block):
    """Takes predictions from its port, and from a publisher at `address`. Its slots run by the host's clock.

    It steers through `beam` and hears `power`, unless a `driver` file or an attached array does both.
    It aims ahead by `latency_s`, or at 0 by as much as the predictions do, and by its own measured delay.
    """

    def __init__(
        self,
        beams: int = 64,
        address: str = "",
        user: str = "",
        model: str = "",
        probe: bool = True,
        probes_per_slot: float = ControlSettings.probes_per_slot,
        hysteresis_db: float = ControlSettings.hysteresis_db,
        slot_s: float = ControlSettings.slot_s,
        timeout_s: float = ControlSettings.timeout_s,
        warning_probability: float = 0.5,
        warning_horizon_s: float = 0.5,
        driver: str = "",
        latency_s: float = ControlSettings.latency_s,
    ) -> None:
        super().__init__("Beam Controller")
        self._settings = ControlSettings(
            probes_per_slot, hysteresis_db, timeout_s, slot_s, latency_s=latency_s
        )
        self._array = SteeredArray(beams, self._set_beam, self._measure_power if probe else None)
        watch = BlockageWatch(warning_probability, warning_horizon_s)
        beam_model = load_model(model)
        self.inbox = Inbox(beams, check_beams(beam_model, beams), user or None, watch)
        self._array.patterns = beam_model.patterns() if beam_model else None
        self.inbox.warn = lambda text: self.warn(text, lambda: text)
        self.inbox.accuracy.say = self._say_again
        self.inbox.announce = lambda announcement: self.publish("blockage", [announcement])
        self.upstream, self._driver, self._probe = Upstream(address), driver, probe
        self._answers, self._kind = Answers(), Station
        self.station = Station(self.inbox, self._array, self._settings)
        self._latest: Record = {}
        self._held_db: float | None = None  # the held beam's last reading
        self._thread: threading.Thread | None = None
        self._finishing = self._stopping = False
        self._answer_s = FIRST_ANSWER_S
        self._unanswered = 0
        self._begun, self._served = threading.Event(), threading.Event()
        self.add_input("predictions", self._on_prediction)
        self.add_input("power", self._on_power)
        self.add_input("user", self._on_user)
        for port in ("beam", "blockage", "log"):
            self.add_output(port)

    def attach(self, array: SteeredArray, kind: type[Station] = Station) -> None:
        """Has it call the array, with no PMT for each probe, and serve slots by this kind of station."""
        self.inbox.beams, self.inbox.codebook_id = array.beams, array.codebook_id
        self._array, self._kind, self.station = array, kind, kind(self.inbox, array, self._settings)

    def finish(self, due: Callable[[], object]) -> None:
        """Waits for the loop's end, which comes after the slot in which `due` says so at the latest."""
        while not self._served.wait(POLL_MS / 1000):
            self._finishing = bool(due())

    def status(self, key: str) -> Any:
        """A count so far, or a field of the latest slot (NaN before the first). For a Function Probe."""
        latest = self._latest
        figures = self.station.summary() | latest
        figures |= {"beam": latest.get("beam"), "power_db": self._held_db}
        return math.nan if figures.get(key) is None else figures[key]

    def prepare(self) -> None:
        self._new_run = True

    def begin(self) -> None:
        self._finishing = self._stopping = False
        self._answer_s = FIRST_ANSWER_S
        self._begun.clear()
        self._served.clear()
        self.wake()
        self._thread = threading.Thread(target=self._guard, args=(self._run,), daemon=True)
        self._thread.start()

    def senders_done(self) -> None:
        if not self.upstream.address:
            self.end()

    def release(self) -> None:
        self._stopping = True
        self._begun.set()
        if self._thread:
            self._thread.join()

    def _on_system(self, message: Any) -> None:
        """No message is handled until every block has started, and before then no probe could be answered."""
        self._begun.set()
        super()._on_system(message)

    def _run(self) -> None:
        self._begun.wait()
        with ExitStack() as stack:
            stack.callback(self._served.set)
            array = self._array
            if self._driver:
                kit = stack.enter_context(closing(DriverFile(self._driver)))
                require(
                    kit.beams in (None, array.beams), f"the driver has {kit.beams} beams: set Beams to that"
                )
                array = SteeredArray(array.beams, kit.set_beam, kit.meter if self._probe else None)
                array.patterns = self._array.patterns
            halted: Callable[[], object] = array.stopping
            array.stopping = lambda: halted() or self._stopping or self._aborted
            if self._new_run or self._driver:  # after an unlock it keeps its belief, if it keeps its array
                self.station, self._new_run = self._new_station(array), False
            records = slots(self.station, self.upstream, lambda: self._finishing or array.stopping())
            for record in stack.enter_context(closing(records)):
                self._note(record)
                self.publish("log", [SlotLog(record)])

    def _new_station(self, array: SteeredArray) -> Station:
        return self._kind(self.inbox, array, self._settings)

    def _say_again(self, text: str) -> None:
        """The cameras may fail more than once."""
        self.warn("cameras", lambda: text)
        self._warned.discard("cameras")

    def _note(self, record: Record) -> None:
        power = dict(zip(record["probes"], record["powers"], strict=True)).get(record["beam"])
        if power:
            self._held_db = 10 * math.log10(power)
        elif any(record[key] != self._latest.get(key) for key in ("beam", "user")):
            self._held_db = None
        self._latest = record

    def _set_beam(self, beam: int) -> None:
        self.publish("beam", [Steer(beam)])

    def _measure_power(self, port: str = "beam", array: SteeredArray | None = None) -> float:
        wait_s, self._answer_s = self._answer_s, ANSWER_S
        beam = (array or self._array).beam or 0
        power = self._answers.ask(lambda probe: self.publish(port, [Steer(beam, probe)]), wait_s)
        if math.isnan(power) and not self._array.stopping():
            self._unanswered += 1
        if self._unanswered >= MAX_UNANSWERED:
            remedy = "check that a Power Meter is connected and gets samples, or turn probing off"
            self.warn("power", lambda: f"probes get no answer: {remedy}")
        return power

    def _on_prediction(self, message: Any) -> None:
        if pmt.is_pair(message) and pmt.is_u8vector(pmt.cdr(message)) and pmt.is_null(pmt.car(message)):
            self.inbox.put(bytes(pmt.u8vector_elements(pmt.cdr(message))))  # JSON in a PDU
            return
        try:
            frame = pmt.serialize_str(message)
        except (RuntimeError, ValueError):
            frame = b""
        self.inbox.put(frame)

    def _on_user(self, message: Any) -> None:
        self.inbox.user = user_of(message) or None

    def _on_power(self, message: Any) -> None:
        power = number(message, "power" if pmt.is_dict(message) else "")
        if power is None:
            return
        if power < 0:
            self.warn(
                "decibels", lambda: "a power is negative, so its probe fails: send linear power, not dB"
            )
            power = math.nan
        self._unanswered = 0
        self._answers.put(number(message, "probe"), power)
