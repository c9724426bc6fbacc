"""`link transmit`."""

import math
from contextlib import closing
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import options
from semcom.cli.link.report import describe_reports, progress
from semcom.collector import short_pauses


@click.command()
@click.argument("gaps")
@click.option(
    "--to", required=True, metavar="TARGET", help="x.sigmf-meta, usrp:ARGS, soapy:ARGS or tcp://HOST:PORT."
)
@options.source_options
@output.model_option
@click.option(
    "--interval",
    type=float,
    default=0.0,
    metavar="S",
    help="Seconds between readings; 0 for no pause, or on the stream for a timed file's own, else 0.1.",
)
@click.option(
    "--sender",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="This sender's id.  [default: a new one, or for a recording the seed]",
)
@click.option("--continuous", is_flag=True, help="Keep a USRP on between bursts, sending zeros.")
@click.option("--level", type=float, default=-14.0, metavar="DBFS", help="Mean power of a burst.")
@click.option(
    "--reports-from",
    metavar="tcp://HOST:PORT",
    help="A receiver's --report-to, whose SNR the encoder is told.",
)
@options.report_delay_option("Hold each report back for so long.  [default: 0]")
@options.tuning_options
@options.front_end_options()
@options.emulation_options
@output.budget_option
@click.option(
    "--format", "--datatype", "datatype", help="A recording's samples, such as ci16_le.  [default: cf32_le]"
)
@options.duration_option
@output.force_option
@click.option("--seed", type=click.IntRange(0), help="Seed of a drive, and a recording's sender id.")
@output.json_option
@short_pauses()
def transmit(
    gaps: str,
    to: str,
    amount: options.Amount,
    model: str,
    interval: float,
    sender: int | None,
    continuous: bool,
    level: float,
    reports_from: str | None,
    report_delay_s: float | None,
    emulate_distance: bool,
    full_snr: float,
    budget: str | None,
    duration: float | None,
    force: bool,
    seed: int | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Send gaps to a radio, a socket or a recording.

    GAPS is a gap file, drive:sweep, drive:follow, drive:test (which a receiver can score itself on),
    - for standard input, or tcp://HOST:PORT for a ZeroMQ publisher. With --model position, a file is a
    table with x,y or lat,lon, an NMEA log or an .npy. With --model dot11, it holds frames as .jsonl or .pcap.
    Your own model's items may be an .npy file, a table, a WAV file, pictures or a video.

    A row with no value and a hole in a file's times keep their place. So does a position outside the
    model's area, which is not sent and counts under clamped. A recording of a file or a drive holds
    --duration seconds of samples.

    --json gives run, sender, sent, readings, clamped, skipped, dropped, bandwidth_hz and target, with delay_s
    on a radio, underflows and late on a USRP, capped under emulation, and reports, as in `link simulate`,
    for an encoder that adapts.
    """
    from semcom.errors import require
    from semcom.flowgraphs.link import endpoints
    from semcom.flowgraphs.link.returning import ReportFeed
    from semcom.flowgraphs.link.transmitting import Transmitter, Transmitting
    from semcom.link.codecs.codec import open_codec
    from semcom.link.reports import summarise
    from semcom.link.sources.drives import TEST_SEQUENCE
    from semcom.link.sources.feeds import Feed, is_feed
    from semcom.link.sources.source import Trace
    from semcom.link.traces import open_trace

    codec, live = open_codec(model), is_feed(gaps)
    per_burst, total = amount.per_burst, amount.total
    endpoint = endpoints.Endpoint(to, **settings).carrying(codec)
    require(
        not (live and amount.column),
        "live gaps are one number a line, with no columns: give the file's name instead",
    )
    require(
        not (emulate_distance and per_burst > 1 and gaps.lower() == TEST_SEQUENCE),
        "a burst has one SNR and the test sequence has all distances: emulate it with --per-burst 1",
    )
    require(reports_from or report_delay_s is None, "--report-delay needs reports: add --reports-from")
    if reports_from and not codec.adapts:
        output.warn(f"the encoder of {codec.name} takes no SNR, so reports change nothing")
    source: Feed | Trace
    request = amount.request(seed or 0, interval, sender)
    if live:
        source = codec.source.feed(gaps, request, output.warn)
    else:
        source = open_trace(gaps, codec, request)
        codec = codec.sized_for(source.items)
        for note in source.notes:
            output.warn(note)
        if codec.waveform.scheduled:
            interval = interval or float(f"{source.interval_s:.3g}")
    # A recording's time is its samples, and a radio's clock is better than the host's.
    if endpoint.is_radio:
        fills = continuous or not live or codec.waveform.scheduled
    else:
        fills = endpoint.is_file and not live
    if sender is None and seed is not None and endpoint.is_file:  # on the air, senders may share a seed
        sender = seed % 65536
    transmitter = Transmitter(
        codec,
        per_burst,
        "message" if live else "stream",
        endpoint.sample_rate_hz,
        interval,
        fills,
        level,
        emulate_distance,
        full_snr,
        budget or "",
        run=-1 if sender is None else sender,
        report_delay_s=report_delay_s or 0.0,
    )
    reports = ReportFeed(transmitter.reports, reports_from) if reports_from else None
    if reports:
        click.get_current_context().with_resource(closing(reports))
    if duration and endpoint.is_file and not live and math.isfinite(duration):
        transmitter.end_sample, duration = round(duration * endpoint.sample_rate_hz), None
    target = endpoint.open_target(continuous, force)
    flowgraph = Transmitting(source, transmitter, target, per_burst, total)
    with progress(total if isinstance(source, Feed) else -(-len(source.items) // per_burst)) as show:
        flowgraph.transmit(lambda sent: show(sent, **endpoints.losses(target)), duration)

    counts = transmitter.sender
    warnings = [text for topic, text in counts.warnings().items() if topic in ("clamped", "withheld")]
    if isinstance(source, Feed):
        require(
            flowgraph.sent or counts.clamped or flowgraph.stopping,
            source.warning() or f"no {source.noun}s arrived: send one a line",
        )
        warnings += filter(None, [source.warning()])
    elif source.skipped:
        warnings.append(f"skipped {source.skipped:,} empty cells")
    if reports:
        warnings += filter(None, [reports.warning()])
    late = endpoints.losses(target).get("late")
    if late:
        warnings.append(
            f"{late:,} bursts missed their time and were not sent: lower --rate, or free the host"
        )
    for text in warnings:
        output.warn(text)
    summary = {
        "model": codec.name,
        "run": transmitter.framer.run,
        "sender": transmitter.framer.run,
        "sent": flowgraph.sent,
        "readings": flowgraph.readings,
        "clamped": counts.clamped,
        "skipped": source.skipped,
        "dropped": counts.dropped,
        **({"capped": flowgraph.capped} if emulate_distance else {}),
        **({"reports": summarise([transmitter.reports])} if codec.adapts else {}),
        **endpoints.losses(target),
        **endpoints.delay(target),
        "bandwidth_hz": transmitter.bandwidth_hz,
        **flowgraph.meter.figures(),
        "target": endpoints.describe(endpoint, target),
    }
    if as_json:
        output.print_json(summary)
    else:
        _print(summary)
    if flowgraph.interrupted and not live:
        raise click.Abort
    require(not getattr(target, "gave_up", False), f"{to} stalled before the end: check its connection")


def _print(summary: dict[str, Any]) -> None:
    from semcom.link.channel import spectrum

    rows = [
        ("Model", "{model}, run {run}".format_map(summary)),
        ("Sent", "{sent:,} bursts with {readings:,} readings, to {target[device]}".format_map(summary)),
        ("Bandwidth", f"{summary['bandwidth_hz'] / 1e3:,.5g} kHz"),
        *describe_reports(summary),
        *spectrum.describe(summary),
    ]
    if "capped" in summary:
        rows.append(("Capped", f"{summary['capped']:,} bursts asked for more than --full-snr and got that"))
    if summary["dropped"]:
        rows.append(("Dropped", f"{summary['dropped']:,} bursts came faster than the link carries them"))
    if "underflows" in summary:
        rows.append(("Underflows", f"{summary['underflows']:,}"))
    if "delay_s" in summary:
        rows.append(("Radio's delay", f"up to {summary['delay_s'] * 1e3:,.0f} ms"))
    output.print_table(rows)
