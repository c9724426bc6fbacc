"""Readings as rows: CSV, JSON lines, ZeroMQ or a sink's own type. docs/link.md has the columns."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from semcom.errors import require
from semcom.io.rows import to_rows
from semcom.link.messages import Values
from semcom.link.sinks.sink import Sink

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
DECIMALS = {
    "time_s": 9,
    "taken_s": 9,
    "interval_s": 9,
    "snr_db": 2,
    "power_dbfs": 2,
    "noise_dbfs": 2,
    "cfo_hz": 1,
}
ITEM = "item"  # an item's numbers, flattened
ANY_MAGNITUDE = ("value", "estimate", "track", "rate", "uncertainty")  # so rounded by significant digits
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Layout:
    """The columns of one codec's readings.

    Args:
        own: The codec's columns.
        tracked: Its tracker's, if the readings are tracked.
        sink: Says whether rows have their items' numbers.
        items_in: Gives the items of one burst's readings.
        erasures: Whether an item may lack some of its parts, which a last column then counts.
    """

    own: Sequence[str]
    tracked: Sequence[str]
    sink: Sink
    items_in: Callable[[Values], np.ndarray]
    erasures: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        """All but the item's numbers."""
        place = "burst", "slot", "sample", "time_s"
        levels = "snr_db", "power_dbfs", "noise_dbfs", "cfo_hz"
        erased = ("lost_parts",) if self.erasures else ()
        return (*place, *self.own, *levels, "run", *self.tracked, "sender", *erased)

    def message(self, readings: Values) -> dict[str, Any]:
        """One burst as rounded numbers, with lists for what varies within it."""
        cells = self._cells(readings, self.sink.lists_items)
        del cells["slot"]
        return cells

    def json_lines(self, readings: Values) -> str:
        cells = self._cells(readings, self.sink.lists_items)
        return "".join(json.dumps(dict(zip(cells, row, strict=True))) + "\n" for row in _rows(cells))

    def csv_header(self) -> str:
        return _csv([[*self.columns, *(f"{ITEM}_{index}" for index in range(self.sink.csv_width))]])

    def csv_lines(self, readings: Values) -> str:
        rows: Any = _rows(self._cells(readings, self.sink.csv_width > 0))
        if self.sink.csv_width:
            rows = ((*row, *item) for *row, item in rows)
        return _csv([list(map(_as_text, row)) for row in rows])

    def _cells(self, readings: Values, with_items: bool) -> dict[str, Any]:
        items = self.items_in(readings)
        values = {"lost_parts": 0, **readings, "slot": np.arange(len(items))}
        cells = {key: _rounded(key, values[key]) for key in self.columns}
        if with_items:
            cells[ITEM] = [[float(f"{each:.7g}") for each in item.ravel().tolist()] for item in items]
        return cells


def _rounded(key: str, value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return round(value, DECIMALS.get(key, 0))
    if value.dtype.kind != "f":
        return value.tolist()
    if key in ANY_MAGNITUDE:
        return [float(f"{each:.10g}") for each in value.tolist()]
    return [round(each, 6) for each in value.tolist()]


def _rows(cells: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    return zip(
        *(value if isinstance(value, list) else repeat(value) for value in cells.values()), strict=False
    )


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


@contextmanager
def to_file(
    target: str | Path, layout: Layout, live: bool = False, overwrite: bool = True
) -> Iterator[Callable[[Values], None]]:
    """Yields what writes a burst's readings. `-` is JSON lines on standard output.

    `to_rows` says what `live` and `overwrite` mean, and when a file appears.
    """
    path = Path(target)
    require(
        not (path.is_dir() or str(target).endswith("/")),
        f"{path} is a folder: name a file, such as {path / 'readings.csv'}",
    )
    require(".sigmf" not in path.suffix.lower(), f"{path} names a recording: write readings to a .csv file")
    header: str | bytes
    lines: Callable[[Values], str | bytes]
    if own := layout.sink.file_types.get(path.suffix.lower()):
        header, lines = own.header(), own.record
    elif target == "-" or path.suffix.lower() in JSON_SUFFIXES:
        header, lines = "", layout.json_lines
    else:
        header, lines = layout.csv_header(), layout.csv_lines
    with to_rows(target, header, live, overwrite) as write:
        yield lambda readings: write(lines(readings))
