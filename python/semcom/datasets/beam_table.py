"""The beam table: a row per sample."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.codebook import MAX_BEAMS
from semcom.datasets.columns import Columns
from semcom.datasets.intake import named_file
from semcom.datasets.measurements import Measurements, Warn, strongest
from semcom.errors import InputError, require

GPS = ("lat", "lon", "bs_lat", "bs_lon")
BOX = ("box_x0", "box_y0", "box_x1", "box_y1")
SIMULATED = "simulated"
#: Sweeps whose strongest power is usually above the first, and never above the second, may be SNRs or RSSIs.
PERHAPS_DB = (10.0, 255.0)


def read_beam_table(
    columns: Columns, warn: Warn, beams: int | None, classes: Sequence[str], power_unit: str | None = None
) -> Measurements:
    """`power_unit` is `dB` or `linear`, for powers whose headings name none."""
    columns.recognise()
    for index, (key, *_) in enumerate(columns.table.headings):
        if key in ("sequence", "beam", "blocked", *BOX) and key not in columns:
            columns.names[index] = key
    require(
        "sequence" in columns,
        f"{columns.path} has no column `sequence`: add one that numbers each pass, in a header row",
    )
    sequence = columns.identifiers("sequence", warn)
    fields = read_position(columns, warn)
    if any(name in columns for name in BOX):
        fields["box"] = columns.numbers(*BOX)
    for kind, prefix in (("images", "image"), ("labels", "labels")):
        files = _picture_files(columns, prefix)
        if files:
            fields[kind] = files
    if (features := read_features(columns)) is not None:
        fields["features"] = features
    has_inputs = bool(fields)
    if "time" in columns:
        fields["time_s"] = columns.times_s(sequence, warn)
    if "user" in columns and any(columns.text("user")):
        fields["user"] = columns.identifiers("user", warn)
    if "blocked" in columns:
        fields["blocked"] = columns.flags("blocked")
    if SIMULATED in columns and {cell.casefold() for cell in columns.text(SIMULATED)} & {"1", "true", "yes"}:
        fields["simulated"] = True
    if not power_unit and ("simulated" in fields or _was_recorded_without_units(columns)):
        power_unit = "linear"
    fields |= _labels(columns, warn, power_unit, beams)
    require(
        has_inputs or "power" in fields,
        f"{columns.path} has nothing to predict from{columns.hint()}: "
        "add lat,lon,bs_lat,bs_lon or x,y, a box, images, powers or feature_0, feature_1, ...",
    )
    columns.report(warn)
    table = columns.measurements(sequence=sequence, beams=beams, classes=classes, **fields)
    if table.beams is None and table.beam is not None:
        warn(f"taking the codebook to end at beam {np.nanmax(table.beam):g}: pass --beams if it is larger")
    return table


def _was_recorded_without_units(columns: Columns) -> bool:
    """Whether `beam record` of 0.1 wrote this table, whose powers are linear and do not say so.

    It is known by its exact header, its one user, and its Unix times to the millisecond.
    """
    header = ",".join(columns.table.names)
    return (
        re.fullmatch(r"sequence,time,user,x,y,z(,image_\w+)*(,power_\d+)+", header) is not None
        and set(columns.text("user")) == {"0"}
        and all(re.fullmatch(r"\d{10}\.\d{3}", cell) for cell in columns.text("time"))
    )


def read_position(columns: Columns, warn: Warn) -> dict[str, Any]:
    if "x" in columns and "y" in columns and not all(name in columns for name in GPS):
        axes = ("x", "y", "z") if "z" in columns else ("x", "y")
        return {"position_m": columns.places(*axes)}
    if any(name in columns for name in GPS):
        degrees = columns.numbers(*GPS)
        return columns.metres(degrees[:, :2], degrees[:, 2:], warn)
    return {"position_m": columns.numbers("x", "y")} if "x" in columns or "y" in columns else {}


def _picture_files(columns: Columns, prefix: str) -> dict[str, list[Path | None]]:
    """By camera, the files in the columns PREFIX_CAMERA. The column PREFIX is of one named `camera`."""
    files = {}
    for name in columns.names:
        if name == prefix or name.startswith(f"{prefix}_"):
            camera = name[len(prefix) + 1 :] or "camera"
            files[camera] = [named_file(columns.path.parent, cell) for cell in columns.text(name)]
    return files


def read_features(columns: Columns) -> FloatArray | None:
    """(rows, features), as they are written, whatever their units."""
    found = _numbered(columns, "feature")
    if not found:
        return None
    gap = _first_gap(found)
    require(gap is None, f"{columns.path} lacks feature_{gap}: number the features from 0, with no gap")
    columns.used |= {columns.names[index] for index in found.values()}
    return columns.table.matrix(list(found.values()))


def read_powers(columns: Columns, warn: Warn, power_unit: str | None, beams: int | None) -> FloatArray | None:
    """(rows, beams), linear. Given `beams`, a sparse set of them needs no columns for the others."""
    found = _numbered(columns, "power")
    if not found:
        return None
    gap, indices, width = _first_gap(found), list(found.values()), len(found)
    if gap is not None:
        require(
            beams and max(found) < beams <= MAX_BEAMS and 2 * len(found) <= beams,
            f"{columns.path} lacks power_{gap}: number the beams from 0, with no gap. If at most half of "
            "the beams were measured, give the codebook's size as --beams",
        )
        width = beams or 0
    measured = _linear_powers(columns, indices, power_unit)
    if indices[-1] == len(columns.names) - 1 and columns.table.unended and _is_torn(measured):
        warn(str(columns.error(-1, "the row looks cut off, so its powers are left out")))
        measured[-1] = np.nan
    if not power_unit and not columns.table.headings[indices[0]].unit:
        _refuse_decibels(columns, measured)
    power = np.full((len(measured), width), np.nan)
    power[:, list(found)] = measured
    return power


def _numbered(columns: Columns, prefix: str) -> dict[int, int]:
    """The index of each column PREFIX_N, by rising N."""
    found: dict[int, int] = {}
    for index, each in enumerate(columns.table.headings):
        if match := re.fullmatch(rf"{prefix}_(\d{{1,9}})", each.key):
            number = int(match[1])
            require(number not in found, f"{columns.path} has two columns named {each.key}: remove one")
            found[number] = index
    return dict(sorted(found.items()))


def _first_gap(numbers: Iterable[int]) -> int | None:
    return next((expected for expected, number in enumerate(numbers) if number != expected), None)


def _labels(columns: Columns, warn: Warn, power_unit: str | None, beams: int | None) -> dict[str, Any]:
    labels = {"beam": columns.numbers("beam")[:, 0]} if "beam" in columns else {}
    if (power := read_powers(columns, warn, power_unit, beams)) is not None:
        labels["power"] = power
    if "beam" in labels and power is not None:
        best = strongest(power)
        unmeasured = (np.isnan(power) & (labels["beam"][:, None] == np.arange(power.shape[1]))).any(1)
        excess = (labels["beam"] - best)[(best >= 0) & (labels["beam"] >= 0) & ~unmeasured]
        require(
            2 * (excess == 1).sum() <= len(excess),
            f"{columns.path}: `beam` is one above the strongest power: count beams from 0",
        )
        if excess.any():
            warn(f"in {np.count_nonzero(excess)} rows `beam` is not the strongest power: keeping `beam`")
    return labels


def _is_torn(power: FloatArray) -> bool:
    """Whether the last row alone lacks its last power, or that has lost its exponent."""
    if len(power) < 2 or np.isnan(power[:-1, -1]).any():
        return False
    return not power[-1, -1] <= 100 * np.nanmax(power.ravel()[:-1])


def _refuse_decibels(columns: Columns, power: FloatArray) -> None:
    peaks = np.fmax.reduce(power, 1)
    peaks = peaks[np.isfinite(peaks)]
    if len(peaks) and np.median(peaks) >= PERHAPS_DB[0] and peaks.max() <= PERHAPS_DB[1]:
        raise InputError(
            f"{columns.path} has powers of {np.nanmin(power):g} to {peaks.max():g} with no unit. "
            "Are these dB? Import it with --power-unit dB or linear, or name the columns as `power_0 (dB)` "
            "or `power_0 (linear)`"
        )


def _linear_powers(columns: Columns, indices: list[int], bare_unit: str | None) -> FloatArray:
    """Only their ratios matter, so they keep their own reference: dBm becomes mW."""
    table = columns.table
    columns.used |= {columns.names[index] for index in indices}
    units = [table.headings[index].unit for index in indices]
    if "" in units and any(units):
        bare = table.names[indices[units.index("")]]
        raise InputError(f"{columns.path}: column {bare} has no unit, unlike other powers: give each its own")
    if not any(units):
        units = [bare_unit or "linear"]
    if set(units) == {"linear"}:
        return table.matrix(indices)
    if set(units) == {"dB"}:
        return np.asarray(10 ** (np.minimum(table.matrix(indices), 400) / 10))
    return table.matrix(indices, "W" if units[0] in ("W", "dBW") else "mW")
