"""`beam evaluate`, and the options and tables that the beam commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from semcom.cli.beam.outputs import claim
from semcom.cli.output import PATH, force_option, json_option, print_json, print_table, seed_option, warn
from semcom.errors import require

model_option = click.option(
    "--model",
    default="street",
    help="A shipped name, a model folder, or `geometric` to point at the position.",
)
segmenter_option = click.option(
    "--segmenter",
    metavar="NAME|FOLDER",
    help="Makes masks from DATA's images.  [default: DATA's own masks, or the shipped one if simulated]",
)
gps_option = click.option(
    "--gps-error", "gps_error_m", type=float, metavar="M", help="Rescales a simulated dataset's GPS error."
)
probes_option = click.option(
    "--probes", type=int, metavar="K", help="Replay the closed loop on DATA's powers, with K probes a slot."
)
plot_option = click.option(
    "--plot", type=PATH, metavar="FILE", help="With --probes: draw the loss at 1 to 4 probes and at K."
)

BEAM_COLUMNS = {
    "top1": "Top-1",
    "top3": "Top-3",
    "top5": "Top-5",
    "rate_ratio_top1": "Rate, top-1",
    "rate_ratio_top5": "Rate, top-5",
    "power_loss_db": "Loss, dB",
    "dba": "DBA",
}
LOOP_COLUMNS = {
    "best_beam": "Best beam held",
    "power_loss_db": "Loss, dB",
    "probes_per_slot": "Probes a slot",
}
BLOCKAGE_COLUMNS = {
    "accuracy": "Accuracy",
    "as_now_accuracy": "As it is now",
    "never_accuracy": "Never blocked",
    "f1": "F1",
    "new_recall": "New ones found",
}


JSON_KEYS = """The scores, by their keys in --json:

top1, top3, top5: the share of samples whose best beam is among the first k.

rate_ratio_top1, _top3, _top5: the mean of the best rate among the first k beams over the best of all.

power_loss_db: the mean of 10 log10(best / chosen), each at most 60 dB. Simulated power is the SNR that
gives the rate. Losses and rate ratios are of the samples that have every beam's power, and null if most
sweeps lack some.

dba: DeepSense 6G's distance-based accuracy: the mean over k = 1 to 3 of 1 - min(index distance / 5, 1).

set_coverage, set_size: how often the set made for 90% holds the best beam, and its mean size.

outage_fraction, blocked_fraction: shares of the samples.

unsure_samples: how many are outside what the model was trained on. They are scored by the beams' order.

trained_on_these, blocked_derived: whether the model learnt from these sequences, and whether the labels of
blockage were derived from drops in power.

blockage: for each of some slots ahead: accuracy, f1, and new_recall, the share of new blockages found at
the threshold that gives 5% false alarms on these samples. Beside them never_accuracy, and as_now_accuracy
and as_now_f1, which are given the true present state.

blockage_within: for a blockage in any of the next slots, among users who are clear now: auc, and recall
at 5% false alarms. A sequence's first 7 samples are left out."""


@click.command(epilog=JSON_KEYS)
@click.argument("data", type=PATH)
@model_option
@segmenter_option
@gps_option
@click.option("--all", "everything", is_flag=True, help="Score all sequences, held out or not.")
@probes_option
@plot_option
@seed_option
@force_option
@json_option
def evaluate(
    data: Path,
    model: str,
    segmenter: str | None,
    gps_error_m: float | None,
    everything: bool,
    probes: int | None,
    plot: Path | None,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Score a beam model on DATA's held-out sequences, or on all if it holds none out."""
    check_plot(plot, probes)
    claim([plot], force, [data, model, segmenter])
    from semcom.beam import evaluate as evaluation
    from semcom.datasets import Dataset

    dataset = Dataset(data)
    sequences = dataset.sequences if everything else None
    scores = evaluation.evaluate(
        dataset, model, sequences, segmenter, gps_error_m, seed, warn, probes, bool(plot)
    )
    draw_loop(plot, data, scores)
    if as_json:
        print_json(scores)
    else:
        print_scores(scores)


def print_scores(scores: Mapping[str, Any]) -> None:
    if scores["top1"] is not None:
        _print_beams(scores)
    if "blockage" in scores:
        click.echo(f"\nBlockage. New ones are found at {scores['false_alarm_rate']:.0%} false alarms.")
        table = [(row["slots"], *(_cell(row, key) for key in BLOCKAGE_COLUMNS)) for row in scores["blockage"]]
        print_table(table, ("Slots ahead", *BLOCKAGE_COLUMNS.values()))
        click.echo('"As it is now" is given the true present state, which the model is not.')
    if within := [row for row in scores.get("blockage_within", ()) if row["auc"] is not None]:
        click.echo("\nA blockage in any of the next slots, for users who are clear now.")
        table = [(row["slots"], row["samples"], _cell(row, "auc"), _cell(row, "recall")) for row in within]
        print_table(table, ("Within slots", "Samples", "AUC", "Found"))


def _print_beams(scores: Mapping[str, Any]) -> None:
    rows = {"All": scores, **{name.title(): scores[name] for name in ("clear", "blocked") if name in scores}}
    rows |= {f"{each['k']}-NN on {each['input']}": each for each in scores.get("nearest_neighbours", ())}
    columns = {key: title for key, title in BEAM_COLUMNS.items() if scores[key] is not None}
    table = [(name, row["samples"], *(_cell(row, key) for key in columns)) for name, row in rows.items()]
    print_table(table, ("", "Samples", *columns.values()))
    spread = f"± is half the 95% interval over the {scores['sequences']} sequences. "
    click.echo(
        f"\n{spread * (scores['sequences'] > 1)}"
        f"Outages, left out above: {scores['outage_fraction']:.1%}.\n"
        f"Sets made for 90% hold the best beam {scores['set_coverage']:.1%} of the time, "
        f"with {scores['set_size']:.1f} beams on average."
    )
    if "closed_loop" in scores:
        print_loop(scores["closed_loop"])


def print_loop(loop: Mapping[str, Any]) -> None:
    from semcom.beam.replayed_loop import TITLES

    click.echo(
        f"\nThe closed loop at --probes {loop['probes']}. The tracker begins each sequence with a sweep."
    )
    table = [
        (title, *(_cell(loop[name], key) for key in LOOP_COLUMNS))
        for name, title in TITLES.items()
        if name in loop
    ]
    print_table(table, ("", *LOOP_COLUMNS.values()))


def check_plot(plot: Path | None, probes: int | None) -> None:
    if plot:
        require(probes is not None, "--plot draws the closed loop: add --probes 2")
        require(
            plot.suffix.lower() in (".png", ".pdf", ".svg"), f"cannot draw {plot}: name a .png, .pdf or .svg"
        )


def draw_loop(plot: Path | None, data: Path, scores: Mapping[str, Any]) -> None:
    if plot:
        from semcom.plots import probes, style

        style.save(probes.loss_against_probes({data.resolve().name: scores["closed_loop"]}), plot)


def _cell(scores: Mapping[str, Any], key: str) -> str | None:
    if scores[key] is None:
        return None
    low, high = scores["intervals"].get(key, (0, 0))
    if key == "probes_per_slot":
        return f"{scores[key]:.2f}"
    if key in ("power_loss_db", "dba", "f1", "auc"):
        return f"{scores[key]:.3f}" + f" ±{(high - low) / 2:.3f}" * (high > low)
    return f"{scores[key]:.1%}" + f" ±{50 * (high - low):.1f}" * (high > low)
