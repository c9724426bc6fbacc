"""Frames and positions to predictions, or a camera's frames to masks."""

from collections.abc import Mapping
from typing import Any

import pmt
from gnuradio import blocks

from semcom.blocks.beam.predictor import BeamPredictor
from semcom.blocks.beam.scene_source import SceneSource
from semcom.blocks.beam.segmenter import Segmenter
from semcom.blocks.messages import to_pmt
from semcom.flowgraphs.base import Flowgraph

MAX_BACKLOG = 12  # messages at a predictor, beyond which a source that drops nothing waits


class Sensing(Flowgraph):
    """Without a segmenter the frames go unused."""

    def __init__(self, source: SceneSource, segmenter: Segmenter | None, *predictors: BeamPredictor) -> None:
        super().__init__()
        self.source, self.segmenter, self.predictors = source, segmenter, predictors
        self.chain(source, segmenter or blocks.null_sink(1))
        for predictor in predictors:
            self.msg_connect(source, "positions", predictor, "positions")
            if segmenter and "masks" in predictor.beam_model.config.inputs:
                self.msg_connect(segmenter, "masks", predictor, "masks")
        source.held = lambda: any(each.backlog() > MAX_BACKLOG for each in predictors)

    def summary(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"instants": self.source.instants, "late": self.source.dropped}
        if self.segmenter:
            frames = self.segmenter.frames
            figures |= {"frames": frames, "bytes_per_frame": self.segmenter.bytes_sent / max(frames, 1)}
        if self.predictors:
            figures |= self.predictors[0].summary()
            figures["refused"] += self.source.refused
        return figures


def serialised(fields: Mapping[str, Any]) -> bytes:
    """A message as GNU Radio's ZMQ message blocks send it."""
    return bytes(pmt.serialize_str(to_pmt(dict(fields))))
