"""The shipped picture codec, held to the figures that the documentation promises."""

import numpy as np
import pytest
from PIL import Image

import ofdm_air
from semcom.link.codecs.codec import LinkState, open_codec

pytestmark = pytest.mark.slow


def psnr_db(got, sent):
    return -10 * np.log10(np.mean((got - sent) ** 2))


@pytest.fixture(scope="module")
def centres(shared_data):
    paths = sorted((shared_data / "kodak" / "centres").iterdir())
    return [
        np.asarray(Image.open(path).convert("RGB"), np.float32).transpose(2, 0, 1)[None] / 255
        for path in paths
    ]


@pytest.mark.parametrize(("snr_db", "least_db"), [(-5, 22.5), (0, 25), (10, 29)])
def test_kodak_through_the_waveform(centres, snr_db, least_db):
    codec, rng, scores = open_codec("picture"), np.random.default_rng(0), []
    framer = ofdm_air.framer(codec.waveform)
    for picture in centres:
        payload, _ = codec.encode(picture, LinkState(snr_db))
        assert len(payload) == picture.size / 12
        samples = framer.frame(payload)
        (burst,) = ofdm_air.receive(codec.waveform, samples + ofdm_air.noise(rng, len(samples), snr_db))
        scores.append(psnr_db(codec.decode(burst.payload, symbol_variance=burst.noise_variance), picture))
    assert np.mean(scores) >= least_db


def test_a_picture_that_lost_a_quarter_of_its_symbols_is_only_softer(centres):
    codec, picture = open_codec("picture"), centres[0]
    payload, _ = codec.encode(picture, LinkState(10))
    lost = np.random.default_rng(0).random(len(payload)) < 0.25
    got = codec.decode(np.where(lost, 0, payload), symbol_variance=np.where(lost, 1e6, 0.01))
    assert psnr_db(got, picture) > psnr_db(picture.mean(), picture) + 4
