"""The codec `dot11`: a payload is one frame's SIGNAL and DATA fields."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import FAILED, UNKNOWN, Codec, Decoding, LinkState, Measure
from semcom.link.codecs.dot11 import pcap
from semcom.link.codecs.dot11.frames import (
    FCS_BYTES,
    ITEM_SHAPE,
    RATE_NAMES,
    Frame,
    are_frames,
    has_right_fcs,
    to_items,
)
from semcom.link.codecs.dot11.source import FrameSource
from semcom.link.intervals import wilson
from semcom.link.messages import Values
from semcom.link.sinks.sink import FileType, Sink
from semcom.modem import waveform
from semcom.modem.ofdm import coding, signal_field
from semcom.modem.synchronising import Burst

#: Of the standard's channels of 20, 10 and 5 MHz.
SAMPLE_RATES_HZ = (20e6, 10e6, 5e6)
_NO_FRAME = Frame(b"", 0)


def encode_frame(frame: Frame) -> ComplexArray:
    """Its payload. The scrambler's seed is drawn from its bytes, so that a run can be repeated exactly."""
    field = signal_field.SignalField(frame.rate_mbps, len(frame.data))
    seed = 1 + zlib.crc32(frame.data[:-FCS_BYTES]) % coding.SEEDS
    return np.concatenate([signal_field.write(field), coding.encode_data(frame.data, field.rate, seed)])


def decode_frame(burst: Burst) -> Frame | None:
    """None unless its FCS is right."""
    signal, data = slice(coding.SUBCARRIERS), slice(coding.SUBCARRIERS, None)
    field = signal_field.read(burst.payload[signal], burst.noise_variance[signal])
    if field is None or len(burst.payload[data]) != field.data_symbols * coding.SUBCARRIERS:
        return None
    frame = coding.decode_data(burst.payload[data], burst.noise_variance[data], field.rate, field.length)
    return Frame(frame, field.rate_mbps) if has_right_fcs(frame) else None


class Dot11Codec(Codec):
    """Its card gives `rate_mbps`, for frames whose input names no rate."""

    methods = ("viterbi",)
    columns = ("rate_mbps", "length", "bytes")
    item_shape = output_shape = ITEM_SHAPE
    symbols = coding.SUBCARRIERS * (1 + signal_field.MAX_DATA_SYMBOLS)
    fingerprint = 0
    adapts = False
    sample_rates_hz = SAMPLE_RATES_HZ

    def __init__(self, model: str | Path) -> None:
        folder = cards.locate(model)
        configuration = cards.read(folder).get("configuration")
        rate_mbps = configuration.get("rate_mbps") if isinstance(configuration, dict) else None
        require(
            rate_mbps in tuple(coding.RATES),
            f"{folder / cards.CARD} names no rate: set its configuration's rate_mbps to one of {RATE_NAMES}",
        )
        self.name = folder.resolve().name
        self.waveform = waveform.named("dot11", self)
        self.budget = LinkBudget.scenario(1)
        self.source = FrameSource(self.name, int(rate_mbps or 0))
        self.sink, self.measure = FrameSink(), FrameErrors()

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        require(len(items) == 1, f"a burst holds one frame of {self.name}: give --per-burst 1")
        return encode_frame(Frame.of(items[0])), self.truth(items)

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> Decoding:
        return FrameDecoding()

    def count_in(self, payload: ComplexArray) -> int:
        symbols, rest = divmod(len(payload), coding.SUBCARRIERS)
        return int(symbols > 1 and rest == 0)

    def sendable(self, items: FloatArray) -> NDArray[np.bool_]:
        return are_frames(items)

    def count_outside(self, items: FloatArray) -> int:
        """A frame with a wrong FCS goes out as it is, since that is how a receiver's check is tested."""
        pairs = zip(items, are_frames(items), strict=True)
        return sum(not (is_frame and has_right_fcs(Frame.of(item).data)) for item, is_frame in pairs)

    def outside_warning(self, count: int) -> str:
        return f"{count:,} frames have no right FCS, so no receiver will keep them: end each with its CRC-32"


class FrameDecoding(Decoding):
    method = "viterbi"

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        return [self._readings(decode_frame(burst) or _NO_FRAME) for burst in bursts]

    def _readings(self, frame: Frame) -> Values:
        return {
            "items": to_items([frame]),
            "rate_mbps": np.array([frame.rate_mbps]),
            "length": np.array([len(frame.data)]),
            "bytes": np.array([frame.data.hex()]),
            FAILED: np.array([frame is _NO_FRAME]),
        }


class FrameSink(Sink):
    """Rows have a frame in hex, a PDU has its bytes, and a `.pcap` file has it for Wireshark."""

    @property
    def file_types(self) -> Mapping[str, FileType]:
        return {".pcap": FileType(pcap.header, self._records)}

    def to_message(self, item: FloatArray) -> tuple[FloatArray | bytes, dict[str, Any]]:
        frame = Frame.of(item)
        return frame.data, {"rate_mbps": frame.rate_mbps}

    def _records(self, readings: Values) -> bytes:
        return b"".join(pcap.record(Frame.of(item), readings["time_s"]) for item in readings["items"])


class FrameErrors(Measure):
    """A frame is right or wrong as a whole."""

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        given, decoded = (np.reshape(each["items"], (-1, *ITEM_SHAPE)) for each in (sent, readings))
        return len(given), np.count_nonzero((given != decoded).any(axis=1))

    def summary(self, sums: FloatArray | None) -> dict[str, Any]:
        scored, errors = (0, 0) if sums is None else sums.tolist()
        return {
            "scored": int(scored),
            "errors": int(errors),
            "bler": errors / scored if scored else None,
            "bler_interval": wilson(errors, scored) if scored else None,
        }
