"""The header: 84 bits and a CRC, under a rate-1/3 convolutional code, repeated to fill its rows."""

from functools import cache
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, IntArray
from semcom.modem.baseband import COUNT_BITS, FINGERPRINT_BITS, SENDER_BITS
from semcom.modem.dsp import convolutional
from semcom.modem.ofdm import equalisers, layout
from semcom.modem.ofdm.numerology import ROW_SYMBOLS

VERSION = 1
_FIELD_BITS = np.array([4, SENDER_BITS, COUNT_BITS, 16, FINGERPRINT_BITS, 3, 1])
_CODED_SYMBOLS = 159
_CODED_BITS_PER_BIT = 3


class Header(NamedTuple):
    """The fields, in their order on the air."""

    version: int
    run: int
    count_low_bits: int
    payload_symbols: int
    fingerprint: int
    setting: int
    spread: int


@cache
def _repetition(rows: int) -> tuple[IntArray, ComplexArray]:
    """Which coded symbol each cell carries, and its turn. Both are flat."""
    return 37 * np.arange(rows * ROW_SYMBOLS) % _CODED_SYMBOLS, layout.scrambler(rows).ravel()


def encode(header: Header, rows: int) -> ComplexArray:
    """(rows, 48) cells, which are spread if the payload is."""
    carried, turns = _repetition(rows)
    coded = convolutional.encode(np.array(header, np.int64), _FIELD_BITS, _CODED_BITS_PER_BIT)
    symbols = (coded[carried] * turns).reshape(rows, ROW_SYMBOLS)
    return equalisers.spread(symbols) if header.spread else symbols


def decode(equalised: equalisers.Equalised) -> Header | None:
    """Combines the copies at maximal ratio, and gives the header if its CRC holds."""
    carried, turns = _repetition(len(equalised.symbols))
    weights = equalised.variance.min() / equalised.variance
    soft = (equalised.symbols * weights).ravel() * turns.conj()
    combined = np.bincount(carried, soft.real) + 1j * np.bincount(carried, soft.imag)
    fields = np.zeros(len(_FIELD_BITS), np.int64)
    if not convolutional.decode(combined.astype(np.complex64), _FIELD_BITS, _CODED_BITS_PER_BIT, fields):
        return None
    return Header(*fields.tolist())
