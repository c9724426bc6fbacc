"""What holds for a whole dataset, and `dataset.json`, where it is stored."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from semcom.beam.array import LinearArray
from semcom.beam.codebook import MAX_BEAMS, MAX_FILE_BYTES, Codebook
from semcom.beam.rates import Downlink
from semcom.datasets.stations import refuse_several
from semcom.errors import InputError, require
from semcom.io import npy
from semcom.io.cards import read_versioned
from semcom.site.camera import Camera

FORMAT_VERSION = 1
DESCRIPTION = "dataset.json"
CODEBOOK = "codebook.npy"
MAX_DESCRIPTION_BYTES = 16 << 20
MAX_SEQUENCES = 100_000
MAX_CAMERAS = 32


@dataclass(frozen=True)
class Outline:
    """A fixed thing seen from above: a polygon, or a line if it has two points."""

    kind: str  # a class name, such as road, roadline, sidewalk or building
    points_m: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "points_m", tuple((float(x), float(y)) for x, y in self.points_m))
        require(isinstance(self.kind, str) and len(self.points_m) > 1, "an outline has a kind and two points")


@dataclass(frozen=True, eq=False)
class Description:
    """What `dataset.json` holds. The world is in metres, with z up.

    Args:
        sequences: A name for each episode or pass. Everywhere else they go by their index here.
        simulated: Whether the data is simulated, not measured.
        beams: The codebook's size, which a `codebook` implies.
        held_out: The sequences that are kept for testing.
        cameras: In the order in which an episode holds their pictures and boxes.
        classes: Their names, by their value in a label map.
        absent_classes: Those that never occur.
        users: Their names, where a source gave them.
        array: The base station's, if it is known.
        codebook: Its beams, if they are known.
        link: The downlink whose rates `Truth.rate` holds.
        slot_s: The step of `Truth.blocked_ahead`.
        gps_error_m: The standard deviation, for each axis, of a simulated position's error.
        origin_deg: The latitude and longitude of x = y = 0, where x is east and y north.
        street: What to draw of it from above, in drawing order.
        command: The command that made the data.
        seed: Its seed.
        settings: Anything else that made the data, as JSON.
        zero_height_unknown: Whether a height of 0 stands for none, as the first importer stored it.

    >>> from semcom.datasets import Dataset
    >>> [camera.name for camera in Dataset("captures/street").description.cameras]
    ['near', 'far']
    """

    sequences: tuple[str, ...]
    simulated: bool
    beams: int | None = None
    held_out: tuple[int, ...] = ()
    cameras: tuple[Camera, ...] = ()
    classes: tuple[str, ...] = ()
    absent_classes: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    array: LinearArray | None = None
    codebook: Codebook | None = None
    link: Downlink | None = None
    slot_s: float | None = None
    gps_error_m: float | None = None
    origin_deg: tuple[float, float] | None = None
    street: tuple[Outline, ...] = ()
    command: str = ""
    seed: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    zero_height_unknown: bool = False

    def __post_init__(self) -> None:
        for name in ("sequences", "classes", "absent_classes", "users"):
            object.__setattr__(self, name, tuple(map(str, getattr(self, name))))
        object.__setattr__(self, "held_out", tuple(sorted(set(map(int, self.held_out)))))
        if self.codebook is not None:
            require(self.beams in (None, self.codebook.beams), "`beams` is not the size of the codebook")
            object.__setattr__(self, "beams", self.codebook.beams)
            if self.array is not None:
                self.codebook.check_fits(self.array)
        count = len(self.sequences)
        require(0 < count <= MAX_SEQUENCES, f"a dataset has 1 to {MAX_SEQUENCES} sequences, not {count}")
        require(all(0 <= i < count for i in self.held_out), f"held_out must lie within the {count} sequences")
        require(len(self.cameras) <= MAX_CAMERAS, f"a dataset has at most {MAX_CAMERAS} cameras")
        require(len({c.name for c in self.cameras}) == len(self.cameras), "two cameras have the same name")
        require(
            self.beams is None or (isinstance(self.beams, int) and 1 <= self.beams <= MAX_BEAMS),
            f"a dataset has 1 to {MAX_BEAMS} beams, not {self.beams}",
        )
        require(self.slot_s is None or 0 < self.slot_s < math.inf, "slot_s must be above 0")
        require(self.gps_error_m is None or 0 <= self.gps_error_m < math.inf, "gps_error_m must be 0 or more")

    def to_json(self) -> dict[str, Any]:
        """As it reads back from `dataset.json`. The codebook has a file of its own."""
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        values["cameras"] = [camera.to_json() for camera in self.cameras]
        values["codebook"] = self.codebook is not None
        text = json.dumps({"format_version": FORMAT_VERSION, **values}, default=asdict, allow_nan=False)
        return dict(json.loads(text))


def write_description(folder: Path, description: Description) -> None:
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in description.to_json().items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    require(
        len(text) <= MAX_DESCRIPTION_BYTES, f"{DESCRIPTION} would be over {MAX_DESCRIPTION_BYTES >> 20} MiB"
    )
    (folder / DESCRIPTION).write_text(text, encoding="utf-8")
    if description.codebook is not None:
        (folder / CODEBOOK).write_bytes(npy.dumps(description.codebook.weights))


def read_description(folder: Path) -> Description:
    if not (folder / DESCRIPTION).is_file():
        refuse_several(folder)
        raise InputError(
            f"{folder} is not a dataset: give a folder made by `dataset import` or `dataset generate`"
        )
    path, mend = member(folder, DESCRIPTION, MAX_DESCRIPTION_BYTES), "copy or make the dataset again"
    stored = read_versioned(path, FORMAT_VERSION, mend)
    try:
        return _parsed(stored, folder)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        cause = error if isinstance(error, InputError) else repr(error)
        raise InputError(f"{path} is damaged ({cause}): {mend}") from error


def member(folder: Path, name: str, max_bytes: int | None = None) -> Path:
    """A plain file that really lies within the dataset's folder."""
    path = folder / name
    require(path.is_file(), f"{path} is missing: copy the whole dataset")
    require(
        path.resolve().is_relative_to(folder.resolve()),
        f"{path} is a link that leads out of the dataset: put the file itself there",
    )
    if max_bytes is not None:
        require(path.stat().st_size <= max_bytes, f"{path} is over the limit of {max_bytes >> 20} MiB")
    return path


def _parsed(stored: dict[str, Any], folder: Path) -> Description:
    values = {f.name: stored[f.name] for f in fields(Description) if stored.get(f.name) is not None}
    values.setdefault("zero_height_unknown", not values["simulated"])
    values["cameras"] = tuple(Camera(**camera) for camera in values.get("cameras", ()))
    values["street"] = tuple(Outline(**outline) for outline in values.get("street", ()))
    if "array" in values:
        values["array"] = LinearArray(**values["array"])
    if "link" in values:
        values["link"] = Downlink(**values["link"])
    if "origin_deg" in values:
        latitude, longitude = map(float, values["origin_deg"])
        values["origin_deg"] = (latitude, longitude)
    if values.pop("codebook", False):
        values["codebook"] = Codebook(npy.loads(member(folder, CODEBOOK, MAX_FILE_BYTES).read_bytes()))
    return Description(**values)
