"""A simulated sweep whose encoders are not told the step, and know only the receiver's late reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.link.codecs.codec import LinkState
from semcom.link.experiments.runner import Tally
from semcom.link.experiments.sweep_plan import Load, Plan, Steps
from semcom.link.messages import Sent
from semcom.link.reports import Report, ReturnPath
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Framing

TAIL_SAMPLES = 256  # of silence after a burst, more than a channel holds back of it


@dataclass(frozen=True)
class Pace:
    """The timing of a link with a return path.

    Args:
        delay_s: From the end of a burst until its report is known to the encoder.
        interval_s: From one burst's start to the next, unless the burst is longer.
        rate_hz: Of the samples.
    """

    delay_s: float
    interval_s: float
    rate_hz: float

    def __post_init__(self) -> None:
        require(0 <= self.interval_s <= 1e6, "the time between bursts must lie between 0 and 1e6 s")
        ReturnPath(delay_s=self.delay_s)  # which checks it


class ReportedPlan(Plan):
    """One scheme at one step. Each burst must have been received before the next is asked for.

    Its clock is the channel's, which counts the time between bursts though no samples fill it.
    """

    def __init__(self, tally: Tally, steps: Steps, load: Load, lowest_snr_db: float, pace: Pace) -> None:
        super().__init__([[tally]], steps, load, lowest_snr_db)
        self._codec, self._pace, self._reports = tally.scheme.codec, pace, ReturnPath(delay_s=pace.delay_s)
        self._time_s = 0.0
        self._states: dict[int, LinkState] = {}  # by the first burst of each group
        self._ends_s: dict[int, float] = {}
        self._encoded = lru_cache(2)(
            lambda first: self._codec.encode(self.items(first), self._states[first])[0]
        )

    def encode(self, progress: Callable[[int], object]) -> None:
        """Nothing can be encoded ahead."""

    def transmit(self, framer: Framing) -> tuple[ComplexArray, Sent]:
        burst, rate_hz = framer.count, self._pace.rate_hz
        if not self.slot(burst).part:
            self._states[burst] = self._reports.state(self._time_s)
        samples, sent = super().transmit(framer)
        samples = np.pad(samples, (0, TAIL_SAMPLES))
        self._ends_s[burst] = self._time_s + (sent["sample"] + sent["length"]) / rate_hz
        self._time_s += max(len(samples) / rate_hz, self._pace.interval_s)
        return samples, sent

    def hear(self, burst: Burst) -> None:
        if burst.number in self._ends_s:
            self._reports.add(Report.of(burst), self._ends_s.pop(burst.number))

    def group_payload(self, first: int) -> ComplexArray:
        if self._codec.adapts and first in self._states:
            return self._encoded(first)
        return super().group_payload(first)
