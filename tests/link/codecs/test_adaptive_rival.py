"""The rival that follows reports: its turbo code, its ladder of rates, and the shipped model."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from semcom.errors import InputError
from semcom.link.codecs.codec import UNKNOWN, LinkState, open_codec
from semcom.link.codecs.conventional.adaptive import Policy
from semcom.link.codecs.conventional.ladder import RUNGS, Ladder
from semcom.modem.synchronising import Burst


def noisy(payload, snr_db):
    noise = np.random.default_rng(1).normal(0, (10 ** (-snr_db / 10) / 2) ** 0.5, 2 * len(payload))
    return payload + noise.view(complex)


def sent_on(ladder, rung):
    bits = np.random.default_rng(0).integers(0, 2, ladder.bits(rung), np.uint8)
    return bits, ladder.send(bits, rung)


def test_the_rates_rise_and_lie_1_to_3_db_from_shannons_limit():
    gaps_db = [rung.snr_db - 10 * np.log10(2**rung.efficiency - 1) for rung in RUNGS]
    assert min(gaps_db) > 0.8 and max(gaps_db) < 3.2
    assert (np.diff([rung.efficiency for rung in RUNGS]) > 0).all()


@pytest.mark.parametrize("snr_db", [-8, 0, 8, 14, 22])
def test_a_rung_has_its_cliff_where_the_table_says_and_is_named_beyond_it(snr_db):
    ladder = Ladder(16384)
    rung = ladder.rung_for(snr_db + 0.9)
    bits, payload = sent_on(ladder, rung)
    above, below = (
        ladder.receive(noisy(payload, met_db), np.full(16384, 10 ** (-met_db / 10)))
        for met_db in (snr_db + 0.3, snr_db - 1)
    )
    assert rung.snr_db == snr_db and np.mean(np.abs(payload) ** 2) == pytest.approx(1, abs=0.03)
    assert above[0] == rung and np.array_equal(above[1], bits) and below == (rung, None)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(256, 3000), st.floats(-20, 40))
def test_any_length_and_rate_comes_through_a_clean_channel(symbols, snr_db):
    ladder = Ladder(symbols)
    bits, payload = sent_on(ladder, ladder.rung_for(snr_db))
    assert len(payload) == symbols and np.array_equal(ladder.receive(payload, np.zeros(symbols))[1], bits)


def test_a_fade_that_the_receiver_knows_of_costs_only_its_share():
    ladder = Ladder(4096)
    bits, payload = sent_on(ladder, ladder.rung_for(4))
    payload, variance = noisy(payload, 10), np.full(4096, 0.1)
    payload[:1200], variance[:1200] = np.nan, np.inf
    assert np.array_equal(ladder.receive(payload, variance)[1], bits)


def test_a_policy_weighs_the_report_and_keeps_its_margin():
    assert Policy(10, 2).aim_db(LinkState(4)) == 2 and Policy(10, 2).aim_db(UNKNOWN) == 8
    assert Policy(10, 2, trust=0.5).aim_db(LinkState(4)) == 5


def test_the_shipped_rival_is_better_for_a_good_report_and_fails_on_a_wrong_one():
    codec = open_codec("picture-rival")
    picture = gaussian_filter(np.random.default_rng(0).random((1, 3, 256, 256)), (0, 1, 2, 2))
    picture = ((picture - picture.min()) / np.ptp(picture)).astype(np.float32)

    def through(state, snr_db):
        payload, truth = codec.encode(picture, state)
        burst = Burst(0, 0, codec.fingerprint, noisy(payload, snr_db), 0, 0, 0.0, snr_db, 0.0, -200.0, 0.0)
        (readings,) = codec.decoding(None, None, False).decode([burst])
        error = np.mean((readings["items"] - picture) ** 2)
        psnr_db = codec.measure.summary(codec.measure.sums(truth, readings))["psnr_db"]
        assert len(payload) == 16384 and psnr_db == pytest.approx(-10 * np.log10(error), abs=1e-3)
        return bool(readings["failed"][0]), psnr_db

    untold, told, misled = through(UNKNOWN, -4.5), through(LinkState(12), 12), through(LinkState(12), 5)
    assert not untold[0] and not told[0] and misled[0]
    assert misled[1] < untold[1] < told[1] - 5


def test_a_damaged_card_is_named(tmp_path):
    card = open_codec("picture-rival").card
    (tmp_path / "card.json").write_text(json.dumps(card | {"configuration": {"height": 64}}))
    with pytest.raises(InputError, match=r"damaged.*width"):
        open_codec(tmp_path)
