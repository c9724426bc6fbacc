"""`make_codec`, `make_model` and `link train` with a channel of the user's own, and with a penalty."""

import json
import shlex

import numpy as np
import pytest
import torch
from torch import nn

from semcom.air import Air
from semcom.errors import InputError
from semcom.link.budget import LinkBudget
from semcom.link.model import LinkConfig, LinkModel
from semcom.torch import AirChannel
from semcom_train.link.custom import PeakLimit, make_codec, make_model
from stand_in_radios import RADIOS, stand_in_radios  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::semcom.air.AirWarning")

VECTORS = np.random.default_rng(0).normal(size=(2500, 4)).astype(np.float32)
KNOWN, UNSEEN = VECTORS[:2000], VECTORS[2000:]
SMALL = ("--messages", 32, "--symbols", 1, "--snr", 25, "--shadowing", 0)


def linear_codec(folder, **options):
    torch.manual_seed(0)
    options = {"steps": 200, "learning_rate": 0.05, **options}
    return make_codec(nn.Linear(4, 4), nn.Linear(4, 4), folder, KNOWN, **options)


def peak_db(symbols):
    powers = np.abs(symbols) ** 2
    return 10 * np.log10(powers.max() / powers.mean())


@pytest.mark.slow
def test_a_codec_learns_the_link_that_it_is_given(tmp_path):
    bench = {"iq_image": 0.25j, "snr_db": 25, "waveform": "burst"}

    def nmse(codec):
        with Air(seed=1, **bench) as air:
            return np.mean((codec.decode(air.send(codec.encode(UNSEEN)[0]), 25) - UNSEEN) ** 2)

    with AirChannel(**bench) as channel:
        through = linear_codec(tmp_path / "through", channel=channel)
    assert channel.summary()["calls"] == 200 and "iq_image" in through.card["training"]["channel"]
    assert through.waveform.name == "burst"
    assert nmse(through) < 0.3 * nmse(linear_codec(tmp_path / "plain", snr_db=25))


class Listener(nn.Linear):
    """Keeps the SNRs of which it is told in training."""

    def __init__(self):
        super().__init__(4, 4)
        self.variances = []

    def forward(self, symbols, noise_variance):
        if self.training:
            self.variances.append(noise_variance.detach())
        return super().forward(symbols)


@pytest.mark.parametrize(("snr_db", "least", "most"), [(None, 0.01, 0.01), ((0, 40), 0.01, 1)])
def test_the_decoder_is_told_the_links_noise_and_what_is_added(tmp_path, snr_db, least, most):
    encoder, decoder = nn.Linear(4, 4).requires_grad_(False), Listener()
    encoder.weight.copy_(torch.eye(4) / 2**0.5), encoder.bias.zero_()
    with AirChannel(snr_db=20) as channel:
        options = {"channel": channel, "snr_db": snr_db, "steps": 5, "batch_size": 1024}
        codec = make_codec(encoder, decoder, tmp_path / "codec", KNOWN, **options)
    told = torch.cat(decoder.variances)
    assert (float(told.min()), float(told.max())) == pytest.approx((least, most), rel=0.4)
    assert codec.config.best_snr_db == pytest.approx(20, abs=2)


def test_erased_items_are_left_out_and_a_dead_link_is_refused(tmp_path):
    with AirChannel(snr_db=5, rician_k_db=-40, burst_symbols=64, waveform="burst") as channel:
        codec = linear_codec(tmp_path / "faded", channel=channel, steps=60)
    assert channel.summary()["lost"] > 5
    assert np.mean((codec.decode(codec.encode(UNSEEN)[0], 5) - UNSEEN) ** 2) < 0.5
    with AirChannel(snr_db=-30) as channel, pytest.raises(InputError, match="nothing arrived"):
        linear_codec(tmp_path / "dead", channel=channel)
    assert not (tmp_path / "dead").exists()


def test_any_layer_and_any_penalty_will_do(tmp_path):
    def swapped(symbols):
        return symbols.flip(1) + 0.01 * torch.randn_like(symbols)

    codec = linear_codec(
        tmp_path / "codec", channel=swapped, penalty=lambda symbols: symbols[:, 0].abs() ** 2
    )
    first, second = np.mean(np.abs(codec.encode(UNSEEN)[0].reshape(-1, 2)) ** 2, 0)
    assert first < 0.2 * second and codec.card["training"]["channel"] == "swapped"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channel": "usrp:"}, "AirChannel"),
        ({"channel": lambda symbols: symbols[:1]}, "in the shape"),
        ({"channel": torch.clone, "rician_k_db": 3}, "give that too"),
        ({"penalty": 3}, "PeakLimit"),
        ({"penalty": torch.square}, "real tensor"),
    ],
)
def test_refusals(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        linear_codec(tmp_path / "codec", **options)


@pytest.mark.slow
def test_make_model_takes_both(tmp_path):
    config = LinkConfig(LinkBudget(25, 0, 0), messages=16, symbols=1)
    with AirChannel() as channel:
        options = {"steps": 150, "learning_rate": 0.1, "channel": channel, "penalty": PeakLimit(1)}
        model = make_model(nn.Embedding(16, 2), nn.Linear(2, 16), tmp_path / "model", config, **options)
    assert channel.summary()["calls"] == 150 and peak_db(model.constellation) < 1.2


@pytest.mark.slow
def test_link_train_keeps_to_a_peak_limit(cli, tmp_path):
    cli("link", "train", *SMALL, "--steps", 400, "--out", "free")
    card = cli.json("link", "train", *SMALL, "--steps", 400, "--peak-limit", 1.5, "--out", "limited")
    free, limited = (peak_db(LinkModel.load(tmp_path / name).constellation) for name in ("free", "limited"))
    assert limited < 1.6 < 2 < free and "--peak-limit 1.5" in card["command"]


@pytest.mark.slow
def test_link_train_learns_simulated_hardware(cli, tmp_path):
    def errors(name):
        points = LinkModel.load(tmp_path / name).constellation[:, 0]
        messages = np.random.default_rng(1).integers(len(points), size=20_000)
        with Air(snr_db=25, backoff_db=3, am_pm_deg=30, iq_image=0.1, seed=1, waveform="burst") as air:
            received = air.send(points[messages])
        return np.mean(np.abs(received[:, None] - points).argmin(1) != messages)

    hardware = ("--backoff", 3, "--am-pm", 30, "--iq-image", 0.1)
    cli("link", "train", *SMALL, "--steps", 300, "--out", "plain")
    card = cli.json("link", "train", *SMALL, "--steps", 300, *hardware, "--out", "through")
    assert errors("through") < 0.5 * errors("plain")
    again = cli.json(*shlex.split(card["command"])[1:], "--steps", 1, "--force")
    assert again["training"]["channel"] == card["training"]["channel"]


@pytest.mark.slow
def test_link_train_runs_on_radios(stand_in_radios):  # noqa: F811
    radios = RADIOS["usrp"]
    link = ["--to", radios["to"], "--from", radios["source"], "--freq", "915M", "--tx-gain", 10]
    command = ["-m", "semcom", "link", "train", *SMALL, "--steps", 5, "--out", "mine", "--json", *link]
    printed, _ = stand_in_radios.finish(stand_in_radios.start(command, "usrp"))
    assert "--to usrp:serial=A --from usrp:serial=B" in json.loads(printed)["command"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--freq", "1G"), "--freq needs a link"),
        (("--gradient", "fitted"), "--gradient needs a link"),
        (("--to", "tcp://127.0.0.1:5597", "--backoff", 0), "--backoff is for simulated hardware"),
        (("--scheme", "qam", "--backoff", 3), "not trained by gradients"),
        (("--scheme", "position", "--peak-limit", 0), "not trained by gradients"),
    ],
)
def test_link_train_refuses_options_that_would_do_nothing(cli, options, cause):
    assert cause in cli.error("link", "train", "--out", "mine", *options)
