"""Segmenting many images into a folder of label maps, packed masks and previews."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from semcom.datasets import encode_image, encode_labels
from semcom.errors import require
from semcom.io.files import atomic, refuse_existing
from semcom.vision.masks import Masks, class_values
from semcom.vision.resizing import Size, resize_image, resize_labels, size_of
from semcom.vision.segmenter import Segmenter
from semcom.vision.sources import Images

CLASS_FILE = "classes.txt"
_OURS = {CLASS_FILE, "labels", "masks", "previews"}
_TITLE = "# The values of the label maps that gr-semcom predicted\n"


def label_all(
    segmenter: Segmenter,
    images: Images,
    out: Path | None = None,
    chosen: Sequence[str] = (),
    size: Size | None = None,
    preview: Callable[[Any, Any, Sequence[str], Path], None] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Returns means over the images. The JPEG beside the masks is of the image at the network's size.

    `preview` draws an image beside its labels.
    """
    class_values(segmenter.classes, chosen)
    require(out or not preview, "previews need a folder: give --out")
    require(chosen or not size, "--size is the masks' size: choose their classes with --masks")
    if out is not None:
        _check_destination(out, overwrite)
    pixels = np.zeros(len(segmenter.classes))
    seconds: list[float] = []
    packed_bytes = jpeg_bytes = 0
    with atomic(out) if out else nullcontext() as folder:
        for name, read in tqdm(images, "Segmenting", unit=" images", disable=None, leave=False):
            image = read()
            if not seconds:
                segmenter.labels([image])  # loading is not part of the time
            began = time.thread_time()
            (labels,) = segmenter.labels([image], segmenter.size)
            seconds.append(time.thread_time() - began)
            pixels += np.bincount(labels.ravel(), minlength=len(pixels))
            if chosen:
                packed = Masks.select(labels, segmenter.classes, chosen, size).pack()
                packed_bytes += len(packed)
                jpeg_bytes += len(encode_image(resize_image(image, size_of(labels)), 75))
                if folder:
                    _with_parent_made(folder / "masks" / f"{name}.masks").write_bytes(packed)
            if folder:
                labels = resize_labels(labels, size_of(image))
                _with_parent_made(folder / "labels" / f"{name}.png").write_bytes(encode_labels(labels))
            if folder and preview:
                preview(
                    image, labels, segmenter.classes, _with_parent_made(folder / "previews" / f"{name}.png")
                )
        if folder:
            lines = [f"{value},{name}\n" for value, name in enumerate(segmenter.classes)]
            (folder / CLASS_FILE).write_text(_TITLE + "".join(lines), encoding="utf-8")
    result = {
        "images": len(seconds),
        "ms_per_image": 1e3 * float(np.median(seconds)),
        "share": {segmenter.classes[n]: float(pixels[n] / pixels.sum()) for n in np.flatnonzero(pixels)},
    }
    if chosen:
        result["mask_bytes"] = packed_bytes / len(seconds)
        result["jpeg_bytes"] = jpeg_bytes / len(seconds)
        result["bytes_ratio"] = jpeg_bytes / packed_bytes
    return result


def _check_destination(out: Path, overwrite: bool) -> None:
    """Even `overwrite` replaces only what an earlier run wrote, never true label maps."""
    if not os.path.lexists(out) or (out.is_dir() and not any(out.iterdir())):
        return
    ours = (out / CLASS_FILE).is_file() and (out / CLASS_FILE).read_bytes().startswith(_TITLE.encode())
    require(
        ours and {path.name for path in out.iterdir()} <= _OURS,
        f"{out} holds other things: name a new folder",
    )
    refuse_existing(out, overwrite)


def _with_parent_made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
