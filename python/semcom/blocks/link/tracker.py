"""The pipeline's tracking stage as a block."""

from typing import Any

from semcom.blocks.base import Block
from semcom.blocks.messages import fields_of
from semcom.link.codecs.codec import DEFAULT_MODEL, Model, open_codec
from semcom.link.messages import Readings
from semcom.link.pipeline import Pipeline


class Tracker(Block):
    """Passes readings on with their sender's track in place of their posterior."""

    def __init__(self, model: Model = DEFAULT_MODEL, interval_s: float = 0.1) -> None:
        super().__init__("Tracker")
        self.pipeline = Pipeline(open_codec(model))
        self._tracking = self.pipeline.add_tracker(interval_s)
        self.add_input("readings", self._on_readings)
        self.add_output("track")

    def prepare(self) -> None:
        self._tracking.warm_up()

    def senders_done(self) -> None:
        self.end()

    def _on_readings(self, message: Any) -> None:
        readings = Readings(fields_of(message, "run", "burst", "fingerprint"))
        self.publish("track", [self.pipeline.track(readings)])
