"""Live gaps: one number, or one JSON value, in each line or frame."""

import json
import math
from typing import Any

import numpy as np

from semcom.errors import require
from semcom.io.publisher import VERSION
from semcom.io.tables import units
from semcom.io.tables.names import ROLES, heading
from semcom.link.sources.feeds import Feed
from semcom.link.sources.gap_files import METRES_PER_UNIT, NO_GAP


def parse(text: bytes) -> list[float] | None:
    """`12.5`, `[12.5, 13]`, or either under `distance_m` in an object. None for anything else.

    `nan` and `null` give NaN.
    """
    try:
        values = [float(text)]
    except ValueError:
        try:
            value = json.loads(text)
            if isinstance(value, dict):
                value = value["distance_m"] if value.get("version", VERSION) == VERSION else []
            listed = value if isinstance(value, list) else [value]
            if not all(each is None or type(each) in (int, float) for each in listed):
                return None
            values = [math.nan if each is None else float(each) for each in listed]
        except (ValueError, KeyError, OverflowError, RecursionError):
            return None
    return values or None


class GapFeed(Feed):
    """Yields gaps in metres, from numbers in `unit`."""

    noun = "gap"

    def __init__(self, source: str, unit: str = "m") -> None:
        require(unit in METRES_PER_UNIT, f"no unit {unit!r}: choose {' or '.join(METRES_PER_UNIT)}")
        super().__init__(source)
        self._scale = METRES_PER_UNIT[unit]

    def parse(self, text: bytes) -> list[Any] | None:
        """A gap file's header is no gap, but its unit holds for the lines below."""
        if (values := parse(text)) is None:
            key, unit, _ = heading(text[:200].decode(errors="replace"))
            if ROLES["gap"](key) and unit in units.LENGTHS:
                self._scale = METRES_PER_UNIT.get(unit) or units.convert(np.ones(1), unit, "m").item()
        return [math.nan if value in NO_GAP else self._scale * value for value in values or ()] or None
