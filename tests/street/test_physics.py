"""The tracer and the cameras on streets small enough to work out by hand."""

import numpy as np
import pytest

pytest.importorskip("sumo")

from semcom.beam.rates import beam_rates, channel
from semcom_street import aiming, blockage, scenery, solids
from semcom_street.cameras import Renderer
from semcom_street.description import describe
from semcom_street.engines import rt
from semcom_street.filming import Film
from semcom_street.movers import HULLS, SIZES
from semcom_street.settings import Settings
from semcom_street.surfaces import CLASSES
from semcom_street.tracer import MECHANISMS, Tracer
from semcom_street.traffic import Movement

SETTINGS = Settings()
ABOUT = describe(SETTINGS, 0)
C = 299_792_458
WAVELENGTH = C / 28e9
ARRAY = np.array([0, 0, 3])
NOTHING = np.empty((0, 8, 3))
USERS = np.array([(x, y, 1.65) for x in (-24, -9.5, 0.4, 17) for y in (3.75, 14.25)])


@pytest.fixture(scope="module")
def tracer():
    return Tracer(SETTINGS)


def trace(tracer, users, vehicles=NOTHING, masonry=NOTHING):
    tracer.place("vehicles", vehicles)
    tracer.place("masonry", masonry)
    return tracer.trace(users)


def rates(paths):
    return beam_rates(paths, ABOUT.array, ABOUT.codebook, ABOUT.link)


def test_a_free_path_obeys_friis(tracer):
    paths = trace(tracer, USERS).paths
    distance = np.linalg.norm(USERS - ARRAY, axis=1)
    assert np.abs(paths.gain[:, 0]) == pytest.approx(WAVELENGTH / (4 * np.pi * distance), rel=1e-4)
    assert paths.delay_s[:, 0] == pytest.approx(distance / C, rel=1e-6)
    assert np.abs(np.angle(paths.gain[:, 0] * np.exp(2j * np.pi * distance / WAVELENGTH))).max() < 0.01


def test_the_road_reflects_as_fresnel_says(tracer):
    traced = trace(tracer, USERS)
    distance = np.linalg.norm(USERS * (1, 1, -1) - ARRAY, axis=1)
    sine = (3 + 1.65) / distance
    permittivity = 4.83 - 17.98j * 0.0108 * 28**1.3969 / 28  # ITU-R P.2040, asphalt concrete
    root = np.sqrt(permittivity - 1 + sine**2)
    fresnel = np.abs((permittivity * sine - root) / (permittivity * sine + root))
    expected = fresnel * WAVELENGTH / (4 * np.pi * distance)
    assert np.abs(traced.paths.gain[:, 1]) == pytest.approx(expected, rel=0.02)
    assert np.abs(traced.vertices_m[:, 1, 0, 2]).max() < 1e-3


def test_the_snr_is_20_db_at_30_m(tracer):
    direct = trace(tracer, np.vstack([(0, 30, 3), USERS[1:]])).paths[0][:1]
    assert 10 * np.log10(rates(direct).snr.max()) == pytest.approx(20, abs=0.01)


def test_the_best_beam_points_at_a_clear_user(tracer):
    towards = (USERS - ARRAY) / np.linalg.norm(USERS - ARRAY, axis=1, keepdims=True)
    off_by = rates(trace(tracer, USERS).paths).best - (32 + 32 * towards[:, 0])
    assert np.abs((off_by + 32) % 64 - 32).max() < 0.6


def test_nothing_leaves_the_back_of_the_array(tracer):
    wall = solids.box((-50, 50), (-3, -2), (0, 20))[None]
    paths = trace(tracer, USERS, masonry=wall).paths
    assert (np.sin(paths.azimuth_rad[paths.gain != 0]) > 0).all()


def test_our_array_response_is_sionnas(tracer):
    """Sionna's public solver, with its own 64 elements, gives the channel that we build from the paths."""
    bus = solids.placed(HULLS["bus"], (2, 10.75, 0.1))
    ours = trace(tracer, USERS, bus, solids.box((-30, 30), (20, 30), (0, 20))[None]).paths
    scene = tracer.scene
    scene.tx_array = rt.PlanarArray(num_rows=1, num_cols=64, pattern="iso", polarization="V")
    scene.rx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
    scene.add(rt.Transmitter("array", position=[0, 0, 3], orientation=[np.pi / 2, 0, 0]))
    scene.add([rt.Receiver(f"user-{n}", position=user.tolist()) for n, user in enumerate(USERS)])
    with aiming.aimed(SETTINGS.radio.rays, 1):
        theirs = rt.PathSolver(deterministic=True)(
            scene, samples_per_src=SETTINGS.radio.rays, seed=0, **MECHANISMS
        )
    gains, _ = theirs.cir(normalize_delays=False, out_type="numpy")
    gains = gains[:, 0, 0, ::-1, :, 0]  # facing +y, Sionna counts its elements along -x
    kept = np.abs(gains[:, :1]) >= 0.999 * np.abs(ours.gain[:, -1, None, None])
    expected = (gains * kept).sum(-1)
    error = np.linalg.norm(channel(ours, ABOUT.array, 0)[:, 0] - expected, axis=1)
    assert (error < 0.02 * np.linalg.norm(expected, axis=1)).all()
    assert ((ours.gain != 0).sum(1) > 3).all()


def test_diffraction_halves_the_field_at_a_shadows_edge_and_fades_within(tracer):
    roof_edge = (0, 7.25 + 2.61 / 2, 2.47)
    boundary_m = 3 - (3 - 2.47) * 10.75 / roof_edge[1]
    users = np.array([(0, 10.75, boundary_m - depth) for depth in np.geomspace(0.001, 0.7, 8)])
    traced = trace(tracer, users, solids.placed(HULLS["van"], (0, 7.25, 0)))
    free = WAVELENGTH / (4 * np.pi * np.linalg.norm(users - ARRAY, axis=1))
    loss_db = 20 * np.log10(free / np.abs(traced.paths.gain[:, 0]))
    assert loss_db[0] == pytest.approx(6, abs=1.5)
    assert (np.diff(loss_db) > 0).all() and loss_db[-1] > 25
    assert np.abs(traced.vertices_m[:, 0, 0] - roof_edge).max() < 0.01


def test_a_passing_bus_blocks_while_it_is_in_line():
    bus_x = np.linspace(-12, 12, 100)
    poses = np.array([[(0, 14.25, np.pi), (x, 7.25, 0)] for x in bus_x])
    blocked = blockage.blocked(SETTINGS, Movement(("car", "bus"), poses))
    assert (blocked[:, 0] == (np.abs(bus_x) < 11.08 / 2)).all()


@pytest.fixture(scope="module")
def renderer():
    return Renderer(SETTINGS)


@pytest.mark.parametrize(
    ("kind", "pose"), [("car", (5, 7.25, 0)), ("van", (-9, 10.75, 3)), ("bus", (2, 7.25, 0.1))]
)
def test_a_vehicles_pixels_are_where_it_projects(renderer, kind, pose):
    rng = np.random.default_rng(1)
    street = scenery.draw(SETTINGS, rng).surfaces
    shot = Film(renderer, street, Movement((kind,), np.array([[pose]])), rng).shoot(0)
    corners = solids.placed(HULLS[kind], pose).reshape(-1, 3)
    length, width, _ = SIZES[kind]
    wheels = solids.placed(solids.box((-0.4 * length, 0.4 * length), (-width / 2, width / 2), (0, 0)), pose)
    for number, camera in enumerate(ABOUT.cameras):
        places = camera.project(np.vstack([corners, wheels]))
        expected = np.hstack([places.min(0), places.max(0)])
        assert np.abs((shot.boxes(np.array([0]))[0, number] - expected) * (320, 160, 320, 160)).max() < 1.5
        assert ((shot.labels[number] == CLASSES.index("vehicle")) == (shot.instances[number] == 1)).all()
