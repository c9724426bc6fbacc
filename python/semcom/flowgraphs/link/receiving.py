"""Samples to readings, from a source or from a simulated link, through a Receiver with a whole pipeline."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from semcom.blocks.link.receiver import Receiver
from semcom.blocks.link.transmitter import Transmitter
from semcom.blocks.radio.hardware import RadioSource
from semcom.blocks.radio.sigmf_sink import SigmfSink
from semcom.blocks.radio.sigmf_source import SigmfSource
from semcom.blocks.radio.tcp import TcpSource
from semcom.flowgraphs.base import Flowgraph
from semcom.flowgraphs.link.endpoints import STOPPED, ends_early, overflows
from semcom.flowgraphs.link.returning import in_lockstep
from semcom.flowgraphs.link.simulation import SampleChains
from semcom.link.budget import LinkBudget
from semcom.link.codecs.codec import Codec
from semcom.link.messages import Readings
from semcom.link.payload_snr import PayloadSnr
from semcom.link.recorded_model import naming
from semcom.link.scoring.annotator import Annotator
from semcom.link.scoring.losses import Losses
from semcom.link.scoring.shortfall import CUT_SHORT, Shortfall
from semcom.link.scoring.truth import SentTruth, Truth

STALL_S = 10.0


class Receiving(Flowgraph):
    """With no `truth`, the transmitters of the `air` tell it."""

    def __init__(
        self,
        air: SampleChains,
        codec: Codec,
        track_interval_s: float | None = None,
        decoder: str | None = None,
        budget: LinkBudget | None = None,
        truth: Truth | None = None,
    ) -> None:
        super().__init__()
        self.codec, self._samples = codec, air.chains[-1][-1]
        self.receiver = Receiver(codec, air.sample_rate_hz, decoder or "", budget or "")
        self.pipeline, self._sent = self.receiver.pipeline, SentTruth()
        if track_interval_s is not None:
            self.pipeline.add_tracker(track_interval_s)
        self.score = self.pipeline.add_score(truth or self._sent)
        *others, last = air.chains
        for chain in [*others, [*last, self.receiver]]:
            self.chain(*chain)
        self.transmitters = [
            block for chain in air.chains for block in chain if isinstance(block, Transmitter)
        ]
        for transmitter in self.transmitters:
            transmitter.listen("sent", self._sent.add)
        for transmitter, chain in zip(self.transmitters if air.returning else (), air.chains, strict=False):
            in_lockstep(transmitter, chain[chain.index(transmitter) + 1], self.receiver)
        self._meter, self._payload_snr = air.meter, PayloadSnr(codec)
        self.pipeline.observers += [self._note_length, self._payload_snr.add]
        self._payload_symbols = 1  # of the latest burst
        self._recorder: tuple[SigmfSink, Annotator] | None = None
        self._losses: Losses | None = None
        self._position, self._stalled_at_s = -1, math.inf
        if "bler" not in codec.measure.summary(None):  # its errors are all a matter of degree
            self.count_losses()

    def listen(self, listener: Callable[[Any], Any]) -> None:
        """To each burst's readings, with their track if there is one."""
        self.receiver.listen("readings", listener)

    def count_losses(self) -> Losses:
        """Before the run: keeps what shows which bursts were lost, and adds `with_lost` to the summary."""
        if not self._losses:
            self._losses, self._sent.kept = Losses(self.codec, self.score), []
            self.pipeline.observers.append(self._losses.add)
        return self._losses

    @property
    def cut_short(self) -> bool:
        """A replay or a simulation was stopped before its end, or any run by a failure."""
        failed = any(block.error for block in self.members)
        return failed or (self.interrupted and not isinstance(self._samples, RadioSource | TcpSource))

    def shortfall(self) -> Shortfall | None:
        """After the run: what is known to be missing of it. A live run of no known length lacks nothing."""
        score, synchroniser = self.score, self.receiver.synchroniser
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
        assert readings.burst
        self._payload_symbols = len(readings.burst.payload)

    @property
    def received(self) -> int:
        return self.score.counts.received

    def record(
        self, path: Path, frequency_hz: float | None, overwrite: bool, metadata: dict[str, Any]
    ) -> None:
        rate_hz = self.receiver.synchroniser.sample_rate_hz
        sink = SigmfSink(
            path, rate_hz, frequency_hz or 0.0, overwrite=overwrite, waveform=self.codec.waveform
        )
        sink.keep_open, self._sent.kept = True, []
        sink.writer.update(naming(self.codec) | metadata)
        self._recorder = sink, Annotator(sink.writer, self.codec)
        self.pipeline.observers.append(self._recorder[1].add)
        self.chain(self._samples, sink)

    def receive(self, done: Callable[[], object] = lambda: False, duration_s: float | None = None) -> None:
        self.codec.waveform.warm_up()
        self.pipeline.warm_up()
        if not self._recorder:
            return self._listen_until(done, duration_s)
        writer, annotator = self._recorder[0].writer, self._recorder[1]
        try:
            self._listen_until(lambda: done() and writer.samples_written >= annotator.heard_until, duration_s)
        finally:
            try:
                if not writer.failed:
                    annotator.finish(self.score, self.cut_short)
                    if self.shortfall():
                        writer.update({CUT_SHORT: True})
                if self.cut_short:
                    writer.trim()
            finally:
                writer.close()

    def _listen_until(self, done: Callable[[], object], duration_s: float | None) -> None:
        self.execute(done, duration_s)
        if not self.stopping:  # a block cannot see that its samples have ended
            self.receiver.found(self.receiver.synchroniser.flush())
        if self.interrupted or ends_early(self._samples):
            self.score.counts.stopped_s = self.receiver.synchroniser.time_s

    def radio_stalled(self) -> bool:
        """To be asked now and then. True once each time that a radio has long given no sample."""
        position, now_s = self.receiver.synchroniser.position, time.monotonic()
        if position != self._position:
            self._position, self._stalled_at_s = position, now_s + STALL_S
        if stalled := now_s > self._stalled_at_s and isinstance(self._samples, RadioSource):
            self._stalled_at_s = math.inf
        return stalled

    def status(self) -> dict[str, Any]:
        """What to show while it runs."""
        keys = [*(axis.column for axis in self.codec.sink.axes), "snr_db", "lost", "overflows", "clipped"]
        return {key: self.receiver.status(key) for key in keys}

    def summary(self) -> dict[str, Any]:
        receiver, pipeline = self.receiver, self.pipeline
        scores = self.score.summary()
        for figures in (scores, *scores["senders"]):
            figures["payload_snr_db"] = self._payload_snr.mean_db(figures.get("sender"))
        return {
            "model": self.codec.name,
            **scores,
            **(self._meter.figures() if self._meter else {}),
            **({"with_lost": self._losses.figures()} if self._losses else {}),
            "decoder": pipeline.decoding.method,
            "other_model": pipeline.others.total(),
            **({"failed": pipeline.failed} if pipeline.failed or not self.codec.waveform.numbered else {}),
            **({"strays": pipeline.strays} if pipeline.strays else {}),
            "damaged": receiver.synchroniser.damaged,
            **({"shared_id": left_out} if (left_out := receiver.synchroniser.shared_ids.total()) else {}),
            "overflows": overflows(self._samples, receiver),
            "clipped": receiver.clipped,
            **({"oversize": self._samples.oversize} if isinstance(self._samples, TcpSource) else {}),
        }

    def warnings(self) -> list[str]:
        pipeline, synchroniser = self.pipeline, self.receiver.synchroniser
        found = [pipeline.others_warning(), pipeline.decoding.warning(), synchroniser.warning()]
        found += [pipeline.miscount_warning(), pipeline.partial_warning()]
        total = self.score.truth.total
        if self.interrupted and total and self.score.summary()["sent"] < total:
            found.append(STOPPED)
        if newer := synchroniser.other_version:
            found.append(f"{newer:,} bursts are in another format version: upgrade gr-semcom")
        if oversize := getattr(self._samples, "oversize", 0):
            found.append(f"dropped {oversize:,} frames of over 16 MiB, and reconnected: send smaller ones")
        return [text for text in found if text]
