"""Bundle adjustment: moves cameras, clocks, shapes, lanes and vehicles until outlines fit the masks.

Pictures fix all but the street's scale and place, and the delay common to all. GPS fixes those.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import least_squares

from semcom.array_types import FloatArray, IntArray
from semcom.beam.methods.scene.matching import ERROR_MEMORY_S
from semcom.site import lens
from semcom.site.camera import MAX_DELAY_S
from semcom.site.pose import BARREL, FOV, HEADING, projections
from semcom_train.site import edges, shapes
from semcom_train.site.footage import Footage, turned
from semcom_train.site.views import Geometry, Sightings, Views

#: The errors along one outline are alike, so a point counts for less than a pixel's error would make it.
EDGE_ERROR_PIXELS = 2.0
#: Of a pose: how far one step may well take it, and how exact a hint is taken to be.
POSE_STEP = np.array([3, 3, 2, 8, 8, 3, 10.0, 0.1])
HINT_ERROR = np.array([0.1, 0.1, 0.1, 1, 1, 0.5, 1, 0.003])
#: The standard deviation of a delay about 0. It decides only where all traffic has one velocity.
DELAY_STD_S = 0.5


class _Unknowns(NamedTuple):
    """What one round moves. The solver sees them end to end, as one vector."""

    poses: np.ndarray  # (cameras, 8)
    delays_s: np.ndarray  # (cameras,)
    shapes: np.ndarray  # (kinds, 10)
    x_m: np.ndarray  # (sightings,)
    line_y_m: np.ndarray  # (lines,)
    heading_deg: np.ndarray  # (1,)

    def to_vector(self) -> FloatArray:
        return np.concatenate([part.ravel() for part in self])

    def from_vector(self, vector: np.ndarray) -> "_Unknowns":
        """Others of the same shapes."""
        pieces = np.split(vector, np.cumsum([part.size for part in self])[:-1])
        return _Unknowns(*(piece.reshape(part.shape) for piece, part in zip(pieces, self, strict=True)))


def adjust(
    footage: Footage, geometry: Geometry, seen: Sightings, hints: FloatArray, reach: int
) -> tuple[Geometry, Sightings]:
    """One round of iteratively reweighted least squares, on the edges within `reach` pixels.

    It takes one trust-region step on

        Σ (w n·(π(p) − e))² + Σ (v W (u − g))² + the priors.

    The first sum is over points p of the outlines, each where its vehicle was when the mask was taken: π is
    the camera's projection with its lens, e the mask's edge beside the point and n the outline's normal. The
    second is over the users' places u and their GPS fixes g, whose errors W whitens. The weights w and v are
    those of a Cauchy loss, 1 / √(1 + (r / scale)²), for each residual r at the round's start. The priors are
    Gaussian, about the hints, no delay, the shapes as they began, and the round's start.

    `hints` are poses in the frame of the users' positions, with NaN for what is not known.
    """
    views = Views(footage, geometry)
    points = contacts(views, seen, reach)
    vehicle, camera, from_corner, to_corner = points[:, : edges.ALONG].T.astype(int)
    along = points[:, edges.ALONG, None]
    mask_edge = points[:, edges.U : edges.V + 1]
    normal = points[:, edges.NORMAL_U : edges.GAP]
    kind, line, way = seen.kind[vehicle], seen.line[vehicle], seen.way[vehicle]
    age_s, speed_m_s = views.age_s[seen.frame[vehicle], camera], seen.speed_m_s[vehicle]
    aspect, barrel = geometry.aspects[camera], geometry.poses[camera, BARREL]
    pixels_per_place, first_pixel = views.windows[:, [0, 1], [0, 1]][camera], views.windows[camera, :2, 2]

    users = np.flatnonzero(seen.sample >= 0)
    users = users[np.argsort(seen.sample[users])]
    gps_m = footage.gps_m[seen.sample[users]]
    whitening = _whitening(footage, seen.sample[users]) / geometry.gps_error_m

    def edge_errors(now: _Unknowns) -> FloatArray:
        corners = shapes.corners(now.shapes)
        on_hull = (1 - along) * corners[kind, from_corner] + along * corners[kind, to_corner]
        forward, left, up = on_hull.T
        driven_m = speed_m_s * (age_s + (now.delays_s - geometry.delays_s)[camera])
        x, y = now.x_m[vehicle] - driven_m + way * forward, now.line_y_m[line] + left
        matrices = projections(now.poses, geometry.aspects)[camera]
        projected = np.einsum("nij,nj->ni", matrices, np.column_stack([x, y, up, np.ones(len(up))]))
        places = projected[:, :2] / np.maximum(projected[:, 2:], 0.1)
        # Through the lens as it now is, into the masks as they were straightened.
        places = lens.straightened(lens.bent(places, now.poses[camera, BARREL], aspect), barrel, aspect)
        pixels = first_pixel + pixels_per_place * places
        return np.asarray(((pixels - mask_edge) * normal).sum(1))

    def gps_errors(now: _Unknowns) -> FloatArray:
        places_m = np.column_stack([now.x_m[users], now.line_y_m[seen.line[users]]])
        return np.asarray(whitening @ (places_m - turned(gps_m, -now.heading_deg[0])))

    def hint_errors(now: _Unknowns) -> FloatArray:
        errors = now.poses - in_street(hints, now.heading_deg[0])
        errors[:, HEADING] = (errors[:, HEADING] + 180) % 360 - 180
        return np.asarray(np.nan_to_num(errors) / HINT_ERROR)

    start = _Unknowns(
        geometry.poses,
        geometry.delays_s,
        geometry.shapes,
        seen.x_m,
        seen.line_y_m,
        np.array([geometry.heading_deg]),
    )
    start_vector = start.to_vector()
    shape_std_m = shapes.BOXED_PRIOR_STD_M if footage.boxed else shapes.PRIOR_STD_M
    edge_weight = 1 / np.hypot(1, edge_errors(start) / (0.3 * reach)) / EDGE_ERROR_PIXELS
    gps_weight = 1 / np.hypot(1, gps_errors(start) / 2.5)

    def residuals(vector: FloatArray) -> FloatArray:
        now = start.from_vector(vector)
        terms = [
            edge_weight * edge_errors(now),
            gps_weight * gps_errors(now),
            hint_errors(now),
            (now.poses - start.poses) / POSE_STEP,
            now.delays_s / DELAY_STD_S,
            (now.shapes - geometry.prior_shapes) / shape_std_m,
            now.x_m - start.x_m,
            now.line_y_m - start.line_y_m,
        ]
        return np.concatenate([term.ravel() for term in terms])

    # For each residual, in the same order, a row of the unknowns that it depends on.
    index = start.from_vector(np.arange(len(start_vector)))
    with_previous = np.column_stack([users, np.roll(users, 1)])  # whitening mixes in the fix before
    of_fixes = np.stack([index.x_m[with_previous], index.line_y_m[seen.line[with_previous]]], 1).reshape(
        -1, 2
    )
    dependencies = [
        np.column_stack(
            [
                index.poses[camera],
                index.delays_s[camera],
                index.shapes[kind],
                index.x_m[vehicle],
                index.line_y_m[line],
            ]
        ),
        np.column_stack([of_fixes, index.heading_deg.repeat(len(of_fixes))]),
        np.column_stack([index.poses.ravel(), index.heading_deg.repeat(index.poses.size)]),
        *(
            each.reshape(-1, 1)
            for each in (index.poses, index.delays_s, index.shapes, index.x_m, index.line_y_m)
        ),
    ]
    # The solver's first trust region is as large as its first guess, so that guess is all ones.
    steps = least_squares(
        lambda step: residuals(start_vector + step - 1),
        np.ones(len(start_vector)),
        jac_sparsity=_sparsity(dependencies, len(start_vector)),
        x_scale="jac",
        max_nfev=2,
        tr_options={"maxiter": 150, "regularize": False},
    ).x
    end = start.from_vector(start_vector + steps - 1)
    end.poses[:, FOV] = end.poses[:, FOV].clip(5, 170)
    end.poses[:, BARREL] = end.poses[:, BARREL].clip(*lens.BARREL_RANGE)
    geometry = replace(
        geometry,
        poses=end.poses,
        delays_s=end.delays_s.clip(-MAX_DELAY_S, MAX_DELAY_S),
        shapes=shapes.plausible(end.shapes),
        heading_deg=float(end.heading_deg[0]),
    )
    return geometry, replace(seen, x_m=end.x_m, line_y_m=end.line_y_m)


def in_street(poses: FloatArray, heading_deg: float) -> FloatArray:
    """Poses among the users' positions, in the frame of a street of this heading."""
    return np.column_stack(
        [turned(poses[:, :2], -heading_deg), poses[:, 2], poses[:, 3] - heading_deg, poses[:, 4:]]
    )


def contacts(views: Views, seen: Sightings, reach: int) -> FloatArray:
    """A row for each point of an outline that has a mask's edge within `reach`. `edges` names the columns."""
    vehicles = views.shown(seen)
    found, touching = [], edges.box_contacts if views.optics.boxed else edges.contacts
    for frame in np.unique(seen.frame):
        rows = np.flatnonzero(seen.frame == frame)
        canvas = views.painted(frame, vehicles[rows])
        points = touching(views.optics_at(frame), canvas, vehicles[rows], reach)
        points[:, edges.VEHICLE] = rows[points[:, edges.VEHICLE].astype(int)]
        found.append(points)
    return np.concatenate([np.zeros((0, edges.GAP + 1)), *found])


def misfit(views: Views, seen: Sightings, frames: IntArray) -> float:
    """The pixels of these frames in which outlines and masks differ, for each pixel of a mask."""
    vehicles, wrong, masked = views.shown(seen), 0, 0
    for frame in frames:
        canvas = views.painted(frame, vehicles[seen.frame == frame])
        masks = canvas.masks[canvas.live]
        wrong += np.count_nonzero((canvas.cover[canvas.live] > 0) != masks)
        masked += np.count_nonzero(masks)
    return wrong / max(masked, 1)


def _whitening(footage: Footage, samples: IntArray) -> sparse.csr_array:
    """Turns a track's GPS errors, which drift slowly, into independent ones.

    They are a first-order Gauss-Markov process, whose innovation is (eₖ − c eₖ₋₁) / √(1 − c²). The
    correlation c falls exponentially with the time between two fixes, and is 0 at the start of a track.
    """
    same_track = np.diff(footage.track[samples]) == 0
    apart_s = np.abs(np.diff(footage.time_s[samples]))
    with_previous = np.where(same_track, 0.98 * np.exp(-apart_s / ERROR_MEMORY_S), 0)
    correlation = np.append(0, with_previous)[: len(samples)]
    scale = 1 / np.sqrt(1 - correlation**2)
    rows = np.arange(len(samples))
    cells = np.tile(rows, 2), np.append(rows, np.roll(rows, 1))
    return sparse.csr_array((np.append(scale, -scale * correlation), cells), (len(rows), len(rows)))


def _sparsity(dependencies: list[IntArray], unknowns: int) -> sparse.csr_array:
    """Where the Jacobian is not zero, from a row of unknowns for each residual."""
    row_lengths = np.concatenate([np.full(len(each), each.shape[1]) for each in dependencies])
    ends = np.cumsum([0, *row_lengths])
    columns = np.concatenate([each.ravel() for each in dependencies])
    return sparse.csr_array((np.ones(len(columns)), columns, ends), (len(ends) - 1, unknowns))
