"""The outputs that Decoder and Receiver share."""

import time

import numpy as np
import pmt

from semcom.blocks.base import Block, flat
from semcom.blocks.messages import symbol, to_pdu, to_pmt
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.from_bursts import BurstReader
from semcom.link.messages import Readings
from semcom.modem import Burst

SHOWN_SYMBOLS = 1024
REFRESH_S = 0.05
WATCH_S = 1.0
PORTS = ("readings", "constellation", "items")
PDU_KEYS = ("sender", "burst", "time_s", "snr_db")


class ReadingPorts:
    """Decodes bursts into a block's stream of items and its message ports."""

    reader: BurstReader

    def __init__(
        self, block: Block, model: Model, decoder: str, budget: str | LinkBudget, posterior: bool
    ) -> None:
        self.codec = open_codec(model)
        methods = self.codec.methods
        require(decoder in ("", *methods), f"no decoder {decoder!r}: choose {' or '.join(methods)}")
        self._block, self._method, self._posterior = block, decoder or None, posterior
        self._budget = LinkBudget.named(budget) if budget else None
        self._symbols = np.empty(0, np.complex64)
        self._shown_s = self._watched_s = 0.0
        self._sender = -1  # of the last item that went out
        self._expected: dict[int, int] = {}  # each sender's next count
        for port in PORTS:
            block.add_output(port)

    def prepare(self) -> None:
        self.reader = BurstReader(
            self.codec, self.codec.decoding(self._method, self._budget, self._posterior)
        )
        # A damaged decoder shows now, and not at the first burst. Another instance keeps its counts clean.
        trial = self.codec.decoding(self._method, self._budget, False)
        trial.decode(np.ones((1, self.codec.symbols), np.complex64), np.full(1, 20.0), np.full(1, 20.0))

    def deliver(self, bursts: list[Burst]) -> list[Readings]:
        readings = self.reader.read(bursts)
        if readings:
            if self._block.streaming_out:
                items = np.concatenate([each[self.codec.item_key] for each in readings])
                self.emit([each.burst for each in readings], items)
            self._block.publish("readings", readings)
            for each in readings if self._block.subscribed("items") else ():
                self._post_items(each)
            self._show(readings)
        if time.monotonic() - self._watched_s > WATCH_S:
            self.watch()
        return readings

    def emit(self, bursts: list[Burst], items: np.ndarray) -> None:
        """Streams these bursts' items, with tags where the sender changes and where its items are missing."""
        start, stop, tags = 0, 0, dict[str, int]()
        for burst in bursts:
            size = len(burst.payload) // self.codec.symbols
            if marks := self._marks(burst, size):
                self._emit_stretch(items[start:stop], tags)
                start, tags = stop, marks
            stop += size
        self._emit_stretch(items[start:stop], tags)

    def _emit_stretch(self, items: np.ndarray, tags: dict[str, int]) -> None:
        if len(items):
            self._block.emit(flat(items), **tags)

    def _marks(self, burst: Burst, size: int) -> dict[str, int]:
        """A burst that was lost is taken to have held `size` items, as this one does."""
        marks = {} if burst.run == self._sender else {"sender": burst.run}
        expected = self._expected.get(burst.run, 0)
        if burst.number != expected:
            marks["burst"] = burst.number
            if missed := burst.number - (expected if burst.number > expected else 0):
                marks["lost"] = missed * size
        self._sender, self._expected[burst.run] = burst.run, burst.number + 1
        return marks

    def watch(self) -> None:
        self._watched_s = time.monotonic()
        if hasattr(self, "reader"):
            self._block.warn("model", self.reader.others_warning)
            self._block.warn("prior", self.reader.decoding.warning)

    def _post_items(self, readings: Readings) -> None:
        for slot, item in enumerate(np.asarray(readings[self.codec.item_key], np.float32)):
            metadata = {key: readings[key] for key in PDU_KEYS} | {"slot": slot}
            self._block.message_port_pub(symbol("items"), pmt.cons(to_pmt(metadata), to_pmt(np.ravel(item))))

    def _show(self, readings: list[Readings]) -> None:
        if self._block.subscribed("constellation"):
            payloads = [each.burst.payload for each in readings]
            self._symbols = np.concatenate([self._symbols, *payloads])[-SHOWN_SYMBOLS:]
            if time.monotonic() - self._shown_s > REFRESH_S:
                self._shown_s = time.monotonic()
                self._block.message_port_pub(symbol("constellation"), to_pdu(self._symbols))
