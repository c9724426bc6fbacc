"""The burst waveform."""

import numpy as np

from semcom.modem import baseband
from semcom.modem.burst import header, layout
from semcom.modem.burst.framer import Framer
from semcom.modem.burst.synchroniser import Synchroniser
from semcom.modem.waveform import Sized, Waveform


class BurstWaveform(Waveform):
    name, version = "burst", header.VERSION
    samples_per_symbol = baseband.SAMPLES_PER_SYMBOL
    occupancy = baseband.OCCUPANCY
    max_symbols = baseband.MAX_PAYLOAD_SYMBOLS

    def __init__(self, code: Sized | None = None) -> None:
        """A burst carries any payload, so the code does not matter."""

    def framer(self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float) -> Framer:
        return Framer(level_dbfs, run)

    def synchroniser(self, sample_rate_hz: float) -> Synchroniser:
        return Synchroniser(sample_rate_hz)

    def span_samples(self, payload_symbols: int) -> int:
        return layout.span_samples(payload_symbols)

    def warm_up(self, receiving: bool = True) -> None:
        samples = Framer().frame(np.ones(1, np.complex64))
        self.span_samples(1)
        if receiving:
            Synchroniser().push(samples)
