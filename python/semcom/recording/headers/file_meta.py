"""GNU Radio's File Meta Sink: a serialised PMT before each segment, or all of them in `NAME.hdr`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from semcom.errors import InputError, require
from semcom.io import serialised_pmt
from semcom.recording import fields
from semcom.recording.segments import GAP

HEADER_BYTES = 149  # then a dictionary of the other tags, up to the byte `strt`
MAX_EXTRA_BYTES = 1 << 20
#: `gr_file_types`, by number: the datatype, and the bytes of a complex sample.
DATATYPES = {0: ("ci8", 2), 1: ("ci16", 4), 2: ("ci32", 8), 5: ("cf32", 8), 6: ("cf64", 16)}
CLOCK_ERROR_S = 1e-9


def claims(path: Path, lead: bytes) -> bool:
    if _is_header(lead):
        data = path.with_suffix("")
        require(
            not (path.suffix == ".hdr" and data.is_file()),
            f"it is the detached header of a File Meta Sink: name {data.name}",
        )
        return True
    detached = Path(f"{path}.hdr")
    if not detached.is_file():
        return False
    with detached.open("rb") as file:
        return _is_header(file.read(HEADER_BYTES))


def _is_header(lead: bytes) -> bool:
    return serialised_pmt.is_pmt(lead) and b"\x02\0\x04strt" in lead[:HEADER_BYTES]


def read(path: Path) -> dict[str, Any]:
    size = path.stat().st_size
    with path.open("rb") as file:
        inline = _is_header(file.read(HEADER_BYTES))
    try:
        with (path if inline else Path(f"{path}.hdr")).open("rb") as file:
            return _described(_headers(file, size, inline), size, inline)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, OverflowError, StopIteration) as error:
        raise InputError(f"a header of its File Meta Sink is damaged ({error!r}): copy it again") from error


def _headers(file: IO[bytes], size: int, inline: bool) -> Iterator[dict[str, Any]]:
    """A sink that was killed leaves its last at 0 `bytes`, with the samples after it."""
    place = data = 0
    while len(fixed := file.read(HEADER_BYTES)) == HEADER_BYTES:
        header = serialised_pmt.loads(fixed)
        require(
            0 <= header["strt"] - HEADER_BYTES <= MAX_EXTRA_BYTES,
            "a File Meta header is damaged: copy it again",
        )
        with suppress(ValueError):  # no other tags, or some that are no plain numbers
            header = serialised_pmt.loads(file.read(header["strt"] - HEADER_BYTES)) | header
        data += header["strt"] if inline else 0
        if not header["bytes"] and not _is_header(file.read(HEADER_BYTES)):
            yield header | {"bytes": max(size - data, 0)}
            return
        yield header
        data += fields.count(header["bytes"], "a segment's length")
        place = min(data, size) if inline else place + header["strt"]
        file.seek(place)


def _described(headers: Iterator[dict[str, Any]], size: int, inline: bool) -> dict[str, Any]:
    first = next(headers)
    require(first["type"] in DATATYPES, "its File Meta Sink wrote long integers: record complex floats")
    require(first["cplx"], "its File Meta Sink wrote real values: set the sink to complex, and record IQ")
    (datatype, sample_bytes), captures = DATATYPES[first["type"]], list[dict[str, Any]]()
    sample = end = skipped = 0
    clock = _Clock()
    for header in (first, *headers):
        header_bytes = header["strt"] if inline else 0
        skipped += header_bytes
        end += header_bytes + header["bytes"]
        if length := header["bytes"] // sample_bytes:
            capture = {"core:sample_start": sample, "core:header_bytes": skipped}
            captures.append(capture | {"core:frequency": header.get("rx_freq")} | clock.place(header, length))
            sample, skipped = sample + length, 0
    info = {"core:datatype": datatype, "core:sample_rate": clock.rate_hz or first["rx_rate"]}
    info |= {"core:trailing_bytes": max(size - end + skipped, 0), fields.MISSING_BYTES: max(end - size, 0)}
    return {"global": info, "captures": captures}


class _Clock:
    """The sink repeats a time at any other tag, and adds a segment's length to it when one is full.
    Any other time is the radio's, and shows what was lost."""

    def __init__(self) -> None:
        self.rate_hz = 0.0
        self._index = self._length = self._origin_s = 0
        self._time_s = self._began_s = 0.0  # since `_origin_s`: of the last segment, and of index 0

    def place(self, header: dict[str, Any], length: int) -> dict[str, Any]:
        rate_hz, (seconds, fraction) = fields.rate(header["rx_rate"], "rx_rate"), header["rx_time"]
        if not self.rate_hz:
            self.rate_hz, self._origin_s, self._time_s, self._began_s = rate_hz, seconds, fraction, fraction
        require(abs(rate_hz / self.rate_hz - 1) < 1e-6, "its segments differ in rx_rate: record at one rate")
        time_s, lost = seconds - self._origin_s + fraction, 0
        step_s = time_s - self._time_s
        if min(abs(step_s), abs(step_s - self._length / rate_hz)) > CLOCK_ERROR_S:
            lost = round((time_s - self._began_s) * rate_hz) - self._index
        if lost < 0:
            self._began_s = time_s - self._index / rate_hz
        index = self._index + max(lost, 0)
        self._index, self._length, self._time_s = index + length, length, time_s
        return {"core:global_index": index, GAP: lost < 0}
