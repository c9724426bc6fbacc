"""The beam that is held, and what is known of it when probes fail."""

import math
from collections.abc import Mapping

from semcom.beam.control.policy import NOTHING_DB

#: For so many slots a good reading stands in for failed probes. A meter that fails every other probe gives
#: a longer run of failures once in 65,000 slots.
STANDS_SLOTS = 16


class HeldBeam:
    """A failed probe says nothing about its beam, so it is no reason to leave one that read well.

    So while probes have failed of late, that beam is left only for one that reads better than it does now, or
    than it last did.

    Attributes:
        beam: None until one is known.
        unread_slots: The slots that have ended since it was last read.
    """

    def __init__(self, hysteresis_db: float) -> None:
        self.beam: int | None = None
        self._hysteresis_db = hysteresis_db
        self._slots_since_failure = math.inf
        self.forget()

    def forget(self) -> None:
        """Keeps the beam, and drops what was read of it."""
        self._good_db = NOTHING_DB  # its last reading, if that was of a signal
        self.unread_slots = 0
        self._predicted_then: int | None = None

    def note_failure(self) -> None:
        self._slots_since_failure = 0

    def outweighs(self, powers_db: Mapping[int, float]) -> bool:
        """Whether its last reading stands in for one of this slot, and none of these beats it."""
        stands = self._good_db > NOTHING_DB and self.unread_slots < STANDS_SLOTS
        if not stands or self._slots_since_failure > STANDS_SLOTS or self.beam in powers_db:
            return False
        return max(powers_db.values(), default=NOTHING_DB) <= self._good_db + self._hysteresis_db

    def choose(self, powers_db: Mapping[int, float], is_signal: bool, predicted: int | None) -> None:
        """Ends a slot that has readings: takes the strongest, unless it wins by less than the hysteresis.

        Args:
            powers_db: The slot's readings, by beam.
            is_signal: Whether the strongest stands clear of the noise.
            predicted: The prediction's first beam, or None if predictions have stopped.
        """
        best = max(powers_db, key=powers_db.__getitem__)
        held = self.beam
        if held is None or held not in powers_db or powers_db[best] > powers_db[held] + self._hysteresis_db:
            self.beam = held = best
        self._slots_since_failure += 1
        self.forget()
        if is_signal:
            self._good_db, self._predicted_then = powers_db[held], predicted

    def coast(self, predicted: int | None) -> None:
        """Ends a slot that taught nothing. A good beam gives way to the prediction only when its reading is
        old and the prediction has moved since, as when the meter has died and the user drives on."""
        self.unread_slots += 1
        self._slots_since_failure += 1
        outdated = self.unread_slots > STANDS_SLOTS and predicted != self._predicted_then
        if predicted is not None and (self._good_db == NOTHING_DB or outdated):
            self.beam = predicted
            self.forget()
