"""Separate coding at one fixed rate."""

import math
import zlib
from functools import cached_property

import numpy as np

from semcom.array_types import ComplexArray, FloatArray
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import UNKNOWN, Codec, LinkState, RowDecoding
from semcom.link.codecs.conventional.answers import SourceCoder, answers
from semcom.link.codecs.conventional.fec import Ldpc
from semcom.link.codecs.conventional.modulation import DEPTHS, Qam, Rate
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.messages import Values
from semcom.modem.baseband import FINGERPRINT_BITS


def item_bits(rate: Rate, symbols: int) -> int:
    return math.floor(symbols * DEPTHS[rate.modulation] * rate.code)


class ConventionalCodec(Codec, RowDecoding):
    """Takes `learned`'s items, symbols, waveform and measure. Each `group` of items is coded as one.

    Symbols have the mean `power`. A group that fails its parity checks is read as `mean`.
    """

    method = "ldpc"
    methods = (method,)
    columns = ("failed",)

    def __init__(
        self,
        learned: TensorCodec,
        source: SourceCoder,
        mean: FloatArray,
        rate: Rate,
        group: int,
        power: float,
    ) -> None:
        RowDecoding.__init__(self, learned.symbols)
        self.output_shape, self.source, self.sink = learned.output_shape, learned.source, learned.sink
        self._learned, self._source, self._mean, self._group = learned, source, mean, group
        self.symbols, self.item_shape, self.budget = learned.symbols, learned.item_shape, learned.budget
        self.waveform, self.measure = learned.waveform, learned.measure
        self.name, self._depth, self._amplitude = str(rate), DEPTHS[rate.modulation], math.sqrt(power)
        self._qam = Qam(self._depth)
        self._fec = Ldpc(item_bits(rate, self.symbols) * group, self.symbols * group, self._depth)
        self.bits = self._fec.bits // group
        settings = learned.fingerprint, source.name, self.name, group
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
        return symbols * np.float32(self._amplitude), {"items": items}

    def decode_rows(self, symbols: ComplexArray, snr_db: FloatArray, link_snr_db: FloatArray) -> Values:
        require(len(symbols) % self._group == 0, f"{self.name} codes {self._group} items at a time")
        items = np.repeat(self._mean[None].astype(np.float32), len(symbols), 0)
        failed = np.ones(len(symbols), bool)
        noise = 10 ** (-np.clip(np.nan_to_num(snr_db, nan=20.0), -60, 120) / 10) / self._amplitude**2
        for start in range(0, len(symbols), self._group):
            part = slice(start, start + self._group)
            received = np.nan_to_num(symbols[part]).ravel() / self._amplitude
            ratios = self._qam.ratios(received, np.repeat(noise[part], self.symbols))
            if (bits := self._fec.decode(np.where(self._scrambler, -ratios, ratios))) is not None:
                items[part] = self._source.expand(bits[: self._group * self.bits].reshape(self._group, -1))
                failed[part] = False
        return {"items": items, "failed": failed}

    def decoding(self, method: str | None, budget: LinkBudget | None, posterior: bool) -> "ConventionalCodec":
        return self
