"""Whether a dataset is the one that a model learnt from, and whether it suits the model at all."""

import hashlib
import json
import math

import numpy as np

from semcom.beam.model import BeamModel
from semcom.beam.sensing.checks import check_sensors
from semcom.beam.sensing.replay import DEFAULT_STEP_S, Replay
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import quoted, require

#: An array that has turned or moved by more is another one to a trained model.
MOVED_DEG, MOVED_M = 5.0, 2.0


def fingerprint(dataset: Dataset) -> str:
    """Tells one dataset from another, wherever it lies."""
    description = dataset.description
    beams = dataset.column("truth.beam", dataset.sequences[:1])
    text = json.dumps([description.sequences, description.seed, None if beams is None else beams.tolist()])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def has_learnt(model: BeamModel, dataset: Dataset) -> bool:
    """Whether the model was trained on this dataset, but for its held-out sequences."""
    return bool(model.card.get("training", {}).get("data") == fingerprint(dataset))


def check_clock(dataset: Dataset, latency_s: float | None, warn: Warn) -> None:
    """Says what a latency means in a table with no times."""
    if latency_s and "observed.frame_time_s" not in dataset.contents:
        warn(
            f"{dataset.folder} has no times, so the latency takes its rows to be {DEFAULT_STEP_S:g} s apart: "
            "add a column `time` if they are not"
        )


def has_heights(dataset: Dataset) -> bool:
    position = dataset.column("observed.position_m")
    return position is not None and bool(np.isfinite(position[:, 2]).any())


def is_elsewhere(model: BeamModel, dataset: Dataset) -> bool:
    """Whether the data is known to be of a base station that a trained model has never seen."""
    ours, theirs = model.config, dataset.description
    if ours.origin_deg and theirs.origin_deg and not np.allclose(ours.origin_deg, theirs.origin_deg, 0, 1e-3):
        return True
    if not model.folder or not ours.array or not theirs.array or (ours.site and ours.site.beam_deg):
        return False
    turned_deg = (ours.array.boresight_deg - theirs.array.boresight_deg + 180) % 360 - 180
    return abs(turned_deg) > MOVED_DEG or math.dist(ours.array.position_m, theirs.array.position_m) > MOVED_M


def check_fit(model: BeamModel, replay: Replay, warn: Warn) -> None:
    """Refuses data with other beams or none of the model's inputs, and warns of lesser differences."""
    config, folder, data = model.config, replay.dataset.folder, replay.dataset.description
    mend = f"make a model for it with `gr-semcom beam train {quoted(folder)} --out MODEL`"
    counted = data.codebook is not None or {"truth.power", "truth.rate"} & replay.dataset.contents
    require(
        not counted or data.beams == config.beams,
        f"{folder} has {data.beams} beams and the model {model.name} has {config.beams}: {mend}",
    )
    require(replay.inputs, f"{model.name} needs {' or '.join(config.inputs)}, and {folder} has none: {mend}")
    check_sensors(model, replay.dataset, warn)
    if model.codebook is not None and data.codebook is not None:
        ours, theirs = model.codebook.weights, data.codebook.weights
        same = ours.shape == theirs.shape and (np.abs((ours * theirs.conj()).sum(1)) > 0.999).all()
        require(same, f"{folder} has another codebook than the model {model.name}: {mend}")
    estimated = config.site and config.site.beam_deg
    if config.array is not None and config.array != data.array and not estimated:
        warn(f"{model.name} was made for an array that {folder} does not name: {mend}")
    for ours_camera, index in zip(config.cameras, replay.cameras, strict=True):
        matrix = None if index is None else data.cameras[index].projection
        if ours_camera.projection and matrix and not np.allclose(ours_camera.projection, matrix, atol=1e-4):
            warn(f"camera {ours_camera.name} stands elsewhere than {model.name} expects: {mend}")
    if config.origin_deg and data.origin_deg and not np.allclose(config.origin_deg, data.origin_deg, 0, 1e-3):
        warn(f"{model.name} was made for a base station elsewhere: {mend}")
    if model.card.get("training", {}).get("heights") and not has_heights(replay.dataset):
        warn(f"{model.name} learnt from users' antenna heights, and {folder} has none: {mend}")
    if lacking := [name for name in config.inputs if name not in replay.inputs]:
        warn(f"{folder} gives no {' or '.join(lacking)}: the model predicts from {', '.join(replay.inputs)}")
