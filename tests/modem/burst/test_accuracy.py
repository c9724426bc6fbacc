"""The modem's targets at sample sizes that are quick. benchmarks/modem.py measures them closely."""

import numpy as np
import pytest

import air
from semcom.link.model import LinkModel
from semcom.modem import Framer, Synchroniser
from semcom.modem.burst import layout


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def points():
    return LinkModel.load("baseline-s1").constellation


def error_db(payloads, bursts):
    assert len(bursts) == len(payloads)
    return air.error_db([burst.payload for burst in bursts], payloads)


@pytest.mark.slow
@pytest.mark.parametrize(("symbols", "count", "walk"), [(2, 2000, 0), (1024, 300, 0.01)])
def test_at_most_one_percent_is_lost_at_2_db(rng, symbols, count, walk):
    assert len(air.through_the_air(air.qpsk(rng, (count, symbols)), rng, snr_db=2, walk=walk)) >= 0.99 * count


@pytest.mark.slow
@pytest.mark.parametrize(
    ("snr_db", "per_burst", "bursts", "walk"),
    [(6, 1, 3000, 0), (12, 1, 4000, 0), (6, 4096, 5, 0.01), (12, 4096, 20, 0.01), (18, 4096, 200, 0.01)],
)
def test_bler_is_within_half_a_db_of_perfect_synchronisation(rng, points, snr_db, per_burst, bursts, walk):
    bler = air.modem_bler(points, per_burst, bursts, rng, snr_db=snr_db, walk=walk)
    assert bler <= air.perfect_bler(points, snr_db - 0.5, max(200_000, 2 * per_burst * bursts), rng)


@pytest.mark.slow
def test_one_message_bursts_at_18_db_gain_under_half_a_db_of_noise(rng, points):
    """Errors are too rare there to count in a test."""
    payloads = points[rng.integers(len(points), size=2500)]
    assert error_db(payloads, air.through_the_air(payloads, rng, snr_db=18)) < -17.5


def test_a_long_smooth_payload_keeps_its_timing(rng):
    payloads = np.repeat(air.qpsk(rng, (8, 300)), 64, axis=1)
    assert error_db(payloads, air.through_the_air(payloads, rng, snr_db=5)) < -4.8


@pytest.mark.parametrize("phase", [1, 1j, -1, -1j])
@pytest.mark.parametrize("late", [0.25, 0.5, 1])
def test_an_echo_costs_at_most_one_and_a_half_db(rng, points, late, phase):
    bler = air.modem_bler(points, 128, 150, rng, snr_db=15, walk=0.01, echo=(phase * 10**-0.5, late))
    assert bler <= air.perfect_bler(points, 13.5, 100_000, rng)


@pytest.mark.parametrize(("symbols", "count"), [(1, 100), (2, 100), (128, 30), (8192, 4), (32768, 3)])
def test_the_error_floor_is_below_minus_40_db(rng, symbols, count):
    payloads = air.complex_noise(rng, (count, symbols))
    bursts = air.through_the_air(payloads, rng)
    assert max(error_db([sent], [burst]) for sent, burst in zip(payloads, bursts, strict=True)) < -40


@pytest.mark.parametrize("amplitude", [0, 0.01, 0.3, 3])
def test_the_gain_does_not_follow_the_payload(rng, amplitude):
    payloads = amplitude * np.ones((20, 500))
    bursts = air.through_the_air(payloads, rng, snr_db=25)
    assert np.mean([burst.payload for burst in bursts]) == pytest.approx(amplitude, rel=0.01, abs=0.003)


def faded(payloads, rng, snr_db, echo=0.0):
    """Rayleigh fading at 0.2% of the symbol rate: 1 kHz by default. An echo turns at that rate too."""
    framer, sent = Framer(run=1), []
    for payload in payloads:
        samples = air.impair(framer.frame(payload), rng)
        turns = 2j * np.pi * 1e-3 * np.arange(len(samples))
        if echo:
            samples = samples + echo * np.exp(turns) * air.resample(samples, 0.5)
        gain = (
            air.complex_noise(rng, 12) @ np.exp(np.outer(np.cos(rng.uniform(0, np.pi, 12)), turns)) / 12**0.5
        )
        sent.append(
            samples * gain + air.complex_noise(rng, len(gain)) * air.LEVEL * 2**0.5 / 10 ** (snr_db / 20)
        )
    return air.receive(np.concatenate(sent) + air.LEVEL)


@pytest.mark.parametrize(("symbols", "count", "echo", "most_db"), [(2, 400, 0, -35), (2048, 30, 0.4, -21)])
def test_a_burst_that_fades_within_itself_is_read_and_knows_its_noise(rng, symbols, count, echo, most_db):
    payloads = air.qpsk(rng, (count, symbols))
    bursts = faded(payloads, rng, 40, echo)
    errors_db = np.array([air.error_db(burst.payload, payloads[burst.number]) for burst in bursts])
    assert len(bursts) >= 0.96 * count and np.median(errors_db) < most_db
    assert np.median(errors_db + [burst.snr_db for burst in bursts]) == pytest.approx(0, abs=2)


def test_bursts_60_db_apart_one_after_the_other(rng):
    framer, payloads = Framer(run=1), air.qpsk(rng, (200, 8))
    sent = [framer.frame(payload, gain_db=-60 * (n % 2)) for n, payload in enumerate(payloads)]
    bursts = air.receive(air.impair(np.concatenate(sent), rng, snr_db=75) + air.LEVEL / 10)
    assert error_db(payloads[0::2], bursts[0::2]) < -40
    assert error_db(payloads[1::2], bursts[1::2]) < -14.5


@pytest.mark.parametrize("level_db", [-120, -60, 0, 100])
def test_any_level_decodes(rng, level_db):
    """100 dB is a float file that holds a converter's counts."""
    (burst,) = air.receive(air.impair(Framer(run=1).frame([1, 1j]), rng, snr_db=40) * 10 ** (level_db / 20))
    assert burst.power_dbfs == pytest.approx(level_db - 14, abs=0.05)
    np.testing.assert_allclose(burst.payload, [1, 1j], atol=0.04)


@pytest.mark.parametrize("snr_db", [2, 10, 20, 30])
def test_the_estimates_are_unbiased(rng, snr_db):
    bursts = air.through_the_air(air.qpsk(rng, (300, 2)), rng, snr_db=snr_db, cfo=0.03)
    assert np.mean([burst.snr_db for burst in bursts]) == pytest.approx(snr_db, abs=0.2)
    assert np.mean([burst.power_dbfs for burst in bursts]) == pytest.approx(-14, abs=0.1)
    assert np.mean([burst.noise_dbfs for burst in bursts]) == pytest.approx(-14 - snr_db, abs=0.2)
    assert np.mean([burst.cfo_hz for burst in bursts]) == pytest.approx(15e3, abs=5)


def test_a_burst_is_placed_and_dated_in_its_source():
    synchroniser = Synchroniser(2e6)
    synchroniser.push(np.zeros(100))
    synchroniser.set_clock(7.0, sample=5000, ratio=2.5)
    (burst,) = synchroniser.push(np.r_[np.zeros(1000 - layout.LEAD_GUARD), Framer().frame([1])])
    assert (burst.position, burst.sample, burst.time_s) == (1100, 7500, pytest.approx(7.0005))
