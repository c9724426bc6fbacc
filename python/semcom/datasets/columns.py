"""What beam tables and DeepSense indices have in common: names, flags, clock times and GPS fixes."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray
from semcom.datasets.geodesy import MAX_RANGE_M, east_north_m
from semcom.datasets.measurements import Measurements, RowError, Warn
from semcom.errors import InputError, require
from semcom.io.tables import MISSING, Table
from semcom.io.tables.names import ROLES
from semcom.io.tables.times import has_clocks, past_midnight, read_times

__all__ = ["Columns", "past_midnight"]

#: What `recognise` looks for, and the unit that each is read in.
UNITS = {"time": "s", "user": ""} | dict.fromkeys("xyz", "m")
UNITS |= dict.fromkeys(("lat", "lon", "bs_lat", "bs_lon"), "deg")
MARKERS = (-999, -9999, -99999, 9999, 99999)  # what loggers write for no position
_PERHAPS_USER = ("id", "name", "vehicle", "car", "device", "node", "agent")
_IS_CLOCK = re.compile(r"[\d:.,]* ?([ap]\.?m\.?|z)?", re.IGNORECASE).fullmatch
_FLAGS = {"1": 1.0, "true": 1.0, "yes": 1.0, "y": 1.0, "0": 0.0, "false": 0.0, "no": 0.0, "n": 0.0}


class Columns:
    """A table's columns by name, whatever the letter case, and with spaces or hyphens for underscores."""

    def __init__(self, table: Table) -> None:
        self.table, self.path = table, table.path
        self.names = [re.sub(r"[\s_-]+", "_", name.casefold()) for name in table.names]
        self.lines = table.lines
        self.used: set[str] = set()
        self._roles: dict[int, str] = {}
        self._ruled_out: list[str] = []
        self._other_times: list[int] = []

    def recognise(self) -> None:
        """From here on the columns of `UNITS` go by those names, whichever usual ones they have."""
        table = self.table
        for role, unit in UNITS.items():
            named = [n for n, each in enumerate(table.headings) if ROLES[role](each.key)]
            found = [n for n in named if not unit or n not in table.numeric or table.may_be_in(n, unit)]
            for index in sorted({*named} - {*found}):
                self._ruled_out.append(f"{table.names[index]} is in {table.headings[index].unit}, not {unit}")
                self.names[index] = ""
            found = self._best(role, found or self._weakly_named(role))
            if len({self.names[index] for index in found}) < len(found):
                raise InputError(f"{self.path} has two columns named {self.names[found[0]]}: remove one")
            if role == "time":
                found, self._other_times = found[:1], found[1:]
            elif len(found) > 1:
                raise self._either(role, found)
            for index in found:
                if self.names[index] != role:
                    self.names[index] = self._roles[index] = role

    def report(self, warn: Warn) -> None:
        taken = [index for index, name in enumerate(self.names) if name in self.used]
        for note in self.table.report(taken, self._roles):
            warn(note)

    def hint(self) -> str:
        """For an error about a column that is not there."""
        if self._ruled_out:
            return f" ({self._ruled_out[0]})"
        return f" (it has {self.table.listed()})"

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def text(self, name: str) -> list[str]:
        return self.table.text(self._index(name))

    def numbers(self, *names: str) -> FloatArray:
        """Shape (rows, names)."""
        absent = [name for name in names if name not in self]
        require(not absent, f"{self.path} lacks the column {', '.join(absent[:5])}{self.hint()}: add it")
        return np.column_stack([self.table.numbers(self._index(name), UNITS.get(name, "")) for name in names])

    def places(self, *names: str) -> FloatArray:
        """`numbers` of x, y and perhaps z, with NaN for a marker."""
        values = given = self.numbers(*names)
        if any(self.table.headings[self._index(name)].unit for name in names):
            given = np.column_stack([self.table.numbers(self._index(name)) for name in names])
        marked = np.isin(given, MARKERS)
        values[marked & ((given < -999) | marked[:, :2].all(1, keepdims=True))] = np.nan
        return values

    def times_s(self, sequence: list[str], warn: Warn) -> FloatArray:
        """NaN where a row has none. Times of day take their dates from a column `date`."""
        cells = self.text("time")
        dated = "date" in self and any(":" in cell for cell in cells) and all(map(_IS_CLOCK, cells))
        date = self._index("date") if dated else None
        index = self._index("time")
        times_s = read_times(self.table, index, sequence, warn, date)
        for other in self._other_times:  # where they run alike, there is nothing to choose
            apart_s = read_times(self.table, other, sequence, lambda text: None) - times_s
            if not np.ptp(apart_s) < 2e-3:
                raise self._either("time", [index, other])
        return times_s

    def identifiers(self, name: str, warn: Warn, needed: NDArray[np.bool_] | None = None) -> list[str]:
        """Spellings that differ only in case, Unicode form or a final stop are one, as first written."""
        written = self.text(name)
        clean = {cell: _whole(normalize("NFC", re.sub(r"\s*[^\S ]\s*", " ", cell))) for cell in set(written)}
        cells = [clean[cell] for cell in written]
        for row, cell in enumerate(cells):
            if not cell and (needed is None or needed[row]):
                raise self.error(row, f"the {name} is empty: fill it in on every row")
        firsts: dict[str, str] = {}
        spelt = {
            c: firsts.setdefault(normalize("NFKC", c).casefold().rstrip("."), c) for c in dict.fromkeys(cells)
        }
        if merged := [f"{cell[:40]!r} as {first[:40]!r}" for cell, first in spelt.items() if cell != first]:
            warn(f"reading the {name} {', '.join(merged[:3])}")
        return [spelt[cell] for cell in cells]

    def flags(self, name: str) -> FloatArray:
        values = []
        for row, cell in enumerate(self.text(name)):
            word = _whole(cell).casefold()
            if word not in _FLAGS and word not in MISSING:
                raise self.error(row, f"{name} is {cell[:40]!r}: write 0 or 1")
            values.append(_FLAGS.get(word, np.nan))
        return np.array(values)

    def metres(self, user_deg: FloatArray, station_deg: FloatArray, warn: Warn) -> dict[str, Any]:
        """`position_m` and `origin_deg`. The base station need be given only where it changes."""
        given = np.flatnonzero(np.isfinite(station_deg).all(1))
        fixed = np.isfinite(user_deg).all(1)
        if not fixed.any():
            return {}
        require(given.size, f"{self.path} gives no position of the base station: add it")
        latest = np.maximum(np.searchsorted(given, np.arange(len(user_deg)), "right") - 1, 0)
        position = east_north_m(user_deg, station_deg[given[latest]])
        far = fixed & ~(np.hypot(*position.T) <= MAX_RANGE_M)
        if far.any():
            cause = f"no place within {MAX_RANGE_M / 1000:g} km of the base station"
            if 2 * (far & user_deg.any(1)).sum() > fixed.sum() or (far == fixed).all():
                raise self.error(
                    int(far.argmax()), f"{cause}: give latitudes and longitudes in decimal degrees"
                )
            warn(f"{far.sum()} positions are {cause}, and left out, from line {self.lines[far.argmax()]}")
            position[far] = np.nan
        return {"position_m": position, "origin_deg": tuple(station_deg[given[0]].tolist())}

    def measurements(self, **fields: Any) -> Measurements:
        try:
            return Measurements(**fields)
        except RowError as error:
            raise self.error(error.row, error.cause) from error
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def _either(self, role: str, found: list[int]) -> InputError:
        both = " and ".join(self.table.names[index] for index in found[:3])
        return InputError(
            f"{self.path} has {both}, and either may be the {role}: name just one of them {role}"
        )

    def _weakly_named(self, role: str) -> list[int]:
        """An `id` is the user only if it repeats and changes, and a `date` the time if it has a clock."""
        keys = [each.key for each in self.table.headings]
        if role == "time":
            return [n for n, key in enumerate(keys) if key == "date" and ":" in self.table.columns[n]]
        found = []
        for index, key in enumerate(keys):
            if role == "user" and key in _PERHAPS_USER:
                cells = set(self.table.text(index))
                if 1 < len(cells) <= 0.75 * len(self.lines) and "" not in cells:
                    found.append(index)
        return found

    def _best(self, role: str, found: list[int]) -> list[int]:
        """The plain name goes before the others. An empty column, or a copy of another, is no rival."""
        table = self.table
        if plain := [index for index in found if self.names[index] == role]:
            return plain
        if role == "time":
            found = [index for index in found if index in table.numeric or has_clocks(table.text(index))]
        filled = [index for index in found if set(table.text(index)) - MISSING]
        filled = [index for index in filled if table.headings[index].key == role] or filled
        return list({table.columns[index]: index for index in reversed(filled)}.values())[::-1]

    def _index(self, name: str) -> int:
        require(self.names.count(name) == 1, f"{self.path} has two columns named {name}: remove one")
        self.used.add(name)
        return self.names.index(name)


def _whole(cell: str) -> str:
    """A spreadsheet may have made 7 into 7.0."""
    return re.sub(r"^(\d+)[.,]0+$", r"\1", cell)
