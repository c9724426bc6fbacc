"""Scores as the cells and rows of printed tables."""

from collections.abc import Mapping
from typing import Any

from tabulate import tabulate

Scores = Mapping[str, Any]

BEAM_COLUMNS = {
    "top1": "Top-1",
    "top3": "Top-3",
    "top5": "Top-5",
    "rate_ratio_top1": "Rate, top-1",
    "rate_ratio_top5": "Rate, top-5",
    "within_1db": "Within 1 dB",
    "power_loss_db": "Loss, dB",
    "dba": "DBA",
}
COMPARED = ("top1", "top3", "within_1db", "power_loss_db")
COMPARED_IN_LOOP = {"best_beam": "Best held", "power_loss_db": "Held loss, dB", "probes_per_slot": "Probes"}
#: The loop's rivals that do not depend on the predictor, and are no row of the beams' scores.
LOOP_RIVALS = {
    "nearest_neighbours": "Neighbours in the loop",
    "tracker": "A tracker",
    "sweep": "A full sweep",
}
BLOCKAGE_SLOTS = 10


class Comparison(dict[str, Any]):
    """The scores of several predictors on the same folds, by their names. It prints as one table."""

    def __str__(self) -> str:
        shared = list(self.values())[-1]
        loop = shared.get("closed_loop", {})
        rows = {name: (each, each.get("closed_loop", {}).get("controller")) for name, each in self.items()}
        rows |= {name: (each, None) for name, each in rival_rows(shared).items()}
        rows |= {title: (None, loop[name]) for name, title in LOOP_RIVALS.items() if name in loop}
        columns = {BEAM_COLUMNS[key]: [cell(each, key) for each, _ in rows.values()] for key in COMPARED}
        for key, title in COMPARED_IN_LOOP.items():
            columns[title] = [cell(looped, key) for _, looped in rows.values()]
        if slots := _shared_horizon(self):
            within = [_within(each).get(slots) for each, _ in rows.values()]
            columns[f"Blockage in {slots}, AUC"] = [cell(each, "auc") for each in within]
        filled = {title: cells for title, cells in columns.items() if any(cells)}
        table = tabulate({"": list(rows), **filled}, "keys", missingval="-", disable_numparse=True)
        return f"{table}\n\n{_conditions(shared)}"


def cell(scores: Scores | None, key: str) -> str | None:
    """A score with half of its interval, or None where there is none."""
    if scores is None or scores[key] is None:
        return None
    low, high = scores["intervals"].get(key, (0, 0))
    if key == "probes_per_slot":
        return f"{scores[key]:.2f}"
    if key in ("power_loss_db", "dba", "f1", "auc"):
        value, half_interval = f"{scores[key]:.3f}", f"{(high - low) / 2:.3f}"
    else:
        value, half_interval = f"{scores[key]:.1%}", f"{50 * (high - low):.1f}"
    return f"{value} ±{half_interval}" if high > low else value


def rival_rows(scores: Scores) -> dict[str, Any]:
    """The plain rivals of a predictor, by their titles."""
    rows = {f"{each['k']}-NN on {each['input']}": each for each in scores.get("nearest_neighbours", ())}
    return rows | ({"The best of Set B": scores["best_of_set_b"]} if "best_of_set_b" in scores else {})


def set_b_note(scores: Scores) -> str:
    beams, saved = len(scores["set_b"]), scores["overhead_reduction"]
    note = f"Set B has {beams} beams, an overhead reduction of {saved:.1%}."
    if "closed_loop" in scores:
        note += " They are probed too, and the tracker has as many probes."
    return note


def _conditions(scores: Scores) -> str:
    lines = [
        f"{scores['samples']:,} {'simulated ' if scores['simulated'] else ''}samples in {scores['folds']} "
        f"folds, at a latency of {scores['latency_s']:g} s. "
        f"± is half the 95% interval over the {scores['sequences']} sequences."
    ]
    if "closed_loop" in scores:
        lines.append(
            f"The beam held is the controller's, at {scores['closed_loop']['probes']} probes a slot."
        )
    if "set_b" in scores:
        lines.append(set_b_note(scores))
    return "\n".join(lines)


def _within(scores: Scores | None) -> dict[int, Scores]:
    return {row["slots"]: row for row in (scores or {}).get("blockage_within", ())}


def _shared_horizon(predictors: Mapping[str, Scores]) -> int | None:
    """The furthest, up to `BLOCKAGE_SLOTS`, that all reach, if several foresee blockage."""
    reached = [set(within) for each in predictors.values() if (within := _within(each))]
    if len(reached) < 2:
        return None
    return max((each for each in set.intersection(*reached) if each <= BLOCKAGE_SLOTS), default=None)
