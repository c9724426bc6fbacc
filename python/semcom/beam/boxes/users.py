"""Giving each user its box, in every camera that sends several and does not say whose they are."""

from dataclasses import replace

import numpy as np

from semcom.beam.boxes.box_map import BoxMap
from semcom.beam.boxes.picker import Picker
from semcom.beam.instant import Instant
from semcom.beam.model import BeamConfig
from semcom.errors import InputError

#: In a model's settings: a `BoxMap` for each camera, or None.
BOX_MAPS = "box_maps"


class UserBoxes:
    def __init__(self, config: BeamConfig) -> None:
        maps = config.settings.get(BOX_MAPS) or [None] * len(config.cameras)
        try:
            self._pickers = [
                Picker(BoxMap(**each) if each else None) for each, _ in zip(maps, config.cameras, strict=True)
            ]
        except (TypeError, ValueError) as error:
            raise InputError(f"the model's {BOX_MAPS} are damaged ({error}): train it again") from error

    def step(self, instant: Instant) -> Instant:
        """Of a `completed` instant. A box that it already gives a user stays that user's."""
        assert instant.box is not None and instant.position_m is not None
        box = instant.box.copy()
        for camera, (picker, found) in enumerate(zip(self._pickers, instant.detections, strict=False)):
            if found is not None:
                rows = np.flatnonzero(np.isnan(box[:, camera, 0]))
                free = found[~(found[:, None] == box[:, camera]).all(2).any(1)]
                users = [instant.users[row] for row in rows]
                box[rows, camera] = picker.step(instant.time_s, users, instant.position_m[rows], free)
        return replace(instant, box=box)
