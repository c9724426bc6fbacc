"""Live gaps, from standard input or ZeroMQ: one number, or one JSON value, in each line or frame."""

import codecs
import json
import math
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import zmq

from semcom.errors import require
from semcom.io import sockets
from semcom.io.publisher import VERSION
from semcom.io.tables import units
from semcom.io.tables.names import ROLES, heading
from semcom.link.sources.gap_files import METRES_PER_UNIT, NO_GAP

MAX_LINE_BYTES = 1 << 20
_NO_NUMBER = re.compile(rb"\b(nan|null|inf)\b")  # as Python prints them, and JSON


def is_feed(source: str) -> bool:
    return source == "-" or sockets.is_address(source)


def parse(text: bytes) -> list[float] | None:
    """`12.5`, `[12.5, 13]`, or either under `distance_m` in an object. None for anything else.

    `nan` and `null` give NaN.
    """
    try:
        values = [float(text)]
    except ValueError:
        try:
            value = json.loads(text)
            if isinstance(value, dict):
                value = value["distance_m"] if value.get("version", VERSION) == VERSION else []
            listed = value if isinstance(value, list) else [value]
            if not all(each is None or type(each) in (int, float) for each in listed):
                return None
            values = [math.nan if each is None else float(each) for each in listed]
        except (ValueError, KeyError, OverflowError, RecursionError):
            return None
    return values or None


class Feed:
    """Yields gaps in metres until standard input ends, or an empty frame arrives.

    One that is marked as missing is NaN, so that it keeps its place, and counts as skipped.
    """

    noun, remedy = "gap", "send one number in each, with a decimal point"

    def __init__(self, source: str, unit: str = "m") -> None:
        require(unit in METRES_PER_UNIT, f"no unit {unit!r}: choose {' or '.join(METRES_PER_UNIT)}")
        self.waits = source == "-"  # a pipe can be held back, and a publisher cannot
        self.skipped = 0
        self._scale, self._first_skipped = METRES_PER_UNIT[unit], b""
        self._socket = None if self.waits else sockets.open_socket(zmq.SUB, source, False)

    def __iter__(self) -> Iterator[Any]:
        for text in iter(self._socket.recv, b"") if self._socket else _lines():
            values = self.parse(text.removeprefix(codecs.BOM_UTF8))
            missing = sum(not np.isfinite(each).all() for each in values or ())
            if missing or (values is None and text.strip()):
                self.skipped += missing or 1
                self._first_skipped = self._first_skipped or text.strip()[:40]
            yield from values or ()

    def parse(self, text: bytes) -> list[Any] | None:
        """A gap file's header is no gap, but its unit holds for the lines below."""
        if (values := parse(text)) is None:
            key, unit, _ = heading(text[:200].decode(errors="replace"))
            if ROLES["gap"](key) and unit in units.LENGTHS:
                self._scale = METRES_PER_UNIT.get(unit) or units.convert(np.ones(1), unit, "m").item()
        return [math.nan if value in NO_GAP else self._scale * value for value in values or ()] or None

    def warning(self) -> str | None:
        if not self.skipped:
            return None
        first = self._first_skipped.decode(errors="replace")
        return f"skipped {self.skipped:,} inputs that were no {self.noun}, such as {first!r}: {self.remedy}"


class ItemFeed(Feed):
    """Yields items of `size` numbers: JSON, bare or under `item` or `value` as `link receive` writes it."""

    noun = "item"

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
