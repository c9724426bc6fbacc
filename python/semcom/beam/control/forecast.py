"""Where on a line of beams the user will be when a chosen beam is in force.

There are two estimates. One goes on from the probes: as the site's `Tracks` did, or at the filter's speed
where none is like this one. The other is the prediction for that moment, less the offset that the probes have
shown. Each counts by the inverse of its variance. That of the prediction grows with its roughness, so that a
poor GPS is passed over, and with its distance from the first.

Only a prediction can tell that another path will be the best by then. So it also has a share of the density
as it is, which grows with how often it has lately named the beam that the probes found.
"""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.control.tuning import Tuning
from semcom.beam.patterns import BeamPatterns
from semcom.beam.tracks import LAGS_S

MAX_SLOTS = 2048  # that are remembered
HIT_BEAMS, HIT_GAIN = (
    0.75,
    0.1,
)  # how near a prediction must be to be right, and the gain of that running mean
PATH_BEAMS, PATH_PROBABILITY = (
    3.0,
    0.2,
)  # the predicted beams of the followed path, and the least that is all of it
OTHER_PATH_SHARE = 0.4  # of the density, from which the prediction may move a user who stands still


class Course(NamedTuple):
    """What the `MotionFilter` knows at the end of a slot, in beams and slots."""

    speed: float
    speed_deviation: float
    offset: float  # of the true place from the predicted, as a running mean
    roughness: float  # of the predicted speed


class Forecast:
    """Places are in beams. Predictions are each beam's probability, shape (beams,)."""

    def __init__(self, patterns: BeamPatterns, bins_per_beam: float, tuning: Tuning) -> None:
        self._patterns, self._tuning = patterns, tuning
        self._ring_beams = patterns.bins / bins_per_beam
        self._aims, self._bins = patterns.aims / bins_per_beam, np.arange(patterns.bins) / bins_per_beam
        self._past: deque[tuple[float, float]] = deque(maxlen=MAX_SLOTS)  # the user's age, and its place
        self._place = 0.0  # in the last slot, unwrapped
        self._predicted: FloatArray | None = None  # for that slot
        self._hits = 0.5  # the share of slots of late in which the prediction was right

    def add(self, elapsed_s: float, place: float, predicted: FloatArray | None) -> None:
        """Ends a slot that began so long after the last."""
        past, self._predicted = self._past, predicted
        self._place += self._around(place - self._place)
        past.append((past[-1][0] + elapsed_s if past else 0.0, self._place))
        while len(past) > 2 and past[1][0] < past[-1][0] - LAGS_S[-1]:
            past.popleft()
        if predicted is not None:
            is_hit = abs(self._around(self._aims[predicted.argmax()] - place)) < HIT_BEAMS
            self._hits += HIT_GAIN * (float(is_hit) - self._hits)

    def density(self, course: Course, ahead_s: float, predicted: FloatArray | None) -> FloatArray | None:
        """Over the bins, so long after the last slot. None if the user will hardly have moved."""
        tuning, share = self._tuning, 0.0
        move, error = self._from_probes(course, ahead_s)
        if predicted is not None:
            move, error = self._with_prediction(move, error, course, ahead_s, predicted)
            share = tuning.predicted_share * self._hits**2
        if abs(move) < tuning.still_beams and share < OTHER_PATH_SHARE:
            return None
        apart = self._around(self._bins - self._place - move) / (tuning.error_share * error)
        pdf = (1 + apart**2 / 4) ** -2.5  # Student's t
        pdf *= (1 - share) / pdf.sum()
        if predicted is not None:
            pdf += share * np.bincount(self._patterns.aims, predicted, len(pdf))
        return np.asarray(pdf)

    def _from_probes(self, course: Course, ahead_s: float) -> tuple[float, float]:
        """The move, and the scale of its error."""
        tuning, tracks, (age_s, place) = self._tuning, self._patterns.tracks, np.transpose(self._past)
        span_s = age_s[-1] - age_s[0]
        slots = ahead_s * (len(age_s) - 1) / span_s if span_s else 1.0
        move, error = course.speed * slots, tuning.place_error_beams + course.speed_deviation * slots
        if tracks and (learnt := tracks.move(age_s, place, ahead_s)):
            trust = learnt.evidence / (learnt.evidence + tuning.track_evidence)
            return move + trust * (learnt.beams - move), error + trust * (learnt.error_beams - error)
        return move, error

    def _with_prediction(
        self, move: float, error: float, course: Course, ahead_s: float, predicted: FloatArray
    ) -> tuple[float, float]:
        """The offset that is taken out lies midway between its running mean and the last slot's."""
        tuning = self._tuning
        apart, probability = self._path_near(predicted, self._place + move - course.offset)
        if self._predicted is not None:
            apart -= self._path_near(self._predicted, self._place - course.offset)[0] / 2
        rough = tuning.rough_error * course.roughness * (1 + ahead_s / tuning.rough_time_s)
        variance = (tuning.place_error_beams + rough) ** 2
        variance *= 1 + apart**2 / (2 * (variance + error**2))
        weight = error**2 / (error**2 + variance) * min(probability / PATH_PROBABILITY, 1)
        return move + weight * apart, error * (1 - weight) ** 0.5

    def _path_near(self, predicted: FloatArray, place: float) -> tuple[float, float]:
        """How far from this place the predicted beams around it lie, and their probability."""
        apart = self._around(self._aims - place)
        near = (predicted + 1e-9) * np.exp(-((apart / PATH_BEAMS) ** 2))
        return float(near @ apart / (near.sum() + 1e-30)), float(near.sum())

    def _around(self, apart: Any) -> Any:
        """A distance, or an array of them, the short way round the ring."""
        return (apart + self._ring_beams / 2) % self._ring_beams - self._ring_beams / 2
