from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from semcom.beam.evaluate import evaluate, predict
from semcom.beam.methods.track import OUTPUTS, location_only
from semcom.beam.methods.track_features import TrackFeatures, table
from semcom.beam.model import BeamModel
from semcom.beam.predictor import completed
from semcom.beam.sensing.replay import Replay, frame_times_s
from semcom.datasets import Dataset, Measurements, Observed, import_dataset, write_measurements
from semcom.errors import InputError
from semcom.io import shipped
from semcom_train.beam import scene
from semcom_train.beam.scene_network import SceneNetwork
from semcom_train.beam.track_network import Scaler, TrackNetwork
from semcom_train.beam.training import cross_validate, train

pytestmark = pytest.mark.slow

CLIP = shipped.CAPTURES / "street"


def drives(seed, passes=10):
    """Cars pass 16 beams, their rows interleaved. The GPS is off by a beam or so; box and mask are exact."""
    rng = np.random.default_rng(seed)
    sequence, step = np.tile(np.arange(passes), 30), np.repeat(np.arange(30), passes)
    x = (step - 15 + rng.random(passes)[sequence]) * np.where(sequence % 2, 0.5, -0.5)
    power = np.exp(-((x[:, None] + 7.5 - np.arange(16)) ** 2))
    left = (x + 8) / 20
    columns = (np.arange(160) + 0.5) / 160 - left[:, None, None]
    return Measurements(
        sequence,
        0.1 * step,
        position_m=np.c_[x + rng.normal(size=passes)[sequence], 10 + 0 * x],
        box=np.c_[left, 0.2 + 0 * x, left + 0.2, 0.8 + 0 * x],
        power=power,
        blocked=1 * (np.abs(x) < 3),
        labels={"pole": np.tile((columns > 0) & (columns < 0.2), (1, 6, 1))},
        classes=("background", "vehicle"),
    )


def stored(folder, measurements):
    write_measurements(folder, measurements)
    return Dataset(folder)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drives")
    return stored(folder / "train", drives(0)), stored(folder / "test", drives(1))


@pytest.mark.parametrize("inputs", [None, ["masks"]])
def test_cameras_beat_a_poor_position_and_it_carries_on_without_them(data, tmp_path, inputs):
    model = train(data[0], tmp_path / "model", inputs, steps=250)
    scores = evaluate(data[1], model)
    assert scores["top1"] > 0.8 and scores["blockage"][0]["accuracy"] > 0.9
    blind = stored(tmp_path / "blind", replace(drives(1), box=None, labels={}, classes=()))
    if inputs is None:
        with pytest.warns(UserWarning, match="predicts from position"):
            assert 0.2 < evaluate(blind, model)["top1"] < scores["top1"] - 0.2
    else:
        with pytest.raises(InputError, match="needs masks"):
            predict(blind, model)


def test_a_codebook_in_any_order_and_a_single_pass_are_learnt(data, tmp_path):
    order = np.random.default_rng(0).permutation(16)
    one, other = (replace(each, power=each.power[:, order]) for each in (drives(0), drives(1)))
    one = replace(one, sequence=0 * one.sequence, time_s=one.time_s + 10 * one.sequence)
    model = train(stored(tmp_path / "one", one), tmp_path / "model", ["box"], steps=400)
    assert evaluate(stored(tmp_path / "other", other), model)["top1"] > 0.7


def test_the_commands_train_score_and_list_in_the_tables_order(data, cli):
    folder = data[0].folder
    scores = cli.json("beam", "train", folder, "-o", "m", "--inputs", "Box", "--folds", 2, "--steps", 200)
    assert scores["samples"] == 300 and scores["top1"] > 0.7
    assert [each["top1"] > 0.5 for each in scores["nearest_neighbours"]] == [True, True]
    assert "flatter" in cli("beam", "evaluate", folder, "--model", "m").stderr
    cli("beam", "predict", data[1].folder, "--model", "m", "-o", "p.csv")
    listed = np.genfromtxt(cli.folder / "p.csv", delimiter=",", names=True)
    assert np.mean(listed["beam_1"] == drives(1).power.argmax(1)) > 0.8
    assert "--force" in cli.error("beam", "train", folder, "-o", "m")
    assert "16 beams" in cli.error("beam", "evaluate", folder)
    assert "not simulated" in cli.error("beam", "evaluate", folder, "--model", "m", "--gps-error", 3)


def test_what_cannot_be_trained_is_named(data, tmp_path):
    unlabelled = stored(tmp_path / "unlabelled", replace(drives(0), power=None, blocked=None))
    for dataset, options, cause in [
        (unlabelled, {}, "0 samples with a best beam"),
        (data[0], {"inputs": ["radar"]}, "choose from position, box, masks"),
        (data[0], {"classes": ["tree"]}, "no class 'tree'"),
        (Dataset(CLIP), {}, "held out"),
    ]:
        with pytest.raises(InputError, match=cause):
            train(dataset, tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_clock_of_whole_seconds_gives_even_steps():
    coarse = Observed(np.arange(21), np.arange(21) // 10 * 1.0, np.zeros(21, int))
    assert frame_times_s(coarse) == pytest.approx(np.arange(21) / 10)


def test_a_calibrated_street_is_surveyed_and_learnt(tmp_path):
    model = train(Dataset(CLIP), tmp_path / "model", sequences=[0], steps=60)
    assert model.config.method == "scene"
    assert model.config.site.street.lane_y_m == pytest.approx([3.75, 7.25, 10.75, 14.25], abs=0.05)
    assert evaluate(Dataset(CLIP), model)["top1"] > 0.6


def agree(network, model, name, inputs):
    network.load_state_dict(load_file(model.folder / f"{name}.safetensors"))
    beams, blockage = model.graph(f"{name}.onnx").run({k: v.numpy() for k, v in inputs.items()}, *OUTPUTS)
    with torch.no_grad():
        expected = network(*inputs.values())
    assert np.exp(beams) == pytest.approx(expected[0].exp().numpy(), abs=1e-3)
    assert blockage == pytest.approx(expected[1].numpy(), abs=1e-2)


def test_the_shipped_scene_graph_gives_what_torch_does():
    model = BeamModel.load("street")
    examples = scene.read(Replay(Dataset(CLIP), model.config), [0])
    inputs = {name: examples[name][::4] for name in scene.INPUTS}
    widths = {name: values.shape[-1] for name, values in inputs.items()}
    agree(SceneNetwork(widths, model.config.site, model.codebook), model, "predictor", inputs)


@pytest.mark.parametrize(("name", "graph"), [("street", "location"), ("street-location", "predictor")])
def test_the_shipped_location_graphs_give_what_torch_does(name, graph):
    model = BeamModel.load(name)
    config = location_only(model.config)
    features = TrackFeatures(config)
    rows = np.concatenate(
        [table(features.step(completed(i, config))) for i in Replay(Dataset(CLIP), config).instants(0)]
    )
    members, inputs, width = load_file(model.folder / f"{graph}.safetensors")["first.weight"].shape
    scaler = Scaler(rows, np.ones(inputs), np.zeros(inputs), np.zeros(inputs))
    network = TrackNetwork(scaler, members, width, torch.zeros(1), config.beams, config.slots)
    agree(network, model, graph, {"features": torch.from_numpy(rows[::4])})


def test_a_measured_scenario_is_learnt_better_than_by_neighbours(shared_data, tmp_path):
    import_dataset(shared_data / "beams" / "scenario6.csv", tmp_path / "data")
    scores = cross_validate(Dataset(tmp_path / "data"), steps=300)
    assert scores["top1"] > max(0.44, *(each["top1"] + 0.03 for each in scores["nearest_neighbours"]))
