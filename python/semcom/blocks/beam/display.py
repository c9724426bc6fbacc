"""The closed loop in a Qt window."""

import math
import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pmt

from semcom.beam.control.turns import LEFT_S
from semcom.beam.instant import MAX_AGE_S
from semcom.beam.messages.prediction import parse
from semcom.beam.model import DEFAULT_MODEL, BeamModel
from semcom.beam.sensing.observations import MaskMessage, Tick
from semcom.beam.sensing.replay import open_dataset
from semcom.beam.simulation.clip import Scene
from semcom.beam.simulation.closed_loop import net_rate
from semcom.blocks.base import Block
from semcom.blocks.beam.frames import FrameReader
from semcom.blocks.beam.messages import Fields
from semcom.blocks.messages import fields_of, symbol
from semcom.blocks.window import live_picture
from semcom.errors import require
from semcom.plots.dashboard import SIZE, Dashboard, View

MAX_SLOTS = 1000  # in the chart of rates


class BeamDisplay(Block):
    """Shows the user that the controller serves. `model` gives the array, and a `dataset` the street.

    With `truth`, the array is simulated on that dataset's `sequence`, whose vehicles and rates are shown.
    """

    def __init__(
        self,
        model: str | Path | BeamModel = DEFAULT_MODEL,
        dataset: str | Path = "",
        truth: bool = False,
        sequence: int = 0,
    ) -> None:
        super().__init__("Beam Display", [np.uint8])
        require(dataset or not truth, "the truth comes from a dataset: give the Scene Source's")
        self._scene = Scene(dataset, sequence) if truth else None
        self._frame, self._logged_s, self._located_s = 0, 0.0, 0.0
        self._wanted: str | None = None
        self._chosen: str | None = None
        self._rates: deque[tuple[float, float, float]] = deque(maxlen=MAX_SLOTS)
        loaded = BeamModel.load(model)
        street = open_dataset(dataset).description.street if dataset else ()
        self._dashboard = Dashboard(loaded.config.array, loaded.codebook, street)
        self._view, self._reader = View(), FrameReader(self)
        self._masks: dict[str, MaskMessage] = {}
        self._predictions: dict[str, Any] = {}
        self.pictures = 0
        self.add_input("positions", self._on_positions)
        self.add_input("masks", self._on_masks)
        self.add_input("predictions", self._on_prediction)
        self.add_input("log", self._on_log)
        self.add_output("user")

    def step(self, items: np.ndarray, room: int) -> int:
        for frame in self._reader.read(items):
            self._view.images = self._view.images | {frame.camera: frame.image}
            self._frame = self._scene.frame_at(frame.time_s) if self._scene else 0
        return len(items)

    def view(self) -> View:
        """The latest state, from any thread."""
        view = replace(self._view, rates=list(self._rates))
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
        if (message := self._predictions.get(str(view.slot.get("user")))) is not None:
            view.prediction = parse(fields_of(message))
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
        self._predictions = {user: each for user, each in self._predictions.items() if user in places}

    def _on_masks(self, message: Any) -> None:
        sent = MaskMessage.parse(fields_of(message))
        self._masks = self._masks | {sent.camera: sent}

    def _on_prediction(self, message: Any) -> None:
        self._predictions[str(pmt.dict_ref(message, symbol("user"), pmt.from_long(0)))] = message

    def _on_log(self, message: Any) -> None:
        slot = fields_of(message, "probes")
        user, beam, probes = str(slot.get("user")), slot.get("beam"), list(slot["probes"])
        if self._wanted is None and "user" in slot:
            self._wanted = self._chosen = user
        if user != str(self._view.slot.get("user")):
            self._rates.clear()
        elif beam == self._view.slot.get("beam") and "power_db" in self._view.slot:
            slot["power_db"] = self._view.slot["power_db"]  # until the held beam is probed again
        if (power := dict(zip(probes, slot.get("powers", ()), strict=False)).get(beam, 0)) > 0:
            slot["power_db"] = 10 * math.log10(power)
        if self._scene:
            sample = self._scene.samples(self._frame).get(user)
            rates = np.zeros(self._scene.codebook.beams) if sample is None else self._scene.rate[sample]
            require(beam is None or beam < len(rates), f"the dataset has no beam {beam}: turn Truth off")
            self._rates.append((slot["time_s"], net_rate(rates, beam, len(probes)), float(rates.max())))
        self._view.slot, self._logged_s = slot, time.monotonic()
