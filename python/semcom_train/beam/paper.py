"""`beam train --method paper`: trains the networks of Table I, and writes the model folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from semcom.beam.methods.feature_selection import SELECTION, Features, Selection
from semcom.beam.methods.paper import AUXILIARY, BEAM, BLOCKAGE, FULL_SIZE, LOCATION, PAST_BEAM, SIZE
from semcom.beam.model import GRAPH, BeamConfig, BeamModel
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.sensing.replay import AnySegmenter, segmenter_for
from semcom.datasets import Dataset
from semcom.errors import require
from semcom.io.cards import check_destination
from semcom.io.files import atomic
from semcom_train.beam.fitting import export, familiar, provenance
from semcom_train.beam.paper_fitting import Fitted, fit
from semcom_train.beam.paper_network import PaperNetwork
from semcom_train.beam.paper_samples import Samples, check_labels, class_names, divided, read_samples
from semcom_train.runtime import repeatable

PUBLISHED_FEATURES = (LOCATION, "vehicle", "sidewalk")
STEPS = 12_000
CHECKS = 30
VALIDATION = 0.1
HORIZON_BANDS = 8  # as many as the networks behind the paper's Table IV
BAND_CHECKS = 4


def train(
    dataset: Dataset,
    out: Path,
    features: Sequence[str] | None = None,
    selection: Path | None = None,
    full_size: bool = False,
    segmenter: AnySegmenter = None,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **card: Any,
) -> BeamModel:
    """On `features`, or on those of a selection for each task, or else on the set that the paper chose."""
    check_destination(out, overwrite)
    require(not (features and selection), "give --features or --selection, not both")
    selected = Selection.read(selection) if selection else None
    description, steps = dataset.description, steps or STEPS
    tasks = (BEAM, BLOCKAGE) if "truth.blocked" in dataset.contents else (BEAM,)
    wanted = {
        task: _selected(selected, task) if selected else features or PUBLISHED_FEATURES for task in tasks
    }
    seeing = any(name not in AUXILIARY for names in wanted.values() for name in names)
    network = segmenter_for(dataset, segmenter) if seeing else None
    offered = offered_features(dataset, class_names(dataset, network), past_beam=True)
    chosen = {task: known_features(dataset, names, offered) for task, names in wanted.items()}
    used = list(dict.fromkeys(name for names in chosen.values() for name in names))
    size = None
    if seeing:
        size = FULL_SIZE if full_size else SIZE
    parts = divided(dataset, VALIDATION, seed)
    training, validation = (read_samples(dataset, part, network, size) for part in parts)
    for task in tasks:
        check_labels(dataset, task, training, validation)
    blocked = validation.outcomes.blocked
    config = BeamConfig(
        "paper",
        training.beams,
        tuple(dict.fromkeys(AUXILIARY.get(name, "masks") for name in used)),
        description.cameras if seeing else (),
        tuple(name for name in used if name not in AUXILIARY),
        size,
        description.array,
        None if blocked is None else blocked.shape[1] - 1,
        description.slot_s,
        description.origin_deg,
        {"features": chosen},
    )
    with repeatable(seed), atomic(out) as folder:
        folder.mkdir()
        fitted = {task: fit(task, chosen[task], training, validation, steps, CHECKS) for task in tasks}
        bands, blockage = [], None
        if BLOCKAGE in fitted:
            bands = _by_horizon(fitted[BLOCKAGE], chosen[BLOCKAGE], training, validation, steps)
            blockage = np.hstack([each.logits for each in bands])
        _export(config, fitted[BEAM], bands, validation, folder / GRAPH)
        calibration = ProbabilityFit.fit(fitted[BEAM].logits, validation.outcomes.beam, blockage, blocked)
        samples = len(training.frame) + len(validation.frame)
        about = provenance(dataset, network, samples, sum(map(len, parts))) | {
            "validation_sequences": len(parts[1]),
            "steps": steps,
            "kept_step": {task: each.kept_step for task, each in fitted.items()},
            "curves": {task: _columns(each.curve) for task, each in fitted.items()},
        }
        data = "simulated" if description.simulated else "measured"
        card = {"description": f"The paper's networks on {', '.join(used)}, learnt on {data} data", **card}
        model = BeamModel(out.name, config, description.codebook, (calibration,), folder)
        card["familiar"] = familiar(model, dataset, [index for part in parts for index in part])
        model.write_card(folder, **card, seed=seed, training=about)
        if selected is not None:
            selected.write(folder / SELECTION)
    return BeamModel.load(out)


def offered_features(dataset: Dataset, classes: Sequence[str], past_beam: bool) -> list[str]:
    has = {LOCATION: "observed.position_m" in dataset.contents, PAST_BEAM: past_beam}
    return [*(name for name in has if has[name]), *(name for name in classes if name not in AUXILIARY)]


def known_features(dataset: Dataset, names: Sequence[str], offered: Sequence[str]) -> Features:
    """As the dataset spells them."""
    spelt = {name.lower(): name for name in offered}
    for name in names:
        require(
            name.lower() in spelt,
            f"{dataset.folder} has no feature {name!r}: choose --features from {', '.join(offered)}",
        )
    return tuple(dict.fromkeys(spelt[name.lower()] for name in names))


def _selected(selection: Selection, task: str) -> Features:
    require(
        task in selection.searches, f"the selection has no result for {task}: run `beam select --task {task}`"
    )
    return selection.searches[task].features


def _by_horizon(
    whole: Fitted, features: Features, training: Samples, validation: Samples, steps: int
) -> list[Fitted]:
    """The paper retrains for each horizon. Here each band of slots goes on from the network for all."""
    slots, steps = np.arange(whole.logits.shape[1]), max(1, steps // HORIZON_BANDS)
    bands = [slice(band[0], band[-1] + 1) for band in np.array_split(slots, min(HORIZON_BANDS, len(slots)))]
    refit = partial(fit, BLOCKAGE, features, training, validation, steps, BAND_CHECKS)
    return [refit(band, whole.network) for band in bands]


def _columns(curve: list[dict[str, float]]) -> dict[str, list[float]]:
    return {name: [round(check[name], 4) for check in curve] for name in curve[0]}


def _export(config: BeamConfig, beam: Fitted, bands: list[Fitted], samples: Samples, path: Path) -> None:
    def planes_of(task: str) -> list[int]:
        features = config.settings["features"][task]
        return [config.classes.index(name) for name in features if name not in AUXILIARY]

    planes = [planes_of(BEAM), *(planes_of(BLOCKAGE) for _ in bands)]
    network = PaperNetwork([each.network for each in (beam, *bands)], planes).eval()
    masks = samples.pictures(samples.frame[:1], config.classes)[0] > 0
    examples = {
        "masks": masks.reshape(len(config.cameras), len(config.classes), *masks.shape[1:]),
        "position": samples.position_m[:256],
        "past_beam": samples.past_beam[:256],
    }
    export(network, {name: torch.from_numpy(each) for name, each in examples.items()}, path, shared=["masks"])
