"""Splits by whole sequences. Neighbouring frames are near copies, so a split by frame would leak."""

from typing import NamedTuple

import numpy as np

from semcom.datasets.reader import Dataset
from semcom.errors import require


class Split(NamedTuple):
    """Indices of sequences, rising."""

    train: list[int]
    validation: list[int]
    test: list[int]


def split(dataset: Dataset, validation: float = 0.15, test: float = 0.2, seed: int = 0) -> Split:
    """Tests on the held-out sequences, or on the share `test` where the dataset names none.

    A share above 0 gets at least one sequence, unless that would leave none to train on.

    Args:
        dataset: Whose sequences are split.
        validation: A share of those not tested, from 0 to below 1. Any that the dataset names go before it.
        test: A share of all, from 0 to below 1.
        seed: Of the shuffle.

    Returns:
        `train`, `validation` and `test`, each a rising list of sequence indices.

    >>> train, validation, test = split(Dataset("drive"))  # doctest: +SKIP
    """
    held_out = set(dataset.description.held_out)
    order = _shuffled(dataset, seed)
    tested = held_out.intersection(order) if held_out else set(order[: _count(test, len(order))])
    parts = _around(tested, order, validation)
    named = set(dataset.description.settings.get("validation", ())) & (set(order) - tested)
    if validation and named:
        return Split(sorted(set(order) - tested - named), sorted(named), parts.test)
    return parts


def folds(dataset: Dataset, k: int = 5, validation: float = 0.0, seed: int = 0) -> list[Split]:
    """`k` splits that test each sequence once, held out or not.

    Args:
        dataset: Whose sequences are split.
        k: From 2 to the number of sequences.
        validation: The share of each split's training sequences that is set aside, from 0 to below 1.
        seed: Of the shuffle.

    Returns:
        For each fold `train`, `validation` and `test`, as from `split`.

    >>> for train, _, test in folds(dataset, k=5):  # doctest: +SKIP
    ...     beams = dataset.column("truth.beam", train)
    """
    order = _shuffled(dataset, seed)
    require(
        2 <= k <= len(order),
        f"cannot cut the {len(order)} sequences of {dataset.folder} into {k} folds: "
        "there must be two folds or more, and a sequence for each",
    )
    return [_around(set(order[fold::k]), order, validation) for fold in range(k)]


def _shuffled(dataset: Dataset, seed: int) -> list[int]:
    return [int(index) for index in np.random.default_rng(seed).permutation(dataset.sequences)]


def _count(share: float, total: int) -> int:
    require(0 <= share < 1, f"a share of the sequences is from 0 to below 1, not {share}")
    if share == 0:
        return 0
    wanted = max(round(share * total), 1)
    return max(0, min(wanted, total - 1))


def _around(tested: set[int], order: list[int], validation: float) -> Split:
    rest = [index for index in order if index not in tested]
    count = _count(validation, len(rest))
    return Split(sorted(rest[count:]), sorted(rest[:count]), sorted(tested))
