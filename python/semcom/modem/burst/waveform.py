"""The burst waveform."""

import numpy as np

from semcom.modem import baseband
from semcom.modem.burst import divided, header
from semcom.modem.burst.framer import Framer
from semcom.modem.burst.synchroniser import Synchroniser
from semcom.modem.parts import Joiner, part_count
from semcom.modem.waveform import Sized, Waveform


class BurstWaveform(Waveform):
    name, version = "burst", header.VERSION
    samples_per_symbol = baseband.SAMPLES_PER_SYMBOL
    occupancy = (1 + baseband.ROLL_OFF) / samples_per_symbol
    max_symbols = baseband.MAX_PAYLOAD_SYMBOLS

    def __init__(self, code: Sized | None = None) -> None:
        """A burst carries any payload, so the code matters only if one item takes several."""
        self._long = code if code and part_count(code.symbols) > 1 else None

    def framer(self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float) -> Framer:
        return (divided.DividingFramer if self._long else Framer)(level_dbfs, run)

    def synchroniser(self, sample_rate_hz: float) -> Synchroniser:
        if self._long:
            return divided.JoiningSynchroniser(
                sample_rate_hz, Joiner(self._long.fingerprint, self._long.symbols)
            )
        return Synchroniser(sample_rate_hz)

    def span_samples(self, payload_symbols: int) -> int:
        return divided.span_samples(payload_symbols)

    def warm_up(self, receiving: bool = True) -> None:
        samples = Framer().frame(np.ones(1, np.complex64))
        self.span_samples(1)
        if receiving:
            Synchroniser().push(samples)
