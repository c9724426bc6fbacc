"""Training the `track` method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from semcom.array_types import FloatArray, IntArray
from semcom.beam.boxes.users import BOX_MAPS, UserBoxes
from semcom.beam.latency import outcomes_ahead
from semcom.beam.methods.track import INPUT
from semcom.beam.methods.track_features import FEATURE_SCALES, TrackFeatures, table
from semcom.beam.model import BeamConfig
from semcom.beam.predictor import completed
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.scoring.scores import Outcomes
from semcom.beam.sensing.replay import Replay
from semcom_train.beam import box_maps
from semcom_train.beam.fitting import blockage_loss, export, mean_and_spread, optimise, soft_labels
from semcom_train.beam.track_network import Scaler, TrackNetwork

#: Member n is kept from share n of the data.
SHARES = 10


@dataclass(frozen=True)
class TrackRecipe:
    members: int = 10
    width: int = 48
    batch: int = 96
    steps: int = 1500
    rate: float = 0.03
    decay: float = 0.2
    noise: float = 0.02  # on the scaled features of the position; those of an image are too precise for it
    detail: float = 1.0  # scales the features' own; 0 leaves the waves out

    @classmethod
    def for_samples(cls, samples: int) -> "TrackRecipe":
        """A simulated street has enough samples for a wider network, and is too hard for a narrow one."""
        return cls() if samples < 12_000 else cls(3, 96, 192, 3000, 0.015, 0.1, 0.01, 0)


#: The powers of a few beams say much more of the best than a position does, and are learnt sooner.
SET_B_RECIPE = TrackRecipe(members=5, steps=800)


def configured(replay: Replay, sequences: list[int]) -> BeamConfig | None:
    config = replay.config
    if "powers" in config.inputs and not config.set_b:
        return None
    config = with_box_maps(replay, sequences)
    if "features" not in config.inputs:
        return config
    _, spread = mean_and_spread(replay.dataset.column("observed.features", sequences), config.features)
    return replace(config, settings={**config.settings, FEATURE_SCALES: spread.tolist()})


def with_box_maps(replay: Replay, sequences: list[int]) -> BeamConfig:
    """With boxes and positions it learns where users appear, so as to pick theirs from among several."""
    config = replay.config
    if not {"box", "position"} <= set(config.inputs):
        return config

    def views(sequence: int, camera: int) -> Iterator[box_maps.View]:
        for instant in (completed(each, config) for each in replay.instants(sequence)):
            assert instant.box is not None and instant.position_m is not None
            found, own = instant.detections[camera], instant.box[:, camera]
            boxes = own[np.isfinite(own[:, 0])] if found is None else found
            yield box_maps.View(instant.time_s, instant.users, instant.position_m, boxes)

    maps = [box_maps.fit(views(each, camera) for each in sequences) for camera in range(len(config.cameras))]
    return replace(
        config, settings={**config.settings, BOX_MAPS: [each.to_json() if each else None for each in maps]}
    )


def train(replay: Replay, sequences: list[int], path: Path, steps: int | None) -> list[ProbabilityFit]:
    """Each member is kept from some sequences, and those calibrate the ensemble."""
    outcomes = outcomes_ahead(replay.dataset, sequences, replay.config.ahead_s)
    recipe = SET_B_RECIPE if replay.config.set_b else TrackRecipe.for_samples(len(outcomes.beam))
    features, scaler = read(replay, sequences, recipe)
    network, calibration = fit(features, scaler, outcomes, replay.config, recipe, steps or recipe.steps)
    export(network, {INPUT: torch.from_numpy(features[:: 1 + len(features) // 256])}, path)
    return [calibration]


def fit(
    features: FloatArray,
    scaler: Scaler,
    outcomes: Outcomes,
    config: BeamConfig,
    recipe: TrackRecipe,
    steps: int,
) -> tuple[TrackNetwork, ProbabilityFit]:
    scaled, labels = scaler(torch.from_numpy(features)), soft_labels(outcomes, config.beams)
    served, centres = labels.sum(1), labels @ torch.arange(float(config.beams))
    blocked = None if outcomes.blocked is None else torch.from_numpy(outcomes.blocked)
    usual = centres[served > 0] if served.any() else centres  # blockage may be all that there is to learn
    network = TrackNetwork(scaler, recipe.members, recipe.width, usual, config.beams, config.slots or 0)
    kept_from = shares(outcomes.sequence)
    pools = [torch.from_numpy(np.flatnonzero(kept_from != member)) for member in range(recipe.members)]
    batches = iter(torch.stack([pool[torch.randint(len(pool), (steps, recipe.batch))] for pool in pools], 1))

    noise = recipe.noise * torch.ones(scaled.shape[1])
    noise[scaler.ranked] = noise[features.shape[1] :] = 0

    def loss() -> Tensor:
        rows = next(batches)
        batch = scaled[rows]
        beams, blockage, place = network.each(batch + noise * torch.randn(batch.shape[1:]))
        total = -(labels[rows] * beams.log_softmax(-1)).sum(-1).mean()
        total += (
            0.1 * (served[rows] * functional.smooth_l1_loss(place, centres[rows], reduction="none")).mean()
        )
        return total if blocked is None else total + 2 * blockage_loss(blockage, blocked[rows])

    optimise(network, loss, steps, recipe.rate, recipe.decay)
    beams, blockage, tested = [], [], kept_from < recipe.members
    with torch.no_grad():
        for rows in torch.from_numpy(np.flatnonzero(tested)).split(2048):
            each = network.each(scaled[rows].expand(recipe.members, -1, -1))
            own = torch.from_numpy(kept_from)[rows], torch.arange(len(rows))
            beams.append(each[0][own])
            blockage.append(each[1][own])
    logits = torch.cat(beams).numpy(), torch.cat(blockage).numpy()
    states = None if outcomes.blocked is None else outcomes.blocked[tested]
    return network, ProbabilityFit.fit(logits[0], outcomes.beam[tested], logits[1], states)


def read(replay: Replay, sequences: list[int], recipe: TrackRecipe) -> tuple[FloatArray, Scaler]:
    rows = []
    for sequence in tqdm(sequences, "reading", unit="sequence", leave=False, disable=None):
        features, boxes = TrackFeatures(replay.config), UserBoxes(replay.config)
        for instant in replay.instants(sequence):
            blocks = features.step(boxes.step(completed(instant, replay.config)))
            rows.append(table(blocks))
    widths = [table([block]).shape[1] for block in blocks]
    weight, in_image, detail = np.repeat([(b.weight, b.in_image, b.detail) for b in blocks], widths, 0).T
    place = np.concatenate([np.arange(width) < 2 for width in widths])
    whole = np.concatenate(rows)
    return whole, Scaler(whole, weight, in_image, recipe.detail * detail * place)


def shares(sequence: IntArray) -> IntArray:
    """Each sample's share: by sequence or, where those are too few, by stretches."""
    _, group = np.unique(sequence, return_inverse=True)
    if group.max() + 1 < SHARES / 2:
        group = np.arange(len(sequence)) * SHARES // len(sequence)
    return np.asarray(torch.randperm(int(group.max()) + 1).numpy()[group] % SHARES)
