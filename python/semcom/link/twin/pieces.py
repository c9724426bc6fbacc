"""Short pieces of what was sent, and the received samples brought onto their times, carrier and phase."""

import math
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np
from scipy import ndimage

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.channel.clock import windowed_sinc

PIECE = 2048  # samples at most, over which a bench's gain, clock and carrier are taken as steady
EDGE = 16  # sent samples on either side of a piece, which an amplifier's memory reaches
MARGIN = 128  # received samples on either side, for the interpolator and for a clock that drifts
SEARCH = 8  # samples by which a first guess of the delay may be off
SHORT = 256  # a piece of fewer samples shows neither a clock's drift nor a better carrier offset
PHASE_WINDOW = 65  # samples over which phase noise is followed
_REACH, _PHASES = 16, 2048
_OFFSETS = np.arange(-6, 7)
_DERIVATIVE = np.cos(np.pi * _OFFSETS) / np.where(_OFFSETS, _OFFSETS, np.inf) * np.kaiser(13, 4)


@dataclass(eq=False)
class Piece:
    """The later arguments are estimates, which `align` improves.

    Args:
        sent: (EDGE + N + EDGE,), where the nominal level is a power of 1.
        received: (MARGIN + N + MARGIN,), about the same time.
        cycles: The carrier offset, in cycles a sample.
        delay: Of the received samples at the middle of the piece.
        drift: What that delay grows by in each sample.

    Attributes:
        heard: (N,), the received samples without delay, carrier offset and DC.
        wander: (N,), the phase noise in `heard` as far as it was followed, in radians.
    """

    sent: ComplexArray
    received: ComplexArray
    cycles: float = 0.0
    delay: float = 0.0
    drift: float = 0.0
    heard: ComplexArray = field(init=False)
    wander: FloatArray | float = field(init=False, default=0.0)

    def __post_init__(self) -> None:
        self.heard = self.received[MARGIN:-MARGIN]

    @property
    def steadied(self) -> ComplexArray:
        """`heard` without its `wander`."""
        return self.heard * np.exp(-1j * self.wander)

    def search(self, around: float) -> None:
        """Takes the whole delay near `around` at which the received samples are most like those sent."""
        sent, level = self.sent[EDGE:-EDGE], self.received * self._carrier(len(self.received)).conj()
        first = int(np.clip(round(around), SEARCH + _REACH - MARGIN, MARGIN - SEARCH - _REACH)) - SEARCH
        window = level[MARGIN + first : MARGIN + first + len(sent) + 2 * SEARCH]
        self.delay = float(first + np.abs(np.correlate(window, sent)).argmax())

    def align(self, expected: ComplexArray, follow_phase: bool = False, steps: int = 2) -> None:
        """Gauss-Newton steps on delay, drift and carrier, towards a multiple of `expected` (N,)."""
        times = np.arange(len(expected)) - (len(expected) - 1) / 2
        slope = np.convolve(expected, _DERIVATIVE, "same")
        columns = (
            [expected, slope] if len(expected) < SHORT else [expected, slope, times * slope, times * expected]
        )
        for step in range(steps + 1):
            self.heard = self._resampled(times)
            if follow_phase and len(expected) >= SHORT:
                self.wander = _slow_phase(self.heard * expected.conj())
            dc = self._carrier(len(expected)).conj()
            basis = np.stack([dc * np.exp(-1j * self.wander), *columns], 1)
            (offset, gain, *errors), *_ = np.linalg.lstsq(basis, self.steadied, rcond=None)
            self.heard = self.heard - offset * dc
            if step == steps or not gain:
                return
            self.delay -= float(np.clip((errors[0] / gain).real, -0.7, 0.7))
            if len(errors) > 1:
                self.drift -= float((errors[1] / gain).real)
                self.cycles += float((errors[2] / gain).imag) / math.tau

    def _carrier(self, count: int) -> ComplexArray:
        return np.exp(1j * math.tau * self.cycles * (np.arange(count) - (count - 1) / 2))

    def _resampled(self, times: FloatArray) -> ComplexArray:
        level = self.received * self._carrier(len(self.received)).conj()
        places = MARGIN + np.arange(len(times)) + self.delay + self.drift * times
        whole, fraction = np.divmod(np.clip(places, _REACH, len(level) - _REACH - 1), 1)
        windows = np.lib.stride_tricks.sliding_window_view(level, 2 * _REACH)[whole.astype(int) + 1 - _REACH]
        return np.einsum("nk,nk->n", windows, _taps()[np.rint(fraction * _PHASES).astype(int)])


@cache
def _taps() -> FloatArray:
    offsets = np.arange(1 - _REACH, _REACH + 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    return windowed_sinc(offsets, _REACH, 6)


def _slow_phase(products: ComplexArray) -> FloatArray:
    return np.angle(ndimage.uniform_filter1d(products, PHASE_WINDOW, mode="constant"))


def window(samples: ComplexArray, start: int, stop: int) -> ComplexArray:
    """`samples[start:stop]`, with zeros where that lies outside them."""
    out = np.zeros(stop - start, complex)
    inside = samples[max(start, 0) : max(stop, 0)]
    out[max(-start, 0) :][: len(inside)] = inside
    return out


def cut(sent: ComplexArray, received: ComplexArray, start: int, cycles: float = 0.0) -> list[Piece]:
    """The pieces that are not silent, where `received[start]` belongs to `sent[0]`."""
    edges = np.linspace(0, len(sent), math.ceil(len(sent) / PIECE) + 1).astype(int).tolist()
    return [
        Piece(
            window(sent, first - EDGE, last + EDGE),
            window(received, start + first - MARGIN, start + last + MARGIN),
            cycles,
        )
        for first, last in pairwise(edges)
        if sent[first:last].any()
    ]


def acquire(pieces: list[Piece]) -> None:
    """Aligns the pieces of one transmission with what was sent, each starting from the one before."""
    delay = 0.0
    for piece in pieces:
        piece.search(delay)
        piece.align(piece.sent[EDGE:-EDGE], steps=3)
        delay = piece.delay
