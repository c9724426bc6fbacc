"""Pairs in the shapes that researchers write give, as model folders, what they give in torch."""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

from semcom.errors import InputError
from semcom.link.codecs.codec import LinkState, open_codec
from semcom_train.link.custom import make_codec
from semcom_train.link.tensor import export
from toy_codecs import module

RNG = np.random.default_rng(0)
VECTORS = RNG.standard_normal((120, 12)).astype(np.float32)
PICTURES = RNG.random((8, 3, 16, 16), np.float32)
WORDS = RNG.integers(0, 9, (120, 4))


@pytest.fixture
def make(tmp_path):
    torch.manual_seed(0)

    def made(encoder, decoder, data=VECTORS, steps=0, **settings):
        folder = tmp_path / "model"
        return make_codec(encoder, decoder, folder, data, steps=steps, device="cpu", **settings)

    return made


def through(codec, items, snr_db=60.0):
    return codec.decode(codec.encode(items)[0], snr_db)


@torch.no_grad()
def in_torch(items, *networks):
    return copy.deepcopy(nn.Sequential(*networks)).float().eval()(torch.tensor(items)).numpy()


def convolutions():
    encoder = nn.Sequential(nn.Conv2d(3, 6, 5, 2, 2), nn.BatchNorm2d(6), nn.PReLU(), nn.Conv2d(6, 5, 3, 2, 1))
    return encoder, nn.Sequential(nn.ConvTranspose2d(5, 3, 4, 4), nn.Sigmoid())


def test_an_odd_value_out_shares_its_symbol_with_a_zero(make):
    pair = nn.Linear(12, 7), nn.Linear(7, 12)
    codec = make(*pair, steps=5)
    payload = codec.encode(VECTORS)[0].reshape(-1, 4)
    assert codec.symbols == 4 and not payload[:, 3].imag.any()
    assert np.mean(np.abs(payload) ** 2) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(through(codec, VECTORS), in_torch(VECTORS, *pair), atol=1e-5)


@pytest.mark.parametrize("precision", [torch.float64, torch.float16, torch.bfloat16])
def test_a_pair_of_any_precision_trains_and_keeps_it(make, precision):
    pair = nn.Linear(12, 8).to(precision), nn.Linear(8, 12).to(precision)
    before = pair[0].weight.clone()
    codec = make(*pair, torch.tensor(VECTORS).to(precision), steps=5)
    assert pair[0].weight.dtype == precision and not torch.equal(pair[0].weight, before)
    np.testing.assert_allclose(through(codec, VECTORS), in_torch(VECTORS, *pair), atol=0.03)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("wrap", [nn.DataParallel, torch.jit.script])
def test_a_wrapped_pair_is_exported(make, wrap):
    pair = nn.Linear(12, 8), nn.Linear(8, 12)
    codec = make(*map(wrap, pair))
    np.testing.assert_allclose(through(codec, VECTORS), in_torch(VECTORS, *pair), atol=1e-5)


def test_a_python_if_goes_each_items_own_way(make):
    limiter = module(lambda self, x: x * (2 / x.abs().max()) if x.abs().max() > 2 else x)
    items = VECTORS[:2] * np.float32([[10], [0.1]])
    expected = [items[0] * 2 / np.abs(items[0]).max(), items[1]]
    np.testing.assert_allclose(through(make(limiter, nn.Identity()), items), expected, atol=1e-5)


def test_complex_weights_are_sent_to_air(make, monkeypatch):
    monkeypatch.setattr(export, "_compile", export._trace)  # which takes seconds to fail too
    layer = nn.Linear(6, 3, dtype=torch.cfloat)
    encoder = module(lambda self, x: self.layer(torch.complex(x[:, :6], x[:, 6:])), layer=layer)
    with pytest.raises(InputError, match=r"complex weights.*`Air`"):
        make(encoder, nn.Linear(6, 12))


def test_pictures_from_minus_one_keep_their_range_and_their_psnr(make):
    signed = 2 * PICTURES - 1
    codec = make(nn.Flatten(), nn.Unflatten(1, (3, 16, 16)), signed)
    np.testing.assert_allclose(through(codec, signed), signed, atol=1e-5)
    sums = codec.measure.sums(codec.truth(signed), {"items": signed + 0.2})
    assert codec.measure.summary(np.array(sums))["psnr_db"] == pytest.approx(20, abs=1e-3)
    levels = np.asarray(codec.sink.picture(signed[0])).transpose(2, 0, 1)
    np.testing.assert_allclose(levels, 255 * PICTURES[0], atol=0.51)


@pytest.mark.parametrize("classes_first", [False, True])
def test_each_token_gets_its_logits(make, classes_first):
    head = module(
        lambda self, y: self.layer(y).transpose(1, 2 if classes_first else 1), layer=nn.Linear(4, 9)
    )
    codec = make(nn.Embedding(9, 4), head, WORDS, steps=80, learning_rate=0.1, snr_db=20)
    probabilities = through(codec, WORDS)
    assert codec.symbols == 8 and np.array_equal(probabilities.argmax(1 if classes_first else -1), WORDS)
    wrong = WORDS.copy()
    wrong[:, 0] = (wrong[:, 0] + 1) % 9
    sums = codec.measure.sums(codec.truth(wrong), {"items": probabilities})
    assert codec.measure.summary(np.array(sums))["accuracy"] == 0.75
    with pytest.raises(InputError, match="from 0 to 8"):
        codec.encode([[1, 2, 3, 9]])


def test_one_hot_items_with_class_labels_learn_the_classes(make):
    labels = torch.arange(64) % 8
    data = TensorDataset(torch.eye(8)[labels], labels)
    codec = make(nn.Linear(8, 4), nn.Linear(4, 8), data, 60, loss=nn.CrossEntropyLoss(), learning_rate=0.1)
    assert through(codec, np.eye(8)).argmax(1).tolist() == list(range(8))


def test_a_decoder_of_flat_symbols_gets_a_feature_map_flat(make):
    encoder = nn.Conv2d(3, 2, 4, 4)
    decoder = nn.Sequential(nn.Linear(32, 768), nn.Unflatten(1, (3, 16, 16)), nn.Sigmoid())
    codec = make(encoder, decoder, PICTURES)
    expected = in_torch(PICTURES, encoder, nn.Flatten(), decoder)
    np.testing.assert_allclose(through(codec, PICTURES), expected, atol=1e-5)
    with pytest.raises(InputError, match="one size only"):
        open_codec(f"{codec.folder}:size=32x32")


def test_one_export_takes_pictures_of_any_size(make):
    pair = convolutions()
    codec = make(*pair, PICTURES, steps=3)
    assert len(codec.encode(PICTURES[:1])[0]) == 5 * 4 * 4 // 2  # its own size needs no note
    for height, width in (16, 16), (44, 12), (21, 30), (5, 5):
        items = RNG.random((2, 3, height, width), np.float32)
        padded = np.pad(items, ((0, 0), (0, 0), (0, -height % 4), (0, -width % 4)), "edge")
        expected = in_torch(padded, *pair)[:, :, :height, :width]
        np.testing.assert_allclose(through(codec, items), expected, atol=1e-5)


def test_a_norm_that_is_fixed_for_one_size_keeps_a_model_at_that_size(make):
    encoder = module(lambda self, x: 20 * x / x.square().sum((1, 2, 3), True).sqrt())
    with pytest.warns(UserWarning, match="power changes with the size"):
        codec = make(encoder, module(lambda self, y: y.sigmoid()), PICTURES)
    with pytest.raises(InputError, match=r"shape \(3, 16, 16\)"):
        codec.encode(np.zeros((1, 3, 32, 32)))


@pytest.mark.parametrize("wrap", [lambda network: network, nn.DataParallel])
def test_each_end_is_told_the_snr_in_db(make, wrap):
    encoder = module(lambda self, x, snr_db: torch.cat([x[:, :1], snr_db], 1))
    decoder = module(lambda self, y, snr: torch.cat([y[:, 1:], snr], 1))
    codec = make(wrap(encoder), wrap(decoder), VECTORS[:, :2], snr_db=(-4, 10))
    for state, told_db in (LinkState(-2.5), -2.5), (LinkState(), 3):
        payload, _ = codec.encode(VECTORS[:2, :2], state)
        np.testing.assert_allclose(
            codec.decode(payload, np.array([7, -1])), [[told_db, 7], [told_db, -1]], 1e-5
        )


def test_a_trained_encoder_is_told_its_default_and_no_snr_that_it_never_met(make):
    encoder = module(lambda self, x, snr: torch.cat([self.layer(x), snr], 1), layer=nn.Linear(2, 1))
    codec = make(encoder, nn.Identity(), VECTORS[:, :2], steps=2, snr_db=(0, 10), default_snr_db=2)
    sent = (codec.encode(VECTORS[:1, :2], LinkState(snr_db))[0] for snr_db in (None, -30, 6, 90))
    assert [each.imag[0] * codec.config.scale for each in sent] == pytest.approx([2, 0, 6, 10], abs=1e-4)


def test_the_decoder_gets_each_symbols_variance_in_its_shape_and_at_its_scale(make):
    decoder = module(lambda self, y, symbol_variance: symbol_variance + 0 * y)
    codec = make(module(lambda self, x: 3 * x), decoder, VECTORS.reshape(-1, 3, 4))
    variance, power = np.array([0.1, 0.2, 1e6, 0.4, 0.5, 0.6]), codec.config.scale**2
    told = codec.decode(np.ones(6), symbol_variance=variance)
    np.testing.assert_allclose(told, power * variance.repeat(2).reshape(1, 3, 4), 1e-5)
    np.testing.assert_allclose(codec.decode(np.ones(6), 10), np.full((1, 3, 4), power / 10), 1e-5)


def test_an_encoder_chooses_its_length_at_no_cost(make):
    encoder = module(lambda self, x, snr_db: (x, torch.where(snr_db[:, 0] > 10, 4, 12)))
    codec = make(encoder, module(lambda self, y, lengths: y + lengths[:, None]))
    for snr_db, values in (15, 4), (5, 12):
        payload, _ = codec.encode(VECTORS[:1], LinkState(snr_db))
        expected = VECTORS[:1] * (np.arange(12) < values) + values
        assert len(payload) == values // 2
        np.testing.assert_allclose(codec.decode(payload, snr_db), expected, atol=1e-5)


def test_a_rate_reaches_the_decoder_by_the_payloads_length(make):
    encoder = module(lambda self, x, rate: x * (torch.arange(12) < 12 * rate))
    codec = make(encoder, module(lambda self, y, rate: y + rate), rates=[1, 0.5, 1 / 6])
    for rate in 1, 0.5, 1 / 6:
        expected = VECTORS[:5] * (np.arange(12) < round(12 * rate)) + rate
        alone, _ = open_codec(f"{codec.folder}:rate={rate:.4g}").encode(VECTORS[:1])
        together, _ = codec.encode(VECTORS[:5], LinkState(rate=rate))
        assert len(alone) == round(6 * rate) and len(together) == 5 * len(alone) + 4 * 32
        np.testing.assert_allclose(codec.decode(alone, 20), expected[:1], atol=1e-5)
        np.testing.assert_allclose(codec.decode(together, 20), expected, atol=1e-5)
    with pytest.raises(InputError, match=r"choose from 1, 0\.5, 0\.1667"):
        codec.encode(VECTORS, LinkState(rate=0.3))


def test_a_mask_travels_with_its_values(make):
    decoder = module(lambda self, y, mask: torch.where(mask, y, -9.0))
    codec = make(module(lambda self, x: (x, x.abs() > 1)), decoder)
    kept = np.abs(VECTORS[:3]) > 1
    payload, _ = codec.encode(VECTORS[:3])
    assert len(payload) == (kept.sum() + 1) // 2 + (2 + 5) * 32  # the count, and 36 bits
    np.testing.assert_allclose(codec.decode(payload, 20), np.where(kept, VECTORS[:3], -9), atol=1e-5)


def test_a_rate_penalty_teaches_a_mask_to_leave_out_what_holds_nothing(make):
    def masked(self, x):
        soft = self.gate.sigmoid().expand_as(x)
        return x, (soft > 0.5).float() + soft - soft.detach()

    items = VECTORS * np.float32(np.arange(12) < 6)
    encoder = module(masked, gate=nn.Parameter(torch.ones(12)))
    codec = make(encoder, nn.Identity(), items, 60, learning_rate=0.2, rate_penalty=0.02, snr_db=30)
    assert len(codec.encode(items[:1])[0]) == 3
    np.testing.assert_allclose(through(codec, items), items, atol=1e-5)


def test_a_transformer_with_a_padding_mask_gives_what_it_gave_in_training(make):
    encoder = module(
        lambda self, words: self.layers(self.embedding(words), src_key_padding_mask=words == 0),
        embedding=nn.Embedding(9, 4),
        layers=nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, 0.0, batch_first=True), 1),
    )
    words = np.maximum(WORDS[:8], 1) * (np.arange(4) < 2 + np.arange(8)[:, None] % 3)
    codec = make(encoder, nn.Linear(4, 9), words)
    sent = codec.encode(words)[0].view(np.float32) * codec.config.scale
    np.testing.assert_allclose(sent, encoder.train()(torch.tensor(words)).detach().ravel(), atol=1e-4)
    assert torch.backends.mha.get_fastpath_enabled()


@pytest.mark.parametrize("root", [lambda z: math.sqrt(z[0].numel()), lambda z: np.sqrt(np.prod(z.shape[1:]))])
def test_a_norm_whose_size_goes_through_python_takes_any_size(make, root):
    norm = module(lambda self, z: root(z) * z / z.square().sum((1, 2, 3), True).sqrt())
    convolution, decoder = convolutions()
    codec = make(nn.Sequential(convolution, norm), decoder, PICTURES)
    items = RNG.random((1, 3, 44, 12), np.float32)
    np.testing.assert_allclose(through(codec, items), in_torch(items, convolution, norm, decoder), atol=1e-5)


def test_power_that_is_normalised_over_the_batch_is_named_as_the_cause(make):
    with pytest.raises(InputError, match=r"normalises its power over the batch\. Divide by a fixed number"):
        make(module(lambda self, x: x / x.square().mean().sqrt()), nn.Identity())


@pytest.mark.parametrize("shape", [(12,), (4, 3)])
def test_the_decoder_is_told_a_length_that_ends_inside_a_symbol(make, shape):
    encoder = module(lambda self, x: (x, torch.full_like(x.flatten(1)[:, 0], 3)))
    decoder = module(lambda self, y, mask, lengths: (mask.flatten(1) * lengths[:, None]).view(y.shape))
    items = VECTORS.reshape(-1, *shape)
    told = through(make(encoder, decoder, items), items[:1])
    assert (told[0, :3] == 3).all() and not told[0, 3:].any()


def test_a_mask_of_channels_stays_whole_at_a_size_with_an_odd_count_of_values(make):
    encoder = module(lambda self, x: (x, (x[:, :, :1, :1] < 9) & (torch.arange(3) < 1)[:, None, None]))
    codec = make(encoder, module(lambda self, y, mask: mask + 0 * y), PICTURES)
    assert through(codec, np.ones((1, 3, 5, 5)))[0].mean((1, 2)).tolist() == [1, 0, 0]


def test_a_mask_that_kept_all_of_the_data_can_still_leave_gaps(make):
    decoder = module(lambda self, y, mask: torch.where(mask, y, -9.0))
    codec = make(module(lambda self, x: (x, x < 50)), decoder)
    assert through(codec, np.eye(12)[2:3] * 99)[0, 2] == -9


def test_a_gap_in_a_mask_that_goes_as_a_length_is_refused(make):
    codec = make(module(lambda self, x: (x, (x < 50) & (torch.arange(12) < 6))), nn.Identity())
    assert len(codec.encode(VECTORS[:1])[0]) == 3
    with pytest.raises(InputError, match="has a gap"):
        codec.encode(np.eye(12)[2:3] * 99)
