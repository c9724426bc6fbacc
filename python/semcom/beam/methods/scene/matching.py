"""Which vehicle each user is. Where one fits, its place stands in for the reported position."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.motion import FORGET_S, MEMORIES_S, Motion, Past
from semcom.beam.methods.scene.vehicles import COLUMNS, KIND, SPEED, SPEED_VARIANCE, SPREAD, WAY, X, Y
from semcom.errors import require
from semcom.site.street import StreetLayout

#: Squared standard scores: the most that still counts as a fit, and the price of the wrong height.
GATE = 20.0
WRONG_HEIGHT = 12.0
HEIGHT_TOLERANCE_M = 0.4
#: Reported heights are trusted while this share of the latest agree with the vehicles at their places.
MIN_AGREEING = 0.75
FIRST_HEIGHTS, LATEST_HEIGHTS = 4, 200
#: How long a GPS error is taken to last.
ERROR_MEMORY_S = 10.0
#: A speed from reports is given this many times the variance that the drift of their error alone would give.
REPORTED_SPEED_DOUBT = 3.0


class Matches(NamedTuple):
    vehicle: IntArray  # a row of the traffic, or -1
    own: FloatArray  # (users, traffic columns): that vehicle, or one made up from the reports
    height_m: FloatArray  # of the antenna
    doubts: FloatArray  # (users, ...), for the network


class Matcher:
    """Each user is matched alone. They share only the estimates of how good their reports are."""

    def __init__(self, street: StreetLayout, limit: float = GATE) -> None:
        """A fit up to `limit` is a match. A network is trained for one limit, so its card has it."""
        require(
            isinstance(limit, int | float) and 0 < limit <= GATE,
            f"the model's match_limit must be above 0 and at most {GATE:g}: train it again",
        )
        self._street, self._motion, self._limit = street, Motion(), limit
        self._errors: dict[Hashable, tuple[float, float, float]] = {}  # when last matched, and the error then
        self._variance, self._weight_s, self._time_s = float(street.gps_error_m[0]) ** 2, 0.3, -math.inf
        self._agreeing, self._heights_seen = 1.0, FIRST_HEIGHTS

    def step(
        self,
        time_s: float,
        users: Sequence[Hashable],
        position: FloatArray,
        traffic: FloatArray,
        late_s: float = 0.0,
    ) -> Matches:
        """Every user has a position; its height may be NaN. The traffic was last seen `late_s` before."""
        street, rows = self._street, np.arange(len(users))
        self._errors = {user: last for user, last in self._errors.items() if time_s - last[0] <= FORGET_S}
        known = np.array([self._errors.get(user, (-math.inf, 0.0, 0.0)) for user in users]).reshape(-1, 3)
        kept = np.exp((known[:, 0] - time_s) / ERROR_MEMORY_S)
        error = known[:, 1:] * kept[:, None]
        variance = max(self._variance, street.gps_error_m[0] ** 2)
        past = self._motion.step(time_s, users, position[:, :2])
        speed, age_s = past.velocity[:, 1, 0], past.age_s[:, 1]
        unknown = np.isnan(speed)
        speed_variance = np.where(unknown, 1e4, 0.5 + variance / ERROR_MEMORY_S / (age_s + 1e-3))

        heights = street.size_m[:, 2] + street.antenna_m
        along, across = position[:, :1] - traffic[:, X], position[:, 1:2] - traffic[:, Y]
        spread = traffic[:, SPREAD] ** 2
        place = (along**2 + across**2) / (variance + spread)
        jump = ((along - error[:, :1]) ** 2 + (across - error[:, 1:]) ** 2) / (
            variance * (1.1 - kept[:, None] ** 2) + spread + 0.1
        )
        pace = (np.where(unknown, 0, speed)[:, None] - traffic[:, SPEED]) ** 2 / (
            speed_variance[:, None] + traffic[:, SPEED_VARIANCE]
        )
        costs, roofs_m = place + np.minimum(jump, 12) / 3 + pace, heights[traffic[:, KIND].astype(int)]
        reported_m = self._trusted_heights(position[:, 2], costs, roofs_m)
        costs[np.abs(reported_m[:, None] - roofs_m) > HEIGHT_TOLERANCE_M] += WRONG_HEIGHT
        costs = np.concatenate([costs, np.full((len(users), 2), GATE)], 1)
        best, second = costs.argsort(1, kind="stable")[:, :2].T
        matched = costs[rows, best] < self._limit

        own = np.zeros((len(users), COLUMNS))
        own[:, :2] = position[:, :2] - error
        against = street.lane_speed_m_s * np.where(speed**2 > 4 * speed_variance, speed, 0)[:, None] < 0
        lane = (np.abs(own[:, Y, None] - street.lane_y_m) + 3 * against).argmin(1)
        own[:, Y] = np.where(
            np.abs(own[:, Y] - street.lane_y_m[lane]) < 4 * variance**0.5, street.lane_y_m[lane], own[:, Y]
        )
        # A vehicle that no camera sees is most likely a low one.
        own[:, KIND] = np.abs(np.fmax(reported_m, 0)[:, None] - heights).argmin(1)
        own[:, WAY] = street.way(own[:, Y])
        own[:, SPREAD] = np.sqrt(variance * (1.05 - kept**2))
        own[:, SPEED] = np.where(unknown, street.lane_speed_m_s[lane], speed)
        own[:, SPEED_VARIANCE] = np.minimum(speed_variance, 9)
        own[matched] = traffic[best[matched]]
        if late_s > 0:
            own[matched, X] += late_s * _speed_surprise(past, own, late_s, variance)[matched]

        seen = position[:, :2] - own[:, :2]
        self._errors |= {
            user: (time_s, x, y)
            for user, (x, y), fits in zip(users, seen.tolist(), matched.tolist(), strict=True)
            if fits
        }
        if matched.any():
            weight_s = min(time_s - self._time_s, 0.3) * matched.sum() / 4
            self._weight_s, self._time_s = min(self._weight_s + weight_s, ERROR_MEMORY_S), time_s
            self._variance += min(weight_s / self._weight_s, 1) * (
                np.mean(seen[matched] ** 2) - self._variance
            )
        height_m = heights[own[:, KIND].astype(int)]
        wrong = np.abs(reported_m - height_m) > HEIGHT_TOLERANCE_M
        fits = costs[rows, best] / 10, costs[rows, second] / 10
        doubts = np.array([matched, *fits, wrong, kept, *(seen.T / variance**0.5 / 2)]).T
        return Matches(np.where(matched, best, -1), own, np.where(wrong, reported_m, height_m), doubts)

    def _trusted_heights(self, reported_m: FloatArray, costs: FloatArray, roofs_m: FloatArray) -> FloatArray:
        """NaN for heights that are no antenna's: a placeholder, one guess for all, or a GPS's altitude."""
        possible = (reported_m > 0) & (
            reported_m < 2 * self._street.size_m[:, 2].max() + self._street.antenna_m
        )
        trusted = np.where(possible & (self._agreeing >= MIN_AGREEING), reported_m, np.nan)
        placed = possible & (costs < GATE).any(1)
        if placed.any():
            agree = np.abs(reported_m[placed] - roofs_m[costs[placed].argmin(1)]) <= HEIGHT_TOLERANCE_M
            seen = self._heights_seen + len(agree)
            self._agreeing += (agree - self._agreeing).sum() / seen
            self._heights_seen = min(seen, LATEST_HEIGHTS)
        return trusted


def _speed_surprise(past: Past, own: FloatArray, late_s: float, variance: float) -> FloatArray:
    """How much faster each vehicle has been since it was seen, by a Kalman update with its user's speed."""
    memory = np.abs(MEMORIES_S - late_s).argmin()
    reported_variance = REPORTED_SPEED_DOUBT * 2 * variance / ERROR_MEMORY_S / max(late_s, MEMORIES_S[0])
    gain = own[:, SPEED_VARIANCE] / (own[:, SPEED_VARIANCE] + reported_variance)
    return np.asarray(gain * np.nan_to_num(past.velocity[:, memory, 0] - own[:, SPEED]))
