"""A track in the plane for each sender."""

from typing import Any

import numpy as np

from semcom.errors import require
from semcom.link.tracking.tracker import MAX_SENDERS, MEMORY_S
from semcom.positions.plane import PlaneTracker


class PlaneTrackers:
    """One tracker for each sender. A count that does not rise starts a new track."""

    def __init__(self, interval_s: float, peaks: int) -> None:
        require(1e-6 <= interval_s <= 3600, "the interval must lie between 1 µs and an hour, in seconds")
        self._interval_s, self._peaks = interval_s, peaks
        self._senders: dict[
            int, tuple[PlaneTracker, int, int]
        ] = {}  # with its last count, and readings in that

    def warm_up(self) -> None:
        """Nothing here is compiled."""

    def push(self, readings: dict[str, Any]) -> None:
        require(
            "posterior" in readings, "these readings have no posterior: turn Posterior on in the receiver"
        )
        posterior, interval_s = readings.pop("posterior"), readings.get("interval_s", self._interval_s)
        posterior = posterior.reshape(-1, self._peaks, 5)
        tracker, last, last_count = self._senders.pop(readings["run"], (None, 0, 0))
        elapsed_s = (1 + (readings["burst"] - last - 1) * last_count) * interval_s
        if tracker is None or readings["burst"] <= last or elapsed_s > MEMORY_S:
            tracker, elapsed_s = PlaneTracker(), 0.0
        self._senders[readings["run"]] = tracker, readings["burst"], len(posterior)
        if len(self._senders) > MAX_SENDERS:
            del self._senders[next(iter(self._senders))]
        rows = [tracker.push(peaks, interval_s if n else elapsed_s) for n, peaks in enumerate(posterior)]
        readings.update(
            zip(("track_x", "track_y", "speed_m_s", "uncertainty_m"), np.array(rows).T, strict=True)
        )
