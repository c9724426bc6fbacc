"""A dataset's predicted label maps. Predictors read them many times, so they are kept on disk."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcom.datasets import UNLABELLED, Dataset
from semcom.datasets.episode import picture
from semcom.errors import require
from semcom.io.files import atomic
from semcom.vision.resizing import Size, resize_labels, size_of
from semcom.vision.segmenter import Segmenter

CACHE_VERSION = 1


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gr-semcom" / "labels"


def predicted_labels(
    dataset: Dataset, sequence: int, segmenter: Segmenter, size: Size | None = None
) -> NDArray[np.uint8]:
    """A sequence's label maps, as the segmenter predicts them. They are cached on disk.

    Only the images are read, none of the truth.

    Args:
        dataset: One with images.
        sequence: Its number, from 0.
        segmenter: Whose `classes` name the values.
        size: The maps' (width, height) in pixels, by default the network's.

    Returns:
        uint8 (frames, cameras, height, width). Where a frame has no image, all is UNLABELLED.

    >>> labels = predicted_labels(Dataset("captures/street"), 0, Segmenter())  # doctest: +SKIP
    """
    require("observed.images" in dataset.contents, f"{dataset.folder} has no images to segment")
    observed = dataset.observed(sequence)
    shape = observed.frames, len(dataset.description.cameras)
    digest = hashlib.sha256(repr((CACHE_VERSION, shape)).encode())
    pictured = []
    for frame, camera in np.ndindex(shape):
        data = picture(observed.images, camera, frame)
        digest.update(hashlib.sha256(data or b"").digest())
        if data:
            pictured.append((frame, camera))
    images = (observed.image(camera, frame) for frame, camera in pictured)
    image_sizes = (size_of(image) for image in images if image is not None)
    width, height = segmenter.size or next(image_sizes, size or (1, 1))
    labels = np.full((*shape, height, width), UNLABELLED, np.uint8)
    path = cache_folder() / segmenter.fingerprint[:24] / digest.hexdigest()[:32]
    try:
        labels[:] = np.frombuffer(zlib.decompress(path.read_bytes()), np.uint8).reshape(labels.shape)
    except (OSError, ValueError, zlib.error):
        for frame, camera in pictured:
            image = observed.image(camera, frame)
            if image is not None:
                labels[frame, camera] = segmenter.labels([image], (width, height))[0]
        with suppress(OSError), atomic(path) as staged:  # a full or read-only home costs only time
            staged.write_bytes(zlib.compress(labels.tobytes(), 3))
    return labels if size is None else resize_labels(labels, size)
