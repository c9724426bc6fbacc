"""`beam train`: chooses a method by what a dataset holds, and writes the model folder."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np

from semcom.beam.evaluate import check_length, check_sweeps, close_loop, predict
from semcom.beam.inputs import configure
from semcom.beam.latency import for_latency, resting_beam, steps_of
from semcom.beam.methods.track import LOCATION_GRAPH, has_location_network, location_only
from semcom.beam.model import GRAPH, BeamConfig, BeamModel
from semcom.beam.patterns import learn
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.replayed_loop import ReplayedLoop
from semcom.beam.rivals.neighbours import COUNTS
from semcom.beam.rivals.sensors import set_b_scores, voters
from semcom.beam.scoring.blockage import fluctuation, score_within
from semcom.beam.scoring.scores import Outcomes, Predictions, Scores, score
from semcom.beam.sensing.replay import AnySegmenter, Replay
from semcom.beam.trainer import Trainer, trainer_of
from semcom.datasets import Dataset, folds
from semcom.errors import require
from semcom.io.cards import check_destination
from semcom.io.files import atomic
from semcom_train.beam import siting, track
from semcom_train.beam.choice import Choice, choose, filmed
from semcom_train.beam.fitting import familiar, provenance
from semcom_train.runtime import repeatable

MIN_SAMPLES = 20
#: Unless a method is named, the first of these is taken that suits the data and beats position alone.
#: So a plug-in that is merely installed changes no result.
OUR_METHODS = ("powers", "scene", "track")


def train(
    dataset: Dataset,
    out: Path,
    inputs: Sequence[str] | None = None,
    classes: Sequence[str] | None = None,
    segmenter: AnySegmenter = None,
    sequences: Sequence[int] | None = None,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **card: Any,
) -> BeamModel:
    """Trains a beam model into the folder `out`, as `beam train` does.

    Args:
        dataset: It needs 20 samples or more with a best beam, or with `blocked`.
        out: The model folder to write.
        inputs: Any of `position`, `box`, `masks`, `features` and `powers`. By default, those that help.
        classes: The names of the masks to use. By default, the vehicles'.
        segmenter: Makes masks from the dataset's images: a shipped name, a folder or a `Segmenter`.
        sequences: Those to learn from. By default, all that are not held out.
        steps: For each network. By default they go by the dataset's size.
        seed: Of all that is random.
        overwrite: Whether to replace a model that `out` holds.
        card: More fields for the card, but for these. `site=` is the path of a file of what is known of the
            place. `method=` names an installed beam method that has a trainer. By default one of ours is
            chosen, and the card says why. `set_b=` lists the beams from whose powers it predicts.
            `latency_s=` is the time from knowing to using, by which the model aims ahead.
            `trainer=` is a `Trainer` to use in place of that method's own.

    >>> model = train(Dataset("drive"), Path("my-model"), inputs=["position"])  # doctest: +SKIP
    """
    check_destination(out, overwrite)
    method, latency_s = card.pop("method", None), card.pop("latency_s", None) or 0.0
    names, own = [method] if method else OUR_METHODS, card.pop("trainer", None)
    trainers = {name: own or trainer_of(name) for name in names}
    description = dataset.description
    if sequences is None:
        sequences = [index for index in dataset.sequences if index not in description.held_out]
        require(sequences, f"all of {dataset.folder} is held out for testing: train on another dataset")
    chosen = list(sequences)
    outcomes = Outcomes.read(dataset, chosen)
    labelled = int((outcomes.beam >= 0).sum())
    require(
        labelled >= MIN_SAMPLES
        or (outcomes.blocked is not None and (outcomes.blocked[:, 0] >= 0).sum() >= MIN_SAMPLES),
        f"{dataset.folder} has {labelled} samples with a best beam to learn from: "
        f"give {MIN_SAMPLES} or more, with that or with `blocked`",
    )
    check_length(dataset, chosen, latency_s)
    config = configure(dataset, inputs, classes, segmenter, card.pop("set_b", None), past_beam=bool(own))
    config = replace(config, slots=None if outcomes.blocked is None else outcomes.blocked.shape[1] - 1)
    replay = Replay(dataset, config, segmenter)
    needed = method == "scene"
    found = siting.Siting() if own else siting.find(replay, chosen, card.pop("site", None), seed, needed)
    sited = Replay(dataset, replace(config, site=found.site), replay.segmenter)
    offered = _offered(trainers, sited, chosen)
    choice = Choice(offered[0]) if inputs or method else _best_on_trial(offered, sited, chosen, steps, seed)
    choice.reasons[:0] = found.reasons
    if "observed.images" in dataset.contents and not (inputs or "masks" in config.inputs):
        choice.reasons.append("The pictures are not used: that takes --segmenter.")
    with atomic(out) as folder:
        folder.mkdir()
        replay = Replay(dataset, for_latency(choice.config, latency_s), replay.segmenter)
        model = _fitted(replay, chosen, folder, steps, seed, trainer=own)
        training = provenance(dataset, replay.segmenter, len(outcomes.beam), len(chosen))
        card = {"description": _described(model.config, description.simulated), **card, "seed": seed}
        swept = dataset.column("truth.power", chosen)
        patterns = None if swept is None else learn(swept, steps_of(dataset, chosen))
        card["familiar"] = familiar(model, dataset, chosen)
        card["resting_beam"] = resting_beam(dataset, chosen)
        model.write_card(folder, patterns=patterns, **card, training=training | choice.to_json())
        found.draw(folder)
    return BeamModel.load(out)


def _fitted(
    replay: Replay,
    sequences: list[int],
    folder: Path,
    steps: int | None,
    seed: int,
    spare: Path | None = None,
    trainer: Trainer | None = None,
) -> BeamModel:
    """Writes the graphs. `spare` is a location network that is already trained."""
    config, blind = replay.config, []
    with repeatable(seed):
        if spare:
            shutil.copy(spare, folder / LOCATION_GRAPH)
        elif config.method in OUR_METHODS and has_location_network(config):
            blind = track.train(
                Replay(replay.dataset, location_only(config)), sequences, folder / LOCATION_GRAPH, steps
            )
        fits = (trainer or trainer_of(config.method)).train(replay, sequences, folder / GRAPH, steps)
    calibrations = list(fits) or [ProbabilityFit()]
    if "masks" in config.inputs and "box" not in config.inputs:
        while len(calibrations) < len(config.cameras):
            calibrations.append(calibrations[-1])
        calibrations += blind  # with every camera silent, the location network answers
    return BeamModel(folder.name, config, replay.dataset.description.codebook, tuple(calibrations), folder)


def _offered(trainers: dict[str, Trainer], replay: Replay, sequences: list[int]) -> list[BeamConfig]:
    """The configurations of those methods that the data suits, in the trainers' order."""
    offered = []
    for name, trainer in trainers.items():
        config = trainer.configured(replay, sequences)
        if config is not None:
            offered.append(replace(config, method=name))
    require(
        offered,
        f"no method can learn from {replay.dataset.folder} (tried: {', '.join(trainers)}): "
        "give other --inputs",
    )
    return offered


def _best_on_trial(
    offered: list[BeamConfig], replay: Replay, sequences: list[int], steps: int | None, seed: int
) -> Choice:
    dataset = replay.dataset
    with tempfile.TemporaryDirectory() as scratch:

        def trial(config: BeamConfig, training: list[int], validation: list[int]) -> float:
            plain = Path(scratch, "position")
            if plain.exists():  # the first trial was of position alone, and the others reuse its network
                folder, spare = Path(scratch, config.method), plain / GRAPH
            else:
                folder, spare = plain, None
            folder.mkdir()
            model = _fitted(Replay(dataset, config, replay.segmenter), training, folder, steps, seed, spare)
            model.write_card(folder)
            best = Outcomes.read(dataset, validation).beam
            top = predict(dataset, folder, validation, replay.segmenter, warn=lambda text: None).top(1)
            return float(np.mean((top[:, 0] == best)[best >= 0]))

        # A sequence in which the cameras were off can neither teach them nor test them.
        usable = [each for each in sequences if not replay.config.site or filmed(replay, each)]
        served = {each: int((Outcomes.read(dataset, [each]).beam >= 0).sum()) for each in usable}
        return choose(offered, served, trial, seed)


def cross_validate(dataset: Dataset, count: int = 5, seed: int = 0, **options: Any) -> Scores:
    """Tests each sequence once, on a model that `train` made without it. Nearest neighbours go beside it.

    Args:
        dataset: With a sequence or more for each fold.
        count: The number of folds.
        seed: Of the folds, the training and the intervals.
        options: `probes` and `curve` replay the closed loop, as in `evaluate`. The others go to `train`,
            and its `latency_s` is charged to every rival too.

    Returns:
        The scores of `evaluate`, with those of the rivals under `nearest_neighbours`, `best_of_set_b` and
        `fluctuation`.

    >>> cross_validate(Dataset("drive"), count=5)["top1"]  # doctest: +SKIP
    """
    probes, curve = options.pop("probes", None), options.pop("curve", False)
    latency_s = options.get("latency_s") or 0.0
    loop = None if probes is None else ReplayedLoop(dataset, probes, curve, latency_s)
    splits = folds(dataset, count, seed=seed)
    tested = [index for part in splits for index in part.test]
    parts: list[Predictions] = []
    inputs: dict[str, None] = {}
    check_sweeps(Outcomes.read(dataset, dataset.sequences), warn_in_python, loop is not None)
    for part in splits:
        with tempfile.TemporaryDirectory() as scratch:
            model = train(dataset, Path(scratch, "fold"), sequences=part.train, seed=seed, **options)
            parts.append(predict(dataset, model, part.test, options.get("segmenter")))
            inputs |= dict.fromkeys(model.config.inputs)  # each fold chooses its own
            if loop:
                close_loop(loop, model, part.test, parts[-1], options.get("segmenter"))
    outcomes = Outcomes.read(dataset, tested)
    scores = {
        "folds": count,
        "simulated": dataset.description.simulated,
        "latency_s": latency_s,
        "blocked_derived": dataset.description.settings.get("blockage", {}).get("derived", False),
        "inputs": tuple(inputs),
        **score(outcomes, Predictions.joined(parts), seed),
    }
    if loop:
        scores["closed_loop"] = loop.scores(seed)
    scores["nearest_neighbours"] = []
    if scores["top1"] is not None:
        scores |= set_b_scores(dataset, model.config.set_b, tested, latency_s, seed)
        for (name, voter), k in product(voters(dataset, inputs, model.config.set_b).items(), COUNTS):
            votes = Predictions.joined([voter(s.train, s.test, k, latency_s=latency_s) for s in splits])
            scores["nearest_neighbours"].append({"k": k, "input": name, **score(outcomes, votes, seed)})
    if "powers" in model.config.inputs and outcomes.blocked is not None:
        changes = fluctuation(dataset, tested, model.config.slots or 0)
        scores["fluctuation"] = score_within(outcomes.sequence, outcomes.blocked, changes, seed)
    return scores


def _described(config: BeamConfig, simulated: bool) -> str:
    names = [f"{' and '.join(config.classes)} masks" if name == "masks" else name for name in config.inputs]
    if config.set_b:
        names[names.index("powers")] = f"the powers of a Set B of {len(config.set_b)} beams"
    if config.slots is None:
        what = "Beams"
    elif config.beams > 1:
        what = "Beams and blockage"
    else:
        what = "Blockage"
    return f"{what} from {' and '.join(names)}, learnt on {'simulated' if simulated else 'measured'} data"
