"""Keeping Python's garbage collector short, in a process that is a command's own.

Imports and numba leave some 200,000 objects that last. The collector would visit them again and again as they
are made, and each later full collection would stop a receiver for about 90 ms. Nothing here acts unless
`short_pauses` was called, so a user's own process is left as it is.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

STARTING_THRESHOLD = 500_000  # objects between two collections: only a first compile makes so many

_usual: list[tuple[int, int, int]] = []  # the thresholds from before, while a program is starting


@contextmanager
def short_pauses() -> Iterator[None]:
    """Around a program with one flowgraph, imports included. It is also a decorator."""
    _usual.append(thresholds := gc.get_threshold())
    gc.set_threshold(STARTING_THRESHOLD)
    try:
        yield
    finally:
        _usual.clear()
        gc.set_threshold(*thresholds)
        gc.unfreeze()
        atexit.unregister(_before_exit)
        atexit.register(_before_exit)


def started() -> None:
    """A flowgraph is running. Within `short_pauses`, collections leave out all that exists by now."""
    if _usual:
        gc.freeze()
        gc.set_threshold(*_usual.pop())


def _before_exit() -> None:
    """One collection gives radios and files back. Python's own exit would make several more."""
    gc.collect()
    gc.freeze()
