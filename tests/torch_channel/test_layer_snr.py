"""Layers of the kinds that published models have, each with an Es/N0 that is known in closed form."""

import math
import random

import numpy as np
import pytest
import torch

from semcom.errors import InputError
from semcom.torch import measure_snr

X = 3 * torch.randn(16, 8, 4, 4, generator=torch.Generator().manual_seed(0))
POWER = float(X.square().mean())
STD = math.sqrt(POWER / 10)  # of noise at 10 dB


def noise(x):
    return STD * torch.randn_like(x)


def paired(layer):
    """As SwinJSCC pairs values: the first half with the second."""

    def real_layer(x):
        y = layer(torch.complex(*x.flatten(1).chunk(2, 1)) / math.sqrt(2))
        return math.sqrt(2) * torch.cat([y.real, y.imag], 1).reshape(x.shape)

    return real_layer


def fades(*shape):
    return torch.randn(shape, dtype=torch.complex64)


def halved(x):
    power = x.square().mean((1, 2, 3), keepdim=True)
    return x + torch.randn_like(x) * (power / 10 / 2).sqrt()


def normalising(x):
    return x / x.square().mean().sqrt() + torch.randn_like(x) / math.sqrt(10)


def normalising_each_item(x):
    return x / x.square().mean((1, 2, 3), keepdim=True).sqrt() + torch.randn_like(x) / math.sqrt(10)


def from_numpy(x):
    return x + torch.from_numpy(np.random.normal(0, STD, x.shape))  # noqa: NPY002


LAYERS = {
    "white": (lambda x: x + noise(x), 10, None),
    "in place": (lambda x: x.add_(noise(x)), 10, None),
    "with its usage": (lambda x: (x + noise(x), x.numel()), 10, None),
    "from NumPy": (from_numpy, 10, None),
    "halved noise": (halved, 13.01, None),
    "normalising": (normalising, 10, None),
    "normalising each item": (normalising_each_item, 10, "unequally"),
    "fading by call": (paired(lambda z: fades(1) * z + noise(z)), 10, "fades"),
    "fading by symbol": (paired(lambda z: fades(*z.shape) * z + noise(z)), 10, "fades"),
    "fades of twice the power": (
        lambda x: 2**0.5 * fades(len(x), 1, 1, 1).abs() * x + noise(x),
        13.01,
        "fades",
    ),
    "equalised by call": (paired(lambda z: z + noise(z) / fades(1)), 10, "equaliser"),
    "equalised by item": (paired(lambda z: z + noise(z) / fades(len(z), 1)), 10, "equaliser"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LAYERS)
def test_the_true_snr_is_found(name):
    layer, true_db, note = LAYERS[name]
    found = measure_snr(layer, X)
    assert found.error_db < 0.08
    assert float(found) == pytest.approx(true_db, abs=max(3 * found.error_db, 0.03))
    assert len(found.notes) == (note is not None)
    assert (note or "dB") in str(found)


@pytest.mark.slow
def test_what_cannot_be_known_is_said():
    assert "not Gaussian" in str(measure_snr(paired(lambda z: z + noise(z) / fades(*z.shape)), X[:2]))
    silent = measure_snr(torch.nn.Identity(), X)
    assert silent.snr_db == math.inf and "no noise" in str(silent)
    masked = X * (torch.arange(4) < 2)
    assert "3.0 dB more" in str(measure_snr(lambda x: x + noise(x), masked))


def test_a_layer_with_its_own_generator_is_measured_by_one_gain():
    rng = np.random.default_rng(0)
    found = measure_snr(lambda x: 2 * (x + torch.from_numpy(rng.normal(0, STD, x.shape))), X)
    assert (found.snr_db, found.gain_db) == pytest.approx((10, 6.02), abs=0.1)
    assert "could not be repeated" in str(found)


def test_arguments_reach_the_layer_and_the_generators_are_left_alone():
    before = torch.get_rng_state(), random.getstate()
    z = torch.ones(500, dtype=torch.complex64)
    found = measure_snr(lambda x, snr, *, scale: x + scale * torch.randn_like(x) / snr**0.5, z, 100, scale=2)
    assert found.snr_db == pytest.approx(13.98, abs=0.1)
    assert torch.equal(before[0], torch.get_rng_state()) and before[1] == random.getstate()


@pytest.mark.parametrize(
    ("layer", "x", "cause"),
    [(torch.clone, X.long(), "analog"), (torch.clone, 0 * X, "all zeros"), (lambda x: None, X, "NoneType")],
)
def test_refusals(layer, x, cause):
    with pytest.raises(InputError, match=cause):
        measure_snr(layer, x)
