"""What the self-test sends on each waveform, and the recording and the score of what arrived."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks

from semcom.array_types import ComplexArray
from semcom.blocks.link.transmitter import Transmitter
from semcom.flowgraphs.link.transmitting import Transmitting
from semcom.io import shipped
from semcom.link.codecs.codec import Codec, open_codec
from semcom.link.diagnosis import diagnose
from semcom.link.pipeline import Pipeline
from semcom.link.recorded_model import naming
from semcom.link.scoring.annotator import Annotator
from semcom.link.scoring.losses import Losses
from semcom.link.scoring.truth import GivenTruth
from semcom.link.sources.drives import TEST_SEQUENCE
from semcom.link.sources.source import Request
from semcom.link.traces import open_bursts, open_trace
from semcom.recording import Writer, open_recording

MAX_FAILURE_RATE = 0.05  # wrong and lost readings, over those sent
OFDM_MODEL = shipped.CAPTURES / "robust-ofdm"
SLOT_SAMPLES = 4000
SENDER = 1
FIGURES = ("sent", "received", "lost", "bler", "snr_db", "power_dbfs", "noise_dbfs", "cfo_hz")

#: Each waveform's model, its bursts, and the readings in one.
PLANS: dict[str, tuple[str | Path, int, int]] = {
    "burst": ("robust", 96, 16),
    "ofdm": (OFDM_MODEL, 40, 96),
    "stream": ("stream", 40, 1),
}


@dataclass(frozen=True)
class Capture:
    """Received samples, as the pieces between a radio's overflows."""

    pieces: list[ComplexArray]
    clipped: bool


@dataclass(frozen=True)
class Signal:
    """The test sequence on one waveform. `samples` is (N,), at a full scale of 1."""

    codec: Codec
    request: Request
    sample_rate_hz: float
    samples: ComplexArray

    @classmethod
    def of(cls, waveform: str, sample_rate_hz: float) -> "Signal":
        model, bursts, per_burst = PLANS[waveform]
        codec, request = open_codec(model), Request(bursts=bursts, per_burst=per_burst)
        interval_s = SLOT_SAMPLES / sample_rate_hz if codec.waveform.scheduled else 0.0
        transmitter = Transmitter(codec, per_burst, "stream", sample_rate_hz, interval_s, True, run=SENDER)
        sink, trace = blocks.vector_sink_c(), open_trace(TEST_SEQUENCE, codec, request)
        flowgraph = Transmitting(trace, transmitter, sink, per_burst, bursts)
        flowgraph.transmit(lambda sent: None, None)
        if flowgraph.interrupted:
            raise flowgraph.interruption
        return cls(codec, request, sample_rate_hz, np.array(sink.data(), np.complex64))

    def keep(
        self, capture: Capture, path: Path, frequency_hz: float, setup: dict[str, Any]
    ) -> dict[str, Any]:
        """Writes a recording that holds the truth and its limit, and gives the figures of its replay."""
        codec, waveform = self.codec, self.codec.waveform
        pipeline, synchroniser = Pipeline(codec), waveform.synchroniser(self.sample_rate_hz)
        truth = GivenTruth(codec, open_bursts(TEST_SEQUENCE, codec, self.request, lambda note: None))
        score = pipeline.add_score(truth)
        losses = Losses(codec, score)
        with Writer(
            path,
            self.sample_rate_hz,
            symbol_rate_hz=waveform.symbol_rate_hz(self.sample_rate_hz),
            frequency_hz=frequency_hz,
            description=f"A self-test on the {waveform.name} waveform",
            extra=naming(codec) | {"semcom:max_failure_rate": MAX_FAILURE_RATE, "semcom:setup": setup},
            waveform=waveform,
        ) as writer:
            annotator = Annotator(writer, codec)
            pipeline.observers += [annotator.add, losses.add]
            for piece in capture.pieces:
                writer.new_segment()
                writer.write(piece)
                pipeline.push(synchroniser.push(piece) + synchroniser.interrupt())
            annotator.finish(score)
        if PLANS[waveform.name][0] == OFDM_MODEL:  # a replay finds it beside its recording
            shutil.copytree(OFDM_MODEL, path.with_name(OFDM_MODEL.name), dirs_exist_ok=True)
        summary = score.summary()
        failure_rate = losses.figures()["failure_rate"] if summary["received"] else 1.0
        return {
            "waveform": waveform.name,
            "recording": path.name,
            "passed": failure_rate <= MAX_FAILURE_RATE,
            "failure_rate": failure_rate,
            **{key: summary[key] for key in FIGURES},
            "overflows": len(capture.pieces) - 1,
            "clipped": capture.clipped,
        }

    def diagnosis(self, path: Path) -> str | None:
        """With which options of `link receive` its recording gives bursts, if it gave none."""
        symbol_rate_hz = self.codec.waveform.symbol_rate_hz(self.sample_rate_hz)
        return diagnose(open_recording(path), symbol_rate_hz, None, self.codec)
