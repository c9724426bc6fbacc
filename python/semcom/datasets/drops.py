"""Blockage, read off the drops in a recording's power."""

from dataclasses import replace
from typing import Any

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.datasets.measurements import Measurements, tracks
from semcom.errors import require

DROP_DB = 8.0
#: The clear level is this quantile of the powers around, so a place may be blocked for most of the time.
CLEAR_QUANTILE = 0.75
NEIGHBOURS = 100
CELL_M = 1.0
WINDOW_S = 15.0
WINDOW_ROWS = 151  # where there is no clock
DRIFT_PASSES = 15
MIN_ROWS = 20
FLOOR_DB = 100.0  # under the strongest sweep, for one with no power at all


def with_blockage(table: Measurements, drop_db: float) -> tuple[Measurements, dict[str, Any]]:
    """Fills in `blocked` where the table has none and the power drops. Also says what it did, as JSON.

    Labels that the table has are kept, and compared with what would have been derived.
    """
    require(0 <= drop_db < FLOOR_DB, f"a blockage is a drop of 0 to {FLOOR_DB:g} dB, not {drop_db:g}")
    if table.power is None or not drop_db or len(table.power) < MIN_ROWS or not (table.power > 0).any():
        return table, {}
    if table.blocked_ahead is not None or len(tracks(table)) == len(table.power):
        return table, {}  # a task's rows are no recording
    drops = drops_db(table)
    doubtful = np.isnan(table.power).any(1) & (drops > drop_db)  # the missing beam may have been strong
    derived = np.where(np.isnan(drops) | doubtful, np.nan, drops > drop_db)
    if table.blocked is not None:
        both = np.isfinite(derived + table.blocked)
        agreement = {"agreement": float(np.mean((derived == table.blocked)[both]))} if both.any() else {}
        return table, {"derived": False, "drop_db": drop_db, **agreement}
    if not (derived == 1).any():
        return table, {}
    return replace(table, blocked=derived), {"derived": True, "drop_db": drop_db}


def drops_db(table: Measurements) -> FloatArray:
    """How far each row's best beam is below its clear level. NaN where half of the sweep or more is missing.

    That level is what all passes measured nearby or, for a row with no position, its own pass at the time.
    """
    assert table.power is not None
    best = np.fmax.reduce(table.power, 1)
    level = 10 * np.log10(np.maximum(best, np.nanmax(best) * 10 ** (-FLOOR_DB / 10)))
    level[np.isnan(table.power).mean(1) >= 0.5] = np.nan
    drops, track = np.full(len(level), np.nan), np.zeros(len(level), int)
    for number, rows in enumerate(tracks(table)):
        track[rows] = number
        rows = rows[np.isfinite(level[rows])]
        if len(rows):
            drops[rows] = _below_own(level[rows], None if table.time_s is None else table.time_s[rows])
    if table.position_m is not None:
        placed = np.isfinite(table.position_m[:, :2]).all(1) & np.isfinite(level)
        if placed.sum() >= MIN_ROWS:
            place = table.position_m[placed, :2]
            # Free-space loss is taken out if that evens the powers: the array may not be the origin.
            spreading_db = 20 * np.log10(np.maximum(np.hypot(*place.T), CELL_M))
            plain = _below_nearby(level[placed], place, track[placed])
            evened = _below_nearby(level[placed] + spreading_db, place, track[placed])
            if np.median(np.abs(evened)) < np.median(np.abs(plain)):
                steady = level[placed] + spreading_db + _drift_db(evened, track[placed])
            else:
                steady = level[placed] + _drift_db(plain, track[placed])
            drops[placed] = _below_nearby(steady, place, track[placed])
    return drops


def _below_own(level_db: FloatArray, time_s: FloatArray | None) -> FloatArray:
    from scipy.ndimage import percentile_filter

    span_s = 0.0 if time_s is None else float(np.ptp(time_s))
    window = round(WINDOW_S * len(level_db) / span_s) if span_s else WINDOW_ROWS
    window = int(np.clip(window, MIN_ROWS, 10 * WINDOW_ROWS))
    if window >= len(level_db):
        return np.asarray(np.quantile(level_db, CLEAR_QUANTILE) - level_db)
    return np.asarray(percentile_filter(level_db, 100 * CLEAR_QUANTILE, window) - level_db)


def _drift_db(drops_db: FloatArray, track: IntArray) -> FloatArray:
    """What the passes before and after a row's own have lost too, as when the receiver's gain wanders."""
    from scipy.ndimage import median, percentile_filter

    passes, own = np.unique(track, return_inverse=True)
    if len(passes) <= DRIFT_PASSES:
        return np.zeros(len(track))
    usual = median(drops_db, track, passes)
    return np.asarray(percentile_filter(usual, 100 * (1 - CLEAR_QUANTILE), DRIFT_PASSES)[own])


def _below_nearby(level_db: FloatArray, place_m: FloatArray, track: IntArray) -> FloatArray:
    """A pass counts once in each cell, so that a user who waits behind a bus does not set the level there."""
    from scipy.ndimage import mean, median
    from scipy.spatial import KDTree

    cell = np.unique(np.column_stack([track, place_m // CELL_M]), axis=0, return_inverse=True)[1].ravel()
    cells = np.arange(cell.max() + 1)
    centres = np.column_stack([mean(axis, cell, cells) for axis in place_m.T])
    levels, tree = np.asarray(median(level_db, cell, cells)), KDTree(centres)
    nearest = list(range(1, min(NEIGHBOURS, len(cells) // 3 + 1) + 1))
    clear = [
        np.quantile(levels[tree.query(part, nearest)[1]], CLEAR_QUANTILE, axis=1)
        for part in np.array_split(centres, 1 + len(cells) // 10_000)
    ]
    return np.asarray(np.concatenate(clear)[cell] - level_db)
