"""Finds the vehicles that the adjustment works on: first the users, near their GPS, and then all."""

from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.scene import search, silhouettes
from semcom.beam.methods.scene.finders import STEP_M
from semcom.beam.methods.scene.silhouettes import KIND, SUPPORT, WAY, X, Y
from semcom_train.site import edges
from semcom_train.site.footage import Footage, turned
from semcom_train.site.views import Geometry, Sightings, Views

#: In GPS errors: where a user is looked for, and the most by which a vehicle may be off and still be it.
OFFSETS = np.linspace(-2.1, 2.1, 7)
GATE = 3.0
#: In pixels explained, the price of a squared GPS error.
OFFSET_COST = 3.0
MIN_SUPPORT = 60.0


def find_users(footage: Footage, geometry: Geometry, tracks: list[IntArray]) -> Sightings:
    """Gives each track the kind and the y, and each of its samples the x, that cover the masks best.

    It is a search over a grid of offsets from the GPS, which scores the mask pixels inside a vehicle's
    outline, less `OFFSET_COST` times the squared offset.
    """
    gps_m = turned(footage.gps_m, -geometry.heading_deg)
    sample = np.concatenate(tracks)
    frame = footage.frame[sample]
    line = np.repeat(np.arange(len(tracks)), [len(track) for track in tracks])
    mean_y_m = np.array([gps_m[track, 1].mean() for track in tracks])
    way = np.array([1.0 if gps_m[track[-1], 0] > gps_m[track[0], 0] else -1.0 for track in tracks])[line]

    kinds = len(geometry.shapes)
    offsets_m = OFFSETS * geometry.gps_error_m
    views, speed_m_s = (
        Views(footage, geometry),
        turned(footage.velocity_m_s[sample], -geometry.heading_deg)[:, 0],
    )
    shown_x_m = gps_m[sample, 0] - speed_m_s * views.mean_age_s[frame]
    guesses = np.column_stack([shown_x_m, mean_y_m[line], np.zeros(len(sample)), way])
    grid = np.array([(x, y, kind, 0) for kind, y, x in product(range(kinds), offsets_m, offsets_m)])
    coverage = _coverage(views, frame, guesses[:, None] + grid)

    # By sample, by kind and offset across the street, and by offset along it.
    scores = coverage.reshape(len(sample), kinds * len(OFFSETS), -1) - OFFSET_COST * OFFSETS**2
    track_scores = np.zeros((len(tracks), scores.shape[1]))
    np.add.at(track_scores, line, scores.max(2) - OFFSET_COST * np.tile(OFFSETS**2, kinds))
    best = track_scores.argmax(1)
    kind, across = np.divmod(best, len(OFFSETS))
    along = scores[np.arange(len(sample)), best[line]].argmax(1)
    x_m = gps_m[sample, 0] + offsets_m[along]
    return Sightings(frame, x_m, speed_m_s, line, kind[line], way, sample, mean_y_m + offsets_m[across])


def _coverage(views: Views, frames: IntArray, trials: FloatArray) -> FloatArray:
    """(samples, trials): how well each vehicle of `trials` (samples, trials, 4) covers its frame's masks."""
    # Halfway between what a vehicle's pixels hold and what others do.
    threshold = ((1 + views.occupancy) / 2).astype(np.float32)
    coverage = np.zeros(trials.shape[:2])
    for frame in np.unique(frames):
        excess = (views.planes(frame) - threshold) * views.live[frame, :, None, None]
        row_sums = np.pad(excess.cumsum(2), ((0, 0), (0, 0), (1, 0)))
        here = frames == frame
        inside = edges.worths(views.optics_at(frame), row_sums, trials[here].reshape(-1, 4))
        coverage[here] = inside.reshape(-1, trials.shape[1])
    return coverage


def find_vehicles(
    footage: Footage,
    geometry: Geometry,
    frames: IntArray,
    span_m: FloatArray,
    y_m: FloatArray,
    speed_m_s: FloatArray,
) -> Sightings:
    """The vehicles that explain the masks, on lines at `y_m` with these usual speeds.

    Those that fit a user's GPS are that user.
    """
    views, ways = Views(footage, geometry), np.where(speed_m_s < 0, -1.0, 1.0)
    user_m_s = turned(footage.velocity_m_s, -geometry.heading_deg)[:, 0]
    shown_m = turned(footage.gps_m, -geometry.heading_deg)
    shown_m[:, 0] -= user_m_s * views.mean_age_s[footage.frame]
    grid = product(
        np.arange(span_m[0], span_m[1], STEP_M), zip(y_m, ways, strict=True), range(len(geometry.shapes))
    )
    vehicles = np.array([(x, y, kind, way) for x, (y, way), kind in grid])
    options = silhouettes.candidates(views.optics, vehicles, np.full(len(vehicles), search.VEHICLE_COST))
    rows = []
    for frame in frames:
        nothing = np.zeros((0, 6))
        found = search.explain(views.optics_at(frame), views.painted(frame, nothing), options, nothing)
        found = found[found[:, SUPPORT] > MIN_SUPPORT]
        present = np.flatnonzero(footage.frame == frame)
        apart = np.linalg.norm(found[:, None, :2] - shown_m[present], axis=2) / geometry.gps_error_m
        vehicle, user = linear_sum_assignment(np.minimum(apart, GATE) ** 2)
        sample = np.full(len(found), -1)
        sample[vehicle] = np.where(apart[vehicle, user] < GATE, present[user], -1)
        rows.append(np.column_stack([found[:, : WAY + 1], np.full(len(found), frame), sample]))
    table = np.concatenate(rows)
    frame, sample = table[:, -2].astype(int), table[:, -1].astype(int)
    line = np.abs(table[:, Y, None] - y_m).argmin(1)
    speed_m_s = np.where(sample >= 0, user_m_s[sample], speed_m_s[line])
    x_m = table[:, X] + speed_m_s * views.mean_age_s[frame]
    return Sightings(frame, x_m, speed_m_s, line, table[:, KIND].astype(int), table[:, WAY], sample, y_m)
