"""Which of a dataset's inputs a model is offered, and with which classes and size of masks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from semcom.beam.model import BeamConfig
from semcom.beam.sensing.checks import feature_count
from semcom.beam.sensing.replay import BOXES, AnySegmenter, has_powers, measured_powers, segmenter_for
from semcom.beam.sensors import sparse_set
from semcom.datasets import Dataset, Description
from semcom.errors import require
from semcom.vision import Segmenter
from semcom.vision.masks import class_values

MAX_MASK_WIDTH = 320
#: The classes taken where none are asked for, as far as the masks have them.
VEHICLES = ("vehicle", "vehicles", "car", "truck", "bus", "van")
MAX_DEFAULT_CLASSES = 8


def configure(
    dataset: Dataset,
    inputs: Sequence[str] | None,
    classes: Sequence[str] | None,
    segmenter: AnySegmenter,
    set_b: Sequence[int] | None = None,
    past_beam: bool = False,
) -> BeamConfig:
    """The configuration that every method's trainer starts from. The arguments are those of `train`.

    With `past_beam`, the best beam of the instant before may be asked for too.
    """
    description, contents = dataset.description, dataset.contents

    def masked(names: Sequence[str]) -> bool:
        """Boxes that the dataset lacks are taken from its masks."""
        return "masks" in names or ("box" in names and not BOXES & contents)

    network = segmenter_for(dataset, segmenter) if inputs is None or masked(inputs) else None
    set_b = () if set_b is None else tuple(set_b)
    require(
        not set_b or has_powers(dataset, set_b),
        f"{dataset.folder} has no powers of any Set B: add columns such as power_4, or leave out --set-b",
    )
    # A live predictor makes no sweeps, so powers are taken only if asked for, or if there is nothing else.
    observed = observed_inputs(dataset, network is not None)
    usual = observed or ["powers"]
    has = {name: name in observed for name in ("position", "box", "masks", "features")}
    has |= {"box": has["box"] or has["masks"], "powers": has_powers(dataset, set_b)}
    has |= {"past_beam": past_beam and "truth.beam" in contents}
    offered = [name for name in has if has[name]]
    require(
        offered,
        f"{dataset.folder} has no positions, boxes, masks, features or powers: "
        "give --segmenter to read its images",
    )
    for name in inputs or ():
        require(
            name in offered, f"{dataset.folder} gives no input {name!r}: choose from {', '.join(offered)}"
        )
    used = tuple(name for name in offered if name in (inputs or usual) or (set_b and name == "powers"))
    require(not classes or masked(used), "classes choose among masks, and none are used: leave out --classes")
    config = BeamConfig(
        "track",
        description.beams or 1,
        used,
        description.cameras if {"box", "masks"} & set(used) else (),
        _mask_classes(description, network, classes) if masked(used) else (),
        _mask_size(description, network) if masked(used) else None,
        array=description.array,
        slot_s=description.slot_s,
        origin_deg=description.origin_deg,
        features=feature_count(dataset) if "features" in used else 0,
        set_b=set_b,
    )
    return _with_measured_set(dataset, config)


def observed_inputs(dataset: Dataset, segmented: bool) -> list[str]:
    """Those that take no sweep. `segmented` is whether masks are made from its images."""
    contents = dataset.contents
    has = {
        "position": "observed.position_m" in contents,
        "box": bool(BOXES & contents),
        "masks": segmented or "observed.labels" in contents,
        "features": "observed.features" in contents,
    }
    return [name for name in has if has[name]]


def _with_measured_set(dataset: Dataset, config: BeamConfig) -> BeamConfig:
    """Sparse sweeps are a Set B, whether or not one is named."""
    power = measured_powers(dataset, config, dataset.sequences)
    if power is None:
        return config
    absent = [str(beam) for beam in config.set_b if np.isnan(power[:, beam]).all()]
    require(not absent, f"{dataset.folder} has no power of beam {', '.join(absent[:8])}: change --set-b")
    return replace(config, set_b=config.set_b or sparse_set(power))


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
