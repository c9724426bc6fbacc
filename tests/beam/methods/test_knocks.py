"""A model whose calibration is turned meets the clip as a knocked camera's model would."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from semcom.beam.evaluate import evaluate
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.beam.sensing.replay import Replay
from semcom.datasets import Dataset
from semcom.io import shipped

pytestmark = pytest.mark.slow

CLIP, MODEL = Dataset(shipped.CAPTURES / "street"), BeamModel.load()


def turned(turn_deg):
    near, far = MODEL.config.cameras
    matrix = np.array(near.projection)[:, :3] @ Rotation.from_rotvec(turn_deg, degrees=True).as_matrix()
    near = replace(near, projection=np.c_[matrix, -matrix @ near.position_m])
    site = replace(MODEL.config.site, cameras=(near, far))
    return replace(MODEL, config=replace(MODEL.config, site=site))


@pytest.fixture(scope="module")
def played():
    instants = list(islice(Replay(CLIP, MODEL.config).instants(0), 0, None, 4))
    best = CLIP.truth(0).beam[CLIP.observed(0).frame % 4 == 0]

    def play(predictor):
        steps = [predictor.step(instant) for instant in instants]
        return np.mean(np.concatenate([step.top(1)[:, 0] for step in steps]) == best), steps[-1].knocked_deg

    return play


@pytest.fixture(scope="module")
def usual(played):
    top1, knocked_deg = played(Predictor(MODEL))
    assert not knocked_deg
    return top1


@pytest.mark.parametrize("turn_deg", [(2, 0, 0), (0, -2, 0), (0, 0, 2)])
def test_a_knock_is_named_and_corrected_for(played, usual, turn_deg):
    predictor = Predictor(turned(turn_deg))
    for _ in range(3):  # 30 s
        played(predictor)
    top1, knocked_deg = played(predictor)
    assert knocked_deg == {"near": pytest.approx(2, abs=0.35)}
    assert top1 > usual - 0.03


def test_evaluate_warns_of_a_knock():
    said = []
    evaluate(CLIP, turned((-2, 0, 0)), warn=said.append)
    assert sum("camera near has turned by" in text for text in said) == 1
