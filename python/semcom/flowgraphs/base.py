"""Running a flowgraph to its end, to an error or to Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gnuradio import gr

from semcom import collector
from semcom.blocks.lifecycle import Lifecycle
from semcom.io.rows import HangUp
from semcom.io.stops import HANG_UP, STOPS

POLL_S = 0.05
STUCK_S = 2.0  # to wait for the end of a flowgraph whose radio has stalled


class Flowgraph(gr.top_block):
    """A top block that knows its blocks, so that one's error stops all, and is raised to the caller."""

    def __init__(self) -> None:
        super().__init__("gr-semcom")
        self._blocks: list[Any] = []
        self.interrupted = False
        self.interruption = KeyboardInterrupt  # for a caller to raise, if it was `interrupted`
        self.stop_patience_s: float | None = None  # with a driver that never returns
        self.stopping = False  # it was stopped before its end
        self._ended = threading.Event()

    def chain(self, *blocks: Any) -> None:
        """Connects these blocks' streams, one after the other."""
        self._blocks += blocks
        self.connect(*blocks)

    def msg_connect(self, sender: Any, output: str, receiver: Any, port: str) -> None:
        self._blocks += [sender, receiver]
        super().msg_connect(sender, output, receiver, port)

    @property
    def members(self) -> list[Lifecycle]:
        """Its blocks that are this package's. A hierarchical block names its own in `members`."""
        blocks = (part for block in self._blocks for part in getattr(block, "members", [block]))
        return list(dict.fromkeys(block for block in blocks if isinstance(block, Lifecycle)))

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def execute(self, done: Callable[[], object] = lambda: False, duration_s: float | None = None) -> None:
        """Calls `done` now and then, and stops if it says so. Raises the error of a block that failed."""
        with self.running(duration_s) as over:
            while not (over() or done()):
                self._ended.wait(POLL_S)

    @contextmanager
    def running(self, duration_s: float | None = None) -> Iterator[Callable[[], bool]]:
        """Runs its blocks, if any, beside the caller. Yields what says if it is over, or time is up."""
        blocks, members = self._blocks, self.members
        for member in members:
            member.on_error = self._fail
        with self._hearing_signals():
            self._ended.clear()
            if blocks:
                self.start()
                collector.started()
                threading.Thread(target=self._wait, daemon=True).start()
            stop_s = time.monotonic() + (duration_s or math.inf)
            try:
                yield lambda: self.interrupted or self.ended or time.monotonic() >= stop_s
            finally:
                if blocks and not self.ended:
                    self.stopping = True
                    self.stop()
                    self._ended.wait(self.stop_patience_s)
        for member in members:
            if member.error:
                raise member.error

    def _fail(self) -> None:
        for member in self.members:
            member.abort()
        threading.Thread(target=self.stop).start()  # `start` may hold the top block, and wait for the caller

    def _wait(self) -> None:
        self.wait()
        for member in self.members:
            member.forget()  # this object holds them for as long as they can run
        self._ended.set()

    @contextmanager
    def _hearing_signals(self) -> Iterator[None]:
        def interrupt(number: int, _: object) -> None:
            self.interrupted = True
            if number == HANG_UP:
                self.interruption = HangUp

        # Under nohup, a hang-up stays ignored.
        stops = [each for each in STOPS if each != HANG_UP or signal.getsignal(each) != signal.SIG_IGN]
        before = {number: signal.signal(number, interrupt) for number in stops}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
