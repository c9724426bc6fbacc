"""Cutting a table of measurements into sequences, frames and samples, and writing them as a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray, IntArray
from semcom.datasets import crowds
from semcom.datasets.description import Description, write_description
from semcom.datasets.episode import UNKNOWN, Episode, Observed, Truth
from semcom.datasets.intake import Intake
from semcom.datasets.measurements import NUMBERS, Measurements, Warn, numbered, strongest, tracks
from semcom.datasets.writer import DatasetWriter, refuse_occupied
from semcom.errors import require
from semcom.io.files import atomic
from semcom.site.camera import Camera

SLOTS_AHEAD = 36
MAX_BOXES = 256  # in one frame


def write_measurements(
    folder: str | Path,
    table: Measurements,
    overwrite: bool = False,
    command: str = "",
    warn: Warn = warn_in_python,
    settings: Mapping[str, Any] | None = None,
    table_rows: IntArray | None = None,
) -> None:
    """Makes a dataset, whole or not at all. Picture files that cannot be read are named and left out.

    Args:
        folder: The dataset to write.
        table: Its rows.
        overwrite: Whether to replace a dataset that `folder` holds.
        command: Is stored with the dataset, to say what made it.
        warn: Is told of whatever is left out.
        settings: Anything else that made the data, as JSON.
        table_rows: Each row's number in the table that it came from, if that had more.

    >>> import numpy as np
    >>> from semcom.datasets import Measurements, write_measurements
    >>> position_m, beam = np.array([[-5.0, 10.0], [5.0, 10.0]]), np.array([20, 44])
    >>> table = Measurements(sequence=[0, 0], position_m=position_m, beam=beam, beams=64)
    >>> write_measurements("two-rows", table)
    """
    folder = Path(folder).expanduser().resolve()
    refuse_occupied(folder, overwrite)
    table, source_rows, boxes = _merged(table)
    if table_rows is not None:
        source_rows = table_rows[source_rows]
    names, sequence = numbered(table.sequence)
    held_out, validation = (
        np.flatnonzero(np.isin(names, list(map(str, part)))).tolist()
        for part in (table.held_out, table.validation)
    )
    users, user = numbered(np.zeros(len(sequence), int) if table.user is None else table.user)
    order = np.lexsort((sequence,) if table.time_s is None else (table.time_s, sequence))
    passes = np.split(order, np.flatnonzero(np.diff(sequence[order])) + 1)
    beam = _best_beams(table)
    if table.power is not None and beam is not None:
        _warn_of_partial_sweeps(table.power, beam, warn)
    cameras = list(dict.fromkeys([*table.images, *table.labels]))
    if not cameras and table.box is not None:
        cameras = ["camera"]
    beams = table.beams
    if not beams and beam is not None:
        beams = max(int(beam.max()) + 1, 1)
    description = Description(
        names,
        simulated=table.simulated,
        beams=beams or None,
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


def _warn_of_partial_sweeps(power: FloatArray, beam: IntArray, warn: Warn) -> None:
    partial = np.isnan(power).any(1) & ~np.isnan(power).all(1) & (beam == UNKNOWN)
    if partial.any():
        warn(
            f"{partial.sum():,} of {len(beam):,} rows lack some powers, so their best beam is not known: "
            "give it in a column `beam` if you know it"
        )


def _merged(table: Measurements) -> tuple[Measurements, IntArray, list[FloatArray]]:
    """A row for each user and instant, where it came from and, if any has several, the boxes of each."""
    rows = np.arange(len(table.sequence))
    if table.box is None:
        return table, rows, []
    numbers = {name: getattr(table, name) for name in NUMBERS if getattr(table, name) is not None}
    compared = [values for name, values in numbers.items() if name not in ("time_s", "box")]
    measured = np.column_stack([np.zeros(len(rows)), *compared])  # the zeros, in case there is nothing else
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


def _best_of(power: FloatArray) -> IntArray:
    """`strongest`, but UNKNOWN in a row that lacks a power: that beam may have been the best."""
    return np.where(np.isnan(power).any(1), UNKNOWN, strongest(power))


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
    features = None if table.features is None else table.features[rows]
    return Observed(frame, times, user, rows, position, box, images, labels, features=features)


def _frames(table: Measurements, rows: IntArray, user: IntArray) -> IntArray:
    """Rows of different users share a frame while their time and pictures are the same."""
    columns = [*table.images.values(), *table.labels.values()]

    def same(a: int, b: int) -> bool:
        at_once = table.time_s is None or table.time_s[a] == table.time_s[b]
        return at_once and all(np.array_equal(column[a], column[b]) for column in columns)  # type: ignore[arg-type]

    frame = np.zeros(len(rows), int)
    present = {user[0]}
    for n in range(1, len(rows)):
        if user[n] not in present and same(rows[n - 1], rows[n]):
            frame[n] = frame[n - 1]
        else:
            frame[n] = frame[n - 1] + 1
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
    if not steps.size:
        return None
    return round(float(np.median(steps)), 6) or None
