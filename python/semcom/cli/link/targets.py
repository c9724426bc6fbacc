"""Where `link receive` and `link simulate` put what they receive."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output
from semcom.errors import require
from semcom.io import cards
from semcom.io.claims import claiming, refuse_unknown_type
from semcom.io.rows import HangUp, Unwritable

if TYPE_CHECKING:
    from semcom.flowgraphs.link.receiving import Receiving
    from semcom.io.publisher import Publisher
    from semcom.io.wav import Sound
    from semcom.link.codecs.codec import Codec
    from semcom.link.sinks.items import ItemOutput


def claim_outputs(
    codec: "Codec",
    targets: Sequence[str],
    record: Path | None,
    others: Iterable[Path | None],
    force: bool,
    inputs: Iterable[str | Path | None],
) -> AbstractContextManager[None]:
    """The one rule for outputs, on the `-o` targets, a recording's files and a command's `others`."""
    from semcom.io import sockets, wav
    from semcom.link.sinks import items, rows

    require(targets.count("-") < 2, "-o - is named twice: give it once")
    files, folders = [*others, *(recording_files(record) if record else ())], []
    if record:
        refuse_unknown_type(record, (".sigmf-meta", ".sigmf-data"))
    suffixes = [".csv", *rows.JSON_SUFFIXES, *codec.sink.file_types]
    if codec.waveform.numbered:  # an array has each item at the place of its burst's count
        suffixes.append(".npy")
        if codec.source.takes_sound and codec.item_shape == codec.output_shape:
            suffixes += wav.SUFFIXES
    for target in (file for each in targets for file in _files(each, codec)):
        if target == "-" or sockets.is_address(target):
            continue
        require(
            ".sigmf" not in Path(target).suffix.lower(),
            f"{target} names a recording: make one with --record, or write readings to a .csv file",
        )
        refuse_unknown_type(target, suffixes, "or a folder, as in results/")
        if items.names_folder(target) and items.takes_items(target, codec.sink):
            folders.append(Path(target))
        else:
            files.append(Path(target))
    return claiming(files, force, inputs, folders)


def recording_files(path: str | Path) -> list[Path]:
    """Every file that a SigMF recording of this name may have."""
    from semcom.recording import items, journal
    from semcom.recording.metadata import DATA, META

    full = Path(path).expanduser()
    base = full.with_suffix("") if full.suffix.lower() in (META, DATA) else full
    return [Path(f"{base}{suffix}") for suffix in (META, DATA, journal.SUFFIX, items.SUFFIX)]


def model_files(*models: str | Path) -> list[Path]:
    return [path for model in models for path in cards.locate(model).iterdir()]


def sound_for(
    targets: Iterable[str], given: dict[str, Any], source: str | None, metadata: dict[str, Any]
) -> "Sound | None":
    """For a WAV file among the targets: that of the sender's `source`, or else of a recording's `metadata`,
    with what `--sound` has `given`."""
    from semcom.io import wav
    from semcom.link.sound import sound_in

    target = next(filter(wav.is_wav, targets), None)
    if not target:
        require(not given, "--sound is for an output that is a WAV file: add -o x.wav")
        return None
    sent = wav.describe(Path(source).expanduser()) if source and wav.is_wav(source) else sound_in(metadata)
    require(sent or given, f"nothing says at which rate {target} plays: add --sound RATE, or RATE,CHANNELS")
    return replace(sent, **given) if sent else wav.Sound(**given)


def open_outputs(
    stack: ExitStack,
    flowgraph: "Receiving",
    targets: Iterable[str],
    live: bool,
    force: bool,
    sound: "Sound | None" = None,
) -> "list[Publisher]":
    """After `claim_outputs`.

    Items and a replay's rows appear when the stack is left, unless by Ctrl-C or bad input.
    """
    from semcom.io import sockets
    from semcom.io.publisher import Publisher
    from semcom.link.sinks import items, rows
    from semcom.modem.parts import parts_of

    codec, publishers = flowgraph.codec, list[Publisher]()
    tracked = codec.track_columns if flowgraph.pipeline.tracking else ()
    parts = parts_of(codec, codec.waveform.max_symbols)
    layout = rows.Layout(
        codec.columns, tracked, codec.sink, codec.items_in, parts.erasures and parts.count > 1
    )
    for target in (file for each in targets for file in _files(each, codec)):
        if sockets.is_address(target):
            publishers.append(Publisher(target, live, lambda: flowgraph.stopping))
            stack.callback(publishers[-1].close)
            if not live:
                click.echo(f"Readings wait for a subscriber on {target}", err=True)
        elif items.takes_items(target, codec.sink):
            kept = items.ItemOutput(Path(target), codec.sink, codec.output_shape, force, sound)
            _collect(stack, flowgraph, kept)
        else:
            flowgraph.listen(stack.enter_context(rows.to_file(target, layout, live, force)))

    def publish(readings: Any) -> None:
        message = layout.message(readings)
        for publisher in publishers:
            publisher.send(message)

    if publishers:
        flowgraph.listen(publish)
    return publishers


def publishing(publishers: "Sequence[Publisher]") -> dict[str, int]:
    """The counts of closed publishers, with a warning for each that passed a subscriber over."""
    for text in filter(None, (each.warning() for each in publishers)):
        output.warn(text)
    return {
        "published": sum(each.published for each in publishers),
        "unheard": sum(each.unheard for each in publishers),
    }


def _files(target: str, codec: "Codec") -> list[str]:
    """The codec's sink says what goes into a folder."""
    from semcom.io import sockets
    from semcom.link.sinks.items import names_folder

    if not sockets.is_address(target) and names_folder(target) and codec.sink.folder_files:
        return [str(Path(target, name)) for name in codec.sink.folder_files]
    return [target]


def _collect(stack: ExitStack, flowgraph: "Receiving", kept: "ItemOutput") -> None:
    losses, items_in = flowgraph.count_losses(), flowgraph.codec.items_in

    def finish(_: object, failure: BaseException | None, __: object) -> None:
        if not failure or (isinstance(failure, Unwritable | HangUp) and kept.items):
            missed = losses.missed(flowgraph.cut_short)
            for note in kept.write((run, n, len(items_in(sent)) if sent else 0) for run, n, sent in missed):
                output.warn(note)

    stack.callback(kept.close)
    stack.push(finish)
    flowgraph.listen(lambda readings: kept.add(readings, items_in(readings)))
