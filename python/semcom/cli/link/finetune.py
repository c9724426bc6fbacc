"""`link finetune`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link.options import invert_option
from semcom.cli.link.targets import model_files
from semcom.cli.link.train import device_option, require_torch
from semcom.cli.output import print_json
from semcom.errors import InputError, quoted, require
from semcom.link.scoring.figures import heading
from semcom.link.scoring.limits import FLOORS

ENOUGH_OF_THE_RANGE = 0.5


@click.command()
@click.argument("recording", type=output.PATH)
@click.option("--model", help="A shipped name or a model folder.  [default: the recording's]")
@click.option("--out", "-o", type=output.FOLDER, required=True, help="The model folder to write.")
@click.option("--symbol-rate", "symbol_rate_hz", type=float, metavar="HZ", help="[default: the recording's]")
@click.option("--frequency", "frequency_hz", type=float, metavar="HZ", help="The signal's, if off centre.")
@click.option("--channel", type=click.IntRange(0), default=0, help="Of a recording that has several.")
@click.option("--steps", type=click.IntRange(1, 10_000_000), default=1500, help="Steps of gradient descent.")
@invert_option
@device_option
@output.seed_option
@output.force_option
@output.json_option
def finetune(
    recording: Path,
    model: str | None,
    out: Path,
    symbol_rate_hz: float | None,
    frequency_hz: float | None,
    channel: int,
    invert: bool,
    steps: int,
    device: str,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Adapt a model's neural receiver to a SigMF RECORDING that is annotated with what was sent.

    The encoder stays as it is, so the transmitter needs no change. Scores are on what was held out.

    --json gives before and after (each with bler and rmse_m, or the codec's own measures), estimator,
    messages, held_out, lost and folder.
    """
    require_torch()
    from semcom.io import cards
    from semcom.io.claims import claiming
    from semcom.link.codecs.codec import open_codec
    from semcom.link.measurements import measure
    from semcom.link.recorded_model import model_for
    from semcom.recording import open_recording

    opened = None if model else open_recording(recording, channel=channel, invert=invert)
    model = model_for(model, opened)
    codec = open_codec(model)
    require(
        not codec.waveform.scheduled,
        f"{codec.name} is for the stream, whose receiver has nothing to adapt: fit a budget with "
        "`link calibrate` on a recording of bursts, and give it to `link train --scheme stream`",
    )
    card = cards.read(cards.locate(model))
    adapt = ADAPTERS.get(card.get("codec", "table"))
    if not adapt:
        raise InputError(
            f"{codec.name} decodes by its own code, with no network whose weights could be trained: "
            "fit its link with `link calibrate`, or make a codec with `make_codec`"
        )
    cards.check_destination(out, force)
    click.get_current_context().with_resource(claiming([], force, [recording, *model_files(model)], [out]))
    if card.get("architecture") == "custom":
        output.warn(
            f"fine-tuning replaces your own network in {codec.name} with the warped likelihood of its "
            f"constellation: {out} gets that, and {codec.name} stays as it is"
        )
    opened = opened or open_recording(recording, channel=channel, invert=invert)
    for text in opened.warnings:
        output.warn(text)
    found = measure(opened, symbol_rate_hz, frequency_hz, codec)
    options = {"out": out, "steps": steps, "seed": seed, "overwrite": force}
    with output.bar(found, "reading", len(opened.annotations), unit="burst") as bursts:
        result, headings = adapt(
            codec, bursts, {"model": codec.name, "recording": recording.name}, device, options
        )
    if as_json:
        print_json({"folder": str(out), **result})
        return
    counts = "{messages:,} messages received, {held_out:,} of them held out; {lost:,} bursts lost.\n"
    click.echo(counts.format_map(result))
    rows = [(when.title(), *result[when].values()) for when in ("before", "after")]
    output.print_table(rows, ("Held out", *headings))
    click.echo(f"\nWrote {out}. Receive with --model {quoted(out.resolve())}")


def _adapt_table(
    codec: Any, bursts: Iterable[Any], notes: dict[str, Any], device: str, options: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    from semcom.link.decoder import Decoder
    from semcom.link.experiments.received_examples import collect

    original = codec.model
    examples, lost = collect(bursts, original)
    learning, stopping, held_out = examples.split(options["seed"])
    seen, messages = len(set(learning.message.tolist())), original.config.messages
    if seen < ENOUGH_OF_THE_RANGE * messages:
        output.warn(
            f"the recording teaches only {seen} of the {messages} distances, and the scores say nothing of "
            "the others: record the whole range"
        )

    from semcom_train.link import finetune as training

    notes = {**notes, "messages": len(learning)}
    adapted = training.finetune(original, learning, stopping, device=device, notes=notes, **options)
    before, after = held_out.score(Decoder(original)), held_out.score(Decoder(adapted))
    if after["bler"] >= before["bler"]:
        output.warn(f"the BLER on held-out bursts did not fall: keep using {original.name}, or record more")
    estimator, keyed = original.config.estimator, original.config.keyed
    counts = {"messages": len(examples), "held_out": len(held_out), "lost": lost}
    return {**counts, "estimator": estimator, "before": keyed(before), "after": keyed(after)}, [
        "BLER",
        f"RMSE [{original.config.unit}], {estimator}",
    ]


def _adapt_tensor(
    codec: Any, bursts: Iterable[Any], notes: dict[str, Any], device: str, options: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    from semcom.link.experiments.received_items import collect

    require(device != "cuda", f"{codec.name} is adapted on the CPU: leave out --device")
    examples, lost = collect(bursts, codec)
    learning, stopping, held_out = examples.split(options["seed"])

    from semcom_train.link.tensor.adapt import adapt

    before = held_out.score(codec)
    after = held_out.score(
        adapt(codec, learning, stopping, notes={**notes, "messages": len(learning)}, **options)
    )
    key = next(reversed(before))  # the figure that is most the model's own
    gain = (after[key] or 0) - (before[key] or 0)
    if (gain if key in FLOORS else -gain) <= 0:
        output.warn(f"{heading(key)} on held-out items is no better: keep using {codec.name}, or record more")
    counts = {"messages": len(examples), "held_out": len(held_out), "lost": lost}
    return {**counts, "before": before, "after": after}, [heading(key) for key in before]


#: By a card's `codec`, what trains its network.
ADAPTERS = {"table": _adapt_table, "tensor": _adapt_tensor}
