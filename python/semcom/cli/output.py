"""Printing, and the options that most commands share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from semcom.errors import Note, redacted
from semcom.io.claims import file_type


class Folder(click.Path):
    """A folder to write into. A file's name is refused, since the folder would take it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if file_type(value) or Path(value).is_file():
            self.fail(f"{value} names a file, and this writes a folder: name one, as in results/", param, ctx)
        return super().convert(value, param, ctx)


PATH, FOLDER = click.Path(path_type=Path), Folder(path_type=Path)


class UsualChoice(click.Choice):
    """Lists the usual words, and lets any other through for a plug-in to judge."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value.lower() if value.lower() in self.choices else value


MODEL_HELP = "A shipped name or a model folder, with any settings: picture:size=768x512,provider=CUDA."

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
seed_option = click.option("--seed", type=click.IntRange(0), default=0, help="Seed of all that is random.")
force_option = click.option("--force", is_flag=True, help="Replace outputs that exist.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
workers_option = click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", help="Local processes.  [default: one per core]"
)
model_option = click.option("--model", default="robust", help=MODEL_HELP)
decoder_option = click.option(
    "--decoder",
    type=UsualChoice(["neural", "map"], case_sensitive=False),
    help="The trained network, the exact posterior, or a plug-in's own decoder.  [default: the model's]",
)
budget_option = click.option(
    "--budget",
    metavar="NAME|FILE",
    help="Link budget: scenario-1, -2, -3, log-distance, or a budget file.  [default: the model's]",
)


def warn(message: str) -> None:
    click.echo(f"{'note' if isinstance(message, Note) else 'warning'}: {redacted(message)}", err=True)


def print_json(result: Mapping[str, Any]) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def print_table(rows: Iterable[Sequence[Any]], headers: Sequence[str] = (), err: bool = False) -> None:
    from tabulate import tabulate

    style = "simple" if headers else "plain"
    click.echo(tabulate(rows, headers, tablefmt=style, floatfmt=".4g", missingval="-"), err=err)


def bar(items: Any = None, title: str | None = None, total: int | None = None, **settings: Any) -> Any:
    """A tqdm bar that shows only on a terminal, and goes when it is done."""
    from tqdm import tqdm

    return tqdm(items, title, total, leave=False, disable=None, **settings)
