"""A recording as a stream."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from semcom.blocks.base import Block
from semcom.blocks.messages import time_tag
from semcom.errors import require
from semcom.modem.waveform import Waveform
from semcom.recording import Recording, open_recording, replay, symbol_rate_of
from semcom.recording.playback import replay_rate_hz, waveform_in

CHUNK = 1 << 18  # samples. A recording waits for no one, and each step has its price in Python


class SigmfSource(Block):
    """Replays a recording at its waveform's rate, with the signal at 0 Hz. Its annotations stay behind.

    Arguments left at 0 or empty come from the metadata. `sample_rate_hz` is that of the output.
    """

    def __init__(
        self,
        path: str | Path | Recording,
        sample_rate_hz: float = 0.0,
        frequency_hz: float = 0.0,
        channel: int = 0,
        datatype: str = "",
        file_rate_hz: float = 0.0,
        repeat: bool = False,
        invert: bool = False,
        waveform: str | Waveform = "",
    ) -> None:
        super().__init__("SigMF Source", None, [np.complex64])
        self.recording = (
            path
            if isinstance(path, Recording)
            else open_recording(
                path,
                datatype=datatype or None,
                sample_rate_hz=file_rate_hz or None,
                channel=channel,
                invert=invert,
            )
        )
        require(self.recording.samples or not repeat, f"{self.recording.path} has no samples to repeat")
        self.waveform = waveform = waveform_in(self.recording, waveform)
        given_hz = waveform.symbol_rate_hz(sample_rate_hz) if sample_rate_hz else None
        self.symbol_rate_hz = symbol_rate_hz = symbol_rate_of(self.recording, given_hz, waveform)
        self.sample_rate_hz = replay_rate_hz(self.recording, symbol_rate_hz, waveform)
        self.position = 0.0  # in the file's own samples
        self._replay = lambda: replay(self.recording, symbol_rate_hz, frequency_hz or None, CHUNK, waveform)
        self._repeat = repeat
        self.set_min_output_buffer(0, 4 * CHUNK)

    def prepare(self) -> None:
        if self.completed:
            self._chunks = self._replay()
        self.warn("data", lambda: "; ".join(self.recording.warnings))

    def begin(self) -> None:
        self._first = True  # so that its time shows what a stop has cost

    def step(self, items: np.ndarray, room: int) -> int:
        chunk = next(self._chunks, None)
        if chunk is None and self._repeat:
            self._chunks, self._first = self._replay(), True
            chunk = next(self._chunks, None)
        if chunk is None:
            self.end()
            return 0
        tags: dict[str, Any] = {}
        if chunk.gap or self._first:
            fraction, seconds = math.modf(chunk.time_s)
            ratio = self.recording.sample_rate_hz / self.sample_rate_hz
            tags = {
                "rx_time": time_tag(int(seconds), fraction),
                "source_sample": (float(chunk.source_sample), ratio),
            }
            if chunk.retuned:
                tags["retuned"] = True
        self.emit(chunk.samples, **tags)
        self.position, self._first = chunk.source_sample, False
        return 0
