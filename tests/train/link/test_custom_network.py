import numpy as np
import pytest
import torch
from torch import nn

from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.decoder import Decoder
from semcom.link.experiments.monte_carlo import evaluate
from semcom.link.model import LinkConfig
from semcom_train.link.custom import make_model

CONFIG = LinkConfig(LinkBudget(40), messages=16, symbols=3, max_distance_m=16)


class BitEncoder(nn.Module):
    """From the message's bits to complex symbols, through batch normalisation."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 32), nn.BatchNorm1d(32), nn.GELU(), nn.Linear(32, 6))

    def forward(self, message):
        bits = (message[:, None] >> torch.arange(4)) & 1
        return torch.complex(*self.layers(bits.float()).chunk(2, dim=1))


class RecurrentDecoder(nn.Module):
    """Convolution and a GRU over the symbols, with dropout."""

    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv1d(2, 16, 3, padding=1)
        self.gru = nn.GRU(16, 24, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.05), nn.LayerNorm(24), nn.Linear(24, 16))

    def forward(self, symbols):
        features = self.convolution(symbols.reshape(-1, 3, 2).transpose(1, 2)).transpose(1, 2)
        return self.head(self.gru(features)[0][:, -1])


class Nearest(nn.Module):
    def __init__(self, points):
        super().__init__()
        self.register_buffer("points", points)

    def forward(self, symbols, noise_variance):
        return -(symbols[:, None] - self.points).square().sum(2) / noise_variance


@pytest.mark.slow
def test_an_unlike_architecture_trains_and_every_command_runs_it(cli, tmp_path):
    torch.manual_seed(0)
    model = make_model(BitEncoder(), RecurrentDecoder(), tmp_path / "mine", CONFIG, steps=400)
    neural = cli.json("link", "evaluate", "--model", "mine")
    assert neural["decoder"] == "neural"
    assert neural["bler"] < 0.01
    assert neural["bler"] < 2 * evaluate(Decoder(model, "map")).bler
    assert cli.json("models", "mine")["architecture"] == "custom"
    assert len(cli("link", "constellation", "--model", "mine").stdout.splitlines()) == 17
    assert Decoder(model).decode(model.constellation[5:6], np.array([30])).distance_m.tolist() == [6]


def test_a_trained_pair_is_exported_at_its_own_scale(tmp_path):
    torch.manual_seed(0)
    encoder = nn.Embedding.from_pretrained(7 * torch.randn(16, 6))
    model = make_model(encoder, Nearest(encoder.weight.data), tmp_path / "m", CONFIG, steps=0)
    symbols, snr_db = model.constellation + 0.4, np.full(16, 3)
    neural, exact = (Decoder(model, way).decode(symbols, snr_db, posterior=True) for way in ("neural", "map"))
    np.testing.assert_allclose(neural.posterior, exact.posterior, atol=1e-4)


@pytest.mark.parametrize(
    ("encoder", "decoder", "words"),
    [
        (nn.Embedding(16, 4), nn.Linear(4, 16), "the encoder gives shape"),
        (nn.Embedding(16, 6), nn.Linear(6, 8), "one logit for each message"),
        (nn.Embedding(16, 6), nn.Sequential(nn.Linear(6, 16), nn.Softmax(1)), "remove its softmax"),
    ],
)
def test_a_network_that_does_not_fit_is_refused(tmp_path, encoder, decoder, words):
    with pytest.raises(InputError, match=words):
        make_model(encoder, decoder, tmp_path / "m", CONFIG)
    assert not list(tmp_path.iterdir())
