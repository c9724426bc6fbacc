"""Notices that a camera's delay against the GPS has changed since it was calibrated, and by how much.

Cameras that are later by d show each user v·d behind its reported position, at a speed of v. A GPS error
looks the same, but it is one user's alone and drifts slowly. So a Viterbi search with per-survivor processing
runs over a grid of d. Each hypothesis keeps what it takes each user's error to be, and scores the next by the
innovation of a first-order Gauss-Markov process. For a price, any hypothesis may instead take over the errors
of the best one: that is a jump, which shows at once because all users leap together. What it finds is
applied once `Witnesses` bear it out.

How much later one camera is than another needs no GPS. Each is searched alone now and then, and every pair of
like vehicles in two of them votes for the time that puts them so far apart.
"""

import math
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.methods.motion import Motion
from semcom.beam.methods.scene.matching import ERROR_MEMORY_S
from semcom.beam.methods.scene.silhouettes import KIND, SPREAD, X, Y
from semcom.beam.methods.scene.witnesses import Witnesses
from semcom.site.site import Site

CHANGES_S = np.arange(-120, 121) / 100
#: How often the cameras are held against the GPS, and against one another.
EVERY_S, COMPARED_EVERY_S = 0.19, 0.59
MAX_USERS = 16
#: Cameras that part are noticed within so many looks, and what they have found together since then is void.
VOID_LOOKS = 25
#: The share of the scores, and of the votes, that is kept from one look to the next.
SCORES_KEPT, VOTES_KEPT = 0.998, 0.7
PLACE_ERROR_M, SPEED_ERROR_M_S = 0.1, 0.7
MIN_SPEED_M_S = 2.0
#: In GPS errors, how far a user may be from its vehicle.
GATE = 3.5
#: In nats: the prices of a jump, of a user's error that starts afresh, and of a user that no vehicle fits.
JUMP_COST, AFRESH_COST, UNSEEN_COST, STILL_UNSEEN_COST = 12.0, 2.5, 3.5, 0.7
#: In nats: the prices of a change from the start, of a jump back to none, and of one between two cameras.
CHANGE_COST, RETURN_COST, APART_COST = 6.0, 5.0, 4.0
#: A smaller change is within the calibration's own error, and a smaller jump within that of the masks.
LEAST_CHANGE_S, LEAST_JUMP_S = 0.06, 0.105
#: A vehicle is taken to drive as fast as the nearest user in its lane within so far, to within this share.
SAME_SPEED_M, SPEED_ERROR = 12.0, 0.1
_PRIOR = np.where(CHANGES_S == 0, 0, -CHANGE_COST)


class _Sighting(NamedTuple):
    """A user's last, with a value for each hypothesis."""

    time_s: FloatArray
    ahead_m: FloatArray  # how far its reported position was ahead of its vehicle
    lag_s: FloatArray  # how much older than that position the frame was
    missed: np.ndarray  # whether no vehicle was near it at the last look


class _Search:
    """For the change that all cameras have in common."""

    def __init__(self, gps_error_m: float) -> None:
        self._variance = gps_error_m**2
        self.scores = _PRIOR.copy()  # log-posteriors, less the best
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
        scores, sightings = (_PRIOR + SCORES_KEPT * (self.scores - _PRIOR))[origins], {}
        scores[1] -= np.where(CHANGES_S == 0, RETURN_COST, JUMP_COST)
        scores[1, np.abs(CHANGES_S - CHANGES_S[best]) < LEAST_JUMP_S] = -np.inf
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
            variance = variance + (SPEED_ERROR_M_S * (lags_s - kept * last.lag_s)) ** 2
            return np.asarray((innovation**2 / variance + np.log(variance / self._variance)) / 2)

        kept = np.exp((last.time_s - time_s) / ERROR_MEMORY_S)
        odds = np.exp(across.min() - across) * (np.exp(-cost(kept)) + np.exp(-cost(0.0) - AFRESH_COST))
        near = errors_m**2 < GATE**2 * (self._variance + noise)
        odds, seen = near * (odds + 1e-30), near.any(0)
        # A user stays hidden for a while, so the first look that misses it costs the most.
        costs = np.where(last.missed & ~seen, STILL_UNSEEN_COST, -np.log(odds.sum(0) + np.exp(-UNSEEN_COST)))
        return costs, _Sighting(
            np.where(seen, time_s, last.time_s),
            np.where(seen, ahead_m[odds.argmax(0)], last.ahead_m),
            np.where(seen, lags_s, last.lag_s),
            np.broadcast_to(~seen, costs.shape),
        )


def _misfits(
    users: dict[Hashable, FloatArray], vehicles: FloatArray, lag_s: float, gps_error_m: float
) -> dict[Hashable, tuple[float, FloatArray]]:
    """What `Witnesses.see` takes, in GPS errors, for the users that some change brings near a vehicle."""
    looks = {}
    for user, (x, y, speed) in users.items():
        lane = vehicles[np.abs(y - vehicles[:, Y]) < GATE * gps_error_m]
        errors_m = x - lane[:, X, None] - speed * (lag_s + CHANGES_S)
        variance = gps_error_m**2 + 2 * (lane[:, SPREAD, None] ** 2 + PLACE_ERROR_M**2)
        misfit = (errors_m**2 / variance).min(0, initial=GATE**2)
        if misfit.min() < GATE**2:
            looks[user] = speed, misfit
    return looks


def _place(change_s: float) -> int:
    return int(np.abs(CHANGES_S - change_s).argmin())


def _votes(first: FloatArray, second: FloatArray, users: FloatArray, lag_s: float) -> FloatArray:
    """In nats, for each of `CHANGES_S`: that the second camera's vehicles are older by it and `lag_s`."""
    votes = np.zeros(len(CHANGES_S))
    for vehicle in first:
        apart_m = np.where(np.abs(users[:, 1] - vehicle[Y]) < 2, np.abs(users[:, 0] - vehicle[X]), np.inf)
        like = second[(second[:, KIND] == vehicle[KIND]) & (np.abs(second[:, Y] - vehicle[Y]) < 1)]
        if len(like) and apart_m.min() < SAME_SPEED_M:
            driven_m = users[apart_m.argmin(), 2] * (lag_s + CHANGES_S)
            variance = vehicle[SPREAD] ** 2 + like[:, SPREAD, None] ** 2 + 4 * PLACE_ERROR_M**2
            variance = variance + (SPEED_ERROR * driven_m) ** 2
            odds = np.exp(-((vehicle[X] - like[:, X, None] - driven_m) ** 2) / variance / 2) / np.sqrt(
                variance
            )
            votes += np.log1p(2 * odds.sum(0))
    return votes


class DelayWatch:
    """`changes_s` has how much later each camera is than in training. It is 0 unless the change is plain."""

    def __init__(self, site: Site) -> None:
        self._calibrated_s = np.array([camera.delay_s for camera in site.cameras])
        self._gps_error_m = float(site.street.gps_error_m[0])
        self._search, self._witnesses = _Search(self._gps_error_m), Witnesses()
        self._past_scores = deque([self._search.scores], VOID_LOOKS)
        #: Of each camera against the first. The common change is that of the least late.
        self._votes = np.zeros((len(site.cameras), len(CHANGES_S)))
        self._apart_s, self._common_s = np.zeros(len(site.cameras)), 0.0
        self.reset()

    @property
    def changes_s(self) -> FloatArray:
        return np.asarray(self._common_s + self._apart_s - self._apart_s.min()).round(2)

    def reset(self) -> None:
        """Forgets the users, and keeps what they have shown."""
        self._motion, self._search.last = Motion(), {}
        self._witnesses.reset()
        self._looked_s = self._compared_s = -math.inf
        self._speeds: dict[Hashable, float] = {}

    def see(
        self,
        time_s: float,
        users: Sequence[Hashable],
        position: FloatArray,
        together: tuple[float, FloatArray],
        taken_s: Sequence[float | None],
        alone: Callable[[int], FloatArray],
    ) -> None:
        """Takes an instant.

        Args:
            time_s: Its time.
            users: Those with a position.
            position: (users, 3), on the street.
            together: The vehicles that the cameras last found together, after the time that they were taken
                to be of with the present `changes_s`.
            taken_s: The time that each camera's newest frame bears, or None.
            alone: Finds the vehicles in one camera's newest frame.
        """
        if time_s - self._looked_s < EVERY_S:
            return
        self._looked_s = time_s
        moving = self._moving(time_s, users[:MAX_USERS], position[:MAX_USERS])
        if not moving:
            return
        lag_s = time_s - together[0] - self._common_s
        self._search.step(time_s, lag_s, moving, together[1])
        self._witnesses.see(time_s, _misfits(moving, together[1], lag_s, self._gps_error_m))
        self._past_scores.append(self._search.scores)
        if time_s - self._compared_s >= COMPARED_EVERY_S:
            self._compared_s = time_s
            self._compare(
                np.array(list(moving.values())), np.array(taken_s, float) - self._calibrated_s, alone
            )
        self._adopt(float(CHANGES_S[self._search.scores.argmax()]))

    def _adopt(self, common_s: float) -> None:
        """No witness is needed to go back to the calibration, or to refine a change that has had them."""
        refines = self._common_s and abs(common_s - self._common_s) < LEAST_JUMP_S
        if abs(common_s) < LEAST_CHANGE_S:
            self._common_s = 0.0
        elif refines or self._witnesses.bear_out(_place(common_s), _place(self._common_s)):
            self._common_s = common_s

    def _moving(
        self, time_s: float, users: Sequence[Hashable], position: FloatArray
    ) -> dict[Hashable, FloatArray]:
        """The x, y and speed of each user that moves.

        The speed is that of the look before, since one with this look's GPS error would bias the delay.
        """
        moving = {
            user: np.array([x, y, self._speeds[user]])
            for user, (x, y, _) in zip(users, position, strict=True)
            if abs(self._speeds.get(user, 0)) > MIN_SPEED_M_S
        }
        speeds = self._motion.step(time_s, users, position[:, :1]).velocity[:, 1, 0]
        self._speeds = dict(zip(users, speeds, strict=True))
        return moving

    def _compare(self, users: FloatArray, taken_s: FloatArray, alone: Callable[[int], FloatArray]) -> None:
        """`taken_s` has the frames' true times if nothing has changed, and NaN for a silent camera."""
        others = np.flatnonzero(np.isfinite(taken_s[0] - taken_s))[1:]
        if not len(others):
            return
        first = alone(0)
        for camera in others:
            votes = self._votes[camera]
            votes[:] = VOTES_KEPT * votes + _votes(first, alone(camera), users, taken_s[0] - taken_s[camera])
            best_s, now = CHANGES_S[votes.argmax()], _place(self._apart_s[camera])
            moved_s, plain = abs(best_s - self._apart_s[camera]), votes.max() > votes[now] + APART_COST
            if plain and moved_s >= LEAST_JUMP_S:
                self._search.scores, self._search.last = self._past_scores[0], {}
            if plain or moved_s < LEAST_CHANGE_S:
                self._apart_s[camera] = best_s if abs(best_s) >= LEAST_CHANGE_S else 0.0
