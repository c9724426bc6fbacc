"""Writing a SigMF recording that replays whenever its writer dies."""

import io
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError, require
from semcom.io import locks
from semcom.io.files import atomic, refuse_existing
from semcom.io.rows import Unwritable
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named
from semcom.recording import fields, items, journal
from semcom.recording.annotation import Annotation
from semcom.recording.datatypes import Datatype
from semcom.recording.draft import Draft
from semcom.recording.metadata import ARCHIVES, DATA, META


class Writer:
    """Samples go straight to the data file, and metadata to a journal that `close` folds in.

    No file is made or replaced before the first sample, and never one that another writer still has open.
    Every method may be called from any thread.

    Args:
        path: Of the `.sigmf-meta` file.
        sample_rate_hz: Of the samples.
        symbol_rate_hz: Of the signal in them, if that is known.
        frequency_hz: The centre frequency.
        datatype: SigMF's. Integer types saturate.
        description: SigMF's `core:description`.
        extra: More global keys, as for `update`.
        overwrite: Whether a recording of this name is replaced.
        waveform: Of the signal, which gives each annotation its bandwidth.

    >>> import numpy as np
    >>> from semcom.recording import Writer
    >>> writer = Writer("tone.sigmf-meta", sample_rate_hz=1e6)
    >>> writer.write(np.full(1000, 0.1, np.complex64))
    >>> writer.close()
    """

    def __init__(
        self,
        path: str | Path,
        sample_rate_hz: float,
        *,
        symbol_rate_hz: float | None = None,
        frequency_hz: float | None = None,
        datatype: str = "cf32_le",
        description: str = "",
        extra: dict[str, Any] | None = None,
        overwrite: bool = False,
        waveform: str | Waveform = DEFAULT_WAVEFORM,
    ) -> None:
        base = _base(path)
        self.path = Path(base + META)
        self.clipped = 0  # samples that an integer datatype could not hold
        self._data_path, self._journal_path = Path(base + DATA), Path(base + journal.SUFFIX)
        self._items_path, self._items_count = Path(base + items.SUFFIX), 0
        self._paths = self._data_path, self.path, self._journal_path, self._items_path
        self._overwrite = overwrite
        self._datatype = Datatype.parse(datatype)
        frequency_hz = fields.frequency(frequency_hz, "the frequency")
        sample_rate_hz, waveform = fields.rate(sample_rate_hz, "the sample rate"), named(waveform)
        self._sample_rate_hz = sample_rate_hz
        self._draft = Draft(self._datatype.name, sample_rate_hz, frequency_hz, waveform)
        given = {
            "core:description": description or None,
            "semcom:symbol_rate": symbol_rate_hz,
            "semcom:frequency": frequency_hz,
            "semcom:waveform": None if waveform.name == DEFAULT_WAVEFORM else waveform.name,
            **{f"semcom:{key}": value for key, value in waveform.settings.items()},
        }
        self._draft.update({key: value for key, value in given.items() if value is not None} | (extra or {}))
        self._lock = threading.Lock()
        self._data: io.FileIO | None = None
        self._journal: io.FileIO | None = None
        self._items: list[memoryview] = []  # not yet in their file
        self._bytes_written = 0
        self._failure = ""
        self._closed = self._paused = False
        with self._writing():  # fails now, and not when the radio is already running
            self._require_free()
            self.path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path.parent).close()

    @property
    def samples_written(self) -> int:
        return self._bytes_written // self._datatype.sample_bytes

    @property
    def failed(self) -> bool:
        return bool(self._failure)

    def write(self, samples: ComplexArray) -> None:
        """Appends samples of full scale 1.0."""
        require(
            np.ndim(samples) == 1, f"samples of shape {np.shape(samples)} are not one channel: give a vector"
        )
        data, clipped = self._datatype.encode(samples)
        with self._writing():
            if data and self._data is None:
                self._begin(data[: self._datatype.sample_bytes])
                data = data[self._datatype.sample_bytes :]
            self.clipped += clipped
            if self._data is not None:
                try:
                    _write_all(self._data, data)
                finally:
                    self._bytes_written = self._data.tell()

    def annotate(self, annotation: Annotation) -> None:
        """Adds a burst, in any order, before or after its samples."""
        with self._writing():
            bulk = annotation.bulk
            if bulk is not None:
                annotation = items.with_truth(annotation, **{items.PLACE: (self._items_count, len(bulk))})
                self._items.append(bulk)
                self._items_count += len(bulk)
                self._store_items()
            self._note("annotations", self._draft.add_annotation(annotation))

    def new_segment(
        self, frequency_hz: float | None = None, lost_samples: int | None = None, time_s: float | None = None
    ) -> None:
        """Says that the next sample comes after a gap or a retune. Before any sample it describes the first.

        `time_s` is the radio's clock at that sample. Without `lost_samples`, the loss is worked out from it.
        """
        frequency_hz = fields.frequency(frequency_hz, "the frequency")
        lost_samples = None if lost_samples is None else fields.count(lost_samples, "lost_samples")
        time_s = None if time_s is None else fields.number(time_s, "time_s")
        with self._writing():
            self._note(
                "captures", self._draft.add_capture(self.samples_written, frequency_hz, lost_samples, time_s)
            )

    def update(self, extra: dict[str, Any]) -> None:
        """Sets more global keys, in the `core:` or `semcom:` namespace."""
        with self._writing():
            self._note("global", self._draft.update(extra))

    def set_waveform(self, waveform: Waveform) -> None:
        """Names another waveform than the one given, which runs at the recording's own sample rate."""
        self._draft.waveform = waveform
        settings = {f"semcom:{key}": value for key, value in waveform.settings.items()}
        symbol_rate_hz = waveform.symbol_rate_hz(self._sample_rate_hz)
        self.update({"semcom:waveform": waveform.name, "semcom:symbol_rate": symbol_rate_hz, **settings})

    def trim(self) -> None:
        """Forgets the bursts whose samples have not come, as when a flowgraph is stopped."""
        with self._lock:
            self._draft.cut(self.samples_written)

    def pause(self) -> None:
        """Leaves a finished recording on disk. Whatever is written after this carries it on."""
        with self._lock:
            self._settle()

    def close(self) -> None:
        """Finishes the recording. One with no samples never replaces another."""
        with self._lock:
            try:
                self._settle()
            finally:
                self._closed = True

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None and self._data is None:
            self._closed = True
        self.close()

    def _settle(self) -> None:
        if self._closed or self._paused:
            return
        try:
            if self._data is None and not self._failure and not any(map(os.path.lexists, self._paths)):
                self._begin(b"")
            self._paused = self._data is not None
            self._finish()
        except OSError as error:
            if not self._failure:  # or else the caller has been told
                raise Unwritable(self._explain(error)) from error

    def _carry_on(self) -> None:
        """After a pause: marks the recording as unfinished again."""
        require(
            self._data_path.is_file() and self._data_path.stat().st_size == self._bytes_written,
            f"{self.path} was changed while its flowgraph stood still: record to another name",
        )
        self._data = io.FileIO(self._data_path, "a")
        with suppress(OSError):  # not every file system has locks
            locks.lock(self._data)
        self._journal = io.FileIO(self._journal_path, "w")
        with atomic(self.path) as meta:
            self._dump(meta, {journal.UNFINISHED: True})
        self._paused = False

    def _require_free(self) -> None:
        """The data file comes first: a writer locks it until it has finished, or died."""
        for path in self._paths:
            require(not path.is_dir(), f"{path} is a folder: choose another name")
            refuse_existing(path, self._overwrite)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            if self._failure or self._closed:
                raise InputError(self._failure or f"{self.path} is closed: start another recording")
            try:
                if self._paused:
                    self._carry_on()
                yield
            except OSError as error:
                self._failure = self._explain(error)
                raise Unwritable(self._failure) from error

    def _explain(self, error: OSError) -> str:
        kept = f"; its first {self.samples_written} samples still replay" if self.samples_written else ""
        return (
            f"cannot write {self.path} ({error.strerror}){kept}: free some space, or record to another folder"
        )

    def _store_items(self) -> None:
        if self._items and self._data is not None:
            with self._items_path.open("ab") as file:
                file.writelines(self._items)
            self._items.clear()

    def _note(self, section: str, item_json: str) -> None:
        if self._journal is not None:
            _write_all(self._journal, journal.line(section, item_json))

    def _dump(self, path: Path, extra: dict[str, Any]) -> None:
        with path.open("w", encoding="utf-8") as file:
            self._draft.dump(file, self.samples_written, extra)

    def _begin(self, first_sample: bytes) -> None:
        """Puts all three files in place, once each has been written beside it."""
        with _alone_in(self.path.parent), ExitStack() as opened:
            self._require_free()
            with (
                atomic(self.path) as meta,
                atomic(self._data_path) as data,
                atomic(self._journal_path) as lines,
            ):
                self._dump(meta, {journal.UNFINISHED: True})
                data.write_bytes(first_sample)
                lines.touch()
            # Only now, since Windows moves no open file.
            paths = (self._data_path, self._journal_path)
            files = [opened.enter_context(io.FileIO(path, "a")) for path in paths]
            with suppress(OSError):  # not every file system has locks
                locks.lock(files[0], wait=True)
            opened.pop_all()
        self._data, self._journal = files
        self._bytes_written = len(first_sample)
        self._items_path.unlink(missing_ok=True)
        self._store_items()

    def _finish(self) -> None:
        if self._data is None or self._journal is None:
            return
        with self._data, self._journal:
            if self._failure:
                self._draft.cut(self.samples_written)
                with suppress(OSError):  # a reader ignores half a sample anyway
                    self._data.truncate(self.samples_written * self._datatype.sample_bytes)
            with atomic(self.path) as meta:
                self._dump(meta, {fields.SAMPLES: self.samples_written})
            self._journal_path.unlink(missing_ok=True)


def _base(path: str | Path) -> str:
    full = Path(path).expanduser()
    require(not full.name.lower().endswith(ARCHIVES), f"{path} names an archive: record to a {META} file")
    if full.suffix.lower() in (META, DATA):
        return str(full.with_suffix(""))
    require(not (str(path).endswith("/") or full.is_dir()), f"{path} is a folder: name a {META} file in it")
    return str(full)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Of two writers whose first samples come together, the second waits, and then sees the first's files."""
    with ExitStack() as held:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            locks.lock(descriptor, wait=True)
        yield


def _write_all(file: io.FileIO, data: bytes) -> None:
    left = memoryview(data)
    while left:
        left = left[file.write(left) or 0 :]
