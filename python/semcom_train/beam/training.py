"""`beam train`: chooses a method by what a dataset holds, and writes the model folder."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn as warn_in_python

import numpy as np

from semcom.beam.evaluate import check_sweeps, close_loop, predict
from semcom.beam.method import Trainer, trainer_of
from semcom.beam.methods.track import LOCATION_GRAPH, location_only
from semcom.beam.model import GRAPH, BeamConfig, BeamModel
from semcom.beam.patterns import learn
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.replayed_loop import ReplayedLoop
from semcom.beam.scoring.blockage import fluctuation, score_within
from semcom.beam.scoring.neighbours import COLUMNS, COUNTS, nearest_neighbours
from semcom.beam.scoring.scores import Outcomes, Predictions, Scores, score
from semcom.beam.sensing.replay import BOXES, AnySegmenter, Replay, segmenter_for
from semcom.datasets import Dataset, folds
from semcom.errors import require
from semcom.io.cards import check_destination
from semcom.io.files import atomic
from semcom.vision.masks import class_values
from semcom_train.beam import siting, track
from semcom_train.beam.choice import Choice, choose, filmed
from semcom_train.beam.fitting import familiar, provenance
from semcom_train.link.training import repeatable

MIN_SAMPLES = 20
MAX_MASK_WIDTH = 320
#: The classes taken where none are asked for, as far as the masks have them.
VEHICLES = ("vehicle", "vehicles", "car", "truck", "bus", "van")
MAX_DEFAULT_CLASSES = 8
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
    method: str | None = None,
    **card: Any,
) -> BeamModel:
    """Trains a beam model into the folder `out`, as `beam train` does.

    Args:
        dataset: It needs 20 samples or more with a best beam, or with `blocked`.
        out: The model folder to write.
        inputs: Any of `position`, `box`, `masks` and `powers`. By default, those that help.
        classes: The names of the masks to use. By default, the vehicles'.
        segmenter: Makes masks from the dataset's images: a shipped name, a folder or a `Segmenter`.
        sequences: Those to learn from. By default, all that are not held out.
        steps: For each network. By default they go by the dataset's size.
        seed: Of all that is random.
        overwrite: Whether to replace a model that `out` holds.
        method: The name of an installed beam method that has a trainer. By default one of ours is chosen,
            and the card says why.
        card: More fields for the card. `site=` is instead the path of a file of what is known of the place.

    >>> model = train(Dataset("drive"), Path("my-model"), inputs=["position"])  # doctest: +SKIP
    """
    check_destination(out, overwrite)
    trainers = {name: trainer_of(name) for name in ([method] if method else OUR_METHODS)}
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
    config = configure(dataset, inputs, classes, segmenter)
    config = replace(config, slots=None if outcomes.blocked is None else outcomes.blocked.shape[1] - 1)
    replay = Replay(dataset, config, segmenter)
    found = siting.find(replay, chosen, card.pop("site", None), seed)
    sited = Replay(dataset, replace(config, site=found.site), replay.segmenter)
    offered = _offered(trainers, sited, chosen)
    choice = Choice(offered[0]) if inputs or method else _best_on_trial(offered, sited, chosen, steps, seed)
    choice.reasons[:0] = found.reasons
    if "observed.images" in dataset.contents and not (inputs or "masks" in config.inputs):
        choice.reasons.append("The pictures are not used: that takes --segmenter.")
    with atomic(out) as folder:
        folder.mkdir()
        replay = Replay(dataset, choice.config, replay.segmenter)
        model = _fitted(replay, chosen, folder, steps, seed)
        training = provenance(dataset, replay.segmenter, len(outcomes.beam), len(chosen))
        card = {"description": _described(model.config, description.simulated), **card, "seed": seed}
        swept = dataset.column("truth.power", chosen)
        patterns = None if swept is None else learn(swept)
        card["familiar"] = familiar(model, dataset, chosen)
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
) -> BeamModel:
    """Writes the graphs. `spare` is a location network that is already trained."""
    config, blind = replay.config, []
    with repeatable(seed):
        if spare:
            shutil.copy(spare, folder / LOCATION_GRAPH)
        elif config.method in OUR_METHODS and "position" in config.inputs and len(config.inputs) > 1:
            blind = track.train(
                Replay(replay.dataset, location_only(config)), sequences, folder / LOCATION_GRAPH, steps
            )
        fits = trainer_of(config.method).train(replay, sequences, folder / GRAPH, steps)
    calibrations = list(fits) or [ProbabilityFit()]
    if "masks" in config.inputs and "box" not in config.inputs:
        calibrations += calibrations[-1:] * (len(config.cameras) - len(calibrations)) + blind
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
            folder = Path(scratch, config.method) if plain.exists() else plain
            folder.mkdir()
            spare = None if folder == plain else plain / GRAPH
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

    The options `probes` and `curve` replay the closed loop, as in `evaluate`.

    `count` is the number of folds, and other `options` go to `train`.

    >>> cross_validate(Dataset("drive"), count=5)["top1"]  # doctest: +SKIP
    """
    probes, curve = options.pop("probes", None), options.pop("curve", False)
    loop = None if probes is None else ReplayedLoop(dataset, probes, curve)
    splits, parts, inputs = folds(dataset, count, seed=seed), [], dict[str, None]()
    check_sweeps(Outcomes.read(dataset, dataset.sequences), warn_in_python, loop is not None)
    for part in splits:
        with tempfile.TemporaryDirectory() as scratch:
            model = train(dataset, Path(scratch, "fold"), sequences=part.train, seed=seed, **options)
            parts.append(predict(dataset, model, part.test, options.get("segmenter")))
            inputs |= dict.fromkeys(model.config.inputs)  # each fold chooses its own
            if loop:
                close_loop(loop, model, part.test, parts[-1], options.get("segmenter"))
    outcomes = Outcomes.read(dataset, [index for part in splits for index in part.test])
    scores = {
        "folds": count,
        "blocked_derived": dataset.description.settings.get("blockage", {}).get("derived", False),
        "inputs": tuple(inputs),
        **score(outcomes, Predictions.joined(parts), seed),
    }
    if loop:
        scores["closed_loop"] = loop.scores(seed)
    scores["nearest_neighbours"] = []
    for name, column in reversed(COLUMNS.items()):
        has_rival = name in inputs and column in dataset.contents and scores["top1"] is not None
        for k in COUNTS if has_rival else ():
            votes = Predictions.joined(
                [nearest_neighbours(dataset, s.train, s.test, k, column) for s in splits]
            )
            scores["nearest_neighbours"].append({"k": k, "input": name, **score(outcomes, votes, seed)})
    if "powers" in model.config.inputs and outcomes.blocked is not None:
        changes = fluctuation(
            dataset, [index for part in splits for index in part.test], model.config.slots or 0
        )
        scores["fluctuation"] = score_within(outcomes.sequence, outcomes.blocked, changes, seed)
    return scores


def configure(
    dataset: Dataset, inputs: Sequence[str] | None, classes: Sequence[str] | None, segmenter: AnySegmenter
) -> BeamConfig:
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
    masks: dict[str, Any] = {}
    if masked(used):
        names = description.classes if network is None else network.classes
        wanted = classes or [name for name in names if name.lower() in VEHICLES] or names[1:] or names
        require(
            classes or len(wanted) <= MAX_DEFAULT_CLASSES,
            f"no class is named as a vehicle: choose with --classes from {', '.join(names)}",
        )
        width, height = (network and network.size) or description.cameras[0].size or (MAX_MASK_WIDTH, 180)
        shrink = max(1, width / MAX_MASK_WIDTH)
        masks["mask_size"] = round(width / shrink), int(np.ceil(height / shrink))
        masks["classes"] = tuple(dict.fromkeys(names[value] for value in class_values(names, wanted)))
    return BeamConfig(
        "track",
        description.beams or 1,
        used,
        description.cameras if {"box", "masks"} & set(used) else (),
        array=description.array,
        slot_s=description.slot_s,
        origin_deg=description.origin_deg,
        **masks,
    )


def _described(config: BeamConfig, simulated: bool) -> str:
    names = [f"{' and '.join(config.classes)} masks" if name == "masks" else name for name in config.inputs]
    what = "Beams" if config.slots is None else "Beams and blockage" if config.beams > 1 else "Blockage"
    return f"{what} from {' and '.join(names)}, learnt on {'simulated' if simulated else 'measured'} data"
