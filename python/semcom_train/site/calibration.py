"""From a recording to a site, step by step. docs/own-site.md has the method and its figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray, IntArray
from semcom.beam.array import LinearArray
from semcom.beam.model import BeamConfig
from semcom.site.camera import MAX_DELAY_S, Camera
from semcom.site.pose import posed
from semcom.site.site import Site
from semcom.site.street import MAX_REACH_M, StreetLayout
from semcom_train.site import aiming, echoes, edges, lanes, locating, shapes, sighting, timing
from semcom_train.site.adjustment import adjust, contacts, in_street, misfit
from semcom_train.site.footage import GAP_S, Footage, turned
from semcom_train.site.hints import ALONG, Hints
from semcom_train.site.views import Geometry, Sightings, Views

MIN_TRACKS = 12
MIN_SHARE_ALONG = 0.6
MIN_SHARE_DIRECT = 0.2
#: The most samples of users, and the most frames, that one round of adjustment takes.
SAMPLES = 900
FRAMES = 120
#: The most frames in which vehicles are found after the last round, for the array's fit.
LAST_FRAMES = 600
#: How far an outline may be from its mask's edge in each round, in pixels of a mask 320 wide.
USER_REACHES = ((14, 10), (10, 7), (6, 4))
REACHES = (4, 3)
ROUNDS = 3
#: The share by which the misfit must grow without a kind of vehicle, for it to be kept.
MIN_MISFIT_RISE = 0.1
BEYOND_USERS_M = 20.0
ACROSS_STEP_M = 0.5
ANTENNA_M = 0.1
FIRST_GPS_ERROR_M = 1.2


class Unsuited(Exception):
    """The recording does not tell the site. The message says why."""


@dataclass(frozen=True, eq=False)
class Calibration:
    site: Site
    footage: Footage
    seen: Sightings
    views: Views
    edge_error_pixels: float  # the median, from outlines to their masks' edges


def calibrate(
    footage: Footage, config: BeamConfig, hints: Hints, seed: int = 0, elements: int | None = None
) -> Calibration:
    """Finds the cameras' poses, lenses and delays, the street and the array, or raises `Unsuited`."""
    rng = np.random.default_rng(seed)
    tracks = lanes.moving_tracks(footage)
    _check(footage, tracks, config.cameras)
    heading_deg = _heading_deg(footage, tracks, hints)
    pose_hints = hints.poses(config.cameras)
    steps = len(pose_hints) + len(USER_REACHES) + ROUNDS
    with tqdm(desc="calibrating", total=steps, leave=False, disable=None) as progress:
        geometry = _locate_cameras(footage, config.cameras, heading_deg, hints, rng, progress)
        tracks = _draw_tracks(tracks, rng)
        for reaches in USER_REACHES:
            users = sighting.find_users(footage, geometry, tracks)
            geometry, users = _adjust_rounds(footage, geometry, users, pose_hints, reaches)
            progress.update()
        geometry, seen, speed_m_s, span_m = _fit_all_vehicles(
            footage, geometry, users, tracks, hints, pose_hints, progress
        )
    street = StreetLayout(
        lane_y_m=seen.line_y_m,
        lane_speed_m_s=speed_m_s,
        size_m=geometry.shapes[:, :3],
        hull_m=shapes.hulls(geometry.shapes),
        span_m=span_m,
        wall_y_m=np.zeros(0),
        antenna_m=hints.street.get("antenna_m", np.array([ANTENNA_M])),
        gps_error_m=hints.street.get("gps_error_m", np.array([geometry.gps_error_m])),
    )
    array = LinearArray(**{"elements": elements or min(config.beams, 1024), **hints.radio})
    street, array, beam_deg, gps_delay_s = _fit_array(
        footage, street, seen, array, config.beams, hints, geometry.heading_deg
    )
    poses = in_street(geometry.poses, -geometry.heading_deg)
    cameras = zip(config.cameras, poses, geometry.delays_s.round(3).tolist(), strict=True)
    site = Site(
        cameras=tuple(replace(posed(camera, pose), delay_s=delay_s) for camera, pose, delay_s in cameras),
        array=array,
        street=StreetLayout(**street.to_json()),  # rounded as its file will be
        street_heading_deg=round(geometry.heading_deg, 3),
        beam_deg=beam_deg,
        gps_delay_s=round(gps_delay_s, 3),
    )
    views = Views(footage, geometry)
    gaps = contacts(views, seen, REACHES[0])[:, edges.GAP]
    return Calibration(site, footage, seen, views, float(np.median(np.abs(gaps))))


def _draw_tracks(tracks: list[IntArray], rng: np.random.Generator) -> list[IntArray]:
    """A random choice with up to `SAMPLES` samples together, in their own order."""
    order = rng.permutation(len(tracks))
    samples_so_far = np.cumsum([len(tracks[number]) for number in order])
    return [tracks[number] for number in np.sort(order[samples_so_far <= SAMPLES])]


def _check(footage: Footage, tracks: list[IntArray], cameras: Sequence[Camera]) -> None:
    if len(tracks) < MIN_TRACKS:
        raise Unsuited(
            f"users pass only {len(tracks)} times, and calibration needs {MIN_TRACKS}, "
            f"within {MAX_REACH_M:g} m of the array and with a position every {GAP_S} s or less"
        )
    served = (footage.beam >= 0).sum()
    if served < MIN_TRACKS:
        raise Unsuited(f"only {served} of the users' positions have a best beam")
    for camera, occupancy, live in zip(
        cameras, footage.occupancy, footage.live[footage.frame].T, strict=True
    ):
        if live.sum() < MIN_TRACKS:
            raise Unsuited(f"camera {camera.name} has only {live.sum()} frames while users pass")
        if not (occupancy * (1 - occupancy)).any():
            raise Unsuited(f"camera {camera.name} shows no vehicle that moves")


def _heading_deg(footage: Footage, tracks: list[IntArray], hints: Hints) -> float:
    """A hint may name either way along the street, unless other hints are in the frame that it gives."""
    heading_deg, along = lanes.heading(footage, tracks)
    if along < MIN_SHARE_ALONG:
        raise Unsuited(f"only {along:.0%} of the users' tracks run along one straight street")
    if hints.heading_deg is None:
        return heading_deg
    off = np.radians(hints.heading_deg - heading_deg)
    backwards = bool(np.cos(off) < 0)
    if abs(np.sin(off)) > lanes.MAX_SINE_APART or (backwards and hints.street.keys() & ALONG):
        raise Unsuited(f"street_heading_deg should be about {heading_deg:.0f}, with the lanes to its left")
    return (hints.heading_deg + 180) % 360 if backwards else hints.heading_deg


def _locate_cameras(
    footage: Footage,
    cameras: Sequence[Camera],
    heading_deg: float,
    hints: Hints,
    rng: np.random.Generator,
    progress: tqdm,
) -> Geometry:
    """The first geometry, from each camera's own search."""
    aspects, found = np.array([camera.aspect for camera in cameras]), []
    for camera, hint in enumerate(in_street(hints.poses(cameras), heading_deg)):
        found.append(locating.locate(footage.turned(heading_deg), camera, aspects[camera], hint, rng))
        progress.update()
    prior = shapes.sized(hints.street["size_m"]) if "size_m" in hints.street else shapes.TYPICAL
    error_m = hints.street.get("gps_error_m", [FIRST_GPS_ERROR_M])[0]
    poses, delays_s = map(np.array, zip(*found, strict=True))
    return Geometry(poses, delays_s, aspects, prior, prior, heading_deg, float(error_m))


def _adjust_rounds(
    footage: Footage, geometry: Geometry, seen: Sightings, pose_hints: FloatArray, reaches: Sequence[int]
) -> tuple[Geometry, Sightings]:
    if len(seen.frame) < MIN_TRACKS or (seen.sample >= 0).sum() < MIN_TRACKS:
        raise Unsuited("the vehicles in the pictures do not move as the users' positions do")
    for reach in reaches:
        reach_pixels = max(round(reach * footage.planes.shape[3] / 320), 2)
        geometry, seen = adjust(footage, geometry, seen, pose_hints, reach_pixels)
    return geometry, seen


def _gps_error_m(footage: Footage, geometry: Geometry, seen: Sightings) -> float:
    rows = np.flatnonzero(seen.sample >= 0)
    errors = seen.vehicles[rows, :2] - turned(footage.gps_m[seen.sample[rows]], -geometry.heading_deg)
    return max(1.05 * float(np.sqrt(np.mean(errors**2))), 0.3)


def _fit_all_vehicles(
    footage: Footage,
    geometry: Geometry,
    users: Sightings,
    tracks: list[IntArray],
    hints: Hints,
    pose_hints: FloatArray,
    progress: tqdm,
) -> tuple[Geometry, Sightings, FloatArray, FloatArray]:
    """Finds lanes and kinds that users alone would not show. Also returns the lanes' speeds and the span."""
    x_m = turned(footage.gps_m, -geometry.heading_deg)[:, 0]
    speed_m_s = np.array([(x_m[each[-1]] - x_m[each[0]]) / np.ptp(footage.time_s[each]) for each in tracks])
    used_m = np.quantile(x_m, (0.002, 0.998)) + np.array([-1, 1]) * BEYOND_USERS_M
    span_m = hints.street.get("span_m", used_m.clip(-MAX_REACH_M, MAX_REACH_M))

    def find(geometry: Geometry, y_m: FloatArray, frames: int) -> Sightings:
        usual = lanes.speeds(y_m, users.line_y_m, speed_m_s)
        return sighting.find_vehicles(footage, geometry, footage.spread_frames(frames), span_m, y_m, usual)

    def misfit_of(geometry: Geometry) -> float:
        """On the lanes of the latest round."""
        found = find(geometry, seen.line_y_m, FRAMES // 2)
        return misfit(Views(footage, geometry), found, footage.spread_frames(FRAMES // 2))

    y_m = hints.street.get("lane_y_m")
    if y_m is None:
        low, high = np.quantile(users.line_y_m, (0.03, 0.97))
        trial_y_m = np.arange(low - 4.5, min(high + 4.5, low + 45), ACROSS_STEP_M)
        anywhere = find(geometry, trial_y_m, FRAMES // 2)
        y_m = lanes.centres(np.append(anywhere.vehicles[:, 1], users.vehicles[:, 1]), ACROSS_STEP_M)
    for number in range(ROUNDS):
        geometry, seen = _adjust_rounds(footage, geometry, find(geometry, y_m, FRAMES), pose_hints, REACHES)
        geometry = replace(geometry, gps_error_m=_gps_error_m(footage, geometry, seen))
        y_m = np.sort(seen.line_y_m)
        if number == 0 and "size_m" not in hints.street:
            geometry = _prune_kinds(geometry, misfit_of)
        progress.update()
    speeds = hints.street.get("lane_speed_m_s", lanes.speeds(y_m, users.line_y_m, speed_m_s))
    return geometry, find(geometry, y_m, LAST_FRAMES), speeds, span_m


def _prune_kinds(geometry: Geometry, misfit_of: Callable[[Geometry], float]) -> Geometry:
    """Backward elimination: drops, one by one, the kinds whose vehicles the others explain about as well."""
    current = misfit_of(geometry)
    while len(geometry.shapes) > 1:
        kinds = np.arange(len(geometry.shapes))
        without_one = [geometry.with_kinds(kinds != kind) for kind in kinds]
        misfits = [misfit_of(each) for each in without_one]
        if min(misfits) > (1 + MIN_MISFIT_RISE) * current:
            break
        geometry = without_one[np.argmin(misfits)]
        current = min(misfits)
    return geometry


def _fit_array(
    footage: Footage,
    street: StreetLayout,
    seen: Sightings,
    array: LinearArray,
    beams: int,
    hints: Hints,
    heading_deg: float,
) -> tuple[StreetLayout, LinearArray, tuple[float | None, ...], float]:
    """The street with its walls, the array at its pose, each beam's angle, and the GPS's delay."""
    hint = in_street(hints.array[None], heading_deg)[0]
    gps_delay_s = timing.rough_gps_delay_s(footage, seen, np.nan_to_num(hint[:2]))
    then, best = timing.at_sweeps(footage, seen, gps_delay_s)
    if (best >= 0).sum() < MIN_TRACKS:
        raise Unsuited("too few of the users that the cameras see have a best beam")
    links, velocity_m_s = echoes.Links.among(then, street, best), then.speed_m_s[best >= 0, None] * (1, 0, 0)
    fan = aiming.aim(array, links.antenna_m, links.beam, beams, hint, velocity_m_s)
    if np.isnan(hint[:3]).all() and fan.array.position_m[2] > aiming.HIGH_M:
        moved = aiming.aim(array, links.antenna_m, links.beam, beams, hint, velocity_m_s, astray=True)
        fan = min(
            fan, moved, key=lambda each: each.loss(links.antenna_m + velocity_m_s * each.later_s, links.beam)
        )
    gps_delay_s = float(np.clip(gps_delay_s + fan.later_s, -MAX_DELAY_S, MAX_DELAY_S))
    links = echoes.Links.among(replace(then, x_m=then.x_m + then.speed_m_s * fan.later_s), street, best)
    points_m, beam = links.antenna_m, links.beam
    if not fan.curve.any() or fan.is_direct(points_m, beam).mean() < MIN_SHARE_DIRECT:
        raise Unsuited("the best beams do not follow the users that the cameras see")
    if np.isnan(hint[2]):
        fan = echoes.fit_height(fan, links)
    wall_y_m = hints.street.get("wall_y_m", echoes.walls(fan, links, street.lane_y_m))
    pose = np.array([[*fan.array.position_m, fan.array.boresight_deg]])
    x, y, z, boresight_deg = in_street(pose, -heading_deg)[0].round(3).tolist()
    array = replace(array, position_m=(x, y, z), boresight_deg=boresight_deg % 360)
    beam_deg = hints.beam_deg or fan.beam_deg(points_m, beam)
    return replace(street, wall_y_m=wall_y_m), array, beam_deg, gps_delay_s
