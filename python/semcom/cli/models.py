"""`models`."""

from collections.abc import Iterator, Mapping
from typing import Any

import click

from semcom.cli.output import json_option, print_json, print_table
from semcom.io import cards
from semcom.plugins import BEAM_METHODS, CODECS, WAVEFORMS

REGISTRIES = {"codecs": CODECS, "waveforms": WAVEFORMS, "beam_methods": BEAM_METHODS}


@click.command()
@click.argument("name", required=False)
@json_option
def models(name: str | None, as_json: bool) -> None:
    """List the shipped models, or describe one: a shipped name or a model folder.

    The list ends with the codecs, waveforms and beam methods that are installed, those of plug-ins too.
    """
    if name is not None:
        card = _card(name)
        if as_json:
            print_json(card)
        else:
            print_table(_flattened(card))
        return
    shipped = [_card(name) for name in cards.shipped_names()]
    if as_json:
        print_json({"models": shipped} | {key: each.names() for key, each in REGISTRIES.items()})
    else:
        rows = [(card["name"], card["kind"], card.get("description")) for card in shipped]
        print_table(rows, ("Name", "Kind", "What it is"))
        click.echo()
        print_table((f"{each.noun.capitalize()}s", ", ".join(each.names())) for each in REGISTRIES.values())


def _card(name: str) -> dict[str, Any]:
    folder = cards.locate(name).resolve()
    return {"name": folder.name, "folder": str(folder), **cards.read(folder)}


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "-" if value is None else str(value)
