"""One call's symbols as bursts, and the bursts that arrive as symbols again. Needs no GNU Radio."""

import hashlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.channel.spectrum import SpectrumMeter
from semcom.modem.baseband import COUNT_BITS
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Waveform, named

FINGERPRINT = 0xA1A1A
COUNTS = 1 << COUNT_BITS
_SIGN_STARTS, _SIGN_STEP = 1 << 16, 40_503
_HEADROOM_DB = 120.0  # beyond the peak of any call


@cache
def _sign_table(longest: int) -> FloatArray:
    """Each sign stands twice, for a symbol's i and q."""
    digest = hashlib.shake_128(b"gr-semcom air").digest((_SIGN_STARTS + longest) // 8 + 1)
    return 1 - 2 * np.unpackbits(np.frombuffer(digest, np.uint8)).repeat(2).astype(np.float32)


@dataclass(frozen=True)
class Format:
    """What both ends agree on for a whole run.

    Args:
        waveform: Carries the bursts. Only its `min_snr_db` may differ from call to call.
        sample_rate_hz: Of the samples.
        run: The sender's id.
        burst_symbols: The most that one burst carries.
        scramble: Whether each symbol is multiplied by 1 or -1, which makes any payload's spectrum flat.
            Unlike other phases, signs pass unchanged through an amplifier and through IQ imbalance.
    """

    waveform: Waveform
    sample_rate_hz: float
    run: int
    burst_symbols: int
    scramble: bool

    def with_setting(self, min_snr_db: float) -> "Format":
        """With that setting of the waveform."""
        settings = self.waveform.settings | {"min_snr_db": min_snr_db}
        return replace(self, waveform=named(self.waveform.name, None, **settings))


class Call:
    """Cuts symbols into bursts of one length, give or take a symbol, and gathers those that arrive.

    Each call has a new synchroniser, so that its result follows from its own samples alone.

    Args:
        form: The run's format.
        symbols: (N,) complex64 of mean power 1.
        first: The count of its first burst.

    Attributes:
        parts: Of `symbols`, for each burst.
        bursts: Those that have arrived, by their place in `parts`.
        received: (N,), with zeros where no burst has arrived.
    """

    def __init__(self, form: Format, symbols: ComplexArray, first: int) -> None:
        self.form, self.symbols, self.first = form, symbols, first
        count = -(-len(symbols) // form.burst_symbols)
        self.parts = [slice(len(symbols) * n // count, len(symbols) * (n + 1) // count) for n in range(count)]
        self.bursts: dict[int, Burst] = {}
        self.received = np.zeros(len(symbols), np.complex64)
        self._synchroniser = form.waveform.synchroniser(form.sample_rate_hz)

    def frames(self, level_dbfs: float, gain_db: float, clips: bool) -> Iterator[ComplexArray]:
        """Each burst's samples. If the transmitter `clips`, one that would pass full scale goes out lower."""
        framer = self.form.waveform.framer(level_dbfs, self.form.run, 0.0, self.form.sample_rate_hz)
        for index, part in enumerate(self.parts):
            framer.count = (self.first + index) % COUNTS
            payload = self._scrambled(index, self.symbols[part])
            if clips:
                samples = framer.frame(payload, FINGERPRINT, gain_db)
            else:
                samples = framer.frame(payload, FINGERPRINT, gain_db - _HEADROOM_DB)
                samples *= np.float32(10 ** (_HEADROOM_DB / 20))
            yield samples

    def papr_db(self) -> float:
        """Frames the symbols again, so that a call costs nothing for this until it is asked for."""
        meter = SpectrumMeter(self.form.waveform.occupancy)
        for samples in self.frames(0.0, 0.0, clips=False):
            meter.push(samples)
        papr_db = meter.figures()["papr_db"]
        return math.nan if papr_db is None else papr_db

    @property
    def samples(self) -> int:
        """Its time on the air, with all overhead and without silence."""
        return sum(self.form.waveform.span_samples(part.stop - part.start) for part in self.parts)

    def hear(self, samples: ComplexArray) -> None:
        self._take(self._synchroniser.push(samples))

    def flush(self) -> None:
        """At the end of its samples, and wherever some were lost."""
        self._take(self._synchroniser.flush())

    @property
    def arrived(self) -> int:
        return len(self.bursts)

    @property
    def complete(self) -> bool:
        """Whether the last burst has arrived, after which no other can."""
        return len(self.parts) - 1 in self.bursts

    def gathered(self, value: Callable[[Burst], np.ndarray | bool], lost: np.generic) -> np.ndarray:
        """(N,) of `lost`'s type: each burst's `value` in its part, and `lost` in the others."""
        whole = np.full(len(self.symbols), lost)
        for index, burst in self.bursts.items():
            whole[self.parts[index]] = value(burst)
        return whole

    def _take(self, bursts: list[Burst]) -> None:
        for burst in bursts:
            index = (burst.number - self.first) % COUNTS
            if (burst.run, burst.fingerprint) != (self.form.run, FINGERPRINT) or index >= len(self.parts):
                continue
            place = self.received[self.parts[index]]
            payload = np.ascontiguousarray(burst.payload, np.complex64)
            if len(payload) == len(place) and np.isfinite(payload.view(np.float32)).all():
                place[:] = self._scrambled(index, payload)
                self.bursts[index] = burst

    def _scrambled(self, index: int, symbols: ComplexArray) -> ComplexArray:
        """Each burst has other signs, so that what the receiver leaves of a payload does not repeat."""
        if not self.form.scramble:
            return symbols
        start = (self.first + index) * _SIGN_STEP % _SIGN_STARTS
        signs = _sign_table(self.form.burst_symbols)[2 * start : 2 * (start + len(symbols))]
        return (symbols.view(np.float32) * signs).view(np.complex64)
