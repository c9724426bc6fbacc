"""How long `beam select` takes with its defaults, from the CPU time of a few steps of each kind of candidate.

Usage: python benchmarks/selection.py DATA
"""

import sys
import time

from semcom.beam.paper import LOCATION, SIZE, TASKS
from semcom.beam.replay import segmenter_for
from semcom.beam.selection import IMAGES
from semcom.datasets import Dataset
from semcom_train.beam.paper_samples import read_samples, with_images
from semcom_train.beam.selection import STEPS, Job, evaluate

CORES, LIMIT, TIMED_STEPS = 2, 4, 40


def main(data: str) -> None:
    dataset = Dataset(data)
    first, segmenter = dataset.sequences[:4], segmenter_for(dataset, None)
    training, validation = (
        with_images(read_samples(dataset, part, segmenter, SIZE), dataset, part)
        for part in (first, first[:1])
    )
    classes = [name for name in training.classes if name not in dataset.description.absent_classes]

    def step_s(task: str, *features: str) -> float:
        began = time.process_time()
        evaluate(Job(task, (LOCATION, *features), TIMED_STEPS, 0), training, validation)
        return (time.process_time() - began) / TIMED_STEPS

    step_s(TASKS[0])  # loads what torch loads late
    for task in TASKS:
        by_size = [step_s(task, *classes[: max(1, size - 1)]) for size in range(1, LIMIT + 1)]
        inclusions = [len(classes) + 1 - size for size in range(LIMIT)]
        exclusions = [0, 1, 2, 0]  # the sets that no inclusion has scored before
        search_s = STEPS * sum(s * (i + e) for s, i, e in zip(by_size, inclusions, exclusions, strict=True))
        compared = step_s(task, IMAGES) + step_s(task, *classes)
        minutes = (search_s + STEPS * compared) / 60 / CORES
        print(
            f"{task}: {', '.join(f'{1e3 * s:.0f}' for s in by_size)} ms a step for 1 to {LIMIT} features, "
            f"{1e3 * compared:.0f} ms for Table III's two other inputs; "
            f"{sum(inclusions + exclusions)} candidates: {minutes:.0f} minutes on {CORES} cores"
        )


if __name__ == "__main__":
    main(sys.argv[1])
