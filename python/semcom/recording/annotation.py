"""A burst's place in a recording and its truth, and their form in SigMF."""

import math
import zlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from semcom.errors import InputError
from semcom.recording import fields

COUNTS = ("run", "burst", "fingerprint")
TRUTH = (*COUNTS, "distances_m")
_PACK_FROM = 16  # distances in a burst


@dataclass(frozen=True, slots=True, init=False)
class Annotation:
    """`sample` and `length` are in the file's own samples, from 0 at the start of its data."""

    sample: int
    length: int
    run: int | None
    burst: int | None  # the transmitter's count
    fingerprint: int | None
    _distances_m: tuple[float, ...] | bytes | None  # packed if long: a campaign holds tens of millions

    def __init__(
        self,
        sample: int,
        length: int,
        run: int | None = None,
        burst: int | None = None,
        fingerprint: int | None = None,
        distances_m: Iterable[float] | None = None,
    ) -> None:
        values = (sample, length, run, burst, fingerprint)
        for name, value in zip(("sample", "length", *COUNTS), values, strict=True):
            absent = value is None and name in COUNTS
            object.__setattr__(self, name, None if absent else fields.count(value, f"an annotation's {name}"))
        object.__setattr__(self, "_distances_m", None if distances_m is None else self._packed(distances_m))

    @property
    def distances_m(self) -> tuple[float, ...] | None:
        """The messages sent, where they are known."""
        kept = self._distances_m
        return tuple(array("d", zlib.decompress(kept))) if isinstance(kept, bytes) else kept

    def _packed(self, distances_m: Any) -> tuple[float, ...] | bytes:
        try:
            values = tuple(map(float, distances_m))
            if math.isfinite(sum(values)) and not isinstance(distances_m, str | dict):
                return values if len(values) < _PACK_FROM else zlib.compress(array("d", values), 1)
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(
            f"distances_m of the annotation at sample {self.sample} must be a list of finite numbers"
        )


def to_sigmf(annotation: Annotation) -> dict[str, Any]:
    truth = {f"semcom:{name}": value for name in TRUTH if (value := getattr(annotation, name)) is not None}
    # A null count marks as ours an annotation that has no truth.
    return {
        "core:sample_start": annotation.sample,
        "core:sample_count": annotation.length,
        **(truth or {"semcom:burst": None}),
    }


def is_ours(item: dict[str, Any]) -> bool:
    return any(key.startswith("semcom:") for key in item)


def from_sigmf(item: dict[str, Any], sample: Any, length: Any) -> Annotation:
    return Annotation(sample, length, *(item.get(f"semcom:{name}") for name in TRUTH))


def compact(item: dict[str, Any]) -> "dict[str, Any] | Annotation":
    """For a JSON decoder: turns each whole annotation of ours into its far smaller form as it is read."""
    length = item.get("core:sample_count")
    return (
        from_sigmf(item, item.get("core:sample_start"), length)
        if length is not None and is_ours(item)
        else item
    )
