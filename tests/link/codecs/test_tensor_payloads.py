"""What the encoder chose reaches the decoder inside the payload, through noise and erasures."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.link.budget import LinkBudget
from semcom.link.codecs.tensor import note
from semcom.link.codecs.tensor.config import Resizing, TensorConfig
from semcom.link.codecs.tensor.payload import Contents, Layout, sent_values

SHAPE = (3, 16, 24)
PLAIN = TensorConfig(SHAPE, SHAPE, 60, 1.0, "item", True, False, LinkBudget(40), latent_shape=(5, 4, 6))
RATED = {"choice": "length", "rates": (1.0, 0.5, 0.1), "decoder_extras": ("rate",)}
CHOICES = [
    {},
    {"choice": "length"},
    RATED,
    RATED | {"rate_symbols": (60, 2, 0)},
    {"choice": "mask", "mask_axes": (0,)},
    {"choice": "mask", "mask_axes": (0, 1, 2)},
]
CARDS = [
    replace(PLAIN, resizing=resizing, **choice)
    for choice in CHOICES
    for resizing in (None, Resizing(4, (4, 4), (1, 2), (1, 1), (1, 1)))
]


def noise(rng, count, variance):
    return (rng.standard_normal((count, 2)) @ [1, 1j] * np.sqrt(variance / 2)).astype(np.complex64)


@st.composite
def sendings(draw):
    card = config = draw(st.sampled_from(CARDS))
    if card.resizing and draw(st.booleans()):
        config = card.at((draw(st.integers(5, 40)), draw(st.integers(5, 40))))
    count, rng = draw(st.integers(1, 4)), np.random.default_rng(draw(st.integers(0, 99)))
    values, kept = rng.standard_normal((count, 2 * config.symbols)).astype(np.float32), None
    rows = draw(st.sampled_from([1, count]))
    if config.choice == "length":
        lengths = [draw(st.sampled_from([0, 3, 4, config.values // 2, config.values])) for _ in range(rows)]
        kept = sent_values(config, np.arange(2 * config.symbols) < np.c_[lengths])
    elif config.choice == "mask":
        grid = [side if axis in config.mask_axes else 1 for axis, side in enumerate(config.latent_shape)]
        bits = np.broadcast_to(rng.random((rows, *grid)) < 0.5, (rows, *config.latent_shape))
        kept = np.pad(bits.reshape(rows, -1), ((0, 0), (0, config.values % 2)))
    if kept is not None:
        kept = np.broadcast_to(kept, values.shape)
        values = values * kept
    return card, Contents(config, values, kept, draw(st.integers(0, max(len(card.rates) - 1, 0))))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(sendings())
def test_a_payload_gives_back_its_size_its_choices_and_its_values(sending):
    card, sent = sending
    layout = Layout(card)
    payload = layout.pack(sent)
    variance = np.full(len(payload), 0.25, np.float32)
    received = layout.unpack(payload, variance)
    assert (received.config, received.rate) == (sent.config, sent.rate)
    assert layout.count(payload, variance) == len(sent.values)
    np.testing.assert_array_equal(received.values, sent.values)
    np.testing.assert_array_equal(
        received.variance, 0.25 if sent.kept is None else np.where(sent.kept, 0.25, 1e6)
    )
    assert len(sent.values) > 1 or len(payload) <= layout.most_symbols(sent.config)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from(CARDS), st.integers(0, 900), st.sampled_from([0.0, 1.0, np.nan, np.inf]))
def test_a_payload_of_noise_is_refused_or_gives_whole_items(card, length, level):
    with np.errstate(invalid="ignore"):
        payload = noise(np.random.default_rng(length), length, 1.0) * np.float32(level)
    received = Layout(card).unpack(payload, np.full(length, np.nan, np.float32))
    assert received is None or received.values.shape[1] == 2 * received.config.symbols


@pytest.mark.parametrize(("floor_db", "snr_db", "erased"), [(0, 0, 0), (-10, -10, 0), (0, 6, 0.5)])
def test_a_note_is_read_at_the_least_snr_of_its_waveform(floor_db, snr_db, erased):
    rng, symbols = np.random.default_rng(0), note.byte_symbols(floor_db)
    data = rng.integers(0, 256, 1000, np.uint8)
    payload = note.add(data.tobytes(), np.zeros(500, np.complex64), symbols)
    lost = rng.random(len(payload)) < erased
    variance = np.where(lost, 1e6, 10 ** (-snr_db / 10)).astype(np.float32)
    received = np.where(lost, 0, payload + noise(rng, len(payload), 10 ** (-snr_db / 10)))
    read, rest, _ = note.take(len(data), received, variance, symbols)
    assert len(rest) == 500 and np.count_nonzero(np.frombuffer(read, np.uint8) != data) <= 2
