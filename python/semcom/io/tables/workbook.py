"""Excel's .xlsx, with each formula's last value."""

import io
import warnings
import zipfile
from contextlib import closing
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any

from semcom.errors import InputError, require
from semcom.io.tables.body import make_table
from semcom.io.tables.layout import SAMPLE_ROWS, Record, find_layout
from semcom.io.tables.table import Table

SIGNATURE = b"PK\x03\x04"
MAX_CELLS = 20_000_000


def read(path: Path, data: bytes, column: str | None, max_bytes: int) -> Table:
    """Of the sheets with numbers, the one that was open when the workbook was saved, or else the first."""
    import openpyxl

    records: list[Record] = []
    try:
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        require(size <= max_bytes, f"{path} unpacks to over {max_bytes >> 20} MiB: split it")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of styles and extensions, which hold no values
            with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as book:
                for sheet in sorted(book.worksheets, key=lambda sheet: sheet is not book.active):
                    records = _records(path, sheet)
                    if layout := find_layout(records[:SAMPLE_ROWS], column):
                        break
                others = [each.title for each in book.worksheets if each is not sheet]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"{path} is no whole .xlsx workbook: save the table as CSV or .xlsx") from error
    table = make_table(path, iter(records), layout, "")
    if others:
        table.notes.append(f"{path}: reading the sheet {sheet.title!r}, not {', '.join(map(repr, others))}")
    return table


def _records(path: Path, sheet: Any) -> list[Record]:
    sheet.reset_dimensions()  # some writers state them wrongly
    records, width, previous = list[Record](), 0, 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = [_text(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        require(
            line * max(width, len(values), 1) <= MAX_CELLS,
            f"{path} is over the limit of {MAX_CELLS:,} cells: split it",
        )
        if cells:
            note = "# " if cells[0].startswith("# ") else ""
            records.append(Record(line, [cells[0].removeprefix(note), *cells[1:]], line - previous - 1, note))
            width, previous = max(width, len(cells)), line
    for record in records:
        record.cells.extend([""] * (width - len(record.cells)))
    return records


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return (
        value.isoformat() if isinstance(value, date | time) else "" if value is None else str(value).strip()
    )
