"""What every waveform's receiver has: a clock to date its bursts by, and counts that do not wrap."""

import math
from collections import Counter
from typing import NamedTuple

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.modem.baseband import COUNT_BITS, DEFAULT_SAMPLE_RATE_HZ

MAX_SENDERS = 1024  # that are followed at once


class Burst(NamedTuple):
    """One payload, as it was received.

    `power_dbfs - noise_dbfs` is the link Es/N0, which one burst reads with a standard deviation of 0.87 dB.
    `noise_dbfs` is -200 where the guard holds exact zeros or NaN.
    """

    run: int  #: the sender's id
    number: int  #: the sender's count of its bursts, from 0
    fingerprint: int  #: names the payload's meaning
    payload: ComplexArray  #: gain and phase corrected, so that the known symbols have power 1
    position: int  #: in the samples pushed, where the burst's first pulse begins, after its guard
    sample: int  #: the same place in the samples of their source, which may have been resampled
    time_s: float  #: of that sample
    snr_db: float  #: Es/N0, from the residual of the known symbols
    power_dbfs: float  #: the level of a symbol of power 1
    noise_dbfs: float  #: the idle floor before the burst, in the bandwidth of the symbol rate
    cfo_hz: float  #: the carrier offset


class ScheduledBurst(Burst):
    """One whose sender states the time from one count to the next."""

    interval_s: float
    taken_s: float  # when its period began, on the clock of `time_s`. Its slot hops within the period


class Synchronising:
    """`push` and `flush` give the same bursts however the samples are cut up."""

    def __init__(self, sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ) -> None:
        require(0 < sample_rate_hz < math.inf, "the sample rate must be above 0")
        self.sample_rate_hz = sample_rate_hz
        self.damaged = 0  # bursts with a good header whose pilots were not in place, or that were cut off
        self.other_version = 0  # bursts in a format that this release does not know
        self.shared_ids: Counter[int] = Counter()  # bursts left out, by the id that several senders use
        self.position = 0  # samples pushed so far
        self.set_clock(0.0)
        self._counts: dict[int, int] = {}

    def push(self, samples: ComplexArray) -> list[Burst]:
        raise NotImplementedError

    def flush(self) -> list[Burst]:
        """Ends the stream, or a stretch of it before lost samples. Pushing may go on afterwards."""
        raise NotImplementedError

    def warning(self) -> str | None:
        """One line, if several senders have used one id."""
        if not self.shared_ids:
            return None
        ids = ", ".join(str(run) for run, _ in self.shared_ids.most_common(5))
        return (
            f"several senders use one id ({ids}), so {self.shared_ids.total():,} of their bursts were left "
            "out and not tracked: give each transmitter its own id"
        )

    def set_clock(self, time_s: float, sample: float | None = None, ratio: float = 1.0) -> None:
        """Dates the next sample, and places it in a source that has `ratio` samples for each of ours."""
        self._clock = (self.position, time_s, self.position if sample is None else sample, ratio)

    @property
    def time_s(self) -> float:
        """Of the next sample."""
        return self._placed(self.position)[2]

    def _placed(self, position: int) -> tuple[int, int, float]:
        """A burst's `position`, `sample` and `time_s`."""
        set_at, time_s, sample, ratio = self._clock
        since = position - set_at
        return position, round(sample + since * ratio), time_s + since / self.sample_rate_hz

    def _unwrap(self, run: int, count: int) -> int:
        """The full count nearest to the sender's last one."""
        wrap = 1 << COUNT_BITS
        last = self._counts.pop(run, count)
        count += wrap * max(0, round((last - count) / wrap))
        self._counts[run] = count
        if len(self._counts) > MAX_SENDERS:
            del self._counts[next(iter(self._counts))]
        return count
