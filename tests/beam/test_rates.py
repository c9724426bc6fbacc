import cmath
import math

import numpy as np
import pytest

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft
from semcom.beam.rates import OUTAGE, Downlink, Paths, beam_rates, channel
from semcom.errors import InputError

C = 299_792_458


def direct(distance_m, azimuth_rad):
    gain = C / 28e9 / (4 * math.pi * distance_m)
    return Paths(*np.array([[gain], [distance_m / C], [azimuth_rad], [math.pi / 2]]))


def random_paths(*shape):
    rng = np.random.default_rng(0)
    gain = 1e-5 * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
    return Paths(gain, rng.uniform(0, 3e-7, shape), rng.uniform(0, 3, shape), rng.uniform(1, 2, shape))


def test_a_matched_beam_at_the_reference_distance_has_the_reference_snr():
    rate, snr, best = beam_rates(direct(30, math.pi / 2), LinearArray(), dft(64), Downlink())
    assert best == 32
    assert snr[32] == pytest.approx(100)
    assert rate[32] == pytest.approx(math.log2(101))
    assert np.delete(snr, 32).max() < 1e-20


@pytest.mark.parametrize(("snr_db", "best"), [(-4.9, 32), (-5.1, OUTAGE)])
def test_an_outage_starts_below_the_threshold(snr_db, best):
    paths = direct(30 * 10 ** ((20 - snr_db) / 20), math.pi / 2)
    assert beam_rates(paths, LinearArray(), dft(64), Downlink()).best == best


def test_rates_follow_the_papers_equations_written_out():
    """The paper counts phase from the first element, and its path phase excludes the carrier's delay."""
    array, link, codebook, paths = LinearArray(8), Downlink(2e9, 6), dft(8, 2), random_paths(4)
    spacing_m = C / 28e9 / 2
    power = 100 / 8 * (4 * math.pi * 30 * 28e9 / C) ** 2
    expected = np.zeros(16)
    for k in range(6):
        frequency = 28e9 + (k - 3) * 2e9 / 6
        h = np.zeros(8, complex)
        for n in range(4):
            along = math.sin(paths.zenith_rad[n]) * math.cos(paths.azimuth_rad[n])
            delay = paths.delay_s[n] + 3.5 * spacing_m * along / C
            alpha = paths.gain[n] * cmath.exp(2j * math.pi * 28e9 * paths.delay_s[n])
            for m in range(8):
                h[m] += alpha * cmath.exp(2j * math.pi * frequency * (m * spacing_m * along / C - delay))
        expected += [math.log2(1 + power * abs(h @ w) ** 2) / 6 for w in codebook.weights]
    found = beam_rates(paths, array, codebook, link)
    np.testing.assert_allclose(found.rate, expected, rtol=1e-8)
    assert found.best == expected.argmax()


@pytest.mark.parametrize("boresight_deg", [90, 270, 30])
def test_the_response_is_the_phase_of_each_elements_distance(boresight_deg):
    array = LinearArray(8, position_m=(1, 2, 3), boresight_deg=boresight_deg)
    right = np.cross(
        [math.cos(math.radians(boresight_deg)), math.sin(math.radians(boresight_deg)), 0], [0, 0, 1]
    )
    elements = array.position_m + np.outer(np.arange(8) - 3.5, right) * array.wavelength_m / 2
    user = np.array([3000.0, 2000, -900])
    extra_m = np.linalg.norm(user - elements, axis=1) - np.linalg.norm(user - array.position_m)
    expected = np.exp(-2j * np.pi * extra_m / array.wavelength_m)
    np.testing.assert_allclose(array.response(array.sine_towards(user)), expected, atol=1e-3)


def test_many_users_give_what_each_gives_alone():
    paths, arguments = random_paths(3, 5, 20), (LinearArray(), dft(64), Downlink())
    together = beam_rates(paths, *arguments)
    for a, b in np.ndindex(3, 5):
        np.testing.assert_allclose(together.rate[a, b], beam_rates(paths[a][b], *arguments).rate)


def test_padding_adds_nothing():
    paths = random_paths(3)
    padded = Paths(*map(np.append, vars(paths).values(), (0, np.nan, np.nan, np.nan)))
    np.testing.assert_allclose(
        channel(padded, LinearArray(), [0, 1e6]), channel(paths, LinearArray(), [0, 1e6])
    )


def test_no_path_is_an_outage_and_no_user_is_no_result():
    arguments = (LinearArray(), dft(64), Downlink())
    assert beam_rates(random_paths(2, 0), *arguments).best.tolist() == [OUTAGE] * 2
    assert beam_rates(random_paths(0, 20), *arguments).rate.shape == (0, 64)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LinearArray(0),
        lambda: LinearArray(spacing=math.nan),
        lambda: LinearArray(position_m=(1, 2)),
        lambda: Downlink(subcarriers=10**9),
        lambda: Downlink(snr_db=math.nan),
        lambda: beam_rates(random_paths(2), LinearArray(8), dft(64), Downlink()),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(InputError):
        make()
