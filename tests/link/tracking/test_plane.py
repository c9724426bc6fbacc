"""The tracker in the plane, on readings made up here."""

import numpy as np
import pytest

from semcom.link.codecs.position.tracking import PlaneTracking

TIME_S = np.arange(400) * 0.1
ROUTE = np.column_stack([100 * np.cos(TIME_S / 8), 60 * np.sin(TIME_S / 8)])


def track(heard, counts=range(400), variance=0.01):
    """Each reading's error in metres, and the tracker's own idea of it."""
    trackers, rows = PlaneTracking(0.1, 1), []
    for count in counts:
        readings = {"run": 1, "burst": count, "posterior": np.array([*heard[count], 1, variance, variance])}
        readings = trackers.push(readings)
        miss = np.hypot(readings["track_x"] - ROUTE[count, 0], readings["track_y"] - ROUTE[count, 1])
        rows.append((miss[0], readings["uncertainty_m"][0]))
    return np.array(rows).T


def noisy(error_m):
    return ROUTE + np.random.default_rng(0).normal(0, error_m, ROUTE.shape)


def test_wild_readings_are_passed_over():
    heard = noisy(0.1)
    heard[[20, 21, 22, 90, 200]] = np.random.default_rng(1).uniform(-128, 128, (5, 2))
    assert track(heard)[0].max() < 1


def test_a_wild_first_reading_is_forgotten_after_two_that_agree():
    heard = noisy(0.1)
    heard[0] = -90, 40
    assert track(heard)[0][2:].max() < 1


def test_it_learns_that_a_senders_gps_is_noisy():
    miss_m, expected_m = track(noisy(1.5))[:, 100:]
    rms_m = np.sqrt(np.mean(miss_m**2))
    assert rms_m < 0.65 * 1.5 * 2**0.5 and np.median(expected_m) == pytest.approx(rms_m, rel=0.4)


def test_it_keeps_its_pace_across_losses():
    counts = [count for count in range(len(ROUTE)) if count % 3 and not 100 < count < 130]
    assert track(noisy(0.1), counts)[0].max() < 0.5


def test_a_lost_burst_of_several_readings_takes_the_time_of_them_all():
    trackers = PlaneTracking(0.1, 1)
    for burst in (0, 1, 2, 3, 5):
        places = ROUTE[10 * burst : 10 * burst + 10]
        readings = {"run": 1, "burst": burst, "posterior": np.c_[places, np.tile([1, 0.01, 0.01], (10, 1))]}
        readings = trackers.push(readings)
    np.testing.assert_allclose(np.c_[readings["track_x"], readings["track_y"]], places, atol=0.5)
