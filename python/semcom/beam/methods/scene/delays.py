"""Notices that a camera's delay against the GPS has changed since it was calibrated, and by how much.

A camera that is later by d shows each user v·d behind its reported position, at a speed of v. A GPS error
looks the same, but it is one user's alone and drifts slowly. So a Viterbi search with per-survivor processing
runs over a grid of d. Each hypothesis keeps what it takes each user's error to be, and scores the next by the
innovation of a first-order Gauss-Markov process. For a price, any hypothesis may instead take over the errors
of the best one: that is a jump, which shows at once because all users leap together.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.methods.motion import Motion
from semcom.beam.methods.scene.matching import ERROR_MEMORY_S
from semcom.beam.methods.scene.silhouettes import SPREAD, X, Y
from semcom.site.site import Site

CHANGES_S = np.arange(-120, 121) / 100
#: The cameras are looked at in turn, one so often, and for no more users than this.
EVERY_S, MAX_USERS = 0.24, 16
PLACE_ERROR_M = 0.1
MIN_SPEED_M_S = 2.0
#: In GPS errors, how far a user may be from its vehicle.
GATE = 3.5
#: In nats: the prices of a jump, of a user's error that starts afresh, and of a user that no vehicle fits.
JUMP_COST, AFRESH_COST, UNSEEN_COST = 9.0, 2.5, 3.5
#: In nats: what it takes to believe in a change, and in one that differs between the cameras.
CHANGE_COST, APART_COST = 5.0, 6.0
#: A smaller change is within the calibration's own error.
LEAST_CHANGE_S = 0.04


class _Sighting(NamedTuple):
    """A user's last, with a value for each hypothesis."""

    time_s: FloatArray
    ahead_m: FloatArray  # how far its reported position was ahead of its vehicle
    lag_s: FloatArray  # how much older than that position the frame was
    missed: np.ndarray  # whether no vehicle was near it at the last look


class _Search:
    """For one camera."""

    def __init__(self, gps_error_m: float) -> None:
        self._variance = gps_error_m**2
        self.scores = np.zeros(len(CHANGES_S))  # log-posteriors, less the best
        self.scores[CHANGES_S != 0] = -CHANGE_COST
        self.last: dict[Hashable, _Sighting] = {}

    def step(
        self, time_s: float, lag_s: float, users: dict[Hashable, FloatArray], vehicles: FloatArray
    ) -> None:
        """A user is x, y and its speed. `lag_s` is the frame's age if nothing has changed."""
        self.last = {
            user: last
            for user, last in self.last.items()
            if user in users or time_s - last.time_s.max() < ERROR_MEMORY_S
        }
        best, lags_s = self.scores.argmax(), lag_s + CHANGES_S
        # The first row of hypotheses stays, and the second has jumped from the best.
        origins = np.array([np.arange(len(lags_s)), np.full(len(lags_s), best)])
        scores, sightings = self.scores[origins] - [[0], [JUMP_COST]], {}
        for user, state in users.items():
            never = _Sighting(
                np.full(len(lags_s), -np.inf), 0 * lags_s, 0 * lags_s, np.zeros(len(lags_s), bool)
            )
            last = _Sighting(*(each[origins] for each in self.last.get(user, never)))
            costs, sightings[user] = self._fitted(time_s, lags_s, state, last, vehicles)
            scores -= costs
        chosen = scores.argmax(0), np.arange(len(lags_s))
        for user, last in self.last.items():
            sightings.setdefault(user, _Sighting(*(each[origins] for each in last)))
        self.last = {user: _Sighting(*(each[chosen] for each in both)) for user, both in sightings.items()}
        self.scores = scores[chosen] - scores.max()

    def _fitted(
        self, time_s: float, lags_s: FloatArray, user: FloatArray, last: _Sighting, vehicles: FloatArray
    ) -> tuple[FloatArray, _Sighting]:
        """Each hypothesis's cost in nats for the vehicle that fits the user best, and that sighting."""
        x, y, speed = user
        across = (y - vehicles[:, Y]) ** 2 / (self._variance + PLACE_ERROR_M**2) / 2
        vehicles, across = vehicles[across < UNSEEN_COST], across[across < UNSEEN_COST, None, None]
        if not len(vehicles):
            return np.zeros(last.time_s.shape), last
        ahead_m = x - vehicles[:, X]
        errors_m = ahead_m[:, None, None] - speed * lags_s
        noise = 2 * (vehicles[:, SPREAD, None, None] ** 2 + PLACE_ERROR_M**2)

        def cost(kept: FloatArray | float) -> FloatArray:
            innovation = errors_m - kept * (last.ahead_m - speed * last.lag_s)
            variance = self._variance * (1 - kept**2) + noise
            return np.asarray((innovation**2 / variance + np.log(variance / self._variance)) / 2)

        kept = np.exp((last.time_s - time_s) / ERROR_MEMORY_S)
        odds = np.exp(across.min() - across) * (np.exp(-cost(kept)) + np.exp(-cost(0.0) - AFRESH_COST))
        near = errors_m**2 < GATE**2 * (self._variance + noise)
        odds, seen = near * (odds + 1e-30), near.any(0)
        # A user stays hidden for a while, so only the first look that misses it is paid for.
        costs = np.where(last.missed & ~seen, 0, -np.log(odds.sum(0) + np.exp(-UNSEEN_COST)))
        return costs, _Sighting(
            np.where(seen, time_s, last.time_s),
            np.where(seen, ahead_m[odds.argmax(0)], last.ahead_m),
            np.where(seen, lags_s, last.lag_s),
            np.broadcast_to(~seen, costs.shape),
        )


class DelayWatch:
    """`changes_s` has how much later each camera is than in training. It is 0 unless the change is plain."""

    def __init__(self, site: Site) -> None:
        self._calibrated_s = [camera.delay_s for camera in site.cameras]
        self._searches = [_Search(site.street.gps_error_m[0]) for _ in site.cameras]
        self.changes_s, self._camera = np.zeros(len(site.cameras)), 0
        self.reset()

    def reset(self) -> None:
        """Forgets the users, and keeps what they have shown."""
        self._motion, self._looked_s = Motion(), -math.inf
        self._speeds: dict[Hashable, float] = {}
        self._users: dict[Hashable, FloatArray] = {}
        for search in self._searches:
            search.last = {}

    def due(
        self, time_s: float, users: Sequence[Hashable], position: FloatArray, live: Sequence[bool]
    ) -> int | None:
        """Follows the users on the street, and names the camera whose vehicles `see` should get, if any."""
        if time_s - self._looked_s < EVERY_S or not any(live):
            return None
        users, position = users[:MAX_USERS], position[:MAX_USERS]
        # The speed of the look before owes nothing to this one's GPS error, which would bias the delay.
        self._users = {
            user: np.array([x, y, self._speeds[user]])
            for user, (x, y, _) in zip(users, position, strict=True)
            if abs(self._speeds.get(user, 0)) > MIN_SPEED_M_S
        }
        speeds = self._motion.step(time_s, users, position[:, :1]).velocity[:, 1, 0]
        self._speeds = {user: speed for user, speed in zip(users, speeds, strict=True) if np.isfinite(speed)}
        self._looked_s = time_s
        cameras = np.flatnonzero(live)
        self._camera = int(cameras[np.searchsorted(cameras, self._camera, "right") % len(cameras)])
        return self._camera if self._users else None

    def see(self, taken_s: float, vehicles: FloatArray) -> None:
        """Takes what the camera that was due finds alone, and the time that its frame bears."""
        lag_s = self._looked_s - taken_s + self._calibrated_s[self._camera]
        self._searches[self._camera].step(self._looked_s, lag_s, self._users, vehicles)
        scores = np.array([search.scores for search in self._searches])
        common = scores.sum(0).argmax()
        chosen = np.where(scores[:, common].sum() < -APART_COST, scores.argmax(1), common)
        self.changes_s = np.where(np.abs(CHANGES_S[chosen]) < LEAST_CHANGE_S, 0.0, CHANGES_S[chosen])
