"""Fields and their CRC, under a convolutional code of rate 1/2 or 1/3, as scrambled QPSK."""

import numpy as np

from semcom.array_types import ComplexArray, FloatArray, IntArray
from semcom.jit import kernel
from semcom.modem.dsp.sequences import PRBS

_CRC_BITS = 16
_TAIL_BITS = 6  # zeros that bring the encoder home

# The encoder's register holds the newest bit lowest, so these are 133, 171 and 165 (octal) reversed.
_GENERATORS = (0o155, 0o117, 0o127)
_SIGNS = np.array(
    [[1 - 2 * ((g & state).bit_count() % 2) for state in range(128)] for g in _GENERATORS], np.float32
)
_BUTTERFLY_SIGNS = np.ascontiguousarray(_SIGNS[:, 0:64:2])
_SCRAMBLE = (1 - 2.0 * PRBS).astype(np.float32)


@kernel
def _crc(bits: IntArray) -> int:
    """CRC-16/CCITT-FALSE. It is zero over bits that end with their own CRC."""
    register = 0xFFFF
    for bit in bits:
        register = ((register << 1) & 0xFFFF) ^ (0x1021 * ((register >> 15) ^ bit))
    return register


@kernel
def _put(bits: IntArray, at: int, width: int, value: int) -> int:
    for i in range(width):
        bits[at + i] = (value >> (width - 1 - i)) & 1
    return at + width


@kernel
def encode(fields: IntArray, widths: IntArray, outputs: int) -> ComplexArray:
    """Each field wraps at its width. Each bit becomes `outputs` bits, by the first so many generators."""
    steps = widths.sum() + _CRC_BITS + _TAIL_BITS
    bits = np.zeros(steps, np.int64)
    at = 0
    for i in range(len(widths)):
        at = _put(bits, at, widths[i], fields[i])
    _put(bits, at, _CRC_BITS, _crc(bits[:at]))
    coded = np.empty(outputs * steps, np.float32)
    register = 0
    for step in range(steps):
        register = (register << 1 | bits[step]) & 127
        for j in range(outputs):
            n = np.uint64(outputs * step + j)
            coded[n] = _SIGNS[j, register] * _SCRAMBLE[n] * np.float32(np.sqrt(0.5))
    return coded.view(np.complex64)


@kernel
def _viterbi(soft: FloatArray) -> IntArray:
    steps = len(soft) // 3
    # Every generator taps both ends of the register, so one branch metric serves a whole butterfly.
    metric, even, odd = np.full(64, -1e9, np.float32), np.empty(32, np.float32), np.empty(32, np.float32)
    metric[0] = 0
    half = min(32, len(soft))  # were it constant, its loop would be unrolled and not vectorised
    from_high = np.empty((steps, 2, 32), np.uint8)
    for step in range(steps):
        a, b, c = soft[3 * step], soft[3 * step + 1], soft[3 * step + 2]
        for s in range(32):
            branch = a * _BUTTERFLY_SIGNS[0, s] + b * _BUTTERFLY_SIGNS[1, s] + c * _BUTTERFLY_SIGNS[2, s]
            low, high = metric[s], metric[s + 32]
            from_high[step, 0, s] = high - branch > low + branch
            from_high[step, 1, s] = high + branch > low - branch
            even[s], odd[s] = max(low + branch, high - branch), max(low - branch, high + branch)
        for s in range(half):
            metric[2 * s], metric[2 * s + 1] = even[s], odd[s]
    bits = np.empty(steps, np.int64)
    state = 0
    for step in range(steps - 1, -1, -1):
        bits[step] = state & 1
        state = state >> 1 | int(from_high[step, state & 1, state >> 1]) << 5
    return bits


@kernel
def decode(symbols: ComplexArray, widths: IntArray, outputs: int, fields: IntArray) -> bool:
    """Fills `fields` from gain-corrected symbols, and tells whether the CRC holds."""
    checked = widths.sum() + _CRC_BITS
    soft, parts = np.zeros(3 * (checked + _TAIL_BITS), np.float32), symbols.view(np.float32)
    for j in range(outputs):
        for step in range(checked + _TAIL_BITS):
            n = np.uint64(outputs * step + j)
            soft[3 * step + j] = parts[n] * _SCRAMBLE[n]
    bits = _viterbi(soft)
    at = 0
    for i in range(len(widths)):
        value = 0
        for bit in bits[at : at + widths[i]]:
            value = value << 1 | bit
        fields[i], at = value, at + widths[i]
    return _crc(bits[:checked]) == 0


def decode_half_rate(ratios: FloatArray) -> IntArray:
    """The (N,) most likely bits, tail included, under the generators 133 and 171 alone.

    Args:
        ratios: (N, 2): log(P(0) / P(1)) of each bit's two outputs, finite and at any common scale.
    """
    soft = np.zeros((len(ratios), 3), np.float32)
    soft[:, :2] = ratios / max(float(np.abs(ratios).mean()), 1e-30)  # the path metrics are float32
    return _viterbi(soft.ravel())
