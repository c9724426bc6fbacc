"""Tables with a row for each beam or element of an array."""

import re
import warnings
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io.tables import read_table

_ROWS = {"beam": "beam", "element": "(element|antenna|channel)"}
_UNITS = {"angle": "deg", "phase": "deg", "gain": "dB"}
_OTHER_NAMES = {
    "angle": "(beam|steering)_angle|azimuth",
    "phase": "phase_error",
    "gain": "gain_error",
}


def _usual(key: str) -> str:
    return next((usual for usual, others in _OTHER_NAMES.items() if re.fullmatch(others, key)), key)


class ArrayTable:
    """Columns by their names without units. Rows come in the order of a column that numbers them, if any."""

    def __init__(self, path: Path, row: str) -> None:
        """`row` is what a row stands for: `beam` or `element`."""
        self._table = read_table(path)
        self._taken: list[int] = []
        self._keys = [_usual(each.key) for each in self._table.headings]
        self._order = np.arange(len(self._table.lines))
        own = [
            key for key in self._keys if re.fullmatch(f"{_ROWS[row]}(_?(id|idx|index|no|nr|number))?", key)
        ]
        plain = [key for key in self._keys if key in ("id", "idx", "index")]
        keys = [row] if row in self else own or plain
        require(len(keys) < 2, f"{path}: {' and '.join(keys)} may each number the rows: name one {row}")
        if keys and self._keys.index(keys[0]) in self._table.numeric:
            self._order_by(keys[0], row)

    def _order_by(self, key: str, row: str) -> None:
        """Beams may be numbered with gaps, and elements may not."""
        table, number = self._table, self.numbers(key)
        steps = np.diff(np.sort(number))
        require(
            np.isfinite(number).all() and (steps > 0 if row == "beam" else steps == 1).all(),
            f"{table.path}: column {table.names[self._keys.index(key)]} must number each {row} once, "
            "with no gap",
        )
        if row == "beam" and (number.min() or (steps != 1).any()):
            table.notes.append(f"{table.path}: its beams are numbered anew, from 0 and with no gap")
        self._order = number.argsort()

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def numbers(self, key: str) -> FloatArray:
        """Angles and phases in degrees, gains in dB, and amplitudes linear."""
        table, found = self._table, [index for index, each in enumerate(self._keys) if each == key]
        require(found, f"{table.path} lacks the column {key}: number the elements from 0, with no gap")
        quantity = key.partition("_")[0]
        wanted = _UNITS.get(quantity, "")
        found = [index for index in found if table.headings[index].unit == wanted] or found
        found = [index for index in found if table.headings[index].key == key] or found
        require(len(found) == 1, f"{table.path} has two columns named {key}: remove one")
        (index,) = found
        self._taken.append(index)
        name, unit = table.names[index], table.headings[index].unit
        require(
            unit or not wanted, f"{table.path}: column {name} has no unit: name it as in {name} ({wanted})"
        )
        if quantity == "amplitude" and unit not in ("", "linear"):
            require(unit == "dB", f"{table.path}: column {name} is in {unit}: give it linear, or in dB")
            return np.asarray(10 ** (np.minimum(table.numbers(index), 400) / 20))[self._order]
        require(
            wanted != "dB" or unit == "dB", f"{table.path}: column {name} is in {unit}: give the gains in dB"
        )
        values = table.numbers(index, wanted)
        if key == "angle" and np.isnan(values).any():
            raise table.error(int(np.isnan(values).argmax()), "no angle: give every beam one")
        return values[self._order]

    def numbered(self, stem: str) -> FloatArray:
        """Shape (rows, columns), of stem_0, stem_1 and so on."""
        count = len({key for key in self._keys if re.fullmatch(rf"{stem}_\d+", key)})
        return np.array([self.numbers(f"{stem}_{n}") for n in range(count)]).T

    def report(self) -> None:
        for note in self._table.report(self._taken):
            warnings.warn(note, stacklevel=3)
