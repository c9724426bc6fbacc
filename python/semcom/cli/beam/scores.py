"""Showing the scores of `beam evaluate` and `beam train`, as tables and as a plot."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from semcom.beam.scoring.tables import BEAM_COLUMNS, cell, rival_rows, set_b_note
from semcom.cli.output import print_table
from semcom.errors import require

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


def print_scores(scores: Mapping[str, Any]) -> None:
    if scores["top1"] is not None:
        _print_beams(scores)
    if "blockage" in scores:
        click.echo(f"\nBlockage. New ones are found at {scores['false_alarm_rate']:.0%} false alarms.")
        table = [(row["slots"], *(cell(row, key) for key in BLOCKAGE_COLUMNS)) for row in scores["blockage"]]
        print_table(table, ("Slots ahead", *BLOCKAGE_COLUMNS.values()))
        click.echo('"As it is now" is given the true present state, which the model is not.')
    within = [row for row in scores.get("blockage_within", ()) if row["auc"] is not None]
    if within:
        click.echo("\nA blockage in any of the next slots, for users who are clear now.")
        table = [(row["slots"], row["samples"], cell(row, "auc"), cell(row, "recall")) for row in within]
        print_table(table, ("Within slots", "Samples", "AUC", "Found"))


def _print_beams(scores: Mapping[str, Any]) -> None:
    rows = {"All": scores, **{name.title(): scores[name] for name in ("clear", "blocked") if name in scores}}
    rows |= rival_rows(scores)
    columns = {key: title for key, title in BEAM_COLUMNS.items() if scores[key] is not None}
    table = [(name, row["samples"], *(cell(row, key) for key in columns)) for name, row in rows.items()]
    print_table(table, ("", "Samples", *columns.values()))
    spread = ""
    if scores["sequences"] > 1:
        spread = f"± is half the 95% interval over the {scores['sequences']} sequences. "
    click.echo(
        f"\n{spread}"
        f"Outages, left out above: {scores['outage_fraction']:.1%}.\n"
        f"Sets made for 90% hold the best beam {scores['set_coverage']:.1%} of the time, "
        f"with {scores['set_size']:.1f} beams on average."
    )
    if "set_b" in scores:
        click.echo(set_b_note(scores))
    if scores.get("latency_s"):
        click.echo(
            f"Beams are foreseen {scores['latency_s']:g} s ahead. That leaves out the "
            f"{scores['unforeseen_samples']:,} samples that come sooner after their user's first."
        )
    if "closed_loop" in scores:
        print_loop(scores["closed_loop"])


def print_loop(loop: Mapping[str, Any]) -> None:
    from semcom.beam.replayed_loop import TITLES

    click.echo(
        f"\nThe closed loop at --probes {loop['probes']} and --latency {loop['latency_s']:g}. "
        "The tracker begins each sequence with a sweep."
    )
    table = [
        (title, *(cell(loop[name], key) for key in LOOP_COLUMNS))
        for name, title in TITLES.items()
        if name in loop
    ]
    print_table(table, ("", *LOOP_COLUMNS.values()))
    if loop["position_accuracy"] is not None:
        click.echo(
            "The cameras named {accuracy:.0%} of the beams that the probes found, and position alone "
            "{position_accuracy:.0%}. The controller fell back to that in {fallback_share:.0%} of the "
            "slots.".format_map(loop)
        )


def check_plot(plot: Path | None, probes: int | None) -> None:
    if plot:
        require(probes is not None, "--plot draws the closed loop: add --probes 2")
        require(
            plot.suffix.lower() in (".png", ".pdf", ".svg"), f"cannot draw {plot}: name a .png, .pdf or .svg"
        )


def draw_loop(plot: Path | None, data: Path, scores: Mapping[str, Any]) -> None:
    if plot:
        from semcom.plots import probes, style

        style.save(probes.losses(data.resolve().name, scores["closed_loop"]), plot)
