"""Calls in a SigMF recording: writing them, and answering them again from the samples. Needs no GNU Radio.

Each call has a capture of its own, and two annotations whose `semcom:burst` is its number. One holds its
symbols as items, and after them those that the receiver gave. The other, which is written last, holds the
numbers that `FIELDS` names and then its shape.
"""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from semcom.air.call import FINGERPRINT, Call, Format
from semcom.air.payload import Payload
from semcom.air.reception import WAYS, Conditions, Reception
from semcom.array_types import ComplexArray
from semcom.errors import InputError, require
from semcom.modem.waveform import Waveform, named, settings_in
from semcom.recording import Annotation, Recording, Writer, storage
from semcom.recording.annotation import ITEMS

VERSION = 1
KEY = "semcom:air"
FIELDS = (
    "first_burst",
    "scale",
    "is_complex",
    "snr_by",
    "requested_snr_db",
    "attainable",
    "added_variance",
    "noise_seed",
    "unit_dbfs",
)
SETTING = "min_snr_db"  # one more field, where the waveform has that setting
_CALL = "call"
_ROUNDING = 1e-8  # of a burst's power, or of its call's if that is more
_READ_SAMPLES = 1 << 18


def _fields(waveform: Waveform) -> tuple[str, ...]:
    return FIELDS if waveform.min_snr_db is None else (*FIELDS, SETTING)


class Recorder:
    """Keeps the samples that arrive during calls, and none between them."""

    def __init__(
        self,
        path: Path,
        form: Format,
        frequency_hz: float | None,
        skip_zeros: bool,
        simulated: bool,
        overwrite: bool,
    ) -> None:
        waveform = form.waveform
        self._lowest_db = waveform.min_snr_db
        self._fields = _fields(waveform)
        header = {
            "version": VERSION,
            "waveform": waveform.name,
            "run": form.run,
            "burst_symbols": form.burst_symbols,
            "scramble": form.scramble,
            "skip_zeros": skip_zeros,
            "call_fields": self._fields,
        }
        self.writer = Writer(
            path,
            form.sample_rate_hz,
            symbol_rate_hz=waveform.symbol_rate_hz(form.sample_rate_hz),
            frequency_hz=frequency_hz,
            description="Calls of Air through a simulated channel" if simulated else "Calls of Air",
            extra={KEY: header},
            waveform=waveform,
            overwrite=overwrite,
        )
        self._calls = 0

    def tap(self, call: Call) -> "Tap":
        setting_db = call.form.waveform.min_snr_db
        if setting_db is not None and self._lowest_db is not None and setting_db < self._lowest_db:
            self._lowest_db = setting_db  # with which any other reader finds all the bursts
            self.writer.update({"semcom:min_snr_db": setting_db})
        self.writer.new_segment()
        return Tap(call, self.writer)

    def note(self, first_sample: int, given: Payload, call: Call, conditions: Conditions) -> None:
        """After the call's last sample, and before any noise is added."""
        values = vars(conditions) | {
            "first_burst": call.first,
            "scale": given.scale,
            "is_complex": given.is_complex,
            "snr_by": WAYS.index(conditions.snr_by),
            "requested_snr_db": conditions.requested_snr_db or 0.0,
            SETTING: call.form.waveform.min_snr_db,
        }
        place = first_sample, self.writer.samples_written - first_sample, None, self._calls, FINGERPRINT
        if given.scale:
            symbols = np.concatenate([given.symbols, call.received])
            self.writer.annotate(Annotation(*place, items=symbols.view(np.float32)))
        self.writer.annotate(
            Annotation(*place, call=[*(values[name] for name in self._fields), *given.shape])
        )
        self._calls += 1


class Tap:
    """Stands for a call before the flowgraph, and writes what that hears."""

    def __init__(self, call: Call, writer: Writer) -> None:
        self._call, self._writer = call, writer

    @property
    def arrived(self) -> int:
        return self._call.arrived

    @property
    def complete(self) -> bool:
        return self._call.complete

    def hear(self, samples: ComplexArray) -> None:
        self._writer.write(samples)
        self._call.hear(samples)

    def flush(self) -> None:
        self._writer.new_segment()
        self._call.flush()


@dataclass(frozen=True)
class RecordedCall:
    """`given` has the recorded shape, as an array of 64-bit floats."""

    given: Payload
    received: ComplexArray
    conditions: Conditions
    form: Format
    first_burst: int
    samples: range


class Replay:
    """A recording's calls, in their order.

    Args:
        recording: One that `Air` made.
        tolerance: How far a symbol may lie from the recorded one, as a share of its size plus the RMS.

    Attributes:
        changed: How many calls gave other symbols than when they were recorded.
    """

    def __init__(self, recording: Recording, tolerance: float) -> None:
        self._recording, self._tolerance = recording, tolerance
        self.path = path = recording.path
        self.warnings = recording.warnings
        header = recording.info.get(KEY)
        if not isinstance(header, dict):
            raise InputError(f"{path} holds no calls: give a recording that Air made with `record`")
        require(header.get("version") == VERSION, f"the calls in {path} need a newer gr-semcom: upgrade it")
        try:
            self.skip_zeros = bool(header["skip_zeros"])
            settings = int(header["run"]), max(int(header["burst_symbols"]), 1), bool(header["scramble"])
            name = str(header["waveform"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{KEY} in {path} is damaged ({error}): copy the recording again") from error
        self.form = Format(
            named(name, **settings_in(recording.info, "semcom:")), recording.sample_rate_hz, *settings
        )
        self._fields = _fields(self.form.waveform)
        self._calls: dict[int | None, Annotation] = {}
        self._items: dict[int | None, Annotation] = {}
        for annotation in recording.annotations:
            is_call = annotation.truth(_CALL) is not None
            (self._calls if is_call else self._items)[annotation.burst] = annotation
        self.total = next(number for number in range(len(self._calls) + 1) if number not in self._calls)
        self.done = self.changed = 0

    def exchange(self, given: Payload, snr_db: float | None) -> Reception:
        """The next call's result. With no `snr_db`, any that was recorded will do."""
        require(
            self.done < self.total,
            f"{self.path} holds {self.total:,} calls, and this is one more: record the run again",
        )
        recorded = self._recorded(self.done)
        if difference := self._difference(recorded, given, snr_db):
            raise InputError(
                f"call {self.done + 1:,} is not the one in {self.path}, since {difference}: make the same "
                "calls in the same order, or record the run again"
            )
        same = replace(
            given, symbols=recorded.given.symbols, scale=recorded.given.scale, skip_zeros=self.skip_zeros
        )
        reception = self._receive(recorded, same)
        self.done += 1
        return reception

    def receptions(self) -> Iterator[Reception]:
        """Of all its calls, with what was recorded as sent."""
        for number in range(self.total):
            recorded = self._recorded(number)
            yield self._receive(recorded, recorded.given)

    def counts(self) -> dict[str, Any]:
        return {"calls_not_replayed": self.total - self.done, "calls_changed": self.changed}

    def _recorded(self, number: int) -> RecordedCall:
        note = self._calls[number]
        numbers = note.truth(_CALL) or ()
        values = dict(zip(self._fields, numbers, strict=False))
        require(
            len(values) == len(self._fields) and values["snr_by"] in range(len(WAYS)),
            f"call {number + 1:,} in {self.path} is damaged: copy the recording again",
        )
        shape, scale = tuple(map(int, numbers[len(values) :])), values["scale"]
        dtype = np.dtype(np.complex128 if values["is_complex"] else np.float64)
        count = math.prod(shape) if values["is_complex"] else (math.prod(shape) + 1) // 2
        symbols, received = np.split(
            self._symbols(number) if scale else np.zeros(count, np.complex64), [count]
        )
        snr_by = WAYS[int(values["snr_by"])]
        conditions = Conditions(
            values["requested_snr_db"] if snr_by else None,
            snr_by,
            bool(values["attainable"]),
            values["added_variance"],
            int(values["noise_seed"]),
            values["unit_dbfs"],
        )
        given = Payload(shape, dtype, symbols.astype(np.complex128) * scale, symbols, scale, self.skip_zeros)
        require(
            len(symbols) == count and len(received) == len(given.aired),
            f"{self.path} lacks what was sent in call {number + 1:,}: copy its .sigmf-items file with it",
        )
        return RecordedCall(
            given,
            received,
            conditions,
            self.form.with_setting(values[SETTING]) if SETTING in values else self.form,
            int(values["first_burst"]),
            range(note.sample, note.sample + note.length),
        )

    def _symbols(self, number: int) -> ComplexArray:
        note = self._items.get(number)
        parts = np.array((note.bulk or note.truth(ITEMS) or ()) if note else (), np.float32)
        return parts[: len(parts) // 2 * 2].view(np.complex64)

    def _difference(self, recorded: RecordedCall, given: Payload, snr_db: float | None) -> str | None:
        before, requested_db = recorded.given, recorded.conditions.requested_snr_db
        if given.shape != before.shape:
            return f"its shape is {given.shape}, not {before.shape}"
        if given.is_complex != before.is_complex:
            return "it is complex, not real" if given.is_complex else "it is real, not complex"
        rounding = 2 * float(np.finfo(given.dtype).eps) if given.dtype.kind in "fc" else 0.0
        share = max(self._tolerance, rounding, 1e-6)
        allowed_db = 20 * math.log10(1 + 2 * share)  # an SNR may have been worked out from the array's power
        if snr_db is not None and (requested_db is None or abs(snr_db - requested_db) > allowed_db):
            asked = "none" if requested_db is None else f"{requested_db:g} dB"
            return f"it asks for {snr_db:g} dB, where that one asked for {asked}"
        allowed = share * (np.abs(before.sent) + before.scale)
        if differing := np.count_nonzero(np.abs(given.sent - before.sent) > allowed):
            return f"{differing:,} of its {len(given.sent):,} symbols differ by more than `tolerance`"
        return None

    def _receive(self, recorded: RecordedCall, given: Payload) -> Reception:
        call, recording = Call(recorded.form, given.aired, recorded.first_burst), self._recording
        segments, size = recording.segments, recording.datatype.sample_bytes
        first, last = (
            bisect.bisect_left(segments, sample, key=lambda segment: segment.sample)
            for sample in (recorded.samples.start, recorded.samples.stop)
        )
        with storage.reading(self.path), recording.data.open() as stream:
            for segment in segments[first:last]:
                stream.seek(segment.byte)
                for start in range(0, segment.length, _READ_SAMPLES):
                    data = stream.read(size * min(_READ_SAMPLES, segment.length - start))
                    call.hear(recording.datatype.decode(memoryview(bytearray(data)), 1, 0))
                call.flush()
        for index in call.bursts:
            _undo_rounding(call.received[call.parts[index]], recorded.received[call.parts[index]])
        if not np.array_equal(call.received, recorded.received):
            self.changed += 1
        return Reception.of(given, call, recorded.conditions)


def _undo_rounding(received: ComplexArray, before: ComplexArray) -> None:
    """Takes a burst's recorded bits, if the receiver has just given the same symbols but for rounding.

    Its last bits differ between processors, and even between kernels just compiled and those from the cache.
    """
    if np.mean(np.abs(received - before) ** 2) <= _ROUNDING * max(np.mean(np.abs(before) ** 2), 1.0):
        received[:] = before
