"""A dataset as the instants that a live predictor would be given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.beam.boxes.blobs import VEHICLE, boxes_of
from semcom.beam.instant import Instant, Masks
from semcom.beam.model import BeamConfig
from semcom.beam.sensors import only_set_b
from semcom.datasets import UNLABELLED, Dataset, Observed, station_folders
from semcom.errors import InputError, require
from semcom.io import shipped
from semcom.vision import DEFAULT_SEGMENTER, Segmenter, predicted_labels
from semcom.vision.masks import class_values

#: Between frames, where a dataset has no clock: DeepSense 6G's rate.
DEFAULT_STEP_S = 0.1
BOXES = frozenset({"observed.box", "observed.detections"})

AnySegmenter = str | Path | Segmenter | None


def open_dataset(name: str | Path | Dataset) -> Dataset:
    """A folder, or the name of a shipped clip, such as `street` or `street/far`."""
    return name if isinstance(name, Dataset) else Dataset(_folder(name))


def open_stations(name: str | Path) -> dict[str, Dataset]:
    """The dataset of each station of a folder or a shipped clip, by the station's name."""
    folders = station_folders(folder := _folder(name))
    if not folders:
        Dataset(folder)  # says so if it is no dataset at all
        raise InputError(
            f"{name} has one station: import a table with a column `station`, "
            "or generate a street with `both_sides = true` under [array]"
        )
    return {station: Dataset(each) for station, each in folders.items()}


def _folder(name: str | Path) -> str | Path:
    ours = shipped.CAPTURES / name
    is_ours = ours.is_dir() and shipped.CAPTURES.resolve() in ours.resolve().parents
    return ours if is_ours and not Path(name).exists() else name


def segmenter_for(dataset: Dataset, named: AnySegmenter) -> Segmenter | None:
    """None where the dataset brings its own masks, or real images, unknown to the shipped one."""
    if named is None:
        simulated = dataset.description.simulated and "observed.images" in dataset.contents
        if simulated and "observed.labels" not in dataset.contents:
            return Segmenter(DEFAULT_SEGMENTER)
        return None
    require("observed.images" in dataset.contents, f"{dataset.folder} has no images: leave out --segmenter")
    return named if isinstance(named, Segmenter) else Segmenter(named)


def frame_times_s(observed: Observed) -> FloatArray:
    """A clock too coarse to tell most frames apart gives way to even steps over the same span."""
    times = observed.frame_time_s
    if times is None or not len(times) or times[-1] <= times[0]:
        return DEFAULT_STEP_S * np.arange(observed.frames)
    alone = observed.user is None or len(np.unique(observed.user)) == 1
    if alone and np.mean(np.diff(times) <= 0) > 0.25:
        return np.linspace(times[0], times[-1], len(times))
    return times


def has_powers(dataset: Dataset, set_b: Sequence[int]) -> bool:
    """Whether `measured_powers` has any to give."""
    return "truth.power" in dataset.contents or (bool(set_b) and "truth.rate" in dataset.contents)


def measured_powers(dataset: Dataset, config: BeamConfig, sequences: Iterable[int]) -> FloatArray | None:
    """What a receiver would measure for a model: (samples, beams), linear, and NaN outside its Set B.

    A simulated dataset has rates. Its Set B is measured as signal plus noise, in units of the noise.
    """
    if "powers" not in config.inputs or not has_powers(dataset, config.set_b):
        return None
    rated = "truth.power" not in dataset.contents
    power = dataset.column("truth.rate" if rated else "truth.power", sequences)
    if power is None:
        return None
    require(
        power.shape[1] == config.beams,
        f"{dataset.folder} has {power.shape[1]} beams and the model {config.beams}: train one for it",
    )
    return only_set_b(np.exp2(power) if rated else power, config)


def past_beams(dataset: Dataset, config: BeamConfig, sequence: int, observed: Observed) -> IntArray | None:
    """For a model that asks, each sample's best beam of the frame before. Negative if it is not known."""
    best = dataset.column("truth.beam", [sequence]) if "past_beam" in config.inputs else None
    if best is None:
        return None
    past, last = np.full(len(best), -1), dict[int, int]()  # by user
    for rows, users in map(observed.users_in, range(observed.frames)):
        past[rows] = [last.get(user, -1) for user in users]
        last = dict(zip(users, best[rows].tolist(), strict=True))
    return past


def _match_cameras(available: list[str], wanted: list[str]) -> list[int | None]:
    """The dataset's number for each of a model's cameras: by name, or else in order. None if it lacks one."""
    if len(available) == len(wanted) and not set(available) & set(wanted):
        return list(range(len(wanted)))
    return [available.index(name) if name in available else None for name in wanted]


class Replay:
    """Reads what was observed, and segments the images. True boxes, label maps and vehicles are never read.

    Some things are made from the truth, as a real system would measure them: positions with the dataset's own
    GPS error scaled to `gps_error_m`, and, for a model that asks, the sweeps, the powers of its Set B, or
    the best beam of the frame before. Where the dataset has no boxes, a model of boxes gets those around the
    masks.
    """

    def __init__(
        self,
        dataset: Dataset,
        config: BeamConfig,
        segmenter: AnySegmenter = None,
        gps_error_m: float | None = None,
    ) -> None:
        self.dataset, self.config, self.gps_error_m = dataset, config, gps_error_m
        require(
            gps_error_m is None or {"truth.position_m", "truth.unit_gps_error"} <= dataset.contents,
            f"the GPS error of {dataset.folder} is not simulated, so it is fixed: leave out --gps-error",
        )
        require(gps_error_m is None or 0 <= gps_error_m <= 1000, "the GPS error must be from 0 to 1000 m")
        self._boxes_from_masks = "box" in config.inputs and not BOXES & dataset.contents
        needs_masks = "masks" in config.inputs or self._boxes_from_masks
        classes = config.classes or VEHICLE
        self.segmenter = segmenter_for(dataset, segmenter) if needs_masks else None
        self._class_values: list[int] = []
        if self.segmenter is not None:
            self._class_values = class_values(self.segmenter.classes, classes)
        elif needs_masks and "observed.labels" in dataset.contents:
            self._class_values = class_values(dataset.description.classes, classes)
        self.cameras = _match_cameras(
            [camera.name for camera in dataset.description.cameras],
            [camera.name for camera in config.cameras],
        )

    @property
    def inputs(self) -> list[str]:
        """Those of the model's that the dataset has."""
        contents = self.dataset.contents
        has_camera = any(camera is not None for camera in self.cameras)
        has = {
            "position": "observed.position_m" in contents,
            "box": (BOXES & contents or self._class_values) and has_camera,
            "masks": self._class_values and has_camera,
            "past_beam": "truth.beam" in contents,
            "powers": has_powers(self.dataset, self.config.set_b),
            "features": "observed.features" in contents,
        }
        return [name for name in self.config.inputs if has[name]]

    def instants(self, sequence: int) -> Iterator[Instant]:
        """One for each frame, with or without users. Their users, one after another, are the samples."""
        observed = self.dataset.observed(sequence)
        if self.gps_error_m is not None:
            observed = replace(
                observed, position_m=self.dataset.truth(sequence).gps_position_m(self.gps_error_m)
            )
        past = past_beams(self.dataset, self.config, sequence, observed)
        powers = measured_powers(self.dataset, self.config, [sequence])
        box = None
        if observed.box is not None:
            box = np.full((len(observed), len(self.cameras), 4), np.nan)
            for place, camera in enumerate(self.cameras):
                box[:, place] = np.nan if camera is None else observed.box[:, camera]
        masks = self.masks(sequence, observed)
        for frame, time_s in enumerate(frame_times_s(observed).tolist()):
            rows, users = observed.users_in(frame)
            sent = next(masks)
            yield Instant(
                time_s,
                users,
                None if observed.position_m is None else observed.position_m[rows],
                sent,
                box=None if box is None else box[rows],
                past_beam=None if past is None else past[rows],
                detections=self._detections(observed, frame, sent),
                powers=None if powers is None else powers[rows],
                features=None if observed.features is None else observed.features[rows],
            )

    def _detections(
        self, observed: Observed, frame: int, masks: list[Masks | None]
    ) -> list[FloatArray | None]:
        """Each camera's boxes: the dataset's own, or else those around the masks if the model needs any."""
        if observed.detections is not None:
            return [None if camera is None else observed.detections[frame, camera] for camera in self.cameras]
        if self._boxes_from_masks:
            return [None if each is None else boxes_of(each) for each in masks]
        return []

    def masks(self, sequence: int, observed: Observed) -> Iterator[list[Masks | None]]:
        """For each frame, what each of the model's cameras sends."""
        kind = np.uint8 if max(self._class_values, default=0) < 256 else np.uint16
        values = np.array(self._class_values, kind)[:, None, None]
        predicted = None
        if self.segmenter is not None:
            predicted = predicted_labels(self.dataset, sequence, self.segmenter, self.config.mask_size)

        def sent(camera: int | None, frame: int) -> Masks | None:
            if camera is None or not self._class_values:
                return None
            labels = observed.label_map(camera, frame) if predicted is None else predicted[frame, camera]
            absent = labels is None or (predicted is not None and labels[0, 0] == UNLABELLED)
            return None if absent else np.asarray(labels == values)

        for frame in range(observed.frames):
            yield [sent(camera, frame) for camera in self.cameras]
