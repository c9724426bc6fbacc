"""Checking the outputs of the beam and dataset commands, before any work."""

import os
from pathlib import Path

from semcom.errors import require
from semcom.io.files import is_stream, refuse_existing, refuse_same

#: What is read from a dataset's or a model's folder. A user's own files may lie beside them.
_PARTS = ("dataset.json", "sequences", "card.json", "site.json", "*.npy", "*.onnx")


def check_file(path: Path, force: bool, *inputs: str | Path | None) -> None:
    """`inputs` are files, folders of datasets or models, or shipped names."""
    if is_stream(path):
        return
    require(not path.is_dir(), f"{path} is a folder: name a file")
    check_place(path, *inputs)
    refuse_existing(path, force)


def check_place(path: Path, *inputs: str | Path | None) -> None:
    """Refuses a file or folder that cannot be written, or whose writing would change an input."""
    place = path.resolve()
    for given in map(Path, filter(None, inputs)):
        if not given.exists():
            continue
        refuse_same(path, given)
        require(
            not given.resolve().is_relative_to(place),
            f"replacing {path} would delete {given}, which is an input: choose another name",
        )
        require(
            not any(place.is_relative_to(part.resolve()) for name in _PARTS for part in given.glob(name)),
            f"{path} is part of {given}, which is an input: choose another name",
        )
    parent = next(each for each in place.parents or [place] if each.exists())
    require(
        parent.is_dir() and os.access(parent, os.W_OK),
        f"cannot write {path}, since {parent} is no folder that you may write in: choose another name",
    )
