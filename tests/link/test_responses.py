"""Measured impulse responses, and the vehicular profiles at the rates of 802.11."""

import numpy as np
import pytest

from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.channel.distance import Impairments, WaveformChannel
from semcom.link.channel.fading import PROFILES, Course, Fading
from semcom.link.channel.responses import Responses
from semcom.modem.burst.waveform import BurstWaveform

UNITY = LinkBudget(76.0, 0.0, 0.0)  # from the default level down to the default floor


class Wide(BurstWaveform):
    occupancy = 53 / 64


def channel(rate_hz=20e6, **impairments):
    return WaveformChannel(UNITY, Impairments(noise=False, **impairments), 0, rate_hz, waveform=Wide())


def gaussian(shape, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)).astype(np.complex64)


def tones(times, cycles):
    """A signal that fills the band, at any times in samples."""
    return np.exp(2j * np.pi * np.outer(times, cycles)) @ gaussian(len(cycles))


def error_db(got, wanted):
    return 10 * np.log10(np.sum(np.abs(got - wanted) ** 2) / np.sum(np.abs(wanted) ** 2))


def turned_like(got, wanted):
    return wanted * np.exp(1j * np.angle(np.vdot(wanted, got)))


def test_each_burst_meets_the_next_row_at_a_mean_power_of_one(tmp_path):
    rows = gaussian((3, 16)) * np.array([[1e-3], [3e-3], [2e-3]])
    np.save(tmp_path / "rows.npy", rows)
    link, burst = channel(responses=Responses(tmp_path / "rows.npy")), np.pad(gaussian(200), (0, 15))
    rows /= np.sqrt(np.mean(np.sum(np.abs(rows) ** 2, 1)))
    for index in range(5):
        link.begin(1.0)
        got = link.push(burst)
        assert error_db(got, turned_like(got, np.convolve(burst[:200], rows[index % 3]))) < -100


@pytest.mark.parametrize("rate_hz", [1e6, 10e6, 25e6, 40e6])
def test_taps_keep_their_delays_at_another_rate(rate_hz):
    row, cycles, times = gaussian(16, 1), np.arange(-26, 27) / 64, np.arange(600)
    responses = Responses(row, 20e6)
    link = channel(rate_hz, responses=responses)
    link.begin(1.0)
    got = link.push(tones(times, cycles).astype(np.complex64))[100:500]
    band = np.linspace(-0.5, 0.5, 20001) * rate_hz / 20e6
    power = np.mean(np.abs(np.exp(-2j * np.pi * np.outer(band, np.arange(16))) @ row) ** 2)
    wanted = sum(tap * tones(times - k * rate_hz / 20e6, cycles) for k, tap in enumerate(row))[100:500]
    assert error_db(got, turned_like(got, wanted / np.sqrt(power))) < -38


@pytest.mark.parametrize("seed", range(4))
def test_cuts_do_not_change_the_output(seed):
    samples = gaussian(3000) * (np.arange(3000) % 1000 < 700)
    outputs = []
    for cuts in ([], np.sort(np.random.default_rng(seed).integers(3000, size=30))):
        link = channel(responses=Responses(gaussian((2, 40)), 15e6), cfo_hz=1e4)
        link.begin(1.0)
        outputs.append(np.concatenate([link.push(part) for part in np.split(samples, cuts)]))
    np.testing.assert_allclose(*outputs, atol=1e-5)


@pytest.mark.parametrize("rate_hz", [10e6, 20e6])
@pytest.mark.parametrize("profile", PROFILES)
def test_a_wide_signal_meets_each_path_of_a_profile(profile, rate_hz):
    fading, cycles, times = Fading(1000.0, profile=profile), np.arange(-26, 27) / 64, np.arange(3000)
    link = channel(rate_hz, fading=fading)
    link.begin(1.0)
    got = link.push(tones(times, cycles).astype(np.complex64))
    course = Course(fading, np.random.default_rng(np.random.SeedSequence(0).spawn(1)[0]))
    course.advance(0.0)
    wanted = 0
    for (gains, shifts_hz), delay_s in zip(course.paths(0.0, 0.0), fading.delays_s, strict=True):
        late = times - delay_s * rate_hz
        wanted += tones(late, cycles) * (np.exp(2j * np.pi * np.outer(late / rate_hz, shifts_hz)) @ gains)
    assert error_db(got[50:], wanted[50 : len(got)]) < -40


@pytest.mark.parametrize(
    ("rows", "rate_hz", "words"),
    [
        (np.zeros((2, 4)), None, "only zeros"),
        (np.array([1, np.nan]), None, "NaN"),
        (np.ones((2, 4, 2)), None, "a row for each response"),
        (np.array(["a"]), None, "real or complex"),
        (np.ones((0, 4)), None, "a row for each response"),
        (np.ones(5000), None, "at most 4,096"),
        (np.ones((16, 1)), 20e6, "transpose"),
        (np.ones(16), 20.0, "check their rate"),
        (np.ones(16), -1.0, "above 0"),
        ("missing.npy", None, "no file"),
        (__file__, None, "numpy.save"),
    ],
)
def test_what_is_no_response_is_refused(rows, rate_hz, words):
    with pytest.raises(InputError, match=words):
        channel(responses=Responses(rows, rate_hz))


def test_responses_and_a_profile_exclude_each_other():
    with pytest.raises(InputError, match="one of the two"):
        channel(responses=Responses([1.0]), fading=Fading(profile="urban-los"))
