"""The PSNR of what a viewer sees. Picture n is all of grey level 10 n, so each has a closed form."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from semcom.link.scoring.screens import HISTORY, SLACK, Screens


def grey(level):
    return Image.new("RGB", (4, 3), (level,) * 3)


def psnr_db(error):
    return pytest.approx(20 * math.log10(255 / abs(error)), abs=1e-3)


@given(st.lists(st.booleans(), min_size=1, max_size=20), st.integers(-3, 12))
def test_a_delay_costs_nothing_and_a_lost_picture_is_scored_as_the_one_that_stays(arrives, delay):
    screens, arrives = Screens(1), [*arrives, True]
    for turn in range(min(delay, 0), len(arrives) + max(delay, 0)):
        if 0 <= turn < len(arrives):
            screens.add_sent(grey(10 * turn))
        if 0 <= turn - delay < len(arrives) and arrives[turn - delay]:
            screens.add_received(0, turn - delay, grey(10 * (turn - delay) + 1))
    shown, wanted = 127.5, {}
    for number, arrived in enumerate(arrives):
        shown = 10 * number + 1 if arrived else shown
        wanted[number] = psnr_db(shown - 10 * number), not arrived
    (view,) = screens.views()[1]
    assert list(view.scores.items()) == list(wanted.items()) and not view.frozen


def test_a_frozen_picture_falls_behind_while_nothing_arrives_and_the_other_screen_goes_on():
    screens = Screens(2)
    for number in range(20):
        screens.add_sent(grey(10 * number))
        for which in range(2 if number < 3 else 1):
            screens.add_received(which, number, grey(10 * number + 1))
    sent, (live, frozen) = screens.views()
    assert (sent, live.picture, frozen.picture) == (grey(190), grey(191), grey(21))
    assert (live.frozen, live.lost, live.psnr_db) == (False, 0, psnr_db(1))
    assert frozen.frozen and frozen.lost == 17 - SLACK
    assert frozen.psnr_db == psnr_db(10 * (19 - SLACK) - 21)


def test_the_figure_under_a_picture_is_its_own_and_the_mean_is_the_charts():
    screens = Screens(1)
    for number, error in enumerate([1] * 9 + [10]):
        screens.add_sent(grey(0))
        screens.add_received(0, number, grey(error))
    (view,) = screens.views()[1]
    assert (view.psnr_db, view.mean_psnr_db) == (psnr_db(10), psnr_db(10**0.1))


def test_a_long_run_keeps_only_its_latest_scores():
    screens = Screens(1)
    for _ in range(2 * HISTORY):
        screens.add_sent(grey(0))
    assert len(screens.views()[1][0].scores) == HISTORY
