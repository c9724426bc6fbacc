"""What every waveform's receiver gives, and what it has: a clock, and counts that do not wrap."""

import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.modem.baseband import COUNT_BITS, DEFAULT_SAMPLE_RATE_HZ

MAX_SENDERS = 1024  # that are followed at once
ERASED_VARIANCE = 1e6  # of a symbol that did not arrive, whose value is 0
STEADY_RATIO = 1.25  # of a burst's largest noise variance to its least, up to which its SNR says it all


class _Fields(NamedTuple):
    run: int
    number: int
    fingerprint: int
    payload: ComplexArray
    position: int
    sample: int
    time_s: float
    snr_db: float
    power_dbfs: float
    noise_dbfs: float
    cfo_hz: float


class Burst(_Fields):
    """One payload, as it was received. Neither it nor its arrays can be changed.

    It is a named tuple of the arguments up to `cfo_hz`. `power_dbfs - noise_dbfs` is the link Es/N0, which
    one burst reads with a standard deviation of 0.87 dB.

    Args:
        run: The sender's id.
        number: The sender's count of its bursts, from 0.
        fingerprint: Names the payload's meaning.
        payload: (N,) symbols, with gain and phase corrected, so that the known symbols have power 1.
        position: In the samples pushed, where the burst's first pulse begins, after its guard.
        sample: The same place in the samples of their source, which may have been resampled.
        time_s: Of that sample.
        snr_db: Es/N0 of the burst as a whole, from the residual of the known symbols.
        power_dbfs: The level of a symbol of power 1.
        noise_dbfs: The idle floor before the burst, in the bandwidth of the symbol rate. It is -200 where the
            guard holds exact zeros or NaN.
        cfo_hz: The carrier offset.
        gain: (N,), or one number for all symbols.
        noise_variance: Likewise, or None for the variance of `snr_db`.

    Attributes:
        lost_parts: Of a payload that took several frames, how many did not arrive. Their symbols are erased.
    """

    lost_parts = 0

    def __new__(
        cls,
        run: int,
        number: int,
        fingerprint: int,
        payload: ComplexArray,
        position: int,
        sample: int,
        time_s: float,
        snr_db: float,
        power_dbfs: float,
        noise_dbfs: float,
        cfo_hz: float,
        gain: ComplexArray | complex = 1.0,
        noise_variance: FloatArray | float | None = None,
    ) -> "Burst":
        payload = np.asarray(payload)
        if payload.flags.writeable:
            payload = payload.view()  # the caller's own array stays as it is
            payload.setflags(write=False)
        burst = tuple.__new__(
            cls,
            (
                run,
                number,
                fingerprint,
                payload,
                position,
                sample,
                time_s,
                snr_db,
                power_dbfs,
                noise_dbfs,
                cfo_hz,
            ),
        )
        burst.__dict__["_given"] = gain, noise_variance
        return burst

    #: The gain and the noise variance as they were given. They become arrays only when asked for.
    _given: tuple[ComplexArray | complex, FloatArray | float | None] = (1.0, None)

    @cached_property
    def gain(self) -> ComplexArray:
        """complex64 (N,): what the channel did to each payload symbol, relative to `power_dbfs`.

        The carrier offset is no part of it, and neither are echoes that an equaliser has taken out.
        """
        return np.broadcast_to(np.asarray(self._given[0], np.complex64), self.payload.shape)

    @cached_property
    def noise_variance(self) -> FloatArray:
        """float32 (N,): of the complex error in each symbol of `payload`, where a symbol has power 1."""
        variance = self._given[1]
        if variance is None:
            variance = np.power(10.0, -self.snr_db / 10)
        return np.broadcast_to(np.asarray(variance, np.float32), self.payload.shape)

    @property
    def steady(self) -> bool:
        """Whether all its symbols have much the same noise variance."""
        if not isinstance(self._given[1], np.ndarray):
            return True
        return not self.noise_variance.max() > STEADY_RATIO * self.noise_variance.min()

    @cached_property
    def unequalised(self) -> ComplexArray:
        """(N,): the symbols as the channel left them, which is `payload * gain`."""
        symbols = self.payload * self.gain
        symbols.setflags(write=False)
        return symbols

    def _replace(self, **changes: Any) -> "Burst":
        """Another burst with these arguments changed. A payload of another length has no gains of its own."""
        arguments = self._asdict()
        if len(changes.get("payload", self.payload)) == len(self.payload):
            arguments["gain"], arguments["noise_variance"] = self._given
        return Burst(**{**arguments, **changes})

    def __reduce__(self) -> tuple[Any, ...]:
        return Burst, (*self, *self._given)

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError("a burst cannot be changed: make another with _replace")


class ScheduledBurst(Burst):
    """One whose sender states the time from one count to the next.

    Args:
        burst: All else that is known of it.
        interval_s: That time.
        taken_s: When its period began, on the clock of `time_s`. Its slot hops within the period.
    """

    interval_s: float
    taken_s: float

    def __new__(cls, burst: Burst, interval_s: float, taken_s: float) -> "ScheduledBurst":
        scheduled = tuple.__new__(cls, burst)
        vars(scheduled).update(_given=burst._given, interval_s=interval_s, taken_s=taken_s)
        return scheduled

    def _replace(self, **changes: Any) -> "ScheduledBurst":
        return ScheduledBurst(super()._replace(**changes), self.interval_s, self.taken_s)

    def __reduce__(self) -> tuple[Any, ...]:
        return ScheduledBurst, (super()._replace(), self.interval_s, self.taken_s)


class PartialBurst(Burst):
    """A payload that lacks some of its parts. Their symbols are 0, with a variance of 10⁶.

    Args:
        burst: All else that is known of it.
        lost_parts: How many.
    """

    def __new__(cls, burst: Burst, lost_parts: int) -> "PartialBurst":
        partial = tuple.__new__(cls, burst)
        vars(partial).update(_given=burst._given, lost_parts=lost_parts)
        return partial

    def _replace(self, **changes: Any) -> "PartialBurst":
        return PartialBurst(super()._replace(**changes), self.lost_parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return PartialBurst, (super()._replace(), self.lost_parts)


class Synchronising:
    """A waveform's receiver. `push` and `flush` give the same bursts however the samples are cut up.

    Args:
        sample_rate_hz: Of the samples that it is given.

    Attributes:
        position: How many samples have been pushed, which `push` moves on.
        damaged: Bursts with a good header whose pilots were not in place, or that were cut off.
        other_version: Bursts in a version of the format that this release does not know.
        shared_ids: Bursts that were left out, by the id that several senders use.
    """

    def __init__(self, sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ) -> None:
        require(0 < sample_rate_hz < math.inf, "the sample rate must be above 0")
        self.sample_rate_hz = sample_rate_hz
        self.position = self.damaged = self.other_version = 0
        self.shared_ids: Counter[int] = Counter()
        self.set_clock(0.0)
        self._counts: dict[int, int] = {}

    def push(self, samples: ComplexArray) -> list[Burst]:
        """Takes complex samples (N,) of full scale 1.0, and gives the bursts that they complete."""
        raise NotImplementedError

    def flush(self) -> list[Burst]:
        """Ends the stream, or a stretch of it before lost samples. Pushing may go on afterwards."""
        raise NotImplementedError

    def interrupt(self) -> list[Burst]:
        """As `flush`, before lost samples: a long payload still waits for the parts that follow them."""
        return self.flush()

    def attend_to(self, run: int) -> None:
        """Only this sender's bursts are wanted, so it may spare itself the work of giving the others."""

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
        """Dates the next sample, and places it in its source.

        Args:
            time_s: Its time.
            sample: Its place among the source's samples, or None for `position`.
            ratio: How many samples the source has for each that is pushed.
        """
        self._clock = (self.position, time_s, self.position if sample is None else sample, ratio)

    @property
    def time_s(self) -> float:
        """Of the next sample."""
        return self.locate(self.position)[2]

    def locate(self, position: int) -> tuple[int, int, float]:
        """The `position`, `sample` and `time_s` of a `Burst` that begins here, among the samples pushed."""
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
