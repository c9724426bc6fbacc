"""`link train-picture`."""

import shlex
from pathlib import Path

import click

from semcom.cli.link.train import device_option, require_torch
from semcom.cli.output import FOLDER, force_option, json_option, print_json, seed_option, warn
from semcom.io import cards
from semcom.io.claims import claiming


@click.command("train-picture")
@click.argument("photographs", type=FOLDER)
@click.option("--out", "-o", type=FOLDER, required=True, help="The model folder to write.")
@click.option(
    "--steps", type=click.IntRange(1, 10_000_000), default=16_000, help="Of about 200,000 pixels each."
)
@click.option("--bfloat16", is_flag=True, help="Nearly twice as fast on a processor that has this type.")
@device_option
@seed_option
@force_option
@json_option
def train_picture(
    photographs: Path,
    out: Path,
    steps: int,
    bfloat16: bool,
    device: str,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Train the network of the shipped `picture` codec on a folder of PHOTOGRAPHS.

    If it is interrupted, the same command goes on from OUT.checkpoint.
    """
    require_torch()
    from semcom_train.link.picture import model

    with claiming([], force, [photographs], [out]):
        cards.check_destination(out, force)
        model.train(model.read_photographs(photographs, warn), out, steps, seed, device, bfloat16, force)
    if as_json:
        print_json({"folder": str(out), **cards.read(out)})
    else:
        named = shlex.quote(str(out.resolve()))
        click.echo(f"Wrote {out}. Try it with: gr-semcom link simulate PICTURES --model {named} --snr 5")
