"""The beam commands lose no file, and report nothing that the data cannot show."""

import csv
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from semcom.beam.evaluate import evaluate, predict
from semcom.beam.instant import Instant
from semcom.beam.predictor import Predictor
from semcom.datasets import UNKNOWN, Dataset, Measurements, write_measurements
from semcom.reports import beam, measured
from semcom_train.beam.training import train

X_M = np.tile(np.linspace(-10, 10, 20), 6)
POWER = 0.01 + np.exp(-((np.arange(8) - 3.5 - X_M[:, None] / 3) ** 2))
BOX = np.array([0.2, 0.4, 0.3, 0.5]) + np.outer(X_M / 100, [1, 0, 1, 0])
TABLE = Measurements(
    np.arange(120) // 20, position_m=np.c_[X_M, 0 * X_M + 8], box=BOX, power=POWER, origin_deg=(45, 9)
)


def dataset(folder, **changes):
    write_measurements(folder, replace(TABLE, **changes), warn=lambda text: None)
    return Dataset(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return train(dataset(folder / "d"), folder / "m", ["position", "box", "powers"], steps=5)


@pytest.mark.parametrize("recorded", [True, False])
def test_a_strange_place_box_or_gain_makes_a_trained_model_unsure(model, recorded):
    card = {key: value for key, value in model.card.items() if recorded or key != "familiar"}
    predictor = Predictor(replace(model, card=card))
    places, boxes, powers = np.array([[0.0, 8]] * 4), BOX[[10] * 4, None], POWER[[10] * 4]
    places[1], boxes[2], powers[3] = (1000, 8), (0.8, 0.8, 0.9, 0.9), 1e5 * POWER[10]
    said = predictor.step(Instant(0.0, range(4), places, box=boxes, powers=powers))
    assert said.unsure.tolist() == [False, True, True, True]
    assert not predictor.step(Instant(0.1, [0], places[:1], box=np.zeros((1, 1, 4)))).unsure[0]


def test_predictions_say_which_samples_are_unsure(cli, model):
    assert not predict(dataset(cli.folder / "same"), model).unsure.any()
    assert predict(dataset(cli.folder / "moved", origin_deg=(46, 9)), model, warn=str).unsure.all()
    dataset(cli.folder / "far", position_m=TABLE.position_m + 1000 * (X_M[:, None] > 0))
    done = cli("beam", "predict", "far", "--model", model.folder)
    assert [row["unsure"] == "1" for row in csv.DictReader(io.StringIO(done.stdout))] == list(X_M > 0)
    assert "unsure of 60 of 120" in done.stderr


def test_missing_powers_give_no_loss_and_no_best_beam(cli, model):
    few, said = np.where(POWER > 0.1, POWER, np.nan), []
    scores = evaluate(dataset(cli.folder / "few", power=few, beam=POWER.argmax(1)), model, warn=said.append)
    assert scores["power_loss_db"] is None and scores["top1"] is not None
    assert any("no loss" in text for text in said)
    assert "lack the power" in cli.error("beam", "evaluate", "few", "--model", model.folder, "--probes", 2)
    assert (dataset(cli.folder / "bare", power=few).column("truth.beam") == UNKNOWN).all()

    data = dataset(cli.folder / "most", power=np.vstack([few[:20], POWER[20:]]), beam=POWER.argmax(1))
    chosen = predict(data, model).top(1)[20:, 0]
    loss_db = np.mean(10 * np.log10(POWER[20:].max(1) / POWER[np.arange(20, 120), chosen]))
    assert evaluate(data, model, warn=str)["power_loss_db"] == pytest.approx(loss_db, abs=1e-4)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("beam predict d --model m -o beams.csv", "beams.csv"),
        ("beam evaluate d --model m --probes 2 --plot loss.png", "loss.png"),
        ("dataset show d", "d.png"),
    ],
)
def test_an_output_is_replaced_only_by_force(cli, model, command, name):
    dataset(cli.folder / "d")
    shutil.copytree(model.folder, cli.folder / "m")
    (cli.folder / name).write_text("measured")
    assert "--force" in cli.error(*command.split())
    assert (cli.folder / name).read_text() == "measured"
    cli(*command.split(), "--force")
    assert (cli.folder / name).read_bytes() != b"measured"


@pytest.mark.parametrize("name", [*beam.FILES, *measured.FILES])
def test_every_file_of_a_report_is_checked_before_the_work(cli, name):
    (cli.folder / "report").mkdir()
    (cli.folder / "report" / name).write_text("mine")
    assert f"{name} exists" in cli.error("beam", "reproduce", "street", "--measured", "table.csv")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("beam select d -o d/dataset.json", "is part of d"),
        ("beam train d --segmenter m --out m", "is an input"),
        ("beam train d --site m/card.json --out m", "lies in it"),
        ("beam train d --folds 2 --probes 2 --plot m/loss.png --out m", "lies in it"),
        ("beam predict d --model m -o m/card.json/beams.csv", "is part of m"),
        ("dataset show d -o d/sequences/00000.zip/a.png", "is part of d"),
    ],
)
def test_force_replaces_no_input(cli, model, command, cause):
    dataset(cli.folder / "d")
    shutil.copytree(model.folder, cli.folder / "m")
    assert cause in cli.error(*command.split(), "--force")


def test_a_name_with_backticks_stays_in_its_code_span(tmp_path):
    page = measured.write(tmp_path, {"a`b": {"inputs": ["powers"]}}, "run 'a``<b>\n\n# c`").read_text()
    assert "Written by ``` run 'a``<b>  # c` ```. Each" in page
    assert "a`b" in json.loads((tmp_path / "measured.json").read_text())["datasets"]
