"""A model's items as a stream. GRC calls this block the Gap Source."""

import math
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray
from semcom.blocks.base import Block, flat, vector
from semcom.errors import require
from semcom.link.codecs.codec import DEFAULT_MODEL, Model, open_codec
from semcom.link.sources.source import Request, Trace
from semcom.link.traces import as_streamed, open_trace

LAST_TAG = "last_gap"  # a block cannot see that its input has ended, and a last burst may not be full


class ItemSource(Block):
    """Streams a file, a drive or an array of whatever items `model` sends."""

    LABEL = "Gap Source"

    def __init__(
        self,
        source: str | Path | FloatArray = "drive:follow",
        column: str = "",
        unit: str = "m",
        readings: int = 0,
        model: Model = DEFAULT_MODEL,
        repeat: bool = False,
        seed: int = 0,
    ) -> None:
        codec = open_codec(model)
        super().__init__(self.LABEL, None, [vector(codec.item_shape)])
        if isinstance(source, str | Path):
            trace = open_trace(source, codec, Request(column or None, unit, readings or None, seed=seed))
        else:
            fits = np.size(source) % math.prod(codec.item_shape) == 0
            require(fits, f"{codec.name} sends items of shape {codec.item_shape}, not {np.shape(source)[1:]}")
            trace = Trace(np.reshape(source, (-1, *codec.item_shape)))
        require(len(trace.items), "there are no items to send")
        self.skipped, self._notes = trace.skipped, trace.notes
        self._items, self._repeat = flat(as_streamed(trace.items)), repeat
        self._next = 0

    def prepare(self) -> None:
        if self.completed:
            self._next = 0
        self.warn("skipped", lambda: f"skipped {self.skipped:,} empty cells" if self.skipped else None)
        self.warn("source", lambda: "; ".join(self._notes))

    def step(self, items: np.ndarray, room: int) -> int:
        first, total = self._next, len(self._items)
        if self._repeat:
            self.emit(self._items.take(np.arange(first, first + room) % total, axis=0))
            self._next = (first + room) % total
        elif first + room < total:
            self.emit(self._items[first : first + room])
            self._next += room
        else:
            self.emit(self._items[first:-1])
            self.emit(self._items[-1:], **{LAST_TAG: True})
            self.end()
        return 0
