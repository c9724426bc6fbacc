"""Separate coding at one fixed rate."""

import math
import zlib
from functools import cached_property

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, RowDecoding
from semcom.link.codecs.conventional.answers import SourceCoder, StandIn, answers
from semcom.link.codecs.conventional.fec import Ldpc
from semcom.link.codecs.conventional.modulation import DEPTHS, Qam, Rate
from semcom.link.messages import Values
from semcom.modem.baseband import FINGERPRINT_BITS


def item_bits(rate: Rate, symbols: int) -> int:
    """What the source coder may spend on an item of so many symbols."""
    return math.floor(symbols * DEPTHS[rate.modulation] * rate.code)


class ConventionalCodec(StandIn, RowDecoding):
    """A source coder, an LDPC code and QAM in a learned codec's place.

    Args:
        learned: Whose items, waveform and measure it takes.
        source: The source coder.
        mean: What each item of a group that fails its parity checks is read as.
        rate: The constellation and the code rate.
        group: So many items are coded as one.
        symbols: For each item.
        power: The mean of its symbols.

    Attributes:
        bits: That the source coder gets for each item.
    """

    method = "ldpc"
    methods = (method,)
    columns = ("failed",)
    adapts = False

    def __init__(
        self,
        learned: Codec,
        source: SourceCoder,
        mean: FloatArray,
        rate: Rate,
        group: int,
        symbols: int,
        power: float,
    ) -> None:
        RowDecoding.__init__(self, symbols)
        StandIn.__init__(self, learned, str(rate), symbols)
        self._source, self._mean, self._group = source, mean, group
        self._depth, self._amplitude = DEPTHS[rate.modulation], math.sqrt(power)
        self._qam = Qam(self._depth)
        self._fec = Ldpc(item_bits(rate, self.symbols) * group, self.symbols * group, self._depth)
        self.bits = self._fec.bits // group
        settings = learned.fingerprint, source.family, self.name, group
        self.fingerprint = zlib.crc32(repr(settings).encode()) >> 32 - FINGERPRINT_BITS

    @cached_property
    def _scrambler(self) -> np.ndarray:
        """Makes all points equally likely, whatever the data."""
        words = np.random.PCG64(0).random_raw(self._group * self.symbols * self._depth)
        return (words % 2).astype(np.uint8).reshape(-1, self._depth)

    def encode(self, items: FloatArray, state: LinkState = UNKNOWN) -> tuple[ComplexArray, Values]:
        require(len(items) % self._group == 0, f"{self.name} codes {self._group} items at a time")
        data = self._source.compress(answers(self._learned, items), self.bits)
        data = data.reshape(len(items) // self._group, -1)
        words = (self._fec.encode(row) for row in np.pad(data, ((0, 0), (0, self._fec.bits - data.shape[1]))))
        symbols = np.concatenate([self._qam.modulate(word ^ self._scrambler) for word in words])
        return symbols * np.float32(self._amplitude), self.truth(items)

    def decode_rows(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        require(len(symbols) % self._group == 0, f"{self.name} codes {self._group} items at a time")
        items = np.repeat(self._mean[None].astype(np.float32), len(symbols), 0)
        failed = np.ones(len(symbols), bool)
        noise = 10 ** (-np.clip(np.nan_to_num(snr_db, nan=20.0), -60, 120) / 10) / self._amplitude**2
        for start in range(0, len(symbols), self._group):
            part = slice(start, start + self._group)
            received = np.nan_to_num(symbols[part]).ravel() / self._amplitude
            ratios = self._qam.ratios(received, np.repeat(noise[part], self.symbols))
            bits = self._fec.decode(np.where(self._scrambler, -ratios, ratios))
            if bits is not None:
                items[part] = self._source.expand(bits[: self._group * self.bits].reshape(self._group, -1))
                failed[part] = False
        return {**self.readings_of(items), "failed": failed}

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "ConventionalCodec":
        return self
