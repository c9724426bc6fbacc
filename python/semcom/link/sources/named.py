"""Where items come from, as commands and the Gap Source block name it: a file, or `drive:NAME`."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.table.model import LinkConfig
from semcom.link.sources import drives, sequence, timing
from semcom.link.sources.gap_files import read_gaps
from semcom.link.sources.tensors import open_tensors
from semcom.link.sources.trace import Trace
from semcom.link.to_bursts import are_sendable

DRIVE = "drive:"
TEST_SEQUENCE = "drive:test"
DEFAULT_BURSTS = 1000
#: A codec's `item_kind` -> "module:function" under semcom.link.sources, with the arguments of `open_gaps`.
SOURCES = {
    "tensor": "tensors:open_tensors",
    "value": "named:open_values",
    "gap": "named:open_gaps",
    "position": "positions:open_positions",
}


def drive_config(codec: Codec) -> LinkConfig:
    """The distances that drives take: a table's own, and the default ones for any other codec."""
    config = getattr(codec, "config", None)
    return config if isinstance(config, LinkConfig) else LinkConfig(codec.budget)


def open_trace(
    source: str | Path,
    codec: Codec,
    column: str | None = None,
    unit: str = "m",
    bursts: int | None = None,
    per_burst: int = 1,
    seed: int = 0,
    **placing: Any,
) -> Trace:
    """`bursts` is the length of a drive, and the most that are taken from a file.

    `placing` has the further arguments of `open_positions`.
    """
    require(bursts is None or bursts >= 1, "ask for one reading or more")
    kind = "tensor" if str(source).lower().endswith(".npy") else codec.item_kind
    placed = kind == "position"
    require(
        codec.item_kind == "position" or not placing.get("origin_deg"),
        "--origin is for positions: add --model position",
    )
    read = pkgutil.resolve_name(f"semcom.link.sources.{SOURCES[kind]}")
    trace = read(
        source,
        codec,
        column,
        unit,
        bursts and bursts * per_burst,
        DEFAULT_BURSTS * per_burst,
        seed,
        **(placing if placed else {}),
    )
    if per_burst > 1 and not (sendable := are_sendable(codec, trace.items)).all():
        starts = np.arange(0, len(sendable), per_burst)
        require(
            (np.logical_and.reduceat(sendable, starts) == np.logical_or.reduceat(sendable, starts)).all(),
            f"item {sendable.argmin():,} of {source} is missing or outside the model's range, "
            "and a burst of several cannot leave one out: give --per-burst 1",
        )
    return trace


def drive_name(source: str | Path, readings: int) -> str:
    name, names = str(source).lower().removeprefix(DRIVE), (*drives.DRIVES, "test")
    require(name in names, f"no drive {name!r}: choose one of {', '.join(DRIVE + each for each in names)}")
    require(readings <= drives.MAX_READINGS, f"a drive has at most {drives.MAX_READINGS:,} readings")
    return name


def open_gaps(
    source: str | Path,
    codec: Codec,
    column: str | None,
    unit: str,
    readings: int | None,
    usual: int,
    seed: int,
) -> Trace:
    """At most `readings`. A drive has that many, or else the `usual` number."""
    config = drive_config(codec)
    if not str(source).lower().startswith(DRIVE):
        gaps = read_gaps(source, column, unit)
        return Trace(
            timing.spread(gaps.gaps_m, gaps.rows)[:readings], gaps.skipped, gaps.notes, gaps.interval_s
        )
    name, readings = drive_name(source, readings or usual), readings or usual
    if name == "test":
        return Trace(sequence.distances_m(config, 0, readings))
    if not config.is_gap:
        gaps_m = drives.drive(name, readings, 1.0, 256.0, seed)
        return Trace(np.interp(gaps_m, (1.0, 256.0), (config.min_distance_m, config.max_distance_m)))
    return Trace(drives.drive(name, readings, config.min_distance_m, config.max_distance_m, seed))


def open_values(source: str | Path, codec: Codec, *reading: Any) -> Trace:
    """For a table of anything but gaps."""
    read = open_gaps if str(source).lower().startswith(DRIVE) else open_tensors
    return read(source, codec, *reading)


class FileBursts(NamedTuple):
    """Called with a burst's count, it gives that burst's items."""

    items: FloatArray
    per_burst: int
    holes: frozenset[int]  # the counts of the bursts that a transmitter leaves out

    def __call__(self, number: int, _: int) -> FloatArray:
        return self.items[number * self.per_burst :][: 0 if number in self.holes else self.per_burst]


def open_bursts(
    source: str, codec: Codec, total: int | None, per_burst: int, warn: Callable[[str], None], **reading: Any
) -> tuple[Callable[[int, int], FloatArray], int | None]:
    """For a receiving end: the items of a burst, by its count and its length; and the number of bursts.

    A burst that a transmitter leaves out has no items.
    """
    if source.lower() == TEST_SEQUENCE and codec.item_kind in ("gap", "value"):
        config = drive_config(codec)
        return lambda number, count: sequence.distances_m(config, number * count, count), total
    if source.lower() == TEST_SEQUENCE and (area_m := getattr(codec, "area_m", None)):
        return lambda number, count: sequence.positions_m(area_m, number * count, count), total
    trace = open_trace(source, codec, bursts=total, per_burst=per_burst, **reading)
    for note in trace.notes:
        warn(note)
    items = trace.items
    if items.dtype != np.float32:
        items = np.clip(items, -1e30, 1e30).astype(np.float32).astype(np.float64)  # as on the stream
    holes = frozenset((np.flatnonzero(~are_sendable(codec, items)) // per_burst).tolist())
    return FileBursts(items, per_burst, holes), -(-len(items) // per_burst)
