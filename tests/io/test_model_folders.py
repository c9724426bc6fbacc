"""Whatever is done to a model folder, it runs or is refused by an InputError."""

import json
import shutil
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.beam.predictor import Predictor
from semcom.errors import InputError
from semcom.io import cards, shipped
from semcom.link.decoder import Decoder
from semcom.link.model import LinkModel
from semcom.vision import Segmenter

NAMES = ["spl-s1", "min-bler", "street", "street-location", "street-paper", "street-segmenter"]
ODD = [
    None,
    True,
    -1,
    0,
    0.5,
    2.0,
    256.0,
    10**6,
    10**400,
    1e300,
    float("inf"),
    float("nan"),
    "",
    "..",
    [],
    [[]],
    {},
]


def use(name, folder):
    if name == "street-segmenter":
        Segmenter(folder).labels([np.zeros((16, 32, 3), np.uint8)])
    elif name.startswith("street"):
        Predictor(folder).warm_up()
    else:
        model = LinkModel.load(folder)
        Decoder(model).decode(model.constellation[:2], 20, 20)


def places(value, path=()):
    """Every key, and the first item of every list."""
    keys = value if isinstance(value, dict) else range(min(len(value), 1)) if isinstance(value, list) else ()
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def folder(name, tmp_path):
    return shutil.copytree(shipped.MODELS / name, tmp_path / "model")


@pytest.mark.slow
@settings(max_examples=150)
@given(data=st.data())
def test_a_card_with_one_odd_value(name, folder, data):
    card = cards.read(shipped.MODELS / name)
    *parents, key = data.draw(st.sampled_from([each for each in places(card) if each[0] != "training"]))
    holder, value = reduce(getitem, parents, card), data.draw(st.sampled_from([..., *ODD]))
    if value is ...:
        del holder[key]
    else:
        holder[key] = value
    (folder / cards.CARD).write_text(json.dumps(card))
    with suppress(InputError):
        use(name, folder)


def test_a_file_cut_short_is_named_if_it_is_needed(name, folder):
    refused = 0
    for path in sorted(folder.iterdir()):
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        try:
            use(name, folder)
        except InputError as error:
            assert str(folder) in str(error)
            refused += 1
        path.write_bytes(whole)
    assert refused >= 2


def test_a_damaged_spare_graph_is_refused_before_it_is_needed(tmp_path):
    folder = shutil.copytree(shipped.MODELS / "street", tmp_path / "model")
    (folder / "location.onnx").write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"location\.onnx"):
        Predictor(folder)


def test_a_link_out_of_the_folder_is_refused(name, folder):
    for path in sorted(folder.iterdir()):
        if path.name != cards.CARD:
            path.unlink()
            path.symlink_to(shipped.MODELS / name / path.name)
    with pytest.raises(InputError, match="link out of its model folder"):
        use(name, folder)


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"format_version": 2}', "upgrade"), ("[" * 100_000, "damaged"), (" " * (2 << 20), "over the limit")],
    ids=["newer", "deep", "large"],
)
def test_a_card_that_is_newer_too_deep_or_too_large(tmp_path, text, cause):
    (tmp_path / cards.CARD).write_text(text)
    with pytest.raises(InputError, match=cause):
        cards.read(tmp_path)
