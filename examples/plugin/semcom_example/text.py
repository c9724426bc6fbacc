"""An example codec: short lines of text, which take more symbols when they are long or the link is weak.

An item is always an array of numbers. Here it is a line's UTF-8 bytes, with zeros after them. A payload has
its lines, each in as many words of four bytes as the longest takes, and then a tail of less than a word.
The length of that tail says how many lines and copies there are. A header could say so too, but noise may
change a header, whereas the waveform checks a payload's length.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semcom.errors import InputError, require
from semcom.io import cards
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Codec, Decoding, LinkState, Measure
from semcom.link.sinks.sink import Sink
from semcom.link.sources.source import Request, Source, Trace
from semcom.modem import Burst, waveform
from semcom_example import qpsk

WORD_BYTES = 4
WORD_SYMBOLS = WORD_BYTES * qpsk.SYMBOLS_PER_BYTE
WEAK_COPIES = 3  # of the lines, on a weak link
MAX_LINES = 8  # in a burst
#: The lines and the copies, by the length of the tail.
LAYOUTS = [(lines, copies) for lines in range(1, MAX_LINES + 1) for copies in (1, WEAK_COPIES)]
UNKNOWN = LinkState()

#: By name, arrays with one entry for each item.
Values = Mapping[str, Any]


class TextCodec(Codec):
    """Its card gives `max_bytes`, the longest line, and the Es/N0 to `repeat_below_db`."""

    methods = ("hard",)
    columns = ("text",)

    def __init__(self, model: str | Path) -> None:
        folder = cards.locate(model)
        card = cards.read(folder)
        max_bytes = card["configuration"]["max_bytes"]
        require(max_bytes % WORD_BYTES == 0, f"give {folder} a max_bytes that is a multiple of {WORD_BYTES}")
        self._repeat_below_db = card["configuration"]["repeat_below_db"]
        self.name = folder.resolve().name
        self.fingerprint = zlib.crc32(f"text of {max_bytes} bytes".encode()) >> 12  # 20 bits
        self.item_shape = self.output_shape = (max_bytes,)
        self.symbols = max_bytes * qpsk.SYMBOLS_PER_BYTE * WEAK_COPIES + 2  # with its share of the tail
        self.waveform = waveform.named(card["waveform"], self)
        self.budget = LinkBudget.scenario(1)
        self.source = LineSource(self.name, self.item_shape)
        self.sink = Sink()  # the column `text` says all
        self.measure = ByteErrors(max_bytes)

    def encode(self, items: np.ndarray, state: LinkState = UNKNOWN) -> tuple[np.ndarray, Values]:
        require(len(items) <= MAX_LINES, f"a burst holds {MAX_LINES} lines at most: ask for fewer")
        weak = state.snr_db is not None and state.snr_db < self._repeat_below_db
        copies = WEAK_COPIES if weak else 1
        longest = 1 + np.flatnonzero(items.any(axis=0)).max(initial=0)
        width = WORD_BYTES * math.ceil(longest / WORD_BYTES)
        lines = qpsk.modulate(items[:, :width].astype(np.uint8).tobytes(), copies)
        tail = np.ones(LAYOUTS.index((len(items), copies)), np.complex64)
        return np.concatenate([lines, tail]), self.truth(items)

    def count_in(self, payload: np.ndarray) -> int:
        words, tail = divmod(len(payload), WORD_SYMBOLS)
        count, copies = LAYOUTS[tail]
        words_in_line, rest = divmod(words, count * copies)
        return count if rest == 0 and 0 < words_in_line * WORD_BYTES <= self.item_shape[0] else 0

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> Decoding:
        return TextDecoding(self.item_shape[0])


class TextDecoding(Decoding):
    method = "hard"

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        return [self._decode(burst.payload) for burst in bursts]

    def _decode(self, payload: np.ndarray) -> Values:
        tail = len(payload) % WORD_SYMBOLS
        count, copies = LAYOUTS[tail]
        data = qpsk.demodulate(payload[: len(payload) - tail], copies)
        lines = np.frombuffer(data, np.uint8).reshape(count, -1)
        items = np.zeros((count, self._max_bytes), np.float32)
        items[:, : lines.shape[1]] = lines
        return {"items": items, "text": np.array([printable(line.tobytes()) for line in lines])}


def printable(line: bytes) -> str:
    """Noise can make any byte, and a control character has no place in a table or on a terminal."""
    text = line.rstrip(b"\0").decode(errors="replace")
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)


class LineSource(Source):
    """Each line of a UTF-8 file is an item, unless it is blank."""

    def open(self, name: str, request: Request) -> Trace:
        request.refuse_origin()
        try:
            text = Path(name).read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot read {name} ({error}): give a file of UTF-8 text") from error
        lines = [line.encode() for line in text.splitlines() if line.strip()][: request.most]
        require(lines, f"{name} holds no text: give a file with a line for each item")
        (max_bytes,) = self.shape
        require(
            max(map(len, lines)) <= max_bytes,
            f"{name} has a line of over {max_bytes} bytes, the most that {self.model} sends: break it",
        )
        return Trace(np.array([list(line.ljust(max_bytes, b"\0")) for line in lines], np.float32))


class ByteErrors(Measure):
    """Its `distortion` is the number of wrong bytes for each byte of text that was sent."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes

    def sums(self, sent: Values, readings: Values) -> tuple[float, ...]:
        given = np.reshape(sent["items"], (-1, self._max_bytes))  # items that came in a message are flat
        wrong = given != np.reshape(readings["items"], given.shape)
        return len(given), np.count_nonzero(given), np.count_nonzero(wrong)

    def summary(self, sums: np.ndarray | None) -> dict[str, Any]:
        lines, sent_bytes, wrong_bytes = (0, 0, 0) if sums is None else sums.tolist()
        return {"scored": int(lines), "distortion": wrong_bytes / sent_bytes if sent_bytes else None}
