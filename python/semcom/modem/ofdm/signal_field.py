"""The SIGNAL symbol of IEEE 802.11a/g/p, which states a frame's rate and length (IEEE 802.11-2020, 17.3.4).

Its 24 bits are the rate (4), a reserved 0, the length with its lowest bit first (12), even parity and a tail
of six zeros. They go out as 6 Mb/s would send them, but unscrambled.
"""

from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.modem.ofdm import coding

_BITS = 24
_RATE, _RESERVED, _LENGTH, _PARITY = slice(0, 4), 4, slice(5, 17), 17
_LENGTH_WEIGHTS = 1 << np.arange(12)
# Bits a subcarrier, at about -5 dB. The slowest rate sends 0.5, and a false length holds later frames up.
_LEAST_CAPACITY = 0.4
_RATES_BY_BITS = {rate.signal_bits: rate for rate in coding.RATES.values()}

#: The most OFDM symbols that follow a SIGNAL symbol.
MAX_DATA_SYMBOLS = coding.RATES[6].data_symbols(coding.MAX_BYTES)


class SignalField(NamedTuple):
    """What a SIGNAL symbol says.

    Args:
        rate_mbps: A key of `coding.RATES`.
        length: Of the frame with its FCS, 1 to 4,095 bytes.
    """

    rate_mbps: int
    length: int

    @property
    def rate(self) -> coding.Rate:
        return coding.RATES[self.rate_mbps]

    @property
    def data_symbols(self) -> int:
        """How many OFDM symbols follow."""
        return self.rate.data_symbols(self.length)


def write(field: SignalField) -> ComplexArray:
    """The (48,) BPSK symbols of its data subcarriers."""
    require(1 <= field.length <= coding.MAX_BYTES, "an 802.11 frame has 1 to 4,095 bytes")
    bits = np.zeros(_BITS, np.uint8)
    bits[_RATE] = field.rate.signal_bits
    bits[_LENGTH] = field.length & _LENGTH_WEIGHTS > 0
    bits[_PARITY] = bits.sum() % 2
    return coding.encode_bits(bits, coding.RATES[6])


def read(symbols: ComplexArray, noise_variance: FloatArray | float) -> SignalField | None:
    """What these symbols say, or None if it is no SIGNAL field, or too noisy for any frame to follow.

    Its only check is one bit of parity, so one in eight of other strong signals passes for one.

    Args:
        symbols: (48,), the data subcarriers with gain and phase corrected.
        noise_variance: (48,), of the complex error in each.
    """
    if np.mean(np.log2(1 + 1 / np.maximum(noise_variance, 1e-6))) < _LEAST_CAPACITY:
        return None
    bits = coding.decode_bits(symbols, noise_variance, coding.RATES[6], _BITS)
    rate = _RATES_BY_BITS.get(tuple(bits[_RATE].tolist()))
    length = int(bits[_LENGTH] @ _LENGTH_WEIGHTS)
    if rate is None or bits[_RESERVED] or bits.sum() % 2 or length == 0:
        return None
    return SignalField(rate.mbps, length)
