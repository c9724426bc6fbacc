"""Day one with an array of one's own: record, import, train and run, on 8 simulated elements."""

import json

import numpy as np
import pytest

import toy_street
from semcom.beam.simulation.clip import Scene
from semcom.datasets import Dataset, DatasetWriter

pytestmark = pytest.mark.slow

pytest.importorskip("gnuradio.gr")


def test_a_recorded_array_is_learnt_and_run(cli):
    for name, seeds in (("site", range(24)), ("later", range(100, 101))):
        writer = DatasetWriter(cli.folder / name, toy_street.description(len(seeds)))
        for sequence, seed in enumerate(seeds):
            writer.put(sequence, toy_street.episode(seed, frames=16))
    assert cli.json("beam", "record", "swept", "--array", "sim:site", "--elements", 8)["samples"] == 24 * 32
    cli("dataset", "import", "swept/beams.csv", "data")
    cli("beam", "train", "data", "--out", "mine", "--inputs", "position", "--steps", 300)
    scene = Scene(Dataset(cli.folder / "later"), elements=8)

    def rate_ratio(*model):
        lines = cli("beam", "run", "later", "--model", *model, "-o", "-").stdout.splitlines()
        predictions = [json.loads(line) for line in lines]
        assert {each["codebook_size"] for each in predictions} == {8}
        rate = scene.rate[np.arange(32), [each["beams"][0] for each in predictions]]
        return rate.sum() / scene.rate.max(1).sum()

    trained = rate_ratio("mine")
    assert trained > 0.9 and trained >= rate_ratio("geometric", "--elements", 8) - 0.02
