"""The score of a link's latest bursts, which follows a change of the channel."""

import math
from collections import deque
from typing import Any

import numpy as np

from semcom.link.codecs.codec import Measure
from semcom.link.messages import Values


class Recent:
    """Over the last `count` bursts that arrived, and those lost just before each. Any thread may read it."""

    def __init__(self, measure: Measure, count: int) -> None:
        self._measure, self._lost = measure, 0
        self._rows: deque[tuple[float, ...]] = deque(maxlen=count)

    def add(self, sent: Values, readings: Values, lost_so_far: int) -> None:
        lost, self._lost = max(lost_so_far - self._lost, 0), lost_so_far
        self._rows.append((lost, readings.get("snr_db", math.nan), *self._measure.sums(sent, readings)))

    def summary(self) -> dict[str, Any]:
        rows = list(self._rows)
        if not rows:
            return {}
        sums = np.sum(rows, axis=0)
        lost, snr_db = int(sums[0]), float(sums[1]) / len(rows)
        counts = {"sent": len(rows) + lost, "received": len(rows), "lost": lost}
        figures = self._measure.summary(sums[2:]) | self._measure.with_losses(sums[2:], lost)
        return counts | figures | {"snr_db": snr_db}
