"""Writing a dataset: all at once, or a sequence at a time so that it can be resumed."""

import io
import os
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from semcom.datasets import archive
from semcom.datasets.description import DESCRIPTION, Description, read_description, write_description
from semcom.datasets.episode import ARRAYS, Episode
from semcom.datasets.stations import station_folders
from semcom.errors import require
from semcom.io.files import atomic, refuse_existing, sweep


def pack(episode: Episode) -> bytes:
    """The file of an episode, for a worker to hand back to `DatasetWriter.put`.

    Args:
        episode: One sequence, with its pictures encoded.
    """
    buffer = io.BytesIO()
    archive.write(buffer, episode)
    return buffer.getvalue()


def write_dataset(
    folder: str | Path, description: Description, episodes: Iterable[Episode], overwrite: bool = False
) -> None:
    """Writes one `Episode` for each of the description's sequences.

    The dataset appears whole or not at all.

    Args:
        folder: The dataset to write.
        description: What holds for all of it.
        episodes: In the order of `description.sequences`. They are taken one at a time.
        overwrite: Whether to replace a dataset that `folder` holds.

    >>> write_dataset("copy", dataset.description, map(dataset.episode, dataset.sequences))  # doctest: +SKIP
    """
    folder = Path(folder).expanduser().resolve()
    refuse_occupied(folder, overwrite)
    with atomic(folder) as staged:
        writer = DatasetWriter(staged, description)
        for index, episode in enumerate(episodes):
            writer.put(index, episode)
        require(
            not writer.missing(), f"the description names {len(description.sequences)} sequences: give all"
        )


def refuse_occupied(folder: Path, overwrite: bool) -> None:
    """An empty folder may be used, and a dataset replaced if asked. Nothing else is ever deleted."""
    if _occupied(folder):
        require(
            (folder / DESCRIPTION).is_file() or station_folders(folder),
            f"{folder} exists and is not a dataset: choose another name",
        )
        refuse_existing(folder, overwrite)


class DatasetWriter:
    """Starts a dataset, or carries on with one of the same description. Its `command` may differ.

    Args:
        folder: The dataset to write.
        description: What holds for all of it.
        overwrite: Whether to start afresh where `folder` holds a dataset.

    >>> writer = DatasetWriter("copy", dataset.description)  # doctest: +SKIP
    >>> for index in writer.missing():  # doctest: +SKIP
    ...     writer.put(index, dataset.episode(index))
    """

    def __init__(self, folder: str | Path, description: Description, overwrite: bool = False) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.description = description
        refuse_occupied(self.folder, overwrite=True)
        if _occupied(self.folder) and not overwrite:
            self._resume()
            return
        with atomic(self.folder) as staged:
            (staged / "sequences").mkdir(parents=True)
            write_description(staged, description)

    def missing(self) -> list[int]:
        """The sequences still to be written."""
        indices = range(len(self.description.sequences))
        return [index for index in indices if not zipfile.is_zipfile(self.folder / archive.file_name(index))]

    def put(self, index: int, episode: Episode | bytes) -> None:
        """Stores an episode, or what `pack` made of one, in any order."""
        count = len(self.description.sequences)
        require(0 <= index < count, f"there is no sequence {index} among the description's {count}")
        with atomic(self.folder / archive.file_name(index)) as staged, staged.open("wb") as file:
            if isinstance(episode, bytes):
                file.write(episode)
                file.flush()
                archive.Archive(staged, self.description).arrays(ARRAYS)
            else:
                archive.write(file, episode, self.description)
                file.flush()
            os.fsync(file.fileno())

    def _resume(self) -> None:
        stored = read_description(self.folder)
        old, new = stored.to_json(), self.description.to_json()
        changed = [key for key in new if key != "command" and old[key] != new[key]]
        if not changed and stored.codebook and self.description.codebook:
            before, now = stored.codebook.weights, self.description.codebook.weights
            if before.shape != now.shape or not np.allclose(before, now):
                changed = ["codebook"]
        require(
            not changed,
            f"{self.folder} holds a dataset that differs in {', '.join(changed)}: "
            "choose another name, or pass --force to replace it",
        )
        require(not (self.folder / "sequences").is_symlink(), f"{self.folder}/sequences must not be a link")
        sweep(self.folder / "sequences")
        for scratch in (self.folder / "sequences").glob(".*.zip.*"):  # as release 0.1 named them
            shutil.rmtree(scratch, ignore_errors=True)


def _occupied(folder: Path) -> bool:
    return any(folder.iterdir()) if folder.is_dir() else os.path.lexists(folder)
