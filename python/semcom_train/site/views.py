"""What calibration holds to be so, and the footage as it looks if that is right."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.scene import silhouettes
from semcom.beam.methods.scene.silhouettes import Canvas, Optics
from semcom.site import lens
from semcom.site.pose import BARREL, projections
from semcom_train.site import shapes
from semcom_train.site.footage import Footage


@dataclass(frozen=True, eq=False)
class Geometry:
    """In the street's frame."""

    poses: FloatArray  # (cameras, 8)
    delays_s: FloatArray  # (cameras,), against the GPS
    aspects: FloatArray  # (cameras,)
    shapes: FloatArray  # (kinds, 10)
    prior_shapes: FloatArray  # what they began as
    heading_deg: float
    gps_error_m: float

    def with_kinds(self, kinds: np.ndarray) -> "Geometry":
        return replace(self, shapes=self.shapes[kinds], prior_shapes=self.prior_shapes[kinds])


@dataclass(frozen=True, eq=False)
class Sightings:
    """A row for each vehicle in each frame. Those on one line, a lane or a track, share their y."""

    frame: IntArray
    x_m: FloatArray  # when the GPS was where the frame has it
    speed_m_s: FloatArray  # a user's own, or else its lane's
    line: IntArray
    kind: IntArray
    way: FloatArray
    sample: IntArray  # of the footage, if it is a user, or -1
    line_y_m: FloatArray  # (lines,)

    @property
    def vehicles(self) -> FloatArray:
        return np.column_stack([self.x_m, self.line_y_m[self.line], self.kind, self.way])


class Views:
    """For each frame and camera, the straightened mask that was truly taken nearest to the frame's time.

    Attributes:
        shot: (frames, cameras), the frame of the footage in which that mask came.
        live: (frames, cameras), whether there is one.
        age_s: (frames, cameras), how long before the frame's time it was taken.
        mean_age_s: (frames,), over the cameras that are live.
        windows: (cameras, 3, 3), from a pinhole's places to the masks' pixels.
    """

    def __init__(self, footage: Footage, geometry: Geometry) -> None:
        self._footage = footage
        height, width = footage.planes.shape[2:]
        self._lenses = [
            (barrel, aspect, (width, height))
            for barrel, aspect in zip(geometry.poses[:, BARREL], geometry.aspects, strict=True)
        ]
        self.windows = np.array([lens.window(*each) for each in self._lenses])
        self.shot = np.column_stack([footage.frames_later(delay_s) for delay_s in geometry.delays_s])
        self.live = (self.shot >= 0) & np.take_along_axis(footage.live, self.shot, 0)
        clock_s = footage.clock_s
        self.age_s = (clock_s[:, None] - clock_s[self.shot] + geometry.delays_s) * self.live
        self.mean_age_s = self.age_s.sum(1) / np.maximum(self.live.sum(1), 1)
        usual_m_s = np.linalg.norm(footage.velocity_m_s, axis=1).mean()
        self._lags_m = usual_m_s * (self.age_s - self.mean_age_s[:, None]) * self.live
        #: With the lags of a usual frame.
        self.optics = Optics(
            self.windows @ projections(geometry.poses, geometry.aspects),
            shapes.hulls(geometry.shapes),
            geometry.shapes[:, :3].copy(),
            width,
            height,
            np.median(self._lags_m, 0),
            footage.boxed,
        )

    def optics_at(self, frame: int) -> Optics:
        return self.optics._replace(lags_m=self._lags_m[frame])

    def planes(self, frame: int) -> NDArray[np.uint8]:
        """(cameras, height, width)."""
        cameras = enumerate(zip(self.shot[frame], self._sources, strict=True))
        return np.array(
            [self._footage.planes[shot, camera].take(source) for camera, (shot, source) in cameras]
        )

    @property
    def occupancy(self) -> FloatArray:
        """As the footage's, but straightened."""
        pairs = zip(self._footage.occupancy, self._sources, strict=True)
        return np.array([occupancy.take(source) for occupancy, source in pairs])

    def shown(self, seen: Sightings) -> FloatArray:
        """The vehicles where the masks have them."""
        return replace(seen, x_m=seen.x_m - seen.speed_m_s * self.mean_age_s[seen.frame]).vehicles

    def painted(self, frame: int, vehicles: FloatArray) -> Canvas:
        optics = self.optics_at(frame)
        canvas = silhouettes.blank(optics, self.planes(frame), self.live[frame])
        for vehicle in vehicles:
            silhouettes.paint(optics, canvas, vehicle, 1)
        return canvas

    @cached_property
    def _sources(self) -> list[IntArray]:
        return [lens.source_pixels(*each) for each in self._lenses]
