"""gr-soapy's tags, put right for the stream that leaves a Radio Source."""

from collections.abc import Callable
from typing import Any

import numpy as np

from semcom.blocks.base import Block, stretches
from semcom.blocks.messages import time_tag
from semcom.blocks.packets import CLIPPED_TAG

ESTIMATED = "rx_time_estimated"  # beside an `rx_time` that shows a loss, but not its length
ASK_S = 0.25
ROUNDING_SAMPLES = 2  # a decimator moves a tag to its nearest output sample
RATE_ERROR = 1e-6


class SoapyTags(Block):
    """gr-soapy tags the LO's frequency and the radio's own rate, which an LO offset makes wrong.

    It does so on the first sample and after each overflow, with `rx_time` if the driver has a clock.
    Here every overflow gets an `rx_time` that jumps. `ask_for_tags` is for a driver that has a clock but
    reports no overflow: it is called every `ASK_S`, and only the tags that show a jump go on.
    """

    def __init__(
        self, sample_rate_hz: float, lo_offset_hz: float, ask_for_tags: Callable[[], None] | None
    ) -> None:
        super().__init__("Radio Source", [np.complex64], [np.complex64])
        self._rate_hz, self._lo_offset_hz, self._ask_for_tags = sample_rate_hz, lo_offset_hz, ask_for_tags
        self.begin()

    @property
    def tagged(self) -> bool:
        """Whether gr-soapy has tagged the stream, which its first releases never do."""
        return self._frequency_hz is not None

    def begin(self) -> None:
        self._frequency_hz: float | None = None
        self._origin_s = 0.0  # of sample 0, on the clock of the last tag
        self._tagged_at = self._asked_at = 0

    def step(self, items: np.ndarray, room: int) -> int:
        for samples, tags in stretches(self, items.copy(), ["rx_time", "rx_freq", CLIPPED_TAG]):
            passed = self._corrected(tags) if "rx_freq" in tags else {}
            if CLIPPED_TAG in tags:
                passed[CLIPPED_TAG] = tags[CLIPPED_TAG]
            self.emit(samples, **passed)
        if self._ask_for_tags and self.emitted - self._asked_at >= ASK_S * self._rate_hz:
            self._asked_at = self.emitted
            self._ask_for_tags()
        return len(items)

    def _corrected(self, tags: dict[str, Any]) -> dict[str, Any]:
        frequency_hz = tags["rx_freq"] - self._lo_offset_hz
        tuned = frequency_hz != self._frequency_hz  # as it is at the first sample
        self._frequency_hz = frequency_hz
        corrected = {"rx_freq": frequency_hz, "rx_rate": float(self._rate_hz)}
        if "rx_time" in tags:
            jumps = self._jumps(sum(tags["rx_time"]))
            if not (jumps or tuned):
                return {}
            return corrected | {"rx_time": time_tag(*tags["rx_time"])}
        if tuned:
            return corrected
        self._origin_s += 1 / self._rate_hz  # at least one sample was lost
        seconds, fraction = divmod(self._origin_s + self.emitted / self._rate_hz, 1)
        return corrected | {"rx_time": time_tag(int(seconds), fraction), ESTIMATED: True}

    def _jumps(self, time_s: float) -> bool:
        origin_s = time_s - self.emitted / self._rate_hz
        lost = (origin_s - self._origin_s) * self._rate_hz
        allowed = ROUNDING_SAMPLES + RATE_ERROR * (self.emitted - self._tagged_at)
        self._origin_s, self._tagged_at = origin_s, self.emitted
        return abs(lost) > allowed
