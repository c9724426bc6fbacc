"""What a probe may gain on another path than the one that the belief follows.

These are rules of thumb, and no posterior. Each gives an expected gain in dB for every beam, which the
controller sets against the belief's expected improvement, and against the price of a probe.
"""

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.beam.control.neighbours import Neighbours
from semcom.beam.control.policy import NOTHING_DB
from semcom.beam.control.tuning import Tuning

LIKELY = 0.025  # the predicted probability from which a beam is tried now and then
SAME_PATH_BEAMS = 2  # to either side of the best, however narrow the lobe


class OtherPaths:
    """Candidates come from the prediction, and leads from the beams on which a signal was heard of late.

    Every array here has the shape (beams,).
    """

    def __init__(self, neighbours: Neighbours, tuning: Tuning) -> None:
        self._neighbours, self._tuning = neighbours, tuning
        self._last_db = np.full(neighbours.beams, NOTHING_DB)
        self._unseen_slots = np.full(neighbours.beams, np.inf)  # since a beam that overlaps it was probed

    def begin_slot(self) -> None:
        self._unseen_slots += 1

    def add(self, beam: int, power_db: float, overlapping: NDArray[np.bool_]) -> None:
        """Notes a probe. One that failed waits its turn like any other, or it could take every slot."""
        self._unseen_slots[overlapping] = 0
        if power_db > NOTHING_DB:
            self._last_db[beam] = power_db

    def drop_leads_near(self, best: int, lobe: NDArray[np.bool_]) -> None:
        """What was heard around the best beam was its path, and leads to no other."""
        same_path = lobe | (self._neighbours.distances(best) <= SAME_PATH_BEAMS)
        same_path[best] = False
        self._last_db[same_path] = NOTHING_DB

    def candidate_gains_db(self, predicted_pdf: FloatArray, shortfall_db: float) -> FloatArray:
        """A predicted beam may make up the shortfall from the power that is wanted, and a little more."""
        headroom_db = max(shortfall_db, 0) + self._tuning.candidate_headroom_db
        return predicted_pdf * self._probability_changed() * (self._tuning.candidate_weight * headroom_db)

    def overdue_gains_db(self, predicted_pdf: FloatArray) -> FloatArray:
        """However good the best seems, every likely candidate is worth a probe now and then."""
        overdue = (predicted_pdf > LIKELY) & (self._unseen_slots > self._tuning.overdue_slots)
        return np.where(overdue, self._tuning.probe_price_db + predicted_pdf, 0)

    def lead_gains_db(self, best_db: float, signal_db: float, ages: FloatArray) -> FloatArray:
        """A beam may read again what it last read, and its neighbour more, if that was the edge of a lobe.

        Args:
            best_db: The slot's strongest reading so far.
            signal_db: The power above which a reading is a lead.
            ages: The slots since each beam was probed.
        """
        tuning, over_best_db = self._tuning, self._last_db - best_db
        # The best beam is no lead: its neighbours are left to the belief.
        is_lead = (self._last_db > signal_db) & (over_best_db != 0)
        freshness = np.where(is_lead, np.exp(-ages / tuning.lead_slots), 0)
        again_db = np.maximum(over_best_db, 0)
        # The expected improvement, if the neighbour reads more by an exponential amount of this mean.
        rise_db = tuning.edge_rise_db
        beside_db = freshness * (again_db + rise_db * np.exp(np.minimum(over_best_db, 0) / rise_db))
        from_edge_db = beside_db[self._neighbours.adjacent].max(0)
        return np.asarray(
            tuning.lead_probability * freshness * again_db
            + tuning.edge_probability * self._probability_changed() * from_edge_db
        )

    def _probability_changed(self) -> FloatArray:
        """That what each beam was last seen to receive no longer holds."""
        return np.asarray(-np.expm1(-self._unseen_slots / self._tuning.change_slots))
