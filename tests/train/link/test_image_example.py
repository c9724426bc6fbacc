import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from semcom.link.codecs.tensor.codec import TensorCodec

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[3] / "examples" / "image_codec.py"


def test_the_example_makes_a_codec_that_carries_smooth_pictures(tmp_path, monkeypatch):
    coarse = np.random.default_rng(0).integers(0, 256, (9, 6, 8, 3), np.uint8)
    unseen, *pictures = (Image.fromarray(each).resize((64, 48), Image.Resampling.BICUBIC) for each in coarse)
    for number, picture in enumerate(pictures):
        picture.save(tmp_path / f"{number}.png")
    monkeypatch.setattr(sys, "argv", [EXAMPLE.name, str(tmp_path), str(tmp_path / "model"), "2"])
    runpy.run_path(str(EXAMPLE))
    codec, item = TensorCodec(tmp_path / "model"), np.transpose(unseen, (2, 0, 1))[None] / 255
    assert codec.picture and codec.symbols == 768
    assert np.mean((codec.decode(codec.encode(item)[0], 30) - item) ** 2) < 0.01 * item.var()
