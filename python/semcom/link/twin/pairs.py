"""What was sent beside what was received: from a recording with its truth, or from paired samples."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import fft, signal

from semcom.array_types import ComplexArray
from semcom.errors import InputError, require
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.measurements import annotated_items, measure
from semcom.link.recorded_model import model_for
from semcom.link.twin.pieces import EDGE, MARGIN, PIECE, Piece, acquire, cut
from semcom.modem.baseband import DEFAULT_LEVEL_DBFS, DEFAULT_SAMPLE_RATE_HZ, SILENCE_DBFS
from semcom.modem.synchronising import Burst, ScheduledBurst
from semcom.modem.waveform import Waveform
from semcom.recording import Recording, replay, symbol_rate_of

# Of one file. More would add time, and little to a fit of under a hundred numbers.
MAX_SAMPLES, MAX_BURSTS = 1 << 18, 512
MIN_KEPT = 8  # with fewer bursts than this, each is shortened and none is left out
STEADY = 0.8  # a gain for each piece leaves at least this share of the error that one gain for all does

T = TypeVar("T")


@dataclass(frozen=True)
class Pairs:
    """One file's samples.

    Args:
        bursts: The pieces of each burst. Paired samples are one burst.
        sample_rate_hz: Of the pieces.
        steady: Whether both ends share their clock and carrier, so that one gain holds throughout.
        waveform: Of the bursts, if they are ours.
        noise_power: The idle floor's in each sample, if that is known.
    """

    bursts: list[list[Piece]]
    sample_rate_hz: float
    steady: bool = False
    waveform: Waveform | None = None
    noise_power: float | None = None


def from_samples(
    sent: ComplexArray,
    received: ComplexArray,
    sample_rate_hz: float = DEFAULT_SAMPLE_RATE_HZ,
    level: float = 0.0,
) -> Pairs:
    """A transmitter's input and output, each (N,). The output may have any gain, and some delay.

    `level` is the input's nominal amplitude, by default its RMS.
    """
    sent, received = np.asarray(sent[:MAX_SAMPLES], complex), np.asarray(received[:MAX_SAMPLES], complex)
    require(np.isfinite(sent).all() and np.isfinite(received).all(), "the samples hold NaN or infinity")
    require(sent.any() and received.any(), "the input or the output is all zeros")
    sent = sent / (level or rms(sent))
    delay = _delay(sent, received)
    count = min(len(sent) + min(delay, 0), len(received) - max(delay, 0))
    sent, received = sent[max(-delay, 0) :][:count], received[max(delay, 0) :][:count]
    pieces = cut(sent, received, 0)
    for piece in (*pieces[:1], *pieces[1:][-1:]):  # what came before and after is not known
        if len(piece.heard) > 2 * EDGE:
            pieces[pieces.index(piece)] = Piece(piece.sent[EDGE:-EDGE], piece.received[EDGE:-EDGE])
    if _is_steady(pieces):
        return Pairs([pieces], sample_rate_hz, steady=True)
    for piece in pieces:
        tones = fft.fft(piece.heard * piece.sent[EDGE:-EDGE].conj(), 8 * PIECE)
        piece.cycles = float(fft.fftfreq(len(tones))[np.abs(tones).argmax()])
    acquire(pieces)
    return Pairs([pieces], sample_rate_hz)


def rms(samples: ComplexArray) -> float:
    """Of those that are not silence."""
    return math.sqrt(np.sum(np.abs(samples) ** 2, dtype=float) / max(np.count_nonzero(samples), 1))


def _delay(sent: ComplexArray, received: ComplexArray) -> int:
    """In whole samples, by the envelopes, which no carrier offset changes."""
    early, late = (np.abs(each[: 16 * PIECE]) for each in (sent, received))
    match = signal.correlate(late - late.mean(), early - early.mean(), method="fft")
    return int(signal.correlation_lags(len(late), len(early))[match.argmax()])


def _is_steady(pieces: list[Piece]) -> bool:
    inputs = [each.sent[EDGE:-EDGE] for each in pieces]
    products = np.array([np.vdot(x, each.heard) for x, each in zip(inputs, pieces, strict=True)])
    energies = np.array([np.vdot(x, x).real for x in inputs])
    total = sum(np.vdot(each.heard, each.heard).real for each in pieces)
    with_one = total - abs(products.sum()) ** 2 / energies.sum()
    with_many = total - np.sum(np.abs(products) ** 2 / energies)
    return bool(with_one < total / 2 and with_many >= STEADY * with_one - 1e-9 * total)


def load_paired(path: Path) -> tuple[ComplexArray, ComplexArray]:
    """The input and the output in an `.npy` file: two complex rows, or two columns."""
    require(path.is_file(), f"no file {path}: check its name")
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"cannot read {path} as a NumPy array ({error}): save it with numpy.save") from error
    require(
        isinstance(array, np.ndarray) and array.dtype.kind == "c" and array.ndim == 2 and 2 in array.shape,
        f"{path} holds no paired samples: save numpy.stack([input, output]), of complex samples",
    )
    sent, received = array if len(array) == 2 else array.T
    return sent[:MAX_SAMPLES], received[:MAX_SAMPLES]


class Frame(NamedTuple):
    """A received burst, and its samples as they were sent, at a nominal power of 1."""

    burst: Burst
    samples: ComplexArray
    offset: int  # of the burst's position within the samples


def from_recording(
    recording: Recording,
    model: Model = None,
    symbol_rate_hz: float | None = None,
    frequency_hz: float | None = None,
) -> Pairs:
    """A codec's bursts whose truth is annotated. The arguments are those of `measurements.receive`."""
    codec = open_codec(model or model_for(None, recording))
    waveform = codec.waveform
    known = (
        (burst, truth)
        for truth, burst in measure(recording, symbol_rate_hz, frequency_hz, codec)
        if burst and burst.fingerprint == codec.fingerprint and truth.numbers
    )
    rate_hz = waveform.sample_rate_hz(symbol_rate_of(recording, symbol_rate_hz, waveform))
    frames = []
    for burst, truth in spread(known, waveform):
        items = annotated_items(codec, truth)
        if items is None or burst.lost_parts:
            continue
        payload, _ = codec.encode(items)
        if len(payload) != len(burst.payload):
            continue
        interval_s = burst.interval_s if isinstance(burst, ScheduledBurst) else 0.0
        framer = waveform.framer(DEFAULT_LEVEL_DBFS, burst.run, interval_s, rate_hz)
        framer.count = burst.number
        offset = framer.place(len(payload)).offset
        samples = framer.frame(payload, burst.fingerprint) / 10 ** (DEFAULT_LEVEL_DBFS / 20)
        frames.append(Frame(burst, samples, offset))
    return from_frames(recording, waveform, frames, symbol_rate_hz, frequency_hz)


def spread(bursts: Iterable[tuple[Burst, T]], waveform: Waveform) -> list[tuple[Burst, T]]:
    """As many bursts as the limits allow, evenly from a whole recording, each with what came beside it."""
    chosen: list[tuple[Burst, T]] = []
    stride, samples = 1, 0
    for index, (burst, beside) in enumerate(bursts):
        if index % stride:
            continue
        chosen.append((burst, beside))
        samples += waveform.span_samples(len(burst.payload))
        if len(chosen) > MAX_BURSTS or (samples > MAX_SAMPLES and len(chosen) >= MIN_KEPT):
            chosen, stride = chosen[::2], 2 * stride
            samples = sum(waveform.span_samples(len(each.payload)) for each, _ in chosen)
    return chosen


def from_frames(
    recording: Recording,
    waveform: Waveform,
    frames: Sequence[Frame],
    symbol_rate_hz: float | None = None,
    frequency_hz: float | None = None,
) -> Pairs:
    """Each frame beside the recording's samples at its burst's position."""
    require(
        frames,
        f"{recording.path} holds no received burst with what was sent in it: record with "
        "`link receive --truth` or with Air, and check --model",
    )
    symbol_rate_hz = symbol_rate_of(recording, symbol_rate_hz, waveform)
    rate_hz = waveform.sample_rate_hz(symbol_rate_hz)
    longest = 2 * MAX_SAMPLES // MIN_KEPT
    starts = [frame.burst.position - frame.offset for frame in frames]
    spans = [
        (start - MARGIN, start + min(len(frame.samples), longest) + MARGIN)
        for frame, start in zip(frames, starts, strict=True)
    ]
    chunks = (chunk.samples for chunk in replay(recording, symbol_rate_hz, frequency_hz, waveform=waveform))
    bursts = []
    for frame, received in zip(frames, _gather(chunks, spans), strict=True):
        if np.isfinite(received).all():
            bursts.append(cut(frame.samples[:longest], received, MARGIN, frame.burst.cfo_hz / rate_hz))
            acquire(bursts[-1])
    floors_dbfs = [frame.burst.noise_dbfs for frame in frames if frame.burst.noise_dbfs > SILENCE_DBFS]
    noise_power = (
        waveform.samples_per_symbol * 10 ** (float(np.median(floors_dbfs)) / 10) if floors_dbfs else None
    )
    return Pairs(bursts, rate_hz, waveform=waveform, noise_power=noise_power)


def _gather(chunks: Iterable[ComplexArray], spans: list[tuple[int, int]]) -> list[ComplexArray]:
    """The samples [start, stop) of each span, with zeros beyond the stream's ends."""
    found = [np.zeros(stop - start, complex) for start, stop in spans]
    starts, stops = np.array(spans).T
    position = 0
    for chunk in chunks:
        end = position + len(chunk)
        for index in np.flatnonzero((starts < end) & (stops > position)):
            first, last = max(starts[index], position), min(stops[index], end)
            found[index][first - starts[index] : last - starts[index]] = chunk[
                first - position : last - position
            ]
        position = end
    return found
