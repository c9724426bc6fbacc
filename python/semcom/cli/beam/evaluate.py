"""`beam evaluate`."""

from pathlib import Path

import click

from semcom.cli.beam.options import (
    gps_option,
    latency_option,
    model_option,
    plot_option,
    probes_option,
    segmenter_option,
)
from semcom.cli.beam.outputs import claim
from semcom.cli.beam.scores import check_plot, draw_loop, print_scores
from semcom.cli.output import PATH, force_option, json_option, print_json, seed_option, warn

JSON_KEYS = """The scores, by their keys in --json:

top1, top3, top5: the share of samples whose best beam is among the first k.

rate_ratio_top1, _top3, _top5: the mean of the best rate among the first k beams over the best of all.

power_loss_db: the mean of 10 log10(best / chosen), each at most 60 dB. Simulated power is the SNR that
gives the rate. Losses and rate ratios are of the samples that have every beam's power, and null if most
sweeps lack some.

within_1db: the share of those samples whose chosen beam is within 1 dB of the best.

among_best3, among_best5: the share of those samples whose chosen beam is one of the k strongest.

set_b, overhead_reduction, best_of_set_b: for a model of a Set B, its beams, the share of a full sweep that
they save, and the scores of holding the strongest of them.

dba: DeepSense 6G's distance-based accuracy: the mean over k = 1 to 3 of 1 - min(index distance / 5, 1).

set_coverage, set_size: how often the set made for 90% holds the best beam, and its mean size.

outage_fraction, blocked_fraction: shares of the samples.

unsure_samples: how many are outside what the model was trained on. They are scored by the beams' order.

latency_s, unforeseen_samples: the latency, and how many samples come too early in their user's stay for any
to be that much older. They are left out of the beams' scores, for every rival.

trained_on_these, blocked_derived: whether the model learnt from these sequences, and whether the labels of
blockage were derived from drops in power.

blockage: for each of some slots ahead: accuracy, f1, and new_recall, the share of new blockages found at
the threshold that gives 5% false alarms on these samples. Beside them never_accuracy, and as_now_accuracy
and as_now_f1, which are given the true present state.

blockage_within: for a blockage in any of the next slots, among users who are clear now: auc, and recall
at 5% false alarms. A sequence's first 7 samples are left out."""


@click.command(epilog=JSON_KEYS)
@click.argument("data", type=PATH)
@model_option()
@segmenter_option
@gps_option
@click.option("--all", "everything", is_flag=True, help="Score all sequences, held out or not.")
@probes_option
@latency_option()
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
    latency_s: float | None,
    plot: Path | None,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Score a beam model on DATA's held-out sequences, or on all if it holds none out."""
    check_plot(plot, probes)
    claim([plot], force, [data, model, segmenter])
    from semcom.beam import evaluate as evaluation
    from semcom.beam.data_checks import check_clock
    from semcom.datasets import Dataset

    dataset = Dataset(data)
    sequences = dataset.sequences if everything else None
    scores = evaluation.evaluate(
        dataset, model, sequences, segmenter, gps_error_m, seed, warn, probes, bool(plot), latency_s
    )
    check_clock(dataset, scores["latency_s"], warn)
    draw_loop(plot, data, scores)
    if as_json:
        print_json(scores)
    else:
        print_scores(scores)
