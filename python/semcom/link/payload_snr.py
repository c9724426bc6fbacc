"""The Es/N0 that a payload really met, where what was sent is known.

A receiver's own `snr_db` comes from pilots. Those have a constant envelope, so an amplifier distorts them
less than it does a payload, and they do not show the error of the channel estimate between them.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import InputError
from semcom.link.messages import Readings, Sent, Values

if TYPE_CHECKING:
    from semcom.link.codecs.codec import Codec

MAX_SNR_DB = 200.0  # stands for no error at all


def payload_snr_db(sent: ComplexArray, received: ComplexArray, power: float | None = None) -> float:
    """10 log10(power / mean |received - sent|²). No gain is fitted, since a decoder could not fit one.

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


class PayloadSnr:
    """The payload's Es/N0 over a run, for each sender and for all. `add` is an observer of a pipeline.

    Es/N0 changes from burst to burst, and a burst of two symbols says little of its own. So each payload's
    error is taken relative to that of its pilots, and the mean of those ratios comes off the pilots' mean in
    dB. On a steady link that is the total error of all payloads.

    Args:
        codec: Gives the payload of a truth that did not come from its transmitter.
    """

    def __init__(self, codec: "Codec") -> None:
        self._codec = codec
        self._sums: dict[int, tuple[int, float, float]] = {}  # bursts, pilots' SNRs in dB, and ratios

    def add(self, readings: Readings, sent: Values | None) -> None:
        burst, codec = readings.burst, self._codec
        if sent is None or burst is None or codec.waveform.scheduled:  # a slot's gain and phase are unknown
            return
        payload = sent.payload if isinstance(sent, Sent) else None
        if payload is None:
            payload, _ = codec.encode(codec.items_in(sent))
        if len(payload) != len(burst.payload):
            return
        worse_db = burst.snr_db - payload_snr_db(payload, burst.payload, power=1.0)
        if math.isfinite(worse_db):
            count, pilots_db, ratios = self._sums.get(burst.run, (0, 0.0, 0.0))
            self._sums[burst.run] = count + 1, pilots_db + burst.snr_db, ratios + 10 ** (worse_db / 10)

    def mean_db(self, sender: int | None = None) -> float | None:
        """Of one sender or of all, or None if no payload was known."""
        sums = [each for run, each in self._sums.items() if sender in (None, run)]
        if not sums:
            return None
        count, pilots_db, ratios = np.sum(sums, axis=0).tolist()
        return pilots_db / count - 10 * math.log10(ratios / count)
