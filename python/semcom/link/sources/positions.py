"""Positions to send: a table, an NMEA log, a drive, or a live feed."""

import csv
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io.messages import decode
from semcom.io.tables import units
from semcom.io.tables.names import ROLES, heading
from semcom.link.sources import drives, sequence, timing
from semcom.link.sources.arrays import ArraySource
from semcom.link.sources.feeds import Feed
from semcom.link.sources.source import Request, Trace
from semcom.modem.baseband import SENDER_BITS
from semcom.positions import files
from semcom.positions.fixes import FirstFix, Fix, Origin, check_origin, parse_message
from semcom.positions.receivers import REPORT, SPOKEN, Repeats, parse_report

FEED_UNITS = {"x": "m", "y": "m", "lat": "deg", "lon": "deg", "user": ""}
IN_METRES = "positions are in metres or degrees: leave --unit out"
_NO_POSITION = re.compile(rb"[-+.,;\s\d\[]*((nan|null)[-+.,;\s\d]*){1,3}(\]\s*)?", re.IGNORECASE)


class PositionSource(ArraySource):
    """x and y in metres. Drives keep within `area_m`: the least x and y, and then the greatest."""

    def __init__(self, model: str, area_m: tuple[float, ...]) -> None:
        super().__init__(model, (2,))
        self._area_m = area_m

    def open(self, name: str, request: Request) -> Trace:
        """Of a table's several users it takes the request's `column`, or the one named like its `sender`."""
        if name.lower().endswith(".npy"):
            return super().open(name, replace(request, origin_deg=None))
        require(request.unit == "m", IN_METRES)
        if drives.is_drive(name):
            drive, count = drives.name_of(name, request.drive_length), request.drive_length
            if drive == drives.TEST:
                return Trace(self.test_sequence(0, count))
            return Trace(drives.route(drive, count, self._area_m, request.seed))
        users, notes = _users(name, request.origin_deg, request.interval_s)
        user = request.column or (next(iter(users)) if len(users) == 1 else str(request.sender))
        listed = ", ".join(list(users)[:12])
        require(user in users, f"a sender has one user of {name}: pass --column with one of {listed}")
        step_s = timing.fitting_step_s(name, _times_s(users[user]))
        items, uneven = _slots(name, users[user], step_s, 0.0 if len(users) == 1 else None)
        notes += timing.pace_notes(name, step_s, request.interval_s) + uneven
        return Trace(items[: request.most], 0, notes, step_s)

    def senders(self, name: str, request: Request) -> dict[int, Trace]:
        """Each user of a table is a sender, whose slots are empty until its first time."""
        if drives.is_drive(name) or name.lower().endswith(".npy"):
            return {}
        require(request.unit == "m", IN_METRES)
        users, notes = _users(name, request.origin_deg, request.interval_s)
        if list(users) == ["0"]:
            return {}
        if all(user.isdecimal() and user == str(int(user) % (1 << SENDER_BITS)) for user in users):
            ids = list(map(int, users))
        else:
            ids = [(request.seed + n) % (1 << SENDER_BITS) for n in range(len(users))]
            notes += ("the senders are " + ", ".join(map("{} for {}".format, ids, users)),)
        steps_s = (timing.fitting_step_s(name, _times_s(fixes)) for fixes in users.values())
        step_s = min(filter(None, steps_s), default=0.0)
        notes += timing.pace_notes(name, step_s, request.interval_s)
        traces: dict[int, Trace] = {}
        for sender, fixes in zip(ids, users.values(), strict=True):
            slot_s = step_s or request.interval_s or drives.INTERVAL_S
            items, uneven = _slots(name, fixes[: request.most], slot_s, 0.0)
            traces[sender] = Trace(items, 0, uneven if traces else notes + uneven, step_s)
        return traces

    def test_sequence(self, first: int, count: int) -> FloatArray:
        return sequence.positions_m(self._area_m, first, count)

    def feed(self, name: str, request: Request, warn: Callable[[str], None]) -> Feed:
        return PositionFeed(name, request.unit, request.origin_deg, warn)


def _users(
    source: str | Path, origin_deg: Origin, interval_s: float
) -> tuple[dict[str, list[Fix]], tuple[str, ...]]:
    check_origin(origin_deg)
    path, notes = Path(source).expanduser(), list[str]()
    require(path.is_file(), f"there is no file {path}: give a table, an NMEA log, an .npy or drive:follow")
    rate_hz = 1 / (interval_s or drives.INTERVAL_S)
    dated = defaultdict[str, dict[Any, Fix]](dict)  # a row that is repeated is one fix
    fixes = files.read(path, origin_deg or FirstFix(notes.append), rate_hz, 1 / rate_hz, notes.append)
    for fix in fixes:
        dated[str(fix.user)][fix.time_s, fix.position_m[:2]] = fix
    users = {user: list(own.values()) for user, own in dated.items()}
    return users, tuple(notes)


def _times_s(fixes: list[Fix]) -> FloatArray:
    return np.array([fix.time_s or 0.0 for fix in fixes])


def _slots(
    source: str | Path, fixes: list[Fix], step_s: float, start_s: float | None
) -> tuple[FloatArray, tuple[str, ...]]:
    """x and y for each slot, which are NaN where the times have a hole, and a warning if any is misdated."""
    positions_m, times_s = np.array([fix.position_m[:2] for fix in fixes], np.float64), _times_s(fixes)
    places = timing.places(source, times_s, step_s, start_s)
    return timing.spread(positions_m, places), timing.uneven_notes(source, times_s, places, step_s)


class PositionFeed(Feed):
    """`x,y`, `[x, y]`, a position message or a receiver's report in each line or frame. It sends one user."""

    noun, remedy = "position", "send x,y, a position message or NMEA in each, all of one user"

    def __init__(self, source: str, unit: str, origin_deg: Origin, warn: Any) -> None:
        require(unit == "m", IN_METRES)
        check_origin(origin_deg)
        super().__init__(source)
        self._columns = {"x": (0, 1.0), "y": (1, 1.0)}
        self._origin, self._last = origin_deg or FirstFix(warn), list[Fix]()
        self._repeats = Repeats()

    def parse(self, text: bytes) -> list[Any] | None:
        if _NO_POSITION.fullmatch(text):
            return [(math.nan, math.nan)]
        try:
            fix = self._fix(text)
        except InputError:
            return None
        if fix is None or (fix.time_s is not None and fix in self._last):
            return []
        if any(fix.user != last.user for last in self._last):
            return None
        self._last = [fix]
        return [fix.position_m[:2]]

    def _fix(self, text: bytes) -> Fix | None:
        line = text.decode("ascii", "replace").strip()
        if report := REPORT.search(line):
            fix = parse_report(report[0], self._origin)
            return None if fix is None or self._repeats.has(report[0], fix) else fix
        if line.startswith("$") or SPOKEN.search(line):
            return None
        with suppress(ValueError, IndexError, RecursionError, csv.Error):
            if line[:1] == "[":
                x, y, *_ = json.loads(line)
                text = json.dumps({"x": x, "y": y}).encode()
            elif line[:1] != "{":
                text = json.dumps(self._row(line)).encode()
        return parse_message(decode(text), self._origin)

    def _row(self, line: str) -> dict[str, Any]:
        """A header, as of a table that is piped in, says where the rows below it have what."""
        separator = next((each for each in ";\t," if each in line), " ")
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        named = [(index, heading(cell)) for index, cell in enumerate(cells[:64]) if cell[:1].isalpha()]
        headings = {
            role: (n, each.unit) for n, each in named[::-1] for role in FEED_UNITS if ROLES[role](each.key)
        }
        pair = "x y" if "x" in headings else "lat lon"
        if not all(role in headings for role in pair.split()):
            return {
                role: cells[index] if role == "user" else scale * float(cells[index].replace(",", "."))
                for role, (index, scale) in self._columns.items()
            }
        self._columns = {}
        for role in filter(headings.__contains__, [*pair.split(), "user"]):
            (index, unit), wanted = headings[role], FEED_UNITS[role]
            unit = wanted and (unit or wanted)
            scale = units.convert(np.ones(1), unit, wanted).item() if units.fits(unit, wanted) else math.nan
            self._columns[role] = index, scale
        return {}
