"""What an encoder knows of its link, and when."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.errors import InputError
from semcom.link.reports import Report, ReturnPath, summarise


def test_a_report_is_known_after_its_delay_and_only_to_its_sender():
    path = ReturnPath(sender=7, delay_s=0.05)
    path.add(Report(3.0, 7), 1.0)
    path.add(Report(20.0, 8), 1.01)
    path.add(Report(5.0), 1.02)
    assert [path.state(time_s).snr_db for time_s in (1.04, 1.051, 1.065, 1.08)] == [None, 3, 3, 5]
    assert summarise([path]) == {"delay_s": 0.05, "taken": 2, "told": 3, "untold": 1}


def test_the_default_returns_when_reports_stop_but_not_because_bursts_are_rare():
    path = ReturnPath(timeout_s=1.0)
    path.add(Report(3.0), 0.0)
    assert [path.state(time_s).snr_db for time_s in (30.0, 30.9, 31.1, 32.0)] == [3, 3, None, None]
    path.add(Report(math.inf), 33.0)
    assert path.state(33.0).snr_db == 100


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.booleans(), max_size=30), st.integers(0, 8))
def test_each_burst_gets_the_latest_report_that_is_old_enough(heard, delay):
    path = ReturnPath(delay_s=delay, timeout_s=math.inf)
    for now, came in enumerate(heard):
        due = [then for then in range(now) if heard[then] and then + 0.5 + delay <= now]
        assert path.state(now).snr_db == max(due, default=None)
        if came:
            path.add(Report(now), now + 0.5)


@pytest.mark.parametrize(
    "message", [{}, "3", math.nan, True, [1], {"snr_db": None}, {"snr_db": 1, "sender": "a"}]
)
def test_other_messages_are_no_reports(message):
    assert Report.read(message) is None


@pytest.mark.parametrize("settings", [{"delay_s": -1}, {"delay_s": math.nan}, {"timeout_s": 0}])
def test_impossible_times_are_refused(settings):
    with pytest.raises(InputError):
        ReturnPath(**settings)
