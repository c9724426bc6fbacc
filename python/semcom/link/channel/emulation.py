"""Distance emulation: each burst goes out at the level that gives the budget's SNR for its gap."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import link_snr_db
from semcom.link.messages import Readings, Values
from semcom.link.sources import sequence

BAND_DB = 5.0


@dataclass(frozen=True)
class Emulation:
    budget: LinkBudget
    full_snr_db: float  # power over the idle floor, as the receiver measures it on a burst at full level

    def __post_init__(self) -> None:
        require(0 <= self.full_snr_db <= 120, "the SNR at full level must lie between 0 and 120 dB")

    def requested_snr_db(self, burst: int, distances_m: FloatArray) -> float:
        """The shadowing follows from the burst count, so the receiving end knows this too."""
        mean_db = float(self.budget.mean_snr_db(float(distances_m.mean())))
        return mean_db + self.budget.shadowing_db * sequence.shadowing(burst)

    def gain_db(self, requested_snr_db: float) -> float:
        """A request above what the bench can give goes out at full level."""
        return min(0.0, requested_snr_db - self.full_snr_db)


class Achievement:
    """Requested against achieved SNR at the receiving end, in bands of the request."""

    def __init__(self, emulation: Emulation) -> None:
        self._emulation = emulation
        self._bands: defaultdict[float, FloatArray] = defaultdict(lambda: np.zeros(3))

    def add(self, readings: Readings, sent: Values | None) -> None:
        if sent is None or readings.burst is None:
            return
        requested_db = self._emulation.requested_snr_db(readings["burst"], sent["distance_m"])
        full_db, achieved_db = self._emulation.full_snr_db, link_snr_db(readings.burst)
        if math.isfinite(achieved_db):
            band = math.inf if requested_db > full_db else requested_db // BAND_DB
            self._bands[band] += 1, requested_db, achieved_db

    def summary(self) -> dict[str, Any]:
        """`offset_db` is achieved minus requested, over the bursts that were not `capped` at full level."""
        rows = []
        for band, sums in sorted(self._bands.items()):
            count, requested, achieved = sums.tolist()
            rows.append(
                {
                    "bursts": int(count),
                    "requested_snr_db": requested / count,
                    "achieved_snr_db": achieved / count,
                    "capped": band == math.inf,
                }
            )
        free = [sums for band, sums in self._bands.items() if band < math.inf]
        count, requested, achieved = np.sum(free, axis=0).tolist() if free else (0, 0, 0)
        return {"offset_db": (achieved - requested) / count if count else None, "bands": rows}
