"""`dataset import`, `dataset info` and `dataset show`."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.beam.outputs import claim
from semcom.cli.output import FOLDER, PATH, warn
from semcom.errors import redacted, require

PICTURES = (".png", ".jpg", ".svg", ".pdf")
COUNT = click.IntRange(1)


@click.command()
@click.argument("out", type=FOLDER, required=False)
@click.option("--config", type=PATH, help="A TOML file of the settings that differ from the default.")
@click.option("--episodes", "count", type=COUNT, help="Independent stretches of traffic.  [default: 300]")
@click.option("--frames", type=COUNT, help="Frames in each episode.  [default: 16]")
@click.option("--slots-per-frame", type=COUNT, help="50 ms slots from one frame to the next.  [default: 6]")
@click.option(
    "--one-site",
    is_flag=True,
    default=None,
    help="Keep one scenery for all episodes, with light that drifts and sensor noise.",
)
@output.seed_option
@output.workers_option
@output.scheduler_option
@click.option("--print-config", is_flag=True, help="Print all the settings as TOML, and stop.")
@output.force_option
@output.json_option
def generate(
    out: Path | None,
    config: Path | None,
    seed: int,
    workers: int | None,
    scheduler: str | None,
    print_config: bool,
    force: bool,
    as_json: bool,
    **episodes: Any,
) -> None:
    """Simulate a street with SUMO, Sionna RT and Mitsuba, into the folder OUT.

    If it is stopped, the same command carries on where it left off.
    """
    from semcom_street.generate import generate as simulate
    from semcom_street.settings import Settings
    from semcom_street.settings_file import read_settings, to_toml

    settings = read_settings(config) if config else Settings()
    given: dict[str, Any] = {name: value for name, value in episodes.items() if value is not None}
    settings = replace(settings, episodes=replace(settings.episodes, **given))
    if print_config:
        click.echo(to_toml(settings), nl=False)
        return
    if out is None:
        raise click.UsageError("name the folder to write: dataset generate OUT")
    claim([], force, [config] if force else [], [out.expanduser()])  # only --force deletes anything
    command = _command()
    simulate(out, settings, seed, workers=workers, scheduler=scheduler, overwrite=force, command=command)
    _report(out, as_json)


@click.command("import")
@click.argument("source", type=PATH)
@click.argument("out", type=FOLDER)
@click.option("--beams", type=COUNT, metavar="N", help="The codebook's size, if there are no powers.")
@click.option("--classes", metavar="A,B,...", help="Names of the values 0, 1, ... in the label maps.")
@click.option(
    "--blockage-drop",
    type=float,
    default=8.0,
    metavar="DB",
    help="The drop in power that counts as blocked, if there is no `blocked` column. 0 derives none.",
)
@click.option(
    "--power-unit",
    type=click.Choice(["dB", "linear"], case_sensitive=False),
    help="Of powers whose headings name none.  [default: linear, unless they look like dB]",
)
@output.force_option
@output.json_option
def import_(
    source: Path,
    out: Path,
    beams: int | None,
    classes: str | None,
    blockage_drop: float,
    power_unit: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Make the dataset OUT from a beam table, or a DeepSense 6G folder or zip as downloaded."""
    from semcom.datasets import import_dataset

    names = [name.strip() for name in classes.split(",")] if classes else []
    command = _command()
    claim([], force, folders=[out.expanduser()])
    import_dataset(source, out, beams, names, force, command, warn, blockage_drop, power_unit)
    if any(summary["blocked_derived"] for summary in _report(out, as_json)):
        warn("there is no `blocked` column: it is derived from drops in power, as --blockage-drop sets")


@click.command()
@click.argument("data", type=PATH)
@click.option("--check", is_flag=True, help="Also decode every picture, to find damage.")
@output.json_option
def info(data: Path, check: bool, as_json: bool) -> None:
    """Print a dataset's statistics.

    --json gives samples, sequences, beams, blocked_fraction, outage_fraction, beam_counts and more, with null
    for what the data does not tell. With several stations, `stations` has those of each, and its folder.
    """
    _report(data, as_json, check)


@click.command()
@click.argument("data", type=PATH)
@click.option(
    "-o", "--out", type=PATH, help=f"The picture: {', '.join(PICTURES)}.  [default: DATA's name + .png]"
)
@click.option("--sequence", type=click.IntRange(0), metavar="N", help="Counted from 0.  [default: the first]")
@click.option(
    "--frame", type=click.IntRange(0), metavar="N", help="Counted from 0.  [default: a telling one]"
)
@output.force_option
def show(data: Path, out: Path | None, sequence: int | None, frame: int | None, force: bool) -> None:
    """Draw one frame: cameras, labels, the street from above with its rays, and every beam's rate."""
    from semcom.plots import street, style

    dataset = _opened(data)
    out = out or Path(f"{dataset.folder.resolve().name}.png")
    require(out.suffix.lower() in PICTURES, f"cannot draw {out}: end its name in {', '.join(PICTURES)}")
    claim([out], force, [data])
    style.save(street.draw(dataset, sequence, frame), out)
    click.echo(f"Wrote {out}")


def _report(data: Path, as_json: bool, check: bool = False) -> list[dict[str, Any]]:
    """Prints and returns the statistics of each station. Those of DATA itself, if it is a dataset, lead."""
    from semcom.datasets import station_folders, summarise

    data = data.expanduser()
    folders = station_folders(data) or {"": data}
    summaries = {name: summarise(_opened(folder), check) for name, folder in folders.items()}
    if as_json:
        own = next((summaries[name] for name, folder in folders.items() if folder.samefile(data)), {})
        each = {name: summaries[name] | {"folder": str(folder)} for name, folder in folders.items()}
        output.print_json(own | ({"stations": each} if len(each) > 1 else {}))
    else:
        for number, (name, summary) in enumerate(summaries.items()):
            if name:
                click.echo("\n" * bool(number) + f"Station {name}, in {folders[name]}")
            print_summary(summary)
    return list(summaries.values())


def print_summary(summary: dict[str, Any]) -> None:
    def share(key: str) -> str | None:
        return None if summary[key] is None else f"{summary[key]:.1%}"

    def part(name: str) -> str:
        """The fields of `observed` or `truth`, with all those of paths, vehicles or buildings as one."""
        fields: list[str] = []
        for key in summary["contents"]:
            owner, _, field = key.partition(".")
            if field.startswith(("path_", "vehicle_", "building_")):
                field = f"{field.split('_')[0]}s"
            if owner == name and field not in ("frame", "row", *fields):
                fields.append(field)
        return ", ".join(fields)

    held_out, seconds, rate = summary["held_out"], summary["duration_s"], summary["mean_best_rate"]
    blocked, agreement = share("blocked_fraction"), share("blockage_drop_agreement")
    drops = f"drops of {summary['blockage_drop_db'] or 0:g} dB in power"
    if summary["blocked_derived"]:
        blocked = f"{blocked}, derived from {drops}"
    elif agreement:
        blocked = f"{blocked}, as labelled; {drops} agree in {agreement} of the samples"
    commonest = f"{summary['commonest_beam']}, best for {share('commonest_beam_fraction')}"
    rows = {
        "Origin": "simulated" if summary["simulated"] else "measured",
        "Sequences": f"{summary['sequences']:,}" + (f", {held_out} held out" if held_out else ""),
        "Frames": f"{summary['frames']:,}" + (f" over {seconds:,.1f} s" if seconds else ""),
        "Samples": f"{summary['samples']:,}: {summary['positioned']:,} with a position, "
        f"{summary['labelled']:,} with a best beam",
        "Beams": summary["beams"],
        "Commonest beam": commonest if summary["labelled"] else None,
        "Blocked": blocked,
        "Outages": share("outage_fraction"),
        "Mean best rate": f"{rate:.2f} bit/s/Hz" if rate else None,
        "Cameras": ", ".join(summary["cameras"]),
        "Classes": ", ".join(name for name in summary["classes"] if name not in summary["absent_classes"]),
        "Absent classes": ", ".join(summary["absent_classes"]),
        "Observed": part("observed"),
        "Truth": part("truth"),
        "Size": f"{summary['bytes'] / 1e6:,.2f} MB",
        "Made by": summary["command"],
        "Seed": None if summary["seed"] is None else str(summary["seed"]),
    }
    output.print_table((name, value) for name, value in rows.items() if value)


def _command() -> str:
    """This command, to be stored with the dataset. A scheduler's address may hold a password."""
    return shlex.join(map(redacted, ["gr-semcom", *sys.argv[1:]]))


def _opened(data: Path) -> Any:
    from semcom.datasets import Dataset

    dataset = Dataset(data, partial=True)
    if missing := len(dataset.description.sequences) - len(dataset.sequences):
        warn(f"{data} lacks {missing} of its sequences: copy all of it, or run `dataset generate` again")
    return dataset
