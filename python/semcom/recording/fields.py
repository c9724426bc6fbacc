"""Checked values of metadata keys, as loosely typed as recorders write them."""

import math
import reprlib
from typing import Any

from semcom.errors import InputError, require

MAX_HZ = 1e12  # SigMF's own limit on rates and frequencies
MISSING_BYTES = "semcom:missing_bytes"  # never stored: what a header promises beyond the end of its file
PLANAR = (
    "semcom:planar"  # never stored: the first byte, count and sample size of channels that lie end to end
)
SAMPLES = "semcom:samples"  # how many a finished recording of ours has


def _wrong(name: str, value: Any, wanted: str) -> InputError:
    return InputError(f"{name} is {reprlib.repr(value)}: it must be {wanted}")


def number(value: Any, name: str) -> float:
    try:
        if not isinstance(value, bool) and math.isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise _wrong(name, value, "a plain number, such as 2400000 or 2.4e6")


def count(value: Any, name: str) -> int:
    """Takes 2.497536E+6 too, which is how some recorders write an index."""
    try:
        whole = int(value)
        if not isinstance(value, bool) and 0 <= whole < 1 << 64 and float(whole) == float(value):
            return whole
    except (TypeError, ValueError, OverflowError):
        pass
    raise _wrong(name, value, "a whole number, 0 or more")


def frequency(value: Any, name: str) -> float | None:
    if value is None:
        return None
    hertz = number(value, name)
    if abs(hertz) > MAX_HZ:
        raise _wrong(name, value, f"in hertz, up to {MAX_HZ:g}")
    return hertz


def rate(value: Any, name: str) -> float:
    hertz = number(value, name)
    if not 1e-3 <= hertz <= MAX_HZ:
        raise _wrong(name, value, f"in hertz, from 0.001 to {MAX_HZ:g}")
    return hertz


def objects(metadata: dict[str, Any], section: str, *others: type) -> list[Any]:
    """The captures or the annotations, which recorders leave out when they have none."""
    items = metadata.get(section) or []
    require(
        isinstance(items, list) and all(isinstance(item, (dict, *others)) for item in items),
        f'"{section}" must be a list of objects: fix the metadata',
    )
    return items
