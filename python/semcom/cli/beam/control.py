"""`beam control`."""

import json
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.beam.array_options import ARRAYS, array_options
from semcom.cli.beam.options import PREDICTIONS_ADDRESS, latency_option, sequence_option
from semcom.cli.link import options as link_options
from semcom.cli.link.targets import publishing
from semcom.collector import short_pauses

REFUSALS = {
    "malformed": "Malformed",
    "out_of_range": "Beams out of range",
    "other_codebook": "For another codebook",
    "other_user": "For other users",
    "failed_probes": "Failed probes",
}


LOG_KEYS = """The keys of each line of --log:

version, time_s, user: 1; Unix time, or the street's or the request's; the user's name as text.

beam, state: the beam chosen, for when the latency has passed; predicted, tracking, sweep or open loop.

probes, powers: the beams probed, in order, and what each measured (null if it failed).

predicted, cameras, warning: the first beam of this slot's prediction; whether it used cameras; whether a
warning stands.

accuracy, position_accuracy, fallback: the share of slots of late in which the predictions named the beam that
the probes found; the same for position alone; whether that steers in place of the cameras.

frame, sample, in_force, rate, oracle_rate, outage: simulated only. Rates are in bit/s/Hz, and rate is that
of the beam in force, net of probes."""


@click.command(epilog=LOG_KEYS)
@click.option(
    "--from",
    "--predictions",
    "address",
    default=PREDICTIONS_ADDRESS,
    metavar="ADDRESS",
    help="The predictor's.",
)
@click.option("--bind", is_flag=True, help="Listen at that address, for predictors that connect.")
@click.option("--pull", is_flag=True, help="They send from a PUSH socket, not a PUB.")
@click.option("--lockstep", is_flag=True, help="Run a slot for each request from a REQ socket, on its time.")
@click.option("--array", default="none", metavar="ARRAY", help=f"{ARRAYS}; none steers nothing.")
@click.option("--model", help="The predictor's model: it tells how the beams overlap, and is checked to fit.")
@click.option("--user", help="The one user to serve.  [default: all, in turns]")
@click.option("--probes", type=float, default=3.0, help="Probes a slot, on average at most.")
@click.option(
    "--hysteresis", type=float, default=0.0, metavar="DB", help="By which a new beam must be stronger."
)
@click.option("--slot", type=float, default=0.05, metavar="S", help="The length of a slot.")
@click.option(
    "--timeout", type=float, default=0.25, metavar="S", help="Sweep after this long with no prediction."
)
@latency_option(
    "Seconds until a chosen beam is in force, beyond what is measured here. 0 takes the predictions'.", 0.0
)
@click.option("--warnings", metavar="ADDRESS", help="Publish blockage warnings here.")
@click.option("--warn-above", type=float, default=0.5, metavar="P", help="The probability that raises one.")
@click.option("--warn-within", type=float, default=0.5, metavar="S", help="How far ahead they look.")
@click.option("--log", metavar="FILE", help="A line of JSON for each slot; - for standard output.")
@sequence_option("Of a simulated array's dataset.")
@click.option("--telemetry", is_flag=True, help="At the end, send the link's bursts on the simulated beams.")
@array_options
@link_options.duration_option
@output.force_option
@output.seed_option
@output.json_option
@short_pauses()
def control(
    address: str,
    bind: bool,
    pull: bool,
    lockstep: bool,
    model: str | None,
    user: str | None,
    probes: float,
    hysteresis: float,
    slot: float,
    timeout: float,
    latency_s: float,
    warnings: str | None,
    warn_above: float,
    warn_within: float,
    log: str | None,
    sequence: int,
    telemetry: bool,
    duration: float | None,
    force: bool,
    seed: int,
    as_json: bool,
    **wiring: Any,
) -> None:
    """Steer an array by predictions from ZeroMQ, until Ctrl-C.

    It takes JSON or PMT messages, probes their beams and holds the strongest. Either end may start first.
    """
    from semcom.beam.control.loop import Upstream
    from semcom.beam.model_choice import load_model
    from semcom.blocks.beam.controller import BeamController
    from semcom.errors import require
    from semcom.flowgraphs.beam.rig import ArraySpec, Rig
    from semcom.flowgraphs.beam.simulated_array import SimulatedStation
    from semcom.io.files import refuse_same
    from semcom.io.publisher import Publisher

    spec = ArraySpec(**wiring)
    controller = BeamController(
        user=user or "",
        probes_per_slot=probes,
        hysteresis_db=hysteresis,
        slot_s=slot,
        timeout_s=timeout,
        warning_probability=warn_above,
        warning_horizon_s=warn_within,
        latency_s=latency_s,
    )
    controller.upstream = Upstream(address, bind, pull, lockstep)
    controller.inbox.warn = controller.inbox.accuracy.say = output.warn
    require(address, "--from is empty: give the predictor's address, such as tcp://127.0.0.1:5555")
    require(not (as_json and log == "-"), "--json and --log - both write to standard output: log to a file")
    require(spec.kind == "sim" or not telemetry, "--telemetry needs a simulated array: add --array sim:DATA")
    refuse_same(log, spec.codebook, spec.calibration, spec.driver_file)
    with ExitStack() as stack:
        controller.listen("log", _logger(stack, log, force))
        if warnings:
            publisher = stack.enter_context(closing(Publisher(warnings)))
            controller.listen("blockage", lambda each: publisher.send(each.fields()))
        rig = Rig(spec, load_model(model), sequence, seed)
        rig.warn = output.warn
        if spec.kind != "none" and not rig.array.measures:
            output.warn("nothing measures power, so each prediction's first beam is taken: add --power")
        rig.control(controller, duration)
    station, summary = controller.station, controller.station.summary()
    if telemetry and isinstance(station, SimulatedStation) and not rig.flowgraph.interrupted:
        from semcom.flowgraphs.beam.steered_link import deliver

        summary |= deliver(station.scene, [station.beams], seed=seed, **spec.imperfections)[0].summary()
    if warnings:
        summary |= publishing([publisher])
    if not summary["predictions"]:
        output.warn(f"no usable prediction came from {address}: check that `beam run` publishes there")
    if as_json:
        output.print_json(summary)
    else:
        _print(summary, err=log == "-")


def _logger(stack: ExitStack, log: str | None, force: bool) -> Callable[[dict[str, Any]], None]:
    """Each line is written whole as it comes, so that the file can be followed."""
    from semcom.cli.link.report import progress
    from semcom.io.files import refuse_existing
    from semcom.io.rows import to_rows

    if log and log != "-":
        refuse_existing(Path(log), force)
    show = None if log == "-" else stack.enter_context(progress(None, " slots"))
    append = stack.enter_context(to_rows(log)) if log else None
    slots = 0

    def write(record: dict[str, Any]) -> None:
        nonlocal slots
        slots += 1
        if append:
            append(json.dumps(record) + "\n")
        if show:
            show(slots, **{key: record[key] for key in ("user", "beam", "state")})

    return write


def _print(summary: dict[str, Any], err: bool) -> None:
    rows = [
        ("Slots", "{slots:,}, at {probes_per_slot:.2f} probes each".format_map(summary)),
        ("Predictions", "{predictions:,}, with {warnings:,} blockage warnings".format_map(summary)),
        ("Aimed ahead by", "{latency_s:.3f} s".format_map(summary)),
        *((label, f"{summary[key]:,}") for key, label in REFUSALS.items() if summary[key]),
    ]
    if summary["accuracy"] is not None:
        rows.append(("Predicted right", "{accuracy:.0%} of the beams found".format_map(summary)))
    if summary["position_accuracy"] is not None:
        used = "{position_accuracy:.0%}. It steered {fallback_share:.0%} of the slots"
        rows.append(("By position alone", used.format_map(summary)))
    if summary.get("rate_ratio") is not None:
        rows.append(
            ("Simulated rate", "{rate_ratio:.1%} of the oracle's, {outage_s:.2f} s out".format_map(summary))
        )
    elif summary["beam"] is not None:
        rows.append(("Last beam", str(summary["beam"])))
    if "delivered" in summary:
        rows.append(("Readings", "{delivered:,} of {sent:,} delivered".format_map(summary)))
    output.print_table(rows, err=err)
    if len(summary["users"]) > 1:
        click.echo(err=err)
        table = [
            (
                name,
                f"{user['slots']:,}",
                f"{user['share']:.0%}",
                f"{user['probes_per_slot']:.2f}",
                None if user["beam"] is None else str(user["beam"]),
                None if user["power_db"] is None else f"{user['power_db']:.1f}",
            )
            for name, user in summary["users"].items()
        ]
        output.print_table(
            table, ("User", "Slots", "Share", "Probes a slot", "Last beam", "Power, dB"), err=err
        )
