"""Simulating a scheduled waveform without its idle time.

A period is cut to the shortest there is. Both ends are told a sample rate at which that is the interval, so
beacons come as often as they would. The channel keeps the true rate, for its offsets and its fading.
"""

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem.waveform import Framing

SHORTEST_PERIOD = 1000  # samples


def told_rate_hz(interval_s: float) -> float:
    """The sample rate at which `interval_s` is the shortest period."""
    return SHORTEST_PERIOD / interval_s


def start_in_period(framer: Framing, payload: ComplexArray) -> int:
    """The samples before the next frame in its own period: none, if the waveform has no schedule."""
    return (framer.place(len(payload)).start or 0) - framer.count * (framer.period_samples or 0)


def whole_period(frame: ComplexArray, start: int, period: int | None) -> ComplexArray:
    """A frame that begins at the sample `start`, with the silence that fills its period."""
    padded = np.zeros(max(period or 0, start + len(frame)), np.complex64)
    padded[start : start + len(frame)] = frame
    return padded
