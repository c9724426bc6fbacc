"""WAV files of every depth, and how their samples become items."""

import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from semcom.errors import InputError
from semcom.io import wav
from semcom.link.sound import Cutting, write_sound
from semcom.link.sources.arrays import ArraySource, LabelledSource
from semcom.link.sources.source import Request

TONES = 0.5 * np.sin(np.outer(np.arange(101), [0.3, 0.7]))


def save(path, width):
    """With the standard library, which shares no code with the reader."""
    levels = np.rint(TONES * 2 ** (8 * width - 1)).astype("<i4") + 128 * (width == 1)
    with wave.open(str(path), "wb") as file:
        file.setparams((2, width, 22050, 0, "NONE", ""))
        file.writeframes(levels.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :width].tobytes())
    return path


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_every_depth_has_full_scale_at_one_and_is_written_without_loss(tmp_path, width):
    samples, sound = wav.read(save(tmp_path / "a.WAV", width), pytest.fail)
    assert sound == wav.Sound(22050, 2, 101, sixteen_bits=width <= 2)
    assert np.abs(samples - TONES).max() <= max(2.0 ** (-8 * width), 1e-7)
    wav.write(tmp_path / "b.wav", samples, sound)
    assert np.array_equal(wav.read(tmp_path / "b.wav", pytest.fail)[0], samples)


def test_floats_keep_their_scale_and_one_that_is_not_finite_leaves_a_hole(tmp_path):
    wavfile.write(tmp_path / "a.wav", 8000, np.array([3, -2, np.nan, 0.5, 0.25]))
    trace = ArraySource("mine", (2,)).open(str(tmp_path / "a.wav"), Request())
    assert np.array_equal(trace.items, [[3, -2], [np.nan] * 2, [0.25, 0]], equal_nan=True)
    assert trace.skipped == 1 and trace.sound == wav.Sound(8000, 1, 5)


def test_a_file_that_is_cut_says_so(tmp_path):
    path, notes = save(tmp_path / "a.wav", 2), []
    path.write_bytes(path.read_bytes()[:-40])
    assert len(wav.read(path, notes.append)[0]) == 91 and "may be cut" in notes[0]


@given(st.integers(0, 43), st.integers(0, 255), st.integers(0, 500))
def test_a_damaged_file_is_read_or_refused(tmp_path, place, value, length):
    data = bytearray(save(tmp_path / "a.wav", 2).read_bytes())
    data[place] = value
    (tmp_path / "a.wav").write_bytes(data[:length])
    try:
        samples, sound = wav.read(tmp_path / "a.wav", lambda text: None)
    except InputError as error:
        assert "a.wav" in str(error)
    else:
        assert samples.shape == (sound.length, sound.channels)


@pytest.mark.parametrize(
    ("shape", "first"),
    [
        ((2, 3), [[0, 2, 4], [1, 3, 5]]),
        ((3, 2), [[0, 1], [2, 3], [4, 5]]),
        ((3,), [0, 2, 4]),
        ((1, 3), [[0, 2, 4]]),
    ],
)
def test_an_item_holds_every_channel_or_a_stretch_of_one(shape, first):
    assert Cutting(shape, 2).items(np.arange(12).reshape(6, 2))[0].tolist() == first


@given(st.lists(st.integers(1, 4), max_size=3).map(tuple), st.integers(1, 3), st.integers(1, 40))
def test_any_sound_comes_back_whole_from_items_of_any_shape(tmp_path, shape, channels, length):
    samples = np.arange(1, 1 + length * channels, dtype=np.float32).reshape(length, channels)
    items = Cutting(shape, channels).items(samples)
    write_sound(tmp_path / "a.wav", wav.Sound(8000, channels, length), shape, [(0, items)], len(items))
    assert np.array_equal(wav.read(tmp_path / "a.wav", pytest.fail)[0], samples)


def test_a_classifier_takes_sound_without_labels_and_a_picture_model_takes_none(tmp_path):
    name = str(save(tmp_path / "a.wav", 2))
    items = LabelledSource("words", (50,), picture=False).open(name, Request()).items
    assert items.shape == (6, 51) and (items[:, -1] == -1).all()
    with pytest.raises(InputError, match="is sound"):
        ArraySource("mine", (3, 8, 8), picture=True).open(name, Request())
