"""Images with true label maps, from a dataset or a folder, to train on and to score with."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import IntArray
from semcom.datasets import UNLABELLED, Dataset, decode_image, decode_labels, split
from semcom.datasets.description import DESCRIPTION
from semcom.datasets.episode import picture
from semcom.errors import InputError, require
from semcom.io.pictures import Page, Warn
from semcom.vision import photos
from semcom.vision.config import ClassMap, read_class_map
from semcom.vision.masks import class_values
from semcom.vision.resizing import size_of

IMAGE_FOLDERS = ("images", "image", "imgs", "img", "rgb")
LABEL_FOLDERS = ("labels", "label", "masks", "mask", "annotations")
PART_FOLDERS = {"train": ("train", "training"), "test": ("val", "valid", "validation", "test"), "all": ()}
CLASS_FILES = ("classes.txt", "classes.csv", "classes.json")


@dataclass(frozen=True)
class LabelledImage:
    name: str
    image: Callable[[], NDArray[np.uint8]]
    labels: Callable[[], IntArray]


class LabelledImages:
    """Read one at a time. Label maps come with the values of `classes`, and UNLABELLED where ignored."""

    def __init__(
        self,
        items: Sequence[LabelledImage],
        names: Sequence[str],
        ignore: Sequence[str] = (),
        named: bool = True,
    ) -> None:
        """`names` go by the values in the files. `ignore` holds names or such values.

        `named` is whether the names came with the data or from the user, and are not merely assumed.
        """
        self.items, self.named = items, named
        names = [name.lower() for name in names]
        ignored = {int(each) for each in ignore if each.isdecimal()}
        ignored_names = {
            names[v] for v in class_values(names, [each for each in ignore if not each.isdecimal()])
        }
        kept = {
            value: name
            for value, name in enumerate(names)
            if value not in ignored and name not in ignored_names
        }
        require(kept, "every class is ignored: ignore fewer")
        self.classes = tuple(dict.fromkeys(kept.values()))
        self._known = np.isin(np.arange(256), [*range(len(names)), *ignored, UNLABELLED])
        self._values = np.full(256, UNLABELLED, np.uint8)
        self._values[list(kept)] = [self.classes.index(name) for name in kept.values()]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.uint8]]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        item = self.items[index]
        image, labels = item.image(), item.labels()
        width, height = size_of(image)
        columns, rows = size_of(labels)
        require(
            abs(width * rows / (height * columns) - 1) < 0.02,
            f"{item.name} is {columns}x{rows} and its image {width}x{height}: make them alike",
        )
        unnamed = labels[~self._known[np.minimum(labels, 255)] | (labels > 255)]
        if unnamed.size:
            raise InputError(
                f"{item.name} holds the value {unnamed[0]}, which has no name: name it, or --ignore it"
            )
        return image, self._values[labels]


def open_examples(
    data: str | Path,
    part: str,
    labels: Path | None = None,
    classes: ClassMap | None = None,
    ignore: Sequence[str] = (),
    default_classes: Sequence[str] = (),
    warn: Warn = warnings.warn,
) -> LabelledImages:
    """The `part` train, test or all of a dataset or a folder. With `labels`, `data` is the images' folder.

    A folder's classes are named by the first there is of `classes`, its class file and `default_classes`.
    `warn` is told what is left out.
    """
    root = Path(data).expanduser()
    require(root.exists(), f"there is no folder {root}: give a dataset, or a folder with images/ and labels/")
    unlabelled = ", or learn without labels through --teacher" if part == "train" else ""
    require(
        root.is_dir() or is_dataset(root),
        f"{root} has no labels: give a folder with images/ and labels/{unlabelled}",
    )
    names = read_class_map(classes).classes if classes else ()
    if is_dataset(root):
        dataset = Dataset(root)
        parts = split(dataset, validation=0)
        items = dataset_items(dataset, dataset.sequences if part == "all" else getattr(parts, part))
        names = names or dataset.description.classes
    else:
        folder = root if labels else subfolder(root, PART_FOLDERS[part], warn) or root
        images = folder if labels else subfolder(folder, IMAGE_FOLDERS, warn)
        labels = labels or subfolder(folder, LABEL_FOLDERS, warn)
        if images is None or labels is None:
            raise InputError(
                f"{folder} is no dataset and lacks images/ or labels/: add them or give --labels{unlabelled}"
            )
        require(
            images.resolve() != labels.resolve(), "images and label maps lie in one folder: give each its own"
        )
        items = [
            LabelledImage(str(truth.path), image.rgb, partial(_read_labels, truth))
            for image, truth in photos.pair(images, labels, warn)
        ]
        file = child(folder, CLASS_FILES) or child(folder.resolve().parent, CLASS_FILES)
        names = names or (read_class_map(file).classes if file else ())
    return LabelledImages(items, names or default_classes or _numbered(items), ignore, bool(names))


def dataset_items(dataset: Dataset, sequences: Sequence[int]) -> list[LabelledImage]:
    """The frames with an image and a label map: the true one, or else one that came with the data."""
    items = []
    for sequence in sequences:
        episode = dataset.episode(sequence)
        images = episode.observed.images
        labels = episode.truth.labels or episode.observed.labels
        for camera, frame in np.ndindex(len(images), episode.observed.frames):
            if picture(labels, camera, frame) and picture(images, camera, frame):
                name = f"frame {frame} of camera {camera} in sequence {sequence} of {dataset.folder}"
                image = partial(_stored, decode_image, images[camera], frame, name)
                items.append(
                    LabelledImage(name, image, partial(_stored, decode_labels, labels[camera], frame, name))
                )
    require(
        items,
        f"those sequences of {dataset.folder} have no images with label maps: "
        "give others, or train a segmenter with --teacher",
    )
    return items


def _read_labels(page: Page) -> IntArray:
    return page.read().labels()


def _stored(decode: Callable[..., Any], frames: Sequence[bytes | None], frame: int, name: str) -> Any:
    return decode(frames[frame], name)


def is_dataset(path: Path) -> bool:
    return path.name == DESCRIPTION or (path / DESCRIPTION).is_file()


def child(folder: Path, names: Sequence[str]) -> Path | None:
    children = {path.name.lower(): path for path in folder.iterdir()}
    return next((children[name] for name in names if name in children), None)


def subfolder(folder: Path, names: Sequence[str], warn: Warn) -> Path | None:
    """The first there is of those `names`, with a word on the others."""
    chosen = child(folder, names)
    others = sorted(path.name for path in folder.iterdir() if path.name.lower() in names and path != chosen)
    if others:
        warn(f"reading {chosen}, and leaving out {', '.join(others)} beside it")
    return chosen


def _numbered(items: Sequence[LabelledImage]) -> list[str]:
    maps = (item.labels() for item in items)
    highest = max(int(labels[labels < UNLABELLED].max(initial=0)) for labels in maps)
    require(
        highest > 0, "the label maps hold only 0 and 255, which means no class: number the classes 0, 1, ..."
    )
    return [str(value) for value in range(highest + 1)]
