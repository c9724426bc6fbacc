"""The choice of station, on links whose course is known."""

from itertools import product

import numpy as np
import pytest

from semcom.beam.control.handover import Foreseeing, Handover, HandoverSettings, Outlook, Reacting
from semcom.beam.replayed_handover import Passage, compare, least_outage
from semcom.errors import InputError

SETTINGS = HandoverSettings(outage_db=0.0, handover_s=0.2)
TIME_S = 0.05 * np.arange(100)


def passage(blocked, blocked_db=-5.0, foreseen=True):
    """The first station has 18 dB but for these slots, and the second 15 dB throughout."""
    hidden = np.isin(np.arange(140), blocked)
    power_db = np.column_stack([np.where(hidden[:100], blocked_db, 18.0), np.full(100, 15.0)])
    outlooks = [
        [Outlook(first, hidden[slot : slot + 37] * 1.0 if foreseen else ()), Outlook(second, np.zeros(37))]
        for slot, (first, second) in enumerate(power_db)
    ]
    return Passage(TIME_S, outlooks, power_db, 0.05)


def course(stay, rule, latency_s=0.2):
    handover = Handover(SETTINGS, latency_s, rule)
    return [handover.step(*each) for each in zip(stay.time_s, stay.outlooks, strict=True)]


def test_a_foreseen_blockage_costs_only_the_handover_and_a_measured_one_the_latency_too():
    scores = compare([passage(range(60, 140))], SETTINGS, 0.2)
    assert scores["foreseeing"] == scores["oracle"] | {"outage_s": 0.2, "handovers": 1}
    assert scores["reacting"]["handovers"] == 1 and scores["reacting"]["outage_s"] >= 0.4
    assert scores["strongest"] == scores["one_station"] == {"outage_s": 2.0, "handovers": 0}
    assert scores["served_s"] == 4.6


def test_a_handover_takes_effect_after_the_latency_and_interrupts_for_its_time():
    slots = course(passage(range(60, 140)), Foreseeing())
    (ordered,) = (slot for slot, each in enumerate(slots) if each.ordered == 1)
    assert [each.station for each in slots] == [None] * 8 + [0] * (ordered - 4) + [1] * (96 - ordered)
    assert [slot for slot, each in enumerate(slots) if each.interrupted] == [*range(ordered + 4, ordered + 8)]


@pytest.mark.parametrize("stay", [passage(range(60, 63)), passage(range(60, 63), foreseen=False)])
def test_a_blockage_shorter_than_a_handover_is_sat_out(stay):
    assert all(each.ordered is None for each in course(stay, Foreseeing()))


def test_a_new_user_goes_to_the_station_that_will_stay_clear():
    stay = passage(range(15, 140))
    assert compare([stay], SETTINGS, 0.2)["foreseeing"] == {"outage_s": 0, "handovers": 0}
    assert course(stay, Reacting())[8].station == 0


def test_with_no_forecast_it_still_leaves_a_station_that_has_gone():
    for gone_db in (-5.0, np.nan):
        assert course(passage(range(60, 140), gone_db, foreseen=False), Foreseeing())[-1].station == 1


def test_the_oracle_is_the_best_of_all_courses():
    rng = np.random.default_rng(0)
    for slots in (0, 1, 2, 3) * 10:
        out = rng.random((7, 2)) < 0.5
        costs = []
        for stations in product((0, 1), repeat=7):
            changes = np.flatnonzero(np.diff(stations)) + 1
            if (np.diff([*changes, 7]) >= slots).all():
                lost = out[np.arange(7), stations].copy()
                for change in changes:
                    lost[change : change + slots] = True
                costs.append((lost.sum(), len(changes)))
        assert least_outage(out, slots) == min(costs)


@pytest.mark.parametrize("given", [(np.nan, 0.2), (0, -1), (0, np.nan)])
def test_bad_settings_are_refused(given):
    with pytest.raises(InputError):
        HandoverSettings(*given)
