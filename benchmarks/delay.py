"""The figures for a camera that falls behind in docs/beam-prediction.md.

python benchmarks/delay.py [CLIP]     one simulated episode with a frame in every slot, by default `street`
"""

import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from tabulate import tabulate

from semcom.beam.methods.scene.delays import DelayWatch
from semcom.beam.predictor import Predictor
from semcom.beam.sensing.replay import Replay, open_dataset
from semcom.datasets import Dataset

SCORED_FROM_S = 5.0
#: How late each camera becomes, and when.
CHANGES = {
    "None": ((0.0, 0.0), 0.0),
    "Both by 0.2 s, at 3 s": ((0.2, 0.2), 3.0),
    "One by 0.2 s, at 3 s": ((0.0, 0.2), 3.0),
    "Both by 0.2 s, before the start": ((0.2, 0.2), 0.0),
}


def top1(clip: Dataset, late_s: tuple[float, ...], from_s: float) -> float:
    predictor, chosen, scored = Predictor(), [], []
    instants = list(Replay(clip, predictor.config).instants(0))
    frames_late = np.round(np.array(late_s) / (instants[1].time_s - instants[0].time_s)).astype(int)
    for frame, instant in enumerate(instants):
        shown = frame - frames_late * (instant.time_s >= from_s)
        masks = [instants[each].masks[camera] if each >= 0 else None for camera, each in enumerate(shown)]
        chosen.append(predictor.step(replace(instant, masks=masks)).top(1)[:, 0])
        scored += [instant.time_s >= SCORED_FROM_S] * len(instant.users)
    return float(100 * np.mean((np.concatenate(chosen) == clip.truth(0).beam)[scored]))


if __name__ == "__main__":
    data, table = open_dataset(sys.argv[1] if sys.argv[1:] else "street"), []
    for name, change in CHANGES.items():
        with patch.object(DelayWatch, "see", lambda *given: None):
            uncorrected = top1(data, *change)
        table.append((name, uncorrected, top1(data, *change)))
    print(tabulate(table, ("Change", "Top-1, uncorrected", "Corrected"), floatfmt=".1f"))
