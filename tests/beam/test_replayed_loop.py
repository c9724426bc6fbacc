"""The loop on sweeps of an uneven array with wide beams, as measured ones are, and a GPS that is off."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import toy_street
from semcom.beam import patterns
from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.control.controller import Controller
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.listing import listing
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.replayed_loop import TITLES, ReplayedLoop
from semcom.beam.scoring.scores import Outcomes, Predictions, score_held
from semcom.cli.beam.evaluate import evaluate
from semcom.cli.beam.predict import predict
from semcom.datasets import Dataset, DatasetWriter, Measurements, import_dataset, pack, write_measurements
from semcom.errors import InputError
from semcom.reports import measured

BEAMS, ROWS = 24, 30
UNEVEN = 10 ** (0.02 * np.random.default_rng(1).normal(size=BEAMS))
PLACES = np.concatenate([np.linspace(4, 19, ROWS), np.linspace(18.5, 5, ROWS)])


def sweeps(places, seed=0):
    rng = np.random.default_rng(seed)
    lobes = np.sinc((np.arange(BEAMS) - places[:, None]) / 5) ** 2 * UNEVEN
    fades = 10 ** (0.1 * rng.normal(size=(len(places), 1)))
    return (0.1 + fades * lobes) * 10 ** (0.005 * rng.normal(size=lobes.shape))


def off_by(beams):
    weights = np.exp(-0.5 * ((np.arange(BEAMS) - PLACES[:, None] - beams) / 2) ** 2)
    return Predictions(weights / weights.sum(1, keepdims=True))


def imported(folder, power):
    folder.mkdir()
    names = ",".join(["sequence", "x", "y", *(f"power_{beam}" for beam in range(BEAMS))])
    table = np.column_stack([np.arange(2 * ROWS) // ROWS, PLACES, 0 * PLACES + 9, power])
    np.savetxt(folder / "t.csv", table, "%.7g", ",", header=names, comments="")
    import_dataset(folder / "t.csv", folder / "data", warn=lambda text: None)
    return Dataset(folder / "data")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    learnt = patterns.learn(sweeps(np.linspace(0, BEAMS - 1, 400), seed=2))
    BeamModel("site", BeamConfig("track", BEAMS)).write_card(folder, patterns=learnt)
    return BeamModel.load(folder)


def replayed(dataset, model, predictions, **options):
    loop = ReplayedLoop(dataset, 2)
    loop.add(model, [0, 1], predictions, **options)
    return loop


def test_probes_correct_a_prediction_that_is_off(tmp_path, model):
    scores = replayed(imported(tmp_path / "a", sweeps(PLACES)), model, off_by(3)).scores()
    assert scores["controller"]["best_beam"] > 0.8 > 0.2 > scores["likeliest"]["best_beam"]
    assert (scores["sweep"]["best_beam"], scores["sweep"]["power_loss_db"]) == (1, 0)
    made = {name: each["probes_per_slot"] for name, each in scores.items() if name in TITLES}
    tracker = pytest.approx(2 + (BEAMS - 2) / ROWS)
    assert made == {
        "controller": 2,
        "likeliest": 2,
        "nearest_neighbours": 2,
        "tracker": tracker,
        "sweep": BEAMS,
    }


def test_only_the_probed_powers_reach_it(tmp_path, model):
    power, predictions = sweeps(PLACES), off_by(2)
    dataset = imported(tmp_path / "a", power)
    slots = replayed(dataset, model, predictions, rivals=False).slots
    rows = list(csv.DictReader(io.StringIO(listing(dataset, predictions, 1, slots))))
    other = np.random.default_rng(0).uniform(0.1, 9, power.shape)
    for row, listed in enumerate(rows):
        probed = [int(beam) for beam in listed["probes"].split()]
        other[row, probed] = power[row, probed]
        assert int(listed["held"]) == probed[power[row, probed].argmax()]
    assert replayed(imported(tmp_path / "b", other), model, predictions, rivals=False).slots == slots


@pytest.mark.parametrize("error", [0, 3])
def test_a_bare_list_with_no_patterns_does_as_well_as_its_likeliest(error):
    controller, power = Controller(BEAMS, ControlSettings(2)), sweeps(PLACES)
    ours = plain = 0
    for n, (read, beams) in enumerate(zip(power, off_by(error).top(5), strict=True)):
        ours += read[run_slot(controller, 0.1 * n, PredictionMessage(beams), read.take).beam] / read.max()
        plain += read[beams[:2]].max() / read.max()
    assert ours > plain - 0.002 * len(power)


def test_the_probes_need_not_be_in_the_unit_of_the_sweeps(tmp_path, model):
    loop = replayed(imported(tmp_path / "a", 1e-7 * sweeps(PLACES)), model, off_by(2), rivals=False)
    assert loop.scores()["controller"]["best_beam"] > 0.75


def test_patterns_are_those_of_the_sweeps_or_the_codebook(model):
    true_db = 10 * np.log10(0.1 + np.sinc((np.arange(BEAMS) - 10.5) / 5) ** 2 * UNEVEN)
    learnt_db = model.patterns().mean_db[0, 42]
    assert np.ptp((learnt_db - true_db)[8:14]) < 0.3
    computed = patterns.of_codebook(codebook := dft(8, 2))
    gains = codebook.gains(LinearArray(8), np.arange(64) / 32 - 1) / 8
    assert np.roll(10 ** (computed.mean_db[0] / 10), 32, 0) == pytest.approx(gains + 0.01, abs=1e-4)
    assert patterns.learn(np.full((50, 4), np.nan)) is None


def test_damaged_patterns_and_too_many_probes_are_refused(tmp_path, model):
    np.save(tmp_path / "patterns.npy", np.zeros((4, 8, 2)))
    with pytest.raises(InputError, match="damaged"):
        replace(model, folder=tmp_path).patterns()
    with pytest.raises(InputError, match="1 to 24 probes"):
        ReplayedLoop(imported(tmp_path / "a", sweeps(PLACES)), 25)


def test_the_loss_is_against_the_best_beam():
    outcomes = Outcomes(np.array([0, 1]), np.array([1, 0]), power=np.array([[1.0, 10.0], [2.0, 2.0]]))
    scores = score_held(outcomes, np.array([0, 1]), np.array([1, 2]))
    assert (scores["best_beam"], scores["power_loss_db"], scores["probes_per_slot"]) == (0.5, 5, 1.5)


def test_the_commands_replay_a_simulated_street_and_the_report_lists_it(tmp_path):
    writer = DatasetWriter(tmp_path / "toy", toy_street.description(2))
    for index in writer.missing():
        writer.put(index, pack(toy_street.episode(index, 4)))

    def run(command, *words):
        words = [tmp_path / "toy", "--model", "geometric", "--probes", 2, *words]
        return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False).stdout

    rows = list(csv.DictReader(io.StringIO(run(predict))))
    assert len(rows) == 16 and all(row["held"] in row["probes"].split() for row in rows)
    assert "A full sweep" in run(evaluate)
    scores = json.loads(run(evaluate, "--all", "--json", "--plot", tmp_path / "loss.png"))
    assert [point["probes"] for point in scores["closed_loop"]["curve"]] == [1, 2, 3, 4]
    page = measured.write(tmp_path, {"a|b": scores | {"inputs": ["position"]}}, "command").read_text()
    assert f"{scores['closed_loop']['controller']['best_beam']:.1%}, " in page and r"a\|b" in page
    assert [point["latency_s"] for point in scores["closed_loop"]["latency_curve"]] == [0, 0.1, 0.2, 0.3, 0.5]
    assert all((tmp_path / name).exists() for name in ("loss.png", *measured.FILES))


def test_a_report_with_no_loop_has_no_empty_table_and_links_no_plot(tmp_path):
    page = measured.write(tmp_path, {"link": {"inputs": ["powers"]}}, "command").read_text()
    assert page.count("No dataset here") == 2 and ".png" not in page and "Policy" not in page


def test_the_neighbours_read_only_the_models_inputs(tmp_path, model):
    box = np.array([0, 0.4, 0.1, 0.5]) + np.outer(PLACES / 30, [1, 0, 1, 0])
    lost_m = np.random.default_rng(0).normal(size=(2 * ROWS, 2))
    table = Measurements(np.arange(2 * ROWS) // ROWS, position_m=lost_m, power=sweeps(PLACES))
    write_measurements(tmp_path / "plain", table)
    write_measurements(tmp_path / "boxed", replace(table, box=box))

    def rival(folder, *inputs):
        reader = replace(model, config=replace(model.config, inputs=inputs))
        return replayed(Dataset(tmp_path / folder), reader, off_by(0)).scores().get("nearest_neighbours")

    assert rival("boxed", "position") == rival("plain", "position")
    assert rival("boxed", "position", "box")["best_beam"] > rival("boxed", "position")["best_beam"]
    assert rival("boxed", "powers") is None


def test_the_neighbours_get_the_gps_error_that_the_model_gets(cli):
    writer = DatasetWriter(cli.folder / "toy", toy_street.description(3))
    for index in writer.missing():
        writer.put(index, pack(toy_street.episode(index, 4)))
    words = "beam", "evaluate", "toy", "--all", "--model", "geometric", "--probes", 1, "--gps-error"
    exact, poor = (cli.json(*words, error_m)["closed_loop"]["nearest_neighbours"] for error_m in (0, 100))
    assert exact["power_loss_db"] != poor["power_loss_db"]
