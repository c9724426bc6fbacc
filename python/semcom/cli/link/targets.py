"""Where `link receive` and `link simulate` put what they receive."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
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


def claim_outputs(
    codec: Any,
    targets: Sequence[str],
    record: Path | None,
    others: Iterable[Path | None],
    force: bool,
    inputs: Iterable[str | Path | None],
) -> AbstractContextManager[None]:
    """The one rule for outputs, on the `-o` targets, a recording's files and a command's `others`."""
    from semcom.io import sockets
    from semcom.link.sinks import items, outputs

    require(targets.count("-") < 2, "-o - is named twice: give it once")
    files, folders = [*others, *(recording_files(record) if record else ())], []
    if record:
        refuse_unknown_type(record, (".sigmf-meta", ".sigmf-data"))
    for target in (file for each in targets for file in _files(each, codec)):
        if target == "-" or sockets.is_address(target):
            continue
        require(
            ".sigmf" not in Path(target).suffix.lower(),
            f"{target} names a recording: make one with --record, or write readings to a .csv file",
        )
        refuse_unknown_type(target, (".csv", *outputs.JSON_SUFFIXES, ".npy"), "or a folder, as in results/")
        if items.names_folder(target) and items.takes_items(target, codec):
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


def open_outputs(
    stack: ExitStack, flowgraph: "Receiving", targets: Iterable[str], live: bool, force: bool
) -> "list[Publisher]":
    """After `claim_outputs`.

    Items and a replay's rows appear when the stack is left, unless by Ctrl-C or bad input.
    """
    from semcom.io import sockets
    from semcom.link.sinks import items, outputs

    codec, publishers = flowgraph.codec, list["Publisher"]()
    columns = outputs.columns_of(codec, flowgraph.tracker is not None)
    for target in (file for each in targets for file in _files(each, codec)):
        if sockets.is_address(target):
            publishers.append(
                publisher := outputs.Publisher(target, columns, live, lambda: flowgraph.stopping)
            )
            stack.callback(publisher.close)
            flowgraph.listen(publisher)
            if not live:
                click.echo(f"Readings wait for a subscriber on {target}", err=True)
        elif items.takes_items(target, codec):
            _collect(stack, flowgraph, items.ItemOutput(Path(target), codec, force))
        else:
            rows = outputs.to_file(target, columns, outputs.width_of(codec), live, force)
            flowgraph.listen(stack.enter_context(rows))
    return publishers


def publishing(publishers: "list[Publisher]") -> dict[str, Any]:
    """The counts of closed publishers, with a warning for each whose subscribers fell behind."""
    for text in filter(None, (each.warning() for each in publishers)):
        output.warn(text)
    counts = {
        key: sum(getattr(each, key) for each in publishers) for key in ("delivered", "dropped", "unheard")
    }
    return counts | {"subscribers": [entry for each in publishers for entry in each.subscribers]}


def _files(target: str, codec: Any) -> list[str]:
    """A folder takes a vector model's readings and items, as it does from `link simulate`."""
    from semcom.io import sockets
    from semcom.link.sinks.items import names_folder

    vectors = (
        codec.item_kind == "tensor"
        and not getattr(codec, "picture", False)
        and not sockets.is_address(target)
    )
    if vectors and names_folder(target):
        return [str(Path(target, name)) for name in ("readings.csv", "items.npy")]
    return [target]


def _collect(stack: ExitStack, flowgraph: "Receiving", sink: Any) -> None:
    losses = flowgraph.count_losses()

    def finish(_: object, failure: BaseException | None, __: object) -> None:
        if not failure or (isinstance(failure, Unwritable | HangUp) and sink.items):
            for note in sink.write(losses.missed(flowgraph.cut_short)):
                output.warn(note)

    stack.callback(sink.close)
    stack.push(finish)
    flowgraph.listen(sink)
