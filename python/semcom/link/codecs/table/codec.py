"""The table of points, behind the codec seam."""

from pathlib import Path

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Values
from semcom.link.codecs.table.decoder import Decoder
from semcom.link.codecs.table.measure import GapMeasure
from semcom.link.codecs.table.model import DECODERS, LinkModel
from semcom.link.tracking.tracker import SenderTrackers


class TableCodec:
    item_key, truth_key = "distance_m", "distances_m"
    item_kind = "gap"
    item_shape: tuple[int, ...] = ()
    output_shape = item_shape
    columns: tuple[str, ...] = ("distance_m", "estimate_m", "confidence")
    track_columns: tuple[str, ...] = ("track_m", "closing_speed_m_s", "uncertainty_m")
    methods: tuple[str, ...] = DECODERS

    def __init__(self, model: str | Path | LinkModel) -> None:
        self.model = model = LinkModel.load(model)
        self.name, self.fingerprint = model.name, model.fingerprint
        self.config, self.symbols, self.budget = model.config, model.config.symbols, model.config.budget
        self.waveform = model.waveform
        self.measure = GapMeasure(model.config.estimator)

    def count_outside(self, items: FloatArray) -> int:
        return self.config.count_outside(items)

    def outside_warning(self, count: int) -> str:
        return self.config.outside_warning(count)

    def encode(self, items: FloatArray) -> tuple[ComplexArray, Values]:
        message = self.model.config.quantise(items)
        truth = {"gap_m": items, "distance_m": self.model.config.distances_m[message]}
        return self.model.constellation[message].ravel(), truth

    def stand_in(self, sent: Values) -> Values:
        """The middle of the range."""
        middle = np.full(len(sent[self.item_key]), self.config.distances_m.mean())
        return {"distance_m": middle, "estimate_m": middle}

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "TableDecoding":
        return TableDecoding(Decoder(self.model, method, budget), posterior)

    def tracking(self, interval_s: float) -> SenderTrackers:
        return SenderTrackers(self.model.config.distances_m, interval_s)


class TableDecoding:
    def __init__(self, decoder: Decoder, posterior: bool) -> None:
        self._decoder, self._posterior = decoder, posterior
        self.method, self.warning = decoder.method, decoder.warning
        decoder.decode(decoder.model.constellation[:1], np.zeros(1))  # loads its kernels

    def decode(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        decided = self._decoder.decode(symbols, snr_db, link_snr_db, self._posterior)
        keys = TableCodec.columns + ("posterior",) * self._posterior
        return {key: getattr(decided, key) for key in keys}

    def items(self, symbols: ComplexArray) -> FloatArray | None:
        return self._decoder.nearest_m(symbols) if self._decoder.takes_nearest else None
