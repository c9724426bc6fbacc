"""A dataset's ray paths as a block."""

from pathlib import Path

import numpy as np
import pmt

from semcom.beam.simulation.clip import DEFAULT_CLIP, Scene
from semcom.beam.simulation.propagation import DEFAULT_NOISE_DBFS, DELAY, Propagation
from semcom.blocks.base import check_sample_rate
from semcom.blocks.beam.beamformer import ArrayBlock
from semcom.blocks.beam.messages import number
from semcom.modem import baseband

SAMPLE_TAG = "scene_sample"
PASSED_TAGS = ("beam", "probe")


class ArrayChannel(ArrayBlock):
    """Follows one `user` by the stream's own time, or with none named, each in turn until it leaves.

    Once a `scene_sample` tag has come, such tags choose the sample instead.
    """

    def __init__(
        self,
        dataset: str | Path | Scene = DEFAULT_CLIP,
        sequence: int = 0,
        user: str = "",
        elements: int = 64,
        receive: bool = False,
        sample_rate_hz: float = baseband.DEFAULT_SAMPLE_RATE_HZ,
        level_dbfs: float = baseband.DEFAULT_LEVEL_DBFS,
        noise_dbfs: float = DEFAULT_NOISE_DBFS,
        seed: int = 0,
    ) -> None:
        self.scene = scene = dataset if isinstance(dataset, Scene) else Scene(dataset, sequence, elements)
        super().__init__("Array Channel", scene.array.elements, vector_in=not receive)
        if user:
            scene.check_user(user)
        self.user, self._any_user, self._tagged = user, not user, False
        self._frame_samples = max(round(scene.frame_s * check_sample_rate(sample_rate_hz)), 1)
        self.propagation = Propagation(scene, sample_rate_hz, receive, level_dbfs, noise_dbfs, seed)

    def prepare(self) -> None:
        self._played = 0  # samples of the scene

    def step(self, items: np.ndarray, room: int) -> int:
        first = self.nitems_read(0)
        frame, within = divmod(self._played, self._frame_samples)
        items = self.shaped(items[: room if self._tagged else min(room, self._frame_samples - within)])
        if not self._tagged:
            samples = self.scene.samples(frame % len(self.scene.time_s))
            if self._any_user and self.user not in samples:
                self.user = next(reversed(samples), "")
            self.propagation.move_to(samples.get(self.user))
        start = 0
        for tag in sorted(self.get_tags_in_window(0, 0, len(items)), key=lambda tag: tag.offset):
            key = pmt.symbol_to_string(tag.key)
            if key in PASSED_TAGS:
                self.add_item_tag(0, tag.offset + DELAY, tag.key, tag.value)
            elif key == SAMPLE_TAG:
                self.put_out(self.propagation.push(items[start : tag.offset - first]))
                self.propagation.move_to(number(tag.value))
                start, self._tagged = tag.offset - first, True
        self.put_out(self.propagation.push(items[start:]))
        self._played += len(items)
        return len(items)
