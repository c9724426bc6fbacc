"""The beam report's section on feature selection: Tables II and III."""

from semcom.beam.methods.feature_selection import Selection, SetScore
from semcom.beam.methods.paper import AUXILIARY, BEAM, BLOCKAGE
from semcom.reports.beam_tables import percent
from semcom.reports.page import Table, filled, literal

#: The least gain in accuracy for each of Table II's levels.
LEVELS = {"Critical": 0.03, "Moderate": 0.01, "Negligible": -1.0}
TABLE_II = {
    "Critical": "vehicle, road, sidewalk",
    "Moderate": "dynamic, terrain",
    "Negligible": "sky, building, pedestrian, roadline, pole, vegetation, wall, ground, bridge, railtrack, "
    "trafficlight, water, fence, static",
}
#: Top-5 and blockage accuracy.
TABLE_III = {
    "Original images": (0.910, 0.971),
    "All masks": (0.914, 0.974),
    "Selected features": (0.914, 0.974),
}


def section(selection: Selection) -> str:
    paths = [["Task", "Size limit", "The set after each step", "Selected"]]
    for task, search in selection.searches.items():
        sets = [literal(", ".join(each)) for each in search.path]
        paths.append([task.title(), str(search.limit), " → ".join(f"{{{each}}}" for each in sets), sets[-1]])
    return filled(
        "beam_features.md",
        steps=selection.steps,
        training=literal(selection.setting.get("training_sequences")),
        validation=literal(selection.setting.get("validation_sequences")),
        empty=literal(", ".join(selection.empty) or "none"),
        height="with the antenna's exact height"
        if selection.setting.get("heights", True)
        else "with no height",
        paths=paths,
        critical=100 * LEVELS["Critical"],
        moderate=100 * LEVELS["Moderate"],
        table_ii=table_ii(selection),
        table_iii=table_iii(selection),
    )


def gains(selection: Selection, task: str) -> dict[str, float]:
    """The most that each class added to any set that the search scored with and without it, highest first.

    A set counts as no worse than any of its parts, so that one whose training failed lends no gain.
    """
    each: dict[str, float] = {}
    scored = selection.candidates(task)
    for base in scored:
        before = max(part.accuracy for part in scored if set(part.features) <= set(base.features))
        for name, added in selection.additions(task, base.features).items():
            if name not in AUXILIARY:
                each[name] = max(each.get(name, -1.0), added.accuracy - before)
    return dict(sorted(each.items(), key=lambda item: -item[1]))


def table_ii(selection: Selection) -> Table:
    table = [["Contribution", "To beams", "To blockage", "Published"]]
    for level in LEVELS:
        cells = [_classes_at(level, gains(selection, task)) for task in (BEAM, BLOCKAGE)]
        table.append([level, *cells, TABLE_II[level]])
    return table


def _classes_at(level: str, class_gains: dict[str, float]) -> str:
    listed = []
    for name, gain in class_gains.items():
        own_level = next(each for each, least in LEVELS.items() if gain >= least)
        if own_level == level:
            listed.append(literal(name) if level == "Negligible" else f"{literal(name)} ({100 * gain:+.1f})")
    return ", ".join(listed) or "-"


def _compared(selection: Selection, task: str, title: str) -> SetScore | None:
    features = selection.searches[task].compared.get(title)
    return selection.find(task, features) if features else None


def table_iii(selection: Selection) -> Table:
    table = [["Input", "Top-1", "Top-5", "Published", "Blockage", "Published"]]
    for title in dict.fromkeys(title for search in selection.searches.values() for title in search.compared):
        beam, blockage = _compared(selection, BEAM, title), _compared(selection, BLOCKAGE, title)
        published = [percent(each) for each in TABLE_III.get(title, (None, None))]
        tops = ["-", "-"]
        if beam:
            tops = [percent(beam.accuracy, beam.interval), percent(beam.top5, beam.top5_interval)]
        blocked = percent(blockage.accuracy, blockage.interval) if blockage else "-"
        table.append([literal(title), *tops, published[0], blocked, published[1]])
    return table
