"""What training has learnt of a street that runs along x: its lanes, walls and kinds of vehicle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require

RINGS = 4
MAX_LANES = 12
MAX_KINDS = 6
MAX_REACH_M = 100.0


@dataclass(frozen=True, eq=False)
class StreetLayout:
    lane_y_m: FloatArray  # (lanes,), rising
    lane_speed_m_s: FloatArray  # the usual, negative towards -x
    size_m: FloatArray  # (kinds, 3): length, width, height
    #: (kinds, RINGS, 4): level rectangles from the ground up, as height, back, front and half width.
    hull_m: FloatArray
    span_m: FloatArray  # the least and greatest x at which vehicles are looked for
    wall_y_m: FloatArray  # the fronts of the buildings on each side that has any
    antenna_m: FloatArray  # (1,), above a user's roof
    gps_error_m: FloatArray  # (1,)

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            values = np.array(given, np.float64)
            object.__setattr__(self, name, values)
            require((np.abs(values) < 1e6).all(), f"the street's {name} is out of range")
        lanes = self.lane_y_m.size
        kinds = self.size_m.size // 3
        walls = min(self.wall_y_m.size, 2)
        shapes = [(lanes,), (lanes,), (kinds, 3), (kinds, RINGS, 4), (2,), (walls,), (1,), (1,)]
        require(
            [values.shape for values in vars(self).values()] == shapes
            and 0 < lanes <= MAX_LANES
            and 0 < kinds <= MAX_KINDS
            and 0 < self.span_m[1] - self.span_m[0] <= 2 * MAX_REACH_M,
            "the street's lanes, kinds and span do not fit one another",
        )

    def to_json(self) -> dict[str, Any]:
        return {name: values.round(3).tolist() for name, values in vars(self).items()}

    def lane(self, y_m: FloatArray) -> np.ndarray:
        return np.asarray(np.abs(y_m[:, None] - self.lane_y_m).argmin(1))

    def way(self, y_m: FloatArray) -> FloatArray:
        """1 where traffic runs towards +x, else -1."""
        return np.where(self.lane_speed_m_s[self.lane(y_m)] < 0, -1.0, 1.0)
