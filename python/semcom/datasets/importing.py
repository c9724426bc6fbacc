"""`dataset import`: from a beam table or a DeepSense 6G scenario to a dataset."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from warnings import warn as warn_in_python

from semcom.array_types import IntArray
from semcom.datasets.beam_table import read_beam_table
from semcom.datasets.columns import Columns
from semcom.datasets.deepsense import read_deepsense
from semcom.datasets.deepsense_download import find_indices, is_index, unpacked
from semcom.datasets.drops import DROP_DB, with_blockage
from semcom.datasets.measurements import Measurements, Warn
from semcom.datasets.sequencing import write_measurements
from semcom.datasets.station_rows import check_one_station, of_rows, rows_by_station
from semcom.datasets.stations import subfolders, write_stations
from semcom.datasets.writer import refuse_occupied
from semcom.errors import require
from semcom.io.files import atomic
from semcom.io.tables import read_table


class Part(NamedTuple):
    """One station's share of a table."""

    table: Measurements
    rows: IntArray | None = None  # their numbers in the whole


def import_dataset(
    source: str | Path,
    folder: str | Path,
    beams: int | None = None,
    classes: Sequence[str] = (),
    overwrite: bool = False,
    command: str = "",
    warn: Warn = warn_in_python,
    blockage_drop_db: float = DROP_DB,
    power_unit: str | None = None,
) -> None:
    """Makes the dataset `folder` from a beam table or a DeepSense 6G download, as `dataset import` does.

    A table that names several stations gives a dataset for each, inside `folder`: see `station_folders`.

    Args:
        source: A beam table, or a DeepSense 6G folder, zip or index.
        folder: The dataset to write.
        beams: The codebook's size, needed only where there are no powers to count.
        classes: The names of the values 0, 1, ... in the label maps, if there are any.
        overwrite: Whether to replace a dataset that `folder` holds.
        command: Is stored with the dataset, to say what made it.
        warn: Is told of whatever is left out or assumed.
        blockage_drop_db: With no `blocked` column, this drop in power counts as a blockage. 0 derives none.
        power_unit: `dB` or `linear`, for a beam table's powers whose headings name no unit.

    >>> import_dataset("drive.csv", "drive")  # doctest: +SKIP
    """
    source, folder = Path(source).expanduser(), Path(folder).expanduser()
    refuse_occupied(folder, overwrite)
    require(power_unit in (None, "dB", "linear"), f"powers are in dB or linear, not {power_unit}")
    require(
        source.suffix.lower() != ".npz" or not source.is_file(),
        f"{source} is no beam table: hand its arrays to semcom.datasets.write_measurements",
    )
    zipped = source.is_file() and source.suffix.lower() == ".zip"
    with unpacked(source, folder, warn) if zipped else nullcontext((source, warn)) as (opened, warn):
        paths = find_indices(opened, warn) if opened.is_dir() else [opened]
        indices = [Columns(read_table(path, "sequence")) for path in paths]
        if is_index(indices[0].names):
            require(power_unit != "dB", "DeepSense 6G's powers are linear: leave out --power-unit")
            parts = {"": Part(read_deepsense(indices, warn, beams, classes))}
        else:
            parts = _read_stations(indices[0], warn, beams, classes, power_unit)
        if overwrite:
            for table, _ in parts.values():
                _refuse_inputs_within(folder, chain([source], *table.images.values(), *table.labels.values()))

        def write(part: Part, to: Path) -> None:
            table, blockage = with_blockage(part.table, blockage_drop_db)
            settings = {"blockage": blockage} if blockage else {}
            write_measurements(to, table, overwrite, command, warn, settings, part.rows)

        if len(parts) == 1:
            write(next(iter(parts.values())), folder)
            return
        members = subfolders(parts)
        with atomic(folder.resolve()) as staged:
            for name, part in parts.items():
                write(part, staged / members[name])
            write_stations(staged, members)


def _read_stations(
    columns: Columns, warn: Warn, beams: int | None, classes: Sequence[str], power_unit: str | None
) -> dict[str, Part]:
    """Each station's rows are read as a table of their own. What is true of several is said once."""
    rows, warn_once = rows_by_station(columns, warn), cache(lambda text: warn(text))
    parts = {}
    for name in rows or [""]:
        own = of_rows(columns, rows[name]) if len(rows) > 1 else columns
        parts[name] = Part(read_beam_table(own, warn_once, beams, classes, power_unit), rows.get(name))
        check_one_station(own, parts[name].table, warn_once)
    return parts


def _refuse_inputs_within(folder: Path, inputs: Iterable[object]) -> None:
    replaced = folder.resolve()
    require(
        not any(isinstance(path, Path) and path.resolve().is_relative_to(replaced) for path in inputs),
        f"replacing {folder} would delete files that are being imported: choose another name",
    )
