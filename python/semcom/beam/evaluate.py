"""Running a model over a dataset, and scoring or listing what it predicts."""

import hashlib
import io
import json
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np
from tqdm import tqdm

from semcom.beam.model import DEFAULT_MODEL, BeamModel
from semcom.beam.model_choice import is_geometric
from semcom.beam.predictor import KNOCKED, Predictor
from semcom.beam.replayed_loop import ReplayedLoop, Slots
from semcom.beam.scoring.blockage import horizons
from semcom.beam.scoring.scores import COVERAGE, HORIZONS, Outcomes, Predictions, Scores, score
from semcom.beam.sensing.replay import AnySegmenter, Replay
from semcom.beam.stretches import stretches
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import InputError, quoted, require

AnyModel = str | Path | BeamModel
#: The inputs that only a full sweep gives.
UNSWEPT: dict[str, Any] = {"past_beam": None, "powers": None}
#: An array that has turned or moved by more is another one to a trained model.
MOVED_DEG, MOVED_M = 5.0, 2.0


def model_for(dataset: Dataset, model: AnyModel) -> BeamModel:
    """The name `geometric` stands for the untrained predictor on the dataset's own array."""
    if not is_geometric(model):
        return BeamModel.load(model)
    array, codebook = dataset.description.array, dataset.description.codebook
    if array is None or codebook is None:
        raise InputError(
            f"{dataset.folder} names no array and codebook to point: use a model from `beam train`"
        )
    return BeamModel.geometric(array, codebook, dataset.description.gps_error_m or 1.0)


def predict(
    dataset: Dataset,
    model: AnyModel = DEFAULT_MODEL,
    sequences: Iterable[int] | None = None,
    segmenter: AnySegmenter = None,
    gps_error_m: float | None = None,
    warn: Warn = warn_in_python,
    swept: bool = True,
) -> Predictions:
    """Sequence by sequence, all of them by default, through the same predictor that runs live.

    Unless `swept`, the predictor is told nothing of past sweeps, as in a closed loop that makes none.

    Returns:
        `probability` (samples, beams), `blockage` (samples, 1 + slots), `top(k)` (samples, k) and `unsure`.

    >>> predict(Dataset("captures/street"), "street-location").top(3)  # doctest: +SKIP
    """
    predictor = Predictor(model_for(dataset, model))
    replay = Replay(dataset, predictor.config, segmenter, gps_error_m)
    _check_fit(predictor.model, replay, warn)
    elsewhere = _is_elsewhere(predictor.model, dataset)
    slots = predictor.config.slots
    blockage = None if slots is None else np.zeros((0, slots + 1), np.float32)
    within = None if blockage is None else blockage[:, 1:]
    probability = np.zeros((0, predictor.config.beams), np.float32)
    parts = [Predictions(probability, blockage, np.zeros(0, int), within, np.zeros(0, bool))]
    chosen = dataset.sequences if sequences is None else list(sequences)
    knocked_deg: dict[str, float] = {}
    for sequence in tqdm(chosen, "predicting", unit="sequence", leave=False, disable=None):
        predictor.reset()
        instants = replay.instants(sequence)
        for instant in stretches(instants) if predictor.takes_stretches else instants:
            step = predictor.step(instant if swept else replace(instant, **UNSWEPT), elsewhere)
            sizes = step.set_sizes(COVERAGE)
            parts.append(Predictions(step.probability, step.blockage, sizes, step.within, step.unsure))
            knocked_deg |= step.knocked_deg
    for knock in knocked_deg.items():
        warn(KNOCKED.format(*knock))
    joined = Predictions.joined(parts)
    if joined.unsure is not None and joined.unsure.any():
        warn(
            f"the model is unsure of {joined.unsure.sum():,} of {len(joined.unsure):,} samples, which lack "
            "its inputs or are outside what it was trained on: it gives all their beams one probability"
        )
    return joined


def evaluate(
    dataset: Dataset,
    model: AnyModel = DEFAULT_MODEL,
    sequences: Iterable[int] | None = None,
    segmenter: AnySegmenter = None,
    gps_error_m: float | None = None,
    seed: int = 0,
    warn: Warn = warn_in_python,
    probes: int | None = None,
    curve: bool = False,
) -> Scores:
    """The scores of `beam evaluate --json`, as a dictionary.

    On the held-out sequences by default, or on all where the dataset holds none out.

    With `probes` it also replays the closed loop, and with `curve` at other numbers of probes too.

    `segmenter` makes masks from the images, and `gps_error_m` rescales a simulated dataset's GPS error.

    >>> evaluate(Dataset("captures/street"), "street-location")["top5"]  # doctest: +SKIP
    """
    loop = None if probes is None else ReplayedLoop(dataset, probes, curve)
    model = model_for(dataset, model)
    chosen = (dataset.held_out or dataset.sequences) if sequences is None else list(sequences)
    outcomes = Outcomes.read(dataset, chosen)
    require(
        (outcomes.beam >= 0).any() or (outcomes.blocked is not None and model.config.slots is not None),
        f"{dataset.folder} has no best beams to score against: "
        "add `beam` or every beam's power, or use `beam predict`",
    )
    require(
        outcomes.beam.max() < model.config.beams,
        f"{dataset.folder} has beam {outcomes.beam.max()} and the model only {model.config.beams} beams: "
        "import the training data with --beams, and train again",
    )
    check_sweeps(outcomes, warn, loop is not None)
    predictions = predict(dataset, model, chosen, segmenter, gps_error_m, warn)
    training = model.card.get("training", {})
    learnt = training.get("data") == fingerprint(dataset) and not set(chosen) <= set(dataset.held_out)
    if learnt:
        warn("the model has learnt from these sequences, so the scores flatter it: see `beam train --folds`")
    slot_s, own_s = dataset.description.slot_s, model.config.slot_s
    if predictions.blockage is not None and slot_s and own_s and abs(slot_s / own_s - 1) > 0.1:
        warn(f"the model's slots last {own_s:g} s and the data's {slot_s:g} s: no blockage ahead is scored")
        predictions = replace(predictions, blockage=predictions.blockage[:, :1], within=None)
    error_m = dataset.description.gps_error_m if gps_error_m is None else gps_error_m
    about = {"model": model.name, "simulated": dataset.description.simulated, "gps_error_m": error_m}
    derived = dataset.description.settings.get("blockage", {}).get("derived", False)
    scores = {
        **about,
        "trained_on_these": learnt,
        "blocked_derived": derived,
        **score(outcomes, predictions, seed),
    }
    if loop:
        close_loop(loop, model, chosen, predictions, segmenter, gps_error_m)
        scores["closed_loop"] = loop.scores(seed)
    return scores


def check_sweeps(outcomes: Outcomes, warn: Warn, looped: bool) -> None:
    """Says what missing powers leave unknown. A closed loop that they leave with no score is refused."""
    if outcomes.power is None or outcomes.whole.all():
        return
    lacking = f"{(~outcomes.whole).sum():,} of {len(outcomes.whole):,} samples lack the power of some beam"
    if outcomes.comparable.any():
        warn(f"{lacking}: losses and rate ratios are of the others")
    else:
        require(not looped, f"{lacking}, so the closed loop cannot be scored: leave out --probes")
        warn(f"{lacking}: no loss or rate ratio can be given")


def close_loop(
    loop: ReplayedLoop,
    model: BeamModel,
    sequences: list[int],
    predictions: Predictions,
    segmenter: AnySegmenter = None,
    gps_error_m: float | None = None,
) -> None:
    """Adds the sequences to the loop. A model that reads past sweeps predicts again without them."""
    if UNSWEPT.keys() & model.config.inputs:
        predictions = predict(
            loop.dataset, model, sequences, segmenter, gps_error_m, lambda text: None, False
        )
    loop.add(model, sequences, predictions, gps_error_m=gps_error_m)


def fingerprint(dataset: Dataset) -> str:
    """Tells one dataset from another, wherever it lies."""
    description = dataset.description
    beams = dataset.column("truth.beam", dataset.sequences[:1])
    text = json.dumps([description.sequences, description.seed, None if beams is None else beams.tolist()])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def has_heights(dataset: Dataset) -> bool:
    position = dataset.column("observed.position_m")
    return position is not None and bool(np.isfinite(position[:, 2]).any())


def _is_elsewhere(model: BeamModel, dataset: Dataset) -> bool:
    """Whether the data is known to be of a base station that a trained model has never seen."""
    ours, theirs = model.config, dataset.description
    if ours.origin_deg and theirs.origin_deg and not np.allclose(ours.origin_deg, theirs.origin_deg, 0, 1e-3):
        return True
    if not model.folder or not ours.array or not theirs.array or (ours.site and ours.site.beam_deg):
        return False
    turned_deg = (ours.array.boresight_deg - theirs.array.boresight_deg + 180) % 360 - 180
    return abs(turned_deg) > MOVED_DEG or math.dist(ours.array.position_m, theirs.array.position_m) > MOVED_M


def _check_fit(model: BeamModel, replay: Replay, warn: Warn) -> None:
    config, folder, data = model.config, replay.dataset.folder, replay.dataset.description
    mend = f"make a model for it with `gr-semcom beam train {quoted(folder)} --out MODEL`"
    counted = data.codebook is not None or {"truth.power", "truth.rate"} & replay.dataset.contents
    require(
        not counted or data.beams == config.beams,
        f"{folder} has {data.beams} beams and the model {model.name} has {config.beams}: {mend}",
    )
    require(replay.inputs, f"{model.name} needs {' or '.join(config.inputs)}, and {folder} has none: {mend}")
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


def listing(dataset: Dataset, predictions: Predictions, top: int, slots: Slots | None = None) -> str:
    """A row for each sample of the whole dataset, in the order of the table that was imported."""
    beamless = predictions.probability.shape[1] == 1 and predictions.blockage is not None
    beams = predictions.top(0 if beamless else top)
    probability = np.take_along_axis(predictions.probability, beams, 1)
    whole = {f"beam_{rank}": column for rank, column in enumerate(beams.T, 1)}
    real = {f"probability_{rank}": column for rank, column in enumerate(probability.T, 1)}
    if predictions.blockage is not None:
        real |= {
            f"blockage_{h}": predictions.blockage[:, h] for h in HORIZONS if h < predictions.blockage.shape[1]
        }
    if (within := predictions.within) is not None:
        real |= {f"blockage_within_{h}": within[:, h - 1] for h in horizons(within.shape[1])}
    keys = {"sequence_index": "sequence", "frame": "observed.frame", "user_index": "observed.user"}
    where = {name: column for name, key in keys.items() if (column := dataset.column(key)) is not None}
    columns = {**whole, **real, **where}
    if predictions.unsure is not None:
        columns["unsure"] = predictions.unsure
    table = np.column_stack(list(columns.values()))[dataset.input_order()]
    text, layouts = io.StringIO(), ["%.4g" if name in real else "%d" for name in columns]
    np.savetxt(text, table, layouts, ",", header=",".join(columns), comments="")
    if slots is None:
        return text.getvalue()
    ends = [f"{slots.held[row]},{' '.join(map(str, slots.probes[row]))}" for row in dataset.input_order()]
    lines = zip(text.getvalue().splitlines(), ["held,probes", *ends], strict=True)
    return "".join(f"{line},{end}\n" for line, end in lines)
