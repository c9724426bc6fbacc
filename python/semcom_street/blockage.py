"""Whether the direct path to each vehicle is obstructed, slot by slot, from Mitsuba's ray tests."""

import numpy as np
from numpy.typing import NDArray

from semcom_street.engines import mi
from semcom_street.settings import Settings
from semcom_street.tracer import mesh
from semcom_street.traffic import Movement

#: Slots are stacked like storeys, so that one scene serves many.
STOREYS = 32
STOREY_M = 25.0


def blocked(settings: Settings, movement: Movement, side: str = "near") -> NDArray[np.bool_]:
    """(slots, movers), from the array on one side. Only vehicles can be in the way, a user's own too."""
    array_m = settings.stations[side].position_m
    antennas = movement.antennas(settings.users.above_roof_m)
    result = np.zeros(antennas.shape[:2], bool)
    for first in range(0, len(result), STOREYS):
        stack = slice(first, first + STOREYS)
        storeys, users = np.nonzero(np.isfinite(antennas[stack]).all(-1))
        lifts = np.arange(len(result[stack]))[:, None] * (0, 0, STOREY_M)
        corners = np.concatenate([movement.hulls(first + storey) + lift for storey, lift in enumerate(lifts)])
        if len(corners):
            scene = mi.load_dict({"type": "scene", "vehicles": mesh("vehicles", corners)})
            towards = antennas[stack][storeys, users] - array_m
            lengths = np.linalg.norm(towards, axis=1)
            origins = lifts[storeys] + array_m
            rays = mi.Ray3f(mi.Point3f(origins.T), mi.Vector3f(towards.T / lengths))
            rays.maxt = mi.Float(lengths)
            result[stack][storeys, users] = scene.ray_test(rays).numpy()
    return result
