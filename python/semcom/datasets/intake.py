"""Taking in the files that a table of measurements names, and keeping count of those that fail."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import IntArray
from semcom.datasets import pictures
from semcom.datasets.episode import UNLABELLED, Pictures
from semcom.errors import InputError, require
from semcom.io.pictures import Picture, decode
from semcom.io.tables import MISSING
from semcom.site.camera import Camera

Source = str | Path | NDArray[Any] | None
NAMED = 3  # files in a warning


def named_file(folder: Path, cell: str) -> Path | None:
    """The file that a table in `folder` names, with slashes either way."""
    return None if cell.casefold() in MISSING else folder / cell.replace("\\", "/")


def read_file(path: Path, max_bytes: int) -> bytes:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise FileNotFoundError(path)
    require(path.stat().st_size <= max_bytes, f"{path} is over the limit of {max_bytes >> 20} MiB")
    return path.read_bytes()


class Unread:
    """Files that an import does without, by what they should hold."""

    def __init__(self) -> None:
        self._paths: dict[tuple[str, str], dict[Path, None]] = {}

    def add(self, what: str, path: Path, missing: bool) -> None:
        self._paths.setdefault((what, "missing" if missing else "unreadable"), {})[path] = None

    def report(self, warn: Callable[[str], None]) -> None:
        for (what, fault), paths in self._paths.items():
            more = f" and {len(paths) - NAMED} more" if len(paths) > NAMED else ""
            files = f"1 {what} file is" if len(paths) == 1 else f"{len(paths)} {what} files are"
            warn(f"{files} {fault}, and left out: {', '.join(map(str, list(paths)[:NAMED]))}{more}")


class Intake:
    """Encodes pictures as they are asked for, and notes their sizes and classes."""

    def __init__(self, cameras: Sequence[str], classes: Sequence[str]) -> None:
        self.cameras = cameras
        self.unread = Unread()
        self._classes = tuple(classes)
        self._values: set[int] = set()
        self._image_sizes: dict[str, tuple[int, int]] = {}
        self._label_sizes: dict[str, tuple[int, int]] = {}

    def encoded(self, sources: Mapping[str, Sequence[Source]], rows: IntArray, labels: bool) -> Pictures:
        encode = self._label if labels else self._image
        return [_Encoded(partial(encode, c), sources[c], rows) if c in sources else () for c in self.cameras]

    def findings(self) -> dict[str, Any]:
        """Fields of the description that are known only once all pictures are read."""
        require(
            self._values != {0, UNLABELLED},
            f"the label maps hold only 0 and {UNLABELLED}, which means unlabelled: save masks as 0 and 1",
        )
        count = max(self._values - {UNLABELLED}, default=-1) + 1
        classes = self._classes or tuple(f"class {value}" for value in range(count))
        sizes = self._label_sizes | self._image_sizes
        return {
            "cameras": tuple(Camera(name, sizes.get(name)) for name in self.cameras),
            "classes": classes,
            "absent_classes": tuple(name for value, name in enumerate(classes) if value not in self._values),
        }

    def _image(self, camera: str, source: Source) -> bytes | None:
        if isinstance(source, np.ndarray):
            data = pictures.encode_image(source, quality=90)
            self._image_sizes.setdefault(camera, (source.shape[1], source.shape[0]))
            return data
        loaded = self._load("image", source)
        if loaded is None:
            return None
        data, picture = loaded
        if not picture.is_plain_jpeg:
            return self._image(camera, picture.rgb())
        self._image_sizes.setdefault(camera, picture.size)
        return data

    def _label(self, camera: str, source: Source) -> bytes | None:
        if isinstance(source, np.ndarray):
            name, labels = f"a label map of {camera}", source
        else:
            loaded = self._load("label", source)
            if loaded is None:
                return None
            _, picture = loaded
            name, labels = str(source), picture.labels()
        require(
            labels.ndim == 2 and labels.dtype.kind in "biu" and labels.size and labels.min() >= 0,
            f"{name} is not one class index per pixel: give whole numbers, as in a grey or palette PNG",
        )
        require(labels.max() <= UNLABELLED, f"{name} holds {labels.max()}: number the classes from 0 to 254")
        labels = labels.astype(np.uint8)
        values = set(np.flatnonzero(np.bincount(labels.ravel())).tolist())
        highest = max(values - {UNLABELLED}, default=0)
        require(
            not self._classes or highest < len(self._classes),
            f"{name} holds class {highest}, and only {len(self._classes)} classes are named: name them all",
        )
        self._values |= values
        self._label_sizes.setdefault(camera, (labels.shape[1], labels.shape[0]))
        return pictures.encode_labels(labels)

    def _load(self, what: str, source: str | Path | None) -> tuple[bytes, Picture] | None:
        if source is None:
            return None
        try:
            data = read_file(Path(source), pictures.MAX_BYTES)
            return data, decode(data, str(source))
        except (OSError, InputError) as error:
            self.unread.add(what, Path(source), isinstance(error, FileNotFoundError))
            return None


class _Encoded(Sequence[bytes | None]):
    def __init__(
        self, encode: Callable[[Source], bytes | None], sources: Sequence[Source], rows: IntArray
    ) -> None:
        self._encode, self._sources, self._rows = encode, sources, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._encode(self._sources[self._rows[index]])
