"""Telling lost samples from a radio's time tags."""

import math
from typing import Any

RATE_ERROR = 1e-8  # by its own clock, a radio's rate may be this far from the one asked for


class RadioClock:
    """gr-uhd tags `rx_time` on the first sample, after an overflow, and after a retune that loses nothing."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._last: tuple[float, ...] = (0, 0, -math.inf)

    def breaks(self, tags: dict[str, Any], position: int) -> bool:
        """Whether the sample with these tags does not follow on. SigMF Source tags nothing but breaks."""
        before, self._last = self._last, (position, *tags["rx_time"])
        count, seconds, fraction = (now - then for now, then in zip(self._last, before, strict=True))
        lost = (seconds + fraction) * self._rate_hz - count
        return "source_sample" in tags or abs(lost) > 0.5 + RATE_ERROR * count
