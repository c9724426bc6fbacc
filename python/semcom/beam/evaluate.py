"""Running a model over a dataset, and scoring what it predicts."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np
from tqdm import tqdm

from semcom.beam.data_checks import check_fit, has_learnt, is_elsewhere
from semcom.beam.function import Function, as_model
from semcom.beam.latency import SEGMENTER_S, Timing, can_be_moved, delayed, sent_late
from semcom.beam.model import DEFAULT_MODEL, BeamConfig, BeamModel
from semcom.beam.model_choice import is_geometric
from semcom.beam.moving import for_station
from semcom.beam.predictor import DELAYED, KNOCKED, Prediction, Predictor
from semcom.beam.replayed_loop import ReplayedLoop
from semcom.beam.rivals.sensors import set_b_scores
from semcom.beam.scoring.scores import COVERAGE, Outcomes, Predictions, Scores, score
from semcom.beam.sensing.replay import AnySegmenter, Replay
from semcom.beam.stretches import stretches
from semcom.datasets import Dataset
from semcom.datasets.measurements import Warn
from semcom.errors import InputError, require

AnyModel = str | Path | BeamModel | Function
MISAIMED = "this model aims {:g} s ahead whatever the latency: train it with --latency {:g}"


def model_for(dataset: Dataset, model: AnyModel) -> BeamModel:
    """The name `geometric` stands for the untrained predictor on the dataset's own array."""
    if callable(model):
        return as_model(model, dataset)
    if not is_geometric(model):
        return for_station(BeamModel.load(model), dataset)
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
    latency_s: float | None = None,
) -> Predictions:
    """Predicts sequence by sequence, through the same predictor that runs live.

    Args:
        dataset: It needs no labels.
        model: A shipped name, a model folder, `geometric` or a function, as in `evaluate`.
        sequences: By default, all.
        segmenter: Makes masks from the images: a shipped name, a folder or a `Segmenter`.
        gps_error_m: Rescales a simulated dataset's GPS error to this standard deviation for each axis.
        warn: Is told where the data differs from what the model was made for.
        swept: If false, the predictor is told nothing of past sweeps, as in a closed loop that makes none.
        latency_s: Each sample's beams are foreseen from samples at least so much older. By default it is the
            model's, which is 0 unless it was trained for one. A segmenter's time is added to any other.

    Returns:
        `probability` (samples, beams), `blockage` (samples, 1 + slots), `top(k)` (samples, k) and `unsure`.
        With a latency, `foreseen` is false for a user's first samples, whose beams are all as likely.
        A model of cameras and positions also gives `fallback`, the same from position alone.

    >>> predict(Dataset("captures/street"), "street-location").top(3)  # doctest: +SKIP
    """
    predictor = Predictor(model_for(dataset, model))
    replay = Replay(dataset, predictor.config, segmenter, gps_error_m)
    check_fit(predictor.model, replay, warn)
    elsewhere = is_elsewhere(predictor.model, dataset)
    withheld: dict[str, Any] = {} if swept else dict.fromkeys(of_sweeps(predictor.config))
    parts: list[Predictions] = []
    chosen = dataset.sequences if sequences is None else list(sequences)
    latency_s = predictor.config.latency_s if latency_s is None else latency_s
    timing = Timing.of(dataset, chosen, latency_s)
    segmenting = Timing.of(dataset, chosen, SEGMENTER_S if latency_s and replay.segmenter else 0.0)
    ahead_s = segmenting.ahead_s + timing.ahead_s[segmenting.target]
    age_s = float(np.median(segmenting.ahead_s)) if len(ahead_s) else 0.0
    movable = can_be_moved(predictor.config)
    if not (movable or predictor.model.method) and abs(predictor.config.ahead_s - latency_s) > 1e-6:
        warn(MISAIMED.format(predictor.config.ahead_s, latency_s))
    knocked_deg: dict[str, float] = {}
    delayed_s: dict[str, float] = {}
    rows = slice(0, 0)
    for sequence in tqdm(chosen, "predicting", unit="sequence", leave=False, disable=None):
        predictor.reset()
        instants = replay.instants(sequence)
        if predictor.takes_stretches:
            instants = stretches(instants)
        for instant in instants:
            rows = slice(rows.stop, rows.stop + len(instant.users))
            told = replace(instant, **withheld) if withheld else instant
            step = predictor.step(told, elsewhere, ahead_s[rows], age_s)
            parts.append(_rows_of(step, with_now=bool(latency_s) and movable))
            knocked_deg |= step.knocked_deg
            delayed_s |= step.delayed_s
    for knock in knocked_deg.items():
        warn(KNOCKED.format(*knock))
    for change in delayed_s.items():
        warn(DELAYED.format(*change))
    joined = Predictions.joined(parts or [_no_predictions(predictor.config)])
    if joined.unsure is not None and joined.unsure.any():
        warn(
            f"the model is unsure of {joined.unsure.sum():,} of {len(joined.unsure):,} samples, which lack "
            "its inputs or are outside what it was trained on: it gives all their beams one probability"
        )
    if not latency_s:
        return joined
    fallback = joined.fallback and delayed(sent_late(joined.fallback, segmenting), timing)
    return replace(delayed(sent_late(joined, segmenting), timing), fallback=fallback)


def _rows_of(step: Prediction, with_now: bool) -> Predictions:
    now = step.probability if step.now is None else step.now
    rows = Predictions(step.probability, step.blockage, step.set_sizes(COVERAGE), step.within, step.unsure)
    fallback = _rows_of(step.fallback, with_now) if step.fallback else None
    return replace(rows, now=now if with_now else None, fallback=fallback)


def of_sweeps(config: BeamConfig) -> set[str]:
    """A model's inputs that only a full sweep gives. A Set B is measured in every slot."""
    return ({"past_beam"} if config.set_b else {"past_beam", "powers"}) & set(config.inputs)


def _no_predictions(config: BeamConfig) -> Predictions:
    """Of no samples, in the model's shapes."""
    blockage = within = None
    if config.slots is not None:
        blockage = np.zeros((0, config.slots + 1), np.float32)
        within = blockage[:, 1:]
    probability = np.zeros((0, config.beams), np.float32)
    return Predictions(probability, blockage, np.zeros(0, int), within, np.zeros(0, bool), now=probability)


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
    latency_s: float | None = None,
) -> Scores:
    """The scores of `beam evaluate --json`, as a dictionary.

    Args:
        dataset: With best beams, powers or blockage to score against.
        model: A shipped name, a model folder, or `geometric` to point the dataset's own array. Or a function
            from an `Instant` to scores (users, beams): see `semcom.beam.function.as_model`.
        sequences: By default the held-out ones, or all where the dataset holds none out.
        segmenter: Makes masks from the images: a shipped name, a folder or a `Segmenter`.
        gps_error_m: Rescales a simulated dataset's GPS error to this standard deviation for each axis.
        seed: Of the resampling behind the intervals.
        warn: Is told of whatever makes the scores doubtful.
        probes: Also replays the closed loop on the dataset's powers, with this many probes a slot.
        curve: With `probes`, replays it at 1 to 4 probes, and at latencies of 0 to 0.5 s, too.
        latency_s: The time from knowing to using, which every rival is charged too. By default, the model's.

    >>> evaluate(Dataset("captures/street"), "street-location")["top5"]  # doctest: +SKIP
    """
    model = model_for(dataset, model)
    latency_s = model.config.latency_s if latency_s is None else latency_s
    loop = None if probes is None else ReplayedLoop(dataset, probes, curve, latency_s)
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
    check_length(dataset, chosen, latency_s)
    predictions = predict(dataset, model, chosen, segmenter, gps_error_m, warn, latency_s=latency_s)
    learnt = has_learnt(model, dataset) and not set(chosen) <= set(dataset.held_out)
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
        "latency_s": latency_s,
        "trained_on_these": learnt,
        "blocked_derived": derived,
        **score(outcomes, predictions, seed),
        **set_b_scores(dataset, model.config.set_b, chosen, latency_s, seed),
    }
    if loop:
        close_loop(loop, model, chosen, predictions, segmenter, gps_error_m)
        scores["closed_loop"] = loop.scores(seed)
    return scores


def check_length(dataset: Dataset, sequences: Iterable[int], latency_s: float) -> None:
    require(
        not latency_s or (Timing.of(dataset, sequences, latency_s).source >= 0).any(),
        f"no user of {dataset.folder} stays for {latency_s:g} s, so nothing can be foreseen: lower --latency",
    )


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
    """Adds the sequences to the loop, with the predictions that were made for its latency.

    A model that reads past sweeps predicts again without them, and so does any for each other latency.
    """

    def again(latency_s: float) -> Predictions:
        return predict(
            loop.dataset, model, sequences, segmenter, gps_error_m, lambda text: None, False, latency_s
        )

    if of_sweeps(model.config):
        predictions = again(loop.latency_s)
    others = {each: again(each) for each in loop.latencies_s if each != loop.latency_s}
    loop.add(model, sequences, predictions, gps_error_m=gps_error_m, at_other_latencies=others)
