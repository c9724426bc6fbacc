import copy
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import j0
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import STEADY, Fading, noise
from semcom.link.codecs.codec import open_codec
from semcom_train.link.custom import make_codec
from semcom_train.link.tensor.fit import ItemChannel

X = np.random.default_rng(0).standard_normal((2000, 4)).astype(np.float32)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


class Fn(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Wiener(nn.Module):
    """For an encoder that multiplies unit Gaussians by 30."""

    def forward(self, symbols, noise_variance):
        return symbols * 30 / (900 + noise_variance / 2)


def scores(codec, items, snr_db):
    symbols, truth = codec.encode(items)
    symbols = symbols + noise(np.random.default_rng(1), len(symbols), 10 ** (-snr_db / 10))
    return codec.measure.summary(
        np.array(codec.measure.sums(truth, {"items": codec.decode(symbols, snr_db)}))
    )


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return make_codec(Fn(lambda x: 30 * x), Wiener(), tmp_path_factory.mktemp("plain"), X, steps=0)


@pytest.mark.parametrize("snr_db", [0, 10])
def test_the_decoder_gets_symbols_and_variance_at_the_encoders_scale(plain, snr_db):
    assert scores(plain, X, snr_db)["nmse"] == pytest.approx(1 / (1 + 10 ** (snr_db / 10)), rel=0.05)


def test_symbols_keep_one_scale_and_one_that_would_clip_is_counted(plain):
    symbols = plain.encode(X)[0]
    assert np.mean(np.abs(symbols) ** 2) == pytest.approx(1, rel=1e-4)
    np.testing.assert_allclose(plain.encode(X[:1] / 8)[0], symbols[:2] / 8, rtol=1e-5)
    assert (
        plain.count_peaky(plain.encode(np.vstack([X, [[9, 0, 0, 0], [60, 0, 0, 0], [1e38, 0, 0, 0]]]))[0])
        == 2
    )
    assert np.isfinite(plain.encode(np.full((1, 4), 1e38))[0]).all()


def test_data_that_would_clip_is_warned_of(tmp_path):
    peaky = np.vstack([X, 20 * np.ones(4)])
    with pytest.warns(UserWarning, match="1 items have a symbol that would clip"):
        make_codec(nn.Identity(), nn.Identity(), tmp_path, peaky, steps=0, waveform="burst")


def test_training_reaches_the_bound_for_a_gaussian_source(tmp_path):
    codec = make_codec(nn.Linear(4, 4), nn.Linear(4, 4), tmp_path, X, snr_db=5, steps=400, learning_rate=0.03)
    assert scores(codec, X, 5)["nmse"] == pytest.approx(1 / (1 + 10**0.5), rel=0.06)


def test_the_users_loss_is_what_is_trained_and_their_measure_what_is_scored(tmp_path):
    def first(output, target):
        return (output - target)[:, 0].abs()

    pair = nn.Linear(4, 2), nn.Linear(2, 4)
    codec = make_codec(
        *pair, tmp_path, X, loss=first, measure=first, snr_db=30, steps=300, learning_rate=0.03
    )
    clean = scores(codec, X, 100)
    assert clean["distortion"] < 0.03 and clean["nmse"] > 0.7
    with torch.no_grad():
        expected = first(pair[1](pair[0](torch.tensor(X))), torch.tensor(X)).mean()
    assert clean["distortion"] == pytest.approx(float(expected), rel=0.01)


def test_a_trained_decoder_is_told_of_no_better_snr_than_it_met(tmp_path):
    codec = make_codec(nn.Linear(4, 4), Wiener(), tmp_path, X, snr_db=(0, 10), steps=1)
    told = codec.decoder_inputs(np.zeros(6), np.array([-10, 5, 40]))["noise_variance"]
    assert told.ravel() / codec.config.scale**2 == pytest.approx([10, 10**-0.5, 0.1])


def test_the_training_channel_fades_as_the_channel_block_does():
    rng = np.random.default_rng(0)
    rayleigh = ItemChannel((10, 10), Fading(rician_k_db=-100), None).variance(rng, 20000)
    assert float((rayleigh > 1).float().mean()) == pytest.approx(1 - np.exp(-0.1), rel=0.08)
    ceiling = LinkBudget(0, shadowing_db=0, snr_ceiling_db=10)
    ranged = ItemChannel((0, 30), STEADY, ceiling).variance(rng, 20000)
    assert (float(ranged.min()), float(ranged.max())) == pytest.approx((0.101, 1.1), rel=0.01)


@pytest.mark.slow
def test_a_complex_encoder_sends_its_own_symbols(tmp_path, capfd):
    def encode(x):
        symbols = torch.complex(x[:, :2], x[:, 2:]) * torch.view_as_complex(x.reshape(-1, 2, 2))
        return symbols / symbols.abs().square().mean(1, keepdim=True).sqrt()

    codec = make_codec(Fn(encode), nn.Identity(), tmp_path, X, steps=0)
    np.testing.assert_allclose(codec.encode(X[:7])[0], encode(torch.tensor(X[:7])).ravel(), atol=1e-4)
    assert capfd.readouterr() == ("", "")
    assert b"test_make_codec" not in (tmp_path / "encoder.onnx").read_bytes()


def test_a_classifier_is_scored_on_the_label_that_ends_each_item(tmp_path):
    labels = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
    data = TensorDataset(torch.tensor(X), torch.tensor(labels))
    codec = make_codec(nn.Linear(4, 2), nn.Linear(2, 5), tmp_path, data, steps=200, learning_rate=0.05)
    assert (codec.item_shape, codec.output_shape) == ((5,), (5,))
    items, unlabelled = np.column_stack([X, labels]), np.column_stack([X, np.full(len(X), -1)])
    assert scores(codec, items, 30)["accuracy"] > 0.93
    assert scores(codec, items, -40)["accuracy"] == pytest.approx(0.25, abs=0.05)
    np.testing.assert_array_equal(codec.encode(items)[0], codec.encode(unlabelled)[0])
    assert scores(codec, unlabelled, 30) == {"scored": 0, "nmse": None, "accuracy": None}


def test_labels_may_be_values(tmp_path):
    codec = make_codec(nn.Identity(), Fn(lambda y: y.sum(1)), tmp_path, X, labels=2 * X.sum(1), steps=0)
    assert scores(codec, np.column_stack([X, 2 * X.sum(1)]), 100)["nmse"] == pytest.approx(0.25, rel=1e-3)


@pytest.mark.parametrize("shape", [(3, 4, 6), (4, 6, 3), (4, 6)])
def test_pictures_get_a_psnr_and_a_datasets_labels_are_left_aside(tmp_path, shape):
    pictures = np.random.default_rng(0).integers(0, 200, (9, *shape), np.uint8)
    decoder = Fn(lambda y: y.reshape(-1, *shape) + 0.1)
    codec = make_codec(nn.Flatten(), decoder, tmp_path, [(each, 3) for each in pictures], steps=0)
    assert codec.picture
    assert scores(codec, pictures / 255, 100)["psnr_db"] == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize("steps", [0, 5])
def test_the_modules_come_back_as_they_were_unless_they_were_trained(tmp_path, steps):
    encoder = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout().eval())
    before = copy.deepcopy(encoder.state_dict())
    options = {"steps": steps, "loss": lambda output, target: output.sum() * torch.nan}
    if steps:
        with pytest.raises(InputError, match="loss is not finite"):
            make_codec(encoder, nn.Identity(), tmp_path / "model", X, **options)
        assert not list(tmp_path.iterdir())
    else:
        make_codec(encoder, nn.Identity(), tmp_path / "model", X, **options)
    torch.testing.assert_close(encoder.state_dict(), before, rtol=0, atol=0)
    assert [module.training for module in encoder.modules()] == [True, True, True, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"encoder": Fn(lambda x: x.sum(0))}, r"encoder gives shape \(4,\)"),
        ({"encoder": nn.Linear(7, 4)}, r"encoder fails on torch.float32 of shape \(5, 4\)"),
        ({"encoder": Fn(lambda x: x.long())}, "torch.int64"),
        ({"encoder": Fn(lambda x: (x, x))}, "gives a tuple"),
        ({"encoder": Fn(lambda x: 0 * x)}, "only zeros"),
        ({"encoder": Fn(lambda x: x / x.std())}, "other values alone"),
        ({"encoder": Fn(lambda x: x + torch.rand_like(x))}, "another output each time"),
        ({"encoder": Fn(lambda x: torch.tensor(j0(x.detach().numpy())))}, "cannot be exported"),
        ({"encoder": len}, "builtin_function_or_method"),
        ({"decoder": nn.Linear(4, 6)}, r"shape \(6,\) for items of shape \(4,\)"),
        ({"labels": np.arange(2000)}, "labels run from 0 to 1999"),
        ({"labels": [1]}, r"shape \(1,\) for 2,000 items"),
        ({"labels": np.zeros(2000, int), "decoder": nn.Softmax(1)}, "remove its softmax"),
        ({"measure": nn.functional.l1_loss}, r"measure gives shape \(\)"),
        ({"data": X.astype(complex)}, "complex128"),
        ({"data": X[:0]}, "empty"),
        ({"data": X * np.nan}, "NaN"),
        ({"data": [X[0], X[1, :2]]}, r"\(2,\) and \(4,\)"),
        ({"data": DataLoader(X)}, "DataLoader"),
        ({"data": ["a"]}, "holds str"),
        ({"snr_db": (9, 0)}, "least first"),
        ({"steps": 1}, "no weights"),
    ],
)
def test_what_cannot_work_is_named(tmp_path, change, message):
    arguments = {"encoder": nn.Identity(), "decoder": nn.Identity(), "data": X, "steps": 0} | change
    with pytest.raises(InputError, match=message) as refusal:
        make_codec(folder=tmp_path / "model", **arguments)
    assert "\n" not in str(refusal.value) and not list(tmp_path.iterdir())


def test_running_needs_no_torch(plain):
    script = (
        "import sys; sys.modules['torch'] = None; from semcom.link.codecs.codec import open_codec;"
        f"c = open_codec({str(plain.folder)!r}); print(c.decode(c.encode([[1, 2, 0, 1]])[0], 99).round())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[[1. 2. 0. 1.]]\n"


VALUES = st.sampled_from([None, -1, 0, 3, 1e400, 1e300, "class", "values", [], [2], [4.0], [[4]], {}, True])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data())
def test_a_damaged_card_works_or_is_refused(plain, tmp_path_factory, data):
    folder = shutil.copytree(plain.folder, tmp_path_factory.mktemp("damaged") / "model")
    card = copy.deepcopy(plain.card)
    card["configuration"][data.draw(st.sampled_from(sorted(card["configuration"])))] = data.draw(VALUES)
    (folder / "card.json").write_text(json.dumps(card))
    try:
        unlabelled = card["configuration"]["target"] == "class"
        assert scores(open_codec(folder), X[:3], 10)["scored"] == (0 if unlabelled else 3)
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("name", ["encoder.onnx", "decoder.onnx"])
def test_a_damaged_graph_is_refused(plain, tmp_path, name):
    path = shutil.copytree(plain.folder, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=name):
        scores(open_codec(path.parent), X[:3], 10)
