"""Tables as people save them: delimited text, or a workbook. docs/telemetry.md says what is read."""

from pathlib import Path

from semcom.io.tables import binary, delimited, workbook
from semcom.io.tables.cells import MISSING
from semcom.io.tables.table import Table
from semcom.io.text import decode, read_bytes

__all__ = ["MAX_BYTES", "MISSING", "Table", "read_table"]

MAX_BYTES = 256 << 20


def read_table(path: str | Path, column: str | None = None, data: bytes | None = None) -> Table:
    """A `column` that must be there tells the header from a title. `data` is the file, if already read."""
    path = Path(path).expanduser()
    data = read_bytes(path, MAX_BYTES) if data is None else data
    binary.refuse_by_name(path, data)
    if data.startswith(workbook.SIGNATURE):
        return workbook.read(path, data, column, MAX_BYTES)
    return delimited.read(path, decode(data), column)
