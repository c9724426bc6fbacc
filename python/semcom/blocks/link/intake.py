"""Gathering items into bursts, from a stream or from live messages."""

import math
import threading
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.blocks.base import Block, vector
from semcom.blocks.link.gap_source import LAST_TAG
from semcom.blocks.messages import distances_of, items_of
from semcom.errors import require
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.codecs.tensor.pictures import channels_first
from semcom.link.to_bursts import are_finite, are_sendable
from semcom.modem.baseband import MAX_PAYLOAD_SYMBOLS

INPUTS = ("stream", "message")
MAX_PER_BURST = 4096
MAX_WAITING_BURSTS = 1024


class Waiting(NamedTuple):
    """A burst's items. One that is not `sendable` uses up its count and its time, so that none moves up."""

    items: FloatArray
    sendable: bool


class GapIntake(Block):
    """Fills `waiting` with the items of whole bursts, which `send` works off."""

    def __init__(self, name: str, model: Model, per_burst: int, input_type: str) -> None:
        require(input_type in INPUTS, f"the input is {' or '.join(INPUTS)}, not {input_type!r}")
        codec = open_codec(model)
        super().__init__(name, [vector(codec.item_shape)] if input_type == "stream" else None, [np.complex64])
        self.codec, self._shape = codec, (-1, *codec.item_shape)
        self.link_model = getattr(self.codec, "model", None)  # a table's LinkModel
        self.clamped = 0  # items outside the model's range: gaps are clamped, and others not sent
        self.skipped = 0  # values that were not finite, and messages that held no distance
        self.withheld = 0  # good items in a burst that could not be sent
        self.dropped = 0  # live bursts that gave way to newer ones
        self._passed_over = 0  # of those, since the last burst that was taken
        self.waiting: deque[Waiting] = deque()
        self.live = input_type == "message"
        require(per_burst in range(1, MAX_PER_BURST + 1), f"a burst carries 1 to {MAX_PER_BURST:,} messages")
        most = max(MAX_PAYLOAD_SYMBOLS // codec.symbols, 1)
        require(per_burst <= most, f"a burst holds {most:,} of {codec.name}'s items at most: ask for fewer")
        self._per_burst = int(per_burst)
        self._slotted = False  # then an empty slot is nothing to warn of
        self.max_waiting = MAX_WAITING_BURSTS
        self._partial: FloatArray = np.empty(
            (0, *codec.item_shape), np.float32 if codec.item_kind == "tensor" else float
        )
        self._finishing = self._at_last = False
        self._lock = threading.Lock()
        self.add_output("sent")
        if self.live:
            self.add_input("distances", self._on_distances)
            self.add_input("items", self._on_distances)

    def send(self, room: int) -> None:
        raise NotImplementedError

    def submit(self, items: FloatArray) -> None:
        """From any thread: sends these items as soon as possible. A full queue drops its oldest burst."""
        with self._lock:
            self._gather(items, last=True)
            while len(self.waiting) > self.max_waiting:
                self.waiting.popleft()
                self.dropped += 1
                self._passed_over += 1
        self.wake()

    def take(self) -> tuple[Waiting, int]:
        """The next burst, and how many were dropped just before it."""
        with self._lock:
            passed_over, self._passed_over = self._passed_over, 0
            return self.waiting.popleft(), passed_over

    def finish(self) -> None:
        """From any thread: ends the block once all that was submitted has gone out."""
        self._finishing = True
        self.wake()

    def senders_done(self) -> None:
        self.finish()

    def busy(self) -> bool:
        return bool(self.waiting)

    def step(self, items: np.ndarray, room: int) -> int:
        used = 0
        if len(items) and not self.waiting:
            used = min(len(items), MAX_WAITING_BURSTS * self._per_burst)
            ends = self.tags_in(used, [LAST_TAG])
            used = ends[0][0] + 1 if ends else used
            self._gather(items[:used], last=bool(ends))
            self._at_last = bool(ends)
        self.send(room)
        if self._finishing and not self.waiting:
            self.end()
        return used

    def release(self) -> None:
        """What still waits belongs to this run, and must not go out under the counts of the next."""
        left = 0 if self.waiting else len(self._partial)
        with self._lock:  # not in `prepare`: a feed may submit, and finish, before the run starts
            self.waiting.clear()
            self._partial, self._passed_over = self._partial[:0], 0
            self._finishing = self._at_last = False
        self.warn("clamped", lambda: self.codec.outside_warning(self.clamped) if self.clamped else None)
        wanted = "distance" if self.codec.item_kind == "gap" else f"finite floats of shape {self._shape[1:]}"
        self.warn(
            "skipped",
            lambda: f"skipped {self.skipped:,} inputs that were no {wanted}" if self.skipped else None,
        )
        self.warn("withheld", self.withheld_warning)
        self.warn(
            "dropped", lambda: f"dropped {self.dropped:,} bursts that came too fast" if self.dropped else None
        )
        self.warn(
            "partial", lambda: f"{left} items did not fill a burst: tag the last {LAST_TAG}" if left else None
        )

    def withheld_warning(self) -> str | None:
        if not self.withheld:
            return None
        return (
            f"{self.withheld:,} good items were not sent, since their bursts held one that could not be: "
            "send one in each burst"
        )

    def _on_distances(self, message: Any) -> None:
        items = self._items_of(message) if self.codec.item_shape else distances_of(message)
        if items is None:
            self.skipped += 1
        else:
            self.submit(items)

    def _items_of(self, message: Any) -> FloatArray | None:
        """Unless the message gives a shape, floats are in the model's order, and bytes in a camera's."""
        own, picture = self.codec.item_shape, getattr(self.codec, "picture", False)
        if (found := items_of(message)) is None:
            return None
        values, shape = found
        if values.size % math.prod(own) or (values.dtype == np.uint8 and not picture):
            return None
        if not picture:
            return values
        turned = (*own[1:], own[0]) if channels_first(own) else (own[-1], *own[:-1])
        if values.dtype == np.uint8:
            values = values / np.float32(255)
            shape = shape or (turned if channels_first(own) else own)
        if shape is None or shape == own:
            return values
        if shape != turned or len(own) != 3:
            return None
        pictures = values.reshape(-1, *turned)
        return np.moveaxis(pictures, 3, 1) if channels_first(own) else np.moveaxis(pictures, 1, 3)

    def _gather(self, items: FloatArray, last: bool) -> None:
        items = np.reshape(items, self._shape)
        finite = items[are_finite(items)]
        self.skipped += 0 if self._slotted else len(items) - len(finite)
        self.clamped += self.codec.count_outside(finite)
        items, size = np.concatenate([self._partial, items]), self._per_burst
        stop = len(items) if last else len(items) - len(items) % size
        sendable = are_sendable(self.codec, items[:stop])
        holed = set((np.flatnonzero(~sendable) // size * size).tolist())
        self.withheld += sum(int(sendable[start : start + size].sum()) for start in holed)
        self.waiting.extend(
            Waiting(items[start : start + size], start not in holed) for start in range(0, stop, size)
        )
        self._partial = items[stop:]
