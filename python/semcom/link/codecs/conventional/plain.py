"""Plain ways to send one item of a small alphabet by its number: QPSK with parity, and a coded packet."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, Decoding, LinkState
from semcom.link.messages import Values
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import PointCode, named


class Numbering(Codec, Decoding):
    """Sends the number that an item has in the alphabet of `learned`, and is scored by its measure."""

    method = "hard"
    methods = (method,)
    fingerprint = 0
    adapts = False
    alphabet: FloatArray

    def __init__(self, learned: Codec, name: str) -> None:
        assert learned.alphabet is not None
        self._learned, self.name, self.alphabet = learned, name, learned.alphabet
        self.item_shape, self.output_shape, self.budget = (
            learned.item_shape,
            learned.output_shape,
            learned.budget,
        )
        self.source, self.sink, self.measure = learned.source, learned.sink, learned.measure
        self.has_distance = learned.has_distance

    @abstractmethod
    def read(self, burst: Burst) -> int:
        """The number that a burst carries."""

    def number(self, item: FloatArray) -> int:
        """Of the alphabet's nearest item."""
        return int(np.square(self.alphabet - item).reshape(len(self.alphabet), -1).sum(1).argmin())

    def truth(self, items: FloatArray) -> Values:
        return self._learned.truth(items)

    def fallback_for_lost(self, sent: Values) -> Values:
        return self._learned.fallback_for_lost(sent)

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "Numbering":
        return self

    def decode(self, bursts: Sequence[Burst]) -> list[Values]:
        items = (self.alphabet.take([self.read(burst)], 0, mode="wrap") for burst in bursts)
        return [self._learned.readings_of(each) or {} for each in items]


def parity_points(powers: FloatArray) -> ComplexArray:
    """A pilot, two bits in each QPSK symbol, and one more symbol that makes their turns add up to none."""
    digits = np.arange(len(powers))[:, None] >> 2 * np.arange(math.ceil(math.log2(len(powers)) / 2)) & 3
    quarters = np.column_stack([np.zeros(len(powers), int), digits, -digits.sum(1) % 4])
    return (1j**quarters * np.sqrt(powers)[:, None]).astype(np.complex64)


class ParityCodec(Numbering):
    """On the stream, with the power that `learned` gives each item."""

    def __init__(self, learned: Codec) -> None:
        super().__init__(learned, "qpsk-parity")
        powers = [np.mean(np.abs(payload) ** 2) for payload in learned.encode_singles(self.alphabet)]
        self._points = parity_points(np.array(powers))
        self._units = (self._points / np.linalg.norm(self._points, axis=1, keepdims=True)).conj()
        self.symbols, self.waveform = self._points.shape[1], named("stream", PointCode(0, self._points))

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        return self._points[[self.number(item) for item in items]].ravel(), self.truth(items)

    def read(self, burst: Burst) -> int:
        return int(np.abs(self._units @ burst.payload).argmax())


class PacketCodec(Numbering):
    """The payload is one silent symbol. Whoever frames it gives the item's `number` as the fingerprint."""

    symbols = 1

    def __init__(self, learned: Codec) -> None:
        super().__init__(learned, "packet")
        self.waveform = named("burst")

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        return np.zeros(len(items), np.complex64), self.truth(items)

    def read(self, burst: Burst) -> int:
        return burst.fingerprint
