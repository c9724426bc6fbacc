"""What every block here does with streams, tags and messages under GNU Radio's scheduler."""

import math
import sys
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from semcom.blocks.lifecycle import Lifecycle
from semcom.blocks.messages import from_pmt, symbol, to_pmt
from semcom.errors import require

WORK_DONE = -1
BUFFER_ITEMS = 1 << 17  # with the default size, calling into Python costs more than the work
STOCK_BUFFER_ITEMS = 1 << 13  # a block learns that its readers have ended only once its buffer is full


def check_sample_rate(sample_rate_hz: float) -> float:
    require(
        1e3 <= sample_rate_hz <= 1e9, f"a sample rate lies between 1e3 and 1e9 S/s, not at {sample_rate_hz:g}"
    )
    return float(sample_rate_hz)


def vector(shape: tuple[int, ...]) -> Any:
    """The type of a stream of float items of this shape."""
    return (np.float32, math.prod(shape)) if math.prod(shape) > 1 else np.float32


def flat(items: np.ndarray) -> np.ndarray:
    """Items as they are on such a stream."""
    return items.reshape(len(items), -1) if items.size > len(items) else items.ravel()


def optional(kind: Any) -> Any:
    """One stream port that may be left unconnected."""
    return gr.py_io_signature(0, 1, [kind])


class Block(Lifecycle):
    """A block with at most one stream in and one out. `step` takes items and may `emit` any number.

    Args:
        name: Shown in its errors and warnings.
        in_sig: Its input stream's type in a list, as GNU Radio takes it, or None.
        out_sig: Likewise for its output.
        buffer_items: The size of its output buffer, in complex samples or as many bytes of other items.

    Attributes:
        emitted: The offset that the next item given to `emit` will have.
    """

    def __init__(
        self, name: str, in_sig: Any = None, out_sig: Any = None, buffer_items: int = BUFFER_ITEMS
    ) -> None:
        super().__init__(name, in_sig, out_sig)
        self.emitted = 0
        self.streaming_out = False
        self._outbox: deque[np.ndarray] = deque()
        self._listeners: dict[str, list[Callable[[Any], None]]] = {}
        self._warned: set[str] = set()
        self.set_tag_propagation_policy(gr.TPP_DONT)
        item_bytes = max(self.output_signature().sizeof_stream_item(0) if out_sig else 0, 8)
        self.set_min_output_buffer(0, max(buffer_items * 8 // item_bytes, 4))

    # What a block overrides, besides the methods of `Lifecycle`.

    def step(self, items: np.ndarray, room: int) -> int:
        """Returns the number of `items` used. `room` is how many could go out at once."""
        raise NotImplementedError

    def busy(self) -> bool:
        """Whether `step` has something to do without new items."""
        return False

    # What a block calls.

    def emit(self, items: np.ndarray, **tags: Any) -> None:
        """Queues output, with tags on its first item. The array is not copied, and so must not change."""
        if self.streaming_out and len(items):
            for key, value in tags.items():
                self.add_item_tag(0, self.emitted, symbol(key), to_pmt(value))
            self._outbox.append(items)
            self.emitted += len(items)

    def tags_in(self, count: int, keys: Sequence[str] | None = None) -> list[tuple[int, dict[str, Any]]]:
        """The tags on the first `count` input items, grouped by their place among them."""
        first = self.nitems_read(0)
        groups: dict[int, dict[str, Any]] = {}
        for tag in self.get_tags_in_range(0, first, first + count):
            key = pmt.symbol_to_string(tag.key)
            if keys is None or key in keys:
                groups.setdefault(tag.offset - first, {})[key] = from_pmt(tag.value)
        return sorted(groups.items())

    def add_output(self, port: str) -> None:
        """Registers a message port."""
        self._listeners[port] = []
        self.message_port_register_out(symbol(port))

    def listen(self, port: str, listener: Callable[[Any], Any]) -> None:
        """Has `listener` called with each object behind a port's messages. Unlike a message connection,
        this makes no PMT, and a slow listener holds the flowgraph back instead of growing a queue."""
        self._listeners[port].append(listener)

    def subscribed(self, port: str) -> bool:
        """Whether the port has a message connection."""
        return not pmt.is_null(self.message_subscribers(symbol(port)))

    def heard(self, port: str) -> bool:
        """Whether the port has a message connection or a listener."""
        return bool(self._listeners[port]) or self.subscribed(port)

    def publish(self, port: str, records: Sequence[Any]) -> None:
        """Gives each record to the port's listeners, and its `fields()` to the port's connections."""
        subscribed = self.subscribed(port)
        for record in records:
            for listener in self._listeners[port]:
                listener(record)
            if subscribed:
                self.message_port_pub(symbol(port), to_pmt(record.fields()))

    def warn(self, topic: str, message: Callable[[], str | None]) -> None:
        """Prints the first warning on each topic, unless the block's owner does the reporting."""
        if not self.on_error and topic not in self._warned and (text := message()):
            self._warned.add(topic)
            print(f"{self.name()}: warning: {text}", file=sys.stderr, flush=True)

    # What GNU Radio calls.

    def start(self) -> bool:
        self.emitted = 0
        self._outbox.clear()
        self.streaming_out = self.detail().noutputs() > 0
        return super().start()

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        needs_input = not (self._outbox or self._ended or self._aborted or self.busy())
        return [int(needs_input)] * ninputs

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        out = output_items[0] if output_items else np.empty(0)
        if not (self._outbox or self._ended or self._aborted):
            used = self._guard(self.step, input_items[0] if input_items else np.empty(0), len(out))
            if used:
                self.consume(0, used)
        if self._aborted or (self._ended and not self._outbox):
            return WORK_DONE
        return self._fill(out)

    def _fill(self, out: np.ndarray) -> int:
        """Moves as much of the queued output as fits, and says how much that was."""
        filled = 0
        while self._outbox and filled < len(out):
            items = self._outbox.popleft()
            count = min(len(items), len(out) - filled)
            is_silence = items.strides == (0,) and not items[0]
            if is_silence:
                out[filled : filled + count].view(np.uint8).fill(0)
            else:
                out[filled : filled + count] = items[:count]
            filled += count
            if count < len(items):
                self._outbox.appendleft(items[count:])
        return filled


def stretches(block: Block, items: np.ndarray, keys: list[str]) -> list[tuple[np.ndarray, dict[str, Any]]]:
    """`items` cut at tags with these keys. Each piece comes with the tags on its first item."""
    tags = block.tags_in(len(items), keys)
    starts = tags if tags and tags[0][0] == 0 else [(0, {}), *tags]
    stops = [offset for offset, _ in starts[1:]] + [len(items)]
    return [(items[start:stop], group) for (start, group), stop in zip(starts, stops, strict=True)]
