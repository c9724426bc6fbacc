"""Aiming a model at a later moment, by moving its users on to where they will be.

So a model needs no training for a latency, and follows one that changes. Each of `Motion`'s memories gives a
velocity. A short one suffers from the reports' jitter, and a long one from changes of speed, so each counts
by the inverse of its variance:

    variance = (jitter / age)^2 + (speed * age / STEADY_S)^2

The jitter is a running mean of how far the two shortest disagree. So a poor GPS is smoothed, and a good one
is followed closely.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant
from semcom.beam.method import Follower, Method
from semcom.beam.methods.motion import Motion
from semcom.beam.stretches import row_times_s

STEADY_S = 3.0  # the time in which a user's velocity changes by as much as its speed
JITTER = 2.0  # the scale of the reports' error, over that by which two memories disagree
NEGLIGIBLE_S = 0.01  # a shorter time is not aimed at


def usual(times_s: float | FloatArray) -> float:
    """The median, or 0 of none. NumPy is slow to find that of one number."""
    if isinstance(times_s, float):
        return float(times_s)
    return float(np.median(times_s)) if np.size(times_s) else 0.0


class Velocities:
    """Of each user's coordinates, from their course so far. 0 where there is none."""

    def __init__(self) -> None:
        self._motion, self._jitter = Motion(), Motion()

    def step(self, time_s: FloatArray, users: Sequence[Hashable], coordinates: FloatArray) -> FloatArray:
        """Shape (users, coordinates), in their unit a second."""
        past = self._motion.step(time_s, users, coordinates)
        velocity, age_s = np.nan_to_num(past.velocity), np.fmax(past.age_s, 1e-3)
        apart = np.linalg.norm(past.velocity[:, 0] - past.velocity[:, 1], axis=1) * age_s[:, 0]
        jitter = np.nan_to_num(self._jitter.step(time_s, users, apart[:, None]).mean[:, -1])
        speed = np.linalg.norm(velocity[:, -1], axis=1, keepdims=True)
        weights = 1 / ((JITTER * jitter / age_s) ** 2 + (speed * age_s / STEADY_S) ** 2 + 1e-12)
        return np.asarray((weights[..., None] * velocity).sum(1) / weights.sum(1, keepdims=True))


class Aimer:
    """Runs a method again on moved users. Each moment aimed at has a follower, which keeps its own past.

    Args:
        method: The one that has just scored the instant. It may have a `follower` of its own kind.
        another: Makes another method like it.
    """

    def __init__(self, method: Method, another: Callable[[], Method]) -> None:
        self._method, self._another = method, another
        self.reset()

    def reset(self) -> None:
        self._positions, self._boxes = Velocities(), Velocities()
        self._followers: dict[int, Follower] = {}

    def step(
        self, instant: Instant, logits: FloatArray, horizons_s: Sequence[float | FloatArray]
    ) -> list[FloatArray]:
        """The beams' logits at each horizon, given those of the `completed` instant itself.

        A horizon is one time for all users, or one for each.
        """
        far = [np.max(np.abs(each), initial=0) >= NEGLIGIBLE_S for each in horizons_s]
        if not (any(far) or self._followers):
            return [logits] * len(horizons_s)
        move = self._mover(instant)
        aimed: list[FloatArray] = []
        for number, horizon_s in enumerate(horizons_s):
            if number and np.array_equal(horizon_s, horizons_s[number - 1]):
                aimed.append(aimed[-1])
            elif far[number]:
                if number not in self._followers:
                    self._followers[number] = self._follower()
                aimed.append(self._followers[number](move(np.reshape(horizon_s, (-1, 1))), usual(horizon_s)))
            else:
                aimed.append(logits)
        return aimed

    def _follower(self) -> Follower:
        if own := getattr(self._method, "follower", None):
            follower: Follower = own()
            return follower
        other = self._another()
        other.reset()
        return lambda moved, ahead_s: other.step(moved)[0]

    def _mover(self, instant: Instant) -> Callable[[FloatArray], Instant]:
        """Follows the users, and gives what moves them on by times of shape (users or 1, 1)."""
        time_s, users, position_m = row_times_s(instant), instant.users, instant.position_m
        box = getattr(self._method, "box", instant.box)
        assert position_m is not None and box is not None
        velocity, drift = np.zeros(position_m.shape), np.zeros(box.shape)
        velocity[:, :2] = self._positions.step(time_s, users, position_m[:, :2])
        if np.isfinite(box).any():
            cameras = box.shape[1]
            seen = [(user, camera) for user in users for camera in range(cameras)]
            drift = self._boxes.step(time_s.repeat(cameras), seen, box.reshape(-1, 4)).reshape(box.shape)
        return lambda ahead_s: replace(
            instant,
            position_m=position_m + velocity * ahead_s,
            box=np.clip(box + drift * ahead_s[..., None], 0, 1),
            detections=[None] * len(instant.detections),
        )
