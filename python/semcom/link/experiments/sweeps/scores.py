"""The distortion that each scheme of an item sweep comes to at each step."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.experiments.sweeps.items import MAX_HELD_SYMBOLS, ItemPlan
from semcom.link.scoring.counts import Counts
from semcom.modem.synchronising import Burst

#: A measure's key -> whether more is better. Unasked, a sweep takes the first that its model has.
MEASURES = {"distortion": False, "accuracy": True, "psnr_db": True, "nmse": False}
WITH_LOST = "with_lost_"  # before a measure's key: over all that was sent
Point = dict[str, Any]


class ItemTally:
    """A group that loses a burst counts as `mean`. With `live`, decoding waits for `settle`."""

    def __init__(self, plan: ItemPlan, mean: FloatArray, live: bool) -> None:
        self.plan, self.counts, self.unplanned, self.complete = plan, Counts(), 0, False
        self._mean, self._live = mean, live
        self.decodings: list[Any] = [scheme.decoding(None, None, False) for scheme in plan.schemes]
        steps, schemes = shape = len(plan.steps.snrs_db), len(plan.schemes)
        require(
            not live or plan.symbols * steps <= MAX_HELD_SYMBOLS,
            "this sweep is too long to hold from a radio: give fewer --bursts, or record it first",
        )
        self._heard = np.zeros((plan.rounds, steps, schemes), np.int64)
        self._failed, self._noise = np.zeros(shape, np.int64), np.zeros(shape)
        self._sums: dict[tuple[int, int], Any] = dict.fromkeys(np.ndindex(shape), 0.0)  # type: ignore[arg-type]
        #: By step and scheme, what became of the first item, which is None if it was lost.
        self.firsts: dict[tuple[int, int], FloatArray | None] = dict.fromkeys(self._sums)
        self._back_off_db = np.zeros(shape)
        self._parts: list[Burst] = []
        self._whole: deque[list[Burst]] = deque()

    def add(self, bursts: list[Burst]) -> None:
        plan = self.plan
        for burst in bursts:
            slot = plan.slot(burst.number)
            expected = plan.schemes[slot.scheme].fingerprint, slot.span.stop - slot.span.start
            if burst.number >= plan.total or (burst.fingerprint, len(burst.payload)) != expected:
                self.unplanned += 1
                continue
            self.counts.add(burst.run, burst.number, burst.time_s)
            self.complete = burst.number + 1 == plan.total
            follows = slot.part and [(burst.run, burst.number - 1)] == [each[:2] for each in self._parts[-1:]]
            self._parts = [*self._parts, burst] if follows else [burst]
            if len(self._parts) == plan.parts[slot.scheme]:
                self._whole.append(self._parts)
        if not self._live:
            self.settle()

    def settle(self) -> None:
        plan = self.plan
        while self._whole:
            parts = self._whole.popleft()
            round_, step, scheme, *_ = plan.slot(parts[0].number)
            noise = sum(10 ** (-part.snr_db / 10) for part in parts) / len(parts)
            snrs_db = np.full(plan.group, -10 * math.log10(noise))
            symbols = np.concatenate([part.payload for part in parts]).reshape(plan.group, -1)
            readings = self.decodings[scheme].decode_rows(symbols, snrs_db, snrs_db)
            sums = plan.schemes[scheme].measure.sums({"items": plan.items(round_)}, readings)
            self._sums[step, scheme] += np.array(sums)
            self._heard[round_, step, scheme] += 1
            self._failed[step, scheme] += np.any(readings.get("failed", False))
            lower_db = [plan.back_off_db(part.number) for part in parts]
            self._back_off_db[step, scheme] += np.mean(lower_db)
            at_level_db = np.add([part.snr_db for part in parts], lower_db)
            self._noise[step, scheme] += np.mean(10 ** (-at_level_db / 10))
            if round_ == 0:
                self.firsts[step, scheme] = readings["items"][0]

    def measured_db(self, step: int) -> float | None:
        """Over all schemes, as it would be with no back-off, which is a scheme's own cost."""
        heard = self._heard[:, step].sum()
        return -10 * math.log10(self._noise[step].sum() / heard) if heard else None

    def points(self, scheme: int) -> Iterator[Point]:
        """At each step: the groups sent, lost and failed, and the measure without and with losses."""
        plan, measure = self.plan, self.plan.schemes[scheme].measure
        heard = self._heard[:, :, scheme]
        first = np.arange(heard.size).reshape(heard.shape) * sum(plan.parts) + sum(plan.parts[:scheme])
        due = first + (plan.parts[scheme] - 1) * (self.counts.stopped_s is not None)
        sent = sum(due < len(numbers) for _, numbers in self.counts.expected(plan.total))
        means = {"items": np.repeat(self._mean[None], plan.group, 0)}
        blind = np.array([measure.sums({"items": plan.items(each)}, means) for each in range(plan.rounds)])
        for step, lost in enumerate((sent - heard).T):
            counts = int(heard[:, step].sum() + lost.sum()), int(lost.sum()), int(self._failed[step, scheme])
            arrived, sums = int(heard[:, step].sum()), self._sums[step, scheme]
            yield {
                **dict(zip(("sent", "lost", "failed"), counts, strict=True)),
                "back_off_db": float(self._back_off_db[step, scheme] / arrived) if arrived else None,
                **measure.summary(sums if arrived else None),
                **with_lost(measure.summary(sums + lost @ blind)),
            }


def with_lost(summary: Point) -> Point:
    return {WITH_LOST + key: summary[key] for key in MEASURES if key in summary}


def envelope(rates: list[list[Point]], measure: str) -> list[Point]:
    """The best fixed rate at each step, chosen after the event."""
    sign = 1 if MEASURES[measure] else -1
    return [
        max(row, key=lambda point: sign * (point[WITH_LOST + measure] or 0))
        for row in zip(*rates, strict=True)
    ]
