"""A model is unsure outside what it was trained on, and unchanged inside it."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from semcom.beam.familiar import MAX_PLACES, Familiar, places_of
from semcom.beam.instant import Instant
from semcom.beam.messages.prediction import messages, parse
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor
from semcom.errors import InputError
from semcom.io import shipped

RELEASED = Path(__file__).parents[1] / "project/released/529dfba"
NAMES = ("street", "street-location", "street-paper")


def without_its_record(model):
    return replace(model, card={key: value for key, value in model.card.items() if key != "familiar"})


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("name", [*NAMES, RELEASED / "scene-model", RELEASED / "track-model"], ids=str)
def test_a_far_user_is_unsure_and_a_near_one_is_as_it_was(name, recorded):
    model = BeamModel.load(name)
    places = [[-2, 3.5], [1000, 10], [0, -1000], [0, 60], [np.nan, np.nan]]
    instant = Instant(0.0, range(5), places)
    unchecked = Predictor(replace(model, card=model.card | {"familiar": {}})).step(instant)
    said = Predictor(model if recorded else without_its_record(model)).step(instant)
    beams = model.config.beams
    assert said.unsure.tolist() == [False, True, True, True, True]
    assert (said.probability[0] == unchecked.probability[0]).all()
    assert (said.blockage[0] == unchecked.blockage[0]).all()
    assert said.probability[1:].max() < 1.1 / beams and (said.top(1) == unchecked.top(1)).all()
    assert (said.blockage[1:] == 0.5).all() and (said.within[1:] == 0.5).all()
    assert all(len(each) >= 0.9 * beams for each in said.sets(0.9)[1:])
    near, far, *_ = messages(said, model, coverage=0.9)
    assert far.unsure and not far.blockage and len(far.beams) >= 0.9 * beams and parse(far.encode()) == far
    assert "unsure" not in json.loads(near.encode())


def test_the_ground_between_two_streets_is_not_familiar_and_one_wild_fix_changes_nothing():
    along = np.linspace(0, 4000, 8000)
    streets = [np.c_[along, 0 * along], np.c_[0 * along, along], [[90_000, 90_000]]]
    familiar = Familiar(**places_of(np.concatenate(streets)))
    asked = np.array([[2000.3, 4], [-4, 77], [1000, 1000], [2000, 30]])
    assert familiar.outside(asked, np.zeros((4, 0, 4)), None).tolist() == [False, False, True, True]
    assert len(familiar.places_m) <= MAX_PLACES


def test_damaged_weights_are_named_and_missing_ones_are_done_without(tmp_path):
    model = without_its_record(BeamModel.load(shutil.copytree(shipped.MODELS / NAMES[1], tmp_path / "m")))
    (tmp_path / "m/predictor.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        Predictor(model)
    (tmp_path / "m/predictor.safetensors").unlink()
    assert model.familiar() == Familiar()


def test_a_live_run_marks_and_counts_far_users_and_warns_once(cli):
    (cli.folder / "far.csv").write_text("time,x,y\n0,3,10\n0.1,1000,10\n0.2,1001,10\n")
    done = cli("beam", "run", "--positions", "far.csv", "--model", NAMES[1], "-o", "out.jsonl", "--json")
    sent = [json.loads(line) for line in (cli.folder / "out.jsonl").read_text().splitlines()]
    assert "unsure" not in sent[0] and sent[-1]["unsure"] and sent[-1]["probabilities"][0] < 0.02
    assert json.loads(done.stdout)["unsure_predictions"] == sum("unsure" in each for each in sent)
    assert done.stderr.count("outside what street-location was trained on") == 1
