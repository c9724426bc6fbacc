"""Tensor codecs that send their items' numbers as they are, so that errors have a closed form."""

import numpy as np
from torch import nn

from semcom_train.link.custom import make_codec


def module(forward, /, **attributes):
    made = type("Network", (nn.Module,), {"forward": forward})()
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


def analog(folder, items, **settings):
    unflatten = nn.Unflatten(1, np.shape(items)[1:]) if "labels" not in settings else nn.Identity()
    return make_codec(nn.Flatten(), unflatten, folder, np.float32(items), steps=0, device="cpu", **settings)
