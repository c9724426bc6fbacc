"""`link sweep`."""

import math
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from semcom.cli import output
from semcom.cli.link import channel_options, options
from semcom.cli.link.report import progress
from semcom.cli.link.targets import recording_files
from semcom.errors import InputError, require
from semcom.link.experiments.asked import Asked

if TYPE_CHECKING:
    from semcom.flowgraphs.link.endpoints import Endpoint

MAX_STEPS = 200


def steps_db(text: str) -> tuple[float, ...]:
    """From FIRST:LAST:STEP, or from a list with commas."""
    try:
        if ":" not in text:
            steps = [float(part) for part in text.split(",")]
        else:
            first, last, step = map(float, text.split(":"))
            count = min(math.floor((last - first) / step + 1e-9) + 1, MAX_STEPS + 1)
            steps = [round(first + index * step, 9) for index in range(count)]
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"--snr {text} is no list of SNRs: write FIRST:LAST:STEP, or 6,12,18") from error
    require(
        1 <= len(steps) <= MAX_STEPS and math.isfinite(sum(steps)),
        f"--snr takes 1 to {MAX_STEPS} finite steps",
    )
    return tuple(steps)


@dataclass(frozen=True)
class Radios:
    """The two ends of a sweep. Each field is the option of its name."""

    to: str | None
    source: str | None
    freq: float | None
    rate: float | None
    lo_offset: float
    clock_source: str
    tx_gain: float
    rx_gain: float
    tx_antenna: str
    rx_antenna: str

    def ends(self) -> "tuple[Endpoint | None, Endpoint | None]":
        """The target and the source, where they are named."""
        return self.end(self.to, self.tx_gain, self.tx_antenna), self.end(
            self.source, self.rx_gain, self.rx_antenna
        )

    def end(self, name: str | None, gain: float, antenna: str) -> "Endpoint | None":
        from semcom.flowgraphs.link.endpoints import Endpoint

        return (
            Endpoint(name, self.freq, self.rate, gain, antenna, self.lo_offset, self.clock_source)
            if name
            else None
        )


@click.command()
@click.option(
    "--model",
    "models",
    multiple=True,
    default=("robust", "baseline-s1", "qam"),
    help="A model. Repeat it to compare.",
)
@click.option(
    "--snr",
    metavar="DB",
    show_default="4:24:2, or 0:20:2 for items",
    help="Es/N0 steps: FIRST:LAST:STEP, or a list with commas.",
)
@options.gathered(
    "asked",
    Asked,
    click.option(
        "--bursts",
        type=click.IntRange(1),
        show_default="20, or each item once, up to 128",
        help="For each model at each step.",
    ),
    click.option(
        "--per-burst",
        type=click.IntRange(1, 4096),
        show_default="256, 32 beside a stream, or the items that fit 1,024 symbols",
        help="Messages or items in each burst.",
    ),
    options.items_option,
    click.option(
        "--fit",
        type=output.PATH,
        show_default="the first half of --items, which is not sent",
        help="Other items, to fit the rival and the mean item.",
    ),
    click.option(
        "--rival",
        type=click.Choice(["auto", "klt", "none"]),
        default="auto",
        help="Its source coder. auto is AVIF, WebP or JPEG for pictures.",
    ),
    click.option(
        "--rival-rate",
        "rates",
        multiple=True,
        metavar="QAM:RATE",
        help="As in 16qam:1/2. Repeat it for more.",
    ),
    click.option(
        "--rival-margin",
        "margins_db",
        type=float,
        multiple=True,
        metavar="DB",
        show_default="1, 3, 6 and 10 with --report-delay",
        help="Add a rival whose rate suits so much less than the SNR it is told. Repeat it for more.",
    ),
    click.option("--rival-analog", "analog", is_flag=True, help="Add a linear analog code."),
    click.option(
        "--measure",
        type=click.Choice(["distortion", "accuracy", "psnr_db", "nmse"]),
        show_default="the first that the model has",
        help="For the plot and the envelope.",
    ),
)
@output.decoder_option
@options.gathered(
    "radios",
    Radios,
    click.option("--to", metavar="TARGET", help="Transmit here, as `link transmit` does."),
    click.option("--from", "source", metavar="SOURCE", help="Receive from here, as `link receive` does."),
    options.tuning_options,
    options.front_end_options("tx-", "transmitting radio"),
    options.front_end_options("rx-", "receiving radio"),
)
@options.full_snr_option
@channel_options.channel_options
@channel_options.equal_peak_option
@click.option(
    "--shadowing", "shadowing_db", type=float, default=0.0, metavar="DB", help="Simulated, as a sigma."
)
@channel_options.burst_interval_option
@options.report_delay_option(
    "Encoders are not told the step, but the receiver's SNR, so long after each burst."
)
@options.duration_option
@click.option(
    "--out", "-o", type=output.FOLDER, default="sweep-out", metavar="DIR", help="For table, plot and record."
)
@click.option("--export", is_flag=True, help="Write the equalised symbols with their truth too.")
@output.force_option
@output.seed_option
@output.json_option
def sweep(
    models: tuple[str, ...],
    snr: str | None,
    asked: Asked,
    decoder: str | None,
    radios: Radios,
    full_snr: float,
    duration: float | None,
    out: Path,
    export: bool,
    force: bool,
    seed: int,
    as_json: bool,
    peak_db: float | None,
    shadowing_db: float,
    interval_s: float,
    report_delay_s: float | None,
    **channel: Any,
) -> None:
    """Step the SNR and compare models, through a channel block or a radio.

    Tables and positions give their BLER. Your own codec sends --items, beside separate coding at the same
    symbols and energy. On two hosts, give --from on one, then --to on the other, with the same models, items,
    steps and counts.

    It writes sweep.png, sweep.csv (a row for each model and step) and sweep.json (the rows as points, with
    the plan and the radios' settings, and whether it is whole; format_version 1). For images, pictures.png
    shows one at each step. --export writes symbols.npz: received and sent (burst, slot, symbol),
    distance_m or items, and each burst's model, burst, snr_db and requested_snr_db.

    A row for items has its scheme (learned, fixed, adaptive, analog, envelope or capacity), model, the source
    coder's bits an item, and the groups sent, lost, failed (by parity) and partial (decoded without some of
    their bursts). Of the groups that arrived, it has the codec's measures and the mean symbols_per_item.
    with_lost_nmse and its like count each lost group as the mean item, and are what is plotted. back_off_db
    is how much lower its bursts went out so as not to clip. Its snr_db is requested_snr_db on the simulated
    channel, and else measured_snr_db; both are before the back-off.

    Each row also has payload_snr_db, which its symbols met, and its model's papr_db and out_of_band_db.
    """
    from semcom.cli.link import sweep_results
    from semcom.flowgraphs.link.sweeping import Bench, SweptLink
    from semcom.io.claims import claiming
    from semcom.link.codecs.codec import has_fixed_length, open_codec
    from semcom.link.experiments import error_rates, sweep_files
    from semcom.link.experiments.runner import run
    from semcom.link.experiments.study import Study
    from semcom.link.experiments.sweep_plan import Steps
    from semcom.modem.baseband import DEFAULT_SAMPLE_RATE_HZ

    _check_channel(channel, shadowing_db, simulated=not (radios.to or radios.source))
    if channel["continuous_fading"] or channel["shadowing_time_s"]:
        channel["interval_s"] = interval_s
    target, source = radios.ends()
    rate_hz = radios.rate or DEFAULT_SAMPLE_RATE_HZ
    channel_of = channel_options.gather_hardware(channel)
    bench = Bench(target, source, rate_hz, channel_of, interval_s, seed, force, duration, report_delay_s)
    require(bench.receives or not export, "--export needs the receiving end: add --from")
    steps = Steps(steps_db(snr or ("0:20:2" if asked.items else "4:24:2")), full_snr, shadowing_db, peak_db)
    codecs = [open_codec(model) for model in models]
    bench.require_one_plan(codecs)
    study = Study(codecs, decoder, asked, late_reports=bool(bench.pace))
    if bench.pace and not any(scheme.codec.adapts for scheme in study.schemes):
        output.warn("no encoder of this sweep takes an SNR, so reports change nothing")
    require(
        not export or study.by_errors, "--export is for codecs with a BLER: record the bursts with --to FILE"
    )
    for warning in study.warnings:
        output.warn(warning)
    written = [out / name for name in sweep_files.NAMES]
    if target and target.is_file:
        written += recording_files(target.name)
    inputs = [asked.items, asked.fit, radios.source, channel["hardware"], channel["impulse_responses"]]
    click.get_current_context().with_resource(claiming(written, force, inputs))

    link = SweptLink(bench, steps, study.load, export, progress)
    tallies = run(study.schemes, steps.snrs_db, link)
    last, receptions = link.flowgraphs[-1], [each.reception for each in link.flowgraphs]
    if last.interrupted and not source:
        raise click.Abort

    record = {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "plan": {
            "snrs_db": steps.snrs_db,
            "bursts": study.load.rounds,
            "per_burst": study.load.group,
            "full_snr_db": full_snr,
            **({} if peak_db is None else {"equal_peak_db": peak_db}),
            **({"report_delay_s": report_delay_s, "interval_s": interval_s} if bench.pace else {}),
        },
        **study.record(),
        "shadowing_db": shadowing_db,
        "seed": seed,
        **last.setup(),
    }
    results = sweep_results.of(study, tallies, steps, bench) if bench.receives else None
    unplanned = sum(each.unplanned for each in receptions)
    if results:
        record["restarts"] = sum(each.counts.restarts for each in receptions)
        record |= {"unplanned": unplanned, "whole": last.whole, "points": results.points}
    sweep_files.write(out, record, error_rates.symbols(receptions) if export else None)
    if results and any(each.counts.received for each in receptions):
        title = radios.source or ("Simulated channel" if bench.hardware.ideal else "Simulated hardware")
        if bench.pace:
            title += f", reports {report_delay_s:g} s late"
        results.draw(title if peak_db is None else f"{title}, equal peak power", out)
    elif results:
        output.warn("no burst of the sweep arrived: check the link with `link transmit` and `link receive`")
    for warning in last.warnings():
        output.warn(warning)
    if unplanned and all(map(has_fixed_length, study.codecs)):
        output.warn(f"{unplanned:,} bursts are not of this sweep: give both ends the same models and counts")
    elif unplanned:
        output.warn(
            f"{unplanned:,} bursts count as lost: noise changed their count of items, or else the two ends "
            "have other models or counts"
        )
    if as_json:
        output.print_json(record)
        return
    if results:
        results.print()
    click.echo(f"Wrote {out}")


def _check_channel(channel: dict[str, Any], shadowing_db: float, simulated: bool) -> None:
    source_of = click.get_current_context().get_parameter_source
    impaired = shadowing_db or any(source_of(name) is not ParameterSource.DEFAULT for name in channel)
    require(
        simulated or not impaired, "simulated impairments need the channel block: leave out --to and --from"
    )
    require(shadowing_db > 0 or not channel["shadowing_time_s"], "--shadowing-time needs --shadowing, in dB")
