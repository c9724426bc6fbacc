"""From a payload to the samples of one burst."""

import numpy as np

from semcom.array_types import ComplexArray, IntArray
from semcom.errors import InputError, require
from semcom.jit import kernel
from semcom.modem import baseband
from semcom.modem.baseband import MAX_PEAK
from semcom.modem.burst import header, layout
from semcom.modem.dsp import pulse
from semcom.modem.dsp.tones import power
from semcom.modem.waveform import Place, check_frame, one_antenna, sender_id


class Framer:
    """Wraps any complex payload in a frame of the burst waveform, at 2 samples a symbol.

    Numbers its bursts from 0. Without a `run` id it draws one, by which a receiver knows a restart.

    Args:
        level_dbfs: The level at which symbols of power 1 go out.
        run: The sender's id, 0 to 65,535.

    >>> from semcom.modem import Framer
    >>> Framer().frame([1, 0.5j], fingerprint=7).shape
    (711,)
    """

    def __init__(self, level_dbfs: float = baseband.DEFAULT_LEVEL_DBFS, run: int | None = None) -> None:
        require(-200 <= level_dbfs <= 0, "the level must lie between -200 and 0 dBFS")
        self.level_dbfs = level_dbfs
        self.run = sender_id(run)
        self.count = 0
        self.period_samples: int | None = None

    def place(self, payload_symbols: int) -> Place:
        return Place(None, layout.LEAD_GUARD, layout.span_samples(payload_symbols))

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray:
        """The samples of one burst with its guards, as complex64.

        Args:
            payload: (N,) symbols. Those of power 1 go out at the level, unless a peak would clip. Then the
                whole burst goes out lower, which the receiver follows like any other gain.
            fingerprint: 20 bits that name the payload's meaning.
            gain_db: Added to the level, for this burst alone.
        """
        symbols = one_antenna(payload, "a payload").copy()
        if not 1 <= len(symbols) <= baseband.MAX_PAYLOAD_SYMBOLS:
            raise InputError(
                f"a burst carries 1 to {baseband.MAX_PAYLOAD_SYMBOLS} symbols, not {len(symbols)}"
            )
        check_frame(fingerprint, gain_db)
        fields = np.array([header.VERSION, self.run, self.count, len(symbols), fingerprint], np.int64)
        samples, finite = _frame(symbols, fields, 10 ** ((self.level_dbfs + gain_db) / 20))
        require(finite, "the payload holds NaN or infinity")
        self.count += 1
        return samples


@kernel
def _frame(payload: ComplexArray, fields: IntArray, amplitude: float) -> tuple[ComplexArray, bool]:
    symbols = layout.known_symbols(len(payload))
    header.encode(fields, symbols[layout.PREAMBLE_SYMBOLS :])
    for index in range(len(payload)):
        symbols[layout.payload_position(index)] = payload[index]
    samples = np.zeros(layout.padded_samples(len(payload)), np.complex64)
    pulse.shape(symbols, samples[layout.LEAD_GUARD :])
    largest = energy = np.float32(1)
    for symbol in payload:
        largest, energy = max(largest, power(symbol)), energy + power(symbol)
    if amplitude * np.sqrt(largest) * pulse.PEAK_GAIN > MAX_PEAK:
        peak = np.float32(0)
        for sample in samples:
            peak = max(peak, power(sample))
        amplitude = min(amplitude, MAX_PEAK / np.sqrt(peak))
    scale = np.float32(amplitude)
    parts = samples.view(np.float32)
    for n in range(len(parts)):
        parts[n] *= scale
    return samples, np.isfinite(energy)
