"""Camera frames, and users' positions and features."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np

from semcom.beam.model import BeamModel
from semcom.beam.model_choice import is_geometric
from semcom.beam.sensing.moments import Clip, Inputs, Moment, OwnFeeds
from semcom.beam.sensing.senders import Heights
from semcom.blocks.base import Block
from semcom.blocks.beam.frames import BUFFER_BYTES, emit_frame
from semcom.datasets import Dataset
from semcom.errors import require
from semcom.positions.fixes import Origin

NAP_S = 0.05


class SceneSource(Block):
    """Plays a dataset's sequence, unless `cameras` (sources by name) or `positions` are given.

    At a `speed` of 1 it keeps real time, and drops the instants that it is too late for. At 0 it drops none,
    and goes as fast as the frames are taken. Live inputs always keep real time. With the predictor's `model`,
    it also sends such powers of a dataset or a table as that model is to be given.
    """

    def __init__(
        self,
        dataset: str | Path | Dataset = "street",
        sequence: int = 0,
        cameras: Mapping[str, str | Path] | None = None,
        positions: str | Path = "",
        origin_deg: Origin = None,
        rate_hz: float = 20.0,
        speed: float = 1.0,
        repeat: bool = False,
        heights_m: Heights | None = None,
        model: str | Path | BeamModel = "",
    ) -> None:
        super().__init__("Scene Source", None, [np.uint8])
        require(0 <= speed < math.inf, "the speed must be 0 or more")
        self.set_min_output_buffer(0, BUFFER_BYTES)
        self.add_output("positions")
        self.instants = self.dropped = self.refused = self._refused_before = 0
        self.held: Callable[[], object] = lambda: False  # while it says so, the next instant waits
        self.notify: Callable[[str], None] = lambda text: self.warn(text, lambda: text)
        self.scene: Clip | OwnFeeds | None = None
        self._told: set[str] = set()
        own = cameras or positions
        self._inputs = (
            Inputs(cameras or {}, positions, origin_deg or None, rate_hz, heights_m) if own else None
        )
        self._interval_s = 1 / rate_hz if own else 0.0  # from the last instant to a repeat
        self._dataset, self._sequence, self._speed, self._repeat = dataset, sequence, speed, repeat
        self._model = model

    @property
    def is_live(self) -> bool:
        return bool(self._inputs and self._inputs.live)

    def open_scene(self) -> Clip | OwnFeeds:
        model = BeamModel.load(self._model) if self._model and not is_geometric(self._model) else None
        if self._inputs:
            return OwnFeeds(self._inputs, self._tell, model.config if model else None)
        return Clip(self._dataset, self._sequence, model, self._tell)

    def prepare(self) -> None:
        if self.completed:
            self._close()

    def begin(self) -> None:
        if self.scene is None:
            self._open()
        elif self._next and self._pace:  # it carries on, and the pause makes no instant late
            self._began_s = time.monotonic() - self._next[0] / self._pace

    def release(self) -> None:
        if self.scene and self.scene.positions:
            self.refused = self._refused_before + self.scene.positions.refused
        if self.is_live or self._ended:
            self._close()

    def _open(self) -> None:
        self.scene = self.open_scene()
        self._pace = 1.0 if self.is_live else self._speed
        self._moments: Iterator[Moment] = self.scene.moments()
        self._next = next(self._moments, None)
        self._began_s = self._last_s = math.nan
        self._held_s = 0.0

    def _close(self) -> None:
        if self.scene:
            self._refused_before += self.scene.positions.refused if self.scene.positions else 0
            self.scene.close()
            self.scene = None

    def step(self, items: np.ndarray, room: int) -> int:
        self.wake()
        if self._next is None:
            if not self._repeat:
                self.end()
            elif self._await(self._last_s + self._interval_s):
                self._close()
                self._open()
        elif self.held():
            time.sleep(nap_s := min(0.001 + self._held_s, NAP_S))  # each look costs the others time
            self._held_s += nap_s
        elif self._await(self._next[0]):
            (due_s, get), self._held_s = self._next, 0.0
            if self._pace and (time.monotonic() - self._began_s) * self._pace > 2 * due_s - self._last_s:
                self.dropped += 1  # the one after it is due already
            else:
                tick, frames = get()
                self.publish("positions", [tick])
                for frame in frames:
                    emit_frame(self, frame)
                self.instants += 1
            self._last_s, self._next = due_s, next(self._moments, None)
        return 0

    def _tell(self, text: str) -> None:
        """A recording that is repeated has nothing new to say."""
        if text not in self._told:
            self.notify(text)
        if not self.is_live:
            self._told.add(text)

    def _await(self, due_s: float) -> bool:
        if math.isnan(self._began_s):
            self._began_s = time.monotonic()
        wait_s = self._began_s + due_s / self._pace - time.monotonic() if self._pace else 0
        if wait_s > 0:
            time.sleep(min(wait_s, NAP_S))
        return wait_s <= NAP_S
