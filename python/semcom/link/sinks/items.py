"""Items in the order in which they were sent, as an `.npy` file, a WAV file or a folder of pictures."""

import errno
import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import IO

import numpy as np

from semcom.errors import require
from semcom.io import wav
from semcom.io.claims import file_type
from semcom.io.files import atomic, is_stream, refuse_existing
from semcom.io.rows import unwritable
from semcom.link.messages import Values
from semcom.link.pictures import Shape
from semcom.link.sinks.sink import Sink
from semcom.link.sound import Cutting, write_sound

MAX_LEAD_BYTES = 1 << 30  # of NaN, for what was sent before a receiver began to listen
SPARE_BYTES = 1 << 16
_OURS = re.compile(r"\d{6,}\.png|sender-[-\d]+")


def names_folder(target: str | Path) -> bool:
    return str(target) != "-" and not (file_type(target) or is_stream(Path(target)))


def takes_items(target: str | Path, sink: Sink) -> bool:
    """Whether the output of this name holds the items themselves, and no rows."""
    return _is_file(target) or (names_folder(target) and not sink.folder_files)


def _is_file(target: str | Path) -> bool:
    return Path(target).suffix.lower() == ".npy" or wav.is_wav(target)


@dataclass
class _Run:
    """One sender's bursts, while its count rose."""

    sender: int | None
    heard: dict[int, tuple[int, Shape]] = field(default_factory=dict)  # count -> place in the spool, shape
    lost: dict[int, int] = field(default_factory=dict)  # count -> items, or 0 if that is not known


class ItemOutput:
    """Items wait in a temporary file until `write`, since only the end of a run shows what was lost.

    Args:
        path: An `.npy` file, a WAV file, or a folder for pictures.
        sink: The codec's, which makes those pictures.
        shape: Of a decoded item. Pictures of a model that takes any size keep their own.
        overwrite: Whether an earlier output may be replaced.
        sound: What the items are of, which a WAV file needs.
    """

    def __init__(
        self, path: Path, sink: Sink, shape: tuple[int, ...], overwrite: bool, sound: wav.Sound | None = None
    ) -> None:
        self._path, self._sink, self._shape = path, sink, shape
        self._overwrite, self._folder = overwrite, not _is_file(path)
        self._sound = sound if wav.is_wav(path) else None
        if not self._folder:
            require(not path.is_dir(), f"{path} is a folder: name a file")
            refuse_existing(path, overwrite)
        elif path.exists() and not (path.is_dir() and not any(path.iterdir())):
            ours = path.is_dir() and all(_OURS.fullmatch(each.name) for each in path.rglob("*"))
            require(ours, f"{path} exists and holds other things than received pictures: name a new folder")
            refuse_existing(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._spool = tempfile.TemporaryFile(dir=path.parent, buffering=0)  # noqa: SIM115
        self.items = 0
        self._runs: list[_Run] = []
        self._latest: dict[int | None, _Run] = {}

    def add(self, readings: Values, items: np.ndarray) -> None:
        """Takes one burst's readings, and their items."""
        sender, number = readings["sender"], readings["burst"]
        place = self._store(np.asarray(items, "<f4").tobytes())
        run = self._latest.get(sender)
        if run is None or number <= next(reversed(run.heard)):
            self._latest[sender] = run = _Run(sender)
            self._runs.append(run)
        own = np.shape(items)[1:]
        run.heard[number] = place, (len(items), *(own if len(own) == len(self._shape) else self._shape))
        self.items += len(items)

    def _store(self, data: bytes) -> int:
        """Stops while there is still room to write out what has been stored."""
        place = self._spool.tell()
        try:
            room = shutil.disk_usage(self._path.parent).free - SPARE_BYTES
            if room < place + 2 * len(data) or self._spool.write(data) < len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            raise unwritable(self._path, error.strerror, self.items, "items") from error
        return place

    def close(self) -> None:
        self._spool.close()

    def write(self, missed: Iterable[tuple[int | None, int, int]]) -> list[str]:
        """Returns what the user should know of where the items went.

        `missed` has each lost burst's sender and count, and how many items it held, or 0 if not known.
        """
        for sender, number, size in missed:
            run = self._runs[0] if sender is None and self._runs else self._latest.get(sender)
            if run is None:
                self._latest[sender] = run = _Run(sender)
                self._runs.append(run)
            run.lost[number] = size
        runs = sorted(self._runs, key=lambda run: (not run.heard, run.sender or 0)) or [_Run(None)]
        notes: list[str] = []
        if self._folder:
            with atomic(self._path.resolve()) as folder:
                for run in runs:
                    place = folder if run is runs[0] else self._free(folder / f"sender-{run.sender}", "")
                    self._write_pictures(run, place)
                    if place != folder:
                        notes.append(f"sender {run.sender} is in {self._path / place.name}")
            return notes
        taken: set[Path] = set()
        for run in runs:
            other = self._path.with_name(f"{self._path.stem}-sender-{run.sender}")
            path = self._path if run is runs[0] else self._free(other, self._path.suffix.lower(), taken)
            lead = self._write_sound(run, path, self._sound) if self._sound else self._write_array(run, path)
            if lead:
                notes.append(f"{path} begins with item {lead:,}, the first that was heard")
            if len({shape[1:] for _, shape in run.heard.values()}) > 1:
                notes.append(f"{path} has pictures of several sizes, each with NaN around it")
            if path != self._path:
                notes.append(f"sender {run.sender} is in {path}")
            taken.add(path)
        return notes

    def _free(self, stem: Path, suffix: str, taken: set[Path] | None = None) -> Path:
        """The first of `stem`, `stem-2`, ... that is not there or, when overwriting, is not `taken`."""
        paths = (Path(f"{stem}-{n}{suffix}" if n > 1 else f"{stem}{suffix}") for n in count(1))
        if self._overwrite and taken is not None:
            return next(path for path in paths if path not in taken)
        return next(path for path in paths if not path.exists())

    def _starts(self, run: _Run) -> np.ndarray:
        """The place of each burst's first item among all that were sent, and lastly their number."""
        sizes = {**run.lost, **{number: shape[0] for number, (_, shape) in run.heard.items()}}
        usual = max(sizes.values(), default=0) or 1
        each = np.full(max(sizes, default=-1) + 2, usual)
        each[0] = 0
        each[[number + 1 for number in sizes]] = [size or usual for size in sizes.values()]
        return np.cumsum(each)

    def _bursts(self, run: _Run, starts: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        for number, (place, shape) in run.heard.items():
            self._spool.seek(place)
            items = np.frombuffer(self._spool.read(4 * math.prod(shape)), "<f4")
            yield int(starts[number]), items.reshape(shape)

    def _write_pictures(self, run: _Run, folder: Path) -> None:
        folder.mkdir()
        for start, items in self._bursts(run, self._starts(run)):
            for index, item in enumerate(items, start):
                picture = self._sink.picture(item)
                assert picture, "a sink that names no files for a folder makes pictures"
                picture.save(folder / f"{index:06}.png")

    def _lead(self, run: _Run, starts: np.ndarray) -> int:
        """How many items a file leaves out, which were sent long before the first that was heard."""
        lead = int(starts[min(run.heard, default=0)])
        return lead if 4 * lead * math.prod(self._largest_shape(run)) > MAX_LEAD_BYTES else 0

    def _largest_shape(self, run: _Run) -> Shape:
        shapes = {shape[1:] for _, shape in run.heard.values()} or {self._shape}
        return tuple(max(lengths) for lengths in zip(*shapes, strict=True))

    def _write_sound(self, run: _Run, path: Path, sound: wav.Sound) -> int:
        starts = self._starts(run)
        lead = self._lead(run, starts)
        lead -= lead % Cutting(self._shape, sound.channels).turns
        write_sound(path, sound, self._shape, self._bursts(run, starts - lead), int(starts[-1]) - lead)
        return lead

    def _write_array(self, run: _Run, path: Path) -> int:
        starts, shape = self._starts(run), self._largest_shape(run)
        lead, item_bytes = self._lead(run, starts), 4 * math.prod(shape)
        total, failure = int(starts[-1]) - lead, None
        with atomic(path) as staged, staged.open("wb", buffering=0) as file:
            first = self._write_header(file, total, shape)
            try:
                for data in self._padded(self._bursts(run, starts - lead), total, shape):
                    while data:
                        data = data[file.write(data) :]
            except OSError as error:
                failure, total = error, (file.tell() - first) // item_bytes
                file.truncate(first + total * item_bytes)
                self._write_header(file, total, shape)
        if failure:
            raise unwritable(path, failure.strerror, total, "items") from failure
        return lead

    def _write_header(self, file: IO[bytes], count: int, shape: Shape) -> int:
        """NumPy pads it so that its length does not depend on the count."""
        file.seek(0)
        layout = {"descr": "<f4", "fortran_order": False, "shape": (count, *map(int, shape))}
        np.lib.format.write_array_header_1_0(file, layout)
        return file.tell()

    def _padded(self, bursts: Iterable[tuple[int, np.ndarray]], total: int, shape: Shape) -> Iterator[bytes]:
        """With NaN for what was lost. Not through a memory map, where a full disk would kill the process."""
        lost, done = np.full(shape, np.nan, "<f4").tobytes(), 0
        step = max((1 << 20) // len(lost), 1)
        for start, items in chain(bursts, [(total, np.empty((0, *shape)))]):
            yield from (lost * min(step, start - at) for at in range(done, start, step))
            if items.shape[1:] != shape:
                margins = [(0, more) for more in np.subtract((len(items), *shape), items.shape)]
                items = np.pad(items, margins, constant_values=np.nan)
            yield items.tobytes()
            done = start + len(items)
