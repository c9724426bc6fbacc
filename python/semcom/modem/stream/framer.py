"""From one sender's payloads to its beacons and slots."""

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.modem.baseband import MAX_PEAK, SAMPLES_PER_SYMBOL
from semcom.modem.dsp import pulse
from semcom.modem.stream import beacon, layout
from semcom.modem.stream.marked import MarkedSlots
from semcom.modem.waveform import Place, Sized, check_frame, one_antenna, sender_id

TRAIL_GUARD = 16  # samples, so that a channel's delay stays within the frame


class SlotFramer:
    """A frame is one period's slot, with its beacon if it has one. An empty payload leaves the slot empty."""

    def __init__(
        self, level_dbfs: float, run: int | None, interval_s: float, sample_rate_hz: float, slots: Sized
    ) -> None:
        require(-200 <= level_dbfs <= 0, "the level must lie between -200 and 0 dBFS")
        self.level_dbfs, self.run, self.count = level_dbfs, sender_id(run), 0
        self._symbols = slots.symbols
        self._marks = slots if isinstance(slots, MarkedSlots) else None
        self._code = layout.period_code(interval_s, sample_rate_hz / SAMPLES_PER_SYMBOL)
        self._period = layout.period_symbols(self._code)
        self.period_samples: int | None = SAMPLES_PER_SYMBOL * self._period
        self._beacon_every = layout.beacon_every(self._period, sample_rate_hz / SAMPLES_PER_SYMBOL)

    def _lead(self) -> int:
        """Symbols from the next frame's first to its slot."""
        has_beacon = self.count in layout.EARLY_BEACONS or (self.count + self.run) % self._beacon_every == 0
        return layout.BEACON_LEAD if has_beacon else 0

    def place(self, payload_symbols: int) -> Place:
        first = layout.slot_start(self.run, self.count, self._period, self._symbols) - self._lead()
        offset = SAMPLES_PER_SYMBOL * self._lead()
        length = pulse.span(self._symbols if self._marks else payload_symbols)
        return Place(SAMPLES_PER_SYMBOL * first - pulse.TAIL, offset, length)

    def frame(self, payload: ComplexArray, fingerprint: int = 0, gain_db: float = 0.0) -> ComplexArray:
        payload = one_antenna(payload, "a payload")
        check_frame(fingerprint, gain_db)
        if self._marks and len(payload):
            payload = self._marks.marked(payload)
        require(len(payload) in (0, self._symbols), "a slot of the stream carries one reading")
        require(np.isfinite(payload).all(), "the payload holds NaN or infinity")
        lead = self._lead()
        symbols = np.zeros(lead + len(payload), np.complex64)
        symbols[lead:] = payload
        if lead:
            fields = np.array([beacon.VERSION, self.run, self.count, self._code, fingerprint], np.int64)
            power = layout.BEACON_POWER if self.count else layout.FIRST_BEACON_POWER
            symbols[: layout.BEACON_SYMBOLS] = beacon.encode(fields) * np.sqrt(power)
        self.count += 1
        if not len(symbols):
            return symbols
        samples = np.zeros(pulse.span(len(symbols)) + TRAIL_GUARD, np.complex64)
        pulse.shape(symbols, samples)
        amplitude = 10 ** ((self.level_dbfs + gain_db) / 20)
        return samples * np.float32(min(amplitude, MAX_PEAK / (np.abs(samples).max() + 1e-30)))
