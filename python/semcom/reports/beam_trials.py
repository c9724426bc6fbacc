"""The measurements behind the beam report, all on a dataset's held-out sequences."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from semcom.beam.data_checks import fingerprint, has_heights
from semcom.beam.evaluate import model_for, predict
from semcom.beam.model import DEFAULT_MODEL, GEOMETRIC, BeamModel
from semcom.beam.scoring.scores import Outcomes, score
from semcom.beam.sensing.replay import Replay
from semcom.datasets import Dataset, encode_image
from semcom.datasets.measurements import Warn
from semcom.errors import require
from semcom.io import cards
from semcom.vision import Masks, Segmenter
from semcom.vision import scores as vision_scores
from semcom.vision.examples import LabelledImages, dataset_items

LOCATION, PAPER, OURS = MODELS = ("street-location", "street-paper", DEFAULT_MODEL)
GPS_ERRORS_M = (0.3, 3.0)
TABLE_IV_SLOTS = (1, 6, 11, 16, 21, 26, 31, 36)
JPEG_QUALITY = 75
NEEDED = {"observed.images", "truth.labels", "truth.rate", "truth.blocked_ahead", "truth.unit_gps_error"}


def check_dataset(dataset: Dataset) -> None:
    require(
        dataset.description.simulated and dataset.contents >= NEEDED,
        f"{dataset.folder} is no simulated street: make one with `dataset generate`, "
        "or score measured data with `beam train --folds 5`",
    )
    require(
        dataset.samples(dataset.held_out),
        f"{dataset.folder} holds out no episode with a user in it: generate more episodes",
    )


def load_models(dataset: Dataset, folder: Path) -> dict[str, BeamModel]:
    for name in MODELS:
        require(
            (folder / name / cards.CARD).is_file(),
            f"{folder} holds no model {name}: make all three with `beam reproduce --retrain`",
        )
    models = {name: BeamModel.load(folder / name) for name in MODELS}
    for name, model in models.items():
        require(
            (model.config.method == "paper") == (name == PAPER)
            and bool(model.config.slots)
            and (name != LOCATION or model.config.inputs == ("position",))
            and (name != OURS or "masks" in model.config.inputs),
            f"{folder / name} is not the model that its name says: make it with `beam reproduce --retrain`",
        )
    return {GEOMETRIC: model_for(dataset, GEOMETRIC), **models}


def measure(
    dataset: Dataset, models: Mapping[str, BeamModel], segmenters: Sequence[Segmenter], seed: int, warn: Warn
) -> dict[str, Any]:
    """The first segmenter makes the masks. The others are only scored."""
    sequences, description = dataset.held_out, dataset.description
    outcomes = Outcomes.read(dataset, sequences)
    errors_m = sorted({description.gps_error_m or 0.0, *GPS_ERRORS_M})
    runs = []
    warnings: list[str] = []
    cases = [(name, error_m) for name in models for error_m in errors_m]
    for name, error_m in tqdm(cases, "scoring", unit="run", leave=False, disable=None):
        rescaled_m = None if error_m == description.gps_error_m else error_m
        predictions = predict(dataset, models[name], sequences, segmenters[0], rescaled_m, warnings.append)
        runs.append(
            {"model": name, "gps_error_m": error_m, **score(outcomes, predictions, seed, TABLE_IV_SLOTS)}
        )
    for warning in dict.fromkeys(warnings):
        warn(warning)
    examples = LabelledImages(dataset_items(dataset, sequences), description.classes)
    return {
        "seed": seed,
        "dataset": {
            "fingerprint": fingerprint(dataset),
            "seed": description.seed,
            "episodes": len(dataset.sequences),
            "held_out": len(sequences),
            "gps_error_m": description.gps_error_m or 0.0,
            "heights": has_heights(dataset),
        },
        "results": runs,
        "bytes": _bytes(dataset, sequences, {name: models[name] for name in (PAPER, OURS)}, segmenters[0]),
        "segmenters": [
            {"model": each.path.parent.name, "network": each.card.get("network")}
            | vision_scores.evaluate(each, examples)
            for each in segmenters
        ],
    }


def _bytes(
    dataset: Dataset, sequences: list[int], models: Mapping[str, BeamModel], segmenter: Segmenter
) -> dict[str, float]:
    """The mean for one frame of one camera."""
    sizes: dict[str, list[int]] = {"jpeg": [], **{name: [] for name in models}}
    replays = {name: Replay(dataset, model.config, segmenter) for name, model in models.items()}
    for sequence in sequences:
        observed = dataset.observed(sequence)
        for camera, frame in np.ndindex(len(observed.images), observed.frames):
            image = observed.image(camera, frame)
            if image is not None:
                sizes["jpeg"].append(len(encode_image(image, JPEG_QUALITY)))
        for name, replay in replays.items():
            sent = (each for frame in replay.masks(sequence, observed) for each in frame if each is not None)
            sizes[name] += [len(Masks(replay.config.classes, planes).pack()) for planes in sent]
    return {name: float(np.mean(each or [0])) for name, each in sizes.items()}
