"""Finds bursts. The first of its two steps is all that runs while the channel is idle.

1. Short training is a comb of 12 tones, which a carrier offset moves and echoes leave in place. A window's
   score is the largest sum of its periodogram over such a comb, in units of the periodogram's mean. No tone
   counts for more than `_TONE_CAP`, so that a carrier or an FSK signal does not pass for a comb.
2. Around the best window, a normalised matched filter looks for the long training. That gives the time, and
   tells the offsets apart that nearly fit one comb, which lie four subcarriers from one another.

A gain control or a squelch may have eaten a real frame's short training. For 802.11 frames there is therefore
another first step, which looks for the repeat in long training. It needs more SNR and a smaller offset.

Every figure comes from the samples in its own window, so none depends on how the input was cut.
"""

import cmath
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray
from semcom.jit import kernel
from semcom.modem.ofdm import layout, numerology
from semcom.modem.ofdm.numerology import FFT_SIZE, PREFIX, ROW_SAMPLES, power, vertex

COMB_THRESHOLD = 32.0  # noise gives 12 on average, and a burst at its setting's own SNR about 65
MATCH_THRESHOLD = 12.0  # noise passes this once in e^12 trials, and a burst of 16 equal echoes still does
HOPS = 4  # windows that begin within the length of one

_TONE_CAP = 10.0
_PERIOD = 16  # of short training, in samples
_TONES = 6  # on each side of the carrier, 1/16 of the sample rate apart
_SHIFTS = 4  # by so many tones a carrier offset may move them either way, and by half a tone more
_TINY = 1e-35
_NO_MEASURES = np.zeros((0, 3))

_ECHOES = np.arange(-PREFIX, PREFIX + 1)  # delays from the strongest path


def _leakage() -> FloatArray:
    """(advances, echoes): what an echo costs, if the FFT begins so many samples into the prefix from its end.

    Outside the prefix the cost rises by 1 a sample. Inside, it keeps the strongest path a little ahead of the
    middle, since the echoes that are too weak to see mostly come after it.
    """
    place = np.arange(PREFIX + 1)[:, None] + _ECHOES
    return np.maximum(np.abs(place - PREFIX / 2) - (PREFIX / 2 - 1), 0) + 0.002 * (place - 6) ** 2


_LEAKAGE = _leakage()


class Candidate(NamedTuple):
    """The samples in which to look for long training, and their carrier offset in cycles a sample."""

    start: int
    stop: int
    cycles: float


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
    unsettled_rows: int


def window_samples(setting: layout.Setting) -> int:
    """One hop shorter than the short training, so that some window lies wholly within it."""
    return FFT_SIZE * setting.training_rows


@kernel
def _windows(samples: ComplexArray, length: int) -> ComplexArray:
    """(count, 2 length): the windows that lie a hop apart, each without its DC and followed by zeros."""
    hop = length // HOPS
    windows = np.zeros(((len(samples) - length) // hop + 1, 2 * length), np.complex64)
    for index in range(len(windows)):
        taken, window, total = samples[index * hop :], windows[index], np.complex64(0)
        for n in range(length):
            total += taken[n]
        mean = total * np.float32(1 / length)
        for n in range(length):
            window[n] = taken[n] - mean
    return windows


@kernel
def _combs(spectra: ComplexArray) -> FloatArray:
    """(count, 3): each window's score, its merit with no cap on a tone, and its offset within ±1/32."""
    count, size = spectra.shape
    spacing = size // _PERIOD
    measures, powers = np.zeros((count, 3)), np.zeros(2 * size, np.float32)
    capped, whole = np.zeros(spacing * (2 * _SHIFTS + 1), np.float32), np.zeros(spacing + 2, np.float32)
    again = powers[size:]  # the spectrum is held twice, so that a comb may wrap around its edge
    for index in range(count):
        spectrum, total = spectra[index], np.float32(0)
        for n in range(size):
            powers[n] = spectrum[n].real ** 2 + spectrum[n].imag ** 2
            total += powers[n]
        for n in range(size):
            again[n] = powers[n]
        mean = total / size + _TINY
        cap = np.float32(_TONE_CAP * mean)
        for n in range(len(capped)):
            capped[n] = 0
        for n in range(len(whole)):
            whole[n] = 0
        for tone in range(-_TONES, _TONES + 1):
            if tone != 0:
                around = powers[((tone - _SHIFTS) * spacing - spacing // 2) % size :]
                for n in range(len(capped)):
                    capped[n] += min(around[n], cap)
        highest = 0
        for n in range(len(capped)):
            if capped[n] > capped[highest]:
                highest = n
        measures[index, 0] = capped[highest] / mean
        # The cap flattens a strong comb's top, so the offset is read from all 16 places without it.
        for tone in range(_PERIOD):
            around = powers[(tone * spacing - spacing // 2 - 1) % size :]
            for n in range(len(whole)):
                whole[n] += around[n]
        best = 1
        for n in range(2, spacing + 1):
            if whole[n] > whole[best]:
                best = n
        between = vertex(whole[best - 1] ** 0.5, whole[best] ** 0.5, whole[best + 1] ** 0.5)
        measures[index, 1] = whole[best] / mean
        measures[index, 2] = (best - 1 - spacing // 2 + between) / size
    return measures


@kernel
def _mixed_down(samples: ComplexArray, cycles: float, size: int) -> ComplexArray:
    """Without DC and this carrier offset, and followed by zeros up to `size`."""
    mixed, total = np.zeros(size, np.complex64), 0j
    for sample in samples:
        total += sample
    mean, turn, step = total / len(samples), 1 + 0j, cmath.exp(-2j * np.pi * cycles)
    for n in range(len(samples)):
        mixed[n] = (samples[n] - mean) * turn
        turn *= step
    return mixed


@kernel
def _best_match(matches: ComplexArray, mixed: ComplexArray, length: int) -> tuple[float, int, int, int]:
    """The highest normalised match, with its filter and its lag, and the advance that suits its echoes.

    Args:
        matches: (filters, size): the correlations of `mixed` with filters of unit energy.
        mixed: The samples that were searched.
        length: Of each filter.
    """
    energy, lags = np.zeros(len(mixed) + 1), len(mixed) - length
    for n in range(len(mixed)):
        energy[n + 1] = energy[n] + mixed[n].real ** 2 + mixed[n].imag ** 2
    scales, scores = np.zeros(lags, np.float32), np.zeros((len(matches), lags), np.float32)
    for n in range(lags):
        scales[n] = length / (energy[n + length] - energy[n] + 1e-9 * energy[-1] + _TINY)
    alias, lag, highest = 0, 0, np.float32(0)
    for each in range(len(matches)):
        for n in range(lags):
            scores[each, n] = (matches[each, n].real ** 2 + matches[each, n].imag ** 2) * scales[n]
            if scores[each, n] > highest:
                alias, lag, highest = each, n, scores[each, n]
    weakest, advance, least = max(5.0, 0.03 * scores[alias, lag]), 0, np.inf
    for tried in range(PREFIX + 1):
        cost = 0.0
        for n in range(max(lag - PREFIX, 0), min(lag + PREFIX + 1, lags)):
            cost += max(scores[alias, n] - weakest, 0.0) * _LEAKAGE[tried, n - lag + PREFIX]
        if cost < least:
            advance, least = tried, cost
    return scores[alias, lag], alias, lag, advance


@cache
def _matched_filters(setting: layout.Setting, size: int) -> ComplexArray:
    """(9, size) spectra of unit energy: for long training, shifted by each whole number of tones."""
    sent = numerology.modulate(layout.preamble(setting)[setting.training_rows :])[:-1]
    shifts = np.arange(-_SHIFTS, _SHIFTS + 1) / _PERIOD
    shifted = sent * np.exp(2j * np.pi * np.outer(shifts, np.arange(len(sent))))
    return fft.fft(shifted / np.linalg.norm(sent), size).conj().astype(np.complex64)


class Scanner:
    """Looks for one setting's preambles along a stream. Positions count the stream's samples.

    A score above the threshold opens a group of `HOPS` + 1 windows, whose best one is a candidate.

    Attributes:
        position: Of the first window that is not done with.
        due: How far the stream must have come before there can be another candidate.
    """

    _THRESHOLD = COMB_THRESHOLD
    _UNSETTLED_ROWS = 1
    _FIRST_BATCH, _LONGEST_BATCH_SAMPLES = 16, 8192

    def __init__(self, setting: layout.Setting) -> None:
        self.setting = setting
        self._length = window_samples(setting)
        self._hop = self._length // HOPS
        self.restart(0)

    def restart(self, position: int) -> None:
        """Forgets all windows, and lets the next one begin here."""
        self.position, self.due = position, position + 2 * self._length
        self._measures = _NO_MEASURES
        self._batch = self._FIRST_BATCH

    def scan(self, samples: ComplexArray, origin: int) -> None:
        """Scores some more windows of `samples`, which begin at `origin` and reach at least to `due`."""
        first = self.position + len(self._measures) * self._hop - origin
        stop = first + self._length + (self._batch - 1) * self._hop
        self._measures = np.concatenate([self._measures, self._measure(samples[first:stop])])
        self._batch = min(2 * self._batch, self._LONGEST_BATCH_SAMPLES // self._hop)
        self._skip(0)

    def candidate(self) -> Candidate | None:
        """If a whole group lies at `position`."""
        if len(self._measures) <= HOPS:
            return None
        best = int(self._measures[: HOPS + 1, 1].argmax())
        window = self.position + best * self._hop
        start, stop = self._search_range()
        return Candidate(window + start, window + stop, float(self._measures[best, 2]))

    def acquire(self, samples: ComplexArray, candidate: Candidate) -> Acquisition | None:
        """Looks for long training in a candidate's samples, at every offset that its comb allows."""
        length, size = ROW_SAMPLES * self.setting.training_rows, fft.next_fast_len(len(samples))
        mixed = _mixed_down(samples, candidate.cycles, size)
        matches = fft.ifft(fft.fft(mixed) * _matched_filters(self.setting, size), overwrite_x=True)
        score, alias, lag, advance = _best_match(matches, mixed[: len(samples)], length)
        if not score > MATCH_THRESHOLD:
            return None
        cycles = candidate.cycles + (alias - _SHIFTS) / _PERIOD
        return Acquisition(candidate.start + lag - length, cycles, advance, self._UNSETTLED_ROWS)

    def reject(self) -> None:
        """Goes on after the group."""
        self._skip(HOPS + 1)

    def _measure(self, samples: ComplexArray) -> FloatArray:
        """(windows, 3): the score, what picks the best of a group, and the carrier offset."""
        return _combs(fft.fft(_windows(samples, self._length), overwrite_x=True))

    def _search_range(self) -> tuple[int, int]:
        """Where long training may lie, from the start of a candidate's window."""
        return self._hop, 2 * ROW_SAMPLES * self.setting.training_rows + 3 * self._hop

    def _skip(self, windows: int) -> None:
        """Passes over so many windows, and then all that score too low."""
        (high,) = (self._measures[windows:, 0] > self._THRESHOLD).nonzero()
        done = windows + int(high[0]) if len(high) else len(self._measures)
        self._measures = self._measures[done:]
        self.position += done * self._hop
        self.due += done * self._hop


def _correlations(windows: ComplexArray, lag: int) -> ComplexArray:
    """Each window's normalised autocorrelation at this lag."""
    early, late = windows[:, :-lag], windows[:, lag:]
    return 2 * (late * early.conj()).sum(1) / ((power(early) + power(late)).sum(1) + np.float32(_TINY))


class RepeatScanner(Scanner):
    """Looks for the legacy long training alone: 128 samples whose halves agree.

    A tone or short training would agree with itself 16 samples on as well, which counts against a window.
    """

    _THRESHOLD = 0.6
    _UNSETTLED_ROWS = layout.LEGACY.training_rows

    def __init__(self) -> None:
        super().__init__(layout.LEGACY)

    def _measure(self, samples: ComplexArray) -> FloatArray:
        windows = _windows(samples, self._length)[:, : self._length]
        repeats = _correlations(windows, FFT_SIZE)
        scores = np.abs(repeats)
        high = scores > self._THRESHOLD
        if high.any():
            scores[high] -= np.abs(_correlations(windows[high], _PERIOD))
        return np.stack([scores, scores, np.angle(repeats) / (2 * np.pi * FFT_SIZE)], axis=1)

    def _search_range(self) -> tuple[int, int]:
        return -3 * self._hop, 2 * self._length
