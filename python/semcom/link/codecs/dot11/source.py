"""Frames to send: from JSON lines, capture files, a test drive, live feeds and PDUs."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io.text import decode, read_bytes
from semcom.link.codecs.dot11 import pcap
from semcom.link.codecs.dot11.frames import ITEM_SHAPE, RATE_NAMES, Frame, are_frames, broadcast, to_items
from semcom.link.sinks.rows import JSON_SUFFIXES
from semcom.link.sources import drives
from semcom.link.sources.feeds import Feed
from semcom.link.sources.source import Request, Source, Trace
from semcom.modem.ofdm.coding import MAX_BYTES, RATES

MAX_FRAMES = 100_000  # of a file, since each takes 16 KiB as an item
MAX_FILE_BYTES = 512 << 20
CAPTURE_SUFFIXES = (".pcap", ".pcapng", ".cap")
TEST_BODY_BYTES = 64
_BETWEEN_BYTES = re.compile(r"0x|[\s:,-]", re.IGNORECASE)


def parse_row(text: str | bytes, usual_rate_mbps: int) -> Frame:
    """The frame in one JSON object, as `link receive` writes or publishes it."""
    try:
        row = {key.lower(): _alone(value) for key, value in json.loads(text).items()}
        data = bytes.fromhex(_BETWEEN_BYTES.sub("", row["bytes"]))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            'it holds no frame: write {"bytes": "..."} on each, two hex digits a byte'
        ) from error
    require(1 <= len(data) <= MAX_BYTES, f"it has {len(data):,} bytes: send 1 to {MAX_BYTES:,} in a frame")
    rate_mbps = row.get("rate_mbps", row.get("rate"))
    if rate_mbps is None:
        return Frame(data, usual_rate_mbps)
    name = str(rate_mbps).removesuffix(".0")
    require(
        name in map(str, RATES),
        f"its rate is {name[:20]!r}: give one of {RATE_NAMES}, which name the rates in 10 MHz too",
    )
    return Frame(data, int(name))


def _alone(value: Any) -> Any:
    """A published message has a list with an entry for each item of its burst."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class FrameFeed(Feed):
    noun, remedy = "frame", 'send {"bytes": "..."} in each, with the frame and its FCS in hex'

    def __init__(self, source: str, rate_mbps: int) -> None:
        super().__init__(source)
        self._rate_mbps = rate_mbps

    def parse(self, text: bytes) -> list[Any] | None:
        try:
            return list(to_items([parse_row(text, self._rate_mbps)]))
        except InputError:
            return None


class FrameSource(Source):
    """Gives `rate_mbps` to each frame whose input names none."""

    noun = "Frame"
    message_keys = ("rate_mbps",)

    def __init__(self, model: str, rate_mbps: int) -> None:
        super().__init__(model, ITEM_SHAPE)
        self._rate_mbps = rate_mbps

    def open(self, name: str, request: Request) -> Trace:
        request.refuse_origin()
        require(not request.column, f"{self.model} sends whole frames: leave --column out")
        notes: list[str] = []
        most = min(request.most or MAX_FRAMES + 1, MAX_FRAMES + 1)
        frames = list(islice(self._frames(name, request, notes), most))
        require(frames, f"{name} holds no frame: give a file that has one or more")
        require(
            len(frames) <= MAX_FRAMES,
            f"{name} has over {MAX_FRAMES:,} frames: give a smaller --total, or pipe JSON lines to -",
        )
        return Trace(to_items(frames), notes=tuple(dict.fromkeys(notes)))

    def feed(self, name: str, request: Request, warn: Callable[[str], None]) -> Feed:
        return FrameFeed(name, self._rate_mbps)

    def from_message(self, values: np.ndarray, given: Mapping[str, tuple[Any, ...]]) -> FloatArray | None:
        """Bytes are one frame. Floats are items, as a Receiver's stream has them."""
        if values.dtype != np.uint8:
            fits = values.size % ITEM_SHAPE[0] == 0 and are_frames(values.reshape(-1, *ITEM_SHAPE)).all()
            return values if fits else None
        rate = given.get("rate_mbps", (self._rate_mbps,))
        if rate not in [(each,) for each in RATES] or not 1 <= len(values) <= MAX_BYTES:
            return None
        return to_items([Frame(values.tobytes(), int(rate[0]))])

    def describe(self) -> str:
        return f"frame of 1 to {MAX_BYTES:,} bytes whose rate_mbps, if it has one, is one of {RATE_NAMES}"

    def _frames(self, name: str, request: Request, notes: list[str]) -> Iterator[Frame]:
        path = Path(name).expanduser()
        if name.lower() == drives.TEST_SEQUENCE:
            return map(self._test_frame, range(request.drive_length))
        if path.suffix.lower() in CAPTURE_SUFFIXES:
            return self._captured(path, notes)
        require(
            path.suffix.lower() in JSON_SUFFIXES,
            f"{self.model} cannot send {name}: give frames as .jsonl, .pcap or .pcapng, or drive:test",
        )
        return self._listed(path)

    def _test_frame(self, count: int) -> Frame:
        body = count.to_bytes(4, "big").ljust(TEST_BODY_BYTES, b"\0")
        return Frame(broadcast(body, 0, count), self._rate_mbps)

    def _listed(self, path: Path) -> Iterator[Frame]:
        lines = io.StringIO(decode(read_bytes(path, MAX_FILE_BYTES)), newline=None)
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield parse_row(line, self._rate_mbps)
            except InputError as error:
                raise InputError(f"cannot send line {number:,} of {path}, since {error}") from error

    def _captured(self, path: Path, notes: list[str]) -> Iterator[Frame]:
        for number, (data, rate_mbps) in enumerate(pcap.read(read_bytes(path, MAX_FILE_BYTES), path), 1):
            require(
                1 <= len(data) <= MAX_BYTES,
                f"frame {number:,} of {path} has {len(data):,} bytes: keep only those of 1 to {MAX_BYTES:,}",
            )
            if rate_mbps is not None and rate_mbps not in RATES:
                notes.append(f"frames at {rate_mbps:g} Mb/s in {path} go out at {self._rate_mbps} Mb/s")
                rate_mbps = None
            yield Frame(data, int(rate_mbps or self._rate_mbps))
