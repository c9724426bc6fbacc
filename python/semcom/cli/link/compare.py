"""`link compare`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import channel_options, options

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
@output.budget_option
@click.option("--snr-ceiling", type=float, metavar="DB", help="[default: the budget's, or else 25]")
@click.option("--cfo", "cfo_hz", type=options.Hertz(signed=True), default="25k", help="Carrier offset.")
@click.option("--ppm", "clock_ppm", type=float, default=50.0, help="Sample clock offset.")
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
    budget: str | None,
    snr_ceiling: float | None,
    cfo_hz: float,
    clock_ppm: float,
    dc: float,
    out: Path,
    force: bool,
    seed: int,
    as_json: bool,
    **motion: Any,
) -> None:
    """Compare models with plain codes and a coded packet, at equal total energy, through their waveforms.

    Lost readings count as errors. A point ends early once it has 300.

    Energy is per reading, in symbols at the budget's power. Without --keep-idle a period is cut to 500
    symbols, with as many readings to a beacon, so clocks drift less between slots.

    --json gives own_energy by scheme, and points with scheme, energy, sent, wrong, lost, error_rate and the
    95% error_interval, which takes errors as independent.
    """
    import json

    from semcom.io.claims import claiming
    from semcom.io.files import atomic
    from semcom.link.budget import LinkBudget
    from semcom.link.channel.distance import Impairments
    from semcom.link.channel.fading import Fading
    from semcom.link.experiments.comparison import NOISE_DBFS, Comparison
    from semcom.link.experiments.contenders import contenders
    from semcom.link.model import LinkModel
    from semcom.plots import style
    from semcom.plots.comparison import errors_against_energy

    loaded, fading = [LinkModel.load(model) for model in models], Fading(**motion, interval_s=interval_s)
    link = LinkBudget.named(budget) if budget else loaded[0].config.budget
    ceiling_db = next(each for each in (snr_ceiling, link.snr_ceiling_db, 25.0) if each is not None)
    link = replace(link, snr_ceiling_db=ceiling_db)
    impairments = Impairments(fading, cfo_hz, clock_ppm, 10 ** ((NOISE_DBFS + dc) / 20))
    distances_m, schemes = loaded[0].config.distances_m, contenders(loaded)
    comparison = Comparison(link, impairments, distances_m, interval_s, readings, seed, keep_idle)
    click.get_current_context().with_resource(claiming([out / PLOT, out / RECORD], force, [budget]))
    own = {scheme.name: comparison.own_energy(scheme) for scheme in schemes}
    steps = sorted(set(energies)) or [multiple * own[schemes[0].name] for multiple in MULTIPLES]
    cells = [(scheme, energy) for scheme in schemes for energy in steps]
    points = [comparison.measure(*cell) for cell in output.bar(cells, unit="point")]

    setting = {"cfo_hz": cfo_hz, "clock_ppm": clock_ppm, "dc_db": dc, "interval_s": interval_s}
    record = {"budget": asdict(link), "fading": asdict(fading), **setting, "keep_idle": keep_idle}
    record |= {"seed": seed, "own_energy": own, "points": points}
    title = ", ".join(
        filter(None, (link.describe(), fading.describe(), f"{1 / interval_s:g} readings a second"))
    )
    with atomic(out / RECORD) as staged:
        staged.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    style.save(errors_against_energy(points, title), out / PLOT)
    if as_json:
        return output.print_json(record)
    click.echo(f"{title}\nWrong or lost, at each energy per reading in symbols:\n")
    rows = [
        (name, energy, *(_cell(point) for point in points if point["scheme"] == name))
        for name, energy in own.items()
    ]
    output.print_table(rows, ("Scheme", "Own energy", *(f"{energy:.3g}" for energy in steps)))
    if not keep_idle:
        click.echo("\nIdle time was left out, so clocks drifted less between slots: --keep-idle keeps it.")
    click.echo(f"Wrote {out}")


def _cell(point: dict[str, Any]) -> str:
    return f"{100 * point['error_rate']:.3g}%" if point["error_rate"] else f"0 of {point['sent']:,}"
