"""The output side of the Decoder and the Receiver: a stream of items, and four message ports."""

import time
from collections.abc import Sequence

import numpy as np
import pmt

from semcom.blocks.base import Block, flat
from semcom.blocks.messages import symbol, to_pdu, to_pmt
from semcom.link.messages import Readings
from semcom.link.pictures import sides
from semcom.link.pipeline import Pipeline
from semcom.link.reports import Report
from semcom.modem.synchronising import Burst

SHOWN_SYMBOLS = 1024
REFRESH_S = 0.05
WATCH_S = 1.0
PORTS = ("readings", "constellation", "items")
PDU_KEYS = ("sender", "burst", "time_s", "snr_db")


class Outputs:
    """Registers the ports on `block`, and puts out what its `pipeline` gives."""

    def __init__(self, block: Block, pipeline: Pipeline) -> None:
        self._block, self._pipeline, self._codec = block, pipeline, pipeline.codec
        self._symbols = np.empty(0, np.complex64)
        self._shown_s = self._watched_s = 0.0
        self._sender = -1  # of the last item that went out
        self._expected: dict[int, int] = {}  # each sender's next count
        self._other_shape: tuple[int, ...] = ()  # of the latest item that the stream could not take
        for port in (*PORTS, "reports"):
            block.add_output(port)

    def report(self, bursts: Sequence[Burst]) -> None:
        """On each of its model's bursts, before they are decoded, since that takes time and may fail."""
        if bursts and self._block.heard("reports"):
            own = self._codec.fingerprint
            self._block.publish("reports", [Report.of(each) for each in bursts if each.fingerprint == own])

    def put(self, readings: Sequence[Readings]) -> None:
        """On the stream and on every port."""
        if readings:
            bursts = [each.burst for each in readings if each.burst]
            if self._block.streaming_out:
                self._stream_readings(readings)
            self._block.publish("readings", readings)
            if self._block.subscribed("items"):
                for each in readings:
                    self._post_items(each)
            if self._block.subscribed("constellation"):
                self._show(bursts)
        if time.monotonic() - self._watched_s > WATCH_S:
            self.warn()

    def stream(self, bursts: Sequence[Burst], items: np.ndarray) -> None:
        """Emits these bursts' items, with tags where the sender changes and where its items are missing."""
        start = stop = 0
        tags: dict[str, int] = {}
        for burst in bursts:
            size = self._codec.count_of(burst)
            if marks := self._marks(burst, size):
                self._emit(items[start:stop], tags)
                start, tags = stop, marks
            stop += size
        self._emit(items[start:stop], tags)

    def warn(self) -> None:
        """Prints what the pipeline has to say, once."""
        self._watched_s = time.monotonic()
        self._block.warn("model", self._pipeline.others_warning)
        self._block.warn("decoder", self._pipeline.decoding.warning)
        self._block.warn("size", self._size_warning)

    def _stream_readings(self, readings: Sequence[Readings]) -> None:
        """A stream's items have one size. Any other counts as lost there."""
        bursts, items, shape = [], [], self._codec.output_shape
        for each in readings:
            own = self._codec.items_in(each)
            if own.ndim == len(shape) + 1 and own.shape[1:] != shape:
                self._other_shape = own.shape[1:]
            elif each.burst:
                bursts.append(each.burst)
                items.append(own)
        if items:
            self.stream(bursts, np.concatenate(items))

    def _size_warning(self) -> str | None:
        if not self._other_shape:
            return None
        height, width = sides(self._other_shape)
        return (
            f"pictures of {width} × {height} do not fit the stream, and go to the message ports alone: name "
            f"the model as {self._codec.name}:size={width}x{height}"
        )

    def _emit(self, items: np.ndarray, tags: dict[str, int]) -> None:
        if len(items):
            self._block.emit(flat(items), **tags)

    def _marks(self, burst: Burst, size: int) -> dict[str, int]:
        """A burst that was lost is taken to have held `size` items, as this one does."""
        marks = {} if burst.run == self._sender else {"sender": burst.run}
        expected = self._expected.get(burst.run, 0)
        if burst.number != expected:
            marks["burst"] = burst.number
            missed = burst.number - expected if burst.number > expected else burst.number
            if missed:
                marks["lost"] = missed * size
        self._sender, self._expected[burst.run] = burst.run, burst.number + 1
        return marks

    def _post_items(self, readings: Readings) -> None:
        for slot, item in enumerate(np.asarray(self._codec.items_in(readings), np.float32)):
            vector, own = self._codec.sink.to_message(item)
            metadata = {key: readings[key] for key in PDU_KEYS} | {"slot": slot} | own
            self._block.message_port_pub(symbol("items"), pmt.cons(to_pmt(metadata), to_pmt(vector)))

    def _show(self, bursts: Sequence[Burst]) -> None:
        self._symbols = np.concatenate([self._symbols, *(each.payload for each in bursts)])[-SHOWN_SYMBOLS:]
        if time.monotonic() - self._shown_s > REFRESH_S:
            self._shown_s = time.monotonic()
            self._block.message_port_pub(symbol("constellation"), to_pdu(self._symbols))
