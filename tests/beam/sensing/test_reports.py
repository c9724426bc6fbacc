"""Features and powers in live messages and in tables, with or without a position."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semcom.beam.model import BeamConfig
from semcom.beam.sensing.joiner import Joiner
from semcom.beam.sensing.observations import Tick
from semcom.beam.sensing.positions import Recorded, open_positions
from semcom.beam.sensing.reports import in_message
from semcom.errors import InputError
from semcom.positions.fixes import parse_message

CONFIG = BeamConfig("track", 8, ("powers", "features"), features=2, set_b=(5, 1))
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2)


def feed_of(*messages):
    return Recorded(parse_message(each, None, in_message(each)) for each in messages)


def test_a_users_reports_are_joined_and_age_sooner_than_its_position():
    feed = feed_of(
        {"time_s": 0, "user": "a", "x": 1, "y": 2},
        {"time_s": 0, "user": "a", "features": [3, None]},
        {"time_s": 0, "user": "b", "powers": [4.0, 5.0]},
    )
    np.testing.assert_equal(feed.at(0.1), {"a": (1, 2, np.nan), "b": (np.nan,) * 3})
    expected = {"features": [[3, np.nan], [np.nan] * 2], "powers": [[np.nan] * 2, [4, 5]]}
    np.testing.assert_equal(feed.reports.of(["a", "b"]), expected)
    assert list(feed.at(0.3)) == ["a"] and feed.reports.of(["a"]) == {}


def test_one_users_wrong_count_costs_the_others_nothing():
    feed = feed_of(*({"time_s": 0, "user": n, "features": [n] * count} for n, count in enumerate((3, 1, 1))))
    np.testing.assert_equal(feed.reports.of(list(feed.at(0)))["features"], [[np.nan], [1], [2]])
    assert feed.refused == 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["features", "powers"]), st.recursive(VALUES, st.lists, max_leaves=4)))
def test_any_message_gives_rows_of_numbers_or_is_refused(message):
    try:
        sensed = in_message(message)
    except InputError:
        return
    assert all(values.shape == (len(message[key]),) for key, values in sensed.items())


def test_a_table_needs_no_position_and_gives_no_power_outside_set_b(tmp_path):
    (tmp_path / "t.csv").write_text("feature_0,feature_1,power_1,power_2,power_5\n1,2,0.3,0.9,0.4\n")
    feed = open_positions(tmp_path / "t.csv", config=CONFIG)
    sensed = feed.reports.of(list(feed.at(0)))
    assert sensed["features"].tolist() == [[1, 2]]
    assert np.nan_to_num(sensed["powers"]).tolist() == [[0, 0.3, 0, 0, 0, 0.4, 0, 0]]


def test_a_tick_needs_no_position_and_must_fit_the_model():
    joiner, said = Joiner(CONFIG), []
    joiner.warn = said.append
    joiner.put_tick(Tick.parse({"time_s": 0, "users": ["a", "b"], "features": [1, 2, 3, 4]}))
    (instant,) = joiner.take()
    assert instant.features.tolist() == [[1, 2], [3, 4]] and np.isnan(instant.position_m).all()
    assert len(said) == 1 and "the model reads powers" in said[0]
    with pytest.raises(InputError, match="powers of 8 beams, or those of the 2 of Set B"):
        joiner.put_tick(Tick.parse({"time_s": 0, "users": ["a"], "powers": [1, 2, 3]}))
