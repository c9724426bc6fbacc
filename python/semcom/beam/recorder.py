"""Sweeps of one's own array, with camera frames and positions, as a beam table."""

import csv
import io
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from semcom.beam.codebook import Codebook
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.sensing.positions import PositionFeed
from semcom.beam.simulation.clip import Scene
from semcom.datasets.beam_table import SIMULATED
from semcom.datasets.episode import picture
from semcom.datasets.pictures import encode_image
from semcom.errors import require
from semcom.io import npy
from semcom.io.cameras import CameraFeed, Shot
from semcom.io.files import atomic, refuse_existing
from semcom.io.rows import RowFile

TABLE = "beams.csv"
CODEBOOK = "beams-codebook.npy"
IMAGES = "images"
TORN = "beams-unended-rows.txt"
_PICTURES = f"{IMAGES}/*/[0-9]*_[0-9][0-9][0-9][0-9][0-9][0-9][0-9].jpg"  # sequence and frame
POWER_UNIT = " (linear)"
JPEG_QUALITY = 90
NAP_S = 0.05
STALE_S = 1.0  # a frame that is older, as the last of a camera that failed, does not show the sweep


class SweptFrame(NamedTuple):
    """One sweep for each user that is there."""

    sequence: int  # from 0
    time_s: float
    images: Sequence[bytes | None]  # a JPEG from each camera
    users: Sequence[tuple[int, Sequence[float], Sequence[float]]]  # its number, x, y and z, and powers


def check_destination(folder: Path, append: bool, force: bool) -> None:
    """Refuses a folder in which a recording would replace anything unasked."""
    require(not folder.is_file(), f"{folder} is a file: name a folder for the table and its pictures")
    table = folder / TABLE
    if force or (append and table.is_file()):
        refuse_existing(table, overwrite=True)  # another recording may be running
        return
    require(
        not os.path.lexists(table),
        f"{table} exists: choose another folder, or pass --append, or --force to replace it",
    )
    for path in (folder / CODEBOOK, *islice(folder.glob(_PICTURES), 1)):
        refuse_existing(path, overwrite=False)


class Recorder:
    """Writes each row as it comes, after its pictures, so that a recording cut short is still whole."""

    def __init__(
        self,
        folder: Path,
        beams: int,
        cameras: Sequence[str],
        append: bool,
        force: bool,
        codebook: Codebook | None = None,
        simulated: bool = False,
    ) -> None:
        require(
            all(re.fullmatch(r"[a-z0-9_]{1,32}", name) for name in cameras)
            and len(set(cameras)) == len(cameras),
            "give each camera its own name, of small letters and digits, as in --camera north=/dev/video0",
        )
        self.path = folder / TABLE
        self._folder = folder
        self._cameras = cameras
        self._header = ["sequence", "time", "user", "x", "y", "z"]
        self._header += [f"image_{name}" for name in cameras]
        self._header += [f"power_{beam}{POWER_UNIT}" for beam in range(beams)]
        if simulated:
            self._header.append(SIMULATED)
        self.rows = self.frames = self.sequences = self.missing_images = 0
        self._first_sequence = 0
        self._codebook = None if codebook is None else npy.dumps(codebook.weights)
        self._replaces = force and not append
        self._begun = append and self.path.is_file() and self.path.stat().st_size > 0
        self._file = RowFile(self.path, "" if self._begun else _lines([self._header]), append=self._begun)
        self.torn = b""  # a last row without its end, which the next takes the place of
        check_destination(folder, append, force)
        if self._begun:
            self._continue_table()
        if append:  # pictures outlive rows that were cut off, or moved to another table
            pictured = (path.name.partition("_")[0] for path in folder.glob(_PICTURES))
            self._first_sequence = max(self._first_sequence, _next_number(pictured))
        self._file.check()

    def _continue_table(self) -> None:
        """Checks that the table that is there is of the same array and cameras, and finds its end."""
        kept = self._folder / CODEBOOK
        if self._codebook and kept.is_file():
            require(
                self._codebook == kept.read_bytes(),
                f"{self.path} was recorded with another codebook: record to another folder",
            )
        with self.path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = csv.reader(file)
            header = next(rows, [])
            # Older tables name no unit, and may not say that they are simulated.
            found, wanted = (
                [name.removesuffix(POWER_UNIT) for name in names] for names in (header, self._header)
            )
            require(
                wanted in (found, [*found, SIMULATED]),
                f"{self.path} has other columns: record to another folder",
            )
            self._header = header
            self._first_sequence = _next_number(row[0] for row in rows if row)
        self.torn = _unended(self.path)

    def add(self, moment: SweptFrame) -> None:
        sequence = self._first_sequence + moment.sequence
        names = []
        for camera, image in zip(self._cameras, moment.images, strict=True):
            name = ""
            if image:
                name = f"{IMAGES}/{camera}/{sequence:04}_{self.frames:07}.jpg"
                with atomic(self._folder / name) as staged:
                    staged.write_bytes(image)
            names.append(name)
        rows = []
        for user, place, powers in moment.users:
            cells = [*_cells(place, ".3f"), *names, *_cells(powers, ".5g")]
            if self._header[-1] == SIMULATED:
                cells.append("1")
            rows.append([sequence, f"{moment.time_s:.3f}", user, *cells])
        if self._codebook and not self._begun:
            with atomic(self._folder / CODEBOOK) as staged:
                staged.write_bytes(self._codebook)
        elif self._replaces and not self._begun:
            (self._folder / CODEBOOK).unlink(missing_ok=True)  # an import would take it for this table's
        if self.torn and not self.frames:
            self._set_torn_row_aside()
        self._file.write(_lines(rows))
        self._begun = True
        self.sequences = moment.sequence + 1
        self.frames += 1
        self.missing_images += names.count("")
        self.rows += len(moment.users)

    def close(self) -> None:
        self._file.close()

    def _set_torn_row_aside(self) -> None:
        """A number that was cut off looks like any other, so the row is set aside and not ended."""
        size = self.path.stat().st_size - len(self.torn)
        with (self._folder / TORN).open("ab") as file:
            file.write(self.torn + b"\n")
        os.truncate(self.path, size)
        self._file.write("" if size else _lines([self._header]))


def _next_number(texts: Iterable[str]) -> int:
    """One more than the highest of those that are whole numbers, or 0."""
    return 1 + max((int(text) for text in texts if text.isdecimal()), default=-1)


def _lines(rows: Sequence[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _unended(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - (1 << 20), 0))
        return re.split(rb"[\r\n]", file.read())[-1]


def _cells(values: Sequence[float], layout: str) -> list[str]:
    return [format(value, layout) if math.isfinite(value) else "" for value in values]


def measured(
    array: SteeredArray,
    cameras: Mapping[str, CameraFeed],
    positions: PositionFeed | None,
    user: str | None,
    interval_s: float,
    split_s: float,
    stopping: Callable[[], object],
) -> Iterator[SweptFrame]:
    """Sweeps while the user's position is known. A sequence ends when it is lost, or after `split_s`."""
    began_s = time.monotonic()
    epoch_s = time.time() - time.monotonic()
    due_s = began_s
    sequence = -1
    split_at_s = -math.inf
    sources: list[CameraFeed | PositionFeed] = list(cameras.values())
    if positions:
        sources.append(positions)
    while not stopping():
        now_s = time.monotonic()
        if now_s < due_s:
            time.sleep(min(due_s - now_s, NAP_S))
            continue
        due_s = max(due_s + interval_s, now_s)
        clock_s = {True: time.time(), False: now_s - began_s}  # by whether a source is live
        if any(source.ended(clock_s[source.live]) for source in sources):
            return
        place = _place(positions.at(clock_s[positions.live]), user) if positions else (math.nan,) * 3
        if place is None:
            split_at_s = -math.inf
            continue
        shots = [_fresh(camera, clock_s[camera.live]) for camera in cameras.values()]
        powers = array.measure(range(array.beams))
        if array.stopping():
            return
        if now_s >= split_at_s:
            sequence += 1
            split_at_s = now_s + split_s
        images = [None if shot is None else encode_image(shot[1], JPEG_QUALITY) for shot in shots]
        yield SweptFrame(sequence, epoch_s + now_s, images, [(0, place, powers)])


def _fresh(camera: CameraFeed, time_s: float) -> Shot | None:
    shot = camera.at(time_s)
    return None if shot and camera.live and time_s - shot[0] > STALE_S else shot


def _place(places: Mapping[Any, Sequence[float]], user: str | None) -> Sequence[float] | None:
    require(
        user is not None or len(places) < 2,
        f"positions come for {', '.join(map(str, list(places)[:8]))}: name the transmitter with --user",
    )
    return next((place for name, place in places.items() if user in (None, str(name))), None)


def simulated(
    array: SteeredArray,
    scenes: Iterator[Scene],
    stage: Callable[[int, Scene], None],
    user: str | None,
    stopping: Callable[[], object],
) -> Iterator[SweptFrame]:
    """Every frame of each scene, with the pictures and the positions that its dataset observed."""
    for sequence, scene in enumerate(scenes):
        observed = scene.observed
        cameras = range(len(scene.dataset.description.cameras))
        for frame, time_s in enumerate(scene.time_s.tolist()):
            users = []
            for name, sample in scene.samples(frame).items():
                if user in (None, name):
                    stage(sample, scene)
                    place = [math.nan] * 3 if observed.position_m is None else observed.position_m[sample]
                    users.append((int(name), place, array.measure(range(array.beams))))
            if stopping():
                return
            if users:
                images = [picture(observed.images, camera, frame) for camera in cameras]
                yield SweptFrame(sequence, time_s, images, users)
