"""GPX, as a table of positions."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from itertools import chain, pairwise, repeat
from pathlib import Path
from xml.etree import ElementTree

from semcom.errors import InputError, require
from semcom.io.tables import Table
from semcom.io.tables.layout import Record

START = re.compile(r"<(\w+:)?gpx[\s>]")
_POINT = re.compile(r"<!--.*?-->|<(?:\w+:)?(trkpt|rtept|wpt)\b", re.DOTALL)


def read_gpx(path: Path, text: str) -> Table:
    """Its tracks, or else its routes, or else its waypoints. Tracks that overlap in time are users."""
    try:
        root = ElementTree.fromstring(text[text.index("<") : text.rfind(">") + 1])
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not whole GPX ({error}): export it again") from error
    tag = next((tag for tag in ("trkpt", "rtept", "wpt") if root.find(f".//{{*}}{tag}") is not None), None)
    require(tag, f"{path} holds no position: export a track")
    tracks = root.findall("{*}trk") if tag == "trkpt" else [root]
    points = [[_cells(each) for each in track.iterfind(f".//{{*}}{tag}")] for track in tracks]
    spans = sorted(filter(None, (_span([cells[0] for cells in own]) for own in points)))
    names = [" ".join(track.findtext("{*}name", "").split()) for track in tracks]
    if not any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
        names = [""] * len(tracks)
    elif not all(names) or len(set(names)) < len(names):
        names = [str(n) for n in range(len(tracks))]
    rows = [[*cells, name] for name, own in zip(names, points, strict=True) for cells in own]
    require(rows, f"{path} holds no position: export a track")
    lines, line, end = [], 1, 0
    for match in _POINT.finditer(text):
        if match[1] == tag:
            line, end = line + text.count("\n", end, match.start()), match.start()
            lines.append(line)
    return Table.of(
        path, ["time", "lat", "lon", "fix", "user"], [], map(Record, chain(lines, repeat(line)), rows)
    )


def _cells(point: ElementTree.Element) -> list[str]:
    time, latitude, longitude = point.findtext("{*}time", ""), point.get("lat", ""), point.get("lon", "")
    fix = "none" if point.findtext("{*}fix", "").strip() == "none" else ""
    return [time.strip(), latitude.strip(), longitude.strip(), fix]


def _span(times: list[str]) -> tuple[datetime, datetime] | None:
    """A track's first and last moment. A time with no zone is UTC."""
    from dateutil.parser import parse

    given = list(filter(None, times))
    with suppress(ValueError, OverflowError, IndexError):  # the table names a time that cannot be read
        first, last = (parse(given[end]) for end in (0, -1))
        return first.replace(tzinfo=first.tzinfo or timezone.utc), last.replace(
            tzinfo=last.tzinfo or timezone.utc
        )
    return None
