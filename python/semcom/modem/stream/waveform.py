"""The stream waveform."""

from typing import cast

import numpy as np

from semcom.errors import require
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, OCCUPANCY, SAMPLES_PER_SYMBOL
from semcom.modem.dsp import pulse
from semcom.modem.schedule import Outlet, Timing
from semcom.modem.stream import layout
from semcom.modem.stream.framer import SlotFramer
from semcom.modem.stream.marked import MarkedSlots
from semcom.modem.stream.schedule import SlotSchedule
from semcom.modem.stream.synchroniser import SlotSynchroniser
from semcom.modem.waveform import Code, Framing, PointCode, Sized, Waveform

DEFAULT_INTERVAL_S = 0.1


class StreamWaveform(Waveform):
    """A `Code`, whose payloads can be searched for, has bare slots. Any other model has marked ones."""

    name, version, scheduled = "stream", 1, True
    samples_per_symbol = SAMPLES_PER_SYMBOL
    occupancy = OCCUPANCY

    def __init__(self, code: Sized | None = None) -> None:
        code = code or PointCode(0, np.ones((1, 2), np.complex64))
        self.max_symbols, self.coherent = code.symbols, not hasattr(code, "near")
        self._slots: Code | MarkedSlots = MarkedSlots(code) if self.coherent else cast(Code, code)
        most = layout.MAX_SLOT_SYMBOLS
        require(2 <= self._slots.symbols <= most, f"a slot of the stream has 2 to {most} symbols")

    def framer(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float
    ) -> SlotFramer:
        return SlotFramer(level_dbfs, run, interval_s or DEFAULT_INTERVAL_S, sample_rate_hz, self._slots)

    def synchroniser(self, sample_rate_hz: float) -> SlotSynchroniser:
        return SlotSynchroniser(sample_rate_hz, self._slots)

    def schedule(self, outlet: Outlet, timing: Timing, framer: Framing) -> SlotSchedule:
        return SlotSchedule(outlet, timing, framer, self._slots)

    def span_samples(self, payload_symbols: int) -> int:
        return pulse.span(self._slots.symbols if self.coherent else payload_symbols)

    def warm_up(self, receiving: bool = True) -> None:
        waveform, silence = StreamWaveform(), np.zeros(1000, np.complex64)
        samples = waveform.framer(DEFAULT_LEVEL_DBFS, 0, 1.0, 1e3).frame(np.ones(2, np.complex64))
        if receiving:
            waveform.synchroniser(1e3).push(np.concatenate([silence, samples, silence]))
