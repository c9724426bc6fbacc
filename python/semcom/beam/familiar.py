"""What a model was trained on. A network cannot tell: it is as sure far from its data as amid it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.errors import require

#: How far from the places of training a model still holds: this share of their extent, within these limits.
MARGIN_SHARE, MIN_MARGIN_M, MARGIN_M = 0.25, 3.0, 10.0
MAX_PLACES = 256
#: The same for a box's centre, as a share of the image, and for the strongest power of a sweep.
BOX_MARGIN, POWER_MARGIN_DB = 0.15, 10.0
#: Features are unfamiliar if over this share of them is further from its range than that range is wide.
STRANGE_SHARE = 0.25
#: Where only the positions' mean and standard deviation are known, they reached so many of those each way.
DEVIATIONS = 4.0
#: Where only a quiet link's powers are known, sweeps were so far below and above them.
AROUND_QUIET_DB = (-40.0, 20.0)

Rectangle = tuple[float, ...]  # the least x and y, then the greatest


@dataclass(frozen=True)
class Familiar:
    """A card's `familiar`. What is left empty is not checked."""

    places_m: tuple[Rectangle, ...] = ()  # which together hold every position
    margin_m: float = MARGIN_M
    box_centres: tuple[Rectangle, ...] = ()  # one for each camera
    strongest_db: tuple[float, ...] = ()  # the least and the greatest of a sweep's strongest power
    features: tuple[tuple[float, ...], ...] = ()  # the least of each feature, then the greatest of each
    fewest_powers: int = 0  # of Set B, in a report

    def __post_init__(self) -> None:
        for name in ("places_m", "box_centres"):
            rectangles = np.array(getattr(self, name), np.float64).reshape(-1, 4)
            require(np.isfinite(rectangles).all(), f"{name} must be finite")
            object.__setattr__(self, name, tuple(map(tuple, rectangles.round(3).tolist())))
        object.__setattr__(self, "strongest_db", tuple(round(float(each), 1) for each in self.strongest_db))
        require(len(self.strongest_db) in (0, 2), "strongest_db is the least and the greatest")
        ranges = np.array(self.features, np.float64).reshape(2, -1)
        object.__setattr__(self, "features", tuple(map(tuple, ranges.tolist())) if ranges.size else ())
        object.__setattr__(self, "fewest_powers", int(self.fewest_powers))
        require(self.margin_m >= 0, "margin_m must be 0 or more")

    def outside(
        self,
        position_m: FloatArray,
        box: FloatArray | None,
        powers: FloatArray | None,
        features: FloatArray | None = None,
    ) -> NDArray[np.bool_]:
        """For each user, whether anything known of it is unlike all of training.

        Args:
            position_m: (users, 3), with NaN for what is missing, as in the others.
            box: (users, cameras, 4).
            powers: (users, beams), linear.
            features: (users, features).
        """
        outside = np.zeros(len(position_m), bool)
        if self.places_m:
            outside |= _distances(position_m[:, None, :2], self.places_m).min(1) > self.margin_m
        if self.box_centres and box is not None:
            centres = (box[..., :2] + box[..., 2:]) / 2
            outside |= (_distances(centres, self.box_centres) > BOX_MARGIN).any(1)
        if self.strongest_db and powers is not None:
            level_db, (least_db, greatest_db) = strongest_db(powers), self.strongest_db
            outside |= (level_db < least_db - POWER_MARGIN_DB) | (level_db > greatest_db + POWER_MARGIN_DB)
        if self.fewest_powers:
            outside |= (0 if powers is None else np.isfinite(powers).sum(1)) < self.fewest_powers
        if self.features and features is not None:
            least, greatest = np.array(self.features)
            width = greatest - least + 1e-6 * np.abs(greatest)
            strange = (features < least - width) | (features > greatest + width)
            outside |= strange.mean(1) > STRANGE_SHARE
        return outside


def strongest_db(powers: FloatArray) -> FloatArray:
    """Of each sweep. NaN for one with no power at all, which says nothing of the receiver's gain."""
    strongest = np.fmax.reduce(powers, 1)
    return np.asarray(10 * np.log10(np.where(strongest > 0, strongest, np.nan)))


def places_of(position_m: FloatArray) -> dict[str, Any]:
    """`places_m` and `margin_m`: a rectangle around the positions in each cell of a grid."""
    from scipy.spatial import KDTree

    points = np.unique(position_m[np.isfinite(position_m[:, :2]).all(1), :2], axis=0).astype(np.float64)
    if not len(points):
        return {}
    margin_m = float(np.clip(MARGIN_SHARE * np.hypot(*np.ptp(points, axis=0)), MIN_MARGIN_M, MARGIN_M))
    if len(points) > 1:  # a sparse survey also covers what lies between its points
        margin_m = max(margin_m, 2 * float(np.quantile(KDTree(points).query(points, [2])[0], 0.9)))
    cell_m = margin_m
    while len(np.unique(points // cell_m, axis=0)) > MAX_PLACES:
        cell_m *= 2
    cell = np.unique(points // cell_m, axis=0, return_inverse=True)[1].ravel()
    groups = (points[cell == each] for each in range(cell.max() + 1))
    return {"places_m": [(*each.min(0), *each.max(0)) for each in groups], "margin_m": round(margin_m, 2)}


def places_in(weights: Mapping[str, NDArray[Any]], array_m: tuple[float, ...]) -> list[Rectangle]:
    """From how a network scales positions. A `track` network takes them from the array, at `array_m`."""
    located = [
        name.removesuffix("location.running_var") for name in weights if "location.running_var" in name
    ]
    if located:
        centre = weights[f"{located[0]}centre"][:2] + weights[f"{located[0]}location.running_mean"][:2]
        deviation = np.sqrt(weights[f"{located[0]}location.running_var"][:2])
    else:
        centre, scale = weights["scaler.mean"][:2] + array_m[:2], weights["scaler.scale"][:2]
        deviation = 1 / np.where(scale > 0, scale, np.inf)
    return [(*(centre - DEVIATIONS * deviation), *(centre + DEVIATIONS * deviation))]


def box_centres_in(weights: Mapping[str, NDArray[Any]], cameras: int) -> list[Rectangle]:
    """A `track` network keeps the quantiles of each camera's features, which begin with the box's centre."""
    centres = [each[:2] for each in np.split(weights["scaler.knots"], cameras)]
    return [(*each[:, 0], *each[:, -1]) for each in centres]


def _distances(points: FloatArray, rectangles: tuple[Rectangle, ...]) -> FloatArray:
    corners = np.array(rectangles)
    beyond = np.maximum(np.maximum(corners[:, :2] - points, points - corners[:, 2:]), 0)
    return np.asarray(np.hypot(beyond[..., 0], beyond[..., 1]))
