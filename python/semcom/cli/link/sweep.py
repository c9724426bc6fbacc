"""`link sweep`."""

import math
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import channel_options, options
from semcom.cli.link.report import progress
from semcom.cli.link.targets import recording_files
from semcom.errors import InputError, require

MAX_STEPS = 200


def steps_db(text: str) -> tuple[float, ...]:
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
@click.option(
    "--bursts",
    type=click.IntRange(1),
    show_default="20, or each item once, up to 128",
    help="For each model at each step.",
)
@click.option(
    "--per-burst",
    type=click.IntRange(1, 4096),
    show_default="256, or the items that fit 1,024 symbols",
    help="Messages or items in each burst.",
)
@click.option("--items", type=output.PATH, help="For your own codec: an .npy file, a table or pictures.")
@click.option(
    "--fit",
    type=output.PATH,
    show_default="the first half of --items, which is not sent",
    help="Other items, to fit the rival and the mean item.",
)
@click.option(
    "--rival",
    type=click.Choice(["auto", "klt", "none"]),
    default="auto",
    help="Its source coder. auto is JPEG or WebP for pictures.",
)
@click.option(
    "--rival-rate", "rates", multiple=True, metavar="QAM:RATE", help="As in 16qam:1/2. Repeat it for more."
)
@click.option(
    "--measure",
    type=click.Choice(["distortion", "accuracy", "psnr_db", "nmse"]),
    show_default="the first that the model has",
    help="For the plot and the envelope.",
)
@output.decoder_option
@click.option("--to", metavar="TARGET", help="Transmit here, as `link transmit` does.")
@click.option("--from", "source", metavar="SOURCE", help="Receive from here, as `link receive` does.")
@options.full_snr_option
@options.tuning_options
@click.option("--tx-gain", type=float, default=0.0, metavar="DB", help="The transmitting radio's gain.")
@click.option("--rx-gain", type=float, default=0.0, metavar="DB", help="The receiving radio's gain.")
@click.option("--tx-antenna", default="", help="The transmitting radio's port.")
@click.option("--rx-antenna", default="", help="The receiving radio's port.")
@channel_options.channel_options
@click.option(
    "--shadowing", "shadowing_db", type=float, default=0.0, metavar="DB", help="Simulated, as a sigma."
)
@channel_options.burst_interval_option
@options.duration_option
@click.option(
    "--out", type=output.FOLDER, default="sweep-out", metavar="DIR", help="For table, plot and record."
)
@click.option("--export", is_flag=True, help="Write the equalised symbols with their truth too.")
@output.force_option
@output.seed_option
@output.json_option
def sweep(
    models: tuple[str, ...],
    snr: str | None,
    bursts: int | None,
    per_burst: int | None,
    items: Path | None,
    fit: Path | None,
    rival: str,
    rates: tuple[str, ...],
    measure: str | None,
    decoder: str | None,
    to: str | None,
    source: str | None,
    full_snr: float,
    freq: float | None,
    rate: float | None,
    lo_offset: float,
    clock_source: str,
    tx_gain: float,
    rx_gain: float,
    tx_antenna: str,
    rx_antenna: str,
    duration: float | None,
    out: Path,
    export: bool,
    force: bool,
    seed: int,
    as_json: bool,
    shadowing_db: float,
    interval_s: float,
    **channel: Any,
) -> None:
    """Step the SNR and compare models, through a channel block or a radio.

    Table models give their BLER. Your own codec sends --items, beside separate coding at the same symbols and
    energy. On two hosts, give --from on one, then --to on the other, with the same models, items, steps and
    counts.

    It writes sweep.png, sweep.csv (a row for each model and step) and sweep.json (the rows as points, with
    the plan and the radios' settings; format_version 1). For images, pictures.png shows the first at each
    step. --export writes a table model's symbols.npz: received and sent (burst, slot, symbol), distance_m,
    and each burst's model, burst, snr_db and requested_snr_db.

    A row for items has its scheme (learned, fixed, envelope or capacity), model, the source coder's bits an
    item, the groups sent, lost and failed (by parity), and the codec's measures of the groups that arrived.
    with_lost_nmse and its like count each lost group as the mean item, and are what is plotted. back_off_db
    is how much lower its bursts went out so as not to clip. Its snr_db is requested_snr_db on the simulated
    channel, and else measured_snr_db; both are before the back-off.
    """
    from semcom.cli.link.sweep_kinds import ItemSweep, TableSweep
    from semcom.flowgraphs.link.endpoints import Endpoint
    from semcom.flowgraphs.link.sweeping import Sweeping
    from semcom.io.claims import claiming
    from semcom.link.channel.fading import Fading
    from semcom.link.codecs.codec import open_codec
    from semcom.link.experiments.sweeps import files, study
    from semcom.link.experiments.sweeps.steps import Steps
    from semcom.modem.baseband import SAMPLES_PER_SYMBOL

    simulated = not (to or source)
    impaired = shadowing_db or any(channel.values()) or channel["rician_k_db"] is not None
    require(
        simulated or not impaired, "simulated impairments need the channel block: leave out --to and --from"
    )
    require(source or not (to and export), "--export needs the receiving end: add --from")
    require(shadowing_db > 0 or not channel["shadowing_time_s"], "--shadowing-time needs --shadowing, in dB")
    if channel["continuous_fading"] or channel["shadowing_time_s"]:
        channel["interval_s"] = interval_s
    fading = Fading(rician_k_db=channel["rician_k_db"], profile=channel["profile"])
    varying = ", ".join(
        filter(None, (fading.describe(), f"shadowing {shadowing_db:g} dB" if shadowing_db else ""))
    )
    steps = Steps(steps_db(snr or ("0:20:2" if items else "4:24:2")), full_snr, shadowing_db)
    codecs = [open_codec(model) for model in models]
    for codec in codecs:
        require(
            not codec.waveform.scheduled,
            f"{codec.name} is on the stream waveform, which a sweep does not step: use `link compare`",
        )
        require(
            items or (codec.has_distance and not codec.item_shape),
            f"{codec.name} sends items of your own: give --items",
        )
    target = Endpoint(to, freq, rate, tx_gain, tx_antenna, lo_offset, clock_source) if to else None
    samples = Endpoint(source, freq, rate, rx_gain, rx_antenna, lo_offset, clock_source) if source else None
    rate_hz = Endpoint("", rate=rate).sample_rate_hz
    kind: ItemSweep | TableSweep
    if items:
        require(not export, "--export is for table models: record the bursts with --to FILE")
        learned = study.tensor_codecs(codecs)
        sent, examples, warnings = study.read_items(learned[0], items, fit)
        chosen = study.Study(learned, sent, examples, steps, bursts, per_burst, rival, rates, measure)
        for warning in warnings + (chosen.rival.warnings if chosen.rival else []):
            output.warn(warning)
        kind = ItemSweep(chosen, decoder, simulated, bool(samples and not samples.is_file))
    else:
        require(
            not (fit or rates or measure or rival != "auto"),
            "--fit, --rival, --rival-rate and --measure need --items, and a codec of your own",
        )
        reference = seed, fading, channel["snr_ceiling_db"], rate_hz / SAMPLES_PER_SYMBOL
        kind = TableSweep(models, steps, bursts, per_burst, decoder, export, reference)
    written = [out / name for name in files.NAMES]
    if target and target.is_file:
        written += recording_files(target.name)
    click.get_current_context().with_resource(claiming(written, force, [items, fit, source]))
    tally = kind.tally
    if to or not source:
        kind.prepare()
    flowgraph = Sweeping(tally, target, samples, rate_hz, force, seed, channel)
    with progress(tally.plan.total) as show:
        flowgraph.sweep(show, duration)
    if flowgraph.interrupted and not source:
        raise click.Abort

    record = {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "models": [
            {"name": codec.name, "fingerprint": codec.fingerprint, "decoder": method}
            for codec, method in zip(codecs, kind.methods, strict=True)
        ],
        "plan": {"snrs_db": steps.snrs_db, **kind.counts, "full_snr_db": full_snr},
        **kind.record,
        "shadowing_db": shadowing_db,
        "seed": seed,
        **flowgraph.setup(),
    }
    points = kind.points() if flowgraph.receives else []
    if points:
        record |= {"restarts": tally.counts.restarts, "unplanned": tally.unplanned, "points": points}
    files.write(out, record, kind.symbols())
    if tally.counts.received:
        kind.draw(points, source or "Simulated channel", varying, out)
    elif points:
        output.warn("no burst of the sweep arrived: check the link with `link transmit` and `link receive`")
    for warning in flowgraph.warnings():
        output.warn(warning)
    if tally.unplanned:
        output.warn(
            f"{tally.unplanned:,} bursts are not of this sweep: give both ends the same models and counts"
        )
    if as_json:
        output.print_json(record)
        return
    if points:
        kind.print(points, varying)
    click.echo(f"Wrote {out}")
