"""`link receive`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output
from semcom.cli.link import options
from semcom.cli.link.gate import Gate, gate_options
from semcom.cli.link.report import print_reception, progress
from semcom.cli.link.targets import (
    claim_outputs,
    model_files,
    open_outputs,
    publishing,
    recording_files,
    sound_for,
)
from semcom.collector import short_pauses
from semcom.errors import InputError, require
from semcom.io.files import is_stream
from semcom.link.scoring import limits

if TYPE_CHECKING:
    from semcom.flowgraphs.link.receiving import Receiving
    from semcom.link.codecs.codec import Codec
    from semcom.link.scoring.truth import Truth
    from semcom.link.sources.source import Request
    from semcom.recording import Recording


USUAL_CAUSES = (
    "check the frequency, the sample rate and the symbol rate, "
    "and that the sender's model has the {} waveform"
)

JSON_KEYS = """The keys of --json, here and in link simulate:

sent, received, lost: bursts. With no declared total, only holes in the count show as lost.
After Ctrl-C, or in data that ends early, those not yet due are left out.

whole, missing (link receive only): whether the run was observed whole, and how many of its bursts lie
outside the samples, or null if that is not known.

partial, lost_parts: if there are any, the long items that were decoded with some of their bursts missing, and
those bursts. They count as received, and --max-lost counts them as lost.

symbols_per_item: the mean of those received, with any note, if a model's items differ in length.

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

failed, strays: with a model that checks its bursts, as dot11 does: those that failed the check and gave no
reading; right ones that the truth does not hold, which are written and not scored.

overflows, clipped: breaks in the samples (null on Soapy); samples at full scale.

oversize: frames of over 16 MiB from a tcp:// source.

published, unheard: with -o tcp://: the messages in all, and those that had no subscriber.

reports (link simulate, with an encoder that adapts): their delay_s, how many were taken, and the bursts that
were encoded with one (told) and without (untold).

emulation: with --emulate-distance: offset_db, and bands of requested and achieved SNR.

passed: with --max-failure-rate (wrong and lost readings over those sent, given as
with_lost.failure_rate), --max-bler, --max-lost or a limit on the distortion. A miss, receiving
nothing, or a run that is not whole exits with 1."""


@click.command(epilog=JSON_KEYS)
@click.argument("source")
@click.option("--model", help=f"{output.MODEL_HELP}  [default: a recording's own, or robust]")
@output.decoder_option
@output.budget_option
@options.track_options
@click.option(
    "-o",
    "--out",
    "targets",
    multiple=True,
    metavar="TO",
    help="x.csv, x.jsonl, x.npy, x.wav, a folder of pictures, a type of the model's own such as x.pcap, "
    "- for JSON lines, or tcp://HOST:PORT. Repeatable.",
)
@options.sound_option
@click.option("--record", type=output.PATH, metavar="X.sigmf-meta", help="Record the samples too.")
@click.option(
    "--report-to", metavar="tcp://HOST:PORT", help="Publish each burst's SNR here, for its transmitter."
)
@click.option("--truth", metavar="ITEMS", help="What the transmitter sends: drive:test, or its source.")
@options.source_options
@options.emulation_options
@options.tuning_options
@options.front_end_options()
@options.recording_options
@options.duration_option
@gate_options
@output.force_option
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="The transmitter's, for --truth drive:follow."
)
@output.json_option
@short_pauses()
def receive(
    source: str,
    model: str | None,
    decoder: str | None,
    budget: str | None,
    track: bool,
    interval: float,
    targets: tuple[str, ...],
    sound: dict[str, int],
    record: Path | None,
    report_to: str | None,
    truth: str | None,
    amount: options.Amount,
    emulate_distance: bool,
    full_snr: float,
    duration: float | None,
    gate: Gate,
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
    from semcom.flowgraphs.link.returning import publishing_reports
    from semcom.flowgraphs.link.simulation import SampleChains
    from semcom.link.budget import LinkBudget
    from semcom.link.channel.emulation import Achievement, Emulation
    from semcom.link.codecs.codec import open_codec
    from semcom.link.recorded_model import model_for
    from semcom.recording.playback import waveform_in

    require(not (as_json and "-" in targets), "--json and -o - both use standard output: choose one")
    if gate.junit and force and limits.is_junit(gate.junit):
        gate.fail_until_judged(source)

    endpoint = endpoints.Endpoint(source, **settings)
    asked = open_codec(model) if model else None
    samples = endpoint.open_source(duration is not None, asked)
    recording = samples.recording if endpoint.is_file else None
    for text in recording.warnings if recording else ():
        output.warn(text)
    model = model_for(model, recording)
    codec = asked or open_codec(model)
    lowest_db = waveform_in(recording).min_snr_db if recording and _same_waveform(recording, codec) else None
    if lowest_db is not None:  # a sweep may have sent at a lower setting than the model's own
        codec.waveform = codec.waveform.down_to(lowest_db)
    link = LinkBudget.named(budget) if budget else codec.budget
    gate.require_figures_of(codec)
    require(not emulate_distance or codec.has_distance, f"{codec.name}'s items name no distance to emulate")
    require(not track or codec.track_columns, f"{codec.name} has no tracker: leave --track out")
    truth = truth or _truth_named_in(recording)
    known = _open_truth(truth, codec, amount.request(seed), recording)
    require(
        known.knows_items or not (gate.figures.keys() - {"lost"} or emulate_distance),
        f"{source} does not say which distances or items were sent: add --truth",
    )

    chains = SampleChains([[samples]], samples.sample_rate_hz)
    flowgraph = Receiving(chains, codec, interval if track else None, decoder, link, known)
    if gate.figures.keys() - {"bler", "lost"}:
        flowgraph.count_losses()
    achievement = Achievement(Emulation(link, full_snr)) if emulate_distance else None
    if achievement:
        flowgraph.pipeline.observers.append(achievement.add)
    inputs = [source, truth, budget, *model_files(model)]
    if recording:
        inputs += [recording.data.path, *recording_files(recording.path)]
    click.get_current_context().with_resource(
        claim_outputs(codec, targets, record, [gate.junit], force, inputs)
    )
    played = sound_for(targets, sound, truth, recording.info if recording else {})
    if record:
        notes = {"source": endpoints.describe(endpoint, samples), **gate.given}
        flowgraph.record(
            record, endpoint.freq, force, {f"semcom:{key}": value for key, value in notes.items()}
        )

    with ExitStack() as outputs:
        if report_to:
            outputs.enter_context(publishing_reports(flowgraph.receiver, report_to))
        publishers = open_outputs(outputs, flowgraph, targets, live=not recording, force=force, sound=played)
        if gate.junit and not is_stream(gate.junit):
            gate.fail_until_judged(source)
        _listen(flowgraph, source, not recording, duration, outputs)
        if recording and not gate.given:
            _refuse_another_model(flowgraph, recording)

    summary = flowgraph.summary() | {"source": endpoints.describe(endpoint, samples)}
    shortfall = flowgraph.shortfall()
    summary |= {"whole": not shortfall, "missing": shortfall.bursts if shortfall else 0}
    if achievement:
        summary["emulation"] = achievement.summary()
    if publishers:
        summary |= publishing(publishers)
    for text in filter(None, [*flowgraph.warnings(), limits.unseen_losses(summary, gate.figures)]):
        output.warn(text)
    found = (summary.get(key) for key in ("received", "other_model", "failed", "strays"))
    if not (any(found) or flowgraph.pipeline.miscounted):
        cause = _cause_in(recording, samples.symbol_rate_hz, endpoint.freq, codec) if recording else None
        output.warn(f"no burst was found: {cause or USUAL_CAUSES.format(codec.waveform.name)}")
    _conclude(
        source,
        codec,
        summary,
        gate.judge(source, summary, shortfall) if gate.given else None,
        as_json,
        "-" in targets,
    )


def _truth_named_in(recording: "Recording | None") -> str | None:
    """The drive or the file that a recording says was sent."""
    if not recording or not recording.info.get("semcom:truth"):
        return None
    name = str(recording.info["semcom:truth"])
    return name if name.startswith("drive:") else str(recording.path.parent / name)


def _open_truth(
    name: str | None, codec: "Codec", request: "Request", recording: "Recording | None"
) -> "Truth":
    """The source of this name, or else a recording's annotations, or else only the count of bursts."""
    from semcom.link.scoring.truth import AnnotatedTruth, GivenTruth, Truth, annotated_total
    from semcom.link.traces import open_bursts
    from semcom.recording.journal import UNFINISHED

    if name:
        bursts = open_bursts(name, codec, request, output.warn)
        if recording and not bursts.total:
            bursts = bursts._replace(total=annotated_total(recording))
        return GivenTruth(codec, bursts)
    if recording and any(each.burst is not None for each in recording.annotations):
        return AnnotatedTruth(
            codec, recording.annotations, bool(recording.info.get(UNFINISHED)), request.bursts
        )
    return Truth(request.bursts)


def _listen(
    flowgraph: "Receiving", source: str, live: bool, duration_s: float | None, outputs: ExitStack
) -> None:
    """Runs the flowgraph to its end, with a progress bar."""
    total = flowgraph.score.truth.total
    show = outputs.enter_context(progress(total))

    def done() -> bool:
        show(flowgraph.received, **flowgraph.status())
        if flowgraph.radio_stalled():
            output.warn(f"no samples come from {source}: check its connection, and the outputs")
        return live and duration_s is None and flowgraph.score.counts.reached(flowgraph.score.truth.due)

    try:
        flowgraph.receive(done, duration_s)
    except Exception:
        if live and flowgraph.received:  # a live run cannot be repeated: keep its readings
            outputs.close()
        raise
    if flowgraph.interrupted and not live:
        raise flowgraph.interruption


def _refuse_another_model(flowgraph: "Receiving", recording: "Recording") -> None:
    """A replay that gave nothing, being of another model or waveform, is bad input."""
    from semcom.link.recorded_model import waveform_warning

    cause = flowgraph.pipeline.others_warning() or waveform_warning(flowgraph.codec, recording)
    if cause and not flowgraph.received:
        raise InputError(cause)


def _same_waveform(recording: "Recording", codec: "Codec") -> bool:
    return bool(recording.info.get("semcom:waveform") == codec.waveform.name)


def _cause_in(
    recording: "Recording", symbol_rate_hz: float, freq_hz: float | None, codec: "Codec"
) -> str | None:
    """Why a recording gave no burst, if it shows that."""
    from semcom.link.diagnosis import diagnose
    from semcom.link.recorded_model import waveform_warning

    return waveform_warning(codec, recording) or diagnose(recording, symbol_rate_hz, freq_hz, codec)


def _conclude(
    source: str, codec: "Codec", summary: dict[str, Any], misses: list[str] | None, as_json: bool, err: bool
) -> None:
    """Prints the summary, and exits with 1 if there are `misses`. They are None if there was no limit."""
    if as_json:
        output.print_json(summary if misses is None else summary | {"passed": not misses})
    else:
        print_reception(summary, codec.measure, err)
    if misses:
        click.echo(f"gr-semcom: {source} misses its limits: {'; '.join(misses)}", err=True)
        sys.exit(1)
