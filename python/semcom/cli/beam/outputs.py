"""Claiming the outputs of the beam and dataset commands, whose inputs are folders."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from semcom.errors import require
from semcom.io.claims import claiming

#: What is read from a dataset's or a model's folder. A user's own files may lie beside them.
_PARTS = ("dataset.json", "sequences", "card.json", "site.json", "*.npy", "*.onnx", "*.safetensors")


def claim(
    files: Sequence[Path | None],
    force: bool,
    inputs: Iterable[str | Path | None] = (),
    folders: Sequence[Path] = (),
) -> None:
    """`claiming`, until the command ends. `inputs` are files, datasets, model folders or shipped names."""
    read = [Path(each) for each in inputs if each]
    for path in filter(None, (*files, *folders)):
        for given in read:
            parts = (part.resolve() for name in _PARTS for part in given.glob(name))
            require(
                not any(map(path.resolve().is_relative_to, parts)),
                f"{path} is part of {given}, which is an input: choose another name",
            )
    click.get_current_context().with_resource(claiming(files, force, read, folders))
