"""The two ends of a flowgraph that stays up, and carries one call's bursts at a time."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from semcom.array_types import ComplexArray
from semcom.blocks.base import Block, stretches
from semcom.blocks.radio.clock import RadioClock
from semcom.link.channel.silence import silence

NAP_S = 0.1


class Listener(Protocol):
    """Takes the samples that arrive during one call."""

    @property
    def arrived(self) -> int:
        """How many of the call's bursts it has found."""

    @property
    def complete(self) -> bool:
        """Whether it needs no more samples."""

    def hear(self, samples: ComplexArray) -> None: ...

    def flush(self) -> None:
        """Samples were lost here."""


class CallSource(Block):
    """Sends the frames that it is given as `packet_len` packets, and then `tail` zeros.

    Attributes:
        due_s: On `time.monotonic`, when a link that runs in real time has played all that went out.
    """

    def __init__(self, sample_rate_hz: float, tail: int) -> None:
        super().__init__("Call Source", None, [np.complex64])
        self._rate_hz, self._tail = sample_rate_hz, tail
        self._frames: Iterator[ComplexArray] = iter(())
        self._tags: dict[str, float] = {}
        self._given = threading.Event()
        self._lock = threading.Lock()
        self.due_s = 0.0

    def send(self, frames: Iterator[ComplexArray], **tags: float) -> None:
        """From any thread. These frames take the place of any that have not gone out."""
        with self._lock:
            self._frames, self._tags, self.due_s = frames, tags, time.monotonic()
            self._given.set()

    @property
    def idle(self) -> bool:
        """Whether `emitted` counts all that it was given."""
        return not self._given.is_set()

    def step(self, items: np.ndarray, room: int) -> int:
        first = self.emitted
        if self._given.wait(NAP_S):
            with self._lock:
                while not self.idle and self.emitted < first + room / 2:  # the last one should fit too
                    self._send_next()
        if self.emitted == first:
            self.wake()
        return 0

    def _send_next(self) -> None:
        samples = next(self._frames, None)
        if samples is None:
            self.emit(silence(self._tail))
            self._given.clear()
        else:
            self.emit(samples, packet_len=len(samples), **self._tags)
            self.due_s = max(self.due_s, time.monotonic()) + len(samples) / self._rate_hz


class CallSink(Block):
    """Hands its input to a listener while it has one, and calls `on_step` after each piece.

    Attributes:
        taken: How many samples it is done with.
        overflows: How often a radio lost samples during a call.
    """

    def __init__(self, sample_rate_hz: float, on_step: Callable[[], None]) -> None:
        super().__init__("Call Sink", [np.complex64])
        self._clock, self._on_step = RadioClock(sample_rate_hz), on_step
        self._listener: Listener | None = None
        self._lock = threading.Lock()
        self.taken = self.overflows = 0

    def hand_to(self, listener: Listener | None) -> None:
        """From any thread. Once this returns, the listener before gets nothing more."""
        with self._lock:
            self._listener = listener

    def step(self, items: np.ndarray, room: int) -> int:
        with self._lock:
            for samples, tags in stretches(self, items, ["rx_time"]):
                breaks = bool(tags) and self._clock.breaks(tags, self.taken)
                if self._listener:
                    if breaks and self.taken:
                        self.overflows += 1
                        self._listener.flush()
                    self._listener.hear(samples)
                self.taken += len(samples)
        self._on_step()
        return len(items)
