"""Gap files: one column of a table, in metres."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom.errors import InputError, require
from semcom.io.tables import Table, read_table, units
from semcom.io.tables.cells import Kind, kind
from semcom.io.tables.names import ROLES, Heading
from semcom.io.tables.times import lacks_unit, read_times
from semcom.link.sources import timing

METRES_PER_UNIT = {"m": 1.0, "ft": 0.3048}
#: What simulators and loggers write where there is no car ahead.
NO_GAP = (-1, -9, -9.99, -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -32768)
FAR = (9999, 9999.9, 9999.99, 99999, 999999, 32767, 65535)

_COUNTER = re.compile(r"index|frame|sample|unnamed_0")
_NO_GAP_NAME = re.compile(
    r"speed|velocity|accel|(^|_)(time|rate|total|travell?ed|cumulative|odometer|id|error|lat|lon)(_|$)"
)


@dataclass(frozen=True)
class Gaps:
    gaps_m: FloatArray
    rows: IntArray  # each gap's place, from 0: a skipped cell leaves a hole, as does a hole in the times
    skipped: int  # cells with no value
    column: str
    notes: tuple[str, ...] = ()  # what was read, and what was left out
    interval_s: float = 0.0  # from one place to the next, if the table has times


def read_gaps(path: str | Path, column: str | None = None, unit: str = "m") -> Gaps:
    """Reads the column with that name or 1-based number, or else the only one that can hold the gaps.

    `unit` is for a column that names none.
    """
    require(unit in METRES_PER_UNIT, f"no unit {unit!r}: choose {' or '.join(METRES_PER_UNIT)}")
    table = read_table(path, column)
    index = table.find(column) if column else _only_candidate(table)
    name, (key, own, marked) = table.names[index], table.headings[index]
    if own == "s" and not (
        marked or ROLES["gap"](key) or ROLES["time"](key) or re.search("gap|headway", key)
    ):
        own = ""  # as in pos_s, a distance along the road
    stem, _, ending = key.rpartition("_")
    if not (own or ROLES["gap"](key)) and ROLES["gap"](stem) and _may_be_unit(ending):
        own, table.headings[index] = ending, Heading(stem, ending)
    require(unit in ("m", own) or not own, f"{path}: column {name} is in {own}: leave --unit out")
    given = table.numbers(index)
    if _ends_in_total(table, given):
        table.leave_out([(table.lines[-1], [f"{given[-1]:g}"])], "as a total")
        given = given[:-1]
    scale = METRES_PER_UNIT.get(own or unit)
    gaps_m = given * scale if scale else table.converted(given, index, "m")
    marked_rows = np.flatnonzero(is_marker(given) & ((given < 0) | (gaps_m > 1000)))
    table.leave_out([(table.lines[row], [f"{given[row]:g}"]) for row in marked_rows], "as marking no gap")
    kept = ~np.isnan(given)
    kept[marked_rows] = False
    rows = np.flatnonzero(kept)
    require(len(rows), f"{path}: column {name} is empty: choose another with --column")
    converted = {index: f"{own}, in metres"} if own not in ("", "m") else {}
    places, interval_s, clock = row_places(table, [index])
    notes = table.notes if column and not converted else table.report([index, *clock], converted)
    return Gaps(gaps_m[rows], places[rows], len(given) - len(rows), name, tuple(notes), interval_s)


def row_places(table: Table, values: list[int]) -> tuple[IntArray, float, list[int]]:
    """Each row's place in time, the seconds between places, and the column of times if that left holes.

    Without times beside the columns of `values`, each row has the next place, and the seconds are 0.
    """
    rows = np.arange(len(table.lines))
    for index, each in enumerate(table.headings):
        if index in values or not ROLES["time"](each.key):
            continue
        try:
            times_s = _legible_times_s(table, index)
        except InputError as error:
            table.notes.append(f"holes in the times are not seen, since {error}")
            continue
        known = np.isfinite(times_s)
        if np.count_nonzero(known) < 2:
            continue
        times_s = timing.filled_in(times_s)
        step_s = timing.usual_step_s(times_s)
        places = timing.places(table.path, times_s, step_s)
        empty = int(places[-1] - rows[-1])
        if empty:
            line = table.lines[np.argmax(places > rows)]
            table.notes.append(f"{table.path}: its times leave {empty:,} places empty, from line {line}")
        table.notes.extend(timing.uneven_notes(table.path, times_s, places, step_s))
        interval_s = 0.0 if lacks_unit(table, index, step_s) else step_s
        return places, interval_s, [index] if empty else []
    return rows, 0.0, []


def _legible_times_s(table: Table, index: int) -> FloatArray:
    """A few cells that hold no time, such as #REF!, count as empty, so that the others still show holes."""
    sequence = [""] * len(table.lines)
    with suppress(InputError):
        return read_times(table, index, sequence, lambda text: None)
    spoiled = [kind(cell) in (Kind.SPOILED, Kind.WORD) for cell in table.text(index)]
    if 0 < 2 * sum(spoiled) < len(spoiled):
        line = table.lines[spoiled.index(True)]
        table.notes.append(f"{table.path}: {sum(spoiled):,} times cannot be read, from line {line}")
        table.blank(index, spoiled)
    return read_times(table, index, sequence, lambda text: None)


def is_marker(values: FloatArray) -> NDArray[np.bool_]:
    """In a column that runs below -1, a small negative one is just a number."""
    negative = np.isin(values, NO_GAP)
    negative &= (values <= -999) | (negative | ~(values < -1)).all()
    return negative | np.isin(values, FAR) | (np.abs(values) >= 2**31 - 1)


def is_clock(table: Table, index: int) -> bool:
    """Whether a column holds times, or numbers the rows."""
    key = table.headings[index].key
    return bool(ROLES["time"](key) or _COUNTER.fullmatch(key))


def _may_be_unit(word: str) -> bool:
    """A length, or a plural as in range_bins, which is then refused by name."""
    return len(word) > 3 and bool(re.search("[^aisu]s$", word) or units.fits(word, "m"))


def _ends_in_total(table: Table, values: FloatArray) -> bool:
    """A sum or a mean with no label, and nothing in the first column."""
    first = table.text(0)
    if first[-1] or "" in first[:-1] or np.isfinite(values[:-1]).sum() < 2:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isclose([np.nansum(values[:-1]), np.nanmean(values[:-1])], values[-1], 0, 0.005).any())


def _only_candidate(table: Table) -> int:
    headings = table.headings
    named = [i for i, each in enumerate(headings) if ROLES["gap"](each.key)]
    fitting = [i for i in named if table.may_be_in(i, "m")]
    if len(fitting) == 1:
        return fitting[0]
    others = [i for i in table.numeric if not (is_clock(table, i) or _NO_GAP_NAME.search(headings[i].key))]
    if len(others) == 1 and len(named) < 2:
        return named[0] if named else others[0]  # if its unit is wrong, reading it will say so
    lengths = [i for i in others if headings[i].unit and table.may_be_in(i, "m")]
    headways = [i for i in lengths if headings[i].key == "headway"]
    if not fitting and len(headways) == 1:
        return headways[0]
    candidates = [i for i in others if i in lengths or not headings[i].unit]
    if len(candidates) == 1 and not fitting and (lengths or not named):
        return candidates[0]
    listed = ", ".join(table.names[i] for i in (sorted({*others, *named}) or range(len(headings)))[:40])
    hint = "".join(f" ({table.names[i]} is in {headings[i].unit})" for i in named[:2] if i not in fitting)
    if table.names == ["1", "2"] and table.separator == ",":
        hint = " (if the commas are decimal commas, put a header line above them)"
    raise InputError(
        f"{table.path}: cannot tell which column holds the gaps: pass --column with one of {listed}{hint}"
    )
