import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.control.controller import Controller
from semcom.beam.control.policy import run_slot
from semcom.beam.control.settings import ControlSettings
from semcom.beam.instant import Instant
from semcom.beam.messages.prediction import PredictionMessage, messages
from semcom.beam.model import BeamModel
from semcom.beam.patterns import of_codebook
from semcom.beam.predictor import Predictor
from semcom.beam.simulation import closed_loop, rivals
from semcom.beam.simulation.clip import Scene


def powers(place, snr=300.0):
    """Of a path at a fractional beam of the DFT, over a noise of 1."""
    return 1 + snr * dft(64).gains(LinearArray(), (place - 32) / 32) / 64


def drive(world, predict, slots, patterns=None, **settings):
    controller = Controller(64, ControlSettings(**settings), patterns=patterns)
    return [run_slot(controller, n * 0.05, predict(n), world(n).take) for n in range(slots)]


def says(*beams):
    return lambda slot: PredictionMessage(beams)


@pytest.mark.parametrize("rank", range(5))
def test_it_finds_the_best_of_the_candidates(rank):
    beams = (10, 40, 22, 55, 3)
    slots = drive(lambda n: powers(beams[rank]), says(*beams), 12)
    assert {slot.beam for slot in slots[3:]} == {beams[rank]}


def test_a_stronger_candidate_is_found_though_the_first_is_good():
    slots = drive(lambda n: powers(10, 100) + powers(55, 1000), says(10, 40, 22, 55), 8)
    assert {slot.beam for slot in slots[4:]} == {55}


@pytest.mark.parametrize("other", [41.4, 46.5, 57.6, 63.4])
def test_two_paths_in_a_sweep_do_not_pass_for_one_wide_lobe(other):
    slots = drive(lambda n: powers(51.6, 150) + powers(other, 100), lambda n: None, 4)
    assert slots[0].state == "sweep" and {slot.beam for slot in slots} <= {51, 52}


def test_a_sure_prediction_costs_fewer_probes_than_a_doubtful_one():
    def cost(*probabilities):
        message = PredictionMessage((20, 30, 40, 50), probabilities)
        return sum(len(slot.powers) for slot in drive(lambda n: powers(20), lambda n: message, 80)[40:])

    assert cost(0.97, 0.01, 0.01, 0.01) <= cost(0.25, 0.25, 0.25, 0.25) <= 3 * 40
    assert cost(0.97, 0.01, 0.01, 0.01) < 2.2 * 40


def test_hysteresis_stops_it_flapping_between_equals():
    def changes(hysteresis_db):
        slots = drive(
            lambda n: powers(20.5 + 0.01 * (-1) ** n), says(20, 21), 40, hysteresis_db=hysteresis_db
        )
        return np.count_nonzero(np.diff([slot.beam for slot in slots]))

    assert changes(1.0) == 0 and changes(0.0) > 20


def test_it_follows_a_fast_path_round_the_end_of_the_codebook_despite_a_biased_prediction():
    def place(n):
        return (40 + 1.3 * n) % 64

    slots = drive(lambda n: powers(place(n)), lambda n: PredictionMessage((round(place(n) - 1) % 64,)), 40)
    losses = [powers(place(n)).max() / powers(place(n))[slot.beam] for n, slot in enumerate(slots)]
    assert max(losses[5:]) < 2


def test_it_sweeps_when_predictions_stop():
    slots = drive(lambda n: powers(20), lambda n: PredictionMessage((20,)) if n < 10 else None, 30)
    assert [n for n, slot in enumerate(slots) if len(slot.powers) == 64] in ([14], [15])
    assert (slots[-1].beam, slots[-1].state) == (20, "tracking")


def test_it_stays_on_the_beam_that_a_sweep_found_between_deep_nulls():
    controller, world = Controller(8), dft(8).gains(LinearArray(8), 0.25) + 1e-4
    assert [run_slot(controller, 0.05 * n, None, world.take).beam for n in range(4)] == [5] * 4


def test_it_finds_a_reflection_at_once_when_the_power_collapses():
    slots = drive(lambda n: powers(20) if n < 80 else powers(49, 40), says(20, 21), 90)
    assert slots[80].state == "sweep" and {slot.beam for slot in slots[80:]} == {49}


def test_a_path_that_was_held_is_kept_when_the_prediction_leaps_to_nothing():
    def predict(n):
        return PredictionMessage((20, 50) if n < 20 else (30 + n % 2 * 9, 50), (0.6, 0.3))

    slots = drive(lambda n: powers(20), predict, 30, probes_per_slot=2)
    assert {slot.beam for slot in slots} == {20}


def test_the_edge_of_a_lobe_leads_to_a_stronger_path_that_nobody_predicted():
    world, patterns = powers(20, 100) + powers(40.8, 1000), of_codebook(dft(64))
    slots = drive(lambda n: world, says(20, 55, 40), 8, patterns, probes_per_slot=2)
    assert slots[-1].beam == 41


def test_sweeps_that_find_nothing_grow_rarer_and_the_path_is_taken_up_again():
    slots = drive(lambda n: powers(20, 0 if 10 <= n < 150 else 300), says(20), 153, probes_per_slot=100)
    pauses = np.diff([n for n, slot in enumerate(slots[:150]) if len(slot.powers) > 32])
    assert (np.diff(pauses) >= 0).all() and pauses[-1] >= 4 * pauses[0]
    assert slots[-1].powers[20] > 100 and slots[-1].beam == 20


@pytest.mark.slow
@given(st.integers(1, 70), st.floats(1, 8), st.integers(0, 1000))
def test_whatever_is_measured_it_keeps_to_its_beams_and_budget_and_is_repeatable(beams, budget, seed):
    def run(unit):
        rng, controller = np.random.default_rng(seed), Controller(beams, ControlSettings(budget))
        for n in range(20):
            world = unit * rng.choice([0, math.nan, math.inf, 1.1, 2.3, 47.0, 1013.0], beams)
            guess = PredictionMessage(tuple(rng.permutation(beams)[:4].tolist()))
            yield run_slot(controller, 0.05 * (n % 15), guess, world.take)

    slots = list(run(1.0))
    assert all(slot.beam in range(beams) and set(slot.powers) <= set(range(beams)) for slot in slots)
    assert (np.cumsum([len(slot.powers) for slot in slots]) <= budget * np.arange(1, 21) + 1e-9).all()
    assert [slot.beam for slot in run(1.0)] == [slot.beam for slot in slots]


def test_the_unit_of_power_does_not_matter():
    def beams(unit):
        return [slot.beam for slot in drive(lambda n: unit * powers(9 + 0.37 * n), says(9, 10), 40)]

    assert beams(1.0) == beams(1e-12)


def test_a_probe_has_the_noise_of_its_samples():
    rng = np.random.default_rng(0)
    noise = rng.normal(scale=0.5**0.5, size=(4000, 2 * closed_loop.PROBE_SAMPLES)).view(complex)
    direct, drawn = (np.abs(2 + noise) ** 2).mean(1), closed_loop.measured(np.full(4000, 4.0), rng)
    assert (drawn.mean(), drawn.std()) == pytest.approx((direct.mean(), direct.std()), rel=0.05)


@pytest.mark.slow
def test_on_the_shipped_clip_positions_beat_the_tracker_and_the_sweep_at_their_budget():
    scene, predictions = Scene(), {}
    predictor = Predictor(BeamModel.geometric(scene.array, scene.codebook))
    for frame, time_s in enumerate(scene.time_s):
        samples = list(scene.samples(frame).values())
        prediction = predictor.step(Instant(time_s, samples, scene.observed.position_m[samples]))
        predictions |= {message.user: message for message in messages(prediction, predictor.model)}

    def score(policy, given=None):
        closed_loop.play(scene, policy, total := closed_loop.RateScore(), given)
        return total.summary()["rate_ratio"], total.summary()["probes_per_slot"]

    ours, probes = score(rivals.controller(), predictions)
    assert score(rivals.oracle) == (1, 0)
    assert score(rivals.sweep()) == (pytest.approx(1 - 0.064, abs=0.005), 64)
    assert probes <= 3 and ours > 0.92 and ours > score(rivals.tracker())[0] > score(rivals.sweep(22))[0]


@pytest.mark.parametrize("step", [-1, 1])
def test_without_predictions_a_user_in_the_next_beam_is_found_before_its_reflection(step):
    controller, held = Controller(64), []
    for slot in range(60):
        power = np.ones(64)
        power[[30 + step * (slot >= 50), 0]] = 300, 15
        held.append(run_slot(controller, 0.05 * slot, None, power.take).beam)
    assert held == [30] * 50 + [30 + step] * 10
