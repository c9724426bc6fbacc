"""A camera as people measure one: its place, where it looks, and its lens."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import rq
from scipy.spatial.transform import Rotation

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.site.camera import Camera

#: A pose is a row of x, y and z in metres, these, and the barrel. Heading is an azimuth, tilt is downwards,
#: roll lowers the image's right side, and the field of view spans the image's width.
ANGLES = ("heading_deg", "tilt_deg", "roll_deg", "fov_deg")
HEADING, TILT, ROLL, FOV, BARREL = range(3, 8)
#: The image's right, down and depth, for a level camera that looks along x.
LEVEL = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


def projections(poses: FloatArray, aspect: FloatArray | float) -> FloatArray:
    """(n, 8) to the (n, 3, 4) of `Camera.projection`. `aspect` is the image's width over its height.

    It is the pinhole model P = K R [I | −c], with the lens K, the rotation R into the image's axes and the
    camera's place c.
    """
    turns = Rotation.from_euler("ZYX", poses[:, HEADING:FOV], degrees=True).as_matrix()
    lens = np.tile([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 1]], (len(poses), 1, 1))
    lens[:, 0, 0] = 0.5 / np.tan(np.radians(poses[:, FOV]) / 2)
    lens[:, 1, 1] = lens[:, 0, 0] * aspect
    seen = lens @ LEVEL @ turns.swapaxes(1, 2)
    return np.concatenate([seen, -seen @ poses[:, :3, None]], 2)


def posed(camera: Camera, pose: FloatArray) -> Camera:
    require(camera.size and min(camera.size) > 0, f"camera {camera.name!r} needs a size in pixels")
    require(0 < pose[FOV] < 180, f"camera {camera.name!r} needs a field of view between 0 and 180 degrees")
    projection = projections(pose[None], camera.aspect)[0].tolist()
    return replace(camera, projection=projection, barrel=float(pose[BARREL]))


def pose_of(camera: Camera) -> FloatArray:
    """By the RQ decomposition of its projection. Exact for square pixels about the image's centre."""
    lens, axes = rq(np.array(camera.projection)[:, :3])
    axes = np.sign(np.diag(lens))[:, None] * axes
    angles = Rotation.from_matrix(axes.T @ LEVEL * np.sign(np.linalg.det(axes))).as_euler("ZYX", degrees=True)
    fov_deg = 2 * np.degrees(np.arctan(0.5 * abs(lens[2, 2] / lens[0, 0])))
    return np.array([*camera.position_m, *angles, fov_deg, camera.barrel])


def to_json(camera: Camera) -> dict[str, Any]:
    """With a pose, unless only its projection can describe it."""
    pose = pose_of(camera)
    named = {"name": camera.name, "size": camera.size}
    flaws = {"barrel": round(camera.barrel, 4) + 0.0, "delay_s": round(camera.delay_s, 4) + 0.0}
    if not (
        camera.size and np.allclose(np.array(posed(camera, pose).projection), np.array(camera.projection))
    ):
        return named | {"projection": camera.projection} | flaws
    values = (pose.round(4) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
    return named | {"position_m": values[:3], **dict(zip(ANGLES, values[3:BARREL], strict=True))} | flaws


def from_json(stored: dict[str, Any]) -> Camera:
    if "projection" in stored:
        return Camera(**stored)
    rest = dict(stored)
    x, y, z = rest.pop("position_m")
    pose = np.array([x, y, z, *map(rest.pop, ANGLES), rest.pop("barrel", 0)], np.float64)
    require(np.isfinite(pose).all(), "a camera's pose must be finite")
    return posed(Camera(**rest), pose)
