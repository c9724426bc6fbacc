"""Pairs of 8 transmit and 6 receive beams, which a user crosses in any direction."""

from dataclasses import replace

import numpy as np
import pytest

from semcom.beam import patterns
from semcom.beam.beam_graph import Steps, is_line
from semcom.beam.control.controller import Controller
from semcom.beam.control.neighbours import Neighbours
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.latency import steps_of
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.simulation.clip import Scene
from semcom.errors import InputError

GRID = np.indices((8, 6)).reshape(2, -1).T
ROWS = 25


def crossings(count, seed):
    """Shape (count * ROWS, 2), in beams."""
    ends = np.random.default_rng(seed).uniform(0, (7, 5), (2, count, 2))
    return np.linspace(*ends, ROWS, axis=1).reshape(-1, 2)


def sweeps(places, grid=GRID):
    lobes = (np.sinc(grid - places[:, None]) ** 2).prod(2) + 0.003
    return lobes * 10 ** (0.02 * np.random.default_rng(0).normal(size=lobes.shape))


def learnt(power):
    earlier = np.flatnonzero(np.arange(len(power)) % ROWS < ROWS - 1)
    return patterns.learn(power, Steps(earlier, earlier + 1, np.full(len(earlier), 0.1)))


@pytest.fixture(scope="module")
def paired():
    return learnt(sweeps(crossings(120, 0)))


def likeliest(place, error_beams):
    odds = np.exp(-((GRID - place) ** 2).sum(1) / (0.1 + 2 * error_beams**2))
    beams = np.argsort(-odds)[:8]
    return beams, odds[beams] / odds.sum()


def test_the_neighbours_of_a_pair_are_those_on_its_grid(paired):
    neighbours = Neighbours(paired)
    for beam in (14, 20, 27, 33):
        assert set(neighbours.adjacent[:, beam]) == {beam - 6, beam - 1, beam + 1, beam + 6}
    assert neighbours.distances(14)[[14, 20, 21, 26]].tolist() == [0, 1, 2, 2]


def test_a_line_is_told_from_the_same_beams_shuffled():
    power = sweeps(crossings(30, 0)[:, :1] * 3, np.arange(22)[:, None])
    assert learnt(power).moves_hz is None and learnt(power).tracks is not None
    order = np.random.default_rng(0).permutation(22)
    neighbours = Neighbours(learnt(power[:, order]))
    assert {9, 11} == set(order[neighbours.adjacent[:2, order.tolist().index(10)]])


def test_a_streets_reflections_leave_a_linear_array_a_line():
    scene = Scene()
    assert is_line(10 * np.log10(1 + scene.snr), steps_of(scene.dataset, [0]))


@pytest.mark.parametrize("seed", range(6))
def test_a_few_of_that_streets_users_leave_it_a_line_too(seed):
    scene = Scene()
    user = scene.dataset.observed(0).user
    kept = np.isin(user, np.random.default_rng(seed).choice(np.unique(user), 8, replace=False))
    assert is_line(10 * np.log10(1 + scene.snr[kept]), steps_of(scene.dataset, [0]).among(kept))


def test_a_grid_is_found_where_its_beams_are_too_narrow_for_any_change_to_be_smooth():
    best = ((GRID - crossings(12, 0)[:, None]) ** 2).sum(2).argmin(1)
    assert learnt(0.01 + np.eye(len(GRID))[best]).moves_hz is not None


@pytest.mark.parametrize(("error_beams", "gain"), [(0, -0.01), (0.6, 0.05)])
def test_it_does_no_worse_than_the_likeliest_and_better_with_a_poor_gps(paired, error_beams, gain):
    places = crossings(12, 1)
    errors = error_beams * np.random.default_rng(2).normal(size=(12, 2))
    ours, plain = [], []
    for row, power in enumerate(sweeps(places)):
        if row % ROWS == 0:
            controller = Controller(len(GRID), ControlSettings(2, saves=False), patterns=paired)
        beams, probabilities = likeliest(places[row] + errors[row // ROWS], error_beams)
        slot = run_slot(controller, 0.1 * row, PredictionMessage(beams, probabilities), power.take)
        ours.append(slot.beam == power.argmax())
        plain.append(power.argmax() in beams[:2])
    assert np.mean(ours) >= np.mean(plain) + gain


def test_with_no_predictions_it_follows_a_user_better_than_on_a_line(paired):
    power = sweeps(np.linspace((1, 1), (6, 4), 60))

    def loss_db(known):
        controller = Controller(len(GRID), ControlSettings(3), patterns=known)
        held = [run_slot(controller, 0.1 * row, None, each.take).beam for row, each in enumerate(power)]
        return np.mean(10 * np.log10(power.max(1) / power[np.arange(60), held]))

    assert loss_db(paired) < min(loss_db(patterns.learn(sweeps(crossings(120, 0)))), 3)


def test_a_model_keeps_them_and_refuses_damaged_ones(tmp_path, paired):
    BeamModel("site", BeamConfig("track", len(GRID))).write_card(tmp_path, patterns=paired)
    assert np.array_equal(BeamModel.load(tmp_path).patterns().moves_hz, paired.moves_hz)
    np.save(tmp_path / "patterns.npy", replace(paired, moves_hz=0 * paired.moves_hz).stored())
    with pytest.raises(InputError, match="damaged"):
        BeamModel.load(tmp_path).patterns()


def test_a_user_who_always_skips_four_beams_is_still_on_a_line():
    places = (4.0 * np.arange(ROWS) + np.arange(4)[:, None]).reshape(-1, 1)
    assert learnt(sweeps(places, np.arange(104)[:, None])).moves_hz is None
