"""Options that the `beam` commands share. Those of an array and its radio are in `array_options`.

Where commands explain one option in different words, a function takes the `help`.
"""

import click

from semcom.cli.link.options import Decorator, Listed, duration_option, group
from semcom.cli.output import PATH

PREDICTIONS_ADDRESS = "tcp://127.0.0.1:5555"
MASKS_ADDRESS = "tcp://127.0.0.1:5560"
TRAINING_STEPS = click.IntRange(1, 100_000)

segmenter_option = click.option(
    "--segmenter",
    metavar="NAME|FOLDER",
    help="Makes masks from DATA's images.  [default: DATA's own masks, or the shipped one if simulated]",
)
gps_option = click.option(
    "--gps-error", "gps_error_m", type=float, metavar="M", help="Rescales a simulated dataset's GPS error."
)
probes_option = click.option(
    "--probes", type=int, metavar="K", help="Replay the closed loop on DATA's powers, with K probes a slot."
)
plot_option = click.option(
    "--plot", type=PATH, metavar="FILE", help="With --probes: draw the loss against probes and latency."
)
camera_options = group(
    click.option("--segmenter", default="street-segmenter", help="A shipped name, a model folder or x.onnx."),
    click.option("--classes", "class_map", metavar="FILE", help="The class map of an x.onnx."),
    click.option("--fps", type=float, default=20.0, help="Instants a second, unless a dataset gives them."),
    click.option("--repeat", is_flag=True, help="Start a recording again at its end."),
    duration_option,
)


def model_option(
    help: str = "A shipped name, a model folder, or `geometric` to point at the position.",
) -> Decorator:
    return click.option("--model", default="street", help=help)


def latency_option(
    help: str = "Seconds from knowing to using, which beams are aimed ahead by.  [default: the model's]",
    default: float | None = None,
) -> Decorator:
    return click.option("--latency", "latency_s", type=float, default=default, metavar="S", help=help)


def cameras_option(help: str) -> Decorator:
    return click.option("--camera", "cameras", multiple=True, metavar="[NAME=]SOURCE", help=help)


def positions_option(help: str) -> Decorator:
    return click.option("--positions", metavar="SOURCE", help=help)


def origin_option(help: str) -> Decorator:
    return click.option("--origin", type=Listed(click.FLOAT, "LAT,LON", 2), help=help)


def sequence_option(help: str) -> Decorator:
    return click.option("--sequence", type=click.IntRange(0), default=0, help=help)


def steps_option(help: str, default: int | None = None) -> Decorator:
    return click.option("--steps", type=TRAINING_STEPS, default=default, help=help)


def names_option(flag: str, help: str) -> Decorator:
    """Takes names between commas, and gives them as a list in lower case, or None if there are none."""
    return click.option(flag, callback=_names, metavar="NAMES", help=help)


def _names(context: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    return [name.strip().lower() for name in (text or "").split(",") if name.strip()] or None
