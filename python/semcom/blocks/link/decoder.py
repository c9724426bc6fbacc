"""Symbols to readings."""

import math
from typing import Any

import numpy as np

from semcom.blocks.base import Block, optional, vector
from semcom.blocks.link.outputs import PORTS, Outputs
from semcom.blocks.packets import SKIPPED_TAG, Packet, Packets
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import DEFAULT_MODEL, Model, open_codec
from semcom.link.pipeline import Pipeline
from semcom.link.sending import MAX_PER_BURST
from semcom.modem.joining import Joiner
from semcom.modem.parts import parts_of
from semcom.modem.synchronising import Burst

_ARRAYS = ("gain", "noise_variance")  # tags with a value for each symbol


class Decoder(Block):
    """Decodes the packets of a Synchroniser or an Encoder. Symbols outside a packet are each message a burst.

    `snr_db` stands in where no tag gives the SNR. It bears on the confidence and the estimate.
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        decoder: str = "",
        snr_db: float = 20.0,
        budget: str | LinkBudget = "",
        posterior: bool = False,
    ) -> None:
        codec = open_codec(model)
        super().__init__("Decoder", [np.complex64], optional(vector(codec.output_shape)))
        self.pipeline = Pipeline(codec, decoder, LinkBudget.named(budget) if budget else None, posterior)
        self._outputs = Outputs(self, self.pipeline)
        self._symbols = codec.symbols
        self._longest = max(codec.waveform.max_symbols, MAX_PER_BURST * codec.symbols)
        self._packets = Packets(self._symbols, self._longest)
        self._joiner = Joiner(codec.fingerprint, parts_of(codec, codec.waveform.max_symbols))
        self._snr_db = float(snr_db)
        self._count = 0

    def prepare(self) -> None:
        self.pipeline.warm_up()

    def begin(self) -> None:
        self._packets = Packets(self._symbols, self._longest)

    def release(self) -> None:
        self._outputs.warn()

    def step(self, items: np.ndarray, room: int) -> int:
        packets = self._packets.push(items, self.tags_in(len(items)))
        bursts = [burst for packet in packets for burst in self._joined(packet)]
        self._outputs.report(bursts)
        if self.pipeline.codec.fixed_length and not any(map(self.heard, PORTS)):
            self._outputs.stream(*self.pipeline.decode_items(bursts))
            self._outputs.warn()
        else:
            self._outputs.put(self.pipeline.push(bursts))
        return len(items)

    def _joined(self, packet: Packet) -> list[Burst]:
        """A packet that no Encoder or Synchroniser made is a whole payload, if its length can be one."""
        bursts = self._bursts(packet)
        whole = "fingerprint" not in packet.tags and self.pipeline.codec.count_of(bursts[0])
        return bursts if whole else self._joiner.push(bursts)

    def _bursts(self, packet: Packet) -> list[Burst]:
        seen = self.heard("readings") or self.heard("items")
        if packet.tags or not seen:  # nobody sees how the symbols were grouped
            return [self._burst(*packet)]
        return [self._burst(message, {}) for message in packet.items.reshape(-1, self._symbols)]

    def _burst(self, payload: np.ndarray, tags: dict[str, Any]) -> Burst:
        self._count += 1 + tags.get(SKIPPED_TAG, 0)
        # A block on the way may have changed the packet's length, and then its arrays no longer fit.
        arrays = {key: tags[key] for key in _ARRAYS if key in tags and np.shape(tags[key]) == payload.shape}
        return Burst(
            run=tags.get("run", 0),
            number=tags.get("burst", self._count - 1),
            fingerprint=tags.get("fingerprint", self.pipeline.codec.fingerprint),
            payload=payload,
            position=0,
            sample=tags.get("sample", 0),
            snr_db=tags.get("snr_db", self._snr_db),
            **{key: tags.get(key, math.nan) for key in ("time_s", "power_dbfs", "noise_dbfs", "cfo_hz")},
            **arrays,
        )
