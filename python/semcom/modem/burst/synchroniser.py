"""The streaming receiver: samples in, in pieces of any size, and whole bursts out."""

from typing import Any

import numpy as np

from semcom.array_types import ComplexArray
from semcom.modem import baseband
from semcom.modem.burst import candidates, layout
from semcom.modem.burst.demodulator import LEAD
from semcom.modem.dsp import detector
from semcom.modem.shared_ids import SharedIds
from semcom.modem.synchronising import Burst, Synchronising
from semcom.modem.waveform import one_antenna

_HISTORY = max(LEAD, detector.BEFORE)
_SEAM, _LONG = 2048, 32768  # samples of a push that join those held, if it has so many
_STAGES = layout.GOLAY.stages()
THRESHOLD = 12.0  # noise passes this about once in 10^5 samples, and a preamble at 2 dB gives 40


class Synchroniser(Synchronising):
    """Finds and equalises the frames of the burst waveform, in samples at 2 a symbol and `sample_rate_hz`.

    The bursts are the same, bit for bit, however the samples are cut up. While several senders use one id,
    their bursts are left out: `shared_ids` counts them, and `warning()` says so.

    >>> from semcom.modem import Framer, Synchroniser
    >>> synchroniser = Synchroniser(sample_rate_hz=1e6)
    >>> (burst,) = synchroniser.push(Framer().frame([1, 0.5j])) + synchroniser.flush()
    >>> burst.number, burst.payload.shape
    (0, (2,))
    """

    def __init__(self, sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ) -> None:
        super().__init__(sample_rate_hz)
        self._ids = SharedIds()
        self._restart()

    def _restart(self) -> None:
        self._pieces = [np.zeros(_HISTORY, np.complex64)]
        self._origin = self.position - _HISTORY  # the stream position of the first piece
        self._began = self._scanned = self._free_from = self._wait_for = self.position
        self._candidates = np.empty((0, 3))  # as the detector gives them, placed from the origin

    def push(self, samples: ComplexArray) -> list[Burst]:
        """Takes complex samples (N,) of full scale 1.0, and gives the bursts that they complete."""
        samples = one_antenna(samples, "the samples")
        if len(samples) < _LONG or not samples.flags.carray:
            return self._take(samples)
        # Once what was held is done with, the rest is read where it lies. Copying it would cost a tenth.
        start, bursts = self.position, self._take(samples[:_SEAM])
        if self._origin < start:
            return bursts + self._take(samples[_SEAM:])
        self.position = start + len(samples)
        return bursts + self._advance(samples[self._origin - start :], ending=False)

    def _take(self, samples: ComplexArray) -> list[Burst]:
        self.position += len(samples)
        if self.position < self._wait_for:
            self._pieces.append(samples.copy())
            return []
        return self._advance(np.concatenate([*self._pieces, samples]), ending=False)

    def flush(self) -> list[Burst]:
        """Gives the last bursts. Call it at the end, and at each known gap in the samples."""
        bursts = self._advance(np.concatenate(self._pieces), ending=True)
        self._restart()
        return bursts

    def _advance(self, samples: ComplexArray, ending: bool) -> list[Burst]:
        """`samples` are all from the origin on."""
        origin, stop = self._origin, self.position - detector.after(layout.GOLAY.delays)
        if stop > self._scanned:
            found = detector.detect(samples, self._scanned - origin, stop - origin, _STAGES, THRESHOLD)
            self._candidates, self._scanned = np.concatenate([self._candidates, found]), stop
        bursts = self._demodulate(samples, ending) if len(self._candidates) else []
        kept = (int(self._candidates[0, 0]) if len(self._candidates) else self._scanned - origin) - _HISTORY
        self._candidates[:, 0] -= kept
        self._pieces, self._origin = [samples[kept:].copy()], origin + kept
        return bursts

    def _demodulate(self, samples: ComplexArray, ending: bool) -> list[Burst]:
        origin, walk, bursts = self._origin, np.zeros(candidates.WALK_SIZE, np.int64), []
        walk[candidates.FREE_FROM] = self._free_from - origin
        labels, levels, (payloads, gains, variances) = candidates.demodulate(
            samples, self._candidates, ending, walk
        )
        free_from, done, wait_for, damaged, other_version = walk.tolist()
        self._free_from, self._wait_for = origin + free_from, origin + wait_for
        self._candidates = self._candidates[done:]
        self.damaged, self.other_version = self.damaged + damaged, self.other_version + other_version
        levels[:, 3] *= self.sample_rate_hz
        payloads.setflags(write=False)
        stop = 0
        for (run, count, fingerprint, place, length), level in zip(
            labels.tolist(), levels.tolist(), strict=True
        ):
            start, stop = stop, stop + length
            placed = self.locate(max(self._began, origin + place))
            number = self._unwrap(run, count)
            if self._ids.shared(run, number):
                self.shared_ids[run] += 1
            else:
                own = slice(start, stop)
                measured: tuple[Any, ...] = (*placed, *level, gains[own], variances[own])
                bursts.append(Burst(run, number, fingerprint, payloads[own], *measured))
        return bursts
