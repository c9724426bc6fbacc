"""Publishing numbered messages to ZeroMQ's SUB sockets."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import orjson
import zmq

from semcom.io import sockets

VERSION = 1  # of every message that crosses ZeroMQ
QUEUED_MESSAGES = 1024  # for each subscriber
PATIENCE_S = 5.0  # with a subscriber that takes nothing, while another may be waiting
FAREWELL_MS = 500


def as_json(fields: Mapping[str, Any]) -> bytes:
    return orjson.dumps(fields, default=float, option=orjson.OPT_SERIALIZE_NUMPY)


class Publisher:
    """Gives each message a `sequence`, counted from 0, by which a subscriber sees what it has lost.

    Each subscriber has its own queue, so one that is too slow loses messages and the others lose none.

    Args:
        address: The `tcp://HOST:PORT` to bind.
        live: If false, `send` waits for a first subscriber and then for room. It passes over a subscriber
            that has stalled only if there is another.
        stopping: Says when to give up waiting.
        encode: Turns a message's fields into its frame.
    """

    def __init__(
        self,
        address: str,
        live: bool = True,
        stopping: Callable[[], bool] = lambda: False,
        encode: Callable[[Mapping[str, Any]], bytes] = as_json,
    ) -> None:
        self.address = address
        self.published = 0
        self.unheard = 0  # messages that were published while there was no subscriber
        self.stalls = 0  # times that a subscriber was passed over
        self._live, self._stopping, self._encode = live, stopping, encode
        self._subscribers = 0
        self._lock = threading.Lock()
        self._socket = sockets.open_socket(
            zmq.XPUB, address, True, SNDHWM=QUEUED_MESSAGES, SNDTIMEO=sockets.POLL_MS, XPUB_VERBOSER=1
        )

    def subscribers(self) -> int:
        """How many are connected now."""
        with self._lock:
            return self._count_subscribers()

    def send(self, fields: Mapping[str, Any]) -> None:
        """From any thread. `fields` are the message's keys, besides `version` and `sequence`."""
        with self._lock:
            frame = self._encode({"version": VERSION, **fields, "sequence": self.published})
            if not self._live and self.published == 0:
                while not (self._count_subscribers() or self._stopping()):
                    self._socket.poll(sockets.POLL_MS)
            if not self._count_subscribers():
                self.unheard += 1
            if self._live or not self._send_to_all(frame):
                self._socket.setsockopt(zmq.XPUB_NODROP, 0)
                self._socket.send(frame)
            self.published += 1

    def close(self) -> None:
        """Waits for the queues to empty: briefly if it is live, and without limit for a lone subscriber."""
        with self._lock:
            if self._socket.closed:
                return
            if self._live or self._stopping():
                linger_ms = FAREWELL_MS
            elif self._count_subscribers() > 1:
                linger_ms = round(2000 * PATIENCE_S)
            else:
                linger_ms = -1
            sockets.close(self._socket, linger_ms)

    def warning(self) -> str | None:
        if not self.stalls:
            return None
        return (
            f"a subscriber of {self.address} took nothing for {PATIENCE_S:g} s and was passed over: "
            "the holes in its `sequence` show what it lost"
        )

    def _count_subscribers(self) -> int:
        """The socket reports each subscription with a first byte of 1, and each departure with one of 0."""
        while self._socket.poll(0):
            first_byte = self._socket.recv()[:1]
            self._subscribers += {b"\x01": 1, b"\x00": -1}.get(first_byte, 0)
        return self._subscribers

    def _send_to_all(self, frame: bytes) -> bool:
        """Waits for room in every queue, and says whether the frame went.

        Once a frame has been sent past a full queue, ZeroMQ leaves that queue out until it has room again.
        """
        self._socket.setsockopt(zmq.XPUB_NODROP, 1)
        began_s = time.monotonic()
        while not self._stopping():
            try:
                self._socket.send(frame)
                return True
            except zmq.Again:
                if self._count_subscribers() > 1 and time.monotonic() - began_s > PATIENCE_S:
                    self.stalls += 1
                    break
        return False
