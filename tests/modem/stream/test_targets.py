"""What the stream must reach, on a steady path."""

from collections import Counter

import numpy as np
import pytest

import stream_clutter
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import PROFILES, Fading
from stream_air import FINGERPRINT, LEVEL, LEVEL_DBFS, Air, points, receive, stream


def test_the_first_reading_is_decoded_at_any_distance():
    scores = [Air(metres, 0.01).send(metres, 0.01, [metres]).score() for metres in range(1, 257)]
    assert sum(len(score.missed) for score in scores) <= 1


@pytest.mark.parametrize("interval_s", [0.01, 0.1, 1])
def test_a_late_receiver_joins_within_4_s(interval_s):
    air = Air(1, 8)
    air.send(1, interval_s, air.anywhere(round(8 / interval_s)))
    air.send(2, interval_s, [256] * round(8 / interval_s))
    for start in (
        int(air.places[1, round(0.3 / interval_s)]),
        int(air.places[2, round(1 / interval_s)]) - 150,
    ):
        found = receive(air.samples[start:])
        due = {key for key, at in air.places.items() if at > start + 4e6}
        score = air.score(found)
        assert len(score.missed & due) <= 0.01 * len(due)
        assert not score.invented


@pytest.mark.slow
def test_errors_are_rare_and_the_posterior_expects_them():
    air = Air(2, 20)
    score = air.send(1, 0.001, air.anywhere(20_000), doppler_hz=1000).score()
    assert len(score.missed) <= 0.003 * 20_000
    assert abs(score.wrong - score.doubt) < 3 * score.doubt**0.5 + 1


@pytest.mark.slow
def test_confidence_is_calibrated_where_errors_are_many():
    air = Air(3, 5)
    air.send(1, 0.001, air.anywhere(5000))
    air.samples += air.rng.normal(0, 6e-5, 2 * len(air.samples)).view(complex)
    score = air.score()
    assert score.wrong > 50
    assert 0.7 < score.doubt / score.wrong < 1.4


@pytest.mark.slow
def test_empty_slots_are_lost():
    air = Air(4, 16)
    score = air.send(1, 0.001, air.anywhere(16_000) * (air.rng.random(16_000) < 0.5)).score()
    assert score.invented <= 1
    assert len(score.missed) <= 24


@pytest.mark.parametrize(("interval_s", "most"), [(0.1, 12), (0.01, 8)])
def test_energy_of_a_reading_over_a_minute(interval_s, most):
    framer = stream().framer(LEVEL_DBFS, 1, interval_s, 1e6)
    sent = np.linspace(0, 255.99, round(60 / interval_s)).astype(int)
    energies = [np.sum(np.abs(framer.frame(points()[m])) ** 2) / 2 / LEVEL for m in sent]
    assert np.mean(energies) <= most


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_32_senders_that_start_together(seed):
    score = Air(seed, 10).crowd(32, 100).score()
    assert max(Counter(sender for sender, _ in score.missed).values()) <= 5


@pytest.mark.parametrize("profile", PROFILES)
def test_vehicular_profiles_at_1_khz(profile):
    channel = WaveformChannel(LinkBudget(25, 0, 0), Impairments(Fading(1000, profile=profile)), 0)
    air, framer = Air(0, 0.4), stream().framer(LEVEL_DBFS, 1, 0.001, 1e6)
    pieces = []
    for count in range(400):
        air.truth[1, count], period = 150 + count % 100, np.zeros(1000, np.complex64)
        start = framer.place(6).start - 1000 * count
        frame = framer.frame(points()[air.truth[1, count]], FINGERPRINT)
        period[start : start + len(frame)] = frame[: 1000 - start]
        channel.begin(1)
        pieces.append(channel.push(period))
    score = air.score(receive(np.concatenate(pieces)))
    assert len(score.missed) <= (44 if "nlos" in profile else 4)
    assert score.wrong <= (1 if "nlos" in profile else 0)


def assert_no_sender(samples):
    synchroniser = stream().synchroniser(1e6)
    assert not receive(samples, synchroniser=synchroniser)
    assert not synchroniser.senders
    assert not synchroniser.other_version


def test_no_sender_in_noise():
    assert_no_sender(Air(5, 5).samples)


@pytest.mark.parametrize("name", stream_clutter.RECORDINGS)
def test_no_sender_in_real_recordings(shared_data, name):
    assert_no_sender(stream_clutter.recording(shared_data / "iq" / name))
