"""The receiver when a sender, a radio or the samples misbehave."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from semcom.modem import Framer
from semcom.modem.stream import layout
from stream_air import DC, Air, receive, stream

INTERVAL_S, PERIOD = 0.002, 2000  # so a beacon comes with every hundredth count


def run(seed=0, readings=400):
    air = Air(seed, readings * INTERVAL_S)
    return air.send(1, INTERVAL_S, air.anywhere(readings))


def assert_recovers(air, bursts, upset, recovered):
    score = air.score(bursts)
    assert len([count for _, count in score.missed if not upset <= count < recovered]) <= 1
    assert (score.wrong, score.invented) == (0, 0)


@pytest.mark.parametrize("sender", [1, 2])
@pytest.mark.parametrize("late", [0, 7, 777])
def test_a_restart(sender, late):
    air, start = Air(late, 0.6), 150 * PERIOD + late
    before = dict(air.send(1, INTERVAL_S, air.anywhere(150)).truth)
    air.truth.clear()
    found = receive(air.send(sender, INTERVAL_S, air.anywhere(140), start).samples)
    assert_recovers(air, [burst for burst in found if burst.position > start], 0, 0)
    air.truth = before
    assert_recovers(air, [burst for burst in found if burst.position <= start], 0, 0)


@pytest.mark.parametrize("lead", [0, 32, 128, 150, 500])
@pytest.mark.parametrize("metres", [1, 200])
def test_samples_that_begin_just_before_the_first_beacon(lead, metres):
    air = Air(lead, 0.03).send(1, 0.01, [metres] * 3)
    first = int(air.places[1, 0]) - 2 * layout.BEACON_LEAD
    assert air.score(receive(air.samples[first - lead :], cuts=range(100, 2000, 100)))[:3] == (set(), 0, 0)


@pytest.mark.parametrize("samples", [1, 2, 3, 4, 6, 10, 50, 777, PERIOD, 30_001])
@pytest.mark.parametrize("kind", ["underflow", "overflow", "tagged"])
def test_a_slip_invents_nothing_and_ends_by_the_second_beacon(kind, samples):
    air, at, synchroniser = run(samples), 120 * PERIOD + 50, stream().synchroniser(1e6)
    found = receive(air.samples[:at], synchroniser=synchroniser)
    if kind == "underflow":
        found += synchroniser.push(Air(0, 0.04).samples[:samples])
    if kind == "tagged":
        found += synchroniser.flush()
    found += synchroniser.push(air.samples[at + samples * (kind != "underflow") :])
    if (kind, samples) == ("underflow", 30_001):  # one slot lands on another count's place
        (stray,) = [burst for burst in found if air.score([burst]).wrong]
        assert air.score([stray]).doubt > 0.1
        found = [burst for burst in found if burst is not stray]
    assert_recovers(air, found, 120, 300)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 30_000), max_size=60), st.integers(0, 30_000))
def test_cuts_change_nothing(cuts, singly):
    air = Air(0, 0.03).send(1, INTERVAL_S, range(1, 256, 17)).send(2, 0.003, [200] * 10)
    whole = receive(air.samples, cuts=[])
    found = receive(air.samples, cuts=sorted([*cuts, *range(singly, singly + 200)]))
    assert len(whole) > 18
    assert [(b.run, b.number, b.position) for b in found] == [(b.run, b.number, b.position) for b in whole]
    np.testing.assert_allclose([b.payload for b in found], [b.payload for b in whole], atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf, 0, 1e30])
@pytest.mark.parametrize("step", [1, 301])
def test_bad_samples_cost_only_their_own_stretch(value, step):
    air = run()
    air.samples[120 * PERIOD : 160 * PERIOD : step] = value
    found = receive(air.samples)
    assert all(np.isfinite([*burst.payload, *burst[6:]]).all() for burst in found)
    assert_recovers(air, found, 120, 170)


@pytest.mark.parametrize("gain_db", [-30, -6, 6, 30])
def test_a_step_in_gain(gain_db):
    air = Air(0, 0.8)
    air.send(1, INTERVAL_S, air.anywhere(400) * (np.arange(400) % 3 != 2))
    air.samples[120 * PERIOD :] *= 10 ** (gain_db / 20)
    assert_recovers(air, receive(air.samples), 120, 130)


def test_a_floor_that_rises():
    air = Air(0, 0.8).send(1, INTERVAL_S, [20, 0] * 200)
    air.samples[120 * PERIOD :] += 5 * (Air(1, 0.8).samples[120 * PERIOD :] - DC)
    assert_recovers(air, receive(air.samples), 0, 0)


@pytest.mark.parametrize(("scale", "metres"), [(3e4, 200), (3e4, 40), (1e4, 100)])
def test_8_bit_samples_that_may_clip(scale, metres):
    air = Air(0, 0.4).send(1, INTERVAL_S, [metres] * 200)
    parts = np.clip(np.round((air.samples - DC).view(np.float32) * scale), -128, 127)
    score = air.score(receive(parts.view(np.complex64)))
    assert not score.wrong
    assert len(score.missed) <= 2


def test_a_recording_at_another_rate():
    air = run()
    assert_recovers(air, receive(resample_poly(resample_poly(air.samples - DC, 12, 5), 5, 12)), 0, 0)


def test_a_format_1_sender_costs_only_the_slots_that_it_covers():
    air, framer, covered = run(), Framer(run=1), set()
    for at in range(9000, 790_000, 9000):
        frame = framer.frame(np.ones(2, np.complex64)) * 0.02
        air.samples[at : at + len(frame)] += frame
        covered |= {key for key, place in air.places.items() if at - 20 < place < at + len(frame) + 20}
    score = air.score()
    assert len(score.missed - covered) <= 2
    assert score.wrong <= 1
