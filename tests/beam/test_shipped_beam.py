import sys
from dataclasses import replace

import numpy as np
import pytest

from semcom.beam.evaluate import evaluate, predict
from semcom.cli.beam.scores import print_scores
from semcom.datasets import Dataset, Episode, write_dataset
from semcom.io import shipped

pytestmark = pytest.mark.slow

CLIP = shipped.CAPTURES / "street"


def test_the_default_model_beats_its_rivals_on_the_clip(capsys):
    ours, *rivals = (evaluate(Dataset(CLIP), model) for model in ("street", "street-location", "geometric"))
    assert ours["top1"] > max(0.66, *(rival["top1"] + 0.1 for rival in rivals))
    assert ours["rate_ratio_top1"] > 0.85 and ours["rate_ratio_top5"] > 0.93
    assert ours["blocked"]["top5"] > 0.6
    assert ours["set_coverage"] > 0.82 and ours["set_size"] < 3
    furthest = ours["blockage"][-1]
    assert furthest["slots"] == 36 and furthest["accuracy"] > furthest["as_now_accuracy"] + 0.03
    assert furthest["f1"] > furthest["as_now_f1"] + 0.1
    print_scores(ours)
    printed = capsys.readouterr().out
    assert "±" not in printed and "is given the true present state" in printed  # one sequence has no interval


def test_predictions_need_neither_the_truth_nor_later_frames(tmp_path):
    clip = Dataset(CLIP)
    seen = clip.observed(0)
    rows = seen.frame < 10
    start = replace(
        seen,
        frame=seen.frame[rows],
        frame_time_s=seen.frame_time_s[:10],
        user=seen.user[rows],
        position_m=seen.position_m[rows],
        images=[[camera[frame] for frame in range(10)] for camera in seen.images],
    )
    write_dataset(tmp_path / "start", clip.description, [Episode(start)])
    whole, part = predict(clip), predict(Dataset(tmp_path / "start"))
    assert np.array_equal(part.probability, whole.probability[rows])
    assert np.array_equal(part.blockage, whole.blockage[rows])


def test_predict_runs_without_torch(cli):
    code = "import sys; sys.modules['torch'] = None; from semcom.cli import main; main()"
    cli.program = (sys.executable, "-c", code)
    cli("beam", "predict", CLIP, "-o", "beams.csv")
    table = np.genfromtxt(cli.folder / "beams.csv", delimiter=",", names=True)
    assert np.mean(table["beam_1"] == Dataset(CLIP).column("truth.beam")) > 0.6
    assert (table["probability_1"] >= table["probability_5"]).all() and "blockage_36" in table.dtype.names


@pytest.mark.parametrize("name", ["street", "street-location"])
def test_the_models_are_small_and_described(cli, name):
    assert sum(path.stat().st_size for path in (shipped.MODELS / name).iterdir()) < 3e6
    card = cli.json("models", name)
    assert card["kind"] == "beam" and "simulated" in card["description"]
