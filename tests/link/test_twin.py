import numpy as np
import pytest
from scipy import signal

from semcom.errors import InputError
from semcom.link.channel.amplifier import MemoryPolynomial, Rapp
from semcom.link.channel.fading import noise
from semcom.link.channel.front_end import FrontEnd
from semcom.link.channel.hardware import Hardware
from semcom.link.twin.fit import fit_hardware
from semcom.link.twin.pairs import from_samples, load_paired, rms
from semcom.modem import Framer

BENCH = Hardware(Rapp(2.92, 2, 28.65), 0.10 + 0.08j)


def through(hardware, samples):
    return FrontEnd(hardware, 1e6, np.random.default_rng(2)).push(samples.astype(np.complex64))


def paired(hardware, count=30_000, noise_db=-35):
    rng = np.random.default_rng(0)
    sent = signal.resample_poly(noise(rng, count // 2, 1), 2, 1)
    sent /= rms(sent)
    return sent, through(hardware, sent) + noise(rng, count, 10 ** (noise_db / 10))


def error_db(expected, received):
    return 10 * np.log10(np.mean(abs(received - expected) ** 2) / np.mean(abs(received) ** 2))


@pytest.mark.parametrize(("delay", "cycles"), [(0, 0), (300, 0), (-7, 0.01)])
def test_the_usual_parameters_come_back_at_any_gain_delay_and_carrier(delay, cycles):
    sent, received = paired(BENCH)
    received = 0.01j * np.roll(received, delay) * np.exp(2j * np.pi * cycles * np.arange(len(sent)))
    twin = fit_hardware([from_samples(5 * sent, received)])
    amplifier = twin.hardware.amplifier
    assert (amplifier.backoff_db, amplifier.smoothness) == pytest.approx((2.92, 2), abs=0.1)
    assert amplifier.am_pm_deg == pytest.approx(28.65, abs=1)
    assert twin.hardware.iq_image == pytest.approx(0.10 + 0.08j, abs=0.003)
    assert not twin.hardware.has_phase_noise
    assert twin.error_db < -32 < -17 < twin.linear_error_db


def test_a_linear_link_is_ideal():
    assert fit_hardware([from_samples(*paired(Hardware(), noise_db=-15))]).hardware.ideal


def test_memory_gives_a_polynomial_that_predicts_other_samples():
    true = Hardware(MemoryPolynomial(12, ((1, 0, -0.5 + 0.2j), (0.2j, 0, 0.1), (-0.05, 0, 0))))
    twin = fit_hardware([from_samples(*paired(true, noise_db=-50))])
    other = signal.resample_poly(noise(np.random.default_rng(5), 2000, 1), 2, 1)
    made, expected = through(twin.hardware, other), through(true, other)
    assert error_db(made * np.vdot(made, expected) / np.vdot(made, made), expected) < -40


@pytest.mark.slow
@pytest.mark.parametrize(
    "oscillator", [{"linewidth_hz": 40}, {"phase_noise_deg": 3, "phase_noise_bandwidth_hz": 8e3}]
)
def test_phase_noise_comes_back_as_its_own_kind(oscillator):
    true = Hardware(Rapp(6), **oscillator)
    fitted = fit_hardware([from_samples(*paired(true, 80_000))]).hardware
    for key in ("linewidth_hz", "phase_noise_deg", "phase_noise_bandwidth_hz"):
        assert getattr(fitted, key) == pytest.approx(getattr(true, key), rel=0.2)


def test_what_is_held_out_does_not_change_the_fit():
    sent, received = paired(BENCH, 16_000)
    same, other = (
        fit_hardware([from_samples(sent, received)], [from_samples(*paired(hardware, 6000))])
        for hardware in (BENCH, Hardware())
    )
    assert same.hardware == other.hardware
    assert other.error_db > same.error_db + 10


def test_a_badly_fitted_stretch_counts_in_full_in_the_score():
    sent, received = paired(Hardware(), 16_000, noise_db=-60)
    spoiled = received.copy()
    spoiled[8000:] += noise(np.random.default_rng(3), 8000, 0.02)
    turning = np.exp(0.01j * np.arange(len(sent)))
    twin = fit_hardware([from_samples(sent, received * turning)], [from_samples(sent, spoiled * turning)])
    assert twin.error_db == pytest.approx(-20, abs=0.5)


def test_samples_that_show_nothing_are_refused():
    sent, received = paired(BENCH, 16_000)
    with pytest.raises(InputError, match="too few"):
        fit_hardware([from_samples(sent[:20], received[:20])])
    with pytest.raises(InputError, match="not what was sent"):
        fit_hardware([from_samples(sent, noise(np.random.default_rng(9), len(sent), 1))])
    with pytest.raises(InputError, match="all zeros"):
        from_samples(sent, 0 * sent)


@pytest.mark.parametrize("name", ["APA_200MHz", "DPA_100MHz"])
def test_a_measured_amplifier_is_fitted_to_30_db(shared_data, name):
    """The test part goes through the channel's front end, at the training part's level and gain."""
    sent, received = load_paired(shared_data / "amplifiers" / f"{name}_train.npy")
    level, hardware = rms(sent), fit_hardware([from_samples(sent, received)]).hardware
    made = through(hardware, sent / level)
    gain = np.vdot(made, received) / np.vdot(made, made)
    sent, received = load_paired(shared_data / "amplifiers" / f"{name}_test.npy")
    assert error_db(gain * through(hardware, sent / level), received) < -30

    wider = Framer(-14).frame(noise(np.random.default_rng(0), 2000, 1)) * 10 ** (14 / 20)
    assert error_db(wider, through(hardware, wider)) < -14
