"""`dataset import`, `dataset info` and `dataset show`."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from semcom.cli.output import PATH, force_option, json_option, print_json, print_table, warn
from semcom.errors import require

PICTURES = (".png", ".jpg", ".svg", ".pdf")


@click.command("import")
@click.argument("source", type=PATH)
@click.argument("out", type=PATH)
@click.option(
    "--beams", type=click.IntRange(1), metavar="N", help="The codebook's size, if there are no powers."
)
@click.option("--classes", metavar="A,B,...", help="Names of the values 0, 1, ... in the label maps.")
@force_option
@json_option
def import_(
    source: Path, out: Path, beams: int | None, classes: str | None, force: bool, as_json: bool
) -> None:
    """Make the dataset OUT from a beam table, or a DeepSense 6G scenario folder as downloaded."""
    from semcom.datasets import Dataset, import_dataset, summarise

    names = [name.strip() for name in classes.split(",")] if classes else []
    import_dataset(source, out, beams, names, force, shlex.join(["gr-semcom", *sys.argv[1:]]), warn)
    print_summary(summarise(Dataset(out)), as_json)


@click.command()
@click.argument("data", type=PATH)
@click.option("--check", is_flag=True, help="Also decode every picture, to find damage.")
@json_option
def info(data: Path, check: bool, as_json: bool) -> None:
    """Print a dataset's statistics."""
    from semcom.datasets import summarise

    print_summary(summarise(_opened(data), check), as_json)


@click.command()
@click.argument("data", type=PATH)
@click.option(
    "-o", "--out", type=PATH, help=f"The picture: {', '.join(PICTURES)}.  [default: DATA's name + .png]"
)
@click.option("--sequence", type=click.IntRange(0), metavar="N", help="Counted from 0.  [default: the first]")
@click.option(
    "--frame", type=click.IntRange(0), metavar="N", help="Counted from 0.  [default: a telling one]"
)
def show(data: Path, out: Path | None, sequence: int | None, frame: int | None) -> None:
    """Draw one frame: cameras, labels, the street from above with its rays, and every beam's rate."""
    from semcom.plots import street, style

    dataset = _opened(data)
    out = out or Path(f"{dataset.folder.resolve().name}.png")
    require(out.suffix.lower() in PICTURES, f"cannot draw {out}: end its name in {', '.join(PICTURES)}")
    style.save(street.draw(dataset, sequence, frame), out)
    click.echo(f"Wrote {out}")


def print_summary(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return

    def share(key: str) -> str | None:
        return None if summary[key] is None else f"{summary[key]:.1%}"

    def part(name: str) -> str:
        held = (key.partition(".")[2] for key in summary["contents"] if key.startswith(name))
        grouped = (
            f"{key.split('_')[0]}s" if key.startswith(("path_", "vehicle_", "building_")) else key
            for key in held
        )
        return ", ".join(key for key in dict.fromkeys(grouped) if key not in ("frame", "row"))

    held_out, seconds, rate = summary["held_out"], summary["duration_s"], summary["mean_best_rate"]
    rows = {
        "Origin": "simulated" if summary["simulated"] else "measured",
        "Sequences": f"{summary['sequences']:,}" + (f", {held_out} held out" if held_out else ""),
        "Frames": f"{summary['frames']:,}" + (f" over {seconds:,.1f} s" if seconds else ""),
        "Samples": f"{summary['samples']:,}: {summary['positioned']:,} with a position, "
        f"{summary['labelled']:,} with a best beam",
        "Beams": summary["beams"],
        "Commonest beam": summary["labelled"]
        and f"{summary['commonest_beam']}, best for {share('commonest_beam_fraction')}",
        "Blocked": share("blocked_fraction"),
        "Outages": share("outage_fraction"),
        "Mean best rate": rate and f"{rate:.2f} bit/s/Hz",
        "Cameras": ", ".join(summary["cameras"]),
        "Classes": ", ".join(name for name in summary["classes"] if name not in summary["absent_classes"]),
        "Absent classes": ", ".join(summary["absent_classes"]),
        "Observed": part("observed"),
        "Truth": part("truth"),
        "Size": f"{summary['bytes'] / 1e6:,.2f} MB",
        "Made by": summary["command"],
        "Seed": None if summary["seed"] is None else str(summary["seed"]),
    }
    print_table((name, value) for name, value in rows.items() if value)


def _opened(data: Path) -> Any:
    from semcom.datasets import Dataset

    dataset = Dataset(data, partial=True)
    if missing := len(dataset.description.sequences) - len(dataset.sequences):
        warn(f"{data} lacks {missing} of its sequences: copy all of it, or run `dataset generate` again")
    return dataset
