"""The street's vehicles, followed from one sighting to the next."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.methods.scene.finders import VehicleFinder
from semcom.beam.methods.scene.search import VEHICLE_COST
from semcom.beam.methods.scene.silhouettes import KIND, SPREAD, SUPPORT, WAY, X, Y
from semcom.site.street import StreetLayout

#: A followed vehicle's columns, after those of one that was just found. SPREAD is that of its filtered x.
SPEED, COVARIANCE, SPEED_VARIANCE, SEEN_S, UNSEEN_S, DRIFT, ACCELERATION = range(6, 13)
COLUMNS = 13
#: The power of random acceleration, in m²/s³.
RESTLESSNESS = 1.4
FIRST_SPEED_SPREAD_M_S = 3.0
MIN_SPREAD_M = 0.08
MAX_UNSEEN_S = 2.5
GATE = 14.0


class VehicleFilter:
    """A Kalman filter along the street for each vehicle. A hidden one rolls on while the finder allows."""

    def __init__(self, street: StreetLayout, finder: VehicleFinder) -> None:
        self._street, self._finder = street, finder
        self.reset()

    def reset(self) -> None:
        self._vehicles, self._time_s = np.zeros((0, COLUMNS)), -math.inf
        self._found = np.zeros((0, 6))

    @property
    def last_found(self) -> tuple[float, FloatArray]:
        """The time of the last sighting, and its vehicles as the finder gave them."""
        return self._time_s, self._found

    def backdate(self, earlier_s: float) -> None:
        """What was last seen has turned out to be so much older."""
        self._time_s -= earlier_s

    def at(self, time_s: float) -> FloatArray:
        """The vehicles as they should be at a time, a row each."""
        elapsed = time_s - self._time_s
        now = self._vehicles[self._vehicles[:, UNSEEN_S] + elapsed <= MAX_UNSEEN_S]
        if len(now) and elapsed:
            noise = RESTLESSNESS * abs(elapsed)
            variance = now[:, SPREAD] ** 2 + elapsed * (
                2 * now[:, COVARIANCE] + elapsed * now[:, SPEED_VARIANCE]
            )
            now[:, SPREAD] = np.sqrt(np.maximum(variance, 0) + noise * elapsed**2 / 3)
            now[:, COVARIANCE] += elapsed * (now[:, SPEED_VARIANCE] + noise / 2)
            now[:, SPEED_VARIANCE] += noise
            now[:, X] += elapsed * now[:, SPEED]
            now[:, UNSEEN_S] += elapsed
        return now

    def see(self, time_s: float, instant: Instant) -> None:
        """What the cameras saw at `time_s`. It is passed over if that is no newer than the last."""
        if time_s <= self._time_s:
            return
        known, elapsed = self.at(time_s), min(time_s - self._time_s, MAX_UNSEEN_S)
        found, possible = self._finder.find(instant, known)
        found[:, SPREAD] = np.hypot(found[:, SPREAD], MIN_SPREAD_M)

        old, new = self._pairs(known, found)
        unpaired, is_fresh = possible & (known[:, SUPPORT] > VEHICLE_COST), np.ones(len(found), bool)
        unpaired[old] = is_fresh[new] = False
        parts = [self._updated(known[old], found[new], elapsed)]
        hidden = known[unpaired]
        if len(hidden):
            parts.append(hidden[~self._overlaps(hidden, found).any(1)])
        if len(new) < len(found):
            fresh = np.zeros((len(found) - len(new), COLUMNS))
            fresh[:, :6] = found[is_fresh]
            fresh[:, SPEED] = self._street.lane_speed_m_s[self._street.lane(fresh[:, Y])]
            fresh[:, SPEED_VARIANCE] = FIRST_SPEED_SPREAD_M_S**2
            parts.append(fresh)
        self._vehicles = np.concatenate(parts)
        self._time_s, self._found = time_s, found

    def _pairs(self, known: FloatArray, found: FloatArray) -> tuple[np.ndarray, np.ndarray]:
        a, b = known[:, None], found[None]
        cost = (a[..., X] - b[..., X]) ** 2 / (a[..., SPREAD] ** 2 + b[..., SPREAD] ** 2 + 0.1)
        cost += (a[..., Y] - b[..., Y]) ** 2 * 2 + GATE * (
            (a[..., KIND] != b[..., KIND]) | (a[..., WAY] != b[..., WAY])
        )
        old, new = linear_sum_assignment(np.minimum(cost, GATE))
        near = cost[old, new] < GATE
        return old[near], new[near]

    def _overlaps(self, a: FloatArray, b: FloatArray) -> np.ndarray:
        first, second = (self._street.size_m[each[:, KIND].astype(int), :2] for each in (a, b))
        return np.asarray((np.abs(a[:, None, :2] - b[:, :2]) < (first[:, None] + second) / 2 - 0.2).all(2))

    def _updated(self, known: FloatArray, found: FloatArray, elapsed: float) -> FloatArray:
        variance, surprise = known[:, SPREAD] ** 2, found[:, X] - known[:, X]
        total = variance + found[:, SPREAD] ** 2
        change = known[:, COVARIANCE] / total * surprise
        recent = -math.expm1(-elapsed / 0.6)
        settled = known[:, SPEED_VARIANCE] < 1.5
        known[:, ACCELERATION] += recent * (settled * change / elapsed - known[:, ACCELERATION])
        known[:, DRIFT] += recent * ((found[:, Y] - known[:, Y]) / elapsed - known[:, DRIFT])
        known[:, X] += variance / total * surprise
        known[:, SPEED] = known[:, WAY] * np.maximum(known[:, WAY] * (known[:, SPEED] + change), 0)
        known[:, SPEED_VARIANCE] -= known[:, COVARIANCE] ** 2 / total
        known[:, COVARIANCE] *= 1 - variance / total
        known[:, SPREAD] = np.sqrt(variance * (1 - variance / total))
        known[:, SUPPORT] = np.maximum(found[:, SUPPORT], (1 - recent) * known[:, SUPPORT])
        known[:, Y], known[:, UNSEEN_S] = found[:, Y], 0
        known[:, SEEN_S] += elapsed
        return known
