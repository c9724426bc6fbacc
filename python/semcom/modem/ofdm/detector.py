"""Finds bursts. The first of its two steps is all that runs while the channel is idle.

1. Short training is a comb of 12 tones, which a carrier offset moves and echoes leave in place. A window's
   score is the largest sum of its periodogram over such a comb, in units of the periodogram's mean. No tone
   counts for more than `_TONE_CAP`, so that a carrier or an FSK signal does not pass for a comb.
2. Around the best window, a normalised matched filter looks for the long training. That gives the time, and
   tells the two offsets apart that fit a comb, which lie four subcarriers from one another.

A gain control or a squelch may have eaten a real frame's short training. For 802.11 frames there is therefore
another first step, which looks for the repeat in long training. It needs more SNR and a smaller offset.

Every figure comes from the samples in its own window, so none depends on how the input was cut.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray
from semcom.modem.ofdm import layout, numerology
from semcom.modem.ofdm.numerology import FFT_SIZE, PREFIX, ROW_SAMPLES, power

COMB_THRESHOLD = 30.0  # noise gives 12 on average, and a burst at its setting's own SNR about 65
MATCH_THRESHOLD = 16.0  # noise passes this once in e^16 trials, and such a burst gives 65 or more
HOPS = 4  # windows that begin within the length of one

_TONE_CAP = 10.0
_PERIOD = 16  # of short training, in samples. The spectrum is cut into as many bands.
_TINY = 1e-36
#: The bands that hold the tones at a carrier offset above zero, and at one below.
_COMBS = np.array([np.isin(np.arange(_PERIOD), np.r_[1:7, 10:16] - low) for low in (0, 1)], np.float32)
_IN_BAND = _COMBS.max(0) / np.float32(_COMBS.max(0).sum())

_ECHOES = np.arange(-PREFIX, PREFIX + 1)  # delays from the strongest path


def _leakage() -> FloatArray:
    """(advances, echoes): what an echo costs, if the FFT begins so many samples into the prefix from its end.

    Outside the prefix the cost rises by 1 a sample. Inside, it keeps the strongest path a little ahead of the
    middle, since the echoes that are too weak to see mostly come after it.
    """
    place = np.arange(PREFIX + 1)[:, None] + _ECHOES
    return np.maximum(np.abs(place - PREFIX / 2) - (PREFIX / 2 - 1), 0) + 0.002 * (place - 6) ** 2


_LEAKAGE = _leakage()


class Acquisition(NamedTuple):
    """A preamble that was found.

    Args:
        start: The sample at which its strongest path begins.
        cycles: The carrier offset, in cycles a sample.
        advance: How many samples of the prefix each FFT should take in.
        unsettled_rows: At its start, in which amplifiers and gain controls may still be settling.
    """

    start: int
    cycles: float
    advance: int
    unsettled_rows: int = 1


def window_samples(setting: layout.Setting) -> int:
    """One hop shorter than the short training, so that some window lies wholly within it."""
    return FFT_SIZE * setting.training_rows


def _windows(samples: ComplexArray, length: int) -> ComplexArray:
    """(count, length), a hop apart, as a view."""
    hop, size = length // HOPS, samples.itemsize
    count = (len(samples) - length) // hop + 1
    return np.ndarray((count, length), samples.dtype, samples, 0, (hop * size, size))


def _periodograms(windows: ComplexArray) -> FloatArray:
    """(count, 16 bands, bins) at half-bin steps, without DC, in units of each one's mean within the band."""
    count, length = windows.shape
    padded = np.zeros((count, 2 * length), np.complex64)
    np.subtract(windows, windows.sum(1, keepdims=True) / np.float32(length), out=padded[:, :length])
    spectra = power(fft.fft(padded, overwrite_x=True)).reshape(count, _PERIOD, -1)
    means = (_IN_BAND @ spectra).sum(1) / np.float32(spectra.shape[2])
    spectra *= 1 / (means[:, None, None] + np.float32(_TINY))
    return spectra


def comb_scores(samples: ComplexArray, length: int) -> tuple[FloatArray, FloatArray]:
    """Of each window of `length` in `samples`, a hop apart: the score, and the same with no cap on a tone."""
    spectra = _periodograms(_windows(samples, length))
    count = len(spectra)
    uncapped = (_COMBS @ spectra).reshape(count, -1).max(1)
    np.minimum(spectra, np.float32(_TONE_CAP), out=spectra)
    return (_COMBS @ spectra).reshape(count, -1).max(1), uncapped


def vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three values has its top, in steps from the middle one."""
    curvature = 2 * peak - before - after
    return min(max(0.5 * (after - before) / curvature, -1.0), 1.0) if curvature > 0 else 0.0


def _comb_offset(window: ComplexArray) -> float:
    """The carrier offset in cycles a sample, modulo 1/16."""
    above, below = _COMBS @ _periodograms(window[None])[0]
    sums = np.sqrt(np.concatenate([below, above]))
    best = 1 + int(sums[1:-1].argmax())
    return (best + vertex(*sums[best - 1 : best + 2].tolist())) / (2 * len(window)) % (1 / _PERIOD)


@cache
def _matched_filters(setting: layout.Setting, size: int) -> ComplexArray:
    """(2, size) spectra of unit energy: for long training as it is sent, and four subcarriers lower."""
    sent = numerology.modulate(layout.preamble(setting)[setting.training_rows :])[:-1]
    both = np.stack([sent, sent * np.exp(-2j * np.pi * np.arange(len(sent)) / _PERIOD)])
    return fft.fft(both / np.linalg.norm(sent), size).conj().astype(np.complex64)


def _match(
    samples: ComplexArray, position: int, setting: layout.Setting, cycles: float
) -> Acquisition | None:
    """Looks for long training in samples that begin at `position`, at this offset and at 1/16 below it."""
    length = ROW_SAMPLES * setting.training_rows
    searched = samples - samples.sum() / np.float32(len(samples))
    searched *= numerology.phasors(-2 * np.pi * cycles * np.arange(len(searched)))
    size, lags = fft.next_fast_len(len(searched)), len(searched) - length
    matches = power(fft.ifft(fft.fft(searched, size) * _matched_filters(setting, size))[:, :lags])
    energy = power(searched).cumsum(dtype=float)
    scores = matches * (length / (energy[length:] - energy[:lags] + 1e-9 * energy[-1] + _TINY))
    alias, lag = divmod(int(scores.argmax()), lags)
    if not scores[alias, lag] > MATCH_THRESHOLD:
        return None
    profile = scores[alias].take(lag + _ECHOES, mode="clip")
    echoes = np.maximum(profile - max(5.0, 0.03 * scores[alias, lag]), 0)
    return Acquisition(position + lag - length, cycles - alias / _PERIOD, int((_LEAKAGE @ echoes).argmin()))


class Scanner:
    """Looks for one setting's preambles along a stream. Positions count the stream's samples.

    A score above the threshold opens a group of `HOPS` + 1 windows, whose best one is a candidate.
    """

    _THRESHOLD = COMB_THRESHOLD
    _FIRST_BATCH, _LONGEST_BATCH_SAMPLES = 16, 16384

    def __init__(self, setting: layout.Setting) -> None:
        self.setting = setting
        self._length = window_samples(setting)
        self._hop = self._length // HOPS
        self.restart(0)

    def restart(self, position: int) -> None:
        """Forgets all windows, and lets the next one begin here."""
        self.position = position  # of the first window that is not done with
        self._scores = self._merits = np.zeros(0, np.float32)
        self._batch = self._FIRST_BATCH

    @property
    def due(self) -> int:
        """How far the stream must have come before there can be another candidate."""
        return self.position + 2 * self._length

    def found(self) -> bool:
        """Whether a whole group lies at `position`."""
        return len(self._scores) > HOPS and bool(self._scores[0] > self._THRESHOLD)

    def scan(self, samples: ComplexArray, origin: int) -> None:
        """Scores some more windows of `samples`, which begin at `origin` and reach at least to `due`."""
        first = self.position + len(self._scores) * self._hop - origin
        stop = first + self._length + (self._batch - 1) * self._hop
        scores, merits = self._score(samples[first:stop])
        self._scores = np.concatenate([self._scores, scores])
        self._merits = np.concatenate([self._merits, merits])
        self._batch = min(2 * self._batch, self._LONGEST_BATCH_SAMPLES // self._hop)
        self._skip(0)

    def reach(self) -> int:
        """How far the stream must have come for `acquire`."""
        return self._candidate() + 2 * ROW_SAMPLES * self.setting.training_rows + 3 * self._hop

    def acquire(self, samples: ComplexArray, origin: int) -> Acquisition | None:
        """The candidate's preamble, if it has one, in `samples` that begin at `origin`."""
        first = self._candidate() - origin
        cycles = _comb_offset(samples[first : first + self._length])
        searched = samples[first + self._hop : self.reach() - origin]
        return _match(searched, origin + first + self._hop, self.setting, cycles)

    def reject(self) -> None:
        """Goes on after the group."""
        self._skip(HOPS + 1)

    def _score(self, samples: ComplexArray) -> tuple[FloatArray, FloatArray]:
        """Of each window: what is held against the threshold, and what picks the best of a group."""
        return comb_scores(samples, self._length)

    def _candidate(self) -> int:
        """Where the best window of the group begins."""
        return self.position + self._hop * int(self._merits[: HOPS + 1].argmax())

    def _skip(self, windows: int) -> None:
        """Passes over so many windows, and then all that score too low."""
        (high,) = (self._scores[windows:] > self._THRESHOLD).nonzero()
        done = windows + int(high[0]) if len(high) else len(self._scores)
        self._scores, self._merits = self._scores[done:], self._merits[done:]
        self.position += done * self._hop


def _correlations(windows: ComplexArray, lag: int) -> ComplexArray:
    """Each window's normalised autocorrelation at this lag, without DC."""
    centred = windows - windows.sum(1, keepdims=True) / np.float32(windows.shape[1])
    early, late = centred[:, :-lag], centred[:, lag:]
    return 2 * (late * early.conj()).sum(1) / ((power(early) + power(late)).sum(1) + np.float32(_TINY))


class RepeatScanner(Scanner):
    """Looks for the legacy long training alone: 128 samples whose halves agree.

    A tone or short training would agree with itself 16 samples on as well, which counts against a window.
    """

    _THRESHOLD = 0.6

    def __init__(self) -> None:
        super().__init__(layout.LEGACY)

    def reach(self) -> int:
        return self._candidate() + 2 * self._length

    def acquire(self, samples: ComplexArray, origin: int) -> Acquisition | None:
        first = self._candidate() - origin
        (repeat,) = _correlations(samples[None, first : first + self._length], FFT_SIZE)
        cycles = float(np.angle(repeat)) / (2 * np.pi * FFT_SIZE)
        early = first - 3 * self._hop
        found = _match(samples[early : self.reach() - origin], origin + early, self.setting, cycles)
        return found._replace(unsettled_rows=self.setting.training_rows) if found else None

    def _score(self, samples: ComplexArray) -> tuple[FloatArray, FloatArray]:
        windows = _windows(samples, self._length)
        scores = np.abs(_correlations(windows, FFT_SIZE))
        high = scores > self._THRESHOLD
        if high.any():
            scores[high] -= np.abs(_correlations(windows[high], _PERIOD))
        return scores, scores
