"""Built-in drives: gap traces that need no file."""

import math

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require

PREFIX, TEST = "drive:", "test"
TEST_SEQUENCE = PREFIX + TEST
DRIVES = ("sweep", "follow")
MAX_READINGS = 10_000_000
INTERVAL_S = 0.1

MANOEUVRE_EVERY_S = 12.0
BRAKING_SHARE = 0.25
CUT_IN_EVERY_S = 60.0
ROUTE_SPEED_M_S = 16.0
FULL_SIZE_SPAN_M = 100.0  # a narrower range gets the same drive, scaled down


def is_drive(source: str) -> bool:
    return source.lower().startswith(PREFIX)


def name_of(source: str, readings: int) -> str:
    """The drive that `drive:NAME` names, if there is one of that name and length."""
    name, names = source.lower().removeprefix(PREFIX), (*DRIVES, TEST)
    require(name in names, f"no drive {name!r}: choose one of {', '.join(PREFIX + each for each in names)}")
    require(readings <= MAX_READINGS, f"a drive has at most {MAX_READINGS:,} readings")
    return name


def drive(name: str, readings: int, min_m: float = 1.0, max_m: float = 256.0, seed: int = 0) -> FloatArray:
    """Gaps in metres. `sweep` rises evenly over the range; `follow` is car following at 10 Hz within it."""
    require(name in DRIVES, f"no drive {name!r}: choose {' or '.join(DRIVES)}")
    require(1 <= readings <= MAX_READINGS, f"a drive has between 1 and {MAX_READINGS:,} readings")
    require(0 <= min_m <= max_m < math.inf, "a drive's range must run upwards, from 0 m or more")
    if name == "sweep":
        return np.linspace(min_m, max_m, readings)
    scale = min(1.0, (max_m - min_m) / FULL_SIZE_SPAN_M)
    span_m = max(max_m - min_m, FULL_SIZE_SPAN_M)
    return np.clip(min_m + scale * _follow(readings, span_m, np.random.default_rng(seed)), min_m, max_m)


def route(name: str, readings: int, area_m: tuple[float, ...], seed: int = 0) -> FloatArray:
    """Positions in an area. `sweep` spirals out from its centre; `follow` winds through it at 10 Hz."""
    low, high = np.reshape(area_m, (2, 2))
    half_m = (high - low) / 2
    if name == "sweep":
        turned = np.linspace(0, 1, readings) * np.exp(1j * np.linspace(0, 6 * np.pi, readings))
        return low + half_m * (1 + np.column_stack([turned.real, turned.imag]))
    rng = np.random.default_rng(seed)
    rates = rng.uniform(0.5, 1, (2, 2)) * ROUTE_SPEED_M_S / np.maximum(half_m, FULL_SIZE_SPAN_M) * [[1], [2]]
    waves = np.sin(np.arange(readings)[:, None, None] * INTERVAL_S * rates + rng.uniform(0, math.tau, (2, 2)))
    return low + half_m * (1 + 0.7 * waves[:, 0] + 0.25 * waves[:, 1])


def _follow(readings: int, span_m: float, rng: np.random.Generator) -> FloatArray:
    """A follower steers towards a wanted gap, while its leader now and then brakes and others cut in."""
    gaps_m = np.empty(readings)
    gap_m = wanted_m = span_m * rng.uniform(0.4, 0.8)
    speed_m_s = acceleration_m_s2 = braking_s = 0.0
    for index in range(readings):
        gaps_m[index] = gap_m
        if rng.random() < INTERVAL_S / MANOEUVRE_EVERY_S:
            wanted_m = span_m * rng.uniform(0.1, 0.95)
            braking_s = rng.uniform(1.0, 2.5) if rng.random() < BRAKING_SHARE else 0.0
        if gap_m > 35 and rng.random() < INTERVAL_S / CUT_IN_EVERY_S:
            gap_m -= rng.uniform(20, min(60, gap_m - 10))
            speed_m_s = rng.uniform(-1.5, 1.5)
        wanted_m_s = min(max(0.15 * (wanted_m - gap_m), -5.0), 5.0)
        demand_m_s2 = min(max(0.6 * (wanted_m_s - speed_m_s), -1.5), 1.5) + rng.normal(0, 0.4)
        if braking_s > 0 and gap_m > 10 + speed_m_s**2:
            demand_m_s2 = -3.5
        braking_s -= INTERVAL_S
        acceleration_m_s2 += (demand_m_s2 - acceleration_m_s2) * INTERVAL_S / 0.5
        speed_m_s += acceleration_m_s2 * INTERVAL_S
        gap_m += speed_m_s * INTERVAL_S
    return gaps_m
