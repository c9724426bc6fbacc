import copy
import io
import math

import pytest
import torch
from torch import nn

from semcom.air import AirWarning
from semcom.errors import InputError
from semcom.torch import AirChannel, measure_snr


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def channel():
    with AirChannel(snr_db=20) as opened:
        yield opened


def snr_db(x, y):
    x, y = (each.detach().to(torch.complex128) for each in (x, y))
    return 10 * math.log10(x.abs().square().mean() / (y - x).abs().square().mean())


class Model(nn.Module):
    def __init__(self, channel):
        super().__init__()
        self.encoder, self.channel, self.decoder = nn.Linear(8, 64), channel, nn.Linear(64, 8)

    def forward(self, x):
        return self.decoder(self.channel(self.encoder(x)))


@pytest.mark.parametrize("gradient", ["identity", "fitted"])
def test_any_tensor_keeps_its_shape_type_and_scale(gradient):
    tensors = [
        torch.randn(3, 5, 7, 21),
        1e-12 * torch.randn(40, 60).T,
        1e100 * torch.randn(4001, dtype=torch.float64)[1::2],
        3000 * torch.randn(8, 300).half(),
        torch.randn(8, 300).bfloat16(),
        torch.randn(4, 8, 8, 8).contiguous(memory_format=torch.channels_last),
        torch.randn(2, 600, dtype=torch.complex64).conj(),
        torch.randn(1, 600, dtype=torch.complex128).expand(3, 600),
    ]
    with AirChannel(snr_db=20, gradient=gradient) as channel:
        for x in tensors:
            y = channel(x.requires_grad_())
            assert (y.shape, y.dtype) == (x.shape, x.dtype)
            assert snr_db(x, y) == pytest.approx(20, abs=0.8)
            assert float(channel.measured_snr_db) == pytest.approx(snr_db(x, y), abs=0.1)
            y.backward(torch.ones_like(y))
            assert x.grad.to(torch.complex128).mean().real == pytest.approx(1, abs=0.1)
        for x in (torch.tensor(2.0), torch.zeros(5), torch.zeros(0, 3)):
            y = channel(x.requires_grad_(), 40)
            y.sum().backward()
            assert torch.allclose(y, x, atol=0.2) and x.grad.isfinite().all()


def test_real_values_pair_in_the_order_of_the_flattened_tensor():
    x = torch.randn(30, 20).T
    with AirChannel(snr_db=10) as first, AirChannel(snr_db=10) as second:
        paired = second(torch.view_as_complex(x.reshape(-1, 2)))
        assert torch.equal(first(x).flatten(), torch.view_as_real(paired).flatten())


@pytest.mark.parametrize(
    "call",
    [
        lambda channel, x: channel(x, 7),
        lambda channel, x: channel(x, torch.tensor([7.0], dtype=torch.bfloat16)),
        lambda channel, x: channel(x, torch.full((len(x), 1), 7)),
        lambda channel, x: channel(x, SNR=7.0, h=None),
        lambda channel, x: channel.forward(x, 7, False),
        lambda channel, x: channel(x, chan_param=4, avg_pwr=x.square().mean() / 2),
        lambda channel, x: channel.AWGN(x, 2 * 10 ** (-7 / 20)),
    ],
)
def test_a_call_sets_its_own_snr_as_published_models_do(channel, call):
    x = 2 * torch.randn(4, 4096)
    assert snr_db(x, call(channel, x)) == pytest.approx(7, abs=0.4)
    assert channel.snr_db == 20


def test_the_snr_is_set_under_the_names_of_published_layers():
    x = torch.randn(8192)
    with AirChannel() as channel:
        for name, value in (("snr", 5), ("chan_param", 12), ("snr_db", torch.tensor(18.0))):
            setattr(channel, name, value)
            assert snr_db(x, channel(x)) == pytest.approx(float(value), abs=0.4)


@pytest.mark.parametrize("x", [torch.randn(3, 4001), torch.randn(3, 2000, dtype=torch.complex64)])
def test_each_item_may_have_its_own_snr(channel, x):
    asked = torch.tensor([-8.0, 20.0, 6.0])
    errors = (channel(x, asked[:, None]) - x).abs().square().mean(1)
    measured = 10 * (x.abs().square().mean() / errors).log10()
    assert torch.allclose(measured, asked, atol=0.5)
    assert torch.allclose(channel.measured_snr_db, measured, atol=0.01)
    per_symbol = errors if x.is_complex() else 2 * errors
    assert torch.allclose(channel.noise_variance[[100, 3000, -100]], per_symbol, rtol=0.3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda channel, x: channel(x.long()), "analog values"),
        (lambda channel, x: channel((x, x)), "one tensor"),
        (lambda channel, x: channel(x / 0), "NaN or infinity"),
        (lambda channel, x: channel(x, "awgn"), "real number"),
        (lambda channel, x: channel(x, x.to(torch.complex64)), "real number"),
        (lambda channel, x: channel(x, torch.ones(3)), "each item"),
        (lambda channel, x: channel(x, n_var=0.1), "`n_var`, which it cannot read"),
        (lambda channel, x: channel(x, 5, snr=6), "twice"),
        (lambda channel, x: channel(x, 5, False, 2), "4 arguments"),
        (lambda channel, x: channel(x, mask=torch.ones(3)), "broadcasts"),
        (lambda channel, x: channel.Rician(x, 0.1), "rician_k_db"),
        (lambda channel, x: AirChannel(gradient="true"), "'identity' or 'fitted'"),
    ],
)
def test_what_cannot_be_read_is_refused(channel, call, cause):
    with pytest.raises(InputError, match=cause):
        call(channel, torch.ones(4, 8))


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_the_state_of_the_channel_is_at_hand():
    x = 5 * torch.randn(4, 2000, dtype=torch.complex64)
    with AirChannel(snr_db=25, rician_k_db=6, burst_symbols=1000) as channel:
        with pytest.raises(AttributeError, match="until it has been called"):
            _ = channel.gain
        y = channel(x).flatten()
    assert channel.gain.abs().std() > 0.05
    assert torch.allclose(channel.unequalised, channel.gain * y, rtol=1e-3, atol=1e-3)
    assert ((y - x.flatten()).abs().square() / channel.noise_variance).mean() == pytest.approx(1, abs=0.3)
    assert not channel.erased.any() and channel.last.bursts == channel.summary()["bursts"] == 8


def test_the_default_gradient_is_the_identity(channel):
    x, upstream = torch.randn(5, 41, requires_grad=True), torch.randn(5, 41)
    channel(x).mul_(upstream).sum().backward()
    assert torch.equal(x.grad, upstream)


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
@pytest.mark.parametrize("gradient", ["identity", "fitted"])
def test_no_gradient_passes_where_nothing_was_carried(gradient):
    x = torch.randn(8000, dtype=torch.complex64)
    x[::4] = 0
    settings = {"rician_k_db": -40, "burst_symbols": 200, "skip_zeros": True, "min_snr_db": 0}
    with AirChannel(snr_db=0, gradient=gradient, **settings) as channel:
        with pytest.warns(AirWarning, match="lost"):
            y = channel(x.requires_grad_())
        y.real.sum().backward()
    silent = channel.erased | (x == 0)
    assert channel.erased.any() and not silent.all()
    assert not y[silent].any() and not x.grad[silent].any() and x.grad[~silent].all()


def test_a_mask_keeps_values_off_the_air(channel):
    x, mask = torch.randn(64, 300, requires_grad=True), (torch.arange(300) % 3 == 0).float()
    y = channel(x, 10, mask=mask)
    y.sum().backward()
    assert len(channel.gain) == 3200 and snr_db(x[:, ::3], y[:, ::3]) == pytest.approx(10, abs=0.4)
    assert torch.equal(y, y * mask) and torch.equal(x.grad, mask.expand(64, 300))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.complex64])
@pytest.mark.parametrize("each_item", [False, True])
def test_zeros_that_avg_pwr_leaves_out_are_masked(channel, dtype, each_item):
    """SwinJSCC at its lowest rate. With the zeros on the air, the link would run at -6 dB."""
    mask = (torch.randperm(320) < 32).expand(2, 256, 320)
    x = torch.randn(mask.shape, dtype=dtype) * mask
    over = (1, 2) if each_item else (0, 1, 2)
    y = channel.forward(x, 4, x.abs().square().sum(over) / mask.sum(over))
    assert snr_db(x[mask], y[mask]) == pytest.approx(4, abs=0.4) and not y[~mask].any()


def test_zeros_that_avg_pwr_counts_get_noise(channel):
    for x in (torch.randn(8000).relu(), torch.randn(8000) * (torch.arange(8000) > 40)):
        y = channel(x, 10, x.square().mean())
        assert y.all() and snr_db(x, y) == pytest.approx(10, abs=0.4)


def test_an_items_own_noise_overflows_no_half(channel):
    assert channel(torch.full((2, 2000), 5e4, dtype=torch.float16), [0, 20]).isfinite().all()


def test_the_fitted_gradient_survives_any_scale():
    with AirChannel(snr_db=20, gradient="fitted") as channel:
        for scale, dtype in (
            (1e20, torch.float32),
            (1e-30, torch.float32),
            (1e200, torch.float64),
            (1, None),
        ):
            x = (scale * torch.randn(4000, dtype=dtype)).requires_grad_()
            y = channel(x)
            (slopes,) = torch.autograd.grad(y, x, torch.ones_like(y))
            assert snr_db(x / scale, y / scale) == pytest.approx(20, abs=0.5)
            assert float(slopes.mean()) == pytest.approx(1, abs=0.05)


@pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")
def test_the_fitted_gradient_follows_the_link():
    """Through y = x + c conj(x), the imaginary part of y has the slopes Im c and 1 - Re c."""
    x = torch.randn(4000, dtype=torch.complex64, requires_grad=True)
    with AirChannel(snr_db=30, gradient="fitted", iq_image=0.2 + 0.1j, waveform="burst") as channel:
        y = channel(x)
    assert torch.equal(y.detach(), torch.from_numpy(channel.last.payload))
    (slopes,) = torch.autograd.grad(y.imag.sum(), x, retain_graph=True)
    assert complex(slopes.mean()) == pytest.approx(0.1 + 0.8j, abs=0.05)
    (slopes,) = torch.autograd.grad((y - x).abs().square().sum() / x.abs().square().sum(), x)
    assert float((slopes.conj() * x.detach()).real.sum()) == pytest.approx(0, abs=1e-4)  # shouting is no use


@pytest.mark.filterwarnings("ignore:`torch.jit.trace")
def test_it_runs_in_every_mode_of_a_model(channel):
    model, x = Model(channel), torch.randn(32, 8)
    with torch.inference_mode():
        assert model.eval()(x).isfinite().all()
    with torch.no_grad():
        assert not model(x).requires_grad
    with torch.autocast("cpu", torch.bfloat16):
        model.train()(x).float().square().mean().backward()
    assert model.encoder.weight.grad.any()
    assert model.to(torch.float64)(x.double()).dtype == torch.float64
    compiled = torch.compile(model, backend="eager")
    assert not torch.equal(compiled(x.double()), compiled(x.double()))
    with pytest.raises(InputError, match="freeze"):
        torch.jit.trace(model, x.double())


def test_a_checkpoint_with_the_old_layer_loads(channel):
    old = Model(nn.Sequential(nn.BatchNorm1d(64)))
    old.channel.register_buffer("h", torch.ones(1))
    checkpoint, model = old.state_dict(), Model(channel)
    model.load_state_dict(checkpoint)
    assert torch.equal(model.decoder.weight, old.decoder.weight) and "channel.h" in checkpoint
    Model(nn.Identity()).load_state_dict(model.state_dict())
    with pytest.raises(RuntimeError, match="channels"):
        model.load_state_dict({**checkpoint, "channels": torch.ones(1)})


def reloaded(model):
    torch.save(model, file := io.BytesIO())
    file.seek(0)
    return torch.load(file, weights_only=False)


def test_a_copy_shares_the_link_and_a_pickle_makes_its_own(tmp_path):
    x = torch.randn(64, 8)
    with AirChannel(snr_db=3, gradient="fitted", record=tmp_path / "run.sigmf-meta") as channel:
        model = Model(channel)
        channel.snr_db = 12
        copy.deepcopy(model)(x)
        loaded = reloaded(model)
    recorded = (tmp_path / "run.sigmf-data").read_bytes()
    loaded(x)
    loaded.channel.close()
    loaded.load_state_dict({**model.state_dict(), "channel.h": x})
    assert channel.summary()["calls"] == 1
    assert float(loaded.channel.measured_snr_db) == pytest.approx(12, abs=0.5)
    assert (tmp_path / "run.sigmf-data").read_bytes() == recorded


def test_a_pickle_does_not_transmit_unasked():
    loaded = reloaded(Model(AirChannel(to="tcp://127.0.0.1:5598")))
    with pytest.raises(InputError, match="`with` block"):
        loaded(torch.ones(1, 8))


def test_it_measures_as_it_is_labelled(channel):
    assert measure_snr(channel, torch.randn(8, 1024), 10).snr_db == pytest.approx(10, abs=0.3)
