"""A camera's name and calibration."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.site import lens

#: Of a camera against the GPS, and of that against the sweeps: 1 s, and room for an estimate's error.
MAX_DELAY_S = 1.2


@dataclass(frozen=True)
class Camera:
    """Places in an image are fractions of its width and height, from its top left corner, as boxes are."""

    name: str
    size: tuple[int, int] | None = None  # width and height in pixels
    projection: tuple[tuple[float, ...], ...] | None = None  # 3×4, from (x, y, z, 1) to depth · (u, v, 1)
    barrel: float = 0.0  # by which the lens bends the picture of that pinhole, as `semcom.site.lens` has it
    delay_s: float = 0.0  # how much older its frames are than the users' positions that bear the same time

    def __post_init__(self) -> None:
        require(isinstance(self.name, str) and self.name, "a camera needs a name")
        if self.size is not None:
            width, height = map(int, self.size)
            object.__setattr__(self, "size", (width, height))
        if self.projection is not None:
            matrix = np.array(self.projection, np.float64)
            require(
                matrix.shape == (3, 4) and np.isfinite(matrix).all() and np.linalg.det(matrix[:, :3]) != 0,
                f"the projection of camera {self.name!r} is not a pinhole's 3×4 matrix",
            )
            object.__setattr__(self, "projection", tuple(map(tuple, matrix.tolist())))
        least, most = lens.BARREL_RANGE
        require(least <= self.barrel <= most, f"the barrel of camera {self.name!r} is from {least} to {most}")
        require(self.size or not self.barrel, f"camera {self.name!r} needs a size in pixels for its barrel")
        require(
            abs(self.delay_s) <= MAX_DELAY_S, f"the delay_s of camera {self.name!r} is within {MAX_DELAY_S} s"
        )

    @classmethod
    def looking(
        cls, name: str, size: tuple[int, int], position_m: ArrayLike, target_m: ArrayLike, fov_deg: float
    ) -> "Camera":
        """An upright pinhole with square pixels. `fov_deg` spans the image's width."""
        require(0 < fov_deg < 180, f"camera {name!r} needs a field of view between 0 and 180 degrees")
        position = np.asarray(position_m, np.float64)
        forward = np.asarray(target_m, np.float64) - position
        require(forward[:2].any(), f"camera {name!r} needs a target that is not straight above or below it")
        right = np.cross(forward, (0, 0, 1))
        axes = np.array([right, np.cross(forward, right), forward])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        focal = 0.5 / math.tan(math.radians(fov_deg) / 2)
        pinhole = np.array([[focal, 0, 0.5], [0, focal * size[0] / size[1], 0.5], [0, 0, 1]])
        return cls(name, size, (pinhole @ np.column_stack([axes, -axes @ position])).tolist())

    def to_json(self) -> dict[str, Any]:
        """Without a barrel or a delay of 0."""
        return {name: value for name, value in asdict(self).items() if value != 0}

    @property
    def aspect(self) -> float:
        """The image's width over its height, or 2 if that is not known."""
        return self.size[0] / self.size[1] if self.size else 2.0

    @property
    def position_m(self) -> FloatArray:
        matrix = self._matrix()
        return np.asarray(np.linalg.solve(matrix[:, :3], -matrix[:, 3]), np.float64)

    def project(self, points_m: ArrayLike) -> FloatArray:
        """Points (..., 3) to places (..., 2) in the image: 0 to 1 if in view, NaN if behind the camera."""
        matrix = self._matrix()
        scaled = np.asarray(points_m, np.float64) @ matrix[:, :3].T + matrix[:, 3]
        places = np.asarray(scaled[..., :2] / np.where(scaled[..., 2:] > 0, scaled[..., 2:], np.nan))
        return lens.bent(places, self.barrel, self.aspect) if self.barrel else places

    def _matrix(self) -> FloatArray:
        require(self.projection is not None, f"camera {self.name!r} has no calibration")
        return np.array(self.projection)
