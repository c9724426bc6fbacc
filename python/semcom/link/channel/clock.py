"""A sample clock that runs slightly fast or slow."""

import math
from functools import cache

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import exact_kernel
from semcom.link.channel.silence import sounding

# Library resamplers hold back hundreds of samples, and a GNU Radio block is never told when to flush them.
# This one holds back fewer than a burst's trailing guard, at an error 70 dB down within the signal's band.
REACH = 8
PHASES = 4096
NARROW = 0.675  # the share of the sample rate up to which a filter of the stated reach has the stated error
MAX_STRETCH = 4


def reach_for(occupancy: float, narrow_reach: int) -> int:
    """A filter's reach in samples. By Kaiser's rule it grows as the band beside the signal shrinks."""
    stretch = (1 - NARROW) / max(1 - occupancy, (1 - NARROW) / MAX_STRETCH)
    return max(narrow_reach, math.ceil(narrow_reach * stretch - 1e-9))


def windowed_sinc(offsets: FloatArray, reach: int, beta: float) -> FloatArray:
    """An interpolator's weights at `offsets` in samples, under a Kaiser window that ends at ±`reach`."""
    window = np.i0(beta * np.sqrt(1 - (offsets / reach) ** 2))
    return (np.sinc(offsets) * window / np.i0(beta)).astype(np.float32)


@cache
def _taps(reach: int) -> FloatArray:
    """(PHASES + 1, 2 reach): a filter for each fraction of a sample."""
    return windowed_sinc(np.arange(1 - reach, reach + 1) - np.linspace(0, 1, PHASES + 1)[:, None], reach, 7)


@exact_kernel
def _interpolate(
    samples: ComplexArray, first: int, step: float, origin: int, taps: FloatArray, out: ComplexArray
) -> None:
    reach = taps.shape[1] // 2
    for n in range(len(out)):
        time = (first + n) * step - origin
        whole = int(time)
        phase = int((time - whole) * PHASES + 0.5)
        window, weights, total = samples[whole + 1 - reach :], taps[phase], out[n]
        for k in range(len(weights)):
            total += window[k] * weights[k]
        out[n] = total


class ClockOffset:
    """Resamples a stream.

    Args:
        ppm: Positive for a transmitter whose clock runs fast, so that fewer samples come out.
        occupancy: The share of the sample rate that the signal takes up.
    """

    def __init__(self, ppm: float, occupancy: float = NARROW) -> None:
        self._reach = reach_for(occupancy, REACH)
        self._step = 1 + ppm * 1e-6
        self._held: ComplexArray = np.zeros(self._reach, np.complex64)
        self._origin = -self._reach  # the input position of the first held sample
        self._made = 0
        self._room = np.empty(0, np.complex64)  # reused: on silence, fresh memory is most of the cost

    def push(self, samples: ComplexArray) -> ComplexArray:
        count = len(self._held) + len(samples)
        if count > len(self._room):
            self._room = np.empty(count, np.complex64)
        samples = np.concatenate([self._held, samples], out=self._room[:count])
        made, origin, reach = self._made, self._origin, self._reach
        out = np.zeros(max(self._before(origin + len(samples) - reach) - made, 0), np.complex64)
        for start, stop in sounding(samples, 2 * reach):
            first, last = (max(self._before(origin + at - reach) - made, 0) for at in (start, stop))
            _interpolate(samples, made + first, self._step, origin, _taps(reach), out[first:last])
        self._made += len(out)
        self._held = samples[-2 * reach :].copy()
        self._origin += len(samples) - len(self._held)
        return out

    def _before(self, position: int) -> int:
        """How many output samples precede this input position. With no running sum, no error builds up."""
        count = math.ceil(position / self._step) - 1
        while count * self._step < position:
            count += 1
        return count
