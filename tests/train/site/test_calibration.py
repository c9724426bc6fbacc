"""A drawn street, of which calibration is given only masks, GPS and best beams."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from semcom.beam.array import LinearArray
from semcom.beam.codebook import dft, steered
from semcom.beam.model import BeamConfig
from semcom.beam.sensing.replay import Replay
from semcom.datasets import Dataset, Measurements, write_measurements
from semcom.errors import InputError
from semcom.site.camera import Camera
from semcom.site.pose import FOV, pose_of
from semcom.site.site import Site
from semcom_train.site import aiming
from semcom_train.site.calibration import Unsuited, calibrate
from semcom_train.site.footage import Footage, turned
from semcom_train.site.hints import Hints
from semcom_train.site.judging import Fit, check_plausible, fit_site

HEADING_DEG, LANES_M, SIZES_M = 130, (6.0, 10.0), np.array([[4.4, 1.9, 1.5], [10.5, 2.6, 3.1]])
SIZE = (240, 120)
CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0.1, 1)])


def placed(x, y, z):
    return np.array([*turned(np.array([x, y]), HEADING_DEG), z])


CAMERA = Camera.looking("pole", SIZE, placed(-9, -3, 8), placed(-2, 9, 0), 105)
ARRAY = LinearArray(32, position_m=(0, 0, 4), boresight_deg=HEADING_DEG + 90)
CONFIG = BeamConfig("track", 32, ("position", "masks"), [Camera("pole", SIZE)], ["vehicle"], SIZE)


def filmed(cameras, late_s, gps_late_s=0.0, fisheye=False):
    """Only cars are users. Delays count from the sweeps."""
    rng, planes, samples, times_s = np.random.default_rng(0), [], [], np.arange(0, 60, 0.3)
    starts_m = np.cumsum(rng.uniform(14, 30, (2, 30)), 1) - 40
    kinds, errors_m = rng.random((2, 30)) < 0.25, rng.normal(0, 1, (2, 30, 2))

    def x_m(lane, n, time_s):
        return (8 * time_s - starts_m[lane, n]) * (1 - 2 * lane)

    def mask(camera, time_s):
        image = Image.new("L", (4 * SIZE[0], 4 * SIZE[1]))
        for lane, n in np.ndindex(kinds.shape):
            if abs(x := x_m(lane, n, time_s)) < 60:
                corners = CORNERS * SIZES_M[int(kinds[lane, n])] + (x, LANES_M[lane], 0)
                places = camera.project(np.column_stack([turned(corners[:, :2], HEADING_DEG), corners[:, 2]]))
                if np.isfinite(places).all():
                    outline = places[ConvexHull(places).vertices]
                    outline = through_fisheye(outline) if fisheye else outline
                    ImageDraw.Draw(image).polygon((outline * image.size).ravel().tolist(), 255)
        return np.array(image.reduce(4)) > 127

    for frame, time_s in enumerate(times_s):
        planes.append([mask(camera, time_s - each) for camera, each in zip(cameras, late_s, strict=True)])
        for lane, n in zip(*np.nonzero(~kinds), strict=True):
            if abs(x := x_m(lane, n, time_s)) < 20:
                beam = dft(32).beam_towards(ARRAY, placed(x, LANES_M[lane], SIZES_M[0, 2] + 0.1))
                gps = placed(x_m(lane, n, time_s - gps_late_s), LANES_M[lane], 0)[:2] + errors_m[lane, n]
                samples.append((30 * lane + n, time_s, frame, beam, *gps))
    table = np.array(sorted(samples))
    track, frame, beam = table[:, [0, 2, 3]].T.astype(int)
    live, source = np.ones((len(planes), len(cameras)), bool), np.zeros((len(planes), 2), int)
    return Footage(np.uint8(planes), live, source, frame, track, table[:, 1], table[:, 4:], beam, times_s)


def through_fisheye(outline):
    """An equidistant lens with the pinhole's 105° across. The sides are cut up, so that they bend."""
    places = np.linspace(outline, np.roll(outline, -1, 0), 12, axis=1).reshape(-1, 2)
    half = np.radians(105 / 2)
    tangent = np.hypot(*((places - 0.5) * (2, 1)).T)[:, None] * np.tan(half)
    return 0.5 + (places - 0.5) * np.arctan(tangent) / tangent * np.tan(half) / half


@pytest.fixture(scope="module")
def footage():
    return filmed([CAMERA], [0])


@pytest.fixture(scope="module")
def found(footage):
    return calibrate(footage, CONFIG, Hints())


@pytest.fixture(scope="module")
def site(found):
    return found.site


@pytest.fixture
def unhinted_once(found, monkeypatch):
    """Spares the time of making the same fit without hints in each test."""

    def cached(footage, config, given, *others):
        return calibrate(footage, config, given, *others) if given.shape_the_fit else found

    monkeypatch.setattr("semcom_train.site.judging.calibrate", cached)


@pytest.mark.slow
def test_the_camera_and_the_street_are_found(site):
    assert pose_of(site.cameras[0])[:3] == pytest.approx(CAMERA.position_m, abs=0.6)
    assert pose_of(site.cameras[0])[3:] == pytest.approx(pose_of(CAMERA)[3:], abs=1.5)
    assert site.street_heading_deg == pytest.approx(HEADING_DEG, abs=0.5)
    assert site.street.lane_y_m == pytest.approx(LANES_M, abs=0.4)
    assert site.street.lane_speed_m_s == pytest.approx((8, -8), abs=0.2)
    assert (site.cameras[0].barrel, site.cameras[0].delay_s) == pytest.approx((0, 0), abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(("late_s", "gps_late_s"), [((0.95, 0.55), 0), ((0, 0.1), 0.9)])
def test_a_fisheye_and_every_clock_are_found(late_s, gps_late_s, tmp_path):
    cameras = CAMERA, Camera.looking("mast", SIZE, placed(4, 17, 7), placed(0, 7, 0), 105)
    config = replace(CONFIG, cameras=[Camera(each.name, SIZE) for each in cameras])
    calibrate(filmed(cameras, late_s, gps_late_s, fisheye=True), config, Hints()).site.write(tmp_path / "s")
    site = Site.read(tmp_path / "s")
    assert site.gps_delay_s == pytest.approx(gps_late_s, abs=0.06)
    for found, true, delay_s in zip(site.cameras, cameras, late_s, strict=True):
        assert found.delay_s + site.gps_delay_s == pytest.approx(delay_s, abs=0.02)
        assert found.barrel == pytest.approx(0.37, abs=0.05)  # the division model that fits that lens best
        assert pose_of(found)[FOV] == pytest.approx(105, abs=2)
        assert found.position_m == pytest.approx(true.position_m, abs=1)


@pytest.mark.slow
def test_a_kind_that_is_no_user_is_measured_too(site):
    assert site.street.size_m == pytest.approx(SIZES_M, rel=0.1)


@pytest.mark.slow
def test_beams_point_where_they_do(site):
    towards = np.array([placed(x, 10, 1.6) for x in np.linspace(-15, 15, 50)])
    sines = np.sin(np.radians(np.array(site.beam_deg, float)))
    chosen = np.nanargmin(np.abs(site.array.sine_towards(towards)[:, None] - sines), 1)
    assert np.abs(chosen - dft(32).beam_towards(ARRAY, towards)).max() <= 1


@pytest.mark.parametrize(
    ("order", "least"),
    [(np.arange(16)[::-1], 0.85), (np.fft.fftshift(np.arange(16)), 0.85), (np.arange(16) * 7 % 16, 0.8)],
)
def test_beams_may_have_any_order_and_the_array_may_face_along_the_street(order, least):
    rng, array = np.random.default_rng(1), LinearArray(16, position_m=(0, 0, 5), boresight_deg=20)
    angles_deg = np.linspace(-50, 50, 16)[order]
    points = np.column_stack([rng.uniform(2, 30, 900), rng.choice([-4, 3, 7], 900), np.full(900, 1.6)])
    beam = steered(array, angles_deg).beam_towards(array, points)
    noisy = np.where(rng.random(900) < 0.3, rng.integers(16, size=900), beam)
    fan = aiming.aim(LinearArray(), points, noisy, 16, np.full(4, np.nan))
    sines = np.sin(np.radians(np.array(fan.beam_deg(points, noisy), float)))
    assert np.mean(np.nanargmin(np.abs(fan.array.sine_towards(points)[:, None] - sines), 1) == beam) > least


@pytest.mark.slow
def test_a_recording_that_cannot_tell_says_why(footage):
    rng = np.random.default_rng(0)
    turns = np.exp(1j * rng.uniform(0, 7, 60))[footage.track] * (footage.gps_m @ (1, 1j))
    for change, cause in [
        ({"gps_m": 0 * footage.gps_m}, "users pass only 0 times"),
        ({"gps_m": np.column_stack([turns.real, turns.imag])}, "one straight street"),
        ({"planes": 0 * footage.planes}, "camera pole shows no vehicle"),
        ({"live": ~np.isin(np.arange(len(footage.live)), footage.frame)[:, None]}, "pole has only 0 frames"),
        ({"beam": np.full(len(footage.beam), -1)}, "only 0 of the users' positions have a best beam"),
    ]:
        with pytest.raises(Unsuited, match=cause):
            calibrate(replace(footage, **change), CONFIG, Hints())


def test_frames_in_which_the_user_stands_or_is_far_away_are_not_spent(tmp_path):
    x_m = np.concatenate([np.zeros(20), np.arange(1, 11), np.arange(200, 220)])
    table = Measurements(
        np.zeros(50, int),
        np.arange(50) / 4,
        position_m=np.column_stack([x_m, np.full(50, 7)]),
        beam=np.arange(50) % 32,
        labels={"pole": np.ones((50, 4, 8), np.uint8)},
        classes=("background", "vehicle"),
    )
    write_measurements(tmp_path / "data", table)
    footage = Footage.read(Replay(Dataset(tmp_path / "data"), CONFIG), [0])
    assert footage.gps_m[:, 0].tolist() == list(range(11)) and len(footage.planes) == 11
    assert footage.beam.tolist() == [0, *range(20, 30)]


def hints(tmp_path, stored):
    (tmp_path / "known.json").write_text(json.dumps(stored), encoding="utf-8-sig")
    return Hints.read(tmp_path / "known.json", CONFIG.cameras, 32)


@pytest.mark.slow
def test_hints_are_followed(tmp_path, footage):
    known = {
        "cameras": [{"position_m": [None, None, 8], "FOV_deg": 105}],
        "array": {"position_m": [0, 0, 4], "carrier_hz": 60e9},
        "street": {"wall_y_m": 17, "lane_y_m": LANES_M},
        "street_heading_deg": HEADING_DEG + 180,
    }
    site = fit_site(footage, CONFIG, hints(tmp_path, known)).calibration.site
    assert site.array.position_m[2] == pytest.approx(4, abs=0.1)
    assert (site.array.carrier_hz, site.street.wall_y_m) == (60e9, [17])
    assert site.street_heading_deg == pytest.approx(HEADING_DEG, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("known", "cause"),
    [
        (
            {"cameras": [{"heading_deg": 90 - pose_of(CAMERA)[3]}]},
            "heading_deg of camera pole .* compass bearing",
        ),
        ({"cameras": [{"position_m": [None, None, 26.2]}]}, "height of camera pole is about [78].* not feet"),
        ({"array": {"position_m": [None, None, 13.1]}}, "height of the array is about [34]"),
    ],
)
def test_a_hint_that_the_recording_contradicts_is_refused(tmp_path, footage, unhinted_once, known, cause):
    with pytest.raises(InputError, match=cause):
        fit_site(footage, CONFIG, hints(tmp_path, known))


@pytest.mark.slow
def test_vehicles_in_feet_are_named_as_such_and_a_bus_alone_is_not(tmp_path, site):
    (clause,) = hints(tmp_path, {"street": {"size_m": [14, 5.9, 5]}}).contradicted(site)
    assert "narrowest vehicle" in clause and "not feet" in clause
    assert not hints(tmp_path, {"street": {"size_m": [12, 2.6, 3.2]}}).contradicted(site)


@pytest.mark.slow
def test_the_figure_tells_a_good_fit_from_one_that_misplaces_the_vehicles(found):
    good, seen = Fit.of(found), found.seen
    late = Fit.of(replace(found, seen=replace(seen, x_m=seen.x_m - 0.3 * seen.speed_m_s)))
    assert good.named > 0.8 > 0.6 > good.named_by_gps == late.named_by_gps > late.named
    assert "poor" in str(late) and "poor" not in str(good)


@pytest.mark.slow
def test_an_implausible_site_is_refused_unless_a_hint_states_it(tmp_path, found, site):
    check_plausible(found, Hints())
    street = replace(site.street, size_m=site.street.size_m * (1, 0.6 / site.street.size_m[0, 1], 1))
    odd = replace(found, site=replace(site, street=street, array=replace(site.array, position_m=(0, 0, 13))))
    with pytest.raises(Unsuited, match=r"vehicle 0\.6 m wide.* and the array 13\.0 m up"):
        check_plausible(odd, Hints())
    check_plausible(
        odd, hints(tmp_path, {"array": {"position_m": [0, 0, 13]}, "street": {"size_m": [4, 0.6, 2]}})
    )


def test_an_array_is_found_where_the_origin_is_not_its_foot():
    rng, array = np.random.default_rng(0), LinearArray(64, position_m=(0, -5, 4), boresight_deg=90)
    points = np.column_stack([rng.uniform(-20, 20, 600), rng.choice([15, 22], 600), np.full(600, 1.6)])
    beam = dft(64).beam_towards(array, points)
    fan = aiming.aim(LinearArray(), points, beam, 64, np.full(4, np.nan), astray=True)
    assert fan.array.position_m == pytest.approx(array.position_m, abs=1)


@pytest.mark.slow
def test_a_site_file_reads_back_and_serves_as_hints(tmp_path, site):
    site.write(path := tmp_path / "site.json")
    assert json.loads(path.read_text())["cameras"][0]["fov_deg"] == pytest.approx(105, abs=1.5)
    assert np.allclose(Site.read(path).cameras[0].projection, site.cameras[0].projection, atol=1e-3)
    assert Site.read(path).beam_deg == Hints.read(path, CONFIG.cameras, 32).beam_deg == site.beam_deg


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ([], "must be in braces"),
        ({"camera": []}, "has no 'camera'"),
        ({"cameras": [{"name": "mast"}]}, "one of pole"),
        ({"cameras": [{"fov_deg": 400}]}, "fov_deg"),
        ({"array": {"position_m": [1, None, 3]}}, "both x and y"),
        ({"cameras": [{"barrel": 2}]}, "barrel"),
        ({"array": {"position_m": 3}}, r"\[x, y, z\]"),
        ({"beam_deg": [0, 1]}, "each of 32 beams"),
        ({"street": {"lane_y_m": [7, 3]}}, "rising"),
        ({"street": {"size_m": [4, 2]}}, "length, width, height"),
    ],
)
def test_a_bad_hint_is_refused_by_its_cause(tmp_path, stored, cause):
    with pytest.raises(InputError, match=cause):
        hints(tmp_path, stored)
