"""A sequence's file: a zip of `.npy` arrays, JPEG frames and PNG label maps."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from semcom.datasets import pictures
from semcom.datasets.description import Description
from semcom.datasets.episode import ARRAYS, PICTURES, Episode, check
from semcom.errors import InputError, require
from semcom.io import npy

MAX_ARRAY_BYTES = 1 << 30  # all the arrays of one sequence
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError)


def file_name(index: int) -> str:
    return f"sequences/{index:05d}.zip"


def write(file: Path | IO[bytes], episode: Episode, description: Description | None = None) -> None:
    """The same episode gives the same bytes. Pictures are taken one at a time."""
    given = {name: _field(episode, name) for name in ARRAYS}
    arrays = {name: _typed(name, values) for name, values in given.items() if values is not None}
    check(arrays, description)
    require(
        sum(values.nbytes + 128 for values in arrays.values()) <= MAX_ARRAY_BYTES,
        f"a sequence's arrays are over the limit of {MAX_ARRAY_BYTES >> 20} MiB: cut it into shorter ones",
    )
    with zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            archive.writestr(_entry(_array_member(name)), npy.dumps(values), zipfile.ZIP_DEFLATED)
        for name in PICTURES:
            cameras = _field(episode, name)
            require(
                description is None or len(cameras) <= len(description.cameras),
                f"{name} has more cameras than the description",
            )
            for camera, frames in enumerate(cameras):
                require(
                    len(frames) <= episode.observed.frames, f"{name} has more pictures than there are frames"
                )
                for frame, data in enumerate(frames):
                    if data is not None:
                        require(
                            isinstance(data, bytes), f"{name} takes what encode_image or encode_labels gives"
                        )
                        archive.writestr(_entry(_picture_member(name, camera, frame)), data)
        archive.comment = _seal(archive)


class Archive:
    """Reads on demand. It owns no open file, so it may be kept by the thousand, or sent to workers."""

    def __init__(self, path: Path, description: Description) -> None:
        self.path = path
        self._description = description

    def arrays(self, names: Iterable[str]) -> dict[str, NDArray[Any]]:
        """Those of `names` that are there, and `observed.frame`."""
        arrays = {}
        with self._opened() as archive:
            budget = MAX_ARRAY_BYTES
            for name in dict.fromkeys(["observed.frame", *names]):
                data = _read(archive, _array_member(name), budget)
                if data is not None:
                    budget -= len(data)
                    arrays[name] = npy.loads(data)
                    require(arrays[name].dtype == ARRAYS[name]["dtype"], f"{name} is of {arrays[name].dtype}")
            require("observed.frame" in arrays, "it lacks observed.frame")
            check(arrays, self._description)
            if "observed.position_m" in arrays and self._stored_zeros(archive):
                position = arrays["observed.position_m"].copy()
                position[position[:, 2] == 0, 2] = np.nan
                arrays["observed.position_m"] = position
        return arrays

    def picture(self, name: str, camera: int, frame: int) -> bytes | None:
        with self._opened() as archive:
            return _read(archive, _picture_member(name, camera, frame), pictures.MAX_BYTES)

    def contents(self) -> set[str]:
        """The names of the arrays and kinds of picture that are there."""
        with self._opened() as archive:
            names = {".".join(member.removesuffix(".npy").split("/")[:2]) for member in archive.namelist()}
        return names & {*ARRAYS, *PICTURES}

    def pictured_frames(self) -> int:
        with self._opened() as archive:
            stems = (member.rpartition("/")[2].partition(".")[0] for member in archive.namelist())
            return max((int(stem[:7]) + 1 for stem in stems if stem.isdecimal()), default=0)

    def _stored_zeros(self, archive: zipfile.ZipFile) -> bool:
        """Whether a height of 0 stands for none. Only an imported table has rows."""
        return self._description.zero_height_unknown and _array_member("observed.row") in archive.namelist()

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        status = self.path.stat()
        try:
            yield _open(self.path, os.getpid(), status.st_ino, status.st_mtime_ns, status.st_size)
        except PermissionError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{self.path} is damaged ({error}): copy or make it again") from error


class StoredPictures(Sequence[bytes | None]):
    """One camera's pictures, by frame."""

    def __init__(self, archive: Archive, name: str, camera: int, frames: int) -> None:
        self._archive, self._name, self._camera, self._frames = archive, name, camera, frames
        self.source = f"{name} of camera {camera} in {archive.path}"

    def __len__(self) -> int:
        return self._frames

    def __getitem__(self, index: Any) -> Any:
        frame = range(self._frames)[index]
        if isinstance(frame, range):
            return [self[each] for each in frame]
        return self._archive.picture(self._name, self._camera, frame)


@lru_cache(maxsize=64)
def _open(path: Path, *identity: int) -> zipfile.ZipFile:
    """`identity` keeps a forked process, or a replaced file, from using a stale handle."""
    archive = zipfile.ZipFile(path)
    require(archive.comment in (b"", _seal(archive)), "its list of members has changed")
    return archive


def _seal(archive: zipfile.ZipFile) -> bytes:
    """Zip checks each member, but not their list, where damage would pass for an absent field."""
    return b"%08x" % zlib.crc32("\n".join(archive.namelist()).encode())


def _read(archive: zipfile.ZipFile, member: str, max_bytes: int) -> bytes | None:
    try:
        entry = archive.getinfo(member)
    except KeyError:
        return None
    require(entry.file_size <= max_bytes, f"{member} is over the limit of {max_bytes >> 20} MiB")
    require(
        entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"{member} is oddly compressed"
    )
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # reaching the end checks the CRC


def _field(episode: Episode, name: str) -> Any:
    part, key = name.split(".")
    return getattr(getattr(episode, part), key)


def _typed(name: str, values: Any) -> NDArray[Any]:
    given = np.asarray(values)
    with np.errstate(invalid="ignore"):
        typed = given.astype(ARRAYS[name]["dtype"])
    require(typed.dtype.kind != "i" or (typed == given).all(), f"{name} does not fit into {typed.dtype}")
    return typed


def _entry(member: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(member)  # dated 1980
    entry.create_system, entry.external_attr = 3, 0o644 << 16
    return entry


def _array_member(name: str) -> str:
    return f"{name.replace('.', '/')}.npy"


def _picture_member(name: str, camera: int, frame: int) -> str:
    return f"{name.replace('.', '/')}/{camera}/{frame:06d}.{PICTURES[name]}"
