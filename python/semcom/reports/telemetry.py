"""The telemetry report: its tables, its figures and its page."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from semcom.link.budget import SCENARIOS, LinkBudget
from semcom.link.codecs.per_value import Evaluation
from semcom.link.experiments import paper
from semcom.link.model import LinkModel
from semcom.plots import codec, style
from semcom.reports import trials
from semcom.reports.page import Table, filled, write_page
from semcom.reports.trials import Case, Results

FORMAT_VERSION = 1
PAGE = "telemetry.md"
PICTURES = (
    "rmse",
    "bler",
    "constellations",
    "constellations-beyond",
    "trade-off",
    "wrong-budget",
    "reliability",
)
NEAR_M = 20
TITLES = {**paper.SCHEMES, trials.QAM: "Gray QAM", trials.CONTROLLED_QAM: "Gray QAM, power control"}


def files(out: Path) -> list[Path]:
    """All that `write` makes."""
    return [out / PAGE, (out / PAGE).with_suffix(".json"), *(_picture_path(out, name) for name in PICTURES)]


def _picture_path(out: Path, name: str) -> Path:
    return out / f"telemetry-{name}.png"


def write(out: Path, models: Mapping[Case, LinkModel], results: Results, seed: int) -> Path:
    """Writes the page, the figures that it shows, and its numbers as JSON."""
    for name, figure in _pictures(models, results):
        style.save(figure, _picture_path(out, name))
    tables = {
        "rmse": _beside_the_paper(results, 1),
        "bler": _beside_the_paper(results, 0),
        "beyond": _beyond(results),
        "ceilings": _ceilings(results),
        "shadowings": _shadowings(results),
        "budgets": _budgets(results),
        "calibration": _calibration(results),
    }
    per_distance = results[Case("robust")].per_distance
    text = filled(PAGE, title=paper.TITLE, per_distance=per_distance, seed=seed, **tables)
    return write_page(out / PAGE, text, {"format_version": FORMAT_VERSION, "seed": seed, **figures(results)})


def figures(results: Results) -> dict[str, Any]:
    rows = []
    for case, result in results.items():
        row = {**case._asdict(), **result.summary(), "near_bler": _near_bler(result)}
        if case == Case(*case[:2]) and (published := paper.PUBLISHED.get(case[:2])):
            row["published"] = dict(zip(("bler", "average_rmse_m"), published, strict=True))
        rows.append(row)
    return {"results": rows}


def headline_tables(results: Results) -> dict[str, Table]:
    return {
        "Table III: average RMSE in metres, of the most likely message (95% interval)": _beside_the_paper(
            results, 1
        ),
        "Table IV: BLER (95% interval)": _beside_the_paper(results, 0),
        "Past the paper, in scenario 1": _beyond(results),
    }


def _near_bler(result: Evaluation) -> float:
    return float(result.bler_by_distance[result.distances_m <= NEAR_M].mean())


def _bler(result: Evaluation) -> str:
    return "{:.4f} ({:.4f}–{:.4f})".format(result.bler, *result.bler_interval)


def _rmse(result: Evaluation) -> str:
    accuracy = result.accuracy
    return "{:.2f} ({:.2f}–{:.2f})".format(accuracy.average_rmse_m, *accuracy.average_rmse_interval_m)


def _both(result: Evaluation) -> str:
    return f"{result.bler:.2g} / {result.accuracy.average_rmse_m:.2f} m"


def _beside_the_paper(results: Results, measure: int) -> Table:
    table = [["Scheme", *(text for number in SCENARIOS for text in (f"Scenario {number}", "Paper"))]]
    for scheme, title in TITLES.items():
        table.append([title])
        for number in SCENARIOS:
            published = paper.PUBLISHED.get((scheme, number))
            ours = (_bler, _rmse)[measure](results[Case(scheme, number)])
            table[-1] += [ours, str(published[measure]) if published else "-"]
    return table


def _beyond(results: Results) -> Table:
    bler, rmse_m = (
        min(paper.PUBLISHED[scheme, 1][measure] for scheme in paper.SCHEMES) for measure in (0, 1)
    )
    table = [["Model", "BLER", "Average RMSE [m]", "Estimator"]]
    for name in paper.BEYOND:
        result = results[Case(name)]
        table.append([name, _bler(result), _rmse(result), result.estimator])
    return [*table, ["The paper's best of each", str(bler), str(rmse_m), "most-likely"]]


def _ceilings(results: Results) -> Table:
    table = [["Ceiling", *(TITLES.get(name, name) for name in trials.UNDER_A_CEILING)]]
    for ceiling_db in (None, *trials.CEILINGS_DB):
        row = [results[Case(name, ceiling_db=ceiling_db)] for name in trials.UNDER_A_CEILING]
        cells = [f"{result.bler:.4f} / {_near_bler(result):.4f}" for result in row]
        table.append([f"{ceiling_db} dB" if ceiling_db else "none", *cells])
    return table


def _shadowings(results: Results) -> Table:
    table = [["Shadowing", *(TITLES[name] for name in trials.IN_DEEPER_SHADOWING), "Baseline over SPL"]]
    for shadowing_db in (None, *trials.SHADOWINGS_DB):
        blers = {
            name: results[Case(name, shadowing_db=shadowing_db)].bler for name in trials.IN_DEEPER_SHADOWING
        }
        title = f"{shadowing_db or LinkBudget.scenario(1).shadowing_db:g} dB"
        table.append(
            [title, *(f"{bler:.4f}" for bler in blers.values()), f"{blers['baseline'] / blers['spl']:.1f}"]
        )
    return table


def _budgets(results: Results) -> Table:
    table = [["Model", "The link is", "With the wrong budget", "With the right one", "Warning"]]
    for name in paper.BEYOND:
        for offset_db, link in ((-10, "10 dB weaker"), (10, "10 dB stronger")):
            wrong, right = (
                results[Case(name, link_offset_db=offset_db, told=told)] for told in (False, True)
            )
            table.append([name, link, _both(wrong), _both(right), "yes" if wrong.warning else "no"])
    return table


def _scenario_1(results: Results) -> dict[str, Evaluation]:
    names = (*paper.SCHEMES, *paper.BEYOND, trials.QAM)
    return {TITLES.get(name, name): results[Case(name)] for name in names}


def _calibration(results: Results) -> Table:
    table = [["Model", "BLER", "Mean of 1 − confidence", "Calibration error"]]
    for name, result in _scenario_1(results).items():
        values = (result.bler, result.reliability.expected_bler, result.reliability.calibration_error)
        table.append([name, *(f"{value:.4f}" for value in values)])
    return table


def _pictures(models: Mapping[Case, LinkModel], results: Results) -> Iterator[tuple[str, Figure]]:
    curves = {
        f"Scenario {number}": {title: results[Case(scheme, number)] for scheme, title in TITLES.items()}
        for number in SCENARIOS
    }
    for measure in ("rmse", "bler"):
        yield measure, codec.against_distance(curves, measure)
    yield "constellations", codec.constellations([models[Case(scheme)] for scheme in paper.SCHEMES])
    yield "constellations-beyond", codec.constellations([models[Case(name)] for name in paper.BEYOND])
    published = {title: paper.PUBLISHED[scheme, 1] for scheme, title in paper.SCHEMES.items()}
    rivals = {**_scenario_1(results), TITLES[trials.CONTROLLED_QAM]: results[Case(trials.CONTROLLED_QAM)]}
    yield "trade-off", codec.trade_off(rivals, published)
    offsets_db = sorted([0, *trials.BUDGET_ERRORS_DB])
    wrong = {
        name: {float(db): results[Case(name, link_offset_db=db)] for db in offsets_db}
        for name in paper.BEYOND
    }
    yield "wrong-budget", codec.wrong_budget(wrong)
    yield "reliability", codec.reliability(_scenario_1(results))
