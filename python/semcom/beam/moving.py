"""A trained model for a second array, from which its site looks just as it does from the first."""

import math
from dataclasses import asdict, replace

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.model import BeamModel
from semcom.datasets import Dataset
from semcom.datasets.stations import SHARES_PICTURES
from semcom.errors import require
from semcom.site.camera import Camera

#: The methods that take every position from their array or their site.
MOVABLE = ("scene", "track")
REMEDY = "train a model for that array"


def moved(model: BeamModel, x_m: float, y_m: float, boresight_deg: float) -> BeamModel:
    """The model for a like array at the same height elsewhere, such as straight across a symmetric street.

    Its whole site is turned and shifted with the array. That must put each camera in the place of one of
    the cameras, whose masks it then reads.

    Args:
        model: One of the method `scene` or `track` that knows its array.
        x_m: Where the other array stands, in the frame of the users' positions.
        y_m: The same.
        boresight_deg: The azimuth that it faces.

    >>> from semcom.beam.model import BeamModel
    >>> from semcom.beam.moving import moved
    >>> [camera.name for camera in moved(BeamModel.load("street"), 0, 18, 270).config.cameras]
    ['far', 'near']
    """
    config, old = model.config, model.config.array
    require(old and config.method in MOVABLE, f"the model {model.name} cannot be moved: {REMEDY}")
    assert old is not None
    array = replace(old, position_m=(x_m, y_m, old.position_m[2]), boresight_deg=boresight_deg)
    turned_deg = boresight_deg - old.boresight_deg
    cosine, sine = math.cos(math.radians(turned_deg)), math.sin(math.radians(turned_deg))
    motion = np.eye(4)
    motion[:2, :2] = (cosine, -sine), (sine, cosine)
    motion[:2, 3] = (x_m, y_m) - motion[:2, :2] @ old.position_m[:2]
    cameras = tuple(_camera_in_place_of(each, motion, model) for each in config.cameras)
    site = config.site and replace(
        config.site,
        cameras=cameras,
        array=array,
        street_origin_m=tuple(_carried(np.array(config.site.street_origin_m), motion).tolist()),
        street_heading_deg=config.site.street_heading_deg + turned_deg,
    )
    familiar = model.familiar()
    corners = _carried(np.reshape(familiar.places_m, (-1, 4))[:, [[0, 1], [0, 3], [2, 1], [2, 3]]], motion)
    familiar = replace(familiar, places_m=np.hstack([corners.min(1), corners.max(1)]).tolist())
    config = replace(
        config, array=array, cameras=cameras, site=site, turned_deg=config.turned_deg + turned_deg
    )
    return replace(model, config=config, card=model.card | {"familiar": asdict(familiar)})


def for_station(model: BeamModel, dataset: Dataset) -> BeamModel:
    """Moves a model of a simulated street's near array, if the dataset is that of the far one."""
    array = dataset.description.array
    if not (array and dataset.description.settings.get(SHARES_PICTURES) and model.config.method in MOVABLE):
        return model
    if model.config.array != Dataset(dataset.folder.resolve().parent, partial=True).description.array:
        return model
    return moved(model, *array.position_m[:2], array.boresight_deg)


def _carried(points_m: FloatArray, motion: FloatArray) -> FloatArray:
    return np.asarray(points_m @ motion[:2, :2].T + motion[:2, 3])


def _camera_in_place_of(camera: Camera, motion: FloatArray, model: BeamModel) -> Camera:
    found = [
        other
        for other in model.config.cameras
        if other.projection
        and camera.projection
        and np.allclose(np.array(other.projection) @ motion, camera.projection, atol=1e-4)
    ]
    require(found, f"no camera is to that array what {camera.name} is to the array of {model.name}: {REMEDY}")
    return found[0]
