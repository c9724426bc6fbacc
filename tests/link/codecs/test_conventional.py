"""Separate coding's parts, each against something independent."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

pytest.importorskip("ldpc")

from semcom.link.codecs.conventional.answers import ClassCoder
from semcom.link.codecs.conventional.fec import Ldpc
from semcom.link.codecs.conventional.modulation import Qam
from semcom.link.codecs.conventional.picture_formats import Avif, Jpeg, Webp
from semcom.link.codecs.conventional.pictures import HAS_AVIF, PictureCoder
from semcom.link.codecs.conventional.transform import TransformCoder
from semcom.link.pictures import to_picture

QUICK = settings(max_examples=25, deadline=None, derandomize=True)


def block_errors(bits, symbols, depth, snr_db, blocks):
    code, qam, rng, noise = (
        Ldpc(bits, symbols, depth),
        Qam(depth),
        np.random.default_rng(0),
        10 ** (-snr_db / 10),
    )
    errors = 0
    for data in rng.integers(0, 2, (blocks, code.bits), np.uint8):
        received = qam.modulate(code.encode(data)) + rng.normal(0, (noise / 2) ** 0.5, 2 * symbols).view(
            complex
        )
        errors += not np.array_equal(code.decode(qam.ratios(received, np.full(symbols, noise))), data)
    return errors / blocks


@pytest.mark.parametrize(
    ("bits", "symbols", "depth", "snr_db", "published"),
    [(100, 204, 2, -3.214, 0.622), (500, 262, 4, 5.714, 0.477), (500, 129, 6, 12.857, 0.809)],
)
def test_the_waterfall_is_where_sionnas_tables_have_it(monkeypatch, bits, symbols, depth, snr_db, published):
    monkeypatch.setattr("semcom.link.codecs.conventional.fec.ITERATIONS", 20)  # as in those tables
    assert block_errors(bits, symbols, depth, snr_db, 100) == pytest.approx(published, abs=0.15)


@QUICK
@given(st.integers(16, 3000), st.sampled_from([2, 4, 6, 8]), st.floats(0.05, 0.92))
def test_any_size_and_rate_comes_through_a_clean_channel(symbols, depth, rate):
    assert block_errors(int(symbols * depth * rate), symbols, depth, 45, 1) == 0


def test_several_blocks_come_through_noise():
    assert block_errors(9001, 4501, 4, 7, 1) == 0


def test_qpsk_has_the_textbook_ratios():
    symbols = np.array([0.3 - 0.9j, -0.1 + 0.2j])
    expected = -2 * np.sqrt(2) * symbols.view(float).reshape(2, 2) / 0.5
    assert Qam(2).ratios(symbols, np.full(2, 0.5)) == pytest.approx(expected)


def error_db(examples, items, budget):
    coder = TransformCoder(examples)
    return 10 * np.log10(np.mean((coder.expand(coder.compress(items, budget)) - items) ** 2))


def test_the_klt_finds_a_gaussian_source_and_meets_maxs_quantiser():
    rng = np.random.default_rng(0)
    items = rng.normal(size=(4000, 2)) @ np.linalg.qr(rng.normal(size=(8, 2)))[0].T * 2 + 5  # of variance 1
    assert error_db(items[:2000], items[2000:], 6) == pytest.approx(10 * np.log10(0.03744), abs=0.4)


def test_independent_uniform_values_are_not_rotated():
    items = np.random.default_rng(0).random((2000, 4))
    assert error_db(items[:1000], items[1000:], 16) == pytest.approx(10 * np.log10(16.0**-2 / 12), abs=0.2)


def test_few_bits_name_the_commonest_classes():
    coder = ClassCoder(np.eye(5)[[4, 4, 4, 1, 1, 0]])
    assert coder.expand(coder.compress(np.eye(5), 9)).argmax(1).tolist() == [0, 1, 2, 3, 4]
    assert coder.expand(coder.compress(np.eye(5), 1)).argmax(1).tolist() == [4, 1, 4, 4, 4]


@pytest.mark.parametrize("axis", [1, -1])
def test_tokens_get_whole_ranks_for_as_long_as_the_bits_last(axis):
    words = np.arange(48).reshape(16, 3) % 16
    items = np.moveaxis(np.eye(16)[words], -1, axis)
    coder = ClassCoder(items, axis)
    assert np.array_equal(coder.expand(coder.compress(items, 13)), items)
    assert np.array_equal(coder.expand(coder.compress(items, 9)).argmax(axis), words * [1, 1, 0])
    assert not coder.expand(coder.compress(items, 0)).argmax(axis).any()


def smooth(shape, count=3):
    items = gaussian_filter(np.random.default_rng(0).random((count, *shape)), (0, *[1.5] * len(shape)))
    return (items - items.min()) / np.ptp(items)


@QUICK
@given(st.sampled_from([(Jpeg(), "JPEG"), (Webp(), "WEBP")]), st.integers(1, 100), st.integers(2, 200))
def test_a_stripped_and_padded_file_holds_pillows_picture(kind, quality, width):
    (stripped, name), picture, file = kind, to_picture(smooth((3, 40, width))[0]), io.BytesIO()
    picture.save(file, name, quality=quality)
    data = stripped.pack(picture, quality)
    again = Image.open(io.BytesIO(stripped.file(data + bytes(9), "RGB", picture.size)))
    assert np.array_equal(again, Image.open(file)) and len(data) <= file.tell() - 27


@pytest.mark.skipif(not HAS_AVIF, reason="this Pillow has no AVIF")
@pytest.mark.parametrize(("shape", "quality"), [((3, 40, 33), 0), ((3, 4, 3), 98), ((24, 32), 60)])
def test_a_bare_av1_stream_holds_pillows_picture(shape, quality):
    picture, file = to_picture(smooth(shape)[0]), io.BytesIO()
    picture.save(file, "AVIF", quality=quality, subsampling="4:4:4", max_threads=1, advanced={"tune": "psnr"})
    data = Avif().pack(picture, quality)
    again = Image.open(io.BytesIO(Avif().file(data + bytes(9), picture.mode, picture.size)))
    assert np.array_equal(again, Image.open(file)) and len(data) < file.tell() - 250


@pytest.mark.parametrize("shape", [(3, 24, 32), (24, 32, 3), (1, 24, 32), (24, 32)])
def test_more_bits_give_a_better_picture(shape):
    items = smooth(shape)
    coder = PictureCoder(items[1:])
    outputs = [coder.expand(coder.compress(items[:1], budget)) for budget in (3, 500, 8000)]
    errors = [np.mean((output - items[0]) ** 2) for output in outputs]
    assert outputs[0][0] == pytest.approx(items[1:].mean(0), abs=0.003)
    assert errors[0] > 2 * errors[1] > 4 * errors[2]


@QUICK
@given(st.integers(0, 20) | st.integers(127, 140), st.binary(max_size=80))
def test_any_bytes_give_a_picture(first, rest):
    assert PictureCoder(smooth((3, 24, 32))).picture(bytes([first]) + rest).size == (32, 24)
