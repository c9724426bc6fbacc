"""The posterior over beam pattern and angle bin of a user's strongest path. Powers are in dB.

It is a Rao-Blackwellised point-mass filter [1]. A cell is one candidate pattern and one angle bin, and has a
probability w. Given the cell, the reading y of beam b is linear in the level x = (gain, fade):

    y = mean_db[cell, b] + h'x + e,      h = (1, slope[cell, b]),      e of variance R = spread_db[cell, b]^2

So each cell carries a Kalman filter [2] of x, with covariance P. The gain is the slow difference between the
probes' level and the patterns', and the fade is the fast one. Readings have the tails of Student's t, with
nu degrees of freedom, as in [3]. Each updates every cell, the strongest first:

    innovation    v = y - mean_db - h'x,      of variance S = h'Ph + R
    surprise      q = 1 + v^2 / (nu S)
    probability   w <- w (q^(-(nu + 1) / 2) / sqrt(S) + outlier density),      then normalised
    inflation     P <- qP for the strongest reading, and R <- qR for the others;  S is then taken again
    update        K = Ph / S,      x <- x + Kv,      P <- P - K(Ph)'

The inflation is this project's own approximation. It takes a surprise in the strongest reading for a change
of level, and one in a weaker reading for another path. At the end of a slot the cells' filters are merged
into one, by their moments, and the angle bins' probabilities go to the `MotionFilter`, which gives the next
slot's prior. A probe is valued by its probability of being the best, and by its expected improvement [4].

[1] Šmídl and Gašperin, "Rao-Blackwellized point mass filter for reliable state estimation"
[2] Kalman, "A New Approach to Linear Filtering and Prediction Problems"
[3] Roth, Özkan and Gustafsson, "A Student's t filter for heavy tailed process and measurement noise"
[4] Jones, Schonlau and Welch, "Efficient Global Optimization of Expensive Black-Box Functions"
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from semcom.array_types import FloatArray
from semcom.beam.control.motion import MotionFilter
from semcom.beam.control.neighbours import Neighbours
from semcom.beam.control.tuning import Tuning
from semcom.beam.control.walk import Walk
from semcom.beam.patterns import DEPTH_DB, BeamPatterns

DRAWS = 192  # of a whole sweep, from the posterior
MAX_READINGS = 5  # the strongest of a sweep say all that it does
UNKNOWN_GAIN_DB = 30.0  # the deviation of a gain of which nothing is known
NEW_PATH_GAIN_DB = 3.0  # and of another path's from the last one's, where patterns were measured
BEATEN = 0.1  # the likelihood that the best beam reads less than another
LOBE_DB = 6.0  # under the peak
#: A first reading this far under or over all that a site's sweeps held is in another unit.
UNDER_SWEEPS_DB, OVER_SWEEPS_DB = 3.0, 6.0

_QUANTILES = (np.arange(DRAWS) + 0.5) / DRAWS

Reading = tuple[int, float]  # a beam, and its power


class Cells(NamedTuple):
    """The w, x and P of the equations. Each has the shape (patterns, bins)."""

    probability: FloatArray
    gain_db: FloatArray
    fade_db: FloatArray
    gain_variance: FloatArray
    covariance: FloatArray
    fade_variance: FloatArray


class ProbeValues(NamedTuple):
    """Each has the shape (beams,), and is 0 for a beam that has been read in this slot."""

    probability_best: FloatArray
    expected_improvement_db: FloatArray  # over the slot's strongest reading


class Belief:
    """In each slot: `begin_slot`, then `update` as readings come, or `update_unheard`, then `end_slot`."""

    def __init__(self, patterns: BeamPatterns, neighbours: Neighbours, tuning: Tuning) -> None:
        self._patterns, self._neighbours, self._tuning = patterns, neighbours, tuning
        self._motion = MotionFilter(patterns, tuning) if patterns.moves_hz is None else Walk(patterns, tuning)
        self._pattern_pdf = np.full(len(patterns.mean_db), 1 / len(patterns.mean_db))
        self._gain_db: float | None = None  # until the first reading
        self._gain_variance = UNKNOWN_GAIN_DB**2
        self._fade_db = 0.0
        self._updates: list[tuple[Reading, Cells]] = []  # this slot's, in order

    def begin_slot(self, predicted: FloatArray | None, is_new: bool, elapsed_s: float) -> None:
        """Moves on by a slot.

        Args:
            predicted: Each beam's predicted probability, shape (beams,). None if predictions have stopped.
            is_new: Whether that prediction has come since the last slot.
            elapsed_s: The time since the last slot began.
        """
        self._set_prior(self._motion.predict(predicted, is_new, elapsed_s))
        self.update({})

    def update(self, powers_db: Mapping[int, float]) -> None:
        """Makes it the posterior given these readings, which are all of the slot's so far, by beam."""
        readings = self._most_informative(powers_db)
        if readings and self._gain_db is None:
            self._start_gain(readings[0][1])
        # A further probe mostly leaves the stronger readings as they were, and so their updates too.
        kept = 0
        while kept < min(len(self._updates), len(readings)) and self._updates[kept][0] == readings[kept]:
            kept += 1
        del self._updates[kept:]
        cells = self._updates[-1][1] if self._updates else self._prior_cells()
        for reading in readings[kept:]:
            cells = self._updated(cells, reading, is_strongest=not self._updates)
            self._updates.append((reading, cells))
        if self._patterns.moves_hz is not None and len(readings) > 1:  # a cell's beam is its best
            probability = cells.probability.copy()
            probability[0, [beam for beam in powers_db if beam != readings[0][0]]] *= BEATEN
            cells = cells._replace(probability=probability / probability.sum())
        self._powers_db, self._cells = powers_db, cells

    def update_unheard(self, powers_db: Mapping[int, float]) -> None:
        """In place of `update` where these beams heard only noise: the path is elsewhere, or hidden."""
        patterns = self._patterns
        under_peak_db = patterns.mean_db[..., list(powers_db)].max(2) - patterns.peak_db
        self.update({})
        probability = self._prior * (1 - self._tuning.unheard_penalty * 10 ** (under_peak_db / 20))
        self._cells = self._cells._replace(probability=probability / probability.sum())

    def switch_path(self, beam: int) -> None:
        """Moves the prior to this beam, on which a probe has found a stronger path. `update` must follow."""
        if isinstance(self._motion, Walk):  # whose prior holds every path
            return
        patterns = self._patterns
        under_peak_db = patterns.mean_db[..., beam] - patterns.peak_db
        cubed_gain = 10 ** (under_peak_db * 0.3)  # narrower than the lobe, since this beam read best
        self._set_prior(self._motion.restart_at(self._pattern_pdf @ cubed_gain))
        self._gain_variance += (NEW_PATH_GAIN_DB if patterns.measured else UNKNOWN_GAIN_DB) ** 2

    def end_slot(self) -> None:
        """Carries what the readings showed into the next slot."""
        cells, tuning = self._cells, self._tuning
        self._motion.correct(cells.probability.sum(0))
        self._pattern_pdf = cells.probability.sum(1) + tuning.min_pattern_probability
        self._pattern_pdf /= self._pattern_pdf.sum()
        if self._gain_db is None:
            return

        def expected(values: FloatArray) -> float:
            return float((cells.probability * values).sum())

        drift_db = tuning.measured_drift_db if self._patterns.measured else tuning.gain_drift_db
        self._gain_db = expected(cells.gain_db)
        self._gain_variance = expected(cells.gain_variance + (cells.gain_db - self._gain_db) ** 2)
        self._gain_variance += drift_db**2
        self._fade_db = tuning.fade_correlation * expected(cells.fade_db)

    def probe_values(self) -> ProbeValues:
        """By stratified sampling of what a whole sweep would read now. The draws are fixed, not random."""
        patterns, cells = self._patterns, self._cells
        values = ProbeValues(np.zeros(patterns.beams), np.zeros(patterns.beams))
        on_a_line = patterns.moves_hz is None
        if not on_a_line:  # each cell is a best beam
            values.probability_best[:] = cells.probability[0]
            values.probability_best[list(self._powers_db)] = 0
        counts = np.bincount(cells.probability.cumsum().searchsorted(_QUANTILES))  # the draws of each cell
        drawn = counts.nonzero()[0]
        at, counts = np.unravel_index(drawn, cells.probability.shape), counts[drawn]
        means_db = patterns.mean_db[at] + patterns.slope[at] * cells.fade_db[at][:, None]
        means_db += cells.gain_db[at][:, None]
        in_a_lobe = (means_db > means_db.max(1, keepdims=True) - LOBE_DB).any(0)
        in_a_lobe[list(self._powers_db)] = False
        beams = in_a_lobe.nonzero()[0]
        if not len(beams):
            return values
        spread_db = self._tuning.draw_spread * patterns.spread_db[at].take(beams, 1)
        sweeps_db = spread_db.repeat(counts, 0) * _normal_draws(patterns.beams)[:, : len(beams)]
        sweeps_db += means_db.take(beams, 1).repeat(counts, 0)  # (DRAWS, len(beams))
        to_beat_db = max(self._powers_db.values()) if self._powers_db else sweeps_db.min() - 1
        improvement_db = np.maximum(sweeps_db - to_beat_db, 0)
        if on_a_line:
            winners = improvement_db.argmax(1)
            winners = winners[improvement_db[np.arange(DRAWS), winners] > 0]
            values.probability_best[beams] = np.bincount(winners, minlength=len(beams)) / DRAWS
        values.expected_improvement_db[beams] = improvement_db.mean(0)
        return values

    def beam_ahead(self, ahead_s: float, predicted: FloatArray | None) -> int | None:
        """The beam to hold so long after the slot that has ended. None if the path will hardly have moved.

        Args:
            ahead_s: The latency.
            predicted: Each beam's probability at that moment, shape (beams,), if it has been predicted.
        """
        pdf, tuning = self._motion.ahead(ahead_s, predicted), self._tuning
        if pdf is None:
            return None
        wins, loss_db = _prospects(self._patterns, int(self._pattern_pdf.argmax()), tuning.softness_db)
        if isinstance(self._motion, Walk):  # whose bins are the beams, and which has used the prediction
            return int((pdf - tuning.loss_weight * pdf @ loss_db).argmax())
        odds = pdf @ wins
        if predicted is not None:
            odds *= (predicted + tuning.min_prior) ** tuning.ahead_exponent
        return int((odds / odds.sum() - tuning.loss_weight * pdf @ loss_db).argmax())

    def wants_test(self, followed: int, predicted: int) -> bool:
        """Whether the predicted beam has lain so far from the followed one that it is to be probed now."""
        apart_beams = self._neighbours.distances(followed)[predicted]
        return isinstance(self._motion, MotionFilter) and self._motion.doubt.wants_test(apart_beams)

    def lobe(self, beam: int, within_db: float = LOBE_DB) -> NDArray[np.bool_]:
        """Which beams hear a path that this one points at, within so much of the best. Shape (beams,)."""
        return _lobe(self._patterns, int(self._pattern_pdf.argmax()), beam, within_db)

    def _set_prior(self, angle_pdf: FloatArray) -> None:
        self._prior = self._pattern_pdf[:, None] * angle_pdf
        self._updates.clear()

    def _prior_cells(self) -> Cells:
        zeros = np.zeros(self._prior.shape)
        return Cells(
            probability=self._prior,
            gain_db=zeros + (self._gain_db or 0.0),
            fade_db=zeros + self._fade_db,
            gain_variance=zeros + self._gain_variance,
            covariance=zeros,
            fade_variance=zeros + (self._tuning.fade_innovation * self._patterns.fade_db) ** 2,
        )

    def _updated(self, cells: Cells, reading: Reading, is_strongest: bool) -> Cells:
        """The equations at the top of this file, for one reading."""
        (beam, power_db), patterns, tuning = reading, self._patterns, self._tuning
        probability, gain_db, fade_db, gain_variance, covariance, fade_variance = cells
        slope, noise_variance = patterns.slope[..., beam], patterns.spread_db[..., beam] ** 2

        innovation_db = power_db - patterns.mean_db[..., beam] - gain_db - slope * fade_db
        gain_cross = gain_variance + covariance * slope  # these two are Ph
        fade_cross = covariance + fade_variance * slope
        variance = gain_cross + fade_cross * slope + noise_variance

        nu = tuning.degrees_of_freedom
        surprise = 1 + innovation_db * innovation_db / (nu * variance)
        outlier_density = tuning.strongest_outlier_density if is_strongest else tuning.outlier_density
        probability = probability * (surprise ** (-(nu + 1) / 2) / np.sqrt(variance) + outlier_density)

        if is_strongest:
            gain_variance, fade_variance = gain_variance * surprise, fade_variance * surprise
            covariance = covariance * surprise
            gain_cross, fade_cross = gain_cross * surprise, fade_cross * surprise
            variance = (variance - noise_variance) * surprise + noise_variance
        else:
            variance = variance + noise_variance * (surprise - 1)

        kalman_gain, kalman_fade = gain_cross / variance, fade_cross / variance  # these two are K
        return Cells(
            probability=probability / probability.sum(),
            gain_db=gain_db + kalman_gain * innovation_db,
            fade_db=fade_db + kalman_fade * innovation_db,
            gain_variance=gain_variance - kalman_gain * gain_cross,
            covariance=covariance - kalman_gain * fade_cross,
            fade_variance=fade_variance - kalman_fade * fade_cross,
        )

    def _most_informative(self, powers_db: Mapping[int, float]) -> list[Reading]:
        """The strongest readings, in order. While the lobes' width is open, the strongest and its neighbours:
        the peaks of two paths alone would pass for one wide lobe."""
        readings = sorted(powers_db.items(), key=lambda reading: -reading[1])
        if not readings or self._patterns.measured:
            return readings[:MAX_READINGS]
        best, best_db = readings[0]
        if len(readings) > MAX_READINGS and len(self._pattern_pdf) > 1:
            distances = self._neighbours.distances(best)
            readings.sort(key=lambda reading: distances[reading[0]])
        # A computed pattern cannot tell how deep a null is.
        return [(beam, max(power_db, best_db - DEPTH_DB)) for beam, power_db in readings[:MAX_READINGS]]

    def _start_gain(self, power_db: float) -> None:
        """A power that the site's sweeps could have held is taken to be in their unit."""
        patterns = self._patterns
        lowest_db = patterns.mean_db.min() - UNDER_SWEEPS_DB
        if patterns.measured and lowest_db < power_db < patterns.peak_db.max() + OVER_SWEEPS_DB:
            self._gain_db, self._gain_variance = 0.0, self._tuning.first_gain_db**2
        else:
            self._gain_db = power_db - float(patterns.peak_db.mean())


@lru_cache(4096)
def _lobe(patterns: BeamPatterns, pattern: int, beam: int, within_db: float) -> NDArray[np.bool_]:
    sweep_db = patterns.mean_db[pattern, patterns.aims[beam]]
    lobe = sweep_db >= max(sweep_db.max() - within_db, (sweep_db.max() + sweep_db.min()) / 2)
    lobe[beam] = True
    return np.asarray(lobe)


@lru_cache(4)
def _prospects(patterns: BeamPatterns, pattern: int, softness_db: float) -> tuple[FloatArray, FloatArray]:
    """Each beam's probability of being the best in each bin, and its loss there, shape (bins, beams)."""
    loss_db = patterns.peak_db[pattern, :, None] - patterns.mean_db[pattern]
    odds = np.exp(-np.minimum(loss_db / softness_db, 30))
    return odds / odds.sum(1, keepdims=True), loss_db


@lru_cache(4)
def _normal_draws(beams: int) -> FloatArray:
    """Normal quantiles, in another order for each beam. Shape (DRAWS, beams)."""
    return np.random.default_rng(0).permuted(np.tile(ndtri(_QUANTILES)[:, None], beams), axis=0)
