from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import traffic
from semcom.errors import InputError
from semcom.link.sources.drives import drive
from semcom.link.sources.gap_files import read_gaps
from semcom.link.tracker import Tracker
from traffic import rms

DISTANCES_M = np.arange(1.0, 257.0)
ROUNDING_M = 12**-0.5


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def certain(gaps_m, distances_m=DISTANCES_M):
    nearest = np.abs(np.subtract.outer(gaps_m, distances_m)).argmin(1)
    return np.eye(len(distances_m), dtype=np.float32)[nearest]


def settled(gap_m=200):
    tracker = Tracker(DISTANCES_M)
    tracker.push(certain([gap_m] * 50), np.ones(50, int))
    return tracker


@pytest.mark.parametrize("column", ["IVS1", "IVS2", "IVS3", "IVS4"])
def test_measured_platoon(shared_data, rng, column):
    gaps_m = read_gaps(shared_data / "gaps" / "platoon.csv", column).gaps_m + 150
    track_m, _, uncertainty_m, untracked_m = traffic.follow(gaps_m, rng)
    assert rms(track_m - gaps_m) <= 0.35 < 5 < rms(untracked_m - gaps_m)
    assert 0.7 < rms((track_m - gaps_m) / uncertainty_m) < 1.4


@pytest.mark.parametrize("nearest_m", [2, 150, 215])
def test_cut_ins_show_by_the_second_reading(rng, nearest_m):
    gaps_m = traffic.cut_ins(1000, rng, nearest_m)
    errors_m = traffic.errors_after_cut_ins(gaps_m, traffic.follow(gaps_m, rng, lost=0.02)[0])
    assert np.mean(errors_m[:, 1] <= 2) >= 0.99


@pytest.mark.parametrize("lost", [0, 0.5])
def test_gap_speed_and_uncertainty_are_honest(rng, lost):
    gaps_m, closing_m_s = traffic.waves(10_000, rng)
    track_m, speed_m_s, uncertainty_m, _ = traffic.follow(gaps_m, rng, lost)[:, 10:]
    error_m = track_m - gaps_m[10:]
    assert rms(error_m) < 0.8 * ROUNDING_M
    assert 0.85 < rms(error_m / uncertainty_m) < 1.15
    assert rms(speed_m_s - closing_m_s[10:]) < 0.45 < rms(closing_m_s) / 3


def test_uncertainty_covers_the_error_on_a_drive_with_cut_ins(rng):
    gaps_m = drive("follow", 50_000, 150, 256, seed=7)
    track_m, _, uncertainty_m, _ = traffic.follow(gaps_m, rng, lost=0)
    assert 0.93 < np.mean(np.abs(track_m - gaps_m) < 2 * uncertainty_m) < 0.99


def test_emergency_braking_is_followed(rng):
    braking_s = np.maximum(np.arange(100) * 0.1 - 5, 0)
    gaps_m = 220.3 - 4 * braking_s**2
    track_m, speed_m_s, _, _ = traffic.follow(gaps_m, rng, lost=0)
    assert np.abs(track_m - gaps_m)[10:].max() < 1
    lag_s = braking_s - speed_m_s / 8
    assert np.abs(lag_s[braking_s > 2]).max() < 0.3


@pytest.mark.parametrize(("interval_s", "step"), [(0.1, 1), (0.1, 7), (0.02, 1), (1, 1)])
@pytest.mark.parametrize("messages", [64, 256, 4096])
def test_speed_counts_the_time_between_readings(interval_s, step, messages):
    distances_m = np.linspace(1, 256, messages)
    gaps_m = 250 - 4.3 * np.arange(0, 40, interval_s * step)
    track = Tracker(distances_m, interval_s).push(certain(gaps_m, distances_m), np.full(len(gaps_m), step))
    assert track.closing_speed_m_s[len(gaps_m) // 2 :].mean() == pytest.approx(4.3, rel=0.1)


def test_one_doubtful_reading_raises_the_uncertainty_and_a_second_moves_the_track():
    doubtful = certain([150, 150]) + 1e-6 * certain([200, 200])
    track = settled(200).push(doubtful, np.array([1, 1]))
    assert track.track_m == pytest.approx([200, 150], abs=0.3)
    assert track.uncertainty_m[0] > 20 > 1 > track.uncertainty_m[1]


def test_a_clear_reading_moves_the_track_at_once():
    assert settled(30).push(certain([8]), np.array([1])).track_m == pytest.approx([8])


@pytest.mark.parametrize("value", [1 / 256, 0, np.nan, np.inf, -1])
def test_readings_that_say_nothing_let_the_uncertainty_grow(value):
    track = settled(200).push(np.full((30, 256), value), np.ones(30, int))
    assert track.track_m == pytest.approx(200, abs=0.5)
    assert (np.diff(track.uncertainty_m) > 0).all()


@pytest.mark.parametrize("step", [101, 2**63 - 1, 0, -5])
def test_a_long_silence_or_a_restart_leaves_only_the_new_reading(step):
    track = settled(200).push(0.6 * certain([100]) + 0.4 * certain([200]), np.array([step]))
    assert np.ravel(astuple(track)) == pytest.approx([100, 0, (0.4 * 100**2 + 1 / 12) ** 0.5])


@given(st.lists(st.integers(0, 300), max_size=6))
def test_the_result_does_not_depend_on_the_cuts_nor_on_what_came_before_a_reset(cuts):
    rng = np.random.default_rng(0)
    posterior = traffic.posteriors(traffic.cut_ins(12, rng).ravel()[:300], rng)
    steps = rng.choice([1, 1, 1, 2, 30, 10**12], 300)
    steps[0] = 1
    whole, tracker = Tracker(DISTANCES_M).push(posterior, steps), settled()
    tracker.reset()
    parts = map(tracker.push, np.split(posterior, sorted(cuts)), np.split(steps, sorted(cuts)))
    np.testing.assert_array_equal(np.hstack([astuple(part) for part in parts]), astuple(whole))


@given(
    arrays(np.float32, (40, 8), elements=st.floats(0, 1, width=32) | st.floats(width=32)),
    arrays(np.int64, 40, elements=st.integers(-1, 200)),
    st.sampled_from([1e-6, 0.1, 3600]),
    st.sampled_from([0.01, 7, 1e6]),
)
def test_any_input_gives_a_finite_track_in_range(posterior, steps, interval_s, farthest_m):
    track = Tracker(np.linspace(0, farthest_m, 8), interval_s).push(posterior, steps)
    assert np.isfinite(astuple(track)).all()
    assert ((track.track_m >= 0) & (track.track_m <= farthest_m) & (track.uncertainty_m > 0)).all()


def test_refusals():
    with pytest.raises(InputError, match="interval"):
        Tracker(DISTANCES_M, float("nan"))
    with pytest.raises(InputError, match="rise evenly"):
        Tracker(np.array([1.0, 2.0, 4.0]))
    with pytest.raises(InputError, match=r"\(N, 256\)"):
        Tracker(DISTANCES_M).push(np.ones((3, 256)), np.ones(2, int))
