"""`beam handover`."""

from pathlib import Path

import click

from semcom.cli import output
from semcom.cli.beam.options import latency_option
from semcom.errors import require


@click.command()
@click.argument("data", nargs=-1)
@click.option(
    "--model",
    "models",
    multiple=True,
    default=["street"],
    metavar="[STATION=]MODEL",
    help="A shipped name or a model folder, for all stations. Or repeat it, with each station's name.",
)
@click.option("--probes", type=click.IntRange(1), default=2, metavar="K", help="Each station's, in a slot.")
@latency_option("Seconds from an order, of a beam or a handover, until it takes effect.", 0.2)
@click.option(
    "--handover", "handover_s", type=float, default=0.2, metavar="S", help="How long one interrupts the link."
)
@click.option(
    "--outage-level",
    "outage_db",
    type=float,
    metavar="DB",
    help="In dB of a table's powers. For a simulated street, an SNR.  [default: the street's]",
)
@output.seed_option
@output.json_option
def handover(
    data: tuple[str, ...],
    models: tuple[str, ...],
    probes: int,
    latency_s: float,
    handover_s: float,
    outage_db: float | None,
    seed: int,
    as_json: bool,
) -> None:
    """Replay handover among DATA's stations, beside a rule that reacts to power and an oracle.

    DATA is an imported table with a column `station`, or a street simulated with `array.both_sides`.
    Its held-out sequences are played, or all if it holds none out. The default is the shipped clip, `street`.
    """
    from semcom.beam.replayed_handover import TITLES, replay_handover

    scores = replay_handover(
        data or ["street"], _by_station(models), probes, latency_s, handover_s, outage_db, seed, output.warn
    )
    if as_json:
        output.print_json(scores)
        return
    click.echo(
        f"{'Simulated' if scores['simulated'] else 'Measured'}: {scores['passages']:,} passages, "
        f"{scores['served_s']:,.0f} s in all, between {' and '.join(scores['stations'])}\n"
        f"{probes} probes a slot and {latency_s:g} s of latency. "
        f"An outage is under {scores['outage_db']:g} dB, or the {handover_s:g} s of a handover.\n"
    )
    rows = [
        (title, f"{scores[name]['outage_s']:.2f}", f"{scores[name]['handovers']:,}")
        for name, title in TITLES.items()
    ]
    output.print_table(rows, ("Handover by", "Outage [s]", "Handovers"))


def _by_station(models: tuple[str, ...]) -> str | dict[str, str]:
    """The one model for all stations, or each station's."""
    if len(models) == 1 and ("=" not in models[0] or Path(models[0]).exists()):
        return models[0]
    named = {name: model for name, _, model in (each.partition("=") for each in models) if model}
    require(len(named) == len(models), "give --model once, or as STATION=MODEL once for each station")
    return named
