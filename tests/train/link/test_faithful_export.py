"""A model folder gives what the user's modules give, or is refused for the true cause."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.decoder import NeuralReceiver
from semcom.link.model import LinkConfig
from semcom_train.link.custom import make_codec, make_model
from semcom_train.link.tensor import export
from semcom_train.link.tensor.pair import Receiver, Sender
from semcom_train.link.tensor.reference import Reference
from toy_codecs import module

X = np.random.default_rng(0).standard_normal((200, 4)).astype(np.float32)
PICTURES = np.random.default_rng(0).random((9, 4, 4), np.float32)
CONFIG = LinkConfig(LinkBudget(40), messages=4, symbols=2, max_distance_m=4)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def _tracing_only(monkeypatch):
    """The second exporter takes seconds to fail too."""
    monkeypatch.setattr(export, "_compile", export._trace)


def wiener():
    return module(lambda self, y, noise_variance=0.0: y / (1 + noise_variance))


def in_db():
    return module(lambda self, y, snr=10: y / (1 + 10 ** (-snr / 10)))


def wrapped(inner):
    return module(lambda self, *args, **kwargs: self.inner(*args, **kwargs), inner=inner)


def running_mean(self, x):
    self.mean.lerp_(x.detach().mean(), 0.01)
    return x - self.mean


def difference(self, x):
    before, self.last = self.last, x.detach()
    return x - before if before.shape == x.shape else x


def rarely_negated(self, x):
    return -x if torch.rand(()) < 0.02 else x


def guarded(self, x):
    assert x.abs().max() < 50
    if x.isnan().any():
        pytest.exit("a guard's code was run")
    self.power = x.square().mean().item()
    return x * float(self.gain) if self.gain > 0 else x


@pytest.mark.parametrize(
    "decoder",
    [
        wiener,
        lambda: nn.DataParallel(wiener()),
        lambda: wrapped(wiener()),
        lambda: torch.compile(wiener(), backend="eager"),
        lambda: module(lambda self, y, sigma2: y / (1 + sigma2)),
        lambda: module(lambda self, y, N0, ebn0=None, noise=False: y / (1 + N0)),
        lambda: module(lambda self, y, *, noise_variance: y / (1 + noise_variance)),
        lambda: module(lambda self, y, one=1, noise_variance=0: y / (one + noise_variance)),
    ],
)
def test_the_variance_reaches_the_decoder_however_it_is_taken(decoder):
    receiver, symbols = Receiver(decoder()), torch.tensor(X[:5])
    receiver.bind(symbols)
    torch.testing.assert_close(receiver(symbols, torch.full((5, 1), 3.0)), symbols / 4)


def test_a_needed_argument_of_no_known_meaning_gets_the_variance_with_a_warning():
    with pytest.warns(UserWarning, match="`extra` is given the noise variance"):
        Receiver(module(lambda self, y, extra: y + extra)).bind(torch.ones(5, 4))


ENCODERS = {
    "takes `ebn0`": lambda: module(lambda self, x, ebn0=10: x * ebn0),
    "takes `rate`": lambda: module(lambda self, x, rate: x * rate),
    r"`if` or loop on the data, at line \d+ of test_faithful": lambda: module(
        lambda self, x: x / x.abs().max().item() if x.abs().max() > 3 else x
    ),
    "alone.*Python reads": lambda: module(lambda self, x: x / x.std().item()),
    "alone.*than in a batch": lambda: module(lambda self, x: x / (x.abs().max() / 20).clamp(min=1)),
    "other values alone": lambda: module(lambda self, x: x if x.shape[0] < 100 else 2 * x),
    "keeps state in `mean`": lambda: module(running_mean, mean=torch.zeros(())),
    "keeps state in `last`": lambda: module(difference, last=torch.zeros(0)),
    "draw random numbers": lambda: module(rarely_negated),
    "each time: draw": lambda: module(lambda self, x: nn.functional.dropout(x, 0.01)),
    r"`x\.long\(\)`": lambda: nn.Embedding(4, 4),
}
DECODERS = {
    "takes `sigma`": lambda: wrapped(module(lambda self, y, sigma=1: y * sigma)),
    "takes `mask`": lambda: module(lambda self, y, mask: y * mask),
    "takes `EbNo`": lambda: nn.DataParallel(module(lambda self, y, EbNo: y * EbNo)),
    "takes `noise_std`": lambda: module(lambda self, y, noise_std: y * noise_std),
    "takes `h`": lambda: module(lambda self, y, noise_variance, h: y / h),
    r"hides in `\*args`": lambda: module(lambda self, *args: self.a(self.b(*args)), a=wiener(), b=in_db()),
    "Python `if`": lambda: module(
        lambda self, y, noise_variance: y if noise_variance.max() < 99 else y.max().item() * y
    ),
    "than in a batch": lambda: module(lambda self, y, noise_variance: y / (1 + noise_variance.mean())),
    "Python reads the data": lambda: module(lambda self, y: y.clamp(max=max(50, y.max().item() / 2))),
}


@pytest.mark.parametrize(
    ("role", "message"),
    [*(("encoder", each) for each in ENCODERS), *(("decoder", each) for each in DECODERS)],
)
def test_a_pair_that_no_graph_can_stand_for_is_refused_before_training(tmp_path, role, message):
    pair = {"encoder": nn.Identity(), "decoder": nn.Identity()}
    pair[role] = {"encoder": ENCODERS, "decoder": DECODERS}[role][message]()
    with pytest.raises(InputError, match=message):
        make_codec(**pair, folder=tmp_path / "m", data=X, steps=10**6)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("message", DECODERS)
def test_make_model_refuses_the_same_decoders(tmp_path, message):
    with pytest.raises(InputError, match=message):
        make_model(nn.Embedding(4, 4), DECODERS[message](), tmp_path / "m", CONFIG, steps=10**6)
    assert not list(tmp_path.iterdir())


def test_make_model_refuses_a_random_encoder(tmp_path):
    encoder = module(lambda self, message: torch.randn(len(message), 4))
    with pytest.raises(InputError, match="random"):
        make_model(encoder, nn.Identity(), tmp_path / "m", CONFIG, steps=0)


def test_make_model_gives_the_variance_to_a_wrapped_decoder_with_a_default(tmp_path):
    decoder = nn.DataParallel(wiener())
    model = make_model(nn.Embedding(4, 4), decoder, tmp_path / "m", CONFIG, steps=1)
    np.testing.assert_allclose(NeuralReceiver(model).logits(X, np.full(len(X), 3, np.float32)), X / 4)
    assert decoder.module.training


@pytest.mark.usefixtures("_tracing_only")
def test_a_value_that_only_one_item_shows_to_be_frozen_is_refused(tmp_path):
    def forward(self, x):
        return x * torch.tensor([[2.0 if row[0] == 7 else 1.0] for row in x.tolist()])

    data = X.copy()
    data[123, 0] = 7
    with pytest.raises(InputError, match=r"line \d+ of test_faithful_export.py, Python reads the data"):
        make_codec(module(forward), nn.Identity(), tmp_path / "m", data, steps=0)


def test_assertions_logging_and_tests_of_weights_do_no_harm(tmp_path):
    codec = make_codec(module(guarded, gain=torch.tensor(2.0)), nn.Identity(), tmp_path, X, steps=0)
    np.testing.assert_allclose(codec.decode(codec.encode(X)[0], 99), 2 * X, rtol=1e-5)


def test_rounding_that_tips_a_quantiser_is_allowed_and_a_wrong_graph_is_not():
    items = torch.tensor(X) * 1.01
    sender = Sender(module(lambda self, x: (50 * x).round().remainder(2)))
    reference = Reference(
        "encoder", sender, {"items": items[:5]}, [{"items": items + 0.01 * k} for k in range(99)]
    )
    assert reference.is_met_by(lambda items: np.rint(items * np.float32(50.00001)) % 2)
    assert not reference.is_met_by(lambda items: np.rint(items * np.float32(50.01)) % 2)


def test_a_refusal_leaves_the_modules_as_they_were(tmp_path):
    encoder = module(running_mean, layer=nn.Linear(4, 4), seen=[])
    encoder.register_buffer("mean", torch.zeros(()), persistent=False)
    encoder.register_forward_hook(lambda self, *_: self.seen.append(setattr(self, "called", True)))
    measure, before = nn.MSELoss(reduction="none"), copy.deepcopy(encoder.state_dict())
    with pytest.raises(InputError, match="keeps state"):
        make_codec(encoder, nn.Identity(), tmp_path / "m", X, measure=measure)
    assert (encoder.mean, encoder.seen, hasattr(encoder, "called")) == (0, [], False)
    assert encoder.training and measure.training
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": 4 * PICTURES - 2, "picture": True}, "runs from -1.9.* to 1.9.*, and pictures range from 0"),
        ({"data": 255 * PICTURES, "picture": True}, "to 25"),
        ({"decoder": module(lambda self, y: 2 * y.view(-1, 4, 4) - 1)}, "decoder's pictures run from -"),
        ({"loss": nn.BCEWithLogitsLoss()}, "takes logits"),
        ({"data": list(zip(PICTURES, PICTURES / 2, strict=True)), "steps": 1}, "give them as `labels`"),
    ],
)
def test_pictures_are_not_clipped_or_mistaken_in_silence(tmp_path, change, message):
    arguments = {"encoder": nn.Flatten(), "decoder": nn.Unflatten(1, (4, 4)), "data": PICTURES, "steps": 0}
    with pytest.raises(InputError, match=message):
        make_codec(folder=tmp_path / "m", **arguments | change)
    assert not list(tmp_path.iterdir())


def test_bytes_that_are_no_pictures_keep_their_scale(tmp_path):
    data = (255 * PICTURES).astype(np.uint8)
    codec = make_codec(nn.Flatten(), nn.Unflatten(1, (4, 4)), tmp_path, data, steps=0, picture=False)
    assert np.mean(np.abs(codec.encode(data)[0]) ** 2) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize(("loss", "target"), [(nn.CrossEntropyLoss(), "class"), (nn.MSELoss(), "item")])
def test_the_loss_says_whether_a_datasets_classes_are_meant(tmp_path, loss, target):
    data = TensorDataset(torch.eye(4), torch.arange(4))
    codec = make_codec(nn.Identity(), module(lambda self, y: 9 * y), tmp_path, data, loss=loss, steps=0)
    assert codec.config.target == target
    assert codec.decode(codec.encode(np.eye(4))[0], 20).argmax(1).tolist() == [0, 1, 2, 3]
