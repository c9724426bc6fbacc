"""Live items, from the lines of standard input or the frames of a ZeroMQ publisher."""

import codecs
import json
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import zmq

from semcom.io import sockets

MAX_LINE_BYTES = 1 << 20
_NO_NUMBER = re.compile(rb"\b(nan|null|inf)\b")  # as Python prints them, and JSON


def is_feed(source: str) -> bool:
    return source == "-" or sockets.is_address(source)


class Feed(ABC):
    """Yields items until standard input ends, or an empty frame arrives.

    One that is marked as missing is NaN, so that it keeps its place, and counts as skipped.

    Args:
        source: `-` for standard input, or a publisher's address.

    Attributes:
        noun: What the warning about skipped inputs calls an item.
        remedy: What it tells the user to send.
    """

    noun, remedy = "item", "send one number in each, with a decimal point"

    def __init__(self, source: str) -> None:
        self.waits = source == "-"  # a pipe can be held back, and a publisher cannot
        self.skipped = 0
        self._first_skipped = b""
        self._socket = None if self.waits else sockets.open_socket(zmq.SUB, source, False)

    def __iter__(self) -> Iterator[Any]:
        for text in iter(self._socket.recv, b"") if self._socket else _lines():
            values = self.parse(text.removeprefix(codecs.BOM_UTF8))
            missing = sum(not np.isfinite(each).all() for each in values or ())
            if missing or (values is None and text.strip()):
                self.skipped += missing or 1
                self._first_skipped = self._first_skipped or text.strip()[:40]
            yield from values or ()

    @abstractmethod
    def parse(self, text: bytes) -> list[Any] | None:
        """The items in one line or frame, or None if it is not understood."""

    def warning(self) -> str | None:
        if not self.skipped:
            return None
        first = self._first_skipped.decode(errors="replace")
        return f"skipped {self.skipped:,} inputs that were no {self.noun}, such as {first!r}: {self.remedy}"


class ItemFeed(Feed):
    """Yields items of `size` numbers: JSON, bare or under `item` or `value` as `link receive` writes it."""

    def __init__(self, source: str, size: int) -> None:
        super().__init__(source)
        self._size = size
        if size > 1:
            self.remedy = f"send a JSON list of {size:,} numbers in each"

    def parse(self, text: bytes) -> list[Any] | None:
        try:
            value = json.loads(_NO_NUMBER.sub(b"NaN", text))
            numbers = np.array(value.get("item", value.get("value")) if isinstance(value, dict) else value)
            items = numbers.reshape(-1, self._size)
        except (ValueError, RecursionError):
            return None
        return list(np.where(np.abs(items) < 1e30, items, np.nan)) if items.dtype.kind in "iuf" else None


def _lines() -> Iterator[bytes]:
    # A reader of its own: at exit, Python aborts if another thread is still waiting on sys.stdin.
    with open(sys.stdin.fileno(), "rb", closefd=False) as stream:
        yield from iter(lambda: stream.readline(MAX_LINE_BYTES), b"")
