"""What GPS receivers say: NMEA sentences and gpsd's JSON, wherever they stand in other text or bytes."""

import json
import re
from datetime import timezone
from typing import Any

from semcom.errors import InputError, require
from semcom.io.messages import MAX_TIME_S, is_name, is_number
from semcom.positions.fixes import FirstFix, Fix, Origin, Place, User, from_degrees

#: A report that may hold a fix. It ends where its characters do, as before a phone's time stamp.
REPORT = re.compile(
    r"\$[A-Z]{2}(?:GGA|RMC|GLL|GNS),[0-9A-Za-z.,+ -]*(?:\*[0-9A-Fa-f]{2})?"
    r'|\{\s*"(?=[^{}$]{0,2000}(?:TPV|"mode)")[^{}$]*\}?'
)
#: Any report, also of satellites or devices.
SPOKEN = re.compile(r'\$[A-Z]{5},|"class"\s*:\s*"(?:TPV|SKY|VERSION|DEVICES?|WATCH)"')


def parse_report(report: str, origin_deg: Origin | FirstFix) -> Fix | None:
    """Of a match of `REPORT`. None if the receiver has no fix. GPS altitude is too coarse to be used."""
    return (_sentence if report[0] == "$" else _gpsd)(report, origin_deg)


class Repeats:
    """A receiver reports one fix several times, as GGA and as RMC, and not always with the same digits.

    A sentence that comes again with another position is a new fix, by a clock too coarse to show it.
    """

    def __init__(self) -> None:
        self._latest: dict[User, tuple[float | None, dict[str, Place]]] = {}

    def has(self, report: str, fix: Fix) -> bool:
        """Whether `fix`, which `report` gave, is the one before it again. To be asked of each in turn."""
        time_s, places = self._latest.get(fix.user, (None, {}))
        sentence = report.partition(",")[0]
        repeated = fix.time_s is not None and fix.time_s == time_s
        if repeated and report[0] == "$":
            repeated = places.get(sentence, fix.position_m)[:2] == fix.position_m[:2]
        self._latest[fix.user] = fix.time_s, (places if repeated else {}) | {sentence: fix.position_m}
        return repeated


def _sentence(text: str, origin_deg: Origin | FirstFix) -> Fix | None:
    """With the time of day."""
    import pynmea2

    try:
        sentence = pynmea2.parse(text.strip())
        if not _has_fix(sentence):
            return None
        if sentence.lat_dir not in ("N", "S") or sentence.lon_dir not in ("E", "W"):
            raise ValueError("no hemisphere")
        clock, degrees = sentence.timestamp, (sentence.latitude, sentence.longitude)
        time_s = 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6
    except pynmea2.SentenceTypeError:
        return None
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise InputError(f"a damaged NMEA sentence, {text[:40]!r}: check the baud rate") from error
    return Fix(time_s, 0, from_degrees(*degrees, origin_deg))


def _has_fix(sentence: Any) -> bool:
    """Since version 4.1 RMC mostly ends with V, for no integrity check, which pynmea2 takes for no fix."""
    fields = sentence.data
    if sentence.sentence_type == "GGA":
        return int(fields[5] or 0) in (1, 2, 3, 4, 5, 9)  # 9 is NovAtel's SBAS
    if sentence.sentence_type == "GNS":
        return bool(fields[5].strip("N"))
    return bool(sentence.status == "A" and getattr(sentence, "mode_indicator", "") != "N")


def _gpsd(text: str, origin_deg: Origin | FirstFix) -> Fix | None:
    """With Unix time, and the device as the user."""
    from dateutil.parser import isoparse

    try:
        report = json.loads(text)
        if str(report.get("class")).upper() != "TPV" or report.get("mode", 2) < 2 or "lat" not in report:
            return None
        time_s = report.get("time")
        if isinstance(time_s, str):
            moment = isoparse(time_s)
            time_s = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"a damaged report of gpsd, {text[:40]!r}: record it with gpspipe -w") from error
    require(
        is_number(report["lat"], -90, 90) and is_number(report.get("lon"), -180, 360),
        "a report of gpsd must have lat and lon in degrees",
    )
    return Fix(
        time_s if is_number(time_s, 0, MAX_TIME_S) else None,
        report["device"] if is_name(report.get("device")) else 0,
        from_degrees(report["lat"], report["lon"], origin_deg),
    )
