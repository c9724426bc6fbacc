"""The array's pose and where its beams point, from the best beams of users whose places are known."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy.optimize import least_squares
from scipy.stats import rankdata, spearmanr

from semcom.array_types import FloatArray, IntArray
from semcom.beam.array import LinearArray

#: Of x, y, z and the boresight: the mean and the standard deviation with no hint, and a hint's error.
PRIOR_POSE = np.array([0, 0, 3.5, 90])
PRIOR_STD = np.array([0.5, 0.5, 3, 30])
HINT_ERROR = np.array([0.1, 0.1, 0.05, 1])
#: A fit that rises higher with no hint may be making up for an origin that is not the array's foot, as when
#: it is a GPS fix. It is then made again with this deviation of x and y, and a height that is held closer.
HIGH_M, ASTRAY_STD = 8.0, np.array([4, 4, 0.5, 30])
#: From which the fit starts.
BORESIGHTS_DEG = np.array([90.0, 45, 135, 0])
#: A beam's place in the fan is a polynomial of the sine, of this degree, and most likely a line.
DEGREE = 5
BEND_STD = 0.01  # of each coefficient above the line's, as a share of the beams
PLACE_ERROR_M = 0.12
LATER_STD_S = 0.1
SINES = np.linspace(-1, 1, 801)


@dataclass(frozen=True, eq=False)
class Fan:
    """An array's pose, and its beams as they spread from left to right."""

    array: LinearArray
    order: FloatArray  # each beam's place from left to right, or NaN
    curve: FloatArray  # Chebyshev coefficients, from a sine to a place
    later_s: float = 0.0  # by how much the beams fit the users better later on

    def z_score(self, points_m: FloatArray, beam: IntArray) -> FloatArray:
        """How far each beam is from the line to its point, in standard errors."""
        sine = self.array.sine_towards(points_m)
        reach_m = np.linalg.norm(points_m - self.array.position_m, axis=-1) + 0.1
        error = np.hypot(0.3, np.nanmax(self.order) / 2 * PLACE_ERROR_M * np.sqrt(1.01 - sine**2) / reach_m)
        return np.asarray(np.nan_to_num((self.order[beam] - chebval(sine, self.curve)) / error, nan=99))

    def loss(self, points_m: FloatArray, beam: IntArray) -> float:
        """Cauchy's, summed over the points."""
        return float(np.log1p((self.z_score(points_m, beam) / 2) ** 2).sum())

    def is_direct(self, points_m: FloatArray, beam: IntArray) -> np.ndarray:
        """Whether each beam points at its point."""
        return np.asarray(np.abs(self.z_score(points_m, beam)) < 2.5)

    def beam_deg(self, points_m: FloatArray, beam: IntArray) -> tuple[float | None, ...]:
        """On the curve, and off it as far as the samples show that beams stray from it.

        Each beam's mean offset is shrunk by s² / (s² + its own variance), as in empirical Bayes. s² is the
        variance of the beams' true offsets, from the median of their squares: that of χ² is 0.45.
        """
        near = np.abs(self.z_score(points_m, beam)) < 4
        offsets = (chebval(self.array.sine_towards(points_m), self.curve) - self.order[beam])[near]
        counts = np.bincount(beam[near], minlength=len(self.order))
        mean_offset = np.bincount(beam[near], offsets, len(counts)) / np.maximum(counts, 1)
        variance_of_mean = offsets.var() / np.maximum(counts, 1e-6)
        true_variance = max(np.median((mean_offset**2 / 0.45 - variance_of_mean)[counts > 0]), 0)
        places = self.order + mean_offset * true_variance / (true_variance + variance_of_mean)
        curve = np.maximum.accumulate(chebval(SINES, self.curve))
        angles = np.degrees(np.arcsin(np.interp(places, curve, SINES)))
        reached = (places > curve[0] - 0.7) & (places < curve[-1] + 0.7)
        return tuple(
            round(float(each), 2) if known else None for each, known in zip(angles, reached, strict=True)
        )


def aim(
    array: LinearArray,
    points_m: FloatArray,
    beam: IntArray,
    beams: int,
    hint: FloatArray,
    velocity_m_s: FloatArray | float = 0.0,
    astray: bool = False,
) -> Fan:
    """Fits the array's pose and the fan's curve to users at `points_m` (n, 3) and their best `beam` (n,).

    It minimises the Cauchy loss Σ log(1 + (z / scale)²) of `Fan.z_score`, since blocked users are outliers,
    with Gaussian priors on the pose and on the curve's bend. `hint` is x, y, z and the boresight, or NaN.
    With the users' velocities (n, 3), it also fits `Fan.later_s`. `astray` doubts the origin.
    """
    known = np.isfinite(hint)
    prior = np.where(known, hint, PRIOR_POSE)
    prior_std = np.where(known, HINT_ERROR, ASTRAY_STD if astray else PRIOR_STD)

    def at_pose(pose: FloatArray) -> LinearArray:
        return replace(array, position_m=tuple(pose[:3]), boresight_deg=float(pose[3]))

    def fit_from(boresight_deg: float) -> tuple[float, Fan]:
        """The cost and the fan. The unknowns are the pose's four values, the time, and the curve."""
        start = np.append(prior[:3], boresight_deg)
        order, middles = _order(at_pose(start).sine_towards(points_m), beam, beams)
        seen = np.isfinite(middles)
        if seen.sum() < 3:
            return np.inf, Fan(array, order, np.zeros(1))

        def fan(unknowns: FloatArray) -> Fan:
            return Fan(at_pose(unknowns[:4]), order, unknowns[5:], float(unknowns[4]))

        def residuals(unknowns: FloatArray, scale: float) -> FloatArray:
            pose, later_s, bend = unknowns[:4], unknowns[4], unknowns[7:]
            scaled = fan(unknowns).z_score(points_m + velocity_m_s * later_s, beam) / scale
            cauchy = np.sign(scaled) * np.sqrt(np.log1p(scaled**2))
            return np.concatenate(
                [cauchy, (pose - start) / prior_std, [later_s / LATER_STD_S], bend / (BEND_STD * beams)]
            )

        line = np.polyfit(middles[seen], order[seen], 1)[::-1]
        unknowns = np.concatenate([start, [0], line, np.zeros(DEGREE - 1)])
        for scale in (6, 2):
            fit = least_squares(residuals, unknowns, x_scale="jac", max_nfev=25, ftol=1e-5, args=(scale,))
            unknowns = fit.x
        return fit.cost, fan(unknowns)

    if known[3]:
        return fit_from(prior[3])[1]
    # Front and back look the same to a linear array, so it is taken to face its users.
    towards_users = np.angle(np.median(points_m[:, :2] - prior[:2], 0) @ (1, 1j))
    faces_away = np.cos(np.radians(BORESIGHTS_DEG) - towards_users) < 0
    fits = [fit_from(each) for each in np.where(faces_away, BORESIGHTS_DEG + 180, BORESIGHTS_DEG)]
    return min(fits, key=lambda each: each[0])[1]


def _order(sines: FloatArray, beam: IntArray, beams: int) -> tuple[FloatArray, FloatArray]:
    """Each beam's place in the fan, and its users' commonest sine.

    The place goes by number if beams count across the fan, or from its middle as in an FFT, in either
    direction. Otherwise it is the rank of the sine.
    """
    middles = np.array([_commonest(sines[beam == each]) for each in range(beams)])
    seen = np.isfinite(middles)
    ranks = rankdata(middles[seen])
    across = np.arange(beams)
    from_middle = (across + beams // 2) % beams
    for numbers in (across, from_middle, beams - 1 - across, beams - 1 - from_middle):
        if seen.sum() > 2 and spearmanr(numbers[seen], ranks)[0] > 0.7:
            return numbers.astype(np.float64), middles
    order = np.full(beams, np.nan)
    order[seen] = ranks
    return order, middles


def _commonest(sines: FloatArray) -> float:
    """The mode of a kernel density. NaN where they do not gather, as for a beam of reflections alone."""
    sines = sines[:: 1 + len(sines) // 300]
    density = np.exp(-(((sines[:, None] - sines) / 0.05) ** 2)).sum(1)
    return float(sines[density.argmax()]) if density.max(initial=0) > 1.5 else np.nan
