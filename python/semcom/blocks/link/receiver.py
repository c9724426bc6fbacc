"""Samples to readings."""

import math
from typing import Any

import numpy as np

from semcom.blocks.base import STOCK_BUFFER_ITEMS, optional, vector
from semcom.blocks.link.outputs import SHOWN_SYMBOLS, Outputs
from semcom.blocks.link.synchroniser import Listening
from semcom.blocks.messages import symbol, to_pdu
from semcom.errors import require
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import DEFAULT_MODEL, Model, open_codec
from semcom.link.messages import Readings
from semcom.link.pipeline import Pipeline
from semcom.link.scoring.counts import Counts
from semcom.link.scoring.score import MEANS
from semcom.modem import baseband
from semcom.modem.synchronising import Burst


class Receiver(Listening):
    """Synchroniser and Decoder in one. `decoder` and `budget` are the model's own when left empty.

    With a `sender` of 0 or more it takes that id's bursts alone, so that other models may share its channel.

    Attributes:
        pipeline: Decodes its bursts. A command adds a tracker and a score to it.
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        decoder: str = "",
        budget: str | LinkBudget = "",
        posterior: bool = False,
        sender: int = -1,
    ) -> None:
        codec = open_codec(model)
        out_sig = optional(vector(codec.output_shape))
        super().__init__("Receiver", out_sig, sample_rate_hz, codec.waveform, STOCK_BUFFER_ITEMS)
        self.pipeline = Pipeline(codec, decoder, LinkBudget.named(budget) if budget else None, posterior)
        require(
            sender < 0 or (sender < 1 << baseband.SENDER_BITS and codec.waveform.numbered),
            f"no sender of {codec.name} has the id {sender}: give a Transmitter's Run ID, or -1 for all",
        )
        self._sender = sender
        if sender >= 0:
            self.synchroniser.attend_to(sender)
        self.counts = Counts()
        self._outputs = Outputs(self, self.pipeline)
        self._latest: Readings | None = None
        self.add_output("gain")

    def prepare(self) -> None:
        super().prepare()
        self.pipeline.warm_up()

    def found(self, bursts: list[Burst]) -> None:
        if self._sender >= 0:
            bursts = [each for each in bursts if each.run == self._sender]
        self._outputs.report(bursts)
        readings = self.pipeline.push(bursts)
        self._outputs.put(readings)
        if readings and readings[-1].burst and self.subscribed("gain"):
            self.message_port_pub(symbol("gain"), to_pdu(readings[-1].burst.gain[:SHOWN_SYMBOLS]))
        for each in readings:
            self.counts.add(each["run"], each["burst"])
            self._latest = each

    def release(self) -> None:
        super().release()
        self._outputs.warn()

    def status(self, key: str) -> Any:
        """A count so far, or a figure of the latest burst (NaN before the first). For a Function Probe."""
        counts = {"received": self.counts.received, "overflows": self.overflows, "clipped": self.clipped}
        counts |= {"lost": self.counts.holes, "restarts": self.counts.restarts}
        if key not in (*self.pipeline.codec.columns, *MEANS, "evm_percent"):
            return counts[key]
        if self._latest is None:
            return math.nan
        if key == "evm_percent":
            return 100 * 10 ** (-self._latest["snr_db"] / 20)
        return np.ravel(self._latest[key])[-1].item()
