"""`beam record`."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.beam import options
from semcom.cli.beam.array_options import ARRAYS, array_options
from semcom.cli.link import options as link_options
from semcom.cli.link.report import progress
from semcom.errors import quoted, require


@click.command()
@click.argument("out", type=output.FOLDER)
@click.option("--array", required=True, metavar="ARRAY", help=f"{ARRAYS}.")
@options.cameras_option("/dev/videoN or rtsp://...")
@options.positions_option("A GPS receiver's port, tcp://HOST:PORT, or a table.")
@options.origin_option("The array's place, for GPS positions.")
@click.option("--user", help="Whose position to take, if several come.")
@click.option(
    "--interval", type=click.FloatRange(0.002, 3600), default=0.1, metavar="S", help="Between sweeps."
)
@click.option("--split", type=click.FloatRange(0.01), default=20.0, metavar="S", help="The longest sequence.")
@click.option("--append", is_flag=True, help="Add sequences to a table that exists.")
@array_options
@link_options.duration_option
@output.force_option
@output.seed_option
@output.json_option
def record(
    out: Path,
    cameras: tuple[str, ...],
    positions: str | None,
    origin: Any,
    user: str | None,
    interval: float,
    split: float,
    append: bool,
    duration: float | None,
    force: bool,
    seed: int,
    as_json: bool,
    **wiring: Any,
) -> None:
    """Sweep an array until Ctrl-C, and write powers, frames and positions to OUT/beams.csv.

    A simulated array goes once through its dataset, which gives the frames and positions too.
    """
    from semcom.beam import recorder
    from semcom.beam.sensing.positions import is_live, open_positions
    from semcom.beam.simulation.clip import Scene
    from semcom.flowgraphs.beam.rig import ArraySpec, Rig
    from semcom.flowgraphs.beam.simulated_array import SimulatedArray
    from semcom.io.cameras import open_camera
    from semcom.io.files import refuse_same

    spec = ArraySpec(**wiring)
    named = [_named(text, number) for number, text in enumerate(cameras)]
    if spec.kind == "sim":
        require(
            not (cameras or positions), "a simulated array brings its own: leave --camera and --positions out"
        )
    else:
        require(
            cameras or positions, "a predictor needs something to learn from: give --positions or --camera"
        )
    out = out.expanduser()
    recorder.check_destination(out, append, force)
    refuse_same(out / recorder.TABLE, positions)
    for _, source in named:
        given, written = Path(source).expanduser().resolve(), (out / recorder.IMAGES).resolve()
        require(not given.is_relative_to(written), f"{out} holds the input {source}: name another folder")
    rig = Rig(spec, None, 0, seed)
    names = [name for name, _ in named]
    rig.warn = output.warn
    with ExitStack() as stack:
        stopping = stack.enter_context(rig.running(duration))
        array = rig.array
        require(array.measures, "nothing measures power: add --power, or measure_power() to the driver")
        if isinstance(array, SimulatedArray):
            dataset, layout = array.scene.dataset, (array.scene.array.elements, array.scene.codebook)
            names = [camera.name for camera in dataset.description.cameras]
            scenes = (Scene(dataset, sequence, *layout) for sequence in dataset.sequences)
            moments = recorder.simulated(array, scenes, array.stage, user, stopping)
        else:
            opened = {
                name: stack.enter_context(closing(open_camera(source, 1 / interval, output.warn)))
                for name, source in named
            }
            places = None
            if positions:
                warn = _warn_once() if is_live(positions) else output.warn
                places = stack.enter_context(closing(open_positions(positions, origin, 1 / interval, warn)))
            moments = recorder.measured(array, opened, places, user, interval, split, stopping)
        table = recorder.Recorder(out, array.beams, names, append, force, rig.codebook, spec.kind == "sim")
        stack.callback(table.close)
        if table.torn:
            output.warn(
                f"the last row of {table.path} has no end and may be cut off: it moves to {recorder.TORN}"
            )
        show = stack.enter_context(progress(None, " sweeps"))
        for moment in moments:
            table.add(moment)
            show(table.rows, sequences=table.sequences)
    require(table.rows, "no position of the user came, so nothing was recorded: check --positions and --user")
    if array.failures:
        output.warn(f"{array.failures:,} probes failed, and their cells are empty")
    if table.missing_images:
        output.warn(f"{table.missing_images:,} times a camera had no new frame, and those cells are empty")
    summary = {
        "table": str(table.path),
        "beams": array.beams,
        "failed_probes": array.failures,
        "samples": table.rows,
        "frames": table.frames,
        "sequences": table.sequences,
        "missing_images": table.missing_images,
    }
    if as_json:
        output.print_json(summary)
    else:
        click.echo("{samples:,} sweeps of {beams} beams, in {sequences:,} sequences".format_map(summary))
        importing = f"gr-semcom dataset import {quoted(table.path)} DATA"
        click.echo(f"Next: {importing}, then gr-semcom beam train DATA --out MODEL")


def _named(text: str, number: int) -> tuple[str, str]:
    name, _, source = text.partition("=")
    return (name.lower(), source) if source and "/" not in name else (f"camera{number}", text)


def _warn_once() -> Callable[[str], None]:
    """A warning function that prints only the first text that it is given."""
    warned = False

    def warn(text: str) -> None:
        nonlocal warned
        if not warned:
            warned = True
            output.warn(text)

    return warn
