from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from semcom.beam.array import LinearArray
from semcom.beam.instant import Instant
from semcom.beam.methods.scene import obstacles, rays
from semcom.beam.methods.scene import vehicles as traffic
from semcom.beam.methods.scene.finders import SilhouetteFinder
from semcom.beam.methods.scene.matching import Matcher
from semcom.beam.methods.scene.mirrors import faces, images
from semcom.datasets import Camera
from semcom.site.site import Site
from semcom.site.street import StreetLayout

SIZES = [(4, 1.8, 1.5), (10, 2.6, 3.3)]
HULLS = [[(up * h, -l / 2, l / 2, w / 2) for up in (0, 0.3, 0.6, 1)] for l, w, h in SIZES]  # noqa: E741
STREET = StreetLayout([4, 7.5, 11], [8, 8, -8], SIZES, HULLS, (-30, 30), [18], [0.1], [1])
CAMERAS = (
    Camera.looking("near", (240, 120), (1, -2, 6), (2, 8, 0), 120),
    Camera.looking("far", (240, 120), (-3, 17, 6), (0, 7, 0), 120),
)
FINDER = SilhouetteFinder(Site(CAMERAS, LinearArray(), STREET), (240, 120))
STATION = (0.0, 0.0, 3.0)
#: x, y, kind and speed
VEHICLES = np.array([(-7.13, 4, 1, 6), (-5.4, 7.5, 0, 9), (4.77, 7.5, 0, 4), (6.31, 11, 0, -11)])


def masks(vehicles):
    """Each pixel's centre, tested against the convex hull of each box's corners."""
    pixels = (np.mgrid[:120, :240][::-1].reshape(2, -1).T + 0.5) / (240, 120)
    planes = np.zeros((2, len(pixels)), bool)
    for (plane, camera), (x, y, kind, _) in product(zip(planes, CAMERAS, strict=True), vehicles):
        corners = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * SIZES[int(kind)] + (x, y, 0)
        sides = ConvexHull(camera.project(corners)).equations
        plane |= (pixels @ sides[:, :2].T + sides[:, 2] <= 0).all(1)
    return Instant(0, [], masks=list(planes.reshape(2, 1, 120, 240)))


def later(time_s):
    return VEHICLES + time_s * VEHICLES[:, 3:] * (1, 0, 0, 0)


def in_order(vehicles):
    return vehicles[np.lexsort((vehicles[:, 0], vehicles[:, 1]))]


def box(x0, x1, y0, y1, top, speed=0.0):
    row = np.zeros(14)
    row[:5], row[obstacles.SPEED] = (x0, x1, y0, y1, top), speed
    return row


@pytest.mark.parametrize("step_s", [0.05, 0.3])
def test_overlapping_vehicles_are_placed_and_timed_at_any_frame_rate(step_s):
    seen = traffic.VehicleFilter(STREET, FINDER)
    for time_s in np.arange(0, 0.91, step_s):
        seen.see(time_s, masks(later(time_s)))
    found = in_order(seen.at(0.9))
    assert found[:, :3] == pytest.approx(later(0.9)[:, :3], abs=0.1)
    assert found[:, traffic.SPEED] == pytest.approx(VEHICLES[:, 3], abs=0.4)


def test_a_vehicle_that_leaves_the_masks_is_dropped_and_all_are_once_the_cameras_stop():
    seen = traffic.VehicleFilter(STREET, FINDER)
    seen.see(0, masks(VEHICLES))
    seen.see(0.05, masks(later(0.05)[:3]))
    assert (len(seen.at(0.05)), len(seen.at(5))) == (3, 0)


def test_masks_correct_a_position_and_a_user_with_no_vehicle_keeps_its_own():
    seen = traffic.VehicleFilter(STREET, FINDER)
    seen.see(0, masks(VEHICLES))
    reported = np.array([(-6.6, 5.6, 1.6), (-6.6, 5.6, 3.4), (25, 11.4, 1.6)])
    matches = Matcher(STREET).step(0, "abc", reported, seen.at(0))
    assert matches.own[:, :2] == pytest.approx(np.array([(-5.4, 7.5), (-7.13, 4), (25, 11)]), abs=0.15)
    assert (matches.vehicle >= 0).tolist() == [True, True, False]


@pytest.mark.parametrize("told_m", [np.nan, 0, 1.6, 520])
def test_an_antenna_stands_on_the_vehicle_that_is_seen_whatever_height_all_users_report(told_m):
    seen, matcher = traffic.VehicleFilter(STREET, FINDER), Matcher(STREET)
    for time_s in np.arange(0, 0.51, 0.1):
        seen.see(time_s, masks(later(time_s)[[0, 3]]))
        reported = np.c_[later(time_s)[[0, 3], :2] + 0.7, [told_m] * 2]
        matches = matcher.step(time_s, "ab", reported, seen.at(time_s))
    assert matches.height_m == pytest.approx([3.4, 1.6])


@given(st.tuples(st.floats(-15, 15), st.floats(1, 15), st.floats(0.5, 4)), st.floats(-8, 8))
def test_a_ray_is_cut_where_points_along_it_lie_in_the_box(end, x):
    gap = obstacles.miss(box(x, x + 5, 3, 6, 2.5)[None], 0, STATION, end)
    points = np.linspace(STATION, end, 4000)

    def inside(grown):
        return (
            ((points > np.array([x, 3, 0]) - grown) & (points < np.array([x + 5, 6, 2.5]) + grown))
            .all(1)
            .any()
        )

    assert inside(0.01) if gap < 0 else not inside(-0.01)


def test_a_blocked_user_is_offered_the_mirror_paths_and_no_others():
    boxes = np.array([box(1, 4, 3, 5, 3.3), box(-12, 1.5, 13, 15, 3.3)])
    mirrors = faces(boxes, np.array([18.0]), 4.0)
    paths = rays.propose(
        boxes, mirrors, images(mirrors, STATION, 3), (2.0, 7.0, 1.6), (0.0, 1.0, 0.0), 0.01, 30
    )
    assert paths[0, rays.CLEARANCE] == pytest.approx(1 - 2 * 5 / 7)
    specular = paths[
        (paths[:, rays.REFLECTIONS] == 1) & (paths[:, rays.UPRIGHT_EDGE : rays.DOUBT] == 0).all(1)
    ]
    (path,) = specular[specular[:, rays.CLEARANCE] > 0]
    assert LinearArray(position_m=STATION).sine_towards(path[:3]) == pytest.approx(
        2 / np.linalg.norm([2, 19, 1.4])
    )


def test_the_forecast_is_blocked_while_a_bus_crosses_the_path():
    boxes = np.array([box(-1, 1, 9, 11, 1.5), box(-15, -5, 3, 5, 3.3, speed=10)])
    ahead_s = np.arange(0.05, 2, 0.1)
    blocked = obstacles.forecast(boxes, 0, 1.6, STATION, ahead_s)[:, 0] < 0
    assert (blocked == ((ahead_s > 0.5) & (ahead_s < 1.5))).all()
