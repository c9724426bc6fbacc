"""Each symbol's gain and noise variance, against the channel that was applied and the true error."""

import copy
import pickle

import numpy as np
import pytest

import air
from semcom.modem import Burst, Framer
from semcom.modem.burst import layout
from semcom.modem.synchronising import ScheduledBurst

FIELDS = (0, 0, 0.0, 10.0, -14.0, -60.0, 0.0)


def db(power):
    return 10 * np.log10(power)


def rayleigh(rng, count, doppler_hz):
    """Clarke's model at 1 MS/s, as a sum of tones."""
    shifts = doppler_hz * 1e-6 * np.cos(rng.uniform(0, 2 * np.pi, 12))
    return np.exp(2j * np.pi * np.outer(np.arange(count), shifts)) @ air.complex_noise(rng, 12) / np.sqrt(12)


def heard(rng, channel, symbols, snr_db, count, echo=0.0):
    """For each burst that is found: it, its error, and the channel's gain at its payload's symbols."""
    places = [layout.LEAD_GUARD + layout.TAIL + 2 * layout.payload_position(k) for k in range(symbols)]
    for _ in range(count):
        payload = air.complex_noise(rng, symbols)
        samples = Framer().frame(payload)
        gains = channel(len(samples))
        samples = samples * gains + echo * air.resample(samples, 0.4) * channel(len(samples))
        noise = air.complex_noise(rng, len(samples)) * air.LEVEL * np.sqrt(2) * 10 ** (-snr_db / 20)
        for burst in air.receive(samples + noise):
            yield burst, burst.payload - payload, gains[places]


@pytest.mark.parametrize(
    ("doppler_hz", "symbols", "snr_db", "count", "echo"),
    [(100, 8192, 15, 12, 0), (100, 8192, 25, 12, 0.3), (1000, 1024, 20, 40, 0), (500, 64, 15, 150, 0)],
)
def test_under_fading_the_variances_are_the_true_errors(doppler_hz, symbols, snr_db, count, echo):
    rng = np.random.default_rng(1)
    found = list(heard(rng, lambda size: rayleigh(rng, size, doppler_hz), symbols, snr_db, count, echo))
    stated = np.concatenate([burst.noise_variance for burst, _, _ in found])
    errors = np.concatenate([np.abs(error) ** 2 for _, error, _ in found])
    assert len(found) > count / 2 and np.ptp(db(np.quantile(stated, [0.01, 0.99]))) > 15
    for band in np.array_split(np.argsort(stated), 8):  # from the best symbols to the worst
        assert abs(db(np.mean(errors[band] / stated[band]))) < 1


def test_the_gain_follows_the_channel_at_the_bursts_level():
    rng = np.random.default_rng(2)
    for burst, _, gains in heard(rng, lambda size: rayleigh(rng, size, 100), 8192, 30, 4):
        amplitudes = np.abs(burst.gain) * 10 ** (burst.power_dbfs / 20) / air.LEVEL
        assert air.error_db(amplitudes, np.abs(gains)) < -30
        turn = np.unwrap(np.angle(burst.gain * gains.conj()))  # the carrier offset takes a line out of it
        line = np.polyval(np.polyfit(np.arange(len(turn)), turn, 1), np.arange(len(turn)))
        assert np.median(np.abs(turn - line)) < 0.03
        np.testing.assert_array_equal(burst.unequalised, burst.payload * burst.gain)


def test_a_steady_burst_has_its_phase_and_the_variance_of_its_snr():
    rng = np.random.default_rng(3)
    for burst, error, _ in heard(rng, lambda size: np.full(size, 0.5j), 2000, 20, 3):
        assert air.error_db(burst.gain, 1j) < -20
        assert np.abs(db(burst.noise_variance) + burst.snr_db).max() < 0.2
        assert abs(db(np.mean(np.abs(error) ** 2 / burst.noise_variance))) < 0.6
        assert (burst.gain.dtype, burst.noise_variance.dtype) == (np.complex64, np.float32)


def test_a_burst_made_without_them_has_a_gain_of_one_and_nothing_of_it_can_change():
    own = np.array([1, 2j], np.complex64)
    burst = Burst(1, 2, 3, own, *FIELDS)
    assert len(burst) == 11 and burst.gain.tolist() == [1, 1] and burst.unequalised.tolist() == [1, 2j]
    assert burst.noise_variance.tolist() == pytest.approx([0.1, 0.1])
    assert not any(
        a.flags.writeable for a in (burst.payload, burst.gain, burst.noise_variance, burst.unequalised)
    )
    assert own.flags.writeable
    for name in ("gain", "snr_db", "other"):
        with pytest.raises(AttributeError):
            setattr(burst, name, 0)


@pytest.mark.parametrize(
    "again",
    [copy.deepcopy, lambda burst: pickle.loads(pickle.dumps(burst)), lambda burst: burst._replace(run=9)],
)
def test_a_copy_keeps_them(again):
    burst = Burst(1, 2, 3, np.ones(2, np.complex64), *FIELDS, np.array([1j, 2]), np.array([0.5, 0.25]))
    for each in again(burst), again(ScheduledBurst(burst, 0.1, 7.0)):
        assert each.gain.tolist() == [1j, 2] and each.noise_variance.tolist() == [0.5, 0.25]
        assert not each.payload.flags.writeable
    assert each.taken_s == 7.0
