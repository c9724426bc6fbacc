"""What `link sweep` draws and prints: error rates, or distortions."""

from dataclasses import replace
from pathlib import Path

import click
from PIL import Image

from semcom.cli import output
from semcom.cli.link.report import progress
from semcom.flowgraphs.link.sweeping import Bench
from semcom.link.channel.fading import Fading
from semcom.link.channel.responses import Responses
from semcom.link.experiments import distortions, error_rates, sweep_files
from semcom.link.experiments.runner import WITH_LOST, Point, Tally
from semcom.link.experiments.study import Study
from semcom.link.experiments.sweep_plan import Steps
from semcom.link.scoring.figures import heading
from semcom.plots import distortion, style
from semcom.plots.sweep import bler

COLUMNS = {
    "model": "Model",
    "requested_snr_db": "Asked [dB]",
    "payload_snr_db": "Payload [dB]",
    "snr_db": "Pilots [dB]",
    "lost": "Lost",
    "bler": "BLER",
    "bler_low": "95% from",
    "bler_high": "to",
    "simulated_bler": "Simulated",
}


def of(study: Study, tallies: list[list[Tally]], steps: Steps, bench: Bench) -> "ErrorRates | Distortions":
    """The results of a sweep that has been run."""
    fading = Fading(rician_k_db=bench.channel["rician_k_db"], profile=bench.channel["profile"])
    shadowing = f"shadowing {steps.shadowing_db:g} dB" if steps.shadowing_db else ""
    responses = Responses.of(bench.channel["impulse_responses"], bench.channel["response_rate_hz"])
    measured = responses.describe() if responses else ""
    varying = ", ".join(filter(None, (measured, fading.describe(), shadowing)))
    if not study.by_errors:
        return Distortions(study, tallies, bench.simulated, varying)
    budget = replace(steps.bench(), snr_ceiling_db=bench.channel["snr_ceiling_db"])
    slotted = any(codec.waveform.scheduled for codec in study.codecs)
    equal_peak = steps.peak_db is not None
    reference = error_rates.Reference(
        budget, fading, bench.rate_hz, study.load.items, slotted, equal_peak, responses
    )
    points = error_rates.points(tallies, reference, bench.seed)
    return ErrorRates(points, varying, reference.counts_losses, equal_peak)


class ErrorRates:
    """`varying` describes the simulated fading and shadowing, if there is any."""

    def __init__(self, points: list[Point], varying: str, counts_losses: bool, equal_peak: bool) -> None:
        self.points, self._varying = points, varying
        self._counts_losses, self._equal_peak = counts_losses, equal_peak

    def draw(self, title: str, out: Path) -> None:
        style.save(bler(self.points, title, self._varying, self._counts_losses), out / sweep_files.PLOT)

    def print(self) -> None:
        columns = dict(COLUMNS)
        if self._counts_losses:
            columns |= {"snr_db": "Mean [dB]", "bler": "Wrong or lost"}
        elif self._equal_peak:
            columns["snr_db"] = "Before back-off [dB]"
        output.print_table([[point[key] for key in columns] for point in self.points], list(columns.values()))
        _print_spectra(self.points)


class Distortions:
    """With a rival, the last two curves are its envelope and its bound."""

    def __init__(self, study: Study, tallies: list[list[Tally]], simulated: bool, varying: str) -> None:
        self._study, self._tallies, self._simulated, self._varying = study, tallies, simulated, varying
        with progress(study.load.rounds, " groups at capacity") as show:
            self._curves = distortions.curves(tallies, study.rival, study.measure, simulated, show)
        self.points = [point for curve in self._curves for point in curve]

    def draw(self, title: str, out: Path) -> None:
        study, first = self._study, self._study.codecs[0]
        spent = [point["symbols_per_item"] for point in self._curves[0] if point["symbols_per_item"]]
        ends = sorted({round(extreme(spent, default=first.symbols)) for extreme in (min, max)})
        symbols = " to ".join(f"{each:,}" for each in ends)
        title = f"{', '.join(filter(None, (title, self._varying)))}: {symbols} symbols an item"
        label = "Es/N0 [dB]"
        if self._varying:
            label = f"Mean {label}"
        elif not self._simulated:
            label = f"Measured {label}"
        style.save(distortion.distortion(self._curves, study.measure, title, label), out / sweep_files.PLOT)
        sent = first.sink.picture(study.load.items_of(study.load.shown)[0])
        if sent is not None:
            snrs_db = [point["snr_db"] for point in self._curves[0]]
            style.save(distortion.strip(sent, self._pictures(), snrs_db), out / sweep_files.PICTURES)

    def print(self) -> None:
        curves, measure = self._curves, self._study.measure
        columns, all_sent = [("Es/N0 [dB]", curves[0], "snr_db")], WITH_LOST + measure
        for curve in curves[: len(self._study.codecs)]:
            columns += [(f"{curve[0]['model']}\n{heading(measure)}", curve, measure)]
            if any(point["payload_snr_db"] is not None for point in curve):
                columns += [("Payload\n[dB]", curve, "payload_snr_db")]
            columns += [(f"Lost\nof {curve[0]['sent']:,}", curve, "lost")]
            if any(point["lost"] for point in curve):
                columns += [("With\nthose lost", curve, all_sent)]
            if any(point["partial"] for point in curve):
                columns += [("Lacked\na part", curve, "partial")]
            if any(point["symbols_per_item"] not in (None, self._study.codecs[0].symbols) for point in curve):
                columns += [("Symbols\nan item", curve, "symbols_per_item")]
            if any(point["back_off_db"] for point in curve):
                columns += [("Back-off\n[dB]", curve, "back_off_db")]
        if self._study.rival:
            best = "Best\nrival" if self._study.rival.others else "Best fixed\nrate"
            columns += [(best, curves[-2], "model"), ("\nwhich gives", curves[-2], all_sent)]
            columns += [("At\ncapacity", curves[-1], measure)]
        rows = zip(*([point[key] for point in curve] for _, curve, key in columns), strict=True)
        output.print_table(rows, [title for title, *_ in columns])
        _print_spectra(self.points)

    def _pictures(self) -> list[tuple[str, list[Image.Image | None]]]:
        """One picture at each step: by each model, by the best rival, and by the middle fixed rate."""
        learned, sink = len(self._study.codecs), self._study.codecs[0].sink
        rows = [(row[0].scheme.name, row) for row in self._tallies[:learned]]
        if self._study.rival:
            fixed = {row[0].scheme.name: row for row in self._tallies[learned:]}
            best = [fixed[point["model"]][step] for step, point in enumerate(self._curves[-2])]
            middle = list(fixed.items())[len(self._study.rival.codecs) // 2]
            rows += [(distortion.envelope_label(self._curves), best), middle]
        return [
            (name, [None if tally.first is None else sink.picture(tally.first) for tally in row])
            for name, row in rows
        ]


def _print_spectra(points: list[Point]) -> None:
    """A line for each scheme that this end has sent."""
    sent = {point["model"]: point for point in points if point["papr_db"] is not None}
    if sent:
        click.echo()
        rows = [[name, point["papr_db"], point["out_of_band_db"]] for name, point in sent.items()]
        output.print_table(rows, ["Model", "PAPR [dB]", "Out of band [dB]"])
