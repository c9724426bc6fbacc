"""Joining each tick of positions with the masks of its time."""

import math
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.boxes.blobs import VEHICLE, boxes_of
from semcom.beam.codebook import MAX_BEAMS
from semcom.beam.instant import MAX_AGE_S, MAX_BOXES, Instant, Masks
from semcom.beam.model import BeamConfig
from semcom.beam.sensing.observations import SENSED, MaskMessage, Tick
from semcom.beam.sensors import given_features, given_powers
from semcom.errors import InputError, require
from semcom.vision import masks as packed

MAX_WAITING = 1024
AHEAD_S = 0.025  # by which a frame from another host may be newer than a tick


class Joiner:
    """A tick waits for the masks that it announces. From other cameras it takes the newest by its time.

    A `live` joiner gives only the newest tick that is whole, and waits no longer than `max_age_s` for a
    camera, nor at all for one that has gone silent. Otherwise every tick is given, in order.
    """

    def __init__(self, config: BeamConfig, live: bool = True, max_age_s: float = MAX_AGE_S) -> None:
        self.counts = Counter({"stale": 0, "refused": 0})
        self.warn: Callable[[str], None] = lambda text: None
        self._config, self._live, self._max_age_s = config, live, max_age_s
        self._ticks: deque[Tick] = deque()
        cameras = config.cameras if {"masks", "box"} & set(config.inputs) else ()
        self._coming: dict[str, deque[MaskMessage]] = {
            each.name: deque(maxlen=MAX_WAITING) for each in cameras
        }
        self._held: dict[str, MaskMessage] = {}
        self._given_up: set[str] = set()
        #: The inputs of whose absence the user is to be told. A model of positions does well without sweeps.
        self._expected = set(SENSED) & set(config.inputs)
        if not config.set_b and config.method in ("powers", "paper") and len(config.inputs) > 1:
            self._expected &= {"features"}

    def put_tick(self, tick: Tick) -> None:
        """Raises InputError for features or powers that do not fit the model."""
        self._check_sensed(tick)
        if self._live and self._ticks and tick.time_s < self._ticks[-1].time_s:  # it has started again
            self.counts["stale"] += len(self._ticks)
            self._ticks.clear()
        self._ticks.append(tick)

    def put_masks(self, message: MaskMessage) -> bool:
        """Whether the model has their camera."""
        if message.camera in self._coming:
            coming = self._coming[message.camera]
            if self._live and coming and message.time_s < coming[-1].time_s:
                coming.clear()  # its clock was set back, or a recording has started again
            coming.append(message)
        elif self._coming:
            self.refuse(f"the model has no camera {message.camera!r}: name it {' or '.join(self._coming)}")
        return message.camera in self._coming

    def refuse(self, reason: str) -> None:
        self.counts["refused"] += 1
        if self.counts["refused"] == 1:
            self.warn(f"a message was refused: {reason}")

    def take(self, flush: bool = False) -> list[Instant]:
        """With `flush`, no more masks will come."""
        ready = []
        while self._ticks and (flush or self._is_due(self._ticks[0])):
            tick = self._ticks.popleft()
            self._advance(tick)
            ready.append((tick, dict(self._held)))
        if self._live:
            self.counts["stale"] += len(ready[:-1])
            ready = ready[-1:]
        return [self._instant(*each) for each in ready]

    def _check_sensed(self, tick: Tick) -> None:
        sensed = _with_sensed(Instant(tick.time_s, tick.users), tick)
        given_features(sensed, self._config)
        given_powers(sensed, self._config)
        require(tick.past_beam is None or tick.past_beam.shape[1] == 1, "give each user one past beam")
        for name in sorted(self._expected if tick.users else ()):
            if getattr(tick, name) is None:
                self._expected.remove(name)
                self.warn(
                    f"the model reads {name}, and a user came without: put them in the table or the "
                    "messages, and give a Scene Source the model too"
                )

    def _is_due(self, tick: Tick) -> bool:
        if "masks" not in self._config.inputs and _has_boxes(tick):
            return True
        ahead_s = self._max_age_s if self._live else math.inf  # beyond it, masks are from before a restart
        late = {
            camera
            for camera, time_s in tick.frames.items()
            if camera in self._coming
            and camera not in self._given_up
            and not any(0 <= each.time_s - time_s <= ahead_s for each in self._coming[camera])
        }
        waited_s = abs(self._ticks[-1].time_s - tick.time_s)
        waited_enough = len(self._ticks) >= MAX_WAITING or (self._live and waited_s > self._max_age_s)
        if late and not waited_enough:
            return False
        self._given_up |= late
        return True

    def _advance(self, tick: Tick) -> None:
        """Holds each camera's newest masks by the tick's time."""
        for camera, coming in self._coming.items():
            until_s = tick.frames.get(camera, tick.time_s + AHEAD_S)
            while coming and coming[0].time_s <= until_s:
                held = coming.popleft()
                self._held[camera] = held
                self._given_up.discard(camera)
                if held.time_s == until_s:
                    break

    def _instant(self, tick: Tick, held: dict[str, MaskMessage]) -> Instant:
        sent = [held.get(camera) for camera in self._coming]
        times_s = [tick.time_s if each is None else each.time_s for each in sent]
        masks = [
            self._planes(each) if each and abs(tick.time_s - each.time_s) <= self._max_age_s else None
            for each in sent
        ]
        box = tick.box if tick.box is not None and tick.box.shape[1] == len(self._config.cameras) else None
        instant = Instant(
            tick.time_s,
            tick.users,
            tick.position_m,
            masks,
            times_s,
            box,
            detections=self._detections(tick, masks),
        )
        return _with_sensed(instant, tick)

    def _detections(self, tick: Tick, masks: list[Masks | None]) -> list[FloatArray | None]:
        """Each camera's boxes, for a model of boxes: those that came with the tick, or else its masks'."""
        rows = tick.detections
        if rows is not None:
            return [rows[rows[:, 0] == camera, 1:][:MAX_BOXES] for camera in range(len(self._config.cameras))]
        if "box" not in self._config.inputs or _has_boxes(tick):
            return []
        return [None if each is None else boxes_of(each) for each in masks]

    def _planes(self, message: MaskMessage) -> Masks | None:
        classes = self._config.classes or VEHICLE
        try:
            masks = packed.Masks.unpack(message.masks)
            return masks.planes[packed.class_values(masks.classes, classes)]
        except InputError as error:
            self.refuse(f"camera {message.camera} must send {', '.join(classes)} ({error})")
            return None


def _with_sensed(instant: Instant, tick: Tick) -> Instant:
    if tick.features is None and tick.powers is None and tick.past_beam is None:
        return instant
    past_beam = None
    if tick.past_beam is not None:
        past_beam = np.nan_to_num(tick.past_beam[:, 0], nan=-1).clip(-1, MAX_BEAMS).astype(int)
    return replace(instant, features=tick.features, powers=tick.powers, past_beam=past_beam)


def _has_boxes(tick: Tick) -> bool:
    return tick.box is not None or tick.detections is not None
