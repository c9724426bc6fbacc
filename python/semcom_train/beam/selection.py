"""`beam select`: the floating search, with a network trained for each set that it asks about."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray
from semcom.beam.data_checks import fingerprint, has_heights
from semcom.beam.methods.feature_selection import (
    IMAGES,
    Features,
    Search,
    Selection,
    SetScore,
    floating_search,
)
from semcom.beam.methods.paper import AUXILIARY, BEAM, BLOCKAGE, SIZE, TASKS
from semcom.beam.scoring.scores import Predictions, score
from semcom.beam.sensing.replay import AnySegmenter, segmenter_for
from semcom.datasets import Dataset
from semcom.errors import require
from semcom.parallel import Pool
from semcom_train.beam.paper import known_features, offered_features
from semcom_train.beam.paper_fitting import fit
from semcom_train.beam.paper_samples import (
    Samples,
    check_labels,
    class_names,
    divided,
    read_samples,
    with_images,
)
from semcom_train.runtime import repeatable

STEPS = 1000
VALIDATION = 0.2
#: Raised whenever a candidate comes to train differently, so that no file mixes the two.
RECIPE = 1


class SetJob(NamedTuple):
    task: str
    features: Features
    steps: int
    seed: int


def select(
    dataset: Dataset,
    out: Path,
    tasks: Sequence[str] | None = None,
    limit: int = 4,
    features: Sequence[str] | None = None,
    past_beam: bool = False,
    segmenter: AnySegmenter = None,
    steps: int | None = None,
    seed: int = 0,
    scheduler: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Selection:
    """Writes `out` after every evaluation, and repeats none that it holds. No held-out sequence is used."""
    network, steps = segmenter_for(dataset, segmenter), steps or STEPS
    offered = offered_features(dataset, class_names(dataset, network), past_beam or bool(features))
    candidates = list(features or offered)
    if past_beam:
        candidates.append("past_beam")
    universe = known_features(dataset, candidates, offered)
    require(universe, f"{dataset.folder} has no positions or masks: give --segmenter to read its images")
    tasks = tasks or [task for task in TASKS if task == BEAM or "truth.blocked" in dataset.contents]
    require(
        BLOCKAGE not in tasks or "truth.blocked" in dataset.contents,
        f"{dataset.folder} does not say which samples are blocked: select for --task beam",
    )
    parts = divided(dataset, VALIDATION, seed)
    setting = {
        "data": fingerprint(dataset),
        "segmenter": network.fingerprint[:16] if network else None,
        "training_sequences": len(parts[0]),
        "validation_sequences": len(parts[1]),
        "seed": seed,
        "recipe": RECIPE,
    }
    if dataset.description.simulated and not has_heights(dataset):
        setting["heights"] = False  # the fingerprint is the same with them
    selection = _resumed(out, Selection(setting, steps), overwrite)
    samples = tuple(read_samples(dataset, part, network, SIZE) for part in parts)
    for task in tasks:
        check_labels(dataset, task, *samples)
    shown = [*AUXILIARY, *samples[0].shown()]
    selection.empty = tuple(name for name in samples[0].classes if name not in shown)
    universe = tuple(name for name in universe if name in shown)
    require(universe, "those classes never show in the masks: choose other --features")
    selection.write(out)

    def run(pool: Pool, task: str, sets: list[Features]) -> list[float]:
        missing = {tuple(sorted(each)) for each in sets if selection.find(task, each) is None}
        jobs = [SetJob(task, each, steps, seed) for each in sorted(missing)]
        title = f"{task}, sets of {len(sets[0])}"
        for _, result in tqdm(pool.map(evaluate, jobs), title, len(jobs), leave=False, disable=None):
            selection.evaluations.append(result)
            selection.evaluations.sort(key=lambda e: (e.task, len(e.features), e.features))
            selection.write(out)
        found = (selection.find(task, each) for each in sets)
        return [each.accuracy for each in found if each is not None]

    searches = {}
    with Pool(scheduler, workers, samples) as pool:
        for task in tasks:
            run(pool, task, [()])
            path = floating_search(universe, partial(run, pool, task), limit)
            compared = _compared(path[-1], universe, "observed.images" in dataset.contents)
            searches[task] = Search(path, limit, compared)
    if any(
        IMAGES in each and not selection.find(task, each)
        for task, search in searches.items()
        for each in search.compared.values()
    ):
        samples = tuple(with_images(each, dataset, part) for each, part in zip(samples, parts, strict=True))
    with Pool(scheduler, workers, samples) as pool:
        for task, search in searches.items():
            run(pool, task, list(search.compared.values()))
            selection.searches[task] = search
            selection.write(out)
    return selection


def evaluate(job: SetJob, training: Samples, validation: Samples) -> SetScore:
    """The network is scored as its last step leaves it. Blockage is one slot ahead, where that is known."""
    (task, features, steps, seed), outcomes = job, validation.outcomes
    slot = 0 if outcomes.blocked is None else min(1, outcomes.blocked.shape[1] - 1)
    slots = slice(slot, slot + 1)
    if features:
        with repeatable(seed):
            logits = fit(task, features, training, validation, steps, 1, slots).logits
    else:
        logits = np.tile(_commonest(task, training, slots), (len(validation.frame), 1))
    if task == BEAM:
        scores = score(outcomes, Predictions(logits))
        intervals = scores["intervals"]
        return SetScore(
            task, features, scores["top1"], intervals.get("top1"), scores["top5"], intervals.get("top5")
        )
    assert outcomes.blocked is not None
    predicted = Predictions(np.zeros((len(logits), training.beams)), (logits > 0).astype(np.float32))
    (scores,) = score(replace(outcomes, blocked=outcomes.blocked[:, slot, None]), predicted)["blockage"]
    return SetScore(task, features, scores["accuracy"] or 0.0, scores["intervals"].get("accuracy"))


def _commonest(task: str, samples: Samples, slots: slice) -> FloatArray:
    """Logits for the empty set, which can only give the commonest answer."""
    beam, blocked = samples.outcomes.beam, samples.outcomes.blocked
    if task == BEAM or blocked is None:
        return np.bincount(beam[beam >= 0], minlength=samples.beams).astype(np.float64)
    return np.asarray((blocked[:, slots] == 1).sum(0) - (blocked[:, slots] == 0).sum(0), np.float64)


def _compared(chosen: Features, universe: Features, pictured: bool) -> dict[str, Features]:
    """Table III: the same auxiliary features, with other things from the cameras."""
    auxiliary = tuple(name for name in chosen if name in AUXILIARY)
    classes = tuple(name for name in universe if name not in AUXILIARY)
    compared = {
        "Original images": (*auxiliary, IMAGES) if pictured and classes else (),
        "All masks": (*auxiliary, *classes),
        "Selected features": chosen,
        "No camera": auxiliary,
    }
    return {title: each for title, each in compared.items() if each}


def _resumed(out: Path, fresh: Selection, overwrite: bool) -> Selection:
    require(not out.is_dir(), f"{out} is a folder: name a file, such as selection.json")
    if overwrite or not out.exists():
        return fresh
    stored = Selection.read(out)
    now, then = ({**each.setting, "steps": each.steps} for each in (fresh, stored))
    differing = [name.replace("_", " ") for name in now | then if now.get(name) != then.get(name)]
    require(
        not differing,
        f"{out} holds a selection that differs in its {', '.join(differing)}: "
        "choose another name, or pass --force to start afresh",
    )
    return stored
