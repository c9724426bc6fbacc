"""The Es/N0 that a payload really met, where what was sent is known.

A receiver's own `snr_db` comes from pilots. Those have a constant envelope, so an amplifier distorts them
less than it does a payload, and they do not show the error of the channel estimate between them.
"""

import math

import numpy as np
from scipy import special

from semcom.array_types import ComplexArray
from semcom.errors import require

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
    require(sent.shape == received.shape, f"{sent.shape} symbols were sent, and {received.shape} received")
    if not sent.size:
        return math.nan
    if power is None:
        power = float(np.vdot(sent, sent).real) / sent.size
    if not power:
        return math.nan
    error = received - sent
    ratio = float(np.vdot(error, error).real) / sent.size / power
    return MAX_SNR_DB if ratio == 0 else -10 * math.log10(ratio)


def short_bias_db(symbols: int) -> float:
    """How much too high `payload_snr_db` reads on average, over so few symbols in Gaussian noise.

    The error's energy has a gamma distribution, whose mean logarithm is ψ(n), not ln n. This is 1.17 dB for
    2 symbols and 0.02 dB for 100. Take it off before averaging the figures of many bursts.
    """
    return 10 / math.log(10) * (math.log(symbols) - float(special.digamma(symbols)))
