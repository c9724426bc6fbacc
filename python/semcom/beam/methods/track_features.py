"""What the `track` method reads from positions, boxes, masks, Set B and features, with nothing calibrated."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.instant import Instant, Masks
from semcom.beam.methods.motion import Motion, Past
from semcom.beam.model import BeamConfig
from semcom.beam.sensors import set_b_db
from semcom.beam.stretches import row_times_s

GRID = (8, 4)
SMALLEST = 1e-3  # a side, as a share of the image
SHAPE_DB = 30.0  # under the strongest of Set B, below which a power says no more
MAX_FOLLOWED = 256  # features; the past of more is not kept
FEATURE_SCALES = "feature_scales"  # in a model's settings: the standard deviation of each


class FeatureGroup(NamedTuple):
    values: FloatArray  # (users, ...), NaN where unknown
    weight: float  # the spread that training gives them: the less, the more evidence it asks for
    in_image: bool = False
    detail: float = 0.0  # where the first two values are a place: the spread of its sines and cosines


class TrackFeatures:
    """A row for each user. The position's blocks come first."""

    def __init__(self, config: BeamConfig) -> None:
        self._config = config
        self._motions: defaultdict[object, Motion] = defaultdict(Motion)

    def step(self, instant: Instant) -> list[FeatureGroup]:
        assert instant.box is not None
        inputs = self._config.inputs
        blocks = self._position(instant) if "position" in inputs else []
        for camera in range(len(self._config.cameras)):
            box = instant.box[:, camera]
            if "box" in inputs:
                sides = np.log(np.maximum(box[:, 2:] - box[:, :2], SMALLEST))
                values = np.hstack([(box[:, :2] + box[:, 2:]) / 2, sides])
                now, *past = self._followed(("box", camera), instant, values, 1)
                blocks += [now._replace(detail=0.25), *past]
            if "masks" in inputs:
                blocks += self._masks(camera, instant, box)
        if self._config.set_b:
            blocks += self._set_b(instant)
        if "features" in inputs:
            blocks += self._features(instant)
        return blocks

    def course(self, instant: Instant) -> tuple[FloatArray, Past]:
        """Each user's place from the array, and its past."""
        assert instant.position_m is not None
        array = self._config.array
        place = instant.position_m[:, :2] - (array.position_m[:2] if array else 0)
        if self._config.turned_deg:
            turned = (place @ (1, 1j)) * np.exp(-1j * math.radians(self._config.turned_deg))
            place = np.column_stack([turned.real, turned.imag])
        return place, self._motions["position"].step(row_times_s(instant), instant.users, place)

    def _position(self, instant: Instant) -> list[FeatureGroup]:
        assert instant.position_m is not None
        place, past = self.course(instant)
        range_m = np.maximum(np.hypot(*place.T), 0.5)[:, None]
        bearing = place / range_m
        turning = (bearing[:, :1] * past.velocity[..., 1] - bearing[:, 1:] * past.velocity[..., 0]) / range_m
        return [
            FeatureGroup(np.hstack([place, bearing, np.log(range_m)]), 1, detail=0.1),
            FeatureGroup(np.hstack([instant.position_m[:, 2:], turning]), 0.3),
            FeatureGroup(past.velocity, 0.3),
            FeatureGroup(past.age_s[:, :1], 0.1),
        ]

    def _masks(self, camera: int, instant: Instant, boxes: FloatArray) -> list[FeatureGroup]:
        """Where each class lies in the user's box; with no boxes, in the image and on a coarse grid."""
        masks, classes, users = instant.masks[camera], len(self._config.classes), len(boxes)
        boxed = "box" in self._config.inputs
        moments, grid = np.full((users, 3 * classes), np.nan), np.full((users, classes, *GRID[::-1]), np.nan)
        if masks is not None and boxed:
            for row in np.flatnonzero(np.isfinite(boxes[:, 0])):
                moments[row] = _moments(masks, boxes[row])
        elif masks is not None:
            moments[:], grid[:] = _moments(masks, np.array([0, 0, 1, 1])), pooled(masks)
        blocks = self._followed(("masks", camera), instant, moments, 0.7 / classes**0.5)
        return blocks if boxed else [*blocks, FeatureGroup(np.sqrt(grid), 0.2 / classes**0.5)]

    def _set_b(self, instant: Instant) -> list[FeatureGroup]:
        """How the power is shared among its beams, in dB and over the weakest, and how that has changed."""
        powers_db = set_b_db(instant, self._config)
        level_db = powers_db.max(1, keepdims=True)
        shares = 10 ** ((powers_db - level_db) / 10)
        shares -= shares.min(1, keepdims=True)  # the noise
        shares /= np.maximum(shares.sum(1, keepdims=True), 1e-9)
        shape_db = np.maximum(powers_db - level_db, -SHAPE_DB)
        weight = _weight(len(self._config.set_b))
        return [
            FeatureGroup(shape_db, weight),
            *self._changing("shares", instant, shares, weight),
            *self._changing("level", instant, level_db, 0.5),
        ]

    def _features(self, instant: Instant) -> list[FeatureGroup]:
        count, values = self._config.features, instant.features
        if values is None:
            values = np.full((len(instant.users), count), np.nan)
        values = values / np.array(self._config.settings[FEATURE_SCALES])
        if count > MAX_FOLLOWED:
            return [FeatureGroup(values, _weight(count))]
        return self._changing("features", instant, values, _weight(count))

    def _changing(self, key: object, instant: Instant, now: FloatArray, weight: float) -> list[FeatureGroup]:
        past = self._motions[key].step(row_times_s(instant), instant.users, now)
        return [
            FeatureGroup(now, weight),
            FeatureGroup(past.mean, 0.5 * weight),
            FeatureGroup(past.velocity, 0.15 * weight),
        ]

    def _followed(self, key: object, instant: Instant, now: FloatArray, weight: float) -> list[FeatureGroup]:
        past = self._motions[key].step(row_times_s(instant), instant.users, now)
        return [
            FeatureGroup(now, 0.7 * weight, True),
            FeatureGroup(past.mean, 0.5 * weight, True),
            FeatureGroup(past.velocity, 0.15 * weight, True),
        ]


def table(blocks: list[FeatureGroup]) -> FloatArray:
    parts = [each.values.reshape(len(each.values), math.prod(each.values.shape[1:])) for each in blocks]
    return np.concatenate(parts, 1, dtype=np.float32)


def _weight(count: int) -> float:
    """So that a wide sensor does not drown the other inputs."""
    return min(1.0, math.sqrt(8 / count))


def _moments(masks: Masks, box: FloatArray) -> FloatArray:
    """Each class's centroid and log area within a box. An empty class lies at the box's centre."""
    size = np.array(masks.shape[:0:-1])
    (left, top), (right, bottom) = np.floor(box[:2] * size).astype(int), np.ceil(box[2:] * size).astype(int)
    inside = masks[:, top:bottom, left:right]
    columns, rows = inside.sum(1), inside.sum(2)
    area = rows.sum(1, keepdims=True)
    sums = np.column_stack([columns @ (np.arange(left, right) + 0.5), rows @ (np.arange(top, bottom) + 0.5)])
    centroid = np.where(area > 0, sums / size / np.maximum(area, 1), (box[:2] + box[2:]) / 2)
    return np.hstack([centroid, np.log((area + 0.5) / size.prod())]).ravel()


def pooled(masks: Masks) -> FloatArray:
    """(classes, rows, columns): the share of each cell of `GRID` that a class fills."""
    _, height, width = masks.shape
    columns, rows = (
        np.arange(cells) * side // cells for cells, side in zip(GRID, (width, height), strict=True)
    )
    counts = np.add.reduceat(np.add.reduceat(masks, columns, 2, np.int32), rows, 1)
    return np.asarray(counts * (np.prod(GRID) / (height * width)))
