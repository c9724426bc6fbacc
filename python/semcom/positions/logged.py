"""What loggers add to a table of positions: the paths of ROS in its names, and marks for "no fix"."""

import re

import numpy as np
from numpy.typing import NDArray

from semcom.io.tables import Table
from semcom.io.tables.names import ROLES, Heading

_STEP = r"(?:[./]|__?)"
#: The ends of the paths that ROS tools make of a NavSatFix, and of a pose or a transform.
_DEGREES = {"lat": "lat(itude)?(_deg)?", "lon": "lon(gitude)?(_deg)?"}
_METRES = {axis: rf"(position|point|translation){_STEP}{axis}" for axis in "xyz"}
_STAMP = rf"header{_STEP}stamp"

_WHOSE = "((gps|gnss|field|position|pos)_)?"
#: A column's name, and the codes in it that mean no fix. Under any of these names, so do `_NO_FIX`.
_CODES = (
    (rf"{_WHOSE}fix_?(type|mode)", ("0", "1", "none")),  # MAVLink, PX4, u-blox, gpsd
    (rf"{_WHOSE}((has_)?fix(_(quality|status|ok|valid))?|quality|(is_)?valid)", ("0", "false", "no", "none")),
    (rf"{_WHOSE}status|\w*status_status", ("-1",)),  # NavSatStatus, in which 0 is a fix
)
_NO_FIX = re.compile(r"(status_)?no[ _-]?(fix|lock|gps)|invalid|void|v").fullmatch
_MOST_CODES = 16  # a column with more values numbers the fixes


def name_paths(table: Table) -> None:
    """Where no column has a usual name for the position or the time, those of ROS's messages take it."""
    if not (_has(table, "lat") or _has(table, "x")):
        for role, end in (_DEGREES if _ending(table, _DEGREES["lat"]) else _METRES).items():
            for index in _ending(table, end):
                table.headings[index] = Heading(role)
    if _has(table, "time"):
        return
    seconds, nanos = _ending(table, rf"{_STAMP}{_STEP}secs?"), _ending(table, rf"{_STAMP}{_STEP}n(ano)?secs?")
    if len(seconds) == len(nanos) == 1:
        table.replace(seconds[0], table.numbers(seconds[0]) + table.numbers(nanos[0]) / 1e9)
        table.headings[seconds[0]] = Heading("time", "s", True)
    else:
        for index in _ending(table, _STAMP):
            table.headings[index] = Heading("time")


def unfixed(table: Table) -> tuple[NDArray[np.bool_], list[int]]:
    """The rows that are marked as having no fix, and the columns that mark any."""
    rows, marking = np.zeros(len(table.lines), bool), list[int]()
    for index, each in enumerate(table.headings):
        codes = next((codes for name, codes in _CODES if re.fullmatch(name, each.key)), None)
        if codes is None:
            continue
        cells = table.text(index)
        if len(values := set(cells)) > _MOST_CODES:
            continue
        plain = {value: value.casefold().removesuffix(".0") for value in values}
        if marks := {value for value, word in plain.items() if word in codes or _NO_FIX(word)}:
            rows |= [cell in marks for cell in cells]
            marking.append(index)
    return rows, marking


def _has(table: Table, role: str) -> bool:
    return any(ROLES[role](each.key) for each in table.headings)


def _ending(table: Table, end: str) -> list[int]:
    path = re.compile(rf"(\S*(?:[./]|__))?(pose_)*{end}", re.IGNORECASE)
    return [index for index, name in enumerate(table.names) if path.fullmatch(name)]
