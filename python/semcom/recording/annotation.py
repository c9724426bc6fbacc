"""A burst's place in a recording and its truth, and their form in SigMF."""

import math
import sys
import zlib
from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from semcom.errors import InputError, require
from semcom.recording import fields

COUNTS = ("run", "burst", "fingerprint")
_FIRST_KEY = "distances_m"  # of the truth. It has its own argument and attribute, for released programs
_PACK_FROM = 16  # numbers in a burst's truth
TAIL_SAMPLES = 4
ITEMS = "items"
MAX_INLINE = 16  # more numbers than this under ITEMS are float32, and are not stored as JSON


def stored_truth(sent: Mapping[str, Any]) -> dict[str, Any]:
    """An annotation's keywords for the truth in a `sent` message: its items, or else its distances."""
    if ITEMS in sent:
        sides = [int(sent[key][0]) for key in ("height_px", "width_px") if key in sent]
        return {ITEMS: sent[ITEMS].ravel(), "sides_px": sides or None}
    return {_FIRST_KEY: sent.get("distance_m")}


@dataclass(frozen=True, slots=True, init=False)
class Annotation:
    """One burst of a recording, and what it carried.

    `sample` and `length` are in the file's own samples, from 0 at the start of its data.

    Its truth is one list of numbers, under whatever keyword the codec gives it. Pictures of any size also
    have the keyword `sides_px`.

    >>> from semcom.recording import Annotation
    >>> Annotation(sample=48, length=647, run=1, burst=0, distances_m=[12.0]).distances_m
    (12.0,)
    """

    sample: int
    length: int
    run: int | None
    burst: int | None  #: the transmitter's count
    fingerprint: int | None
    sides_px: tuple[int, ...] | None  #: the height and width of pictures whose model takes any size
    _key: str
    _truth: tuple[float, ...] | bytes | memoryview | None  # packed if long: a campaign holds tens of millions

    def __init__(
        self,
        sample: int,
        length: int,
        run: int | None = None,
        burst: int | None = None,
        fingerprint: int | None = None,
        distances_m: Iterable[float] | None = None,
        **truth: Any,
    ) -> None:
        sides = tuple(fields.count(each, "an annotation's side") for each in truth.pop("sides_px", ()) or ())
        require(not sides or (len(sides) == 2 and min(sides) > 0), f"{sides} are not a picture's two sides")
        object.__setattr__(self, "sides_px", sides or None)
        values = (sample, length, run, burst, fingerprint)
        for name, value in zip(("sample", "length", *COUNTS), values, strict=True):
            absent = value is None and name in COUNTS
            object.__setattr__(self, name, None if absent else fields.count(value, f"an annotation's {name}"))
        key, numbers = truth.popitem() if truth else (_FIRST_KEY, distances_m)
        object.__setattr__(self, "_key", sys.intern(key))
        object.__setattr__(self, "_truth", None if numbers is None else self._packed(numbers))

    def lies_within(self, samples: int) -> bool:
        """Whether data of this length holds the burst, but for the far end of its last pulse."""
        return self.sample + self.length <= samples + min(self.length, TAIL_SAMPLES)

    def truth(self, key: str) -> tuple[float, ...] | None:
        """The numbers under `key`, such as `items` for a model that sends no gaps."""
        kept = self._truth if key == self._key else None
        if isinstance(kept, memoryview):
            return tuple(kept.tolist())
        return tuple(array("d", zlib.decompress(kept))) if isinstance(kept, bytes) else kept

    @property
    def numbers(self) -> tuple[float, ...] | None:
        """What its burst carried, if that is known: its items, or else its distances."""
        return self.truth(ITEMS) or self.truth(_FIRST_KEY)

    @property
    def bulk(self) -> memoryview | None:
        """Its items, if they are too many for JSON."""
        return self._truth if isinstance(self._truth, memoryview) else None

    @property
    def distances_m(self) -> tuple[float, ...] | None:
        return self.truth(_FIRST_KEY)

    def _packed(self, numbers: Any) -> tuple[float, ...] | bytes | memoryview:
        try:
            if self._key == ITEMS and isinstance(numbers, np.ndarray) and numbers.size > MAX_INLINE:
                return np.ascontiguousarray(numbers, np.float32).ravel().data
            values = tuple(map(float, numbers))
            if math.isfinite(sum(values)) and not isinstance(numbers, str | dict):
                return values if len(values) < _PACK_FROM else zlib.compress(array("d", values), 1)
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(
            f"{self._key} of the annotation at sample {self.sample} must be a list of finite numbers"
        )


_ARGUMENTS = ("self", "sample", "length", *COUNTS, _FIRST_KEY, "sides_px")


def to_sigmf(annotation: Annotation) -> dict[str, Any]:
    values = {name: getattr(annotation, name) for name in COUNTS}
    values["sides_px"] = annotation.sides_px
    values[annotation._key] = annotation.truth(annotation._key)
    truth = {f"semcom:{name}": value for name, value in values.items() if value is not None}
    # A null count marks as ours an annotation that has no truth.
    return {
        "core:sample_start": annotation.sample,
        "core:sample_count": annotation.length,
        **(truth or {"semcom:burst": None}),
    }


def is_ours(item: dict[str, Any]) -> bool:
    return any(key.startswith("semcom:") for key in item)


def from_sigmf(item: dict[str, Any], sample: Any, length: Any) -> Annotation:
    run, burst, fingerprint, first = (item.get(f"semcom:{name}") for name in (*COUNTS, _FIRST_KEY))
    truth = {}
    if not first:
        for key, value in item.items():
            name = key.removeprefix("semcom:")
            if name != key and type(value) is list and name not in _ARGUMENTS:
                truth[name] = value
    sides = item.get("semcom:sides_px")
    require(isinstance(sides, list | tuple | None), f"an annotation's sides are a list, not {sides!r:.60}")
    return Annotation(sample, length, run, burst, fingerprint, first, sides_px=sides, **truth)


def compact(item: dict[str, Any]) -> "dict[str, Any] | Annotation":
    """For a JSON decoder: turns each whole annotation of ours into its far smaller form as it is read."""
    length = item.get("core:sample_count")
    if length is None or not is_ours(item):
        return item
    return from_sigmf(item, item.get("core:sample_start"), length)
