"""The one rule for a command's outputs: all are checked before its work, and held until its end."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from semcom.errors import InputError, require
from semcom.io import locks
from semcom.io.files import CLAIM, SCRATCH, in_use, is_stream, refuse_existing, refuse_same


def file_type(target: str | Path) -> str:
    """The suffix in small letters, or nothing for a folder's name, such as `plots/` or `snr-2.5`."""
    path = Path(target)
    if str(target).endswith("/") or path.is_dir() or not re.match(r"\.[A-Za-z]", path.suffix):
        return ""
    return path.suffix.lower()


def refuse_unknown_type(target: str | Path, suffixes: Sequence[str], others: str = "") -> None:
    """`others` names what else the option takes, in words."""
    if file_type(target) not in ("", *suffixes) and not is_stream(Path(target)):
        choices = ", ".join(filter(None, (*suffixes, others)))
        raise InputError(f"cannot write {target}, a {file_type(target)} file: the choices are {choices}")


def refuse_clashes(outputs: Sequence[Path], inputs: Iterable[str | Path | None]) -> None:
    """Refuses an output that is, or is a folder above, an input or another output."""
    read = [Path(each) for each in inputs if each and os.path.lexists(each)]
    for index, output in enumerate(outputs):
        refuse_same(output, *read)
        place, others = output.resolve(), [*outputs[:index], *outputs[index + 1 :]]
        require(
            all(place != other.resolve() for other in others),
            f"{output} is named twice: give each output its own name",
        )
        for other in (*read, *others):
            require(
                place not in other.resolve().parents,
                f"{output} would be replaced whole, and {other} lies in it: choose another name for one",
            )


@contextmanager
def claiming(
    files: Iterable[Path | None],
    overwrite: bool,
    inputs: Iterable[str | Path | None] = (),
    folders: Iterable[Path] = (),
) -> Iterator[None]:
    """Refuses outputs that would lose anything unasked, and keeps other commands off them meanwhile.

    Args:
        files: Every file that the command may write. Pipes and devices are passed over.
        overwrite: Whether a file that exists may be replaced.
        inputs: What the command reads, which is never replaced.
        folders: Those that it replaces whole. Their writer checks what they hold.
    """
    named = [path for path in files if path and not is_stream(path)]
    outputs = [*named, *folders]
    refuse_clashes(outputs, inputs)
    with ExitStack() as stack:
        for path in outputs:
            stack.enter_context(_held(path))
        for path in named:
            require(not path.is_dir(), f"{path} is a folder: name a file")
            refuse_existing(path, overwrite)
        yield


@contextmanager
def _held(path: Path) -> Iterator[None]:
    """By a locked file beside it. One that a killed command left is not locked, and is taken over."""
    place = path.resolve()
    marker = place.with_name(f"{place.name[:48]}{SCRATCH}{zlib.crc32(os.fsencode(place.name)):08x}{CLAIM}")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        file = marker.open("ab")
    except OSError as error:
        cause = "a file is in the way of its folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot write {path} ({cause}): write to another folder") from error
    with file:
        try:
            locks.lock(file)
        except BlockingIOError:
            raise in_use(path) from None
        except OSError:
            pass  # this file system has no locks
        try:
            yield
        finally:
            if os.name == "nt":  # which removes no open file
                file.close()
            marker.unlink(missing_ok=True)
