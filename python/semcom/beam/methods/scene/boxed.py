"""A detector's boxes in place of masks. They are filled in, and a vehicle's outline is then its box too."""

from dataclasses import replace

import numpy as np

from semcom.beam.instant import Instant, Masks
from semcom.beam.model import BeamConfig

#: The width and height at which boxes are filled in. A camera of no known size is taken to have this shape.
PLANE_SIZE = (320, 180)


def is_boxed(config: BeamConfig) -> bool:
    return "masks" not in config.inputs


def plane_size(config: BeamConfig) -> tuple[int, int]:
    return config.mask_size or PLANE_SIZE


def with_planes(whole: Instant, config: BeamConfig) -> Instant:
    """A `completed` instant, with masks made of its boxes if the model reads no others.

    It does not matter whose a box is. A camera is silent if it sends no detections and no user's box.
    """
    if not is_boxed(config):
        return whole
    assert whole.box is not None
    (width, height), masks = plane_size(config), list[Masks | None]()
    for camera, detections in enumerate(whole.detections):
        boxes = whole.box[np.isfinite(whole.box[:, camera, 0]), camera]
        if detections is not None:
            boxes = np.concatenate([boxes, detections])
        plane = np.zeros((1, height, width), bool)
        for x0, y0, x1, y1 in np.rint(boxes * (width, height, width, height)).astype(int).tolist():
            plane[0, y0:y1, x0:x1] = True
        masks.append(plane if len(boxes) or detections is not None else None)
    return replace(whole, masks=masks)
