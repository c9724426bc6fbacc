"""Learned codecs and their rival on one file of items: what a sweep sends, and the table that comes of it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.link.codecs.codec import Codec
from semcom.link.codecs.conventional.answers import answers
from semcom.link.codecs.conventional.modulation import USUAL_RATES, Rate
from semcom.link.codecs.tensor.codec import TensorCodec
from semcom.link.experiments.sweeps.items import ItemPlan, usual_group, usual_rounds
from semcom.link.experiments.sweeps.scores import MEASURES, ItemTally, Point, envelope, with_lost
from semcom.link.experiments.sweeps.steps import Steps
from semcom.link.traces import open_trace


def tensor_codecs(codecs: Sequence[Codec]) -> list[TensorCodec]:
    models = [codec for codec in codecs if isinstance(codec, TensorCodec)]
    require(len(models) == len(codecs), "a table model is swept on its test sequence: leave out --items")
    tasks = {(each.item_shape, each.output_shape, each.config.target, each.picture) for each in models}
    require(len(tasks) == 1, "these models take or give different items: sweep them one at a time")
    return models


def read_items(codec: Codec, source: Path, fit: Path | None) -> tuple[FloatArray, FloatArray, list[str]]:
    """Those to send; the others, which give the mean item and fit the rival; and warnings."""
    trace = open_trace(source, codec)
    items, warnings = trace.whole, list(trace.notes)
    if trace.skipped:
        warnings.append(f"skipped {trace.skipped:,} empty cells")
    if fit is None:
        require(len(items) > 1, f"{source} holds one item: give others with --fit")
        return items[len(items) // 2 :], items[: len(items) // 2], warnings
    require(
        fit.resolve() != source.resolve(), "--fit takes items that are not sent, such as the training set"
    )
    return items, open_trace(fit, codec).whole, warnings


class Study:
    """The rival has the first model's symbols and energy. `kind` is `auto`, `klt` or `none`."""

    def __init__(
        self,
        models: Sequence[TensorCodec],
        items: FloatArray,
        examples: FloatArray,
        steps: Steps,
        rounds: int | None,
        group: int | None,
        kind: str,
        rates: Sequence[str],
        measure: str | None,
    ) -> None:
        self.models, first = models, models[0]
        has = [key for key in MEASURES if all(key in model.measure.summary(None) for model in models)]
        self.measure = measure or has[0]
        require(self.measure in has, f"{first.name} has no measure {measure}: choose from {', '.join(has)}")
        require(kind != "none" or not rates, "--rival-rate needs a rival: leave out --rival none")
        group = group or usual_group(first.symbols, len(items))
        rounds = rounds or usual_rounds(group, len(items))
        self.items, self.examples = items[: rounds * group], answers(first, examples)
        self.rival = None
        if kind != "none":
            from semcom.link.experiments.sweeps.rival import Rival  # needs an extra

            named = [Rate.named(rate) for rate in rates or USUAL_RATES]
            self.rival = Rival(first, self.examples, self.items, kind, named, group)
        schemes: list[Codec] = [*models, *(self.rival.codecs if self.rival else ())]
        self.plan = ItemPlan(schemes, self.items, steps, rounds, group)

    def points(self, tally: ItemTally, simulated: bool, progress: Callable[[int], object]) -> list[Point]:
        """For each model and fixed rate, the envelope and the bound. A radio's SNR is as measured."""
        plan, asked_db = self.plan, self.plan.steps.snrs_db
        tally.settle()
        measured_db = [tally.measured_db(step) for step in range(len(asked_db))]
        snrs_db = [
            asked if simulated or measured is None else measured
            for asked, measured in zip(asked_db, measured_db, strict=True)
        ]

        def curve(scheme: str, name: str, bits: Sequence[Any], figures: Any) -> list[Point]:
            keys = "requested_snr_db", "snr_db", "measured_snr_db", "bits"
            rows = zip(asked_db, snrs_db, measured_db, bits, figures, strict=True)
            counts = dict.fromkeys(("sent", "lost", "failed", "back_off_db"))
            return [
                {"scheme": scheme, "model": name, **dict(zip(keys, row, strict=True)), **counts, **figure}
                for *row, figure in rows
            ]

        curves = [
            curve(
                "learned" if index < len(self.models) else "fixed",
                codec.name,
                [getattr(codec, "bits", None)] * len(asked_db),
                tally.points(index),
            )
            for index, codec in enumerate(plan.schemes)
        ]
        if rival := self.rival:
            best = envelope(curves[len(self.models) :], self.measure)
            curves.append([point | {"scheme": "envelope"} for point in best])
            sums: Any = 0.0
            for round_ in range(plan.rounds):
                sums += rival.at_capacity(plan.items(round_), snrs_db)
                progress(round_ + 1)
            bounds = (self.models[0].measure.summary(np.round(row, 9)) for row in sums)
            figures = (bound | with_lost(bound) for bound in bounds)
            curves.append(
                curve("capacity", rival.source.name, list(map(rival.capacity_bits, snrs_db)), figures)
            )
        return [point for each in curves for point in each]

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {
            "measure": self.measure,
            "items": {
                "sent": len(self.items),
                "fitted": len(self.examples),
                "symbols": self.models[0].symbols,
            },
        }
        if self.rival:
            record["rival"] = {"source_coder": self.rival.source.name, "power": self.rival.power}
        return record
