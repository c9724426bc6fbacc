"""Narrow beams, and users who cross several of them from one slot to the next."""

import numpy as np
import pytest

from semcom.beam import patterns
from semcom.beam.beam_graph import Steps
from semcom.beam.control.controller import Controller
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.messages.prediction import PredictionMessage

BEAMS, SLOT_S = 64, 0.3


def sweeps(places, rng):
    lobes = np.sinc(np.arange(BEAMS) - places[:, None]) ** 2 + 0.003
    return lobes * 10 ** (rng.normal(0, 0.3, lobes.shape) / 10)


def drive(rng, fastest):
    """Slow at the ends of the street, and fast abreast of the array."""
    along = np.arange(-8, 8) * rng.uniform(0.8, 1.2) + rng.random()
    return 31.5 + 31 * np.sin(np.arctan(along * fastest / 31)) * rng.choice([-1, 1])


def site(fastest):
    rng = np.random.default_rng(0)
    places = np.concatenate([drive(rng, fastest) for _ in range(30)])
    earlier = np.flatnonzero(np.arange(len(places)) % 16 < 15)
    return patterns.learn(sweeps(places, rng), Steps(earlier, earlier + 1, np.full(len(earlier), SLOT_S)))


def likeliest(place):
    beams = np.argsort(np.abs(np.arange(BEAMS) - place))[:3]
    return tuple(beams.tolist()), (0.6, 0.25, 0.1)


def test_only_fast_users_outrun_the_probes():
    assert [site(fastest).outrun for fastest in (1, 10)] == [False, True]


@pytest.mark.slow
def test_the_controller_is_then_no_worse_than_the_prediction_that_it_is_given():
    fast, rng, right = site(10), np.random.default_rng(1), []
    for _ in range(10):
        places = drive(rng, 10)
        power, guessed = sweeps(places, rng), places + rng.normal(0, 0.5, len(places))
        controller = Controller(BEAMS, ControlSettings(2, saves=False), patterns=fast)
        for row in range(len(places) - 1):
            (now, chances), (later, _) = likeliest(guessed[row]), likeliest(guessed[row + 1])
            message = PredictionMessage(
                later, chances, ahead_s=SLOT_S, now_beams=now, now_probabilities=chances
            )
            held = run_slot(controller, SLOT_S * row, message, power[row].take).beam
            best, next_best = power[row : row + 2].argmax(1)
            aimed = controller.aim(SLOT_S, message)
            right.append([held == best, best in now[:2], aimed == next_best, later[0] == next_best])
    ours, two_likeliest, ours_ahead, prediction_ahead = np.mean(right, 0)
    assert ours >= two_likeliest - 0.02 > 0.8
    assert ours_ahead >= prediction_ahead - 0.02 > 0.4
