"""Announcing a blockage before it comes, so that the user can be handed over."""

from typing import Any, NamedTuple

from semcom.beam.messages.prediction import VERSION, PredictionMessage
from semcom.errors import require

MAX_USERS = 1024
CLEARED = 0.6  # of the threshold, so that a probability close to it makes no stream of warnings


class Announcement(NamedTuple):
    time_s: float | None  # the prediction's
    user: int | str
    blocked: bool  # false when the warning is lifted
    in_s: float | None
    probability: float
    station: str | None = None  # where a controller serves several

    def fields(self) -> dict[str, Any]:
        return {"version": VERSION} | {key: item for key, item in self._asdict().items() if item is not None}


class BlockageWatch:
    """Warns of each user once, until the warning is lifted.

    Args:
        threshold: The probability of a blockage that raises a warning.
        horizon_s: How far ahead a blockage counts.
    """

    def __init__(self, threshold: float = 0.5, horizon_s: float = 0.5) -> None:
        require(0 < threshold <= 1, f"the warning probability must lie between 0 and 1, not {threshold}")
        require(horizon_s >= 0, f"the warning horizon must be 0 s or more, not {horizon_s}")
        self._threshold, self._horizon_s = threshold, horizon_s
        self.warned: dict[str, None] = {}  # users, oldest first

    def push(self, prediction: PredictionMessage) -> Announcement | None:
        """Something only when the user's warning is raised or lifted."""
        near = [
            probability
            for slots, probability in enumerate(prediction.blockage)
            if slots * prediction.slot_s <= self._horizon_s + 1e-9
        ]
        if not near:
            return None
        user, highest = str(prediction.user), max(near)
        if user in self.warned:
            if highest >= CLEARED * self._threshold:
                return None
            del self.warned[user]
            return Announcement(prediction.time_s, prediction.user, False, None, float(highest))
        if highest < self._threshold:
            return None
        if len(self.warned) >= MAX_USERS:
            del self.warned[next(iter(self.warned))]
        self.warned[user] = None
        slots = next(slots for slots, probability in enumerate(near) if probability >= self._threshold)
        in_s = round(float(slots * prediction.slot_s), 9)
        return Announcement(prediction.time_s, prediction.user, True, in_s, float(highest))
