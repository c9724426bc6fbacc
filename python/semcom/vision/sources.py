"""Images with no labels: a file, a folder, videos or a dataset."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from semcom.datasets import Dataset, split
from semcom.datasets.episode import picture
from semcom.errors import require
from semcom.io import pictures, video
from semcom.io.pictures import Warn
from semcom.vision.examples import (
    CLASS_FILES,
    IMAGE_FOLDERS,
    LABEL_FOLDERS,
    PART_FOLDERS,
    is_dataset,
    subfolder,
)
from semcom.vision.segmenter import Picture

#: The name that an image's outputs take, and its reader.
Named = tuple[str, Callable[[], Picture]]


class Images(Protocol):
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Named]: ...


class VideoFrames:
    """Decoded as they are passed, so a video may be of any length."""

    def __init__(self, files: dict[str, Path], warn: Warn) -> None:
        self._warn = warn
        self._files = {name: str(path.resolve()) for name, path in files.items()}
        self._count = sum(map(video.frame_count, self._files.values()))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Named]:
        for name, path in self._files.items():
            number = -1
            for number, frame in enumerate(video.frames(path, self._warn)):
                yield f"{name}/{number:06d}", frame.rgb
            require(number >= 0, f"{path} holds no frames: check it in a player")


def open_images(
    source: Path, part: str = "all", out: Path | None = None, warn: Warn = warnings.warn
) -> Images:
    """The `part` train, test or all. What an earlier run wrote to `out` is left out.

    A folder gives its pictures, or its videos if it has none. `warn` is told what else is left out.
    """
    require(source.exists(), f"there is no {source}: give an image, a video, a folder of either or a dataset")
    require(
        not out or not source.resolve().is_relative_to(out.resolve()),
        f"{out} holds the input: name another folder",
    )
    if is_dataset(source):
        return _dataset_images(Dataset(source), part)
    require(part != "test", f"{source} is no dataset, and holds nothing out: leave --held-out away")
    if source.is_file():
        return _named([source], source.parent, warn)
    part_folder = subfolder(source, PART_FOLDERS[part], warn) or source
    folder = subfolder(part_folder, IMAGE_FOLDERS, warn) or part_folder
    if folder != part_folder:
        _warn_of_others(part_folder, out, warn)
    files = pictures.picture_files(folder, warn, pictures.SUFFIXES | video.SUFFIXES)
    files = [path for path in files if not out or not path.resolve().is_relative_to(out.resolve())]
    require(files, f"{folder} holds no pictures outside {out}: name another folder")
    stills = [path for path in files if path.suffix.lower() in pictures.SUFFIXES]
    if 0 < len(stills) < len(files):
        warn(f"left out {len(files) - len(stills):,} videos among the pictures in {folder}: give them alone")
    return _named(stills or files, folder, warn)


def _warn_of_others(folder: Path, out: Path | None, warn: Warn) -> None:
    """Of what lies beside a folder of images, and is not its labels."""
    known = (*IMAGE_FOLDERS, *LABEL_FOLDERS, *CLASS_FILES)
    others = [path for path in folder.iterdir() if path.name.lower() not in known and path.name[0] != "."]
    names = sorted(path.name for path in others if not out or path.resolve() != out.resolve())
    if names:
        warn(f"left out {len(names):,} files or folders beside the images of {folder}, such as {names[0]}")


def is_simulated(source: Path) -> bool:
    return is_dataset(source) and Dataset(source).description.simulated


def _dataset_images(dataset: Dataset, part: str) -> list[Named]:
    images: list[Named] = []
    for sequence in dataset.sequences if part == "all" else getattr(split(dataset, validation=0), part):
        observed = dataset.observed(sequence)
        for frame, camera in np.ndindex(observed.frames, len(observed.images)):
            if picture(observed.images, camera, frame):
                read: Callable = partial(observed.image, camera, frame)
                images.append((f"{sequence:05d}/{camera}/{frame:06d}", read))
    require(images, f"{dataset.folder} has no images to segment")
    return images


def _named(files: Sequence[Path], folder: Path, warn: Warn) -> Images:
    names = [path.relative_to(folder).with_suffix("").as_posix() for path in files]
    name, count = Counter(names).most_common(1)[0]
    require(count == 1, f"{folder} has {count} files called {name}: give each its own name")
    if files[0].suffix.lower() in video.SUFFIXES:
        return VideoFrames(dict(zip(names, files, strict=True)), warn)
    return [
        (name if page.number is None else f"{name}/{page.number:06d}", page.rgb)
        for name, path in zip(names, files, strict=True)
        for page in pictures.pages([path])
    ]
