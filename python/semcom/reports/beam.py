"""The beam report: its page, its figures and its numbers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from semcom.beam.methods.feature_selection import SELECTION, Selection
from semcom.beam.methods.paper import BEAM, TASKS
from semcom.beam.model import BeamModel
from semcom.plots import beams, style
from semcom.reports import beam_features
from semcom.reports import beam_tables as tables
from semcom.reports.beam_trials import OURS, PAPER
from semcom.reports.page import Table, filled, literal, write_page

FORMAT_VERSION = 1
PAGE = "beam.md"
PICTURES = ("figure-7", "figure-8", "figure-9", "gps", "blockage")
#: All that `write` may write.
FILES = (PAGE, "beam.json", *(f"beam-{name}.png" for name in PICTURES))
NO_SELECTION = (
    "The paper's network was not trained from a selection for both tasks, so there are no figures 7\n"
    "and 8 and no tables II and III. Run `beam select`, and give its file to `beam train --selection`."
)


def write(out: Path, models: Mapping[str, BeamModel], numbers: tables.Numbers) -> Path:
    paper, ours, dataset = models[PAPER], tables.result(numbers, OURS), numbers["dataset"]
    selection, training = _selection(paper), paper.card["training"]
    for name, figure in _pictures(numbers, selection, training):
        style.save(figure, out / f"beam-{name}.png")
    features = paper.config.settings["features"]
    text = filled(
        PAGE,
        **dataset | {"seed": literal(dataset["seed"])},
        height="with the antenna's exact height" if dataset["heights"] else "and no height",
        samples=ours["samples"],
        blocked_share=tables.percent(ours["blocked_fraction"]),
        outage_share=tables.cell(ours, "outage_fraction"),
        blocked_outage_share=tables.percent(ours["blocked"]["outage_fraction"]),
        false_alarm_rate=ours["false_alarm_rate"],
        required=tables.against_targets(numbers, published=False),
        aims=tables.against_targets(numbers, published=True),
        trained=tables.trained(models),
        all=tables.beams(numbers),
        clear=tables.beams(numbers, "clear"),
        blocked=tables.beams(numbers, "blocked"),
        gps=tables.gps(numbers),
        **{key: tables.blockage(numbers, key) for key in ("accuracy", "f1", "new_recall")},
        sent=tables.sent(numbers, models),
        segmenters=tables.segmenters(numbers),
        **{f"{task}_features": literal(", ".join(features[task])) for task in TASKS},
        steps=training["steps"],
        validation=literal(training["validation_sequences"]),
        selection=beam_features.section(selection).strip() if selection else NO_SELECTION,
    )
    return write_page(out / PAGE, text, {"format_version": FORMAT_VERSION, **figures(numbers)})


def figures(numbers: tables.Numbers) -> dict[str, Any]:
    return {"targets": [{**each._asdict(), "met": each.met} for each in tables.targets(numbers)], **numbers}


def headline_tables(numbers: tables.Numbers) -> dict[str, Table]:
    return {
        "Beams, in % (95% interval)": tables.beams(numbers),
        "Table IV: blockage accuracy, in % (95% interval)": tables.blockage(numbers, "accuracy"),
        "Ours against its targets": tables.against_targets(numbers, published=False),
        "Ours against the published figures": tables.against_targets(numbers, published=True),
    }


def _selection(model: BeamModel) -> Selection | None:
    if model.folder is None or not (model.folder / SELECTION).exists():
        return None
    selection = Selection.read(model.folder / SELECTION)
    return selection if set(selection.searches) == set(TASKS) else None


def _pictures(
    numbers: tables.Numbers, selection: Selection | None, training: Mapping[str, Any]
) -> Iterator[tuple[str, Figure]]:
    if selection is not None:
        for task, name in zip(TASKS, ("figure-7", "figure-8"), strict=True):
            yield name, beams.selection_steps(selection, task)
    yield "figure-9", beams.learning(training["curves"][BEAM], tables.PUBLISHED)
    by_error = {
        title: {error_m: tables.result(numbers, name, error_m) for error_m in tables.gps_errors_m(numbers)}
        for name, title in tables.TITLES.items()
    }
    titles = {key: tables.COLUMNS[key] for key in ("top1", "top5", "rate_ratio_top1")}
    yield "gps", beams.against_gps_error(by_error, titles)
    ahead = {tables.TITLES[name]: tables.ahead(numbers, name) for name in tables.LEARNT}
    yield "blockage", beams.against_horizon(ahead, tables.TABLE_IV)
