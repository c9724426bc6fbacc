"""The nearest-neighbour baseline of the measured datasets' literature."""

import numpy as np
from scipy.spatial import KDTree

from semcom.array_types import FloatArray, IntArray
from semcom.beam.aiming import Velocities
from semcom.beam.latency import Timing, delayed, times_and_users
from semcom.beam.scoring.scores import Outcomes, Predictions
from semcom.datasets import Dataset

COUNTS = (5, 25)
MAX_TREE_WIDTH = 16  # numbers of a point. For more, a product of matrices is quicker than a tree
MAX_DISTANCES = 1 << 22  # that are held at a time
#: What they read for each input of a model, the more telling first.
COLUMNS = {"box": "observed.box", "position": "observed.position_m"}


def nearest_neighbours(
    dataset: Dataset,
    train: list[int],
    test: list[int],
    count: int,
    column: str,
    gps_error_m: float | None = None,
    latency_s: float = 0.0,
) -> Predictions:
    """The nearest training samples by `column` vote. Nearer ones settle ties, and adjacent beams follow.

    `gps_error_m` rescales a simulated dataset's GPS error. With a latency they are those nearest to where
    the user was expected to be by then.
    """

    def points(sequences: list[int]) -> FloatArray:
        values = dataset.column(column, sequences)
        if gps_error_m is not None and column == COLUMNS["position"]:
            values = np.concatenate([dataset.truth(each).gps_position_m(gps_error_m) for each in sequences])
        if values is None:
            return np.full((dataset.samples(sequences), 1), np.nan)
        return np.asarray(values, np.float64).reshape(len(values), int(np.prod(values.shape[1:])))

    known, asked, best = points(train), points(test), Outcomes.read(dataset, train).beam
    if latency_s:
        timing = Timing.of(dataset, test, latency_s)
        asked = asked + timing.ahead_s[:, None] * _velocities(dataset, test, asked)
    votes = votes_of_nearest(known, asked, best, count, dataset.description.beams or 1)
    return delayed(Predictions(votes), timing) if latency_s else Predictions(votes)


def votes_of_nearest(
    known: FloatArray, asked: FloatArray, best: IntArray, count: int, beams: int
) -> FloatArray:
    """(asked, beams), from the `best` beams of the `count` nearest among the `known` points."""
    votes = np.tile(1e-9 * np.bincount(best[best >= 0], minlength=beams) / max(len(best), 1), (len(asked), 1))
    usable, rows = (best >= 0) & np.isfinite(known).any(1), np.flatnonzero(np.isfinite(asked).any(1))
    if usable.any() and len(rows):
        ranks = np.arange(1, min(count, usable.sum()) + 1)
        nearest = _nearest(np.nan_to_num(known[usable]), np.nan_to_num(asked[rows]), ranks)
        for rank, voted in zip(ranks, best[usable][nearest].T, strict=True):
            apart = np.abs(np.arange(beams) - voted[:, None])
            votes[rows] += np.where(apart == 0, 1 + 0.01 / rank, 0) + 1e-4 / (1 + apart)
    return votes


def _nearest(known: FloatArray, asked: FloatArray, ranks: IntArray) -> IntArray:
    """(asked, ranks), nearest first."""
    if known.shape[1] <= MAX_TREE_WIDTH:
        return np.asarray(KDTree(known).query(asked, ranks)[1])
    lengths = (known**2).sum(1)
    parts = np.array_split(asked, 1 + len(asked) * len(known) // MAX_DISTANCES)
    return np.concatenate([(lengths - 2 * part @ known.T).argsort(1)[:, ranks - 1] for part in parts])


def _velocities(dataset: Dataset, sequences: list[int], points: FloatArray) -> FloatArray:
    velocities, given, first = np.zeros(points.shape), np.isfinite(points).any(0), 0
    for sequence in sequences:
        time_s, user = times_and_users(dataset.observed(sequence))
        rows, first = slice(first, first + len(user)), first + len(user)
        velocities[rows, given] = Velocities().step(time_s, user.tolist(), points[rows, given])
    return velocities
