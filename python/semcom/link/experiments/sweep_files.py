"""What a sweep leaves in its folder."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np

from semcom.io.files import atomic

FORMAT_VERSION = 1
RECORD, TABLE, PLOT, SYMBOLS = "sweep.json", "sweep.csv", "sweep.png", "symbols.npz"
PICTURES = "pictures.png"
NAMES = (RECORD, TABLE, PLOT, SYMBOLS, PICTURES)


def write(folder: Path, record: dict[str, Any], symbols: dict[str, Any] | None) -> None:
    """Replaces an earlier sweep whole, so that none of its files stands beside this one's record."""
    with atomic(folder / RECORD) as staged:
        staged.write_text(json.dumps({"format_version": FORMAT_VERSION, **record}, indent=2) + "\n", "utf-8")
    for name in set(NAMES) - {RECORD}:
        (folder / name).unlink(missing_ok=True)
    points = record.get("points")
    if points:
        keys = dict.fromkeys(key for point in points for key in point)
        with atomic(folder / TABLE) as staged, staged.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(keys), lineterminator="\n")
            writer.writeheader()
            writer.writerows(point | {"model": _as_text(point["model"])} for point in points)
    if symbols is not None:
        with atomic(folder / SYMBOLS) as staged:
            np.savez(staged, format_version=FORMAT_VERSION, **symbols)


def _as_text(name: str) -> str:
    """Keeps a spreadsheet from running a model's name as a formula."""
    return f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name
