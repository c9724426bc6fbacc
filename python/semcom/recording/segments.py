"""From SigMF's captures to segments: where each lies in the data, and whether it follows on from the last."""

from dataclasses import dataclass
from typing import Any

from semcom.errors import require
from semcom.recording import fields

GAP = "semcom:gap"  # marks a discontinuity of unknown length
_OWN_RATE = "sdrangel:sample_rate"
CLOCK_JITTER_S = 0.1  # core:datetime is mostly the host's clock, so a smaller jump proves no loss


@dataclass(frozen=True, slots=True)
class Segment:
    """A capture that holds samples. `sample` and `length` are in the file's own samples."""

    sample: int
    length: int
    frequency_hz: float | None
    gap: bool  # samples were lost before it, or the radio was retuned
    lost_samples: int | None  # just before it; None if unknown
    time_s: float  # since the recording began, with the losses that are known
    byte: int  # where its samples start in the data


def first_index(info: dict[str, Any], starts: list[int]) -> int:
    """What to take off indices. SigMF counts from `core:offset`; some recorders count from 0 regardless."""
    offset = fields.count(info.get("core:offset") or 0, "core:offset")
    return offset if min(starts, default=offset) >= offset else 0


def capture_starts(captures: list[dict[str, Any]]) -> list[int]:
    starts, following = [], 0
    for capture in captures:
        # SDRangel gives each capture a length and no start.
        starts.append(fields.count(capture.get("core:sample_start", following), "core:sample_start"))
        following = starts[-1] + fields.count(capture.get("core:length") or 0, "core:length")
    return starts


def lay_out(
    info: dict[str, Any], captures: list[dict[str, Any]], size: int, frame_bytes: int, sample_rate_hz: float
) -> list[Segment]:
    """The segments of `size` bytes of data, in which a sample of every channel takes `frame_bytes`."""
    rates = {str(capture[_OWN_RATE]) for capture in captures if _OWN_RATE in capture}
    require(len(rates) < 2, f"its captures differ in {_OWN_RATE}: split it into recordings of one rate")
    size -= fields.count(info.get("core:trailing_bytes") or 0, "core:trailing_bytes")
    starts = capture_starts(captures)
    origin = first_index(info, starts)
    ordered = sorted(
        zip((start - origin for start in starts), captures, strict=True), key=lambda pair: pair[0]
    )
    if not ordered or ordered[0][0] > 0:
        ordered.insert(0, (0, {"core:frequency": ordered[0][1].get("core:frequency")} if ordered else {}))

    segments: list[Segment] = []
    stream = _Stream(sample_rate_hz, origin)
    headers = all_lost = 0
    frequency_hz = None
    losses: list[int | None] = []  # since the last capture that held samples
    for (start, capture), (end, _) in zip(ordered, [*ordered[1:], (1 << 64, {})], strict=True):
        headers += fields.count(capture.get("core:header_bytes") or 0, "core:header_bytes")
        if capture.get("core:frequency") is not None:
            frequency_hz = fields.frequency(capture["core:frequency"], "core:frequency")
        losses.append(stream.lost_before(start, capture))
        length = min(end, (size - headers) // frame_bytes) - start
        if length <= 0:
            continue
        if not segments:
            losses = []
        known = sum(filter(None, losses))
        all_lost += known
        lost = None if None in losses else known
        gap = bool(segments) and (lost != 0 or frequency_hz != segments[-1].frequency_hz)
        time_s = (start + all_lost) / sample_rate_hz
        segments.append(
            Segment(start, length, frequency_hz, gap, lost, time_s, headers + start * frame_bytes)
        )
        losses = []
    return segments


class _Stream:
    """Follows the radio's own count and clock from capture to capture."""

    def __init__(self, sample_rate_hz: float, origin: int) -> None:
        self._sample_rate_hz = sample_rate_hz
        self._lead = origin  # of core:global_index over the position in the data
        self._began_s: float | None = None  # the time of sample 0, by the last capture's clock
        self._coarse = False

    def lost_before(self, start: int, capture: dict[str, Any]) -> int | None:
        lost = self._lost_by_clock(start, capture.get("core:datetime"))
        if capture.get("core:global_index") is not None:
            lead = fields.count(capture["core:global_index"], "core:global_index") - start
            lost, self._lead = lead - self._lead, lead
        else:
            self._lead += lost
        return None if lost < 0 or capture.get(GAP) else lost

    def _lost_by_clock(self, start: int, datetime: Any) -> int:
        from sigmf.utils import parse_iso8601_datetime

        before_s, was_coarse = self._began_s, self._coarse
        try:
            self._began_s = parse_iso8601_datetime(datetime).timestamp() - start / self._sample_rate_hz
        except (TypeError, ValueError):  # absent, or in a recorder's own form
            self._began_s = None
            return 0
        self._coarse = "." not in datetime
        jump_s = 0.0 if before_s is None else self._began_s - before_s
        resolution_s = 1.0 if self._coarse or was_coarse else 0.0
        return round(jump_s * self._sample_rate_hz) if jump_s > CLOCK_JITTER_S + resolution_s else 0
