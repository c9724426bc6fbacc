"""What is not a sender's own does not become its reading."""

import numpy as np
import pytest

import stream_clutter as clutter
from semcom.modem.stream import layout
from stream_air import Air, receive


def assert_nothing_invented(other, levels_db):
    counts = [
        clutter.invented(clutter.scene(seed, 1100, stops, other, above_db), 1100)
        for stops in (True, False)
        for seed, above_db in enumerate(levels_db)
    ]
    empty, invented, confident = np.sum(counts, axis=0)
    assert empty > 3000
    assert invented <= empty / 3000
    assert not confident


@pytest.mark.slow
@pytest.mark.parametrize("name", clutter.RECORDINGS)
def test_real_signals(shared_data, name):
    assert_nothing_invented(clutter.recording(shared_data / "iq" / name), [0, 12])


@pytest.mark.slow
@pytest.mark.parametrize("name", clutter.OUR_OWN)
def test_our_own_senders(name):
    assert_nothing_invented(name, [0, 12])


@pytest.mark.slow
@pytest.mark.parametrize("length", [1, 8, 300])
def test_pulses_of_noise(length):
    rng = np.random.default_rng(length)
    sizes = np.repeat(
        (rng.random(600_000 // length) < 0.03) * rng.exponential(size=600_000 // length), length
    )
    assert_nothing_invented(sizes * rng.normal(size=2 * len(sizes)).view(complex), [-3, 8])


def test_a_slot_that_lands_on_an_empty_one_goes_to_its_own_sender():
    def start(sender):
        return 2 * layout.slot_start(sender, 30, 1000, 6)

    for seed in range(8):
        air = Air(seed, 0.1).send(1, 0.002, [50] * 15 + [0] * 25, start=2000)
        air.send(2, 0.002, [60] * 40, start=2000 + start(1) - start(2))
        found = {(burst.run, burst.number) for burst in receive(air.samples)}
        assert (2, 30) in found
        assert found <= set(air.truth)


def test_a_sender_that_comes_back_is_read_before_its_next_beacon():
    air = Air(0, 1).send(1, 0.002, [50] * 450)
    air.samples[100_000:700_000] = Air(1, 1).samples[100_000:700_000]
    assert {count for _, count in air.score().missed} <= set(range(50, 350))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adsb_2M.cu8", "strong_dc.cf32"])
def test_a_position_model_invents_nothing_either(shared_data, name):
    other = clutter.recording(shared_data / "iq" / name)
    scenes = (clutter.scene(seed, 2100, False, other, seed, "position") for seed in (5, 15, 30))
    empty, invented, confident = np.sum([clutter.invented(air, 2100) for air in scenes], axis=0)
    assert empty > 3000 and invented <= empty / 3000 and not confident


def test_a_sender_that_fills_its_slots_loses_few_to_the_guard(shared_data):
    """A receiver that refused no other signal would miss a tenth."""
    assert clutter.missed(1, 1600, clutter.recording(shared_data / "iq/wmbus_1.6M.cu8"), 10) < 0.17
