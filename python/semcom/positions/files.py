"""Recorded positions: a table, GPX, an RTKLIB solution, or a receiver's log."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import compress, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.datasets.beam_table import read_position
from semcom.datasets.columns import Columns
from semcom.datasets.measurements import Warn
from semcom.errors import InputError, require
from semcom.io.messages import MAX_NAME, is_user
from semcom.io.tables import MAX_BYTES, Table, read_table, units, workbook
from semcom.io.tables.cells import Kind, kind
from semcom.io.tables.times import lacks_unit, past_midnight
from semcom.io.text import decode, read_bytes
from semcom.positions import gpx, logged, rtklib
from semcom.positions.fixes import NO_ORIGIN, FirstFix, Fix, Origin, Sensed, User
from semcom.positions.receivers import REPORT, SPOKEN, Repeats, parse_report

MAX_GAP_S = 3600.0
APART_M = 15.0  # a user in town moves less within one tick of a clock of whole seconds
LINE_ENDS = "\r\n"
KINDS = "give a table with x,y or lat,lon, GPX, or a log of NMEA or gpsd with a fix"

_MARKUP = re.compile(r'\s*(<\?xml|<kml|(\[\s*)?\{\s*")')
#: Words in the name of a count of time, such as u-blox's iTOW, GoPro's cts or rosbagTimestamp.
_CLOCK_WORD = re.compile(r"(^|_)(\w*time(stamp)?|stamp|clock|i?tow|sow|cts|secs?|seconds|ticks?)(_|$)")


#: Reads other sensors' numbers from each row of a table. It gives no rows where the table has none.
Sense = Callable[[Columns], list[Sensed]]


def read(
    path: Path,
    origin_deg: Origin | FirstFix,
    rate_hz: float,
    pause_s: float,
    warn: Warn,
    sense: Sense = lambda columns: [],
) -> list[Fix]:
    """In order of time, from 0. A table's sequences follow one another, `pause_s` apart."""
    data = read_bytes(path, MAX_BYTES)
    text = "" if data.startswith(workbook.SIGNATURE) else decode(data)
    is_gpx = gpx.START.search(text, 0, 4096)
    if not is_gpx and SPOKEN.search(text):
        fixes = _log(path, text, origin_deg, warn)
    else:
        require(is_gpx or not _MARKUP.match(text), f"{path} is no table or GPX: {KINDS}")
        if is_gpx:
            table = gpx.read_gpx(path, text)
        elif rtklib.HEADER.search(text, 0, 1 << 16):
            table = rtklib.read_solution(path, text)
        else:
            table = read_table(path, data=data)
        fixes = _table(table, origin_deg, rate_hz, pause_s, warn, sense)
    require(fixes, f"{path} holds no position: {KINDS}")
    fixes.sort(key=lambda fix: fix.time_s or 0.0)
    gap_s = np.diff([0.0, *(fix.time_s or 0.0 for fix in fixes)]).max()
    require(gap_s <= MAX_GAP_S, f"{path} has no position for {gap_s:,.0f} s, over an hour: split it there")
    return fixes


def _log(path: Path, text: str, origin_deg: Origin | FirstFix, warn: Warn) -> list[Fix]:
    require(origin_deg is not None, f"{path}: {NO_ORIGIN}")
    reports = list(REPORT.finditer(text))
    reports = [each for each in reports if each[0][0] == "{"] or reports  # gpsd may pass on its NMEA too
    fixes, faults, unfixed = [], [], []
    repeats = Repeats()
    for report in reports:
        try:
            fix = parse_report(report[0], origin_deg)
            if fix is None or fix.time_s is None:
                unfixed.append(report)
            elif not repeats.has(report[0], fix):
                fixes.append(fix)
        except InputError as error:
            faults.append((report, str(error)))

    def line(report: re.Match[str]) -> str:
        return f"{path}, line {1 + max(text.count(end, 0, report.start()) for end in LINE_ENDS)}"

    if faults:
        first = f"{line(faults[0][0])}: {faults[0][1]}"
        require(fixes, first)
        warn(f"{len(faults):,} sentences are left out, from {first}")
    if unfixed and fixes:
        warn(f"{len(unfixed):,} sentences have no fix, from {line(unfixed[0])}")
    times_s = [fix.time_s or 0.0 for fix in fixes]
    if reports and reports[0][0][0] == "$":
        times_s = past_midnight(times_s, [""] * len(fixes)).tolist()
    if (back_s := -np.diff(times_s).min(initial=0)) > 60:
        warn(f"the clock in {path} goes back by {back_s:,.0f} s: if it holds several drives, split it")
    alone, start_s = len({fix.user for fix in fixes}) == 1, min(times_s, default=0)
    return [
        Fix(time_s - start_s, 0 if alone else fix.user, fix.position_m)
        for fix, time_s in zip(fixes, times_s, strict=True)
    ]


def _table(
    table: Table, origin_deg: Origin | FirstFix, rate_hz: float, pause_s: float, warn: Warn, sense: Sense
) -> list[Fix]:
    logged.name_paths(table)
    columns = Columns(table)
    columns.recognise()
    path, rows = columns.path, len(columns.lines)
    sensed = sense(columns)
    require(
        sensed or "x" in columns or "lat" in columns, f"{path} holds no position{columns.hint()}: {KINDS}"
    )
    columns.used.add("fix")
    unfixed = _leave_out_unfixed(columns, warn)
    given = _metres(columns, origin_deg, warn)
    places = np.full((rows, 3), np.nan)
    places[:, : given.shape[1]] = given
    located = np.isfinite(places[:, :2]).all(1)
    if sensed:
        located |= np.array(list(map(bool, sensed)))
    sequence = columns.identifiers("sequence", warn, located) if "sequence" in columns else [""] * rows
    named = "user" in columns and any(columns.text("user"))
    names = columns.identifiers("user", warn, located) if named else ["0"] * rows
    known: dict[str, User] = {
        name: int(name) if re.fullmatch(r"0|[1-9][0-9]{0,17}", name) else name for name in set(names)
    }
    users, odd = [known[name] for name in names], {user for user in known.values() if not is_user(user)}
    times_s = columns.times_s(sequence, warn) if "time" in columns else np.full(rows, np.nan)
    if (timed := np.isfinite(times_s)).any():
        _require_unit(columns, times_s[timed])
    else:
        _require_no_clock(table)
        times_s, timed = _counted(sequence, names) / rate_hz, ~timed
    if unfit := [row for row, user in enumerate(users) if user in odd and located[row]]:
        raise columns.error(unfit[0], f"a user's name is printable text of up to {MAX_NAME} characters")
    start_s, passes = 0.0, np.array(sequence)
    for name in dict.fromkeys(passes[timed]):
        own = timed & (passes == name)
        times_s[own] += start_s - times_s[own].min()
        start_s = times_s[own].max() + pause_s
    columns.report(warn)
    for lack, known in (("position", located | unfixed), ("time", timed | ~located)):
        if known.any() and not known.all():
            warn(f"{path}: {np.sum(~known):,} rows have no {lack}, from line {columns.lines[known.argmin()]}")
    kept = np.flatnonzero(located & timed)
    fixes = list(
        map(Fix, times_s[kept].tolist(), compress(users, located & timed), map(tuple, places[kept].tolist()))
    )
    if sensed:
        fixes = [fix._replace(sensed=sensed[row]) for row, fix in zip(kept, fixes, strict=True)]
    firsts: dict[Any, Fix] = {}
    for row, fix in zip(kept, fixes, strict=True):
        first = firsts.setdefault(fix[:2], fix)
        if first is not fix and math.dist(first.position_m[:2], fix.position_m[:2]) > APART_M:
            cause = "one user is in two places at once: name the column of users `user`"
            warn(str(columns.error(row, cause)))
            break
    return fixes


def _leave_out_unfixed(columns: Columns, warn: Warn) -> NDArray[np.bool_]:
    """Empties the positions of rows that say they have no fix, which hold zeros or an old one."""
    unfixed, marking = logged.unfixed(table := columns.table)
    if marking:
        marked = f"marked in {' and '.join(table.names[index] for index in marking)} as having no fix"
        require(
            not unfixed.all(), f"{table.path}: every row is {marked}: record it again, or remove the mark"
        )
        warn(f"{table.path}: {unfixed.sum():,} rows are {marked}, from line {table.lines[unfixed.argmax()]}")
        columns.used.update(columns.names[index] for index in marking)
        for index, name in enumerate(columns.names):
            if name in ("x", "y", "lat", "lon"):
                table.blank(index, unfixed)
    return unfixed


def _require_unit(columns: Columns, times_s: FloatArray) -> None:
    steps_s, index = np.diff(np.unique(times_s)), columns.names.index("time")
    if len(steps_s) and lacks_unit(columns.table, index, step := float(np.median(steps_s))):
        name = columns.table.names[index]
        raise InputError(
            f"{columns.path}: `{name}` rises by {step:,.0f} from row to row. In which unit is it? "
            f"Name it {name} (s), {name} (ms), {name} (us) or {name} (ns)"
        )


def _require_no_clock(table: Table) -> None:
    """A table whose times have an unknown name must not be played as if it had none."""
    for index, name in enumerate(table.names):
        cells = set(table.text(index)) if ":" in table.columns[index] else set()
        require(
            len(cells) < 2 or not all(":" in cell and kind(cell) is Kind.DATE for cell in cells - {""}),
            f"{table.path}: `{name}` holds times: name it time if they are the positions', or else remove it",
        )
        if index in table.numeric and _counts_time(table, index):
            raise InputError(
                f"{table.path}: `{name}` seems to count time: if it is the positions', name it time (s), "
                "time (ms), time (us) or time (ns), or else remove it"
            )


def _counts_time(table: Table, index: int) -> bool:
    """Whether a column is named like a clock, or has a clock's unit, and rises as one does."""
    key, unit, marked = table.headings[index]
    if not (_CLOCK_WORD.search(key) or (marked and units.fits(unit, "s"))):
        return False
    with suppress(InputError):  # it holds other things than numbers
        values = table.numbers(index)
        steps = np.diff(values[np.isfinite(values)])
        return bool(np.count_nonzero(steps > 0) > 4 * np.count_nonzero(steps < 0))
    return False


def _metres(columns: Columns, origin_deg: Origin | FirstFix, warn: Warn) -> FloatArray:
    if "lat" in columns and "bs_lat" not in columns and "x" not in columns:
        require(origin_deg is not None, f"{columns.path}: {NO_ORIGIN}")
        degrees = columns.numbers("lat", "lon")
        origin: Any = origin_deg
        if isinstance(origin, FirstFix):
            located = degrees[np.isfinite(degrees).all(1) & degrees.any(1)]
            origin = origin.given(*located[0]) if len(located) else (0.0, 0.0)
        found = columns.metres(degrees, np.broadcast_to(np.array(origin), degrees.shape), warn)
    else:
        found = read_position(columns, warn)
    return np.asarray(found.get("position_m", np.empty((len(columns.lines), 0))))


def _counted(sequence: list[str], users: list[str]) -> FloatArray:
    """Each row's place among its user's."""
    counters = defaultdict[tuple[str, str], Iterator[float]](count)
    return np.array([next(counters[key]) for key in zip(sequence, users, strict=True)], np.float64)
