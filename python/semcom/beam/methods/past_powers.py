"""Blockage from a user's last sweeps: a vehicle scatters into the side lobes before it cuts the path.

Beams come from the model's other inputs, by the `track` method, or else from the sweep before. The present
sweep holds the answer, so it never reaches them.
"""

from collections import deque
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.boxes.users import UserBoxes
from semcom.beam.instant import Instant
from semcom.beam.methods.track import OUTPUTS, TrackMethod
from semcom.beam.methods.track_features import TrackFeatures, table
from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.stretches import row_times_s

POWERS_GRAPH = "powers.onnx"
SWEEPS = 8
FORGET_SLOTS, FORGET_S = 4, 2.0  # a history is dropped after the longer of these with no sweep
FLOOR_DB = -300.0


def without_powers(config: BeamConfig) -> BeamConfig | None:
    others = tuple(name for name in config.inputs if name != "powers")
    return replace(config, method="track", inputs=others) if others else None


class Recent(NamedTuple):
    """A row for each user, with NaN for what is not known."""

    sweeps_db: FloatArray  # (users, SWEEPS, beams), newest first; the oldest is repeated if there are fewer
    before_db: FloatArray  # (users, beams), the last sweep before this instant
    sweeps: FloatArray  # how many it has, which the network is not told


class Histories:
    def __init__(self, config: BeamConfig) -> None:
        self._beams, self._forget_s = config.beams, max(FORGET_S, FORGET_SLOTS * (config.slot_s or 0))
        self._users: dict[Hashable, tuple[float, deque[FloatArray]]] = {}

    def step(self, instant: Instant) -> Recent:
        users, powers = len(instant.users), instant.powers
        self._users = {
            user: past for user, past in self._users.items() if instant.time_s - past[0] <= self._forget_s
        }
        sweeps_db = np.full((users, SWEEPS, self._beams), np.nan, np.float32)
        recent = Recent(sweeps_db, sweeps_db[:, 0].copy(), np.zeros(users))
        if powers is None:
            now_db = np.full((users, self._beams), np.nan)
        else:
            now_db = 10 * np.log10(np.maximum(powers, 10 ** (FLOOR_DB / 10)))
        swept = np.isfinite(now_db).any(1).tolist()
        for row, (user, time_s) in enumerate(zip(instant.users, row_times_s(instant).tolist(), strict=True)):
            last_s, sweeps = self._users.get(user, (time_s, deque(maxlen=SWEEPS)))
            if time_s - last_s > self._forget_s:
                sweeps.clear()
            if sweeps:
                recent.before_db[row] = sweeps[0]
            if swept[row]:
                sweeps.appendleft(now_db[row].copy())
                self._users[user] = time_s, sweeps
                recent.sweeps_db[row] = sweeps[-1]
                recent.sweeps_db[row, : len(sweeps)] = list(sweeps)
                recent.sweeps[row] = len(sweeps)
        return recent


class PowersMethod:
    trainer = "semcom_train.beam.past_powers"
    takes_stretches = True

    def __init__(self, model: BeamModel) -> None:
        self._config, self._graph = model.config, model.graph(POWERS_GRAPH)
        self._others = without_powers(model.config)
        self._track = TrackMethod(replace(model, config=self._others)) if self._others else None
        self.reset()

    def reset(self) -> None:
        self._histories, self._boxes = Histories(self._config), UserBoxes(self._config)
        self._features = TrackFeatures(self._others) if self._others else None
        if self._track:
            self._track.reset()

    def step(self, instant: Instant) -> tuple[FloatArray, FloatArray]:
        instant = self._boxes.step(instant)
        self.box = instant.box
        recent = self._histories.step(instant)
        given = {"sweeps_db": recent.sweeps_db, "before_db": recent.before_db}
        if self._features:
            given["features"] = table(self._features.step(instant))
        if not instant.users:
            return np.zeros((0, self._config.beams)), np.zeros((0, (self._config.slots or 0) + 1))
        beams, blockage = self._graph.run_rows(given, *OUTPUTS)
        if self._track:
            beams, unswept = self._track.step(replace(instant, detections=()))
            blockage = np.where(recent.sweeps[:, None] > 0, blockage, unswept)
        return beams, blockage
