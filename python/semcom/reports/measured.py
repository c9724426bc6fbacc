"""The report on measured data: each dataset's scores from `cross_validate`, by its name."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from semcom.beam.replayed_loop import TITLES
from semcom.beam.scoring.scores import Scores
from semcom.beam.scoring.tables import rival_rows
from semcom.plots import style
from semcom.plots.probes import loss_against_latency, loss_against_probes
from semcom.reports.page import Table, filled, literal, markdown, write_page

FORMAT_VERSION = 1
PAGE, PLOT, LATENCY_PLOT = "measured.md", "measured-probes.png", "measured-latency.png"
#: All that `write` may write.
FILES = (PAGE, "measured.json", PLOT, LATENCY_PLOT)
FOLDS = 5
PROBES = (2, 3)
LATENCIES_S = (0.2, 0.5)  # with the fewer probes

Results = Mapping[str, Scores]


def write(out: Path, results: Results, command: str) -> Path:
    parts = [f"{title}:\n\n{markdown(table)}" for title, table in loop_tables(results).items()]
    if loops := _loops(results):
        style.save(loss_against_latency(loops), out / LATENCY_PLOT)
        style.save(loss_against_probes(loops), out / PLOT)
        parts += [f"![Loss against latency]({LATENCY_PLOT})", f"![Loss against probes]({PLOT})"]
    blockage = _blockage(results)
    text = filled(
        PAGE,
        command=_as_code(command),
        folds=FOLDS,
        loops="\n\n".join(parts) or "No dataset here has both powers and a position, boxes or masks.",
        blockage=blockage if blockage[1:] else "No dataset here has labelled blockages.",
        predictions=_predictions(results),
    )
    return write_page(out / PAGE, text, {"format_version": FORMAT_VERSION, "datasets": results})


def loop_tables(results: Results) -> dict[str, Table]:
    tables = {}
    for probes, latency_s in [*((PROBES[0], each) for each in LATENCIES_S), *((each, 0) for each in PROBES)]:
        points = {
            name: point
            for name, loop in _loops(results).items()
            for point in [*loop.get("curve", [loop]), *loop.get("latency_curve", ())]
            if (point["probes"], point["latency_s"]) == (probes, latency_s)
        }
        table = [["Policy", *map(literal, points), "Mean"]]
        for policy, title in TITLES.items():
            rows = [point.get(policy) for point in points.values()]
            if (
                (latency_s or policy != "sweep")
                and rows
                and all(row and row["best_beam"] is not None for row in rows)
            ):
                best, loss_db = np.mean([(row["best_beam"], row["power_loss_db"]) for row in rows], 0)
                cells = [
                    f"{_cell(row, 'best_beam', 100, 1)}%, {_cell(row, 'power_loss_db', 1, 3)} dB"
                    for row in rows
                ]
                table.append([title, *cells, f"{best:.1%}, {loss_db:.3f} dB"])
        if points:
            latency = f"a latency of {latency_s:g} s" if latency_s else "no latency"
            tables[f"With {probes} probes a slot and {latency}"] = table
    return tables


def _as_code(text: str) -> str:
    """On one line, between more backticks than it has in a row."""
    line = " ".join(text.splitlines())
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def _loops(results: Results) -> dict[str, Scores]:
    return {name: scores["closed_loop"] for name, scores in results.items() if "closed_loop" in scores}


def _predictions(results: Results) -> Table:
    table = [["Data", "Samples, passes", "Predictor", "Top-1, %", "Top-3, %", "Loss, dB"]]
    for name, scores in results.items():
        rows = {f"Ours, on {' and '.join(scores['inputs'])}": scores}
        rows |= rival_rows(scores)
        for title, row in rows.items():
            if row.get("top1") is not None:
                cells = (
                    _cell(row, "top1", 100, 1),
                    _cell(row, "top3", 100, 1),
                    _cell(row, "power_loss_db", 1, 2),
                )
                table.append([literal(name), f"{row['samples']:,}, {row['sequences']}", title, *cells])
    return table


def _blockage(results: Results) -> Table:
    table = [["Data", "Within slots", "Predictor", "AUC", "Recall at 5% false alarms, %"]]
    for name, scores in results.items():
        ours = scores.get("blockage_within")
        if not ours or scores.get("blocked_derived"):
            continue
        rows = [(f"Ours, on {' and '.join(scores['inputs'])}", row) for row in ours]
        rows += [("Change in power", row) for row in scores.get("fluctuation", ())]
        for title, row in sorted(rows, key=lambda each: each[1]["slots"]):
            if row["slots"] <= 10 and row["auc"] is not None:
                cells = _cell(row, "auc", 1, 3), _cell(row, "recall", 100, 1)
                table.append([literal(name), str(row["slots"]), title, *cells])
    return table


def _cell(scores: Scores, key: str, scale: float, digits: int) -> str:
    if scores[key] is None:
        return ""
    span = " to ".join(f"{scale * each:.{digits}f}" for each in scores["intervals"].get(key, ()))
    value = f"{scale * scores[key]:.{digits}f}"
    return f"{value} ({span})" if span else value
