"""Writing files and folders so that they appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from semcom.errors import InputError
from semcom.io import locks

FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
SCRATCH = ".unfinished-"  # in the name of a scratch folder, which is not hidden: it may hold gigabytes
CLAIM = ".claim"  # ends the name of the empty file by which a command holds an output
_LOCK, _REPLACED = ".writer", ".replaced"


def in_use(path: Path) -> InputError:
    return InputError(f"{path} is being written by another command: choose another name, or stop that one")


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Not even `overwrite` replaces the rows of a writer that is still running."""
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:  # it may be unreadable, or where there are no locks
            try:
                locks.lock(file, shared=True)
            except BlockingIOError:
                raise in_use(path) from None
    if not overwrite and os.path.lexists(path):
        raise InputError(f"{path} exists: choose another name, or pass --force to replace it")


def refuse_same(output: str | Path | None, *inputs: str | Path | None) -> None:
    for each in filter(None, inputs):
        if output and _are_one(Path(output), Path(each)):
            raise InputError(f"{output} is an input too: choose another name for the output")


def _are_one(first: Path, second: Path) -> bool:
    """By name, or as hard links, or as names that the file system does not tell apart."""
    with suppress(OSError):
        return first.samefile(second)
    return first.resolve() == second.resolve()


def is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path of the same name. The file or folder made there replaces `path` on success.

    An OSError names `path`. What a killed process left in the same folder is removed first.
    """
    if is_stream(path):
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    _sweep_once(path.parent.absolute())
    try:
        with _scratch(path) as scratch:
            staged = scratch / path.name
            yield staged
            if staged.is_dir() and path.is_dir():
                (scratch / _REPLACED).mkdir()
                path.rename(scratch / _REPLACED / path.name)
            staged.replace(path)
    except OSError as error:
        if SCRATCH in str(error.filename) or (error.filename is None and error.errno in FULL):
            error.filename, error.filename2 = str(path), None
        raise


def sweep(folder: Path) -> None:
    """Removes the scratch folders and claims whose writers have died, and so given up their locks."""
    for lock in folder.glob(f"*{SCRATCH}*/{_LOCK}"):
        with suppress(OSError), lock.open("r+b") as file:
            locks.lock(file)
            _remove(lock.parent)
    for claim in folder.glob(f"*{SCRATCH}*{CLAIM}"):
        with suppress(OSError), claim.open("r+b") as file:
            locks.lock(file)
            claim.unlink()


_sweep_once = lru_cache(maxsize=64)(sweep)  # a folder may get a million files


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    scratch = Path(tempfile.mkdtemp(prefix=path.name[:48] + SCRATCH, dir=path.parent))
    try:
        with (unnamed := scratch / f"{_LOCK}-to-be").open("wb") as lock:
            with suppress(OSError):  # where there are no locks, nothing is swept
                locks.lock(lock, wait=True)
                unnamed.rename(scratch / _LOCK)
            yield scratch
    finally:
        _remove(scratch)


def _remove(scratch: Path) -> None:
    for old in scratch.glob(f"{_REPLACED}/*"):
        if not os.path.lexists(place := scratch.parent / old.name):  # its successor never came
            old.rename(place)
    shutil.rmtree(scratch, ignore_errors=True)
