"""The two ends of `link sweep`."""

import time
from collections.abc import Callable

import numpy as np

from semcom.blocks.base import Block
from semcom.blocks.link.synchroniser import Listening
from semcom.blocks.link.transmitter import LOCKSTEP_NAP_S, emit_burst
from semcom.link.experiments.sweep_plan import Plan, Reception
from semcom.modem.synchronising import Burst
from semcom.modem.waveform import Framing


class SweepSource(Block):
    """Sends a plan's bursts through `framer`, after a wait of `lead_in_s`.

    Attributes:
        caught_up: Each burst waits until this says that the earlier ones have been received.
    """

    def __init__(self, plan: Plan, framer: Framing, lead_in_s: float) -> None:
        super().__init__("Sweep Source", None, [np.complex64])
        self.framer, self._plan, self._lead_in_s = framer, plan, lead_in_s
        self.caught_up: Callable[[], bool] = lambda: True
        self.add_output("sent")

    def step(self, items: np.ndarray, room: int) -> int:
        if not self.caught_up():
            time.sleep(LOCKSTEP_NAP_S)
            self.wake()
            return 0
        if self.framer.count == 0:
            time.sleep(self._lead_in_s)
        self.publish("sent", [emit_burst(self, *self._plan.transmit(self.framer))])
        if self.framer.count == self._plan.total:
            self.end()
        return 0


class SweepSink(Listening):
    """Hands the bursts in its samples to a `reception`."""

    def __init__(self, reception: Reception, sample_rate_hz: float) -> None:
        super().__init__("Sweep Sink", None, sample_rate_hz, reception.plan.waveform)
        self._reception = reception

    def found(self, bursts: list[Burst]) -> None:
        self._reception.add(bursts)
