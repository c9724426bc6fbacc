"""The table that `beam predict` writes."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semcom.beam.replayed_loop import Slots
from semcom.beam.scoring.blockage import horizons
from semcom.beam.scoring.scores import HORIZONS, Predictions
from semcom.datasets import Dataset

#: The columns that say which sample a row is, and the dataset's names for them.
SAMPLE_COLUMNS = {"sequence_index": "sequence", "frame": "observed.frame", "user_index": "observed.user"}


def listing(dataset: Dataset, predictions: Predictions, top: int, slots: Slots | None = None) -> str:
    """A row for each sample of the whole dataset, in the order of the table that was imported."""
    beamless = predictions.probability.shape[1] == 1 and predictions.blockage is not None
    beams = predictions.top(0 if beamless else top)
    probability = np.take_along_axis(predictions.probability, beams, 1)
    columns: dict[str, NDArray[Any]] = {f"beam_{rank}": column for rank, column in enumerate(beams.T, 1)}
    chances = {f"probability_{rank}": column for rank, column in enumerate(probability.T, 1)}
    blockage, within = predictions.blockage, predictions.within
    if blockage is not None:
        chances |= {f"blockage_{h}": blockage[:, h] for h in HORIZONS if h < blockage.shape[1]}
    if within is not None:
        chances |= {f"blockage_within_{h}": within[:, h - 1] for h in horizons(within.shape[1])}
    columns |= chances
    for name, key in SAMPLE_COLUMNS.items():
        column = dataset.column(key)
        if column is not None:
            columns[name] = column
    if predictions.unsure is not None:
        columns["unsure"] = predictions.unsure
    table = np.column_stack(list(columns.values()))[dataset.input_order()]
    text = io.StringIO()
    layouts = ["%.4g" if name in chances else "%d" for name in columns]
    np.savetxt(text, table, layouts, ",", header=",".join(columns), comments="")
    if slots is None:
        return text.getvalue()
    ends = [f"{slots.held[row]},{' '.join(map(str, slots.probes[row]))}" for row in dataset.input_order()]
    lines = zip(text.getvalue().splitlines(), ["held,probes", *ends], strict=True)
    return "".join(f"{line},{end}\n" for line, end in lines)
