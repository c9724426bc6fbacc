"""`link receive`."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import options
from semcom.cli.link.report import print_reception, progress
from semcom.cli.link.targets import claim_outputs, model_files, open_outputs, publishing, recording_files
from semcom.errors import InputError, require
from semcom.io.files import is_stream

#: A limit's parameter -> the figure that it is on.
LIMITS = {
    "max_bler": "bler",
    "max_failure_rate": "failure_rate",
    "max_lost": "lost",
    "max_distortion": "distortion",
    "max_nmse": "nmse",
    "min_psnr": "psnr_db",
    "min_accuracy": "accuracy",
}


JSON_KEYS = """The keys of --json, here and in link simulate:

sent, received, lost: bursts. With no declared total, only holes in the count show as lost.
After Ctrl-C, or in data that ends early, those not yet due are left out.

whole, missing (link receive only): whether the run was observed whole, and how many of its bursts lie
outside the samples, or null if that is not known.

senders: the same figures for each sender, which is a transmitter's run id.

restarts: a count that fell, or a new run id in place of one that is not heard again. A run that was cut
short counts up to the last burst heard of it.

readings, scored, errors: readings in all, those whose truth is known, and the wrong ones.

bler, bler_interval: the share that is wrong, and Wilson's 95% interval. Lost bursts are left out. null
with no truth.

rmse_m, estimator: pooled, against the message sent: of distance_m (most-likely) or estimate_m (mean), as
the model says.

track_rmse_m: against the gaps before rounding, if those are the truth.

snr_db, power_dbfs, noise_dbfs, cfo_hz: means over the bursts.

shared_id: if there are any, the bursts left out because several senders use their id.

other_model, damaged: bursts of another constellation, which are not decoded; bursts cut short.

overflows, clipped: breaks in the samples (null on Soapy); samples at full scale.

oversize: frames of over 16 MiB from a tcp:// source.

published, unheard: with -o tcp://: the messages in all, and those that had no subscriber.

emulation: with --emulate-distance: offset_db, and bands of requested and achieved SNR.

passed: with --max-failure-rate (wrong and lost readings over those sent, given as
with_lost.failure_rate), --max-bler, --max-lost or a limit on the distortion. A miss, receiving
nothing, or a run that is not whole exits with 1."""


@click.command(epilog=JSON_KEYS)
@click.argument("source")
@click.option("--model", help="A shipped name or a model folder.  [default: a recording's own, or robust]")
@output.decoder_option
@output.budget_option
@options.track_options
@click.option(
    "-o",
    "--out",
    "targets",
    multiple=True,
    metavar="TO",
    help="x.csv, x.jsonl, x.npy, a folder of pictures, - for JSON lines, or tcp://HOST:PORT. Repeatable.",
)
@click.option("--record", type=output.PATH, metavar="X.sigmf-meta", help="Record the samples too.")
@click.option("--truth", metavar="ITEMS", help="What the transmitter sends: drive:test, or its source.")
@options.gap_options
@options.emulation_options
@options.tuning_options
@options.front_end_options
@options.recording_options
@options.duration_option
@click.option(
    "--max-failure-rate",
    type=click.FloatRange(0, 1),
    help="Exit with status 1 above this share of readings that are wrong or lost.",
)
@click.option(
    "--max-bler", type=click.FloatRange(0, 1), help="Likewise for the BLER, which leaves losses out."
)
@click.option("--max-lost", type=click.IntRange(0), help="Exit with status 1 above this many lost bursts.")
@click.option(
    "--max-distortion",
    type=float,
    help="Likewise for the model's own measure, else its NMSE or RMSE. Lost items count here and below.",
)
@click.option("--max-nmse", type=click.FloatRange(0), help="Exit with status 1 above this NMSE.")
@click.option("--min-psnr", type=float, metavar="DB", help="Exit with status 1 below this PSNR.")
@click.option("--min-accuracy", type=click.FloatRange(0, 1), help="Exit with status 1 below this accuracy.")
@click.option("--junit", type=output.PATH, metavar="X.xml", help="Write the verdict as JUnit XML.")
@output.force_option
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="The transmitter's, for --truth drive:follow."
)
@output.json_option
def receive(
    source: str,
    model: str | None,
    decoder: str | None,
    budget: str | None,
    track: bool,
    interval: float,
    targets: tuple[str, ...],
    record: Path | None,
    truth: str | None,
    column: str | None,
    origin: tuple[float, float] | None,
    unit: str,
    per_burst: int,
    total: int | None,
    emulate_distance: bool,
    full_snr: float,
    duration: float | None,
    junit: Path | None,
    force: bool,
    seed: int,
    as_json: bool,
    **settings: Any,
) -> None:
    """Turn samples into readings, and score them where the truth is known.

    SOURCE is a recording (SigMF, WAV, File Meta Sink or raw IQ), usrp:ARGS, soapy:ARGS or tcp://HOST:PORT.
    A live source runs until Ctrl-C, --duration, or the last burst of --total.
    """
    from semcom.flowgraphs.link import endpoints
    from semcom.flowgraphs.link.receiving import Receiving
    from semcom.flowgraphs.link.simulation import SampleChains
    from semcom.link.budget import LinkBudget
    from semcom.link.channel.emulation import Achievement, Emulation
    from semcom.link.codecs.codec import open_codec
    from semcom.link.diagnosis import diagnose
    from semcom.link.recorded_model import model_for, waveform_warning
    from semcom.link.scoring import limits
    from semcom.link.scoring.truth import AnnotatedTruth, GivenTruth, Truth, annotated_total
    from semcom.link.sources.source import Request
    from semcom.link.traces import open_bursts
    from semcom.recording.journal import UNFINISHED

    given = {name: limit for name in LIMITS if (limit := settings.pop(name)) is not None}
    gated = {LIMITS[name]: limit for name, limit in given.items()}
    require(gated or not junit, "--junit reports on limits: add --max-failure-rate or --max-distortion")
    require(not (as_json and "-" in targets), "--json and -o - both use standard output: choose one")
    unfinished = dict.fromkeys(gated, "the run did not reach its verdict")
    if junit and force and limits.is_junit(junit):  # whatever fails from here on, no earlier pass is left
        limits.write_junit(junit, source, unfinished, "")
    endpoint = endpoints.Endpoint(source, **settings)
    asked = open_codec(model) if model else None
    samples = endpoint.open_source(duration is not None, asked)
    recording = samples.recording if endpoint.is_file else None
    for text in recording.warnings if recording else ():
        output.warn(text)
    model = model_for(model, recording)
    codec = asked or open_codec(model)
    link = LinkBudget.named(budget) if budget else codec.budget
    figures = {"lost", *codec.measure.summary(None)}
    figures |= {"failure_rate"} if "bler" in figures else set()
    for name in given:
        require(
            limits.figure_for(LIMITS[name], figures),
            f"--{name.replace('_', '-')} limits a figure that {codec.name} lacks: use --max-distortion",
        )
    require(not emulate_distance or codec.has_distance, f"{codec.name}'s items name no distance to emulate")
    require(not track or codec.track_columns, f"{codec.name} has no tracker: leave --track out")
    known = Truth(total)
    if recording and not truth and (named := recording.info.get("semcom:truth")):
        truth = str(named if str(named).startswith("drive:") else recording.path.parent / str(named))
    if truth:
        bursts = open_bursts(truth, codec, Request(column, unit, total, per_burst, seed, origin), output.warn)
        if recording and not bursts.total:
            bursts = bursts._replace(total=annotated_total(recording))
        known = GivenTruth(codec, bursts)
    elif recording and any(each.burst is not None for each in recording.annotations):
        known = AnnotatedTruth(codec, recording.annotations, bool(recording.info.get(UNFINISHED)), total)
    require(
        known.knows_items or not (gated.keys() - {"lost"} or emulate_distance),
        f"{source} does not say which distances or items were sent: add --truth",
    )
    tracking = interval if track else None
    flowgraph = Receiving(
        SampleChains([[samples]], samples.sample_rate_hz), codec, tracking, decoder, link, known
    )
    if gated.keys() - {"bler", "lost"}:
        flowgraph.count_losses()
    achievement = Achievement(Emulation(link, full_snr)) if emulate_distance else None
    if achievement:
        flowgraph.pipeline.observers.append(achievement.add)
    inputs = [source, truth, budget, *model_files(model)]
    if recording:
        inputs += [recording.data.path, *recording_files(recording.path)]
    click.get_current_context().with_resource(claim_outputs(codec, targets, record, [junit], force, inputs))
    if record:
        notes = {"source": endpoints.describe(endpoint, samples), **given}
        metadata = {f"semcom:{key}": value for key, value in notes.items()}
        flowgraph.record(record, endpoint.freq, force, metadata)

    with ExitStack() as stack:
        publishers = open_outputs(stack, flowgraph, targets, live=not recording, force=force)
        if junit and not is_stream(junit):
            limits.write_junit(junit, source, unfinished, "")
        show = stack.enter_context(progress(known.total))

        def done() -> bool:
            show(flowgraph.received, **flowgraph.status())
            if flowgraph.radio_stalled():
                output.warn(f"no samples come from {source}: check its connection, and the outputs")
            return not recording and duration is None and flowgraph.score.counts.reached(known.total)

        try:
            flowgraph.receive(done, duration)
        except Exception:
            if not recording and flowgraph.received:  # a live run cannot be repeated: keep its readings
                stack.close()
            raise
        if recording and flowgraph.interrupted:
            raise flowgraph.interruption
        mismatch = waveform_warning(codec, recording)
        if (
            recording
            and not (gated or flowgraph.received)
            and (others := flowgraph.pipeline.others_warning() or mismatch)
        ):
            raise InputError(others)

    summary = flowgraph.summary() | {"source": endpoints.describe(endpoint, samples)}
    shortfall = flowgraph.shortfall()
    summary |= {"whole": not shortfall, "missing": shortfall.bursts if shortfall else 0}
    if achievement:
        summary["emulation"] = achievement.summary()
    if publishers:
        summary |= publishing(publishers)
    for text in filter(None, [*flowgraph.warnings(), limits.unseen_losses(summary, gated)]):
        output.warn(text)
    if not (summary["received"] or summary["other_model"]):
        cause = mismatch
        if recording and not cause:
            cause = diagnose(recording, samples.symbol_rate_hz, endpoint.freq, codec)
        cause = cause or (
            "check the frequency, the sample rate and the symbol rate, "
            f"and that the sender's model has the {codec.waveform.name} waveform"
        )
        output.warn(f"no burst was found: {cause}")
    verdicts = limits.check(summary, gated, shortfall)
    misses = list(dict.fromkeys(filter(None, verdicts.values())))
    if junit:
        limits.write_junit(junit, source, verdicts, json.dumps(summary))
    if as_json:
        output.print_json(summary | ({"passed": not misses} if gated else {}))
    else:
        print_reception(summary, err="-" in targets)
    if misses:
        click.echo(f"gr-semcom: {source} misses its limits: {'; '.join(misses)}", err=True)
        sys.exit(1)
