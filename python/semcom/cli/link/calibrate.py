"""`link calibrate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link.options import Hertz, recording_options
from semcom.errors import require


@click.command()
@click.argument("recordings", nargs=-1, required=True, type=output.PATH)
@click.option("--out", "-o", type=output.PATH, metavar="BUDGET.json", help="The budget file to write.")
@click.option(
    "--distance",
    "distances_m",
    type=float,
    multiple=True,
    metavar="M",
    help="Between radios that stood still: once for each recording, in order.  [default: the gaps sent]",
)
@click.option("--exponent", type=float, help="Take this path-loss exponent, and fit the rest.")
@click.option("--shadowing", "shadowing_db", type=float, metavar="DB", help="Take this, and fit the rest.")
@click.option("--freq", "--frequency", "freq", type=Hertz(), help="The signal's frequency, if off centre.")
@click.option(
    "--rate", "--sample-rate", "sample_rate_hz", type=Hertz(), help="A raw file's samples a second."
)
@recording_options
@output.force_option
@output.json_option
def calibrate(
    recordings: tuple[Path, ...],
    out: Path | None,
    distances_m: tuple[float, ...],
    exponent: float | None,
    shadowing_db: float | None,
    symbol_rate: float | None,
    freq: float | None,
    centre: float | None,
    force: bool,
    as_json: bool,
    **raw: Any,
) -> None:
    """Fit a link budget to recordings with known distances, all made with the same gains.

    --json gives the budget's keys, with reference_error_db, exponent_error, bursts, lost, min_distance_m,
    max_distance_m and warnings.
    """
    from semcom.io.claims import claiming
    from semcom.link.experiments import calibration
    from semcom.recording import open_recording

    require(
        len(distances_m) in (0, len(recordings)),
        f"{len(distances_m)} --distance for {len(recordings)} recordings: give one for each, in their order",
    )
    if out:
        require(out.suffix.lower() == ".json", f"{out} is no name for a budget: end it in .json")
    click.get_current_context().with_resource(claiming([out], force, recordings))
    opened = [open_recording(path, frequency_hz=centre, **raw) for path in recordings]
    for text in (text for recording in opened for text in recording.warnings):
        output.warn(text)
    with output.bar(opened, "Replaying", unit="recording") as progress:
        observations = [
            calibration.observe(recording, distances_m[index] if distances_m else None, symbol_rate, freq)
            for index, recording in enumerate(progress)
        ]
    fit = calibration.calibrate(observations, exponent, shadowing_db)
    budget = fit.budget
    if out:
        budget.save(out)
    for warning in fit.warnings:
        output.warn(warning)
    if as_json:
        fields = asdict(fit)
        output.print_json(fields.pop("budget") | fields)
        return
    exponent_note = f"± {fit.exponent_error:.2f}" if exponent is None else "(given)"
    rows = [
        ("Bursts", f"{fit.bursts:,}, of which {fit.lost:,} were lost"),
        ("Received from", f"{fit.min_distance_m:.4g} to {fit.max_distance_m:.4g} m"),
        ("Es/N0 at 1 m", f"{budget.reference_snr_db:.1f} ± {fit.reference_error_db:.1f} dB"),
        ("Path-loss exponent", f"{budget.exponent:.2f} {exponent_note}"),
        ("Shadowing", f"{budget.shadowing_db:.1f} dB{'' if shadowing_db is None else ' (given)'}"),
        ("SNR ceiling", "none seen" if budget.snr_ceiling_db is None else f"{budget.snr_ceiling_db:.1f} dB"),
    ]
    output.print_table(rows)
    click.echo(f"Wrote {out}: use it with --budget." if out else "Add -o budget.json to keep it.")
