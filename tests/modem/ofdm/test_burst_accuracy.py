"""The targets in docs/reference/ofdm-format.md, on fewer bursts than benchmarks/ofdm.py takes."""

from functools import partial

import numpy as np
import pytest

import air
import ofdm_air
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import PROFILES, Fading
from semcom.modem.ofdm.waveform import OfdmWaveform


def in_white_noise(snr_db, count, symbols, **offsets):
    rng = np.random.default_rng(1)
    path = partial(ofdm_air.impair, rng=rng, snr_db=snr_db, **offsets)
    return ofdm_air.send(OfdmWaveform().for_snr(snr_db), path, count, symbols, rng)


def through_channel(fading, sample_rate_hz, symbols, spread=False):
    """At 20 dB."""
    waveform, impairments = OfdmWaveform(dft_spread=spread), Impairments(fading, clock_ppm=40.0)
    channel = WaveformChannel(LinkBudget(20, 0, 0), impairments, 1, sample_rate_hz, waveform=waveform)

    def path(samples):
        channel.begin(1.0)
        return channel.push(samples)

    return ofdm_air.send(waveform, path, 6, symbols, np.random.default_rng(2))


@pytest.mark.slow
@pytest.mark.parametrize("snr_db", [-10, -7, -4, 0, 10, 25])
def test_white_noise_costs_little_more_than_with_perfect_synchronisation(snr_db):
    outcome = in_white_noise(snr_db, 40, 1000)
    assert outcome.lost == 0
    assert abs(outcome.error_db + snr_db) < 0.3
    assert np.abs(outcome.calibration_db).max() < 1


@pytest.mark.slow
def test_a_long_burst_is_near_an_ideal_link_of_the_same_energy():
    outcome = in_white_noise(-9, 12, 32768)
    samples = ofdm_air.framer(OfdmWaveform(None, -10)).frame(np.ones(32768))
    overhead_db = 10 * np.log10(np.sum(np.abs(samples) ** 2) / air.LEVEL**2 / 1.25 / 32768)
    assert outcome.lost == 0
    assert overhead_db + outcome.error_db - 9 < 2.2


@pytest.mark.parametrize("snr_db", [-10, 0, 25])
@pytest.mark.parametrize("cycles", [1 / 64, 1 / 32, 1 / 16, 7 / 64, 0.2, 0.27])
def test_wide_carrier_offsets_are_pulled_in(snr_db, cycles):
    outcome = in_white_noise(snr_db, 6, 1000, cycles=cycles, ppm=100.0)
    assert outcome.lost == 0
    assert outcome.error_db + snr_db < 0.6


def test_a_burst_states_its_levels_its_offset_and_the_response():
    rng, waveform, taps = np.random.default_rng(3), OfdmWaveform(), np.array([0.8, 0, 0, 0.6j])
    sender, payload, bursts = ofdm_air.framer(waveform), air.qpsk(rng, 4800), []
    for _ in range(12):
        samples = np.convolve(sender.frame(payload, gain_db=-10), taps)
        samples = samples * np.exp(2j * np.pi * 0.003 * np.arange(len(samples)))
        bursts += ofdm_air.receive(waveform, samples + ofdm_air.noise(rng, len(samples), 30))
    means = [
        np.mean([getattr(each, name) for each in bursts]) for name in ("power_dbfs", "noise_dbfs", "snr_db")
    ]
    np.testing.assert_allclose(means, [-24, -44, 20], atol=0.5)
    assert all(abs(burst.cfo_hz - 3000) < 2 for burst in bursts)
    response = np.abs(np.fft.fft(taps, 64)[[k for k in range(-26, 27) if k not in (-21, -7, 0, 7, 21)]])
    np.testing.assert_allclose(np.sort(np.abs(bursts[0].gain))[50::100], np.sort(response), atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_a_vehicular_channel_is_followed_for_two_milliseconds(profile):
    outcome = through_channel(Fading(1000.0, profile=profile), 10e6, 11040, spread=profile == "urban-nlos")
    assert outcome.lost == 0
    assert np.median(outcome.errors) < 0.1
    assert abs(outcome.calibration_db.mean()) < 1


def test_flat_fading_is_followed_between_midambles():
    outcome = through_channel(Fading(500.0, rician_k_db=6.0), 1e6, 4800)
    assert outcome.lost == 0
    assert np.median(outcome.errors) < 0.03
    assert abs(outcome.calibration_db.mean()) < 1


@pytest.mark.slow
def test_measured_indoor_channels_are_near_zero_forcing_with_perfect_knowledge(shared_data):
    rng, responses = np.random.default_rng(4), np.load(shared_data / "channels/indoor_20M.npy")[::20]
    taps = iter(responses)
    outcome = ofdm_air.send(
        OfdmWaveform(),
        lambda x: ofdm_air.impair(np.convolve(x, next(taps)), rng, 22),
        len(responses),
        4800,
        rng,
    )
    gains = np.fft.fft(responses, 64)[:, [k for k in range(-26, 27) if k not in (-21, -7, 0, 7, 21)]]
    overhead = OfdmWaveform().span_samples(4800) * 52 / 64 / 4800
    assert outcome.lost == 0
    assert np.median(overhead * outcome.errors / (10**-2.2 * np.mean(np.abs(gains) ** -2, 1))) < 10**0.27
    assert np.abs(outcome.calibration_db).max() < 1
