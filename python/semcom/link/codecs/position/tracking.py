"""A track in the plane for each sender."""

import numpy as np

from semcom.errors import require
from semcom.link.codecs.codec import Tracking
from semcom.link.codecs.senders import BySender
from semcom.link.messages import Readings, Values
from semcom.link.tracker import MEMORY_S
from semcom.positions.plane import PlaneTracker

COLUMNS = ("track_x", "track_y", "speed_m_s", "uncertainty_m")


class PlaneTracking(Tracking):
    """A count that does not rise starts a new track. Each reading's posterior has so many `peaks`."""

    def __init__(self, interval_s: float, peaks: int) -> None:
        require(1e-6 <= interval_s <= 3600, "the interval must lie between 1 µs and an hour, in seconds")
        self._interval_s, self._peaks = interval_s, peaks
        self._senders = BySender[tuple[PlaneTracker, int, int]]()  # with its last count, and readings in that

    def push(self, readings: Readings) -> Values:
        tracker, last, last_readings = self._senders.find(readings) or (None, 0, 0)
        posterior = readings["posterior"].reshape(-1, self._peaks, 5)
        burst, interval_s = readings["burst"], readings.get("interval_s", self._interval_s)
        elapsed_s = (1 + (burst - last - 1) * last_readings) * interval_s
        if tracker is None or burst <= last or elapsed_s > MEMORY_S:
            tracker, elapsed_s = PlaneTracker(), 0.0
        self._senders.keep(readings, (tracker, burst, len(posterior)))
        rows = [
            tracker.push(peaks, interval_s if slot else elapsed_s) for slot, peaks in enumerate(posterior)
        ]
        return dict(zip(COLUMNS, np.array(rows).T, strict=True))
