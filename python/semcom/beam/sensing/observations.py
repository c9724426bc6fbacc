"""What passes from a scene to a segmenter, and from both to a predictor."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.io.cameras import Image
from semcom.io.messages import MAX_TIME_S, is_number, is_user
from semcom.io.publisher import VERSION
from semcom.positions.fixes import User

#: The fields of a `Tick` that have some numbers for each user, and go to an `Instant` under the same names.
SENSED = ("features", "powers", "past_beam")


class Frame(NamedTuple):
    camera: str
    time_s: float
    image: Image


class Tick(NamedTuple):
    """The users at one instant, if any. Each tick asks for a prediction."""

    time_s: float
    users: list[User]
    position_m: FloatArray  # (users, 3), NaN where not known
    frames: dict[str, float]  # the cameras whose masks are on their way, with the times of their frames
    box: FloatArray | None = None  # (users, cameras, 4), from a dataset's detector
    detections: FloatArray | None = None  # (boxes, 5): a camera's number, and a box that may be anyone's
    features: FloatArray | None = None  # (users, features)
    powers: FloatArray | None = None  # (users, beams or those of Set B), linear
    past_beam: FloatArray | None = None  # (users, 1), the best beam of the instant before

    def fields(self) -> dict[str, Any]:
        items: dict[str, Any] = {
            "version": VERSION,
            "time_s": self.time_s,
            "users": self.users,
            "position_m": self.position_m,
        }
        if self.frames:
            items["cameras"] = list(self.frames)
            items["frame_time_s"] = np.array(list(self.frames.values()))
        given = {key: getattr(self, key) for key in ("box", "detections", *SENSED)}
        return items | {key: values for key, values in given.items() if values is not None}

    @classmethod
    def parse(cls, items: Mapping[str, Any]) -> "Tick":
        time_s = _time_s(items)
        try:
            users = list(items["users"])
            places = items.get("position_m", np.full(3 * len(users), np.nan))
            position_m = np.array(places, np.float64).reshape(len(users), -1 if users else 3)
            sensed = {
                key: np.array(items[key], np.float64).reshape(len(users), -1)
                for key in SENSED
                if users and key in items
            }
            times_s = map(float, items.get("frame_time_s", ()))
            frames = dict(zip(map(str, items.get("cameras", ())), times_s, strict=True))
            box = detections = None
            if users and "box" in items:
                box = np.array(items["box"], np.float64).reshape(len(users), -1, 4)
            if "detections" in items:
                detections = np.array(items["detections"], np.float64).reshape(-1, 5)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"positions must have users, and as many numbers for each ({error!r})"
            ) from error
        require(
            all(map(is_user, users))
            and len(set(map(str, users))) == len(users)
            and position_m.shape[1] in (2, 3),
            "positions must name each user once, and give x, y or x, y, z for each",
        )
        return cls(time_s, users, position_m, frames, box, detections, **sensed)


class MaskMessage(NamedTuple):
    """All that leaves a camera."""

    camera: str
    time_s: float  # when the frame was taken
    masks: bytes  # packed

    def fields(self) -> dict[str, Any]:
        return {"version": VERSION, **self._asdict()}

    @classmethod
    def parse(cls, items: Mapping[str, Any]) -> "MaskMessage":
        time_s = _time_s(items)
        camera, masks = items.get("camera"), items.get("masks")
        if isinstance(masks, np.ndarray) and masks.dtype == np.uint8 and masks.ndim == 1:
            masks = masks.tobytes()
        elif isinstance(masks, np.ndarray):
            masks = masks.tolist()
        if isinstance(masks, list) and all(type(each) is int and 0 <= each < 256 for each in masks):
            masks = bytes(masks)
        if not (isinstance(camera, str) and is_user(camera) and isinstance(masks, bytes)):
            raise InputError("masks must have their camera's name, and the packed bytes")
        return cls(camera, time_s, masks)


def _time_s(items: Mapping[str, Any]) -> float:
    require(is_number(items.get("time_s"), -MAX_TIME_S, MAX_TIME_S), "a message must have time_s, in seconds")
    return float(items["time_s"])
