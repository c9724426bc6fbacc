"""From the samples of one burst to its cells, with the channel and the noise that each of them met.

The model of the cell in row t on subcarrier k is

    y = x (g[t] h[k] + r[t, k]) exp(j (phase + (rate - k slope) t)) + DC's leakage + noise,

where `tracker` fits the rotation and the common gain g, and `estimator` the response h and its change r.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from semcom.array_types import BoolArray, ComplexArray, FloatArray, IntArray
from semcom.modem.ofdm import equalisers, estimator, numerology, offsets, tracker
from semcom.modem.ofdm.detector import Acquisition
from semcom.modem.ofdm.layout import Grid
from semcom.modem.ofdm.numerology import (
    BINS,
    COLUMNS,
    FFT_SIZE,
    PILOT_COLUMNS,
    ROW_SAMPLES,
    power,
    turn_rows,
)

SLACK = 8  # samples after a burst that a slow clock may bring into its last FFT
ERASED_VARIANCE = 1e6  # of a symbol whose samples are missing

_LEAST_NOISE = 1e-9  # beside a signal of about 1
_OUTLIER = 5.0  # times the usual error, which the mean of four pilots' errors passes once in 300,000 rows
_NEGLIGIBLE = 0.01  # of the noise
_PILOTS = len(PILOT_COLUMNS)
_HARMLESS_DRIFT = 3.0  # samples, by which a window may slide within the prefix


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
    missing: BoolArray
    delay: float

    def equalised(self, rows: IntArray, spread: bool = False) -> equalisers.Equalised:
        """The data subcarriers of these rows."""
        if spread:
            equalised = equalisers.despread(self.cells, self.channel, self.variance, rows)
        else:  # the time at which the burst happened to be sampled is no part of the channel
            ramp = numerology.delay_ramp(-self.delay)
            equalised = equalisers.equalise(self.cells, self.channel, self.variance, rows, ramp)
        missing = self.missing[rows, None]
        if not np.count_nonzero(missing):
            return equalised
        symbols = np.where(missing, np.complex64(0), equalised.symbols)
        variance = np.where(missing, np.float32(ERASED_VARIANCE), equalised.variance)
        return equalisers.Equalised(symbols, equalised.gain, variance)

    def mean_power(self, row: int) -> float:
        """Of the channel in one row."""
        return _energy(self.channel[row]) / COLUMNS


class _Rows(NamedTuple):
    """A burst's rows, without the offsets that were known and the rotation that was fitted.

    Args:
        cells: (rows, 52).
        missing: (rows,).
        full_rows: Those that are known throughout, and that nothing has struck.
        noise: A first estimate of its variance.
        rotation: As fitted.
        middle: (rows,): the empty middle subcarrier, as the FFT gave it.
        phases: (rows,): all that a row has been turned by on subcarrier k is `phase + k slope`.
        slopes: (rows,).
    """

    cells: ComplexArray
    missing: BoolArray
    full_rows: IntArray
    noise: float
    rotation: tracker.Rotation
    middle: ComplexArray
    phases: FloatArray
    slopes: FloatArray


def _energy(values: ComplexArray) -> float:
    return float(np.vdot(values, values).real)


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
        self._left_out: BoolArray | None = None
        settled = head[found.unsettled_rows * ROW_SAMPLES :]
        self._dc = complex(settled.sum()) / len(settled)
        self.scale = math.sqrt(_energy(settled - self._dc) / len(settled)) or 1.0
        self._gain = 1 / (self.scale * math.sqrt(FFT_SIZE * numerology.SAMPLES_PER_SYMBOL))  # of each window
        self._response: estimator.Response | None = None  # from long training
        self._reference_row = 0.0  # the middle of that

    def fit_head(self, samples: ComplexArray, grid: Grid) -> Fit:
        """Takes the channel to stand still. `samples` begin with the burst, and reach `SLACK` past `grid`."""
        rows, response = self._steadied(samples, grid)
        channel = np.empty_like(rows.cells)
        channel[:] = response.values
        self._retune(rows, grid, channel)
        variance = np.full(len(channel), rows.noise, np.float32)
        return Fit(rows.cells, channel, variance, rows.noise, rows.missing, response.delay)

    def follow_fading(self, head: Fit, grid: Grid) -> Fit | None:
        """The same with a common gain that moves, if it does."""
        gain, freedom = _common_gain(
            _pilots(head.cells, grid), grid, head.channel[0], head.missing, head.noise
        )
        return head._replace(channel=head.channel * gain[:, None]) if freedom else None

    def fit_burst(self, samples: ComplexArray, grid: Grid) -> Fit:
        """With the arguments of `fit_head`.

        It fits once more if the offsets have smeared the cells, or without the rows that a pulse has struck.
        """
        fit, detuning = self._fit(samples, grid)
        struck = fit.variance > 2 * _OUTLIER * fit.noise
        struck[: grid.short_rows] = False
        if detuning < _NEGLIGIBLE * fit.noise and not np.count_nonzero(struck):
            return fit
        self._left_out = struck
        return self._fit(samples, grid)[0]._replace(missing=fit.missing)

    def _steadied(self, samples: ComplexArray, grid: Grid) -> tuple[_Rows, estimator.Response]:
        """Also gives the response of long training, which is measured the first time."""
        drift = -self._clock * ROW_SAMPLES * self._reference_row, self._clock * ROW_SAMPLES
        windows, phases, slopes, missing = offsets.cut_windows(
            samples, len(grid.known), self._advance, drift, self._dc, self._gain, self.cycles
        )
        missing[: self._unsettled_rows] = True
        if self._left_out is not None:
            missing |= self._left_out
        spectra = fft.fft(windows, overwrite_x=True)
        cells = spectra.take(BINS, axis=1)
        turn_rows(cells, phases, slopes)
        full_rows, training, noise = _sound_rows(cells, grid, missing)
        if self._response is None:
            count = len(full_rows)
            self._reference_row = sum(full_rows.tolist()) / count
            self._response = estimator.smooth_response(training.sum(0) / count, noise / count)

        values, reference = self._response.values, self._reference_row
        rotation = tracker.fit_rotation(cells, grid.known, values, missing, reference, noise)
        offsets.undo_rotation(cells, rotation, reference, phases, slopes)
        rows = _Rows(cells, missing, full_rows, noise, rotation, spectra[:, 0], phases, slopes)
        return rows, self._response

    def _fit(self, samples: ComplexArray, grid: Grid) -> tuple[Fit, float]:
        """Also gives the error in a cell that better tuning would have spared."""
        rows, first = self._steadied(samples, grid)
        cells, full_rows, noise = rows.cells, rows.full_rows, rows.noise
        pilots, change = _pilots(cells, grid), None
        training, _ = estimator.measure_rows(cells, grid.known, full_rows)
        if len(grid.full_rows) == grid.short_rows:  # long training is all there is to measure the response by
            response = estimator.smooth_response(training.sum(0) / len(training), noise / len(training))
            gain, gain_freedom = _common_gain(pilots, grid, response.values, rows.missing, noise)
        else:
            gain, gain_freedom = _common_gain(pilots, grid, first.values, rows.missing, noise)
            at_training = gain[full_rows]
            energy = max(_energy(at_training), _LEAST_NOISE)
            measured: ComplexArray = np.dot(at_training.conj(), training) / energy
            response = estimator.smooth_response(measured, noise / energy)
            misfit = training - at_training[:, None] * response.values
            change = estimator.follow_echoes(misfit, full_rows, len(cells), noise)
        channel = gain[:, None] * response.values
        if change:
            channel += change.values

        detuning, left = self._retune(rows, grid, channel)
        gain_share = gain_freedom / (_PILOTS * (len(cells) - grid.short_rows))
        errors = power(pilots - channel.take(PILOT_COLUMNS, axis=1)).sum(1) / (_PILOTS * (1 - gain_share))
        freedom = response.freedom
        if change:
            errors, freedom = errors - change.error, freedom + change.freedom
        present = grid.data_rows[~rows.missing[grid.data_rows]]
        variance, noise = _variances(left, training.size - freedom, errors, present, noise)
        variance += noise * (gain_share + response.freedom / training.size)
        if change:
            variance += change.error

        clock = rows.rotation.slope / tracker.SLOPE_PER_CLOCK
        self._clock += clock
        # A window that slides out of the prefix takes in a little of the neighbouring row.
        detuning += max(abs(clock) * len(cells) * ROW_SAMPLES - _HARMLESS_DRIFT, 0) / (10 * FFT_SIZE)
        return Fit(cells, channel, variance, noise, rows.missing, response.delay), detuning

    def _retune(self, rows: _Rows, grid: Grid, channel: ComplexArray) -> tuple[float, float]:
        """Corrects the carrier offset and the DC.

        Returns:
            The error that theirs has left in a cell, and the energy that `channel` leaves of the known rows.
        """
        turns, middle = (rows.phases, rows.slopes), rows.middle[~rows.missing]
        dc, leaked, left = offsets.fit_dc(
            rows.cells, grid.known, channel, rows.full_rows, turns, middle, self.cycles
        )
        cycles = rows.rotation.rate / (2 * np.pi * ROW_SAMPLES)
        self._dc, self.cycles = self._dc + dc / self._gain, self.cycles + cycles
        return leaked + (np.pi * FFT_SIZE * cycles) ** 2 / 3, left


def _sound_rows(cells: ComplexArray, grid: Grid, missing: BoolArray) -> tuple[IntArray, ComplexArray, float]:
    """The known rows that nothing has struck, the channel plus noise in them, and the noise variance."""
    rows = grid.full_rows
    gaps = missing[rows]
    if 0 < np.count_nonzero(gaps) < len(rows):
        rows = rows[~gaps]
    training, each_noise = estimator.measure_rows(cells, grid.known, rows)
    noises = each_noise.tolist()
    limit = _OUTLIER * sorted(noises)[len(noises) // 2]
    if max(noises) > limit:
        sound = each_noise <= limit
        rows, training, noises = rows[sound], training[sound], [each for each in noises if each <= limit]
    return rows, training, sum(noises) / len(noises) + _LEAST_NOISE


def _pilots(cells: ComplexArray, grid: Grid) -> ComplexArray:
    """(rows, 4): the channel plus noise on the pilots' subcarriers."""
    return cells.take(PILOT_COLUMNS, axis=1) * grid.known.take(PILOT_COLUMNS, axis=1).conj()


def _common_gain(
    pilots: ComplexArray, grid: Grid, response: ComplexArray, missing: BoolArray, noise: float
) -> tuple[ComplexArray, float]:
    """(rows,) from the pilots, and how many complex numbers were fitted."""
    expected = response[PILOT_COLUMNS]
    energy = max(_energy(expected), _LEAST_NOISE)
    measured = pilots[grid.short_rows :] @ (expected.conj() / energy)
    gaps = missing[grid.short_rows :]
    if 0 < np.count_nonzero(gaps) < len(gaps):
        measured[gaps] = np.interp(gaps.nonzero()[0], (~gaps).nonzero()[0], measured[~gaps])
    gain = np.ones(len(pilots), np.complex64)
    gain[grid.short_rows :], freedom = tracker.follow_gain(measured, noise / energy)
    return gain, freedom


def _variances(
    left: float, freedom: float, pilot_errors: FloatArray, data_rows: IntArray, rough_noise: float
) -> tuple[FloatArray, float]:
    """The noise variance of each row, and of the burst.

    It is pooled over the known rows and the pilots. If the pilots are clearly worse, as when an amplifier
    distorts the payload, they count alone. A row whose pilots stand out keeps its own figure.

    Args:
        left: The energy that the channel leaves of the known rows.
        freedom: Their cells, less the complex numbers that were fitted to them.
        pilot_errors: (rows,): the mean power of what it leaves of each row's pilots.
        data_rows: Those with no other known cells, whose samples are there.
        rough_noise: A first estimate.
    """
    errors = pilot_errors[data_rows]
    limit = _OUTLIER * (max(rough_noise, _median(errors)) if len(errors) else rough_noise)
    usual = errors[errors <= limit]
    in_pilots, pilots = _PILOTS * float(usual.sum()), _PILOTS * len(usual)
    noise = (left + in_pilots) / max(freedom + pilots, 1.0)
    if in_pilots > noise * (pilots + 3 * math.sqrt(pilots)):
        noise = in_pilots / pilots
    noise = max(noise, _LEAST_NOISE)
    return np.where(pilot_errors > limit, pilot_errors, noise).astype(np.float32), noise
