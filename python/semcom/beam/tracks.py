"""How a site's users have moved along a line of beams, and so where another will be.

The angle to a user does not change evenly: it is fastest abreast of the array, and traffic brakes and starts
at the same places. So the recorded moments that are most like the present one, in place and in recent moves,
tell how far off a straight extrapolation will be. That is a robust locally weighted regression [1]:

    error of the straight line = b0 + b'(features - present features),      of which b0 is wanted

It reads no position, so a poor GPS does it no harm, and it serves any latency.

[1] Cleveland, "Robust Locally Weighted Regression and Smoothing Scatterplots"
"""

from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.beam_graph import Steps
from semcom.errors import require

MAX_ROWS, NEAREST = 8000, 150
LAGS_S = np.array([0.1, 0.3, 0.6, 1.0])  # over which the recent moves are taken
SLOPE = 1  # the lag of the straight line
YOUNG_S = 0.6  # until which a user's age is a feature, as its moves are still cut short
#: By how much two moments may differ and be alike: in place and in each move, as shares of the codebook,
PLACE_SCALE, MOVE_SCALES = 0.047, np.array([0.14, 0.06, 0.11, 0.22])
AGE_SCALE_S = 0.15  # and in age
RIDGE = np.diag([0.02, 1, *np.ones(len(LAGS_S)), 0.6])  # on b0, and on the place, the moves and the age


class Move(NamedTuple):
    beams: float
    error_beams: float  # the mean size of its error
    evidence: float  # how many recorded moments are like the present one


class Tracks:
    """Recorded passes, one after another.

    Args:
        stored: Shape (rows, 2): the seconds since a row's pass began, and its lobe's centre in beams.
        beams: The codebook's size.
    """

    def __init__(self, stored: FloatArray, beams: int) -> None:
        require(
            stored.ndim == 2
            and stored.shape[1] == 2
            and 0 < len(stored) <= MAX_ROWS
            and ((stored >= 0) & (stored < (1e6, beams))).all()
            and stored[0, 0] == 0,
            "its tracks do not fit the card",
        )
        self.stored, self._beams = stored, beams
        age_s, place = stored.T.astype(np.float64)
        passage = np.cumsum(age_s == 0) - 1
        length_s = np.maximum.reduceat(age_s, np.flatnonzero(age_s == 0))
        self._time_s = (np.cumsum(length_s + 1) - length_s)[passage] + age_s
        self._left_s, self._place = length_s[passage] - age_s, np.unwrap(place, period=beams)
        self._features, self._speed = self._described(self._time_s, self._place, self._time_s, age_s)
        scales = [beams * PLACE_SCALE, *beams * MOVE_SCALES, AGE_SCALE_S]
        self._scales = np.array(scales)
        self._scaled = self._features / self._scales
        self._squares = (self._scaled**2).sum(1)
        self._units = np.array([scales[0], *np.ones(len(LAGS_S)), scales[-1]])  # of the regression

    @classmethod
    def of(cls, centres: FloatArray, steps: Steps, beams: int) -> "Tracks | None":
        """From each sweep's centre in beams, and the steps between the sweeps. None if there are none."""
        following = dict(
            zip(steps.earlier.tolist(), zip(steps.later.tolist(), steps.time_s, strict=True), strict=True)
        )
        rows = []
        for row in np.setdiff1d(steps.earlier, steps.later)[:: 1 + len(following) // MAX_ROWS].tolist():
            rows.append((age_s := 0.0, centres[row]))
            while row in following:
                row, time_s = following[row]
                rows.append((age_s := age_s + time_s, centres[row]))
        return cls(np.array(rows[:MAX_ROWS], np.float32), beams) if rows else None

    def step_beams(self, share: float) -> float:
        """The move from one recorded sweep to the next that this share of all such moves stay within."""
        steps = np.abs(np.diff(self._place))[self.stored[1:, 0] > 0]
        return float(np.quantile(steps, share)) if len(steps) else 0.0

    def move(self, age_s: FloatArray, place: FloatArray, ahead_s: float) -> Move | None:
        """How far a user will go. None if no recorded pass lasted so long.

        Args:
            age_s: How long it had been followed in each of its slots, as far back as `LAGS_S` reach.
            place: Its lobe's centre in each, in beams, unwrapped.
            ahead_s: The time in which it moves.
        """
        (present,), (speed,) = self._described(age_s, place, age_s[-1:], age_s[-1:])
        rows = np.flatnonzero(self._left_s > ahead_s - 1e-4)
        if not len(rows):
            return None
        scaled = present / self._scales
        apart = (self._squares - 2 * self._scaled @ scaled + scaled @ scaled)[rows]
        nearest = np.argpartition(apart, min(NEAREST, len(rows) - 1))[:NEAREST]
        rows, likeness = rows[nearest], (1 + apart[nearest] / 3) ** -2.5
        later = np.interp(self._time_s[rows] + ahead_s, self._time_s, self._place)
        wanted = later - self._place[rows] - self._speed[rows] * ahead_s
        terms = np.column_stack([np.ones(len(rows)), (self._features[rows] - present) / self._units])
        usual_beams, weights = 0.4 + 2.5 * ahead_s, likeness  # the error where nothing is alike
        for _ in range(2):
            weighted = terms.T * weights
            fit = np.linalg.solve(weighted @ terms + RIDGE, weighted @ wanted)
            errors = wanted - terms @ fit
            weights = likeness / (1 + (errors / usual_beams) ** 2)
        error = (likeness @ np.minimum(np.abs(errors), 4 * usual_beams) + usual_beams) / (likeness.sum() + 1)
        return Move(float(speed * ahead_s + fit[0]), float(error), float(likeness.sum()))

    def _described(
        self, time_s: FloatArray, place: FloatArray, at_s: FloatArray, age_s: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The features of some moments of a course, and its straight line's speed in beams a second."""
        now, back_s = np.interp(at_s, time_s, place), np.minimum(age_s[:, None], LAGS_S)
        moves = now[:, None] - np.interp(at_s[:, None] - back_s, time_s, place)
        features = np.column_stack([(now + 0.5) % self._beams, moves, np.minimum(age_s, YOUNG_S)])
        return features, moves[:, SLOPE] / np.maximum(back_s[:, SLOPE], LAGS_S[0])
