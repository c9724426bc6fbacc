"""`beam demo`."""

from pathlib import Path
from typing import Any

import click

from semcom.cli import demo_pictures, output
from semcom.cli.beam.options import latency_option, model_option
from semcom.cli.beam.outputs import claim
from semcom.io.files import refuse_existing

LABELS = {
    "oracle": "Oracle",
    "sweep": "Sweep of every beam",
    "tracker": "Tracker, no camera",
    "position": "Position only",
    "semantic": "Masks and position",
    "over_link": "Masks, position over the link",
}


@click.command()
@click.argument("clips", nargs=-1)
@click.option("--out", type=output.FOLDER, default="demo-out", metavar="DIR", help="Where the pictures go.")
@model_option("A shipped name or a model folder.")
@click.option("--position-model", default="street-location", help="The rival that has no camera.")
@click.option("--segmenter", default="street-segmenter", help="A shipped name or a model folder.")
@click.option(
    "--probes", "probes_per_slot", type=float, default=2.0, help="The budget a slot, for all but the sweep."
)
@latency_option("Seconds from a slot until its beam is in force. Cameras and the link add theirs.", 0.2)
@click.option(
    "--telemetry/--no-telemetry",
    default=None,
    help="Also send a gap through the array on each policy's beams.  [default: only with --json]",
)
@output.force_option
@output.seed_option
@output.json_option
def demo(clips: tuple[str, ...], out: Path, force: bool, as_json: bool, **setup: Any) -> None:
    """Close the loop on a simulated street, compare it with its rivals, and animate it.

    The sensing flowgraph and `beam control` run as two processes, in lockstep on simulated time.
    For the last row, every vehicle sends its GPS fix over one shared channel, through the waveform.
    CLIPS are datasets from `dataset generate --slots-per-frame 1`, of which the held-out sequences are
    played. The default is `street-median`: of the held-out clips, the one with the cameras' median gain.

    Pictures that an earlier demo wrote, and that are still as it left them, are replaced without --force.
    """
    from semcom.beam.sensing.replay import open_dataset
    from semcom.beam.simulation.clip import DEMO_CLIP, Scene
    from semcom.flowgraphs.beam.demo import Comparison, Setup
    from semcom.plots import closed_loop, dashboard

    if setup["telemetry"] is None:
        setup["telemetry"] = as_json
    given = Setup(**setup)
    comparison = Comparison(given)
    datasets = [open_dataset(each) for each in clips or [DEMO_CLIP]]
    scenes = [Scene(each, n) for each in datasets for n in each.description.held_out or each.sequences]
    if any(scene.frame_s > 1.5 * (scene.dataset.description.slot_s or scene.frame_s) for scene in scenes):
        output.warn(
            "a clip has fewer frames than slots, so tracking suffers: make it with --slots-per-frame 1"
        )
    animation, plot = out / "beams.gif", out / "beams.png"
    for path in (animation, plot):
        refuse_existing(path, force or demo_pictures.is_ours(path))
    claim([animation, plot], True)
    with output.bar(total=sum(len(scene.time_s) for scene in scenes), unit=" frames") as bar:
        first = comparison.add(scenes[0], bar.update)
        for scene in scenes[1:]:
            comparison.add(scene, bar.update)
    summary = comparison.summary()
    pictures, frame_s = closed_loop.pictures(first, round(given.probes_per_slot))
    with demo_pictures.owned(animation) as staged:
        dashboard.save_animation(pictures, staged, frame_s)
    demo_pictures.save(closed_loop.comparison(summary, LABELS, given.words), plot)
    if as_json:
        output.print_json({**summary, "clips": len(scenes), "latency_s": given.latency_s, "out": str(out)})
        return
    print_comparison(summary, sum(scene.duration_s for scene in scenes), given.words)
    click.echo(f"\nThe animation is {animation}")


def print_comparison(summary: dict[str, dict[str, Any]], duration_s: float, setting: str) -> None:
    slots = summary["oracle"]["slots"]
    click.echo(
        f"A simulated street, from camera images: {duration_s:.0f} s, {slots:,} slots over all users,\n"
        f"with {setting}\n"
    )
    gap_keys = ("received", "delivered") if "sent" in summary["oracle"] else ()
    rows = []
    for name, each in summary.items():
        row = [
            LABELS[name],
            f"{each['rate_ratio'] or 0:.1%}",
            f"{each['probes_per_slot']:.2f}",
            f"{each['outage_s']:.2f}",
        ]
        row += ["" if name == "over_link" else f"{each[key] / each['sent']:.1%}" for key in gap_keys]
        rows.append(row)
    headers = ("Beams from", "Rate", "Probes a slot", "Outage [s]", "Bursts received", "Readings within 2 m")
    output.print_table(rows, headers[: len(rows[0])])
    link = summary["over_link"]
    click.echo(
        f"\nThe vehicles sent {link['sent']:,} GPS fixes over one channel, "
        f"and {link['delivered'] / max(link['sent'], 1):.1%} arrived within 2 m."
    )
