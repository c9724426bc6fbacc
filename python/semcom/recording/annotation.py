"""A burst's place in a recording and its truth, and their form in SigMF."""

import math
from dataclasses import dataclass
from typing import Any

from semcom.errors import InputError
from semcom.recording import fields

COUNTS = ("run", "burst", "fingerprint")
TRUTH = (*COUNTS, "distances_m")


@dataclass(frozen=True, slots=True)
class Annotation:
    """`sample` and `length` are in the file's own samples, from 0 at the start of its data."""

    sample: int
    length: int
    run: int | None = None
    burst: int | None = None  # the transmitter's count
    fingerprint: int | None = None
    distances_m: tuple[float, ...] | None = None  # the messages sent

    def __post_init__(self) -> None:
        for name in ("sample", "length", *(name for name in COUNTS if getattr(self, name) is not None)):
            object.__setattr__(self, name, fields.count(getattr(self, name), f"an annotation's {name}"))
        if self.distances_m is not None:
            object.__setattr__(self, "distances_m", self._checked(self.distances_m))

    def _checked(self, distances_m: Any) -> tuple[float, ...]:
        try:
            values = tuple(map(float, distances_m))
            if math.isfinite(sum(values)) and not isinstance(distances_m, str | dict):
                return values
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


def from_sigmf(item: dict[str, Any], sample: int, length: int) -> Annotation:
    """Takes the truth out of `item`, so that a long list is not held in memory twice."""
    return Annotation(sample, length, *(item.pop(f"semcom:{name}", None) for name in TRUTH))
