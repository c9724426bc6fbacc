"""Measurements as a flat table, a row per sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom.beam.codebook import MAX_BEAMS
from semcom.beam.rates import OUTAGE
from semcom.datasets.episode import UNKNOWN
from semcom.datasets.intake import Source
from semcom.errors import InputError, require

#: The dimensions of each array of `Measurements`.
NUMBERS = {"time_s": 1, "position_m": 2, "box": 2, "beam": 1, "power": 2, "blocked": 1, "blocked_ahead": 2}
NUMBERS |= {"features": 2}
MAX_FEATURES = 4096
MAX_FEATURE = 1e30  # either way, so that single precision holds it
Warn = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Measurements:
    """A beam table as arrays, for `write_measurements`.

    Every array and list has one entry per row. NaN marks a missing number, and None a missing picture.

    Args:
        sequence: (rows,), each row's pass, by name or number.
        time_s: (rows,). Without it the rows must be in time order.
        user: (rows,), by name or number.
        position_m: (rows, 2 or 3), as the user reports it.
        box: (rows, 4), as x0, y0, x1, y1 from 0 to 1 in the first camera. Repeat a row for each further box.
        beam: (rows,), the best, counted from 0, or -1 for an outage. By default, that of a whole `power`.
        power: (rows, beams), linear.
        blocked: (rows,), 0 or 1.
        images: By the camera's name, a path or an RGB array for each row.
        labels: By the camera's name, a path, a map of classes or a mask for each row.
        classes: The names of the values in `labels`.
        beams: The codebook's size, where there is no `power` to count.
        origin_deg: The latitude and longitude of x = y = 0.
        blocked_ahead: (rows, slots), with column h for h + 1 slots later. By default, from later `blocked`.
        validation: The validation sequences of an official split.
        held_out: The test sequences of an official split.
        simulated: Set it so that no figure from these rows passes for measured.
        features: (rows, up to 4,096), any other sensor's numbers, in any units.
    """

    sequence: Sequence[Any] | NDArray[Any]
    time_s: FloatArray | None = None
    user: Sequence[Any] | NDArray[Any] | None = None
    position_m: FloatArray | None = None
    box: FloatArray | None = None
    beam: FloatArray | IntArray | None = None
    power: FloatArray | None = None
    blocked: FloatArray | IntArray | None = None
    images: Mapping[str, Sequence[Source]] = field(default_factory=dict)
    labels: Mapping[str, Sequence[Source]] = field(default_factory=dict)
    classes: Sequence[str] = ()
    beams: int | None = None
    origin_deg: tuple[float, float] | None = None
    blocked_ahead: FloatArray | IntArray | None = None
    validation: Sequence[Any] = ()
    held_out: Sequence[Any] = ()
    simulated: bool = False
    features: FloatArray | None = None

    def __post_init__(self) -> None:
        rows = len(self.sequence)
        require(rows, "there are no rows")
        for name, count in NUMBERS.items():
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name), np.float64)
                require(
                    values.ndim == count and len(values) == rows,
                    f"{name} has shape {values.shape}: give it {count} dimensions and {rows} rows",
                )
                if name == "box":  # detectors write four times 0, or -1, where they found nothing
                    values = np.where(np.isin(values, (0, -1)).all(1, keepdims=True), np.nan, values)
                object.__setattr__(self, name, None if np.isnan(values).all() else values)
        for listed in (self.user, *self.images.values(), *self.labels.values()):
            require(
                listed is None or len(listed) == rows, f"user, images and labels need {rows} entries each"
            )
        require(
            self.position_m is None or self.position_m.shape[1] in (2, 3), "a position is x, y or x, y, z"
        )
        require(self.box is None or self.box.shape[1] == 4, "a box is x0, y0, x1, y1")
        require(
            self.features is None or self.features.shape[1] <= MAX_FEATURES,
            f"a row has at most {MAX_FEATURES:,} features: reduce them first",
        )
        if self.power is not None:
            count = self.power.shape[1]
            require(self.beams in (None, count), f"there are powers of {count} beams, not of {self.beams}")
            object.__setattr__(self, "beams", count)
        for bad, cause in self._faults():
            if bad.any():
                raise RowError(int(np.argwhere(bad)[0, 0]), cause)

    def _faults(self) -> Iterator[tuple[NDArray[np.bool_], str]]:
        if self.time_s is not None:
            yield ~np.isfinite(self.time_s), "no time: give every row one, or none"
        if self.position_m is not None:
            yield np.isinf(self.position_m), "an infinite position: fix it"
        if self.box is not None:
            yield np.abs(self.box - 0.5) > 0.6, "a box outside 0 to 1: divide by the image's width and height"
            yield self.box[:, 2:] < self.box[:, :2], "a box that ends before it starts: give its two corners"
        if self.features is not None:
            yield np.abs(self.features) > MAX_FEATURE, "an infinite feature: fix it, or leave it empty"
        if self.power is not None:
            yield (self.power < 0) | (self.power > 1e38), "a power that is not linear: convert decibels first"
        if self.beam is not None:
            count = self.beams or MAX_BEAMS
            bad = (self.beam < OUTAGE) | (self.beam >= count) | (np.round(self.beam) != self.beam)
            yield (
                bad & ~np.isnan(self.beam),
                f"a beam that is not 0 to {count - 1}, or -1 for an outage: fix it",
            )
        for flags in (self.blocked, self.blocked_ahead):
            if flags is not None:
                yield ~np.isin(flags, (0, 1)) & ~np.isnan(flags), "blocked is not 0 or 1: fix it"


class RowError(InputError):
    """Lets the reader of a file name the line."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")
        self.row, self.cause = row, cause


def strongest(power: FloatArray) -> IntArray:
    """The beam of highest power in each row, UNKNOWN where none has any."""
    known = np.nan_to_num(power)
    return np.where(known.any(1), known.argmax(1), UNKNOWN)


def tracks(table: Measurements) -> list[IntArray]:
    """The rows of each user in each pass, in time order."""
    keys = [numbered(each)[1] for each in (table.user, table.sequence) if each is not None]
    order = np.lexsort(keys if table.time_s is None else [table.time_s, *keys])
    return np.split(order, np.flatnonzero(np.diff(np.array(keys)[:, order]).any(0)) + 1)


def numbered(values: Sequence[Any] | NDArray[Any]) -> tuple[tuple[str, ...], IntArray]:
    """The distinct values in order of first appearance, and each row's index among them."""
    indices: dict[str, int] = {}
    numbers = np.array([indices.setdefault(str(value), len(indices)) for value in values])
    return tuple(indices), numbers
