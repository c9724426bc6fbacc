"""`link pairs`."""

import math
from pathlib import Path

import click

from semcom.cli import output
from semcom.errors import require


@click.command()
@click.argument("recording", type=output.PATH)
@click.option("--out", "-o", type=output.PATH, required=True, metavar="PAIRS.npz", help="The file to write.")
@click.option("--model", help="A shipped name or a model folder.  [default: the recording's]")
@click.option("--snr", "snr_db", type=float, metavar="DB", help="What an adaptive encoder was told.")
@output.force_option
@output.json_option
def pairs(
    recording: Path, out: Path, model: str | None, snr_db: float | None, force: bool, as_json: bool
) -> None:
    """Write the sent and the received symbols of a recording with known truth, Air's or a codec's.

    The file has the arrays sent, received, gain, noise_variance, erased and group, with an entry for each
    symbol. --json gives symbols, erased, groups, and the snr_db of the symbols that arrived.
    """
    import numpy as np

    from semcom.air.pairs import read_pairs
    from semcom.io.claims import claiming
    from semcom.io.files import atomic
    from semcom.link.payload_snr import payload_snr_db
    from semcom.recording import open_recording

    require(out.suffix == ".npz", f"{out} is no name for NumPy's arrays: end it in .npz")
    click.get_current_context().with_resource(claiming([out], force, [recording]))
    opened = open_recording(recording)
    for text in opened.warnings:
        output.warn(text)
    paired = read_pairs(opened, model, snr_db)
    with atomic(out) as staged:
        np.savez(staged, **paired._asdict())

    measured_db = payload_snr_db(paired.sent[~paired.erased], paired.received[~paired.erased])
    symbols, erased = len(paired.sent), int(paired.erased.sum())
    if as_json:
        figure = None if math.isnan(measured_db) else measured_db
        groups = len(np.unique(paired.group))
        output.print_json({"symbols": symbols, "erased": erased, "groups": groups, "snr_db": figure})
    else:
        rest = "" if math.isnan(measured_db) else f", and the others have an Es/N0 of {measured_db:.1f} dB"
        click.echo(f"Wrote {symbols:,} pairs to {out}: {erased:,} were erased{rest}.")
