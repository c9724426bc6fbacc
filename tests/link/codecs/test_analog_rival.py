"""The linear analog code, against the closed form for Gaussian coefficients."""

import numpy as np
import pytest
from scipy import fft

from semcom.errors import InputError
from semcom.link.codecs.codec import open_codec
from semcom.link.codecs.conventional.analog import Analog
from semcom.modem.synchronising import Burst
from small_rival import small_rival

GROUP, SYMBOLS = 8, 1024
VARIANCES = np.ones((3, 32, 32)) * np.array([4.0, 0.25, 0.01])[:, None, None]


def gaussian_items(count, seed):
    coefficients = np.random.default_rng(seed).normal(size=(count, 3, 32, 32)) * VARIANCES**0.5
    return fft.idctn(coefficients, axes=(1, 2, 3), norm="ortho").astype(np.float32)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return open_codec(small_rival(tmp_path_factory.mktemp("analog") / "m"))


def error(codec, items, variance):
    payload = codec.encode(items)[0]
    noise = np.random.default_rng(2).normal(size=2 * len(payload)).view(complex) * np.sqrt(variance / 2)
    burst = Burst(0, 0, 0, payload + noise, 0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, noise_variance=variance)
    return np.square(codec.decode([burst])[0]["items"] - items).mean()


@pytest.mark.parametrize(("snr_db", "level", "power"), [(0, 1, 1), (10, 3, 0.5), (20, 0.3, 1)])
def test_its_error_is_that_of_linear_mmse_at_any_level(learned, snr_db, level, power):
    codec, items = Analog(learned, gaussian_items(64, 0), GROUP, SYMBOLS, power), gaussian_items(GROUP, 1)
    assert np.mean(np.abs(codec.encode(items * level)[0]) ** 2) == pytest.approx(power, rel=1e-3)
    shares = np.array([2, 0.5]) / 1.25  # of the power: as the square roots of the two strongest variances
    left = np.array([4, 0.25]) / (1 + shares * 10 ** (snr_db / 10))
    expected = (left[0] + left[1] * 15 / 16 + 0.25 / 16 + 0.01) / 3  # the level's symbols displace a few
    found = error(codec, items * level, power * 10 ** (-snr_db / 10)) / level**2
    assert found == pytest.approx(expected, rel=0.1)


def test_a_deep_fade_costs_only_its_share(learned):
    codec, items = Analog(learned, gaussian_items(64, 0), GROUP, SYMBOLS, 1.0), gaussian_items(GROUP, 1)
    variance = np.where(np.arange(GROUP * SYMBOLS) < GROUP * SYMBOLS // 10, 1e4, 1e-3)
    assert error(codec, items, variance) < 0.12 * VARIANCES.mean()
    with pytest.raises(InputError, match="send more"):
        Analog(learned, items, 1, 100, 1.0)
