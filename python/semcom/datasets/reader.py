"""Reading a dataset, a sequence or a column at a time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import IntArray
from semcom.datasets.archive import Archive, StoredPictures, file_name
from semcom.datasets.description import DESCRIPTION, member, read_description
from semcom.datasets.episode import ARRAYS, PICTURES, UNKNOWN, Episode, Observed, Truth
from semcom.datasets.stations import SHARES_PICTURES, station_folders
from semcom.errors import require


class Dataset:
    """A dataset. A sequence is one pass, a frame one instant of it, and a sample one user in a frame.

    Opening one reads its description alone. Pictures are read only when they are asked for.

    Where a method takes `sequences`, the default is all of them, and the samples come sequence by sequence.

    Args:
        folder: The dataset's folder, or its `dataset.json`.
        partial: Whether to read an unfinished dataset as far as it goes.

    >>> from semcom.datasets import Dataset
    >>> dataset = Dataset("captures/street")
    >>> dataset.column("observed.position_m").shape == (dataset.samples(), 3)
    True
    """

    def __init__(self, folder: str | Path, partial: bool = False) -> None:
        path = Path(folder).expanduser()
        self.folder = path.parent if path.name == DESCRIPTION else path
        self.description = read_description(self.folder)
        count = len(self.description.sequences)
        #: The indices of the sequences that are there.
        self.sequences = [index for index in range(count) if (self.folder / file_name(index)).exists()]
        if len(self.sequences) < count:
            first = min(set(range(count)) - set(self.sequences))
            require(
                partial,
                f"{self.folder} has {len(self.sequences)} of its {count} sequences, "
                f"and lacks {file_name(first)}: copy all of it, or run `dataset generate` again",
            )
        #: Those of them that are kept for testing.
        self.held_out = sorted(set(self.description.held_out).intersection(self.sequences))
        self._archives: dict[int, Archive] = {}
        self._pictured = self
        if self.description.settings.get(SHARES_PICTURES):
            holder = self.folder.resolve().parent
            require(
                self.folder.resolve() in [each.resolve() for each in station_folders(holder).values()],
                f"{self.folder} shares the pictures of the dataset that held it: copy the whole of that",
            )
            self._pictured = Dataset(holder, partial)

    @cached_property
    def contents(self) -> frozenset[str]:
        """What any sequence holds, such as `observed.images` and `truth.power`."""
        own = frozenset(name for index in self.sequences for name in self._archive(index).contents())
        return own if self._pictured is self else own | (self._pictured.contents & PICTURES.keys())

    def observed(self, sequence: int) -> Observed:
        """What a predictor may see of a sequence. None of the truth is read."""
        archive = self._archive(sequence)
        observed = Observed(**_part(archive, "observed"))
        return replace(observed, **self._pictures(sequence, "observed", observed))

    def truth(self, sequence: int) -> Truth:
        """A sequence's training targets and what it is scored against."""
        archive = self._archive(sequence)
        observed = Observed(**_part(archive, "observed"))
        return Truth(**_part(archive, "truth"), **self._pictures(sequence, "truth", observed))

    def episode(self, sequence: int) -> Episode:
        """A sequence's `observed` and `truth` together."""
        return Episode(self.observed(sequence), self.truth(sequence))

    def column(self, name: str, sequences: Iterable[int] | None = None) -> NDArray[Any] | None:
        """One array with a row per sample, such as `truth.beam`, or `sequence` for each sample's sequence.

        None if no sequence has it. Where only some do, the others' rows are NaN or UNKNOWN.
        """
        known = ["sequence", *(key for key, layout in ARRAYS.items() if layout["shape"][0] == "samples")]
        require(name in known, f"there is no column {name!r}: choose one of {', '.join(known)}")
        indices = self.sequences if sequences is None else list(sequences)
        parts = [self._archive(index).arrays([name] if name in ARRAYS else []) for index in indices]
        counts = [len(part["observed.frame"]) for part in parts]
        if name == "sequence":
            return np.repeat(np.array(indices, np.int64), counts)
        shapes = [part[name].shape[1:] for part in parts if name in part]
        if not shapes:
            return None
        dtype = np.dtype(ARRAYS[name]["dtype"])
        padding = {"i": UNKNOWN, "f": np.nan, "c": 0}[dtype.kind]
        column = np.full((sum(counts), *map(max, zip(*shapes, strict=True))), padding, dtype)
        for part, start, count in zip(parts, np.cumsum([0, *counts[:-1]]), counts, strict=True):
            if name in part:
                column[(slice(start, start + count), *map(slice, part[name].shape[1:]))] = part[name]
        return column

    def input_order(self, sequences: Iterable[int] | None = None) -> IntArray:
        """Indexing a column with this puts it in the order of the table that was imported."""
        indices = self.sequences if sequences is None else list(sequences)
        rows = self.column("observed.row", indices)
        return np.arange(self.samples(indices)) if rows is None else np.argsort(rows, kind="stable")

    def samples(self, sequences: Iterable[int] | None = None) -> int:
        """How many there are."""
        indices = self.sequences if sequences is None else sequences
        return sum(len(self._archive(index).arrays([])["observed.frame"]) for index in indices)

    def _archive(self, sequence: int) -> Archive:
        if sequence not in self._archives:
            count = len(self.description.sequences)
            require(0 <= sequence < count, f"{self.folder} has sequences 0 to {count - 1}, not {sequence}")
            self._archives[sequence] = Archive(member(self.folder, file_name(sequence)), self.description)
        return self._archives[sequence]

    def _pictures(self, sequence: int, part: str, observed: Observed) -> dict[str, Any]:
        archive = self._pictured._archive(sequence)
        frames = max(observed.frames, archive.pictured_frames())
        cameras = range(len(self.description.cameras))
        return {
            name.partition(".")[2]: tuple(StoredPictures(archive, name, camera, frames) for camera in cameras)
            for name in archive.contents()
            if name in PICTURES and name.startswith(part)
        }


def _part(archive: Archive, part: str) -> dict[str, Any]:
    arrays = archive.arrays(name for name in ARRAYS if name.startswith(part))
    return {name.partition(".")[2]: values for name, values in arrays.items() if name.startswith(part)}
