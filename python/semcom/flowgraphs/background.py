"""A flowgraph that runs while the main thread has work of its own."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from semcom.blocks.base import Block
from semcom.flowgraphs.base import Flowgraph


class Background(Flowgraph):
    """It may have no blocks at all."""

    ended = False

    @contextmanager
    def running(self, duration_s: float | None = None) -> Iterator[Callable[[], bool]]:
        """Yields what says whether time is up, Ctrl-C was pressed or a block failed. Raises its error."""
        with self._hearing_signals():
            waiter = threading.Thread(target=self._wait, daemon=True)
            if self._blocks:
                self.start()
                waiter.start()
            stop_s = time.monotonic() + (duration_s or math.inf)
            try:
                yield lambda: self.interrupted or self.ended or time.monotonic() >= stop_s
            finally:
                if self._blocks:
                    self.stop()
                    waiter.join()
        for block in self._blocks:
            if isinstance(block, Block) and block.error:
                raise block.error

    def _wait(self) -> None:
        self.wait()
        self.ended = True
