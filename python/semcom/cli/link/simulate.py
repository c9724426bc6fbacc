"""`link simulate`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from semcom.cli import output
from semcom.cli.link import channel_options, options
from semcom.cli.link.report import print_reception, progress
from semcom.cli.link.targets import claim_outputs, model_files, open_outputs, sound_for

MAX_PANELS = 12  # of a plot that has one for each sender


@click.command()
@click.argument("gaps", metavar="SOURCE")
@click.option(
    "--column",
    "columns",
    multiple=True,
    help="The gap file's column, by name or number. Repeat it for more senders.",
)
@options.amount_options
@click.option(
    "--senders", type=click.IntRange(1, 256), default=1, help="So many send each column, or a drive."
)
@click.option("--add", "add_m", type=float, default=0.0, metavar="M", help="Metres added to each gap.")
@output.model_option
@output.decoder_option
@output.budget_option
@options.snr_option
@click.option(
    "--distance",
    "distance_m",
    type=float,
    metavar="M",
    help="Of every sender.  [default: what its items say, or 50]",
)
@click.option(
    "--rate",
    "--sample-rate",
    "sample_rate_hz",
    type=options.Hertz(),
    help="Samples a second.  [default: 1M; 20M for dot11]",
)
@channel_options.channel_options
@channel_options.equal_peak_option
@options.track_options
@options.report_delay_option(
    "The receiver's SNR reaches the encoder so long after each burst.  [default: never]"
)
@click.option(
    "-o",
    "--out",
    metavar="TO",
    help="x.npy, x.wav, x.csv, x.jsonl, or a folder: for pictures, or for readings.csv and drive.png or "
    "items.npy.",
)
@options.sound_option
@click.option("--record", type=output.PATH, metavar="X.sigmf-meta", help="Record the received samples.")
@output.force_option
@output.seed_option
@output.json_option
def simulate(
    gaps: str,
    columns: tuple[str, ...],
    senders: int,
    amount: options.Amount,
    add_m: float,
    model: str,
    decoder: str | None,
    budget: str | None,
    snr_db: float | None,
    distance_m: float | None,
    track: bool,
    interval: float,
    out: str | None,
    sound: dict[str, int],
    record: Path | None,
    force: bool,
    seed: int,
    as_json: bool,
    **channel: Any,
) -> None:
    """Send items through transmitter, distance channel and receiver.

    SOURCE is a table, an .npy or WAV file, pictures, a video, drive:sweep, drive:follow or drive:test.
    Several senders share one channel, each with its own offsets within --cfo and --ppm.
    With --model position, a table has x,y or lat,lon, or is an NMEA log, and each of its users is a sender.
    """
    from semcom.errors import require
    from semcom.flowgraphs.link.receiving import Receiving
    from semcom.flowgraphs.link.simulation import simulated_link
    from semcom.link.budget import LinkBudget
    from semcom.link.codecs.codec import open_codec
    from semcom.link.reports import summarise
    from semcom.link.sinks.history import History
    from semcom.link.sinks.items import names_folder
    from semcom.link.sound import sound_metadata
    from semcom.link.traces import open_trace

    require(abs(add_m) <= 1e6, "--add takes at most 1,000 km")
    require(not (as_json and out == "-"), "--json and -o - both use standard output: choose one")
    codec = open_codec(model)
    channel["sample_rate_hz"] = channel["sample_rate_hz"] or codec.usual_sample_rate_hz
    link = LinkBudget.named(budget) if budget else codec.budget
    require(not track or codec.track_columns, f"{codec.name} has no tracker: leave --track out")
    if snr_db is not None:
        require(
            not budget and distance_m is None, "--snr takes the place of --budget and --distance: give one"
        )
        link = LinkBudget(snr_db, exponent=0.0, shadowing_db=0.0)
        if codec.waveform.min_snr_db is not None and snr_db < codec.waveform.min_snr_db:
            output.warn(
                f"{codec.name}'s bursts are set to be found from {codec.waveform.min_snr_db:g} dB up, so "
                "expect losses: lower `min_snr_db` in its card.json, or use `link sweep`, which sets it"
            )
    if channel["report_delay_s"] is not None and not codec.adapts:
        output.warn(f"the encoder of {codec.name} takes no SNR, so reports change nothing")
    if distance_m is not None:
        channel |= {"distance_m": distance_m, "follow_tags": False}
    given = click.get_current_context().get_parameter_source("interval") is not ParameterSource.DEFAULT
    request, per_burst = amount.request(seed, interval if given else 0.0), amount.per_burst
    users = {} if columns or senders > 1 else codec.source.senders(gaps, request)
    require(interval > 0 or not users, "several users need an --interval above 0")
    traces = list(users.values()) or [
        open_trace(gaps, codec, replace(request, column=column, seed=seed + index))
        for index, column in enumerate((columns or (None,)) * senders)
    ]
    codec = codec.sized_for(traces[0].items)
    if not given and traces[0].interval_s and codec.waveform.scheduled:
        interval = float(f"{traces[0].interval_s:.3g}")
    traces = [replace(each, items=each.items + add_m) if add_m else each for each in traces]
    for note in dict.fromkeys(note for each in traces for note in each.notes):
        output.warn(note)
    channel["senders"] = list(users)
    air = simulated_link(codec, [each.items for each in traces], link, seed, per_burst, interval, **channel)
    flowgraph = Receiving(air, codec, interval if track else None, decoder, link)
    targets, axes, histories = [out] if out else [], codec.sink.axes, {}
    plot = Path(out, "drive.png") if out and names_folder(out) and axes else None
    inputs = [gaps, budget, channel["hardware"], channel["impulse_responses"], *model_files(model)]
    click.get_current_context().with_resource(claim_outputs(codec, targets, record, [plot], force, inputs))
    played = sound_for(targets, sound, gaps, {})
    if record:
        about = {"core:description": f"Simulated: {link.describe()}", **sound_metadata(traces[0].sound)}
        flowgraph.record(record, None, force, about)
    with ExitStack() as stack:
        open_outputs(stack, flowgraph, targets, live=False, force=force, sound=played)
        if plot:
            plotted = MAX_PANELS if len(axes) == 1 else None
            for trace, transmitter in zip(traces, flowgraph.transmitters[:plotted], strict=False):
                sender = transmitter.framer.run
                name = f"{codec.name}, sender {sender}" if len(traces) > 1 else codec.name
                histories[name] = History(trace.items, axes, per_burst, sender)
                flowgraph.listen(histories[name].add)
        show = stack.enter_context(progress(sum(-(-len(each.items) // per_burst) for each in traces)))
        flowgraph.receive(lambda: show(flowgraph.received))
        if flowgraph.interrupted:
            raise flowgraph.interruption
    if plot:
        from semcom.plots import drive, plane, style

        style.save(drive.readings(histories) if len(axes) == 1 else plane.readings(histories), plot)

    clamped = sum(each.sender.clamped for each in flowgraph.transmitters)
    skipped = sum(each.skipped for each in traces)
    if skipped:
        output.warn(f"skipped {skipped:,} empty cells")
    if clamped:
        output.warn(codec.outside_warning(clamped))
    for text in flowgraph.warnings():
        output.warn(text)
    counts: dict[str, Any] = {"clamped": clamped, "skipped": skipped, "seed": seed}
    if codec.adapts:
        counts["reports"] = summarise([each.reports for each in flowgraph.transmitters])
    if as_json:
        output.print_json(flowgraph.summary() | counts)
    else:
        print_reception(flowgraph.summary() | counts, flowgraph.codec.measure, err=out == "-")
