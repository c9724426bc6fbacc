"""`beam train`."""

import shlex
from pathlib import Path
from typing import Any

import click

from semcom.cli.beam.options import (
    latency_option,
    names_option,
    plot_option,
    probes_option,
    segmenter_option,
    steps_option,
)
from semcom.cli.beam.outputs import claim
from semcom.cli.beam.scores import check_plot, draw_loop, print_scores
from semcom.cli.link.train import require_torch
from semcom.cli.output import FOLDER, PATH, force_option, json_option, print_json, seed_option, warn
from semcom.errors import redacted, require
from semcom.plugins import BEAM_METHODS

#: The geometric method needs no training, and a window's network comes from `make_predictor`.
METHOD_NAMES = ["ours", *(name for name in BEAM_METHODS.names() if name not in ("geometric", "window"))]


def _beams(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    return (
        None if text is None else [click.INT(each, option, context) for each in text.strip(", ").split(",")]
    )


@click.command()
@click.argument("data", type=PATH)
@click.option("--out", "-o", type=FOLDER, help="The model folder to write.")
@names_option("--inputs", "Any of position,box,masks,features,powers.  [default: those of DATA that help]")
@click.option(
    "--set-b",
    callback=_beams,
    metavar="BEAMS",
    help="Predict the best of all beams from the powers of these, such as 4,12,20, and any other inputs.",
)
@names_option("--classes", "The masks to use.  [default: the vehicles']")
@click.option(
    "--method",
    type=click.Choice(METHOD_NAMES, case_sensitive=False),
    default="ours",
    help="`ours` chooses by the data, and `paper` trains the networks of the paper's Table I. "
    "Any other is the name of one beam method, such as a plug-in's.",
)
@names_option(
    "--features", "For `paper`: location, past_beam or classes.  [default: location,vehicle,sidewalk]"
)
@click.option(
    "--selection", type=PATH, help="For `paper`: take the features from this file of `beam select`."
)
@click.option("--full-size", is_flag=True, help="For `paper`: masks of 640x320 for beams, not 160x80.")
@segmenter_option
@click.option("--site", type=PATH, metavar="FILE", help="What you know of the site: any part of a site.json.")
@click.option(
    "--folds", type=click.IntRange(2), metavar="K", help="Score the training by K folds of whole sequences."
)
@probes_option
@latency_option("Seconds from knowing to using: the model aims so far ahead, and is scored so.")
@plot_option
@steps_option("For each network.  [default: by DATA's size]")
@seed_option
@force_option
@json_option
def train(
    data: Path,
    out: Path | None,
    method: str,
    folds: int | None,
    probes: int | None,
    plot: Path | None,
    seed: int,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a beam and blockage predictor on the sequences of DATA that are not held out.

    With --folds it tests each sequence on a model trained without it, beside nearest neighbours.
    """
    require(out or folds, "name the model folder with --out, or ask only for scores with --folds 5")
    require(folds or probes is None, "--probes scores the folds: add --folds 5")
    check_plot(plot, probes)
    inputs = [data, options["segmenter"], options["site"], options["selection"]]
    claim([plot], force, inputs, [out] if out else [])
    paper = method == "paper"
    _drop_foreign_options(options, paper)
    require(not (paper and folds), "--folds is not for this method: use `beam evaluate`")
    if method not in ("ours", "paper"):
        options["method"] = method
    require_torch()
    from semcom.beam.data_checks import check_clock
    from semcom.datasets import Dataset
    from semcom.io.cards import check_destination

    dataset = Dataset(data)
    if out is not None:
        check_destination(out, force)
    check_clock(dataset, options.get("latency_s"), warn)

    from semcom_train.beam import paper as paper_training
    from semcom_train.beam import training

    result: dict[str, Any] = {}
    if folds:
        result = training.cross_validate(dataset, folds, seed, probes=probes, curve=bool(plot), **options)
    draw_loop(plot, data, result)
    if folds and not as_json:
        print_scores(result)
    if out is not None:
        command = _command(dataset.folder, paper, {**options, "seed": seed, "out": out})
        trainer: Any = paper_training.train if paper else training.train
        model = trainer(dataset, out, seed=seed, overwrite=force, command=command, **options)
        config = model.config
        result |= {
            "folder": str(out),
            "method": config.method,
            "inputs": config.inputs,
            "classes": config.classes,
            "set_b": config.set_b,
            "reasons": model.card["training"].get("reasons", []),
            "validation_top1": model.card["training"].get("validation_top1", {}),
        }
        if not as_json:
            for reason in result["reasons"]:
                click.echo(reason)
            click.echo(f"Wrote {out}. {model.card['description']}, by the method {config.method}.")
    if as_json:
        print_json(result)


def _drop_foreign_options(options: dict[str, Any], paper: bool) -> None:
    """Takes out the options that the chosen method has no use for, and refuses any that was given."""
    if paper:
        remedies = {"inputs": "use --features", "classes": "use --features", "site": "leave it out"}
        remedies["set_b"] = "leave it out"
        remedies["latency_s"] = "leave it out, and give it to `beam evaluate`"
    else:
        remedies = dict.fromkeys(("features", "selection", "full_size"), "add --method paper")
    for name, remedy in remedies.items():
        require(not options.pop(name), f"{_flag(name)} is not for this method: {remedy}")


def _flag(name: str) -> str:
    return "--" + name.removesuffix("_s").replace("_", "-")


def _command(data: Path, paper: bool, options: dict[str, Any]) -> str:
    """The command for the card, which names files without their folders."""
    words = ["gr-semcom", "beam", "train", data.resolve().name]
    if paper:
        words += ["--method", "paper"]
    if options.get("full_size"):
        words.append("--full-size")
    for name, value in options.items():
        if isinstance(value, Path):
            words += [f"--{name}", value.name]
        elif isinstance(value, list):
            words += [_flag(name), ",".join(map(str, value))]
        elif value is not None and not isinstance(value, bool):
            words += [_flag(name), str(value)]
    return shlex.join(map(redacted, words))
