"""Our own method on other sensors' features, and on the powers of a Set B."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from semcom.beam.evaluate import evaluate, predict
from semcom.beam.instant import Instant
from semcom.beam.predictor import Predictor
from semcom.errors import InputError
from semcom_train.beam.training import train
from toy_passes import BEAMS, SET_B, passes, sparse, stored

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passes")
    return stored(folder / "train", passes(0, 12)), stored(folder / "test", passes(1))


@pytest.fixture(scope="module")
def of_set_b(data, tmp_path_factory):
    return train(data[0], tmp_path_factory.mktemp("b") / "model", ["powers"], steps=120, set_b=SET_B[::-1])


def test_features_of_any_scale_are_learnt_and_position_answers_without_them(data, tmp_path):
    model = train(data[0], tmp_path / "model", ["position", "features"], steps=120)
    assert evaluate(data[1], model)["top1"] > 0.5  # the position is two beams off
    predictor, place = Predictor(model), [[6.0, 10.0]]
    assert predictor.step(Instant(0.0, [0], place, features=[[-4.5e-9, 0]])).top(1)[0, 0] < 7
    blind = predictor.step(Instant(9.0, [0], place))
    assert blind.top(1)[0, 0] > 9 and not blind.unsure[0]
    assert predictor.step(Instant(20.0, [0], place, features=[[4.5, 0]])).unsure[0]
    with pytest.raises(InputError, match="has 1 features and the model model has 2"):
        predict(stored(tmp_path / "narrow", passes(1), features=passes(1).features[:, :1]), model)


def test_set_b_gives_the_best_of_all_beams_and_no_other_power_matters(data, of_set_b, tmp_path):
    scores = evaluate(data[1], of_set_b)
    assert scores["top1"] > 0.8 and scores["within_1db"] > 0.95
    whole, table = predict(data[1], of_set_b).probability, sparse(passes(1))
    noise = np.random.default_rng(0).random(table.power.shape)
    for name, power in {"empty": table.power, "spoilt": np.nan_to_num(table.power, nan=noise)}.items():
        other = stored(tmp_path / name, table, power=power)
        np.testing.assert_array_equal(predict(other, of_set_b).probability, whole)


def test_set_b_is_listed_among_the_probes_and_stands_beside_its_strongest(data, of_set_b, cli):
    arguments = data[1].folder, "--model", of_set_b.folder, "--probes", 1
    for row in csv.DictReader(io.StringIO(cli("beam", "predict", *arguments).stdout)):
        probed = [int(each) for each in row["probes"].split()]
        assert probed[:4] == list(SET_B[::-1]) and len(set(probed)) == len(probed) <= 5
    scores, power = evaluate(data[1], of_set_b), passes(1).power
    place = (power > power[:, SET_B].max(1, keepdims=True)).sum(1)
    assert scores["overhead_reduction"] == 0.75
    assert scores["best_of_set_b"]["top1"] == pytest.approx(np.mean(place == 0))
    assert scores["best_of_set_b"]["among_best3"] == pytest.approx(np.mean(place < 3))


def test_set_b_comes_alone_in_the_models_order_or_among_all_beams(of_set_b):
    power = passes(1).power[:1]
    alone, among, none = (
        Predictor(of_set_b).step(Instant(0.0, ["car"], powers=each))
        for each in (power[:, SET_B[::-1]], power, None)
    )
    np.testing.assert_array_equal(alone.probability, among.probability)
    assert none.unsure[0] and not alone.unsure[0]


def test_sparse_sweeps_are_taken_as_a_set_b(data, tmp_path):
    model = train(stored(tmp_path / "few", sparse(passes(0, 12))), tmp_path / "model", ["powers"], steps=120)
    assert model.config.set_b == SET_B and "Set B of 4" in model.card["description"]
    assert evaluate(data[1], model)["top1"] > 0.8


def test_a_model_of_whole_sweeps_does_not_pass_off_the_best_of_a_few(data, tmp_path):
    model, table = train(data[0], tmp_path / "model", ["powers"], steps=5), sparse(passes(1))
    with pytest.raises(InputError, match="--set-b 2,6,10,14"):
        predict(stored(tmp_path / "few", table), model)
    assert Predictor(model).step(Instant(0.0, [0], powers=table.power[:1])).unsure[0]


def test_a_wrong_set_b_is_named(data, of_set_b, tmp_path, cli):
    table = sparse(passes(1))
    shifted = stored(tmp_path / "shifted", replace(table, power=np.roll(table.power, 1, 1)))
    with pytest.raises(InputError, match="no power of beam 14, 10, 6, 2"):
        predict(shifted, of_set_b)
    for folder, beams, cause in [
        (data[0].folder, f"2,{BEAMS}", "some of the beams 0 to 15"),
        (data[0].folder, "2,2", "name each once"),
        (data[0].folder, "2,x", "'x' is not a valid integer"),
        (shifted.folder, "2,3", "no power of beam 2"),
    ]:
        assert cause in cli.error("beam", "train", folder, "-o", "m", "--set-b", beams)
