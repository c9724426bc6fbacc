"""What the users of one array share: the probes not yet spent, and what all of them have taught."""

import math
from collections import deque
from dataclasses import dataclass, field

from semcom.beam.control.accuracy import Accuracy

CONTRAST_DB = 16.0  # between the strongest and the weakest reading, beyond which the weakest is noise
FLOOR_RISE_DB, PEAK_FALL_DB = 0.02, 0.005  # a slot, so that both are forgotten in the end
REMEMBERED_BEAMS = 256


class NoiseFloor:
    """The weakest power of late. It counts as the noise once something far stronger has been heard."""

    def __init__(self) -> None:
        self.is_known = False
        self._weakest_db, self._strongest_db = math.inf, -math.inf

    @property
    def noise_db(self) -> float:
        """Minus infinity while it is not known, so that every reading counts as a signal."""
        return self._weakest_db if self.is_known else -math.inf

    def add(self, power_db: float) -> None:
        self._weakest_db = min(self._weakest_db, power_db)
        self._strongest_db = max(self._strongest_db, power_db)
        self.is_known = self._strongest_db - self._weakest_db > CONTRAST_DB

    def end_slot(self) -> None:
        self._weakest_db += FLOOR_RISE_DB
        self._strongest_db -= PEAK_FALL_DB


@dataclass
class Savings:
    """A user who is tracked well leaves probes here, and one who is blocked spends them.

    Attributes:
        probes: Not yet spent. Negative while a sweep is being repaid.
        floor: The array's noise.
        chosen_beams: The latest that any user changed to. Reflections come from the same few places.
        accuracy: Of the predictions, by all users' probes.
    """

    probes: float = 0.0
    floor: NoiseFloor = field(default_factory=NoiseFloor)
    chosen_beams: deque[int] = field(default_factory=lambda: deque(maxlen=REMEMBERED_BEAMS))
    accuracy: Accuracy = field(default_factory=Accuracy)
