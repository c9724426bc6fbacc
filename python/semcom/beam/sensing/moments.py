"""A dataset's sequence, or one's own cameras and positions, as one instant after another."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np

from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.sensing import positions
from semcom.beam.sensing.checks import check_sensors
from semcom.beam.sensing.observations import Frame, Tick
from semcom.beam.sensing.positions import PositionFeed, Unplaced, open_positions
from semcom.beam.sensing.replay import frame_times_s, measured_powers, open_dataset, past_beams
from semcom.beam.sensing.senders import Heights
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import require
from semcom.io import cameras
from semcom.io.cameras import CameraFeed, open_camera
from semcom.positions.fixes import Origin

MAX_RATE_HZ = 1000.0

#: When it is due, in seconds from the start, and how to get it. One that is late need not be got.
Moment = tuple[float, Callable[[], tuple[Tick, list[Frame]]]]


class Clip:
    """Reads what was observed, and such powers and past beams as a receiver would measure for `model`."""

    positions = None

    def __init__(
        self,
        dataset: str | Path | Dataset,
        sequence: int = 0,
        model: BeamModel | None = None,
        warn: Warn = warn_in_python,
    ) -> None:
        dataset = open_dataset(dataset)
        self._observed = dataset.observed(sequence)
        self._cameras = [camera.name for camera in dataset.description.cameras]
        self._times_s = frame_times_s(self._observed).tolist()
        require(self._times_s, f"sequence {sequence} of {dataset.folder} is empty: choose another")
        self._sensed: dict[str, Any] = {}
        if model is None or "features" in model.config.inputs:
            self._sensed["features"] = self._observed.features
        if model:
            check_sensors(model, dataset, warn)
            self._sensed["powers"] = measured_powers(dataset, model.config, [sequence])
            past = past_beams(dataset, model.config, sequence, self._observed)
            self._sensed["past_beam"] = None if past is None else past[:, None]

    def moments(self) -> Iterator[Moment]:
        for frame, time_s in enumerate(self._times_s):
            yield time_s - self._times_s[0], partial(self._at, frame)

    def close(self) -> None:
        """It holds nothing open."""

    def _at(self, frame: int) -> tuple[Tick, list[Frame]]:
        observed = self._observed
        time_s = self._times_s[frame]
        rows, users = observed.users_in(frame)
        images = ((name, observed.image(camera, frame)) for camera, name in enumerate(self._cameras))
        frames = [Frame(name, time_s, image) for name, image in images if image is not None]
        position_m = (
            np.full((len(users), 3), np.nan) if observed.position_m is None else observed.position_m[rows]
        )
        box = None if observed.box is None else observed.box[rows].astype(np.float64)
        detections = None
        if observed.detections is not None:
            camera, slot = np.nonzero(np.isfinite(observed.detections[frame, ..., 0]))
            detections = np.column_stack([camera, observed.detections[frame, camera, slot]])
        sensed = {key: values[rows] for key, values in self._sensed.items() if values is not None}
        announced = {each.camera: time_s for each in frames}
        return Tick(time_s, users, position_m, announced, box, detections, **sensed), frames


@dataclass(frozen=True)
class Inputs:
    cameras: Mapping[str, str | Path] = field(repr=False)  # an address may hold a password
    positions: str | Path = ""
    origin_deg: Origin = None
    rate_hz: float = 20.0
    heights_m: Heights | None = None

    def __post_init__(self) -> None:
        require(
            0 < self.rate_hz <= MAX_RATE_HZ, f"the rate must be above 0 and at most {MAX_RATE_HZ:g} a second"
        )
        require(
            self.cameras or self.positions, "there is nothing to read: give a dataset, cameras or positions"
        )

    @property
    def live(self) -> bool:
        return any(map(cameras.is_live, self.cameras.values())) or positions.is_live(self.positions)


class OwnFeeds:
    """Recordings start together, and it ends with the longest. With a live input, times are Unix times.

    With no positions there is one user, 0, for a model that goes by the cameras alone.
    """

    def __init__(self, inputs: Inputs, warn: Warn, config: BeamConfig | None = None) -> None:
        self._rate_hz = inputs.rate_hz
        self._cameras: dict[str, CameraFeed] = {}
        self.positions: PositionFeed | None = None
        with ExitStack() as stack:
            for name, source in inputs.cameras.items():
                self._cameras[name] = stack.enter_context(closing(open_camera(source, inputs.rate_hz, warn)))
            if inputs.positions:
                opened = open_positions(
                    inputs.positions, inputs.origin_deg, inputs.rate_hz, warn, inputs.heights_m, config
                )
                self.positions = stack.enter_context(closing(opened))
            self.close = stack.pop_all().close
        self._feeds: list[CameraFeed | PositionFeed] = list(self._cameras.values())
        if self.positions:
            self._feeds.append(self.positions)
        self._live = inputs.live

    def moments(self) -> Iterator[Moment]:
        for step in count():
            if all(feed.ended(step / self._rate_hz) for feed in self._feeds):
                return
            yield step / self._rate_hz, partial(self._at, step / self._rate_hz)

    def _at(self, elapsed_s: float) -> tuple[Tick, list[Frame]]:
        time_s = time.time() if self._live else elapsed_s
        frames = []
        for name, camera in self._cameras.items():
            shot = camera.at(time_s if camera.live else elapsed_s)
            if shot is None:
                continue
            taken_s, image = shot
            if not camera.live:
                taken_s += time_s - elapsed_s  # a recording's times count from its start
            frames.append(Frame(name, taken_s, image))
        feed = self.positions or Unplaced()
        places = feed.at(time_s if feed.live else elapsed_s)
        position_m = np.array([*places.values()], np.float64).reshape(-1, 3)
        announced = {each.camera: each.time_s for each in frames}
        return Tick(time_s, list(places), position_m, announced, **feed.reports.of(list(places))), frames
