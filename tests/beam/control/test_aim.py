"""The beam that is ordered for a later moment."""

from dataclasses import replace

import numpy as np
import pytest

from semcom.beam import patterns
from semcom.beam.beam_graph import Steps
from semcom.beam.control.controller import Controller
from semcom.beam.control.inbox import Inbox
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.station import Station
from semcom.beam.drivers.steering import SteeredArray
from semcom.beam.messages.prediction import PredictionMessage
from semcom.beam.model import BeamConfig, BeamModel
from semcom.errors import InputError

BEAMS, ROWS, AHEAD = 48, 40, 5


def sweeps(places):
    return np.sinc((np.arange(BEAMS) - places[:, None]) / 4) ** 2 + 0.02


def passing(speed):
    """The angle to a car on a straight road, which is fastest abreast of the array."""
    along = speed * (np.arange(ROWS) - ROWS / 2)
    return 23.5 + 21 * along / np.hypot(along, 6)


@pytest.fixture(scope="module")
def site():
    power = sweeps(np.concatenate([passing(each) for each in np.linspace(0.7, 1.3, 12)]))
    earlier = np.flatnonzero(np.arange(len(power)) % ROWS < ROWS - 1)
    return patterns.learn(power, Steps(earlier, earlier + 1, np.full(len(earlier), 0.1)))


def misses(places, site, predict=lambda row: None):
    """By how many beams each order misses the user when it takes effect."""
    controller = Controller(BEAMS, ControlSettings(2, saves=False, latency_s=0.1 * AHEAD), patterns=site)
    ordered = [
        run_slot(controller, 0.1 * row, predict(row), power.take).beam
        for row, power in enumerate(sweeps(places)[:-AHEAD])
    ]
    return np.abs(ordered - places[AHEAD:])


def test_a_steady_user_is_led_and_a_still_one_is_held(site):
    untracked = replace(site, tracks=None)
    assert misses(4 + 0.8 * np.arange(ROWS), untracked)[10:].mean() < 1  # where holding misses by 4
    assert not misses(np.full(ROWS, 20.0), untracked)[5:].any()


def test_the_sites_tracks_foresee_a_change_of_speed(site):
    assert (
        misses(passing(0.93), site).mean()
        < 0.5
        < 1.5
        < misses(passing(0.93), replace(site, tracks=None)).mean()
    )


def test_a_user_unlike_any_track_is_still_led(site):
    assert misses(44 - 0.8 * np.arange(ROWS), site)[10:].mean() < 2


@pytest.mark.parametrize("jitter", [0, 2])
def test_a_good_prediction_helps_and_a_jumpy_one_does_little_harm(site, jitter):
    places, untracked = passing(1.0), replace(site, tracks=None)
    errors = jitter * np.random.default_rng(0).normal(size=(ROWS, 2))

    def predict(row):
        now, later = np.clip(np.rint(places[[row, row + AHEAD]] + errors[row]), 0, BEAMS - 1)
        return PredictionMessage((later,), (0.9,), ahead_s=0.1 * AHEAD, now_beams=(now,))

    assert misses(places, untracked, predict).mean() < misses(places, untracked).mean() * (
        1.3 if jitter else 0.5
    )


def test_a_model_keeps_its_tracks_and_refuses_damaged_ones(tmp_path, site):
    BeamModel("site", BeamConfig("track", BEAMS)).write_card(tmp_path, patterns=site)
    assert np.array_equal(BeamModel.load(tmp_path).patterns().tracks.stored, site.tracks.stored)
    np.save(tmp_path / "tracks.npy", np.full((5, 2), np.nan))
    with pytest.raises(InputError, match="damaged"):
        BeamModel.load(tmp_path).patterns()


@pytest.mark.parametrize(("stated_s", "aimed_s"), [(0.2, 0.2), (0.0, 0.3)])
def test_a_live_station_adds_its_own_time_to_the_stated_or_the_predictions(stated_s, aimed_s):
    set_beams = []
    array = SteeredArray(BEAMS, set_beams.append, lambda: 1.0)
    station = Station(Inbox(BEAMS), array, ControlSettings(2, saves=False, latency_s=stated_s))
    station.clock = lambda: 0.01 * len(set_beams)  # a beam takes 10 ms to set
    array.hold = lambda beam: set_beams.append(beam)
    for slot in range(5):
        station.inbox.put(PredictionMessage((3, 4), age_s=0.1, ahead_s=0.4).encode())
        station.serve(0.1 * slot)
    assert station.summary()["latency_s"] == pytest.approx(aimed_s + 0.01 + 0.01)  # from amid two probes
