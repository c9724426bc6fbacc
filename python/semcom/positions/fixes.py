"""One user's reported position, and the position message that carries it."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.datasets.geodesy import MAX_RANGE_M, east_north_m
from semcom.errors import require
from semcom.io.messages import MAX_NAME, MAX_TIME_S, is_number, is_user

Origin = tuple[float, float] | None  # the latitude and longitude of x = y = 0
Place = tuple[float, float, float]  # metres; z is NaN where it is not known
User = int | str
Sensed = Mapping[str, FloatArray]  # other sensors' numbers, by their kind
NOWHERE = math.nan, math.nan, math.nan

MAX_POSITION_M = 1e7
NO_ORIGIN = "latitudes and longitudes need the base station's: give --origin LAT,LON"


class Fix(NamedTuple):
    time_s: float | None
    user: User
    position_m: Place
    sensed: Sensed | None = None  # with any, the position may be NaN


class FirstFix:
    """Stands in for an origin that was not given."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn, self._degrees = warn, list[float]()

    def given(self, latitude: float, longitude: float) -> list[float]:
        if not self._degrees:
            self._degrees = [latitude, longitude]
            first = f"the first fix, {latitude:.6f},{longitude:.6f}"
            self._warn(f"x and y are measured from {first}: give the receiver's place as --origin LAT,LON")
        return self._degrees


def check_origin(origin_deg: Origin) -> None:
    require(
        origin_deg is None
        or (len(origin_deg) == 2 and abs(origin_deg[0]) <= 90 and abs(origin_deg[1]) <= 360),
        "the origin is a latitude and a longitude, in degrees",
    )


def from_degrees(
    latitude: float, longitude: float, origin_deg: Origin | FirstFix, z_m: float = math.nan
) -> Place:
    require(origin_deg is not None, NO_ORIGIN)
    origin = origin_deg.given(latitude, longitude) if isinstance(origin_deg, FirstFix) else origin_deg
    east, north = east_north_m((latitude, longitude), np.array(origin)).tolist()
    require(
        math.hypot(east, north) <= MAX_RANGE_M,
        f"{latitude:.5f}, {longitude:.5f} is over {MAX_RANGE_M / 1000:g} km from the origin: check --origin",
    )
    return east, north, z_m


def parse_message(
    message: Mapping[str, Any], origin_deg: Origin | FirstFix, sensed: Sensed | None = None
) -> Fix:
    """Raises InputError, and nothing else, for what is no position. With `sensed` it need have none."""
    items = {key: value for key, value in message.items() if value is not None}
    time_s, user, z_m = items.get("time_s"), items.get("user", 0), items.get("z", math.nan)
    require(time_s is None or is_number(time_s, -MAX_TIME_S, MAX_TIME_S), "time_s is in seconds")
    require(is_user(user), f"user must be a whole number, or a name of 1 to {MAX_NAME} characters")
    require("z" not in items or is_number(z_m, -MAX_POSITION_M, MAX_POSITION_M), "z is in metres")
    if all(is_number(items.get(key), -MAX_POSITION_M, MAX_POSITION_M) for key in "xy"):
        return Fix(time_s, user, (items["x"], items["y"], z_m), sensed)
    if sensed and items.keys().isdisjoint(("x", "y", "lat", "lon")):
        return Fix(time_s, user, NOWHERE, sensed)
    require(
        is_number(items.get("lat"), -90, 90) and is_number(items.get("lon"), -180, 360),
        "a position must have x and y in metres, or lat and lon in degrees",
    )
    return Fix(time_s, user, from_degrees(items["lat"], items["lon"], origin_deg, z_m), sensed)
