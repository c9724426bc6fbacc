"""Which rows of a beam table are of which base station."""

import re
from collections import defaultdict

import numpy as np

from semcom.array_types import IntArray
from semcom.datasets.columns import Columns
from semcom.datasets.geodesy import east_north_m
from semcom.datasets.measurements import Measurements, Warn, numbered
from semcom.datasets.stations import MAX_STATIONS
from semcom.errors import require
from semcom.io.messages import MAX_NAME
from semcom.io.tables import MISSING

_IS_STATION = re.compile(
    r"(station|bs|base_?station|gnb|g_nb|enb|e_nb|rsu|trp|ap|access_point)(_?(id|idx|index|name|no|nr|number))?"
    r"|(cell|array)_?(id|name)"
).fullmatch
#: A base station's fixes wander by less than this.
APART_M = 10.0
REMEDY = "name each row's in a column `station`"


def rows_by_station(columns: Columns, warn: Warn) -> dict[str, IntArray]:
    """By the station's name, in the order of first appearance. Empty if no column names any."""
    table = columns.table
    found = [
        index
        for index, heading in enumerate(table.headings)
        if _IS_STATION(heading.key) and {cell.casefold() for cell in table.text(index)} - MISSING
    ]
    found = [index for index in found if table.headings[index].key == "station"] or found
    if not found:
        return {}
    groupings = {numbered(table.text(index))[1].tobytes() for index in found}
    require(
        len(groupings) == 1,
        f"{columns.path} has {' and '.join(table.names[index] for index in found[:3])}, and either may be "
        "the station: name just one of them station",
    )
    columns.names[found[0]] = "station"
    names, station = numbered(columns.identifiers("station", warn))
    require(
        len(names) <= MAX_STATIONS and max(map(len, names)) <= MAX_NAME,
        f"{columns.path}: column {table.names[found[0]]} is to name at most {MAX_STATIONS} base stations, "
        f"in up to {MAX_NAME} characters: rename it if it holds something else",
    )
    for number, name in enumerate(names):
        if not name.isprintable():
            raise columns.error(
                int(np.argmax(station == number)), f"the station {name!a} has a hidden character: rename it"
            )
    return {name: np.flatnonzero(station == number) for number, name in enumerate(names)}


def of_rows(columns: Columns, rows: IntArray) -> Columns:
    """The same columns, with only these rows."""
    part = Columns(columns.table.only(rows.tolist()))
    part.names, part.used = list(columns.names), set(columns.used)
    return part


def check_one_station(columns: Columns, table: Measurements, warn: Warn) -> None:
    """Refuses rows that are plainly of several stations, and warns of rows that may be."""
    instants = _shared_instants(table)
    if table.origin_deg is not None:
        _check_places(columns, instants, warn)
    if 2 * sum(map(len, instants)) < len(table.sequence):
        return
    for index, name in enumerate(columns.names):
        if name in columns.used or name.startswith("power_"):
            continue
        cells = columns.table.text(index)
        if len(set(cells)) <= MAX_STATIONS and all(
            len({cells[row] for row in rows}) == len(rows) for rows in instants
        ):
            warn(
                f"{columns.path} has several rows for one user and time, which {columns.table.names[index]} "
                f"tells apart. They are read as one base station's: if they are not, {REMEDY}"
            )
            return
    if table.power is not None and table.box is None and _take_turns(table, instants):
        warn(f"{columns.path} has sweeps of one user and time that seem to be of several stations: {REMEDY}")


def _shared_instants(table: Measurements) -> list[list[int]]:
    """The rows of each user and time that has more than one."""
    if table.time_s is None:
        return []
    users = [None] * len(table.sequence) if table.user is None else table.user
    instants = defaultdict(list)
    for row, key in enumerate(zip(table.sequence, users, table.time_s.tolist(), strict=True)):
        instants[key].append(row)
    return [rows for rows in instants.values() if len(rows) > 1]


def _take_turns(table: Measurements, instants: list[list[int]]) -> bool:
    """Whether an instant's first sweep is far more like the next instant's first than like its own second.

    The rows of a coarse clock are the other way round.
    """
    assert table.power is not None
    if len(instants) < 2:
        return False
    first, second = (np.nan_to_num(table.power[[rows[n] for rows in instants]]) ** 0.5 for n in (0, 1))
    within, between = (np.linalg.norm(each, axis=1) for each in (first - second, np.diff(first, axis=0)))
    return bool(np.median(within) > 2 * np.median(between))


def _check_places(columns: Columns, instants: list[list[int]], warn: Warn) -> None:
    degrees = columns.numbers("bs_lat", "bs_lon")
    given = np.flatnonzero(np.isfinite(degrees).all(1) & degrees.any(1))
    if not len(given):
        return
    place = np.full(len(degrees), np.nan, complex)
    place[given] = east_north_m(degrees[given], degrees[given[:1]].repeat(len(given), 0)) @ (1, 1j)
    at_once = [rows for rows in instants if (np.abs(place[rows] - place[rows[0]]) > APART_M).any()]
    # A station on a vehicle moves on within a coarse clock's tick, but does not come back.
    if len(at_once) > 1 and abs(place[at_once[0][0]] - place[at_once[1][0]]) < APART_M:
        raise columns.error(at_once[0][1], f"a second base station measures the same user and time: {REMEDY}")
    jumps_m = np.abs(np.diff(place[given]))
    if (jumps_m > APART_M).any():
        step = int((jumps_m > APART_M).argmax())
        cause = f"the base station moves by {jumps_m[step]:,.0f} m, and is read as one. If there are several"
        warn(str(columns.error(given[step + 1], f"{cause}, {REMEDY}")))
