"""The two kinds of `link sweep`: what each prepares, records, draws and prints."""

from pathlib import Path
from typing import Any

import numpy as np

from semcom.cli import output
from semcom.cli.link.report import progress
from semcom.errors import require
from semcom.link.channel.fading import Fading
from semcom.link.experiments.sweeps import files, study, tables
from semcom.link.experiments.sweeps.scores import WITH_LOST, ItemTally, Point
from semcom.link.experiments.sweeps.steps import Steps
from semcom.link.model import LinkModel
from semcom.link.pictures import to_picture
from semcom.plots import distortion, style
from semcom.plots.sweep import bler

COLUMNS = {
    "model": "Model",
    "requested_snr_db": "Asked [dB]",
    "snr_db": "Measured [dB]",
    "lost": "Lost",
    "bler": "BLER",
    "bler_low": "95% from",
    "bler_high": "to",
    "simulated_bler": "Simulated",
}


class TableSweep:
    def __init__(
        self,
        models: tuple[str, ...],
        steps: Steps,
        bursts: int | None,
        per_burst: int | None,
        decoder: str | None,
        export: bool,
        reference: tuple[int, Fading, float | None, float],
    ) -> None:
        plan = tables.Plan(tuple(map(LinkModel.load, models)), steps, bursts or 20, per_burst or 256)
        self.tally, self._export, self._reference = tables.Tally(plan, decoder, export), export, reference
        self.methods = [each.method for each in self.tally.decoders]
        self.counts, self.record = {"bursts": plan.bursts, "per_burst": plan.per_burst}, dict[str, Any]()

    def prepare(self) -> None: ...

    def points(self) -> list[Point]:
        return self.tally.points(*self._reference)

    def symbols(self) -> dict[str, np.ndarray] | None:
        return self.tally.symbols() if self._export else None

    def draw(self, points: list[Point], title: str, varying: str, out: Path) -> None:
        style.save(bler(points, title, varying), out / files.PLOT)

    def print(self, points: list[Point], varying: str) -> None:
        columns = COLUMNS | ({"snr_db": "Mean [dB]", "bler": "Wrong or lost"} if varying else {})
        output.print_table([[point[key] for key in columns] for point in points], list(columns.values()))


class ItemSweep:
    def __init__(self, chosen: study.Study, decoder: str | None, simulated: bool, live: bool) -> None:
        require(decoder in (None, "neural"), "--decoder is for table models: leave it out")
        self._study, self._simulated, plan = chosen, simulated, chosen.plan
        self.tally = ItemTally(plan, chosen.examples.mean(0), live)
        self.methods = [each.method for each in self.tally.decodings[: len(chosen.models)]]
        self.counts, self.record = {"bursts": plan.rounds, "per_burst": plan.group}, chosen.record()

    def prepare(self) -> None:
        with progress(self._study.plan.rounds, " groups coded") as show:
            self._study.plan.encode(show)

    def points(self) -> list[Point]:
        with progress(self._study.plan.rounds, " groups at capacity") as show:
            return self._study.points(self.tally, self._simulated, show)

    def symbols(self) -> None:
        return None

    def _curves(self, points: list[Point]) -> list[list[Point]]:
        steps = len(self._study.plan.steps.snrs_db)
        return [points[start : start + steps] for start in range(0, len(points), steps)]

    def draw(self, points: list[Point], title: str, varying: str, out: Path) -> None:
        chosen, curves, first = self._study, self._curves(points), self._study.models[0]
        title = f"{', '.join(filter(None, (title, varying)))}: {first.symbols:,} symbols an item"
        label = "Mean " * bool(varying) + "Measured " * (not self._simulated) + "Es/N0 [dB]"
        style.save(distortion.distortion(curves, chosen.measure, title, label), out / files.PLOT)
        if not first.picture:
            return
        names, learned = [scheme.name for scheme in chosen.plan.schemes], len(chosen.models)
        rows = [(name, [index] * len(curves[0])) for index, name in enumerate(names[:learned])]
        if chosen.rival:
            middle = (learned + len(names)) // 2
            rows.append(("best fixed rate", [names.index(point["model"], learned) for point in curves[-2]]))
            rows.append((names[middle], [middle] * len(curves[0])))
        firsts = {cell: to_picture(item) for cell, item in self.tally.firsts.items() if item is not None}
        pictures = [(name, [firsts.get(cell) for cell in enumerate(schemes)]) for name, schemes in rows]
        snrs_db = [point["snr_db"] for point in curves[0]]
        style.save(distortion.strip(to_picture(chosen.items[0]), pictures, snrs_db), out / files.PICTURES)

    def print(self, points: list[Point], varying: str) -> None:
        curves, measure, learned = self._curves(points), self._study.measure, len(self._study.models)
        columns, all_sent = [("Es/N0 [dB]", curves[0], "snr_db")], WITH_LOST + measure
        for curve in curves[:learned]:
            columns += [(f"{curve[0]['model']}\n{distortion.LABELS[measure]}", curve, measure)]
            columns += [(f"Lost\nof {curve[0]['sent']:,}", curve, "lost")]
            if any(point["lost"] for point in curve):
                columns += [("With\nthose lost", curve, all_sent)]
            if any(point["back_off_db"] for point in curve):
                columns += [("Back-off\n[dB]", curve, "back_off_db")]
        if self._study.rival:
            columns += [("Best fixed\nrate", curves[-2], "model"), ("\nwhich gives", curves[-2], all_sent)]
            columns += [("At\ncapacity", curves[-1], measure)]
        rows = zip(*([point[key] for point in curve] for _, curve, key in columns), strict=True)
        output.print_table(rows, [title for title, *_ in columns])
