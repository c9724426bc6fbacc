"""Samples between two processes: frames of complex float32 from a ZeroMQ PUSH socket to a PULL socket.

GNU Radio's own ZeroMQ blocks read and write the same. These add an end: an empty frame.
"""

from typing import Any

import numpy as np
import zmq

from semcom.blocks.base import Block
from semcom.errors import require
from semcom.io import sockets

FRAME_SAMPLES = 1 << 15
QUEUED_FRAMES = 16
FAREWELL_MS = 30_000


class TcpSink(Block):
    """Binds, and waits for its receiver, so that no sample is lost."""

    def __init__(self, address: str) -> None:
        super().__init__("TCP Sink", [np.complex64])
        self._socket = sockets.open_socket(zmq.PUSH, address, True, SNDHWM=QUEUED_FRAMES)

    def step(self, items: np.ndarray, room: int) -> int:
        frame = items[:FRAME_SAMPLES]
        return len(frame) if self._offer(frame.tobytes(), sockets.POLL_MS) else 0

    def close(self, hurry: bool) -> None:
        """After the run: tells the receiver that it is over."""
        wait_ms = 500 if hurry else FAREWELL_MS
        self._offer(b"", wait_ms)
        sockets.close(self._socket, wait_ms)

    def _offer(self, frame: bytes, wait_ms: int) -> bool:
        self._socket.sndtimeo = wait_ms
        try:
            self._socket.send(frame)
        except zmq.Again:
            return False
        return True


class TcpSource(Block):
    """Connects. Unless it is to `stay` for another transmitter, it ends when its transmitter does."""

    def __init__(self, address: str, sample_rate_hz: float, stay: bool = False) -> None:
        super().__init__("TCP Source", None, [np.complex64])
        self.sample_rate_hz, self._address, self._stay = sample_rate_hz, address, stay
        self.oversize = 0  # frames that were too large to take
        self._socket: Any = None
        self.begin()

    def begin(self) -> None:
        if not self._socket or self._socket.closed:
            self._socket = sockets.open_socket(zmq.PULL, self._address, False, RCVHWM=QUEUED_FRAMES)

    def step(self, items: np.ndarray, room: int) -> int:
        if self._socket.poll(sockets.POLL_MS):
            self._take(self._socket.recv())
        self.wake()
        return 0

    def _take(self, frame: bytes) -> None:
        if frame == sockets.OVERSIZE:
            self.oversize += 1
            self.warn("oversize", lambda: f"dropped {frame.decode()} from {self._address}: send smaller ones")
            return
        require(len(frame) % 8 == 0, f"{self._address} does not send complex float32 samples: check the port")
        self.emit(np.frombuffer(frame, "<c8"))
        if not frame and not self._stay:
            self.end()

    def release(self) -> None:
        sockets.close(self._socket)
