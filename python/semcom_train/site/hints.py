"""What a user knows of a site: any part of a site file."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.array import LinearArray
from semcom.errors import InputError, require
from semcom.io.cards import MAX_CARD_BYTES
from semcom.site import pose
from semcom.site.camera import Camera
from semcom.site.site import FORMAT_VERSION, Site
from semcom.site.street import MAX_KINDS, MAX_LANES, MAX_REACH_M, StreetLayout

CAMERA = (*pose.ANGLES, "barrel")
RADIO = ("elements", "carrier_hz", "spacing")
#: Of the street, what counts along its heading.
ALONG = ("lane_speed_m_s", "span_m")
#: How far the fit may lie from a hint before it contradicts it.
FAR_M = 1.0
FAR_DEG = 5.0
FOOT_M = 0.3048
AZIMUTHS = ("heading_deg", "boresight_deg")


@dataclass(frozen=True, eq=False)
class Hints:
    """NaN is not known."""

    cameras: dict[str, FloatArray] = field(default_factory=dict)  # poses, by name
    array: FloatArray = field(default_factory=lambda: np.full(4, np.nan))  # x, y, z and the boresight
    radio: dict[str, Any] = field(default_factory=dict)  # of RADIO
    street: dict[str, FloatArray] = field(default_factory=dict)  # fields of a `StreetLayout`
    heading_deg: float | None = None
    beam_deg: tuple[float | None, ...] = ()

    def poses(self, cameras: Sequence[Camera]) -> FloatArray:
        """A dataset's own calibration of a camera is a hint too."""
        stored = {each.name: pose.pose_of(each) for each in cameras if each.projection}
        return np.array([(stored | self.cameras).get(each.name, np.full(8, np.nan)) for each in cameras])

    @property
    def shape_the_fit(self) -> bool:
        """Whether any is of what the recording could tell too."""
        posed = np.isfinite(self.array).any() or any(
            np.isfinite(each).any() for each in self.cameras.values()
        )
        return bool(posed or self.street or self.beam_deg or self.heading_deg is not None)

    def contradicted(self, site: Site) -> list[str]:
        """A clause for each value of a pose, and for a width of vehicles, that is far from its hint."""
        clauses = []
        for camera in site.cameras:
            if camera.name in self.cameras:
                hint = self.cameras[camera.name]
                clauses += _far(f"camera {camera.name}", pose.ANGLES, pose.pose_of(camera), hint)
        if "size_m" in self.street:
            clauses += _too_wide(site.street.size_m[:, 1], self.street["size_m"][:, 1].min())
        fitted = np.array([*site.array.position_m, site.array.boresight_deg])
        return clauses + _far("the array", ["boresight_deg"], fitted, self.array)

    @classmethod
    def read(cls, path: Path, cameras: Sequence[Camera], beams: int) -> "Hints":
        require(
            path.is_file(), f"there is no site file {path}: give a JSON file, such as a model's site.json"
        )
        require(path.stat().st_size <= MAX_CARD_BYTES, f"{path} is too large for a site file")
        try:
            return _parsed(json.loads(path.read_bytes()), [each.name for each in cameras], beams)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise InputError(f"{path} is no site ({error}): correct it") from error


def _far(name: str, angles: Sequence[str], fitted: FloatArray, hint: FloatArray) -> list[str]:
    """Names the two usual slips where they would explain the difference."""
    clauses = []
    for axis, found, given in zip(("x", "y", "height"), fitted, hint, strict=False):
        if abs(found - given) > FAR_M:
            clauses.append(f"the {axis} of {name} is {_not_m(found, given)}")
    for key, found, given in zip(angles, fitted[3:], hint[3:], strict=False):
        if _apart_deg(found, given) > FAR_DEG:
            is_bearing = key in AZIMUTHS and _apart_deg(found, 90 - given) < 2 * FAR_DEG
            slip = " (it runs from east towards north: give 90 less a compass bearing)" if is_bearing else ""
            about = found % 360 if key in AZIMUTHS else found
            clauses.append(f"the {key} of {name} is about {about:.0f}, not {given:g}{slip}")
    return clauses


def _too_wide(found_m: FloatArray, narrowest_m: float) -> list[str]:
    """A hint may name kinds that did not pass, so it is far only if all of its kinds are wider than any."""
    if narrowest_m <= found_m.max() + FAR_M:
        return []
    return [f"the width of the narrowest vehicle is {_not_m(found_m.min(), narrowest_m)}"]


def _not_m(found_m: float, given: float) -> str:
    in_feet = abs(given * FOOT_M - found_m) < 0.25 * abs(found_m)
    return f"about {found_m:.1f} m, not {given:g}{' (give metres, not feet)' if in_feet else ''}"


def _apart_deg(one: float, other: float) -> float:
    return abs((one - other + 180) % 360 - 180)


def _parsed(stored: Any, names: list[str], beams: int) -> Hints:
    site = _keys(stored, ["format_version", *(each.name for each in fields(Site))], "the site")
    require(site.get("format_version", 1) <= FORMAT_VERSION, "it is of a newer release")
    require(not any(site.get("street_origin_m", ())), "street_origin_m must be 0, 0: the array's place")
    cameras: dict[str, FloatArray] = {}
    for each in site.get("cameras", ()):
        camera = _keys(each, ("name", "size", "projection", "position_m", *CAMERA, "delay_s"), "a camera")
        name = str(camera.get("name", names[0] if len(names) == 1 else ""))
        require(name in names, f"name each camera as one of {', '.join(names)}, not {name!r}")
        cameras[name] = pose.pose_of(Camera(**camera)) if "projection" in camera else _pose(camera, CAMERA)
        Camera(name, (1, 1), barrel=camera.get("barrel", 0))  # which refuses a bad one
        fov_deg = cameras[name][pose.FOV]
        require(np.isnan(fov_deg) or 5 <= fov_deg <= 170, "fov_deg is from 5 to 170")
    array = _keys(site.get("array", {}), (*RADIO, "position_m", "boresight_deg"), "the array")
    radio = {key: array[key] for key in RADIO if key in array}
    LinearArray(**radio)  # which refuses bad values
    beam_deg = tuple(site.get("beam_deg", ()))
    require(len(beam_deg) in (0, beams), f"beam_deg needs an angle or null for each of {beams} beams")
    require(all(abs(each or 0) <= 90 for each in beam_deg), "a beam points from -90 to 90 degrees")
    require(
        not beam_deg or "boresight_deg" in array,
        "beam_deg counts from the array's boresight_deg: give that too",
    )
    street = _street(site.get("street", {}))
    heading_deg = site.get("street_heading_deg")
    require(
        heading_deg is not None or not street.keys() & ALONG,
        "lane_speed_m_s and span_m count along street_heading_deg: give that too",
    )
    require(heading_deg is None or abs(heading_deg) <= 360, "street_heading_deg is from -360 to 360")
    return Hints(cameras, _pose(array, ["boresight_deg"]), radio, street, heading_deg, beam_deg)


def _keys(stored: Any, known: Collection[str], what: str) -> dict[str, Any]:
    """Less those that are null."""
    require(isinstance(stored, dict), f"{what} must be in braces")
    for key in stored:
        require(key.lower() in known, f"{what} has no {key!r}: choose from {', '.join(known)}")
    return {key.lower(): value for key, value in stored.items() if value is not None}


def _pose(stored: dict[str, Any], angles: Sequence[str]) -> FloatArray:
    place = stored.get("position_m", [None] * 3)
    require(
        isinstance(place, list) and len(place) == 3,
        "position_m is [x, y, z], with null for what is not known",
    )
    values = np.array([*place, *map(stored.get, angles)], np.float64)
    require(np.isnan(values[0]) == np.isnan(values[1]), "give both x and y of a position_m, or neither")
    require(
        not (np.abs(values) > 1000).any(), "positions are in metres from the array, and angles in degrees"
    )
    return values


def _street(stored: Any) -> dict[str, FloatArray]:
    given = _keys(stored, [each.name for each in fields(StreetLayout)], "the street")
    street = {
        key: np.array(value, np.float64, ndmin=2 if key == "size_m" else 1) for key, value in given.items()
    }
    lanes = len(street.get("lane_y_m", ()))
    fits = {
        "lane_y_m": (
            lambda y: y.ndim == 1 and 0 < lanes <= MAX_LANES and (np.diff(y) > 0).all(),
            f"up to {MAX_LANES} rising numbers",
        ),
        "lane_speed_m_s": (lambda speed: speed.shape == (lanes,), "one number for each of lane_y_m"),
        "size_m": (
            lambda size: size.shape[1:] == (3,) and len(size) <= MAX_KINDS and (size > 0).all(),
            f"up to {MAX_KINDS} of [length, width, height]",
        ),
        "span_m": (
            lambda x: x.shape == (2,) and 0 < x[1] - x[0] <= 2 * MAX_REACH_M,
            f"two rising numbers, within {2 * MAX_REACH_M:g} m",
        ),
        "wall_y_m": (lambda y: y.ndim == 1 and len(y) <= 2, "up to two numbers"),
        "antenna_m": (lambda z: z.shape == (1,), "one number"),
        "gps_error_m": (lambda error: error.shape == (1,) and error[0] > 0, "one number above 0"),
    }
    for key, (fit, what) in fits.items():
        if key in street:
            require((np.abs(street[key]) < 1000).all() and fit(street[key]), f"{key} is {what}")
    return street
