"""Two senders with one id are told from one that restarts, on both waveforms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.modem import Framer, Synchroniser
from semcom.modem.shared_ids import Lines
from stream_air import Air, receive, stream


def bursts(counts, synchroniser):
    framer, frames = Framer(run=7), []
    for framer.count in counts:
        frames.append(framer.frame([1]))
    return [burst.number for burst in synchroniser.push(np.concatenate(frames)) + synchroniser.flush()]


@pytest.mark.parametrize("ahead", [0, 1, -1, 500])
def test_bursts_of_two_senders_are_left_out_until_one_stops(ahead):
    both = [count for k in range(10, 60) for count in (k + ahead, k)]
    synchroniser = Synchroniser()
    assert len(bursts(both, synchroniser)) <= 6
    assert synchroniser.shared_ids[7] >= 94
    assert "several senders use one id (7)" in synchroniser.warning()
    assert bursts(range(60, 100), synchroniser)[-20:] == list(range(80, 100))


def test_a_slow_sender_beside_a_fast_one():
    lines = Lines()
    counts = [count for k in range(10) for count in (*range(100 + 50 * k, 150 + 50 * k), k)]
    assert all([lines.shared(count) for count in counts][3 * 51 :])


def test_restarts_are_followed():
    counts, synchroniser = [*range(20), *range(5), 0, 0, 1, *range(3, 40), *range(2, 9)], Synchroniser()
    assert bursts(counts, synchroniser) == counts
    assert synchroniser.warning() is None


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(1, 30)), max_size=12))
def test_no_losses_make_restarts_look_like_two_senders(runs):
    lines = Lines()
    assert not any(lines.shared(count) for heard in runs for count in [0, *sorted(heard)])


@pytest.mark.parametrize(("start", "interval_s"), [(700, 0.002), (300_700, 0.002), (300_700, 0.003)])
def test_slots_of_two_senders_are_left_out_until_one_stops(start, interval_s):
    air = Air(0, 3).send(1, 0.002, [30] * 1490).send(1, interval_s, [90] * 400, start)
    synchroniser = stream().synchroniser(1e6)
    found = receive(air.samples, synchroniser=synchroniser)
    both = [burst for burst in found if start + 200_000 < burst.position < start + 800_000]
    assert not both
    assert "several senders use one id (1)" in synchroniser.warning()
    assert found[-1].number == 1489


def test_a_stream_that_restarts_again_and_again_is_followed():
    air, synchroniser = Air(0, 0.6), stream().synchroniser(1e6)
    for run in range(5):
        air.send(1, 0.002, [30] * 50, 101_234 * run)
    assert [burst.number for burst in receive(air.samples, synchroniser=synchroniser)] == [*range(50)] * 5
    assert synchroniser.warning() is None
