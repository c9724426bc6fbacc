"""A probe that fails says nothing about its beam."""

import numpy as np
import pytest

from semcom.beam.control.controller import Controller
from semcom.beam.control.held_beam import STANDS_SLOTS
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.messages.prediction import PredictionMessage

BEAMS = np.arange(64)


def held(slots, fails, place=lambda slot: 21, error=-2, predicted_slots=np.inf, **settings):
    """The beam of each slot. `fails` gives a slot's mask of the beams whose probes fail."""
    controller, beams = Controller(64, ControlSettings(**settings)), []
    for slot in range(slots):
        power = np.where(fails(slot), np.nan, 1 / (1 + (BEAMS - place(slot)) ** 2) + 1e-3)
        first = round(place(slot)) + error
        prediction = PredictionMessage((first, first + 1, first + 2)) if slot < predicted_slots else None
        beams.append(run_slot(controller, 0.05 * slot, prediction, power.take).beam)
    return np.array(beams)


@pytest.mark.parametrize("share", [0.2, 0.5])
@pytest.mark.parametrize(
    "options", [{}, {"probes_per_slot": 2, "saves": False}, {"hysteresis_db": 1}, {"predicted_slots": 40}]
)
def test_a_good_beam_is_held_through_probes_that_fail_at_random(share, options):
    rng = np.random.default_rng(1)
    beams = held(300, lambda slot: rng.random(64) < share, **options)
    assert set(beams[25:]) == {21}


def test_a_still_users_beam_is_held_through_a_long_outage_of_the_meter_and_after_it():
    assert set(held(200, lambda slot: 20 <= slot < 150)[10:]) == {21}


def test_a_dead_meter_leaves_a_moving_user_to_the_predictions():
    beams = held(80, lambda slot: slot >= 20, lambda slot: 21 + max(slot - 20, 0) // 2)
    assert beams[20 + STANDS_SLOTS - 1] == 21 and beams[-1] == 21 + 29 - 2


def test_with_no_reading_at_all_the_prediction_is_taken():
    assert set(held(5, lambda slot: True)) == {19}


def test_a_beam_that_can_no_longer_be_read_is_given_up():
    beams = held(60, lambda slot: (BEAMS == 21) & (slot >= 20))
    assert set(beams[10 : 20 + STANDS_SLOTS]) == {21} and set(beams[45:]) <= {20, 22}


@pytest.mark.parametrize(("probes", "error"), [(3, -2), (1, 0)])
def test_a_moving_user_is_still_followed(probes, error):
    rng, places = np.random.default_rng(2), 10 + 0.2 * np.arange(200)
    beams = held(200, lambda slot: rng.random(64) < 0.2, places.take, error, probes_per_slot=probes)
    assert np.abs(beams - places)[10:].mean() < 0.6
