"""The Es/N0 that a payload really met, where what was sent is known.

A receiver's own `snr_db` comes from pilots. Those have a constant envelope, so an amplifier distorts them
less than it does a payload, and they do not show the error of the channel estimate between them.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import InputError
from semcom.link.codecs.codec import Codec, LinkState
from semcom.link.messages import Readings, Sent, Values
from semcom.modem.synchronising import Burst, ScheduledBurst

MAX_SNR_DB = 200.0  # stands for no error at all


def payload_snr_db(sent: ComplexArray, received: ComplexArray, power: float | None = None) -> float:
    """`10 log10(power / mean |received - sent|²)`. No gain is fitted, since a decoder could not fit one.

    Args:
        sent: The symbols that were sent.
        received: The same after the equaliser, in the same shape and scale.
        power: The Es that counts, by default the mean power of `sent`. A codec's is 1 over all its items.

    Returns:
        NaN if there are no symbols or there is no power.

    >>> from semcom.link.payload_snr import payload_snr_db
    >>> round(payload_snr_db([1, -1], [1.1, -1 + 0.1j]), 1)
    20.0
    """
    sent, received = np.asarray(sent, complex), np.asarray(received, complex)
    if sent.shape != received.shape:
        raise InputError(f"{sent.shape} symbols were sent, and {received.shape} received")
    if not sent.size:
        return math.nan
    if power is None:
        power = float(np.vdot(sent, sent).real) / sent.size
    if not power:
        return math.nan
    error = received - sent
    ratio = float(np.vdot(error, error).real) / sent.size / power
    return MAX_SNR_DB if ratio == 0 else -10 * math.log10(ratio)


@dataclass(frozen=True)
class MeanSnr:
    """The payload's Es/N0 over many bursts, as sums that can be added.

    Es/N0 changes from burst to burst, and a burst of two symbols says little of its own. So each payload's
    error is taken relative to that of its pilots, and the mean of those ratios comes off the pilots' mean in
    dB. On a steady link that is the total error of all payloads.
    """

    bursts: int = 0
    pilots_db: float = 0.0
    ratios: float = 0.0

    @classmethod
    def of(cls, sent: ComplexArray, burst: Burst) -> "MeanSnr":
        """Of a codec's burst. A slot counts for nothing, since its gain and phase are left unknown."""
        if isinstance(burst, ScheduledBurst) or len(sent) != len(burst.payload):
            return cls()
        worse_db = burst.snr_db - payload_snr_db(sent, burst.payload, power=1.0)
        return cls(1, burst.snr_db, 10 ** (worse_db / 10)) if math.isfinite(worse_db) else cls()

    def __add__(self, other: "MeanSnr") -> "MeanSnr":
        return MeanSnr(
            self.bursts + other.bursts, self.pilots_db + other.pilots_db, self.ratios + other.ratios
        )

    @property
    def db(self) -> float | None:
        """None if no payload was known."""
        if not self.bursts:
            return None
        return self.pilots_db / self.bursts - 10 * math.log10(self.ratios / self.bursts)


class PayloadSnr:
    """The payload's Es/N0 over a run, for each sender and for all. `add` is an observer of a pipeline.

    Args:
        codec: Gives the payload of a truth that did not come from its transmitter.
    """

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._follows_state: bool | None = None if codec.adapts else False
        self._senders: defaultdict[int, MeanSnr] = defaultdict(MeanSnr)

    def add(self, readings: Readings, sent: Values | None) -> None:
        burst, codec = readings.burst, self._codec
        if sent is None or burst is None or codec.waveform.scheduled:
            return
        payload = sent.payload if isinstance(sent, Sent) else None
        if (
            payload is None and codec.waveform.numbered
        ):  # another maker's sender has other symbols for the same items
            payload = self._encoded_again(codec.items_in(sent))
        if payload is None:
            return
        self._senders[burst.run] += MeanSnr.of(payload, burst)

    def mean_db(self, sender: int | None = None) -> float | None:
        """Of one sender or of all, or None if no payload was known."""
        return sum((each for run, each in self._senders.items() if sender in (None, run)), MeanSnr()).db

    def _encoded_again(self, items: FloatArray) -> ComplexArray | None:
        """None from an encoder that follows the link's state, since no truth says what that was told."""
        if self._follows_state:
            return None
        payload, _ = self._codec.encode(items)
        if self._follows_state is None:
            others = (self._codec.encode(items, LinkState(snr_db))[0] for snr_db in (-10.0, 40.0))
            self._follows_state = not all(np.array_equal(payload, other) for other in others)
        return None if self._follows_state else payload
