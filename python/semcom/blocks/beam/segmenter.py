"""The segmenter as a block."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from semcom import vision
from semcom.beam.sensing.observations import MaskMessage
from semcom.blocks.base import Block
from semcom.blocks.beam.frames import FrameReader
from semcom.errors import require
from semcom.vision.masks import class_values

THREADS = 4  # the cameras' frames of one instant are segmented side by side


class Segmenter(Block):
    """Sends the masks of `classes` alone, packed, at `size` (width, height) or else at the network's."""

    def __init__(
        self,
        model: str | Path = vision.DEFAULT_SEGMENTER,
        classes: str | Sequence[str] = "vehicle",
        class_map: str | Path = "",
        size: tuple[int, int] | None = None,
    ) -> None:
        super().__init__("Segmenter", [np.uint8])
        self._segmenter = vision.Segmenter(model, class_map or None)
        self._classes = classes.split(",") if isinstance(classes, str) else list(classes)
        class_values(self._segmenter.classes, self._classes)
        require(not size or (len(size) == 2 and min(size) > 0), "the masks' size is a width and a height")
        self._size, self._reader = size or None, FrameReader(self)
        self.frames = self.bytes_sent = 0
        self._pool: ThreadPoolExecutor | None = None
        self.add_output("masks")

    def prepare(self) -> None:
        width, height = self._segmenter.size or (64, 64)
        self._packed(np.zeros((height, width, 3), np.uint8))  # loads the graph and the kernels

    def begin(self) -> None:
        self._pool, self._reader = ThreadPoolExecutor(THREADS), FrameReader(self)

    def release(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def step(self, items: np.ndarray, room: int) -> int:
        assert self._pool
        frames = self._reader.read(items)
        others = self._pool.map(self._packed, [frame.image for frame in frames[1:]])
        for frame in frames:
            packed = self._packed(frame.image) if frame is frames[0] else next(others)
            self.frames, self.bytes_sent = self.frames + 1, self.bytes_sent + len(packed)
            self.publish("masks", [MaskMessage(frame.camera, frame.time_s, packed)])
        return len(items)

    def _packed(self, image: np.ndarray) -> bytes:
        return self._segmenter.masks([image], self._classes, self._size)[0].pack()
