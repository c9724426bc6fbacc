"""Pairing image files with their label maps."""

import re
from collections import defaultdict
from pathlib import Path

from semcom.errors import require
from semcom.io.pictures import Page, Warn, pages, picture_files

_LABEL_ENDING = re.compile(r"[-_](l|labels?|mask|seg|gt)$")


def pair(images: Path, labels: Path, warn: Warn) -> list[tuple[Page, Page]]:
    """Each image that has a label map of the same name, in any letter case and format, with that map."""
    by_name = defaultdict(list)
    files = picture_files(images, warn)
    for path in files:
        by_name[_key(path, images)].append(path)
    pairs: dict[Path, Path] = {}
    for path in picture_files(labels, warn):
        key = _key(path, labels)
        found = by_name[key] or by_name[_LABEL_ENDING.sub("", key)]
        require(found, f"{path} has no image of the same name in {images}: add it, or remove the label map")
        require(len(found) == 1, f"{path} fits both {found[0]} and {found[-1]}: remove one")
        require(
            found[0] not in pairs,
            f"{found[0]} has the label maps {pairs.get(found[0])} and {path}: remove one",
        )
        pairs[found[0]] = path
    if alone := [path for path in files if path not in pairs]:
        warn(f"left out {len(alone):,} of {len(files):,} images that have no label map, such as {alone[0]}")
    return [both for image, truth in sorted(pairs.items()) for both in _page_by_page(image, truth)]


def _page_by_page(image: Path, truth: Path) -> list[tuple[Page, Page]]:
    images, maps = pages([image]), pages([truth])
    require(
        len(images) == len(maps), f"{image} has {len(images)} pages and {truth} {len(maps)}: make them alike"
    )
    return list(zip(images, maps, strict=True))


def _key(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix().lower()
