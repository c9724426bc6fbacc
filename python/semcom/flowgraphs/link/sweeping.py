"""A sweep through the channel block, between two radios, or at one end of a link."""

import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from gnuradio import gr

from semcom.blocks.base import BUFFER_ITEMS
from semcom.blocks.link.distance_channel import DistanceChannel
from semcom.blocks.link.sweep import SweepSink, SweepSource
from semcom.blocks.radio.hardware import RadioSink
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.blocks.radio.sigmf_source import SigmfSource
from semcom.blocks.radio.soapy import driver_of
from semcom.errors import require
from semcom.flowgraphs.base import POLL_S, STUCK_S, Flowgraph
from semcom.flowgraphs.link import endpoints
from semcom.flowgraphs.link.endpoints import Endpoint
from semcom.link.experiments.sweeps.steps import Tallying
from semcom.modem import baseband

LEAD_IN_S = 0.5  # for a receiving radio beside the transmitter to settle
PATIENCE_S = 2.0  # after the last burst was sent or heard, beyond the time that buffers can hold it


class Sweeping(Flowgraph):
    """With no `target` and no `source`, the link is a Distance Channel with the arguments in `channel`."""

    def __init__(
        self,
        tally: Tallying,
        target: Endpoint | None,
        source: Endpoint | None,
        rate_hz: float,
        overwrite: bool,
        seed: int,
        channel: dict[str, Any],
    ) -> None:
        super().__init__()
        require(
            not (target and source and (target.is_file or source.is_file)),
            "a recording is written first and read afterwards: give --to or --from, not both",
        )
        require(
            not (target and source and target.name == source.name and driver_of(target.name) == "hackrf"),
            "a HackRF cannot transmit and receive at once: name two by serial=, or use another radio",
        )
        self._plan = plan = tally.plan
        self._tally, self._target, self._source = tally, target, source
        framer = plan.waveform.framer(baseband.DEFAULT_LEVEL_DBFS, None if target else 0, 0.0, rate_hz)
        self._transmitter = SweepSource(plan, framer, LEAD_IN_S * bool(source))
        self._samples = source.open_source(stay=False) if source else None
        self._receiver = SweepSink(tally, self._samples.sample_rate_hz if self._samples else rate_hz)
        self._sink = target.open_target(False, overwrite) if target else None
        self._channel = None if target or source else channel
        if isinstance(sink := self._sink, SigmfSink):
            self._transmitter.listen("sent", sink.annotate)
        self._handed: list[bool] = []
        if isinstance(sink, RadioSink):
            sink.feeder.listen("handed", self._handed.append)
        if target:
            self.chain(self._transmitter, self._sink)
        if source:
            self.chain(self._samples, self._receiver)
        if self._channel is not None:
            link = DistanceChannel(plan.steps.bench(), seed=seed, sample_rate_hz=rate_hz, **channel)
            self.chain(self._transmitter, link, self._receiver)
        self._stopped_early = False  # by a signal, or because its time was up
        self.receives = bool(source or not target)
        held = 2 * BUFFER_ITEMS + plan.waveform.span_samples(baseband.MAX_PAYLOAD_SYMBOLS)
        self._patience_s, self._last_change = PATIENCE_S + held / rate_hz, ((0, 0), 0.0)

    def sweep(self, progress: Callable[[int], object], duration_s: float | None) -> None:
        def done() -> bool:
            progress(max(self._transmitter.framer.count, self._tally.counts.received))
            return bool(self._source and not self._source.is_file) and (
                self._tally.complete or self._gone_quiet()
            )

        self._plan.waveform.warm_up()
        try:
            with self.running(duration_s) as over:
                while not (over() or done() or endpoints.stalled(self._sink)):
                    self._ended.wait(POLL_S)
                self._stopped_early = self.interrupted or (over() and not self.ended)
                if isinstance(self._sink, RadioSink):
                    self._sink.drain()
                    self.stop_patience_s = STUCK_S if self._sink.gave_up else None
        finally:
            endpoints.close_target(self._sink, hurry=self.stopping)
        if self._stopped_early or endpoints.ends_early(self._samples):
            self._tally.counts.stopped_s = self._receiver.synchroniser.time_s

    def _gone_quiet(self) -> bool:
        counts = self._transmitter.framer.count, self._tally.counts.received
        if counts != self._last_change[0]:
            self._last_change = counts, time.monotonic()
        patience_s = self._patience_s + endpoints.delay(self._sink).get("delay_s", 0.0)
        return counts[0] == self._plan.total and time.monotonic() - self._last_change[1] > patience_s

    def warnings(self) -> tuple[str, ...]:
        stopped = (endpoints.STOPPED,) * (self._stopped_early and self.receives and not self._tally.complete)
        return stopped + (self._samples.recording.warnings if isinstance(self._samples, SigmfSource) else ())

    def setup(self) -> dict[str, Any]:
        """What a measurement is worth nothing without."""
        versions = {name: version(name) for name in ("gr-semcom", "numpy", "onnxruntime")}
        record: dict[str, Any] = {
            "versions": {**versions, "gnuradio": gr.version(), "python": platform.python_version()}
        }
        if self._target:
            sent = self._transmitter.framer.count
            if isinstance(self._sink, RadioSink):
                sent = sum(self._handed) - len(self._sink.feeder.unsent)
            counts = {"sent": sent, **endpoints.losses(self._sink), **endpoints.delay(self._sink)}
            record["transmitter"] = endpoints.describe(self._target, self._sink) | counts
        if self._source:
            overflows = endpoints.overflows(self._samples, self._receiver)
            counts = {"overflows": overflows, "clipped": self._receiver.clipped}
            record["receiver"] = endpoints.describe(self._source, self._samples) | counts
        if self._channel is not None:
            record["simulated_channel"] = self._channel
        return record
