"""From the samples of one burst to its cells, with the channel and the noise that each of them met.

The model of the cell in row t on subcarrier k is

    y = x (g[t] h[k] + r[t, k]) exp(j (phase + (rate - k slope) t)) + DC's leakage + noise,

where `tracker` fits the rotation and the common gain g, and `estimator` the response h and its change r.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.modem.ofdm import estimator, numerology, spreading, tracker
from semcom.modem.ofdm.detector import Acquisition
from semcom.modem.ofdm.layout import Grid
from semcom.modem.ofdm.numerology import (
    BINS,
    DATA_COLUMNS,
    FFT_SIZE,
    PILOT_COLUMNS,
    PREFIX,
    ROW_SAMPLES,
    SUBCARRIERS,
    phasors,
    power,
)

SLACK = 8  # samples after a burst that a slow clock may bring into its last FFT
ERASED_VARIANCE = 1e6  # of a symbol whose samples are missing

_LEAST_NOISE = 1e-9  # beside a signal of about 1
_OUTLIER = 5.0  # times the usual error, which the mean of four pilots' errors passes once in 300,000 rows
_GAP = 16  # exact zeros in a row, which are taken for missing samples
_NEGLIGIBLE = 0.01  # of the noise
_PILOTS = len(PILOT_COLUMNS)
_WINDOW = np.arange(FFT_SIZE)


class Fit(NamedTuple):
    """A burst's rows with their rotation taken out, at a scale where the channel's power is about 1.

    Args:
        cells: (rows, 52) as received.
        channel: (rows, 52).
        variance: (rows,) of a cell's error, with that of the channel's estimate.
        noise: The variance of the noise alone.
        missing: (rows,) whether a row's samples are missing, or not to be trusted.
        delay: Of the strongest path, in samples.
    """

    cells: ComplexArray
    channel: ComplexArray
    variance: FloatArray
    noise: float
    missing: IntArray
    delay: float

    def equalised(self, rows: IntArray, spread: bool = False) -> spreading.Equalised:
        """The data subcarriers of these rows."""
        cells, channel = self.cells[rows][:, DATA_COLUMNS], self.channel[rows][:, DATA_COLUMNS]
        equaliser = spreading.despread if spread else spreading.equalise
        symbols, gain, variance = equaliser(cells, channel, self.variance[rows, None])
        if not spread:  # the time at which the burst happened to be sampled is no part of the channel
            gain = gain * numerology.delayed(-self.delay)[DATA_COLUMNS]
        missing = self.missing[rows, None]
        if missing.any():
            symbols = np.where(missing, np.complex64(0), symbols)
            variance = np.where(missing, np.float32(ERASED_VARIANCE), variance)
        return spreading.Equalised(symbols, gain, variance)


class _Spectra(NamedTuple):
    bins: ComplexArray  # (rows, 64), without the carrier offset and the DC that were known
    turns: ComplexArray  # (rows,), which took that offset out from row to row
    aligned: ComplexArray  # (52,) or (rows, 52), which will take out each window's delay
    missing: IntArray  # (rows,)


def _median(values: FloatArray) -> float:
    return float(np.sort(values)[len(values) // 2])


class Demodulator:
    """Fits one burst, first to the end of its header and then as a whole. Each fit tunes the next.

    Args:
        head: The samples from the burst's start to the end of its header.
        found: What the detector knows of it.

    Attributes:
        scale: The amplitude in the samples of a channel of 1 in a `Fit`.
        cycles: The carrier offset, in cycles a sample.
    """

    def __init__(self, head: ComplexArray, found: Acquisition) -> None:
        self.cycles, self._advance, self._clock = found.cycles, found.advance, 0.0
        self._unsettled_rows = found.unsettled_rows
        settled = head[found.unsettled_rows * ROW_SAMPLES :]
        self._dc = complex(settled.mean())
        self.scale = math.sqrt(float(power(settled - np.complex64(self._dc)).mean())) or 1.0
        self._response: estimator.Response | None = None
        self._reference_row = 0.0  # at which the first response was measured
        self._detuning = 0.0  # the error that the last fit's tuning left in a cell, as a share of the noise

    def fit_head(self, samples: ComplexArray, grid: Grid) -> Fit:
        """`samples` begin with the burst, and reach `SLACK` beyond the rows of `grid`."""
        return self._fit(samples, grid)

    def fit_burst(self, samples: ComplexArray, grid: Grid) -> Fit:
        """Likewise. It fits once more if the offsets turn out to have smeared the cells."""
        fit = self._fit(samples, grid)
        return self._fit(samples, grid) if self._detuning > _NEGLIGIBLE else fit

    def _transform(self, samples: ComplexArray, rows: int) -> _Spectra:
        starts = np.arange(rows) * ROW_SAMPLES + (PREFIX - self._advance)
        drift = self._clock * ROW_SAMPLES * (np.arange(rows) - self._reference_row)
        moved = np.clip(starts + np.rint(drift).astype(int), 0, len(samples) - FFT_SIZE)
        size = samples.itemsize
        every = np.ndarray((len(samples) - FFT_SIZE + 1, FFT_SIZE), samples.dtype, samples, 0, (size, size))
        windows = every[moved]
        missing = np.zeros(rows, bool)
        if not windows[:, ::_GAP].all():
            missing = ~windows.reshape(rows, -1, _GAP).any(2).all(1)
        missing[: self._unsettled_rows] = True
        windows -= np.complex64(self._dc)
        windows *= self._mixer()
        turns = np.exp(-2j * np.pi * self.cycles * moved).astype(np.complex64)
        spectra = fft.fft(windows, overwrite_x=True)
        spectra *= turns[:, None]
        late = self._advance + drift - (moved - starts) if self._clock else float(self._advance)
        return _Spectra(spectra, turns, numerology.delayed(-late), missing)

    def _mixer(self) -> ComplexArray:
        """(64,): takes the carrier offset and the scale out of one window."""
        gain = 1 / (self.scale * math.sqrt(FFT_SIZE * numerology.SAMPLES_PER_SYMBOL))
        return phasors(-2 * np.pi * self.cycles * _WINDOW) * np.float32(gain)

    def _fit(self, samples: ComplexArray, grid: Grid) -> Fit:
        rows, first_fit = len(grid.known), self._response is None
        spectra, turns, aligned, missing = self._transform(samples, rows)
        cells = spectra[:, BINS] * aligned
        seen = cells * grid.known.conj()  # the channel plus noise, wherever a cell is known
        full_rows, noise = _sound_rows(seen, grid.full_rows, missing)
        if self._response is None:
            self._reference_row = float(full_rows.mean())
            self._response = estimator.smooth_response(seen[full_rows].mean(0), noise / len(full_rows))
        first = self._response

        times = np.arange(rows) - self._reference_row
        rotation = _fit_rotation(seen, grid, first.values, missing, times, noise)
        rates = (rotation.slope * SUBCARRIERS - rotation.rate).astype(np.float32)
        steadied = phasors(np.multiply.outer(times.astype(np.float32), rates) - np.float32(rotation.phase))
        cells *= steadied
        seen *= steadied

        response, change = first, None
        gain, gain_freedom = _common_gain(seen, grid, first.values, missing, noise)
        if not first_fit:
            energy = max(float(power(gain[full_rows]).sum()), _LEAST_NOISE)
            measured = gain[full_rows].conj() @ seen[full_rows] / np.float32(energy)
            response = estimator.smooth_response(measured, noise / energy)
            gain, gain_freedom = _common_gain(seen, grid, response.values, missing, noise)
        channel = gain[:, None] * response.values
        if len(full_rows) > grid.short_rows:  # there is more than long training to follow the echoes by
            change = estimator.follow_echoes(seen[full_rows] - channel[full_rows], full_rows, rows, noise)
        if change:
            channel += change.values

        misfit = seen[full_rows] - channel[full_rows]
        pilot_errors = power((seen - channel)[:, PILOT_COLUMNS]).sum(1) / _PILOTS
        gain_share = gain_freedom / (_PILOTS * (rows - grid.short_rows))
        freedom = response.freedom + (change.freedom if change else 0.0)
        variance, noise = _variances(misfit, freedom, pilot_errors / (1 - gain_share), grid.data_rows, noise)
        variance += noise * (gain_share + response.freedom / misfit.size)
        if change:
            variance += change.error.astype(np.float32)

        # DC is fitted to the empty middle subcarrier, and to what the channel leaves of the known rows.
        leak = fft.fft(self._mixer())
        pattern = (leak[BINS] * aligned * steadied)[full_rows] * grid.known[full_rows].conj()
        pattern *= turns[full_rows, None]
        middle = np.where(missing, 0, leak[0] * turns)
        weight = np.vdot(pattern, pattern).real + np.vdot(middle, middle).real
        dc_error = complex(np.vdot(pattern, misfit) + np.vdot(middle, spectra[:, 0])) / float(weight)
        leaked = abs(dc_error) ** 2 * float(power(leak[BINS]).mean())
        self._retune(rotation, dc_error, leaked, rows, noise, first_fit)
        return Fit(cells, channel, variance, noise, missing, response.delay)

    def _retune(
        self, rotation: tracker.Rotation, dc: complex, leaked: float, rows: int, noise: float, head: bool
    ) -> None:
        """Takes on what a fit has found. A header is too short to tell the clock."""
        cycles, clock = rotation.rate / (2 * np.pi * ROW_SAMPLES), rotation.slope / tracker.SLOPE_PER_CLOCK
        self._dc += dc
        self.cycles += cycles
        if not head:
            self._clock += clock
        between_subcarriers = (np.pi * FFT_SIZE * cycles) ** 2 / 3
        out_of_prefix = max(abs(clock) * rows * ROW_SAMPLES - 1.5, 0) / (10 * FFT_SIZE)
        self._detuning = (between_subcarriers + out_of_prefix + leaked) / noise


def _sound_rows(seen: ComplexArray, full_rows: IntArray, missing: IntArray) -> tuple[IntArray, float]:
    """The known rows that nothing has struck, and the noise variance in them."""
    present = full_rows[~missing[full_rows]]
    rows = present if len(present) else full_rows
    noises = estimator.row_noise(seen[rows]) + _LEAST_NOISE
    sound = noises <= _OUTLIER * _median(noises)
    return rows[sound], float(noises[sound].mean())


def _fit_rotation(
    seen: ComplexArray, grid: Grid, response: ComplexArray, missing: IntArray, times: FloatArray, noise: float
) -> tracker.Rotation:
    matches = seen @ (response.conj()[:, None] * tracker.BANDS)
    weights = power(grid.known) @ (power(response)[:, None] * tracker.BANDS) + np.float32(_LEAST_NOISE)
    matches[missing], weights[missing] = 0, _LEAST_NOISE
    return tracker.fit_rotation(matches, weights, times, noise)


def _common_gain(
    seen: ComplexArray, grid: Grid, response: ComplexArray, missing: IntArray, noise: float
) -> tuple[ComplexArray, float]:
    """(rows,) from the pilots, and how many complex numbers were fitted."""
    at_pilots = response[PILOT_COLUMNS]
    energy = max(float(np.vdot(at_pilots, at_pilots).real), _LEAST_NOISE)
    measured = seen[grid.short_rows :, PILOT_COLUMNS] @ (at_pilots.conj() / np.float32(energy))
    gaps = missing[grid.short_rows :]
    if gaps.any() and not gaps.all():
        measured[gaps] = np.interp(gaps.nonzero()[0], (~gaps).nonzero()[0], measured[~gaps])
    gain = np.ones(len(seen), np.complex64)
    gain[grid.short_rows :], freedom = tracker.follow_gain(measured, noise / energy)
    return gain, freedom


def _variances(
    misfit: ComplexArray, freedom: float, pilot_errors: FloatArray, data_rows: IntArray, rough_noise: float
) -> tuple[FloatArray, float]:
    """The noise variance of each row, and of the burst.

    It is pooled over the known rows and the pilots. If the pilots are clearly worse, as when an amplifier
    distorts the payload, they count alone. A row whose pilots stand out keeps its own figure.

    Args:
        misfit: (count, 52): what the channel leaves of the known rows.
        freedom: How many complex numbers were fitted to those.
        pilot_errors: (rows,): the mean power of what it leaves of each row's pilots.
        data_rows: Those with no other known cells.
        rough_noise: A first estimate.
    """
    errors = pilot_errors[data_rows]
    limit = _OUTLIER * max(rough_noise, _median(errors))
    usual = errors[errors <= limit]
    in_pilots, pilots = _PILOTS * float(usual.sum()), _PILOTS * len(usual)
    noise = (float(np.vdot(misfit, misfit).real) + in_pilots) / max(misfit.size - freedom + pilots, 1.0)
    if in_pilots > noise * (pilots + 3 * math.sqrt(pilots)):
        noise = in_pilots / pilots
    noise = max(noise, _LEAST_NOISE)
    return np.where(pilot_errors > limit, pilot_errors, noise).astype(np.float32), noise
