"""One station's closed loop in a scene, from its images, kept for the choice among stations."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.control.handover import Outlook, outlook_of
from semcom.beam.control.policy import Command, Policy
from semcom.beam.control.savings import Savings
from semcom.beam.control.settings import ControlSettings
from semcom.beam.data_checks import check_fit, is_elsewhere
from semcom.beam.evaluate import of_sweeps
from semcom.beam.latency import SEGMENTER_S
from semcom.beam.messages.prediction import PredictionMessage, messages
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.beam.sensing.replay import Replay
from semcom.beam.simulation import rivals
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import NO_BEAM, RateScore, arriving, play
from semcom.datasets.measurements import Warn


class StationLog(NamedTuple):
    """An item for each sample. Powers are in dB of the probes' unit."""

    time_s: FloatArray
    outlooks: list[Outlook]  # what the station knew
    held_db: FloatArray  # the true power on the beam in force, or NaN

    def of(self, samples: IntArray) -> "StationLog":
        return StationLog(self.time_s[samples], [self.outlooks[n] for n in samples], self.held_db[samples])


class Watched:
    """A policy whose readings are kept by sample. `samples` gives those of its passage by their times."""

    def __init__(
        self, policy: Policy, samples: Mapping[float, int], readings: dict[int, list[float]]
    ) -> None:
        self._policy, self._samples, self._readings = policy, samples, readings

    def step(
        self, time_s: float, prediction: PredictionMessage | None, powers: Mapping[int, float]
    ) -> Command:
        self._readings.setdefault(self._samples[time_s], []).extend(powers.values())
        return self._policy.step(time_s, prediction, powers)


def predictions_in(
    scene: Scene, model: BeamModel, latency_s: float, warn: Warn
) -> dict[int, PredictionMessage]:
    """By the sample at which each arrives. The segmenter's time is charged."""
    predictor, replay = Predictor(model), Replay(scene.dataset, model.config)
    check_fit(model, replay, warn)
    elsewhere = is_elsewhere(model, scene.dataset)
    age_s = scene.in_whole_frames(SEGMENTER_S) if replay.segmenter else 0.0
    ahead_s, sent = age_s + scene.in_whole_frames(latency_s), []
    withheld: dict[str, Any] = dict.fromkeys(of_sweeps(model.config))
    for instant in replay.instants(scene.sequence):
        unswept = replace(instant, **withheld)
        sent += messages(predictor.step(unswept, elsewhere, ahead_s, age_s), model)
    return arriving(scene, sent)


def follow(
    scene: Scene, model: BeamModel, probes: float, latency_s: float, seed: int, warn: Warn
) -> StationLog:
    """The probes' unit is the noise. A beam's true power is the one that gives its rate, with the noise."""
    predictions, readings = predictions_in(scene, model, latency_s, warn), dict[int, list[float]]()
    controller = rivals.controller(ControlSettings(probes, latency_s=latency_s))
    time_s = scene.time_s[scene.observed.frame]

    def watched(scene: Scene, samples: IntArray, savings: Savings) -> Policy:
        by_time = dict(zip(time_s[samples].tolist(), samples.tolist(), strict=True))
        return Watched(controller(scene, samples, savings), by_time, readings)

    beams = play(scene, watched, RateScore(), predictions, seed, latency_s)
    samples = np.arange(len(beams))
    held_db = np.where(beams == NO_BEAM, np.nan, scene.rate[samples, beams] * 10 * math.log10(2))
    outlooks = [outlook_of(readings.get(sample, ()), predictions.get(sample)) for sample in samples.tolist()]
    return StationLog(time_s, outlooks, held_db)
