"""What separate coding sends in a learned codec's place, and the source coder that it takes for that."""

from typing import Protocol

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.conventional.pictures import PictureCoder
from semcom.link.codecs.conventional.transform import TransformCoder
from semcom.link.messages import Values

_CLEAN_DB = 20.0  # what a decoder that asks is told of symbols without noise


class SourceCoder(Protocol):
    """Items to a fixed number of bits, and back.

    Attributes:
        name: For the user.
        family: Goes into a rival's fingerprint. It is the same on every host, and in every release.
    """

    name: str
    family: str

    def compress(self, items: FloatArray, budget: int) -> np.ndarray:
        """From (N, *shape) to (N, budget) bits."""

    def expand(self, bits: np.ndarray) -> FloatArray:
        """From (N, budget) bits to (N, *shape)."""


class StandIn(Codec):
    """A rival that has the items, the waveform and the measure of `learned`, in so many `symbols` each."""

    def __init__(self, learned: Codec, name: str, symbols: int) -> None:
        self._learned, self.name, self.symbols = learned, name, symbols
        self.item_shape, self.output_shape = learned.item_shape, learned.output_shape
        self.source, self.sink, self.measure = learned.source, learned.sink, learned.measure
        self.budget, self.waveform = learned.budget, learned.waveform

    def truth(self, items: FloatArray) -> Values:
        return self._learned.truth(items)

    def readings_of(self, outputs: FloatArray) -> Values:
        return self._learned.readings_of(outputs) or {}


def _classifies(codec: Codec) -> bool:
    return "accuracy" in codec.measure.summary(None)


def answers(learned: Codec, items: FloatArray) -> FloatArray:
    """The items themselves, or for a task what the learned pair makes of them at the sender."""
    if learned.item_shape == learned.output_shape and not _classifies(learned):
        return items
    payloads, clean_db = learned.encode_singles(items), np.full(len(items), _CLEAN_DB)
    return learned.items_in(learned.decoding(None, None, False).decode_singles(payloads, clean_db, clean_db))


class ClassCoder:
    """The rank of the likeliest class, among as many of the commonest as the bits can name."""

    name = family = "class number"

    def __init__(self, examples: FloatArray) -> None:
        self._classes = np.argsort(-examples.mean(0), kind="stable")
        self._bits = (len(self._classes) - 1).bit_length()

    def compress(self, items: FloatArray, budget: int) -> np.ndarray:
        bits = min(budget, self._bits)
        ranks = items[:, self._classes[: 1 << bits]].argmax(1)
        return np.pad(ranks[:, None] >> np.arange(bits) & 1, ((0, 0), (0, budget - bits))).astype(np.uint8)

    def expand(self, bits: np.ndarray) -> FloatArray:
        used = bits[:, : self._bits]
        ranks = used @ (1 << np.arange(used.shape[1])) % len(self._classes)
        return (self._classes[ranks, None] == np.arange(len(self._classes))).astype(np.float32)


def source_coder(learned: Codec, examples: FloatArray, kind: str = "auto") -> SourceCoder:
    """Fitted to `examples`, which are answers. `kind` is `klt`, or `auto` for the one that suits them."""
    require(np.isfinite(examples).all(), "the items that fit the rival hold NaN or infinity: remove those")
    picture = learned.sink.picture(examples[0])
    if kind == "auto" and picture is not None and picture.mode in ("L", "RGB"):
        return PictureCoder(examples)
    if kind == "auto" and _classifies(learned):
        return ClassCoder(examples)
    return TransformCoder(examples)
