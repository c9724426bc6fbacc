"""A stream as a recording."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from semcom.blocks.base import Block, stretches
from semcom.blocks.messages import fields_of
from semcom.blocks.packets import WAVEFORM_TAG, tagged_waveform
from semcom.blocks.radio.clock import RadioClock
from semcom.blocks.radio.soapy_tags import ESTIMATED
from semcom.modem import baseband
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named
from semcom.recording import Annotation, Writer
from semcom.recording.annotation import stored_truth


class SigmfSink(Block):
    """Records samples. A gap or a retune starts a segment, and `sent` messages are the truth.

    The symbol rate and the bandwidth in the metadata are those of the `waveform` at this sample rate.
    `min_snr_db` is the one that the signal was sent with, by which a replay sets its receiver.
    With no `waveform`, it is the one that a Transmitter or a Framer names in a tag, or else `burst`.
    """

    def __init__(
        self,
        path: str | Path,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        frequency_hz: float = 0.0,
        datatype: str = "cf32_le",
        description: str = "",
        overwrite: bool = False,
        waveform: str | Waveform = "",
        min_snr_db: float | None = None,
    ) -> None:
        super().__init__("SigMF Sink", [np.complex64])
        self._follows_waveform = not waveform
        waveform = named(waveform or DEFAULT_WAVEFORM, min_snr_db=min_snr_db)
        self._waveform_name = waveform.name
        self._new_writer = partial(
            Writer,
            path,
            sample_rate_hz,
            symbol_rate_hz=waveform.symbol_rate_hz(sample_rate_hz),
            frequency_hz=frequency_hz or None,
            datatype=datatype,
            description=description,
            overwrite=overwrite,
            waveform=waveform,
        )
        self.writer, self._closed = self._new_writer(), False
        self._first_sample = 0  # of the recording, where the offsets of its input begin
        self.keep_open = False  # set by a caller that adds to the metadata after the run, and closes it
        self._frequency_hz, self._sample_rate_hz = frequency_hz, sample_rate_hz
        self.add_input("sent", lambda message: self.annotate(fields_of(message, "sample", "length", "burst")))

    def annotate(self, sent: dict[str, Any]) -> None:
        counts = [sent.get(key) for key in ("run", "burst", "fingerprint")]
        sample = self._first_sample + sent["sample"]
        self.writer.annotate(Annotation(sample, sent["length"], *counts, **stored_truth(sent)))

    def prepare(self) -> None:
        if self.completed:
            self._clock, self._tuned_hz = RadioClock(self._sample_rate_hz), self._frequency_hz
        if self._closed:
            self.writer, self._closed = self._new_writer(), False

    def begin(self) -> None:
        self._first_sample = self.writer.samples_written
        if self._first_sample and not self._closed:
            self.writer.new_segment()

    def step(self, items: np.ndarray, room: int) -> int:
        for samples, tags in stretches(
            self, items, ["rx_time", "rx_freq", "source_sample", ESTIMATED, WAVEFORM_TAG]
        ):
            carried = tagged_waveform(tags)
            if carried and (self._follows_waveform or carried.name == self._waveform_name):
                self.writer.set_waveform(carried)
            if "rx_time" in tags:
                before_hz, tagged_hz = self._tuned_hz, tags.get("rx_freq") or self._tuned_hz
                # A radio reports the frequency that it reached, a fraction of a hertz from the one asked for.
                self._tuned_hz = tagged_hz if abs(tagged_hz - self._frequency_hz) > 10 else self._frequency_hz
                if self._clock.breaks(tags, self.writer.samples_written) or self._tuned_hz != before_hz:
                    time_s = None if ESTIMATED in tags else sum(tags["rx_time"])
                    self.writer.new_segment(self._tuned_hz or None, time_s=time_s)
            self.writer.write(samples)
        return len(items)

    def release(self) -> None:
        clipped = self.writer.clipped
        self.warn("clipped", lambda: f"{clipped:,} samples did not fit the datatype" if clipped else None)
        if not self.keep_open:
            self.writer.trim()
            self._closed = self.completed
            if self._closed:
                self.writer.close()
            else:
                self.writer.pause()
