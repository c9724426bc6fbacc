"""Serving a slot: from the inbox, through a controller, to an array and a line of the log."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from semcom.beam.control.blockage import MAX_USERS
from semcom.beam.control.controller import Controller
from semcom.beam.control.inbox import Inbox
from semcom.beam.control.policy import NOTHING_DB, Slot, decibels, run_slot
from semcom.beam.control.savings import Savings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.turns import LEFT_S, Turns
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.latency import Stopwatch
from semcom.beam.messages.prediction import VERSION, PredictionMessage
from semcom.beam.model import MAX_LATENCY_S

Record = dict[str, Any]  # a line of the log


@dataclass
class UserFigures:
    """One user's totals, for the summary."""

    slots: int = 0
    probes: int = 0
    beam: int | None = None
    measured: int = 0  # the slots in which the held beam was probed
    total_db: float = 0.0
    predicted_s: float = -math.inf  # the last slot that had a prediction

    def add(self, slot: Slot) -> None:
        self.slots += 1
        self.probes += len(slot.powers)
        self.beam = slot.beam
        power_db = decibels(slot.powers[slot.beam]) if slot.beam in slot.powers else NOTHING_DB
        if power_db > NOTHING_DB:
            self.measured += 1
            self.total_db += power_db

    def summary(self, slots: int) -> dict[str, Any]:
        return {
            "slots": self.slots,
            "share": self.slots / max(slots, 1),
            "probes_per_slot": self.probes / max(self.slots, 1),
            "beam": self.beam,
            "power_db": self.total_db / self.measured if self.measured else None,
        }


class Station:
    """One array, whose users take turns, a slot each, and draw on one budget of probes.

    Args:
        inbox: Where their predictions wait.
        array: What is steered and probed. If it cannot measure, each prediction's first beam is taken.
        settings: Those of every user's controller. Where they state no latency, it is that which the
            predictions aim at.

    Attributes:
        clock: By which it measures the time from a slot's probes until its beam is set, to aim further by
            that. None where slots do not run in real time.
    """

    def __init__(self, inbox: Inbox, array: SteeredArray, settings: ControlSettings) -> None:
        self.inbox, self.array, self.settings = inbox, array, settings
        self._savings, self._turns = Savings(accuracy=inbox.accuracy), Turns(settings.timeout_s)
        self._controllers: dict[str | None, Controller] = {}
        self._users: dict[str, UserFigures] = {}
        self._slots = self._probes = 0
        self._chosen, self._chosen_s = inbox.user, -math.inf
        self.clock: Callable[[], float] | None = None
        self._own, self._lead_s = Stopwatch(), 0.0

    @property
    def stated_latency_s(self) -> float:
        """From an order until it takes effect, by the settings or else by the predictions."""
        return self.settings.latency_s or self._lead_s

    @property
    def latency_s(self) -> float:
        """How far ahead of its probes it aims."""
        return self.stated_latency_s + self._own.usual_s

    def go_live(self) -> None:
        """From now on its slots run by the host's clock."""
        self.clock = time.monotonic

    def now_s(self, host_s: float) -> float:
        """The time of a live slot that begins at this time of the host's."""
        return host_s

    def serve(self, time_s: float) -> list[Record]:
        """Runs one slot, and returns its line of the log.

        A newly chosen user's first prediction is waited for, since without it there would be a sweep.
        """
        chosen = self.inbox.user
        if chosen != self._chosen:
            self._chosen, self._chosen_s = chosen, time_s
            self._turns = Turns(self.settings.timeout_s)
        arrived = {name: each for name, each in self.inbox.take().items() if chosen in (None, name)}
        user, prediction = self._turns.next(time_s, arrived)
        user = chosen or user
        self._controllers = {
            name: each
            for name, each in self._controllers.items()
            if name == user or name in self._turns.heard_s
        }
        if user not in self._controllers and (prediction or abs(time_s - self._chosen_s) > LEFT_S):
            self._controllers[user] = self._new_controller()
        return [self._steer(self._controllers.get(user), time_s, user, prediction)]

    def summary(self) -> dict[str, Any]:
        probes = {"probes_per_slot": self._probes / max(self._slots, 1), "failed_probes": self.array.failures}
        users = {name: figures.summary(self._slots) for name, figures in self._users.copy().items()}
        held = {"slots": self._slots, "beam": self.array.beam, "latency_s": round(self.latency_s, 6)}
        return {**held, **probes, **self.inbox.counts, **self.inbox.accuracy.summary(), "users": users}

    def _new_controller(self) -> Controller:
        return Controller(self.array.beams, self.settings, self._savings, self.array.patterns)

    def _steer(
        self,
        controller: Controller | None,
        time_s: float,
        user: str | None,
        prediction: PredictionMessage | None,
    ) -> Record:
        figures = self._users.get(user or "") or UserFigures()
        if prediction:
            self._lead_s = min(max(prediction.lead_s, 0.0), MAX_LATENCY_S)
        now_s = self.clock or (lambda: 0.0)
        began_s, trusted = now_s(), prediction and self.inbox.accuracy.trusted(prediction)
        if self.array.measures and controller:
            controller.latency_s = self.latency_s
            slot = run_slot(controller, time_s, prediction, self.array.measure)
        else:
            slot = Slot(prediction.beams[0] if prediction else figures.beam, {}, "open loop")
        probed_s = (began_s + now_s()) / 2
        if slot.beam is not None:
            self.array.hold(slot.beam)
        self._own.add(now_s() - probed_s)
        figures.add(slot)
        if prediction:
            figures.predicted_s = time_s
        if user is not None:
            self._users[user] = self._users.pop(user, figures)  # the latest last
            if len(self._users) > MAX_USERS:
                del self._users[next(iter(self._users))]
        self._slots += 1
        self._probes += len(slot.powers)
        return {
            "version": VERSION,
            "time_s": round(time_s, 6),
            "user": user,
            "beam": slot.beam,
            "state": slot.state,
            "probes": list(slot.powers),
            "powers": [
                float(f"{each:.5g}") if math.isfinite(each) else None for each in slot.powers.values()
            ],
            "predicted": trusted.beams[0] if trusted else None,
            "cameras": bool(trusted and trusted.cameras),
            **self.inbox.accuracy.lately(),
            "warning": user in self.inbox.watch.warned and abs(time_s - figures.predicted_s) <= LEFT_S,
        }
