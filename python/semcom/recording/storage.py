"""Finding a recording's metadata and its bytes: in a pair of files, an archive or a raw file.

Nothing is mapped or unpacked, so memory does not grow with the data.
"""

import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from semcom.errors import InputError, require
from semcom.recording import fields, headers, journal, metadata
from semcom.recording.metadata import ARCHIVES, DATA, META

_DAMAGE = (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever goes wrong with a recording into one line that starts with its name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error}): check the file and its permissions") from error
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise InputError(f"{path}: not a whole, readable archive ({cause}): copy it again") from error


@dataclass(frozen=True)
class Data:
    """The bytes of a dataset: a file, or a member of an archive."""

    path: Path
    size: int
    member: tarfile.TarInfo | zipfile.ZipInfo | None = None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if isinstance(self.member, zipfile.ZipInfo):
            with zipfile.ZipFile(self.path) as zipped, zipped.open(self.member) as stream:
                yield stream
        elif self.member is not None:
            with tarfile.open(self.path) as tar:
                extracted = tar.extractfile(self.member)
                assert extracted is not None  # only regular files are listed
                yield extracted
        else:
            with self.path.open("rb") as stream:
                yield stream


@dataclass(frozen=True)
class PlanarData(Data):
    """Channels that lie end to end from the byte `start`. They are read interleaved, as SigMF has them."""

    start: int = 0
    channels: int = 1
    sample_bytes: int = 8

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.path.open("rb") as file, io.BufferedReader(_Interleaver(file, self)) as stream:
            yield stream


class _Interleaver(io.RawIOBase):
    def __init__(self, file: IO[bytes], data: PlanarData) -> None:
        self._file, self._data, self._place = file, data, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._data.size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        data = self._data
        frame_bytes = data.channels * data.sample_bytes
        first, skip = divmod(self._place, frame_bytes)
        size = max(min(len(buffer), data.size - self._place), 0)
        frames = np.empty((-(-(skip + size) // frame_bytes), data.channels, data.sample_bytes), np.uint8)
        for channel in range(data.channels):
            self._file.seek(data.start + channel * (data.size // data.channels) + first * data.sample_bytes)
            row = self._file.read(len(frames) * data.sample_bytes)
            if len(row) < len(frames) * data.sample_bytes:
                return 0
            frames[:, channel] = np.frombuffer(row, np.uint8).reshape(-1, data.sample_bytes)
        buffer[:size] = frames.ravel()[skip : skip + size].data
        self._place += size
        return size


def locate(path: Path, raw: bool) -> tuple[dict[str, Any] | None, Data]:
    """The metadata (None for bare samples) and the data. `raw` settles a name that could be either."""
    name = path.name.lower()
    require(not name.endswith(".sigmf-collection"), "is a SigMF collection: name one of its recordings")
    if name.endswith(ARCHIVES) and path.is_file():
        return _from_archive(path)
    paired = name.endswith((META, DATA))
    meta = path.parent / (_with_suffix(path.name, META) if paired else path.name + META)
    if meta.is_file() and (paired or not (raw and path.is_file())):
        return _from_pair(meta)
    if path.is_file():
        return _from_file(path)
    for suffix in ARCHIVES:
        archive = path.parent / (path.name + suffix)
        if archive.is_file():
            return _from_archive(archive)
    require(not path.exists(), "is not a regular file: name a .sigmf-meta file, an archive or a raw IQ file")
    raise InputError("no such recording: name a .sigmf-meta file, an archive or a raw IQ file")


def _with_suffix(name: str, suffix: str) -> str:
    base, _, old = name.rpartition(".")
    return base + (suffix.upper() if old.isupper() else suffix)


def _file(path: Path) -> Data | None:
    return Data(path, path.stat().st_size) if path.is_file() else None


def _parse(meta: Data) -> dict[str, Any]:
    metadata.require_size(meta.size)
    with meta.open() as stream:
        return metadata.parse(stream)


def _dataset(info: dict[str, Any], meta_name: str, find: Callable[[str], Data | None]) -> Data:
    name = info.get("core:dataset") or _with_suffix(meta_name, DATA)
    require(
        isinstance(name, str) and "/" not in name,
        f"core:dataset is {name!r}: it must be the bare name of a file beside the metadata",
    )
    data = find(name)
    if data is None:
        cause = (
            "it is metadata only (core:metadata_only)" if info.get("core:metadata_only") else "it has no data"
        )
        raise InputError(f"{cause}: put {name!r} beside the metadata")
    return data


def _from_file(path: Path) -> tuple[dict[str, Any] | None, Data]:
    document, size = headers.read(path), path.stat().st_size
    if document is None or fields.PLANAR not in document["global"]:
        return document, Data(path, size)
    start, channels, sample_bytes = document["global"].pop(fields.PLANAR)
    return document, PlanarData(path, size - start, None, start, channels, sample_bytes)


def _from_pair(meta: Path) -> tuple[dict[str, Any], Data]:
    document = _parse(Data(meta, meta.stat().st_size))
    journal.recover(meta.with_name(_with_suffix(meta.name, journal.SUFFIX)), document)
    return document, _dataset(document["global"], meta.name, lambda name: _file(meta.parent / name))


def _from_archive(path: Path) -> tuple[dict[str, Any], Data]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            members = {PurePosixPath(m.filename): Data(path, m.file_size, m) for m in zipped.infolist()}
    else:
        with tarfile.open(path) as tar:
            members = {PurePosixPath(m.name): Data(path, m.size, m) for m in tar if m.isfile()}
    # macOS adds a "._" twin of each file that it packs.
    metas = [name for name in members if name.suffix.lower() == META and not name.name.startswith("._")]
    require(metas, f"the archive holds no {META} file: name a SigMF archive")
    require(
        len(metas) == 1,
        f"the archive holds {len(metas)} recordings ({', '.join(repr(name.stem) for name in metas[:5])}): "
        "unpack it, and name one",
    )
    (meta,) = metas
    document = _parse(members[meta])
    return document, _dataset(document["global"], meta.name, lambda name: members.get(meta.parent / name))
