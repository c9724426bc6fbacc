"""Running a flowgraph to its end, to an error or to Ctrl-C."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gnuradio import gr

from semcom.blocks.base import Block

POLL_S = 0.05


class Flowgraph(gr.top_block):
    def __init__(self) -> None:
        super().__init__("gr-semcom")
        self.interrupted = self.stopping = False
        self._blocks: list[Any] = []  # a Python block that nothing refers to crashes GNU Radio

    def chain(self, *blocks: Any) -> None:
        self._blocks += blocks
        for block in blocks:
            if isinstance(block, Block):
                block.quiet = True
        self.connect(*blocks)

    def execute(self, done: Callable[[], object] = lambda: False, duration_s: float | None = None) -> None:
        """Calls `done` now and then, and stops if it says so. Raises the error of a block that failed."""
        with self._hearing_signals():
            self.start()
            began_s = time.monotonic()
            waiter = threading.Thread(target=self.wait, daemon=True)
            waiter.start()
            try:
                while waiter.is_alive() and not (self.interrupted or done()):
                    if duration_s is not None and time.monotonic() - began_s >= duration_s:
                        break
                    waiter.join(POLL_S)
            finally:
                if waiter.is_alive():
                    self.stopping = True
                    self.stop()
                waiter.join()
        for block in self._blocks:
            if isinstance(block, Block) and block.error:
                raise block.error

    @contextmanager
    def _hearing_signals(self) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            self.interrupted = True

        before = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
