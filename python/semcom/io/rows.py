"""A file of lines that grows by whole rows, whatever ends its writer."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from semcom.errors import InputError
from semcom.io import locks
from semcom.io.files import atomic, in_use, is_stream

#: Takes whole lines of text, or the bytes of one record, which count as a row.
Write = Callable[[str | bytes], None]


class Unwritable(InputError):
    """The disk is full, or the file is otherwise out of reach. The rows before are whole."""


class HangUp(KeyboardInterrupt):
    """The terminal has gone. Unlike Ctrl-C, that is nobody's wish to discard the work."""


class RowFile:
    """Nothing is buffered, and a write that fails is taken back. No file is replaced before one.

    The file is locked from `check` or the first write until `close`, and a second writer is refused.
    """

    def __init__(
        self, path: Path, header: str | bytes = "", append: bool = False, name: Path | None = None
    ) -> None:
        """`name` is the one that it will have, where `path` is a scratch file."""
        self.path, self.rows, self.keeps = path, 0, True
        self._name = name or path
        self._header, self._append = header, append
        self._made = self._begun = False
        self._file: io.FileIO | None = None

    def check(self) -> None:
        """Claims the file before there are rows to lose. One that it makes goes again if none come."""
        if not is_stream(self.path):  # opening a pipe waits for its reader
            try:
                self._open()
            except OSError as error:
                raise unwritable(self._name, error.strerror, 0) from error

    def write(self, lines: str | bytes) -> None:
        try:
            file = self._open()
            if not self._begun:
                if self.path.is_file():
                    file.seek(file.truncate(self.path.stat().st_size if self._append else 0))
                _write_whole(file, self._header)
                self._begun = True
            _write_whole(file, lines)
        except OSError as error:
            raise unwritable(self._name, error.strerror, self.rows * self.keeps) from error
        self.rows += lines.count("\n") if isinstance(lines, str) else 1

    def close(self) -> None:
        if self._file and not self._file.closed:
            if self._made and not self._begun:
                if os.name == "nt":  # which removes no open file
                    self._file.close()
                self.path.unlink(missing_ok=True)
            self._file.close()

    def _open(self) -> io.FileIO:
        if self._file is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            made, file = not os.path.lexists(self.path), io.FileIO(self.path, "a")
            try:
                if not is_stream(self.path):
                    locks.lock(file)
            except BlockingIOError:
                file.close()
                raise in_use(self._name) from None
            except OSError:
                pass  # this file system has no locks
            self._made, self._file = made, file
        return self._file


def unwritable(path: Path, cause: object, rows: int, noun: str = "rows") -> Unwritable:
    kept = f"; it keeps the {rows:,} whole {noun} before that" if rows else ""
    return Unwritable(f"cannot write {path} ({cause}){kept}: free some space, or write to another folder")


@contextmanager
def to_rows(
    target: str | Path, header: str | bytes = "", live: bool = True, overwrite: bool = True
) -> Iterator[Write]:
    """`-` is standard output. Rows that are `live` cannot be had again, and go straight to their file.

    Others appear at the end. They do so after a full disk or a hang-up too, but then replace a file only
    with `overwrite`.
    """
    if target == "-":
        yield lambda lines: print(lines, end="", file=sys.stdout, flush=True)
        return
    path = Path(target)
    with ExitStack() as stack:
        if live or is_stream(path):
            file = RowFile(path, header)
            file.check()
        else:
            file = RowFile(stack.enter_context(atomic(path)), header, name=path)
            file.keeps = overwrite or not path.exists()
        stack.callback(file.close)
        try:
            yield file.write
            file.write("")
        except (Unwritable, HangUp):
            if file.keeps and file.rows:
                stack.close()
            raise


def _write_whole(file: io.FileIO, rows: str | bytes) -> None:
    data = rows.encode() if isinstance(rows, str) else rows
    left = memoryview(data)
    try:
        while left:
            left = left[file.write(left) or 0 :]
    except BaseException:
        with suppress(OSError):  # a pipe takes nothing back
            file.seek(file.truncate(file.tell() - (len(data) - len(left))))
        raise
