"""Which of a camera's boxes is which user's: the one that has kept to its position and moved with it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.boxes.box_map import BoxMap, surprise
from semcom.beam.boxes.following import FORGET_S, VELOCITY_MEMORY_S, Followed, Follower, apart, smoothed

MEMORY_S = 0.5
PARKED_SPEED = 0.2  # sides a second
# Costs, in nats.
UNKNOWN_MOTION = 3.0
NOBODY = 24.0  # a user is not in the picture if every box is more surprising than this
LOYALTY = 0.5


@dataclass
class _User:
    time_s: float
    centre: FloatArray  # where its position says that it is in the picture, or NaN
    velocity: FloatArray = field(default_factory=lambda: np.zeros(2))
    age_s: float = 0.0
    costs: dict[int, tuple[float, float, float]] = field(default_factory=dict)  # by box: mean, weight, time
    picked: int = -1


class Picker:
    """For one camera. With no map or no position it goes by motion alone, and keeps to a box that moves."""

    def __init__(self, box_map: BoxMap | None) -> None:
        self._map, self._follower = box_map, Follower()
        self._users: dict[Hashable, _User] = {}

    def step(
        self, time_s: float, users: Sequence[Hashable], position_m: FloatArray, boxes: FloatArray
    ) -> FloatArray:
        """Each user's box, shape (users, 4), or NaN. No two users get the same."""
        from scipy.optimize import linear_sum_assignment

        seen = self._follower.step(time_s, boxes)
        self._users = {name: u for name, u in self._users.items() if time_s - u.time_s <= FORGET_S}
        expected = self._map.expected(position_m) if self._map else np.full((len(users), 4), np.nan)
        costs = np.zeros((len(users), len(boxes)))
        for row, name in enumerate(users):
            user = self._moved(name, time_s, expected[row, :2])
            now = self._costs(user, expected[row], seen)
            mean = _remembered(user, seen, now, time_s)
            mean[seen.name == user.picked] -= LOYALTY
            costs[row] = np.where(now < NOBODY, mean - NOBODY, 0)
        rows, found = linear_sum_assignment(np.minimum(costs, 0))
        rows, found = rows[costs[rows, found] < 0], found[costs[rows, found] < 0]
        picked = np.full((len(users), 4), np.nan)
        picked[rows] = boxes[found]
        for row, box in zip(rows, found, strict=True):
            self._users[users[row]].picked = seen.name[box]
        return picked

    def _moved(self, name: Hashable, time_s: float, centre: FloatArray) -> _User:
        user = self._users.setdefault(name, _User(time_s, centre))
        step_s, moved = time_s - user.time_s, centre - user.centre
        if np.isnan(moved).any():
            user.velocity, user.age_s = np.zeros(2), 0.0
        elif step_s > 0:
            user.velocity = smoothed(user.velocity, moved, np.array(user.age_s), np.array(step_s))
            user.age_s += step_s
        user.time_s, user.centre = time_s, centre
        return user

    def _costs(self, user: _User, expected: FloatArray, seen: Followed) -> FloatArray:
        if self._map is None or np.isnan(expected).any():
            return UNKNOWN_MOTION * np.exp(-seen.speed / PARKED_SPEED)
        slip = (seen.velocity - user.velocity) * np.exp(-expected[2:])
        known = np.minimum(np.minimum(seen.age_s, user.age_s) / VELOCITY_MEMORY_S, 1)
        motion = known * surprise(slip, self._map.motion_spread) + (1 - known) * UNKNOWN_MOTION
        return np.asarray(motion + surprise(apart(seen.shape, expected), self._map.spread))


def _remembered(user: _User, seen: Followed, costs: FloatArray, time_s: float) -> FloatArray:
    """Each box's mean cost over the last moments."""
    user.costs = {name: past for name, past in user.costs.items() if time_s - past[2] <= FORGET_S}
    for name, cost in zip(seen.name.tolist(), costs.tolist(), strict=True):
        mean, weight, then_s = user.costs.get(name, (0.0, 0.0, time_s))
        weight = 1 + weight * np.exp((then_s - time_s) / MEMORY_S)
        user.costs[name] = mean + (cost - mean) / weight, weight, time_s
    return np.array([user.costs[name][0] for name in seen.name.tolist()])
