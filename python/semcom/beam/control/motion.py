"""The user's angle and its speed from one slot to the next, from predictions and the belief's posteriors.

It is a point-mass filter [1] with a nearly constant velocity: p(s, a) is the probability of speed s and
angle bin a. The bins lie on a ring, so each convolution (*) over them is a product of spectra. In each slot:

    turn      p(s, a) <- sum over s' of T(s | s') p(s', a)
    move      p(s, a) <- (L(s) + m) (p(s, a - s) * jitter) + m (p(s, a - d) * blur)
    jump      p(s, a) <- p(s, a) + jump_probability p(s) r(a)
    place     p(s, a) <- p(s, a) r(a - offset)^(t corrected_exponent) r(a)^(sqrt(t) raw_exponent)
    correct   p(s, a) <- p(s, a) posterior(a) / prior(a),      once the slot's probes have been read

r is the prediction's density over the bins, d is how far its centre has moved, L(s) is the likelihood of
that move at speed s, and m is `MISMATCH`. With no new prediction, L is 1, the term in d is left out, and so
is "place".

A prediction's error lasts for many slots, as a GPS offset does. So its change counts in full, through L,
but its place is nearly the same evidence in every slot, and counts only as a fractional power [2]. The
offset is a running mean of how far the posterior's centre has lain from the prediction's. The
`Doubt` that such misses raise widens L, and lowers the trust t.

[1] Bucy and Senne, "Digital synthesis of non-linear filters"
[2] Bhattacharya, Pati and Yang, "Bayesian fractional posteriors"
"""

from functools import lru_cache

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.beam.control.doubt import Doubt
from semcom.beam.control.forecast import Course, Forecast
from semcom.beam.control.tuning import Tuning
from semcom.beam.patterns import BeamPatterns

#: In beams a slot, closer together where slow.
SPEEDS = 0.8 * np.sinh(np.linspace(-2.4, 2.4, 33))
MISMATCH = 0.03  # the weight of evidence that has nothing to do with the path that is followed
ROUGHNESS_GAIN = 0.15  # of the running mean of how much the predicted speed changes


class MotionFilter:
    """In each slot: `predict`, perhaps `restart_at`, then `correct`. Densities have the shape (bins,)."""

    def __init__(self, patterns: BeamPatterns, tuning: Tuning) -> None:
        self._aims, self._bins, self._tuning = patterns.aims, patterns.bins, tuning
        gaps = np.diff(np.sort(patterns.aims))
        self._bins_per_beam = max(float(np.median(gaps)), 1.0) if len(gaps) else 1.0
        self._lags = (np.arange(self._bins) + self._bins // 2) % self._bins - self._bins // 2
        lags_beams = self._lags / self._bins_per_beam
        self._blur = _spectrum(_student_t(lags_beams / tuning.blur_beams, 3))
        self._tails = _spectrum((1 + (lags_beams / tuning.tail_beams) ** 2) ** -1.5)
        self._jitter = _spectrum(_student_t(lags_beams / tuning.jitter_beams, 3))
        self._centre_window = np.exp(-((lags_beams / tuning.centre_window_beams) ** 2))
        self._speed_prior = _normalised(np.gradient(SPEEDS) / (1 + SPEEDS**2))  # Cauchy's
        self._joint_pdf: FloatArray | None = None  # p, of shape (speeds, bins)
        self._offset_bins = self._elapsed_s = 0.0
        self._forecast = Forecast(patterns, self._bins_per_beam, tuning)
        self.doubt = Doubt(tuning, patterns.measured and not patterns.outrun)
        # Of the last prediction:
        self._predicted: FloatArray | None = None
        self._is_new = False
        self._slots_since = 0
        self._centre: float | None = None
        self._speed = 0.0
        self._roughness = tuning.first_roughness

    def predict(self, predicted: FloatArray | None, is_new: bool, elapsed_s: float) -> FloatArray:
        """Moves on by a slot, and returns the angle's prior. The arguments are `Belief.begin_slot`'s."""
        self._elapsed_s, self._predicted = elapsed_s, predicted
        self._is_new = is_new and predicted is not None
        self._slots_since += 1
        predicted_pdf = np.full(self._bins, 1 / self._bins)
        if predicted is not None:
            predicted_spectrum = self._spread_over_bins(predicted)
            predicted_pdf = self._pdf(predicted_spectrum)
        speed_likelihood, moved_bins = np.ones(len(SPEEDS)), 0.0
        if self._is_new:
            speed_likelihood, moved_bins = self._observe_move(predicted_pdf)
        if self._joint_pdf is None:
            return self._keep((self._speed_prior * (speed_likelihood + MISMATCH))[:, None] * predicted_pdf)
        joint_pdf = self._moved(self._joint_pdf, speed_likelihood, moved_bins)
        speed_pdf = 0.5 * (joint_pdf.sum(1) + joint_pdf.sum() * self._speed_prior)
        joint_pdf += self._tuning.jump_probability * speed_pdf[:, None] * predicted_pdf
        if self._is_new:
            corrected_pdf = self._pdf(predicted_spectrum * self._shift(self._offset_bins))
            tuning, trust = self._tuning, self.doubt.trust
            joint_pdf *= corrected_pdf ** (trust * tuning.corrected_exponent)
            joint_pdf *= predicted_pdf ** (trust**0.5 * tuning.raw_exponent)
        return self._keep(joint_pdf)

    def restart_at(self, weights: FloatArray) -> FloatArray:
        """Moves to the bins that have weight, where another path has been found. Returns the new prior."""
        assert self._joint_pdf is not None
        speed_pdf = 0.5 * (self._joint_pdf.sum(1) + self._speed_prior)
        return self._keep(MISMATCH * self._joint_pdf + speed_pdf[:, None] * _normalised(weights))

    def correct(self, posterior: FloatArray) -> None:
        """Takes the density of the angle after the slot's probes."""
        assert self._joint_pdf is not None
        self._joint_pdf = self._joint_pdf * (posterior / np.maximum(self._prior, 1e-300))
        centre = self._centre_of(posterior)
        self._forecast.add(self._elapsed_s, centre / self._bins_per_beam, self._predicted)
        if not self._is_new or self._centre is None:
            return
        offset_bins = self._bins_between(self._centre, centre)
        if abs(offset_bins) > self._tuning.max_offset_beams * self._bins_per_beam:
            self._offset_bins = 0.0  # it follows another path than the predicted one
        else:
            self._offset_bins += self._tuning.offset_gain * (offset_bins - self._offset_bins)
            self.doubt.add(abs(offset_bins) / self._bins_per_beam)

    def ahead(self, ahead_s: float, predicted: FloatArray | None) -> FloatArray | None:
        """The `Forecast`'s density so much later, given any prediction for then."""
        assert self._joint_pdf is not None
        speed_pdf = _normalised(self._joint_pdf.sum(1))
        speed = float(SPEEDS @ speed_pdf)
        deviation = float((SPEEDS - speed) ** 2 @ speed_pdf) ** 0.5
        course = Course(speed, deviation, self._offset_bins / self._bins_per_beam, self._roughness)
        return self._forecast.density(course, ahead_s, predicted)

    def _keep(self, joint_weights: FloatArray) -> FloatArray:
        self._joint_pdf = _normalised(joint_weights)
        self._prior: FloatArray = self._joint_pdf.sum(0)
        return self._prior

    def _spread_over_bins(self, predicted: FloatArray) -> ComplexArray:
        """The spectrum of r. What the prediction leaves unlisted goes to the tails."""
        tail_share = max(self._tuning.tail_share, 1 - predicted.sum())
        spectrum = np.fft.rfft(np.bincount(self._aims, predicted + 1e-9, self._bins))
        return np.asarray(spectrum * ((1 - tail_share) * self._blur + tail_share * self._tails))

    def _moved(self, joint_pdf: FloatArray, speed_likelihood: FloatArray, moved_bins: float) -> FloatArray:
        """The steps "turn" and "move": at its own speed, or as far as the prediction leapt after a gap."""
        turns = _speed_transitions(self._tuning.speed_change, self._tuning.relative_speed_change)
        moves = _speed_shifts(self._bins, self._bins_per_beam) * self._jitter
        moves *= (speed_likelihood + MISMATCH)[:, None]
        if self._is_new:
            moves += MISMATCH * self._shift(moved_bins) * self._blur
        return np.asarray(np.maximum(np.fft.irfft(np.fft.rfft(turns @ joint_pdf) * moves, self._bins), 0))

    def _observe_move(self, predicted_pdf: FloatArray) -> tuple[FloatArray, float]:
        """L and d. The more the predicted speed has jumped about, the wider is L."""
        last_centre, self._centre = self._centre, self._centre_of(predicted_pdf)
        slots, self._slots_since = self._slots_since, 0
        if last_centre is None:
            return np.ones(len(SPEEDS)), 0.0
        moved_bins = self._bins_between(last_centre, self._centre)
        speed = moved_bins / self._bins_per_beam / slots
        error = self._tuning.speed_error + self._tuning.roughness_weight * self._roughness
        change = min(abs(speed - self._speed), 3 * error)  # so that one leap is soon forgotten
        self._roughness += ROUGHNESS_GAIN * (change - self._roughness)
        self._speed = speed
        self.doubt.weigh(self._roughness)
        return _student_t((SPEEDS - speed) / (error + self.doubt.speed_error), 3), moved_bins

    def _centre_of(self, pdf: FloatArray) -> float:
        """The mean bin of the cluster around the likeliest."""
        peak = int(pdf.argmax())
        cluster = pdf.take(peak + self._lags, mode="wrap") * self._centre_window
        return peak + float(cluster @ self._lags / cluster.sum())

    def _shift(self, bins: float) -> ComplexArray:
        """The spectrum of a move by so many bins."""
        return np.exp(-2j * np.pi * bins / self._bins * np.arange(self._bins // 2 + 1))

    def _bins_between(self, start: float, end: float) -> float:
        return (end - start + self._bins / 2) % self._bins - self._bins / 2

    def _pdf(self, spectrum: ComplexArray) -> FloatArray:
        return _normalised(np.maximum(np.fft.irfft(spectrum, self._bins), 1e-12))


def _student_t(x: FloatArray, degrees_of_freedom: int) -> FloatArray:
    """Its density, scaled to 1 at 0."""
    return np.asarray((1 + x**2 / degrees_of_freedom) ** (-(degrees_of_freedom + 1) / 2))


def _normalised(weights: FloatArray) -> FloatArray:
    return np.asarray(weights / weights.sum())


def _spectrum(kernel: FloatArray) -> FloatArray:
    """Of a symmetric kernel."""
    return np.asarray(np.fft.rfft(_normalised(kernel)).real)


@lru_cache(8)
def _speed_shifts(bins: int, bins_per_beam: float) -> ComplexArray:
    """The spectrum of each speed's move in a slot, shared between the two nearest bins."""
    whole, part = np.divmod(SPEEDS[:, None] * bins_per_beam, 1)
    one_bin = np.exp(-2j * np.pi * np.arange(bins // 2 + 1) / bins)
    return np.asarray(one_bin**whole * (1 - part + part * one_bin))


@lru_cache(8)
def _speed_transitions(change: float, relative_change: float) -> FloatArray:
    """T, from each speed (a column) to each. A fast user's speed changes more."""
    scaled = (SPEEDS[:, None] - SPEEDS) / (change + relative_change * np.abs(SPEEDS))
    transitions = np.gradient(SPEEDS)[:, None] * _student_t(scaled, 4)
    return np.asarray(transitions / transitions.sum(0))
