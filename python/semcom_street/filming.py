"""An episode as the cameras record it: pictures, label maps and each vehicle's pixels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom_street import movers
from semcom_street.cameras import Light, Renderer
from semcom_street.solids import placed
from semcom_street.surfaces import CLASSES, Surfaces, join
from semcom_street.traffic import NEARBY_M, Movement


@dataclass(frozen=True)
class Shot:
    images: NDArray[np.uint8]  # (cameras, rows, columns, 3)
    labels: IntArray  # (cameras, rows, columns)
    instances: IntArray  # a vehicle's number + 1, and 0 elsewhere

    def boxes(self, vehicles: IntArray) -> FloatArray:
        """(vehicles, cameras, 4): x0, y0, x1, y1 of the visible pixels as fractions, or NaN."""
        boxes = np.full((len(vehicles), len(self.instances), 4), np.nan)
        for row, camera in np.ndindex(boxes.shape[:2]):
            pixels = self.instances[camera] == vehicles[row] + 1
            x, y = np.flatnonzero(pixels.any(0)), np.flatnonzero(pixels.any(1))
            if len(x):
                height, width = pixels.shape
                boxes[row, camera] = x[0] / width, y[0] / height, (x[-1] + 1) / width, (y[-1] + 1) / height
        return boxes


class Film:
    """Draws an episode's light and paint, and keeps them from frame to frame."""

    def __init__(
        self, renderer: Renderer, still: Surfaces, movement: Movement, rng: np.random.Generator
    ) -> None:
        self._renderer, self._still, self._movement = renderer, still, movement
        self._light = Light.draw(rng)
        self._nearby = np.abs(movement.poses[..., 0]) <= NEARBY_M
        seen = np.flatnonzero(self._nearby.any(0))
        self._looks = {mover: movers.appearance(movement.kinds[mover], rng) for mover in seen}

    def shoot(self, slot: int, light: Light | None = None) -> Shot:
        """In the given `light`, or else the episode's own."""
        parts, numbers = [self._still], [0]
        for mover in np.flatnonzero(self._nearby[slot]):
            look = self._looks[mover]
            parts.append(replace(look, triangles=placed(look.triangles, self._movement.poses[slot, mover])))
            numbers.append(0 if self._movement.kinds[mover] == movers.PEDESTRIAN else int(mover) + 1)
        surfaces = join(parts)
        images, triangles = self._renderer.render(surfaces, light or self._light)
        owners = np.repeat(numbers, [len(part.classes) for part in parts])
        # The sky is triangle -1.
        classes = np.append(surfaces.classes, CLASSES.index("sky"))
        owners = np.append(owners, 0)
        return Shot(images, classes[triangles], owners[triangles])
