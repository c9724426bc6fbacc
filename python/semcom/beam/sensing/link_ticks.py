"""Ticks for a predictor whose positions are a link's readings."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from semcom.beam.sensing.joiner import AHEAD_S, MAX_WAITING
from semcom.beam.sensing.observations import Tick
from semcom.beam.sensing.senders import STALL_S, Heights, Lag, Reading, Senders

MAX_WAITING_READINGS = 64 * MAX_WAITING


class _WaitingFrame(NamedTuple):
    time_s: float
    played_s: float  # how long earlier passes of its recording took


class LinkTicks:
    """Each frame makes a tick, from the readings heard until `AHEAD_S` after it. Without frames, readings do.

    If `live`, readings and frames are matched by when they come. Otherwise their clocks start together, and a
    frame waits for a later reading, so that the result does not depend on which comes first.
    """

    def __init__(
        self,
        cameras: Sequence[str],
        heights_m: Heights | None,
        live: bool,
        max_age_s: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._cameras = cameras
        self._live = live
        self._max_age_s = max_age_s
        self._clock = clock
        self._senders = Senders(heights_m)
        self.used = False  # whether any reading has come

        self._link_lag = Lag()
        self._interval_s = 0.0  # the link's period
        self._readings_s: deque[float] = deque(maxlen=MAX_WAITING_READINGS)  # to tick at, if no frame comes
        self._last_reading_s = -math.inf

        self._camera_lag = Lag()
        self._frames: deque[_WaitingFrame] = deque(maxlen=MAX_WAITING)
        self._played_s = 0.0  # how long earlier passes of the frames' recording took
        self._last_frame_s = -math.inf
        self._last_tick_s = -math.inf
        self._cameras_alive_at_s = -math.inf  # on our own clock

    def put_reading(self, reading: Reading) -> None:
        self._senders.put(reading)
        self._link_lag.see(reading.time_s, self._clock())
        self._interval_s = reading.interval_s
        if not self.used:  # from now on, the cameras have `max_age_s` to send a frame
            self.used = True
            self._cameras_alive_at_s = max(self._cameras_alive_at_s, self._clock())
        if abs(reading.time_s - self._last_reading_s) >= AHEAD_S:
            self._last_reading_s = reading.time_s
            self._readings_s.append(reading.time_s)

    def put_frame(self, time_s: float) -> None:
        now_s = self._clock()
        self._cameras_alive_at_s = now_s
        if time_s < self._last_frame_s - STALL_S:  # a recording has started again
            self._camera_lag = Lag()
            self._played_s = self._played_s + self._last_frame_s + self._interval_s - time_s
        elif time_s < self._last_frame_s + AHEAD_S:  # another camera's view of the same instant
            return
        on_our_clock = abs(now_s - time_s) < self._max_age_s
        self._camera_lag.see(time_s, time_s if on_our_clock else now_s)
        self._last_frame_s = time_s
        self._frames.append(_WaitingFrame(time_s, self._played_s))

    def take(self, flush: bool = False) -> list[Tick]:
        """The ticks that are due. With `flush`, nothing more will come."""
        if not self.used:
            return []
        shift_s = self._played_s  # from the frames' clock to the link's
        if self._live and self._last_frame_s > -math.inf:
            shift_s = self._camera_lag.lag_s - self._link_lag.lag_s
        return self._ticks_of_frames(shift_s, flush) + self._ticks_of_readings(shift_s, flush)

    def _ticks_of_frames(self, shift_s: float, flush: bool) -> list[Tick]:
        ticks = []
        while self._frames and (self._live or flush or self._is_due(self._frames[0])):
            frame = self._frames.popleft()
            if frame.time_s < self._last_tick_s - STALL_S:
                self._senders.forget()
            self._last_tick_s = frame.time_s
            link_s = frame.time_s + (shift_s if self._live else frame.played_s)
            ticks.append(self._tick(frame.time_s, link_s, self._cameras))
            while self._readings_s and (self._live or self._readings_s[0] < link_s + self._max_age_s):
                self._readings_s.popleft()
        return ticks

    def _is_due(self, frame: _WaitingFrame) -> bool:
        """Whether a recorded frame has all its readings, or too many others wait behind it."""
        has_readings = frame.time_s + frame.played_s + AHEAD_S < self._senders.heard_s
        return has_readings or len(self._frames) > MAX_WAITING / 2

    def _ticks_of_readings(self, shift_s: float, flush: bool) -> list[Tick]:
        """Only while no frames come."""
        silent = flush or (self._live and self._clock() - self._cameras_alive_at_s > self._max_age_s)
        if self._cameras and not silent:
            return []
        ticks = []
        while self._readings_s:
            link_s = self._readings_s.popleft()
            if link_s - shift_s > self._last_frame_s + self._max_age_s:
                ticks.append(self._tick(link_s - shift_s, link_s, ()))
        return ticks

    def _tick(self, time_s: float, link_s: float, cameras: Sequence[str]) -> Tick:
        places = self._senders.at(link_s, AHEAD_S if cameras else 0.0)
        position_m = np.reshape(list(places.values()), (-1, 3))
        return Tick(time_s, list(places), position_m, dict.fromkeys(cameras, time_s))
