"""Replaying a recording as a waveform's receiver wants it: at its sample rate, with the signal at 0 Hz."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from semcom.array_types import ComplexArray
from semcom.errors import require
from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ
from semcom.modem.waveform import DEFAULT_WAVEFORM, Waveform, named, settings_in
from semcom.recording import fields, storage, tuner
from semcom.recording.reader import Recording
from semcom.recording.segments import Segment

PASSBAND = 0.9  # of a recording's sample rate: the resampler cuts into a wider signal
MAX_SAMPLES_PER_SYMBOL = 100_000
MAX_READ_BYTES = 1 << 22


@dataclass(frozen=True)
class Chunk:
    samples: ComplexArray  # complex64, full scale 1.0
    gap: bool  # it does not follow on from the chunk before
    source_sample: float  # where its first sample lies, in the file's own samples
    time_s: float  # of its first sample, since the recording began, with the losses that are known
    retuned: bool = False  # the gap is a change of frequency, at which nothing was lost


#: Segments with no gap between them, and how far the signal lies above their centre, in hertz.
Run = tuple[list[Segment], float]


def waveform_in(recording: Recording, given: str | Waveform | None = None) -> Waveform:
    """The caller's, else the one that the recording names, else the default."""
    own = str(recording.info.get("semcom:waveform") or DEFAULT_WAVEFORM)
    if given and given != own:
        return named(given)
    return named(own, **settings_in(recording.info, "semcom:"))


def symbol_rate_of(
    recording: Recording, given_hz: float | None = None, waveform: str | Waveform | None = None
) -> float:
    """The caller's, else the recording's, else that of the `waveform` at 1 MS/s.

    If the recording is too slow for that, it is the waveform's at the recording's own sample rate.
    """
    known_hz = recording.symbol_rate_hz if given_hz is None else given_hz
    if known_hz is not None:
        return known_hz
    waveform = waveform_in(recording, waveform)
    usual_hz = waveform.symbol_rate_hz(DEFAULT_SAMPLE_RATE_HZ)
    if recording.sample_rate_hz >= _least_rate_hz(usual_hz, waveform):
        return usual_hz
    return waveform.symbol_rate_hz(recording.sample_rate_hz)


def replay_rate_hz(recording: Recording, symbol_rate_hz: float, waveform: Waveform) -> float:
    """The waveform's sample rate, or the recording's own where only rounding parts them."""
    rate_hz = waveform.sample_rate_hz(symbol_rate_hz)
    is_own = math.isclose(rate_hz, recording.sample_rate_hz, rel_tol=1e-12)
    return recording.sample_rate_hz if is_own else rate_hz


def replay(
    recording: Recording,
    symbol_rate_hz: float,
    frequency_hz: float | None = None,
    chunk: int = 1 << 16,
    waveform: str | Waveform | None = None,
) -> Iterator[Chunk]:
    """The samples, resampled and shifted. What cannot be replayed is refused by this call, before the first.

    Args:
        recording: As `open_recording` gives it.
        symbol_rate_hz: Of the signal.
        frequency_hz: Is brought to 0 Hz. It defaults to the recording's carrier, if that is known.
        chunk: The most samples in each piece.
        waveform: Gives the samples in a symbol, and the bandwidth. By default it is the one that the
            recording names, or else the burst waveform, which has 2.

    Yields:
        `samples` (complex64, full scale 1.0), `gap` (whether some were lost before them), and the
        `source_sample` and `time_s` of the first.

    >>> from semcom.recording import open_recording, replay
    >>> recording = open_recording("captures/simulated-clean.sigmf-meta")
    >>> next(replay(recording, symbol_rate_hz=500e3)).time_s
    0.0
    """
    waveform = waveform_in(recording, waveform)
    with storage.reading(recording.path):
        symbol_rate_hz = fields.rate(symbol_rate_hz, "the symbol rate")
        require(chunk >= 1, f"a chunk of {chunk} samples is empty: ask for 1 or more")
        _require_rate(recording.sample_rate_hz, symbol_rate_hz, waveform)
        rate_hz = replay_rate_hz(recording, symbol_rate_hz, waveform)
        frequency_hz = fields.frequency(frequency_hz, "the frequency")
        runs = _tuned_runs(recording, waveform.bandwidth_hz(rate_hz) / 2, frequency_hz)
    return _chunks(recording, runs, rate_hz, chunk)


def _least_rate_hz(symbol_rate_hz: float, waveform: Waveform) -> float:
    """Of a recording that holds the signal. At the waveform's own rate, nothing is resampled."""
    share = min(waveform.occupancy / PASSBAND, 1.0)
    return share * waveform.sample_rate_hz(symbol_rate_hz) * (1 - 1e-12)


def _require_rate(sample_rate_hz: float, symbol_rate_hz: float, waveform: Waveform) -> None:
    least_hz = _least_rate_hz(symbol_rate_hz, waveform)
    require(
        sample_rate_hz >= least_hz,
        f"its sample rate of {sample_rate_hz:.10g} S/s is too low to hold {symbol_rate_hz:.10g} Bd: "
        f"check both rates, or record at {least_hz:.10g} S/s or more",
    )
    require(
        sample_rate_hz <= MAX_SAMPLES_PER_SYMBOL * symbol_rate_hz,
        f"{sample_rate_hz:.10g} S/s at {symbol_rate_hz:.10g} Bd is over the limit of "
        f"{MAX_SAMPLES_PER_SYMBOL} samples per symbol: give both rates in hertz",
    )


def _tuned_runs(recording: Recording, half_width_hz: float, asked_hz: float | None) -> list[Run]:
    unbroken: list[list[Segment]] = []
    for segment in recording.segments:
        if segment.gap or not unbroken:
            unbroken.append([])
        unbroken[-1].append(segment)
    carrier_hz = recording.carrier_hz if asked_hz is None else asked_hz
    if carrier_hz is None or not unbroken:
        return [(segments, 0.0) for segments in unbroken]

    runs, found = [], False
    for segments in unbroken:
        offset_hz = carrier_hz - (segments[0].frequency_hz or 0.0)  # no centre means baseband
        if abs(offset_hz) + half_width_hz <= recording.sample_rate_hz / 2:
            runs.append((segments, offset_hz))
            found = True
        elif asked_hz is None:  # the radio was retuned away from the carrier: replay what it heard there
            runs.append((segments, 0.0))
    centre_hz, half_hz = recording.frequency_hz or 0.0, recording.sample_rate_hz / 2
    mend = "centre frequency" if recording.frequency_hz is None else "centre frequency and the signal's"
    require(
        found or (asked_hz is None and recording.frequency_hz is None),
        f"the signal at {carrier_hz:.12g} ± {half_width_hz:.10g} Hz is outside the "
        f"recorded band, {centre_hz - half_hz:.12g} to {centre_hz + half_hz:.12g} Hz: "
        f"give the recording's {mend}",
    )
    return runs


def _chunks(recording: Recording, runs: list[Run], rate_hz: float, chunk: int) -> Iterator[Chunk]:
    step = recording.sample_rate_hz / rate_hz
    gap = False
    with storage.reading(recording.path), recording.data.open() as stream:
        for segments, offset_hz in runs:
            blocks = _blocks(recording, stream, segments, math.ceil(chunk * step))
            if offset_hz:
                blocks = tuner.shifted(blocks, offset_hz / recording.sample_rate_hz)
            if step != 1:
                blocks = tuner.resampled(blocks, recording.sample_rate_hz, rate_hz)
            first, done = segments[0], 0
            for block in blocks:
                for start in range(0, len(block), chunk):
                    samples = block[start : start + chunk]
                    place = first.sample + done * step, first.time_s + done / rate_hz
                    yield Chunk(samples, gap, *place, retuned=gap and first.lost_samples == 0)
                    gap, done = False, done + len(samples)
            gap = True


def _blocks(
    recording: Recording, stream: IO[bytes], segments: list[Segment], most: int
) -> Iterator[ComplexArray]:
    frame_bytes = recording.channels * recording.datatype.sample_bytes
    most = min(most, MAX_READ_BYTES // frame_bytes)
    for segment in segments:
        stream.seek(segment.byte)
        for start in range(0, segment.length, most):
            size = min(most, segment.length - start) * frame_bytes
            data = np.empty(size, np.uint8).data
            read = stream.readinto(data)  # type: ignore[attr-defined]
            require(read == size, "its data has shrunk since it was opened: open it again")
            samples = recording.datatype.decode(data, recording.channels, recording.channel)
            yield samples.conj() if recording.inverted else samples
