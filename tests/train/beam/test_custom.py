"""A user's own network as a beam model."""

import copy
import csv
import io
import json

import numpy as np
import pytest
import torch
from torch import nn

from semcom.beam.evaluate import evaluate, predict
from semcom.beam.instant import Instant
from semcom.beam.predictor import Predictor
from semcom.errors import InputError
from semcom_train.beam.custom import compare, examples, make_predictor
from toy_passes import BEAMS, ROWS, SET_B, passes, stored

pytestmark = pytest.mark.slow

TABLE = passes(0, 10)
BLOCKED = 1 * (TABLE.power.argmax(1) < 5)


class Recurrent(nn.Module):
    def __init__(self, width, kind=nn.GRU, slots=None):
        super().__init__()
        self.layer, self.beams = kind(width, 16, batch_first=True), nn.Linear(16, BEAMS)
        self.blockage = None if slots is None else nn.Linear(16, 1 + slots)

    def forward(self, window):
        last = self.layer(window)[0][:, -1]
        return self.beams(last) if self.blockage is None else (self.beams(last), self.blockage(last))


class Convolutional(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv1d(width, 8, 2), nn.BatchNorm1d(8), nn.Dropout(), nn.Flatten())
        self.beams = nn.Linear(16, BEAMS)

    def forward(self, window):
        return self.beams(self.layers(window.transpose(1, 2)))


def attentive(width):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    return nn.Sequential(nn.Linear(width, 8), layer, nn.Flatten(), nn.Linear(24, BEAMS))


class Branching(nn.Linear):
    def forward(self, window):
        return super().forward(window[:, -1] if window.sum() > 0 else -window[:, -1])


class Peeking(nn.Linear):
    def forward(self, window):
        return super().forward(window[:, -1]) * window.abs().max().item()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passes")
    return stored(folder / "train", TABLE, blocked=BLOCKED), stored(folder / "test", passes(1, 3))


def windows_of(rows, history):
    """Of the table's passes, the first row of each being repeated."""
    step = np.maximum(np.arange(ROWS)[:, None] + np.arange(1 - history, 1), 0)
    return rows.reshape(-1, ROWS, rows.shape[1])[:, step].reshape(len(rows), history, -1).astype(np.float32)


@pytest.mark.parametrize(
    "make", [Recurrent, lambda width: Recurrent(width, nn.LSTM), Convolutional, attentive]
)
def test_a_network_that_is_exported_as_it_is_gives_what_torch_gives(data, tmp_path, make):
    network, options = make(8).eval(), {"inputs": ["features", "position"], "history": 3, "set_b": SET_B}
    model = make_predictor(network, tmp_path / "model", data[0], steps=0, **options)
    windows = windows_of(np.c_[TABLE.features, TABLE.position_m, 10 * np.log10(TABLE.power[:, SET_B])], 3)
    np.testing.assert_allclose(examples(data[0], **options).windows, windows, atol=1e-5)
    expected = network(torch.from_numpy(windows)).softmax(1).detach()
    np.testing.assert_allclose(predict(data[0], model).probability, expected, atol=1e-4)


def test_a_network_that_branches_gives_what_torch_gives_for_each_window_alone(data, tmp_path):
    network = Branching(2, BEAMS)
    model = make_predictor(network, tmp_path / "model", data[0], inputs=["features"], steps=0)
    windows = torch.from_numpy(windows_of(TABLE.features, 1))
    expected = torch.cat([network(each[None]) for each in windows]).softmax(1).detach()
    np.testing.assert_allclose(predict(data[0], model).probability, expected, atol=1e-4)


def test_a_network_that_has_learnt_to_look_ahead_is_not_aimed_a_second_time(data, tmp_path):
    network, options = Recurrent(2).eval(), {"inputs": ["position"], "history": 3, "latency_s": 0.2}
    model = make_predictor(network, tmp_path / "model", data[0], steps=0, **options)
    expected = network(torch.from_numpy(examples(data[0], **options).windows)).softmax(1).detach()
    np.testing.assert_allclose(predict(data[0], model).probability[2:ROWS], expected[: ROWS - 2], atol=1e-4)


def test_a_row_has_only_the_sweep_and_the_best_beam_before_it(data):
    windows, beam, *_ = examples(data[0], inputs=["past_beam", "powers"], sequences=[1], latency_s=0.2)
    power = TABLE.power[ROWS : 2 * ROWS]
    assert not windows[0].any()
    np.testing.assert_allclose(windows[1:, 0], np.c_[power.argmax(1), 10 * np.log10(power)][:-1], atol=1e-5)
    assert beam[:-2].tolist() == power.argmax(1)[2:].tolist() and (beam[-2:] < 0).all()


def test_a_window_spans_the_same_time_when_instants_come_faster(data, tmp_path):
    model = make_predictor(Recurrent(2), tmp_path / "model", data[0], inputs=["position"], history=4, steps=0)

    def last(rate_hz):
        predictor = Predictor(model)
        times_s = np.arange(rate_hz + 1) / rate_hz
        return [predictor.step(Instant(t, [0], [[3 * t, 10]])) for t in times_s][-1].probability

    np.testing.assert_allclose(last(10), last(30), atol=1e-6)


def test_a_copy_learns_the_beams_ahead_and_blockage_and_every_command_takes_it(data, cli):
    network = Recurrent(2, slots=1)
    before = copy.deepcopy(network.state_dict())
    options = {"inputs": ["features"], "history": 3, "latency_s": 0.2, "steps": 250, "learning_rate": 0.05}
    model = make_predictor(network, cli.folder / "mine", data[0].folder, **options)
    assert all((before[name] == each).all() for name, each in network.state_dict().items())
    assert evaluate(data[1], model)["top1"] > 0.6  # the beam of 0.2 s ago is never the best
    assert cli.json("beam", "evaluate", data[0].folder, "--model", "mine")["blockage"][1]["accuracy"] > 0.9
    listed = csv.DictReader(io.StringIO(cli("beam", "predict", data[1].folder, "--model", "mine").stdout))
    foreseen = [int(row["beam_1"]) for row in listed][2:ROWS]
    np.savetxt(cli.folder / "t.csv", passes(1, 3).features[:ROWS], "%.9g", ",", header="feature_0,feature_1")
    for source in ([data[1].folder], ["--positions", "t.csv", "--fps", 10]):
        lines = cli("beam", "run", *source, "--model", "mine", "-o", "-").stdout.splitlines()
        assert [json.loads(line)["beams"][0] for line in lines][:-2] == foreseen
    assert "reads features" in cli("beam", "run", "--model", "mine", "-o", "-").stderr


def test_it_stands_in_one_table_with_ours_and_the_rivals(data):
    network = nn.Sequential(nn.Flatten(), nn.LazyLinear(32), nn.ReLU(), nn.Linear(32, BEAMS))
    options = {"inputs": ["powers"], "set_b": SET_B, "folds": 2, "probes": 1, "latency_s": 0.1, "history": 2}
    table = compare({"Mine": network}, data[0], steps=500, our_steps=60, **options)
    mine, ours = table["Mine"], table["Ours"]
    assert (
        mine["best_of_set_b"] == ours["best_of_set_b"]
        and mine["closed_loop"]["sweep"] == ours["closed_loop"]["sweep"]
    )
    assert min(mine["top1"], ours["top1"]) > mine["best_of_set_b"]["top1"] + 0.2
    assert len(SET_B) < mine["closed_loop"]["controller"]["probes_per_slot"] <= len(SET_B) + 1
    assert mine["closed_loop"]["tracker"]["probes_per_slot"] >= len(SET_B) + 1
    rows = {line.split("  ")[0]: line for line in str(table).splitlines()}
    assert f"{mine['top1']:.1%}" in rows["Mine"] and f"{ours['top1']:.1%}" in rows["Ours"]
    assert {"The best of Set B", "5-NN on powers", "A full sweep"} <= rows.keys()


@pytest.mark.parametrize(
    ("make", "options", "cause"),
    [
        (lambda: Recurrent(5), {}, r"\(N, 1, 2\), whose rows hold 2 of features"),
        (lambda: nn.Linear(2, BEAMS), {}, r"gives \(3, 1, 16\) for 3 windows"),
        (lambda: Peeking(2, BEAMS), {"steps": 0}, "Python reads the data at line"),
        (lambda: Recurrent(2, slots=0), {}, "none to learn from"),
        (lambda: Recurrent(2), {"inputs": ["radar"]}, "choose from position, features, powers, past_beam"),
        (lambda: Recurrent(2), {"history": 0}, "1 to 256 rows"),
        (lambda: len, {}, "give an nn.Module"),
    ],
)
def test_what_does_not_fit_is_named_and_nothing_is_written(data, tmp_path, make, options, cause):
    with pytest.raises(InputError, match=cause):
        make_predictor(make(), tmp_path / "model", data[1], **{"inputs": ["features"], **options})
    assert not list(tmp_path.iterdir())


def test_numpys_whole_numbers_are_taken(data, tmp_path):
    options = {
        "history": np.int64(3),
        "set_b": np.array(SET_B),
        "sequences": np.arange(4),
        "steps": np.int64(0),
    }
    model = make_predictor(Recurrent(len(SET_B)), tmp_path / "model", data[0], inputs=["powers"], **options)
    assert model.config.settings["history"] == 3 and list(model.config.set_b) == list(SET_B)
