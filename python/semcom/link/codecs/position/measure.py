"""The position codec's measure of error."""

import math
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Measure
from semcom.link.messages import Values

NEAR_M = 2.0
#: The median comes from a histogram, whose bins are 2% wide.
EDGES_M = np.geomspace(1e-3, 1e4, 815)


class PositionMeasure(Measure):
    """A reading is wrong if it is over 2 m from the position given."""

    def sums(self, sent: Values, readings: Values) -> FloatArray:
        given = np.reshape(sent["items"], (-1, 2))
        miss_m = np.hypot(readings["x"] - given[:, 0], readings["y"] - given[:, 1])
        drift_m = miss_m[:0]
        if "track_x" in readings:
            drift_m = np.hypot(readings["track_x"] - given[:, 0], readings["track_y"] - given[:, 1])
        counts = np.bincount(np.searchsorted(EDGES_M[1:-1], miss_m), minlength=len(EDGES_M) - 1)
        figures = np.count_nonzero(miss_m > NEAR_M), miss_m @ miss_m, len(drift_m), drift_m @ drift_m
        return np.concatenate([figures, counts])

    def with_losses(self, sums: FloatArray | None, lost: int) -> dict[str, Any]:
        """A lost reading is infinitely far off, so with half of them lost there is no median."""
        if sums is None:
            return {"median_error_m": None, "within_2_m": None}
        ranks = np.cumsum(sums[4:])
        middle = int(np.searchsorted(ranks, (ranks[-1] + lost) / 2))
        median_m = math.sqrt(EDGES_M[middle] * EDGES_M[middle + 1]) if middle < len(ranks) else None
        return {"median_error_m": median_m, "within_2_m": float((ranks[-1] - sums[0]) / (ranks[-1] + lost))}

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        if sums is None:
            return {"scored": 0, "errors": 0, "bler": None, "rmse_m": None} | self.with_losses(sums, 0)
        (errors, square_m2, tracked, track_square_m2), scored = sums[:4].tolist(), int(sums[4:].sum())
        return {
            "scored": scored,
            "errors": int(errors),
            "bler": errors / scored,
            **self.with_losses(sums, 0),
            "rmse_m": math.sqrt(square_m2 / scored),
            **({"track_rmse_m": math.sqrt(track_square_m2 / tracked)} if tracked else {}),
        }
