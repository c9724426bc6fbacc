"""Several base stations. Each has an ordinary dataset, and `stations.json` lists their folders."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from semcom.errors import quoted, require
from semcom.io.cards import read_versioned
from semcom.io.messages import is_name

STATIONS = "stations.json"
FORMAT_VERSION = 1
MAX_STATIONS = 16
MAX_BYTES = 1 << 16
#: In place of a subfolder, for the station whose dataset is the folder itself.
ITSELF = "."
#: Among a dataset's settings. Its pictures are then those of the dataset whose folder holds it.
SHARES_PICTURES = "shares_pictures"


def station_folders(folder: str | Path) -> dict[str, Path]:
    """Each station's dataset, by the station's name. Empty where `folder` has just one station.

    Args:
        folder: What `dataset import` made of a table with a column `station`, or `dataset generate` of a
            street with `array.both_sides`.

    >>> far = Dataset(station_folders("clip")["far"])  # doctest: +SKIP
    """
    folder, mend = Path(folder).expanduser(), "copy or make the dataset again"
    path = folder / STATIONS
    if not path.is_file():
        return {}
    require(path.stat().st_size <= MAX_BYTES, f"{path} is over the limit of {MAX_BYTES >> 10} KiB: {mend}")
    listed = read_versioned(path, FORMAT_VERSION, mend).get("stations")
    require(
        isinstance(listed, dict)
        and 1 < len(listed) <= MAX_STATIONS
        and all(is_name(name) and _is_within(folder, member) for name, member in listed.items()),
        f"{path} does not list 2 to {MAX_STATIONS} stations with a folder inside {folder} each: {mend}",
    )
    assert isinstance(listed, dict)
    return {name: folder / member for name, member in listed.items()}


def write_stations(folder: Path, members: Mapping[str, str]) -> None:
    """Lists each station's subfolder, or `ITSELF`."""
    text = json.dumps({"format_version": FORMAT_VERSION, "stations": dict(members)}, indent=2)
    (folder / STATIONS).write_text(text + "\n", encoding="utf-8")


def subfolders(names: Iterable[str]) -> dict[str, str]:
    """For each station a name that any file system takes, and that no other has."""
    plain = {name: re.sub(r"[^\w-]+", "-", name).strip("-")[:40] or "station" for name in names}
    if len({each.casefold() for each in plain.values()}) == len(plain):
        return plain
    return {name: f"{number}-{each}" for number, (name, each) in enumerate(plain.items())}


def refuse_several(folder: Path) -> None:
    """For a folder that is no dataset itself."""
    members = station_folders(folder).values()
    require(
        not members,
        f"{folder} holds {len(members)} stations: give one of them, {' or '.join(map(quoted, members))}",
    )


def _is_within(folder: Path, member: object) -> bool:
    if not isinstance(member, str) or "\0" in member:
        return False
    return (folder / member).resolve().is_relative_to(folder.resolve())
