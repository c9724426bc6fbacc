"""The stream waveform."""

import numpy as np

from semcom.errors import require
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, MAX_PAYLOAD_SYMBOLS, ROLL_OFF, SAMPLES_PER_SYMBOL
from semcom.modem.dsp import pulse
from semcom.modem.schedule import Outlet, Timing
from semcom.modem.stream import layout
from semcom.modem.stream.framer import SlotFramer
from semcom.modem.stream.schedule import SlotSchedule
from semcom.modem.stream.synchroniser import SlotSynchroniser
from semcom.modem.waveform import Code, Framing, PointCode, Waveform

DEFAULT_INTERVAL_S = 0.1


class StreamWaveform(Waveform):
    name, version, scheduled = "stream", 1, True
    samples_per_symbol = SAMPLES_PER_SYMBOL
    occupancy = (1 + ROLL_OFF) / samples_per_symbol
    max_symbols = MAX_PAYLOAD_SYMBOLS

    def __init__(self, code: Code | None = None) -> None:
        self._code = code or PointCode(0, np.ones((1, 2), np.complex64))
        most = layout.MAX_SLOT_SYMBOLS
        require(2 <= self._code.symbols <= most, f"a slot of the stream has 2 to {most} symbols")

    def framer(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float
    ) -> SlotFramer:
        interval_s = interval_s or DEFAULT_INTERVAL_S
        return SlotFramer(level_dbfs, run, interval_s, sample_rate_hz, self._code.symbols)

    def synchroniser(self, sample_rate_hz: float) -> SlotSynchroniser:
        return SlotSynchroniser(sample_rate_hz, self._code)

    def schedule(self, outlet: Outlet, timing: Timing, framer: Framing) -> SlotSchedule:
        return SlotSchedule(outlet, timing, framer, self._code)

    def span_samples(self, payload_symbols: int) -> int:
        return pulse.span(payload_symbols)

    def warm_up(self, receiving: bool = True) -> None:
        waveform, silence = StreamWaveform(), np.zeros(1000, np.complex64)
        samples = waveform.framer(DEFAULT_LEVEL_DBFS, 0, 1.0, 1e3).frame(np.ones(2, np.complex64))
        if receiving:
            waveform.synchroniser(1e3).push(np.concatenate([silence, samples, silence]))
