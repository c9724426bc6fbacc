"""`beam reproduce`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from semcom.cli import output
from semcom.cli.beam.options import TRAINING_STEPS, steps_option
from semcom.cli.beam.outputs import claim
from semcom.cli.link.train import require_torch
from semcom.errors import redacted, require


@click.command()
@click.argument("data", type=output.PATH, required=False)
@click.option(
    "--out", "-o", type=output.FOLDER, default="report", help="The folder for the report and its figures."
)
@click.option(
    "--models", "folder", type=output.PATH, help="A folder of the 3 models.  [default: the shipped ones]"
)
@click.option(
    "--segmenter",
    "segmenters",
    multiple=True,
    default=["street-segmenter"],
    metavar="NAME|FOLDER",
    help="Makes the masks. Repeat it to list the accuracy of others too.",
)
@click.option(
    "--measured",
    multiple=True,
    type=output.PATH,
    metavar="DATA",
    help="A measured dataset or beam table, to train and score in 5 folds. Repeat it for more. Needs torch.",
)
@click.option("--retrain", is_flag=True, help="Select features and train anew, in OUT/models. Needs torch.")
@steps_option("With --retrain or --measured: for each network.  [default: each method's]")
@click.option(
    "--selection-steps", type=TRAINING_STEPS, help="With --retrain: for each candidate of the selection."
)
@click.option(
    "--force",
    "overwrite",
    is_flag=True,
    help="Replace the report and, with --retrain, what OUT/models holds.",
)
@output.scheduler_option
@output.workers_option
@output.seed_option
@output.json_option
def reproduce(
    data: Path | None,
    out: Path,
    folder: Path | None,
    segmenters: tuple[str, ...],
    measured: tuple[Path, ...],
    retrain: bool,
    overwrite: bool,
    seed: int,
    as_json: bool,
    **training: Any,
) -> None:
    """Write the environment semantics paper's tables and figures, with our method and the trivial ones.

    DATA is a street from `dataset generate`. All scores come from its held-out episodes.
    --measured writes the tables of the closed loop on measurements, with or without a street.
    """
    if data is None and not measured:
        raise click.UsageError(
            "name the street to test on: make one with `gr-semcom dataset generate`, or give --measured DATA"
        )
    require(data or not (retrain or folder), "--retrain and --models are for a street: name one")
    require(not (retrain and folder), "give --retrain or --models, not both")
    for name, value in training.items():
        used = retrain or (measured and name == "steps")
        require(used or value is None, f"--{name.replace('_', '-')} is for training: add --retrain")
    _claim_outputs(out, data, measured, segmenters, retrain, overwrite)
    if data is None:
        found = _measured(measured, out, training["steps"], seed, as_json)
        if as_json:
            output.print_json({"report": found["report"], "measured": found})
        return
    from semcom.datasets import Dataset
    from semcom.io import shipped
    from semcom.reports import beam, beam_trials
    from semcom.vision import Segmenter

    dataset = Dataset(data)
    beam_trials.check_dataset(dataset)
    networks = [Segmenter(each) for each in segmenters]
    out.mkdir(parents=True, exist_ok=True)
    also = {"measured": _measured(measured, out, training["steps"], seed, as_json)} if measured else {}
    if retrain:
        require_torch()
        from semcom_train.beam import catalogue

        folder = out / "models"
        catalogue.retrain(dataset, folder, networks[0], seed=seed, overwrite=overwrite, **training)

    models = beam_trials.load_models(dataset, folder or shipped.MODELS)
    numbers = beam_trials.measure(dataset, models, networks, seed, output.warn)
    page = beam.write(out, models, numbers)
    if as_json:
        output.print_json({"report": str(page), **beam.figures(numbers), **also})
        return
    _print(beam.headline_tables(numbers), page)


def _claim_outputs(
    out: Path,
    data: Path | None,
    sources: tuple[Path, ...],
    segmenters: tuple[str, ...],
    retrain: bool,
    force: bool,
) -> None:
    from semcom.io.cards import check_destination
    from semcom.reports import beam, beam_trials, measured

    names = [*(beam.FILES if data else ()), *(measured.FILES if sources else ())]
    models = [out / "models" / name for name in beam_trials.MODELS] if retrain else []
    claim([out / name for name in names], force, [data, *sources, *segmenters], models)
    for folder in models:
        check_destination(folder, force)


def _measured(
    sources: tuple[Path, ...], out: Path, steps: int | None, seed: int, quiet: bool
) -> dict[str, Any]:
    names = [source.resolve().stem for source in sources]
    require(len(set(names)) == len(names), "two of --measured have one name: rename one, or give it once")
    require_torch()
    from semcom.beam.scoring.scores import Outcomes
    from semcom.datasets import Dataset, folds, import_dataset
    from semcom.reports import measured
    from semcom_train.beam.training import cross_validate

    with TemporaryDirectory() as scratch:
        datasets = {}
        for name, source in zip(names, sources, strict=True):
            folder = source
            if not (source / "dataset.json").exists():
                folder = Path(scratch, name)
                import_dataset(source, folder, warn=output.warn)
            datasets[name] = dataset = Dataset(folder)
            require(not dataset.description.simulated, f"{source} is simulated: give it without --measured")
            folds(dataset, measured.FOLDS)  # refuses too few sequences before anything is trained
        out.mkdir(parents=True, exist_ok=True)
        results = {}
        for name, dataset in datasets.items():
            sensed = {f"observed.{each}" for each in ("position_m", "box", "detections", "labels")}
            looped = "truth.power" in dataset.contents and sensed & dataset.contents
            swept = Outcomes.read(dataset, dataset.sequences).comparable.any()
            probes = measured.PROBES[0] if looped and swept else None
            results[name] = cross_validate(
                dataset, measured.FOLDS, seed, probes=probes, curve=True, steps=steps
            )
    page = measured.write(out, results, _command(sources, steps, seed))
    if not quiet:
        _print(measured.loop_tables(results), page)
    return {"report": str(page), "datasets": results}


def _command(sources: tuple[Path, ...], steps: int | None, seed: int) -> str:
    """The command for the report, which names files without their folders."""
    words = ["gr-semcom", "beam", "reproduce"]
    for source in sources:
        words += ["--measured", source.name]
    if steps:
        words += ["--steps", str(steps)]
    if seed:
        words += ["--seed", str(seed)]
    return shlex.join(map(redacted, words))


def _print(tables: Mapping[str, list[list[str]]], page: Path) -> None:
    for title, (headers, *rows) in tables.items():
        click.echo(f"{title}\n")
        output.print_table(rows, headers)
        click.echo()
    click.echo(f"Wrote {page}")
