"""Shallow lobes as measured arrays have them, which fade by more than a side lobe lies under the main one."""

import numpy as np
import pytest

from semcom.beam import patterns
from semcom.beam.control.controller import Controller
from semcom.beam.control.doubt import Doubt
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.control.tuning import Tuning
from semcom.beam.messages.prediction import PredictionMessage

BEAMS, ROWS = 48, 40


def sweeps(places, rng):
    lobes = np.abs(np.sinc((np.arange(BEAMS) - places[:, None]) / 6)) ** 0.7 + 0.3
    fade_db = rng.normal(0, 4, (len(places), 1))
    return lobes * 10 ** ((fade_db + rng.normal(0, 0.7, lobes.shape)) / 10)


@pytest.fixture(scope="module")
def site():
    return patterns.learn(sweeps(np.linspace(0, BEAMS - 1, 800), np.random.default_rng(0)))


def misses(site, places, predicted, seed=0, **tuning):
    settings = ControlSettings(2, saves=False, tuning=Tuning(**tuning))
    controller, held = Controller(BEAMS, settings, patterns=site), []
    for row, power in enumerate(sweeps(places, np.random.default_rng(seed))):
        beam = int(np.clip(round(predicted[row]), 1, BEAMS - 2))
        message = PredictionMessage((beam, beam - 1, beam + 1), (0.4, 0.25, 0.25))
        held.append(run_slot(controller, 0.1 * row, message, power.take).beam)
    return np.abs(held - places)


@pytest.mark.slow
def test_a_prediction_that_drifts_off_does_not_drag_the_probes_along(site):
    places = 3 + np.arange(ROWS, dtype=float)

    def lost(**tuning):
        errors = [np.random.default_rng(seed).normal(0, 2, ROWS) for seed in range(6)]
        drifting = [np.maximum(places - 9, 3) + each for each in errors]
        return np.mean([misses(site, places, each, n, **tuning) > 3 for n, each in enumerate(drifting)])

    assert lost() < 0.2 and lost(miss_beams=np.inf, rough_miss=np.inf) > 0.5


def test_a_prediction_that_stays_far_off_is_tried_now_and_then(site):
    controller, tried = Controller(BEAMS, ControlSettings(2, saves=False), patterns=site), []
    for row in range(ROWS):
        beam = max(34 - 2 * row, 10)
        message = PredictionMessage((beam, 36), (0.5, 0.4))
        slot = run_slot(controller, 0.1 * row, message, (10 ** (site.mean_db[0, 4 * 36] / 10)).take)
        tried.append(beam in slot.powers)
    assert sum(tried[20:]) == 4 and abs(slot.beam - 36) <= 1


def test_a_good_prediction_is_not_doubted_and_nor_is_any_without_a_sites_patterns():
    for judged, miss_beams, doubted in ((True, 0.7, False), (True, 4.0, True), (False, 4.0, False)):
        doubt = Doubt(Tuning(), judged)
        for _ in range(20):
            doubt.add(miss_beams)
        doubt.weigh(0.3)
        assert (doubt.trust < 0.1 and doubt.speed_error > 1) if doubted else doubt.trust == 1
