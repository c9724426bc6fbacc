"""`link calibrate`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output
from semcom.cli.link.options import Hertz, recording_options
from semcom.errors import quoted, require

if TYPE_CHECKING:
    from semcom.link.twin.fit import Twin


@click.command()
@click.argument("recordings", nargs=-1, required=True, type=output.PATH)
@click.option(
    "--fit",
    "wanted",
    type=click.Choice(["budget", "hardware"], case_sensitive=False),
    default="budget",
    help="A link budget, or the transmitter's amplifier, IQ imbalance and phase noise.",
)
@click.option("--out", "-o", type=output.PATH, metavar="X.json", help="The budget or hardware file to write.")
@click.option(
    "--test",
    "tests",
    type=output.PATH,
    multiple=True,
    metavar="FILE",
    help="Score the hardware on this.  [default: every fourth burst, which is then not fitted]",
)
@click.option("--model", help="That sent the bursts, to fit hardware.  [default: the recording's]")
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
    wanted: str,
    out: Path | None,
    tests: tuple[Path, ...],
    model: str | None,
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
    """Fit a link budget, or a simulated twin of a transmitter, to recordings all made with the same gains.

    A budget needs known distances. --json gives its keys, with reference_error_db, exponent_error, bursts,
    lost, min_distance_m, max_distance_m and warnings.

    Hardware needs recordings that say what was sent, or .npy files with a row of input and a row of output.
    --json gives hardware, error_db, linear_error_db, noise_db, snr_db, fitted_samples and held_out_samples.
    """
    from semcom.io.claims import claiming
    from semcom.link.experiments import calibration
    from semcom.recording import open_recording

    require(
        len(distances_m) in (0, len(recordings)),
        f"{len(distances_m)} --distance for {len(recordings)} recordings: give one for each, in their order",
    )
    if out:
        require(out.suffix.lower() == ".json", f"{out} is no name for a {wanted} file: end it in .json")
    click.get_current_context().with_resource(claiming([out], force, [*recordings, *tests]))
    if wanted == "hardware":
        require(
            not distances_m and exponent is None and shadowing_db is None,
            "--distance, --exponent and --shadowing are for a budget: leave them out with --fit hardware",
        )
        _report_twin(_fit_twin(recordings, tests, model, symbol_rate, freq, centre, raw), out, as_json)
        return
    require(not (tests or model), "--test and --model are for hardware: add --fit hardware")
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


def _fit_twin(
    fitted: tuple[Path, ...],
    tests: tuple[Path, ...],
    model: str | None,
    symbol_rate: float | None,
    freq: float | None,
    centre: float | None,
    raw: dict[str, Any],
) -> "Twin":
    from semcom.air.recordings import KEY
    from semcom.air.twin import from_calls
    from semcom.link.twin import pairs
    from semcom.link.twin.fit import fit_hardware
    from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ
    from semcom.recording import open_recording

    found, level = [], 0.0
    with output.bar([*fitted, *tests], "Reading", unit="file") as progress:
        for path in progress:
            if path.suffix.lower() == ".npy":
                sent, received = pairs.load_paired(path)
                level = level or pairs.rms(sent)  # the first file's holds for all
                rate_hz = raw["sample_rate_hz"] or DEFAULT_SAMPLE_RATE_HZ
                found.append(pairs.from_samples(sent, received, rate_hz, level))
                continue
            recording = open_recording(path, frequency_hz=centre, **raw)
            for text in recording.warnings:
                output.warn(text)
            if KEY in recording.info:
                found.append(from_calls(recording))
            else:
                found.append(pairs.from_recording(recording, model, symbol_rate, freq))
    return fit_hardware(found[: len(fitted)], found[len(fitted) :])


def _report_twin(twin: "Twin", out: Path | None, as_json: bool) -> None:
    if out:
        twin.hardware.save(out)
    if as_json:
        output.print_json(asdict(twin) | {"hardware": twin.hardware.stored()})
        return
    rows = [
        ("Hardware", twin.hardware.describe()),
        ("Samples", f"{twin.fitted_samples:,} fitted, {twin.held_out_samples:,} held out"),
        ("Held-out error", f"{twin.error_db:.1f} dB"),
        ("With a plain gain", f"{twin.linear_error_db:.1f} dB"),
    ]
    if twin.noise_db is not None:
        rows.append(("Of noise alone", f"{twin.noise_db:.1f} dB"))
    output.print_table(rows)
    snr = "" if twin.snr_db is None else f" --snr {twin.snr_db:.1f}"
    click.echo(
        f"Wrote {out}: use it with --hardware {quoted(out)}{snr}." if out else "Add -o bench.json to keep it."
    )
