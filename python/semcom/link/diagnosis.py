"""Why a recording gave no burst: the likely causes, each tried on parts of it until one gives some."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from semcom.errors import InputError
from semcom.link.codecs.codec import DEFAULT_MODEL, Codec, open_codec
from semcom.link.measurements import has_burst
from semcom.modem.waveform import Waveform, named
from semcom.plugins import WAVEFORMS
from semcom.recording import Recording, replay, storage, symbol_rate_of
from semcom.recording.datatypes import Datatype
from semcom.recording.segments import Segment

PART_S, PART_SAMPLES = 0.25, (1 << 18, 1 << 21)  # long enough for a burst at the usual pace
PLACES = (0.0, 0.5)  # of the parts, as shares of the longest segment
DATATYPES = ("cf32", "cf64", "ci16", "ci8", "cu8", "ci32", "cu16", "cf32_be", "ci16_be", "cf64_be", "ci32_be")
SAMPLE_RATES_HZ = (1e6, 2e6, 2.048e6, 2.4e6, 2.5e6, 3e6, 3.2e6, 4e6, 5e6, 6e6, 8e6, 10e6, 20e6)
SYMBOL_RATES_HZ = (50e3, 100e3, 125e3, 250e3, 500e3, 1e6, 2e6, 2.5e6, 5e6)
MAX_CHANNELS = 8
BINS = 1024
SHIPPED = {"burst": DEFAULT_MODEL, "stream": "stream", "dot11": "dot11"}  # a model of each waveform


@dataclass(frozen=True)
class _Part(storage.Data):
    """In memory, since an archive is slow to seek in."""

    content: bytes = b""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        yield io.BytesIO(self.content)


@dataclass(frozen=True)
class _Trial:
    """A recording's settings, with what to tell the user if they are the right ones."""

    recording: Recording
    symbol_rate_hz: float
    frequency_hz: float | None
    waveform: Waveform
    advice: str = ""

    def with_recording(self, advice: str, **changes: object) -> "_Trial":
        return replace(self, advice=advice, recording=_laid_out(replace(self.recording, **changes)))  # type: ignore[arg-type]

    def works(self) -> bool:
        with suppress(InputError), np.errstate(all="ignore"):
            return has_burst(self.recording, self.waveform, self.symbol_rate_hz, self.frequency_hz)
        return False


def diagnose(
    recording: Recording, symbol_rate_hz: float, frequency_hz: float | None, codec: Codec
) -> str | None:
    """The cause and its remedy, in the options of `link receive`. None if nothing that was tried helps."""
    if not recording.samples:
        return "it holds no samples"
    for part in _parts(recording):
        given = _Trial(part, symbol_rate_hz, frequency_hz, codec.waveform)
        if given.works():
            continue
        for trial in _trials(given):
            if trial.works():
                return trial.advice
    return None


def _parts(recording: Recording) -> Iterator[Recording]:
    segment = max(recording.segments, key=lambda each: each.length)
    count = int(np.clip(PART_S * recording.sample_rate_hz, *PART_SAMPLES)) // min(recording.channels, 64)
    frame_bytes = recording.channels * recording.datatype.sample_bytes
    with storage.reading(recording.path), recording.data.open() as stream:
        for place in PLACES if segment.length > count else PLACES[:1]:
            first = int(place * segment.length) // 8 * 8  # a whole sample of any wider datatype too
            stream.seek(segment.byte + first * frame_bytes)
            content = stream.read(min(count, segment.length - first) * frame_bytes)
            data = _Part(recording.path, len(content), content=content)
            yield _laid_out(replace(recording, data=data, frequency_hz=segment.frequency_hz))


def _laid_out(recording: Recording) -> Recording:
    samples = recording.data.size // (recording.channels * recording.datatype.sample_bytes)
    return replace(
        recording, samples=samples, segments=[Segment(0, samples, recording.frequency_hz, False, 0, 0, 0)]
    )


def _trials(given: _Trial) -> Iterator[_Trial]:
    recording = given.recording
    advice = "its spectrum is inverted (I and Q are swapped): add --invert"
    advice = "its spectrum is not inverted: leave --invert out" if recording.inverted else advice
    mirrored = given.with_recording(advice, inverted=not recording.inverted)
    yield mirrored
    for datatype in map(Datatype.parse, DATATYPES):
        cause = f"its samples are not of the type {recording.datatype.name}"
        if datatype.name != recording.datatype.name:
            yield given.with_recording(f"{cause}: add --format {datatype.name}", datatype=datatype)
    for channel in set(range(min(recording.channels, MAX_CHANNELS))) - {recording.channel}:
        yield given.with_recording(
            f"the signal is on another channel: add --channel {channel}", channel=channel
        )
    yield from _other_waveforms(given)
    yield from _retuned(given)
    yield from _retuned(mirrored)
    yield from _other_rates(given)


def _other_waveforms(given: _Trial) -> Iterator[_Trial]:
    for name in WAVEFORMS.names():
        if name == given.waveform.name:
            continue
        try:
            waveform = open_codec(SHIPPED[name]).waveform if name in SHIPPED else named(name)
        except InputError:  # a plug-in that is broken is no cause
            continue
        symbol_rate_hz = given.symbol_rate_hz
        if waveform.samples_per_symbol != given.waveform.samples_per_symbol:
            symbol_rate_hz = symbol_rate_of(given.recording, None, waveform)
        if not waveform.numbered:  # another maker's signal is usually recorded at its own rate
            symbol_rate_hz = waveform.symbol_rate_hz(given.recording.sample_rate_hz)
        example = f", such as {SHIPPED[name]}" if name in SHIPPED else ""
        advice = f"it is in the {name} waveform: give the sender's --model{example}"
        yield replace(given, waveform=waveform, symbol_rate_hz=symbol_rate_hz, advice=advice)


def _other_rates(given: _Trial) -> Iterator[_Trial]:
    """Only their ratio shows, so either may be the wrong one."""
    rate_hz, symbol_rate_hz = given.recording.sample_rate_hz, given.symbol_rate_hz
    ratios = {given.waveform.samples_per_symbol, *(each / symbol_rate_hz for each in SAMPLE_RATES_HZ)}
    ratios |= {rate_hz / each for each in SYMBOL_RATES_HZ}
    for ratio in sorted(ratios - {rate_hz / symbol_rate_hz}):
        remedy = f"add --symbol-rate {rate_hz / ratio:.10g}, or --rate {symbol_rate_hz * ratio:.10g}"
        advice = f"it has {ratio:.6g} samples a symbol, not {rate_hz / symbol_rate_hz:.6g}: {remedy}"
        yield replace(given, symbol_rate_hz=rate_hz / ratio, advice=advice)


def _retuned(given: _Trial) -> Iterator[_Trial]:
    """To the centre, and to where a band of the signal's width holds the most power."""
    recording = replace(given.recording, carrier_hz=None)
    rate_hz, centre_hz = recording.sample_rate_hz, recording.frequency_hz
    waveform = given.waveform
    chunks = replay(recording, waveform.symbol_rate_hz(rate_hz), waveform=waveform)
    samples = np.concatenate([chunk.samples for chunk in chunks])
    half_width_hz = waveform.bandwidth_hz(waveform.sample_rate_hz(given.symbol_rate_hz)) / 2
    with np.errstate(all="ignore"):
        spectra = np.fft.fft(np.pad(samples, (0, -len(samples) % BINS)).reshape(-1, BINS))
        magnitude = np.sqrt(np.mean(np.abs(spectra) ** 2, axis=0))  # a DC spike weighs less than in power
        distance = np.abs(np.fft.fftfreq(BINS, 1 / rate_hz)) / half_width_hz
        shape = np.clip(0.963 - distance, 0, 0.444)  # flat, and then falling to nothing at the band's edge
        band = np.fft.ifft(np.fft.fft(magnitude) * np.fft.fft(shape)).real
    step_hz = 10.0 ** np.floor(np.log10(given.symbol_rate_hz / 50))
    strongest_hz = step_hz * round(np.fft.fftfreq(BINS, 1 / rate_hz)[np.argmax(band)] / step_hz)
    for offset_hz in dict.fromkeys((0.0, strongest_hz)):
        side = f"{abs(offset_hz):.10g} Hz {'above' if offset_hz > 0 else 'below'}" if offset_hz else "at"
        remedy = f"give --freq {centre_hz + offset_hz:.12g}" if centre_hz else "give its --centre, and --freq"
        advice = f"the signal lies {side} the recording's centre: {remedy}"
        advice = f"{given.advice}; and {advice}" if given.advice else advice
        yield replace(given, frequency_hz=(centre_hz or 0.0) + offset_hz, advice=advice)
