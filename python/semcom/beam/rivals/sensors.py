"""The plain rivals of a predictor, on the same inputs: nearest neighbours, and the best of its Set B."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.latency import Timing, delayed, outcomes_ahead
from semcom.beam.model import BeamConfig
from semcom.beam.rivals.neighbours import COLUMNS, nearest_neighbours, votes_of_nearest
from semcom.beam.scoring.scores import Outcomes, Predictions, Scores, score
from semcom.beam.sensing.checks import feature_count
from semcom.beam.sensing.replay import has_powers, measured_powers
from semcom.beam.sensors import filled_db
from semcom.datasets import Dataset

#: Takes the sequences to learn from, those to predict, the number of neighbours, and `latency_s=`.
Voter = Callable[..., Predictions]


def voters(
    dataset: Dataset, inputs: Collection[str], set_b: Sequence[int], gps_error_m: float | None = None
) -> dict[str, Voter]:
    """Nearest neighbours on a model's inputs, by what they read. The most telling comes last."""
    found: dict[str, Voter] = {
        name: partial(nearest_neighbours, dataset, column=column, gps_error_m=gps_error_m)
        for name, column in reversed(COLUMNS.items())
        if name in inputs and column in dataset.contents
    }
    sensors = ["powers"] if set_b and has_powers(dataset, set_b) else []
    if "features" in inputs and "observed.features" in dataset.contents:
        sensors.append("features")
    if sensors:
        for names in [sensors, [*sensors, "position"]] if "position" in found else [sensors]:
            points = partial(_points, dataset, set_b, gps_error_m)
            found[" and ".join(names)] = partial(_sensor_neighbours, dataset, names, points)
    return found


def set_b_scores(
    dataset: Dataset, set_b: Sequence[int], sequences: Sequence[int], latency_s: float, seed: int
) -> Scores:
    """What a Set B saves, and the scores of holding the strongest of it. Nothing without one."""
    power = _set_b_powers(dataset, set_b, sequences) if set_b else None
    if power is None:
        return {}
    strongest = _in_force(np.nan_to_num(power, nan=-1), dataset, sequences, latency_s)
    return {
        "set_b": list(set_b),
        "overhead_reduction": 1 - len(set_b) / power.shape[1],
        "best_of_set_b": score(Outcomes.read(dataset, sequences), strongest, seed),
    }


def _sensor_neighbours(
    dataset: Dataset,
    inputs: Sequence[str],
    points: Callable[[str, list[int]], FloatArray],
    train: list[int],
    test: list[int],
    count: int,
    latency_s: float = 0.0,
) -> Predictions:
    """The nearest training samples vote with their best beams of a latency later.

    Each input is scaled to the same spread, and so is each of the features, whose units may differ.
    """
    known, asked = [], []
    for name in inputs:
        learnt = points(name, train)
        masked = np.ma.masked_invalid(learnt)
        mean, variance = masked.mean(0).filled(0), masked.var(0).filled(0)
        variance = variance * len(variance) if name == "features" else variance.sum()
        scale = np.sqrt(np.where(variance > 0, variance, np.inf))
        known.append((learnt - mean) / scale)
        asked.append((points(name, test) - mean) / scale)
    best, beams = outcomes_ahead(dataset, train, latency_s).beam, dataset.description.beams or 1
    votes = votes_of_nearest(np.hstack(known), np.hstack(asked), best, count, beams)
    return _in_force(votes, dataset, test, latency_s)


def _points(
    dataset: Dataset, set_b: Sequence[int], gps_error_m: float | None, name: str, sequences: list[int]
) -> FloatArray:
    """(samples, numbers). Set B counts in dB about its mean, so by its shape alone."""
    if name == "powers":
        values, width = _set_b_powers(dataset, set_b, sequences), len(set_b)
        if values is not None:
            values = filled_db(values[:, set_b])
            values -= values.mean(1, keepdims=True)
    elif name == "features":
        values, width = dataset.column("observed.features", sequences), feature_count(dataset)
    elif gps_error_m is None:
        values, width = dataset.column(COLUMNS["position"], sequences), 2
    else:
        values, width = np.concatenate([dataset.truth(n).gps_position_m(gps_error_m) for n in sequences]), 2
    if values is None:
        return np.full((dataset.samples(sequences), width), np.nan)
    return np.asarray(values[:, :width], np.float64)


def _set_b_powers(dataset: Dataset, set_b: Sequence[int], sequences: Sequence[int]) -> FloatArray | None:
    config = BeamConfig("track", dataset.description.beams or 1, ("powers",), set_b=tuple(set_b))
    return measured_powers(dataset, config, sequences)


def _in_force(
    scores: FloatArray, dataset: Dataset, sequences: Sequence[int], latency_s: float
) -> Predictions:
    made = Predictions(scores)
    return delayed(made, Timing.of(dataset, sequences, latency_s)) if latency_s else made
