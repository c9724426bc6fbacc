import hashlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.modem import Burst, joining, parts
from semcom.modem.waveform import Payloads


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(32_769, 140_000), st.sets(st.integers(0, 47), max_size=4), st.integers(1, 9))
def test_exactly_the_payloads_whose_parts_all_came_are_joined(symbols, lost, step):
    payload = np.arange(symbols).astype(np.complex64)
    divided = parts.Parts(symbols, 32_768)
    pieces = [piece for piece, _ in divided.split(payload, 5)]
    sent = [(run, number) for number in range(3 * len(pieces)) for run in (7, 8)]
    heard = [
        Burst(run, number, 5, pieces[number % len(pieces)], 0, 0, 0.0, 10.0, -14.0, -60.0, 0.0)
        for index, (run, number) in enumerate(sent)
        if index not in lost
    ]
    joiner = joining.Joiner(5, divided)
    joined = [each for at in range(0, len(heard), step) for each in joiner.push(heard[at : at + step])]
    broken = {(run, number // len(pieces)) for index, (run, number) in enumerate(sent) if index in lost}
    whole = [(run, item) for item in range(3) for run in (7, 8) if (run, item) not in broken]
    assert [(each.run, each.number) for each in joined] == whole
    assert max(map(len, pieces)) <= 32_768 and all(np.array_equal(each.payload, payload) for each in joined)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(9, 70), st.data())
def test_a_payload_of_any_length_is_joined_or_lost_whole(symbols, data):
    divided = parts.Parts(symbols, 8)
    lengths = data.draw(st.lists(st.integers(1, symbols), min_size=1, max_size=6))
    lost = data.draw(st.sets(st.integers(0, 6 * divided.count), max_size=3))
    heard, whole = [], {}
    for item, length in enumerate(lengths):
        payload = np.arange(length, dtype=np.complex64) + item
        pieces = dict(enumerate(divided.split(payload, 5), item * divided.count))
        assert all(1 <= len(piece) <= 8 for piece, _ in pieces.values())
        heard += [
            Burst(7, count, fingerprint, piece, 0, 0, 0.0, 10.0, -14.0, -60.0, 0.0)
            for count, (piece, fingerprint) in pieces.items()
            if count not in lost
        ]
        if not lost & pieces.keys():
            whole[item] = (5, payload.tolist())
    joined = joining.Joiner(5, divided).push(heard)
    assert {each.number: (each.fingerprint, each.payload.tolist()) for each in joined} == whole


def test_joined_parts_keep_their_own_gains_and_variances():
    ones = np.ones(2, np.complex64)
    first = Burst(7, 0, 5, ones, 0, 0, 0.0, 10.0, -10.0, -60.0, 0.0, np.array([1j, 2]), np.array([0.4, 0.1]))
    second = Burst(7, 1, 5, ones, 0, 0, 0.0, 20.0, -30.0, -60.0, 0.0)
    (joined,) = joining.Joiner(5, parts.Parts(4, 2)).push([first, second])
    np.testing.assert_allclose(joined.noise_variance, [0.4, 0.1, 0.01, 0.01], rtol=1e-6)
    absolute = joined.gain * 10 ** (joined.power_dbfs / 20)
    np.testing.assert_allclose(absolute, np.array([1j, 2, 0.1, 0.1]) * 10**-0.5, rtol=1e-6)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.sampled_from(list(parts.Division)[1:]), st.data())
def test_a_lost_part_is_erased_and_every_other_symbol_is_in_its_place(division, data):
    lengths = data.draw(st.lists(st.integers(1, 200), min_size=3, max_size=3))
    if division is not parts.Division.ANY_LENGTH:
        lengths = lengths[:1] * 3
    divided, heard, expected = parts.parts_of(Payloads(5, lengths[0], division), 10), [], {}
    for item, length in enumerate(lengths):
        payload = np.arange(1, length + 1).astype(np.complex64)
        pieces = dict(enumerate(divided.split(payload, 5), divided.first_count(item, length)))
        lost = data.draw(st.sets(st.sampled_from(list(pieces)), max_size=4))
        arrived = {number: piece for number, piece in pieces.items() if number not in lost}
        assert all(len(piece) <= 10 for piece, _ in pieces.values())
        heard += [
            Burst(7, n, mark, own, 0, 0, 0.0, 10.0, 0.0, 0.0, 0.0) for n, (own, mark) in arrived.items()
        ]
        if arrived:
            came = np.isin(payload, np.concatenate([piece for piece, _ in arrived.values()]))
            expected[item] = payload * came, np.where(came, 0.1, 1e6), len(lost)
    joiner, step = joining.Joiner(5, divided), data.draw(st.integers(1, 9))
    joined = [each for at in range(0, len(heard), step) for each in joiner.push(heard[at : at + step])]
    joined += joiner.flush()
    assert [(each.number, each.fingerprint) for each in joined] == [(item, 5) for item in expected]
    for burst, (payload, variance, lost) in zip(joined, expected.values(), strict=True):
        assert np.array_equal(burst.payload, payload) and burst.lost_parts == lost
        np.testing.assert_allclose(burst.noise_variance, variance, rtol=1e-5)


def test_an_item_whose_last_part_is_lost_comes_out_once_that_is_overdue():
    joiner = joining.Joiner(5, parts.Parts(4, 2, parts.Division.IN_ORDER), lambda symbols: 100)
    first = Burst(7, 0, 5, np.ones(2, np.complex64), 1000, 0, 0.0, 10.0, 0.0, 0.0, 0.0)
    assert joiner.push([first]) == joiner.overdue(1200) == []
    (late,) = joiner.overdue(2000)
    assert late.payload.tolist() == [1, 1, 0, 0] and late.lost_parts == 1
    assert joiner.push([first._replace(number=1)]) == joiner.flush() == []


def test_the_shuffle_is_the_one_that_the_format_gives():
    stream = hashlib.shake_128(b"gr-semcom parts").digest(8 * 50)
    keys = [int.from_bytes(stream[at : at + 8], "little") for at in range(0, len(stream), 8)]
    assert parts.shuffle(50).tolist() == sorted(range(50), key=keys.__getitem__)
