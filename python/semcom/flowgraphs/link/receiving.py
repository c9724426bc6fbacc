"""Samples to readings, from a source or from a simulated link: the blocks of `link_loopback.grc`.

Their messages go by `listen`, which makes no PMT, to the methods that their message ports call.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from semcom.blocks.lifecycle import leaves
from semcom.blocks.link.monitor import LinkMonitor
from semcom.blocks.link.receiver import Receiver
from semcom.blocks.link.tracker import Tracker
from semcom.blocks.link.transmitter import Transmitter
from semcom.blocks.radio.hardware import RadioSource
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.blocks.radio.sigmf_source import SigmfSource
from semcom.blocks.radio.tcp import TcpSource
from semcom.flowgraphs.base import Flowgraph
from semcom.flowgraphs.link.endpoints import STOPPED, ends_early, overflows
from semcom.flowgraphs.link.simulation import Air
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Codec
from semcom.link.messages import Readings
from semcom.link.recorded_model import naming
from semcom.link.scoring.losses import Losses
from semcom.link.scoring.shortfall import CUT_SHORT, Shortfall
from semcom.link.scoring.truth import Truth
from semcom.link.sinks.annotator import Annotator

DEAF_S = 10.0


class Receiving(Flowgraph):
    """With no `truth`, the transmitters of the `air` tell it."""

    def __init__(
        self,
        air: Air,
        codec: Codec,
        track_interval_s: float | None = None,
        decoder: str | None = None,
        budget: LinkBudget | None = None,
        truth: Truth | None = None,
    ) -> None:
        super().__init__()
        self.codec, self._samples = codec, air.chains[-1][-1]
        self.tracker = None if track_interval_s is None else Tracker(codec, track_interval_s)
        self.receiver = Receiver(codec, air.sample_rate_hz, decoder or "", budget or "", bool(self.tracker))
        self.monitor = LinkMonitor(report=False, model=codec)
        self.monitor.score.truth = truth or self.monitor.sent
        *others, last = air.chains
        for chain in [*others, [*last, self.receiver]]:
            self.chain(*chain)
        self.transmitters = [
            block for chain in air.chains for block in chain if isinstance(block, Transmitter)
        ]
        for transmitter in self.transmitters:
            transmitter.listen("sent", self.monitor.sent.add)
        if self.tracker:
            self.receiver.listen("readings", self.tracker.on_readings)
        self.listen(self.monitor.on_readings)
        self.monitor.observers.append(self._note_length)
        self._payload_symbols = 1  # of the latest burst
        self._recorder: tuple[SigmfSink, Annotator] | None = None
        self._losses: Losses | None = None
        self._position, self._deaf_at_s = -1, math.inf
        if codec.item_kind == "tensor":
            self.count_losses()

    def listen(self, listener: Callable[[Any], Any]) -> None:
        """To each burst's readings, with their track if there is one."""
        self.tracker.listen("track", listener) if self.tracker else self.receiver.listen("readings", listener)

    def count_losses(self) -> Losses:
        """Before the run: keeps what shows which bursts were lost, and adds `with_lost` to the summary."""
        if not self._losses:
            self._losses, self.monitor.sent.kept = Losses(self.codec, self.monitor.score), []
            self.monitor.observers.append(self._losses.add)
        return self._losses

    @property
    def cut_short(self) -> bool:
        """A replay or a simulation was stopped before its end, or any run by a failure."""
        failed = any(getattr(block, "error", None) for block in leaves(self))
        return failed or (self.interrupted and not isinstance(self._samples, RadioSource | TcpSource))

    def shortfall(self) -> Shortfall | None:
        """After the run: what is known to be missing of it. A live run of no known length lacks nothing."""
        score, synchroniser = self.monitor.score, self.receiver.synchroniser
        burst_s = self.codec.waveform.span_samples(self._payload_symbols) / synchroniser.sample_rate_hz
        start_s = synchroniser.time_s - synchroniser.position / synchroniser.sample_rate_hz
        missing = score.truth.missing(score.counts, start_s, synchroniser.time_s, burst_s)
        replay = self._samples if isinstance(self._samples, SigmfSource) else None
        if self.cut_short or (replay and self.stopping):
            return Shortfall(missing or None, "it was stopped early")
        if missing is not None:
            return Shortfall(missing, "the samples hold only a part of it") if missing else None
        if replay and (ends_early(replay) or replay.recording.info.get(CUT_SHORT)):
            return Shortfall(None, "the recording was cut short")
        return None

    def _note_length(self, readings: Readings, _: object) -> None:
        self._payload_symbols = len(readings.burst.payload)

    @property
    def received(self) -> int:
        return self.monitor.score.counts.received

    def record(
        self, path: Path, frequency_hz: float | None, overwrite: bool, metadata: dict[str, Any]
    ) -> None:
        rate_hz = self.receiver.synchroniser.sample_rate_hz
        sink = SigmfSink(path, rate_hz, frequency_hz or 0.0, overwrite=overwrite)
        sink.keep_open, self.monitor.sent.kept = True, []
        sink.writer.update(naming(self.codec) | metadata)
        self._recorder = sink, Annotator(sink.writer, self.codec)
        self.monitor.observers.append(self._recorder[1].add)
        self.chain(self._samples, sink)

    def receive(self, done: Callable[[], object] = lambda: False, duration_s: float | None = None) -> None:
        self.codec.waveform.warm_up()
        if self.tracker:
            self.tracker.prepare()
        if not self._recorder:
            return self._listen_until(done, duration_s)
        writer, annotator = self._recorder[0].writer, self._recorder[1]
        try:
            self._listen_until(lambda: done() and writer.samples_written >= annotator.heard_until, duration_s)
        finally:
            try:
                if not writer.failed:
                    annotator.finish(self.monitor.score, self.cut_short)
                    if self.shortfall():
                        writer.update({CUT_SHORT: True})
                if self.cut_short:
                    writer.trim()
            finally:
                writer.close()

    def _listen_until(self, done: Callable[[], object], duration_s: float | None) -> None:
        self.execute(done, duration_s)
        if self.interrupted or ends_early(self._samples):
            self.monitor.score.counts.stopped_s = self.receiver.synchroniser.time_s

    def went_deaf(self) -> bool:
        """To be asked now and then. True once each time that a radio has long given no sample."""
        position, now_s = self.receiver.synchroniser.position, time.monotonic()
        if position != self._position:
            self._position, self._deaf_at_s = position, now_s + DEAF_S
        if deaf := now_s > self._deaf_at_s and isinstance(self._samples, RadioSource):
            self._deaf_at_s = math.inf
        return deaf

    def status(self) -> dict[str, Any]:
        """What to show while it runs."""
        keys = ("distance_m",) * (self.codec.item_kind == "gap") + ("snr_db", "lost", "overflows", "clipped")
        return {key: self.receiver.status(key) for key in keys}

    def summary(self) -> dict[str, Any]:
        receiver, reader = self.receiver, self.receiver.ports.reader
        return {
            "model": self.codec.name,
            **self.monitor.summary(),
            **({"with_lost": self._losses.figures()} if self._losses else {}),
            "decoder": reader.decoding.method,
            "other_model": reader.others.total(),
            "damaged": receiver.synchroniser.damaged,
            "overflows": overflows(self._samples, receiver),
            "clipped": receiver.clipped,
            **({"oversize": self._samples.oversize} if isinstance(self._samples, TcpSource) else {}),
        }

    def warnings(self) -> list[str]:
        reader, newer = self.receiver.ports.reader, self.receiver.synchroniser.other_version
        found = [reader.others_warning(), reader.decoding.warning()]
        total = self.monitor.score.truth.total
        if self.interrupted and total and self.monitor.summary()["sent"] < total:
            found.append(STOPPED)
        if newer:
            found.append(f"{newer:,} bursts are in another format version: upgrade gr-semcom")
        if oversize := getattr(self._samples, "oversize", 0):
            found.append(f"dropped {oversize:,} frames of over 16 MiB, and reconnected: send smaller ones")
        return [text for text in found if text]
