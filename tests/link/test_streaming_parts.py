import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from semcom.link.channel.clock import ClockOffset
from semcom.link.decoder import Decoder
from semcom.link.intervals import wilson
from semcom.link.model import LinkModel
from semcom.link.scoring.counts import Counts
from semcom.link.sources import gap_feed, sequence


def test_the_test_sequence_is_splitmix64():
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    config = LinkModel.load().config
    assert sequence.distances_m(config, 0, 3).tolist() == [(value >> 56) + 1 for value in published]
    assert sequence.distances_m(config, 2, 1).tolist() == [(published[2] >> 56) + 1]


def test_emulated_shadowing_is_standard_normal():
    assert stats.kstest([sequence.shadowing(burst) for burst in range(2000)], "norm").pvalue > 0.01


@given(st.floats(-1000, 1000), st.lists(st.integers(0, 600), max_size=8), st.floats(-0.33, 0.33))
def test_a_clock_offset_resamples_a_tone_however_it_is_cut(ppm, cuts, cycles):
    tone = np.exp(2j * np.pi * cycles * np.arange(600)).astype(np.complex64)
    clock = ClockOffset(ppm)
    out = np.concatenate([clock.push(part) for part in np.split(tone, sorted(cuts))])
    np.testing.assert_array_equal(out, ClockOffset(ppm).push(tone))
    assert len(out) >= 591
    assert np.abs(out - np.exp(2j * np.pi * cycles * (1 + ppm * 1e-6) * np.arange(len(out))))[8:].max() < 2e-3


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_a_feed_reads_each_documented_form(values):
    for form in (values, {"distance_m": values}, {"version": 1, "distance_m": values, "note": "x"}):
        assert gap_feed.parse(json.dumps(form).encode()) == values
    assert gap_feed.parse(f" {values[0]:+}\r\n".encode()) == values[:1]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["distance_m", "version"]), inner),
    max_leaves=5,
)


@given(st.binary() | JSON.map(lambda value: json.dumps(value).encode()))
def test_a_feed_gives_numbers_or_nothing(text):
    values = gap_feed.parse(text)
    assert values is None or (values and all(type(each) is float for each in values))


@pytest.mark.parametrize("text", [b"12,5", b"true", b'{"version": 2, "distance_m": 1}', b"[" * 10**5])
def test_a_feed_skips_what_is_no_gap(text):
    assert gap_feed.parse(text) is None


@pytest.mark.parametrize("text", [b"nan", b"null", b"[null]"])
def test_a_feed_keeps_the_place_of_a_missing_gap(text):
    (value,) = gap_feed.parse(text)
    assert math.isnan(value)


def counted(*bursts):
    counts = Counts()
    for sender, burst in bursts:
        counts.add(sender, burst)
    sent = [sum(len(numbers) for _, numbers in counts.expected(total)) for total in (None, 10)]
    return counts.received, counts.restarts, *sent


def test_losses_and_restarts_are_told_apart():
    assert counted() == (0, 0, 0, 10)
    assert counted((1, 2), (1, 4), (7, 1), (7, 2), (7, 0), (7, 5)) == (6, 2, 3 + 2 + 6, 5 + 3 + 10)


def test_a_second_sender_is_no_restart():
    assert counted((1, 0), (7, 0), (1, 1), (7, 2), (1, 2)) == (5, 0, 3 + 3, 10 + 10)


@pytest.mark.parametrize(
    ("heard", "stopped_s", "sent"), [(3, 2.9, 3), (3, 5.5, 5), (3, 99, 10), (1, 9, 1), (0, 9, 0)]
)
def test_a_run_that_is_stopped_expects_the_bursts_that_were_due(heard, stopped_s, sent):
    counts = Counts()
    for burst in range(heard):
        counts.add(1, burst, time_s=burst)
    counts.stopped_s = stopped_s
    assert [len(numbers) for _, numbers in counts.expected(10)] == [sent]


def test_the_interval_is_wilsons():
    assert wilson(7, 500) == pytest.approx(tuple(stats.binomtest(7, 500).proportion_ci(method="wilson")))


@pytest.mark.parametrize("name", ["robust", "spl-s1"])
def test_hard_decisions_are_those_of_the_posterior(name):
    model, rng = LinkModel.load(name), np.random.default_rng(0)
    symbols = rng.standard_normal((1300, 2 * model.config.symbols)).view(complex) * 0.7
    symbols[5], symbols[600] = np.nan, np.inf
    decoder = Decoder(model, "map")
    assert decoder.takes_nearest and not Decoder(model, "map", snr_prior=True).takes_nearest
    np.testing.assert_array_equal(decoder.nearest_m(symbols), decoder.decode(symbols, 10).distance_m)
