"""Flaws of real lenses and clocks, put into a recorded site. They share no code with the camera model.

A recording is the rows of a beam table, as `csv.DictReader` gives them. Each flaw returns new rows.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

Rows = list[dict[str, str]]

#: A wide lens, sequence picture is magnified by this share more at its centre than out to its corners.
BARREL = 0.3
LATE_S = 0.3
JPEG_QUALITY = 95


def through_barrel(picture: np.ndarray, strength: float = BARREL, labels: bool = False) -> np.ndarray:
    """A pinhole's picture (rows, columns, ...) as a lens with Brown's radial distortion would show it.

    The pixel at radius r shows what lay at r (1 + strength r²) / (1 + strength). The corners are at r = 1, so
    they stay, and no border is left empty. `labels` are not blended.
    """
    size = np.array(picture.shape[:2])[:, None, None]
    from_centre = np.indices(picture.shape[:2]) + 0.5 - size / 2
    squared = (from_centre**2).sum(0) / ((size / 2) ** 2).sum()
    source = from_centre * (1 + strength * squared) / (1 + strength) + size / 2 - 0.5
    planes = np.moveaxis(picture.reshape(*picture.shape[:2], -1), 2, 0)
    bent = [map_coordinates(each, source, order=0 if labels else 1, mode="nearest") for each in planes]
    return np.stack(bent, 2).reshape(picture.shape)


def with_barrel(rows: Rows, folder: Path, strength: float = BARREL, cameras: Sequence[str] = ()) -> Rows:
    """The bent pictures are kept under `folder`, which is the table's. By default all cameras are bent."""
    bent_rows = [dict(row) for row in rows]
    for column in _picture_columns(rows, cameras):
        for row in filter(lambda row: row[column], bent_rows):
            original = folder / row[column]
            row[column] = f"barrel{strength:g}/{row[column]}"
            bent = folder / row[column]
            if not bent.exists():
                bent.parent.mkdir(parents=True, exist_ok=True)
                with Image.open(original) as image:
                    picture = through_barrel(np.array(image), strength, column.startswith("labels"))
                Image.fromarray(picture).save(bent, quality=JPEG_QUALITY)
    return bent_rows


def with_late_cameras(rows: Rows, delay_s: float = LATE_S, cameras: Sequence[str] = ()) -> Rows:
    """Each row gets the picture that was taken `delay_s` before it, which must be a whole number of frames.

    The first rows of a sequence are left with none. By default all cameras are late.
    """
    return _late(rows, delay_s, _picture_columns(rows, cameras))


def _picture_columns(rows: Rows, cameras: Sequence[str]) -> list[str]:
    columns = [name for name in rows[0] if name.startswith(("image_", "labels_"))]
    return [name for name in columns if not cameras or name.partition("_")[2] in cameras]


def _late(rows: Rows, delay_s: float, columns: list[str]) -> Rows:
    """Takes `columns` from the earlier row of the same sequence."""
    by_time: dict[str, dict[int, dict[str, str]]] = defaultdict(dict)
    keys = [(row["sequence"], round(1000 * float(row["time"]))) for row in rows]
    for row, (sequence, time_ms) in zip(rows, keys, strict=True):
        by_time[sequence][time_ms] = row
    earlier = [by_time[sequence].get(time_ms - round(1000 * delay_s), {}) for sequence, time_ms in keys]
    if not any(earlier):
        raise ValueError(f"no two frames are {delay_s:g} s apart")
    return [
        row | {name: then.get(name, "") for name in columns} for row, then in zip(rows, earlier, strict=True)
    ]
