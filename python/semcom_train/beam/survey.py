"""Learns a street's lanes, walls and vehicles from the truth of the training sequences."""

from dataclasses import replace
from itertools import islice

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.methods.scene import silhouettes
from semcom.beam.methods.scene.silhouettes import optics_of
from semcom.beam.predictor import completed
from semcom.beam.sensing.replay import Replay
from semcom.datasets import Truth
from semcom.site.site import Site
from semcom.site.street import MAX_KINDS, MAX_LANES, MAX_REACH_M, RINGS, StreetLayout

SURVEYED = 40
#: For each view of a vehicle, before a change of its shape is believed.
MIN_GAIN_PIXELS = 0.15
MIN_LANE_WIDTH_M = 2.5
BEYOND_USERS_M = 20.0
#: Of a vehicle's height, where its rings start out.
RING_HEIGHTS = np.array([0.05, 0.55, 0.65, 1.0])
NEEDED = {
    "observed.position_m",
    "observed.frame_time_s",
    "truth.position_m",
    "truth.vehicle_pose",
    "truth.vehicle_size_m",
    "truth.vehicle_id",
    "truth.vehicle_frame",
}


def survey(replay: Replay, sequences: list[int]) -> Site | None:
    """None where the dataset does not tell enough, or its traffic does not run along x in lanes."""
    dataset, config = replay.dataset, replay.config
    if not (
        dataset.contents >= NEEDED
        and {"position", "masks"} <= set(config.inputs)
        and dataset.description.codebook is not None
        and config.array is not None
        and all(camera.projection for camera in config.cameras)
    ):
        return None
    chosen = sequences[:SURVEYED]
    truths = [dataset.truth(index) for index in chosen]
    poses, sizes, true = (_joined(truths, name) for name in ("vehicle_pose", "vehicle_size_m", "position_m"))
    kinds = np.unique(sizes.round(2), axis=0)
    lanes = _lanes(poses[:, 1])
    if (
        not (0 < len(kinds) <= MAX_KINDS and 0 < len(lanes) <= MAX_LANES)
        or np.median(np.abs(np.sin(poses[:, 2]))) > 0.05
    ):
        return None
    times_s = (dataset.observed(index).frame_time_s for index in chosen)
    moves = np.concatenate(list(map(_moves, truths, times_s)))
    own = np.abs(moves[:, :1] - lanes).argmin(1)
    reported = np.asarray(dataset.column("observed.position_m", chosen))
    above = true[:, 2:] - kinds[:, 2]
    reach = np.median(true[:, 0]) + np.array([-1, 1]) * MAX_REACH_M
    span = np.clip(np.quantile(true[:, 0], (0, 1)) + np.array([-1, 1]) * BEYOND_USERS_M, *reach)
    street = StreetLayout(
        lanes,
        np.array(
            [np.median(moves[own == lane, 1]) if (own == lane).any() else 0 for lane in range(len(lanes))]
        ),
        kinds,
        np.array([[(z * up, -x / 2, x / 2, y / 2) for up in RING_HEIGHTS] for x, y, z in kinds]),
        span,
        _walls(truths, lanes),
        np.array([np.median(above[np.arange(len(above)), np.abs(above).argmin(1)])]),
        np.array([max(np.sqrt(np.nanmean((reported - true)[:, :2] ** 2)), 0.1)]),
    )
    site = Site(config.cameras, config.array, street)
    return replace(site, street=StreetLayout(**_shaped(site, replay, chosen, truths).to_json()))


def _joined(truths: list[Truth], name: str) -> FloatArray:
    return np.concatenate([getattr(truth, name) for truth in truths]).astype(np.float64)


def _lanes(y_m: FloatArray) -> FloatArray:
    """The crowded places across the street."""
    lanes, left = [], y_m
    while len(left) > 0.02 * len(y_m):
        places, counts = np.unique(left.round(1), return_counts=True)
        lanes.append(np.median(left[np.abs(left - places[counts.argmax()]) < 0.3]))
        left = left[np.abs(left - lanes[-1]) > MIN_LANE_WIDTH_M]
    return np.sort(lanes)


def _moves(truth: Truth, times_s: FloatArray | None) -> FloatArray:
    """Each vehicle's y and its speed along x, between the frames that it is in."""
    assert truth.vehicle_id is not None and truth.vehicle_frame is not None and truth.vehicle_pose is not None
    assert times_s is not None
    order = np.lexsort((truth.vehicle_frame, truth.vehicle_id))
    pose, elapsed = truth.vehicle_pose[order], np.diff(times_s[truth.vehicle_frame[order]])
    same = (np.diff(truth.vehicle_id[order]) == 0) & (elapsed > 0)
    if not same.any():
        return np.column_stack([pose[:, 1], np.cos(pose[:, 2])])
    return np.column_stack([pose[1:, 1][same], np.diff(pose[:, 0])[same] / elapsed[same]])


def _walls(truths: list[Truth], lanes: FloatArray) -> FloatArray:
    outlines = [
        each[:, 1] for t in truths if t.building_outline_m is not None for each in t.building_outline_m
    ]
    sides = (
        [y.max() for y in outlines if y.max() < lanes[0]],
        [y.min() for y in outlines if y.min() > lanes[-1]],
    )
    return np.array([np.median(fronts) for fronts in sides if fronts])


def _shaped(site: Site, replay: Replay, sequences: list[int], truths: list[Truth]) -> StreetLayout:
    """Trims each kind's hull until the true vehicles look like their masks, a segmenter's habits included."""
    street, hulls = site.street, site.street.hull_m.copy()
    optics = optics_of(site, replay.config.mask_size)._replace(hulls=hulls)
    scenes = []
    for sequence, truth in zip(sequences, truths, strict=True):
        assert truth.vehicle_pose is not None and truth.vehicle_size_m is not None
        for instant in islice(replay.instants(sequence), 1):
            masks, rows = completed(instant, replay.config).masks, truth.vehicle_frame == 0
            if all(each is not None for each in masks):
                pose = truth.vehicle_pose[rows].astype(np.float64)
                kind = np.abs(truth.vehicle_size_m[rows, None] - street.size_m).sum(2).argmin(1)
                planes = np.array([each.any(0) for each in masks if each is not None]).view(np.uint8)
                scenes.append((planes, np.column_stack([pose[:, :2], kind, np.sign(np.cos(pose[:, 2]))])))
    for kind in range(len(hulls)):
        views = []
        for planes, vehicles in scenes:
            for n in np.flatnonzero(
                (vehicles[:, 2] == kind) & (np.abs(vehicles[:, 0] - street.span_m.mean()) < 20)
            )[:3]:
                canvas = silhouettes.blank(optics, planes, np.ones(len(planes), bool))
                for other in np.delete(vehicles, n, 0):
                    silhouettes.paint(optics, canvas, other, 1)
                views.append((canvas, *vehicles[n, :2], kind, vehicles[n, 3]))

        def fit(views: list = views) -> float:
            return sum(
                free - stray for free, stray, _ in (silhouettes.weigh(optics, *view) for view in views)
            )

        best = fit()
        for step_m in (0.3, 0.15, 0.15, 0.06, 0.06, 0.03):
            for ring, part, sign in np.ndindex(RINGS, 4, 2):
                while True:
                    before = hulls[kind, ring, part]
                    hulls[kind, ring, part] += step_m * (2 * sign - 1)
                    tried = fit() if _stacked(hulls[kind]) else -np.inf
                    if tried <= best + MIN_GAIN_PIXELS * len(views):
                        hulls[kind, ring, part] = before
                        break
                    best = tried
    return replace(street, hull_m=hulls)


def _stacked(hull: FloatArray) -> bool:
    """Whether the rings rise, and none is smaller than the roof."""
    outwards = hull[:, 1:] * (-1, 1, 1)
    return bool((np.diff(hull[:, 0]) > 0).all() and (outwards >= outwards[-1]).all() and (outwards > 0).all())
