"""RTKLIB's solutions (.pos), as a table of positions."""

import re
from pathlib import Path

from semcom.errors import require
from semcom.io.tables import Table
from semcom.io.tables.layout import Record

#: Its line of names: the time system, the three coordinates, the quality and the number of satellites.
HEADER = re.compile(r"^% +(?:GPST|UTC|JST)\b(.*?)\bQ[ \t,;]+ns\b", re.MULTILINE)
WEEK_S = 7 * 86400

_CELLS = re.compile(r"[^\s,;]+")


def read_solution(path: Path, text: str) -> Table:
    """The time is two cells: a date and a clock, or a GPS week and its seconds."""
    for header in HEADER.finditer(text):
        names = _CELLS.findall(header[1])
        require(
            names[:2] == ["latitude(deg)", "longitude(deg)"],
            f"{path} is an RTKLIB solution in {' '.join(names[:2])[:60]}: "
            "write it as Lat/Lon/Height, in decimal degrees",
        )
    records = []
    for number, line in enumerate(text.splitlines(), 1):
        cells = _CELLS.findall(line)
        if not cells or cells[0].startswith("%"):
            continue
        require(len(cells) >= 6, f"{path}, line {number}: no whole RTKLIB solution: fix or remove the line")
        day, clock, latitude, longitude, _, quality = cells[:6]
        time = f"{day} {clock}"
        if re.fullmatch(r"\d{1,5} \d+(\.\d*)?", time):
            time = repr(int(day) * WEEK_S + float(clock))
        records.append(Record(number, [time, latitude, longitude, quality]))
    require(records, f"{path} is an RTKLIB solution with no position")
    return Table.of(path, ["time (s)", "lat", "lon", "fix"], [], iter(records), ",")
