import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from semcom.errors import InputError
from semcom.vision import Masks


def packet(body, count=1, width=200, height=3, version=1):
    """As the docs describe it."""
    data = struct.pack("<BBHH", version, count, width, height) + zlib.compress(body)[2:-4]
    return data + struct.pack("<I", zlib.crc32(data))


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=12)))
def test_any_masks_come_back(planes):
    names = tuple(f"véhicule {n}" for n in range(len(planes)))
    masks = Masks.unpack(Masks(names, planes).pack())
    assert masks.classes == names
    assert np.array_equal(masks.planes, planes)


@pytest.mark.parametrize("shape", [(3, 160, 320), (1, 1, 65535), (2, 65535, 1), (255, 4, 4)])
@pytest.mark.parametrize("share", [0, 1e-4, 0.5, 1])
def test_large_noise_comes_back(shape, share):
    planes = np.random.default_rng(0).random(shape) < share
    assert np.array_equal(Masks.unpack(Masks(("a",) * shape[0], planes).pack()).planes, planes)


def test_the_documented_layout():
    body = b"car\n" + bytes([1, 2, 4, 2, 0xAC, 0x02, 2])  # one outline through (2, 1) and (152, 2)
    expected = np.zeros((1, 3, 200), bool)
    expected[0, 1, 2:152] = True
    assert np.array_equal(Masks.unpack(packet(body)).planes, expected)
    assert zlib.decompress(Masks(("car",), expected).pack()[6:-4], -15) == body


def test_select_takes_the_label_under_each_centre():
    labels = np.random.default_rng(0).integers(0, 3, (15, 30), np.uint8)
    masks = Masks.select(labels, ("a", "b", "c"), ["C", "a"], (10, 5))
    small = np.array(Image.fromarray(labels).resize((10, 5), Image.Resampling.NEAREST))
    assert masks.classes == ("c", "a")
    assert np.array_equal(masks.planes, [small == 2, small == 0])
    with pytest.raises(InputError, match="no class 'd': choose from a, b, c"):
        Masks.select(labels, ("a", "b", "c"), ["d"])


def test_every_cut_and_flipped_bit_is_noticed():
    data = Masks(("car",), np.eye(9, dtype=bool)[None]).pack()
    flipped = [
        (int.from_bytes(data, "big") ^ 1 << n).to_bytes(len(data), "big") for n in range(8 * len(data))
    ]
    for damaged in [*flipped, *(data[:n] for n in range(len(data))), data + b"\0"]:
        with pytest.raises(InputError):
            Masks.unpack(damaged)


@pytest.mark.slow
@settings(max_examples=500)
@given(
    st.sampled_from([b"", b"a\n", b"a\nb\n"]),
    st.lists(st.integers(0, 4) | st.integers(0, 255)),
    st.integers(0, 2),
)
def test_any_content_under_a_good_checksum_is_read_or_refused(names, numbers, count):
    with suppress(InputError):
        assert Masks.unpack(packet(names + bytes(numbers), count, 5, 4)).planes.shape == (count, 4, 5)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (packet(b"a\n\0", version=2), "upgrade"),
        (packet(b"a\n\0", width=65535, height=65535), "at most"),
        (packet(b"a\n" + bytes(5 << 20)), "too large"),
        (packet(b"a\n" + bytes([1, 1, 1, 0])), "does not fit"),
        (packet(b"\x1b[2J\n\0"), "printable"),
    ],
    ids=["newer", "huge", "inflating", "outside", "name"],
)
def test_limits(data, message):
    with pytest.raises(InputError, match=message):
        Masks.unpack(data)
