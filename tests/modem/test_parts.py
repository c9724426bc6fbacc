import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.modem import Burst, joining, parts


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
