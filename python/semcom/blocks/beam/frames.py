"""Camera frames on a stream of bytes: RGB row by row, with a tag on the first.

A stream holds its source back, so frames cannot pile up as messages would. A PMT is slow to fill, too.
"""

import numpy as np

from semcom.beam.sensing.observations import Frame
from semcom.blocks.base import Block
from semcom.errors import require
from semcom.io.pictures import MAX_PIXELS

TAG = "frame"
BUFFER_BYTES = 1 << 20  # a block fills half at a time, which holds both frames of the default street


def emit_frame(block: Block, frame: Frame) -> None:
    height, width, _ = frame.image.shape
    about = {"camera": frame.camera, "time_s": float(frame.time_s), "width": width, "height": height}
    block.emit(frame.image.reshape(-1), **{TAG: about})


class FrameReader:
    """Bytes that belong to no frame are passed over, and so is a frame that is cut short."""

    def __init__(self, block: Block) -> None:
        self._block, self._filled = block, 0
        self._frame: Frame | None = None

    def read(self, items: np.ndarray) -> list[Frame]:
        """The frames that these input items complete."""
        frames, start = [], 0
        for stop, tags in self._block.tags_in(len(items), [TAG]):
            frames += self._fill(items[start:stop])
            self._begin(tags[TAG])
            start = stop
        return frames + self._fill(items[start:])

    def _begin(self, about: dict) -> None:
        require(
            isinstance(about, dict)
            and about.keys() >= {"camera", "time_s", "width", "height"}
            and 0 < about["height"] <= about["width"] * about["height"] <= MAX_PIXELS,
            f"a {TAG} tag holds camera, time_s, width and height, of at most {MAX_PIXELS:,} pixels",
        )
        image = np.empty((about["height"], about["width"], 3), np.uint8)
        self._frame, self._filled = Frame(about["camera"], about["time_s"], image), 0

    def _fill(self, items: np.ndarray) -> list[Frame]:
        if (frame := self._frame) is None:
            return []
        rest = frame.image.reshape(-1)[self._filled :]
        rest[: len(items)] = items[: len(rest)]
        self._filled += len(items)
        if len(items) < len(rest):
            return []
        self._frame = None
        return [frame]
