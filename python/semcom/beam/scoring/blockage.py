"""How well a blockage within the next slots is foreseen, for users who are clear now."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.datasets import Dataset

WITHIN = (1, 5, 10, 20, 36)
FALSE_ALARM_RATE = 0.05
RESAMPLES = 200
#: A sequence's first samples are not scored: a short history would tell where in its pass a sample lies.
WARM_UP = 7


def horizons(slots: int) -> list[int]:
    return sorted({h for h in (*WITHIN, slots) if 0 < h <= slots})


def score_within(
    sequence: IntArray, blocked: IntArray, within: FloatArray, seed: int
) -> list[dict[str, Any]]:
    """`blocked` is now and each slot ahead. Column h of `within` is for any of the next h + 1 slots."""
    _, starts, group = np.unique(sequence, return_index=True, return_inverse=True)
    clear = (blocked[:, 0] == 0) & (np.arange(len(sequence)) - starts[group] >= WARM_UP)
    count = max(len(starts), 1)
    resamples = RESAMPLES if count > 1 else 0
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    scores = []
    for slots in horizons(min(blocked.shape[1] - 1, within.shape[1])):
        ahead = blocked[:, 1 : slots + 1]
        comes = (ahead == 1).any(1)
        rows = np.flatnonzero(clear & (comes | (ahead == 0).all(1)))
        rank = np.unique(within[rows, slots - 1], return_inverse=True)[1]
        whole, *drawn = (_curve(rank, comes[rows], each[group[rows]]) for each in (np.ones(count), *draws))
        drawn = [each for each in drawn if each]
        bounds = np.quantile(np.array(drawn), (0.025, 0.975), 0).T.tolist() if drawn else []
        scores.append(
            {
                "slots": slots,
                "samples": len(rows),
                "blocked_fraction": float(comes[rows].mean()) if len(rows) else None,
                **dict(zip(("auc", "recall"), whole or (None, None), strict=True)),
                "intervals": dict(zip(("auc", "recall"), bounds, strict=False)),
            }
        )
    return scores


def fluctuation(dataset: Dataset, sequences: Iterable[int], slots: int) -> FloatArray:
    """The plain rival, as a `within`: the mean change in dB of a user's beams since its last sweep."""
    changes = []
    for sequence in sequences:
        power, user = (dataset.column(name, [sequence]) for name in ("truth.power", "observed.user"))
        change = np.zeros(dataset.samples([sequence]))
        user = np.zeros(len(change)) if user is None else user
        for rows in (np.flatnonzero(user == each) for each in np.unique(user)):
            if power is not None:
                steps = np.diff(10 * np.log10(np.maximum(power[rows], 1e-30)), axis=0)
                change[rows[1:]] = np.nan_to_num(np.abs(steps)).mean(1)
        changes.append(change)
    return np.repeat(np.concatenate(changes)[:, None], slots, 1)


def _curve(rank: IntArray, comes: IntArray, weight: FloatArray) -> tuple[float, float] | None:
    """The area under the ROC, and the recall at FALSE_ALARM_RATE. None unless there are both outcomes."""
    hits, alarms = (np.bincount(rank, weight * each)[::-1] for each in (comes, ~comes))
    if not (hits.any() and alarms.any()):
        return None
    hits, alarms = hits / hits.sum(), alarms / alarms.sum()
    return float(alarms @ (hits.cumsum() - hits / 2)), float(hits[alarms.cumsum() <= FALSE_ALARM_RATE].sum())
