"""Cameras and positions that are late, and lenses that bend, on a drawn street."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from semcom.beam.array import LinearArray
from semcom.beam.instant import Instant
from semcom.beam.methods.scene.clocks import Clocks
from semcom.beam.methods.scene.delays import DelayWatch
from semcom.beam.methods.scene.method import PLACE_SCALE_M, interpreter_for
from semcom.beam.model import BeamConfig
from semcom.site import lens
from semcom.site.camera import Camera
from semcom.site.site import Site
from semcom.site.street import StreetLayout

SIZE, CAR_M, STEP_S = (240, 120), (4, 1.8, 1.5), 0.1
HULL = [(up * 1.5, -2, 2, 0.9) for up in (0, 0.3, 0.6, 1)]
STREET = StreetLayout([4, 8], [8, -8], [CAR_M], [HULL], (-30, 30), [], [0.1], [1])
CAMERAS = (
    Camera.looking("near", SIZE, (1, -3, 7), (1, 6, 0), 120),
    Camera.looking("far", SIZE, (-2, 15, 7), (0, 6, 0), 120),
)


def site_with(delays_s=(0, 0), gps_delay_s=0.0, barrel=0.0):
    cameras = [replace(c, delay_s=d, barrel=barrel) for c, d in zip(CAMERAS, delays_s, strict=True)]
    return Site(tuple(cameras), LinearArray(position_m=(0, 0, 3)), STREET, gps_delay_s=gps_delay_s)


def cars_m(time_s):
    return np.array([(-12 + 7 * time_s, 4), (14 - 9 * time_s, 8)])


def mask(camera, time_s):
    """Each pixel's ray, by the division model written out, against the outline of each car."""
    from_centre = np.mgrid[:120, :240][::-1].reshape(2, -1).T + 0.5 - np.array(SIZE) / 2
    squared = (from_centre**2).sum(1, keepdims=True) / (120**2 + 60**2)
    places = 0.5 + from_centre / SIZE * (1 - 0.8 * camera.barrel) / (1 - camera.barrel * squared)
    plane = np.zeros(len(places), bool)
    for x, y in cars_m(time_s):
        corners = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * CAR_M + (x, y, 0)
        sides = ConvexHull(replace(camera, barrel=0).project(corners)).equations
        plane |= (places @ sides[:, :2].T + sides[:, 2] <= 0).all(1)
    return plane.reshape(1, 120, 240)


@pytest.mark.parametrize(
    ("delays_s", "gps_delay_s", "barrel"),
    [((0, 0), 0, 0.4), ((0.3, 0.3), 0, 0), ((0.05, 0.5), 0, -0.1), ((-0.6, -0.4), 0.6, 0.3)],
)
def test_users_are_placed_where_they_are_at_the_sweep(delays_s, gps_delay_s, barrel):
    site = site_with(delays_s, gps_delay_s, barrel)
    interpreter = interpreter_for(BeamConfig("scene", 8, ("position", "masks"), (), ["car"], SIZE, site=site))
    for time_s in np.arange(0, 2, STEP_S):
        masks = [mask(each, time_s - each.delay_s - gps_delay_s) for each in site.cameras]
        reported_m = np.c_[cars_m(time_s - gps_delay_s) + 0.8, [np.nan] * 2]
        inputs = interpreter.step(Instant(time_s, "ab", reported_m, masks, [time_s] * 2))
    assert inputs["user"][:, :2] * PLACE_SCALE_M == pytest.approx(cars_m(time_s), abs=0.15)


def test_a_frame_that_waits_for_a_later_camera_outlives_the_array_that_brought_it():
    clocks, reused = Clocks(site_with((0, 0.3))), np.zeros((2, 1, 1, 5), bool)
    for frame in range(5):
        reused[:] = np.arange(5) == frame
        time_s = frame * STEP_S
        aligned = clocks.aligned(Instant(time_s, [], masks=list(reused)), [time_s] * 2)
    assert [each.argmax() for each in aligned.masks] == [1, 4]


@given(st.floats(*lens.BARREL_RANGE), st.floats(0.5, 3), st.floats(0, 1), st.floats(0, 1))
def test_bending_undoes_straightening_and_the_sides_stay(barrel, aspect, u, v):
    places = np.array([(u, v), (0, 0.5)])
    straight = lens.straightened(places, barrel, aspect)
    assert lens.bent(straight, barrel, aspect) == pytest.approx(places, abs=1e-9)
    assert straight[1] == pytest.approx((0, 0.5))


def followed(changes_s, from_s, seconds=50, seed=0):
    """The watch's changes, for a car about every 2 s each way and a GPS error that drifts by 1 m."""
    rng, watch, found = np.random.default_rng(seed), DelayWatch(site_with()), []
    passes_s, way = np.arange(-2, seconds + 2) + rng.random(seconds + 4), np.resize([1, -1], seconds + 4)
    errors_m, kept = rng.normal(size=(len(way), 2)), np.exp(-STEP_S / 10)

    def places_m(time_s):
        return np.column_stack([8 * way * (time_s - passes_s), 6 - 2 * way])

    def alone(camera):
        vehicles = np.zeros((len(way), 6))
        vehicles[:, :2] = places_m(time_s - late_s[camera])
        return vehicles[rng.random(len(way)) < 0.8]

    for time_s in np.arange(0, seconds, STEP_S):
        late_s = np.array(changes_s) * (time_s >= from_s)
        errors_m = kept * errors_m + np.sqrt(1 - kept**2) * rng.normal(size=errors_m.shape)
        users = np.flatnonzero(np.abs(time_s - passes_s) < 3)
        reported_m = np.c_[places_m(time_s) + errors_m, 0 * way][users]
        together = time_s - watch.changes_s[0], alone(0)
        watch.see(time_s, users.tolist(), reported_m, together, [time_s] * 2, alone)
        found.append(watch.changes_s)
    return np.array(found)


@pytest.mark.parametrize("changes_s", [(0.2, 0.2), (0, 0.3), (-0.4, -0.4), (0.9, 0.9)])
def test_a_delay_that_jumps_is_followed_within_seconds(changes_s):
    found = np.median([followed(changes_s, from_s=10, seconds=18, seed=seed) for seed in range(5)], 0)
    assert not found[:100].any()
    assert np.abs(found[130:] - changes_s).max() < 0.04 + 0.05 * max(np.abs(changes_s))  # speeds err too


def test_a_delay_that_differs_from_the_start_is_found():
    assert followed((0.2, 0.2), from_s=0)[-1] == pytest.approx((0.2, 0.2), abs=0.07)


def lone_passes(ways, biases_m, late_s):
    """The watch's change at the end of each pass of one user, whose GPS is good but for a bias."""
    watch, found = DelayWatch(replace(site_with(), street=replace(STREET, gps_error_m=[0.3]))), []
    for way, bias_m in zip(ways, biases_m, strict=True):
        watch.reset()
        for time_s in np.arange(0, 6, STEP_S):
            x, y = 5 * way * (time_s - 3), 6 - 2 * way
            together = time_s - watch.changes_s[0], np.array([[x - 5 * way * late_s, y, 0, way, 0, 0]])
            watch.see(time_s, ["car"], np.array([[x + bias_m, y, 0]]), together, [time_s, None], None)
        found.append(watch.changes_s[0])
    return found


@pytest.mark.parametrize("ways", [(1, -1, 1, -1, 1), (1, -1, 1, 1, 1), (1, 1, 1, 1)])
def test_a_gps_that_is_metres_off_for_some_passes_is_no_delay(ways):
    assert not any(lone_passes(ways, [0, 0, 4, 4, 4][: len(ways)], late_s=0))


@pytest.mark.parametrize("ways", [(1, -1), (1, 1, 1)])
def test_a_lone_user_shows_a_delay_by_passing_both_ways_or_three_times(ways):
    assert lone_passes(ways, [0] * len(ways), late_s=0.5)[-1] == pytest.approx(0.5, abs=0.05)


def test_cameras_that_seem_to_see_the_future_mean_a_late_gps():
    clocks = Clocks(site_with((0.1, 0.3)))
    clocks.shift(np.array([-0.4, -0.4]))
    assert (*clocks.delays_s, clocks.gps_delay_s) == pytest.approx((-0.3, -0.1, 0.3))
