"""`beam run` and `beam camera`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output
from semcom.cli.beam import options
from semcom.cli.beam.array_options import geometric_options
from semcom.cli.link.options import Listed
from semcom.cli.link.report import progress
from semcom.cli.link.targets import publishing
from semcom.cli.segment import warn_if_simulated
from semcom.collector import short_pauses
from semcom.errors import require

if TYPE_CHECKING:
    from semcom.beam.model import BeamModel
    from semcom.blocks.beam.predictor import BeamPredictor
    from semcom.flowgraphs.beam.sensing import Sensing

COUNTS = {
    "instants": "Instants",
    "predictions": "Predictions",
    "unsure_predictions": "Predictions that were unsure",
    "frames": "Frames segmented",
    "bytes_per_frame": "Bytes of masks a frame",
    "silent_instants": "Instants with a silent camera",
    "knocked_instants": "Instants with a knocked camera",
    "late": "Instants too late to read",
    "stale": "Instants dropped as stale",
    "refused": "Messages refused",
}


@click.command()
@click.argument("data", required=False)
@options.sequence_option("Which of DATA's.")
@options.cameras_option(
    "An image folder, a video file, /dev/videoN, rtsp://..., or a `beam camera` at tcp://HOST:PORT. "
    "May be repeated, in the order of the model's cameras."
)
@options.positions_option(
    "A table, an NMEA log or port, or tcp://HOST:PORT, as of `link receive`. "
    "Tables and messages may hold features or powers too, or instead."
)
@click.option(
    "--height",
    "heights",
    multiple=True,
    type=Listed(click.FLOAT, "SENDER,M", 2),
    help="The antenna height of a sender on the link. May be repeated.",
)
@options.origin_option("Of x = y = 0.  [default: the model's]")
@options.model_option("A shipped name, a model folder, or `geometric`.")
@click.option("--top", type=click.IntRange(1), default=8, metavar="G", help="Beams in each prediction.")
@click.option(
    "--coverage",
    type=click.FloatRange(0, 1, True, True),
    metavar="P",
    help="In place of --top: the fewest beams that hold the best with this probability.",
)
@click.option(
    "-o",
    "--out",
    "targets",
    multiple=True,
    default=[options.PREDICTIONS_ADDRESS],
    metavar="TO",
    help="tcp://HOST:PORT to publish, x.jsonl, or - for JSON lines. May be repeated.",
)
@click.option("--pmt", is_flag=True, help="Publish PMTs, for GNU Radio's ZMQ SUB Message Source.")
@options.latency_option(
    "Seconds from sending until the beam is in force. What is measured here is added.  [default: the model's]"
)
@click.option("--station", default="", metavar="NAME", help="Names the array, for a Handover Controller.")
@options.camera_options
@click.option(
    "--speed",
    type=click.FloatRange(0),
    help="1 is real time, and 0 as fast as it goes with nothing dropped.  [default: 1 to a socket, else 0]",
)
@geometric_options
@output.force_option
@output.json_option
@short_pauses()
def run(
    data: str | None,
    sequence: int,
    cameras: tuple[str, ...],
    positions: str | None,
    heights: tuple[tuple[float, float], ...],
    origin: tuple[float, float] | None,
    model: str,
    top: int,
    coverage: float | None,
    targets: tuple[str, ...],
    pmt: bool,
    latency_s: float | None,
    station: str,
    segmenter: str,
    class_map: str | None,
    fps: float,
    speed: float | None,
    repeat: bool,
    duration: float | None,
    force: bool,
    as_json: bool,
    **array: Any,
) -> None:
    """Predict beams and blockage live, and publish them for `beam control`.

    DATA is a dataset, or `street` for the shipped clip. For your own site give --positions, --camera or both.
    """
    from semcom.beam.boxes.blobs import VEHICLE
    from semcom.beam.sensing.positions import UNPLACED
    from semcom.beam.sensing.replay import BOXES, open_dataset
    from semcom.beam.simulation.clip import DEFAULT_CLIP
    from semcom.blocks.beam.predictor import BeamPredictor
    from semcom.blocks.beam.scene_source import SceneSource
    from semcom.blocks.beam.segmenter import Segmenter
    from semcom.flowgraphs.beam.sensing import Sensing
    from semcom.io import sockets
    from semcom.io.cameras import named

    require(not (data and (cameras or positions)), "give DATA, or --positions and --camera, but not both")
    require(not (as_json and "-" in targets), "--json and -o - both use standard output: choose one")
    _check_outputs(targets, force, positions, class_map, *cameras)
    dataset = None if positions or cameras else open_dataset(data or DEFAULT_CLIP)
    loaded = _model(model, dataset, {key: value for key, value in array.items() if value is not None})
    config = loaded.config
    boxed = "box" in config.inputs and not (dataset and BOXES & dataset.contents)  # from the masks, then
    sees = boxed or "masks" in config.inputs
    classes = config.classes or VEHICLE
    require(sees or not cameras, f"the model {loaded.name} uses no camera: leave --camera out")
    unseen = " and ".join(name for name in config.inputs if name not in ("masks", "box"))
    require(dataset or positions or not unseen, f"the model {loaded.name} reads {unseen}: add --positions")
    sources = named(cameras, [each.name for each in config.cameras])
    remote = [source for source in sources.values() if sockets.is_address(source)]
    local = {name: source for name, source in sources.items() if source not in remote}
    if remote and not positions:
        positions = UNPLACED
    if speed is None:
        speed = 1.0 if any(map(sockets.is_address, targets)) else 0.0
    origin = origin or config.origin_deg
    heights_m = {int(sender): height_m for sender, height_m in heights}
    require(not heights or sockets.is_address(positions or ""), "--height is for --positions tcp://...")
    source = SceneSource(
        dataset or "", sequence, local, positions or "", origin, fps, speed, repeat, heights_m, loaded
    )
    pictured = local or (dataset and "observed.images" in dataset.contents)
    masker = Segmenter(segmenter, classes, class_map or "", config.mask_size) if sees and pictured else None
    live = bool(speed) or source.is_live
    predictor = BeamPredictor(
        loaded, top, coverage or 0.0, live, remote_cameras=remote, latency_s=latency_s, station=station
    )
    require(source.is_live or not remote, "a `beam camera` is live: give --positions from a port or tcp://")
    with ExitStack() as stack:
        outlets = [_add_output(stack, predictor, target, pmt, force, live) for target in targets]
        if masker and not (dataset and dataset.description.simulated):
            warn_if_simulated(segmenter, class_map)
        summary = _execute(Sensing(source, masker, predictor), duration)
    if any(outlets):
        summary |= publishing([each for each in outlets if each])
    if not summary["predictions"]:
        wanted = "a position" if "position" in config.inputs else " or ".join(config.inputs)
        output.warn(f"no user had {wanted}, so nothing was predicted")
    _print({"model": loaded.name, **summary}, as_json, err="-" in targets)


@click.command()
@click.argument("source")
@click.option("--name", required=True, help="The camera's name in the beam model.")
@click.option("--send", default="vehicle", metavar="A,B", help="The classes whose masks are sent.")
@click.option(
    "--to", "address", default=options.MASKS_ADDRESS, metavar="tcp://HOST:PORT", help="Where to publish."
)
@options.camera_options
@output.json_option
@short_pauses()
def camera(
    source: str,
    name: str,
    send: str,
    address: str,
    segmenter: str,
    class_map: str | None,
    fps: float,
    repeat: bool,
    duration: float | None,
    as_json: bool,
) -> None:
    """Segment at the camera, and publish the masks alone for a `beam run` elsewhere.

    SOURCE is /dev/videoN, rtsp://..., or a video file or image folder that stands in for a camera.
    """
    import time

    from semcom.blocks.beam.scene_source import SceneSource
    from semcom.blocks.beam.segmenter import Segmenter
    from semcom.flowgraphs.beam.sensing import Sensing, serialised
    from semcom.io.cameras import is_live
    from semcom.io.publisher import Publisher

    frames = SceneSource(cameras={name: source}, rate_hz=fps, repeat=repeat)
    masker = Segmenter(segmenter, send, class_map or "")
    with closing(Publisher(address, encode=serialised)) as outlet:
        warn_if_simulated(segmenter, class_map)
        masker.listen(
            "masks",
            lambda sent: outlet.send(
                (sent if is_live(source) else sent._replace(time_s=time.time())).fields()
            ),
        )
        summary = _execute(Sensing(frames, masker), duration)
    _print(summary | publishing([outlet]), as_json)


def _model(model: str, dataset: Any, given: dict[str, Any]) -> "BeamModel":
    from semcom.beam.model_choice import is_geometric, open_model
    from semcom.beam.moving import for_station

    if not is_geometric(model):
        require(
            not given, f"{model} knows its own array and codebook: describe them for --model geometric alone"
        )
        return for_station(open_model(model), dataset) if dataset else open_model(model)
    own = dataset.description.array if dataset else None
    require(own or "elements" in given, "pointing at a position needs the array: give --elements")
    has_datasets_beams = own and given.keys().isdisjoint(("elements", "oversampling"))
    codebook = given.pop("codebook", dataset.description.codebook if has_datasets_beams else "")
    oversampling = given.pop("oversampling", 1)
    return open_model(model, (vars(own) if own else {}) | given, codebook, oversampling)


def _check_outputs(targets: tuple[str, ...], force: bool, *inputs: str | None) -> None:
    from semcom.io import sockets
    from semcom.io.files import is_stream, refuse_existing, refuse_same

    files = [Path(target) for target in targets if target != "-" and not sockets.is_address(target)]
    require(len({path.resolve() for path in files}) == len(files), "-o names one file twice: give it once")
    for target in targets:
        refuse_same(target, *inputs)
    for path in files:
        require(
            path.suffix.lower() in (".jsonl", ".json"), f"predictions are JSON lines: name {path} x.jsonl"
        )
        require(not path.is_dir(), f"{path} is a folder: name a file for the predictions")
        refuse_existing(path, force or is_stream(path))


def _add_output(
    stack: ExitStack, predictor: "BeamPredictor", target: str, pmt: bool, force: bool, live: bool
) -> Any:
    """Returns the publisher, for an address."""
    from semcom.flowgraphs.beam.sensing import serialised
    from semcom.io import sockets
    from semcom.io.publisher import Publisher, as_json
    from semcom.io.rows import to_rows

    if sockets.is_address(target):
        outlet = stack.enter_context(closing(Publisher(target, encode=serialised if pmt else as_json)))
        predictor.listen("predictions", lambda each: outlet.send(each.fields() if pmt else each.plain()))
        return outlet
    write = stack.enter_context(to_rows(target, live=live, overwrite=force))
    lines: list[bytes] = []

    def write_instant(report: Any) -> None:
        if lines:
            write(b"\n".join([*lines, b""]).decode())
            lines.clear()

    predictor.listen("predictions", lambda each: lines.append(each.encode()))
    predictor.listen("status", write_instant)
    return None


def _execute(flowgraph: "Sensing", duration_s: float | None) -> dict[str, Any]:
    for block in (flowgraph.source, *flowgraph.predictors):
        block.notify = output.warn
    with progress(None, " instants") as show:
        flowgraph.execute(lambda: show(flowgraph.source.instants), duration_s)
    return flowgraph.summary()


def _print(summary: dict[str, Any], as_json: bool, err: bool = False) -> None:
    if as_json:
        output.print_json(summary)
    else:
        rows = [(label, f"{summary[key]:,.0f}") for key, label in COUNTS.items() if summary.get(key)]
        if summary.get("latency_s"):
            rows.append(("Aimed ahead by", f"{summary['latency_s']:.3f} s"))
        output.print_table(rows, err=err)
