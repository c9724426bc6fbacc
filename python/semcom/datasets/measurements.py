"""Measurements as a flat table, a row per sample, and how they become a dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from semcom.antenna.codebook import MAX_BEAMS
from semcom.antenna.rates import OUTAGE
from semcom.array_types import FloatArray, IntArray
from semcom.datasets import crowds
from semcom.datasets.description import Description, write_description
from semcom.datasets.episode import UNKNOWN, Episode, Observed, Truth
from semcom.datasets.intake import Intake, Source
from semcom.datasets.writer import DatasetWriter, refuse_occupied
from semcom.errors import InputError, require
from semcom.io.files import atomic
from semcom.site.camera import Camera

SLOTS_AHEAD = 36
MAX_BOXES = 256  # in one frame
#: The dimensions of each array of `Measurements`.
NUMBERS = {"time_s": 1, "position_m": 2, "box": 2, "beam": 1, "power": 2, "blocked": 1, "blocked_ahead": 2}
Warn = Callable[[str], None]


@dataclass(frozen=True, eq=False)
class Measurements:
    """A beam table as arrays, for `write_measurements`.

    Every array and list has one entry per row. NaN marks a missing number, and None a missing picture.

    Args:
        time_s: (rows,). Without it the rows must be in time order.
        user: (rows,), by name or number.
        blocked: (rows,), 0 or 1.
        classes: The names of the values in `labels`.
        beams: The codebook's size, where there is no `power` to count.
        origin_deg: The latitude and longitude of x = y = 0.
        held_out: The test sequences of an official split.
    """

    sequence: Sequence[Any] | NDArray[Any]  #: each row's pass, by name or number
    time_s: FloatArray | None = None
    user: Sequence[Any] | NDArray[Any] | None = None
    position_m: FloatArray | None = None  #: (rows, 2 or 3)
    box: FloatArray | None = None  #: (rows, 4), in the first camera. Repeat a row for each further box
    beam: FloatArray | IntArray | None = None  #: from 0, or OUTAGE; if missing, the best of a whole `power`
    power: FloatArray | None = None  #: (rows, beams), linear
    blocked: FloatArray | IntArray | None = None
    images: Mapping[str, Sequence[Source]] = field(default_factory=dict)  #: by camera, paths or RGB arrays
    labels: Mapping[str, Sequence[Source]] = field(default_factory=dict)  #: paths, class maps or masks
    classes: Sequence[str] = ()
    beams: int | None = None
    origin_deg: tuple[float, float] | None = None
    blocked_ahead: FloatArray | IntArray | None = None  #: (rows, slots); by default from later `blocked`
    validation: Sequence[Any] = ()  #: the sequences of an official split
    held_out: Sequence[Any] = ()
    simulated: bool = False  #: so that no figure from it passes for measured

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


def write_measurements(
    folder: str | Path,
    table: Measurements,
    overwrite: bool = False,
    command: str = "",
    warn: Warn = warn_in_python,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Makes a dataset, whole or not at all. Picture files that cannot be read are named and left out.

    >>> import numpy as np
    >>> from semcom.datasets import Measurements, write_measurements
    >>> position_m, beam = np.array([[-5.0, 10.0], [5.0, 10.0]]), np.array([20, 44])
    >>> table = Measurements(sequence=[0, 0], position_m=position_m, beam=beam, beams=64)
    >>> write_measurements("two-rows", table)
    """
    folder = Path(folder).expanduser().resolve()
    refuse_occupied(folder, overwrite)
    table, source_rows, boxes = _merged(table)
    names, sequence = _numbered(table.sequence)
    held_out, validation = (
        np.flatnonzero(np.isin(names, list(map(str, part)))).tolist()
        for part in (table.held_out, table.validation)
    )
    users, user = _numbered(np.zeros(len(sequence), int) if table.user is None else table.user)
    order = np.lexsort((sequence,) if table.time_s is None else (table.time_s, sequence))
    passes = np.split(order, np.flatnonzero(np.diff(sequence[order])) + 1)
    beam = _best_beams(table)
    if table.power is not None and beam is not None:
        partial = np.isnan(table.power).any(1) & ~np.isnan(table.power).all(1) & (beam == UNKNOWN)
        if partial.any():
            warn(
                f"{partial.sum():,} of {len(beam):,} rows lack some powers, so their best beam is not known: "
                "give it in a column `beam` if you know it"
            )
    cameras = list(dict.fromkeys([*table.images, *table.labels])) or ["camera"] * (table.box is not None)
    description = Description(
        names,
        simulated=table.simulated,
        beams=table.beams or (None if beam is None else max(int(beam.max()) + 1, 1)),
        held_out=tuple(held_out),
        cameras=tuple(map(Camera, cameras)),
        users=() if table.user is None else users,
        slot_s=None if table.blocked is None else _usual_step_s(table),
        origin_deg=table.origin_deg,
        command=command,
        settings=dict(settings or {}) | ({"validation": validation} if validation else {}),
    )
    intake = Intake(cameras, table.classes)
    with atomic(folder) as staged:
        writer = DatasetWriter(staged, description)
        for index, rows in enumerate(tqdm(passes, "importing", unit="sequence", leave=False, disable=None)):
            observed = replace(_observed(table, rows, user[rows], intake), row=source_rows[rows])
            if boxes:
                found = crowds.by_frame([boxes[row] for row in rows], observed.frame)[:, None]
                others = np.full_like(found, np.nan).repeat(len(cameras) - 1, 1)
                observed = replace(observed, box=None, detections=np.concatenate([found, others], 1))
            writer.put(index, Episode(observed, _truth(table, rows, user[rows], beam, description.slot_s)))
        write_description(staged, replace(description, **intake.findings()))
    intake.unread.report(warn)


def strongest(power: FloatArray) -> IntArray:
    """The beam of highest power in each row, UNKNOWN where none has any."""
    known = np.nan_to_num(power)
    return np.where(known.any(1), known.argmax(1), UNKNOWN)


def _best_of(power: FloatArray) -> IntArray:
    """`strongest`, but UNKNOWN in a row that lacks a power: that beam may have been the best."""
    return np.where(np.isnan(power).any(1), UNKNOWN, strongest(power))


def tracks(table: Measurements) -> list[IntArray]:
    """The rows of each user in each pass, in time order."""
    keys = [_numbered(each)[1] for each in (table.user, table.sequence) if each is not None]
    order = np.lexsort(keys if table.time_s is None else [table.time_s, *keys])
    return np.split(order, np.flatnonzero(np.diff(np.array(keys)[:, order]).any(0)) + 1)


def _merged(table: Measurements) -> tuple[Measurements, IntArray, list[FloatArray]]:
    """A row for each user and instant, where it came from and, if any has several, the boxes of each."""
    rows = np.arange(len(table.sequence))
    if table.box is None:
        return table, rows, []
    numbers = {name: values for name in NUMBERS if (values := getattr(table, name)) is not None}
    measured = np.column_stack(
        [0 * rows, *(v for name, v in numbers.items() if name not in ("time_s", "box"))]
    )
    pictures = [*table.images.values(), *table.labels.values()]
    first = crowds.first_rows(tracks(table), table.time_s, table.box, measured, table.power, pictures)
    kept, counts = np.unique(first, return_counts=True)
    if len(kept) == len(rows):
        return table, rows, []
    require(counts.max() <= MAX_BOXES, f"a frame has {counts.max()} boxes: keep the best {MAX_BOXES}")
    groups = np.split(np.argsort(first, kind="stable"), np.cumsum(counts)[:-1])

    def given(column: Any) -> list[Any]:
        return [next((column[row] for row in group if column[row] is not None), None) for group in groups]

    merged = replace(
        table,
        sequence=given(table.sequence),
        user=None if table.user is None else given(table.user),
        images={name: given(column) for name, column in table.images.items()},
        labels={name: given(column) for name, column in table.labels.items()},
        **{name: crowds.filled(values, first) for name, values in numbers.items()},  # type: ignore[arg-type]
    )
    return merged, kept, [np.clip(table.box[group], 0, 1) for group in groups]


def _numbered(values: Sequence[Any] | NDArray[Any]) -> tuple[tuple[str, ...], IntArray]:
    """The distinct values in order of first appearance, and each row's index among them."""
    indices: dict[str, int] = {}
    numbers = np.array([indices.setdefault(str(value), len(indices)) for value in values])
    return tuple(indices), numbers


def _best_beams(table: Measurements) -> IntArray | None:
    measured = None if table.power is None else _best_of(table.power)
    if table.beam is None:
        return measured
    return np.where(np.isnan(table.beam), UNKNOWN if measured is None else measured, table.beam).astype(int)


def _observed(table: Measurements, rows: IntArray, user: IntArray, intake: Intake) -> Observed:
    frame = _frames(table, rows, user)
    firsts = rows[np.unique(frame, return_index=True)[1]]
    position, box = None, None
    if table.position_m is not None:
        position = np.full((len(rows), 3), np.nan)
        position[:, : table.position_m.shape[1]] = table.position_m[rows]
        position[np.isnan(position[:, :2]).any(1)] = np.nan
    if table.box is not None:
        box = np.full((len(rows), len(intake.cameras), 4), np.nan)
        box[:, 0] = np.clip(table.box[rows], 0, 1)
        box[np.isnan(box).any(2)] = np.nan
    times = None if table.time_s is None else table.time_s[firsts]
    images = intake.encoded(table.images, firsts, labels=False)
    labels = intake.encoded(table.labels, firsts, labels=True)
    return Observed(frame, times, user, rows, position, box, images, labels)


def _frames(table: Measurements, rows: IntArray, user: IntArray) -> IntArray:
    """Rows of different users share a frame while their time and pictures are the same."""
    columns = [*table.images.values(), *table.labels.values()]

    def same(a: int, b: int) -> bool:
        at_once = table.time_s is None or table.time_s[a] == table.time_s[b]
        return at_once and all(np.array_equal(column[a], column[b]) for column in columns)  # type: ignore[arg-type]

    frame = np.zeros(len(rows), int)
    present = {user[0]}
    for n in range(1, len(rows)):
        shared = user[n] not in present and same(rows[n - 1], rows[n])
        frame[n] = frame[n - 1] + (not shared)
        if not shared:
            present.clear()
        present.add(user[n])
    return frame


def _truth(
    table: Measurements, rows: IntArray, user: IntArray, beam: IntArray | None, slot_s: float | None
) -> Truth:
    truth = Truth(
        beam=None if beam is None else beam[rows], power=None if table.power is None else table.power[rows]
    )
    if table.blocked is None:
        return truth
    blocked = np.nan_to_num(table.blocked[rows], nan=UNKNOWN).astype(np.int8)
    if table.blocked_ahead is not None:
        given = np.nan_to_num(table.blocked_ahead[rows], nan=UNKNOWN).astype(np.int8)
        return replace(truth, blocked=blocked, blocked_ahead=given)
    time_s = None if table.time_s is None else table.time_s[rows]
    return replace(truth, blocked=blocked, blocked_ahead=states_ahead(blocked, user, time_s, slot_s))


def states_ahead(
    blocked: IntArray, user: IntArray, time_s: FloatArray | None, slot_s: float | None
) -> IntArray:
    """For each row of one sequence, its user's `blocked` in each of the next SLOTS_AHEAD slots."""
    ahead = np.full((len(blocked), SLOTS_AHEAD), UNKNOWN, np.int8)
    for who in np.unique(user):
        own = np.flatnonzero(user == who)
        slot = np.arange(len(own)) if time_s is None or not slot_s else time_s[own] / slot_s
        wanted = slot[:, None] + np.arange(1, SLOTS_AHEAD + 1)
        nearest = np.searchsorted((slot[1:] + slot[:-1]) / 2, wanted)
        ahead[own] = np.where(np.abs(slot[nearest] - wanted) <= 0.5, blocked[own][nearest], UNKNOWN)
    return ahead


def _usual_step_s(table: Measurements) -> float | None:
    """None where the clock is absent, or too coarse to tell one row from the next."""
    if table.time_s is None:
        return None
    steps = np.concatenate([np.diff(table.time_s[rows]) for rows in tracks(table)])
    return (round(float(np.median(steps)), 6) or None) if steps.size else None
