"""Symbol-level Monte Carlo: every message equally often through a budget's channel, ideally synchronised."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY, Course, Fading
from semcom.link.decoder import Decoder
from semcom.link.experiments.back_off import back_off_db
from semcom.link.intervals import Z_95, wilson
from semcom.link.model import ESTIMATORS

MIN_PER_DISTANCE = 4000  # the average RMSE reads too low on fewer, since most distances then see no error
MAX_PER_DISTANCE = 10_000_000
CHUNK = 1 << 16
CONFIDENCE_EDGES = np.array([0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999, 1])

Interval = tuple[float, float]


@dataclass(frozen=True)
class Accuracy:
    """One estimator's error against the message sent: its mean square and fourth power at each distance."""

    square_m2: FloatArray
    fourth_m4: FloatArray
    per_distance: int

    @property
    def rmse_by_distance_m(self) -> FloatArray:
        return np.sqrt(self.square_m2)

    @property
    def rmse_m(self) -> float:
        return float(np.sqrt(self.square_m2.mean()))

    @property
    def average_rmse_m(self) -> float:
        """The paper's measure: the mean of the distances' RMSEs."""
        return float(self.rmse_by_distance_m.mean())

    @property
    def average_rmse_interval_m(self) -> Interval:
        """95%, by the delta method."""
        seen = self.square_m2 > 0
        square = self.square_m2[seen]
        variance = np.maximum(self.fourth_m4[seen] - square**2, 0) / (4 * square * self.per_distance)
        half = Z_95 * float(np.sqrt(variance.sum())) / len(seen)
        return max(self.average_rmse_m - half, 0.0), self.average_rmse_m + half


@dataclass(frozen=True)
class Reliability:
    """For each band of confidence that occurred: its readings, their mean confidence, and the share right."""

    readings: IntArray
    confidence: FloatArray
    correct: FloatArray

    @property
    def expected_bler(self) -> float:
        return 1 - float(np.average(self.confidence, weights=self.readings))

    @property
    def calibration_error(self) -> float:
        return float(np.average(np.abs(self.confidence - self.correct), weights=self.readings))


@dataclass(frozen=True)
class Evaluation:
    distances_m: FloatArray
    per_distance: int
    bler_by_distance: FloatArray
    estimator: str
    accuracies: dict[str, Accuracy]  # of both estimators
    reliability: Reliability
    warning: str | None
    bler_after_error: float | None = None  # of the messages that follow a wrong one

    @property
    def accuracy(self) -> Accuracy:
        return self.accuracies[self.estimator]

    @property
    def sent(self) -> int:
        return self.per_distance * len(self.distances_m)

    @property
    def bler(self) -> float:
        return float(self.bler_by_distance.mean())

    @property
    def bler_interval(self) -> Interval:
        """Wilson's, 95%."""
        return wilson(self.bler * self.sent, self.sent)

    def summary(self) -> dict[str, Any]:
        return {
            "sent": self.sent,
            "estimator": self.estimator,
            "bler": self.bler,
            "bler_interval": self.bler_interval,
            "bler_after_error": self.bler_after_error,
            "rmse_m": self.accuracy.rmse_m,
            "average_rmse_m": self.accuracy.average_rmse_m,
            "average_rmse_interval_m": self.accuracy.average_rmse_interval_m,
            "warning": self.warning,
        }


def check_per_distance(per_distance: int) -> None:
    require(
        MIN_PER_DISTANCE <= per_distance <= MAX_PER_DISTANCE,
        f"send {MIN_PER_DISTANCE:,} to {MAX_PER_DISTANCE:,} messages per distance: "
        "the average RMSE reads too low on fewer",
    )


def evaluate(
    decoder: Decoder,
    link: LinkBudget | None = None,
    per_distance: int = MIN_PER_DISTANCE,
    seed: int = 0,
    estimator: str | None = None,
    progress: Callable[[int], object] = lambda sent: None,
    fading: Fading = STEADY,
) -> Evaluation:
    """`link` is the true channel, by default the decoder's own budget. Both SNRs are known exactly."""
    check_per_distance(per_distance)
    model, link, rng = decoder.model, link or decoder.budget, np.random.default_rng(seed)
    messages, distances_m = model.config.messages, model.config.distances_m
    errors, moments = np.zeros(messages), np.zeros((len(ESTIMATORS), 2, messages))
    bands = np.zeros((3, len(CONFIDENCE_EDGES) - 1))
    total, course = per_distance * messages, Course(fading, rng)
    mean_snr_db = link.mean_snr_db(model.config.link_distances_m)
    mean_snr_db = mean_snr_db - [back_off_db(model.waveform, point) for point in model.constellation]
    repeats, wrong = 0, np.zeros(1, bool)
    for start in range(0, total, CHUNK):
        sent = np.arange(start, min(start + CHUNK, total)) % messages
        link_snr_db = mean_snr_db[sent] + course.offsets_db(link.shadowing_db, len(sent))
        variance = link.noise_variance(link_snr_db)
        noise = rng.standard_normal((len(sent), 2 * model.config.symbols), np.float32).view(np.complex64)
        received = model.constellation[sent] + noise * np.sqrt(variance / 2).astype(np.float32)[:, None]
        decisions = decoder.decode(received, -10 * np.log10(variance), link_snr_db)

        last, wrong = wrong[-1], decisions.message != sent
        repeats += np.count_nonzero(wrong & np.r_[last, wrong[:-1]])
        errors += np.bincount(sent, wrong, messages)
        for sums, estimate_m in zip(moments, (decisions.distance_m, decisions.estimate_m), strict=True):
            square = (estimate_m - distances_m[sent]) ** 2
            sums += [np.bincount(sent, square, messages), np.bincount(sent, square**2, messages)]
        band = np.digitize(decisions.confidence, CONFIDENCE_EDGES[1:-1])
        bands += [
            np.bincount(band, values, bands.shape[1]) for values in (None, decisions.confidence, ~wrong)
        ]
        progress(len(sent))

    readings, confidence, correct = bands[:, bands[0] > 0]
    return Evaluation(
        distances_m,
        per_distance,
        errors / per_distance,
        estimator or model.config.estimator,
        {
            name: Accuracy(square, fourth, per_distance)
            for name, (square, fourth) in zip(ESTIMATORS, moments / per_distance, strict=True)
        },
        Reliability(readings.astype(np.int64), confidence / readings, correct / readings),
        decoder.warning(),
        float(repeats / errors.sum()) if errors.any() else None,
    )
