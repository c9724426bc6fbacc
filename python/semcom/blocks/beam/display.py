"""The closed loop in a Qt window."""

import math
import threading
import time
from collections import deque
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pmt

from semcom.array_types import IntArray
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.turns import LEFT_S
from semcom.beam.instant import MAX_AGE_S
from semcom.beam.messages.prediction import parse
from semcom.beam.model import DEFAULT_MODEL, BeamModel
from semcom.beam.sensing.observations import MaskMessage, Tick
from semcom.beam.sensing.replay import open_dataset
from semcom.beam.simulation import rivals
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import RateScore, net_rate, play
from semcom.blocks.base import Block
from semcom.blocks.beam.frames import FrameReader
from semcom.blocks.beam.messages import Fields
from semcom.blocks.messages import fields_of, symbol
from semcom.blocks.window import live_picture
from semcom.datasets import Dataset, station_folders
from semcom.errors import require
from semcom.plots.dashboard import SIZE, Dashboard, View, marks_around

MAX_SLOTS = 1000  # in the chart of rates


class BeamDisplay(Block):
    """Shows the user that the controller serves. `model` gives the array, and a `dataset` the street.

    With `truth`, the array is simulated on that dataset's `sequence`, whose vehicles and rates are shown,
    beside the rate of a tracker that has no camera and `rival_probes` a slot.
    """

    def __init__(
        self,
        model: str | Path | BeamModel = DEFAULT_MODEL,
        dataset: str | Path = "",
        truth: bool = False,
        sequence: int = 0,
        rival_probes: float = ControlSettings.probes_per_slot,
    ) -> None:
        super().__init__("Beam Display", [np.uint8])
        require(dataset or not truth, "the truth comes from a dataset: give the Scene Source's")
        self._scene = Scene(dataset, sequence) if truth else None
        self._frame, self._logged_s, self._located_s = 0, 0.0, 0.0
        self._wanted: str | None = None
        self._chosen: str | None = None
        self._first, self._logging = "", threading.Lock()  # the station that is shown until one serves
        self._rates: deque[tuple[float, float, float]] = deque(maxlen=MAX_SLOTS)
        self._rival_rates: deque[float] = deque(maxlen=MAX_SLOTS)
        self._handovers_s: deque[float] = deque(maxlen=MAX_SLOTS)
        self._rival, self._rival_probes = rivals.tracker(rival_probes), rival_probes
        self._model, self._dataset = BeamModel.load(model), open_dataset(dataset) if dataset else None
        self._stations: dict[str, Dataset] | None = None  # until the log names one
        self._scenes: dict[str, Scene] = {}  # by station
        self._dashboard = self._new_dashboard()
        self._view, self._reader = View(), FrameReader(self)
        self._masks: dict[str, MaskMessage] = {}
        self._predictions: dict[tuple[str, str], Any] = {}  # by user and station
        self.pictures = 0
        self.add_input("positions", self._on_positions)
        self.add_input("masks", self._on_masks)
        self.add_input("predictions", self._on_prediction)
        self.add_input("log", self._on_log)
        self.add_output("user")

    def prepare(self) -> None:
        if self._scene:
            self._rival_beams  # noqa: B018 (played now, so that no slot waits for it)

    @cached_property
    def _rival_beams(self) -> IntArray:
        assert self._scene
        return play(self._scene, self._rival, RateScore())

    def _new_dashboard(self) -> Dashboard:
        about = self._dataset.description if self._dataset else None
        arrays = {name: each.description.array for name, each in (self._stations or {}).items()}
        return Dashboard(
            self._model.config.array,
            self._model.codebook,
            about.street if about else (),
            bool(about and about.simulated),
            f"by a tracker at {next(iter(arrays))[:8]} alone" if arrays else "by a tracker, with no camera",
            {name: array for name, array in arrays.items() if array},
        )

    def _meet_stations(self) -> None:
        """The controller has turned out to serve several. They are the dataset's, if it has any."""
        folders = station_folders(self._dataset.folder) if self._dataset else {}
        self._stations = {name: Dataset(folder) for name, folder in folders.items()}
        if self._scene:
            self._scenes = {name: Scene(each, self._scene.sequence) for name, each in self._stations.items()}
        self._dashboard = self._new_dashboard()

    def step(self, items: np.ndarray, room: int) -> int:
        for frame in self._reader.read(items):
            self._view.images = self._view.images | {frame.camera: frame.image}
            self._frame = self._scene.frame_at(frame.time_s) if self._scene else 0
        return len(items)

    def view(self) -> View:
        """The latest state, from any thread."""
        with self._logging:
            view = replace(self._view, rates=list(self._rates), rival_rates=list(self._rival_rates))
            view.handovers_s = list(self._handovers_s)
        view.vehicles = self._scene.vehicles(self._frame) if self._scene else ()
        if time.monotonic() - self._logged_s > LEFT_S:  # the controller is in a long sweep, or has stopped
            view.slot = {**view.slot, "warning": False}
        view.behind = bool(self._logged_s) and self._located_s - self._logged_s > LEFT_S
        if "user" in view.slot and self._located_s and str(view.slot["user"]) not in view.positions_m:
            view.slot = {"user": view.slot["user"], "away": True}
        masks = self._masks.values()
        view.masks = {
            each.camera: each.masks for each in masks if abs(view.time_s - each.time_s) <= 2 * MAX_AGE_S
        }
        user, heard = str(view.slot.get("user")), self._predictions.copy()
        own = {station: parse(fields_of(each)) for (whose, station), each in heard.items() if whose == user}
        if "station" in view.slot:
            view.prediction, view.other_predictions = own.pop(view.slot["station"], None), own
        else:
            view.prediction = next(iter(own.values()), None)
        if self._scene and (sample := self._scene.samples(self._frame).get(user)) is not None:
            view.marks = self._scene.boxes(sample)
        elif user in view.positions_m:
            view.marks = marks_around(view.positions_m[user], self._model.config.cameras)
        return view

    def picture(self) -> Any:
        """That state as a Pillow image."""
        self.pictures += 1
        return self._dashboard.draw(self.view())

    def follow(self, user: str) -> None:
        """Has `user` name this one whenever it is in view, and otherwise the latest to arrive."""
        self._wanted = user
        self._choose()

    def _choose(self) -> None:
        present = list(self._view.positions_m)
        if self._wanted is not None and present:
            user = next(each for each in (self._wanted, self._chosen, present[-1]) if each in present)
            if user != self._chosen:
                self._chosen = user
                self.publish("user", [Fields(user=user)])

    def widget(self) -> Any:
        """If `user` is connected, one is chosen from a list of those in view, or by a click on its dot."""
        from PyQt5 import Qt

        def draw() -> Any:
            bar.setVisible(self.subscribed("user"))
            served = str(self._view.slot.get("user", ""))
            names = sorted({*self._view.positions_m, served} - {""}, key=lambda name: (len(name), name))
            if not choice.view().isVisible():  # an open list holds still
                if names != [choice.itemText(n) for n in range(choice.count())]:
                    choice.clear()
                    choice.addItems(names)
                choice.setCurrentText(served)
            return self.picture()

        def click(event: Any) -> None:
            if (user := self._dashboard.user_at(self._view, event.x(), event.y())) is not None:
                self.follow(user)

        whole, bar, choice, picture = Qt.QWidget(), Qt.QWidget(), Qt.QComboBox(), live_picture(draw, SIZE)
        picture.setFixedSize(*SIZE)
        picture.mousePressEvent = click
        choice.setMinimumContentsLength(8)
        choice.activated.connect(lambda index: self.follow(choice.itemText(index)))
        row, column = Qt.QHBoxLayout(bar), Qt.QVBoxLayout(whole)
        for each in (Qt.QLabel("Follow user"), choice, Qt.QLabel("or click a dot on the street")):
            row.addWidget(each)
        row.addStretch()
        column.addWidget(bar)
        column.addWidget(picture, alignment=Qt.Qt.AlignCenter)
        for layout in (row, column):
            layout.setContentsMargins(0, 0, 0, 0)
        return whole

    def _on_positions(self, message: Any) -> None:
        tick = Tick.parse(fields_of(message))
        places = dict(zip(map(str, tick.users), tick.position_m.tolist(), strict=True))
        self._view.time_s, self._view.positions_m = tick.time_s, places
        self._located_s = time.monotonic()
        self._choose()
        self._predictions = {key: each for key, each in self._predictions.items() if key[0] in places}

    def _on_masks(self, message: Any) -> None:
        sent = MaskMessage.parse(fields_of(message))
        self._masks = self._masks | {sent.camera: sent}

    def _on_prediction(self, message: Any) -> None:
        user = pmt.dict_ref(message, symbol("user"), pmt.from_long(0))
        self._predictions[str(user), str(pmt.dict_ref(message, symbol("station"), symbol("")))] = message

    def _on_log(self, message: Any) -> None:
        slot = fields_of(message, "probes")
        if "station" in slot:
            if self._stations is None:
                self._meet_stations()
            self._first = self._first or slot["station"]
            if slot["station"] != slot.get("serving", self._first):
                return
        with self._logging:
            self._show(slot)

    def _show(self, slot: dict[str, Any]) -> None:
        user, beam, probes = str(slot.get("user")), slot.get("beam"), list(slot["probes"])
        if self._wanted is None and "user" in slot:
            self._wanted = self._chosen = user
        if self._scene:
            slot["time_s"] = float(self._scene.time_s[self._frame])  # the street's, at any speed
        rewound = slot["time_s"] < self._view.slot.get("time_s", -math.inf)
        if rewound or user != str(self._view.slot.get("user")):
            for kept in (self._rates, self._rival_rates, self._handovers_s):
                kept.clear()
        elif "serving" in self._view.slot and slot.get("serving") not in (None, self._view.slot["serving"]):
            self._handovers_s.append(slot["time_s"])
        elif beam == self._view.slot.get("beam") and "power_db" in self._view.slot:
            slot["power_db"] = self._view.slot["power_db"]  # until the held beam is probed again
        if (power := dict(zip(probes, slot.get("powers", ()), strict=False)).get(beam, 0)) > 0:
            slot["power_db"] = 10 * math.log10(power)
        if self._scene:
            self._add_rates(self._scene, slot, self._scene.samples(self._frame).get(user))
        self._view.slot, self._logged_s = slot, time.monotonic()

    def _add_rates(self, first: Scene, slot: dict[str, Any], sample: int | None) -> None:
        """The best beam is that of any station."""
        beam, held, best, rival = slot.get("beam"), 0.0, 0.0, 0.0
        require(
            beam is None or beam < first.codebook.beams, f"the dataset has no beam {beam}: turn Truth off"
        )
        if sample is not None:
            if not slot.get("interrupted"):
                serving = self._scenes.get(slot.get("station", ""), first)
                held = net_rate(serving.rate[sample], beam, len(slot["probes"]))
            best = max(float(scene.rate[sample].max()) for scene in (first, *self._scenes.values()))
            rival = net_rate(first.rate[sample], self._rival_beams[sample], round(self._rival_probes))
        self._rates.append((slot["time_s"], held, best))
        self._rival_rates.append(rival)
