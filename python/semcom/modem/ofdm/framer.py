"""From a payload to the samples of one burst, or of one 802.11 frame."""

from abc import ABC, abstractmethod

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.modem.baseband import MAX_PEAK
from semcom.modem.ofdm import equalisers, header, layout, numerology
from semcom.modem.ofdm.numerology import ROW_SYMBOLS
from semcom.modem.waveform import Place, check_frame, one_antenna, sender_id

#: The SIGNAL symbol, and the 1,366 symbols of 4,095 bytes at the lowest rate.
MAX_DOT11_SYMBOLS = 1367 * ROW_SYMBOLS
SHORTEST_SPACE_SAMPLES = 320  # the standard's between two frames, its SIFS


class GridFramer(ABC):
    """Sends a grid of cells between silent guards.

    Args:
        level_dbfs: The level at which symbols of power 1 go out.
        run: The sender's id, 0 to 65,535, or None to draw one.
    """

    trail_guard = layout.TRAIL_GUARD

    def __init__(self, level_dbfs: float, run: int | None) -> None:
        require(-200 <= level_dbfs <= 0, "the level must lie between -200 and 0 dBFS")
        self.level_dbfs = level_dbfs
        self.run = sender_id(run)
        self.count = 0
        self.period_samples: int | None = None

    @abstractmethod
    def _rows(self, payload_symbols: int) -> int:
        """Of the whole grid."""

    @abstractmethod
    def _cells(self, symbols: ComplexArray, fingerprint: int) -> ComplexArray:
        """(rows, 52): the whole grid of the next frame."""

    def place(self, payload_symbols: int) -> Place:
        return Place(None, layout.LEAD_GUARD, layout.span_samples(self._rows(payload_symbols)))

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray:
        """The samples of one burst with its guards, as complex64.

        Args:
            payload: (N,) symbols. Those of power 1 go out at the level, unless a peak would clip. Then the
                whole burst goes out lower, which the receiver follows like any other gain.
            fingerprint: 20 bits that name the payload's meaning.
            gain_db: Added to the level, for this burst alone.
        """
        symbols = one_antenna(payload, "a payload")
        check_frame(fingerprint, gain_db)
        require(bool((np.abs(symbols) < 1e18).all()), "the payload holds NaN or infinity")
        burst = numerology.modulate(self._cells(symbols, fingerprint))
        amplitude = min(10 ** ((self.level_dbfs + gain_db) / 20), MAX_PEAK / float(np.abs(burst).max()))
        samples = np.zeros(layout.LEAD_GUARD + len(burst) + self.trail_guard, np.complex64)
        samples[layout.LEAD_GUARD : -self.trail_guard] = burst * np.float32(amplitude)
        self.count += 1
        return samples


class OfdmFramer(GridFramer):
    """Wraps any complex payload in a burst of this `setting`, with DFT spreading if `spread`."""

    def __init__(self, level_dbfs: float, run: int | None, setting: layout.Setting, spread: bool) -> None:
        super().__init__(level_dbfs, run)
        self._setting, self._spread = setting, spread

    def _rows(self, payload_symbols: int) -> int:
        return layout.burst_rows(self._setting, payload_symbols)

    def _cells(self, symbols: ComplexArray, fingerprint: int) -> ComplexArray:
        setting, length = self._setting, len(symbols)
        require(
            1 <= length <= layout.MAX_PAYLOAD_SYMBOLS,
            f"a burst carries 1 to {layout.MAX_PAYLOAD_SYMBOLS} symbols, not {length}",
        )
        grid = layout.burst_grid(setting, length)
        fields = header.Header(
            header.VERSION, self.run, self.count, length, fingerprint, setting.number, self._spread
        )
        cells = grid.filled(layout.header_rows(setting), header.encode(fields, setting.header_rows))
        data = np.zeros((len(grid.data_rows), ROW_SYMBOLS), np.complex64)
        data.ravel()[layout.interleaver(length)] = symbols
        data *= layout.scrambler(len(data))
        layout.place_symbols(cells, grid.data_rows, equalisers.spread(data) if self._spread else data)
        return cells


class Dot11Framer(GridFramer):
    """Gives the symbols of an 802.11 frame, from its SIGNAL symbol on, their preamble and pilots."""

    trail_guard = SHORTEST_SPACE_SAMPLES - layout.LEAD_GUARD

    def _rows(self, payload_symbols: int) -> int:
        return 2 * layout.LEGACY.training_rows + layout.payload_rows(payload_symbols)

    def _cells(self, symbols: ComplexArray, fingerprint: int) -> ComplexArray:
        require(
            0 < len(symbols) <= MAX_DOT11_SYMBOLS and len(symbols) % ROW_SYMBOLS == 0,
            f"an 802.11 frame is 1 to 1,367 OFDM symbols of 48 values, not {len(symbols):,} values: "
            "use the model dot11 with this waveform, or the waveform ofdm for any other payload",
        )
        grid = layout.plain_grid(layout.LEGACY, len(symbols) // ROW_SYMBOLS)
        return grid.filled(grid.data_rows, symbols.reshape(-1, ROW_SYMBOLS))
