import csv
import io

import numpy as np
import pytest

from semcom.beam.evaluate import evaluate, predict
from semcom.beam.instant import Instant
from semcom.beam.listing import listing
from semcom.beam.predictor import Predictor
from semcom.datasets import Dataset, Measurements, write_measurements
from semcom_train.beam.training import train

pytestmark = pytest.mark.slow


def link(folder, inputs):
    """A vehicle crosses a fixed link at some time in each pass. A side lobe rises for ten slots before."""
    rng = np.random.default_rng(0)
    sequence = np.repeat(np.arange(15), 40)
    until = np.repeat(rng.integers(15, 36, 15), 40) - np.tile(np.arange(40), 15)
    blocked, coming = (until <= 0) & (until > -3), (until > 0) & (until <= 10)
    level_db = (
        rng.normal(0, 0.3, (600, 8)) - 15 * blocked[:, None] + 2 * coming[:, None] * (np.arange(8) == 6)
    )
    level_db[np.arange(600), rng.integers(2, size=600)] += 1  # the best beam is a coin's toss
    level_db[:, :2] += 10
    left = 0.45 - until / 100
    given = {
        "power": 10 ** (level_db / 10),
        "box": np.column_stack([left, 0 * left, left + 0.1, 0 * left + 0.2]),
    }
    fields = {name: given[name] for name in inputs}
    write_measurements(folder, Measurements(sequence, blocked=blocked, held_out=[12, 13, 14], **fields))
    return Dataset(folder)


@pytest.mark.parametrize("inputs", [["power"], ["box"], ["box", "power"]])
def test_blockage_is_learnt_from_whatever_there_is(tmp_path, inputs):
    dataset = link(tmp_path / "link", inputs)
    model = train(dataset, tmp_path / "model", ["box", "powers"] if inputs[1:] else None, steps=250)
    assert len(model.config.inputs) == len(inputs)
    scores = evaluate(dataset, model)
    (ten,) = (row for row in scores["blockage_within"] if row["slots"] == 10)
    assert ten["auc"] > 0.95
    assert scores["top1"] is None if inputs == ["box"] else scores["top1"] < 0.7  # no sight of the answer
    rows = list(csv.DictReader(io.StringIO(listing(dataset, predict(dataset, model), 2))))
    assert ("beam_1" in rows[0]) == ("power" in inputs)
    assert all(
        float(r["blockage_1"]) <= float(r["blockage_within_5"]) <= float(r["blockage_within_10"])
        for r in rows
    )
    if inputs == ["power"]:
        sweeps, last = dataset.truth(12).power, []
        for first in (0, 9):
            predictor = Predictor(model)
            last += [
                [predictor.step(Instant(n / 10, [0], powers=sweeps[n, None])) for n in range(first, 17)][-1]
            ]
        np.testing.assert_array_equal(last[0].within, last[1].within)  # eight sweeps, and no count of them
