import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import air
from semcom.link.budget import LinkBudget
from semcom.link.channel.clock import ClockOffset
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import PROFILES, Course, Fading
from semcom.modem.dsp import pulse

UNITY = LinkBudget(76.0, 0.0, 0.0)  # from the default level to the default floor


def channel(budget=UNITY, seed=0, clock_ppm=0.0, noise=False, **fading):
    impairments = Impairments(Fading(**fading), clock_ppm=clock_ppm, dc_offset=1e-4, noise=noise)
    return WaveformChannel(budget, impairments, seed)


def test_continuous_fading_is_rayleigh_with_clarkes_correlation():
    link, gains = channel(doppler_hz=100, rician_k_db=-100, continuous_fading=True, interval_s=1e-3), []
    for _ in range(6000):
        link.begin(1)
        gains.append(link.push(np.ones(1, np.complex64))[0])
    gains, lags = np.array(gains), np.arange(8)
    found = [np.mean(gains[lag:] * gains[: len(gains) - lag].conj()) for lag in lags]
    np.testing.assert_allclose(found, special.j0(2 * np.pi * 0.1 * lags), atol=0.08)
    assert stats.kstest(np.abs(gains) ** 2, "expon").statistic < 0.04


def test_continuous_fading_takes_no_notice_of_where_bursts_begin():
    def run(cuts):
        link = channel(profile="urban-nlos", doppler_hz=500, rician_k_db=0, continuous_fading=True)
        parts = np.split(np.ones(900, np.complex64), cuts)
        return np.concatenate([(link.begin(1), link.push(part))[1] for part in parts])

    np.testing.assert_allclose(run([300, 700]), run([]), atol=1e-5)


def test_shadowing_keeps_its_spread_and_forgets_in_its_time():
    course = Course(Fading(shadowing_time_s=2, interval_s=0.5), np.random.default_rng(0))
    values_db = np.concatenate([course.offsets_db(3.0, 2) for _ in range(10_000)])
    assert values_db.std() == pytest.approx(3, rel=0.05)
    assert np.corrcoef(values_db[4:], values_db[:-4])[0, 1] == pytest.approx(1 / np.e, abs=0.04)


@pytest.mark.parametrize("profile", PROFILES)
def test_a_profiles_waveform_is_what_its_symbol_taps_say(profile):
    link, fading, samples = channel(profile=profile), Fading(profile=profile), np.zeros(120, np.complex64)
    pulse.shape(np.ones(1, np.complex64), samples[24:])
    link.begin(1)
    heard, _ = pulse.matched_filter(link.push(samples), 34.0, 2.0, 7, 0.0, 0j)
    gains = np.array([[(gains * np.exp(2j * np.pi * hz * 40e-6)).sum() for gains, hz in link._taps]])
    np.testing.assert_allclose(heard, fading.symbol_taps(gains, np.arange(-3, 4))[0], atol=0.02)
    assert np.mean(10 ** (fading.power_db(fading.gains(np.random.default_rng(0), 20_000)) / 10)) == (
        pytest.approx(1, rel=0.02)
    )


def test_an_echo_has_its_published_power_and_a_one_sided_spectrum():
    taps = Fading(profile="highway-nlos", continuous_fading=True).paths(np.random.default_rng(0))
    powers = np.array([np.sum(np.abs(gains) ** 2) for gains, _ in taps])
    assert 10 * np.log10(powers / powers[0]) == pytest.approx([0, -2, -5, -7])
    assert [hz.mean() for _, hz in taps] == pytest.approx(2 / np.pi * np.array([0, 689, -492, 886]), rel=0.02)


@settings(max_examples=30)
@given(st.lists(st.integers(0, 1500), max_size=8), st.booleans(), st.sampled_from(["", "highway-nlos"]))
def test_bursts_in_silence_come_out_the_same_however_they_are_cut(cuts, noise, profile):
    samples = np.zeros(1500, np.complex64)
    samples[:64], samples[700:1030] = 1, air.qpsk(np.random.default_rng(0), 330)

    def run(cuts):
        link = channel(
            LinkBudget(76, 0, 0, 25), 1, 900, noise, profile=profile, doppler_hz=1e3, rician_k_db=0
        )
        link.begin(1)
        return np.concatenate([link.push(part) for part in np.split(samples, sorted(cuts))])

    whole = run([])
    np.testing.assert_allclose(run(cuts), whole, atol=1e-6)
    assert whole[100:680].any() == noise and np.abs(whole[700:1028]).min() > 1e-3


@settings(max_examples=30)
@given(st.lists(st.integers(0, 1500), max_size=8), st.booleans())
def test_a_channel_gives_the_same_in_parts_and_holds_no_memory_for_silence(cuts, noise):
    samples = np.zeros(1500, np.complex64)
    samples[100:164], samples[700:1030] = 1, air.qpsk(np.random.default_rng(0), 330)
    whole, parted = (channel(LinkBudget(76, 0, 0, 25), noise=noise, doppler_hz=1e3) for _ in range(2))
    whole.begin(1), parted.begin(1)
    parts = [part for piece in np.split(samples, sorted(cuts)) for part in parted.parts(piece)]
    np.testing.assert_allclose(np.concatenate(parts), whole.push(samples), atol=1e-6)
    assert noise or sum(len(part) for part in parts if part.strides == (0,)) > 400


@pytest.mark.slow
def test_a_clock_offset_builds_up_exactly_over_a_billion_samples():
    clock, silence = ClockOffset(50.0), np.zeros(100_000, np.complex64)
    made = sum(len(clock.push(silence)) for _ in range(10_000))
    tone = np.exp(0.5j * np.arange(100)).astype(np.complex64)
    out = clock.push(tone)
    times = (made + np.arange(len(out))) * 1.00005 - 1e9
    np.testing.assert_allclose(out[20:], np.exp(0.5j * times[20:]), atol=1e-3)
