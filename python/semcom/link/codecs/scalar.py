"""One number with a unit, sent as a point of a learned table. A card calls this codec `table`.

A range in metres from 0 or above is a gap. It is then also the distance of its sender, and is clamped to the
range, where any other value beyond the range is not sent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, Measure, RowDecoding, Tracking
from semcom.link.codecs.per_value import PerValue
from semcom.link.codecs.senders import BySender
from semcom.link.decoder import Decoder
from semcom.link.intervals import wilson
from semcom.link.messages import Readings, Values
from semcom.link.model import DECODERS, ESTIMATORS, LinkConfig, LinkModel
from semcom.link.sinks.sink import Axis, Sink
from semcom.link.sources.scalars import GapSource, ValueSource
from semcom.link.sources.source import are_finite
from semcom.link.tracker import Tracker
from semcom.modem.synchronising import Burst

TRACKED_SPAN_M = 255.0  # the tracker takes any other range for a gap's of this width


class Names(NamedTuple):
    """The keys of a quantity's truth, readings and figures."""

    item: str  # the table's nearest value, in the truth and in the readings
    given: str  # in the truth: the value before it was rounded
    value: str  # the most likely one
    estimate: str  # the posterior mean
    track: str
    rate: str
    uncertainty: str
    rmse: str


GAP_NAMES = Names(
    "distance_m",
    "gap_m",
    "distance_m",
    "estimate_m",
    "track_m",
    "closing_speed_m_s",
    "uncertainty_m",
    "rmse_m",
)
VALUE_NAMES = Names("items", "given", "value", "estimate", "track", "rate", "uncertainty", "rmse")


class ScalarCodec(Codec):
    """Runs a table model.

    Args:
        model: A table model's name or folder, or one that is loaded.
    """

    item_shape = output_shape = ()
    methods = DECODERS
    adapts = False
    measure: "ScalarMeasure"

    def __init__(self, model: str | Path | LinkModel) -> None:
        self.model = LinkModel.load(model)
        self.config = config = self.model.config
        self.name, self.fingerprint = self.model.name, self.model.fingerprint
        self.symbols, self.budget, self.waveform = config.symbols, config.budget, self.model.waveform
        self.has_distance, self.alphabet = config.is_gap, config.distances_m
        self.names = names = GAP_NAMES if config.is_gap else VALUE_NAMES
        self.columns = (names.value, names.estimate, "confidence")
        self.track_columns = (names.track, names.rate, names.uncertainty)
        self.source = (GapSource if config.is_gap else ValueSource)(self.name, config)
        limits = (config.min_distance_m, config.max_distance_m)
        self.sink = Sink([Axis(config.label, names.value, names.track, limits)])
        self.measure = ScalarMeasure(names, config.estimator, None if config.is_gap else config.unit)

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        messages = self.config.quantise(items)
        return self.model.constellation[messages].ravel(), self._truth(items, messages)

    def truth(self, items: FloatArray) -> Values:
        return self._truth(items, self.config.quantise(items))

    def _truth(self, items: FloatArray, messages: IntArray) -> Values:
        given = np.asarray(items, np.float64)
        return {self.names.given: given, self.names.item: self.config.distances_m[messages]}

    def items_in(self, values: Values) -> FloatArray:
        return values[self.names.item]

    def fallback_for_lost(self, sent: Values) -> Values:
        """The middle of the range."""
        middle = np.full(len(self.items_in(sent)), self.config.distances_m.mean())
        return {self.names.value: middle, self.names.estimate: middle}

    def readings_of(self, outputs: FloatArray) -> Values:
        return dict.fromkeys((self.names.item, self.names.value, self.names.estimate), outputs)

    def variant(self, snr_prior: bool | None = None, estimator: str | None = None) -> "ScalarCodec":
        config = replace(self.config, estimator=estimator or self.config.estimator)
        if snr_prior is not None:
            config = replace(config, snr_prior=snr_prior)
        return ScalarCodec(replace(self.model, config=config))

    def breakdown(self) -> PerValue:
        return PerValue(self.config, self.names.item, self.names.estimate)

    def sendable(self, items: FloatArray) -> NDArray[np.bool_]:
        if self.config.is_gap:
            return are_finite(items)
        return are_finite(items) & ~self._beyond(items)

    def count_outside(self, items: FloatArray) -> int:
        if self.config.is_gap:
            return self.config.count_outside(np.asarray(items, np.float64))
        return int(np.count_nonzero(self._beyond(items)))

    def outside_warning(self, count: int) -> str:
        config = self.config
        if config.is_gap:
            return config.outside_warning(count)
        span = f"{config.min_distance_m:g} to {config.max_distance_m:g} {config.unit}".rstrip()
        return f"{count:,} values were not sent, being outside the model's range of {span}: train a wider one"

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "ScalarDecoding":
        return ScalarDecoding(Decoder(self.model, method, budget), self.names, posterior)

    def tracking(self, interval_s: float) -> "ScalarTracking":
        return ScalarTracking(self.config, self.names, interval_s)

    def _beyond(self, items: FloatArray) -> NDArray[np.bool_]:
        """Which values are over half a step outside the range."""
        config, values = self.config, np.asarray(items, np.float64)
        slack = config.step_m / 2
        return (values < config.min_distance_m - slack) | (values > config.max_distance_m + slack)


class ScalarDecoding(RowDecoding):
    def __init__(self, decoder: Decoder, names: Names, posterior: bool) -> None:
        super().__init__(decoder.model.config.symbols)
        self.decoder, self.method = decoder, decoder.method
        self._names, self._posterior = names, posterior
        decoder.decode(
            decoder.model.constellation[:1], np.zeros(1)
        )  # loads its kernels, and shows any damage

    def decode_rows(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        decided, names = self.decoder.decode(symbols, snr_db, link_snr_db, self._posterior), self._names
        values: dict[str, Any] = {
            names.item: decided.distance_m,
            names.value: decided.distance_m,
            names.estimate: decided.estimate_m,
            "confidence": decided.confidence,
        }
        if self._posterior:
            values["posterior"] = decided.posterior
        return values

    def items(self, bursts: Sequence[Burst]) -> FloatArray | None:
        return self.decoder.nearest_m(self._rows(bursts)) if self.decoder.takes_nearest else None

    def warning(self) -> str | None:
        return self.decoder.warning()


@dataclass(frozen=True)
class ScalarMeasure(Measure):
    """BLER and pooled RMSE against the messages sent. A track is held to the values before rounding.

    Args:
        estimator: Whether the RMSE is that of the `most-likely` value or of the posterior `mean`.
        unit: Stated in the summary, where the names of the figures do not give it.
    """

    names: Names
    estimator: str
    unit: str | None = None

    def __post_init__(self) -> None:
        require(self.estimator in ESTIMATORS, f"the estimator is one of {', '.join(ESTIMATORS)}")

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        names, values = self.names, sent[self.names.item]
        miss = readings[names.estimate if self.estimator == "mean" else names.value] - values
        drift = (
            readings[names.track] - sent.get(names.given, values) if names.track in readings else values[:0]
        )
        errors = np.count_nonzero(readings[names.value] != values)
        return len(values), errors, miss @ miss, len(drift), drift @ drift

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        scored, errors, square, tracked, track_square = (0,) * 5 if sums is None else sums.tolist()
        figures = {
            "scored": int(scored),
            "errors": int(errors),
            "bler": errors / scored if scored else None,
            "bler_interval": wilson(errors, scored) if scored else None,
            "estimator": self.estimator,
            self.names.rmse: math.sqrt(square / scored) if scored else None,
        }
        if tracked:
            figures[f"track_{self.names.rmse}"] = math.sqrt(track_square / tracked)
        if self.unit is not None:
            figures["unit"] = self.unit
        return figures


class _Followed(NamedTuple):
    tracker: Tracker
    burst: int  # the latest count
    readings: int  # in that burst


class ScalarTracking(Tracking):
    """A burst's count says how many readings were lost before it. One that does not rise starts afresh."""

    def __init__(self, config: LinkConfig, names: Names, interval_s: float) -> None:
        self._config, self._names, self._interval_s = config, names, interval_s
        self._grid_m = (
            config.distances_m if config.is_gap else np.linspace(0, TRACKED_SPAN_M, config.messages)
        )
        self._senders = BySender[_Followed]()
        self._spare = Tracker(self._grid_m, interval_s)

    def warm_up(self) -> None:
        self._spare.push(np.ones((1, len(self._grid_m))), np.ones(1, np.int64))

    def push(self, readings: Readings) -> Values:
        last, burst = self._senders.find(readings), readings["burst"]
        posterior = readings["posterior"].reshape(-1, len(self._grid_m))
        steps = np.ones(len(posterior), np.int64)
        if last and burst > last.burst:
            tracker = last.tracker
            steps[0] += (burst - last.burst - 1) * last.readings
        else:
            tracker = Tracker(self._grid_m, readings.get("interval_s", self._interval_s))
        self._senders.keep(readings, _Followed(tracker, burst, len(posterior)))
        track, config, names = tracker.push(posterior, steps), self._config, self._names
        if config.is_gap:
            return vars(track)
        scale = (config.max_distance_m - config.min_distance_m) / TRACKED_SPAN_M
        return {
            names.track: config.min_distance_m + scale * track.track_m,
            names.rate: -scale * track.closing_speed_m_s,
            names.uncertainty: scale * track.uncertainty_m,
        }
