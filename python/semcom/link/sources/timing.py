"""Placing dated rows on an even grid, so that a hole in their times stays a hole."""

from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.errors import require
from semcom.link.sources.drives import MAX_READINGS

HOLE = 1.5  # times the usual step: a shorter one is a clock's jitter
PACE_SLACK = 0.02  # of the interval


def usual_step_s(times_s: FloatArray) -> float:
    """From one row to the next, or 0 if the times never rise. Rows may share a coarse clock's tick."""
    return float(f"{_tick_s(times_s) / _rows_per_tick(times_s):.6g}")  # or 0.1 might come out just below


def places(path: str | Path, times_s: FloatArray, step_s: float, start_s: float | None = None) -> IntArray:
    """Each row's place on a grid of `step_s` from `start_s`, or else from the first row. They rise.

    After a hole a row takes the place of its own time. Where the clock goes back, it takes the next place.
    """
    rows = np.arange(len(times_s))
    if not step_s:
        return rows
    steps_s = np.diff(times_s, prepend=times_s[0] if start_s is None else start_s)
    elapsed_s = np.cumsum(np.where(steps_s < 0, step_s, steps_s))
    after_hole = (steps_s > HOLE * step_s * _rows_per_tick(times_s)) | (rows == 0)
    empty = np.maximum.accumulate(np.where(after_hole, np.rint(elapsed_s / step_s) - rows, 0))
    require(
        empty[-1] <= MAX_READINGS,
        f"the holes in the times of {path} span over {MAX_READINGS:,} readings: split it at the longest",
    )
    return rows + empty.astype(np.int64)


def spread(items: FloatArray, at: IntArray) -> FloatArray:
    """The items at these rising places, with NaN at those between."""
    grid = np.full((at[-1] + 1, *items.shape[1:]), np.nan, items.dtype)
    grid[at] = items
    return grid


def pace_notes(path: str | Path, step_s: float, interval_s: float) -> tuple[str, ...]:
    if not (step_s and interval_s) or abs(step_s / interval_s - 1) <= PACE_SLACK:
        return ()
    return (f"{path} has a fix every {step_s:.3g} s: to keep its pace, give --interval {step_s:.3g}",)


def _tick_s(times_s: FloatArray) -> float:
    """The mean of the usual steps, since times that are rounded have no single one."""
    steps_s = np.diff(times_s)
    steps_s = np.sort(steps_s[steps_s > 0])
    if not len(steps_s):
        return 0.0
    return float(steps_s[steps_s <= HOLE * steps_s[(len(steps_s) - 1) // 2]].mean())


def _rows_per_tick(times_s: FloatArray) -> float:
    changes = np.flatnonzero(np.diff(times_s, prepend=-np.inf, append=np.inf))
    return float(np.median(np.diff(changes)))
