import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import noise
from semcom.link.channel.hardware import Hardware
from semcom.link.channel.spectrum import SpectrumMeter, measure
from semcom.modem import Framer


def test_white_noise_has_its_closed_form_figures():
    figures = measure(noise(np.random.default_rng(0), 300_000, 0.01), 0.8)
    assert figures["papr_db"] == pytest.approx(10 * np.log10(np.log(1000)), abs=0.1)
    assert figures["out_of_band_db"] == pytest.approx(10 * np.log10(0.2 / 0.8), abs=0.1)


def test_silence_does_not_count():
    tone = np.exp(0.3j * np.arange(5000))
    assert measure(np.concatenate([tone, np.zeros(50_000), tone]), 0.5)["papr_db"] == pytest.approx(
        0, abs=0.01
    )
    assert measure(np.zeros(100), 0.5) == {"papr_db": None, "out_of_band_db": None}


def test_an_amplifier_lowers_the_peaks_and_widens_the_spectrum_as_one_transform_shows():
    samples = Framer().frame(noise(np.random.default_rng(0), 4000, 1))
    channel = WaveformChannel(
        LinkBudget(76, 0, 0), Impairments(noise=False, hardware=Hardware.of(backoff_db=4)), 0
    )
    channel.meter = SpectrumMeter(0.675)
    channel.begin(1)
    power = abs(np.fft.fft(channel.push(samples))) ** 2
    outside = abs(np.fft.fftfreq(len(power))) > 0.675 / 2
    before, after = measure(samples, 0.675), channel.meter.figures()
    expected_db = 10 * np.log10(power[outside].sum() / power[~outside].sum())
    assert after["out_of_band_db"] == pytest.approx(expected_db, abs=0.2)
    assert after["out_of_band_db"] > before["out_of_band_db"] + 10
    assert after["papr_db"] < before["papr_db"] - 3


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 3000), max_size=8))
def test_the_figures_do_not_depend_on_the_cuts(cuts):
    samples = noise(np.random.default_rng(1), 3000, 1)
    samples[100:130] = samples[500:2000] = samples[2900:] = 0
    meter = SpectrumMeter(0.6)
    for piece in np.split(samples, sorted(cuts)):
        meter.push(piece)
        meter.figures()
    assert meter.figures() == pytest.approx(measure(samples, 0.6), abs=1e-4)
