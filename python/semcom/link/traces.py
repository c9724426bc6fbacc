"""Opening a codec's source: the items to send, and the same items as the truth of a receiving end."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.sources import drives
from semcom.link.sources.source import Request, Trace

AS_IT_IS = Request()


def open_trace(name: str | Path, codec: Codec, request: Request = AS_IT_IS) -> Trace:
    """One sender's items from a file, a folder or `drive:NAME`, if they make whole bursts."""
    trace = codec.source.open(str(name), request)
    sendable = codec.sendable(trace.items)
    if request.per_burst > 1 and not sendable.all():
        starts = np.arange(0, len(sendable), request.per_burst)
        require(
            (np.logical_and.reduceat(sendable, starts) == np.logical_or.reduceat(sendable, starts)).all(),
            f"item {sendable.argmin():,} of {name} is missing or outside the model's range, "
            "and a burst of several cannot leave one out: give --per-burst 1",
        )
    return trace


class KnownBursts(NamedTuple):
    """What a receiving end is told that a transmitter sends.

    Args:
        items: Gives a burst's items, from its count and from how many arrived in it.
        total: The number of bursts, if that is known.
        holes: The counts of the bursts that a transmitter leaves out.
    """

    items: Callable[[int, int], FloatArray | None]
    total: int | None
    holes: frozenset[int] = frozenset()


def open_bursts(name: str, codec: Codec, request: Request, warn: Callable[[str], None]) -> KnownBursts:
    """The bursts that a transmitter makes of the same source and request."""
    source, size = codec.source, request.per_burst
    if name.lower() == drives.TEST_SEQUENCE and source.test_sequence(0, 1) is not None:
        return KnownBursts(lambda number, count: source.test_sequence(number * count, count), request.bursts)
    trace = open_trace(name, codec, request)
    for note in trace.notes:
        warn(note)
    items = as_streamed(trace.items)
    holes = frozenset((np.flatnonzero(~codec.sendable(items)) // size).tolist())

    def of_burst(number: int, _: int) -> FloatArray | None:
        own = items[number * size : (number + 1) * size]
        return own if len(own) and number not in holes else None

    return KnownBursts(of_burst, -(-len(items) // size), holes)


def as_streamed(items: FloatArray) -> FloatArray:
    """As float32, which is how GNU Radio carries them."""
    return np.clip(items, -1e30, 1e30).astype(np.float32, copy=False)
