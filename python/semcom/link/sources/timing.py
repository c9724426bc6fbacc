"""Placing dated rows on an even grid, so that a hole in their times stays a hole."""

from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.errors import require
from semcom.link.sources.drives import MAX_READINGS

HOLE = 1.5  # times the usual step: a shorter one is a clock's jitter
PACE_SLACK = 0.02  # of the interval
FINEST = 20  # the most places that a log of uneven times is given for each of its usual steps


def usual_step_s(times_s: FloatArray) -> float:
    """From one row to the next, or 0 if the times never rise. Rows may share a coarse clock's tick."""
    return float(f"{_tick_s(times_s) / _rows_per_tick(times_s):.6g}")  # or 0.1 might come out just below


def fitting_step_s(path: str | Path, times_s: FloatArray) -> float:
    """The usual step, or a shorter one that the log has if some rows would otherwise be misdated."""
    usual_s = step_s = usual_step_s(times_s)
    steps_s = np.diff(times_s)
    while _misdated_s(times_s, places(path, times_s, step_s), step_s):
        shorter_s = np.sort(steps_s[(steps_s < step_s / HOLE) & (steps_s >= usual_s / FINEST)])
        if not len(shorter_s):
            break
        step_s = float(f"{shorter_s[(len(shorter_s) - 1) // 2]:.6g}")
    return step_s


def places(path: str | Path, times_s: FloatArray, step_s: float, start_s: float | None = None) -> IntArray:
    """Each row's place on a grid of `step_s` from `start_s`, or else from the first row. They rise.

    After a hole, or where it would be over a tick early, a row takes the place of its own time. Where the
    clock goes back, it takes the next place.
    """
    rows = np.arange(len(times_s))
    if not step_s:
        return rows
    elapsed_s = _elapsed_s(times_s, step_s) + (0.0 if start_s is None else times_s[0] - start_s)
    per_tick, early = _rows_per_tick(times_s), elapsed_s / step_s - rows
    after_hole = np.diff(elapsed_s, prepend=-np.inf) > HOLE * step_s * per_tick
    empty = np.maximum.accumulate(np.where(after_hole, np.rint(early), np.floor(early - per_tick / 2)))
    require(
        empty[-1] <= MAX_READINGS,
        f"the holes in the times of {path} span over {MAX_READINGS:,} readings: split it at the longest",
    )
    return rows + empty.astype(np.int64)


def filled_in(times_s: FloatArray) -> FloatArray:
    """Gives rows with NaN a time between their neighbours', or at the usual step beyond the known ones."""
    rows, known = np.arange(len(times_s)), np.flatnonzero(np.isfinite(times_s))
    step_s = np.median(np.diff(times_s[known]) / np.diff(known))
    return np.interp(rows, known, times_s[known]) + step_s * (rows - rows.clip(known[0], known[-1]))


def spread(items: FloatArray, at: IntArray) -> FloatArray:
    """The items at these rising places, with NaN at those between."""
    grid = np.full((at[-1] + 1, *items.shape[1:]), np.nan, items.dtype)
    grid[at] = items
    return grid


def pace_notes(path: str | Path, step_s: float, interval_s: float) -> tuple[str, ...]:
    if not (step_s and interval_s) or abs(step_s / interval_s - 1) <= PACE_SLACK:
        return ()
    return (f"{path} has a fix every {step_s:.3g} s: to keep its pace, give --interval {step_s:.3g}",)


def uneven_notes(path: str | Path, times_s: FloatArray, at: IntArray, step_s: float) -> tuple[str, ...]:
    """A warning, if these places do not keep the rows' times."""
    worst_s = _misdated_s(times_s, at, step_s)
    if not worst_s:
        return ()
    late = f"one in each {step_s:.3g} s, some go up to {worst_s:.3g} s from their time"
    return (f"the rows of {path} come unevenly: at {late}. Resample it at one rate",)


def _misdated_s(times_s: FloatArray, at: IntArray, step_s: float) -> float:
    """How far a row's place is from its time at worst, or 0 if no further than jitter would put it."""
    if not step_s:
        return 0.0
    worst_s = float(np.abs((at - at[0]) * step_s - _elapsed_s(times_s, step_s)).max())
    return worst_s if worst_s > HOLE * step_s * _rows_per_tick(times_s) else 0.0


def _elapsed_s(times_s: FloatArray, step_s: float) -> FloatArray:
    """From the first row, in order. A short step back is two rows swapped, and a long one a new clock."""
    steps_s = np.diff(times_s, prepend=times_s[0])
    elapsed_s = np.sort(np.cumsum(np.where(steps_s < -HOLE * step_s, step_s, steps_s)))
    return elapsed_s - elapsed_s[0]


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
