"""Sharing one array in time among the users whose predictions come."""

from semcom.beam.control.blockage import MAX_USERS
from semcom.beam.messages.prediction import PredictionMessage

LEFT_S = 1.5  # with no prediction for so long, a user has left. A position stands for as long


class Turns:
    """Round robin among the users heard within the timeout, or else among those heard last."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self.heard_s: dict[str, float] = {}  # by user, the longest unserved first
        self._waiting: dict[str, PredictionMessage] = {}

    def next(
        self, time_s: float, arrived: dict[str, PredictionMessage]
    ) -> tuple[str | None, PredictionMessage | None]:
        """Whose slot it is, and that user's newest prediction if one has come since its last slot."""
        self._waiting |= arrived
        self.heard_s |= dict.fromkeys(arrived, time_s)
        silent_s = {
            user: 0.0 if user in self._waiting else abs(time_s - heard_s)
            for user, heard_s in self.heard_s.items()
        }
        if not silent_s:
            return None, None
        least_s = min(silent_s.values())
        kept = [user for user in silent_s if silent_s[user] <= least_s + max(self._timeout_s, LEFT_S)]
        user = next(each for each in kept if silent_s[each] <= least_s + self._timeout_s)
        kept.remove(user)
        self.heard_s = {each: self.heard_s[each] for each in [*kept[: MAX_USERS - 1], user]}
        self._waiting = {each: message for each, message in self._waiting.items() if each in self.heard_s}
        return user, self._waiting.pop(user, None)
