"""The pictures that the demos write, and may replace unasked while they are as a demo left them."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from semcom.io.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DIGESTS = ".demo-plots.sha256"  # a line for each picture that a demo has written in this folder


def is_ours(path: Path) -> bool:
    digests = path.with_name(DIGESTS)
    return path.is_file() and digests.is_file() and _digest(path) in digests.read_bytes().splitlines()


@contextmanager
def owned(path: Path) -> Iterator[Path]:
    """As `atomic`. The digest is noted first: a demo that is stopped leaves none that the next disowns."""
    with atomic(path) as staged:
        yield staged
        with path.with_name(DIGESTS).open("ab") as digests:
            digests.write(_digest(staged) + b"\n")


def save(figure: "Figure", path: Path) -> None:
    from semcom.plots import style

    with owned(path) as staged:
        figure.savefig(staged, dpi=style.DPI)


def _digest(path: Path) -> bytes:
    return f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}".encode()
