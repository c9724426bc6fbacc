"""The measured link SNR as evidence of the distance, and a watch on whether the budget deserves trust."""

import math

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.link.budget import LinkBudget

MEASUREMENT_DB = 0.7  # standard deviation of a receiver's estimate of the link SNR
DOUBT = 1e-5  # the share of a Cauchy tail, which lets clear symbols overrule a wrong budget
DOUBT_SCALE_DB = 10.0
STEP_DB = 0.25
MAX_ROWS = 1024
MARGIN_DB = 60.0  # the table reaches this far past the budget's SNRs; beyond it there is no prior
WATCHED_BURSTS = 4096
TOLERATED_DB = 3.0


class SnrPrior:
    """P(message | link SNR), as a table of costs in nats. Row 0 is flat, for an SNR that is not known."""

    def __init__(self, budget: LinkBudget, distances_m: FloatArray) -> None:
        self._expected_db = budget.mean_snr_db(distances_m)
        self._spread_db = math.hypot(budget.shadowing_db, MEASUREMENT_DB)
        self._first_db = self._expected_db.min() - MARGIN_DB
        span_db = self._expected_db.max() + MARGIN_DB - self._first_db
        self._step_db = max(STEP_DB, span_db / MAX_ROWS)
        grid_db = self._first_db + np.arange(0, span_db, self._step_db)
        density = self._density(grid_db[:, None] - self._expected_db)
        costs = np.log(density.max(axis=1, keepdims=True) / density)
        self.costs = np.vstack([np.zeros(len(distances_m)), costs]).astype(np.float32)
        self._offsets_db: FloatArray = np.empty(0)
        self._last_db = math.nan

    def _density(self, offset_db: FloatArray) -> FloatArray:
        shadowing = np.exp(-0.5 * (offset_db / self._spread_db) ** 2) / (self._spread_db * math.tau**0.5)
        doubt = 1 / (math.pi * DOUBT_SCALE_DB * (1 + (offset_db / DOUBT_SCALE_DB) ** 2))
        return (1 - DOUBT) * shadowing + DOUBT * doubt

    def rows(self, link_snr_db: FloatArray) -> IntArray:
        """The row of `costs` for each link SNR."""
        rows = np.rint((link_snr_db - self._first_db) / self._step_db) + 1
        return np.where((rows > 0) & (rows < len(self.costs)), rows, 0).astype(np.int64)

    def watch(self, link_snr_db: FloatArray, message: IntArray) -> None:
        """Compares the budget with the link. A run of equal SNRs is one burst, and counts once."""
        if not len(message):
            return
        before_db = np.concatenate([[self._last_db], link_snr_db[:-1]])
        first = np.flatnonzero((link_snr_db != before_db) & np.isfinite(link_snr_db))[-WATCHED_BURSTS:]
        offsets_db = link_snr_db[first] - self._expected_db[message[first]]
        self._offsets_db = np.concatenate([self._offsets_db, offsets_db])[-WATCHED_BURSTS:]
        self._last_db = link_snr_db[-1]

    def warning(self) -> str | None:
        """One line if the latest bursts lie further from the budget than shadowing explains."""
        offsets_db = self._offsets_db
        if not len(offsets_db):
            return None
        chance_db = 4 * self._spread_db / math.sqrt(len(offsets_db))
        offset_db = float(np.median(offsets_db))
        scatter_db = 1.4826 * float(np.median(np.abs(offsets_db - offset_db)))
        if abs(offset_db) > TOLERATED_DB + chance_db:
            found = f"{abs(offset_db):.1f} dB {'above' if offset_db > 0 else 'below'} the budget"
        elif scatter_db > self._spread_db + TOLERATED_DB + chance_db:
            found = (
                f"scattered by {scatter_db:.1f} dB about the budget, which expects {self._spread_db:.1f} dB"
            )
        else:
            return None
        return (
            f"the SNR prior disagrees with the link: the measured SNR is {found}; "
            "fit a budget with `link calibrate`, or use a model without a prior, such as robust"
        )
