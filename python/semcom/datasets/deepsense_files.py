"""The small files that a DeepSense 6G index names, one for each row and sensor."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray
from semcom.datasets.columns import Columns
from semcom.datasets.intake import Unread, named_file, read_file
from semcom.datasets.measurements import Warn
from semcom.errors import require

MAX_TEXT_BYTES = 1 << 20
STATION = "unit1/GPS_data/gps_location.txt"


class Files:
    """Reads the small files that an index names, and keeps count of those that fail."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._unread = columns, Unread()
        # A task's index may lie in a folder of its own, beside the files.
        folders = [columns.path.parent, columns.path.resolve().parent.parent]
        self._root = next((each for each in folders if any(each.glob("unit[12]"))), folders[0])

    def paths(self, name: str) -> list[Path | None]:
        return [named_file(self._root, cell) for cell in self._columns.text(name)]

    def last(self, what: str, *stems: str) -> FloatArray | None:
        """Of the first of these columns whose files are there. Of a history, the last step."""
        for stem in stems:
            names = steps_of(self._columns, stem)
            if not names:
                continue
            title = names[-1] if len(stems) > 2 else what  # among many, say which column it was
            values = self._read(title, self.paths(names[-1]))
            if values is not None:
                return values
        return None

    def history(self, what: str, *stems: str) -> FloatArray | None:
        """Shape (rows, steps, numbers)."""
        names = next(filter(None, (steps_of(self._columns, stem) for stem in stems)), [])
        values = self._read(what, [path for row in zip(*map(self.paths, names), strict=True) for path in row])
        return None if values is None else values.reshape(len(self._columns.lines), len(names), -1)

    def places(self) -> tuple[FloatArray | None, FloatArray | None]:
        """The user's and the base station's, which a task's index does not name."""
        # A row falls back on no other column: the calibrated fixes lie metres from the raw ones.
        user = self.last("GPS", "unit2_loc_cal", "unit2_loc", "unit2_gps")
        station = self.last("base station GPS", "unit1_loc", "unit1_gps")
        if user is not None and station is None:
            station = self._read("base station GPS", [self._root / STATION] * len(user))
        return user, station

    def flags(self, name: str) -> FloatArray:
        """Its cells are 0 and 1, or name files that hold them."""
        if not any("." in cell.rstrip(".0") for cell in self._columns.text(name)):
            return self._columns.flags(name)
        values = self._read("blockage", self.paths(name))
        return np.full(len(self._columns.lines), np.nan) if values is None else values[:, 0]

    def report(self, warn: Warn, any_read: bool) -> None:
        named: list[str] = []
        self._unread.report(warn if any_read else named.append)
        cause = named[0].replace(", and left out", "") if named else "it names no such files"
        require(
            any_read,
            f"{self._columns.path} leads to no GPS, image or power ({cause}): unpack the whole scenario",
        )

    def _read(self, what: str, paths: Sequence[Path | None]) -> FloatArray | None:
        read: dict[Path | None, FloatArray] = {}
        for path in tqdm(dict.fromkeys(filter(None, paths)), what, unit="file", leave=False, disable=None):
            try:
                text = read_file(path, MAX_TEXT_BYTES).decode("utf-8-sig")
                read[path] = np.array(text.replace(",", " ").split(), np.float64)
            except (OSError, ValueError) as error:
                self._unread.add(what, path, isinstance(error, FileNotFoundError))
        widths = Counter(len(values) for values in read.values() if len(values))
        width = widths.most_common(1)[0][0] if widths else -1
        for path in [path for path, values in read.items() if path and len(values) != width]:
            self._unread.add(what, path, missing=False)
            del read[path]
        if not read:
            return None
        values = np.array([read.get(path, np.full(width, np.nan)) for path in paths])
        return np.where(np.isfinite(values), values, np.nan)


def steps_of(columns: Columns, stem: str) -> list[str]:
    """The column of that name, or else a task's columns for the steps of a history, oldest first."""
    steps = [name for name in columns.names if re.fullmatch(rf"{stem}_\d{{1,9}}", name)]
    return [stem] if stem in columns else sorted(steps, key=lambda name: int(name.rpartition("_")[2]))
