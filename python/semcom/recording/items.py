"""Truth that is too large for JSON: float32 numbers, end to end in a file beside the metadata."""

from pathlib import Path
from typing import Any

import numpy as np

from semcom.errors import require
from semcom.recording.annotation import ITEMS, Annotation
from semcom.recording.metadata import ARCHIVES, DATA, META

SUFFIX = ".sigmf-items"
PLACE = "items_at"  # an annotation's first number in that file, and how many it has


def with_truth(annotation: Annotation, **truth: Any) -> Annotation:
    run, burst, fingerprint = annotation.run, annotation.burst, annotation.fingerprint
    return Annotation(
        annotation.sample, annotation.length, run, burst, fingerprint, sides_px=annotation.sides_px, **truth
    )


def attach(path: Path, annotations: list[Annotation]) -> list[Annotation]:
    """Gives each annotation the items that it points to. Without their file, its truth is not known."""
    ending = next((each for each in (META, DATA, *ARCHIVES) if path.name.lower().endswith(each)), "")
    file = path.with_name(path.name[: len(path.name) - len(ending)] + SUFFIX)
    size = file.stat().st_size // 4 if file.is_file() else 0
    if not size:
        return annotations
    numbers = np.memmap(file, "<f4", "r", shape=size)

    def attached(annotation: Annotation) -> Annotation:
        place = annotation.truth(PLACE)
        if place is None:
            return annotation
        fits = len(place) == 2 and min(place) >= 0 and sum(place) <= size
        require(fits, f"{file.name} lacks the items of burst {annotation.burst}: copy it whole, or remove it")
        return with_truth(annotation, **{ITEMS: numbers[int(place[0]) : int(sum(place))]})

    return [attached(each) for each in annotations]
