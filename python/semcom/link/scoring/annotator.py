"""Annotating a receiver's recording, so that its replay scores as the live run did."""

from semcom.link.codecs.codec import Codec
from semcom.link.messages import Readings, Values
from semcom.link.scoring.score import Score
from semcom.recording import Annotation, Writer
from semcom.recording.annotation import stored_truth


class Annotator:
    """Items are written only where the truth is known: a decoded value is no truth."""

    def __init__(self, writer: Writer, codec: Codec) -> None:
        self.heard_until = 0  # a place in the samples, just past the latest burst
        self._writer, self._codec = writer, codec
        self._heard: dict[tuple[int, int], int] = {}  # where each burst ends
        self._count = 0

    def add(self, readings: Readings, sent: Values | None) -> None:
        burst = readings.burst
        assert burst, "readings that came as a message have no place in the samples"
        length = self._codec.waveform.span_samples(len(burst.payload))
        self._heard[burst.run, burst.number] = self.heard_until = burst.position + length
        self._count = self._codec.count_of(burst)
        self._write(burst.position, length, burst.run, burst.number, sent)

    def finish(self, score: Score, cut_short: bool = False) -> None:
        """A lost burst gets an annotation of no length, after the last burst heard before it."""
        position = 0
        for run, number, sent in score.missed(self._heard, self._count, cut_short):
            position = self._heard.get((run or 0, number - 1), position)
            self._write(min(position, self._writer.samples_written), 0, run, number, sent)

    def _write(self, sample: int, length: int, run: int | None, number: int, sent: Values | None) -> None:
        truth = stored_truth(sent) if sent else {}
        self._writer.annotate(Annotation(sample, length, run, number, self._codec.fingerprint, **truth))
