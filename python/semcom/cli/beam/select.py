"""`beam select`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.beam.options import names_option, segmenter_option, steps_option
from semcom.cli.beam.outputs import claim
from semcom.cli.link.train import require_torch
from semcom.errors import quoted, require

OBJECTIVES = {"beam": "Top-1", "blockage": "Accuracy"}


@click.command()
@click.argument("data", type=output.PATH)
@click.option(
    "--out", "-o", type=output.PATH, default="selection.json", help="The file to write, or to go on with."
)
@click.option(
    "--task",
    type=click.Choice(list(OBJECTIVES), case_sensitive=False),
    help="Only this one.  [default: all that DATA has labels for]",
)
@click.option("--max-features", "limit", type=click.IntRange(1, 256), default=4, help="The size limit.")
@names_option("--features", "The candidates.  [default: location and every class]")
@click.option("--past-beam", is_flag=True, help="Offer the best beam of the frame before as a feature too.")
@steps_option("Of training, for each candidate.", default=1000)
@segmenter_option
@output.scheduler_option
@output.workers_option
@output.seed_option
@click.option("--force", "overwrite", is_flag=True, help="Start afresh, and replace the file.")
@output.json_option
def select(data: Path, out: Path, task: str | None, as_json: bool, **options: Any) -> None:
    """Select the features that predict beams and blockage best, by the paper's floating search.

    Each candidate set is trained and then scored on validation sequences. Held-out ones are not used.
    Run it again to go on after an interruption.
    """
    require_torch()
    from semcom.datasets import Dataset

    dataset = Dataset(data)
    require(not out.is_dir(), f"{out} is a folder: name a file, such as selection.json")
    claim([out], True, [data, options["segmenter"]])  # `select` resumes its own file, and refuses any other

    from semcom_train.beam import selection

    made = selection.select(dataset, out, [task] if task else None, **options)
    results: dict[str, Any] = {}
    for name, search in made.searches.items():
        path = []
        for features in search.path:
            scored = made.find(name, features)
            assert scored is not None
            path.append(asdict(scored) | {"features": features})
        results[name] = {"features": search.features, "accuracy": path[-1]["accuracy"], "path": path}
    if as_json:
        output.print_json({"selection": str(out), "steps": made.steps, "tasks": results})
        return
    for name, result in results.items():
        rows = [(", ".join(step["features"]), f"{step['accuracy']:.1%}") for step in result["path"]]
        output.print_table(rows, (f"Sets for {name}", OBJECTIVES[name]))
        click.echo(f"Selected for {name}: {', '.join(result['features'])}\n")
    click.echo(
        f"Wrote {out}. Train on it with "
        f"`beam train {quoted(data)} --method paper --selection {quoted(out)} --out MODEL`."
    )
