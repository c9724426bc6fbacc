"""Learning where users appear in a camera, from frames in which nobody has said which box is whose."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.boxes.box_map import TAILS, BoxMap, basis, squared_distance, surprise
from semcom.beam.boxes.following import VELOCITY_MEMORY_S, Follower, apart
from semcom.beam.boxes.picker import PARKED_SPEED, UNKNOWN_MOTION
from semcom.beam.methods.motion import Motion

BUMPS = 24
ROUNDS = 30
MIN_SAMPLES = 20
MAX_SAMPLES = 6000
MIN_SPREAD = 0.03  # in sides of a box: a detector's own jitter
RIDGE = 0.03
LAG_S = 0.2
WALKING_M_S = 1.0


class View(NamedTuple):
    """One frame of one camera."""

    time_s: float
    users: Sequence[Hashable]
    position_m: FloatArray
    boxes: FloatArray


class _Pairings(NamedTuple):
    """A row for each pairing of a user and a box in one frame."""

    sample: IntArray  # one for each user in each frame
    couple: IntArray  # the same for one user and one vehicle, from frame to frame
    place_m: FloatArray
    velocity_m_s: FloatArray
    shape: FloatArray
    box_velocity: FloatArray
    settled: FloatArray  # 1 where both have been followed for long enough to know how they move
    parked: FloatArray


def fit(passes: Iterable[Iterable[View]]) -> BoxMap | None:
    """By expectation and maximisation over who is who. None if there are too few boxes with a position."""
    pairs = _pairings(passes)
    if pairs is None:
        return None
    centres_m, width_m = _bumps(pairs.place_m)
    features = basis(pairs.place_m, centres_m, width_m)
    rates = (features - basis(pairs.place_m - LAG_S * pairs.velocity_m_s, centres_m, width_m)) / LAG_S
    samples = pairs.sample[-1] + 1
    cost, trust, slip_trust = 4.0 * pairs.parked, np.ones(1), np.ones(1)
    for round_ in range(ROUNDS):
        # A vehicle is judged by all its frames, as well as by this one.
        usual = (np.bincount(pairs.couple, cost) / np.bincount(pairs.couple))[pairs.couple]
        likelihood = np.exp(-np.minimum(cost + usual, 100))
        belief = likelihood / np.bincount(pairs.sample, likelihood)[pairs.sample]
        # The map starts as a plane, which cannot bend towards the wrong boxes, and is freed by degrees.
        weights = _regression(features, pairs.shape, belief * trust, RIDGE + samples * 0.6**round_)
        expected = np.clip(features @ weights, -7, (9, 9, 0, 0))
        off = apart(pairs.shape, expected)
        slip = (pairs.box_velocity - rates @ weights[:, :2]) * np.exp(-expected[:, 2:])
        spread = _scatter(off, belief * trust / samples)
        moving = belief * pairs.settled
        motion_spread = _scatter(slip, moving * slip_trust / moving.sum()) if moving.sum() > 5 else np.eye(2)
        trust, slip_trust = _trust(off, spread), _trust(slip, motion_spread)
        motion = np.where(pairs.settled, surprise(slip, motion_spread), UNKNOWN_MOTION)
        cost = surprise(off, spread) + motion + 4.0 * pairs.parked
    return BoxMap(centres_m, width_m, weights, spread, motion_spread)


def _pairings(passes: Iterable[Iterable[View]]) -> _Pairings | None:
    rows: list[tuple[Any, ...]] = []
    couples: dict[object, int] = {}
    for number, views in enumerate(passes):
        follower, motion = Follower(), Motion()
        for view in views:
            seen = follower.step(view.time_s, view.boxes)
            past = motion.step(view.time_s, view.users, view.position_m[:, :2])
            if not len(view.boxes):
                continue
            each = np.ones(len(view.boxes), int)
            for row in np.flatnonzero(np.isfinite(view.position_m[:, 0])):
                names = [(number, view.users[row], name) for name in seen.name.tolist()]
                velocity = np.nan_to_num(past.velocity[row, 1])
                settled = (seen.age_s >= VELOCITY_MEMORY_S) & (past.age_s[row, 1] > LAG_S)
                parked = (seen.speed < PARKED_SPEED) & (np.hypot(*velocity) > WALKING_M_S) | (seen.age_s == 0)
                couple = [couples.setdefault(name, len(couples)) for name in names]
                user = np.outer(each, view.position_m[row, :2]), np.outer(each, velocity)
                rows.append((len(rows) * each, couple, *user, seen.shape, seen.velocity, settled, parked))
        if len(rows) > MAX_SAMPLES:
            break
    return _Pairings(*map(np.concatenate, zip(*rows, strict=True))) if len(rows) >= MIN_SAMPLES else None


def _bumps(place_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Spread over where users were, each as far as can be from those before. Stray fixes get none."""
    reach = np.hypot(*(place_m - np.median(place_m, 0)).T)
    usual = place_m[reach <= np.quantile(reach, 0.99)]
    centres, gaps = [], np.full(len(usual), np.inf)
    for _ in range(BUMPS):
        centres.append(usual[gaps.argmax()])
        gaps = np.minimum(gaps, np.hypot(*(usual - centres[-1]).T))
    return np.array(centres), np.array(max(1.5 * gaps.max(), 1.0))


def _regression(features: FloatArray, shape: FloatArray, weight: FloatArray, stiffness: float) -> FloatArray:
    """The bumps add up to 1, so their mean is the plane's height. Only their differences are held back."""
    penalty = 1e-6 * np.eye(features.shape[1])
    penalty[2:, 2:] += stiffness * (np.eye(BUMPS) - 1 / BUMPS)
    weighted = features.T * weight
    return np.asarray(np.linalg.solve(weighted @ features + penalty, weighted @ shape))


def _scatter(difference: FloatArray, weight: FloatArray) -> FloatArray:
    return np.asarray((difference.T * weight) @ difference + MIN_SPREAD**2 * np.eye(difference.shape[1]))


def _trust(difference: FloatArray, spread: FloatArray) -> FloatArray:
    """The weight that Student's t gives each difference."""
    return np.asarray((TAILS + len(spread)) / (TAILS + squared_distance(difference, spread)))
