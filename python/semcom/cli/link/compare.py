"""`link compare`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import channel_options, options
from semcom.link.scoring.figures import heading

MODELS = ("stream", "stream-qpsk", "robust")
MULTIPLES = (0.5, 1, 2, 4, 8, 32)  # of the first scheme's own energy
PLOT, RECORD = "compare.png", "compare.json"


@click.command()
@click.option("--model", "models", multiple=True, default=MODELS, help="Once for each model to compare.")
@click.option(
    "--energy",
    "energies",
    type=click.FloatRange(0.01, 1e6),
    multiple=True,
    metavar="SYMBOLS",
    help="Per reading, once for each.  [default: from half to 32 times the first scheme's own]",
)
@click.option("--readings", type=click.IntRange(1, 10_000_000), default=3000, help="For each point.")
@click.option("--interval", "interval_s", type=float, default=0.1, metavar="S", help="Between readings.")
@click.option("--keep-idle", is_flag=True, help="Simulate the stream's whole periods, which is slow.")
@options.items_option
@output.budget_option
@channel_options.ceiling_option("the budget's, or else 25")
@channel_options.offset_options(cfo="25k", ppm=50.0)
@click.option("--dc", type=click.FloatRange(-100, 80), default=40.0, metavar="DB", help="Over the noise.")
@channel_options.fading_options
@click.option(
    "--out", "-o", type=output.FOLDER, default="compare-out", metavar="DIR", help="For the results."
)
@output.force_option
@output.seed_option
@output.json_option
def compare(
    models: tuple[str, ...],
    energies: tuple[float, ...],
    readings: int,
    interval_s: float,
    keep_idle: bool,
    items: Path | None,
    budget: str | None,
    snr_ceiling_db: float | None,
    cfo_hz: float,
    clock_ppm: float,
    dc: float,
    out: Path,
    force: bool,
    seed: int,
    as_json: bool,
    **motion: Any,
) -> None:
    """Compare models with plain codes, a coded packet and 802.11p, at equal total energy, on their waveforms.

    Lost readings count as errors. A point ends early once it has 300.

    Energy is per reading, in symbols at the budget's power. Without --keep-idle a period is cut to 500
    symbols, with as many readings to a beacon, so clocks drift less between slots.

    --json gives own_energy by scheme, and points with scheme, energy, sent, wrong, lost, error_rate and the
    95% error_interval, which takes errors as independent. A codec that counts no errors has its own
    measures in their place, also as with_lost_nmse and its like, and measure names the one that is drawn.
    """
    import json

    from semcom.io import cards
    from semcom.io.claims import claiming
    from semcom.io.files import atomic
    from semcom.link.budget import LinkBudget
    from semcom.link.channel.distance import Impairments
    from semcom.link.channel.fading import Fading
    from semcom.link.codecs.codec import open_codec
    from semcom.link.experiments import comparison, runner
    from semcom.plots import style
    from semcom.plots.comparison import distortion_against_energy, errors_against_energy

    codecs, fading = [open_codec(model) for model in models], Fading(**motion, interval_s=interval_s)
    link = LinkBudget.named(budget) if budget else codecs[0].budget
    ceiling_db = next(each for each in (snr_ceiling_db, link.snr_ceiling_db, 25.0) if each is not None)
    link = replace(link, snr_ceiling_db=ceiling_db)
    impairments = Impairments(fading, cfo_hz, clock_ppm, 10 ** ((comparison.NOISE_DBFS + dc) / 20))
    air = comparison.EqualEnergyLink(link, impairments, interval_s, readings, seed, keep_idle)
    sent, warnings = runner.open_items(codecs, items)
    for warning in warnings:
        output.warn(warning)
    measure = None if runner.all_count_errors(codecs) else runner.shared_measure(codecs)
    trainings = [cards.read(cards.locate(model)).get("training", {}) for model in models]
    piloted = [
        codec for codec, each in zip(codecs, trainings, strict=True) if each.get("scheme") == "stream-qpsk"
    ]
    click.get_current_context().with_resource(claiming([out / PLOT, out / RECORD], force, [budget, items]))

    schemes = comparison.contenders(codecs, sent, piloted)
    own = {scheme.name: air.own_energy(scheme) for scheme in schemes}
    steps = sorted(set(energies)) or [multiple * own[schemes[0].name] for multiple in MULTIPLES]
    with output.bar(total=len(schemes) * len(steps), unit="point") as bar:
        tallies = runner.run(schemes, steps, replace(air, progress=bar.update))
    points = [comparison.point(tally, by_errors=not measure) for row in tallies for tally in row]

    setting = {"cfo_hz": cfo_hz, "clock_ppm": clock_ppm, "dc_db": dc, "interval_s": interval_s}
    record = {"budget": asdict(link), "fading": asdict(fading), **setting, "keep_idle": keep_idle}
    record |= {"seed": seed, "own_energy": own, "points": points} | ({"measure": measure} if measure else {})
    title = ", ".join(
        filter(None, (link.describe(), fading.describe(), f"{1 / interval_s:g} readings a second"))
    )
    with atomic(out / RECORD) as staged:
        staged.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    figure = (
        distortion_against_energy(points, measure, title) if measure else errors_against_energy(points, title)
    )
    style.save(figure, out / PLOT)
    if as_json:
        return output.print_json(record)
    _print(title, own, steps, points, measure)
    if not keep_idle and any(codec.waveform.scheduled for codec in codecs):
        click.echo("\nIdle time was left out, so clocks drifted less between slots: --keep-idle keeps it.")
    click.echo(f"Wrote {out}")


def _print(
    title: str, own: dict[str, float], steps: list[float], points: list[dict[str, Any]], measure: str | None
) -> None:
    def cell(point: dict[str, Any]) -> Any:
        if measure:
            return point[f"with_lost_{measure}"]
        return f"{100 * point['error_rate']:.3g}%" if point["error_rate"] else f"0 of {point['sent']:,}"

    shown = f"{heading(measure)} with losses counted" if measure else "Wrong or lost"
    click.echo(f"{title}\n{shown}, at each energy per reading in symbols:\n")
    rows = [
        (name, energy, *(cell(point) for point in points if point["scheme"] == name))
        for name, energy in own.items()
    ]
    output.print_table(rows, ("Scheme", "Own energy", *(f"{energy:.3g}" for energy in steps)))
