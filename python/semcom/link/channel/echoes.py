"""A tapped delay line whose delays need not be whole samples."""

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.channel.clock import reach_for, windowed_sinc

REACH = 4  # with so short a filter, a delay's error is 40 dB down within the signal's band
KAISER_BETA = 3.8


class Echoes:
    """Sums its taps, each at its delay and `reach` samples more.

    Args:
        delays: Of each tap, in samples. The first is 0.
        occupancy: The share of the sample rate that the signal takes up.
    """

    def __init__(self, delays: FloatArray, occupancy: float) -> None:
        self.reach = reach_for(occupancy, REACH)
        self.memory = int(delays.max()) + 2 * self.reach
        self._held = np.zeros((len(delays), self.memory), np.complex64)
        self._terms = [(0, self.reach, 1.0)]  # tap, lag and weight
        for tap, delay in enumerate(delays[1:], 1):
            lags = int(delay) + np.arange(1, 2 * self.reach + 1)
            weights = windowed_sinc(lags - self.reach - delay, self.reach, KAISER_BETA)
            self._terms += [(tap, *term) for term in zip(lags.tolist(), weights.tolist(), strict=True)]

    @property
    def ringing(self) -> bool:
        """While this is false, silence may be left out of the input."""
        return bool(self._held.any())

    def push(self, taps: list[ComplexArray]) -> ComplexArray:
        line = np.concatenate([self._held, taps], axis=1)
        self._held = line[:, -self.memory :]
        stop = line.shape[1]
        out = np.zeros(stop - self.memory, np.complex64)
        for tap, lag, weight in self._terms:
            out += weight * line[tap, self.memory - lag : stop - lag]
        return out
