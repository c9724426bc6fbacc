import json
import shutil
from dataclasses import replace
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest

from semcom import plugins
from semcom.beam.instant import Instant
from semcom.beam.methods.scene.method import Interpreter, interpreter_for
from semcom.beam.model import BeamModel
from semcom.beam.predictor import Predictor, completed
from semcom.beam.sensing.replay import Replay
from semcom.datasets import Dataset, Measurements, write_measurements
from semcom.errors import InputError
from semcom.io import shipped
from semcom.site.site import SITE, Site

RELEASED = BeamModel.load(Path(__file__).parents[1] / "project/released/529dfba/scene-model")


@pytest.fixture(scope="module")
def instant():
    dataset = Dataset(shipped.CAPTURES / "street")
    return completed(next(Replay(dataset, RELEASED.config).instants(0)), RELEASED.config)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(RELEASED.folder, tmp_path, dirs_exist_ok=True)
    replace(RELEASED, config=replace(RELEASED.config, settings={})).write_card(tmp_path)
    return tmp_path


def edit(folder, change):
    stored = json.loads((folder / SITE).read_text())
    change(stored)
    (folder / SITE).write_text(json.dumps(stored))


def test_a_site_in_its_file_predicts_as_one_in_the_card_and_can_be_corrected(folder, instant):
    assert not {"array", "cameras"} & BeamModel.load(folder).card["configuration"].keys()
    ours, released = (Predictor(model).step(instant) for model in (folder, RELEASED))
    assert len(ours.users) and np.array_equal(ours.probability, released.probability)
    edit(folder, lambda site: site["array"].update(boresight_deg=80))
    assert BeamModel.load(folder).config.array.boresight_deg == 80


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda site: site.update(format_version=3), "upgrade"),
        (lambda site: site.update(heading=3), "heading"),
        (lambda site: site.update(street_origin_m=[1]), "is no site"),
        (lambda site: site["street"]["lane_y_m"].pop(), "lanes"),
        (lambda site: site["cameras"][0].update(fov_deg=200), "field of view"),
        (lambda site: site["cameras"][0].update(barrel=1), "barrel of camera 'near'"),
        (lambda site: site["cameras"][0].update(delay_s=300), "delay_s of camera 'near'"),
        (lambda site: site.update(gps_delay_s=float("nan")), "gps_delay_s"),
    ],
)
def test_a_bad_site_file_is_refused_by_its_cause(folder, change, cause):
    edit(folder, change)
    with pytest.raises(InputError, match=cause):
        BeamModel.load(folder)


def test_a_street_in_any_direction_gives_the_network_the_same_inputs(instant):
    site, turn = RELEASED.config.site, np.radians(125)
    moved = np.eye(4)
    moved[:2] = (np.cos(turn), -np.sin(turn), 0, 40), (np.sin(turn), np.cos(turn), 0, -7)

    def move(points):
        points = np.array(points)
        points[..., :2] = points[..., :2] @ moved[:2, :2].T + moved[:2, 3]
        return points

    cameras = [replace(each, projection=each.projection @ np.linalg.inv(moved)) for each in site.cameras]
    array = replace(site.array, position_m=move(site.array.position_m), boresight_deg=90 + 125)
    config = replace(RELEASED.config, site=Site(tuple(cameras), array, site.street, (40, -7), 125))
    turned = interpreter_for(config).step(replace(instant, position_m=move(instant.position_m)))
    for name, values in interpreter_for(RELEASED.config).step(instant).items():
        assert turned[name] == pytest.approx(values, abs=1e-3)


def test_the_interpreter_places_a_user_by_the_finder_that_it_is_given():
    class OneCar:
        def taken_s(self, instant):
            return [instant.time_s, None]

        def find(self, instant, known):
            return np.array([[5, 7.25, 0, 1, 0.1, 200]]), np.ones(len(known), bool)

    blind = completed(Instant(0.0, ["car"], np.array([[5.8, 6.9]])), RELEASED.config)
    inputs = Interpreter(RELEASED.config, OneCar()).step(blind)
    assert inputs["user"][0, :2] * (20, 10) == pytest.approx((5, 7.25))


# This module is a method and its trainer: it names the commonest beam.


def configured(replay, sequences):
    return replace(
        replay.config, settings={"counts": np.bincount(replay.dataset.column("truth.beam")).tolist()}
    )


def train(replay, sequences, path, steps):
    return []


class Commonest:
    trainer = __name__

    def __init__(self, model):
        self._logits = np.log1p(model.config.settings["counts"])

    def reset(self):
        pass

    def step(self, instant):
        return np.tile(self._logits, (len(instant.users), 1)), None


@pytest.fixture
def installed(monkeypatch):
    ours = plugins._entry_points
    point = EntryPoint("commonest", f"{__name__}:Commonest", plugins.BEAM_METHODS.group)
    monkeypatch.setattr(
        plugins, "_entry_points", lambda group: (*ours(group), point) if group == point.group else ours(group)
    )


@pytest.fixture
def dataset(tmp_path):
    table = Measurements([0] * 24, position_m=np.ones((24, 2)), beam=np.array([0, 1, 1, 2] * 6))
    write_measurements(tmp_path / "data", table)
    return Dataset(tmp_path / "data")


def test_a_method_is_added_by_one_entry_point(installed, dataset, tmp_path):
    from semcom_train.beam.training import train

    model = train(dataset, tmp_path / "model", method="commonest")
    (model.folder / "predictor.safetensors").write_text("the plug-in's own")
    replace(model, card={}).write_card(model.folder)
    prediction = Predictor(model.folder).step(Instant(0.0, [0], np.ones((1, 2))))
    assert prediction.probability[0] == pytest.approx(np.array([7, 13, 7]) / 27)


def test_an_installed_method_is_not_trained_unasked(installed, dataset, tmp_path):
    from semcom_train.beam.training import train

    assert train(dataset, tmp_path / "model", steps=1).config.method == "track"


@pytest.mark.parametrize(("method", "cause"), [("geometric", "no trainer"), ("lidar", "not installed")])
def test_a_method_that_cannot_be_trained_is_refused(dataset, tmp_path, method, cause):
    from semcom_train.beam.training import train

    with pytest.raises(InputError, match=cause):
        train(dataset, tmp_path / "model", method=method)
