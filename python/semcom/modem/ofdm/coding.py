"""The bits of an IEEE 802.11a/g/p frame to its subcarriers and back (IEEE 802.11-2020, 17.3.5).

Bits are uint8 arrays in the order in which they are sent. Symbols are those of the 48 data subcarriers of
each OFDM symbol, from subcarrier -26 up, at a mean power of 1.
"""

from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.errors import require
from semcom.modem.dsp.convolutional import decode_half_rate

SUBCARRIERS = 48
SERVICE_BITS = 16
TAIL_BITS = 6
MAX_BYTES = 4095
SEEDS = 127  # of the scrambler, which are 1 to 127

#: The generators 133 and 171 (octal), from the newest bit to the oldest.
_TAPS = np.array([[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 0, 0, 1]], np.uint8)
#: Which of the outputs A0 B0 A1 B1 ... are sent, by code rate.
_KEPT = {Fraction(1, 2): (1, 1), Fraction(2, 3): (1, 1, 1, 0), Fraction(3, 4): (1, 1, 1, 0, 0, 1)}
_LEAST_NOISE = 1e-6


class Rate(NamedTuple):
    """One of the eight pairs of constellation and code.

    Args:
        mbps: Its name, which is its rate in a channel of 20 MHz. In 802.11p's 10 MHz it carries half.
        depth: Coded bits on each subcarrier.
        code: The code's rate.
        signal_bits: R1 to R4, which name it in the SIGNAL field.
    """

    mbps: int
    depth: int
    code: Fraction
    signal_bits: tuple[int, int, int, int]

    @property
    def data_bits(self) -> int:
        """In each OFDM symbol."""
        return 4 * self.mbps

    def data_symbols(self, length: int) -> int:
        """How many OFDM symbols follow the SIGNAL symbol in a frame of `length` bytes."""
        return -(-(SERVICE_BITS + 8 * length + TAIL_BITS) // self.data_bits)


RATES = {
    rate.mbps: rate
    for rate in (
        Rate(6, 1, Fraction(1, 2), (1, 1, 0, 1)),
        Rate(9, 1, Fraction(3, 4), (1, 1, 1, 1)),
        Rate(12, 2, Fraction(1, 2), (0, 1, 0, 1)),
        Rate(18, 2, Fraction(3, 4), (0, 1, 1, 1)),
        Rate(24, 4, Fraction(1, 2), (1, 0, 0, 1)),
        Rate(36, 4, Fraction(3, 4), (1, 0, 1, 1)),
        Rate(48, 6, Fraction(2, 3), (0, 0, 0, 1)),
        Rate(54, 6, Fraction(3, 4), (0, 0, 1, 1)),
    )
}


@cache
def scrambler(seed: int) -> IntArray:
    """One period, 127 bits, of x^7 + x^4 + 1. The highest of the seven bits of `seed` is the cell x^7."""
    bits = []
    for _ in range(SEEDS):
        bits.append((seed >> 6 ^ seed >> 3) & 1)
        seed = (seed << 1 | bits[-1]) & 127
    period = np.array(bits, np.uint8)
    period.setflags(write=False)
    return period


@cache
def _places(rate: Rate) -> IntArray:
    """For each coded bit of an OFDM symbol as it is sent, its place among the code's unpunctured outputs."""
    count, half = SUBCARRIERS * rate.depth, max(rate.depth // 2, 1)
    k = np.arange(count)
    i = count // 16 * (k % 16) + k // 16  # neighbours go to distant subcarriers,
    j = half * (i // half) + (i + count - 16 * i // count) % half  # and to safe and unsafe bits in turn
    places = np.empty(count, np.intp)
    places[j] = np.flatnonzero(np.resize(_KEPT[rate.code], 2 * rate.data_bits))
    return places


def _half_spacing(depth: int) -> float:
    """Of neighbouring points, at a mean power of 1."""
    return 1.0 if depth == 1 else (1.5 / (2**depth - 1)) ** 0.5


def modulate(bits: IntArray, depth: int) -> ComplexArray:
    """Gray QAM. The first half of a symbol's `depth` bits give I and the rest Q, each with its sign first."""
    if depth == 1:
        return (2.0 * bits.ravel() - 1).astype(np.complex64)
    half = depth // 2
    binary = np.bitwise_xor.accumulate(bits.reshape(-1, half), axis=1)
    levels = 2 * (binary @ (1 << np.arange(half)[::-1])) - (2**half - 1)
    return (levels * _half_spacing(depth)).astype(np.float32).view(np.complex64)


def demodulate(symbols: ComplexArray, noise_variance: FloatArray | float, depth: int) -> FloatArray:
    """log(P(0) / P(1)) of each bit as (N, depth), from its distance to the nearest boundary of its decision.

    Args:
        symbols: (N,), with gain and phase corrected. One that is not finite says nothing.
        noise_variance: (N,), of the complex error in each.
        depth: Bits in each.
    """
    step, half = _half_spacing(depth), max(depth // 2, 1)
    rails = np.ascontiguousarray(symbols, np.complex64).view(np.float32).reshape(-1, 2)[:, : min(depth, 2)]
    distances = np.empty((*rails.shape, half))
    distances[..., 0] = -rails
    for bit in range(1, half):
        distances[..., bit] = np.abs(distances[..., bit - 1]) - step * 2 ** (half - bit)
    weights = 4 * step / np.maximum(np.asarray(noise_variance, np.float64), _LEAST_NOISE)
    with np.errstate(invalid="ignore"):
        ratios = distances.reshape(-1, depth) * weights.reshape(-1, 1)
    return np.where(np.isfinite(ratios), ratios, 0.0)


def encode_bits(bits: IntArray, rate: Rate) -> ComplexArray:
    """Codes, punctures, interleaves and maps the bits of a whole number of OFDM symbols."""
    coded = np.stack([np.convolve(bits, taps)[: len(bits)] & 1 for taps in _TAPS], axis=1)
    return modulate(coded.reshape(-1, 2 * rate.data_bits)[:, _places(rate)], rate.depth)


def decode_bits(
    symbols: ComplexArray, noise_variance: FloatArray | float, rate: Rate, count: int
) -> IntArray:
    """The first `count` bits that `encode_bits` was given, of which the last six must have been zeros."""
    ratios = demodulate(symbols, noise_variance, rate.depth).reshape(-1, SUBCARRIERS * rate.depth)
    unpunctured = np.zeros((len(ratios), 2 * rate.data_bits))
    unpunctured[:, _places(rate)] = ratios
    return decode_half_rate(unpunctured.reshape(-1, 2)[:count]).astype(np.uint8)


def encode_data(frame: bytes, rate: Rate, seed: int) -> ComplexArray:
    """The symbols of the DATA field: SERVICE, the frame with each byte's lowest bit first, tail and padding.

    Args:
        frame: With its FCS.
        rate: At which it goes out.
        seed: The scrambler's first state, 1 to 127.
    """
    require(1 <= seed <= SEEDS, "the scrambler's seed lies between 1 and 127")
    end = SERVICE_BITS + 8 * len(frame)
    bits = np.zeros(rate.data_symbols(len(frame)) * rate.data_bits, np.uint8)
    bits[SERVICE_BITS:end] = np.unpackbits(np.frombuffer(frame, np.uint8), bitorder="little")
    bits ^= np.resize(scrambler(seed), len(bits))
    bits[end : end + TAIL_BITS] = 0  # after scrambling, so that they bring the encoder home
    return encode_bits(bits, rate)


def decode_data(symbols: ComplexArray, noise_variance: FloatArray | float, rate: Rate, length: int) -> bytes:
    """The `length` bytes in the symbols of a DATA field. Only their FCS can tell whether they are right."""
    end = SERVICE_BITS + 8 * length
    bits = decode_bits(symbols, noise_variance, rate, end + TAIL_BITS)
    # SERVICE begins with seven zeros, so the first seven bits are the scrambler's state from there on.
    state = int(np.packbits(bits[:7])[0]) >> 1
    plain = bits[7:end] ^ np.resize(scrambler(state), end - 7)
    return np.packbits(plain[SERVICE_BITS - 7 :], bitorder="little").tobytes()
