"""A site: its cameras, its array and its street, and the file that holds them."""

import json
import math
import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.array import LinearArray
from semcom.errors import InputError, require
from semcom.io.cards import read_versioned
from semcom.site import pose
from semcom.site.camera import MAX_DELAY_S, Camera
from semcom.site.street import StreetLayout

FORMAT_VERSION = 2
SITE = "site.json"


@dataclass(frozen=True, eq=False)
class Site:
    """Cameras and array are in the frame of users' positions. The street is in its own, along x."""

    cameras: tuple[Camera, ...]
    array: LinearArray
    street: StreetLayout
    street_origin_m: tuple[float, float] = (0.0, 0.0)
    street_heading_deg: float = 0.0  # the azimuth of the street's x
    #: Where each beam points, to the right of broadside, if no codebook tells. None is off the street.
    beam_deg: tuple[float | None, ...] = ()
    gps_delay_s: float = 0.0  # how much older the users' positions are than the sweeps that bear their time

    def __post_init__(self) -> None:
        require(isinstance(self.array, LinearArray), "it needs an array")
        require(self.cameras and all(each.projection for each in self.cameras), "cameras need projections")
        x, y = self.street_origin_m
        require(math.isfinite(x + y + self.street_heading_deg), "the street's frame must be finite")
        object.__setattr__(self, "beam_deg", tuple(self.beam_deg))
        require(all(abs(each or 0) <= 90 for each in self.beam_deg), "a beam points from -90 to 90 degrees")
        require(abs(self.gps_delay_s) <= MAX_DELAY_S, f"gps_delay_s is within {MAX_DELAY_S} s")

    def on_street(self, position_m: FloatArray) -> FloatArray:
        """Positions (..., 3) in the street's frame. Heights stay as they are, and may be NaN."""
        level = (position_m[..., :2] - self.street_origin_m) @ self._from_street[:2, :2]
        return np.concatenate([level, position_m[..., 2:]], -1)

    @cached_property
    def aligned(self) -> "Site":
        """The same site, with cameras and array in the street's frame."""
        cameras = (replace(each, projection=each.projection @ self._from_street) for each in self.cameras)
        place = tuple(self.on_street(np.array(self.array.position_m)))
        facing_deg = self.array.boresight_deg - self.street_heading_deg
        array = replace(self.array, position_m=place, boresight_deg=facing_deg)
        return Site(tuple(cameras), array, self.street, beam_deg=self.beam_deg, gps_delay_s=self.gps_delay_s)

    @cached_property
    def _from_street(self) -> np.ndarray:
        """The 4×4 transform from the street's frame to that of the users' positions."""
        turn = math.radians(self.street_heading_deg)
        matrix = np.eye(4)
        matrix[:2, :2] = (math.cos(turn), -math.sin(turn)), (math.sin(turn), math.cos(turn))
        matrix[:2, 3] = self.street_origin_m
        return matrix

    def write(self, path: Path) -> None:
        """With each row of numbers on one line."""
        stored = {"format_version": FORMAT_VERSION, **asdict(self), "street": self.street.to_json()}
        stored["cameras"] = list(map(pose.to_json, self.cameras))
        rows = re.compile(r"\[\n[-+.,\denul\s]*\]")
        text = rows.sub(lambda row: json.dumps(json.loads(row[0])), json.dumps(stored, indent=2))
        path.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Site":
        remedy = "correct it, or train the model again"
        stored = read_versioned(path, FORMAT_VERSION, remedy)
        try:
            del stored["format_version"]
            cameras = tuple(map(pose.from_json, stored.pop("cameras")))
            array = LinearArray(**stored.pop("array"))
            street = StreetLayout(**stored.pop("street"))
            return cls(cameras, array, street, **stored)
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise InputError(f"{path} is no site ({error}): {remedy}") from error
