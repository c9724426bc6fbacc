"""Holding a replay to limits, for a user's CI."""

import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from semcom.io.files import atomic
from semcom.link.scoring.shortfall import Shortfall

FLOORS = ("psnr_db", "accuracy")  # limits on any other figure are ceilings
#: `distortion` is the first of these that a codec's measure gives.
DISTORTIONS = ("distortion", "nmse", "rmse_m", "rmse")


def figure_for(limit: str, figures: Container[str]) -> str | None:
    """The key in a summary that a limit is on, if it has one."""
    return next((key for key in (DISTORTIONS if limit == "distortion" else [limit]) if key in figures), None)


def check(
    summary: dict[str, Any], limits: dict[str, float], shortfall: Shortfall | None = None
) -> dict[str, str | None]:
    """For each limit, how it was missed, or None. Receiving nothing, or a part of the run, misses all.

    An item that lacked a part counts as lost, and with the distortion that it had.
    """
    figures = summary | summary.get("with_lost", {})
    partial = summary.get("partial", 0)
    if partial:
        figures["lost"] += partial
    verdicts: dict[str, str | None] = {}
    for name, limit in limits.items():
        key = figure_for(name, figures) or name
        value, side = figures[key], "below" if key in FLOORS else "above"
        if not summary["received"] or value is None:
            verdicts[name] = f"{key}: no burst was received and scored"
        else:
            holds = value >= limit if key in FLOORS else value <= limit
            verdicts[name] = None if holds else f"{key} is {value:.6g}, {side} {limit:g}"
            if partial and not holds:
                verdicts[name] = f"{verdicts[name]}, with {partial:,} items that lacked a part"
        if shortfall:
            verdicts[name] = ", and ".join(filter(None, (verdicts[name], str(shortfall))))
    return verdicts


def unseen_losses(summary: dict[str, Any], limits: Container[str]) -> str | None:
    """A warning, if bursts were lost and the only limit is one that leaves them out."""
    if "bler" not in limits or "lost" in limits or "failure_rate" in limits or not summary["lost"]:
        return None
    lost = f"{summary['lost']:,} lost bursts ({summary['lost'] / summary['sent']:.1%} of those sent)"
    return f"--max-bler leaves out {lost}: --max-failure-rate counts wrong and lost together"


def is_junit(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"<testsuite" in file.read(256)


def write_junit(path: Path, capture: str, verdicts: Mapping[str, str | None], report: str) -> None:
    name = re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", capture)  # XML cannot hold these at all
    counts = {"tests": str(len(verdicts)), "failures": str(sum(map(bool, verdicts.values()))), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=name)
    for key, miss in verdicts.items():
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=key)
        if miss:
            ElementTree.SubElement(case, "failure", message=miss)
    ElementTree.SubElement(suite, "system-out").text = report
    with atomic(path) as staged:
        ElementTree.ElementTree(root).write(staged, "utf-8", xml_declaration=True)
