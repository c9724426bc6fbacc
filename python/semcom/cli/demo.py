"""`demo`."""

from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.beam.demo import LABELS, print_comparison
from semcom.cli.demo_pictures import is_ours, save
from semcom.io.claims import claiming
from semcom.io.files import refuse_existing

PLOTS = ("drive.png", "bler.png", "constellations.png", "beams.png")


@click.command()
@click.option("--out", type=output.FOLDER, default="demo-out", metavar="DIR", help="Where the plots go.")
@output.force_option
@output.seed_option
@output.json_option
def demo(out: Path, force: bool, seed: int, as_json: bool) -> None:
    """Compare the shipped models on a simulated drive and a simulated street, and plot them.

    Plots that an earlier demo wrote, and that are still as it left them, are replaced without --force.
    """
    plots = [out / name for name in PLOTS]
    for path in plots:
        refuse_existing(path, force or is_ours(path))
    click.get_current_context().with_resource(claiming(plots, overwrite=True))
    link = _link(out, seed)
    beam, duration_s, setting = _beam(out, seed)
    if as_json:
        output.print_json({"link": link, "beam": beam, "out": str(out)})
        return
    click.echo(
        f"A drive from 1 to 256 m: {link[0]['sent']:,} bursts through the waveform and a simulated channel\n"
    )
    keys = ("channel", "model", "lost", "bler", "rmse_m", "estimator", "track_rmse_m")
    headers = ("Channel", "Model", "Lost", "BLER", "RMSE [m]", "Estimator", "Tracked [m]")
    output.print_table([[row.get(key) for key in keys] for row in link], headers)
    click.echo()
    print_comparison(beam, duration_s, setting)
    click.echo(f"\nPlots are in {out}. `beam demo` animates the street.")


def _link(out: Path, seed: int) -> list[dict[str, Any]]:
    from semcom.flowgraphs.link import demo as link_demo
    from semcom.link.model import LinkModel
    from semcom.plots import codec, drive

    results = list(output.bar(link_demo.results(seed), total=len(link_demo.RUNS)))
    paper, radio = (
        {each.summary["model"]: each.history for each in results if each.channel == channel}
        for channel in (link_demo.PAPER, link_demo.RADIO)
    )
    save(drive.readings({name: paper[name] for name in radio}), out / "drive.png")
    groups = {"The paper's channel": paper, f"A radio with a {link_demo.RADIO}": radio}
    save(drive.errors(groups, LinkModel.load().config.step_m), out / "bler.png")
    save(codec.constellations([LinkModel.load(name) for name in paper]), out / "constellations.png")
    return [{"channel": each.channel, **each.summary} for each in results]


def _beam(out: Path, seed: int) -> tuple[dict[str, dict[str, Any]], float, str]:
    from semcom.beam.simulation.clip import DEMO_CLIP, Scene
    from semcom.flowgraphs.beam.demo import Comparison, Setup
    from semcom.plots import closed_loop

    setup = Setup(seed=seed, lockstep=False)
    scene, comparison = Scene(DEMO_CLIP), Comparison(setup)
    with output.bar(total=len(scene.time_s), unit=" frames") as bar:
        comparison.add(scene, bar.update)
    save(closed_loop.comparison(comparison.summary(), LABELS, setup.words), out / "beams.png")
    return comparison.summary(), scene.duration_s, setup.words
