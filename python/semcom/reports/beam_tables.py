"""The beam report's tables of held-out results."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from semcom.beam.model import GEOMETRIC, BeamModel
from semcom.beam.scoring.scores import Scores
from semcom.reports.beam_trials import JPEG_QUALITY, LOCATION, OURS, PAPER, TABLE_IV_SLOTS
from semcom.reports.page import Table, literal

TITLES = {GEOMETRIC: "Pointing", LOCATION: "Location only", PAPER: "Paper's network", OURS: "Ours"}
COLUMNS = {
    "top1": "Top-1",
    "top3": "Top-3",
    "top5": "Top-5",
    "rate_ratio_top1": "Rate, top-1",
    "rate_ratio_top5": "Rate, top-5",
}
PUBLISHED = {"top1": 0.66, "top5": 0.91, "rate_ratio_top1": 0.88, "rate_ratio_top5": 0.98}
TABLE_IV = dict(zip(TABLE_IV_SLOTS, (0.9741, 0.966, 0.951, 0.94, 0.929, 0.922, 0.901, 0.882), strict=True))
LEARNT = (LOCATION, PAPER, OURS)
#: By method: the frames that it reads, what it takes from the dataset's description, and from its truth.
KNOWLEDGE = {
    GEOMETRIC: ("this frame", "The array's pose and codebook", "None"),
    "track": ("this frame and earlier ones", "The array's place", "Beams' rates, blockage"),
    "paper": ("this frame", "Nothing", "Best beam, blockage; true positions, to swap GPS errors"),
    "scene": (
        "this frame and earlier ones",
        "The array's pose and codebook, the cameras' calibration",
        "Beams' rates, blockage; true poses and sizes of vehicles, positions and walls, to survey the street",
    ),
}

Numbers = Mapping[str, Any]


class Target(NamedTuple):
    measure: str
    goal: float
    measured: float | None
    unit: str = "%"  # or "points" or "times"
    published: bool = False  # the paper's own figure, which is an aim beyond the requirements

    @property
    def met(self) -> bool:
        return self.measured is not None and self.measured >= self.goal


def result(numbers: Numbers, model: str, gps_error_m: float | None = None) -> Scores:
    wanted = model, numbers["dataset"]["gps_error_m"] if gps_error_m is None else gps_error_m
    return next(run for run in numbers["results"] if (run["model"], run["gps_error_m"]) == wanted)


def ahead(numbers: Numbers, model: str) -> dict[int, Scores]:
    return {row["slots"]: row for row in result(numbers, model)["blockage"]}


def percent(value: float | None, interval: Any = None) -> str:
    if value is None:
        return "-"
    return f"{100 * value:.1f}" + (f" ({100 * interval[0]:.1f}–{100 * interval[1]:.1f})" if interval else "")


def cell(scores: Scores, key: str) -> str:
    return percent(scores[key], scores["intervals"].get(key))


def targets(numbers: Numbers) -> list[Target]:
    ours, last = result(numbers, OURS), ahead(numbers, OURS).get(36, {})

    def lead(one: float | None, other: float | None) -> float | None:
        return None if one is None or other is None else one - other

    leads = [lead(ours["top1"], result(numbers, rival)["top1"]) for rival in (LOCATION, PAPER)]
    return [
        Target("Top-1, over location only", 0.10, leads[0], "points"),
        Target("Top-1, over the paper's network", 0.10, leads[1], "points"),
        Target("Top-5 on blocked samples", 0.60, ours["blocked"]["top5"]),
        Target("Rate ratio, top-1", 0.85, ours["rate_ratio_top1"]),
        Target("Rate ratio, top-5", 0.93, ours["rate_ratio_top5"]),
        Target(
            'Blockage 36 slots ahead, over "as it is now"',
            0.08,
            lead(last.get("accuracy"), last.get("as_now_accuracy")),
            "points",
        ),
        Target("Fewer bytes than JPEG", 15, numbers["bytes"]["jpeg"] / numbers["bytes"][OURS], "times"),
        *(
            Target(COLUMNS[key].replace("Rate", "Rate ratio"), goal, ours[key], published=True)
            for key, goal in PUBLISHED.items()
        ),
        Target("Blockage 36 slots ahead", TABLE_IV[36], last.get("accuracy"), published=True),
    ]


def against_targets(numbers: Numbers, published: bool) -> Table:
    def shown(value: float, unit: str) -> str:
        if unit == "times":
            return f"{value:.1f} times"
        return f"{100 * value:.1f}%" if unit == "%" else f"{100 * value:.1f} {unit}"

    table = [["Measure", "Published" if published else "Target", "Ours", "Result"]]
    for each in (target for target in targets(numbers) if target.published == published):
        row = ["-", "not measured"]
        if each.measured is not None:
            short = shown(each.goal - each.measured, each.unit.replace("%", "points")).removesuffix(" times")
            row = [shown(each.measured, each.unit), "met" if each.met else f"MISSED by {short}"]
        table.append([each.measure, shown(each.goal, each.unit), *row])
    return table


def beams(numbers: Numbers, part: str | None = None) -> Table:
    """Of all samples, or of the part `clear` or `blocked`."""
    table = [["Predictor", *COLUMNS.values()]]
    for name, title in TITLES.items():
        scores = result(numbers, name)
        table.append([title, *(cell(scores[part] if part else scores, key) for key in COLUMNS)])
    return table


def gps_errors_m(numbers: Numbers) -> list[float]:
    return sorted({run["gps_error_m"] for run in numbers["results"]})


def gps(numbers: Numbers) -> Table:
    keys = [key for key in COLUMNS if key != "top3"]
    table = [["GPS error", "Predictor", *(COLUMNS[key] for key in keys), "Blockage, last slot"]]
    for error_m in gps_errors_m(numbers):
        if error_m == numbers["dataset"]["gps_error_m"]:
            continue
        for name, title in TITLES.items():
            scores = result(numbers, name, error_m)
            blockage = cell(scores["blockage"][-1], "accuracy") if "blockage" in scores else "-"
            table.append([f"{error_m:g} m", title, *(cell(scores, key) for key in keys), blockage])
    return table


def blockage(numbers: Numbers, key: str) -> Table:
    """`accuracy`, `f1` or `new_recall`, beside the trivial predictors for which it is not 0."""
    trivial = {
        "accuracy": {"never_": "Never blocked", "as_now_": "As it is now"},
        "f1": {"as_now_": "As it is now"},
    }
    prefixes, rows = trivial.get(key, {}), {name: ahead(numbers, name) for name in LEARNT}
    table = [["Slots ahead", *prefixes.values(), *(TITLES[name] for name in LEARNT)]]
    if key == "accuracy":
        table[0].append("Published")
    for slots in sorted(set.intersection(*map(set, rows.values()))):
        cells = [cell(rows[OURS][slots], prefix + key) for prefix in prefixes]
        cells += [cell(rows[name][slots], key) for name in LEARNT]
        if key == "accuracy":
            cells.append(percent(TABLE_IV.get(slots)))
        table.append([str(slots), *cells])
    return table


def sent(numbers: Numbers, models: Mapping[str, BeamModel]) -> Table:
    sizes = numbers["bytes"]
    table = [
        ["Sent", "Bytes", "Times fewer"],
        [f"JPEG of quality {JPEG_QUALITY}", f"{sizes['jpeg']:,.0f}", "1"],
    ]
    for name in (PAPER, OURS):
        config = models[name].config
        if config.mask_size:
            width, height = config.mask_size
            masks = f"{TITLES[name]}: {literal(', '.join(config.classes))} at {width}×{height}"
            table.append([masks, f"{sizes[name]:,.0f}", f"{sizes['jpeg'] / sizes[name]:.1f}"])
    return table


def segmenters(numbers: Numbers) -> Table:
    table = [["Segmenter", "Network", "Pixel accuracy", "Vehicle IoU", "Mean IoU"]]
    for each in numbers["segmenters"]:
        shares = each["pixel_accuracy"], each["iou"].get("vehicle"), each["mean_iou"]
        table.append([literal(each["model"]), literal(each["network"] or "-"), *map(percent, shares)])
    return table


def trained(models: Mapping[str, BeamModel]) -> Table:
    """What each predictor reads, and what it knew beforehand."""
    table = [["Predictor", "Model", "Reads", "Is told of the site", "Truth used in training", "Episodes"]]
    for name, title in TITLES.items():
        config, training = models[name].config, models[name].card.get("training", {})
        reads = ", ".join(
            f"masks of {', '.join(config.classes)}" if each == "masks" else each for each in config.inputs
        )
        span, told, truth = KNOWLEDGE.get(config.method, ("-", "-", "-"))
        if training and training.get("heights", True):
            truth += "; exact antenna heights"
        episodes = literal(training.get("sequences", 0))
        table.append([title, f"`{name}`", f"{literal(reads)}; {span}", told, truth, episodes])
    return table
