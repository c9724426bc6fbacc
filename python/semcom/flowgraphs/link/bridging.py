"""Radios for a program on another host: one socket's samples go on the air, and the air's to another."""

from collections.abc import Callable
from typing import Any

from semcom.blocks.radio.bridge import BurstTagger, LiveTcpSink
from semcom.blocks.radio.tcp import TcpSource
from semcom.errors import require
from semcom.flowgraphs.base import POLL_S, STUCK_S, Flowgraph
from semcom.flowgraphs.link import endpoints
from semcom.flowgraphs.link.endpoints import Endpoint


class Bridging(Flowgraph):
    """With both radios, no burst goes out while nobody takes the receiver's samples.

    Args:
        target: The transmitting radio, if there is one.
        source: The receiving radio, if there is one.
        pull: The address to connect to, for samples to transmit.
        push: The address to bind, for received samples.
    """

    def __init__(self, target: Endpoint | None, source: Endpoint | None, pull: str, push: str) -> None:
        super().__init__()
        require(target or source, "name a radio with --to, --from or both")
        for end in filter(None, (target, source)):
            require(end.is_radio, f"{end.name} is no radio: give usrp:ARGS or soapy:ARGS")
        if target and source:
            endpoints.require_duplex(target, source)
        self._received = received = LiveTcpSink(push) if source else None
        self._tagger = BurstTagger(lambda: received is None or received.taken)
        self._radio: Any = None
        if target:
            samples = TcpSource(pull, target.sample_rate_hz, stay=True)
            self._radio = target.open_target(False, False)
            self.chain(samples, self._tagger, self._radio)
        if source:
            self.chain(source.open_source(stay=True), received)
        self.stop_patience_s = STUCK_S

    def serve(self, started: Callable[[], object], duration_s: float | None) -> None:
        """Until a signal comes, the time is up or the transmitting radio stalls."""
        try:
            with self.running(duration_s) as over:
                started()
                while not (over() or endpoints.stalled(self._radio)):
                    self._ended.wait(POLL_S)
                if self._radio:
                    self._radio.drain()
        finally:
            if self._received and self.ended:
                self._received.close()
        require(not (self._radio and self._radio.gave_up), "the radio stalled: check its connection")

    def summary(self) -> dict[str, Any]:
        received = self._received.sent if self._received else 0
        return {"bursts": self._tagger.bursts, "received_samples": received, **endpoints.losses(self._radio)}
