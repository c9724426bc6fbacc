"""Which of a dataset's inputs a model is offered, and with which classes and size of masks."""

from collections.abc import Sequence

import numpy as np

from semcom.beam.model import BeamConfig
from semcom.beam.sensing.replay import BOXES, AnySegmenter, segmenter_for
from semcom.datasets import Dataset, Description
from semcom.errors import require
from semcom.vision import Segmenter
from semcom.vision.masks import class_values

MAX_MASK_WIDTH = 320
#: The classes taken where none are asked for, as far as the masks have them.
VEHICLES = ("vehicle", "vehicles", "car", "truck", "bus", "van")
MAX_DEFAULT_CLASSES = 8


def configure(
    dataset: Dataset, inputs: Sequence[str] | None, classes: Sequence[str] | None, segmenter: AnySegmenter
) -> BeamConfig:
    """The configuration that every method's trainer starts from. The arguments are those of `train`."""
    description, contents = dataset.description, dataset.contents

    def masked(names: Sequence[str]) -> bool:
        """Boxes that the dataset lacks are taken from its masks."""
        return "masks" in names or ("box" in names and not BOXES & contents)

    network = segmenter_for(dataset, segmenter) if inputs is None or masked(inputs) else None
    has = {
        "position": "observed.position_m" in contents,
        "box": bool(BOXES & contents),
        "masks": network is not None or "observed.labels" in contents,
    }
    # A live predictor makes no sweeps, so powers are taken only if asked for, or if there is nothing else.
    usual = [name for name in has if has[name]] or ["powers"]
    has |= {"box": has["box"] or has["masks"], "powers": "truth.power" in contents}
    offered = [name for name in has if has[name]]
    require(
        offered,
        f"{dataset.folder} has no positions, boxes, masks or powers: give --segmenter to read its images",
    )
    for name in inputs or ():
        require(
            name in offered, f"{dataset.folder} gives no input {name!r}: choose from {', '.join(offered)}"
        )
    used = tuple(name for name in offered if name in (inputs or usual))
    require(not classes or masked(used), "classes choose among masks, and none are used: leave out --classes")
    return BeamConfig(
        "track",
        description.beams or 1,
        used,
        description.cameras if {"box", "masks"} & set(used) else (),
        _mask_classes(description, network, classes) if masked(used) else (),
        _mask_size(description, network) if masked(used) else None,
        array=description.array,
        slot_s=description.slot_s,
        origin_deg=description.origin_deg,
    )


def _mask_classes(
    description: Description, segmenter: Segmenter | None, asked: Sequence[str] | None
) -> tuple[str, ...]:
    """Those asked for, or else the vehicles', or else all but the first, which is the background."""
    names = description.classes if segmenter is None else segmenter.classes
    wanted = asked or [name for name in names if name.lower() in VEHICLES] or names[1:] or names
    require(
        asked or len(wanted) <= MAX_DEFAULT_CLASSES,
        f"no class is named as a vehicle: choose with --classes from {', '.join(names)}",
    )
    return tuple(dict.fromkeys(names[value] for value in class_values(names, wanted)))


def _mask_size(description: Description, segmenter: Segmenter | None) -> tuple[int, int]:
    if segmenter is not None and segmenter.size:
        width, height = segmenter.size
    else:
        width, height = description.cameras[0].size or (MAX_MASK_WIDTH, 180)
    shrink = max(1, width / MAX_MASK_WIDTH)
    return round(width / shrink), int(np.ceil(height / shrink))
