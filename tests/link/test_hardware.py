import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.channel.amplifier import MemoryPolynomial, Rapp
from semcom.link.channel.clock import ClockOffset
from semcom.link.channel.distance import Impairments, SymbolChannel, WaveformChannel
from semcom.link.channel.fading import noise
from semcom.link.channel.front_end import FrontEnd
from semcom.link.channel.hardware import Hardware, imbalance_of
from semcom.modem.burst.waveform import BurstWaveform

POLYNOMIAL = MemoryPolynomial(9, ((1, 0, -0.2 + 0.1j), (0.1j, 0.02, 0), (-0.03, 0, 0.01)))
ALL = Hardware(POLYNOMIAL, 0.1 + 0.08j, 50.0, 2.0, 5e3)


def through(hardware, samples, seed=0):
    return FrontEnd(hardware, 1e6, np.random.default_rng(seed)).push(np.asarray(samples, np.complex64))


def test_rapps_curve_has_its_textbook_points():
    out = through(Hardware.of(backoff_db=20 * math.log10(1.4), am_pm_deg=math.degrees(0.5)), [1e-3, 1.4, 1e6])
    assert abs(out) == pytest.approx([1e-3, 1.4 / 2**0.25, 1.4], rel=1e-5)
    assert np.angle(out) == pytest.approx([0, 0.25, 0.5], abs=1e-5)
    assert Rapp(0, smoothness=100)(np.array([0.5, 1e9])) == pytest.approx([0.5, 1])


def test_a_polynomial_is_its_sum_and_saturates_past_its_measurements():
    x = noise(np.random.default_rng(0), 200, 0.3)
    peak = 10 ** (9 / 20)
    terms = [x * abs(x / peak) ** order for order in range(3)]
    filters = np.array(POLYNOMIAL.coefficients).T
    expected = sum(signal.lfilter(taps, 1, term) for taps, term in zip(filters, terms, strict=True))
    np.testing.assert_allclose(through(Hardware(POLYNOMIAL), x), expected, atol=1e-6)
    assert POLYNOMIAL(np.array([1e3])) == pytest.approx(POLYNOMIAL(np.array([peak])))


def test_gain_and_phase_are_those_of_the_q_branch():
    hardware = Hardware.of(iq_gain_db=1, iq_phase_deg=5)
    i, q = through(hardware, [1, 1j])
    assert q / (1j * i) == pytest.approx(10 ** (1 / 20) * np.exp(1j * math.radians(5)), abs=1e-6)
    assert imbalance_of(Hardware.of(hardware, iq_gain_db=2).iq_image) == pytest.approx((2, 5))


def test_a_free_oscillator_walks_on_through_silence():
    pulses = np.tile([1] + [0] * 99, 5000)
    out = through(Hardware(linewidth_hz=100), pulses)
    assert not out[pulses == 0].any()
    steps = np.angle(out[100::100] / out[:-100:100])
    assert steps.var() == pytest.approx(2 * np.pi * 100 * 100e-6, rel=0.06)


def test_a_locked_oscillator_has_its_rms_and_bandwidth():
    phase = np.angle(through(Hardware(phase_noise_deg=3, phase_noise_bandwidth_hz=20e3), np.ones(100_000)))
    assert np.degrees(phase.std()) == pytest.approx(3, rel=0.03)
    assert np.corrcoef(phase[8:], phase[:-8])[0, 1] == pytest.approx(math.exp(-math.tau * 0.16), abs=0.03)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 900), max_size=8))
def test_the_output_does_not_depend_on_the_cuts(cuts):
    samples = noise(np.random.default_rng(1), 900, 1)
    samples[127:400] = samples[640:] = 0
    front_end = FrontEnd(ALL, 1e6, np.random.default_rng(0))
    pieces = [front_end.push(piece) for piece in np.split(samples, sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(pieces), through(ALL, samples), atol=1e-6)
    assert not np.allclose(through(ALL, samples, seed=1), through(ALL, samples))


@pytest.mark.parametrize("gain_db", [0, -30])
def test_the_back_off_counts_from_the_bursts_own_level(gain_db):
    impairments = Impairments(noise=False, hardware=Hardware(Rapp(0)))
    channel = WaveformChannel(LinkBudget(76, 0, 0), impairments, 0)
    channel.begin(1, gain_db)
    level = 10 ** ((gain_db - 14) / 20)
    (out,) = channel.parts(np.full(4, level, np.complex64))
    assert abs(out) == pytest.approx(level / 2**0.25, rel=1e-5)


@pytest.mark.parametrize("hardware", [Hardware(), ALL, Hardware(Rapp(3, 2.5, 10))])
def test_a_file_holds_it_whole(hardware, tmp_path):
    hardware.save(tmp_path / "bench.json")
    assert Hardware.of(tmp_path / "bench.json") == hardware
    assert Hardware.of(str(tmp_path / "bench.json"), backoff_db=12).amplifier.backoff_db == 12


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ([], "no JSON object"),
        ({"format_version": 2}, "newer gr-semcom"),
        ({"reference_snr_db": 80}, "'reference_snr_db' is none of amplifier"),
        ({"amplifier": {"model": "saleh"}}, "neither rapp"),
        ({"amplifier": {"smoothness": 2}}, "no backoff_db"),
        ({"amplifier": {"model": "memory_polynomial", "backoff_db": 3}}, "1 to 64 delays"),
        ({"iq_image": [1, 1]}, "weaker than the signal"),
        ({"linewidth_hz": math.nan}, "linewidth"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(stored, cause, tmp_path):
    (tmp_path / "bench.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=cause):
        Hardware.load(tmp_path / "bench.json")


def test_settings_that_contradict_each_other_are_refused():
    with pytest.raises(InputError, match="give its back-off"):
        Hardware.of(smoothness=3)
    with pytest.raises(InputError, match="no smoothness"):
        Hardware.of(ALL, smoothness=3)
    with pytest.raises(InputError, match="not both"):
        Hardware.of(iq_gain_db=1, iq_image=0.1)
    with pytest.raises(InputError, match="act on samples"):
        SymbolChannel(LinkBudget(20), Impairments(hardware=ALL), 0)


def test_the_noise_is_stated_at_the_waveforms_symbol_rate():
    waveform = BurstWaveform()
    waveform.samples_per_symbol = 5
    channel = WaveformChannel(LinkBudget(20), Impairments(), 0, noise_dbfs=-20, waveform=waveform)
    assert channel.push(np.zeros(20_000, np.complex64)).var() == pytest.approx(0.05, rel=0.03)


def test_a_clock_offset_is_exact_at_the_edge_of_a_wide_band():
    out = ClockOffset(500, occupancy=0.82).push(np.exp(2j * np.pi * 0.41 * np.arange(3000)).astype("c8"))
    expected = np.exp(2j * np.pi * 0.41 * 1.0005 * np.arange(len(out)))
    assert abs(out - expected)[20:].max() < 2e-3
