"""How a command ends on a signal: the first lets it wind up, and a Ctrl-C after that ends it at once."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from semcom.io.rows import HangUp
from semcom.io.stops import HANG_UP, STOPS

ECHO_S = 0.1  # `timeout` and shells send one signal twice: to the process, and to its group
ECHO_GRACE_S = 5.0


@contextmanager
def stoppable() -> Iterator[list[int]]:
    """A stop signal raises KeyboardInterrupt, so that scratch files go. Yields those that have come."""
    heard: list[int] = []
    last_s = -ECHO_S

    def stop(number: int, _: object) -> None:
        nonlocal last_s
        before_s, last_s = last_s, time.monotonic()
        heard.append(number)
        if last_s - before_s > ECHO_S:
            raise HangUp if number == HANG_UP else KeyboardInterrupt

    if threading.current_thread() is not threading.main_thread():
        yield heard
        return
    wanted = [number for number in STOPS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, stop) for number in wanted}
    reader, writer = socket.socketpair()  # Windows wakes only through a socket
    writer.setblocking(False)
    earlier = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    over = threading.Event()
    threading.Thread(target=_watch, args=(reader, over), daemon=True).start()
    try:
        yield heard
    finally:
        signal.set_wakeup_fd(earlier)
        for number, handler in before.items():
            signal.signal(number, handler)
        over.set()
        writer.close()


def _watch(reader: socket.socket, over: threading.Event) -> None:
    """On a thread, since Python runs no handler while the main one is stuck in a driver."""
    first_s = None
    with reader:
        while number := reader.recv(1):
            if first_s is not None and number[0] == signal.SIGINT:
                grace_s = ECHO_GRACE_S if time.monotonic() - first_s < ECHO_S else 0
                if not over.wait(grace_s):
                    os._exit(128 + signal.SIGINT)
            if first_s is None and number[0] in STOPS:
                first_s = time.monotonic()
