"""A radio's stream to bursts, across lost samples: the Synchroniser, and the input side of the Receiver."""

from typing import Any

import numpy as np

from semcom.blocks.base import BUFFER_ITEMS, Block, check_sample_rate, stretches
from semcom.blocks.packets import CLIPPED_TAG
from semcom.blocks.radio.clock import RadioClock
from semcom.errors import require
from semcom.link.messages import burst_fields
from semcom.modem import baseband
from semcom.modem.dsp.clipping import count_clipped
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named

CHUNK_S = 0.03  # of samples that a step of the stream may take: less would cost more in calls than in work


class Listening(Block):
    """Hands `found` the bursts in its input."""

    def __init__(
        self,
        name: str,
        out_sig: Any,
        sample_rate_hz: float,
        waveform: Waveform,
        buffer_items: int = BUFFER_ITEMS,
    ) -> None:
        super().__init__(name, [np.complex64], out_sig, buffer_items)
        self.synchroniser = waveform.synchroniser(check_sample_rate(sample_rate_hz))
        self._waveform = waveform
        self.overflows = 0
        self.clipped = 0  # samples whose I or Q is at full scale
        self._radio_counts_clipped = False  # as it does where a filter would hide them from this block
        self._first_time: tuple[int, float] | None = None
        self._clock = RadioClock(sample_rate_hz)
        self._chunk = min(int(CHUNK_S * sample_rate_hz), BUFFER_ITEMS // 2) if waveform.scheduled else 1
        self.set_relative_rate(1, self._chunk)

    def start(self) -> bool:
        """GNU Radio has given the block before this one room for two chunks, as it does for a decimator.
        From here on, no sample waits for a chunk to fill."""
        self.set_relative_rate(1, 1)
        return super().start()

    def stop(self) -> bool:
        self.set_relative_rate(1, self._chunk)
        return super().stop()

    def found(self, bursts: list[Burst]) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        self._waveform.warm_up()
        count_clipped(np.zeros(1, np.complex64))

    def begin(self) -> None:
        if self.synchroniser.position:  # whatever lay in the buffers is lost
            self.found(self.synchroniser.flush())

    def release(self) -> None:
        self.warn("synchroniser", self.synchroniser.warning)

    def step(self, items: np.ndarray, room: int) -> int:
        bursts, began = [], self.synchroniser.position - self.nitems_read(0)
        for samples, tags in stretches(self, items, ["rx_time", "source_sample", "retuned", CLIPPED_TAG]):
            if CLIPPED_TAG in tags:
                self.clipped, self._radio_counts_clipped = tags[CLIPPED_TAG], True
            if "rx_time" in tags and self._clock.breaks(tags, self.synchroniser.position):
                if self.synchroniser.position > began and "retuned" not in tags:
                    self.overflows += 1
                bursts += self._restart(tags)
            bursts += self.synchroniser.push(samples)
        if not self._radio_counts_clipped:
            self.clipped += count_clipped(items)
        self.found(bursts)
        return len(items)

    def _restart(self, tags: dict[str, Any]) -> list[Burst]:
        seconds, fraction = tags["rx_time"]
        bursts = self.synchroniser.interrupt()
        if self._first_time is None:
            self._first_time = (
                seconds,
                fraction - self.synchroniser.position / self.synchroniser.sample_rate_hz,
            )
        time_s = (seconds - self._first_time[0]) + (fraction - self._first_time[1])
        self.synchroniser.set_clock(time_s, *tags.get("source_sample", ()))
        return bursts


class Synchroniser(Listening):
    """Puts out each gain-corrected payload as a `packet_len` packet, tagged with what was measured.

    A burst whose channel was not steady has the tags `gain` and `noise_variance` too, each an array.

    Args:
        sample_rate_hz: Of its input.
        waveform: The name of one that sends bursts.
        min_snr_db: On OFDM, that of the lowest sender. It takes bursts of any higher setting too.
    """

    def __init__(
        self,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        waveform: str | Waveform = DEFAULT_WAVEFORM,
        min_snr_db: float | None = None,
    ) -> None:
        waveform = named(waveform, min_snr_db=min_snr_db)
        require(
            not waveform.scheduled,
            f"a Synchroniser cannot read the {waveform.name} waveform, which needs its model: use a Receiver",
        )
        super().__init__("Synchroniser", [np.complex64], sample_rate_hz, waveform)

    def found(self, bursts: list[Burst]) -> None:
        for burst in bursts:
            tags = burst_fields(burst)
            if not burst.steady:
                tags.update(gain=burst.gain, noise_variance=burst.noise_variance)
            self.emit(burst.payload, packet_len=len(burst.payload), **tags)
