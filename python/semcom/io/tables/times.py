"""A column of times, as seconds."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timezone

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import Note, require
from semcom.io.tables.cells import MISSING
from semcom.io.tables.table import Table

DAY_S = 86400
UNIX_YEARS_S = (1e9, 4e9)  # 2001 to 2096: a count in this range shows its own unit
LONG_STEP_S = 10.0  # from one row to the next: a bare count that rises so fast may be of ms or µs
LONG_UNIX_STEP_S = 3600.0

_CLOCK = re.compile(
    r"(?<![\d:+])(\d\d?):([0-5]\d):([0-6]\d(?:[.,]\d+|:\d{3,})?)(?![\d:])(?:\s*([ap])\.?m\b\.?)?",
    re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d|\d{4}-\d\d-\d\d$")
_MINUTES = re.compile(r"(\d\d?):([0-5]\d)[.,](\d+)")  # as a spreadsheet shows, and saves, tenths of a second
_FIRST_FIELD = re.compile(r"(?<![\d:+-])(\d{1,4})([-/.]) ?\d\d?\2 ?\d")
_STAMP = re.compile(r"(\d\d?)[-:](\d\d)[-:](\d\d)(?:([-.])(\d{1,9}))?\W*$")
_NO_DATE = datetime(2, 1, 1)
_ORDERS = {"day": {"dayfirst": True}, "month": {}, "year": {"yearfirst": True}}


def read_times(
    table: Table, index: int, sequence: Sequence[str], warn: Callable[[str], None], date: int | None = None
) -> FloatArray:
    """NaN where a row has none. Unix time where the dates are certain. `date` is a column of them."""
    cells = table.text(index)
    if re.match(r"\['\d\d?[-:]", cells[0]) and np.isfinite(stamped_s := stamps_s(cells)).all():
        return past_midnight(stamped_s.tolist(), sequence)
    if not has_clocks(cells):
        return _counts(table, index, warn)
    rows = [row for row, cell in enumerate(cells) if cell.casefold() not in MISSING]
    times = np.full(len(cells), np.nan)
    if all(_MINUTES.fullmatch(cells[row]) for row in rows):
        parts = [re.split("[:.,]", cells[row]) for row in rows]
        times[rows] = np.unwrap([60 * int(m) + float(f"{s}.{part}") for m, s, part in parts], period=3600)
        return times
    if date is not None:
        cells = [
            f"{day.partition('T00')[0]} {cell}" for day, cell in zip(table.text(date), cells, strict=True)
        ]
    clock_s, days = [], []
    for row in rows:  # a day is parsed once, not once for each of its rows
        if match := _CLOCK.search(cell := cells[row]):
            hours = int(match[1])
            if match[4]:  # a.m. or p.m.
                hours = hours % 12 + (12 if match[4] in "pP" else 0)
            clock_s.append(3600 * hours + 60 * int(match[2]) + float(re.sub("[,:]", ".", match[3])))
            days.append(f"{cell[: match.start()]}00:00:00{cell[match.end() :]}")
        elif _ISO.match(cell) and _midnight_s(cell, "year") is not None:
            clock_s.append(0.0)
            days.append(cell)
        else:
            raise table.error(row, f"the time is {cell[:40]!r}: write seconds, or hours:minutes:seconds")
    midnights_s = _midnights_s(table, days, warn)
    if midnights_s is None:
        times[rows] = past_midnight(clock_s, [sequence[row] for row in rows])
    else:
        times[rows] = midnights_s + clock_s
        if not np.ptp(midnights_s):  # some loggers keep the date that they started on
            turns = np.diff(clock_s, prepend=clock_s[0]) / DAY_S
            times[rows] -= DAY_S * np.cumsum(np.round(turns) * (np.abs(turns) > 0.99))
    return times


def lacks_unit(table: Table, index: int, step_s: float) -> bool:
    """Whether times that were read as seconds, and usually rise by `step_s`, may well count another unit."""
    if step_s < LONG_STEP_S or table.headings[index].unit or has_clocks(table.text(index)):
        return False
    first = np.nanmin(table.numbers(index))
    is_unix = any(UNIX_YEARS_S[0] < first / per_s < UNIX_YEARS_S[1] for per_s in (1, 1e3, 1e6, 1e9))
    return not is_unix or step_s > LONG_UNIX_STEP_S


def stamps_s(cells: Sequence[str]) -> FloatArray:
    """DeepSense's ['16-45-05-799'] or 16:45:05-90909, which end in a count of ms or µs. NaN for any other."""
    stamps = {row: match.groups("0") for row, cell in enumerate(cells) if (match := _STAMP.search(cell))}
    per_second = 1e3 if all(len(stamp[4]) <= 3 for stamp in stamps.values()) else 1e6
    times = np.full(len(cells), np.nan)
    times[list(stamps)] = [
        3600 * int(h) + 60 * int(m) + int(s) + (float(f"0.{part}") if mark == "." else int(part) / per_second)
        for h, m, s, mark, part in stamps.values()
    ]
    return times


def has_clocks(cells: Sequence[str]) -> bool:
    return any(":" in cell or ("T" in cell and _ISO.match(cell)) for cell in cells)


def past_midnight(clock_s: Sequence[float], sequence: Sequence[str]) -> FloatArray:
    """Times of day, made to run on through midnight within each sequence."""
    previous: dict[str, float] = {}
    times = []
    for time, name in zip(clock_s, sequence, strict=True):
        previous[name] = time + DAY_S * round((previous.get(name, time) - time) / DAY_S)
        times.append(previous[name])
    return np.array(times)


def _midnights_s(table: Table, days: list[str], warn: Callable[[str], None]) -> FloatArray | None:
    """When each row's day began, by the order of fields that fits all dates and keeps them closest."""
    distinct = list(dict.fromkeys(days))
    readings = {}
    for order in _ORDERS:
        if None not in (found := [_midnight_s(day, order) for day in distinct]):
            readings[order] = np.array(found)
    if not readings:
        if len(distinct) > 1:
            warn(f"{table.path}: only the time of day is read: write dates such as 2024-03-31")
        return None
    order = min(readings, key=lambda each: np.ptp(readings[each]))
    chosen = readings[order]
    if any((other != chosen).any() for other in readings.values()):
        if any(np.ptp(other - chosen) for other in readings.values()):
            example = distinct[0].replace("00:00:00", "").strip()
            warn(f"{table.path}: reading {example!r} with the {order} first: if not, write it as 2024-03-31")
        chosen = chosen - chosen.min()
    place = {day: n for n, day in enumerate(distinct)}
    return chosen[[place[day] for day in days]]


def _midnight_s(text: str, order: str) -> float | None:
    """None where the text has no date that begins with that field."""
    from dateutil import parser

    try:
        moment = parser.parse(
            text,
            default=_NO_DATE,
            tzinfos=lambda name, offset_s: offset_s or 0,
            **({} if _ISO.match(text) else _ORDERS[order]),
        )
        seconds = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return None
    if first := _FIRST_FIELD.search(text):  # dateutil swaps fields that do not fit
        fits = int(first[1]) % 100 == getattr(moment, order) % 100 and (len(first[1]) < 3 or order == "year")
        if not fits or (first[2] == "." and order == "month"):
            return None
    return None if moment.date() == _NO_DATE.date() else seconds


def _counts(table: Table, index: int, warn: Callable[[str], None]) -> FloatArray:
    times, name = table.numbers(index, "s"), table.names[index]
    given = np.unique(times[np.isfinite(times)])
    if not given.size:
        return times
    if not table.headings[index].unit:
        days = given.size > 1 and 3e4 < given[0] < 7e4 and np.median(np.diff(given)) < 9e-4
        require(
            not days, f"{table.path}: `{name}` looks like a spreadsheet's count of days: name it time (days)"
        )
        packed = given // 10000 * 3600 + given // 100 % 100 * 60 + given % 100
        if given.size > 1 and 1000 <= given[0] < given[-1] < 240000 and (given % 100 < 60).all():
            steps = np.diff(packed)
            require(
                np.abs(steps).max() > 10 or np.diff(given).max() < 40,
                f"{table.path}: `{name}` looks like hhmmss: write it as hh:mm:ss, or name it time (s)",
            )
        for unit, per_s in (("ms", 1e3), ("µs", 1e6), ("ns", 1e9)):
            if UNIX_YEARS_S[0] < given[0] / per_s <= given[-1] / per_s < UNIX_YEARS_S[1]:
                warn(Note(f"{table.path}: reading {name} as Unix time in {unit}"))
                return times / per_s
    require(
        given[-1] <= 1e11,
        f"{table.path}: `{name}` is too large to be in seconds: name its unit, as in time (ms)",
    )
    return times
