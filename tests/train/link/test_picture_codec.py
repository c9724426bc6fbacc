"""The picture codec's networks, their training, and the command that does both."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from semcom.errors import InputError
from semcom_train.link.picture import training
from semcom_train.link.picture.channel import ERASED, received
from semcom_train.link.picture.crops import Crops
from semcom_train.link.picture.model import read_photographs
from semcom_train.link.picture.network import Decoder, Encoder, start_as_linear_code
from semcom_train.link.picture.soap import Soap


def clouds(seed, size=(300, 260)):
    noise = np.random.default_rng(seed).standard_normal((*size[::-1], 3))
    smooth = gaussian_filter(noise, (4, 4, 0.5))
    return Image.fromarray((128 + 45 * smooth / smooth.std()).clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="module")
def linear_pair():
    torch.manual_seed(0)
    pair = Encoder(), Decoder()
    start_as_linear_code(*pair, Crops([clouds(0)]).batch(32, 64, np.random.default_rng(0)))
    return pair


@pytest.mark.parametrize("level", [None, 0.0, 0.45, 1.0])
@torch.no_grad()
def test_every_picture_goes_at_power_1_in_a_twelfth_of_a_symbol_a_value(linear_pair, level):
    pictures = torch.rand(2, 3, 32, 80) if level is None else torch.full((2, 3, 32, 80), level)
    symbols = linear_pair[0](pictures, torch.tensor([[-5.0], [20.0]]))
    assert symbols[0].numel() / 2 == pictures[0].numel() / 12
    assert (2 * symbols.square().mean((1, 2, 3)) <= 1.001).all()
    if level != 0.45:  # which the untrained encoder turns into zeros
        assert 2 * symbols.square().mean() == pytest.approx(1, abs=1e-3)


@torch.no_grad()
def test_the_linear_start_is_a_code_whose_error_falls_with_the_noise(linear_pair):
    torch.manual_seed(1)
    encoder, decoder = linear_pair
    pictures = Crops([clouds(1)]).batch(4, 64, np.random.default_rng(1))
    errors = []
    for snr_db in (-5.0, 5.0, 15.0):
        told = torch.full((4, 1), snr_db)
        errors.append(
            (decoder(*received(encoder(pictures, told), told, steady=True)) - pictures).square().mean()
        )
    assert errors[0] < pictures.var() / 2
    assert errors[2] < errors[1] / 3 < errors[0] / 9


def test_the_training_channel_states_the_noise_that_it_adds():
    torch.manual_seed(0)
    noisy, variance = received(torch.zeros(400, 8, 8, 8), torch.linspace(-5, 20, 400)[:, None])
    kept = variance < ERASED
    assert (2 * noisy[kept].square() / variance[kept]).mean() == pytest.approx(1, abs=0.02)
    assert not kept.all()
    assert not noisy[~kept].any()


def test_soap_solves_an_ill_conditioned_problem_on_which_adam_crawls():
    torch.manual_seed(0)
    inputs = torch.linalg.qr(torch.randn(16, 16)).Q * torch.logspace(0, -2, 16)
    target = torch.randn(8, 16)
    errors = []
    for optimiser_class in (Soap, torch.optim.Adam):
        weight = torch.nn.Parameter(torch.zeros(8, 16))
        optimiser = optimiser_class([weight], lr=0.03)
        for _ in range(300):
            optimiser.zero_grad()
            ((weight - target) @ inputs).square().sum().backward()
            optimiser.step()
        errors.append(float((weight.detach() - target).square().mean()))
    assert errors[0] < errors[1] / 5


@pytest.mark.slow
def test_an_interrupted_training_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "BATCHES", ((1.0, 2, 32),))
    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 2)
    photographs, cpu = [clouds(0)], torch.device("cpu")
    unbroken, _ = training.fit(photographs, tmp_path / "unbroken", 4, 0, cpu)

    def until_the_fourth_step(step, steps, usual=training._learning_rate):
        if step == 3:
            raise KeyboardInterrupt
        return usual(step, steps)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_learning_rate", until_the_fourth_step)
        training.fit(photographs, tmp_path / "broken", 4, 0, cpu)
    resumed, _ = training.fit(photographs, tmp_path / "broken", 4, 0, cpu)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=1e-5, rtol=0)


def test_small_pictures_are_counted_and_left_out(tmp_path):
    clouds(0, (64, 64)).save(tmp_path / "small.png")
    with pytest.raises(InputError, match="smaller than 256"):
        read_photographs(tmp_path, print)
    clouds(0).resize((2560, 1600)).save(tmp_path / "large.jpg")
    warnings = []
    assert [each.size for each in read_photographs(tmp_path, warnings.append)] == [(1280, 800)]
    assert warnings == ["left out 1 of the 2 pictures, as smaller than 256 × 256"]


@pytest.mark.slow
def test_the_command_trains_a_model_that_carries_its_pictures(cli):
    (cli.folder / "photos").mkdir()
    clouds(0).save(cli.folder / "photos" / "clouds.png")
    card = cli.json("link", "train-picture", "photos", "-o", "mine", "--steps", 2)
    assert (card["training"]["steps"], card["waveform"]) == (2, "ofdm")
    assert not (cli.folder / "mine.checkpoint").exists()
    assert cli.json("link", "simulate", "photos", "--model", "mine", "--snr", 10)["psnr_db"] > 22
