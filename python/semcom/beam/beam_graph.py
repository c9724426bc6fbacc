"""Which beams are neighbours, learnt from a site's sweeps, where their indices do not tell.

That is so on a planar array, for pairs of transmit and receive beams, and in a shuffled codebook. A user's
state is then its best beam, and the sweeps show what each state reads, and how often it gives way to another.
"""

from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray, IntArray

SMOOTH_DB = 6.0  # a change of best beam is smooth if both beams are so near the top, before and after it
GAP_DB = 3.0  # and crosses a gap if a beam between their indices is so much weaker than both
FAR_BEAMS = 7  # or if they lie further apart than this, as a shallow pattern shows no dip
#: Reflections make such gaps too, but fewer than a shuffled codebook, and not of one stride as a grid does.
SHUFFLED_SHARE, GRID_SHARE = 0.65, 0.04  # of the smooth changes
STRIDE_SHARE, MIN_PAIRS = 0.4, 3  # of the pairs of beams with a gap, which a grid's commonest stride has
#: Narrow beams make few changes smooth, so all changes are heard too. A shuffled codebook has hardly more of
#: them between adjacent indices than chance gives, and a grid has a stride that stands out from its like.
ADJACENT_SHARE, MIN_STRIDES = 0.15, 5
KINSHIP = (
    10.0  # a sweep counts for another beam than its best by that one's share of the power, to this power
)
PRIOR_SWEEPS = 0.3  # the weight of knowing nothing of a state
UNKNOWN_DB, LEAST_SPREAD_DB = 6.0, 0.4


class Steps(NamedTuple):
    """Pairs of one user's sweeps, the second straight after the first. An item for each pair."""

    earlier: IntArray  # rows of the sweeps
    later: IntArray
    time_s: FloatArray  # from one to the other

    def among(self, kept: np.ndarray) -> "Steps":
        """Those between kept sweeps, which are numbered anew."""
        both, row = kept[self.earlier] & kept[self.later], np.cumsum(kept) - 1
        return Steps(row[self.earlier[both]], row[self.later[both]], self.time_s[both])


def is_line(power_db: FloatArray, steps: Steps) -> bool:
    """Whether a user who passes from one beam to another passes those whose indices lie between."""
    beams, best = power_db.shape[1], power_db.argmax(1)
    changed = best[steps.earlier] != best[steps.later]
    earlier, later = steps.earlier[changed], steps.later[changed]
    left, reached = best[earlier], best[later]
    top_db = power_db.max(1)
    smooth = (power_db[earlier, reached] > top_db[earlier] - SMOOTH_DB) & (
        power_db[later, left] > top_db[later] - SMOOTH_DB
    )
    midway_db, rows = (power_db[earlier] + power_db[later]) / 2, np.arange(len(left))
    first = np.where((reached - left) % beams <= beams // 2, left, reached)  # the short way round the ring
    apart = (left + reached - 2 * first) % beams
    between = (np.arange(beams) - first[:, None]) % beams <= apart[:, None]
    weaker_db = np.minimum(midway_db[rows, left], midway_db[rows, reached])
    dips = np.where(between, midway_db, np.inf).min(1) < weaker_db - GAP_DB
    gaps = smooth & (dips | (apart > FAR_BEAMS))
    if _has_a_row_length(left, reached, beams):
        return False
    strides = _strides(left[gaps], reached[gaps], beams)
    if strides.sum() < MIN_PAIRS:
        return True
    if strides.max() >= max(STRIDE_SHARE * strides.sum(), MIN_PAIRS):
        return bool(gaps.sum() < GRID_SHARE * smooth.sum())
    in_order = np.mean(apart == 1) > 2 / (beams - 1) + ADJACENT_SHARE
    return bool(in_order or gaps.sum() < SHUFFLED_SHARE * smooth.sum())


def _strides(left: IntArray, reached: IntArray, beams: int) -> IntArray:
    """Item n is how many different pairs of beams among these changes have indices n apart."""
    lower, upper = np.unique(np.sort([left, reached], 0), axis=1)
    return np.bincount(upper - lower, minlength=beams)


def _has_a_row_length(left: IntArray, reached: IntArray, beams: int) -> bool:
    """Whether one stride that divides the codebook stands out, among users too slow to skip a beam."""
    strides, taken = _strides(left, reached, beams), np.bincount(np.abs(left - reached), minlength=beams)
    return any(
        2 * strides[2] < strides[1]
        and strides[n] >= max(MIN_STRIDES, strides[n - 1], strides[n + 1], 4 * strides[n - 2])
        and taken[n] >= GRID_SHARE * len(left)
        for n in range(4, beams // 2 + 1)
        if beams % n == 0
    )


def tables(power_db: FloatArray, steps: Steps) -> FloatArray:
    """As `BeamPatterns.stored` gives them, shape (5, beams, beams)."""
    top_db = power_db.max(1, keepdims=True)
    shape_db = power_db - top_db
    weights = 10 ** (KINSHIP * shape_db / 10)
    mean_db, spread_db = _moments(weights, shape_db, UNKNOWN_DB)
    level_db, fade_db = _moments(weights, top_db, float(top_db.std()))
    np.fill_diagonal(mean_db, 0)
    np.fill_diagonal(spread_db, LEAST_SPREAD_DB)
    ones = np.ones(mean_db.shape)
    moves_hz = _moves_hz(power_db.argmax(1), steps, mean_db)
    return np.stack([mean_db + level_db, ones, spread_db, fade_db * ones, moves_hz])


def _moments(weights: FloatArray, values_db: FloatArray, unknown_db: float) -> tuple[FloatArray, FloatArray]:
    """The mean and the deviation of each column in each state. A rare state's are those of all values."""
    usual_db, total = values_db.mean(), weights.sum(0)[:, None] + PRIOR_SWEEPS
    mean_db = weights.T @ (values_db - usual_db) / total
    squares = (weights.T @ (values_db - usual_db) ** 2 + PRIOR_SWEEPS * unknown_db**2) / total
    return usual_db + mean_db, np.sqrt(np.maximum(squares - mean_db**2, 0) + LEAST_SPREAD_DB**2)


def _moves_hz(best: IntArray, steps: Steps, shape_db: FloatArray) -> FloatArray:
    """How often a second each state (a row) gives way to each other. One move more goes by their overlap."""
    beams = len(shape_db)
    moves = 10 ** (np.maximum(shape_db, shape_db.T) / 5)
    np.fill_diagonal(moves, 0)
    moves /= moves.sum(1, keepdims=True)
    np.add.at(moves, (best[steps.earlier], best[steps.later]), 1)
    np.fill_diagonal(moves, 0)
    stay_s = np.bincount(best[steps.earlier], steps.time_s, beams) + 2 * np.median(steps.time_s)
    return np.asarray(moves / stay_s[:, None])
