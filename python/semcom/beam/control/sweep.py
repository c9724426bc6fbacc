"""The search of all beams for a path, when the one that was followed is gone."""

from collections.abc import Sequence

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.control.neighbours import Neighbours
from semcom.beam.control.tuning import Tuning

MAX_PAUSE_SLOTS = 32
FOUND_DB = 3.0  # by which a pass must raise the power to have found something
FORGOTTEN_SLOTS = 40  # after which a beam's reading counts for nothing


class Sweep:
    """A pass makes as many probes as there are beams, over as many slots as the savings need.

    A pause follows, which doubles after each pass that finds nothing.
    """

    def __init__(self, neighbours: Neighbours, tuning: Tuning) -> None:
        self._neighbours, self._tuning = neighbours, tuning
        self._began_db = 0.0
        self.cancel()

    def cancel(self) -> None:
        self._probes_left = 0
        self._due_slot = 0.0
        self._pause_slots = self._tuning.pause_slots

    def take_probe(self, slot: int, best_db: float) -> bool:
        """Counts one probe of a pass, unless it pauses. `best_db` is the slot's strongest reading so far."""
        if not self._probes_left:
            if slot < self._due_slot:
                return False
            self._probes_left, self._began_db = self._neighbours.beams, best_db
        self._probes_left -= 1
        if not self._probes_left:
            if best_db > self._began_db + FOUND_DB:
                self._pause_slots = self._tuning.pause_slots
            else:
                self._pause_slots = min(2 * self._pause_slots, MAX_PAUSE_SLOTS)
            self._due_slot = slot + self._pause_slots
        return True

    def next_beam(self, ages: FloatArray, direct_beam: int, chosen_beams: Sequence[int]) -> int:
        """The beam that has gone unseen longest, weighted by how likely a reflection is there.

        Args:
            ages: The slots since each beam was probed, shape (beams,).
            direct_beam: That of the direct path, near which reflections tend to lie.
            chosen_beams: Those that the array's users have changed to, whose reflections may serve again.
        """
        tuning, beams, adjacent = self._tuning, self._neighbours.beams, self._neighbours.adjacent
        ages = np.minimum(ages, FORGOTTEN_SLOTS)
        unseen = np.where(ages > 0, ages + ages[adjacent].min(0), 0)  # a path shows on its neighbours too
        nearness = np.exp(-self._neighbours.distances(direct_beam) / tuning.near_beams)
        counts = np.bincount(np.array(chosen_beams, int), minlength=beams) + 1.0
        counts += counts[adjacent].sum(0)
        popularity = np.maximum(counts / counts.mean() - 1, 0)
        weights = 1 + tuning.near_weight * nearness + tuning.popular_weight * popularity
        return int((unseen * weights).argmax())
