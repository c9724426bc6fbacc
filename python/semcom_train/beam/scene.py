"""Training the `scene` method."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from semcom.beam.methods.scene.boxed import is_boxed, with_planes
from semcom.beam.methods.scene.method import PLACE_SCALE_M, interpreter_for
from semcom.beam.model import BeamConfig
from semcom.beam.predictor import completed
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay
from semcom.errors import require
from semcom_train.beam.choice import filmed
from semcom_train.beam.direct_power import sharpened
from semcom_train.beam.fitting import blockage_loss, export, optimise, soft_labels
from semcom_train.beam.scene_network import SceneNetwork

INPUTS = ("user", "paths", "sines", "spreads", "horizons")
BATCH = 192
MAX_STEPS = 4000
EPOCHS = 14
LABELLED_BEAMS = 4
SOFTNESS_DB = 0.5
VALIDATION_SHARE = 0.1
#: Every so many sequences are also shown with one camera silent.
ONE_SILENT_EVERY = 8
SETTINGS = {"match_limit": 14.0}

Examples = dict[str, Tensor]


def configured(replay: Replay, sequences: list[int]) -> BeamConfig | None:
    if replay.config.set_b or "features" in replay.config.inputs:
        return None
    inputs = tuple(name for name in replay.config.inputs if name != "box" or is_boxed(replay.config))
    return replace(replay.config, inputs=inputs, settings=SETTINGS) if replay.config.site else None


def train(replay: Replay, sequences: list[int], path: Path, steps: int | None) -> list[ProbabilityFit]:
    """Returns the fits with every camera and, given several, with one silent."""
    sequences = [each for each in sequences if filmed(replay, each)]
    require(sequences, f"no sequence of {replay.dataset.folder} has positions, best beams and masks at once")
    order = [sequences[n] for n in torch.randperm(len(sequences))]
    count = max(round(VALIDATION_SHARE * len(order)), 1)
    validation, training = order[:count], order[count:] or order
    several = len(replay.config.cameras) > 1
    parts = [read(replay, training)]
    if several:
        parts.append(read(replay, training[::ONE_SILENT_EVERY], one_silent=True))
    network = fit(replay, {name: torch.cat([part[name] for part in parts]) for name in parts[0]}, steps)
    calibrations = []
    cases = (False, True) if several else (False,)
    for one_silent in cases:
        examples = read(replay, validation, one_silent)
        beams, blockage = outputs(network, examples)
        blocked = None if replay.config.slots is None else examples["blocked"].numpy()
        calibrations.append(
            ProbabilityFit.fit(beams.numpy(), examples["best"].numpy(), blockage.numpy(), blocked)
        )
    export(network, {name: examples[name][:256] for name in INPUTS}, path)
    return calibrations


def read(replay: Replay, sequences: list[int], one_silent: bool = False) -> Examples:
    """The network's inputs as the predictor would make them, with their labels."""
    config, interpreter = replay.config, interpreter_for(replay.config)
    steps, kept = [], []
    for number, sequence in enumerate(tqdm(sequences, "tracing", unit="sequence", leave=False, disable=None)):
        interpreter.reset()
        for instant in replay.instants(sequence):
            whole = with_planes(completed(instant, config), config)
            several = sum(each is not None for each in whole.masks) > 1
            silent = number % len(config.cameras) if one_silent and several else None
            masks = [None if camera == silent else each for camera, each in enumerate(whole.masks)]
            inputs = interpreter.step(replace(whole, masks=masks))
            kept.append(np.isfinite(np.asarray(whole.position_m)[:, 0]) & (inputs is not None))
            if inputs is not None:
                steps.append(inputs)
    outcomes, rows = Outcomes.read(replay.dataset, sequences), torch.from_numpy(np.concatenate(kept))
    shares, beams = soft_labels(outcomes, config.beams, SOFTNESS_DB).topk(min(LABELLED_BEAMS, config.beams))
    examples = {name: torch.from_numpy(np.concatenate([step[name] for step in steps])) for name in INPUTS}
    reach_m = np.hypot(*(examples["user"][:, :2].numpy() * PLACE_SCALE_M).T)
    blocked = sharpened(replay, sequences, outcomes, rows.numpy(), examples["sines"][:, 0].numpy(), reach_m)
    blocked = np.full((len(rows), 1), -1) if blocked is None else blocked
    best, states = torch.from_numpy(outcomes.beam), torch.from_numpy(blocked)
    labels = {"shares": shares, "beams": beams, "best": best, "blocked": states}
    return examples | {name: values[rows] for name, values in labels.items()}


def fit(replay: Replay, examples: Examples, steps: int | None) -> SceneNetwork:
    site, codebook, count = replay.config.site, replay.dataset.description.codebook, len(examples["best"])
    assert site is not None
    network = SceneNetwork({name: examples[name].shape[-1] for name in INPUTS}, site, codebook)
    steps = steps or min(max(EPOCHS * count // BATCH, 300), MAX_STEPS)
    # A clear path teaches little, so it is drawn less often and counts for more.
    chance = torch.where(examples["blocked"][:, 0] == 0, 0.4, 1.0) * (examples["best"] >= 0)
    weight = chance.mean() / chance.clamp(min=0.1)
    batches = iter(torch.multinomial(chance, steps * BATCH, True).split(BATCH))

    def loss() -> Tensor:
        rows, others = next(batches), torch.randint(count, (BATCH // 2,))
        beams = network.beams(*(examples[name][rows] for name in (*INPUTS[:4], "beams")))
        blockage = network.blockage(examples["user"][others], examples["horizons"][others])
        cross_entropy = -(examples["shares"][rows] * beams).sum(1)
        return (weight[rows] * cross_entropy).mean() + 2 * blockage_loss(
            blockage, examples["blocked"][others]
        )

    optimise(network, loss, steps, 0.006, 0.05)
    return network


def outputs(network: Callable[..., tuple[Tensor, Tensor]], examples: Examples) -> list[Tensor]:
    with torch.no_grad():
        parts = [
            network(*batch) for batch in zip(*(examples[name].split(512) for name in INPUTS), strict=True)
        ]
    return [torch.cat(each) for each in zip(*parts, strict=True)]
