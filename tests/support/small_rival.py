"""A model that adapts, needs no training and is quick: the shipped rival, for tiny pictures."""

import json

import numpy as np
from scipy.ndimage import gaussian_filter

from semcom.link.codecs.codec import open_codec


def small_rival(folder):
    """Writes the model into a new `folder`, and gives that."""
    card = open_codec("picture-rival").card
    card["configuration"] |= {"height": 32, "width": 32, "symbols": 1024}
    folder.mkdir()
    (folder / "card.json").write_text(json.dumps(card | {"min_snr_db": 0.0}))
    return folder


def small_pictures(count):
    pictures = gaussian_filter(np.random.default_rng(0).random((count, 3, 32, 32)), (0, 1, 1.5, 1.5))
    return ((pictures - pictures.min()) / np.ptp(pictures)).astype(np.float32)
