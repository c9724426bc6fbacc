"""A table of something other than a gap. The link's SNR does not follow it, and its keys name no unit."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Values
from semcom.link.codecs.table.codec import TableCodec, TableDecoding
from semcom.link.codecs.table.decoder import Decoder
from semcom.link.codecs.table.measure import GapMeasure
from semcom.link.codecs.table.model import QUANTITY_KEYS, LinkConfig, LinkModel
from semcom.link.tracking.tracker import SenderTrackers

TRACKED_SPAN_M = 255.0  # the tracker takes the range for a gap's of this width
_GAP_KEYS = {new: old for old, new in QUANTITY_KEYS.items()}


def open_table(model: str | Path | LinkModel) -> TableCodec:
    model = LinkModel.load(model)
    return TableCodec(model) if model.config.is_gap else QuantityCodec(model)


class QuantityCodec(TableCodec):
    item_key = truth_key = "items"
    item_kind = "value"
    columns = ("value", "estimate", "confidence")
    track_columns = ("track", "rate", "uncertainty")

    def __init__(self, model: LinkModel) -> None:
        super().__init__(model)
        self.measure = QuantityMeasure(model.config)

    def encode(self, items: FloatArray) -> tuple[ComplexArray, Values]:
        payload, truth = super().encode(items)
        return payload, {"items": truth["distance_m"], "given": items}

    def beyond(self, items: FloatArray) -> NDArray[np.bool_]:
        """Which values are over half a step outside the range, and so are not sent."""
        config, slack = self.config, self.config.step_m / 2
        return (items < config.min_distance_m - slack) | (items > config.max_distance_m + slack)

    def count_outside(self, items: FloatArray) -> int:
        return int(np.count_nonzero(self.beyond(items)))

    def outside_warning(self, count: int) -> str:
        config = self.config
        span = f"{config.min_distance_m:g} to {config.max_distance_m:g} {config.unit}".rstrip()
        return f"{count:,} values were not sent, being outside the model's range of {span}: train a wider one"

    def stand_in(self, sent: Values) -> Values:
        return self.config.keyed(super().stand_in(sent))

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> TableDecoding:
        return QuantityDecoding(Decoder(self.model, method, budget), posterior)

    def tracking(self, interval_s: float) -> SenderTrackers:
        return QuantityTrackers(self.config, interval_s)


class QuantityDecoding(TableDecoding):
    def decode(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        values = super().decode(symbols, snr_db, link_snr_db)
        return self._decoder.model.config.keyed(values) | {"items": values["distance_m"]}


class QuantityMeasure(GapMeasure):
    def __init__(self, config: LinkConfig) -> None:
        super().__init__(config.estimator)
        self._config = config

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        truth = {"distance_m": sent["items"], "gap_m": sent["given"]}
        return super().sums(truth, {_GAP_KEYS.get(key, key): value for key, value in readings.items()})

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        return self._config.keyed(super().summary(sums)) | {"unit": self._config.unit}


class QuantityTrackers(SenderTrackers):
    def __init__(self, config: LinkConfig, interval_s: float) -> None:
        super().__init__(np.linspace(0, TRACKED_SPAN_M, config.messages), interval_s)
        self._least = config.min_distance_m
        self._scale = (config.max_distance_m - config.min_distance_m) / TRACKED_SPAN_M

    def push(self, readings: dict[str, Any]) -> None:
        super().push(readings)
        readings["track"] = self._least + self._scale * readings.pop("track_m")
        readings["rate"] = -self._scale * readings.pop("closing_speed_m_s")
        readings["uncertainty"] = self._scale * readings.pop("uncertainty_m")
