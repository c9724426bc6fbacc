"""The metadata of a recording that is being written."""

import json
from datetime import datetime, timezone
from typing import IO, Any

import numpy as np

from semcom.errors import InputError, require
from semcom.modem.waveform import Waveform
from semcom.recording import fields, metadata
from semcom.recording.annotation import Annotation, to_sigmf
from semcom.recording.segments import GAP

#: Keys that say how to read the data, and so are the writer's alone to set.
RESERVED = frozenset(
    {f"core:{key}" for key in ("datatype", "sample_rate", "version", "extensions", "num_channels", "offset")}
    | {"core:dataset", "core:trailing_bytes", "core:metadata_only", "core:sha512", "semcom:unfinished"}
    | {fields.SAMPLES}
)
UNIX_TIMES_S = (1e9, 1e10)  # a radio's clock outside this range counts from power-up, and gives no date


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not a JSON type")


_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode


class Draft:
    """Each method that adds to it returns the addition as JSON, for the journal."""

    def __init__(
        self, datatype: str, sample_rate_hz: float, frequency_hz: float | None, waveform: Waveform
    ) -> None:
        import sigmf

        self.waveform = waveform
        self._info: dict[str, Any] = {
            "core:datatype": datatype,
            "core:sample_rate": sample_rate_hz,
            "core:version": sigmf.__specification__,
            "core:recorder": "gr-semcom",
            "core:extensions": [metadata.EXTENSION],
        }
        self._captures: list[dict[str, Any]] = [{"core:sample_start": 0, "core:global_index": 0}]
        self._annotations: list[tuple[int, int, str]] = []  # start, end, JSON
        self._clock: tuple[int, float] | None = None  # the last global index with a time, and that time
        self.add_capture(0, frequency_hz, None, None)

    def update(self, extra: dict[str, Any]) -> str:
        from jsonschema import ValidationError
        from sigmf.validate import validate

        for key in extra:
            require(key not in RESERVED, f"{key} follows from how the recording is written: leave it out")
            require(
                str(key).startswith(("core:", "semcom:")), f"the key {key!r} must start with core: or semcom:"
            )
        try:
            text = _compact(extra)
            info = self._info | json.loads(text)
            validate({"global": info, "captures": [], "annotations": []})
        except ValidationError as error:
            raise InputError(
                f"{error.path[-1]} is not valid SigMF ({error.message}): fix its value"
            ) from error
        except (TypeError, ValueError) as error:
            raise InputError(
                f"metadata cannot be stored ({error}): give text, finite numbers or lists"
            ) from error
        for key, check in (("semcom:symbol_rate", fields.rate), ("semcom:frequency", fields.frequency)):
            if info.get(key) is not None:
                info[key] = check(info[key], key)
        self._info = info
        return text

    def add_capture(
        self, start: int, frequency_hz: float | None, lost: int | None, time_s: float | None
    ) -> str:
        last = self._captures[-1]
        again = last["core:sample_start"] == start
        index = last["core:global_index"] + start - last["core:sample_start"]
        if start == 0:
            lost = 0
        elif lost is None and time_s is not None and self._clock is not None:
            lost = self._clock[0] + round((time_s - self._clock[1]) * self._info["core:sample_rate"]) - index
        unknown = lost is None or not 0 <= lost < (1 << 63) - index
        capture = last if again else {key: last[key] for key in last.keys() & {"core:frequency"}}
        capture |= {"core:sample_start": start, "core:global_index": index + (0 if unknown else lost or 0)}
        if frequency_hz is not None:
            capture["core:frequency"] = frequency_hz
        if unknown:
            capture[GAP] = True
        if time_s is not None:
            self._clock = capture["core:global_index"], time_s
            capture["semcom:time_s"] = time_s
            if UNIX_TIMES_S[0] < time_s < UNIX_TIMES_S[1]:
                capture["core:datetime"] = (
                    f"{datetime.fromtimestamp(time_s, timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ}"
                )
        if not again:
            self._captures.append(capture)
        return _compact(capture)

    def add_annotation(self, annotation: Annotation) -> str:
        item = to_sigmf(annotation)
        carrier_hz, symbol_rate_hz = self._info.get("semcom:frequency"), self._info.get("semcom:symbol_rate")
        retuned = self._captures[-1].get("core:frequency") != self._captures[0].get("core:frequency")
        if carrier_hz is not None and symbol_rate_hz is not None and not retuned:  # lets viewers draw a box
            half_width_hz = self.waveform.bandwidth_hz(self.waveform.sample_rate_hz(symbol_rate_hz)) / 2
            item["core:freq_lower_edge"] = carrier_hz - half_width_hz
            item["core:freq_upper_edge"] = carrier_hz + half_width_hz
        text = _compact(item)
        self._annotations.append((annotation.sample, annotation.sample + annotation.length, text))
        return text

    def cut(self, samples: int) -> None:
        """Forgets the bursts that did not reach the disk whole."""
        self._annotations = [each for each in self._annotations if each[1] <= samples]

    def dump(self, file: IO[str], samples: int, extra: dict[str, Any]) -> None:
        """Writes SigMF for data of this length, with a line for each capture and annotation."""
        self._annotations.sort(key=lambda each: each[0])
        captures = (_compact(each) for each in self._captures if each["core:sample_start"] < max(samples, 1))
        file.write(f'{{\n"global": {json.dumps(self._info | extra, indent=2)}')
        annotations = (each[2] for each in self._annotations)
        for section, texts in (("captures", captures), ("annotations", annotations)):
            file.write(f',\n"{section}": [')
            file.writelines(f"{',' if number else ''}\n  {text}" for number, text in enumerate(texts))
            file.write("\n]")
        file.write("\n}\n")
