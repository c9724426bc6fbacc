"""What the controller is compared with, by the names that `beam demo` prints."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from semcom.array_types import IntArray
from semcom.beam.control.controller import Controller
from semcom.beam.control.policy import Command, Policy, decibels
from semcom.beam.control.savings import Savings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.tuning import Tuning
from semcom.beam.latency import NO_ROW, Timing
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.simulation.clip import Scene

#: Makes the policy for one passage: from the scene, the passage's samples and the array's savings.
Maker = Callable[[Scene, IntArray, Savings], Policy]

#: With no predictions to name candidates, it sweeps sooner.
TRACKER_TUNING = Tuning(weak_margin_db=19.0, collapse_db=71.0, reserve_probes=2.0)


class Oracle:
    """Is told each slot's best beam, and makes no probe."""

    def __init__(self, best: Iterator[int]) -> None:
        self._best = best

    def step(
        self, time_s: float, prediction: PredictionMessage | None, powers: Mapping[int, float]
    ) -> Command:
        return Command(next(self._best), (), "oracle")


class PeriodicSweep:
    """Probes every beam in one slot out of `period`, and holds the strongest."""

    def __init__(self, beams: int, period: int) -> None:
        self._beams, self._period, self._slot = beams, period, -1
        self._beam: int | None = None

    def step(
        self, time_s: float, prediction: PredictionMessage | None, powers: Mapping[int, float]
    ) -> Command:
        if powers:
            self._beam = max(powers, key=lambda beam: decibels(powers[beam]))
            return Command(self._beam, (), "sweep")
        self._slot += 1
        return Command(self._beam, () if self._slot % self._period else tuple(range(self._beams)), "holding")


def oracle(scene: Scene, samples: IntArray, savings: Savings) -> Policy:
    return Oracle(iter(scene.rate[samples].argmax(1).tolist()))


def oracle_ahead(latency_s: float) -> Maker:
    """The bound under a latency: it is told the best beam of the slot in which its order takes effect."""

    def make(scene: Scene, samples: IntArray, savings: Savings) -> Policy:
        time_s = scene.time_s[scene.observed.frame[samples]]
        target = Timing.of_rows(time_s, 0 * samples, latency_s).target
        return oracle(scene, samples[np.where(target == NO_ROW, len(samples) - 1, target)], savings)

    return make


def sweep(period: int = 1) -> Maker:
    """A period of 1 gives the best rate on the street, and one of 22 keeps 64 beams to 3 probes a slot."""
    return lambda scene, samples, savings: PeriodicSweep(scene.codebook.beams, period)


def controller(settings: ControlSettings | None = None) -> Maker:
    """It aims ahead by the settings' latency."""
    given = settings or ControlSettings()

    def make(scene: Scene, samples: IntArray, savings: Savings) -> Policy:
        aimed = replace(given, latency_s=scene.in_whole_frames(given.latency_s), slot_s=scene.frame_s)
        return Controller(scene.codebook.beams, aimed, savings, scene.patterns)

    return make


def tracker(probes_per_slot: float = 3.0, latency_s: float = 0.0) -> Maker:
    """The controller, to be given no predictions: it follows the beam's speed, probes neighbours, and sweeps.

    It gets the sweep that first finds each user on top of its budget, though that is counted like any other.
    Under a latency it extrapolates that speed.
    """
    following = controller(ControlSettings(probes_per_slot, tuning=TRACKER_TUNING, latency_s=latency_s))

    def make(scene: Scene, samples: IntArray, savings: Savings) -> Policy:
        savings.probes += scene.codebook.beams
        return following(scene, samples, savings)

    return make
