"""The CPU time of one step of the beam predictor, from two masks to beams for eight users.

python benchmarks/beam_predictor.py [DATA] [--model street]
"""

import argparse
import time
from dataclasses import replace

import numpy as np

from semcom import shipped
from semcom.beam.predictor import Predictor
from semcom.beam.replay import Replay
from semcom.datasets import Dataset

USERS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default=shipped.CAPTURES / "street")
    parser.add_argument("--model", default="street")
    options = parser.parse_args()
    dataset, predictor = Dataset(options.data), Predictor(options.model)
    replay, times_ms = Replay(dataset, predictor.config), []
    predictor.warm_up()
    for sequence in np.resize(dataset.sequences, 10).tolist():
        predictor.reset()
        for instant in replay.instants(sequence):
            assert instant.position_m is not None
            some = replace(instant, users=instant.users[:USERS], position_m=instant.position_m[:USERS])
            start = time.thread_time()
            predictor.step(some)
            if len(some.users) == USERS:
                times_ms.append(1e3 * (time.thread_time() - start))
    median, worst = np.percentile(times_ms, (50, 99))
    print(f"{len(times_ms)} steps: median {median:.1f} ms, 99th percentile {worst:.1f} ms")


if __name__ == "__main__":
    main()
