"""Training one of the paper's networks, and scoring it on validation samples."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.paper import BEAM, FULL_SIZE
from semcom.beam.scoring.scores import TOPS, Predictions, score
from semcom_train.beam.fitting import blockage_loss, one_cycle
from semcom_train.beam.paper_network import TaskNetwork
from semcom_train.beam.paper_samples import Samples

BATCH = 128  # samples on average, in whole frames
PEAK_RATE = 0.01
DECAY = 0.02
SCORED_AT_ONCE = 32  # frames


@dataclass(frozen=True, eq=False)
class Fitted:
    network: TaskNetwork
    logits: FloatArray  # for the validation samples
    curve: list[dict[str, float]]  # the validation scores at each check
    kept_step: int


def fit(
    task: str,
    features: Sequence[str],
    training: Samples,
    validation: Samples,
    steps: int,
    checks: int = 1,
    slots: slice = slice(None),
    start: TaskNetwork | None = None,
) -> Fitted:
    """Keeps the best of `checks` evenly spaced checkpoints. Blockage has an output for each of `slots`.

    `start` is a network for all slots to go on from.
    """
    targets = torch.from_numpy(_targets(task, training, slots))
    network = _fresh(task, features, training, targets) if start is None else start.narrowed(slots)
    descend = one_cycle(network.parameters(), steps, PEAK_RATE, DECAY)
    rng = np.random.default_rng(int(torch.randint(1 << 31, ())))
    labelled = np.flatnonzero(training.labelled(task))
    batches, seen = _batches(training.frame, labelled, rng), 0
    due = {round(steps * (n + 1) / checks) for n in range(checks)}
    curve: list[dict[str, float]] = []
    best: Fitted | None = None
    best_accuracy = -1.0
    loss = functional.cross_entropy if task == BEAM else blockage_loss
    for step in trange(
        1, steps + 1, desc=task, unit="step", leave=False, disable=None if checks > 1 else True
    ):
        rows = next(batches)
        position = training.position_m[rows]
        if training.gps_error_m is not None:  # each borrows another's error, so that none is learnt by heart
            position = position - training.gps_error_m[rows] + rng.choice(training.gps_error_m, len(rows))
        logits = _run(network.train(), features, training, rows, position)
        descend(loss(logits, targets[rows]))
        seen += len(rows)
        if step in due:
            outputs = _logits(network.eval(), features, validation)
            curve.append(
                {"step": step, "epoch": seen / len(labelled), **_scores(task, validation, outputs, slots)}
            )
            if curve[-1]["accuracy"] > best_accuracy:
                best_accuracy = curve[-1]["accuracy"]
                best = Fitted(deepcopy(network), outputs, curve, step)
    assert best is not None
    return best


def _fresh(task: str, features: Sequence[str], samples: Samples, targets: Tensor) -> TaskNetwork:
    centre = np.ma.masked_invalid(samples.position_m).mean(0).filled(np.nan)
    return TaskNetwork(
        task,
        features,
        samples.pictures(np.zeros(1, int), features).shape[1],
        samples.beams,
        samples.beams if task == BEAM else targets.shape[1],
        torch.tensor(centre, dtype=torch.float32),
        samples.labels.shape[:1:-1] == FULL_SIZE,
    ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _targets(task: str, samples: Samples, slots: slice) -> IntArray:
    if task == BEAM:
        return samples.outcomes.beam.astype(np.int64)
    assert samples.outcomes.blocked is not None
    return samples.outcomes.blocked[:, slots]


def _batches(frame: IntArray, rows: IntArray, rng: np.random.Generator) -> Iterator[IntArray]:
    groups = np.split(rows, np.flatnonzero(np.diff(frame[rows])) + 1)
    count = min(len(groups), max(8, round(BATCH * len(groups) / len(rows))))
    while True:
        order = rng.permutation(len(groups))
        for chosen in order[: len(order) // count * count].reshape(-1, count):
            yield np.concatenate([groups[each] for each in chosen])


def _run(
    network: TaskNetwork, features: Sequence[str], samples: Samples, rows: IntArray, position: FloatArray
) -> Tensor:
    frames, frame = np.unique(samples.frame[rows], return_inverse=True)
    given = samples.pictures(frames, features), frame, position, samples.past_beam[rows]
    return network(*map(torch.from_numpy, given))


def _logits(network: TaskNetwork, features: Sequence[str], samples: Samples) -> FloatArray:
    parts = np.split(
        np.arange(len(samples.frame)), np.flatnonzero(np.diff(samples.frame // SCORED_AT_ONCE)) + 1
    )
    with torch.no_grad():
        return torch.cat([_run(network, features, samples, p, samples.position_m[p]) for p in parts]).numpy()


def _scores(task: str, samples: Samples, logits: FloatArray, slots: slice) -> dict[str, float]:
    if task != BEAM:
        blocked = _targets(task, samples, slots)
        return {"accuracy": float(((logits > 0) == blocked).sum() / max(1, (blocked >= 0).sum()))}
    scores = score(samples.outcomes, Predictions(logits))
    names = [f"{measure}top{k}" for measure in ("", "rate_ratio_") for k in TOPS]
    return {"accuracy": scores["top1"], **{name: scores[name] for name in names if scores[name] is not None}}
