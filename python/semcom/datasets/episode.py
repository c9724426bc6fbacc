"""One sequence of a dataset: what a predictor may see, and apart from it the truth.

A frame is one instant, with a picture from each camera. A sample is one user in one frame. Arrays have a
row per sample unless their shape says otherwise. What is absent altogether is None; a single missing value
is NaN, or UNKNOWN in whole numbers.
"""

# ruff: noqa: RUF009 (`_array` and `_pictures` return dataclass fields)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.beam.rates import Paths
from semcom.datasets.description import Description
from semcom.datasets.pictures import decode_image, decode_labels
from semcom.errors import require

UNKNOWN = -2
UNLABELLED = 255  # a pixel of no class
MAX_FRAMES = 10_000_000

#: Encoded pictures by camera, then by frame. A camera that has none may have an empty list.
Pictures = Sequence[Sequence[bytes | None]]


def _array(dtype: str, *shape: str | int) -> Any:
    return field(default=None, metadata={"dtype": dtype, "shape": shape})


def _pictures(suffix: str) -> Any:
    return field(default=(), metadata={"suffix": suffix})


@dataclass(frozen=True, eq=False)
class Observed:
    """All that a predictor may see."""

    frame: IntArray = field(metadata={"dtype": "<i4", "shape": ("samples",)})  # never falls
    frame_time_s: FloatArray | None = _array("<f8", "frames")
    user: IntArray | None = _array("<i4", "samples")
    row: IntArray | None = _array("<i8", "samples")  # among the source table's data rows, from 0
    position_m: FloatArray | None = _array("<f8", "samples", 3)  # as the user reports it
    box: FloatArray | None = _array("<f4", "samples", "cameras", 4)  # from a detector: x0, y0, x1, y1
    images: Pictures = _pictures("jpg")
    labels: Pictures = _pictures("png")  # from a segmenter
    #: In place of `box`, where it is not known whose they are: all of a frame's, padded with NaN.
    detections: FloatArray | None = _array("<f4", "frames", "cameras", "found", 4)
    features: FloatArray | None = _array("<f4", "samples", "features")  # any other sensor's numbers

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def frames(self) -> int:
        if self.frame_time_s is not None:
            return len(self.frame_time_s)
        return max([int(np.max(self.frame, initial=-1)) + 1, *map(len, self.images), *map(len, self.labels)])

    @property
    def time_s(self) -> FloatArray | None:
        """Of each sample."""
        return None if self.frame_time_s is None else self.frame_time_s[self.frame]

    def users_in(self, frame: int) -> tuple[slice, list[Any]]:
        """A frame's samples, and their users: numbered from 0 where none are named."""
        rows = slice(*np.searchsorted(self.frame, [frame, frame + 1]).tolist())
        return rows, list(range(rows.stop - rows.start)) if self.user is None else self.user[rows].tolist()

    def image(self, camera: int, frame: int) -> NDArray[np.uint8] | None:
        data = picture(self.images, camera, frame)
        return None if data is None else decode_image(data, _name(self.images, camera, frame))

    def label_map(self, camera: int, frame: int) -> IntArray | None:
        return _label_map(self.labels, camera, frame)


@dataclass(frozen=True, eq=False)
class Truth:
    """For training targets, scoring and drawing. None of it may reach a predictor under test."""

    beam: IntArray | None = _array("<i2", "samples")  # the best, or OUTAGE
    rate: FloatArray | None = _array("<f4", "samples", "beams")  # bit/s/Hz
    power: FloatArray | None = _array("<f4", "samples", "beams")  # linear, in any one unit
    blocked: IntArray | None = _array("i1", "samples")  # 1 if the direct path is obstructed
    blocked_ahead: IntArray | None = _array("i1", "samples", "slots")  # column h: h + 1 slots later
    position_m: FloatArray | None = _array("<f8", "samples", 3)
    unit_gps_error: FloatArray | None = _array("<f4", "samples", 3)  # at 1 m per axis
    box: FloatArray | None = _array("<f4", "samples", "cameras", 4)
    path_gain: ComplexArray | None = _array("<c8", "samples", "paths")
    path_delay_s: FloatArray | None = _array("<f4", "samples", "paths")
    path_azimuth_rad: FloatArray | None = _array("<f4", "samples", "paths")
    path_zenith_rad: FloatArray | None = _array("<f4", "samples", "paths")
    path_vertices_m: FloatArray | None = _array("<f2", "samples", "paths", "bounces", 3)  # between the ends
    vehicle_frame: IntArray | None = _array("<i4", "vehicles")  # a row per vehicle and frame
    vehicle_id: IntArray | None = _array("<i4", "vehicles")  # a user's is `Observed.user`
    vehicle_pose: FloatArray | None = _array("<f4", "vehicles", 3)  # the centre's x and y, azimuth in radians
    vehicle_size_m: FloatArray | None = _array("<f4", "vehicles", 3)  # length, width, height
    building_outline_m: FloatArray | None = _array("<f4", "buildings", "corners", 2)  # this sequence's own
    labels: Pictures = _pictures("png")
    instances: Pictures = _pictures("png")  # a vehicle's id + 1, and 0 elsewhere

    @property
    def paths(self) -> Paths | None:
        gain, delay_s = self.path_gain, self.path_delay_s
        azimuth, zenith = self.path_azimuth_rad, self.path_zenith_rad
        if gain is None or delay_s is None or azimuth is None or zenith is None:
            return None
        return Paths(gain, delay_s, azimuth, zenith)

    def gps_position_m(self, error_m: float) -> FloatArray | None:
        """What the users would have reported with an error of this standard deviation per axis."""
        if self.position_m is None or self.unit_gps_error is None:
            return None
        return self.position_m + error_m * self.unit_gps_error.astype(np.float64)

    def label_map(self, camera: int, frame: int) -> IntArray | None:
        return _label_map(self.labels, camera, frame)

    def instance_map(self, camera: int, frame: int) -> IntArray | None:
        return _label_map(self.instances, camera, frame)


@dataclass(frozen=True, eq=False)
class Episode:
    """One sequence. docs/reference/dataset-format.md has the shapes and units of all its fields.

    Args:
        observed: All that a predictor may see: frames, positions, pictures, boxes and features.
        truth: What it is trained on and scored against: best beams, rates, powers and blockage.
    """

    observed: Observed
    truth: Truth = field(default_factory=Truth)


PARTS: dict[str, Any] = {"observed": Observed, "truth": Truth}
_FIELDS = {f"{part}.{f.name}": f.metadata for part, kind in PARTS.items() for f in fields(kind)}
ARRAYS = {name: layout for name, layout in _FIELDS.items() if "dtype" in layout}
PICTURES = {name: layout["suffix"] for name, layout in _FIELDS.items() if "suffix" in layout}


def picture(pictures: Pictures, camera: int, frame: int) -> bytes | None:
    return pictures[camera][frame] if camera < len(pictures) and frame < len(pictures[camera]) else None


def check(arrays: Mapping[str, NDArray[Any]], description: Description | None = None) -> None:
    """That arrays, by their names in ARRAYS, agree with one another and with the dataset."""
    sizes: dict[str | int, int] = {2: 2, 3: 3, 4: 4}
    if description is not None:
        sizes.update(cameras=len(description.cameras), beams=description.beams or 0)
    for name, values in arrays.items():
        shape = ARRAYS[name]["shape"]
        require(
            values.ndim == len(shape)
            and all(
                sizes.setdefault(axis, size) == size for axis, size in zip(shape, values.shape, strict=True)
            ),
            f"{name} has shape {values.shape}, "
            f"not ({', '.join(str(sizes.get(axis, axis)) for axis in shape)})",
        )
    frames = sizes.get("frames", MAX_FRAMES)
    ranges = {
        "observed.frame": (0, frames),
        "truth.vehicle_frame": (0, frames),
        "truth.beam": (UNKNOWN, sizes.get("beams", 1 << 15)),
    }
    for name, (low, high) in ranges.items():
        if name in arrays:
            inside = (low <= arrays[name]) & (arrays[name] < high)
            require(inside.all(), f"{name} has values outside {low} to {high - 1}")
    for name in {"truth.blocked", "truth.blocked_ahead"} & arrays.keys():
        require(
            np.isin(arrays[name], (0, 1, UNKNOWN)).all(), f"{name} has values other than 0, 1 and UNKNOWN"
        )
    require(
        (np.diff(arrays["observed.frame"]) >= 0).all(), "the samples are not in the order of their frames"
    )


def _label_map(pictures: Pictures, camera: int, frame: int) -> IntArray | None:
    data = picture(pictures, camera, frame)
    return None if data is None else decode_labels(data, _name(pictures, camera, frame))


def _name(pictures: Pictures, camera: int, frame: int) -> str:
    return f"frame {frame} of {getattr(pictures[camera], 'source', f'camera {camera}')}"
