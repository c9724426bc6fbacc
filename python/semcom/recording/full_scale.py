"""Floats that hold a converter's counts, as pyadi-iio gives a Pluto's, and so have no full scale of 1."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from semcom.recording.datatypes import Datatype
from semcom.recording.segments import Segment
from semcom.recording.storage import Data

CONVERTER_BITS = (12, 16, 24, 32)
OVERSHOOT = 2.0  # more than a filter adds to samples of full scale 1
BLOCK_BYTES = 1 << 22


def scaled(datatype: Datatype, data: Data, segments: list[Segment], channels: int) -> Datatype:
    """Scaled to the smallest converter that holds every sample, if the first ones are far beyond 1."""
    if datatype.component.kind != "f":
        return datatype
    peaks = _peaks(datatype, data, segments, channels)
    peak = next(peaks, 0.0)
    if not OVERSHOOT < peak <= 2 ** (CONVERTER_BITS[-1] - 1):  # larger ones are another datatype's bytes
        return datatype
    peak = max([peak, *peaks])
    return replace(datatype, bits=next((bits for bits in CONVERTER_BITS if peak <= 2 ** (bits - 1)), 0))


def _peaks(datatype: Datatype, data: Data, segments: list[Segment], channels: int) -> Iterator[float]:
    """The largest finite I or Q of each block."""
    with data.open() as stream:
        for segment in segments:
            stream.seek(segment.byte)
            size = segment.length * channels * datatype.sample_bytes
            for start in range(0, size, BLOCK_BYTES):
                values = np.frombuffer(stream.read(min(BLOCK_BYTES, size - start)), datatype.component)
                yield float(np.abs(values[np.isfinite(values)]).max(initial=0))
