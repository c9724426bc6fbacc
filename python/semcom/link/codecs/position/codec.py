"""A position in the plane, sent on an analog map or a quantiser."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError, require
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, RowDecoding
from semcom.link.codecs.position import maps
from semcom.link.codecs.position.measure import PositionMeasure
from semcom.link.codecs.position.tracking import COLUMNS, PlaneTracking
from semcom.link.messages import Values
from semcom.link.sinks.sink import Axis, Sink
from semcom.link.sources.positions import PositionSource
from semcom.link.sources.source import are_finite
from semcom.modem import waveform

PEAKS = 3  # rows of a reading's posterior
MAX_SPAN_M = 1e6
_EDGE = 1e-6  # of a coordinate: as float32, a position on the edge may lie so far outside
_NARROW_ROWS, _ROW_STEP = 13, 4  # of the times at which a slot is tried

Area = tuple[float, float, float, float]  # the least x and y, and then the greatest, about the receiver


def check_area(area_m: Any) -> Area:
    x0, y0, x1, y1 = map(float, area_m)
    sides = x1 - x0, y1 - y0
    require(all(1 <= side <= MAX_SPAN_M for side in sides), "an area's sides lie between 1 m and 1,000 km")
    return x0, y0, x1, y1


def open_map(settings: dict[str, Any]) -> maps.Map:
    return maps.Tones(**settings) if "frequencies" in settings else maps.Quantised(**settings)


class PositionCodec(Codec):
    """Runs a position model, by its shipped name or its folder. It is its own `Code` for the stream."""

    item_shape = output_shape = (2,)
    track_columns = COLUMNS
    methods = ("map",)
    has_distance = True
    adapts = False

    def __init__(self, model: str | Path) -> None:
        folder = cards.locate(model)
        self.name, self.card = folder.resolve().name, cards.read(folder)
        try:
            config = self.card["configuration"]
            self.budget, self.area_m = LinkBudget(**config["budget"]), check_area(config["area_m"])
            self.map = open_map(config["map"])
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"the model in {folder} is damaged ({error}): train it again") from error
        low, high = np.reshape(self.area_m, (2, 2))
        self._centre, self._half = (low + high) / 2, (high - low) / 2
        self._reach = self._half + _EDGE * (np.abs(self._centre) + self._half)
        digest = hashlib.sha256(json.dumps([self.area_m, config["map"]], sort_keys=True).encode())
        self.fingerprint = int.from_bytes(digest.digest()[:3], "big") >> 4
        self.symbols, self.size, self.measure = self.map.symbols, self.map.size, PositionMeasure()
        self.waveform = waveform.named(
            str(self.card.get("waveform")), self, **waveform.settings_in(self.card)
        )
        self.columns = ("x", "y", "confidence")
        if self.waveform.scheduled:
            self.columns += ("taken_s", "interval_s")
        x0, y0, x1, y1 = self.area_m
        self.source = PositionSource(self.name, self.area_m)
        self.sink = Sink(
            [Axis("x, east [m]", "x", "track_x", (x0, x1)), Axis("y, north [m]", "y", "track_y", (y0, y1))]
        )

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        """A position outside the area is silence, since any symbols would name one inside it."""
        items = np.asarray(items, np.float64)
        symbols = self.map.encode(np.clip((items - self._centre) / self._half, -1, 1))
        symbols[self._beyond(items)] = 0
        return symbols.ravel(), self.truth(items)

    def truth(self, items: FloatArray) -> Values:
        items = np.asarray(items, np.float64)
        return {"items": items, "distance_m": np.hypot(*items.T)}

    def near(self, seen: ComplexArray) -> ComplexArray:
        energies = np.square(np.abs(seen)).sum(1)
        rows = np.flatnonzero(energies > 0.9 * energies.max())[::_ROW_STEP]
        chosen = [len(seen) // 2] if len(seen) <= _NARROW_ROWS else rows[np.argsort(-energies[rows])[:8]]
        return self.map.encode(np.concatenate([self.map.candidates(seen[row]) for row in chosen]))

    def peaks_m(self, received: ComplexArray, noise: float) -> FloatArray:
        peaks = maps.read(self.map, received, noise, PEAKS)
        return peaks * [*self._half, 1, *self._half**2] + [*self._centre, 0, 0, 0]

    def fallback_for_lost(self, sent: Values) -> Values:
        """The middle of the area."""
        x, y = np.tile(self._centre, (len(sent["items"]), 1)).T
        return {"x": x, "y": y}

    def sendable(self, items: FloatArray) -> NDArray[np.bool_]:
        return are_finite(items) & ~self._beyond(items)

    def _beyond(self, items: FloatArray) -> NDArray[np.bool_]:
        """Which positions lie outside the area, and so are not sent."""
        return np.asarray((np.abs(items - self._centre) > self._reach).any(axis=1))

    def count_outside(self, items: FloatArray) -> int:
        return int(np.count_nonzero(self._beyond(items)))

    def outside_warning(self, count: int) -> str:
        area = "x from {0:g} to {2:g} m and y from {1:g} to {3:g} m".format(*self.area_m)
        return (
            f"{count:,} positions were not sent, being outside the model's area, {area}: "
            "check their origin, or train a model with a wider --area"
        )

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "PositionDecoding":
        return PositionDecoding(self, posterior)

    def tracking(self, interval_s: float) -> PlaneTracking:
        return PlaneTracking(interval_s, PEAKS)


class PositionDecoding(RowDecoding):
    method = "map"

    def __init__(self, codec: PositionCodec, posterior: bool) -> None:
        super().__init__(codec.symbols)
        self._codec, self._posterior = codec, posterior

    def decode_rows(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        noises = 10 ** (-np.clip(np.nan_to_num(snr_db, nan=20.0), -60, 120) / 10)
        rows = [self._codec.peaks_m(*row) for row in zip(symbols, noises.tolist(), strict=True)]
        peaks = np.reshape(rows, (-1, PEAKS, 5))
        x, y, confidence = peaks[:, 0, :3].T
        values = {"items": peaks[:, 0, :2].astype(np.float32), "x": x, "y": y, "confidence": confidence}
        return values | ({"posterior": peaks} if self._posterior else {})
