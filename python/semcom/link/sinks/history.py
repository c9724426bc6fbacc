"""One sender's readings beside what it sent, kept for a plot."""

from collections.abc import Sequence

import numpy as np

from semcom.array_types import FloatArray
from semcom.link.messages import Values
from semcom.link.sinks.sink import Axis


class History:
    """Takes each burst's readings through `add`.

    Args:
        items: All that the sender sends, (N,) or (N, axes).
        axes: The codec's, which name the readings to keep.
        per_burst: Items in each burst.
        sender: Whose readings to keep, or None for anyone's.

    Attributes:
        sent, received, tracked: Each (N, axes), with NaN where a burst was lost or not tracked.
    """

    def __init__(
        self, items: FloatArray, axes: Sequence[Axis], per_burst: int = 1, sender: int | None = None
    ) -> None:
        self.axes, self._per_burst, self._sender = axes, per_burst, sender
        self.sent = np.reshape(items, (len(items), len(axes)))
        self.received, self.tracked = np.full((2, *self.sent.shape), np.nan)

    def add(self, readings: Values) -> None:
        if self._sender not in (None, readings["sender"]):
            return
        start = readings["burst"] * self._per_burst
        rows = slice(start, start + self._per_burst)
        for place, axis in enumerate(self.axes):
            self.received[rows, place] = readings[axis.column]
            self.tracked[rows, place] = readings.get(axis.track_column, np.nan)
