"""A dataset's statistics, gathered a sequence at a time."""

from collections import Counter
from typing import Any

import numpy as np
from tqdm import tqdm

from semcom.beam.rates import OUTAGE
from semcom.datasets.archive import file_name
from semcom.datasets.episode import UNKNOWN, Episode
from semcom.datasets.reader import Dataset


def summarise(dataset: Dataset, check: bool = False) -> dict[str, Any]:
    """The figures of `dataset info --json`.

    A share is of the samples for which it is known, and None if there are none.

    Args:
        dataset: Every array of it is read, and so checked.
        check: Whether to decode every picture too.

    >>> from semcom.datasets import Dataset, summarise
    >>> summarise(Dataset("captures/street"))["beams"]
    64
    """
    about = dataset.description
    totals: Counter[str] = Counter()
    beam_counts = np.zeros(about.beams or 0, np.int64)
    for index in tqdm(dataset.sequences, "reading", unit="sequence", leave=False, disable=None, delay=1):
        episode = dataset.episode(index)
        totals.update(_totals(episode))
        beam = episode.truth.beam
        if beam is not None:
            beam_counts += np.bincount(beam[beam >= 0], minlength=len(beam_counts))
        if check:
            _decode_all(episode, len(about.cameras))
    labelled, blockage = int(beam_counts.sum()), about.settings.get("blockage", {})
    return {
        "simulated": about.simulated,
        "samples": totals["samples"],
        "frames": totals["frames"],
        "sequences": len(dataset.sequences),
        "missing_sequences": len(about.sequences) - len(dataset.sequences),
        "held_out": len(dataset.held_out),
        "duration_s": round(totals["seconds"], 6) if "observed.frame_time_s" in dataset.contents else None,
        "beams": about.beams,
        "labelled": labelled,
        "positioned": totals["positioned"],
        "blocked_fraction": _ratio(totals["blocked"], totals["blocked_known"]),
        "blocked_derived": blockage.get("derived", False),
        "blockage_drop_db": blockage.get("drop_db"),
        "blockage_drop_agreement": blockage.get("agreement"),
        "outage_fraction": _ratio(totals["outages"], totals["outages"] + labelled),
        "commonest_beam": int(beam_counts.argmax()) if labelled else None,
        "commonest_beam_fraction": _ratio(beam_counts.max(initial=0), labelled),
        "beam_counts": beam_counts.tolist(),
        "mean_best_rate": _ratio(totals["best_rate"], totals["rated"]),
        "slot_s": about.slot_s,
        "cameras": [camera.name for camera in about.cameras],
        "classes": list(about.classes),
        "absent_classes": list(about.absent_classes),
        "contents": sorted(dataset.contents),
        "bytes": sum((dataset.folder / file_name(index)).stat().st_size for index in dataset.sequences),
        "command": about.command,
        "seed": about.seed,
    }


def _totals(episode: Episode) -> dict[str, Any]:
    observed, truth = episode.observed, episode.truth
    totals: dict[str, Any] = {"samples": len(observed), "frames": observed.frames}
    if observed.frame_time_s is not None and observed.frames:
        totals["seconds"] = float(np.ptp(observed.frame_time_s))
    if observed.position_m is not None:
        totals["positioned"] = int(np.isfinite(observed.position_m[:, :2]).all(1).sum())
    if truth.blocked is not None:
        totals["blocked"] = int((truth.blocked == 1).sum())
        totals["blocked_known"] = int((truth.blocked != UNKNOWN).sum())
    if truth.beam is not None:
        totals["outages"] = int((truth.beam == OUTAGE).sum())
    if truth.rate is not None:
        best = truth.rate[np.isfinite(truth.rate).all(1)].max(1, initial=0)
        totals["best_rate"], totals["rated"] = float(best.sum(dtype=np.float64)), len(best)
    return totals


def _decode_all(episode: Episode, cameras: int) -> None:
    observed, truth = episode.observed, episode.truth
    for camera in range(cameras):
        for frame in range(max([observed.frames, *map(len, truth.labels), *map(len, truth.instances)])):
            for decode in (observed.image, observed.label_map, truth.label_map, truth.instance_map):
                decode(camera, frame)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
