"""A table's columns: their names, units and numbers."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, Note, require
from semcom.io.tables import cells as parsing
from semcom.io.tables import units
from semcom.io.tables.cells import MISSING, Kind
from semcom.io.tables.layout import SAMPLE_ROWS, Record
from semcom.io.tables.names import ROLES, Heading, heading, is_known, unit_after, unit_in

SHOWN = 8  # names in a note
_JOINT = "\x1f"


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]  # a column without a name goes by its 1-based number
    headings: list[Heading]  # with the unit, wherever the table gives it
    numeric: list[int]  # the columns that hold mostly numbers
    separator: str
    lines: list[int]  # of each data row
    columns: list[str]  # each one's cells, joined: as a list they would take ten times the memory
    decimal_marks: str
    notes: list[str] = field(default_factory=list)  # of what was left out
    unended: bool = False  # its last line has no line end

    @classmethod
    def of(
        cls, path: Path, header: list[str], unit_row: list[str], rows: Iterator[Record], separator: str = ""
    ) -> "Table":
        """From rows of one length."""
        lines, parts, sample = list[int](), list[list[str]](), list[tuple[str, ...]]()
        while chunk := list(islice(rows, SAMPLE_ROWS)):
            lines += [row.line for row in chunk]
            turned = list(zip(*(row.cells for row in chunk), strict=True))
            parts.append([_JOINT.join(cells) for cells in turned])
            sample = sample or turned
        columns = [_JOINT.join(each) for each in zip(*parts, strict=True)]
        given = [" ".join(name.split()) for name in header] + [""] * (len(columns) - len(header))
        names = [name or str(index + 1) for index, name in enumerate(given)]
        proven = {
            marks
            for cells in sample
            for cell in cells[:100]
            if len(marks := parsing.decimal_marks(cell)) == 1
        }
        marks = "".join(proven) or ("." if separator == "," else ".,")
        table = cls(path, names, [heading(name) for name in given], [], separator, lines, columns, marks)
        of_units = {each.key: n for n, each in enumerate(table.headings) if each.key.endswith("_unit")}
        for index, cells in enumerate(sample):
            table._survey(index, cells, unit_row[index] if index < len(unit_row) else "", of_units)
        return table

    def find(self, column: str) -> int:
        """The index of a column by its 1-based number, or by its name in any style, with or without unit."""
        wanted, asked = column.strip(), heading(column)
        found = [i for i, name in enumerate(self.names) if name == wanted]
        found = found or [i for i, name in enumerate(self.names) if name.casefold() == wanted.casefold()]
        if not found and wanted in map(str, range(1, len(self.names) + 1)):
            return int(wanted) - 1
        found = found or [
            index
            for index, (key, unit, _) in enumerate(self.headings)
            if key and key == asked.key and asked.unit in ("", unit)
        ]
        require(found, f"{self.path} has no column {column!r}: choose one of {', '.join(self.names)}")
        numbers = " and ".join(str(i + 1) for i in found)
        require(
            len(found) == 1, f"{self.path}: columns {numbers} are named {column!r}: give one by its number"
        )
        return found[0]

    def text(self, index: int) -> list[str]:
        return self.columns[index].split(_JOINT)

    def replace(self, index: int, values: FloatArray) -> None:
        """Gives a column other numbers."""
        cells = (repr(value).replace(".", self.decimal_marks[0]) for value in values.tolist())
        self.columns[index] = _JOINT.join(cells)

    def blank(self, index: int, rows: Iterable[bool]) -> None:
        """Empties a column's cells in the rows that are true."""
        cells = zip(self.text(index), rows, strict=True)
        self.columns[index] = _JOINT.join("" if empty else cell for cell, empty in cells)

    def only(self, rows: Sequence[int]) -> "Table":
        """The table of these data rows alone."""
        texts = map(self.text, range(len(self.columns)))
        return replace(
            self,
            lines=[self.lines[row] for row in rows],
            columns=[_JOINT.join(cells[row] for row in rows) for cells in texts],
            headings=list(self.headings),
            notes=list(self.notes),
            unended=self.unended and len(self.lines) - 1 in rows,
        )

    def may_be_in(self, index: int, unit: str) -> bool:
        """False if the column's unit measures something else."""
        return not (own := self.headings[index].unit) or units.fits(own, unit) is not False

    def numbers(self, index: int, unit: str = "") -> FloatArray:
        """One value per data row, NaN where there is none. Converted to `unit`, if the column has one too."""
        cells, name, own = self.text(index), self.names[index], self.headings[index].unit
        try:
            values = parsing.numbers(cells, self.decimal_marks)
        except parsing.BadCell as bad:
            raise self.error(bad.row, f"{cells[bad.row][:40]!r} in column {name} {bad.fault}") from None
        return self.converted(values, index, unit) if unit and own else values

    def converted(self, values: FloatArray, index: int, unit: str) -> FloatArray:
        name, own = self.names[index], self.headings[index].unit
        fits = units.fits(own, unit)
        require(
            fits is not None,
            f"{self.path}: column {name} has the unknown unit {own!r}: give it in {unit}, and name it so",
        )
        require(
            fits, f"{self.path}: column {name} is in {own}, which does not convert to {unit}: use another"
        )
        return units.convert(values, own, unit)

    def matrix(self, indices: Sequence[int], unit: str = "") -> FloatArray:
        """`numbers` of one or more columns, side by side."""
        return np.column_stack([self.numbers(index, unit) for index in indices])

    def listed(self) -> str:
        return _listed(self.names)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def leave_out(self, rows: Sequence[tuple[int, Sequence[str]]], why: str) -> None:
        """Counts and shows rows, each given as its line and its cells."""
        if rows:
            shown = [f"line {line}, {','.join(cells).strip(',')[:40]!r}" for line, cells in rows[:3]]
            count = "1 row is" if len(rows) == 1 else f"{len(rows):,} rows are"
            more = "; ..." if len(rows) > 3 else ""
            self.notes.append(f"{self.path}: {count} left out {why}: {'; '.join(shown)}{more}")

    def report(self, taken: Collection[int], renamed: dict[int, str] | None = None) -> list[str]:
        """The notes, and which columns were read, unless that is all of them just as they are named."""
        roles = {index: role for index, role in (renamed or {}).items() if index in taken}
        unread = [
            name
            for index, name in enumerate(self.names)
            if index not in taken and self.columns[index].strip(_JOINT)
        ]
        if not (unread or roles):
            return list(self.notes)
        read = [self.names[i] + (f" as {roles[i]}" if i in roles else "") for i in sorted(taken)]
        rest = f"; not read: {_listed(unread)}" if unread else ""
        return [*self.notes, Note(f"{self.path}: reading {_listed(read)}{rest}")]

    def _survey(self, index: int, sample: Sequence[str], unit_cell: str, of_units: dict[str, int]) -> None:
        """Notes whether a column is numeric, and takes its unit from a row, its cells or another column."""
        filled = [cell for cell in sample if cell.casefold() not in MISSING]
        stated = [] if unit_cell.casefold() in MISSING else [unit_in(unit_cell)]
        if filled and (suffix := unit_after(filled[0])):
            cells = self.text(index)
            key = self.headings[index].key
            measured = is_known(self.names[index]) or "." in filled[0] or len(self.names) == 1
            label = not measured or key == "sequence" or bool(ROLES["user"](key))
            if not label and all(cell.endswith(suffix) or cell.casefold() in MISSING for cell in cells):
                self.columns[index] = _JOINT.join(cell.removesuffix(suffix).strip() for cell in cells)
                filled = [cell.removesuffix(suffix).strip() for cell in filled]
                stated.append(unit_in(suffix))
        kinds = [parsing.kind(cell) for cell in filled]
        if 3 * (kinds.count(Kind.NUMBER) + kinds.count(Kind.SPOILED)) > len(kinds):
            self.numeric.append(index)
            stated += self._units_beside(index, of_units)
        key, unit, marked = self.headings[index]
        own = unit if marked or len(unit) > 1 else ""
        if any(stated):
            found = sorted({*stated, own} - {""})
            self.headings[index] = Heading(key, " and ".join(found), True)

    def _units_beside(self, index: int, of_units: dict[str, int]) -> list[str]:
        stem = self.headings[index].key.rstrip("_0123456789")
        beside = of_units.get(f"{stem}_unit", index + 1)
        if beside == len(self.names):
            return []
        key = self.headings[beside].key
        if key not in ("", "unit", "units", f"{stem}_unit") or not (
            key or self.columns[beside][:1].isalpha()
        ):
            return []
        found = sorted(set(self.text(beside)) - MISSING)[:SHOWN]
        return [unit_in(cell) for cell in found] if key or all(cell in units.WORDS for cell in found) else []


def _listed(names: Sequence[str]) -> str:
    shown = [name[:40] if name.isprintable() else repr(name[:40]) for name in names]
    return ", ".join([*shown[: SHOWN - 1], "...", shown[-1]] if len(shown) > SHOWN + 1 else shown)
