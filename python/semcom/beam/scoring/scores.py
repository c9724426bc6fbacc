"""Scores of predicted beams and blockage, with bootstrap intervals over whole sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom.beam.rates import OUTAGE
from semcom.beam.scoring.blockage import FALSE_ALARM_RATE, score_within
from semcom.datasets import UNKNOWN, Dataset

TOPS = (1, 3, 5)
HORIZONS = (0, 1, 6, 12, 18, 24, 30, 36)
COVERAGE = 0.9
RESAMPLES = 1000
DBA_REACH = 5  # beams
MAX_LOSS_DB = 60.0  # so that a beam of no power does not make the mean infinite
#: Losses are given only if this share of the samples has every beam's power. Fewer may not be typical.
MIN_WHOLE_SHARE = 0.5

Scores = dict[str, Any]
Ratio = tuple[NDArray[Any], NDArray[Any]]  # each sample's part of a numerator and of a denominator


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row per sample."""

    probability: FloatArray  # (samples, beams); only their order is scored
    blockage: FloatArray | None = None  # (samples, 1 + slots): now, then each slot ahead
    set_size: IntArray | None = None  # of the set that should hold the best beam with probability COVERAGE
    within: FloatArray | None = None  # (samples, slots): column h is for any of the next h + 1 slots
    unsure: NDArray[np.bool_] | None = None  # outside what the model was trained on
    # With a latency, a row's beams were foreseen from an older row, and these are given too.
    foreseen: NDArray[np.bool_] | None = None  # whether any row was old enough. Only those are scored
    issued: FloatArray | None = None  # (samples, beams), as foreseen from this row for a later one
    now: FloatArray | None = None  # (samples, beams), from this row for itself, if the model can tell
    fallback: "Predictions | None" = None  # the same from position alone, by a model of cameras

    def top(self, count: int) -> IntArray:
        return np.argsort(-self.probability, axis=1, kind="stable")[:, :count]

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        columns: list[Any] = [[getattr(part, f.name) for part in parts] for f in fields(cls)]
        *arrays, fallbacks = [None if any(c is None for c in column) else column for column in columns]
        joined: list[Any] = [column and np.concatenate(column) for column in arrays]
        return replace(cls(*joined), fallback=cls.joined(fallbacks) if fallbacks else None)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What really happened, a row per sample."""

    sequence: IntArray
    beam: IntArray  # the best, OUTAGE or UNKNOWN
    rate: FloatArray | None = None  # (samples, beams)
    power: FloatArray | None = None  # (samples, beams), linear
    blocked: IntArray | None = None  # (samples, 1 + slots): 0, 1 or UNKNOWN

    @classmethod
    def read(cls, dataset: Dataset, sequences: Iterable[int]) -> "Outcomes":
        """Where a dataset has rates and no powers, the power is the SNR that would give the rate."""
        chosen = list(sequences)
        sequence = np.asarray(dataset.column("sequence", chosen))
        beam, rate, power, now, ahead = (
            dataset.column(f"truth.{name}", chosen)
            for name in ("beam", "rate", "power", "blocked", "blocked_ahead")
        )
        if power is None and rate is not None:
            power = np.expm1(rate * np.log(2))
        blocked = None if now is None else np.column_stack([now] if ahead is None else [now, ahead])
        return cls(sequence, np.full(len(sequence), UNKNOWN) if beam is None else beam, rate, power, blocked)

    @property
    def whole(self) -> NDArray[np.bool_]:
        """Whether every beam of a sample was measured. Of any other, a missing one may have been the best."""
        table = self.rate if self.power is None else self.power
        return np.zeros(len(self.beam), bool) if table is None else ~np.isnan(table).any(1)

    @property
    def comparable(self) -> NDArray[np.bool_]:
        """The samples from which losses are taken: the whole ones, or none if they are too few."""
        swept = np.zeros(0, bool) if self.power is None else ~np.isnan(self.power).all(1)
        return self.whole if self.whole.sum() >= MIN_WHOLE_SHARE * swept.sum() else np.zeros_like(self.whole)


def score(
    outcomes: Outcomes, predictions: Predictions, seed: int = 0, horizons: Sequence[int] = HORIZONS
) -> Scores:
    """Beam scores leave out outages. A score that the data cannot give is None."""
    bootstrap = _Bootstrap(outcomes.sequence, seed)
    served = outcomes.beam >= 0
    foreseen = np.ones(len(served), bool) if predictions.foreseen is None else predictions.foreseen
    ratios = _beam_ratios(outcomes, predictions)
    ratios["outage_fraction"] = outcomes.beam == OUTAGE, outcomes.beam != UNKNOWN
    scores = {"samples": len(served), "sequences": len(np.unique(outcomes.sequence)), **bootstrap(ratios)}
    if predictions.unsure is not None:
        scores["unsure_samples"] = int((predictions.unsure & foreseen).sum())
    if predictions.foreseen is not None:
        scores["unforeseen_samples"] = int((~foreseen).sum())
    if outcomes.blocked is not None:
        now = outcomes.blocked[:, 0]
        scores["blocked_fraction"] = float(np.mean(now[now >= 0])) if (now >= 0).any() else None
        for name, rows in (("clear", now == 0), ("blocked", now == 1)):
            scores[name] = {"samples": int(rows.sum()), **bootstrap(ratios, rows)}
        if predictions.within is not None:
            scores["blockage_within"] = score_within(
                outcomes.sequence, outcomes.blocked, predictions.within, seed
            )
        if predictions.blockage is not None:
            last = min(outcomes.blocked.shape[1], predictions.blockage.shape[1]) - 1
            scores["false_alarm_rate"] = FALSE_ALARM_RATE
            scores["blockage"] = [
                {
                    "slots": h,
                    **bootstrap(_blockage_ratios(now, outcomes.blocked[:, h], predictions.blockage[:, h])),
                }
                for h in sorted({last, *(h for h in horizons if h < last)})
            ]
    return scores


def score_held(
    outcomes: Outcomes,
    held: IntArray,
    probes: IntArray,
    seed: int = 0,
    scored: NDArray[np.bool_] | bool = True,
) -> Scores:
    """Of the beam held in each `scored` sample, and the probes of all. A tie with the best counts as it."""
    assert outcomes.power is not None
    rows, best = np.arange(len(held)), np.fmax.reduce(outcomes.power, 1)
    served = (outcomes.beam != OUTAGE) & (best > 0) & outcomes.comparable & scored
    share = np.nan_to_num(outcomes.power[rows, held] / np.where(served, best, 1))
    loss_db = 10 * np.log10(1 / np.maximum(share, 10 ** (-MAX_LOSS_DB / 10))).astype(np.float64)
    ratios: dict[str, Ratio] = {
        "best_beam": (served & (share >= 1), served),
        "power_loss_db": (np.where(served, loss_db, 0), served),
        "probes_per_slot": (probes, np.ones(len(held))),
    }
    return _Bootstrap(outcomes.sequence, seed)(ratios)


def _beam_ratios(outcomes: Outcomes, predictions: Predictions) -> dict[str, Ratio]:
    served, top = outcomes.beam >= 0, predictions.top(max(TOPS))
    if predictions.foreseen is not None:
        served &= predictions.foreseen
    miss = np.abs(top - outcomes.beam[:, None])
    values: dict[str, Any] = {f"top{k}": (miss[:, :k] == 0).any(1) for k in TOPS}
    values["dba"] = np.mean([1 - np.minimum(miss[:, :k].min(1) / DBA_REACH, 1) for k in (1, 2, 3)], 0)

    def shares(table: FloatArray | None) -> FloatArray:
        """Of the best beam's, for each of the top beams."""
        if table is None:
            return np.full(top.shape, np.nan)
        best = np.where(outcomes.comparable, table.max(1), np.nan)[:, None]
        return np.asarray(np.take_along_axis(table, top, 1) / np.where(best > 0, best, np.nan), np.float64)

    values["power_loss_db"] = -10 * np.log10(
        np.maximum(shares(outcomes.power)[:, 0], 10 ** (-MAX_LOSS_DB / 10))
    )
    values["within_1db"] = np.where(np.isnan(values["power_loss_db"]), np.nan, values["power_loss_db"] <= 1)
    if outcomes.power is not None:
        stronger = (outcomes.power > np.take_along_axis(outcomes.power, top[:, :1], 1)).sum(1)
    else:
        stronger = np.zeros(len(top))
    values |= {f"among_best{k}": np.where(outcomes.comparable, stronger < k, np.nan) for k in TOPS[1:]}
    rates = shares(outcomes.rate)
    values |= {f"rate_ratio_top{k}": np.fmax.reduce(rates[:, :k], 1) for k in TOPS}
    if predictions.set_size is not None:
        own = np.take_along_axis(
            predictions.probability, np.maximum(outcomes.beam, 0)[:, None].astype(int), 1
        )
        earlier = np.arange(predictions.probability.shape[1]) < outcomes.beam[:, None]
        rank = ((predictions.probability > own) | ((predictions.probability == own) & earlier)).sum(1)
        values |= {"set_coverage": rank < predictions.set_size, "set_size": predictions.set_size}
    return {
        name: (np.where(served, np.nan_to_num(v), 0), served & np.isfinite(v)) for name, v in values.items()
    }


def _blockage_ratios(now: IntArray, then: IntArray, probability: FloatArray) -> dict[str, Ratio]:
    """The rival `as_now` is given the true present state, which no predictor is."""
    known, blocked = (then >= 0) & (now >= 0), then == 1
    ratios: dict[str, Ratio] = {}
    for prefix, predicted in (("", probability > 0.5), ("as_now_", now == 1)):
        ratios[f"{prefix}accuracy"] = known & (predicted == blocked), known
        positives = (known & predicted).astype(int) + (known & blocked)
        ratios[f"{prefix}f1"] = 2 * (known & predicted & blocked), positives
    ratios["never_accuracy"] = known & ~blocked, known
    new, quiet = (now == 0) & blocked, np.sort(probability[(now == 0) & (then == 0)])[::-1]
    threshold = quiet[int(FALSE_ALARM_RATE * len(quiet))] if len(quiet) else 0.5
    ratios["new_recall"] = new & (probability > threshold), new
    return ratios


class _Bootstrap:
    def __init__(self, sequence: IntArray, seed: int) -> None:
        names, self._group = np.unique(sequence, return_inverse=True)
        self._count = count = max(len(names), 1)
        self._draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)

    def __call__(self, ratios: dict[str, Ratio], rows: NDArray[np.bool_] | bool = True) -> Scores:
        """Each ratio over these rows, and under `intervals` its 95% interval, given two sequences or more."""
        scores: Scores = {}
        intervals = {}
        for name, parts in ratios.items():
            above, below = (np.bincount(self._group, part * rows, self._count) for part in parts)
            scores[name] = float(above.sum() / below.sum()) if below.any() else None
            if np.count_nonzero(below) > 1:
                above, below = self._draws @ above, self._draws @ below
                intervals[name] = np.quantile(above[below > 0] / below[below > 0], (0.025, 0.975)).tolist()
        return {**scores, "intervals": intervals}
