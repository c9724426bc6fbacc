"""Where everything lies in a burst, and the values of its known cells.

    guard | short training | long training | header | payload, with midambles | last midamble | guard

Any change here changes what goes over the air, and needs a new `header.VERSION`.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from semcom.array_types import ComplexArray, IntArray
from semcom.jit import kernel
from semcom.modem.dsp.sequences import PRBS
from semcom.modem.ofdm import numerology
from semcom.modem.ofdm.numerology import DATA_COLUMNS, ROW_SAMPLES, ROW_SYMBOLS

LEAD_GUARD = 64  # silent samples before a burst, in which the receiver measures the idle floor
TRAIL_GUARD = 80  # and after it, which bring the whole burst through the delays of filters
MAX_PAYLOAD_SYMBOLS = 32768


class Setting(NamedTuple):
    """How much a burst spends on being found.

    Args:
        number: As the header states it.
        min_snr_db: The lowest Es/N0 at which its bursts are received.
        training_rows: Of short training, and as many again of long training.
        header_rows: Over which the header is repeated.
        midamble_interval: Payload rows between midambles.
    """

    number: int
    min_snr_db: float
    training_rows: int
    header_rows: int
    midamble_interval: int


SETTINGS = (
    Setting(0, 0.0, 2, 8, 24),
    Setting(1, -4.0, 4, 16, 24),
    Setting(2, -7.0, 8, 32, 48),
    Setting(3, -10.0, 16, 64, 48),
)
LEGACY = SETTINGS[0]  # whose preamble is the standard's own


@kernel
def place_symbols(cells: ComplexArray, rows: IntArray, symbols: ComplexArray) -> None:
    """Writes `symbols` (len(rows), 48) to the data subcarriers of these rows of `cells`."""
    for index in range(len(rows)):
        for n in range(ROW_SYMBOLS):
            cells[rows[index], DATA_COLUMNS[n]] = symbols[index, n]


class Grid(NamedTuple):
    """What a receiver knows of a burst's rows.

    Args:
        known: (rows, 52) cells, with zeros where they are not known.
        short_rows: How many rows of short training it begins with. All later rows have known pilots.
        full_rows: The later rows that are known throughout, with cells of power 1.
        data_rows: The rows that carry what is to be read.
    """

    known: ComplexArray
    short_rows: int
    full_rows: IntArray
    data_rows: IntArray

    def filled(self, rows: IntArray, symbols: ComplexArray) -> ComplexArray:
        """A copy of the known cells, with `symbols` (len(rows), 48) on the data subcarriers of `rows`."""
        cells = self.known.copy()
        place_symbols(cells, rows, np.array(symbols, np.complex64))
        return cells

    def knowing(self, rows: IntArray, symbols: ComplexArray) -> "Grid":
        """The grid once these rows have been read. Their `symbols` must each have the power 1."""
        full_rows = np.sort(np.concatenate([self.full_rows, rows]))
        return self._replace(known=self.filled(rows, symbols), full_rows=full_rows)


_QUARTER_TURNS = (1j ** (2 * PRBS[0:2046:2] + PRBS[1:2046:2])).round().astype(np.complex64)


@lru_cache(maxsize=32)
def scrambler(rows: int) -> ComplexArray:
    """(rows, 48): the quarter turns that the cells of a header or a payload are given."""
    return np.resize(_QUARTER_TURNS, (rows, ROW_SYMBOLS))


@cache
def preamble(setting: Setting) -> ComplexArray:
    """(2 training_rows, 52). Further long training is the standard's symbol, turned and shifted in time."""
    further = np.arange(setting.training_rows - 2)
    shifted = numerology.LONG_TRAINING * numerology.delayed((further + 1) * (5 * further + 23) % 64)
    short = np.tile(numerology.SHORT_TRAINING, (setting.training_rows, 1))
    return np.concatenate([short, numerology.LONG_TRAINING_FIELD, shifted * _QUARTER_TURNS[further, None]])


@lru_cache(maxsize=32)
def plain_grid(setting: Setting, data_rows: int) -> Grid:
    """A preamble and rows with pilots alone: a whole 802.11 frame, or a burst to the end of its header."""
    training = setting.training_rows
    pilots = numerology.pilot_rows(training - 2 + data_rows)[training - 2 :]
    rows = np.arange(2 * training + data_rows)
    known = np.concatenate([preamble(setting), pilots])
    return Grid(known, training, rows[training : 2 * training], rows[2 * training :])


def header_rows(setting: Setting) -> IntArray:
    return plain_grid(setting, setting.header_rows).data_rows


def payload_rows(payload_symbols: int) -> int:
    return -(-payload_symbols // ROW_SYMBOLS)


def burst_rows(setting: Setting, payload_symbols: int) -> int:
    rows = payload_rows(payload_symbols)
    return 2 * setting.training_rows + setting.header_rows + rows + -(-rows // setting.midamble_interval)


def span_samples(rows: int) -> int:
    return rows * ROW_SAMPLES + 1


@lru_cache(maxsize=32)
def burst_grid(setting: Setting, payload_symbols: int) -> Grid:
    """Of a whole burst. Of the header's rows it has the pilots alone."""
    rows, first = burst_rows(setting, payload_symbols), 2 * setting.training_rows + setting.header_rows
    known = plain_grid(setting, rows - 2 * setting.training_rows).known.copy()
    place = np.arange(payload_rows(payload_symbols))
    data = (first + place + place // setting.midamble_interval).astype(np.intp)
    midambles = np.setdiff1d(np.arange(first, rows), data)
    known[midambles] = numerology.LONG_TRAINING
    full = np.concatenate([np.arange(setting.training_rows, 2 * setting.training_rows), midambles])
    return Grid(known, setting.training_rows, full, data)


@lru_cache(maxsize=32)
def interleaver(payload_symbols: int) -> IntArray:
    """(N,): each symbol's place among the payload's cells, which are counted row by row.

    Neighbours lie a golden section of the burst apart, and each row is rotated against the last, so that no
    regular pattern of symbols shares a subcarrier or a moment.
    """
    cells = payload_rows(payload_symbols) * ROW_SYMBOLS
    step = cells * 382 // 1000
    while math.gcd(step, cells) > 1:
        step += 1
    row, column = np.divmod(np.arange(payload_symbols) * step % cells, ROW_SYMBOLS)
    return row * ROW_SYMBOLS + (column + 7 * row) % ROW_SYMBOLS
