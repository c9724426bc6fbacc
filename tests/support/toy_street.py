"""A made-up dataset with every field of the format, and no simulator."""

import numpy as np

from semcom.beam.array import SPEED_OF_LIGHT, LinearArray
from semcom.beam.codebook import dft
from semcom.beam.rates import Downlink, Paths, beam_rates
from semcom.datasets import (
    Camera,
    Description,
    Episode,
    Observed,
    Outline,
    Truth,
    encode_image,
    encode_labels,
)

ARRAY = LinearArray(16, position_m=(0, -9, 3))
CAMERAS = (
    Camera.looking("near", (64, 32), (0, -9, 5), (0, 0, 0), 120),
    Camera.looking("far", (64, 32), (0, 9, 5), (0, 0, 0), 120),
)


def description(sequences=4, **changes):
    fields = {
        "sequences": [f"episode {n}" for n in range(sequences)],
        "simulated": True,
        "held_out": (sequences - 1,),
        "cameras": CAMERAS,
        "classes": ("road", "vehicle", "water"),
        "absent_classes": ("water",),
        "array": ARRAY,
        "codebook": dft(16),
        "link": Downlink(subcarriers=8),
        "slot_s": 0.05,
        "gps_error_m": 1.0,
        "street": (
            Outline("road", [(-30, -7), (30, -7), (30, 7), (-30, 7)]),
            Outline("roadline", [(-30, 0), (30, 0)]),
        ),
        "command": "toy",
        "seed": 1,
    }
    return Description(**fields | changes)


def episode(seed, frames=5):
    """Two users, each with a direct path and one off a wall. The second is blocked."""
    rng = np.random.default_rng(seed)
    frame, user = np.repeat(np.arange(frames), 2), np.tile([0, 1], frames)
    position = np.column_stack([rng.uniform(-9, 9, 2)[user] + 0.5 * frame, 7.0 * user - 2, 1.6 + 0 * user])
    error = rng.normal(size=position.shape).astype(np.float32) * [1, 1, 0]
    rays = np.stack([position, position * [1, -1, 1] + [0, 24, 0]], 1) - ARRAY.position_m
    length = np.linalg.norm(rays, axis=2)
    gain = ARRAY.wavelength_m / (4 * np.pi * length) * np.column_stack([1.0 - user, 0.5 + 0 * user]) + 0j
    paths = Paths(
        gain,
        length / SPEED_OF_LIGHT,
        np.arctan2(rays[..., 1], rays[..., 0]),
        np.arccos(rays[..., 2] / length),
    )
    vertices = np.full((len(user), 2, 1, 3), np.nan)
    vertices[:, 1, 0] = ARRAY.position_m + rays[:, 1] * 21 / rays[:, 1, 1:2]
    rates = beam_rates(paths, ARRAY, dft(16), Downlink(subcarriers=8))
    centres = np.stack([camera.project(position) for camera in CAMERAS], 1)

    def pictures(encode, high, *shape):
        return [
            [encode(rng.integers(0, high, (32, 64, *shape), np.uint8)) for _ in range(frames)]
            for _ in CAMERAS
        ]

    return Episode(
        Observed(
            frame,
            0.05 * np.arange(frames),
            user,
            position_m=position + error,
            images=pictures(encode_image, 256, 3),
        ),
        Truth(
            beam=rates.best,
            rate=rates.rate,
            blocked=user == 1,
            blocked_ahead=np.repeat(user[:, None], 36, 1),
            position_m=position,
            unit_gps_error=error,
            box=np.concatenate([centres - 0.05, centres + 0.05], 2),
            path_gain=paths.gain,
            path_delay_s=paths.delay_s,
            path_azimuth_rad=paths.azimuth_rad,
            path_zenith_rad=paths.zenith_rad,
            path_vertices_m=vertices,
            vehicle_frame=frame,
            vehicle_id=user,
            vehicle_pose=position * [1, 1, 0],
            vehicle_size_m=np.tile([3.7, 1.8, 1.5], (len(user), 1)),
            building_outline_m=[[(-30, 12), (30, 12), (30, 20), (-30, 20)]],
            labels=pictures(encode_labels, 2),
            instances=pictures(encode_labels, 3),
        ),
    )
