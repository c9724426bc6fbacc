"""Taking the frames of a ZeroMQ socket as they come."""

import threading
from collections.abc import Callable

import zmq

from semcom.io import sockets


class Subscriber:
    """Calls `take` with each frame, on a thread of its own, so that no queue builds up.

    Args:
        take: Is given a frame without its topic.
        address: `tcp://HOST:PORT`.
        bind: Whether to bind it, and not connect to it.
        pull: Whether the other end is a PUSH socket, and not a PUB socket.
    """

    def __init__(
        self, take: Callable[[bytes], object], address: str, bind: bool = False, pull: bool = False
    ) -> None:
        self._socket = sockets.open_socket(zmq.PULL if pull else zmq.SUB, address, bind, RECONNECT_IVL=50)
        self._take, self._closing = take, False
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        sockets.close(self._socket)

    def _read(self) -> None:
        while not self._closing:
            if self._socket.poll(sockets.POLL_MS):
                self._take(self._socket.recv_multipart()[-1])
