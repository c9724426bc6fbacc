"""The telemetry paper's figures of a table: BLER and RMSE at each distance, or other value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.link.codecs.codec import Breakdown
from semcom.link.intervals import Z_95, wilson
from semcom.link.messages import Values
from semcom.link.model import ESTIMATORS, LinkConfig

CONFIDENCE_EDGES = np.array([0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99, 0.999, 1])
RANGES = 8  # rows of the printed table

Interval = tuple[float, float]


@dataclass(frozen=True)
class Accuracy:
    """One estimator's error against the message sent.

    Args:
        square_m2: (messages,), its mean square at each distance.
        fourth_m4: (messages,), its mean fourth power there.
        per_distance: How often each message was sent.
    """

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
    """A table's figures when each of its messages was sent `per_distance` times."""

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


class PerValue(Breakdown):
    """Gathers an `Evaluation`.

    Args:
        config: The table's.
        item: The key of the value in the truth, and of the most likely one in the readings.
        estimate: The key of the posterior mean in the readings.
    """

    def __init__(self, config: LinkConfig, item: str, estimate: str) -> None:
        self._config, self._item, self._estimate = config, item, estimate
        self._errors = np.zeros(config.messages)
        self._moments = np.zeros((len(ESTIMATORS), 2, config.messages))
        self._bands = np.zeros((3, len(CONFIDENCE_EDGES) - 1))  # readings, their confidence, those right
        self._sent = self._repeats = 0
        self._last_was_wrong = False

    def add(self, sent: Values, readings: Values) -> None:
        values, confidence, count = sent[self._item], readings["confidence"], self._config.messages
        message, wrong = self._config.quantise(values), readings[self._item] != values
        self._repeats += int(np.count_nonzero(wrong & np.r_[self._last_was_wrong, wrong[:-1]]))
        self._sent, self._last_was_wrong = self._sent + len(values), wrong[-1]
        self._errors += np.bincount(message, wrong, count)
        for sums, key in zip(self._moments, (self._item, self._estimate), strict=True):
            square = (readings[key] - values) ** 2
            sums += [np.bincount(message, square, count), np.bincount(message, square**2, count)]
        band = np.digitize(confidence, CONFIDENCE_EDGES[1:-1])
        self._bands += [np.bincount(band, each, self._bands.shape[1]) for each in (None, confidence, ~wrong)]

    def evaluation(self, warning: str | None = None) -> Evaluation:
        """Of what has been added, with the decoder's `warning`."""
        config, errors = self._config, self._errors
        per_value = self._sent // config.messages
        readings, confidence, correct = self._bands[:, self._bands[0] > 0]
        moments = zip(ESTIMATORS, self._moments / per_value, strict=True)
        return Evaluation(
            config.distances_m,
            per_value,
            errors / per_value,
            config.estimator,
            {name: Accuracy(square, fourth, per_value) for name, (square, fourth) in moments},
            Reliability(readings.astype(np.int64), confidence / readings, correct / readings),
            warning,
            float(self._repeats / errors.sum()) if errors.any() else None,
        )

    def summary(self) -> dict[str, Any]:
        result, config = self.evaluation(), self._config
        by_value = {
            "distance_m": result.distances_m.tolist(),
            "bler": result.bler_by_distance.tolist(),
            "rmse_m": result.accuracy.rmse_by_distance_m.tolist(),
        }
        figures = {"snr_prior": config.snr_prior, **result.summary(), "per_distance": config.keyed(by_value)}
        return config.keyed(figures)

    def describe(self) -> tuple[dict[str, str], list[Sequence[Any]]]:
        result, config = self.evaluation(), self._config
        accuracy, (low, high) = result.accuracy, result.accuracy.average_rmse_interval_m
        texts = {
            "Estimator": result.estimator,
            "RMSE": f"{accuracy.rmse_m:.3g} {config.unit}",
            "Average RMSE": f"{accuracy.average_rmse_m:.3g} {config.unit} (95%: {low:.3g} to {high:.3g})",
        }
        table: list[Sequence[Any]] = [(config.label, "BLER", f"Average RMSE [{config.unit}]")]
        size = -(-config.messages // RANGES)
        for start in range(0, config.messages, size):
            part = slice(start, start + size)
            span = f"{result.distances_m[part][0]:.4g} to {result.distances_m[part][-1]:.4g}"
            table.append(
                (span, result.bler_by_distance[part].mean(), accuracy.rmse_by_distance_m[part].mean())
            )
        return texts, table
