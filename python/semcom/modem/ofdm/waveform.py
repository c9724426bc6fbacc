"""The OFDM waveform for any payload, and plain 802.11a/g/p frames through the same receiver."""

import math

import numpy as np

from semcom.errors import require
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.ofdm import header, layout, numerology, signal_field
from semcom.modem.ofdm.framer import MAX_DOT11_SYMBOLS, Dot11Framer, OfdmFramer
from semcom.modem.ofdm.synchroniser import Dot11Synchroniser, OfdmSynchroniser
from semcom.modem.waveform import Sized, Waveform

LOWEST_SNR_DB = layout.SETTINGS[-1].min_snr_db


class OfdmWaveform(Waveform):
    """Carries any complex payload on the subcarriers of IEEE 802.11a/p. See docs/reference/ofdm-format.md.

    Args:
        code: Does not matter, since a burst carries any payload.
        min_snr_db: The lowest Es/N0 at which bursts must be received, from -10 dB up. A lower one lengthens
            the preamble and the header. None stands for 0 dB, the shortest.
        dft_spread: Whether to send with DFT spreading, for lower peaks. Every receiver takes both kinds.

    Attributes:
        min_snr_db: The setting that it has: 0, -4, -7 or -10 dB. Its receiver takes the higher ones too.

    >>> waveform = OfdmWaveform(min_snr_db=-5)
    >>> samples = waveform.framer(-14.0, 7, 0.0, 1e6).frame([1, 0.5j])
    >>> (burst,) = waveform.synchroniser(1e6).push(samples)
    >>> waveform.min_snr_db, burst.run, burst.payload.shape
    (-7.0, 7, (2,))
    """

    name, version = "ofdm", header.VERSION
    samples_per_symbol = numerology.SAMPLES_PER_SYMBOL
    occupancy = numerology.OCCUPANCY
    max_symbols = layout.MAX_PAYLOAD_SYMBOLS
    min_snr_db: float

    def __init__(
        self, code: Sized | None = None, min_snr_db: float | None = None, dft_spread: bool = False
    ) -> None:
        asked_db = math.inf if min_snr_db is None else min_snr_db
        require(
            asked_db >= LOWEST_SNR_DB,
            f"the ofdm waveform works down to {LOWEST_SNR_DB:g} dB, so min_snr_db cannot be {asked_db:g}",
        )
        self._setting = next(setting for setting in layout.SETTINGS if setting.min_snr_db <= asked_db)
        self.min_snr_db, self.dft_spread = self._setting.min_snr_db, bool(dft_spread)
        self.peak_share = 1.0 if dft_spread else numerology.ROW_SYMBOLS**-0.5

    def for_snr(self, snr_db: float) -> "OfdmWaveform":
        """With the shortest setting that is received at this Es/N0, or else the lowest."""
        return OfdmWaveform(None, max(snr_db, LOWEST_SNR_DB), self.dft_spread)

    def framer(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float
    ) -> OfdmFramer:
        return OfdmFramer(level_dbfs, run, self._setting, self.dft_spread)

    def synchroniser(self, sample_rate_hz: float) -> OfdmSynchroniser:
        return OfdmSynchroniser(sample_rate_hz, self._setting)

    def span_samples(self, payload_symbols: int) -> int:
        return layout.span_samples(layout.burst_rows(self._setting, payload_symbols))

    def warm_up(self, receiving: bool = True) -> None:
        samples = self.framer(DEFAULT_LEVEL_DBFS, 0, 0.0, DEFAULT_SAMPLE_RATE_HZ).frame(np.ones(1, complex))
        if receiving:
            self.synchroniser(DEFAULT_SAMPLE_RATE_HZ).push(samples)


class Dot11Waveform(Waveform):
    """Plain 802.11a/g/p frames. The sample rate is the channel's width: 20 MS/s for a and g, and 10 for p.

    A payload is the 48 data subcarriers of each OFDM symbol, from the lowest up, and begins with the SIGNAL
    symbol. A frame has no sender, count or fingerprint, so the receiver gives 0, its own count, and 0.
    """

    name, version = "dot11", 1
    samples_per_symbol = numerology.SAMPLES_PER_SYMBOL
    occupancy = numerology.OCCUPANCY
    max_symbols = MAX_DOT11_SYMBOLS
    numbered = False

    def __init__(self, code: Sized | None = None) -> None:
        """A frame states its own rate and length, so the code does not matter."""

    def framer(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float
    ) -> Dot11Framer:
        return Dot11Framer(level_dbfs, run)

    def synchroniser(self, sample_rate_hz: float) -> Dot11Synchroniser:
        return Dot11Synchroniser(sample_rate_hz)

    def span_samples(self, payload_symbols: int) -> int:
        return Dot11Framer(DEFAULT_LEVEL_DBFS, 0).place(payload_symbols).length

    def warm_up(self, receiving: bool = True) -> None:
        field = signal_field.SignalField(rate_mbps=54, length=1)
        symbols = np.tile(signal_field.write(field), 1 + field.data_symbols)
        samples = self.framer(DEFAULT_LEVEL_DBFS, 0, 0.0, DEFAULT_SAMPLE_RATE_HZ).frame(symbols)
        if receiving:
            self.synchroniser(DEFAULT_SAMPLE_RATE_HZ).push(samples)
