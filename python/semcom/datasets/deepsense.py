"""A DeepSense 6G scenario as downloaded: an index, whose cells name a small file per row and sensor."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.datasets.columns import Columns, past_midnight
from semcom.datasets.deepsense_download import split_of
from semcom.datasets.deepsense_files import Files, steps_of
from semcom.datasets.measurements import NUMBERS, Measurements, RowError, Warn, strongest
from semcom.errors import require
from semcom.io.tables.times import stamps_s

BEAMS = 64
POWERS = ("unit1_pwr_60ghz", "unit1_pwr")
LABELS = ("unit1_beam_index", "unit1_beam", "best_beam", "beam_index")
PASS_GAP_S = 1.0
_NAMES_BOXES = re.compile(r"(^|_)(b?box(es)?|cent(er|re)s)(_|$)").search


def read_deepsense(
    indices: Sequence[Columns], warn: Warn, beams: int | None, classes: Sequence[str]
) -> Measurements:
    """One index, or those of a task's splits."""
    warnings: list[str] = []
    parts = [_read_index(columns, warnings.append, beams, classes) for columns in indices]
    for text in dict.fromkeys(warnings):
        warn(text)
    splits = [split_of(columns.path) for columns in indices]
    if splits == [None]:
        return parts[0]
    require(
        len({part.beams for part in parts}) == 1, f"the splits by {indices[0].path} differ in their beams"
    )
    names = {
        split: [f"{split}-{n}" for n in part.sequence] for split, part in zip(splits, parts, strict=True)
    }
    fields = {name: _joined(parts, name) for name in NUMBERS}
    if any(part.time_s is None for part in parts):
        fields["time_s"] = None
    images = [image for part in parts for image in part.images.get("unit1", [None] * len(part.sequence))]
    return replace(
        parts[0],
        sequence=[name for each in names.values() for name in each],
        images={"unit1": images} if any(images) else {},
        validation=names.get("val", ()),
        held_out=names.get("test", ()),
        **fields,
    )


def _joined(parts: Sequence[Measurements], name: str) -> Any:
    given = [getattr(part, name) for part in parts]
    shapes = {each.shape[1:] for each in given if each is not None}
    require(len(shapes) <= 1, f"the splits differ in the columns of {name}: import them one by one")
    if not shapes:
        return None
    (shape,) = shapes
    filled = [
        np.full((len(part.sequence), *shape), np.nan) if values is None else values
        for part, values in zip(parts, given, strict=True)
    ]
    return np.concatenate(filled)


def _read_index(columns: Columns, warn: Warn, beams: int | None, classes: Sequence[str]) -> Measurements:
    require(
        "unit1_pwr2" not in columns,
        f"{columns.path} is a layout with several arrays, and a dataset has one: "
        "write one array's powers as a beam table",
    )
    files = Files(columns)
    if steps_of(columns, "blockage"):
        return _blockage_task(columns, files, warn, beams)
    fields: dict[str, Any] = {}
    if names := steps_of(columns, "unit1_rgb"):
        fields["images"] = {"unit1": files.paths(names[-1])}
    user, station = files.places()
    power = files.last("power", *POWERS)
    if "unit1_blockage" in columns:
        fields["blocked"] = files.flags("unit1_blockage")
    if user is not None and station is not None and min(user.shape[1], station.shape[1]) >= 2:
        fields |= columns.metres(user[:, :2], station[:, :2], warn)
    height = files.last("height", "unit2_height") if "position_m" in fields else None
    if height is not None:
        fields["position_m"] = np.column_stack([fields["position_m"][:, :2], height[:, 0]])
    pictured = any(path and path.is_file() for path in fields.get("images", {}).get("unit1", ()))
    any_read = "position_m" in fields or pictured or power is not None
    if boxes := [name for name in columns.names if _NAMES_BOXES(name)]:
        unread = f"the boxes in {' and '.join(boxes[:3])} are not read from a DeepSense 6G index"
        mend = "write them as a beam table's box_x0, box_y0, box_x1 and box_y1, from 0 to 1"
        require(any_read, f"{columns.path} leads to no GPS, image or power, and {unread}: {mend}")
        warn(f"{unread}: to use them, {mend}")
    files.report(warn, any_read)
    if user is not None and "position_m" not in fields:
        warn("positions are left out, since the base station's is not known")
    fields |= _labels(columns, power, warn)
    fields |= _passes(columns, warn)
    return columns.measurements(beams=beams or (BEAMS if power is None else None), classes=classes, **fields)


def _blockage_task(columns: Columns, files: Files, warn: Warn, beams: int | None) -> Measurements:
    """A row is a few clear sweeps and the labels of the slots after them. Each row becomes a sequence."""
    rows = len(columns.lines)
    sweeps = files.history("power", *POWERS)
    pictures = [files.paths(name) for name in steps_of(columns, "unit1_rgb")]
    files.report(
        warn, sweeps is not None or any(path and path.is_file() for each in pictures for path in each)
    )
    steps = len(pictures) if sweeps is None else sweeps.shape[1]
    labels = np.column_stack([files.flags(name) for name in steps_of(columns, "blockage")])
    ahead, now = np.full((rows, steps, labels.shape[1]), np.nan), np.full((rows, steps), np.nan)
    ahead[:, -1], now[:, -1] = labels, 0
    fields: dict[str, Any] = {"blocked": now.ravel(), "blocked_ahead": ahead.reshape(rows * steps, -1)}
    if len(pictures) == steps:
        fields["images"] = {"unit1": [path for row in zip(*pictures, strict=True) for path in row]}
    if sweeps is not None:
        fields["power"] = sweeps.reshape(rows * steps, -1)
    try:
        return Measurements(np.repeat(_numbers(columns), steps), beams=beams, **fields)
    except RowError as error:
        raise columns.error(error.row // steps, error.cause) from error


def _numbers(columns: Columns) -> list[str]:
    """A name for each row: its `index`, if no two share one."""
    given = columns.text("index") if "index" in columns else []
    rows = len(columns.lines)
    return given if len(set(given)) == rows else [str(row + 1) for row in range(rows)]


def _labels(columns: Columns, power: FloatArray | None, warn: Warn) -> dict[str, Any]:
    """Labels count from 1. They settle the order of the powers, and stand in where a row lacks any."""
    name = next((name for stem in LABELS for name in steps_of(columns, stem)), None)
    label = columns.numbers(name)[:, 0] if name else np.full(len(columns.lines), np.nan)
    if power is None:
        if (label == 0).any():
            raise columns.error(int(np.argmax(label == 0)), f"{name} is 0: count these beams from 1")
        return {"beam": label - 1}
    best = strongest(power)
    both = (best >= 0) & np.isfinite(label)
    if not both.any():
        warn("there are no beam labels to check the order of the powers against: taking it as stored")
        return {"beam": label - 1, "power": power}
    readings = [(first, step) for first in (1, 0) for step in (1, -1)]
    agreed = [np.mean((label - first == strongest(power[:, ::step]))[both]) for first, step in readings]
    if max(agreed) <= 0.5:
        warn(f"{name} fits the powers in neither order: taking the best beams from the powers, as stored")
        return {"power": power}
    first, step = readings[int(np.argmax(agreed))]
    if step < 0:
        warn(f"the powers are stored in reverse order of {name}: turning them round")
    if first == 0:
        warn(f"{name} counts from 0 in this copy")
    power, label = power[:, ::step], label - first
    unmeasured = (np.isnan(power) & (np.arange(power.shape[1]) == label[:, None])).any(1)
    wrong = both & (label != strongest(power)) & ~unmeasured
    if wrong.any():
        warn(f"in {wrong.sum()} rows {name} is not the strongest power: taking the best beam from the powers")
    return {"beam": np.where(wrong, np.nan, label), "power": power}


def _passes(columns: Columns, warn: Warn) -> dict[str, Any]:
    named = "seq_index" in columns
    sequence = columns.identifiers("seq_index", warn) if named else ["1"] * len(columns.lines)
    clock_s = _clock_s(columns, warn)
    time_s = None if clock_s is None else past_midnight(clock_s, sequence)
    if not named and split_of(columns.path):
        sequence = _numbers(columns)  # a task's rows are shuffled, so each stands alone
    elif not named and time_s is not None:
        warn(f"there is no seq_index: starting a new pass after each gap of over {PASS_GAP_S:g} s")
        sequence = np.cumsum(np.abs(np.diff(time_s, prepend=-np.inf)) > PASS_GAP_S).tolist()
    elif not named:
        warn("there is no seq_index: taking all rows as one pass, which cannot be split for training")
    return {"sequence": sequence, "time_s": time_s}


def _clock_s(columns: Columns, warn: Warn) -> list[float] | None:
    name = next((name for name in columns.names if re.match(r"time_?stamp", name)), None)
    if name is None:
        return None
    clock_s = stamps_s(columns.text(name))
    unread = np.isnan(clock_s)
    if unread.any():
        warn(f"times are left out, since {name} is unreadable on line {columns.lines[unread.argmax()]}")
        return None
    return list(clock_s)
