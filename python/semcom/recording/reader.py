"""Opening a recording: its metadata checked, and laid over its data."""

import bisect
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from semcom.errors import InputError, require
from semcom.recording import annotation, datatypes, fields, full_scale, headers, items, journal, storage
from semcom.recording.annotation import Annotation
from semcom.recording.datatypes import Datatype
from semcom.recording.metadata import META
from semcom.recording.segments import Segment, capture_starts, first_index, lay_out

MAX_CHANNELS = 4096


@dataclass(frozen=True)
class Recording:
    """What `open_recording` found. It holds no open file: `replay` reads the samples."""

    path: Path
    sample_rate_hz: float
    symbol_rate_hz: float | None
    frequency_hz: float | None  # the centre of the first segment
    carrier_hz: float | None  # where the metadata says that the signal is
    samples: int
    datatype: Datatype
    channels: int
    channel: int
    info: dict[str, Any] = field(repr=False)  # SigMF's global object
    segments: list[Segment] = field(repr=False)
    annotations: list[Annotation] = field(repr=False)
    data: storage.Data = field(repr=False)
    inverted: bool = False  # its samples are conjugated as they are read
    warnings: tuple[str, ...] = ()  # there is one only if it holds less than was recorded


def open_recording(
    path: str | Path,
    *,
    datatype: str | None = None,
    sample_rate_hz: float | None = None,
    frequency_hz: float | None = None,
    channel: int = 0,
    invert: bool = False,
) -> Recording:
    """Opens SigMF, a file with a header of its own, or raw IQ. Arguments override or fill in the metadata.

    `frequency_hz` is the recording's centre. Segments after a retune keep their distance from it.
    `invert` undoes an inverted spectrum, which is what swapping I and Q gives.

    `datatype` is SigMF's, such as `ci16_le`, and `channel` counts from 0.

    Returns:
        A recording with its `sample_rate_hz`, the count of its `samples`, `segments`, `annotations`, `info`
        (SigMF's global object) and `warnings`. It holds no open file: `replay` reads the samples.

    >>> from semcom.recording import open_recording
    >>> len(open_recording("captures/simulated-clean.sigmf-meta").annotations)
    96
    """
    path = Path(path).expanduser()
    with storage.reading(path):
        document, data = storage.locate(path, raw=bool(datatype))
        lacks = "it has no SigMF metadata" if document is None else "its metadata has no {}"
        if document is None and not datatype:
            datatype = datatypes.NAMES.get(path.suffix[1:].lower())
        document = document or {"global": {}}
        info, captures = document["global"], fields.objects(document, "captures")

        datatype = datatype or info.get("core:datatype")
        require(datatype, f"{lacks.format('core:datatype')}: give its datatype, such as cf32, sc16 or cu8")
        kind = datatypes.stored_as(datatype, info)
        if sample_rate_hz is None:
            require(
                info.get("core:sample_rate") is not None,
                f"{lacks.format('core:sample_rate')}: give its sample rate",
            )
            sample_rate_hz = fields.rate(info["core:sample_rate"], "core:sample_rate")
        sample_rate_hz = fields.rate(sample_rate_hz, "the sample rate")
        symbol_rate_hz = info.get("semcom:symbol_rate")
        if symbol_rate_hz is not None:
            symbol_rate_hz = fields.rate(symbol_rate_hz, "semcom:symbol_rate")
        channels = _channels(info, channel)

        captures = _without_lo_offset(info, captures)
        segments = lay_out(info, captures, data.size, channels * kind.sample_bytes, sample_rate_hz)
        if "core:version" not in info:
            kind = full_scale.scaled(kind, data, segments, channels)
        described = segments[0].frequency_hz if segments else (captures or [{}])[0].get("core:frequency")
        centre_hz = fields.frequency(described, "core:frequency")
        if frequency_hz is not None:
            described_hz, centre_hz = centre_hz, fields.frequency(frequency_hz, "the centre frequency")
            segments = _centred(segments, described_hz, float(frequency_hz))
        samples = sum(segment.length for segment in segments)
        annotations = _annotations(document, segments)
        whole = [each for each in annotations if each.lies_within(samples)]
        beyond = [
            each.sample + each.length - samples for each in annotations if not each.lies_within(samples)
        ]
        missing = fields.count(info.get(fields.MISSING_BYTES, 0), fields.MISSING_BYTES)
        missing = max(-(-missing // (channels * kind.sample_bytes)), _described(document) - samples, *beyond)
        return Recording(
            path=path,
            sample_rate_hz=sample_rate_hz,
            symbol_rate_hz=symbol_rate_hz,
            frequency_hz=centre_hz,
            carrier_hz=fields.frequency(info.get("semcom:frequency"), "semcom:frequency"),
            samples=samples,
            datatype=kind,
            channels=channels,
            channel=int(channel),
            info=info,
            segments=segments,
            annotations=items.attach(path, whole),
            data=data,
            inverted=invert,
            warnings=_shortfall(path, info, missing, len(beyond)),
        )


def bare_datatype(path: str | Path) -> str | None:
    """`cf32`, which a File Sink writes, if neither metadata nor the suffix gives a file's datatype."""
    path = Path(path).expanduser()
    named = ".sigmf" in path.name.lower() or path.suffix[1:].lower() in datatypes.NAMES
    if named or not path.is_file() or Path(f"{path}{META}").exists():
        return None
    with storage.reading(path):
        return None if headers.kind_of(path) else "cf32"


def _without_lo_offset(info: dict[str, Any], captures: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first release stored a Soapy radio's LO as the centre, though it had shifted the samples back."""
    source, carrier_hz = info.get("semcom:source"), info.get("semcom:frequency")
    if fields.SAMPLES in info or not (captures and isinstance(source, dict)):
        return captures
    with suppress(TypeError, KeyError):
        offset_hz = source["lo_offset_hz"]
        if abs(captures[0]["core:frequency"] - offset_hz - carrier_hz) < abs(offset_hz) / 2:
            return [each | {"core:frequency": each["core:frequency"] - offset_hz} for each in captures]
    return captures


def _described(document: dict[str, Any]) -> int:
    """The samples that the data must have, by its stated length, its captures and others' annotations."""
    info, captures = document["global"], fields.objects(document, "captures")
    starts = capture_starts(captures)
    ends = [
        start + fields.count(each.get("core:length") or 0, "core:length")
        for start, each in zip(starts, captures, strict=True)
    ]
    for item in fields.objects(document, "annotations", Annotation):
        if isinstance(item, dict):
            with suppress(InputError):  # its start only: a recorder may be stopped inside a burst
                ends.append(fields.count(item.get("core:sample_start"), "core:sample_start"))
    stated = fields.count(info.get(fields.SAMPLES) or 0, fields.SAMPLES)
    return max(stated, max(ends, default=0) - first_index(info, starts))


def _shortfall(path: Path, info: dict[str, Any], samples: int, bursts: int) -> tuple[str, ...]:
    if info.get(journal.UNFINISHED):
        return (f"{path} was not finished by its writer: it replays as far as it was written",)
    if samples <= 0:
        return ()
    annotated = f" and {bursts:,} annotated bursts" if bursts else ""
    return (f"{path}: the data ends early, by at least {samples:,} samples{annotated}",)


def _channels(info: dict[str, Any], channel: int) -> int:
    channels = info.get("core:num_channels")
    channels = 1 if channels is None else fields.count(channels, "core:num_channels")
    require(1 <= channels <= MAX_CHANNELS, f"core:num_channels is {channels}: it must be 1 to {MAX_CHANNELS}")
    choice = f"one from 0 to {channels - 1}" if channels > 1 else "channel 0"
    require(fields.count(channel, "the channel") < channels, f"it has no channel {channel}: choose {choice}")
    return channels


def _centred(segments: list[Segment], described_hz: float | None, centre_hz: float) -> list[Segment]:
    """With the first at `centre_hz`, and any retune as far from it as the metadata says."""
    retunes_hz = (0.0 if described_hz is None else (s.frequency_hz or 0.0) - described_hz for s in segments)
    return [replace(s, frequency_hz=centre_hz + hz) for s, hz in zip(segments, retunes_hz, strict=True)]


def _annotations(document: dict[str, Any], segments: list[Segment]) -> list[Annotation]:
    info, captures = document["global"], fields.objects(document, "captures")
    listed = fields.objects(document, "annotations", Annotation)
    ours = [item for item in listed if isinstance(item, Annotation) or annotation.is_ours(item)]
    starts = [
        item.sample
        if isinstance(item, Annotation)
        else fields.count(item.get("core:sample_start"), "an annotation's core:sample_start")
        for item in ours
    ]
    origin = first_index(info, capture_starts(captures)) if captures else 0
    origin = origin or first_index(info, starts)
    ends = [segment.sample + segment.length for segment in segments] or [0]
    annotations = []
    for start, item in zip(starts, ours, strict=True):
        if (sample := start - origin) < 0:  # it belongs to an earlier file of a split recording
            continue
        if not isinstance(item, Annotation):  # it has no length, and runs to the end of its capture
            length = max(0, ends[min(bisect.bisect(ends, sample), len(ends) - 1)] - sample)
            item = annotation.from_sigmf(item, sample, length)
        elif origin:
            item = annotation.from_sigmf(annotation.to_sigmf(item), sample, item.length)
        annotations.append(item)
    return sorted(annotations, key=lambda each: each.sample)
