"""The senders on a position link as users: where each is at any time, from the readings heard by then."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from semcom.beam.instant import MAX_USERS
from semcom.errors import require
from semcom.io.messages import MAX_TIME_S, is_number, is_user
from semcom.positions.fixes import MAX_POSITION_M, Place, User
from semcom.positions.plane import PlaneTracker

HOLD_S = 1.5  # for which a fix stands: GPS receivers report once a second or more
HOLD_PERIODS = 3.5  # or a slow sender's reading, if that is longer
ERROR_M = 0.1  # of a good reading, along either axis
MAX_QUEUED = 100_000
STALL_S = 1.0  # a clock that falls back by more has started again
WINDOW_S = 1.0  # over which the least delay is taken
REPLAY_SPEED = 1.25  # times real time, from which a source is taken to be a replay
DRIFT = 1e-3  # of one clock against another, at most

Heights = Mapping[Any, float]  # of antennas, in metres, by sender


class Reading(NamedTuple):
    sender: User
    time_s: float  # when it was heard, on the receiver's clock
    taken_s: float  # when its period began
    interval_s: float
    x: float
    y: float

    @classmethod
    def parse(cls, items: Mapping[str, Any]) -> "Reading":
        """From a Receiver, a Tracker or `link receive`. Raises InputError, and nothing else."""
        place = [_latest(items.get(f"track_{axis}", items.get(axis))) for axis in ("x", "y")]
        require(
            all(is_number(each, -MAX_POSITION_M, MAX_POSITION_M) for each in place),
            "a reading must have x and y: receive with a position model",
        )
        heard_s: Any = items.get("time_s")
        times_s = [heard_s, items.get("taken_s", heard_s), items.get("interval_s", 0)]
        require(
            is_user(items.get("sender"))
            and all(is_number(each, -MAX_TIME_S, MAX_TIME_S) for each in times_s),
            "a reading must have its sender, and its times in seconds",
        )
        return cls(items["sender"], *times_s, *place)


def _latest(value: Any) -> Any:
    """A message has a list with a value for each reading of its burst, or a single value."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return value[-1] if isinstance(value, list) and value else value


class Senders:
    """Times are the receiver's. A track passes over a wild reading, and carries on through lost ones."""

    def __init__(self, heights_m: Heights | None = None) -> None:
        self._heights_m = {str(sender): height for sender, height in (heights_m or {}).items()}
        require(all(is_number(each, 0, 1e4) for each in self._heights_m.values()), "heights are in metres")
        self.heard_s = -math.inf  # of the latest reading
        self._coming: deque[Reading] = deque()
        self._tracks: dict[User, tuple[PlaneTracker, Reading]] = {}

    def put(self, reading: Reading) -> None:
        if reading.time_s < self.heard_s - STALL_S:  # the receiver has started again
            self._coming.clear()
            self.forget()
        require(len(self._coming) < MAX_QUEUED, f"over {MAX_QUEUED:,} readings are ahead of their time")
        self._coming.append(reading)
        self.heard_s = reading.time_s

    def forget(self) -> None:
        self._tracks.clear()

    def at(self, time_s: float, wait_s: float = 0.0) -> dict[User, Place]:
        """From the readings heard until `wait_s` after that time."""
        while self._coming and self._coming[0].time_s <= time_s + wait_s:
            self._follow(self._coming.popleft())
        self._tracks = {
            sender: (tracker, last)
            for sender, (tracker, last) in self._tracks.items()
            if time_s - last.taken_s <= max(HOLD_S, HOLD_PERIODS * last.interval_s)
        }
        return {
            sender: (*tracker.ahead(time_s - last.taken_s), self._heights_m.get(str(sender), math.nan))
            for sender, (tracker, last) in self._tracks.items()
        }

    def _follow(self, reading: Reading) -> None:
        tracker, last = self._tracks.get(reading.sender, (PlaneTracker(), reading))
        if reading.sender in self._tracks or len(self._tracks) < MAX_USERS:
            peaks = np.array([[reading.x, reading.y, 1, ERROR_M**2, ERROR_M**2]])
            tracker.push(peaks, max(reading.taken_s - last.taken_s, 0))
            self._tracks[reading.sender] = tracker, reading


class Lag:
    """Ties a source's clock to ours by when its messages come, so that the two need not be set.

    The lag is the least delay seen. With `replays`, a source that outruns real time keeps the lag of its
    first message instead, and so is played out in real time.
    """

    def __init__(self, replays: bool = False) -> None:
        self.lag_s = -math.inf  # our time less the source's
        self._replays = replays
        self._window_began_s = 0.0  # on our clock
        self._window_began_source_s = math.inf
        self._least_delay_s = math.inf  # in the window

    def see(self, source_s: float, now_s: float) -> None:
        """Takes a message of the source's time `source_s`, which came at our time `now_s`."""
        delay_s = now_s - source_s
        self._least_delay_s = min(self._least_delay_s, delay_s)
        elapsed_s = now_s - self._window_began_s
        outruns = source_s - self._window_began_source_s >= REPLAY_SPEED * elapsed_s
        if source_s < self._window_began_source_s - STALL_S:  # its first message, or it has started again
            self.lag_s = delay_s
        elif elapsed_s < WINDOW_S:
            if not self._replays:
                self.lag_s = min(self.lag_s, delay_s)
            return
        elif self._least_delay_s > self.lag_s + STALL_S:  # it has stalled
            self.lag_s = self._least_delay_s
        elif not (self._replays and outruns):
            self.lag_s = min(self._least_delay_s, self.lag_s + DRIFT * elapsed_s)
        self._window_began_s, self._window_began_source_s = now_s, source_s
        self._least_delay_s = delay_s
