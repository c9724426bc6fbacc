"""`beam predict`."""

from pathlib import Path

import click

from semcom.cli.beam.options import gps_option, latency_option, model_option, probes_option, segmenter_option
from semcom.cli.beam.outputs import claim
from semcom.cli.output import PATH, force_option, json_option, print_json, warn
from semcom.errors import require


@click.command()
@click.argument("data", type=PATH)
@model_option()
@click.option("--out", "-o", type=PATH, help="The CSV file to write.  [default: standard output]")
@click.option("--top", type=click.IntRange(1), default=5, help="How many beams to list.")
@segmenter_option
@gps_option
@probes_option
@latency_option()
@force_option
@json_option
def predict(
    data: Path,
    model: str,
    out: Path | None,
    top: int,
    segmenter: str | None,
    gps_error_m: float | None,
    probes: int | None,
    latency_s: float | None,
    force: bool,
    as_json: bool,
) -> None:
    """List the likeliest beams of every sample of DATA, in the order of the table that was imported.

    Beams count from 0. DATA needs no labels. --probes adds the beam held, and those probed.

    With a latency, a row's beams and `held` depend only on its user's rows that are at least so much older.
    Where there is none, the row is unsure and `held` is the model's resting beam.

    The columns are beam_1, ... (best first), probability_1, ..., blockage_H for H slots ahead,
    blockage_within_H for any of the next H (a lower bound if the model's card has no onset_scale),
    sequence_index, frame, user_index, and unsure: 1 for a sample outside what the model was trained on.
    """
    require(out or not as_json, "--json takes standard output: name a file for the beams with -o")
    from semcom.beam import evaluate
    from semcom.beam.data_checks import check_clock
    from semcom.beam.listing import listing
    from semcom.beam.replayed_loop import ReplayedLoop
    from semcom.datasets import Dataset
    from semcom.io.files import atomic

    dataset = Dataset(data)
    if out is not None:
        require(not out.is_dir(), f"{out} is a folder: name a file, such as {out / 'predicted.csv'}")
        require(
            out.suffix.lower() in (".csv", ".txt", ""), f"the beams are written as CSV: name {out.stem}.csv"
        )
        claim([out], force, [data, model, segmenter])
    opened = evaluate.model_for(dataset, model)
    latency_s = opened.config.latency_s if latency_s is None else latency_s
    check_clock(dataset, latency_s, warn)
    loop = None if probes is None else ReplayedLoop(dataset, probes, latency_s=latency_s)
    predictions = evaluate.predict(dataset, opened, None, segmenter, gps_error_m, warn, not loop, latency_s)
    if loop:
        loop.add(opened, list(dataset.sequences), predictions, rivals=False)
        loop.check_probes(opened.config.set_b, warn)
    text = listing(dataset, predictions, top, loop.slots if loop else None)
    if out is None:
        click.echo(text, nl=False)
        return
    with atomic(out) as staged:
        staged.write_text(text, encoding="utf-8")
    if as_json:
        print_json({"out": str(out), "samples": len(predictions.probability)})
    else:
        click.echo(f"Wrote the beams of {len(predictions.probability):,} samples to {out}.")
