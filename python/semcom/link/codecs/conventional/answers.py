"""What separate coding sends in a learned codec's place, and the source coder that it takes for that."""

import math
from typing import Protocol

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.conventional.pictures import PictureCoder
from semcom.link.codecs.conventional.transform import TransformCoder
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.messages import Values
from semcom.link.sinks.sink import black_of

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
    if isinstance(learned, TensorCodec) and learned.config.own_labels:
        return learned.config.one_hot(items).astype(np.float32)
    payloads, clean_db = learned.encode_singles(items), np.full(len(items), _CLEAN_DB)
    return learned.items_in(learned.decoding(None, None, False).decode_singles(payloads, clean_db, clean_db))


class ClassCoder:
    """The rank of each token's likeliest class, among as many of the commonest as its bits can name.

    With too few bits for all, it sends shorter ranks or only the first tokens, whichever gets more of the
    examples right. A classifier's answer is one token.

    Args:
        examples: (N, ...) probabilities.
        axis: That of the classes, in those.
    """

    name = family = "class number"

    def __init__(self, examples: FloatArray, axis: int = -1) -> None:
        *self._shape, count = np.moveaxis(examples, axis, -1).shape[1:]
        shares = np.moveaxis(examples, axis, -1).reshape(-1, count).mean(0)
        self._axis, self._tokens = axis, math.prod(self._shape)
        self._classes = np.argsort(-shares, kind="stable")
        self._gains = np.cumsum(shares[self._classes]) - shares.max()  # over guessing the commonest

    def compress(self, items: FloatArray, budget: int) -> np.ndarray:
        tokens, bits = self._spend(budget)
        rows = np.moveaxis(items, self._axis, -1).reshape(len(items), self._tokens, -1)
        ranks = rows[:, :tokens, self._classes[: 1 << bits]].argmax(2)
        digits = (ranks[..., None] >> np.arange(bits) & 1).reshape(len(items), tokens * bits)
        return np.pad(digits, ((0, 0), (0, budget - tokens * bits))).astype(np.uint8)

    def expand(self, bits: np.ndarray) -> FloatArray:
        tokens, each = self._spend(bits.shape[1])
        ranks = bits[:, : tokens * each].reshape(len(bits), tokens, each) @ (1 << np.arange(each))
        ranks = np.pad(ranks % len(self._classes), ((0, 0), (0, self._tokens - tokens)))
        chosen = self._classes[ranks.reshape(-1, *self._shape), None] == np.arange(len(self._classes))
        return np.moveaxis(chosen, -1, self._axis).astype(np.float32)

    def _spend(self, budget: int) -> tuple[int, int]:
        """How many tokens are sent, and the bits of each."""
        longest = min(budget, (len(self._classes) - 1).bit_length())
        ways = [(min(self._tokens, budget // bits), bits) for bits in range(longest, 0, -1)]
        return max(ways, key=lambda way: way[0] * self._gains[: 1 << way[1]][-1], default=(0, 0))


def source_coder(learned: Codec, examples: FloatArray, kind: str = "auto") -> SourceCoder:
    """Fitted to `examples`, which are answers. `kind` is `klt`, or `auto` for the one that suits them."""
    require(np.isfinite(examples).all(), "the items that fit the rival hold NaN or infinity: remove those")
    picture = learned.sink.picture(examples[0])
    if kind == "auto" and picture is not None and picture.mode in ("L", "RGB"):
        return PictureCoder(examples, low=black_of(learned.sink))
    if kind == "auto" and _classifies(learned):
        return ClassCoder(examples, learned.config.classes_at if isinstance(learned, TensorCodec) else -1)
    return TransformCoder(examples)
